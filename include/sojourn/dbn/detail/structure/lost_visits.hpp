#pragma once
#include <cmath>
#include <concepts>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/structure/slicing.hpp>
#include <sojourn/stats/detail/percentile.hpp>

// A crisis brings a visit between two routine ones, and the slices keep only those.
namespace sojourn::dbn::detail {

/// Says which values of a variable are mostly lost to slicing, if any: a category, or the outer
/// tenth of some numbers. What a slice gains by the visit that it keeps counts against the loss, so
/// frequent or noisy visits lose nothing.
[[nodiscard]] inline std::optional<std::string> lost_values(const Variable& variable,
                                                            const Slicing& slicing) {
  constexpr Index many = 20;
  const std::vector<std::pair<std::size_t, std::size_t>> displaced = slicing.displaced(variable);
  if (std::ssize(displaced) < many) return {};
  const auto is_lost = [&](const std::predicate<double> auto& holds) {
    const auto has = [&](std::size_t row) -> Index { return holds(variable.value(row)) ? 1 : 0; };
    Index all = 0, lost = 0;
    for (std::size_t row = 0; row < variable.size(); ++row) all += has(row);
    for (const auto& [row, kept] : displaced) lost += has(row) - has(kept);
    return lost >= many && 2 * lost > all;
  };
  const auto message = [&](const std::string& value) {
    return text("most visits at which '", variable.name, "' is ", value,
                " come between others, and slices of length ", slicing.length(), " lose them");
  };
  for (double code = 0; const std::string& level : variable.levels)
    if (is_lost([own = code++](double x) { return x == own; })) return message(level);
  std::vector<double> known = variable.numbers;
  std::erase_if(known, [](double x) { return std::isnan(x); });
  if (known.empty()) return {};
  const double low = sojourn::detail::percentile(known, 0.1);
  const double high = sojourn::detail::percentile(known, 0.9);
  if (is_lost([&](double x) { return x > high; })) return message(text("above ", high));
  if (is_lost([&](double x) { return x < low; })) return message(text("below ", low));
  return {};
}

}  // namespace sojourn::dbn::detail
