#pragma once
#include <optional>

#include <sojourn/markov/detail/range.hpp>
#include <sojourn/markov/detail/state_sets.hpp>
#include <sojourn/markov/detail/subchain_solver.hpp>
#include <sojourn/markov/detail/variance.hpp>

namespace sojourn::detail {

/// The passage to some targets from the states that may still arrive. With N = (I - Q)^-1 on those,
///
///   h = P(arrival) = N P(arrival in one step),
///   E[K; arrival] = N h,   E[K^2; arrival] = N (2 E[K; arrival] - h).
template <RealNumber Real, RealNumber Work>
class PassageSolver {
 public:
  using Column = RowMatrix<Work>;

  /// In the subchain's numbering. The moments are given arrival.
  struct Solution {
    Column reach, never, mean, sd;
  };

  PassageSolver(const Subchain<Real>& part, const StateSet& targets)
      : part_(part), targets_(targets), solver_(part) {}

  /// Nothing if a number is beyond the range of `Work`.
  [[nodiscard]] std::optional<Solution> solve() {
    RowMatrix<Work> ends = solver_.solve(last_steps());
    const Array<Work> sums = ends.rowwise().sum();
    ends.array().colwise() /= sums;
    const Column reach = ends.col(0);
    if (overflowed(ends) || underflowed(reach)) return std::nullopt;

    const auto given_arrival = [&](const Column& rewards) -> Column {
      return (reach.array() > Work(0)).select(solver_.solve(rewards).cwiseQuotient(reach), Work(0));
    };
    const Column mean = given_arrival(reach);
    const Column second =
        given_arrival(reach.array() * (Work(2) * mean.array() - Work(1)).max(Work(0)));
    if (overflowed(mean) || overflowed(second)) return std::nullopt;
    const auto by_steps = [&] { return given_arrival(step_variances(reach, mean)); };
    return Solution{reach, ends.col(1), mean, passage_deviations(mean, second, by_steps)};
  }

 private:
  /// The probabilities of arriving in one step, and of being lost for good in one.
  [[nodiscard]] RowMatrix<Work> last_steps() const {
    RowMatrix<Work> ends = RowMatrix<Work>::Zero(part_.size(), 2);
    for (Index i = 0; i < part_.size(); ++i)
      part_.for_each_exit(i, [&](Index to, const Real& chance) {
        if (part_.place(to) == part_.size()) ends(i, targets_[to] ? 0 : 1) += chance;
      });
    return ends;
  }

  /// sum_j P(i, j) h(j) (1 + mean(j) - mean(i))^2, where a target has h = 1 and a mean of 0.
  [[nodiscard]] Column step_variances(const Column& reach, const Column& mean) const {
    Column sums = Column::Zero(part_.size(), 1);
    for (Index i = 0; i < part_.size(); ++i)
      part_.for_each_exit(i, [&](Index to, const Real& chance) {
        const Index j = part_.place(to);
        const bool inside = j < part_.size();
        if (!inside && !targets_[to]) return;
        const Work change = ((inside ? mean(j) : Work(0)) - mean(i)) + 1;
        sums(i) += chance * (inside ? reach(j) : Work(1)) * change * change;
      });
    return sums;
  }

  const Subchain<Real>& part_;
  const StateSet& targets_;
  SubchainSolver<Work> solver_;
};

}  // namespace sojourn::detail
