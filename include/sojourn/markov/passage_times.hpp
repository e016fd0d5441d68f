#pragma once
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/subchain.hpp>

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

/// A divisor that keeps second moments in range, for means up to `largest`.
template <RealNumber Real>
[[nodiscard]] Real moment_scale(const Real& largest) {
  return largest * largest < std::numeric_limits<Real>::max() / Real(1e6) ? Real(1) : largest;
}

/// Var K / scale from E K^2 / scale, unless the subtraction would lose more than two digits. Then
/// the law of total variance gives it, as a sum over the steps of (1 + next mean - mean)^2.
template <RealNumber Real>
[[nodiscard]] std::optional<Real> scaled_variance(const Real& second, const Real& mean,
                                                  const Real& scale) {
  Real variance = second - mean * (mean / scale);
  if (variance < second / 100) return std::nullopt;
  return variance;
}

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
    RowMatrix<Work> ends = RowMatrix<Work>::Zero(n, 2);
    for (Index i = 0; i < n; ++i)
      part_.for_each_exit(i, [&](Index to, const Real& chance) {
        if (part_.place(to) == n) ends(i, targets_[to] ? 0 : 1) += chance;
      });
    ends = solver_.solve(std::move(ends));
    for (Index i = 0; i < n; ++i) ends.row(i) /= ends.row(i).sum();
    reach_ = ends.col(0);
    if (!all_finite(ends) || underflowed(reach_)) return false;

    mean_ = given_arrival(reach_);
    scale_ = moment_scale<Work>(mean_.maxCoeff());
    const Array<Work> second = given_arrival(reach_ * ((2 * mean_ - 1).max(Work(0)) / scale_));
    if (!all_finite(second) || !all_finite(mean_)) return false;

    Array<Work> careful;
    for (Index i = 0; i < n; ++i) {
      const auto variance = scaled_variance(second[i], mean_[i], scale_);
      if (!variance && careful.size() == 0) careful = given_arrival(step_variances());
      const Index state = part_.state(i);
      times.reach[state] = Real(ends(i, 0));
      times.never[state] = Real(ends(i, 1));
      if (reach_[i] * Limits::epsilon() * Limits::epsilon() < Limits::min())
        continue;  // beyond range
      times.mean[state] = Real(mean_[i]);
      times.sd[state] = Real(sqrt(variance ? *variance : careful[i]) * sqrt(scale_));
    }
    return true;
  }

 private:
  using Limits = std::numeric_limits<Work>;

  [[nodiscard]] Array<Work> given_arrival(const Array<Work>& b) {
    const Array<Work> sums = solver_.solve(b.matrix()).col(0);
    return (reach_ >= Limits::min()).select(sums / reach_, Work(0));
  }

  [[nodiscard]] Array<Work> step_variances() const {
    Array<Work> sums = Array<Work>::Zero(part_.size());
    for (Index i = 0; i < part_.size(); ++i)
      part_.for_each_exit(i, [&](Index to, const Real& chance) {
        const Index j = part_.place(to);
        const bool inside = j < part_.size();
        if (!inside && !targets_[to]) return;
        const Work change = ((inside ? mean_[j] : Work(0)) - mean_[i]) + 1;
        sums[i] += chance * (inside ? reach_[j] : Work(1)) * change * (change / scale_);
      });
    return sums;
  }

  const Subchain<Real>& part_;
  const StateSet& targets_;
  SubchainSolver<Work> solver_;
  Array<Work> reach_, mean_;
  Work scale_ = 1;
};

template <RealNumber Real>
[[nodiscard]] PassageTimes<Real> passage_times(const SparseRows<Real>& matrix,
                                               const StateSet& targets) {
  const Eigen::SparseMatrix<Real> sources = matrix;
  const StateSet possible = spread(Pattern(sources), targets, !targets);
  PassageTimes<Real> times;
  times.certain = !spread(Pattern(sources), !possible, !targets);
  times.reach = targets.cast<Real>();
  times.never = (!possible).cast<Real>();
  times.mean.setConstant(matrix.rows(), std::numeric_limits<Real>::quiet_NaN());
  for (const Index target : members(targets)) times.mean[target] = 0;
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
