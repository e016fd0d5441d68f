#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include <sojourn/core/error.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/detail/hidden_censoring.hpp>
#include <sojourn/io/histories_reader.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn {

/// Histories from one row for each stay (id,from,to,entry,exit), or from mstate's long form.
[[nodiscard]] inline Histories read_histories(Csv csv, const HistoriesOptions& options = {}) {
  detail::LoadedRecords loaded = detail::HistoriesReader(std::move(csv), options).load();
  const RecordSource source = loaded.table.source;
  const RecordPlace place = [&](Index record) { return source.place(record); };
  Histories cohort(std::move(loaded.table), source.lines.size(), std::move(loaded.covariates),
                   place, options.late_entry);
  detail::check_absorbing(cohort, options.absorbing);
  if (!options.denies_censoring())
    detail::refuse_hidden_censoring(cohort, loaded.shows_censoring, options.absorbing);
  return cohort;
}

[[nodiscard]] inline Histories read_histories(const std::filesystem::path& path,
                                              const HistoriesOptions& options = {}) {
  return read_histories(read_csv(path, options.csv()), options);
}

}  // namespace sojourn
