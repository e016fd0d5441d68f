#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <string_view>

#include <sojourn/io/columns.hpp>
#include <sojourn/io/detail/histories/hidden_censoring.hpp>

// Words in a column of states that may stand for no state.
namespace sojourn::detail {

/// Whether a word can only mean that nothing was recorded.
[[nodiscard]] inline bool means_missed_visit(std::string_view word) {
  const std::string letters = letters_and_digits(word);
  return is_missing(word) || letters == "missing" || letters == "missed" ||
         letters == "missedvisit";
}

/// Whether `word` is a number such as -9 or 99 that stands apart from the other `words`.
[[nodiscard]] inline bool is_stray_code(std::string_view word, const Labels& words) {
  constexpr std::array codes{9.0, 77.0, 88.0, 98.0, 99.0, 888.0, 999.0, 9999.0};
  const auto code = parse_number(word);
  if (!code || (*code != -1 && !std::ranges::contains(codes, std::abs(*code)))) return false;
  const auto has_between = [&](double low, double high) {
    return std::ranges::any_of(words, [&](const std::string& other) {
      const auto value = parse_number(other);
      return other != word && value && *value >= low && *value <= high;
    });
  };
  if (*code == -1) return !has_between(-2, 0);
  return !has_between(std::min(*code, 0.75 * *code), std::max(*code, 0.75 * *code));
}

/// Whether one of a column's `words` may mean censoring, or a state that is not known. Words such
/// as "alive" and "none" are often states, and are taken for that if a subject `starts` in them.
[[nodiscard]] inline bool may_be_no_state(const std::string& word, const Labels& words,
                                          bool starts) {
  const auto is_capitalised = [&](const std::string& other) {
    return other != word && !means_missed_visit(other) && other[0] >= 'A' && other[0] <= 'Z';
  };
  if (parse_number(word)) return is_stray_code(word, words);
  if (word == "None" && std::ranges::none_of(words, is_capitalised)) return true;  // Python's
  if (word.starts_with('-') && words.find("+")) return false;
  if (const std::size_t bar = word.find('|'); bar != std::string::npos)
    return words.find(word.substr(0, bar)).has_value();  // either of two states

  constexpr std::array<std::string_view, 6> often_states{"alive",     "none",    "nil",
                                                         "eventfree", "noevent", "ongoing"};
  constexpr std::array<std::string_view, 7> not_seen{
      "notdone", "notseen", "notassessed", "notrecorded", "unobserved", "noshow", "nodata"};
  const auto begins = [letters = letters_and_digits(word)](std::string_view start) {
    return letters.starts_with(start);
  };
  if (starts && std::ranges::any_of(often_states, begins)) return false;
  return suggests_censoring(word) || std::ranges::any_of(not_seen, begins);
}

}  // namespace sojourn::detail
