#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/best_face.hpp>

// A discriminant weighs all rows, though only those near a sharp boundary tell where it runs. So a
// face is turned by Fisher scoring of a soft edge, at ever smaller widths. The scoring need not
// converge: a turn is kept only if the evidence of the hard face gains.
namespace sojourn::egps::detail {

/// P(hit) = p = outer + (inner - outer) s, where s = logistic(X theta).
struct SoftEdge {
  double inner = 0.0;
  double outer = 0.0;

  /// The gradient in theta of the log-likelihood of the hits y, and Fisher's information. With
  /// p' = (inner - outer) s (1 - s) and v = p (1 - p), they are X' (y - p) p' / v and X' (p'^2 / v)
  /// X.
  [[nodiscard]] std::pair<Vector<>, Matrix<>> gradient_and_information(
      const Matrix<>& x, const Array<>& y, const Vector<>& theta) const {
    const Array<> s = (x * theta).array().logistic();
    const Array<> p = outer + (inner - outer) * s;
    const Array<> slope = (inner - outer) * s * (1 - s);
    const Array<> slope_over_variance = slope / (p * (1 - p));
    return {x.transpose() * ((y - p) * slope_over_variance).matrix(),
            weighted_gram(x, (slope * slope_over_variance).matrix())};
  }
};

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
    edge_.inner = share(in.of(goal.type()), in.rows());
    edge_.outer = share(all.of(goal.type()) - in.of(goal.type()), all.rows() - in.rows());
  }

  [[nodiscard]] std::span<const Index> rows() const { return rows_; }
  [[nodiscard]] ThresholdSearch& search() { return search_; }

  /// Leaves in `direction` the best weights met, and returns their evidence.
  double turn(Direction& direction, double width) {
    const Matrix<> table = design_.standard()(rows(), std::span(direction.columns));
    Vector<> weights = direction.weights;
    double best = -infinity;
    for (int level = 0; level < Constants::halvings; ++level, width /= 2) {
      const std::optional<Band> band = band_around(table, weights, width);
      if (!band) break;
      if (band->threshold.evidence > best) {
        best = band->threshold.evidence;
        direction.weights = weights;
      }
      if (band->hits.size() < Constants::rows_per_weight * (table.cols() + 1)) break;
      weights = turned(*band, table, weights, width);
    }
    return best;
  }

  /// The column, not yet in `direction`, that goes most with the hits among the rows near the face.
  [[nodiscard]] Index most_wanted(Direction direction) {
    const auto band = band_around(design_.standard()(rows(), std::span(direction.columns)),
                                  direction.weights, Constants::choosing_width);
    Vector<> response = Vector<>::Zero(design_.rows());
    if (band && !band->places.empty()) {
      const double share = band->hits.mean();
      for (Index k = 0; const Index place : band->places)
        response[rows_[to_size(place)]] = band->hits[k++] - share;
    }
    const Vector<> covariances = design_.standard().transpose() * response;
    const std::vector<Index> wanted = largest_entries(covariances, direction.weights.size() + 1);
    return *std::ranges::find_if(
        wanted, [&](Index j) { return std::ranges::count(direction.columns, j) == 0; });
  }

 private:
  using Constants = SharpeningConstants;

  /// The rows within a few widths of the best threshold.
  struct Band {
    Threshold threshold{};
    std::vector<Index> places{};  ///< Among `rows()`.
    Array<> hits{};
  };

  /// Also scales the weights, so that the projections have variance 1.
  std::optional<Band> band_around(const Matrix<>& table, Vector<>& weights, double width) {
    Vector<> projection = table * weights;
    const double spread = deviation(projection);
    if (!(spread > 0) || !std::isfinite(spread)) return std::nullopt;
    weights *= 1 / spread;
    projection *= 1 / spread;
    const auto threshold = search_.best(projection, -infinity);
    if (!threshold) return std::nullopt;

    Band band{.threshold = *threshold};
    band.places = indices_where(projection.size(), [&](Index i) {
      return std::abs(projection[i] - threshold->value) < Constants::band * width;
    });
    band.hits.resize(std::ssize(band.places));
    for (Index k = 0; const Index place : band.places)
      band.hits[k++] = search_.hits()[to_size(place)];
    return band;
  }

  /// The weights w after Fisher scoring within a band. X theta is the depth (offset - Z w) / width,
  /// so X = [-Z, 1] and theta = (w, offset) / width.
  [[nodiscard]] Vector<> turned(const Band& band, const Matrix<>& table, const Vector<>& weights,
                                double width) const {
    const Index m = weights.size();
    Matrix<> x(band.hits.size(), m + 1);
    x << -table(std::span(band.places), every), Vector<>::Ones(x.rows());
    Vector<> theta(m + 1);
    theta << weights / width, band.threshold.value / width;
    for (int step = 0; step < Constants::steps; ++step) {
      auto [gradient, information] = edge_.gradient_and_information(x, band.hits, theta);
      // A stiff penalty along the weights keeps their length, which the width stands for.
      const Vector<> along = theta.head(m).normalized();
      const double stiffness = Constants::stiffness * information.trace();
      information.topLeftCorner(m, m).noalias() += stiffness * along * along.transpose();
      theta += with_ridge(information, Constants::ridge).solve(gradient);
    }
    return width * theta.head(m);
  }

  const Design& design_;
  std::vector<Index> rows_;
  ThresholdSearch search_;
  SoftEdge edge_;
};

/// A face's measures as a direction, the heaviest first.
[[nodiscard]] inline Direction direction_of(const Design& design, const Face& face) {
  const Vector<> weights = design.weights(face.normal);
  Direction direction{.columns = largest_entries(weights, nonzeros(weights)), .cost = face.cost};
  direction.weights = weights(direction.columns);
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
  if (std::ssize(whole.columns) < std::min(SearchConstants::most_sparse, design.measures())) {
    whole.columns.push_back(sharpener.most_wanted(whole));
    whole.weights = design.weights(side.face.normal)(whole.columns);
  }

  std::optional<Direction> best;
  double to_beat = floor;
  for (Index used = 2; used <= whole.weights.size(); ++used) {
    if (used > SearchConstants::most_sparse && (used < whole.weights.size() || design.is_wide()))
      continue;
    Direction direction{
        .columns = {whole.columns.begin(), whole.columns.begin() + used},
        .weights = whole.weights.head(used),
        .cost = face_cost(used, design) + Costs::turning * static_cast<double>(used - 1)};
    if (const double score =
            sharpener.turn(direction, SharpeningConstants::first_width) - direction.cost;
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
