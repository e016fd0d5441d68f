#pragma once
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/multinomial.hpp>
#include <sojourn/dbn/detail/structure/study.hpp>

namespace sojourn::dbn::detail {

/// A node whose states stand for numbers.
struct NumericParent {
  std::size_t node = 0;
  Array<> grid{};      ///< The number of each state.
  Array<> of_cases{};  ///< The number of each case.
};

/// A static table with one more parent, if AIC favours that. The log-odds of each state gain a line
/// in what the other parents leave of the new one: its number, less its mean in that row.
[[nodiscard]] inline Table tilted_table(const Nodes& nodes, std::size_t node, Table table,
                                        const StateColumns& cases, const NumericParent& added) {
  const Index width = to_index(nodes.state_count(node)), count = added.of_cases.size();
  const Index rows = std::ssize(table.probabilities) / width, points = added.grid.size();
  const Matrix<> logs = RowMatrix<>::Map(table.probabilities.data(), rows, width).array().log();
  Array<Index> row_of = Array<Index>::Zero(count);
  for (const Parent& parent : table.parents)
    row_of = row_of * to_index(nodes.state_count(parent.node)) +
             Array<Code>::Map(cases[parent.node].data(), count).cast<Index>();

  Array<> means = Array<>::Constant(rows, added.of_cases.mean()), weights = Array<>::Ones(rows);
  Multinomial model{.design = Matrix<>::Ones(count, 2),
                    .counts = Matrix<>::Zero(count, width),
                    .penalty = Matrix<>::Identity(2, 2),
                    .offset = logs(row_of, Eigen::indexing::all)};
  for (Index i = 0; const Index row : row_of) {
    means[row] += (added.of_cases[i] - means[row]) / ++weights[row];
    model.counts(i, cases[node][to_size(i)]) = 1;
    ++i;
  }
  model.design.col(1) = added.of_cases - means(row_of);
  const Vector<> none = Vector<>::Zero(2 * (width - 1));
  const Vector<> beta = sojourn::detail::newton_maximum(model, none, {.tolerance = 1e-3}).x;
  if (!(model.log_likelihood(beta) - model.log_likelihood(none) > static_cast<double>(width - 1)))
    return table;

  Multinomial cells{.design = Matrix<>::Ones(rows * points, 2),
                    .counts = Matrix<>::Zero(rows * points, width)};
  cells.offset.resizeLike(cells.counts);
  for (Index row = 0; row < rows; ++row) {
    cells.design.col(1).segment(row * points, points) = added.grid - means[row];
    cells.offset.middleRows(row * points, points).rowwise() = logs.row(row);
  }
  const RowMatrix<> chances = cells.chances(beta);
  table.parents.push_back({added.node});
  return {std::move(table.parents), {chances.data(), chances.data() + chances.size()}};
}

}  // namespace sojourn::dbn::detail
