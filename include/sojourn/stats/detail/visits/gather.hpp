#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/stats/covariate.hpp>
#include <sojourn/stats/detail/stay_table.hpp>
#include <sojourn/stats/detail/visits/visit_table.hpp>
#include <sojourn/stats/detail/visits/words.hpp>

// Rows as given, put in the order of their subjects and times.
namespace sojourn::detail {

/// The table of the rows, whose readings index the words `written`.
[[nodiscard]] inline VisitTable gather_visits(std::span<const Visit> visits,
                                              std::vector<Covariate> covariates,
                                              RecordSource source, Labels& written) {
  require(!visits.empty(), "there are no visits");
  for (const Covariate& covariate : covariates) check_covariate(covariate, visits.size(), "visits");
  if (source.lines.empty()) {
    source.lines.resize(visits.size());
    std::ranges::iota(source.lines, std::uint32_t{1});
  }
  require(source.lines.size() == visits.size(), "the source has ", source.lines.size(),
          " lines for ", visits.size(), " visits");
  VisitTable given{.source = std::move(source), .covariates = std::move(covariates)};

  Labels ids;
  std::vector<std::vector<Index>> rows_of;
  for (Index row = 0, subject = 0; const auto& [id, time, state, dating, origin] : visits) {
    if (id.empty()) refuse(given.source.place(row), ": the visit has no id");
    if (!std::isfinite(time))
      refuse(given.source.place(row), ": subject '", id,
             "' has a time that is missing or infinite");
    if (!std::isfinite(origin))
      refuse(given.source.place(row), ": subject '", id,
             "' has an origin that is not finite; give 0 for everyone if they are not known");
    if (row == 0 || ids[subject] != id) subject = ids.add(id);
    rows_of.resize(to_size(ids.size()));
    rows_of[to_size(subject)].push_back(row);
    given.rows.push_back({time, state.empty() ? blank_reading : written.add(state), dating});
    if (written.size() > most_visit_readings)
      refuse<LimitError>(given.source.place(row), ": there are more states than the limit of ",
                         most_visit_states, "; is this the column of states?");
    ++row;
  }

  std::vector<Index> subjects = indices_below(ids.size());
  std::ranges::sort(subjects, [&](Index a, Index b) { return id_before(ids[a], ids[b]); });
  VisitTable table = given.emptied();
  table.source.warnings = std::move(given.source.warnings);
  for (const Index subject : subjects) {
    std::vector<Index>& rows = rows_of[to_size(subject)];
    std::ranges::sort(rows, {}, [&](Index row) { return std::pair(given[row].time, row); });
    for (const Index row : rows) table.copy_row(given, row);
    table.end_subject(ids[subject]);
  }
  return table;
}

/// Whether some subject has two values of a covariate.
[[nodiscard]] inline bool changes_within_subjects(const VisitTable& table,
                                                  const std::vector<double>& values) {
  for (Index subject = 0; subject < table.subjects(); ++subject) {
    double known = undefined;
    for (Index row = table.begin(subject); row < table.end(subject); ++row) {
      const double value = values[to_size(row)];
      if (std::isnan(value)) continue;
      if (!std::isnan(known) && value != known) return true;
      known = value;
    }
  }
  return false;
}

/// A blank value is the subject's last one. A covariate that changes in nobody is a trait of the
/// subject, so its value holds for the earlier rows too.
inline void fill_blank_covariates(VisitTable& table) {
  for (Covariate& covariate : table.covariates) {
    std::vector<double>& values = covariate.values;
    const bool changes = changes_within_subjects(table, values);
    std::vector<Index> carried;
    for (Index subject = 0; subject < table.subjects(); ++subject) {
      const Index begin = table.begin(subject), end = table.end(subject);
      for (Index row = begin + 1; row < end; ++row) {
        if (!std::isnan(values[to_size(row)]) || std::isnan(values[to_size(row - 1)])) continue;
        values[to_size(row)] = values[to_size(row - 1)];
        if (changes && row + 1 < end) carried.push_back(row);
      }
      if (!changes)
        std::fill(values.begin() + begin, values.begin() + end - 1, values[to_size(end - 1)]);
    }
    if (!carried.empty())
      table.source.warnings.push_back(
          text(table.source.places(carried), ": '", covariate.name,
               "' is blank, and keeps its value from the visit before"));
  }
}

}  // namespace sojourn::detail
