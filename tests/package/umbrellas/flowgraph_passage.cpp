#include <sojourn/flowgraph.hpp>

double use_passage(const sojourn::Flowgraph<>& graph) {
  return cdf(first_passage(graph, "well", "dead"), 5.0);
}
