find_package(CLI11 CONFIG REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS cli/*.cpp)
sojourn_program(cli program_base ${sources})
target_link_libraries(cli PRIVATE CLI11::CLI11)
set_target_properties(cli PROPERTIES OUTPUT_NAME sojourn
  UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)  # the subcommands share most of their code

if(NOT SOJOURN_BUILD_EXAMPLES)
  return()
endif()

# An example is one file, or one folder. The target `reports` runs them all.
add_custom_target(reports)
file(GLOB entries CONFIGURE_DEPENDS *.cpp */*.cpp)
list(REMOVE_ITEM entries ${sources})
foreach(source IN LISTS entries)
  file(RELATIVE_PATH name ${CMAKE_CURRENT_SOURCE_DIR} ${source})
  string(REGEX REPLACE "[./].*" "" name ${name})
  if(TARGET ${name})
    target_sources(${name} PRIVATE ${source})
    continue()
  endif()
  sojourn_program(${name} program_base ${source})
  add_custom_target(${name}_report COMMAND ${name} ${PROJECT_BINARY_DIR}/reports VERBATIM)
  add_dependencies(reports ${name}_report)
endforeach()
