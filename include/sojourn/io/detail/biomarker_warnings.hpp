#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/egps/far_values.hpp>
#include <sojourn/egps/outcomes.hpp>
#include <sojourn/io/biomarker_options.hpp>
#include <sojourn/io/fields.hpp>

// What the user of a table of biomarkers should check.
namespace sojourn::detail {

/// Adds `describe`'s warning for each of the first measures in `found`, and one that names the
/// rest.
template <std::invocable<const egps::FarValues&, const egps::Measure&> Describe>
void warn_of_each(std::span<const egps::FarValues> found,
                  const std::vector<egps::Measure>& measures, std::string_view what,
                  std::vector<std::string>& warnings, const Describe& describe) {
  constexpr std::size_t most = 10;
  Labels rest;
  for (std::size_t k = 0; const egps::FarValues& values : found) {
    const egps::Measure& measure = measures[to_size(values.measure)];
    if (k++ < most)
      warnings.push_back(describe(values, measure));
    else
      rest.add(measure.label());
  }
  if (rest.size() > 0) warnings.push_back(text("there are also ", what, " in ", rest.listed()));
}

inline void warn_of_strays(const Csv& csv, const egps::Samples& samples,
                           std::vector<std::string>& warnings) {
  const egps::Strays strays = find_strays(samples);
  warn_of_each(strays.measures, samples.measures(), "values far outside the others", warnings,
               [&](const egps::FarValues& values, const egps::Measure& measure) {
                 return text(csv.places(values.rows), ", column ", in_quotes(measure.name), ": ",
                             samples.values()(values.rows.front(), values.measure),
                             " is far outside the other values, ", values.range.least, " to ",
                             values.range.greatest, ", so learning takes each such value as ",
                             strays.clamped ? "the nearer of those" : "missing",
                             "; if it is real, take logarithms");
               });
}

/// Of measures that cannot be learned from, and of categories that may mean none.
inline void warn_of_doubtful_measures(const Csv& csv, const egps::Samples& samples,
                                      std::vector<std::string>& warnings) {
  const std::vector<Index> rows = usable_rows(samples);
  Labels constant;
  Labels doubtful;
  for (Index j = 0; const egps::Measure& measure : samples.measures()) {
    const auto values = samples.values().col(j++);
    const auto known = std::ranges::find_if(rows, [&](Index i) { return !std::isnan(values[i]); });
    if (rows.size() > 1 && std::all_of(known, rows.end(), [&](Index i) {
          return std::isnan(values[i]) || values[i] == values[*known];
        }))
      constant.add(measure.label());
    for (const std::string& category : measure.categories)
      if (may_be_missing(category)) doubtful.add(measure.name + "=" + category);
  }
  if (constant.size() > 0)
    warnings.push_back(text(csv.place(-1), ": nothing is learned from ", constant.listed(),
                            ", unless from blanks, since no usable row has another value"));
  if (doubtful.size() > 0)
    warnings.push_back(text(csv.place(-1), ": the categories include ", doubtful.listed(),
                            "; write NA where a value is missing"));
}

inline void warn_of_follow_up(const Csv& csv, const BiomarkerOptions& options,
                              const egps::Outcomes& outcomes, std::vector<std::string>& warnings) {
  if (outcomes.exits.size() > std::max<Index>(1, std::ssize(options.exits)))
    warnings.push_back(text(csv.place(-1, csv.column(options.event)), ": ", outcomes.exits.listed(),
                            " all count as events; name them with --exits if that is meant"));
  Vector<> times(csv.rows());
  for (Index row = 0; const egps::FollowUp& record : outcomes.follow_up) times[row++] = record.time;
  const LearnedRange range = learned_range(times);
  const auto warn = [&](const std::vector<Index>& rows, std::string_view words) {
    if (!rows.empty()) warnings.push_back(text(csv.places(rows), ": ", words));
  };
  warn(egps::indices_where(csv.rows(), [&](Index i) { return std::isnan(times[i]); }),
       "the time or the event is missing, so survival is analysed without the row");
  warn(egps::indices_where(csv.rows(), [&](Index i) { return times[i] > range.greatest; }),
       "the time of follow-up is far beyond the others; if it is a code for none, write NA");
}

/// As after a change of assay. Such measures are taken as unrelated, which is all that can be done.
inline void warn_of_measures_apart(const Csv& csv, const egps::Samples& samples,
                                   std::vector<std::string>& warnings) {
  constexpr double few = 20, many = 100;
  const Matrix<>& values = samples.values();
  if (values.cols() > egps::Population::most_correlated || !values.hasNaN()) return;
  const Matrix<> together = gram(Matrix<>((!values.array().isNaN()).cast<double>()));
  for (Index a = 0; a < values.cols(); ++a)
    for (Index b = 0; b < a; ++b) {
      if (together(a, b) >= few || std::min(together(a, a), together(b, b)) < many) continue;
      warnings.push_back(
          text(csv.source(), ": ", together(a, b), " rows have both ",
               in_quotes(samples.measures()[to_size(b)].name), " and ",
               in_quotes(samples.measures()[to_size(a)].name),
               ", so a patient who has both may have the same ",
               "evidence counted twice; if they measure one thing, make them one column"));
      return;
    }
}

}  // namespace sojourn::detail
