#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/halving.hpp>
#include <sojourn/markov/detail/range.hpp>
#include <sojourn/markov/detail/subchain.hpp>

namespace sojourn {

/// Entry (i, j) describes the steps from i until j is first entered, and (j, j) those to return.
/// Both are infinite where j may be missed.
template <RealNumber Real = double>
struct PassageMoments {
  Matrix<Real> mean{};
  Matrix<Real> sd{};
};

namespace detail {

/// For each target, the states from which it may be missed: those that can reach some other closed
/// class without it. Empty for an irreducible chain.
template <RealNumber Real>
[[nodiscard]] std::vector<StateSet> missable_targets(const Chain<Real>& chain) {
  if (chain.classes().size() == 1) return {};
  const Eigen::SparseMatrix<Real> sources = chain.matrix();
  const StateSet recurrent = recurrent_states(chain);
  const auto missing = [&](const std::vector<Index>& targets) {
    StateSet ends = recurrent, others = StateSet::Constant(chain.size(), true);
    for (const Index j : targets) ends[j] = others[j] = false;
    return spread(Pattern(sources), ends, others);
  };
  std::vector<StateSet> missable(to_size(chain.size()));
  for (const auto& group : chain.classes()) {
    const StateSet misses_class = group.closed ? missing(group.states) : StateSet();
    for (const Index j : group.states) {
      missable[to_size(j)] = group.closed ? misses_class : missing({j});
      missable[to_size(j)][j] = !group.closed;
    }
  }
  return missable;
}

/// Sums of rewards along the passages between all pairs of states, in O(n^3). They are 0 where the
/// target may be missed.
template <RealNumber Real, RealNumber Work>
class AllPairs {
 public:
  using Table = RowMatrix<Work>;

  explicit AllPairs(const Chain<Real>& chain) : chain_(chain) {
    require_dense_size(chain.size(), "the table of passages between all pairs");
    missable_ = missable_targets(chain);
  }

  [[nodiscard]] Table means() const {
    Table steps;
    return totals(steps.setConstant(size(), 1, Work(1)));
  }

  /// E K^2 is the total of the rewards 2 E K - 1.
  [[nodiscard]] Table deviations(const Table& mean) const {
    using std::sqrt;
    std::vector<Work> scale(to_size(size()));
    for_each_pair(
        [&](Index i, Index j) { scale[to_size(j)] = std::max(scale[to_size(j)], mean(i, j)); });
    for (Work& largest : scale) largest = moment_scale(largest);
    Table result(size(), size()), careful;
    for_each_pair([&](Index i, Index j) {
      result(i, j) = std::max<Work>(2 * mean(i, j) - 1, 0) / scale[to_size(j)];
    });
    result = totals(result);
    for_each_pair([&](Index i, Index j) {
      const auto variance = scaled_variance(result(i, j), mean(i, j), scale[to_size(j)]);
      if (!variance && careful.size() == 0) careful = totals(step_variances(mean, scale));
      result(i, j) = sqrt(variance ? *variance : careful(i, j)) * sqrt(scale[to_size(j)]);
    });
    return result;
  }

  [[nodiscard]] Matrix<Real> with_infinities(const Table& table) const {
    Matrix<Real> result(size(), size());
    for (Index j = 0; j < size(); ++j)
      for (Index i = 0; i < size(); ++i) result(i, j) = Real(table(i, j));
    if (!missable_.empty())
      for_each_pair([&](Index i, Index j) {
        if (missable_[to_size(j)][i]) result(i, j) = std::numeric_limits<Real>::infinity();
      });
    return result;
  }

 private:
  [[nodiscard]] Index size() const { return chain_.size(); }

  template <class Visit>
  void for_each_pair(const Visit& visit) const {
    for (Index i = 0; i < size(); ++i)
      for (Index j = 0; j < size(); ++j) visit(i, j);
  }

  /// `rewards` has one column for all targets, or one for each.
  [[nodiscard]] Table totals(const Table& rewards) const {
    std::vector<Work> returns(to_size(size()));
    Table result;
    if (missable_.empty()) {
      result = within({chain_.matrix(), indices_below(size())}, rewards, returns);
    } else {
      result.setZero(size(), size());
      for (const auto& group : chain_.classes())
        if (group.closed) fill_in({chain_.matrix(), group.states}, rewards, result, returns);
      const Subchain<Real> transient(chain_.matrix(), members(!recurrent_states(chain_)));
      if (transient.size() > 0) {
        fill_in(transient, rewards, result, returns);
        enter_classes(transient, rewards, result);
      }
    }
    for (Index j = 0; j < size(); ++j) result(j, j) = returns[to_size(j)];
    if (!missable_.empty())
      for_each_pair([&](Index i, Index j) {
        if (missable_[to_size(j)][i]) result(i, j) = 0;
      });
    return result;
  }

