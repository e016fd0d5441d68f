find_package(benchmark CONFIG REQUIRED)

file(GLOB includes CONFIGURE_DEPENDS *_benchmark.cpp)
list(TRANSFORM includes REPLACE ".+" "#include \"\\0\"\n")
list(JOIN includes "" includes)
sojourn_program_of_text(benchmarks "${includes}" benchmark::benchmark_main)
