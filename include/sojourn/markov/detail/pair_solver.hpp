#pragma once
#include <limits>
#include <vector>

#include <sojourn/core/dense_elimination.hpp>
#include <sojourn/core/detail/indices.hpp>
#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/halving.hpp>
#include <sojourn/markov/detail/subchain.hpp>
#include <sojourn/markov/detail/variance.hpp>

namespace sojourn::detail {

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
    return reached_from(ends, Pattern(sources), others);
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
class PairSolver {
 public:
  using Table = RowMatrix<Work>;

  explicit PairSolver(const Chain<Real>& chain) : chain_(chain) {
    require_dense_size(chain.size(), "the table of passages between all pairs");
    missable_ = missable_targets(chain);
  }

  [[nodiscard]] Table means() const { return totals(Table::Ones(size(), 1)); }

  /// E K^2 is the total of the rewards 2 E K - 1.
  [[nodiscard]] Table deviations(const Table& mean) const {
    const Table second = totals((Work(2) * mean.array() - Work(1)).max(Work(0)));
    return passage_deviations(mean, second, [&] { return totals(step_variances(mean)); });
  }

  [[nodiscard]] Matrix<Real> with_infinities(const Table& table) const {
    Matrix<Real> result = table.template cast<Real>();
    set_missable(result, std::numeric_limits<Real>::infinity());
    return result;
  }

 private:
  [[nodiscard]] Index size() const { return chain_.size(); }

  template <class Entries>
  void set_missable(Eigen::MatrixBase<Entries>& table,
                    const typename Entries::Scalar& value) const {
    for (Index j = 0; j < std::ssize(missable_); ++j)
      table.col(j) = missable_[to_size(j)].select(value, table.col(j));
  }

  /// `rewards` has one column for all targets, or one for each.
  [[nodiscard]] Table totals(const Table& rewards) const {
    Vector<Work> returns(size());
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
    result.diagonal() = returns;
    set_missable(result, Work(0));
    return result;
  }

  /// Between the states of `part`, in its own numbering.
  [[nodiscard]] static Table within(const Subchain<Real>& part, const Table& rewards,
                                    Vector<Work>& returns) {
    const Index n = part.size();
    Table weights = Table::Zero(n, n + 1), result(n, n);
    for (Index i = 0; i < n; ++i) part.fill(i, weights.row(i).data());
    Halving<Work>(n, rewards.cols() == 1).solve(weights, rewards, result, returns);
    return result;
  }

  /// The same, in the chain's numbering.
  static void fill_in(const Subchain<Real>& part, const Table& rewards, Table& result,
                      Vector<Work>& returns) {
    const std::vector<Index>& states = part.states();
    const Table own_rewards =
        rewards.cols() == 1 ? Table(rewards(states, 0)) : Table(rewards(states, states));
    Vector<Work> own_returns(part.size());
    result(states, states) = within(part, own_rewards, own_returns);
    returns(states) = own_returns;
  }

  /// From the transient states T to the recurrent ones C, whose own totals are known:
  /// total_TC = N (reward_TC + P_TC total_CC).
  void enter_classes(const Subchain<Real>& transient, const Table& rewards, Table& result) const {
    const std::vector<Index>& sources = transient.states();
    const std::vector<Index> targets = members(recurrent_states(chain_));
    const Index n = transient.size();
    Table sums = rewards.cols() == 1 ? Table(rewards(sources, 0).replicate(1, std::ssize(targets)))
                                     : Table(rewards(sources, targets));
    for (Index i = 0; i < n; ++i) {
      Vector<Work> onward = Vector<Work>::Zero(size());
      transient.for_each_exit(i, [&](Index to, const Real& chance) {
        if (transient.place(to) == n) onward += Work(chance) * result.row(to).transpose();
      });
      sums.row(i) += onward(targets).transpose();
    }
    DenseElimination<Work>(n, [&](Index i, Work* row) { transient.fill(i, row); }).solve(sums);
    result(sources, targets) = sums;
  }

  /// For each state and target, the mean of (1 + next mean - mean)^2 over one step.
  [[nodiscard]] Table step_variances(const Table& mean) const {
    Table sums = Table::Zero(size(), size()), onward = mean;
    onward.diagonal().setZero();
    for (Index i = 0; i < size(); ++i)
      for (typename SparseRows<Real>::InnerIterator cell(chain_.matrix(), i); cell; ++cell)
        sums.row(i).array() += Work(cell.value()) *
                               ((onward.row(cell.col()) - mean.row(i)).array() + Work(1)).square();
    return sums;
  }

  const Chain<Real>& chain_;
  std::vector<StateSet> missable_;
};

}  // namespace sojourn::detail
