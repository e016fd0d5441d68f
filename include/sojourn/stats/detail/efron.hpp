#pragma once
#include <algorithm>
#include <cmath>

#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/sums.hpp>

namespace sojourn::detail {

/// Efron takes tied events one by one: the k-th of d sees the risk R - f D, where f = k / d, and R
/// and D sum the risk scores of all at risk and of the tied. These are sums over k.
struct EfronSums {
  double log_risk = 0.0;    ///< log(R - f D)
  double hazard = 0.0;      ///< 1 / (R - f D)
  double spared = 0.0;      ///< f / (R - f D): the hazard that the tied are not exposed to
  double square = 0.0;      ///< 1 / (R - f D)^2
  double square_f = 0.0;    ///< f / (R - f D)^2
  double square_f_f = 0.0;  ///< f^2 / (R - f D)^2
};

/// For `rows` whose weights sum to `events`. Very heavy ones are taken in batches,
/// each at its mean f.
[[nodiscard]] inline EfronSums efron_sums(double at_risk, double tied_risk, double events,
                                          Index rows) {
  const double whole = std::max(std::round(events), 1.0);
  const double batches = std::min(whole, std::max(static_cast<double>(rows), 4096.0));
  const double weight = events / batches;
  const double width = 1 / batches;
  const double least = (width - 1 / whole) / 2;
  EfronSums sums;
  SumOfLogs log_risks;
  for (int k = 0; k < static_cast<int>(batches); ++k) {
    const double f = least + k * width;
    const double risk = std::max(at_risk, tied_risk) - f * tied_risk;
    const double inverse = 1 / risk;
    const double share = weight * inverse;
    log_risks.add(1, risk);
    sums.hazard += share;
    sums.spared += f * share;
    sums.square += share * inverse;
    sums.square_f += f * share * inverse;
    sums.square_f_f += f * f * share * inverse;
  }
  sums.log_risk = weight * log_risks.total();
  return sums;
}

}  // namespace sojourn::detail
