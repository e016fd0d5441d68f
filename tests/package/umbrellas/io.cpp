#include <sojourn/io.hpp>

auto use_io() { return sojourn::read_histories("cohort.csv"); }
