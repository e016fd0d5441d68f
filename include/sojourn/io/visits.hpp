#pragma once
#include <filesystem>

#include <sojourn/io/csv.hpp>
#include <sojourn/io/detail/visits/visits_reader.hpp>
#include <sojourn/io/visits_options.hpp>
#include <sojourn/stats/visits.hpp>

namespace sojourn {

/// Visits from one row for each subject and time (id,time,state), in any order. Dates count from
/// each subject's first visit.
[[nodiscard]] inline Visits read_visits(const Csv& csv, const VisitsFileOptions& options = {}) {
  return detail::VisitsReader(csv, options).read();
}

[[nodiscard]] inline Visits read_visits(const std::filesystem::path& path,
                                        const VisitsFileOptions& options = {}) {
  return read_visits(read_csv(path, options.csv()), options);
}

}  // namespace sojourn
