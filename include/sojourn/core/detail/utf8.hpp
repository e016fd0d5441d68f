#pragma once
#include <algorithm>
#include <array>
#include <string>
#include <string_view>

// Showing a user's text safely, in messages and in figures. None of it needs Unicode's tables.
namespace sojourn::detail {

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
      std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; }));
}

/// `text` cut to `most` characters, of which the last is an ellipsis.
[[nodiscard]] inline std::string shortened(std::string_view text, std::size_t most) {
  if (length(text) <= most) return printable(text);
  std::size_t end = 0;
  for (std::size_t kept = 1; kept < most; ++kept)
    end += std::max<std::size_t>(character_size(text.substr(end)), 1);
  return printable(text.substr(0, end)) + "…";
}

}  // namespace sojourn::detail
