#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

namespace sojourn::detail {

/// Up to this many distinct intervals are left as they are.
inline constexpr std::size_t most_exact_intervals = 1000;

/// Appends four intervals that have the weight, mean and covariance of `members`, as points
/// (log start, log length). Those that start at 0 vary in length alone.
inline void append_like_intervals(Terms& rule, const Terms& terms, const Ranked* members,
                                  std::size_t count) {
  const double start = terms.time[members->place];
  const double length = terms.upper[members->place] - start;
  double total = 0.0, x = 0.0, y = 0.0, xx = 0.0, xy = 0.0, yy = 0.0;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t i = members[k].place;
    const double weight = terms.weight[i];
    const double share = weight / (total += weight);
    const double dx = (start > 0 ? std::log(terms.time[i] / start) : 0.0) - x;
    const double dy = std::log((terms.upper[i] - terms.time[i]) / length) - y;
    x += share * dx;
    y += share * dy;
    xx += (1 - share) * weight * dx * dx;
    xy += (1 - share) * weight * dx * dy;
    yy += (1 - share) * weight * dy * dy;
  }
  const double spread = std::sqrt(xx / total);
  const double tilt = xx > 0 ? xy / total / spread : 0.0;
  const double rest = std::sqrt(std::max(yy / total - tilt * tilt, 0.0));
  for (const double u : {-1.0, 1.0}) {
    for (const double v : {-1.0, 1.0}) {
      rule.time.push_back(start * std::exp(x + u * spread));
      rule.upper.push_back(rule.time.back() + length * std::exp(y + u * tilt + v * rest));
      rule.weight.push_back(total / 4);
    }
  }
}

/// Many distinct intervals as few: those whose starts and lengths agree to within `width`
/// in the logarithm give way to four.
[[nodiscard]] inline Terms condensed_intervals(Terms terms, double width) {
  if (terms.time.size() <= most_exact_intervals) return terms;
  const auto level = [&](double x) { return std::floor(std::log(std::max(x, 1e-300)) / width); };
  constexpr double levels = 1e8;  // more than any width gives
  std::vector<Ranked> cells(terms.time.size());
  for (std::size_t i = 0; i < cells.size(); ++i)
    cells[i] = {levels * level(terms.time[i]) + level(terms.upper[i] - terms.time[i]), i};
  cells = sorted_by<&Ranked::value>(std::move(cells));

  Terms rule{.kind = terms.kind, .exit = terms.exit};
  for (std::size_t first = 0, last = 0; first < cells.size(); first = last) {
    while (last < cells.size() && cells[last].value == cells[first].value) ++last;
    if (last - first > 4) {
      append_like_intervals(rule, terms, &cells[first], last - first);
    } else {
      for (std::size_t k = first; k < last; ++k) rule.append(terms, cells[k].place);
    }
  }
  return rule;
}

}  // namespace sojourn::detail
