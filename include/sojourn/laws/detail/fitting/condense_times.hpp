#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/condense_intervals.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

namespace sojourn::detail {

/// Rounds to 30 bits. A search amplifies noise in the last digits, which a change of unit brings;
/// without them it takes the very same steps in seconds as in years.
[[nodiscard]] inline double to_30_bits(double x) {
  const double shifted = x * 0x1p23;  // exact, so a fused multiply-add changes nothing
  return (x + shifted) - shifted;
}

/// Appends the three-point Gauss rule of a discrete measure, which has its first five moments.
/// Returns false if the measure has next to no third point.
inline bool append_gauss_rule(Terms& rule, const double* time, const double* weight,
                              std::size_t count) {
  const double centre = (time[0] + time[count - 1]) / 2;
  const double radius = (time[count - 1] - time[0]) / 2;
  // Stieltjes: p[k + 1] = (x - a[k]) p[k] - b[k] p[k - 1] are orthogonal,
  // with squared norms norm[k].
  std::array<double, 3> a{};
  std::array<double, 3> b{};
  std::array<double, 3> norm{};
  const auto weights = Array<>::Map(weight, to_index(count));
  const auto places = (Array<>::Map(time, to_index(count)) - centre) * (1 / radius);
  const auto has_norm = [&](std::size_t k, const auto& weighted_square) {
    norm[k] = weighted_square.sum();
    a[k] = (weighted_square * places).sum() / norm[k];
    b[k] = k > 0 ? norm[k] / norm[k - 1] : 1.0;
    return b[k] > 1e-6;
  };
  // An expression, unlike a map, is summed in the same order whatever its address.
  if (!has_norm(0, weights * 1.0) || !has_norm(1, weights * (places - a[0]).square()) ||
      !has_norm(2, weights * ((places - a[1]) * (places - a[0]) - b[1]).square()))
    return false;
  // The nodes are the roots of p[3] = y^3 - 3 q^2 y + 2 r, in y = x - shift: Viete's formula.
  const double shift = (a[0] + a[1] + a[2]) / 3;
  const std::array d{a[0] - shift, a[1] - shift, a[2] - shift};
  const double q = std::sqrt((d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + 2 * (b[1] + b[2])) / 6);
  const double r = (d[0] * b[2] + d[2] * b[1] - d[0] * d[1] * d[2]) / 2;
  const double angle = std::acos(std::clamp(-r / (q * q * q), -1.0, 1.0));
  for (const double turn : {2.0, 4.0, 0.0}) {
    const double x = shift + 2 * q * std::cos((angle + turn * std::numbers::pi) / 3);
    const std::array p{1.0, x - a[0], (x - a[1]) * (x - a[0]) - b[1]};
    rule.time.push_back(centre + radius * x);
    rule.weight.push_back(1 / (1 / norm[0] + p[1] * p[1] / norm[1] + p[2] * p[2] / norm[2]));
  }
  return true;
}

/// The terms in cells that span at most `width` in log time, and none of the ordered `edges`.
[[nodiscard]] inline Terms condensed_terms(Terms terms, double width,
                                           const std::vector<double>& edges = {}) {
  if (terms.kind == Terms::Kind::interval) {
    for (std::size_t i = 0; i < terms.time.size(); ++i) {
      // An interval's chance goes with its length, so that is what must keep its digits.
      const double length = to_30_bits(terms.upper[i] - terms.time[i]);
      terms.time[i] = to_30_bits(terms.time[i]);
      terms.upper[i] = terms.time[i] + length;
    }
    return condensed_intervals(std::move(terms), width);
  }

  Terms rule{.kind = terms.kind, .exit = terms.exit};
  const double ratio = std::exp(width);
  for (std::size_t first = 0, last = 0; first < terms.time.size(); first = last) {
    const double start = to_30_bits(terms.time[first]);
    const auto edge = std::ranges::lower_bound(edges, start);
    const double end = std::min(start * ratio, edge == edges.end() ? infinity : *edge);
    while (last < terms.time.size() && to_30_bits(terms.time[last]) <= end) ++last;
    for (std::size_t i = first; i < last; ++i) terms.time[i] = to_30_bits(terms.time[i]);
    const std::size_t count = last - first;
    if (count > 3 && append_gauss_rule(rule, &terms.time[first], &terms.weight[first], count))
      continue;
    for (std::size_t i = first; i < last; ++i) rule.append(terms, i);
  }
  return rule;
}

}  // namespace sojourn::detail
