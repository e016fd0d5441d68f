#pragma once
#include <string>

#include <sojourn/flowgraph/fit_passage.hpp>
#include <sojourn/io/histories.hpp>

#include "support/files.hpp"

inline sojourn::Histories example_cohort(const std::string& name) {
  return sojourn::read_histories(in_repository("examples/data/" + name + ".csv"));
}

inline double risk_by(const sojourn::FlowgraphFit& fit, double t,
                      const sojourn::PatientOptions& now = {}) {
  return cdf(first_passage(fit, "well", "dead", now), t);
}
