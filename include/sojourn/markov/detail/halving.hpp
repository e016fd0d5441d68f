#pragma once
#include <algorithm>

#include <sojourn/core/dense_elimination.hpp>

namespace sojourn::detail {

/// For every pair (i, j) of a subchain, the reward collected from i until j is entered or the
/// subchain is left. Removing half of the states leaves a chain on the others whose steps carry the
/// rewards of their detours; solving that, and substituting back, gives half of the targets. The
/// two halves together take about 1.1 n^3 products.
template <RealNumber Real>
class Halving {
 public:
  /// `rewards` has one column for all targets if `shared`, and else one for each.
  Halving(Index size, bool shared) : shared_(shared), scratch_(scratch_size(size)) {}

  /// The diagonal of `totals` is 0, and `returns` gets the rewards of a whole round trip.
  void solve(Grid<Real> weights, Grid<Real> rewards, Grid<Real> totals, Real* returns, Index n,
             Index used = 0) {
    if (n == 1) {
      totals(0, 0) = 0;
      *returns = rewards(0, 0);
      return;
    }
    const Index half = split(n);
    for (const Index turn : {Index{0}, half}) {
      // The states are rotated to begin at `turn`, so that those to remove come first.
      const Index removed = turn == 0 ? half : n - half;
      const Index kept = n - removed;
      const Index first_kept = turn == 0 ? half : 0;
      const Index columns = shared_ ? 1 : kept;
      const Grid<Real> w(scratch_.data() + used, padded<Real>(n + 1));
      const Grid<Real> r(w.row(n), columns);
      for (Index i = 0; i < n; ++i) {
        const Index source = i + turn < n ? i + turn : i + turn - n;
        copy(&weights(source, turn), n - turn, w.row(i));
        copy(weights.row(source), turn, &w(i, n - turn));
        w(i, n) = weights(source, n);
        std::fill(&w(i, n) + 1, w.row(i + 1), Real(0));
        copy(&rewards(source, shared_ ? 0 : first_kept), columns, r.row(i));
      }
      // For each removed state: where it first meets the kept ones, and the reward until then.
      const Grid<Real> meets = w.at(0, removed), enters = w.at(removed, 0);
      const Index exits = w.stride - removed;
      eliminate(w, removed, w.stride);
      solve_upper(w, meets, removed, exits);
      solve_lower(w, r, removed, columns);
      solve_upper(w, r, removed, columns);
      add_product(w.at(removed, removed), enters, meets, kept, removed, exits);
      add_product(r.at(removed, 0), enters, r, kept, removed, columns);

      const Grid<Real> among_kept = totals.at(first_kept, first_kept);
      solve(w.at(removed, removed), r.at(removed, 0), among_kept, returns + first_kept, kept,
            used + level_size(n));

      const Grid<Real> from_removed = totals.at(turn, first_kept);
      for (Index i = 0; i < removed; ++i)
        if (shared_)
          std::fill_n(from_removed.row(i), kept, r(i, 0));
        else
          copy(r.row(i), kept, from_removed.row(i));
      add_product(from_removed, meets, among_kept, removed, kept, kept);
    }
  }

 private:
  /// Rows are mostly too short to be worth a call of memcpy.
  static void copy(const Real* from, Index count, Real* to) {
    if (count == 1) {
      *to = *from;
    } else if (count > 0) {
      std::copy_n(from, count, to);
    }
  }

  static Index split(Index n) { return n > 12 ? first_half(n) : n / 2; }

  [[nodiscard]] Index level_size(Index n) const {
    const Index reward_columns = shared_ ? 1 : std::max(split(n), n - split(n));
    return n * padded<Real>(n + 1) + padded<Real>(n * reward_columns);
  }

  [[nodiscard]] Index scratch_size(Index n) const {
    if (n <= 1) return 0;
    return level_size(n) + std::max(scratch_size(split(n)), scratch_size(n - split(n)));
  }

  bool shared_;
  Vector<Real> scratch_;
};

}  // namespace sojourn::detail
