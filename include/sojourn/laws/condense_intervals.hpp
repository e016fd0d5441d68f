#pragma once
#include <algorithm>
#include <cmath>

#include <sojourn/core/buffer.hpp>
#include <sojourn/laws/likelihood.hpp>

namespace sojourn::detail {

/// Appends four intervals that have the weight, mean and covariance of `members`, as points
/// (log start, log length). Those that start at 0 vary in length alone.
inline void append_like_intervals(Terms& rule, const Terms& terms,
                                  const Buffer<std::size_t>& members) {
  const double start = terms.time[members.front()];
  const double length = terms.upper[members.front()] - start;
  double total = 0.0, x = 0.0, y = 0.0, xx = 0.0, xy = 0.0, yy = 0.0;
  for (const std::size_t i : members) {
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
/// in the logarithm give way to four. A sample of ordinary size is left exactly as it is.
[[nodiscard]] inline Terms condensed_intervals(Terms terms, double width) {
  constexpr std::size_t most_kept = 1000;
  if (terms.time.size() <= most_kept) return terms;
  const auto level = [&](double value) { return std::floor(std::log(value) / width); };
  const auto length = [&](std::size_t i) {
    return std::max(terms.upper[i] - terms.time[i], 1e-300);
  };
  double longest = 0.0;
  for (std::size_t i = 0; i < terms.time.size(); ++i) longest = std::max(longest, length(i));
  const double top = level(longest);

  Terms rule{.kind = terms.kind, .exit = terms.exit};
  for (std::size_t i = 0; i < terms.time.size();) {
    Buffer<Buffer<std::size_t>> cells;  // of one level of start, from the longest down
    for (const double start = level(terms.time[i]);
         i < terms.time.size() && level(terms.time[i]) <= start; ++i) {
      const auto cell = static_cast<std::size_t>(top - level(length(i)));
      if (cell >= cells.size()) cells.resize(cell + 1);
      cells[cell].push_back(i);
    }
    for (const Buffer<std::size_t>& members : cells) {
      if (members.size() > 4) {
        append_like_intervals(rule, terms, members);
      } else {
        for (const std::size_t member : members) rule.append(terms, member);
      }
    }
  }
  return rule;
}

}  // namespace sojourn::detail
