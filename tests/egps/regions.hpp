#pragma once
#include <cmath>
#include <functional>
#include <vector>

#include <sojourn/egps.hpp>

#include "support/simulated_biomarkers.hpp"

/// The box [left, right] x [bottom, top], turned about the origin.
inline sojourn::egps::Polytope box(double left, double right, double bottom, double top,
                                   double angle = 0.0) {
  const sojourn::Vector<> across{{std::cos(angle), std::sin(angle)}};
  const sojourn::Vector<> up{{-std::sin(angle), std::cos(angle)}};
  return {{.normal = -across, .offset = -left},
          {.normal = across, .offset = right},
          {.normal = -up, .offset = -bottom},
          {.normal = up, .offset = top}};
}

/// Samples spread evenly over the unit square, which are '+' with the chance given.
inline sojourn::egps::Samples on_square(const std::function<double(double, double)>& chance,
                                        sojourn::Index rows = 1500) {
  sojourn::Random random(3);
  sojourn::Matrix<> values(rows, 2);
  std::vector<sojourn::egps::Status> status;
  for (auto row : values.rowwise()) {
    for (double& value : row) value = random.uniform();
    status.push_back(simulated::draw_status(chance(row[0], row[1]), random));
  }
  return {simulated::numbered_measures(2), values, status};
}

/// Over one measure: '+' where x >= 1, '-' where x <= -1, and the c-state between.
inline sojourn::egps::Configuration three_bands() {
  using sojourn::Vector;
  using sojourn::egps::Status;
  return {{{.name = "x", .role = sojourn::egps::Role::geno}},
          {{.type = Status::positive,
            .faces = {{.normal = Vector<>::Constant(1, -1), .offset = -1}},
            .training = {.negatives = 2, .positives = 18}},
           {.type = Status::negative,
            .faces = {{.normal = Vector<>::Constant(1, 1), .offset = -1}},
            .training = {.negatives = 28, .positives = 2}},
           {.training = {.negatives = 30, .positives = 20}}}};
}
