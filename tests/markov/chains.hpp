#pragma once
#include <cmath>
#include <string>

#include <sojourn/core/random.hpp>
#include <sojourn/markov/chain.hpp>

#include "support/catch.hpp"

/// "0", "1", ...
inline sojourn::Labels numbered(sojourn::Index count) {
  sojourn::Labels names;
  while (names.size() < count) names.add(std::to_string(names.size()));
  return names;
}

/// Each state has up to `exits` random transitions; with few, the chain is mostly reducible.
inline sojourn::Chain<> random_chain(sojourn::Index n, sojourn::Index exits,
                                     sojourn::Random& random) {
  sojourn::Matrix<> weights = sojourn::Matrix<>::Zero(n, n);
  for (sojourn::Index i = 0; i < n; ++i)
    for (auto left = random.below(exits); left >= 0; --left)
      weights(i, random.below(n)) += 0.1 + random.uniform();
  return {numbered(n), weights, {.rescale = true}};
}

/// Goes up with chance `up` and down with chance `down`, and else stays.
template <class Real = double>
sojourn::Chain<Real> ladder(sojourn::Index n, const Real& up, const Real& down) {
  sojourn::SparseRows<Real> matrix(n, n);
  matrix.reserve(Eigen::VectorXi::Constant(n, 3));
  for (sojourn::Index i = 0; i < n; ++i) {
    if (i > 0) matrix.insert(i, i - 1) = down;
    matrix.insert(i, i) = 1 - (i > 0 ? down : 0) - (i + 1 < n ? up : 0);
    if (i + 1 < n) matrix.insert(i, i + 1) = up;
  }
  return {numbered(n), matrix};
}

/// Zeros and infinities must be exact.
inline void check_close(double value, double truth, double tolerance = 1e-12) {
  if (truth == 0 || std::isinf(truth)) {
    CHECK(value == truth);
  } else {
    CHECK_THAT(value, WithinRel(truth, tolerance));
  }
}
