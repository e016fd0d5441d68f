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

/// The cost of a face in m of p measures: that of its threshold, of its weights if it is oblique,
/// and 2 ln C(p, m) for the choice of a few measures; but no more than if all p had weights.
[[nodiscard]] inline double face_cost(Index used, const Design& design) {
  double cost = Costs::threshold + (used > 1 ? Costs::weight * static_cast<double>(used) : 0.0);
  for (Index k = 0; k < used && used <= SearchConstants::most_sparse; ++k)
    cost += 2 * (std::log(design.measures() - k) - std::log(k + 1));
  if (design.is_wide()) return cost + Costs::wide;
  return std::min(cost, Costs::threshold + Costs::weight * static_cast<double>(design.measures()));
}

/// Whether a face may be fitted in all the measures.
[[nodiscard]] inline bool may_weigh_all(const Training& training) {
  const Design& design = training.design();
  return design.measures() <= SearchConstants::most_sparse ||
         (training.options().faces == Faces::rich && !design.is_wide());
}

/// With rows enough for scouts, sharpening turns a face better than an SVM does, and sooner.
[[nodiscard]] inline bool needs_svm(const Training& training) {
  const SearchOptions& options = training.options();
  return options.cuts == Cuts::svm && !training.design().is_wide() &&
         !(training.scouts() && options.sharpen && options.faces == Faces::readable);
}

/// Weights on some columns of a table, along which the hits lie low.
struct Direction {
  std::vector<Index> columns{};
  Vector<> weights{};
  double cost = 0.0;
};

[[nodiscard]] inline Vector<> projections(const Direction& direction, const Matrix<>& table) {
  Vector<> weights = Vector<>::Zero(table.cols());
  weights(direction.columns) = direction.weights;
  return sparse_product(table, weights);
}

/// Fisher's discriminant, (Z'Z + ridge I)^-1 Z'y, in the best 2, 3 and 4 columns. They are picked
/// by forward selection, from the `scatter` Z'Z and the `covariances` Z'y.
[[nodiscard]] inline std::vector<Direction> sparse_directions(const Matrix<>& scatter,
                                                              const Vector<>& covariances,
                                                              const Design& design) {
  std::vector<Direction> directions;
  std::vector<Index> chosen;
  // What the chosen columns leave unexplained of both.
  Matrix<> partial_scatter = scatter;
  partial_scatter.diagonal().array() += SearchConstants::ridge;
  Vector<> partial_covariances = covariances;
  while (std::ssize(chosen) < std::min(SearchConstants::most_sparse, covariances.size() - 1)) {
    Vector<> gains = partial_covariances.cwiseAbs2().cwiseQuotient(partial_scatter.diagonal());
    gains(chosen).setZero();
    Index next = 0;
    if (gains.maxCoeff(&next) == 0) break;
    chosen.push_back(next);
    const Vector<> with_next = partial_scatter.col(next);
    const Vector<> regression = with_next / with_next[next];
    partial_covariances -= partial_covariances[next] * regression;
    partial_scatter.noalias() -= regression * with_next.transpose();
    if (chosen.size() == 1) continue;
    directions.push_back({.columns = chosen,
                          .weights = with_ridge(scatter(chosen, chosen), SearchConstants::ridge)
                                         .solve(Vector<>(covariances(chosen))),
                          .cost = face_cost(std::ssize(chosen), design)});
  }
  return directions;
}

