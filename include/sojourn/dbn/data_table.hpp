#pragma once
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::dbn {

/// A column that becomes a node. It holds categories or numbers.
struct Variable {
  static constexpr std::uint8_t missing = 255;
  static constexpr Index most_levels = 100;

  std::string name{};
  Labels levels{};                    ///< Empty for numbers.
  std::vector<std::uint8_t> codes{};  ///< For each row, an index into `levels`, or `missing`.
  std::vector<double> numbers{};      ///< For each row; `undefined` where missing.
  bool ordered = false;               ///< The levels run from the least to the greatest.

  [[nodiscard]] static Variable of_numbers(std::string name, std::vector<double> numbers) {
    return {.name = std::move(name), .numbers = std::move(numbers)};
  }

  /// An empty text is missing.
  [[nodiscard]] static Variable of_categories(std::string name,
                                              const std::vector<std::string>& values) {
    Variable variable{.name = std::move(name)};
    for (const std::string& value : values) {
      const Index code = value.empty() ? missing : variable.levels.add(value);
      require<LimitError>(variable.levels.size() <= most_levels, "'", variable.name,
                          "' has more than ", most_levels, " categories");
      variable.codes.push_back(static_cast<std::uint8_t>(code));
    }
    return variable;
  }

  [[nodiscard]] bool is_numeric() const { return codes.empty(); }
  [[nodiscard]] std::size_t size() const { return is_numeric() ? numbers.size() : codes.size(); }

  /// A row's number, or the index of its category; `undefined` if it is missing.
  [[nodiscard]] double value(std::size_t row) const {
    if (is_numeric()) return numbers[row];
    return codes[row] == missing ? undefined : codes[row];
  }
};

/// How and when each subject's follow-up ended. It becomes a node whose first state is "none", and
/// whose other states, the exits, are never left.
struct Outcome {
  static constexpr Index censored = -1;

  std::string name = "outcome";
  Labels exits{};
  std::vector<double> end{};  ///< For each subject, on the clock of the visits.
  std::vector<Index> exit{};  ///< For each subject, an index into `exits`, or `censored`.
};

/// What a network is learned from: independent cases, or subjects' visits in any order.
struct DataTable {
  std::vector<Variable> variables{};
  std::vector<Index> subject{};  ///< For each row, counting from 0. Empty for cases.
  std::vector<double> time{};    ///< For each row. Empty for cases.
  std::optional<Outcome> outcome{};
  /// Each row holds until the subject's next, as in a table of (start, stop] intervals. Otherwise
  /// it tells only of its own time.
  bool intervals = false;

  [[nodiscard]] std::size_t rows() const { return variables.empty() ? 0 : variables[0].size(); }
  [[nodiscard]] bool has_visits() const { return !subject.empty(); }
};

}  // namespace sojourn::dbn
