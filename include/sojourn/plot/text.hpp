#pragma once
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <string_view>

namespace sojourn::plot {

/// The bytes in the UTF-8 character that starts `text`, or 0 if it starts with none.
[[nodiscard]] inline std::size_t character_size(std::string_view text) {
  if (text.empty()) return 0;
  const auto byte = [&](std::size_t i) -> unsigned { return static_cast<unsigned char>(text[i]); };
  if (byte(0) < 0x80) return 1;
  const std::size_t size = byte(0) < 0xE0 ? 2 : byte(0) < 0xF0 ? 3 : 4;
  if (byte(0) < 0xC2 || byte(0) > 0xF4 || text.size() < size) return 0;
  unsigned code = byte(0) & (0x7FU >> size);
  for (std::size_t i = 1; i < size; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
    code = code << 6 | (byte(i) & 0x3F);
  }
  constexpr std::array<unsigned, 5> least{0, 0, 0x80, 0x800, 0x10000};
  const bool reserved = (code >= 0xD800 && code < 0xE000) || code == 0xFFFE || code == 0xFFFF;
  return code < least[size] || code > 0x10FFFF || reserved ? 0 : size;
}

/// `text` on one line, safe for a terminal: control characters and stray bytes become U+FFFD.
[[nodiscard]] inline std::string printable(std::string_view text) {
  std::string clean;
  while (!text.empty()) {
    const std::string_view next = text.substr(0, character_size(text));
    const bool control = next < " " || (next >= "\x7F" && next < "\xC2\xA0");
    clean += next == "\n" || next == "\r" || next == "\t" ? " " : control ? "\uFFFD" : next;
    text.remove_prefix(std::max<std::size_t>(next.size(), 1));
  }
  return clean;
}

/// `text` as it must be written in SVG, HTML or XML to stay text.
[[nodiscard]] inline std::string escape(std::string_view text) {
  constexpr std::string_view special = "&<>\"'";
  constexpr std::array entities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string escaped;
  for (const char c : printable(text)) {
    const std::size_t which = special.find(c);
    escaped += which < special.size() ? entities[which] : std::string_view(&c, 1);
  }
  return escaped;
}

/// The number of characters in `text`.
[[nodiscard]] inline std::size_t length(std::string_view text) {
  return static_cast<std::size_t>(
      std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xC0) != 0x80; }));
}

/// `text` cut to `most` characters, of which the last is an ellipsis.
[[nodiscard]] inline std::string shortened(std::string_view text, std::size_t most) {
  if (length(text) <= most) return printable(text);
  std::size_t end = 0;
  for (std::size_t kept = 1; kept < most; ++kept)
    end += std::max<std::size_t>(character_size(text.substr(end)), 1);
  return printable(text.substr(0, end)) + "…";
}

/// `value` with so many decimals. An undefined value is "NA".
[[nodiscard]] inline std::string fixed(double value, int decimals) {
  if (std::isnan(value)) return "NA";
  std::array<char, 400> buffer;  // the largest double has 309 digits
  char* end = std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                            std::chars_format::fixed, std::clamp(decimals, 0, 50))
                  .ptr;
  const std::string_view written(buffer.data(), end);
  const bool zero = written.find_first_not_of("-0.") == std::string_view::npos;
  return std::string(written.substr(zero && written.front() == '-' ? 1 : 0));
}

/// `value` to so many significant digits: 0.1235, 12.5, 123457, 1.2e-07, inf, NA.
[[nodiscard]] inline std::string number(double value, int digits = 4) {
  digits = std::clamp(digits, 1, 17);
  const double size = std::abs(value);
  if (!(size > 0) || (size >= std::pow(10.0, digits - 1) && size < 1e12)) return fixed(value, 0);
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value,
                                       std::chars_format::general, digits)
                             .ptr};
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

}  // namespace sojourn::plot
