#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/search/best_face.hpp>

// A discriminant weighs all rows, though only those near a sharp boundary tell where it runs. So a
// face is turned by Fisher scoring of P(hit) = outer + (inner - outer) logistic(depth / width), at
// ever smaller widths.
namespace sojourn::egps::detail {

/// In standard deviations along the face's normal.
inline constexpr double first_width = 0.4;

/// For each weight that is free to turn. A smooth trend seldom repays it, and a sharp edge does.
inline constexpr double turning_cost = 4.0;

/// Turns one face among fixed rows.
class Sharpener {
 public:
  Sharpener(const Training& training, const RowSet& among, const Goal& goal, const Side& side)
      : design_(training.design()),
        rows_(among.indices()),
        search_(goal, training.hits(rows_, goal.type())) {
    const Tally all = training.tally(among);
    const Tally in = training.tally(among & side.inside);
    const auto share = [](Index hits, Index rows) {
      return static_cast<double>(hits + 1) / static_cast<double>(rows + 2);
    };
    inner_ = share(in.of(goal.type()), in.rows());
    outer_ = share(all.of(goal.type()) - in.of(goal.type()), all.rows() - in.rows());
  }

  [[nodiscard]] std::span<const Index> rows() const { return rows_; }
  [[nodiscard]] ThresholdSearch& search() { return search_; }

  /// Leaves in `direction` the best weights met, and returns their evidence.
  double turn(Direction& direction, double width) {
    constexpr int steps = 3;
    constexpr Index rows_per_weight = 12;
    const Matrix<> table = submatrix(design_.standard(), rows_, direction.columns);
    Vector<> weights = direction.weights;
    double best = -infinity;
    for (int level = 0; level < 16; ++level, width /= 2) {
      const std::optional<Band> band = band_around(table, weights, width);
      if (!band) break;
      if (band->threshold.evidence > best) {
        best = band->threshold.evidence;
        direction.weights = weights;
      }
      if (band->hits.size() < rows_per_weight * (table.cols() + 1)) break;
      Vector<> plane(weights.size() + 1);
      plane << weights, band->threshold.value;
      for (int step = 0; step < steps; ++step) score_step(*band, width, plane);
      weights = plane.head(weights.size());
    }
    return best;
  }

  /// The column, not yet in `direction`, towards which the rows near the face pull it most.
  [[nodiscard]] Index most_wanted(Direction direction) {
    const auto band = band_around(submatrix(design_.standard(), rows_, direction.columns),
                                  direction.weights, first_width / 4);
    Vector<> response = Vector<>::Zero(design_.rows());
    if (band && !band->places.empty()) {
      const double mean = band->hits.mean();
      for (Index k = 0; const Index place : band->places)
        response[rows_[to_size(place)]] = band->hits[k++] - mean;
    }
    Vector<> pull = inner_products(design_.standard(), response).cwiseAbs();
    for (const Index column : direction.columns) pull[column] = -1.0;
    Index wanted = 0;
    pull.maxCoeff(&wanted);
    return wanted;
  }

 private:
  /// The rows within five widths of the best threshold.
  struct Band {
    Threshold threshold{};
    std::vector<Index> places{};
    Matrix<> table{};  ///< With a last column of -1, for the threshold.
    Vector<> hits{};
  };

  /// Also scales the weights, so that the heights have variance 1.
  std::optional<Band> band_around(const Matrix<>& table, Vector<>& weights, double width) {
    Vector<> height = egps::heights(weights, table);
    const double spread = deviation(height);
    if (!(spread > 0) || !std::isfinite(spread)) return std::nullopt;
    weights /= spread;
    height /= spread;
    const auto threshold = search_.best(height, -infinity);
    if (!threshold) return std::nullopt;

    Band band{.threshold = *threshold, .places = indices_where(height.size(), [&](Index i) {
                                         return std::abs(height[i] - threshold->value) < 5 * width;
                                       })};
    band.table = submatrix(table, band.places, indices_below(table.cols()));
    band.table.conservativeResize(Eigen::NoChange, table.cols() + 1);
    band.table.col(table.cols()).setConstant(-1.0);
    band.hits.resize(band.table.rows());
    for (Index k = 0; const Index place : band.places)
      band.hits[k++] = search_.hits()[to_size(place)];
    return band;
  }

  void score_step(const Band& band, double width, Vector<>& plane) const {
    const Array<> inside = 1 / (1 + (egps::heights(plane, band.table).array() / width).exp());
    const Array<> chance = outer_ + (inner_ - outer_) * inside;
    const Array<> noise = (chance * (1 - chance)).sqrt();
    const Vector<> slope = (outer_ - inner_) * inside * (1 - inside) / noise;
    const Vector<> surprise = (band.hits.array() - chance) / noise;
    Matrix<> gradients = band.table;
    for (Index j = 0; j < gradients.cols(); ++j) gradients.col(j).array() *= slope.array();

    // A stiff penalty along the weights keeps their length, which the width stands for.
    Matrix<> information = inner_products(gradients, gradients);
    Vector<> along = plane;
    along[along.size() - 1] = 0.0;
    const double stiffness = 100 * information.trace() / along.squaredNorm();
    for (Index j = 0; j < along.size(); ++j) information.col(j) += stiffness * along[j] * along;
    plane += width * ridge_solve(information, 0.1, inner_products(gradients, surprise));
  }

  const Design& design_;
  std::vector<Index> rows_;
  ThresholdSearch search_;
  double inner_ = 0.0;
  double outer_ = 0.0;
};

/// A face's measures as a direction, the heaviest first.
[[nodiscard]] inline Direction direction_of(const Design& design, const Face& face) {
  const Vector<> weights = design.weights(face.normal);
  Direction direction{.columns = largest_entries(weights, (weights.array() != 0).count()),
                      .cost = face.cost};
  direction.weights = submatrix(weights, direction.columns, std::vector<Index>{0});
  return direction;
}

/// The best turn of a face whose evidence less its cost is above `floor`, in its heaviest 2, 3 or 4
/// measures, in all of them, or with one more. Each weight that turns adds to the cost.
[[nodiscard]] inline std::optional<Side> sharpened(const Training& training, const RowSet& among,
                                                   const Goal& goal, const Side& side,
                                                   double floor) {
  const Design& design = training.design();
  Direction whole = direction_of(design, side.face);
  if (whole.columns.empty()) return std::nullopt;
  Sharpener sharpener(training, among, goal, side);
  if (std::ssize(whole.columns) < std::min(most_sparse, design.measures())) {
    whole.columns.push_back(sharpener.most_wanted(whole));
    whole.weights.conservativeResize(whole.weights.size() + 1);
    whole.weights[whole.weights.size() - 1] = 0.0;
  }

  std::optional<Direction> best;
  double to_beat = floor;
  for (Index used = 2; used <= whole.weights.size(); ++used) {
    if (used > most_sparse && (used < whole.weights.size() || design.is_wide())) continue;
    Direction direction{
        .columns = {whole.columns.begin(), whole.columns.begin() + used},
        .weights = whole.weights.head(used),
        .cost = face_cost(used, design) + turning_cost * static_cast<double>(used - 1)};
    if (const double score = sharpener.turn(direction, first_width) - direction.cost;
        score > to_beat) {
      to_beat = score;
      best = std::move(direction);
    }
  }
  if (!best) return std::nullopt;
  return training.place(design.normal(best->columns, best->weights), best->cost, sharpener.rows(),
                        sharpener.search(), floor);
}

}  // namespace sojourn::egps::detail
