cmake_minimum_required(VERSION 4.4)
project(sojourn VERSION 0.3.0 LANGUAGES CXX
  DESCRIPTION "Where a disease will go, and how long it will take")
include(GNUInstallDirs)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "sojourn needs GCC 16 or newer, not ${CMAKE_CXX_COMPILER_VERSION}")
endif()

# The library ---------------------------------------------------------------------------------------

find_package(Eigen3 CONFIG REQUIRED)  # 3.4 rejects a range of versions that also holds 5
if(Eigen3_VERSION VERSION_LESS 3.4)
  message(FATAL_ERROR "sojourn needs Eigen 3.4 or newer, not ${Eigen3_VERSION}")
endif()
find_package(Boost 1.74 CONFIG REQUIRED)
# Debian may also have nlopt_cxx, which CMake would take first, and which lacks NLopt::nlopt.
find_package(NLopt CONFIG REQUIRED PATH_SUFFIXES lib/${CMAKE_LIBRARY_ARCHITECTURE}/cmake/nlopt)
find_package(Threads REQUIRED)
add_library(sojourn INTERFACE)
add_library(sojourn::sojourn ALIAS sojourn)
target_compile_features(sojourn INTERFACE cxx_std_23)
target_include_directories(sojourn INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(sojourn INTERFACE Eigen3::Eigen Boost::headers NLopt::nlopt Threads::Threads)

# Only those who link sojourn::io need its packages. The installed package looks for them with the
# same lines. Debian's utf8proc has no CMake package.
set(find_io_packages [[
find_package(nlohmann_json 3.9 CONFIG QUIET)
find_package(pugixml CONFIG QUIET)
find_package(FastFloat CONFIG QUIET)
find_package(date CONFIG QUIET)
find_path(SOJOURN_UTF8PROC_INCLUDE_DIR utf8proc.h)
find_library(SOJOURN_UTF8PROC_LIBRARY utf8proc)
if(SOJOURN_UTF8PROC_INCLUDE_DIR AND SOJOURN_UTF8PROC_LIBRARY AND NOT TARGET sojourn::utf8proc)
  add_library(sojourn::utf8proc UNKNOWN IMPORTED)
  set_target_properties(sojourn::utf8proc PROPERTIES IMPORTED_LOCATION "${SOJOURN_UTF8PROC_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${SOJOURN_UTF8PROC_INCLUDE_DIR}")
endif()
set(sojourn_io_targets nlohmann_json::nlohmann_json pugixml::pugixml FastFloat::fast_float date::date
  sojourn::utf8proc)
set(sojourn_io_FOUND TRUE)
set(sojourn_io_lacks "sojourn::io needs packages that were not found:")
foreach(sojourn_target IN LISTS sojourn_io_targets)
  if(NOT TARGET ${sojourn_target})
    set(sojourn_io_FOUND FALSE)
    string(REGEX REPLACE ".*::" " " sojourn_target ${sojourn_target})
    string(APPEND sojourn_io_lacks "${sojourn_target}")
  endif()
endforeach()
]])
cmake_language(EVAL CODE "${find_io_packages}")
add_library(sojourn_io INTERFACE)
add_library(sojourn::io ALIAS sojourn_io)
set_target_properties(sojourn_io PROPERTIES EXPORT_NAME io)
target_link_libraries(sojourn_io INTERFACE sojourn ${sojourn_io_targets})

# Installing and packing ----------------------------------------------------------------------------

option(SOJOURN_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})
if(SOJOURN_INSTALL)
  include(CMakePackageConfigHelpers)
  set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/sojourn)
  write_basic_package_version_file(sojournConfigVersion.cmake
    COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)
  file(CONFIGURE OUTPUT sojournConfig.cmake @ONLY CONTENT [[
include(CMakeFindDependencyMacro)
find_dependency(Eigen3 CONFIG)
find_dependency(Boost 1.74 CONFIG)
find_dependency(NLopt CONFIG PATH_SUFFIXES lib/${CMAKE_LIBRARY_ARCHITECTURE}/cmake/nlopt)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/sojournTargets.cmake)

@find_io_packages@
foreach(sojourn_component IN LISTS sojourn_FIND_COMPONENTS)
  if(sojourn_FIND_REQUIRED_${sojourn_component} AND NOT sojourn_${sojourn_component}_FOUND)
    set(sojourn_FOUND FALSE)
    set(sojourn_NOT_FOUND_MESSAGE "sojourn has no component '${sojourn_component}'; its only one is 'io'")
    if(sojourn_component STREQUAL "io")
      set(sojourn_NOT_FOUND_MESSAGE "${sojourn_io_lacks}")
    endif()
  endif()
endforeach()
]])
  install(TARGETS sojourn sojourn_io EXPORT sojournTargets)
  install(EXPORT sojournTargets NAMESPACE sojourn:: DESTINATION ${package_folder})
  install(FILES ${PROJECT_BINARY_DIR}/sojournConfig.cmake
    ${PROJECT_BINARY_DIR}/sojournConfigVersion.cmake DESTINATION ${package_folder})
  install(DIRECTORY include/ TYPE INCLUDE)
  install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/sojourn)
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_FILE_NAME sojourn-${PROJECT_VERSION})
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\\\.git/" "${PROJECT_SOURCE_DIR}/build[^/]*/")
include(CPack)

