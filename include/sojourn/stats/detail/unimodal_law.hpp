#pragma once
#include <cmath>
#include <concepts>

#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/beta_tail.hpp>
#include <sojourn/stats/significance.hpp>

namespace sojourn::detail {

/// A law on the whole numbers from `least` to `most` whose masses rise to `mode` and then fall.
template <std::invocable<double> LogMass, std::invocable<double> Ratio>
struct UnimodalLaw {
  double least;
  double most;
  double mode;
  LogMass log_mass;
  Ratio ratio;  ///< mass(k + 1) / mass(k)

  /// The log-probability of k and all beyond it in `direction`, which is 1 or -1.
  [[nodiscard]] double log_tail(double k, double direction) const {
    if (direction * (k - mode) > 0) return log_outer_tail(k, direction);
    return std::log1p(-std::exp(log_outer_tail(k - direction, -direction)));
  }

  /// The log-probability of all values no likelier than k, with R's allowance for rounding.
  [[nodiscard]] double log_two_sided(double k) const {
    const double threshold = log_mass(k) + 1e-7;
    if (log_mass(mode) <= threshold) return 0.0;
    const double direction = k < mode ? 1.0 : -1.0;
    double likelier = mode;
    double rarer = k < mode ? most + 1 : least - 1;
    while (std::abs(rarer - likelier) > 1) {
      const double middle = std::floor((likelier + rarer) / 2);
      (log_mass(middle) <= threshold ? rarer : likelier) = middle;
    }
    const double near = log_outer_tail(k, -direction);
    return near + std::log1p(std::exp(log_outer_tail(rarer, direction) - near));
  }

  [[nodiscard]] double log_p(double k, Alternative alternative) const {
    if (alternative == Alternative::two_sided) return log_two_sided(k);
    return log_tail(k, alternative == Alternative::greater ? 1.0 : -1.0);
  }

  /// A tail that leads away from the mode, so that its terms fall.
  [[nodiscard]] double log_outer_tail(double k, double direction) const {
    if (k < least || k > most) return -infinity;
    const double end = direction > 0 ? most : least;
    double sum = 1.0;
    for (double term = 1.0, j = k; j != end && term > 1e-18; j += direction) {
      term *= direction > 0 ? ratio(j) : 1 / ratio(j - 1);
      sum += term;
    }
    return log_mass(k) + std::log(sum);
  }
};

template <class LogMass, class Ratio>
UnimodalLaw(double, double, double, LogMass, Ratio) -> UnimodalLaw<LogMass, Ratio>;

[[nodiscard]] inline double log_binomial_mass(double k, double n, double p) {
  return log_beta_density(k + 1, n - k + 1, p) - std::log1p(n);
}

}  // namespace sojourn::detail
