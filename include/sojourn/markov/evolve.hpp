#pragma once
#include <type_traits>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/evolution.hpp>

namespace sojourn {

/// The distribution after `steps` steps, start P^steps. The time is logarithmic in `steps`, except
/// for large sparse chains.
template <RealNumber Real>
[[nodiscard]] Vector<Real> evolve(const Chain<Real>& chain,
                                  const std::type_identity_t<Vector<Real>>& start, Index steps) {
  require(steps >= 0, "the number of steps must be 0 or more, not ", steps);
  Vector<Real> v = detail::checked_distribution(chain.states(), start);
  detail::Evolution<Real>(chain.matrix()).advance(v, steps);
  return v / v.sum();
}

/// Row k is the distribution after k steps, for k = 0 .. steps.
template <RealNumber Real>
[[nodiscard]] Matrix<Real> evolution(const Chain<Real>& chain,
                                     const std::type_identity_t<Vector<Real>>& start, Index steps) {
  require(steps >= 0, "the number of steps must be 0 or more, not ", steps);
  require<LimitError>(steps < most_dense_states * most_dense_states / chain.size(),
                      "a table of every step is limited to 10^8 entries");
  Vector<Real> v = detail::checked_distribution(chain.states(), start);
  detail::Evolution<Real> stepper(chain.matrix());
  Matrix<Real> table(steps + 1, chain.size());
  for (Index k = 0; k <= steps; ++k) {
    if (k > 0) stepper.advance(v, 1);
    table.row(k) = v.transpose();
  }
  return table;
}

}  // namespace sojourn
