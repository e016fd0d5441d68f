#include <sojourn/flowgraph.hpp>

auto use_flowgraph(const sojourn::Histories& cohort) { return fit_flowgraph(cohort); }
