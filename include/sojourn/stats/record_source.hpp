#pragma once
#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

/// "line 3", "lines 3 and 7", or "lines 3, 7, 8, 9, 12 and 40 more", for a `noun` such as "line".
[[nodiscard]] inline std::string numbered(std::string_view noun, std::vector<Index> numbers) {
  constexpr std::size_t most = 5;
  detail::sort_distinct(numbers);
  std::string list = text(noun, numbers.size() == 1 ? " " : "s ");
  for (std::size_t i = 0; i < std::min(numbers.size(), most); ++i)
    list += text(i == 0 ? "" : i + 1 == numbers.size() ? " and " : ", ", numbers[i]);
  return numbers.size() > most ? text(list, " and ", numbers.size() - most, " more") : list;
}

/// Where some records came from, so that a message about them can name their lines.
struct RecordSource {
  std::string name{};                   ///< The file; empty for records that were made in memory.
  std::vector<std::uint32_t> lines{};   ///< Of each record.
  std::vector<std::string> warnings{};  ///< What the reader would have the user check.

  /// "a.csv, lines 3 and 7", or without a file "records 2 and 6". Records count from 0.
  [[nodiscard]] std::string places(std::span<const Index> records) const {
    std::vector<Index> numbers;
    for (const Index record : records)
      numbers.push_back(lines.empty() ? record + 1 : Index{lines[to_size(record)]});
    return name.empty() ? numbered("record", numbers) : name + ", " + numbered("line", numbers);
  }
  [[nodiscard]] std::string place(Index record) const { return places({&record, 1}); }
};

}  // namespace sojourn
