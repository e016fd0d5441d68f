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
/// half.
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
    if (const double distance = std::abs(*middle - face.offset); distance > rounding)
      spread = std::min(spread, 1.5 * distance);
  }
  return spread > 0 ? spread : face.spread;
}

}  // namespace sojourn::egps::detail
