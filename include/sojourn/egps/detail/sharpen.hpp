#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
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

  /// (inner - outer)^2 / v on the face, to which a row's information is proportional.
  [[nodiscard]] double contrast() const {
    const double p = (inner + outer) / 2;
    return (inner - outer) * (inner - outer) / (p * (1 - p));
  }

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

  /// Leaves in `direction` the best weights met, and returns their evidence. Each band is drawn
  /// from the last, as a row further off stays on its side of the face.
  double turn(Direction& direction, double width) const {
    Band band = whole_band(direction);
    Vector<> weights = direction.weights;
    double best = -infinity;
    for (int level = 0; level < Constants::halvings; ++level, width /= 2) {
      const Vector<> projection = band.table * weights;
      const auto threshold =
          ThresholdSearch(search_.goal(), band.hits, band.taken).best(projection, -infinity);
      if (!threshold) break;
      if (threshold->evidence > best) {
        best = threshold->evidence;
        direction.weights = weights;
      }
      narrow(band, projection.array() - threshold->value, Constants::band * width);
      if (band.table.rows() < Constants::rows_per_weight * (weights.size() + 1)) break;
      weights = turned(band, weights, threshold->value, width);
      if (!weights.allFinite()) break;
    }
    return best;
  }

  /// The column, not yet in the face's direction, that goes most with the hits near the face,
  /// unless chance explains that.
  [[nodiscard]] std::optional<Index> most_wanted(const Direction& direction) {
    const Vector<> projection = projections(direction, design_.standard())(rows());
    Vector<> response = Vector<>::Zero(design_.rows());
    if (const auto threshold = search_.best(projection, -infinity)) {
      const double reach = Constants::band * Constants::choosing_width * deviation(projection);
      const Array<> is_near =
          ((projection.array() - threshold->value).abs() < reach).cast<double>();
      const Array<> hits = as_numbers(search_.hits());
      response(rows()) = is_near * (hits - (is_near * hits).sum() / std::max(1.0, is_near.sum()));
    }
    const Vector<> covariances = design_.standard().transpose() * response;
    const std::vector<Index> wanted = largest_entries(covariances, direction.weights.size() + 1);
    const Index column = *std::ranges::find_if(
        wanted, [&](Index j) { return !std::ranges::contains(direction.columns, j); });
    const double variance = response.squaredNorm();
    if (std::pow(covariances[column], 2) < Constants::least_chi_square * variance)
      return std::nullopt;
    return column;
  }

 private:
  using Constants = SharpeningConstants;

  /// The rows near the face, in the columns of a direction.
  struct Band {
    Matrix<> table{};
    std::vector<std::uint8_t> hits{};
    ThresholdSearch::Count taken{};  ///< The rows that are deeper inside.
  };

  [[nodiscard]] static Array<> as_numbers(const std::vector<std::uint8_t>& hits) {
    return Eigen::Map<const Array<std::uint8_t>>(hits.data(), std::ssize(hits)).cast<double>();
  }

  /// All the rows. It also scales the weights, so that the projections have variance 1.
  [[nodiscard]] Band whole_band(Direction& direction) const {
    Band band{.table = design_.standard()(rows(), std::span(direction.columns)),
              .hits = search_.hits()};
    if (const double spread = deviation(band.table * direction.weights); spread > 0)
      direction.weights /= spread;
    return band;
  }

  /// Keeps the rows whose heights above the face are within `reach`.
  static void narrow(Band& band, const Array<>& heights, double reach) {
    std::vector<Index> kept(band.hits.size());
    std::size_t count = 0;
    ThresholdSearch::Count taken = band.taken;
    for (Index i = 0; i < heights.size(); ++i) {  // without a branch, which would often be missed
      const std::uint8_t hit = band.hits[to_size(i)];
      const auto is_deep = static_cast<std::uint32_t>(heights[i] <= -reach);
      taken = {.rows = taken.rows + is_deep, .hits = taken.hits + is_deep * hit};
      kept[count] = i;
      band.hits[count] = hit;
      count += static_cast<std::size_t>(std::abs(heights[i]) < reach);
    }
    band.taken = taken;
    band.hits.resize(count);
    band.table = Matrix<>(band.table(std::span<const Index>(kept).first(count), every));
  }

  /// The weights w after Fisher scoring within a band. X theta is the depth (offset - Z w) / width,
  /// so X = [-Z, 1] and theta = (w, offset) / width.
  [[nodiscard]] Vector<> turned(const Band& band, const Vector<>& weights, double offset,
                                double width) const {
    const auto size = static_cast<double>(band.table.rows());
    const double needed = std::min(size, Constants::information_needed / edge_.contrast());
    const std::vector<Index> used = spread_over(band.table.rows(), static_cast<Index>(needed));

    const Index m = weights.size();
    Matrix<> x(std::ssize(used), m + 1);
    x << -band.table(std::span<const Index>(used), every), Vector<>::Ones(x.rows());
    Array<> hits(x.rows());
    for (Index k = 0; const Index row : used) hits[k++] = band.hits[to_size(row)];
    Vector<> theta(m + 1);
    theta << weights / width, offset / width;
    for (int step = 0; step < Constants::steps; ++step) {
      auto [gradient, information] = edge_.gradient_and_information(x, hits, theta);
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
    if (const auto column = sharpener.most_wanted(whole)) whole.columns.push_back(*column);
    whole.weights = design.weights(side.face.normal)(whole.columns);
  }

  std::optional<Direction> best;
  double to_beat = floor;
  for (Index used = 2; used <= whole.weights.size(); ++used) {
    if (used > SearchConstants::most_sparse &&
        (used < whole.weights.size() || !may_weigh_all(training)))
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
