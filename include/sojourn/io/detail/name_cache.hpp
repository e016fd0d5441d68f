#pragma once
#include <array>
#include <cstddef>
#include <string_view>

#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// Finds the few names that fill a long column with one comparison each: a name's length and ends
/// say which to try.
class NameCache {
 public:
  /// The index of `name` among `names`, or their number if it is not there.
  [[nodiscard]] Index find(const Labels& names, std::string_view name) {
    const auto byte = [](char c) -> std::size_t { return static_cast<unsigned char>(c); };
    const std::size_t hash =
        name.empty() ? 0 : 31 * name.size() + 7 * byte(name.front()) + byte(name.back());
    Index& guess = guesses_[hash % guesses_.size()];
    if (guess >= names.size() || names[guess] != name)
      guess = names.find(name).value_or(names.size());
    return guess;
  }

 private:
  std::array<Index, 128> guesses_{};
};

}  // namespace sojourn::detail
