#pragma once
#include <algorithm>
#include <cmath>
#include <utility>

#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/polytope.hpp>

namespace sojourn::egps::detail {

/// The unit of distances from a face. A long tail or one stray value would make the standard
/// deviation of the `projections` so wide that every row seemed to lie on the face. So it is at
/// most 1.5 times the distance to the median of the rows on either side, as for normal ones cut in
/// half. If over a twentieth of the rows have the nearest value, as on a short scale, that stands
/// for the median.
[[nodiscard]] inline double spread_near(const Face& face, const Vector<>& all) {
  constexpr Index enough = 2000;  // for the medians to within a few percent
  double spread = deviation(all);
  Vector<> projections = thinned(all, enough);
  const double rounding = 1e-9 * spread;  // rows that lie on the face give no distance
  double* const first = projections.data();
  double* const last = first + projections.size();
  double* const split = std::partition(first, last, [&](double h) { return face.admits(h); });
  for (const auto& [begin, end] : {std::pair(first, split), std::pair(split, last)}) {
    if (begin == end) continue;
    double* const middle = begin + (end - begin) / 2;
    std::nth_element(begin, middle, end);
    const auto distance = [&](double h) { return std::abs(h - face.offset); };
    const double nearest = *std::ranges::min_element(begin, end, {}, distance);
    const bool is_level =
        std::count(begin, end, nearest) > std::max<Index>(projections.size() / 20, 2);
    if (const double usual = distance(is_level ? nearest : *middle); usual > rounding)
      spread = std::min(spread, 1.5 * usual);
  }
  return spread > 0 ? spread : face.spread;
}

}  // namespace sojourn::egps::detail
