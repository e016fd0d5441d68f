#pragma once
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn::dbn::detail {

/// A prior on each row of a table leaves a state that one case has a hundred times as likely in
/// that case's row, so that seeing it would settle the parents. So each state's counts are also
/// shrunk to the shares of the rows, by some `cases`, and keep their sum.
inline void shrink_rare_states(std::vector<double>& counts, Index width, double cases) {
  constexpr double trace = 0.1;  // of a state that is never seen, so that it tells nothing
  auto table = RowMatrix<>::Map(counts.data(), std::ssize(counts) / width, width);
  if (table.rows() == 1 || !(table.sum() > 0)) return;
  const Vector<> shares = table.rowwise().sum() / table.sum();
  const Array<> totals = table.colwise().sum();
  table.colwise() += cases * shares;
  table *= (totals.max(trace) / (totals + cases)).matrix().asDiagonal();
}

}  // namespace sojourn::dbn::detail
