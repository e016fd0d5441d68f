#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/range.hpp>
#include <sojourn/markov/detail/subchain_solver.hpp>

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

/// Solves for the states that may still arrive, with h = N (chance of arriving next),
/// E[K; arrival] = N h and E[K^2; arrival] = N (2 E[K; arrival] - h).
template <RealNumber Real, RealNumber Work>
class PassageSolver {
 public:
  PassageSolver(const Subchain<Real>& part, const StateSet& targets)
      : part_(part), targets_(targets), solver_(part) {}

  /// Fills in the subchain's entries, or returns false if they are out of range.
  bool complete(PassageTimes<Real>& times) {
    using std::sqrt;
    const Index n = part_.size();
    RowMatrix<Work> ends;
    ends.setZero(n, 2);
    for (Index i = 0; i < n; ++i)
      part_.for_each_exit(i, [&](Index to, const Real& chance) {
        if (part_.place(to) == n) ends(i, targets_[to] ? 0 : 1) += chance;
      });
    ends = solver_.solve(std::move(ends));
    reach_.resize(n, 1);
    for (Index i = 0; i < n; ++i) {
      normalise_entries(&ends(i, 0), 2);
      reach_(i) = ends(i, 0);
    }
    if (!all_finite(ends) || underflowed(reach_)) return false;

    mean_ = given_arrival(reach_);
    scale_ = moment_scale(*std::max_element(mean_.data(), mean_.data() + n));
    Column second(n, 1);
    for (Index i = 0; i < n; ++i)
      second(i) = reach_(i) * (std::max<Work>(2 * mean_(i) - 1, 0) / scale_);
    second = given_arrival(second);
    if (!all_finite(second) || !all_finite(mean_)) return false;

    Column careful;
    for (Index i = 0; i < n; ++i) {
      const auto variance = scaled_variance(second(i), mean_(i), scale_);
      if (!variance && careful.size() == 0) careful = given_arrival(step_variances());
      const Index state = part_.state(i);
      times.reach[state] = Real(ends(i, 0));
      times.never[state] = Real(ends(i, 1));
      if (reach_(i) * Limits::epsilon() * Limits::epsilon() < Limits::min())
        continue;  // beyond range
      times.mean[state] = Real(mean_(i));
      times.sd[state] = Real(sqrt(variance ? *variance : careful(i)) * sqrt(scale_));
    }
    return true;
  }

 private:
  using Limits = std::numeric_limits<Work>;
  using Column = RowMatrix<Work>;

  /// N b over the chance of arriving.
  [[nodiscard]] Column given_arrival(const Column& b) {
    Column sums = solver_.solve(b);
    for (Index i = 0; i < part_.size(); ++i)
      sums(i) = reach_(i) >= Limits::min() ? Work(sums(i) / reach_(i)) : Work(0);
    return sums;
  }

  [[nodiscard]] Column step_variances() const {
    Column sums;
    sums.setZero(part_.size(), 1);
    for (Index i = 0; i < part_.size(); ++i)
      part_.for_each_exit(i, [&](Index to, const Real& chance) {
        const Index j = part_.place(to);
        const bool inside = j < part_.size();
        if (!inside && !targets_[to]) return;
        const Work change = ((inside ? mean_(j) : Work(0)) - mean_(i)) + 1;
        sums(i) += chance * (inside ? reach_(j) : Work(1)) * change * (change / scale_);
      });
    return sums;
  }

  const Subchain<Real>& part_;
  const StateSet& targets_;
  SubchainSolver<Work> solver_;
  Column reach_, mean_;
  Work scale_ = 1;
};

template <RealNumber Real>
[[nodiscard]] PassageTimes<Real> passage_times(const SparseRows<Real>& matrix,
                                               const StateSet& targets) {
  const Eigen::SparseMatrix<Real> sources = matrix;
  const StateSet possible = spread(Pattern(sources), targets, !targets);
  PassageTimes<Real> times;
  times.certain = !spread(Pattern(sources), !possible, !targets);
  for (auto* column : {&times.reach, &times.never, &times.mean}) column->resize(matrix.rows());
  for (Index i = 0; i < matrix.rows(); ++i) {
    times.reach[i] = targets[i] ? 1 : 0;
    times.never[i] = possible[i] ? 0 : 1;
    times.mean[i] = targets[i] ? Real(0) : std::numeric_limits<Real>::quiet_NaN();
  }
  times.sd = times.mean;

  const Subchain<Real> part(matrix, members(possible && !targets));
  if (part.size() == 0) return times;
  return within_range<Real>([&]<class Work>(const Work&) -> std::optional<PassageTimes<Real>> {
    if (!PassageSolver<Real, Work>(part, targets).complete(times)) return std::nullopt;
    return times;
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
