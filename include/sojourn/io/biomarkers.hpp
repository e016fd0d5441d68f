#pragma once
#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/egps/copies.hpp>
#include <sojourn/egps/far_values.hpp>
#include <sojourn/io/biomarker_options.hpp>
#include <sojourn/io/detail/biomarker_columns.hpp>
#include <sojourn/io/detail/biomarker_warnings.hpp>
#include <sojourn/stats/record_source.hpp>

namespace sojourn {

struct Biomarkers {
  egps::Samples samples;
  egps::Outcomes outcomes{};
  std::vector<Index> folds{};
  std::vector<std::string> warnings{};
  std::vector<Index> lines{};  ///< Where each row is in the file.
  std::string source{};        ///< The file's name.

  /// "a.csv, lines 3 and 7".
  [[nodiscard]] std::string places(std::span<const Index> rows) const {
    std::vector<Index> numbers;
    for (const Index row : rows) numbers.push_back(lines[to_size(row)]);
    return source + ", " + numbered("line", std::move(numbers));
  }
};

namespace detail {

/// Makes a row and its copies one subject, in one fold.
inline void join_copies(Biomarkers& table) {
  const egps::Samples& samples = table.samples;
  const std::vector<Index> originals = egps::original_rows(samples);
  const std::vector<Index> copies = egps::indices_where(
      samples.size(), [&](Index row) { return originals[to_size(row)] != row; });
  if (copies.empty()) return;
  table.warnings.push_back(table.places(copies) +
                           ": every measure is the same as in an earlier row, so both are taken "
                           "for one subject's; remove a row that was entered twice");
  if (!table.folds.empty())
    for (const Index row : copies)
      table.folds[to_size(row)] = table.folds[to_size(originals[to_size(row)])];
  table.samples = {samples.measures(), samples.values(), samples.status(), originals};
}

inline void refuse_unnamed_subjects(const Csv& csv, const egps::Samples& samples) {
  for (Index j = 0; const egps::Measure& measure : samples.measures())
    if (egps::detail::marks_subjects(samples, j++))
      refuse(csv.place(-1), ": rows with the same ", in_quotes(measure.name),
             " always have the same status, so they seem to be one subject's; name the column of "
             "subjects (--subject), or name the measures");
}

}  // namespace detail

/// A table with these measures, such as those of saved states. Other columns do not matter.
[[nodiscard]] inline Biomarkers read_biomarkers(const Csv& csv, std::vector<egps::Measure> measures,
                                                const BiomarkerOptions& options) {
  detail::check_ignored(csv, measures, options.ignore);
  std::vector<std::string> warnings;
  std::vector<egps::Status> status(to_size(csv.rows()), egps::Status::unknown);
  if (!options.status.empty())
    status = detail::read_status(csv, csv.column(options.status), options.positive);
  Matrix<> values = detail::measure_values(csv, measures);
  Biomarkers table{.samples = {std::move(measures), std::move(values), std::move(status),
                               detail::read_subjects(csv, options, warnings)}};
  table.warnings = std::move(warnings);
  table.source = csv.source();
  for (Index row = 0; row < csv.rows(); ++row) table.lines.push_back(to_index(csv.line(row)));
  table.outcomes = detail::read_outcomes(csv, table.samples, options, table.warnings);
  if (!options.folds.empty()) table.folds = categories(csv, csv.column(options.folds)).codes;
  if (!options.status.empty() && options.subject.empty() && options.visit.empty() &&
      !table.samples.has_repeats())
    detail::join_copies(table);
  return table;
}

/// A table with one row for each sample. Rows with missing values are kept.
[[nodiscard]] inline Biomarkers read_biomarkers(const Csv& csv,
                                                const BiomarkerOptions& options = {}) {
  Biomarkers table = read_biomarkers(csv, detail::find_measures(csv, options), options);
  if (options.measures.empty() && options.subject.empty() && !table.samples.has_repeats())
    detail::refuse_unnamed_subjects(csv, table.samples);
  detail::warn_of_strays(csv, table.samples, table.warnings);
  detail::warn_of_doubtful_measures(csv, table.samples, table.warnings);
  detail::warn_of_measures_apart(csv, table.samples, table.warnings);
  return table;
}

[[nodiscard]] inline Biomarkers read_biomarkers(const std::filesystem::path& path,
                                                const BiomarkerOptions& options = {}) {
  return read_biomarkers(read_csv(path, options.csv()), options);
}

/// Warnings that name the lines whose values are far outside the range that states learned from.
[[nodiscard]] inline std::vector<std::string> range_warnings(
    const egps::Configuration& configuration, const Biomarkers& table) {
  std::vector<std::string> warnings;
  detail::warn_of_each(far_outside(configuration, table.samples), configuration.measures(),
                       "values far outside the range learned from", warnings,
                       [&](const egps::FarValues& far_values, const egps::Measure& measure) {
                         return text(table.places(far_values.rows), ": ",
                                     in_quotes(measure.label()),
                                     " is far outside the range learned from, ",
                                     far_values.range.least, " to ", far_values.range.greatest,
                                     ", so the state and the risk cannot be trusted; check the "
                                     "units, and write NA for a code that means none");
                       });
  return warnings;
}

}  // namespace sojourn
