#pragma once
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>

namespace sojourn::detail {

/// How far a time may be from what was meant: R and spreadsheets write 15 digits.
[[nodiscard]] inline double rounding_of(double time) { return 1e-14 * std::abs(time); }

/// Subtraction in floating point splits ties. Here, differences that agree within the rounding of
/// the times that they came from all get the value of the most precise one.
class TiedDifferences {
 public:
  /// Makes room for about `count` differences.
  explicit TiedDifferences(std::size_t count)
      : recent_(std::bit_ceil(std::min<std::size_t>(count, 65'536))) {
    differences_.reserve(count);
    places_.reserve(count);
  }

  /// Adds the time from `start` to `end`.
  void add(double start, double end) {
    const Difference added{end - start, rounding_of(start) + rounding_of(end), start != 0};
    const std::uint64_t hash = (ordered_bits(added.value) * 0x9E3779B97F4A7C15) >> 48;
    std::uint32_t& place = recent_[hash & (recent_.size() - 1)];
    if (place >= differences_.size() || differences_[place].value != added.value) {
      place = static_cast<std::uint32_t>(differences_.size());
      differences_.push_back(added);
    } else if (added.is_finer_than(differences_[place])) {
      differences_[place] = added;
    }
    places_.push_back(place);
  }

  /// Mends the ties. Call it once, when all have been added.
  void settle() {
    std::vector<Ranked> order(differences_.size());
    for (std::size_t i = 0; i < order.size(); ++i) order[i] = {differences_[i].value, i};
    order = sorted_by<&Ranked::value>(std::move(order));
    const auto sorted = [&](std::size_t k) -> Difference& { return differences_[order[k].place]; };
    for (std::size_t k = order.size(); k-- > 1;)  // of equal values, the first speaks for all
      if (order[k - 1].value == order[k].value && sorted(k).is_finer_than(sorted(k - 1)))
        sorted(k - 1) = sorted(k);
    for (std::size_t first = 0, end = 0; first < order.size();) {
      Difference best = sorted(first);
      for (++end; end < order.size(); ++end) {
        if (sorted(end).value - best.value > sorted(end).rounding + best.rounding) break;
        if (sorted(end).is_finer_than(best)) best = sorted(end);
      }
      for (const double value = best.tidied(); first < end; ++first) sorted(first).value = value;
    }
  }

  /// The differences, in the order added.
  [[nodiscard]] double operator[](std::size_t i) const { return differences_[places_[i]].value; }

 private:
  struct Difference {
    double value;
    double rounding;
    bool subtracted;

    [[nodiscard]] bool is_finer_than(const Difference& other) const {
      return rounding != other.rounding ? rounding < other.rounding
                                        : !subtracted && other.subtracted;
    }

    /// The value without the digits that the subtraction made up.
    [[nodiscard]] double tidied() const {
      if (!subtracted) return value;
      const double scale = std::pow(10.0, -std::ceil(std::log10(rounding)));
      return std::isfinite(scale) ? std::max(0.0, std::round(value * scale) / scale) : value;
    }
  };

  // Times in whole days repeat, so a value met lately is not kept and sorted a second time.
  std::vector<std::uint32_t> recent_;  // places in differences_, by a hash of the value
  std::vector<Difference> differences_;
  std::vector<std::uint32_t> places_;  // in differences_, of each one added
};

}  // namespace sojourn::detail
