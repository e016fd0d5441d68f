#pragma once
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

// How well risks predict a yes or a no. Row i weighs cases[i] as a case and controls[i] as a
// control. A row with no weight, or whose risk is undefined, is left out.
namespace sojourn {
namespace detail {

inline void check_weighed_rows(const Vector<>& risks, const Vector<>& cases,
                               const Vector<>& controls) {
  require(cases.size() == risks.size() && controls.size() == risks.size(), risks.size(),
          " risks have ", cases.size(), " weights as cases and ", controls.size(), " as controls");
  require((cases.array() >= 0).all() && (controls.array() >= 0).all(),
          "the weight of a case or a control is negative or undefined");
}

/// The risks that are defined, from least to greatest.
[[nodiscard]] inline std::vector<Ranked> ranked_risks(const Vector<>& risks) {
  std::vector<Ranked> ranked;
  ranked.reserve(to_size(risks.size()));
  for (Index i = 0; i < risks.size(); ++i)
    if (!std::isnan(risks[i])) ranked.push_back({risks[i], to_size(i)});
  return sorted_by<&Ranked::value>(std::move(ranked));
}

/// For each row, the share of the weight that has a lower risk, with ties counting half.
[[nodiscard]] inline Vector<> share_below(const std::vector<Ranked>& ranked,
                                          const Vector<>& weights) {
  Vector<> below = Vector<>::Zero(weights.size());
  double total = 0.0;
  for (std::size_t first = 0, end = 0; first < ranked.size(); first = end) {
    double tied = 0.0;
    for (; end < ranked.size() && ranked[end].value == ranked[first].value; ++end)
      tied += weights[to_index(ranked[end].place)];
    for (std::size_t i = first; i < end; ++i) below[to_index(ranked[i].place)] = total + tied / 2;
    total += tied;
  }
  return below / total;
}

}  // namespace detail

/// The chance that a case has a higher risk than a control, a tie counting half. It is undefined
/// unless there are both.
[[nodiscard]] inline double area_under_curve(const Vector<>& risks, const Vector<>& cases,
                                             const Vector<>& controls) {
  detail::check_weighed_rows(risks, cases, controls);
  return cases.dot(detail::share_below(detail::ranked_risks(risks), controls)) /
         risks.array().isNaN().select(0.0, cases).sum();
}

/// The mean of (outcome - risk)², where a case's outcome is 1 and a control's 0.
[[nodiscard]] inline double brier_score(const Vector<>& risks, const Vector<>& cases,
                                        const Vector<>& controls) {
  detail::check_weighed_rows(risks, cases, controls);
  double squares = 0.0, total = 0.0;
  for (Index i = 0; i < risks.size(); ++i) {
    if (std::isnan(risks[i])) continue;
    squares += cases[i] * (1 - risks[i]) * (1 - risks[i]) + controls[i] * risks[i] * risks[i];
    total += cases[i] + controls[i];
  }
  return squares / total;
}

}  // namespace sojourn
