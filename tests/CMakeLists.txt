find_package(Catch2 CONFIG REQUIRED)

# Tests keep Eigen's and the standard library's assertions, and compile faster at -O1.
sojourn_precompile(test_base support/catch.hpp)
add_library(test_flags INTERFACE)
target_compile_options(test_flags INTERFACE $<$<CONFIG:Release>:-O1> -UNDEBUG)
target_compile_definitions(test_flags INTERFACE _GLIBCXX_ASSERTIONS
  $<$<BOOL:${SOJOURN_EXTERNAL_DATA}>:SOJOURN_EXTERNAL_DATA="${SOJOURN_EXTERNAL_DATA}">)
target_link_libraries(test_base PUBLIC test_flags Catch2::Catch2WithMain)

# Registers the cases of a module that have `tag`, if there are any, under that label.
function(add_tagged_tests module tag filter)
  foreach(source IN LISTS ARGN)
    file(STRINGS ${source} tagged REGEX "\\[${tag}\\]")
    if(tagged)
      add_test(NAME ${module}.${tag} COMMAND ${module}_tests ${filter})
      set_tests_properties(${module}.${tag} PROPERTIES LABELS ${tag})
      return()
    endif()
  endforeach()
endfunction()

# Each folder of *_test.cpp files is one program, compiled as one unit.
add_custom_target(tests)
add_dependencies(tests cli)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM modules REPLACE "/.*" "")
list(REMOVE_DUPLICATES modules)
foreach(module IN LISTS modules)
  file(GLOB sources ${module}/*_test.cpp)
  sojourn_program(${module}_tests test_base ${sources})
  set_target_properties(${module}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_dependencies(tests ${module}_tests)
  add_test(NAME ${module} COMMAND ${module}_tests "~[external]~[threads]")
  add_tagged_tests(${module} threads "[threads]~[external]" ${sources})
  if(SOJOURN_EXTERNAL_DATA)
    add_tagged_tests(${module} external "[external]" ${sources})
  endif()
endforeach()
get_property(all_tests DIRECTORY PROPERTY TESTS)
set_tests_properties(${all_tests} PROPERTIES TIMEOUT 1800
  ENVIRONMENT SOJOURN_PROGRAM=$<TARGET_FILE:cli>)

# Long simulations, built only on request: cmake --build build --target studies
add_custom_target(studies)
file(GLOB sources CONFIGURE_DEPENDS studies/*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  sojourn_program(${name} program_base EXCLUDE_FROM_ALL ${source})
  add_dependencies(studies ${name})
endforeach()
