#pragma once
#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/io/biomarker_options.hpp>
#include <sojourn/io/detail/biomarker_follow_up.hpp>
#include <sojourn/io/detail/biomarker_measures.hpp>
#include <sojourn/io/detail/biomarker_outcomes.hpp>
#include <sojourn/io/detail/biomarker_warnings.hpp>
#include <sojourn/io/detail/subject_names.hpp>
#include <sojourn/io/detail/tables/bookkeeping.hpp>

// Gives each column of a table of biomarkers the use that the options name.
namespace sojourn::detail {

/// A column that seems to say whose each row is.
struct Identifiers {
  Index column = 0;
  std::vector<Index> codes{};  ///< Each blank has its own.
  Index subjects = 0;
  bool ignored = false;
};

/// By its name. But a `patient` or a `PID` of two values is a diagnosis.
[[nodiscard]] inline std::optional<Identifiers> identifiers(const Csv& csv, Index column) {
  if (!is_named_as_subject(csv.name(column))) return {};
  Categories ids = categories(csv, column, {.missing = true, .case_variants = true});
  if (ids.levels.size() <= 2 && lower_case(csv.name(column)) != "id") return {};
  Index subjects = ids.levels.size();
  for (Index& code : ids.codes) code = code < 0 ? subjects++ : code;
  return Identifiers{.column = column, .codes = std::move(ids.codes), .subjects = subjects};
}

/// If no subject is given: of the identifiers that repeat, that with the fewest subjects. One that
/// is ignored comes last.
[[nodiscard]] inline std::optional<Identifiers> repeated_identifiers(
    const Csv& csv, const BiomarkerOptions& options) {
  std::optional<Identifiers> best;
  for (Index j = 0; j < csv.columns() && options.subject.empty(); ++j) {
    std::optional<Identifiers> ids = identifiers(csv, j);
    if (!ids || ids->subjects == csv.rows()) continue;
    ids->ignored = std::ranges::any_of(
        options.ignore, [&](const std::string& name) { return csv.find(name) == j; });
    if (!best || std::pair(ids->ignored, ids->subjects) < std::pair(best->ignored, best->subjects))
      best = std::move(ids);
  }
  return best;
}

/// Whether each column is a measure.
[[nodiscard]] inline std::vector<bool> measure_columns(const Csv& csv,
                                                       const BiomarkerOptions& options) {
  require(options.measures.empty() || options.ignore.empty(),
          "give the measures or the columns to ignore, not both");
  const ColumnFinder find(csv);
  std::vector<bool> chosen(to_size(csv.columns()), options.measures.empty());
  if (const auto ids = repeated_identifiers(csv, options)) chosen[to_size(ids->column)] = false;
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
  constexpr std::array<std::string_view, 6> usual{"day",     "time", "event",
                                                  "subtype", "fold", "status"};
  Labels found;
  for (Index j = 0; j < csv.columns(); ++j)
    if (is_measure[to_size(j)] &&
        (std::ranges::contains(usual, lower_case(csv.name(j))) ||
         words_of_name(csv.name(j)).back() == "id" || identifiers(csv, j)))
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
  std::optional<Identifiers> ids = repeated_identifiers(csv, options);
  if (!ids || options.status.empty()) return {};
  warnings.push_back(text(
      "the values of ", in_quotes(csv.name(ids->column)), " repeat, ",
      ids->ignored ? "but it is ignored: if they are subjects, certification is not valid without "
                     "--subject"
                   : "so they are taken for subjects"));
  return ids->ignored ? std::vector<Index>() : std::move(ids->codes);
}

/// A column to ignore must exist, and cannot be one that the measures need.
inline void check_ignored(const Csv& csv, const std::vector<egps::Measure>& measures,
                          const std::vector<std::string>& ignore) {
  if (ignore.empty()) return;
  const ColumnFinder find(csv);
  std::vector<bool> ignored(to_size(csv.columns()));
  for (const std::string& name : ignore) ignored[to_size(find(name))] = true;
  for (const egps::Measure& measure : measures)
    if (const Index column = find(measure.name); ignored[to_size(column)])
      refuse(csv.place(-1, column), ": the states use this column, so it cannot be ignored");
}

[[nodiscard]] inline egps::Outcomes read_outcomes(const Csv& csv, const egps::Samples& samples,
                                                  const BiomarkerOptions& options,
                                                  std::vector<std::string>& warnings) {
  require(options.time.empty() == options.event.empty(), "a time needs an event, and the reverse");
  egps::Outcomes outcomes;
  require(!options.event.empty() || (options.censored.empty() && options.exits.empty()),
          "codes of events need a column of events");
  if (!options.time.empty())
    read_follow_up(csv, csv.column(options.time), csv.column(options.event), options.censored,
                   options.exits, outcomes);
  if (!options.subtype.empty()) {
    Categories subtypes = sorted_categories(csv, csv.column(options.subtype), egps::most_subtypes);
    outcomes.subtype = std::move(subtypes.codes);
    outcomes.subtypes = std::move(subtypes.levels);
  }
  if (!options.visit.empty()) {
    require(!options.subject.empty() || samples.has_repeats(),
            "visits need a column of subjects (--subject)");
    const Index column = csv.column(options.visit);
    for (const double when : numbers(csv, column)) outcomes.visit.push_back(when);
    if (const Index row = first_unordered_visit(samples, outcomes.visit); row >= 0)
      refuse(csv.place(row, column), ": the subject already has a visit at this time");
  } else if (samples.has_repeats()) {
    for (const egps::FollowUp& record : outcomes.follow_up) outcomes.visit.push_back(-record.time);
    if (const Index row = first_unordered_visit(samples, outcomes.visit); row >= 0) {
      outcomes.visit.clear();
      warnings.push_back(csv.place(row) +
                         ": the time does not order this subject's rows, so there is no staging, "
                         "and each subject's first row is taken for its first visit; give --visit");
    }
  }
  if (outcomes.follow_up.empty()) return outcomes;
  settle_blank_events(samples, outcomes);
  warn_of_follow_up(csv, options, outcomes, warnings);
  if (samples.has_repeats())
    RepeatedFollowUp(samples, outcomes).settle(csv, !options.visit.empty(), warnings);
  return outcomes;
}

}  // namespace sojourn::detail