/// Towards a linear SVM with squared hinge loss, from Fisher's weights. Each step is the ridge
/// regression of the signs on the rows that are inside the margin. Nothing rests on convergence:
/// like any direction, the result is kept only if its evidence is the best.
[[nodiscard]] inline Vector<> svm_weights(const Matrix<>& table, const Vector<>& signs,
                                          Vector<> weights) {
  double intercept = signs.mean();
  Index previous = table.rows();
  for (int step = 0; step < SearchConstants::svm_steps; ++step) {
    const Array<> margins = signs.array() * ((table * weights).array() + intercept);
    const std::vector<Index> inside =
        indices_where(table.rows(), [&](Index i) { return margins[i] < 1; });
    const Index change = std::abs(std::ssize(inside) - previous);
    if (inside.empty() || SearchConstants::svm_settled * change <= previous) break;
    previous = std::ssize(inside);
    Matrix<> z = table(std::span(inside), every);
    const Vector<> y = signs(std::span(inside));
    const Vector<> means = centre(z);
    weights = with_ridge(gram(z), SearchConstants::ridge).solve(z.transpose() * y);
    intercept = y.mean() - means.dot(weights);
  }
  return weights;
}

/// Fisher's directions for a centred table, where hits have the sign -1 and misses +1. The last has
/// the most measures.
[[nodiscard]] inline std::vector<Direction> fisher_directions(const Training& training,
                                                              const Matrix<>& table,
                                                              const Vector<>& signs) {
  const Design& design = training.design();
  if (training.options().cuts == Cuts::axis || table.cols() < 2) return {};
  const Matrix<> scatter = gram(table);
  const Vector<> covariances = table.transpose() * signs;
  std::vector<Direction> directions = sparse_directions(scatter, covariances, design);
  if (!may_weigh_all(training)) return directions;

  const auto penalised = with_ridge(scatter, SearchConstants::ridge);
  const double effective_weights = Matrix<>(penalised.solve(scatter)).trace();
  directions.push_back({.columns = indices_below(table.cols()),
                        .weights = penalised.solve(covariances),
                        .cost = Costs::threshold + Costs::weight * effective_weights});
  return directions;
}

/// The normal and cost of the most promising axis or fitted direction for these rows. One that is
/// known not to beat `floor` is not given.
[[nodiscard]] inline std::optional<Face> best_direction(const Training& training,
                                                        std::span<const Index> rows,
                                                        ThresholdSearch& search, double floor) {
  const Design& design = training.design();
  Vector<> signs(std::ssize(rows));
  for (Index k = 0; const std::uint8_t hit : search.hits()) signs[k++] = 1.0 - 2.0 * hit;
  const std::vector<Index> columns = training.columns_to_search(rows, signs);
  Matrix<> table = design.standard()(rows, std::span(columns));
  centre(table);

  std::optional<Direction> best;
  double lead = -infinity;
  const auto keep_if_best = [&](const Direction& direction, double evidence) {
    if (!(evidence - direction.cost > lead)) return;
    lead = evidence - direction.cost + SearchConstants::least_gain;
    floor = std::max(floor, lead);
    best = direction;
  };
  const auto consider = [&](const Direction& direction) {
    keep_if_best(
        direction,
        search.promise(projections(direction, table), floor + direction.cost, false).first);
  };
  const std::vector<Direction> fitted = fisher_directions(training, table, signs);
  for (const Direction& direction : fitted) consider(direction);
  if (!fitted.empty() && needs_svm(training)) {
    Direction svm = fitted.back();
    svm.weights = svm_weights(table(every, std::span(svm.columns)), signs, svm.weights);
    if (svm.weights != fitted.back().weights) consider(svm);
  }
  Direction axis{.columns = {0}, .weights = Vector<>(1), .cost = face_cost(1, design)};
  for (Index j = 0; j < table.cols(); ++j) {
    const auto [below, above] = search.promise(table.col(j), floor + axis.cost, true);
    const bool upwards = above > below + SearchConstants::least_gain;
    axis.columns[0] = j;
    axis.weights[0] = upwards ? -1.0 : 1.0;
    keep_if_best(axis, upwards ? above : below);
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
      floor = score + SearchConstants::least_gain;
      best = std::move(side);
    }
  };
  for (const Face& face : known) consider(face);
  if (const auto fitted = best_direction(training, rows, search, floor)) consider(*fitted);
  return best;
}

}  // namespace sojourn::egps::detail
