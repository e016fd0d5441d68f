#pragma once
#include <optional>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/pair_solver.hpp>
#include <sojourn/markov/detail/range.hpp>

namespace sojourn {

/// Entry (i, j) describes the steps from i until j is first entered, and (j, j) those to return.
/// Both are infinite where j may be missed.
template <RealNumber Real = double>
struct PassageMoments {
  Matrix<Real> mean{};
  Matrix<Real> sd{};
};

/// The `mean` of `first_passage_moments`, in less than half the time.
template <RealNumber Real>
[[nodiscard]] Matrix<Real> mean_first_passage(const Chain<Real>& chain) {
  return detail::within_range<Real>([&]<class Work>(const Work&) -> std::optional<Matrix<Real>> {
    const detail::PairSolver<Real, Work> pairs(chain);
    const RowMatrix<Work> mean = pairs.means();
    if (detail::overflowed(mean)) return std::nullopt;
    return pairs.with_infinities(mean);
  });
}

template <RealNumber Real>
[[nodiscard]] PassageMoments<Real> first_passage_moments(const Chain<Real>& chain) {
  using Moments = PassageMoments<Real>;
  return detail::within_range<Real>([&]<class Work>(const Work&) -> std::optional<Moments> {
    const detail::PairSolver<Real, Work> pairs(chain);
    const RowMatrix<Work> mean = pairs.means();
    if (detail::overflowed(mean)) return std::nullopt;
    const RowMatrix<Work> sd = pairs.deviations(mean);
    if (detail::overflowed(sd)) return std::nullopt;
    return Moments{pairs.with_infinities(mean), pairs.with_infinities(sd)};
  });
}

}  // namespace sojourn
