#pragma once
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/stats/learned_range.hpp>

namespace sojourn::dbn {

namespace detail {

/// The fewest digits that read back exactly.
[[nodiscard]] inline std::string exact_digits(
    double value, std::chars_format format = std::chars_format::general) {
  std::array<char, 400> digits{};
  return {digits.data(),
          std::to_chars(digits.data(), digits.data() + digits.size(), value, format).ptr};
}

}  // namespace detail

/// How a number becomes a state of a node. A value on a cut belongs to the bin above it.
struct Bins {
  std::vector<double> cuts{};  ///< In ascending order. With none, the node is not binned.
  LearnedRange range{};        ///< Of the values that the network was learned from.

  [[nodiscard]] bool is_valid() const {
    return std::ranges::all_of(cuts, [](double cut) { return std::isfinite(cut); }) &&
           std::ranges::adjacent_find(cuts, std::greater_equal<>()) == cuts.end();
  }

  [[nodiscard]] std::size_t bin(double value) const {
    return to_size(std::ranges::upper_bound(cuts, value) - cuts.begin());
  }

  /// "<1.2", "1.2 to <3.5", ">=3.5".
  [[nodiscard]] Labels names() const {
    require(!cuts.empty() && is_valid(), "bins need cuts that are finite and ascend");
    const auto cut = [&](std::size_t i) {
      const bool is_ordinary = std::abs(cuts[i]) > 1e-6 && std::abs(cuts[i]) < 1e12;
      return detail::exact_digits(
          cuts[i], is_ordinary ? std::chars_format::fixed : std::chars_format::general);
    };
    Labels all{"<" + cut(0)};
    for (std::size_t i = 1; i < cuts.size(); ++i) all.add(cut(i - 1) + " to <" + cut(i));
    all.add(">=" + cut(cuts.size() - 1));
    return all;
  }

  friend bool operator==(const Bins&, const Bins&) = default;
};

}  // namespace sojourn::dbn
