#pragma once
#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/io/columns.hpp>
#include <sojourn/markov/sequences.hpp>

namespace sojourn {

struct SequencesOptions {
  std::string id = "id";
  std::string step = "step";
  std::string state = "state";
  bool consecutive = false;  ///< Count each row to the next as one step, however far apart.
};

struct ObservedSequences {
  Sequences sequences{};  ///< A subject's path is broken at each gap.
  Index subjects = 0;
  double spacing = 1;  ///< The length of a step: the least difference within a subject.
  Index gaps = 0;      ///< Differences of more than one step, across which nothing is counted.
};

namespace detail {

/// Puts the levels in numeric order if all are numbers.
inline void sort_numeric_levels(Categories& column) {
  std::vector<std::pair<double, Index>> order;
  for (const auto& level : column.levels) {
    const auto value = parse_number(level);
    if (!value) return;
    order.emplace_back(*value, std::ssize(order));
  }
  std::sort(order.begin(), order.end());
  Labels sorted;
  std::vector<Index> places(order.size());
  for (const auto& entry : order)
    places[to_size(entry.second)] = sorted.add(column.levels[entry.second]);
  for (Index& code : column.codes) code = places[to_size(code)];
  column.levels = std::move(sorted);
}

/// The rows, subject by subject and in the order of their steps.
[[nodiscard]] inline std::vector<std::vector<Index>> rows_by_subject(const Categories& ids,
                                                                     const Vector<>& steps) {
  std::vector<std::vector<Index>> subjects(to_size(ids.levels.size()));
  for (Index row = 0; row < steps.size(); ++row)
    subjects[to_size(ids.codes[to_size(row)])].push_back(row);
  const auto earlier = [&](Index a, Index b) {
    return std::pair(steps[a], a) < std::pair(steps[b], b);
  };
  for (auto& rows : subjects)
    if (!std::is_sorted(rows.begin(), rows.end(), earlier))
      std::sort(rows.begin(), rows.end(), earlier);
  return subjects;
}

}  // namespace detail

/// One row for each subject and step, in any order.
[[nodiscard]] inline ObservedSequences read_sequences(const Csv& csv,
                                                      const SequencesOptions& options = {}) {
  const Categories ids = categories(csv, csv.column(options.id, "name the column of subjects"));
  const Index step_column = csv.column(options.step, "name the column of steps");
  const Vector<> steps = numbers(csv, step_column);
  Categories states = categories(csv, csv.column(options.state, "name the column of states"));
  detail::sort_numeric_levels(states);
  const auto subjects = detail::rows_by_subject(ids, steps);

  double spacing = infinity;
  for (const auto& rows : subjects)
    for (std::size_t k = 1; k < rows.size(); ++k) {
      spacing = std::min(spacing, steps[rows[k]] - steps[rows[k - 1]]);
      if (spacing == 0)
        refuse(csv.place(rows[k], step_column), ": ",
               in_quotes(ids.levels[ids.codes[to_size(rows[k])]]),
               " already has this step, on line ", csv.line(rows[k - 1]));
    }

  ObservedSequences observed{.sequences = {.states = std::move(states.levels)},
                             .subjects = std::ssize(subjects),
                             .spacing = options.consecutive || spacing == infinity ? 1 : spacing};
  auto& paths = observed.sequences.paths;
  for (const auto& rows : subjects)
    for (std::size_t k = 0; k < rows.size(); ++k) {
      // Steps such as twelfths of a year are written rounded.
      const bool gap =
          k > 0 && !options.consecutive && steps[rows[k]] - steps[rows[k - 1]] > 1.2 * spacing;
      observed.gaps += gap ? 1 : 0;
      if (k == 0 || gap) paths.emplace_back();
      paths.back().push_back(states.codes[to_size(rows[k])]);
    }
  const Index pairs = csv.rows() - observed.subjects;
  require(2 * observed.gaps <= pairs, csv.place(-1, step_column),
          ": the steps are uneven: ", observed.gaps, " of ", pairs,
          " differences exceed the least, ", spacing,
          "; number the steps, or ask for consecutive rows to count as one step (consecutive)");
  return observed;
}

[[nodiscard]] inline ObservedSequences read_sequences(const std::filesystem::path& path,
                                                      const SequencesOptions& options = {}) {
  return read_sequences(read_csv(path, {.expected = {options.id, options.step, options.state}}),
                        options);
}

}  // namespace sojourn
