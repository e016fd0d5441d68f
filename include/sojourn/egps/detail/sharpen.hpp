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
      if (std::ssize(band->places) < rows_per_weight * (table.cols() + 1)) break;
      double offset = band->threshold.value;
      for (int step = 0; step < steps; ++step) score_step(*band, width, weights, offset);
    }
    return best;
  }

  /// The column, not yet in `direction`, towards which the rows near the face pull it most.
  [[nodiscard]] Index most_wanted(Direction direction) {
    const auto band = band_around(submatrix(design_.standard(), rows_, direction.columns),
                                  direction.weights, first_width / 4);
    Vector<> response = zeros(design_.rows());
    if (band && !band->places.empty()) {
      const double middle = mean(numbers(band->hits));
      for (Index k = 0; const Index place : band->places)
        response[rows_[to_size(place)]] = band->hits[k++] - middle;
    }
    const Vector<> pull = inner_products(design_.standard(), numbers(response));
    const std::vector<Index> wanted = largest_entries(numbers(pull), direction.weights.size() + 1);
    return *std::ranges::find_if(
        wanted, [&](Index j) { return std::ranges::count(direction.columns, j) == 0; });
  }

 private:
  /// The rows within five widths of the best threshold.
  struct Band {
    Threshold threshold{};
    std::vector<Index> places{};
    Matrix<> table{};
    Vector<> hits{};
  };

  /// Also scales the weights, so that the heights have variance 1.
  std::optional<Band> band_around(const Matrix<>& table, Vector<>& weights, double width) {
    const Vector<> unscaled = combination(table, numbers(weights));
    const double spread = deviation(numbers(unscaled));
    if (!(spread > 0) || !std::isfinite(spread)) return std::nullopt;
    weights = scaled(1 / spread, numbers(weights));
    const Vector<> height = scaled(1 / spread, numbers(unscaled));
    const auto threshold = search_.best(numbers(height), -infinity);
    if (!threshold) return std::nullopt;

    Band band{.threshold = *threshold};
    band.places = indices_where(
        height.size(), [&](Index i) { return std::abs(height[i] - threshold->value) < 5 * width; });
    band.table = submatrix(table, band.places, indices_below(table.cols()));
    band.hits = zeros(band.table.rows());
    for (Index k = 0; const Index place : band.places)
      band.hits[k++] = search_.hits()[to_size(place)];
    return band;
  }

  void score_step(const Band& band, double width, Vector<>& weights, double& offset) const {
    const Index last = weights.size();  // the offset's place among the parameters
    const Vector<> height = combination(band.table, numbers(weights));
    Matrix<> gradients = zeros(height.size(), last + 1);
    Vector<> surprise(height.size());
    for (Index i = 0; i < height.size(); ++i) {
      const double inside = logistic((offset - height[i]) / width);
      const double chance = outer_ + (inner_ - outer_) * inside;
      const double precision = 1 / std::sqrt(chance * (1 - chance));
      gradients(i, last) = (inner_ - outer_) * inside * (1 - inside) * precision;
      surprise[i] = (band.hits[i] - chance) * precision;
    }
    for (Index j = 0; j < last; ++j)
      multiply(column(gradients, j), -1.0, column(gradients, last), column(band.table, j));

    // A stiff penalty along the weights keeps their length, which the width stands for.
    Matrix<> information = inner_products(gradients, gradients);
    const double stiffness = 100 * trace(information) / dot(numbers(weights), numbers(weights));
    for (Index j = 0; j < last; ++j)
      add_to(column(information, j).first(to_size(last)), stiffness * weights[j], numbers(weights));
    const Vector<> step =
        ridge_solve(information, 0.1, inner_products(gradients, numbers(surprise)));
    add_to(numbers(weights), width, numbers(step).first(to_size(last)));
    offset += width * step[last];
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
  Direction direction{.columns = largest_entries(numbers(weights), nonzeros(numbers(weights))),
                      .cost = face.cost};
  direction.weights = gathered(numbers(weights), direction.columns);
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
    whole.weights = gathered(numbers(design.weights(side.face.normal)), whole.columns);
  }

  std::optional<Direction> best;
  double to_beat = floor;
  for (Index used = 2; used <= whole.weights.size(); ++used) {
    if (used > most_sparse && (used < whole.weights.size() || design.is_wide())) continue;
    Direction direction{
        .columns = {whole.columns.begin(), whole.columns.begin() + used},
        .weights = gathered(numbers(whole.weights), indices_below(used)),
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
