#pragma once
#include <array>
#include <string>
#include <string_view>

// The few English words that models look for in names. Full case folding belongs to io/.
namespace sojourn::detail {

inline constexpr std::array<std::string_view, 4> words_for_death{"dead", "death", "died",
                                                                 "deceased"};

[[nodiscard]] inline std::string ascii_lower(std::string word) {
  for (char& c : word)
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  return word;
}

/// Whether a name holds a word in lower case, whatever its own case.
[[nodiscard]] inline bool name_holds(const std::string& name, std::string_view word) {
  return ascii_lower(name).contains(word);
}

}  // namespace sojourn::detail
