find_package(CLI11 CONFIG REQUIRED)

# A program is one file, or one folder. Their sources form two units, which share little of the
# library: those that fit cohorts, and the rest. Each program's `main` is there called PROGRAM_main.
set(programs)
set(fits_cohorts "^(bladder|colon|liver|cli/(passage|panel))")
file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp */*.cpp)
if(NOT SOJOURN_BUILD_EXAMPLES)
  list(FILTER sources INCLUDE REGEX "^cli/")
endif()
foreach(source IN LISTS sources)
  string(REGEX REPLACE "[./].*" "" program ${source})
  list(APPEND programs ${program})
  set(unit others)
  if(source MATCHES "${fits_cohorts}")
    set(unit cohorts)
  endif()
  string(APPEND programs_in_${unit} "#define main ${program}_main\n#include <${source}>\n#undef main\n")
endforeach()
list(REMOVE_DUPLICATES programs)
foreach(shared_with_tests programs programs_in_cohorts programs_in_others)
  set(${shared_with_tests} "${${shared_with_tests}}" PARENT_SCOPE)
endforeach()

add_library(program_units OBJECT)
target_link_libraries(program_units PRIVATE sojourn_own CLI11::CLI11)
foreach(unit cohorts others)
  file(CONFIGURE OUTPUT ${unit}.cpp CONTENT "${programs_in_${unit}}" @ONLY)
  target_sources(program_units PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${unit}.cpp)
endforeach()

# The target `reports` runs every example.
add_custom_target(reports)
foreach(program IN LISTS programs)
  sojourn_program_of_units(${program} ${program} program_units)
  if(NOT program STREQUAL cli)
    add_custom_target(${program}_report COMMAND ${program} ${PROJECT_BINARY_DIR}/reports VERBATIM)
    add_dependencies(reports ${program}_report)
  endif()
endforeach()
set_target_properties(cli PROPERTIES OUTPUT_NAME sojourn)

# Loading shared C++ libraries is a quarter of a small job. So the command line holds its own
# copies, if the packages that were found have archives that link.
if(CMAKE_BUILD_TYPE STREQUAL "Release")
  include(CheckCXXSourceCompiles)
  cmake_path(REPLACE_EXTENSION SOJOURN_UTF8PROC_LIBRARY .a OUTPUT_VARIABLE utf8proc_archive)
  set(CMAKE_REQUIRED_LINK_OPTIONS -static-libstdc++ -static-libgcc -Wl,--whole-archive
    ${pugixml_DIR}/../../libpugixml.a ${utf8proc_archive} -Wl,--no-whole-archive,--as-needed)
  check_cxx_source_compiles("#include <iostream>\nint main() { std::cout << 1; }" SOJOURN_HAS_ARCHIVES)
  if(SOJOURN_HAS_ARCHIVES)
    target_link_options(cli PRIVATE ${CMAKE_REQUIRED_LINK_OPTIONS})
  endif()
endif()
