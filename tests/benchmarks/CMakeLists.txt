find_package(benchmark CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *_benchmark.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  sojourn_program(${name} program_base ${source})
  target_link_libraries(${name} PRIVATE benchmark::benchmark_main)
endforeach()
