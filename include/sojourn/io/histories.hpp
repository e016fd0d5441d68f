#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include <sojourn/core/error.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/histories_reader.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn {
namespace detail {

/// In a file that shows no censoring, other conventions for it would pass for events.
inline void refuse_hidden_censoring(const Histories& cohort, const RecordPlace& place) {
  const auto zero = cohort.states().find("0");
  std::optional<Index> to_zero, last_loop;
  bool leaves_zero = false, loops_on = false;
  for (Index subject = 0; subject < cohort.subjects(); ++subject)
    for (const Stay& stay : cohort.stays(subject)) {
      const bool last = &stay == &cohort.stays(subject).back();
      if (stay.to == zero && !to_zero) to_zero = stay.record;
      if (stay.to == stay.from && last && !last_loop) last_loop = stay.record;
      leaves_zero |= stay.from == zero;
      loops_on |= stay.to == stay.from && !last;
    }
  constexpr auto advice =
      " may mean censored; if so leave 'to' empty, and if not state the code for censoring";
  if (to_zero && !leaves_zero) refuse(place(*to_zero), ": a move to '0'", advice);
  if (last_loop && !loops_on)
    refuse(place(*last_loop), ": a last move from a state to itself", advice);
}

}  // namespace detail

/// Histories from one row for each stay (id,from,to,entry,exit), or from mstate's long form.
[[nodiscard]] inline Histories read_histories(Csv csv, const HistoriesOptions& options = {}) {
  const std::string source = csv.source();
  detail::LoadedRecords loaded = detail::HistoriesReader(std::move(csv), options).load();
  const RecordPlace place = [&](Index record) {
    return text(source, ", line ", loaded.lines[to_size(record)]);
  };
  Histories cohort(std::move(loaded.table), loaded.lines.size(), std::move(loaded.covariates),
                   place, options.late_entry);
  if (!loaded.shows_censoring) detail::refuse_hidden_censoring(cohort, place);
  return cohort;
}

[[nodiscard]] inline Histories read_histories(const std::filesystem::path& path,
                                              const HistoriesOptions& options = {}) {
  return read_histories(read_csv(path, options.csv()), options);
}

}  // namespace sojourn
