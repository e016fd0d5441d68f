#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/training.hpp>

namespace sojourn::egps::detail {

/// The ridge of Fisher's discriminant and of the SVM, on standardised measures.
inline constexpr double ridge = 10.0;

/// The most measures in an oblique face that does not use them all.
inline constexpr Index most_sparse = 4;

/// 4 + 2 ln p along an axis, and 4 + 2 m + 2 ln C(p, m) when oblique in m of p measures. A wide
/// table adds 6, as the signature that such a face competes with is judged out of fold.
[[nodiscard]] inline double face_cost(Index used, const Design& design) {
  double cost = threshold_cost + (used > 1 ? 2.0 * static_cast<double>(used) : 0.0);
  for (Index k = 0; k < used && used <= most_sparse; ++k)
    cost += 2 * (std::log(design.measures() - k) - std::log(k + 1));
  return design.is_wide() ? cost + 6 : cost;
}

/// Weights on some columns of a table, along which the hits lie low.
struct Direction {
  std::vector<Index> columns{};
  Vector<> weights{};
  double cost = 0.0;
};

[[nodiscard]] inline Vector<> heights(const Direction& direction, const Matrix<>& table) {
  Vector<> sums = zeros(table.rows());
  for (Index k = 0; const Index j : direction.columns)
    add_to(numbers(sums), direction.weights[k++], column(table, j));
  return sums;
}

/// Fisher's discriminant in the best 2, 3 and 4 columns, picked by forward selection.
[[nodiscard]] inline std::vector<Direction> sparse_directions(const Matrix<>& scatter,
                                                              const Vector<>& pull,
                                                              const Design& design) {
  std::vector<Direction> directions;
  std::vector<Index> chosen;
  Matrix<> left = scatter;  // what the chosen columns leave unexplained
  for (Index j = 0; j < left.cols(); ++j) left(j, j) += ridge;
  Vector<> residual = pull;
  while (std::ssize(chosen) < std::min(most_sparse, pull.size() - 1)) {
    Vector<> gains(pull.size());
    for (Index j = 0; j < gains.size(); ++j) gains[j] = residual[j] * residual[j] / left(j, j);
    for (const Index j : chosen) gains[j] = 0.0;
    const Index next = largest_entries(numbers(gains), 1).front();
    if (gains[next] == 0) break;
    chosen.push_back(next);
    const Vector<> share = scaled(1 / left(next, next), column(left, next));
    add_to(numbers(residual), -residual[next], numbers(share));
    for (Index j = 0; j < left.cols(); ++j) add_to(column(left, j), -left(next, j), numbers(share));
    if (chosen.size() == 1) continue;
    directions.push_back({.columns = chosen,
                          .weights = ridge_solve(submatrix(scatter, chosen, chosen), ridge,
                                                 gathered(numbers(pull), chosen)),
                          .cost = face_cost(std::ssize(chosen), design)});
  }
  return directions;
}

/// A linear SVM with squared hinge loss, from Fisher's weights. Each Newton step is the ridge
/// regression of the signs on the rows that are inside the margin.
[[nodiscard]] inline Vector<> svm_weights(const Matrix<>& table, Numbers signs, Vector<> weights) {
  constexpr int steps = 8;
  const std::vector<Index> columns = indices_below(table.cols());
  double intercept = mean(signs);
  Index previous = table.rows();
  for (int step = 0; step < steps; ++step) {
    const Vector<> fitted = combination(table, numbers(weights));
    const std::vector<Index> active = indices_where(
        table.rows(), [&](Index i) { return signs[to_size(i)] * (fitted[i] + intercept) < 1; });
    if (active.empty() || 200 * std::abs(std::ssize(active) - previous) <= previous) break;
    previous = std::ssize(active);
    Matrix<> part = submatrix(table, active, columns);
    const Vector<> part_signs = gathered(signs, active);
    const Vector<> means = centre(part);
    weights =
        ridge_solve(inner_products(part, part), ridge, inner_products(part, numbers(part_signs)));
    intercept = mean(numbers(part_signs)) - dot(numbers(means), numbers(weights));
  }
  return weights;
}

/// The oblique directions for a centred table, where hits have the sign -1 and misses +1.
[[nodiscard]] inline std::vector<Direction> oblique_directions(const Training& training,
                                                               const Matrix<>& table,
                                                               Numbers signs) {
  const Design& design = training.design();
  if (training.options().cuts == Cuts::axis || table.cols() < 2) return {};
  const Matrix<> scatter = inner_products(table, table);
  const Vector<> pull = inner_products(table, signs);
  std::vector<Direction> directions = sparse_directions(scatter, pull, design);
  if (design.is_wide()) return directions;

  const Matrix<> inverse = ridge_inverse(scatter, ridge);
  const double parameters = static_cast<double>(table.cols()) - ridge * trace(inverse);
  Direction dense{.columns = indices_below(table.cols()),
                  .weights = combination(inverse, numbers(pull)),
                  .cost = threshold_cost + 2 * parameters};
  directions.push_back(dense);
  if (training.options().cuts == Cuts::svm) {
    dense.weights = svm_weights(table, signs, dense.weights);
    if (!is_multiple(dense.weights, 1.0, directions.back().weights)) directions.push_back(dense);
  }
  return directions;
}

/// The normal and cost of the best axis or fitted direction for these rows, if it beats `floor`.
[[nodiscard]] inline std::optional<Face> best_direction(const Training& training,
                                                        std::span<const Index> rows,
                                                        ThresholdSearch& search, double floor) {
  const Design& design = training.design();
  Vector<> signs(std::ssize(rows));
  for (Index k = 0; const std::uint8_t hit : search.hits()) signs[k++] = 1.0 - 2.0 * hit;
  const std::vector<Index> columns = training.columns_to_search(rows, numbers(signs));
  Matrix<> table = submatrix(design.standard(), rows, columns);
  centre(table);

  std::optional<Direction> best;
  for (const Direction& direction : oblique_directions(training, table, numbers(signs))) {
    const Vector<> height = heights(direction, table);
    if (const auto found = search.best(numbers(height), floor + direction.cost)) {
      floor = found->evidence - direction.cost + 1e-9;
      best = direction;
    }
  }
  const double cost = face_cost(1, design);
  for (Index j = 0; j < table.cols(); ++j) {
    const auto [below, above] = search.best_either_way(column(table, j), floor + cost);
    if (std::max(below, above) == -infinity) continue;
    const bool upwards = above > below + 1e-9;
    floor = (upwards ? above : below) - cost + 1e-9;
    best = Direction{.columns = {j}, .weights = filled(1, upwards ? -1.0 : 1.0), .cost = cost};
  }
  if (!best) return std::nullopt;
  for (Index& j : best->columns) j = columns[to_size(j)];
  return Face{.normal = design.normal(best->columns, best->weights), .cost = best->cost};
}

/// The face whose evidence among `among`, less its cost, is best and above `floor`. The normals
/// of `known` faces are tried too, each at that face's cost.
[[nodiscard]] inline std::optional<Side> best_face(const Training& training, const RowSet& among,
                                                   const Goal& goal, double floor,
                                                   const Polytope& known) {
  const Tally inside = training.tally(among);
  const Index hits = inside.of(goal.type());
  if (inside.rows() <= goal.least_rows() || hits == 0 ||
      goal.evidence_at_any_size(hits, hits) <= floor)
    return std::nullopt;
  const std::vector<Index> rows = among.indices();
  ThresholdSearch search(goal, training.hits(rows, goal.type()));

  std::optional<Side> best;
  const auto consider = [&](const Face& face) {
    if (auto side = training.place(face.normal, face.cost, rows, search, floor)) {
      const Tally kept = training.tally(among & side->inside);
      const double score = goal.evidence(kept.of(goal.type()), kept.rows()) - face.cost;
      if (score <= floor) return;
      floor = score + 1e-9;
      best = std::move(side);
    }
  };
  for (const Face& face : known) consider(face);
  if (const auto fitted = best_direction(training, rows, search, floor)) consider(*fitted);
  return best;
}

}  // namespace sojourn::egps::detail
