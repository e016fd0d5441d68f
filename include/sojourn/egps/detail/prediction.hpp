#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <span>

#include <sojourn/core/detail/quick_logistic.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/detail/log_scales.hpp>

// The formulas of prediction, for rows whose columns are the configuration's measures.
namespace sojourn::egps::detail {

using sojourn::detail::chances_of;

/// Calls visit(first, block) for blocks of the rows that stay in the cache. A block has the
/// measures on their scales, as the functions below need them.
template <std::invocable<Index, const MatrixView&> Visit>
void for_each_block(const Configuration& configuration, const MatrixView& rows,
                    const Visit& visit) {
  constexpr Index most = 1024;
  const bool rescales = has_logarithms(configuration.measures());
  for (Index first = 0; first < rows.rows(); first += most) {
    const MatrixView block = rows.middleRows(first, std::min(most, rows.rows() - first));
    if (rescales)
      visit(first, on_scales(configuration.measures(), block));
    else
      visit(first, block);
  }
}

/// Writes the index of each row's state.
inline void write_states(std::span<Index> states, const Configuration& configuration,
                         const MatrixView& rows) {
  enum Verdict : std::uint8_t { inside = 0, open = 1, outside = 2 };  // bits; `outside` prevails
  const Index remainder = configuration.d_states();
  std::ranges::fill(states, remainder);
  for (Index s = remainder; s-- > 0;) {
    Array<int> verdicts = Array<int>::Constant(rows.rows(), inside);
    for (const Face& face : configuration[s].faces)
      for (Index i = 0; const double projection : sparse_product(rows, face.normal))
        verdicts[i++] |= std::isnan(projection) ? open : outside * int{!face.admits(projection)};
    // States are disjoint, so a row known to be in another is not in this one.
    for (Index i = 0; Index& state : states) {
      if (verdicts[i] == open && state == remainder) state = unassigned;
      state = verdicts[i++] == inside ? s : state;
    }
  }
}

/// p(s|x) without softness: 1 for the row's state, and 0 for the others.
[[nodiscard]] inline Matrix<> hard_membership(const Configuration& configuration,
                                              const MatrixView& rows) {
  Vector<Index> states(rows.rows());
  write_states({states.data(), to_size(states.size())}, configuration, rows);
  Matrix<> weights(rows.rows(), configuration.size());
  for (Index s = 0; s < configuration.size(); ++s)
    weights.col(s) =
        (states.array() == unassigned).select(undefined, (states.array() == s).cast<double>());
  return weights;
}

/// p(s|x) up to a factor in each row. With d the depth inside a d-state's nearest face, in spreads,
/// that state weighs logistic(d / softness), and the c-state the product of the complements. A
/// weight is undefined where a face lacks a value.
[[nodiscard]] inline Matrix<> state_weights(const Configuration& configuration,
                                            const MatrixView& rows, double softness) {
  constexpr double flat = 40.0;  // logistic(-40) is exp(-40) to the last digit
  constexpr double finite = 1e300;
  const Index last = configuration.d_states();
  if (softness == 0 || last == 0) return hard_membership(configuration, rows);

  Matrix<> weights(rows.rows(), last + 1);
  auto log_odds = weights.leftCols(last).array();
  log_odds.setConstant(finite);
  for (Index s = 0; s < last; ++s) {
    auto least = log_odds.col(s);
    for (const Face& face : configuration[s].faces) {
      const Vector<> projection = sparse_product(rows, face.normal);
      const auto depth = (face.offset - projection.array()) * (1 / (face.spread * softness));
      // The second term keeps what is undefined so, which `min` need not.
      least = least.min(depth.max(-finite)) + 0 * (least + projection.array());
    }
  }

  // With no c-state only the ratios count, and a common shift keeps them in range far outside.
  const bool has_remainder = configuration[last].training.rows() > 0;
  if (!has_remainder) log_odds.colwise() -= (log_odds.rowwise().maxCoeff() + flat).min(0.0).eval();
  weights.col(last).setConstant(has_remainder ? 1.0 : 0.0);
  for (Index s = 0; s < last; ++s) {
    const auto [inside, outside] = chances_of(log_odds.col(s));
    weights.col(s) = inside;
    weights.col(last).array() *= outside;
  }
  return weights;
}

[[nodiscard]] inline Vector<> row_sums(const Matrix<>& weights) {
  return sparse_product(weights, Vector<>::Ones(weights.cols()));
}

[[nodiscard]] inline Matrix<> block_membership(const Configuration& configuration,
                                               const MatrixView& rows, double softness) {
  const Matrix<> weights = state_weights(configuration, rows, softness);
  return weights.array().colwise() / row_sums(weights).array();
}

/// p(+|x) = (1 - w) sum p(+|s) p(s|x) + w logistic(a + b . x + bends), where w is the trend's
/// weight.
[[nodiscard]] inline Matrix<> block_risk(const Configuration& configuration, const MatrixView& rows,
                                         double softness, bool with_trend) {
  const Trend& trend = configuration.trend();
  const bool blends = with_trend && !trend.empty();
  // First, as it fetches the rows from memory in many streams at once.
  Vector<> grades = blends ? sparse_product(rows, trend.slopes) : Vector<>();
  const Matrix<> weights = state_weights(configuration, rows, softness);
  const Vector<> sums = sparse_product(weights, state_risks(configuration));
  const Vector<> totals = row_sums(weights);
  const auto of_states = sums.array() / totals.array();
  if (!blends) return of_states;
  for (const Bend& bend : trend.bends)
    grades.array() += bend.slope * bend.along(rows.col(bend.measure).array());
  return (1 - trend.weight) * of_states +
         trend.weight * chances_of(trend.intercept + grades.array()).of_yes;
}

}  // namespace sojourn::egps::detail
