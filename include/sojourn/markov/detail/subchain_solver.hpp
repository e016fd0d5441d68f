#pragma once
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/dense_elimination.hpp>
#include <sojourn/core/sparse_elimination.hpp>
#include <sojourn/markov/detail/series.hpp>
#include <sojourn/markov/detail/subchain.hpp>

namespace sojourn::detail {

/// Solves on a subchain by sparse elimination where that is little work, and else by dense
/// elimination. A large chain that would fill in is first tried with a series.
template <RealNumber Work>
class SubchainSolver {
 public:
  template <RealNumber Real>
  explicit SubchainSolver(const Subchain<Real>& part) : size_(part.size()) {
    if (size_ <= always_dense ||
        (size_ <= most_dense_states && 16 * part.transitions() >= size_ * size_)) {
      dense_.emplace(size_, [&](Index i, Work* row) { part.fill(i, row); });
      return;
    }
    leaks_ = std::vector<Work>(to_size(size_));
    for (Index i = 0; i < size_; ++i)
      part.for_each_exit(i, [&](Index to, const Real& chance) {
        if (part.place(to) == size_) {
          leaks_[to_size(i)] += chance;
        } else {
          arcs_.push_back({i, part.place(to)});
          weights_.push_back(Work(chance));
        }
      });
    plan_ = EliminationPlan::within(sparse_budget(), size_, arcs_);
    if (plan_) sparse_.emplace(*plan_).factor(weights_, leaks_);
  }
  SubchainSolver(const SubchainSolver&) = delete;
  SubchainSolver& operator=(const SubchainSolver&) = delete;

  /// N B for B >= 0, where N = (I - Q)^-1 counts the visits before the subchain is left.
  [[nodiscard]] RowMatrix<Work> solve(RowMatrix<Work> b) {
    if (sparse_) {
      for (Index j = 0; j < b.cols(); ++j) {
        Vector<Work> column = b.col(j);
        sparse_->solve({column.data(), to_size(size_)});
        b.col(j) = column;
      }
      return b;
    }
    if (!dense_ && size_ > least_for_series)
      if (auto sums = solve_by_series(b)) return std::move(*sums);
    dense().solve(b);
    return b;
  }

  [[nodiscard]] Vector<Work> balance() { return sparse_ ? sparse_->balance() : dense().balance(); }

 private:
  static constexpr Index always_dense = 64;        ///< Planning would cost more than it saves.
  static constexpr Index least_for_series = 1000;  ///< Up to here dense elimination is quick.

  /// A sparse product costs about 100 of the n^3 / 3 dense ones.
  [[nodiscard]] double sparse_budget() const {
    const auto n = static_cast<double>(std::min(size_, most_dense_states));
    return n * n * n / 300;
  }

  /// Column by column. Nothing if the series is too slow.
  [[nodiscard]] std::optional<RowMatrix<Work>> solve_by_series(RowMatrix<Work> b) const {
    std::vector<Eigen::Triplet<Work, Index>> cells;
    cells.reserve(arcs_.size());
    for (std::size_t a = 0; a < arcs_.size(); ++a)
      cells.emplace_back(arcs_[a].from, arcs_[a].to, weights_[a]);
    SparseRows<Work> q(size_, size_);
    q.setFromTriplets(cells.begin(), cells.end());
    const Vector<Work> leaks = Vector<Work>::Map(leaks_.data(), size_);
    const double budget = sparse_budget() / static_cast<double>(b.cols());
    for (Index j = 0; j < b.cols(); ++j) {
      const auto sum = sum_series<Work>(q, leaks, b.col(j), budget);
      if (!sum) return std::nullopt;
      b.col(j) = *sum;
    }
    return b;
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

}  // namespace sojourn::detail
