#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// How far a time may be from what was meant: R and spreadsheets write 15 digits.
[[nodiscard]] inline double rounding_of(double time) { return 1e-14 * std::abs(time); }

/// The time from `start` to `end`, and where to put it.
struct Difference {
  Difference(double start, double end, double& destination)
      : value(end - start),
        rounding(rounding_of(start) + rounding_of(end)),
        subtracted(start != 0),
        result(&destination) {}

  /// The value without the digits that the subtraction made up.
  [[nodiscard]] double tidied() const {
    if (!subtracted) return value;
    const double scale = std::pow(10.0, -std::ceil(std::log10(rounding)));
    return std::isfinite(scale) ? std::max(0.0, std::round(value * scale) / scale) : value;
  }

  double value;
  double rounding;
  bool subtracted;
  double* result;
};

/// Subtraction in floating point splits ties. Differences that agree within the rounding of the
/// times that they came from all get the value of the most precise one.
inline void subtract_keeping_ties(std::vector<Difference> differences) {
  std::sort(differences.begin(), differences.end(),
            [](const Difference& a, const Difference& b) { return a.value < b.value; });
  for (auto first = differences.begin(); first != differences.end();) {
    auto best = first;
    auto last = first;
    for (; last != differences.end(); ++last) {
      if (last->value - best->value > last->rounding + best->rounding) break;
      if (last->rounding < best->rounding) best = last;
    }
    for (const double value = best->tidied(); first != last; ++first) *first->result = value;
  }
}

}  // namespace sojourn::detail
