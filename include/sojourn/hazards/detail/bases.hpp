#pragma once
#include <algorithm>
#include <cmath>
#include <vector>

#include <Eigen/Eigenvalues>

#include <sojourn/core/detail/standardise.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/hazards/detail/rules.hpp>
#include <sojourn/hazards/model.hpp>
#include <sojourn/hazards/spline.hpp>

// The splines of a hazard. Each is rotated so that its coefficients have independent priors of one
// deviation, with the smoothest function first.
namespace sojourn::detail {

/// `count` evenly spaced order statistics of sorted values, from share `low` to share `high`.
[[nodiscard]] inline Array<> quantiles_of(const Array<>& sorted, Index count, double low = 0.0,
                                          double high = 1.0) {
  const auto last = static_cast<double>(sorted.size() - 1);
  return Array<>::LinSpaced(count, low, high).unaryExpr([&](double share) {
    return sorted[static_cast<Index>(share * last + 0.4999)];
  });
}

/// Sorted values without those that all but repeat the one before.
[[nodiscard]] inline Vector<> distinct(const Array<>& sorted) {
  std::vector<double> kept;
  for (const double value : sorted)
    if (kept.empty() || value > kept.back() + 1e-6) kept.push_back(value);
  return Eigen::Map<const Vector<>>(kept.data(), std::ssize(kept));
}

/// More knots wherever an interval is far wider than its neighbour. Where events thin out so fast
/// the hazard falls steeply, which a spline can only follow if its knots thin out by degrees.
[[nodiscard]] inline Vector<> graded(const Vector<>& knots) {
  std::vector<double> all(knots.begin(), knots.end());
  for (int side = 0; side < 2; ++side) {
    for (std::size_t k = 2; k < all.size() && std::ssize(all) < 2 * knots.size(); ++k)
      if (const double before = all[k - 1] - all[k - 2];
          std::abs(all[k] - all[k - 1]) > HazardRules::widest_neighbour * std::abs(before))
        all.insert(all.begin() + to_index(k),
                   all[k - 1] + HazardRules::widest_neighbour / 2 * before);
    std::ranges::reverse(all);
  }
  return Eigen::Map<const Vector<>>(all.data(), std::ssize(all));
}

[[nodiscard]] inline Vector<> evenly(Index count) {
  return Vector<>::LinSpaced(count, 1, static_cast<double>(count));
}

/// The line u + v z has the B-spline coefficients u + v m, where m holds the means of three knots.
[[nodiscard]] inline Vector<> places_of_coefficients(const Vector<>& knots) {
  const auto knot = [&](Index k) { return knots[std::clamp<Index>(k, 0, knots.size() - 1)]; };
  return Vector<>::NullaryExpr(knots.size() + 2,
                               [&](Index k) { return (knot(k - 2) + knot(k - 1) + knot(k)) / 3; });
}

/// The prior covariance of B-spline coefficients at some `places`: the inverse of D'D + ridge I,
/// where D takes the changes of their slope.
[[nodiscard]] inline Matrix<> spline_prior(const Vector<>& places) {
  const Index size = places.size();
  const Matrix<> identity = Matrix<>::Identity(size, size);
  const Matrix<> steps = identity.bottomRows(size - 1) - identity.topRows(size - 1);
  const Matrix<> slopes = (steps * places).cwiseInverse().asDiagonal() * steps;
  const Matrix<> differences = slopes.bottomRows(size - 2) - slopes.topRows(size - 2);
  return (differences.transpose() * differences + HazardRules::ridge * identity)
      .llt()
      .solve(identity);
}

/// The leading principal components of a covariance, each scaled by its deviation.
[[nodiscard]] inline Matrix<> principal_components(const Matrix<>& covariance, Index count) {
  const Eigen::SelfAdjointEigenSolver<Matrix<>> eigen(covariance);
  const Vector<> deviations = eigen.eigenvalues().tail(count).cwiseMax(0.0).cwiseSqrt();
  return (eigen.eigenvectors().rightCols(count) * deviations.asDiagonal()).rowwise().reverse();
}

/// `events` are the sorted times of the move, and nobody is at risk outside (origin, end].
[[nodiscard]] inline SmoothBaseline smooth_baseline(const Array<>& events, double origin,
                                                    double end) {
  constexpr double before_first_event = 16;  // far enough for a steep hazard to have vanished
  constexpr double least_spread = 1e-3;      // as a share of the time, when events are tied
  SmoothBaseline baseline{.earliest = std::max(origin, events[0] / before_first_event),
                          .latest = end};
  if (events.size() < HazardRules::events_for_shape) return baseline;

  const Array<> logs = events.log();
  Matrix<> columns(events.size(), 2);
  columns << logs, events;
  const Standardisation units = standardise(columns);
  baseline.log_centre = units.centre[0];
  baseline.centre = units.centre[1];
  baseline.log_factor = 1 / std::max(units.varies[0] ? units.scale[0] : 0.0, least_spread);
  baseline.factor =
      1 / std::max(units.varies[1] ? units.scale[1] : 0.0, least_spread * baseline.centre);

  const Vector<> knots =
      graded(distinct(quantiles_of(logs, HazardRules::baseline_knots(events.size()))));
  if (knots.size() > 1)
    baseline.spline = {knots, spline_prior(evenly(knots.size() + 2)).llt().matrixL()};
  return baseline;
}

/// The basis of every d(log t), which has no mean over the `events`.
[[nodiscard]] inline SplineBasis drift_basis(const Array<>& events) {
  constexpr double end_share = 0.005;  // d is constant over the first and the last events
  const Array<> logs = quantiles_of(events, 200).log();
  const Vector<> knots = distinct(
      quantiles_of(logs, HazardRules::gentle_knots(events.size()) - 1, end_share, 1 - end_share));
  if (knots.size() < 2) return {};
  const Index size = knots.size() + 2;
  // B-splines sum to 1, so a constant is taken off a function by taking it off each coefficient.
  const Matrix<> centring =
      Matrix<>::Identity(size, size).rowwise() - SplineBasis(knots).at(logs).colwise().mean();
  return {knots, principal_components(centring * spline_prior(evenly(size)) * centring.transpose(),
                                      size - 1)};
}

/// Where the outer two knots lie.
struct KnotRange {
  double least, greatest;
};

/// Knots at quantiles of the sorted values z.
[[nodiscard]] inline Vector<> quantile_knots(const Array<>& z, KnotRange range, Index count) {
  Array<> places = quantiles_of(z, count);
  places[0] = range.least;
  places[count - 1] = range.greatest;
  return distinct(places);
}

/// The same, unless the values span orders of magnitude, for one cubic cannot follow an effect
/// through so long a tail. The knots are then even in log(z - least + unit), about one apart, where
/// the unit is half the reach of the lowest values. A line in that logarithm is hardly penalised.
[[nodiscard]] inline Vector<> covariate_knots(const Array<>& z, KnotRange range, Index count) {
  const auto [least, greatest] = range;
  const auto low =
      std::upper_bound(z.begin() + z.size() / HazardRules::lowest_part, z.end(), least);
  if (low == z.end() || greatest - least < HazardRules::wide_range * (*low - least))
    return quantile_knots(z, range, count);
  const double unit = (*low - least) / 2, span = std::log1p((greatest - least) / unit);
  count = std::clamp(1 + static_cast<Index>(std::ceil(span)), count, HazardRules::most_log_knots);
  return distinct(least + unit * Array<>::LinSpaced(count, 0, span).expm1());
}

/// The basis of s(z), which has no mean and no slope over the sorted values z. It is empty if there
/// are too few values to bend between.
[[nodiscard]] inline SplineBasis bend_basis(const Array<>& z, const Vector<>& knots) {
  constexpr Index fewest_values = 4;
  if (distinct(z).size() < fewest_values) return {};
  const SplineBasis splines(knots);
  const Index size = splines.size();

  Matrix<> lines(size, 2);
  lines << Vector<>::Ones(size), places_of_coefficients(knots);
  const Matrix<> values = splines.at(z), on_lines = values * lines;
  const Matrix<> best_line =
      (on_lines.transpose() * on_lines).llt().solve(on_lines.transpose() * values);
  const Matrix<> rest = Matrix<>::Identity(size, size) - lines * best_line;
  // The outer coefficients lie close together. If they were penalised as evenly spaced ones, a few
  // subjects at an end of the range could give the effect a hook.
  const Matrix<> prior = spline_prior(places_of_coefficients(evenly(knots.size())));
  return {knots, principal_components(rest * prior * rest.transpose(), size - 2)};
}

}  // namespace sojourn::detail
