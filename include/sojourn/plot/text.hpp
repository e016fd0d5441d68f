#pragma once
#include <algorithm>
#include <cmath>
#include <format>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/detail/utf8.hpp>

namespace sojourn::plot {

using sojourn::detail::character_size, sojourn::detail::escape, sojourn::detail::length,
    sojourn::detail::printable, sojourn::detail::shortened;

/// `value` with so many decimals. An undefined value is "NA".
[[nodiscard]] inline std::string fixed(double value, int decimals) {
  if (std::isnan(value)) return "NA";
  const std::string written = std::format("{:.{}f}", value, std::clamp(decimals, 0, 50));
  const bool zero = written.find_first_not_of("-0.") == std::string::npos;
  return zero && written.starts_with('-') ? written.substr(1) : written;
}

/// `value` to so many significant digits: 0.1235, 12.5, 123457, 1.2e-07, inf, NA.
[[nodiscard]] inline std::string number(double value, int digits = 4) {
  digits = std::clamp(digits, 1, 17);
  const double size = std::abs(value);
  if (!(size > 0) || (size >= std::pow(10.0, digits - 1) && size < 1e12)) return fixed(value, 0);
  return std::format("{:.{}g}", value, digits);
}

/// A share as a percentage: 0.123 is "12.3%". One that would round to none or all
/// is "<0.1%" or ">99.9%".
[[nodiscard]] inline std::string percent(double share, int decimals = 1) {
  if (std::isnan(share)) return "NA";
  constexpr double rounding = 1e-12;  // a share this near to 0 or 1 is taken to be so
  const double last_place = std::pow(10.0, -decimals);
  const auto is_slight = [&](double part) {
    return part > rounding && 100 * part < last_place / 2;
  };
  if (is_slight(share)) return "<" + fixed(last_place, decimals) + "%";
  if (is_slight(1 - share)) return ">" + fixed(100 - last_place, decimals) + "%";
  return fixed(100 * share, decimals) + "%";
}

/// "a", "a or b".
[[nodiscard]] inline std::string any_of(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) list += (list.empty() ? "" : " or ") + name;
  return list;
}

}  // namespace sojourn::plot
