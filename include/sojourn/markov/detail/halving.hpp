#pragma once
#include <algorithm>

#include <sojourn/core/detail/block_elimination.hpp>
#include <sojourn/core/detail/small_product.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// For every pair (i, j) of a subchain, the reward T(i, j) collected from i until j is entered or
/// the subchain is left. Split the states into removed ones R and kept ones K. With P the weights,
/// r the rewards of one step and N = (I - P_RR)^-1, the chain watched only on K has
///
///   P' = P_KK + P_KR N P_RK   and   r' = r_K + P_KR N r_R.
///
/// Solving that gives T_KK, and then T_RK = N r_R + N P_RK T_KK. Each half is kept in turn, which
/// takes about 1.1 n^3 products in all.
template <RealNumber Real>
class Halving {
 public:
  /// The rewards have one column for all targets if `shared`, and else one for each.
  Halving(Index size, bool shared) : shared_(shared), scratch_(scratch_size(size)) {}

  /// `weights` has the leaks as one more column. The diagonal of `totals` is made 0, and `returns`
  /// gets the rewards of a whole round trip. So much of the scratch space is already `used`.
  void solve(const ConstRowBlock<Real>& weights, const ConstRowBlock<Real>& rewards,
             RowBlock<Real> totals, Eigen::Ref<Vector<Real>> returns, Index used = 0) {
    const Index n = totals.rows();
    if (n == 1) {
      totals(0, 0) = 0;
      returns[0] = rewards(0, 0);
      return;
    }
    const Index half = split(n);
    for (const Index first_removed : {Index{0}, half}) {
      const Index removed = first_removed == 0 ? half : n - half, kept = n - removed;
      const Index first_kept = first_removed == 0 ? half : 0;
      Eigen::Map<RowMatrix<Real>> p(scratch_.data() + used, n, padded_columns(n + 1));
      Eigen::Map<RowMatrix<Real>> r(p.data() + p.size(), n, shared_ ? 1 : kept);
      // The states are rotated so that those to remove come first.
      for (Index i = 0; i < n; ++i) {
        const Index source = i < removed ? first_removed + i : first_kept + i - removed;
        p.row(i).head(removed) = weights.row(source).segment(first_removed, removed);
        p.row(i).segment(removed, kept) = weights.row(source).segment(first_kept, kept);
        p.row(i).tail(p.cols() - n).setZero();
        p(i, n) = weights(source, n);
        r.row(i) = rewards.row(source).segment(shared_ ? 0 : first_kept, r.cols());
      }

      const Index exits = p.cols() - removed;
      auto meets = p.topRightCorner(removed, exits);  // becomes N P_RK
      auto detours = r.topRows(removed);              // becomes N r_R
      const auto enters = p.bottomLeftCorner(kept, removed);
      eliminate<Real>(p.topRows(removed));
      solve_upper<Real>(p, meets);
      solve_lower<Real>(p, detours);
      solve_upper<Real>(p, detours);
      add_product<Real>(p.bottomRightCorner(kept, exits), enters, meets);
      add_product<Real>(r.bottomRows(kept), enters, detours);

      auto among_kept = totals.block(first_kept, first_kept, kept, kept);
      solve(p.bottomRightCorner(kept, exits), r.bottomRows(kept), among_kept,
            returns.segment(first_kept, kept), used + level_size(n));

      auto from_removed = totals.block(first_removed, first_kept, removed, kept);
      if (shared_)
        for (Index i = 0; i < removed; ++i) from_removed.row(i).setConstant(detours(i, 0));
      else
        from_removed = detours;
      add_product<Real>(from_removed, meets.leftCols(kept), among_kept);
    }
  }

 private:
  static Index split(Index n) { return n > 12 ? first_half(n) : n / 2; }

  [[nodiscard]] Index level_size(Index n) const {
    const Index reward_columns = shared_ ? 1 : std::max(split(n), n - split(n));
    return n * padded_columns(n + 1) + padded_columns(n * reward_columns);
  }

  [[nodiscard]] Index scratch_size(Index n) const {
    if (n <= 1) return 0;
    return level_size(n) + std::max(scratch_size(split(n)), scratch_size(n - split(n)));
  }

  bool shared_;
  Vector<Real> scratch_;
};

}  // namespace sojourn::detail
