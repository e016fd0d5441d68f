#pragma once
#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include <utf8proc.h>

#include <sojourn/core/detail/utf8.hpp>

// Unicode's forms, letter case and widths, from utf8proc. Bytes that are not UTF-8 are left alone.
namespace sojourn {
namespace detail {

/// The place of the first byte from `start` on that is outside ASCII, or else the text's size.
[[nodiscard]] inline std::size_t end_of_ascii(std::string_view text, std::size_t start = 0) {
  for (std::uint64_t eight = 0; start + 8 <= text.size(); start += 8) {
    std::memcpy(&eight, &text[start], 8);
    if ((eight & 0x8080'8080'8080'8080) != 0) break;
  }
  while (start < text.size() && (text[start] & 0x80) == 0) ++start;
  return start;
}

[[nodiscard]] inline bool is_ascii(std::string_view text) {
  return end_of_ascii(text) == text.size();
}

/// `text` in the composed form, after any further `steps` of utf8proc's.
[[nodiscard]] inline std::string composed(std::string_view text, int steps = 0) {
  utf8proc_uint8_t* mapped = nullptr;
  const auto size = utf8proc_map(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &mapped,
      static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | steps));
  const std::unique_ptr<void, void (*)(void*)> owner(mapped, std::free);
  return size < 0 ? std::string(text) : std::string(mapped, mapped + size);
}

}  // namespace detail

/// `text` in Unicode's composed form, NFC, in which "é" is one character however it was typed.
/// Every reader gives its names so.
[[nodiscard]] inline std::string normalised(std::string text) {
  // Nothing joins an ASCII character to the one before it, so each run of other bytes is composed
  // alone, with the character before it. A table repeats its runs, so they are remembered.
  constexpr std::size_t most_remembered = 100'000;
  std::unordered_map<std::string_view, std::string> known;
  std::string result;
  std::size_t copied = 0;
  for (std::size_t start = 0, end = 0; (start = detail::end_of_ascii(text, end)) < text.size();) {
    for (end = start; end < text.size() && (text[end] & 0x80) != 0;) ++end;
    if (start > 0) --start;
    if (known.size() == most_remembered) known.clear();
    const auto [run, is_new] = known.try_emplace(std::string_view(text).substr(start, end - start));
    if (is_new) run->second = detail::composed(run->first);
    if (run->second == run->first) continue;
    result.append(text, copied, start - copied).append(run->second);
    copied = end;
  }
  if (copied == 0) return text;
  result.append(text, copied);
  return result;
}

/// `text` with its letter case folded away, for comparing names.
[[nodiscard]] inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  if (detail::is_ascii(lower)) return lower;
  return detail::composed(lower, UTF8PROC_CASEFOLD);
}

[[nodiscard]] inline bool is_utf8(std::string_view text) {
  while (const std::size_t size = detail::character_size(text)) text.remove_prefix(size);
  return text.empty();
}

/// The columns that `text` fills on a terminal: two for a Chinese character, none for an accent.
[[nodiscard]] inline std::size_t display_width(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                       std::ssize(text), &code);
    width += size > 0 ? static_cast<std::size_t>(utf8proc_charwidth(code)) : 1;
    text.remove_prefix(size > 0 ? static_cast<std::size_t>(size) : 1);
  }
  return width;
}

}  // namespace sojourn
