#pragma once
#include <algorithm>
#include <concepts>
#include <limits>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/core/dense_elimination.hpp>
#include <sojourn/core/sparse_elimination.hpp>
#include <sojourn/markov/chain.hpp>

namespace sojourn::detail {

/// A chain watched only while it stays among some of its states. They are numbered from 0, and
/// every other state has the number `size()`: the leak column.
template <RealNumber Real>
class Subchain {
 public:
  Subchain(const SparseRows<Real>& matrix, std::vector<Index> states)
      : matrix_(matrix), states_(std::move(states)) {
    // Many small classes must not each cost a pass over the whole chain.
    if (16 * size() < matrix.cols()) return;
    place_.setConstant(matrix.cols(), size());
    for (Index i = 0; i < size(); ++i) place_[state(i)] = i;
  }

  [[nodiscard]] Index size() const { return std::ssize(states_); }
  [[nodiscard]] Index state(Index i) const { return states_[to_size(i)]; }

  /// The number of one of the chain's states. `states` are in increasing order.
  [[nodiscard]] Index place(Index state) const {
    if (place_.size() > 0) return place_[state];
    const auto found = std::lower_bound(states_.begin(), states_.end(), state);
    return found != states_.end() && *found == state ? found - states_.begin() : size();
  }

  [[nodiscard]] Index transitions() const {
    Index count = 0;
    for (const Index state : states_) count += std::ssize(Pattern(matrix_)[state]);
    return count;
  }

  /// Calls visit(state, chance) for each transition from member i; `state` is the chain's number.
  template <class Visit>
  void for_each_exit(Index i, const Visit& visit) const {
    for (typename SparseRows<Real>::InnerIterator cell(matrix_, state(i)); cell; ++cell)
      visit(cell.col(), cell.value());
  }

  /// Writes member i's chances and its leak into a row of zeros.
  template <class Work>
  void fill(Index i, Work* row) const {
    if (size() == matrix_.cols())
      for_each_exit(i, [&](Index to, const Real& chance) { row[to] = chance; });
    else
      for_each_exit(i, [&](Index to, const Real& chance) { row[place(to)] += chance; });
  }

 private:
  const SparseRows<Real>& matrix_;
  std::vector<Index> states_;
  Array<Index> place_;
};

/// The elimination of a subchain's states: sparse if that is less work, and else dense.
template <RealNumber Work>
class SubchainSolver {
 public:
  template <RealNumber Real>
  explicit SubchainSolver(const Subchain<Real>& part) {
    const Index n = part.size();
    if (n > most_dense_states || (n > 64 && 16 * part.transitions() < n * n)) try_sparse(part);
    if (!sparse_) dense_.emplace(n, [&](Index i, Work* row) { part.fill(i, row); });
  }
  SubchainSolver(const SubchainSolver&) = delete;
  SubchainSolver& operator=(const SubchainSolver&) = delete;

  /// N B, where N = (I - Q)^-1 counts the visits before the subchain is left.
  [[nodiscard]] RowMatrix<Work> solve(RowMatrix<Work> b) const {
    if (dense_) {
      dense_->solve(b);
      return b;
    }
    Vector<Work> column;
    for (Index j = 0; j < b.cols(); ++j) {
      column = b.col(j);
      sparse_->solve(std::span(column.data(), to_size(column.size())));
      b.col(j) = column;
    }
    return b;
  }

  [[nodiscard]] Vector<Work> balance() const {
    return dense_ ? dense_->balance() : sparse_->balance();
  }

 private:
  template <RealNumber Real>
  void try_sparse(const Subchain<Real>& part) {
    const Index n = part.size();
    std::vector<Arc> arcs;
    std::vector<Work> weights, leaks(to_size(n), Work(0));
    for (Index i = 0; i < n; ++i)
      part.for_each_exit(i, [&](Index to, const Real& chance) {
        if (part.place(to) == n) {
          leaks[to_size(i)] += chance;
        } else {
          arcs.push_back({i, part.place(to)});
          weights.emplace_back(chance);
        }
      });
    // A sparse product, planned and replayed, costs about 100 of the n^3 / 3 dense ones.
    const auto size = static_cast<double>(n);
    plan_ = n > most_dense_states ? EliminationPlan(n, arcs)
                                  : EliminationPlan::within(size * size * size / 300, n, arcs);
    if (plan_) sparse_.emplace(*plan_).factor(weights, leaks);
  }

  std::optional<DenseElimination<Work>> dense_;
  std::optional<EliminationPlan> plan_;
  std::optional<SparseElimination<Work>> sparse_;
};

/// Whether results that fail in `Work` get a second try in `long double`.
template <class Work>
inline constexpr bool has_wider = std::same_as<Work, double> || std::same_as<Work, float>;

/// Runs `attempt(Real())`, which gives nothing if a number overflowed or underflowed on the way,
/// and then tries the wider range of `long double`.
template <RealNumber Real, class Attempt>
auto within_range(const Attempt& attempt) {
  auto result = attempt(Real());
  if constexpr (has_wider<Real>)
    if (!result) result = attempt(0.0L);
  require<LimitError>(result.has_value(),
                      "this chain's chances or times are beyond the range of floating point");
  return std::move(*result);
}

/// For entries that are never negative. A sum is far quicker than a test of each.
template <class Entries>
[[nodiscard]] bool all_finite(const Entries& entries) {
  return entries.sum() < std::numeric_limits<typename Entries::Scalar>::infinity();
}

/// Whether entries that should be positive are too small to trust while a wider type remains.
template <class Entries>
[[nodiscard]] bool underflowed(const Entries& entries) {
  using Limits = std::numeric_limits<typename Entries::Scalar>;
  return has_wider<typename Entries::Scalar> &&
         entries.minCoeff() < Limits::min() / Limits::epsilon();
}

}  // namespace sojourn::detail
