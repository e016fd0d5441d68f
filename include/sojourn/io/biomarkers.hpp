#pragma once
#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/io/detail/biomarker_measures.hpp>
#include <sojourn/io/detail/biomarker_outcomes.hpp>

namespace sojourn {

/// Names of columns; an empty one is not read. Every column without another use is a measure.
struct BiomarkerOptions {
  std::string status = "status";
  std::string positive{};               ///< The status of type '+', if it is not 1, TRUE or yes.
  std::vector<std::string> measures{};  ///< If given, only these are measures.
  std::vector<std::string> ignore{};
  std::vector<std::string> geno{}, enviro{};  ///< Other measures are pheno.
  std::string time{}, event{};  ///< The follow-up after each sample, and how it ended.
  std::string censored{};       ///< The event that means none, if not 0, FALSE, no or "censored".
  std::map<std::string, std::string> exits{};  ///< Names for the event's codes: {"2", "death"}.
  std::string subtype{};
  std::string subject{};  ///< By default `id`, if its values repeat and it is not ignored.
  std::string visit{};    ///< Orders a subject's rows. By default, falling `time` does.
  std::string folds{};

  [[nodiscard]] CsvOptions csv() const {
    CsvOptions layout{.expected = measures};
    if (!status.empty()) layout.expected = {status};
    return layout;
  }
};

struct Biomarkers {
  egps::Samples samples;
  egps::Outcomes outcomes{};
  std::vector<Index> folds{};
  std::vector<std::string> warnings{};
  std::vector<Index> lines{};  ///< Where each row is in the file.
};

namespace detail {

/// Whether each column is a measure.
[[nodiscard]] inline std::vector<bool> measure_columns(const Csv& csv,
                                                       const BiomarkerOptions& options) {
  require(options.measures.empty() || options.ignore.empty(),
          "give the measures or the columns to ignore, not both");
  const ColumnFinder find(csv);
  std::vector<bool> chosen(to_size(csv.columns()), options.measures.empty());
  for (const std::string& name : options.measures) chosen[to_size(find(name))] = true;
  for (const std::string& name : options.ignore) chosen[to_size(find(name))] = false;
  for (const std::string& name : {options.status, options.time, options.event, options.subtype,
                                  options.subject, options.visit, options.folds}) {
    if (name.empty()) continue;
    const Index column = find(name);
    require(options.measures.empty() || !chosen[to_size(column)], csv.place(-1, column),
            ": the column has another role, so it cannot be a measure");
    chosen[to_size(column)] = false;
  }
  return chosen;
}

/// The status must not be learned from its own bookkeeping.
inline void refuse_bookkeeping(const Csv& csv, const std::vector<bool>& is_measure) {
  constexpr std::array<std::string_view, 7> usual{"id",      "day",  "time",  "event",
                                                  "subtype", "fold", "status"};
  Labels found;
  for (Index j = 0; j < csv.columns(); ++j)
    if (is_measure[to_size(j)] && std::ranges::find(usual, lower_case(csv.name(j))) != usual.end())
      found.add(csv.name(j));
  require(found.size() == 0, csv.place(-1), ": ", found.listed(),
          " may be bookkeeping that gives the status away; give each such column its role, ignore "
          "it, or leave it out of the measures (rename one that is a measure)");
}

[[nodiscard]] inline std::vector<egps::Measure> find_measures(const Csv& csv,
                                                              const BiomarkerOptions& options) {
  const std::vector<bool> is_measure = measure_columns(csv, options);
  refuse_bookkeeping(csv, is_measure);
  const ColumnFinder find(csv);
  std::vector<egps::Role> roles(is_measure.size(), egps::Role::pheno);
  for (const egps::Role role : {egps::Role::geno, egps::Role::enviro}) {
    for (const std::string& name : role == egps::Role::geno ? options.geno : options.enviro) {
      const std::size_t j = to_size(find(name));
      require(is_measure[j] && roles[j] == egps::Role::pheno, csv.place(-1, to_index(j)),
              ": a geno or enviro column must be a measure, and be named once");
      roles[j] = role;
    }
  }
  std::vector<egps::Measure> measures;
  for (Index j = 0; j < csv.columns(); ++j) {
    if (is_measure[to_size(j)]) add_measures(measures, csv, j, roles[to_size(j)]);
    egps::require_within_limits(csv.rows(), std::ssize(measures));
  }
  require(!measures.empty(), csv.place(-1), ": no column is left to be a measure");
  return measures;
}

/// Repeated rows of a subject, taken as independent, would certify chance patterns.
[[nodiscard]] inline std::vector<Index> read_subjects(const Csv& csv,
                                                      const BiomarkerOptions& options,
                                                      std::vector<std::string>& warnings) {
  if (!options.subject.empty()) return categories(csv, csv.column(options.subject)).codes;
  const auto id = csv.find("id");
  if (!id || options.status.empty()) return {};
  Categories ids = categories(csv, *id, {.missing = true, .case_variants = true});
  for (Index fresh = -1; Index & code : ids.codes) code = code < 0 ? fresh-- : code;
  if (std::ranges::count_if(ids.codes, [](Index code) { return code >= 0; }) == ids.levels.size())
    return {};
  const bool ignored = std::ranges::any_of(
      options.ignore, [&](const std::string& name) { return csv.find(name) == id; });
  warnings.push_back(
      text("the values of ", in_quotes(csv.name(*id)), " repeat, ",
           ignored ? "but it is ignored: if they are subjects, certification is not valid without "
                     "--subject"
                   : "so they are taken for subjects"));
  return ignored ? std::vector<Index>() : std::move(ids.codes);
}

/// A row whose value lies beyond all others by 50 times their range, as a code such as 99999 does.
/// `way` is 1 to look above them, and -1 below.
[[nodiscard]] inline std::optional<Index> stray_row(const Matrix<>& values, Index column,
                                                    double way) {
  Index farthest = 0;
  double top = -infinity, next = -infinity, bottom = infinity;
  for (Index row = 0; row < values.rows(); ++row) {
    const double value = way * values(row, column);
    if (value > top) {
      next = std::exchange(top, value);
      farthest = row;
    } else if (value < top) {
      next = std::max(next, value);
    }
    bottom = std::min(bottom, value);
  }
  return next > bottom && top - next > 50 * (next - bottom) ? std::optional(farthest)
                                                            : std::nullopt;
}

/// One such value flattens every slope along its measure.
inline void warn_of_strays(const Csv& csv, Biomarkers& table) {
  constexpr std::size_t most = 5;
  for (Index j = 0; const egps::Measure& measure : table.samples.measures()) {
    for (const double way : {1.0, -1.0})
      if (const auto row = stray_row(table.samples.values(), j, way);
          row && table.warnings.size() < most)
        table.warnings.push_back(
            text(csv.place(*row, csv.column(measure.name)), ": ", table.samples.values()(*row, j),
                 " dwarfs the other values; if it is a code for none, write NA"));
    ++j;
  }
}

[[nodiscard]] inline egps::Outcomes read_outcomes(const Csv& csv, const egps::Samples& samples,
                                                  const BiomarkerOptions& options) {
  require(options.time.empty() == options.event.empty(), "a time needs an event, and the reverse");
  egps::Outcomes outcomes;
  if (!options.time.empty())
    read_follow_up(csv, csv.column(options.time), csv.column(options.event), options.censored,
                   options.exits, outcomes);
  if (!options.subtype.empty()) {
    Categories subtypes = sorted_categories(csv, csv.column(options.subtype), egps::most_subtypes);
    outcomes.subtype = std::move(subtypes.codes);
    outcomes.subtypes = std::move(subtypes.levels);
  }
  if (!options.visit.empty()) {
    const Index column = csv.column(options.visit);
    for (const double when : numbers(csv, column)) outcomes.visit.push_back(when);
    if (const Index row = first_unordered_visit(samples, outcomes.visit); row >= 0)
      refuse(csv.place(row, column), ": the subject already has a visit at this time");
  } else if (samples.has_repeats()) {
    for (const egps::FollowUp& record : outcomes.follow_up) outcomes.visit.push_back(-record.time);
    if (first_unordered_visit(samples, outcomes.visit) >= 0) outcomes.visit.clear();
  }
  return outcomes;
}

}  // namespace detail

/// A table with these measures, such as those of saved states. Other columns do not matter.
[[nodiscard]] inline Biomarkers read_biomarkers(const Csv& csv, std::vector<egps::Measure> measures,
                                                const BiomarkerOptions& options) {
  std::vector<std::string> warnings;
  std::vector<egps::Status> status(to_size(csv.rows()), egps::Status::unknown);
  if (!options.status.empty())
    status = detail::read_status(csv, csv.column(options.status), options.positive);
  Matrix<> values = detail::measure_values(csv, measures);
  Biomarkers table{.samples = {std::move(measures), std::move(values), std::move(status),
                               detail::read_subjects(csv, options, warnings)}};
  table.warnings = std::move(warnings);
  for (Index row = 0; row < csv.rows(); ++row) table.lines.push_back(to_index(csv.line(row)));
  table.outcomes = detail::read_outcomes(csv, table.samples, options);
  if (!options.folds.empty()) table.folds = categories(csv, csv.column(options.folds)).codes;
  return table;
}

/// A table with one row for each sample. Rows with missing values are kept,
/// for the learner to count.
[[nodiscard]] inline Biomarkers read_biomarkers(const Csv& csv,
                                                const BiomarkerOptions& options = {}) {
  Biomarkers table = read_biomarkers(csv, detail::find_measures(csv, options), options);
  if (constexpr Index enough = 30; csv.rows() >= enough) detail::warn_of_strays(csv, table);
  return table;
}

[[nodiscard]] inline Biomarkers read_biomarkers(const std::filesystem::path& path,
                                                const BiomarkerOptions& options = {}) {
  return read_biomarkers(read_csv(path, options.csv()), options);
}

}  // namespace sojourn
