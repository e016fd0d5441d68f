#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/egps/comparison.hpp>

/// Simulated tables whose truth is known, for the tests, studies and benchmarks of E-GPS.
namespace simulated {

using sojourn::Index;
using sojourn::Matrix;
using sojourn::Random;
using sojourn::Vector;
using sojourn::egps::Samples;
using sojourn::egps::Status;

inline std::vector<sojourn::egps::Measure> numbered_measures(Index count) {
  std::vector<sojourn::egps::Measure> measures(sojourn::to_size(count));
  for (std::size_t j = 0; j < measures.size(); ++j) measures[j].name = "x" + std::to_string(j);
  return measures;
}

inline Matrix<> normal_values(Index rows, Index columns, Random& random) {
  Matrix<> values(rows, columns);
  for (double& value : values.reshaped()) value = random.normal();
  return values;
}

inline Status draw_status(double chance, Random& random) {
  return random.uniform() < chance ? Status::positive : Status::negative;
}

/// The same samples with each value missing by chance, which may differ between the types.
inline Samples with_blanks(const Samples& samples, Random& random, double if_negative = 1.0 / 6,
                           double if_positive = 1.0 / 6) {
  Matrix<> values = samples.values();
  for (auto column : values.colwise())
    for (Index i = 0; double& value : column)
      if (random.uniform() < (samples.status(i++) == Status::positive ? if_positive : if_negative))
        value = sojourn::undefined;
  return samples.with_values(samples.measures(), std::move(values));
}

/// Convex states planted among standard normal measures.
struct Planted {
  std::string name;
  std::vector<double> chances;  ///< P(+) in each state, and last in the background.
  std::function<Index(const Matrix<>&, Index)> state;

  [[nodiscard]] Index states() const { return std::ssize(chances) - 1; }

  [[nodiscard]] Samples draw(Index rows, Random& random, Index measures = 10) const {
    Matrix<> values = normal_values(rows, measures, random);
    std::vector<Status> status(sojourn::to_size(rows));
    for (Index i = 0; Status& type : status)
      type = draw_status(chances[sojourn::to_size(state(values, i++))], random);
    return {numbered_measures(measures), std::move(values), std::move(status)};
  }

  /// The mean, over the planted states, of the Jaccard overlap with the best match on these points.
  [[nodiscard]] double overlap(const sojourn::egps::Configuration& found,
                               const Matrix<>& points) const {
    std::vector<Index> truth(sojourn::to_size(points.rows()));
    for (Index i = 0; Index& planted : truth) planted = state(points, i++);
    const auto agreement =
        sojourn::egps::compare(truth, states() + 1, assign(found, points), found.size());
    if (found.d_states() == 0) return 0.0;
    return agreement.jaccard.topLeftCorner(states(), found.d_states()).rowwise().maxCoeff().mean();
  }
};

inline double diagonal(double a, double b) { return (a + b) / std::numbers::sqrt2; }

inline Planted wedges() {
  return {"wedges", {0.95, 0.05, 0.5}, [](const Matrix<>& x, Index i) -> Index {
            const double u = diagonal(x(i, 0), x(i, 1));
            if (u > 0.2 && diagonal(x(i, 2), -x(i, 3)) > -0.2) return 0;
            return u < -0.2 && diagonal(x(i, 2), x(i, 4)) < 0.2 ? 1 : 2;
          }};
}

inline Planted triangle() {
  return {"triangle", {0.95, 0.35}, [](const Matrix<>& x, Index i) -> Index {
            for (const double turn : {0.0, 1.0, 2.0}) {
              const double angle = 0.3 + 2 * std::numbers::pi * turn / 3;
              if (x(i, 0) * std::cos(angle) + x(i, 1) * std::sin(angle) > 0.8) return 1;
            }
            return 0;
          }};
}

inline Planted quadrants() {
  return {"quadrants", {0.9, 0.1, 0.1, 0.9, 0.5}, [](const Matrix<>& x, Index i) -> Index {
            return (x(i, 0) + x(i, 1) > 0 ? 0 : 2) + (x(i, 0) - x(i, 1) > 0 ? 0 : 1);
          }};
}

inline Planted tails() {
  return {"tails", {0.95, 0.95, 0.35}, [](const Matrix<>& x, Index i) -> Index {
            const double u = diagonal(x(i, 0), x(i, 1));
            if (u > 1) return 0;
            return u < -1 ? 1 : 2;
          }};
}

/// A logistic model whose linear predictor has standard deviation 2.5. Its coefficients are normal,
/// or equal in size on 5 measures. Correlated measures come in blocks of 20, with correlation 0.5.
class Wide {
 public:
  Wide(Index measures, bool sparse, bool correlated, Random& random)
      : correlation_(correlated ? 0.5 : 0.0), coefficients_(normal_values(measures, 1, random)) {
    if (sparse) {
      std::vector<Index> order = sojourn::detail::indices_below(measures);
      random.shuffle(order);
      for (int k = 0; const Index j : order)
        coefficients_[j] = k++ < 5 ? std::copysign(1.0, coefficients_[j]) : 0.0;
    }
    double variance = (1 - correlation_) * coefficients_.squaredNorm();
    for (Index first = 0; first < measures; first += block)
      variance += correlation_ * std::pow(coefficients_.segment(first, block).sum(), 2);
    coefficients_ *= 2.5 / std::sqrt(variance);
  }

  [[nodiscard]] Samples draw(Index rows, Random& random) const {
    Matrix<> values = normal_values(rows, coefficients_.size(), random);
    const Matrix<> shared = normal_values(rows, values.cols() / block, random);
    for (Index j = 0; j < values.cols(); ++j)
      values.col(j) = std::sqrt(1 - correlation_) * values.col(j) +
                      std::sqrt(correlation_) * shared.col(j / block);
    std::vector<Status> status;
    for (const double predictor : sojourn::egps::projections(coefficients_, values))
      status.push_back(draw_status(1 / (1 + std::exp(-predictor)), random));
    return {numbered_measures(coefficients_.size()), std::move(values), std::move(status)};
  }

 private:
  static constexpr Index block = 20;
  double correlation_;
  Vector<> coefficients_;
};

}  // namespace simulated
