find_package(Catch2 CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)

# The tests share their units with the programs that they run, so the library is compiled only once.
# Both keep Eigen's and the standard library's assertions, and compile faster at -O1.
add_library(test_units OBJECT support/runner.cpp)
target_link_libraries(test_units PUBLIC sojourn_own Catch2::Catch2 CLI11::CLI11)
target_compile_options(test_units PRIVATE $<$<CONFIG:Release>:-O1> -UNDEBUG)
target_compile_definitions(test_units PRIVATE _GLIBCXX_ASSERTIONS
  $<$<BOOL:${SOJOURN_EXTERNAL_DATA}>:SOJOURN_EXTERNAL_DATA="${SOJOURN_EXTERNAL_DATA}">)
set_source_files_properties(support/runner.cpp PROPERTIES COMPILE_OPTIONS -O0)

# One unit of the given folders' tests, and then `more`. Each folder has a namespace, so whatever its
# files include from outside it comes first.
function(add_test_unit name more)
  set(includes "#include <support/catch.hpp>")
  foreach(folder IN LISTS ARGN)
    file(GLOB files CONFIGURE_DEPENDS ${folder}/*.hpp ${folder}/*_test.cpp)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${files})
    foreach(file IN LISTS files)
      file(STRINGS ${file} lines REGEX "^#include (<|\".*/)")
      list(APPEND includes ${lines})
      if(file MATCHES "_test.cpp$")
        string(APPEND tests "namespace in_${folder} {\n#include \"${file}\"\n}\n")
      endif()
    endforeach()
  endforeach()
  list(REMOVE_DUPLICATES includes)
  list(JOIN includes "\n" includes)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "${includes}\n${tests}${more}" @ONLY)
  target_sources(test_units PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
endfunction()

set(SOJOURN_TEST_FOLDER "" CACHE STRING "Build only the tests in this folder of tests/")
if(SOJOURN_TEST_FOLDER)
  set(others ${SOJOURN_TEST_FOLDER})
else()
  file(GLOB others CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
  list(TRANSFORM others REPLACE "/.*" "")
  list(REMOVE_DUPLICATES others)
  set(cohorts flowgraph laws panel plot prognosis)
  list(REMOVE_ITEM others ${cohorts})
endif()
if("cli" IN_LIST others)
  add_test_unit(cohorts "${programs_in_cohorts}" ${cohorts})
  add_test_unit(others "${programs_in_others}" ${others})
else()
  set(programs)
  add_test_unit(others "" ${others})
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
sojourn_program_of_units(tests tests test_units)
foreach(program IN LISTS programs)
  sojourn_program_of_units(checked_${program} ${program} test_units)
  add_dependencies(tests checked_${program})
  if(NOT program STREQUAL cli)
    add_test(NAME example.${program} COMMAND checked_${program} reports)
  endif()
endforeach()

# Catch2 tags each test with the name of its file, and CTest runs each such tag.
discover_tests(COMMAND tests --filenames-as-tags
  DISCOVERY_ARGS --list-tags
  DISCOVERY_MATCH "^.*\\[#(.+)_test\\]$"
  TEST_NAME "\\1"
  TEST_ARGS "[#\\1_test]"
  TEST_PROPERTIES TIMEOUT 3600 ENVIRONMENT SOJOURN_PROGRAM=${CMAKE_CURRENT_BINARY_DIR}/checked_cli)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
# Long simulations, built only on request: cmake --build build --target studies
add_custom_target(studies)
file(GLOB sources CONFIGURE_DEPENDS studies/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE sojourn_own)
  add_dependencies(studies ${name})
endforeach()
