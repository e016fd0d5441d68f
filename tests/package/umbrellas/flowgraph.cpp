#include <sojourn/flowgraph.hpp>

double use_flowgraph(const sojourn::Histories& cohort) {
  return cdf(first_passage(fit_flowgraph(cohort).graph, "well", "dead"), 5.0);
}
