#pragma once
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/io/csv.hpp>
#include <sojourn/io/detail/histories/hidden_censoring.hpp>
#include <sojourn/io/detail/histories/reader.hpp>
#include <sojourn/io/histories_options.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn {

/// Histories from one row for each stay (id,from,to,entry,exit), from mstate's long form, from
/// survival's rows without `from`, or from one row for each subject.
[[nodiscard]] inline Histories read_histories(Csv csv, const HistoriesOptions& options = {}) {
  detail::LoadedRecords loaded = detail::load_records(Csv(std::move(csv)), options);
  Histories cohort = detail::HistoriesMaker::make(std::move(loaded.table),
                                                  std::move(loaded.covariates), options.late_entry);
  std::vector<std::string> absorbing = options.absorbing;
  for (std::string& name : absorbing) name = normalised(name);
  detail::check_absorbing(cohort, absorbing);
  if (!options.denies_censoring() && options.events.empty())
    detail::refuse_hidden_censoring(cohort, loaded.shows_censoring, loaded.has_from, absorbing);
  return cohort;
}

[[nodiscard]] inline Histories read_histories(const std::filesystem::path& path,
                                              const HistoriesOptions& options = {}) {
  return read_histories(read_csv(path, options.csv()), options);
}

}  // namespace sojourn
