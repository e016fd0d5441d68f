#pragma once
#include <algorithm>
#include <cmath>
#include <iomanip>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/egps/configuration.hpp>

namespace sojourn::egps {

/// The measures that a face uses, those that move it most first.
[[nodiscard]] inline std::vector<Index> measures_of(const Configuration& configuration,
                                                    const Face& face) {
  const Index used = detail::nonzeros(detail::numbers(face.normal));
  require(face.normal.size() == configuration.scales().size() && used > 0,
          "the face is not over these states' measures");
  Vector<> effects = face.normal;
  for (Index j = 0; j < effects.size(); ++j)
    if (configuration.scales()[j] > 0) effects[j] *= configuration.scales()[j];
  return detail::largest_entries(detail::numbers(effects), used);
}

/// A face in the user's names and units, rounded to about a thousandth of its spread:
/// "nodes - 0.1261 pgr >= 6.613", or "sex is not male". Terms past `most_terms` are only counted.
[[nodiscard]] inline std::string rule(const Configuration& configuration, const Face& face,
                                      Index most_terms = most_measures) {
  const std::vector<Index> used = measures_of(configuration, face);
  const Measure& first = configuration.measures()[to_size(used.front())];
  const double lead = face.normal[used.front()];
  if (used.size() == 1 && !first.category.empty() && face.admits(0) != face.admits(lead))
    return first.name + (face.admits(lead) ? " is " : " is not ") + first.category;

  const double decades = std::log10(1 + std::abs(face.offset) / face.spread);
  const auto digits = std::setprecision(4 + static_cast<int>(std::min(decades, 13.0)));
  const auto name = [&](Index j) {
    const Measure& measure = configuration.measures()[to_size(j)];
    return measure.category.empty() ? measure.name : "[" + measure.label() + "]";
  };
  std::string words = name(used.front());
  for (Index k = 1; k < std::min(std::ssize(used), most_terms); ++k) {
    const double weight = face.normal[used[to_size(k)]] / lead;
    words +=
        text(weight < 0 ? " - " : " + ", digits, std::abs(weight), " ", name(used[to_size(k)]));
  }
  if (std::ssize(used) > most_terms)
    words += text(" + (", std::ssize(used) - std::max<Index>(most_terms, 1), " more terms)");
  return words +
         text(lead > 0 ? " <" : " >", face.strict ? " " : "= ", digits, face.offset / lead + 0.0);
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
