#pragma once
#include <algorithm>
#include <cmath>
#include <iomanip>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/decimals.hpp>

namespace sojourn::egps {

/// The measures that a face uses, those that move it most first.
[[nodiscard]] inline std::vector<Index> measures_of(const Configuration& configuration,
                                                    const Face& face) {
  const Index used = detail::nonzeros(face.normal);
  require(face.normal.size() == configuration.scales().size() && used > 0,
          "the face is not over these states' measures");
  const auto scales = configuration.scales().array();
  return detail::largest_entries((face.normal.array() * (scales > 0).select(scales, 1.0)).matrix(),
                                 used);
}

/// What a face or the trend weighs: "age", "[sex=m]", "ln(bili)" or "ln(pgr + 1)".
[[nodiscard]] inline std::string term_name(const Measure& measure) {
  if (!measure.category.empty()) return "[" + measure.label() + "]";
  if (!measure.is_logarithmic()) return measure.name;
  const double shift = measure.log.shift;
  return "ln(" + measure.name + (shift == 0 ? "" : " + " + detail::in_full(shift)) + ")";
}

/// For a face in one measure, the value at which it cuts, in that measure's own units.
[[nodiscard]] inline double threshold_of(const Configuration& configuration, const Face& face) {
  const std::vector<Index> used = measures_of(configuration, face);
  require(used.size() == 1, "only a face in one measure has a threshold in its units");
  const Measure& measure = configuration.measures()[to_size(used[0])];
  const double scaled = face.offset / face.normal[used[0]] + 0.0;
  if (!measure.is_logarithmic()) return scaled;
  // The exponential gives a round number back only to within its last bits.
  const double value = measure.in_units(scaled);
  for (int digits = 0; digits < std::numeric_limits<double>::digits10; ++digits) {
    const double round = digits == 0 ? measure.log.floor : detail::to_digits(value, digits);
    if (std::abs(measure.log(round) - scaled) <= face.tolerance) return round;
  }
  return value;
}

namespace detail {

/// A number of a face: in full if the face is exact, and else to about a thousandth of its spread.
[[nodiscard]] inline std::string written(const Face& face, double number) {
  if (face.is_exact()) return in_full(number);
  const double decades = std::log10(1 + std::abs(face.offset) / face.spread);
  return text(std::setprecision(4 + static_cast<int>(std::min(decades, 13.0))), number + 0.0);
}

/// " + 2 a - 3 b": the face's weights over `unit`, for the first `most` of the measures `used`.
[[nodiscard]] inline std::string terms(const Configuration& configuration, const Face& face,
                                       std::span<const Index> used, double unit, Index most) {
  const Index shown = std::clamp<Index>(most, 0, std::ssize(used));
  std::string words;
  for (const Index j : used.first(to_size(shown))) {
    const double weight = face.normal[j] / unit;
    words += weight < 0 ? " - " : " + ";
    if (std::abs(weight) != 1) words += written(face, std::abs(weight)) + " ";
    words += term_name(configuration.measures()[to_size(j)]);
  }
  const Index rest = std::ssize(used) - shown;
  return rest == 0 ? words : words + text(" + (", rest, rest == 1 ? " more term)" : " more terms)");
}

/// " is a", " is one of a, b" or " is none of a, b", if a face only parts one column's categories.
[[nodiscard]] inline std::string chosen_categories(const Configuration& configuration,
                                                   const Face& face, std::vector<Index> used) {
  std::ranges::sort(used);
  const std::string& column = configuration.measures()[to_size(used.front())].name;
  const bool admits_others = face.admits(0);
  std::string names;
  Index count = 0;
  for (const Index j : used) {
    const Measure& measure = configuration.measures()[to_size(j)];
    if (measure.name != column || measure.category.empty()) return "";
    if (face.admits(face.normal[j]) != admits_others)
      names += (count++ == 0 ? "" : ", ") + measure.category;
  }
  if (count == 0) return "";
  if (count == 1) return (admits_others ? " is not " : " is ") + names;
  return (admits_others ? " is none of " : " is one of ") + names;
}

}  // namespace detail

/// The two sides of a rule, such as "nodes - 0.13 pgr" and " >= 6.6".
struct RuleSides {
  std::string sum;
  std::string bound;
};

[[nodiscard]] inline RuleSides rule_sides(const Configuration& configuration, const Face& face,
                                          Index most_terms = most_measures) {
  std::vector<Index> used = measures_of(configuration, face);
  // An exact face leads with a weight of 1, so that no division spoils its numbers.
  const auto unit =
      std::ranges::find_if(used, [&](Index j) { return std::abs(face.normal[j]) == 1; });
  if (face.is_exact() && unit != used.end()) std::rotate(used.begin(), unit, unit + 1);
  const Measure& first = configuration.measures()[to_size(used.front())];
  const double lead = face.normal[used.front()];
  const std::string sign = text(lead > 0 ? " <" : " >", face.strict ? " " : "= ");
  if (const std::string chosen = detail::chosen_categories(configuration, face, used);
      !chosen.empty())
    return {first.name, chosen};
  if (used.size() > 1)
    return {term_name(first) + detail::terms(configuration, face, std::span(used).subspan(1), lead,
                                             most_terms - 1),
            sign + detail::written(face, face.offset / lead)};
  return {first.category.empty() ? first.name : term_name(first),
          sign + detail::written(face, threshold_of(configuration, face))};
}

/// A face in the user's names and units: "nodes - 0.13 pgr >= 6.6", or "sex is not male". For a
/// face that the learner made, this is exactly the condition that is applied. Terms past
/// `most_terms` are only counted.
[[nodiscard]] inline std::string rule(const Configuration& configuration, const Face& face,
                                      Index most_terms = most_measures) {
  const RuleSides sides = rule_sides(configuration, face, most_terms);
  return sides.sum + sides.bound;
}

/// The trend's log odds of '+', such as "-0.41 + 0.082 nodes - 0.003 pgr"; empty without a trend.
/// A bend reads "- 0.5 clamp(sodium, 120, 135)", which is the measure held between those ends.
[[nodiscard]] inline std::string trend_formula(const Configuration& configuration,
                                               Index most_terms = most_measures) {
  const Trend& trend = configuration.trend();
  if (trend.empty()) return "";
  double intercept = trend.intercept;
  std::string bends;
  for (const auto& [measure, from, to, slope] : trend.bends) {
    const Face scale{.offset = std::max(std::abs(from), std::abs(to)), .spread = to - from};
    intercept -= slope * from;
    bends += text(slope < 0 ? " - " : " + ", detail::written(scale, std::abs(slope)), " clamp(",
                  term_name(configuration.measures()[to_size(measure)]), ", ",
                  detail::written(scale, from), ", ", detail::written(scale, to), ")");
  }
  const Face even_odds{.normal = trend.slopes, .offset = -intercept};
  return detail::written(even_odds, intercept) +
         detail::terms(configuration, even_odds, measures_of(configuration, even_odds), 1.0,
                       most_terms) +
         bends;
}

/// The conditions, all of which hold within a d-state.
[[nodiscard]] inline std::vector<std::string> rules(const Configuration& configuration, Index state,
                                                    Index most_terms = most_measures) {
  require(state >= 0 && state < configuration.size(), "there is no state ", state);
  std::vector<std::string> conditions;
  for (const Face& face : configuration[state].faces)
    conditions.push_back(rule(configuration, face, most_terms));
  return conditions;
}

}  // namespace sojourn::egps
