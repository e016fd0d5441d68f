#pragma once
#include <algorithm>
#include <cmath>
#include <vector>

#include <sojourn/egps/detail/design_effect.hpp>

// A few subjects with very many rows would drown what the others tell.
namespace sojourn::egps::detail {

/// The most rows of a subject that should count. With a correlation r between a subject's
/// residuals, subjects of m rows each are worth (sum m)^2 / sum m (1 + (m - 1) r) independent rows,
/// which a few long series can bring far down. This is the greatest limit that keeps 70% of the
/// best worth. The residuals are those of no fit, whose r is the most that a fit would leave.
[[nodiscard]] inline double most_rows_each(const Samples& samples) {
  constexpr double kept = 0.7;
  const Array<> plus = ones_where(samples.status(), Status::positive);
  const Array<> known = 1 - ones_where(samples.status(), Status::unknown).array();
  const Array<> residuals = plus - known * plus.sum() / std::max(known.sum(), 1.0);
  const Array<> m = sums_by_subject(samples, known);
  const Array<> products = sums_by_subject(samples, residuals).array().square() -
                           sums_by_subject(samples, residuals.square()).array();
  // A subject's m (m - 1) pairs weigh m - 1 in all.
  const double r = std::clamp((products / m.max(1.0)).sum() * known.sum() /
                                  ((m - 1).max(0.0).sum() * residuals.square().sum() + 1e-12),
                              0.0, 1.0);
  double best = 0, most = 1;
  for (double limit = 1;; limit = std::ceil(1.2 * limit)) {
    const Array<> used = m.min(limit);
    const double worth =
        std::pow(used.sum(), 2) / std::max((used * (1 + (used - 1) * r)).sum(), 1.0);
    best = std::max(best, worth);
    if (worth >= kept * best) most = limit;
    if (limit >= m.maxCoeff()) return most;
  }
}

/// Whether keeping these `shares` of each subject's rows would move the share of '+' by more than
/// chance does, as when the sick are seen more often.
[[nodiscard]] inline bool would_bias(const Samples& samples, const Array<>& rows,
                                     const Array<>& shares) {
  constexpr double standard_errors = 2;
  const Array<> seen = (rows > 0).cast<double>();
  Array<> own = sums_by_subject(samples, ones_where(samples.status(), Status::positive)).array() /
                rows.max(1.0);
  own -= seen * own.sum() / seen.sum();
  const Array<> moves = rows / rows.sum() - rows * shares / (rows * shares).sum();
  return std::abs((moves * own).sum()) >
         standard_errors * std::sqrt(moves.square().sum() * own.square().sum() / seen.sum());
}

/// The rows that are left when each subject's with a status are thinned evenly to that limit. A
/// risk is for a row, so all are left if that would bias it.
[[nodiscard]] inline std::vector<Index> balanced_rows(const Samples& samples) {
  if (!samples.has_repeats()) return indices_below(samples.size());
  const Array<> known = 1 - ones_where(samples.status(), Status::unknown).array();
  const Array<> counts = sums_by_subject(samples, known);
  const Array<> shares = (most_rows_each(samples) / counts).min(1.0);
  if (would_bias(samples, counts, shares)) return indices_below(samples.size());
  Array<> due = Array<>::Constant(samples.subjects(), 0.5);
  std::vector<Index> rows;
  for (Index row = 0; row < samples.size(); ++row) {
    double& own = due[samples.subject(row)];
    own += known[row] > 0 ? shares[samples.subject(row)] : 1;
    if (own < 1) continue;
    own -= 1;
    rows.push_back(row);
  }
  return rows;
}

}  // namespace sojourn::egps::detail
