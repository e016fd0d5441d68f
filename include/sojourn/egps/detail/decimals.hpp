#pragma once
#include <array>
#include <charconv>
#include <cmath>
#include <string>

#include <sojourn/core/detail/to_digits.hpp>

// Round numbers, and their exact spelling.
namespace sojourn::egps::detail {

using sojourn::detail::to_digits;

/// The power of ten of the first digit of a number that is not 0.
[[nodiscard]] inline int decade(double x) {
  return static_cast<int>(std::floor(std::log10(std::abs(x))));
}

/// count x 10^exponent. Dividing by a whole power gives the double that its digits are read as.
[[nodiscard]] inline double times_power_of_ten(double count, int exponent) {
  const double power = std::pow(10.0, std::abs(exponent));
  return exponent < 0 ? count / power : count * power;
}

/// The fewest digits that are read back as x, with an exponent only if it is tiny or huge.
[[nodiscard]] inline std::string in_full(double x) {
  const bool plain = x == 0 || (std::abs(x) >= 1e-7 && std::abs(x) < 1e15);
  std::array<char, 40> digits{};
  return {digits.data(),
          std::to_chars(digits.data(), digits.data() + digits.size(), x + 0.0,
                        plain ? std::chars_format::fixed : std::chars_format::scientific)
              .ptr};
}

}  // namespace sojourn::egps::detail
