#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

enum class Adjustment {
  holm,                ///< Bounds the chance of any false finding.
  benjamini_hochberg,  ///< Bounds the expected share of false findings.
  bonferroni,          ///< As Holm's, with less power.
};

namespace detail {

/// `inflate(value, factor)` multiplies a p-value, in whatever scale it is kept, and caps it at 1.
template <std::invocable<double, double> Inflate>
[[nodiscard]] std::vector<double> adjust(std::span<const double> values, Adjustment method,
                                         Inflate inflate) {
  std::vector<Ranked> ranked;
  ranked.reserve(values.size());
  for (std::size_t i = 0; i < values.size(); ++i)
    if (!std::isnan(values[i])) ranked.push_back({values[i], i});
  ranked = sorted_by<&Ranked::value>(std::move(ranked));
  std::vector<double> adjusted(values.size(), undefined);

  const auto count = static_cast<double>(ranked.size());
  if (method == Adjustment::benjamini_hochberg) {
    double least = infinity;
    for (std::size_t rank = ranked.size(); rank > 0; --rank) {
      const auto& [value, place] = ranked[rank - 1];
      adjusted[place] = least = std::min(least, inflate(value, count / static_cast<double>(rank)));
    }
    return adjusted;
  }
  double most = -infinity;
  for (double left = count; const auto& [value, place] : ranked)
    adjusted[place] = most =
        std::max(most, inflate(value, method == Adjustment::holm ? left-- : count));
  return adjusted;
}

}  // namespace detail

/// P-values adjusted for their number, in the order given. Undefined ones stay so and do not count.
[[nodiscard]] inline std::vector<double> adjust_p_values(std::span<const double> p_values,
                                                         Adjustment method) {
  for (Index i = 1; const double p : p_values)
    require(std::isnan(p) || (p >= 0 && p <= 1), "p-value ", i++, " is ", p,
            "; it must lie from 0 to 1");
  return detail::adjust(p_values, method,
                        [](double p, double factor) { return std::min(1.0, p * factor); });
}

/// The same in natural logarithms, for p-values that underflow.
[[nodiscard]] inline std::vector<double> adjust_log_p_values(std::span<const double> log_p_values,
                                                             Adjustment method) {
  for (Index i = 1; const double log_p : log_p_values)
    require(!(log_p > 0), "the logarithm of p-value ", i++, " is positive (", log_p, ")");
  return detail::adjust(log_p_values, method, [](double log_p, double factor) {
    return std::min(0.0, log_p + std::log(factor));
  });
}

}  // namespace sojourn
