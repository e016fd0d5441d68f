#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <span>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/detail/log_scales.hpp>

// The formulas of prediction, for rows whose columns are the configuration's measures.
namespace sojourn::egps::detail {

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
    for (Index i = 0; Index & state : states) {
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

/// p(s|x). With d the depth inside a d-state's nearest face, in spreads, that state weighs
/// logistic(d / softness), and the c-state the product of the complements.
[[nodiscard]] inline Matrix<> block_membership(const Configuration& configuration,
                                               const MatrixView& rows, double softness) {
  constexpr double flat = 40.0;       // logistic(-40) is exp(-40) to the last digit
  constexpr double in_range = 700.0;  // exp(700) is finite
  const Index last = configuration.d_states();
  if (softness == 0 || last == 0) return hard_membership(configuration, rows);

  Matrix<> weights(rows.rows(), last + 1);
  auto log_odds = weights.leftCols(last).array();
  log_odds.setConstant(infinity);
  Array<> total = Array<>::Zero(rows.rows());  // undefined from the start where a value is missing
  for (Index s = 0; s < last; ++s) {
    for (const Face& face : configuration[s].faces) {
      const Vector<> projection = sparse_product(rows, face.normal);
      const double steepness = 1 / (face.spread * softness);
      log_odds.col(s) = log_odds.col(s).min((face.offset - projection.array()) * steepness);
      total += 0 * projection.array();
    }
  }

  // With no c-state only the ratios count, and a common shift keeps them in range far outside.
  const bool has_remainder = configuration[last].training.rows() > 0;
  if (!has_remainder) log_odds.colwise() -= (log_odds.rowwise().maxCoeff() + flat).min(0.0).eval();
  auto remainder = weights.col(last).array();
  remainder.setConstant(has_remainder ? 1.0 : 0.0);
  for (Index s = 0; s < last; ++s) {
    const Array<> odds_against = (-log_odds.col(s)).min(in_range).max(-in_range).exp();
    auto weight = weights.col(s).array();
    weight = (1 + odds_against).inverse();
    remainder *= odds_against * weight;
    total += weight;
  }
  weights.array().colwise() *= (total + remainder).inverse().eval();
  return weights;
}

/// p(+|x) = (1 - w) sum p(+|s) p(s|x) + w logistic(a + b . x), where w is the trend's weight.
[[nodiscard]] inline Vector<> block_risk(const Configuration& configuration, const MatrixView& rows,
                                         double softness, bool with_trend) {
  Vector<> of_states = block_membership(configuration, rows, softness) * state_risks(configuration);
  const Trend& trend = configuration.trend();
  if (trend.empty() || !with_trend) return of_states;
  const Array<> log_odds = trend.intercept + sparse_product(rows, trend.slopes).array();
  return (1 - trend.weight) * of_states.array() + trend.weight / (1 + (-log_odds).exp());
}

}  // namespace sojourn::egps::detail
