#pragma once
#include <span>
#include <string>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/histories.hpp>
#include <sojourn/stats/record_source.hpp>
#include <sojourn/stats/visit_records.hpp>

namespace sojourn::detail {

inline constexpr Index most_visit_states = 50;
inline constexpr Index most_visit_readings = 200;

/// The states, and the sets of them that rows may record.
struct VisitWords {
  Labels states{};
  Labels readings{};                          ///< The states, and then the sets.
  std::vector<std::vector<Index>> members{};  ///< Of each reading, in order.
  std::vector<bool> exact{}, final{};         ///< For each state.

  [[nodiscard]] bool is_state(Index reading) const {
    return reading >= 0 && reading < states.size();
  }

  [[nodiscard]] std::vector<Index> living() const {
    std::vector<Index> all = indices_below(states.size());
    std::erase_if(all, [&](Index state) { return final[to_size(state)]; });
    return all;
  }
};

/// Rows by subject and time. The source's lines and the covariates' values go with the rows.
struct VisitTable {
  VisitWords words{};
  RecordSource source{};
  std::vector<std::string> ids{};
  std::vector<Index> first{0};  ///< The first row of each subject, and then the end.
  std::vector<VisitRow> rows{};
  std::vector<Covariate> covariates{};
  /// If that is in doubt, for how long after each subject's last row a death may have been
  /// reported. A negative time says that the last row was added, and may be untrue.
  std::vector<double> overruns{};

  [[nodiscard]] Index subjects() const { return std::ssize(ids); }
  [[nodiscard]] Index begin(Index subject) const { return first[to_size(subject)]; }
  [[nodiscard]] Index end(Index subject) const { return first[to_size(subject + 1)]; }
  [[nodiscard]] VisitRow& operator[](Index row) { return rows[to_size(row)]; }
  [[nodiscard]] const VisitRow& operator[](Index row) const { return rows[to_size(row)]; }

  /// A table with the same words and columns, and no rows.
  [[nodiscard]] VisitTable emptied() const {
    VisitTable table{.words = words, .source = {.name = source.name}};
    for (const Covariate& covariate : covariates)
      table.covariates.push_back({.name = covariate.name, .levels = covariate.levels});
    return table;
  }

  void copy_row(const VisitTable& other, Index row) {
    rows.push_back(other[row]);
    source.lines.push_back(other.source.lines[to_size(row)]);
    for (std::size_t c = 0; c < covariates.size(); ++c)
      covariates[c].values.push_back(other.covariates[c].values[to_size(row)]);
  }

  /// Gives the rows that were copied since the last call to a subject.
  void end_subject(const std::string& id) {
    if (first.back() == std::ssize(rows)) return;
    ids.push_back(id);
    first.push_back(std::ssize(rows));
  }

  template <Printable... Parts>
  [[noreturn]] void refuse_rows(Index subject, const std::vector<Index>& at,
                                const Parts&... parts) const {
    refuse(source.places(at), ": subject '", ids[to_size(subject)], "' ", parts...);
  }
};

}  // namespace sojourn::detail
