#pragma once
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>

#include <fast_float/fast_float.h>

#include <sojourn/core/detail/utf8.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/io/unicode.hpp>

// What one field of a text file means.
namespace sojourn {

/// `text` without the spaces around it, non-breaking ones included.
[[nodiscard]] inline std::string_view trimmed(std::string_view text) {
  const auto blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && (blank(text.front()) || text.starts_with("\u00A0")))
    text.remove_prefix(blank(text.front()) ? 1 : 2);
  while (!text.empty() && (blank(text.back()) || text.ends_with("\u00A0")))
    text.remove_suffix(blank(text.back()) ? 1 : 2);
  return text;
}

/// `text` without the byte-order mark that Windows programs put before UTF-8.
[[nodiscard]] inline std::string_view without_bom(std::string_view text) {
  return text.substr(text.starts_with("\uFEFF") ? 3 : 0);
}

/// A user's text as a message shows it: in quotes, on one line and not too long.
[[nodiscard, gnu::cold]] inline std::string in_quotes(std::string_view text) {
  return "'" + detail::shortened(text.substr(0, 400), 60) + "'";
}

/// The letters and digits of `text`, in lower case: "Follow-up" is "followup". Characters outside
/// ASCII are kept, unless `ascii_only`.
[[nodiscard]] inline std::string letters_and_digits(std::string_view text,
                                                    bool ascii_only = false) {
  std::string kept = lower_case(text);
  std::erase_if(kept, [&](char c) {
    return (c & 0x80) != 0 ? ascii_only : (c < 'a' || c > 'z') && (c < '0' || c > '9');
  });
  return kept;
}

/// Whether `field` is some program's code for "no value", which nobody would use as a name.
[[nodiscard]] inline bool is_missing(std::string_view field) {
  if (field.empty()) return true;
  if ((field[0] >= '0' && field[0] <= '9') || (field[0] >= 'a' && field[0] != 'n')) return false;
  // SAS and Stata number their missing values: .A to .Z, ._ and .a to .z.
  if (field.size() == 2 && field[0] == '.')
    return field[1] == '_' || ((field[1] | 0x20) >= 'a' && (field[1] | 0x20) <= 'z');
  static constexpr std::array<std::string_view, 22> codes{
      "NA",   "<NA>", "NaN",       "nan",        "NAN",    "-nan", "NaT",  // R, pandas, C
      "N/A",  "n/a",  "#N/A",      "#NA",        "#NULL!",                 // spreadsheets, SPSS
      "NULL", "null", "Null",      "(null)",     "[NULL]", "\\N",          // databases
      ".",    "?",    "<missing>", "<undefined>"};                         // SAS, Weka, MATLAB
  return std::ranges::contains(codes, field);
}

/// Whether `field` is missing, or is a word such as "None" or "unknown" that may mean so and may be
/// a name. Where that matters, ask the user.
[[nodiscard]] inline bool may_be_missing(std::string_view field) {
  static constexpr std::array<std::string_view, 13> words{
      "na",  "nan", "none",    "null",     "nil",          "nothing",  "missing",
      "unk", "nk",  "unknown", "notknown", "notavailable", "undefined"};
  if (is_missing(field) || field == "\u2013" || field == "\u2014") return true;
  const std::string word = letters_and_digits(field);
  return word.empty() ? field.find_first_not_of("-?._* ") == std::string_view::npos
                      : std::ranges::contains(words, word);
}

namespace detail {

[[nodiscard]] inline bool is_digit(char c) { return c >= '0' && c <= '9'; }

/// The number that all of `field` spells with this decimal mark, or else `undefined`.
[[nodiscard]] inline double real_value(std::string_view field, char mark) {
  if (field.size() == 1 && is_digit(field[0])) return field[0] - '0';  // a code
  if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
  const char* const end = field.data() + field.size();
  double value = undefined;
  const fast_float::parse_options options(fast_float::chars_format::general, mark);
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it is given the end
  if (fast_float::from_chars_advanced(field.data(), end, value, options).ptr != end)
    return undefined;
  return std::isinf(value) && field.back() <= '9' ? undefined : value;  // 1e999 is not "inf"
}

}  // namespace detail

/// The number that all of `field` spells, in no locale. "inf" is one, and "nan" is not.
template <class Number = double>
  requires std::is_arithmetic_v<Number>
[[nodiscard]] std::optional<Number> parse_number(std::string_view field) {
  if constexpr (std::floating_point<Number>) {
    const double value = detail::real_value(field, '.');
    return std::isnan(value) ? std::nullopt : std::optional(static_cast<Number>(value));
  } else {
    if (field.starts_with('+') && !field.starts_with("+-")) field.remove_prefix(1);
    Number value{};
    const auto [end, error] = std::from_chars(field.data(), field.data() + field.size(), value);
    const bool whole = error == std::errc{} && end == field.data() + field.size();
    return whole ? std::optional(value) : std::nullopt;
  }
}

/// TRUE, yes, 1 and their opposites, in any letter case.
[[nodiscard]] inline std::optional<bool> parse_flag(std::string_view field) {
  if (const auto value = parse_number(field); value == 0 || value == 1) return value == 1;
  const std::string word = lower_case(field);
  if (word == "true" || word == "t" || word == "yes" || word == "y") return true;
  if (word == "false" || word == "f" || word == "no" || word == "n") return false;
  return {};
}

namespace detail {

/// Whether `field` gives a limit in place of a value, as "<0.1" does.
[[nodiscard]] inline bool is_bound(std::string_view field) {
  return field.starts_with('<') || field.starts_with('>') || field.starts_with("\u2264") ||
         field.starts_with("\u2265");
}

/// Any number with a decimal point or a decimal comma, or else `undefined`. The `likely` mark is
/// tried first.
[[nodiscard]] inline double decimal_value(std::string_view field, char likely = '.') {
  const double value = real_value(field, likely);
  return std::isnan(value) ? real_value(field, likely == '.' ? ',' : '.') : value;
}

/// A number with a decimal point or a decimal comma.
[[nodiscard]] inline std::optional<double> parse_decimal(std::string_view field) {
  const double value = decimal_value(field);
  return std::isnan(value) ? std::nullopt : std::optional(value);
}

/// The mark in a number such as 1.234 or 12,345, where it might separate thousands; otherwise 0.
[[nodiscard]] inline char doubtful_mark(std::string_view number) {
  if (number.starts_with('-') || number.starts_with('+')) number.remove_prefix(1);
  if (number.size() < 5 || number.size() > 7 || number.front() == '0') return 0;
  const char mark = number[number.size() - 4];
  return (mark == '.' || mark == ',') && number.find_first_of("eE") == std::string_view::npos
             ? mark
             : '\0';
}

/// Whether a spreadsheet would take `text` for a formula.
[[nodiscard]] inline bool starts_formula(std::string_view text) {
  return text.find_first_of("=+-@\t\r") == 0 && !parse_number(text);
}

}  // namespace detail
}  // namespace sojourn
