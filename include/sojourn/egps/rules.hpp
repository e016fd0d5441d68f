#pragma once
#include <algorithm>
#include <cmath>
#include <iomanip>
#include <span>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/egps/configuration.hpp>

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

namespace detail {

[[nodiscard]] inline auto digits_for(const Face& face) {
  const double decades = std::log10(1 + std::abs(face.offset) / face.spread);
  return std::setprecision(4 + static_cast<int>(std::min(decades, 13.0)));
}

[[nodiscard]] inline std::string term_name(const Measure& measure) {
  return measure.category.empty() ? measure.name : "[" + measure.label() + "]";
}

/// " + 2 a - 3 b": the face's weights over `unit`, for the first `most` of the measures `used`.
[[nodiscard]] inline std::string terms(const Configuration& configuration, const Face& face,
                                       std::span<const Index> used, double unit, Index most) {
  const Index shown = std::clamp<Index>(most, 0, std::ssize(used));
  std::string words;
  for (const Index j : used.first(to_size(shown))) {
    const double weight = face.normal[j] / unit;
    words += text(weight < 0 ? " - " : " + ", digits_for(face), std::abs(weight), " ",
                  term_name(configuration.measures()[to_size(j)]));
  }
  const Index rest = std::ssize(used) - shown;
  return rest == 0 ? words : words + text(" + (", rest, rest == 1 ? " more term)" : " more terms)");
}

}  // namespace detail

/// A face in the user's names and units, rounded to about a thousandth of its spread:
/// "nodes - 0.1261 pgr >= 6.613", or "sex is not male". Terms past `most_terms` are only counted.
[[nodiscard]] inline std::string rule(const Configuration& configuration, const Face& face,
                                      Index most_terms = most_measures) {
  const std::vector<Index> used = measures_of(configuration, face);
  const Measure& first = configuration.measures()[to_size(used.front())];
  const double lead = face.normal[used.front()];
  if (used.size() == 1 && !first.category.empty() && face.admits(0) != face.admits(lead))
    return first.name + (face.admits(lead) ? " is " : " is not ") + first.category;

  const auto digits = detail::digits_for(face);
  return detail::term_name(first) +
         detail::terms(configuration, face, std::span(used).subspan(1), lead, most_terms - 1) +
         text(lead > 0 ? " <" : " >", face.strict ? " " : "= ", digits, face.offset / lead + 0.0);
}

/// The trend's log odds of '+', such as "-0.41 + 0.082 nodes - 0.003 pgr"; empty without a trend.
[[nodiscard]] inline std::string trend_formula(const Configuration& configuration,
                                               Index most_terms = most_measures) {
  const Trend& trend = configuration.trend();
  if (trend.empty()) return "";
  const Face even_odds{.normal = trend.slopes, .offset = -trend.intercept};
  return text(detail::digits_for(even_odds), trend.intercept) +
         detail::terms(configuration, even_odds, measures_of(configuration, even_odds), 1.0,
                       most_terms);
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