# This repository's own programs --------------------------------------------------------------------

# By default, whatever has its packages is built.
include(CheckCXXCompilerFlag)
find_package(CLI11 CONFIG QUIET)
find_package(Catch2 CONFIG QUIET)
set(can_build_examples OFF)
set(can_build_tests OFF)
if(sojourn_io_FOUND AND CLI11_FOUND)
  set(can_build_examples ON)
  set(can_build_tests ${Catch2_FOUND})
endif()
option(SOJOURN_BUILD_EXAMPLES "Build the examples and the command line" ${can_build_examples})
option(SOJOURN_BUILD_TESTS "Build the tests" ${can_build_tests})
option(SOJOURN_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(SOJOURN_NATIVE "Compile our own programs for this processor" ON)
option(SOJOURN_WERROR "Treat warnings in our own programs as errors" OFF)
set(SOJOURN_EXTERNAL_DATA "" CACHE PATH "Public files that the tests tagged [external] read")
if(NOT (SOJOURN_BUILD_EXAMPLES OR SOJOURN_BUILD_TESTS OR SOJOURN_BUILD_BENCHMARKS))
  return()
endif()

if(NOT sojourn_io_FOUND)
  message(FATAL_ERROR "${sojourn_io_lacks}")
endif()
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
string(REPLACE -O3 -O2 CMAKE_CXX_FLAGS_RELEASE "${CMAKE_CXX_FLAGS_RELEASE}")
set(CMAKE_COMPILE_WARNING_AS_ERROR ${SOJOURN_WERROR})
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

add_library(sojourn_own INTERFACE)
target_link_libraries(sojourn_own INTERFACE sojourn::io)
target_include_directories(sojourn_own INTERFACE examples tests)
target_compile_definitions(sojourn_own INTERFACE
  SOJOURN_SOURCE_DIR="${PROJECT_SOURCE_DIR}" SOJOURN_VERSION="${PROJECT_VERSION}")
check_cxx_compiler_flag(-march=native SOJOURN_HAS_NATIVE)
target_compile_options(sojourn_own INTERFACE
  -Wall -Wextra -Wconversion
  $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>  # false alarms in its own AVX-512 headers
  $<$<CXX_COMPILER_ID:GNU>:-Wno-init-self>
  # Whether these misjudge Eigen's vector loops and std::string depends on what is inlined.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-error=array-bounds -Wno-error=stringop-overflow -Wno-error=restrict>
  $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-sign-conversion>  # as g++ reads -Wconversion
  # It frees no memory while it holds little, and then frees it sooner than it would.
  $<$<CXX_COMPILER_ID:GNU>:--param=ggc-min-heapsize=4500000 --param=ggc-min-expand=40>
  $<$<AND:$<BOOL:${SOJOURN_NATIVE}>,$<BOOL:${SOJOURN_HAS_NATIVE}>>:-march=native>)

# Each unit compiles all of the library that it uses, which takes minutes and up to 10 GB. So our many
# sources are joined into a few units, and Ninja runs only as many at once as fit in memory.
cmake_host_system_information(RESULT megabytes QUERY TOTAL_PHYSICAL_MEMORY)
math(EXPR units_at_once "${megabytes} / 10500")
if(units_at_once EQUAL 0)
  set(units_at_once 1)
endif()
set_property(GLOBAL PROPERTY JOB_POOLS units=${units_at_once})
set(CMAKE_JOB_POOL_COMPILE units)

# Writes `text` as the source NAME.cpp, and makes it the program `name` with the given libraries.
function(sojourn_program_of_text name text)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${text}" @ONLY)
  add_executable(${name} ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE sojourn_own ${ARGN})
endfunction()

# Makes a program whose `main` calls PROGRAM_main, from the given libraries.
function(sojourn_program_of_units name program)
  sojourn_program_of_text(${name} "int ${program}_main(int, char**);
int main(int argc, char** argv) { return ${program}_main(argc, argv); }\n" ${ARGN})
endfunction()

add_subdirectory(examples)
if(SOJOURN_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SOJOURN_BUILD_BENCHMARKS)
  add_subdirectory(tests/benchmarks)
endif()
