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
    if (size_ <= 64 || (size_ <= most_dense_states && 16 * part.transitions() >= size_ * size_)) {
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
    if (!dense_ && solve_sparse(b)) return b;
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

  /// Column by column. If it returns false, `b` is as it was.
  bool solve_sparse(RowMatrix<Work>& b) const {
    if (!sparse_ && size_ <= 1000) return false;
    const double budget = sparse_budget() / static_cast<double>(b.cols());
    RowMatrix<Work> x(b.rows(), b.cols());
    std::vector<Work> column(to_size(size_));
    for (Index j = 0; j < b.cols(); ++j) {
      for (Index i = 0; i < size_; ++i) column[to_size(i)] = b(i, j);
      if (sparse_)
        sparse_->solve(column);
      else if (!sum_series<Work>(arcs_, weights_, leaks_, column, budget))
        return false;
      for (Index i = 0; i < size_; ++i) x(i, j) = column[to_size(i)];
    }
    b = std::move(x);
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

}  // namespace sojourn::detail
