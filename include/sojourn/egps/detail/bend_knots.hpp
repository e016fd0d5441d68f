#pragma once
#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/algebra.hpp>

// Where a measure's bends may begin and end.
namespace sojourn::egps::detail {

/// A value that a tenth of the rows share, such as no drink at all, may have a risk of its own. So
/// it is a knot, and so are its neighbours.
inline void add_knots_at_heaps(std::span<const double> sorted, std::vector<double>& knots) {
  for (auto first = sorted.begin(); first != sorted.end();) {
    const auto end = std::find_if(first, sorted.end(), [&](double x) { return x > *first; });
    if (10 * (end - first) >= std::ssize(sorted)) {
      knots.push_back(*first);
      if (first != sorted.begin()) knots.push_back(first[-1]);
      if (end != sorted.end()) knots.push_back(*end);
    }
    first = end;
  }
}

/// Rows that crowd into one end of their stretch, as one sex does beside the gap to the other, are
/// halved until they are spread out or few.
inline void add_knots_in_crowds(std::span<const double> sorted, std::size_t few,
                                std::vector<double>& knots) {
  if (sorted.size() <= few) return;
  const std::size_t half = sorted.size() / 2;
  const double below = sorted[half] - sorted.front(), above = sorted.back() - sorted[half];
  if (!(std::max(below, above) > 4 * std::min(below, above))) return;
  knots.push_back(sorted[half]);
  add_knots_in_crowds(sorted.first(half + 1), few, knots);
  add_knots_in_crowds(sorted.subspan(half), few, knots);
}

/// The ends of the values, and between them some quantiles, or each value if they are few.
[[nodiscard]] inline std::vector<double> bend_knots(const Vector<>& known) {
  constexpr Index enough = 1000, few_levels = 13;  // which the most bends can all part
  constexpr std::array shares{0.025, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.975};
  if (known.size() == 0) return {};
  Vector<> sample = thinned(known, enough);
  std::ranges::sort(sample);
  const std::span<const double> sorted(sample.data(), to_size(sample.size()));
  std::vector<double> knots(std::from_range, sorted);
  sojourn::detail::drop_repeats(knots);
  if (std::ssize(knots) > few_levels) {
    knots.clear();
    for (std::size_t before = 0; const double share : shares) {
      const auto place = static_cast<std::size_t>(share * static_cast<double>(sorted.size()));
      knots.push_back(sorted[place]);
      add_knots_in_crowds(sorted.subspan(before, place - before + 1),
                          std::max<std::size_t>(sorted.size() / 16, 40), knots);
      before = place;
    }
    add_knots_at_heaps(sorted, knots);
  }
  knots.append_range(std::array{known.minCoeff(), known.maxCoeff()});
  sojourn::detail::sort_distinct(knots);
  return knots;
}

}  // namespace sojourn::egps::detail
