#pragma once
#include <cmath>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/halving.hpp>
#include <sojourn/markov/passage_times.hpp>
#include <sojourn/markov/subchain.hpp>

namespace sojourn {

/// Entry (i, j) describes the steps from i until j is first entered, and (j, j) those to return.
/// Both are infinite where j may be missed.
template <RealNumber Real = double>
struct PassageMoments {
  Matrix<Real> mean{};
  Matrix<Real> sd{};
};

namespace detail {

/// Sums of rewards along the passages between all pairs of states, in O(n^3).
template <RealNumber Real, RealNumber Work>
class AllPairs {
 public:
  explicit AllPairs(const Chain<Real>& chain) : chain_(chain) {
    require_dense_size(chain.size(), "the table of passages between all pairs");
    if (chain.classes().size() > 1) find_missable();
  }

  [[nodiscard]] RowMatrix<Work> means() const { return totals(RowMatrix<Work>::Ones(size(), 1)); }

  /// E K^2 is the total of the rewards 2 E K - 1.
  [[nodiscard]] RowMatrix<Work> deviations(const RowMatrix<Work>& mean) const {
    using std::sqrt;
    Array<Work> scale(size());
    for (Index j = 0; j < size(); ++j) scale[j] = moment_scale<Work>(mean.col(j).maxCoeff());
    RowMatrix<Work> result =
        totals(((2 * mean.array() - 1).max(Work(0)).rowwise() / scale.transpose()).matrix());
    RowMatrix<Work> careful;
    for (Index i = 0; i < size(); ++i)
      for (Index j = 0; j < size(); ++j) {
        const auto variance = scaled_variance(result(i, j), mean(i, j), scale[j]);
        if (!variance && careful.size() == 0) careful = totals(step_variances(mean, scale));
        result(i, j) = sqrt(variance ? *variance : careful(i, j)) * sqrt(scale[j]);
      }
    return result;
  }

  [[nodiscard]] Matrix<Real> with_infinities(const RowMatrix<Work>& table) const {
    Matrix<Real> result = table.template cast<Real>();
    if (missable_.size() > 0)
      result = missable_.select(std::numeric_limits<Real>::infinity(), result);
    return result;
  }

 private:
  [[nodiscard]] Index size() const { return chain_.size(); }

  /// A target may be missed from wherever some other closed class can be reached without it.
  void find_missable() {
    const Eigen::SparseMatrix<Real> sources = chain_.matrix();
    const StateSet recurrent = recurrent_states(chain_);
    missable_.resize(size(), size());
    for (const auto& group : chain_.classes()) {
      StateSet missed;
      for (const Index j : group.states) {
        if (!group.closed || j == group.states[0]) {
          StateSet others = StateSet::Constant(size(), true);
          group.closed ? others(group.states).fill(false) : others.segment(j, 1).fill(false);
          missed = spread(Pattern(sources), recurrent && others, others);
          missed[j] = !group.closed;
        }
        missable_.col(j) = missed;
      }
    }
  }

  /// `rewards` has one column, or one for each target. Where a target may be missed, the total is
  /// 0.
  [[nodiscard]] RowMatrix<Work> totals(RowMatrix<Work> rewards) const {
    Vector<Work> returns = Vector<Work>::Zero(size());
    RowMatrix<Work> result;
    if (missable_.size() == 0) {
      result = within(chain_.classes()[0].states, rewards, returns);
    } else {
      result.setZero(size(), size());
      const auto solve_part = [&](const std::vector<Index>& states) {
        RowMatrix<Work> own = rewards(states, reward_columns(rewards, states));
        Vector<Work> own_returns(std::ssize(states));
        result(states, states) = within(states, own, own_returns);
        returns(states) = own_returns;
      };
      for (const auto& group : chain_.classes())
        if (group.closed) solve_part(group.states);
      const StateSet recurrent = recurrent_states(chain_);
      if (!recurrent.all()) {
        solve_part(members(!recurrent));
        enter_classes(recurrent, rewards, result);
      }
    }
    result.diagonal() = returns;
    if (missable_.size() > 0) result = missable_.select(Work(0), result);
    return result;
  }

  static std::vector<Index> reward_columns(const RowMatrix<Work>& rewards,
                                           const std::vector<Index>& targets) {
    return rewards.cols() == 1 ? std::vector<Index>{0} : targets;
  }

  [[nodiscard]] RowMatrix<Work> within(const std::vector<Index>& states, RowMatrix<Work>& rewards,
                                       Vector<Work>& returns) const {
    const Subchain<Real> part(chain_.matrix(), states);
    const Index n = part.size();
    RowMatrix<Work> weights = RowMatrix<Work>::Zero(n, n + 1);
    for (Index i = 0; i < n; ++i) part.fill(i, &weights(i, 0));
    RowMatrix<Work> result(n, n);
    Halving<Work>(n, rewards.cols() == 1)
        .solve(Grid(weights), Grid(rewards), Grid(result), returns.data(), n);
    return result;
  }

  /// From the transient states to the recurrent ones, whose own totals are known.
  void enter_classes(const StateSet& recurrent, const RowMatrix<Work>& rewards,
                     RowMatrix<Work>& result) const {
    const std::vector<Index> starts = members(!recurrent), targets = members(recurrent);
    const Subchain<Real> part(chain_.matrix(), starts);
    RowMatrix<Work> b(part.size(), std::ssize(targets));
    Vector<Work> row(size());
    for (Index i = 0; i < part.size(); ++i) {
      if (rewards.cols() == 1)
        row.fill(rewards(part.state(i), 0));
      else
        row = rewards.row(part.state(i));
      part.for_each_exit(i, [&](Index to, const Real& chance) {
        if (recurrent[to]) row += Work(chance) * result.row(to).transpose();
      });
      b.row(i) = row(targets);
    }
    result(starts, targets) = SubchainSolver<Work>(part).solve(std::move(b));
  }

  [[nodiscard]] RowMatrix<Work> step_variances(const RowMatrix<Work>& mean,
                                               const Array<Work>& scale) const {
    RowMatrix<Work> sums = RowMatrix<Work>::Zero(size(), size());
    Array<Work> change(size());
    for (Index i = 0; i < size(); ++i)
      for (typename SparseRows<Real>::InnerIterator cell(chain_.matrix(), i); cell; ++cell) {
        const Index next = cell.col();
        change = (mean.row(next) - mean.row(i)).array() + 1;
        change[next] = 1 - mean(i, next);
        sums.row(i).array() += (Work(cell.value()) * change * (change / scale)).transpose();
      }
    return sums;
  }

  const Chain<Real>& chain_;
  Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic> missable_;  ///< Empty if irreducible.
};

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
  using Result = PassageMoments<Real>;
  return detail::within_range<Real>([&]<class Work>(const Work&) -> std::optional<Result> {
    const detail::AllPairs<Real, Work> pairs(chain);
    const RowMatrix<Work> mean = pairs.means();
    if (!detail::all_finite(mean)) return std::nullopt;
    const RowMatrix<Work> sd = pairs.deviations(mean);
    if (!detail::all_finite(sd)) return std::nullopt;
    return Result{pairs.with_infinities(mean), pairs.with_infinities(sd)};
  });
}

}  // namespace sojourn
