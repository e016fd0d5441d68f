#pragma once
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/passage_solver.hpp>
#include <sojourn/markov/detail/range.hpp>

namespace sojourn {

/// The passage to one set of targets from each state. It takes no steps from a target itself.
template <RealNumber Real = double>
struct PassageTimes {
  Vector<Real> reach{};   ///< The chance of ever arriving.
  Vector<Real> never{};   ///< 1 - reach, to full relative accuracy.
  Array<bool> certain{};  ///< Arrival is certain. Elsewhere the unconditional mean is infinite.
  Vector<Real> mean{};    ///< Steps, given arrival; undefined where there is none.
  Vector<Real> sd{};      ///< Likewise.
};

namespace detail {

template <RealNumber Real>
[[nodiscard]] PassageTimes<Real> passage_times(const SparseRows<Real>& matrix,
                                               const StateSet& targets) {
  const Eigen::SparseMatrix<Real> sources = matrix;
  const StateSet possible = reached_from(targets, Pattern(sources), !targets);
  const Vector<Real> zeros = Vector<Real>::Zero(matrix.rows());
  const Vector<Real> none = targets.select(zeros, std::numeric_limits<Real>::quiet_NaN());
  PassageTimes<Real> times{.reach = targets.select(Real(1), zeros),
                           .never = possible.select(zeros, Real(1)),
                           .certain = !reached_from(!possible, Pattern(sources), !targets),
                           .mean = none,
                           .sd = none};

  const Subchain<Real> part(matrix, members(possible && !targets));
  if (part.size() == 0) return times;
  return within_range<Real>([&]<class Work>(const Work&) -> std::optional<PassageTimes<Real>> {
    const auto solution = PassageSolver<Real, Work>(part, targets).solve();
    if (!solution) return std::nullopt;
    for (Index i = 0; const Index state : part.states()) {
      times.reach[state] = Real(solution->reach(i));
      times.never[state] = Real(solution->never(i));
      if (solution->reach(i) > 0) {
        times.mean[state] = Real(solution->mean(i));
        times.sd[state] = Real(solution->sd(i));
      }
      ++i;
    }
    return std::move(times);
  });
}

}  // namespace detail

/// The chance of reaching any of `targets` from each state, and the steps that it takes.
template <RealNumber Real>
[[nodiscard]] PassageTimes<Real> passage_times(const Chain<Real>& chain,
                                               const std::vector<std::string>& targets) {
  require(!targets.empty(), "a passage needs at least one target");
  return detail::passage_times(chain.matrix(), detail::named_states(chain.states(), targets));
}

}  // namespace sojourn
