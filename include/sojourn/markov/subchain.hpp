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
#include <sojourn/markov/series.hpp>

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

/// Solves on a subchain by sparse elimination where that is little work, and else by dense
/// elimination. A large chain that would fill in is first tried with a series.
template <RealNumber Work>
class SubchainSolver {
 public:
  template <RealNumber Real>
  explicit SubchainSolver(const Subchain<Real>& part) : size_(part.size()) {
    if (size_ <= 64 || (size_ <= most_dense_states && 16 * part.transitions() >= size_ * size_)) {
      dense_.emplace(size_, [&](Index i, Work* row) { part.fill(i, row); });
      return;
    }
    leaks_.assign(to_size(size_), Work(0));
    for (Index i = 0; i < size_; ++i)
      part.for_each_exit(i, [&](Index to, const Real& chance) {
        if (part.place(to) == size_) {
          leaks_[to_size(i)] += chance;
        } else {
          arcs_.push_back({i, part.place(to)});
          weights_.emplace_back(chance);
        }
      });
    plan_ = EliminationPlan::within(sparse_budget(), size_, arcs_);
    if (plan_) sparse_.emplace(*plan_).factor(weights_, leaks_);
  }
  SubchainSolver(const SubchainSolver&) = delete;
  SubchainSolver& operator=(const SubchainSolver&) = delete;

  /// N B for B >= 0, where N = (I - Q)^-1 counts the visits before the subchain is left.
  [[nodiscard]] RowMatrix<Work> solve(RowMatrix<Work> b) {
    if (!dense_) {
      RowMatrix<Work> x(b.rows(), b.cols());
      Index j = 0;
      for (Vector<Work> column; j < b.cols() && solve_sparse(column = b.col(j), b.cols()); ++j)
        x.col(j) = column;
      if (j == b.cols()) return x;
    }
    dense().solve(b);
    return b;
  }

  [[nodiscard]] Vector<Work> balance() { return sparse_ ? sparse_->balance() : dense().balance(); }

 private:
  /// A sparse product costs about 100 of the n^3 / 3 dense ones.
  [[nodiscard]] double sparse_budget() const {
    const auto n = static_cast<double>(std::min(size_, most_dense_states));
    return n * n * n / 300;
  }

  bool solve_sparse(Vector<Work>& b, Index columns) const {
    if (!sparse_)
      return size_ > 1000 && sum_series<Work>(arcs_, weights_, leaks_, b,
                                              sparse_budget() / static_cast<double>(columns));
    sparse_->solve(std::span(b.data(), to_size(size_)));
    return true;
  }

  const DenseElimination<Work>& dense() {
    if (dense_) return *dense_;
    require_dense_size(size_, "solving a chain whose elimination fills its matrix in");
    std::size_t a = 0;
    return dense_.emplace(size_, [&](Index i, Work* row) {
      for (; a < arcs_.size() && arcs_[a].from == i; ++a) row[arcs_[a].to] = weights_[a];
      row[size_] = leaks_[to_size(i)];
    });
  }

  Index size_;
  std::vector<Arc> arcs_;
  std::vector<Work> weights_, leaks_;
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