  /// Between the states of `part`, in its own numbering.
  [[nodiscard]] static Table within(const Subchain<Real>& part, const Table& rewards,
                                    std::vector<Work>& returns) {
    const Index n = part.size();
    Table weights, result(n, n);
    weights.setZero(n, n + 1);
    for (Index i = 0; i < n; ++i) part.fill(i, &weights(i, 0));
    Halving<Work>(n, rewards.cols() == 1)
        .solve(Grid(weights), Grid(rewards), Grid(result), returns.data(), n);
    return result;
  }

  /// The same, in the chain's numbering.
  static void fill_in(const Subchain<Real>& part, const Table& rewards, Table& result,
                      std::vector<Work>& returns) {
    const Index n = part.size();
    Table own_rewards(n, rewards.cols() == 1 ? 1 : n);
    for (Index i = 0; i < n; ++i)
      for (Index j = 0; j < own_rewards.cols(); ++j)
        own_rewards(i, j) = reward(rewards, part.state(i), part.state(j));
    std::vector<Work> own_returns(to_size(n));
    const Table own = within(part, own_rewards, own_returns);
    for (Index i = 0; i < n; ++i) {
      returns[to_size(part.state(i))] = own_returns[to_size(i)];
      for (Index j = 0; j < n; ++j) result(part.state(i), part.state(j)) = own(i, j);
    }
  }

  /// From the transient states to the recurrent ones, whose own totals are known.
  void enter_classes(const Subchain<Real>& transient, const Table& rewards, Table& result) const {
    const std::vector<Index> targets = members(recurrent_states(chain_));
    const Index n = transient.size();
    Table sums(n, std::ssize(targets));
    for (Index i = 0; i < n; ++i) {
      std::vector<Work> onward(to_size(size()));
      transient.for_each_exit(i, [&](Index to, const Real& chance) {
        if (transient.place(to) == n)
          add_entries(onward.data(), size(), Work(chance), &result(to, 0));
      });
      for (Index k = 0; const Index j : targets)
        sums(i, k++) = reward(rewards, transient.state(i), j) + onward[to_size(j)];
    }
    DenseElimination<Work>(n, [&](Index i, Work* row) { transient.fill(i, row); }).solve(sums);
    for (Index i = 0; i < n; ++i)
      for (Index k = 0; const Index j : targets) result(transient.state(i), j) = sums(i, k++);
  }

  [[nodiscard]] static const Work& reward(const Table& rewards, Index from, Index target) {
    return rewards(from, rewards.cols() == 1 ? 0 : target);
  }

  /// For each state and target, the mean of (1 + next mean - mean)^2 / scale over one step.
  [[nodiscard]] Table step_variances(const Table& mean, const std::vector<Work>& scale) const {
    Table sums, onward = mean;
    sums.setZero(size(), size());
    for (Index j = 0; j < size(); ++j) onward(j, j) = 0;
    for (Index i = 0; i < size(); ++i)
      for (typename SparseRows<Real>::InnerIterator cell(chain_.matrix(), i); cell; ++cell) {
        const auto add = [chance = Work(cell.value())]<class T>(T& sum, const T& next, const T& now,
                                                                const T& divisor) {
          const T change = (next - now) + 1;
          sum += chance * change * (change / divisor);
        };
        update_entries(&sums(i, 0), size(), add, &onward(cell.col(), 0), &mean(i, 0), scale.data());
      }
    return sums;
  }

  const Chain<Real>& chain_;
  std::vector<StateSet> missable_;
};

/// Nothing if a moment is beyond the range of `Work`.
template <RealNumber Work, RealNumber Real>
[[nodiscard]] std::optional<PassageMoments<Real>> moments_in(const Chain<Real>& chain) {
  const AllPairs<Real, Work> pairs(chain);
  const RowMatrix<Work> mean = pairs.means();
  if (!all_finite(mean)) return std::nullopt;
  const RowMatrix<Work> sd = pairs.deviations(mean);
  if (!all_finite(sd)) return std::nullopt;
  return PassageMoments<Real>{pairs.with_infinities(mean), pairs.with_infinities(sd)};
}

}  // namespace detail

/// The `mean` of `first_passage_moments`, in less than half the time.
template <RealNumber Real>
[[nodiscard]] Matrix<Real> mean_first_passage(const Chain<Real>& chain) {
  return detail::within_range<Real>([&]<class Work>(const Work&) -> std::optional<Matrix<Real>> {
    const detail::AllPairs<Real, Work> pairs(chain);
    const RowMatrix<Work> mean = pairs.means();
    if (!detail::all_finite(mean)) return std::nullopt;
    return pairs.with_infinities(mean);
  });
}

template <RealNumber Real>
[[nodiscard]] PassageMoments<Real> first_passage_moments(const Chain<Real>& chain) {
  return detail::within_range<Real>(
      [&]<class Work>(const Work&) { return detail::moments_in<Work>(chain); });
}

}  // namespace sojourn
