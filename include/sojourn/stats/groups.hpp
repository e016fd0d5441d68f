#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/stats/aalen_johansen.hpp>
#include <sojourn/stats/histories.hpp>
#include <sojourn/stats/log_rank.hpp>

namespace sojourn {

struct Group {
  std::string name;
  Histories histories;
};

struct Grouping {
  std::vector<Group> groups{};
  Index missing = 0;  ///< Subjects with no value, who are in no group.
};

/// A group for each value that a covariate has at the subjects' start.
[[nodiscard]] inline Grouping split_by(const Histories& histories, std::string_view name) {
  constexpr std::size_t most = 50;
  const Covariate& covariate = histories.covariate(name);
  Grouping grouping;
  std::map<double, std::vector<Index>> members;
  for (Index subject = 0; subject < histories.subjects(); ++subject) {
    const double value = covariate.values[to_size(histories.stays(subject).front().record)];
    if (std::isnan(value)) {
      ++grouping.missing;
      continue;
    }
    members[value].push_back(subject);
    require<LimitError>(members.size() <= most, "'", name, "' has more than ", most,
                        " values, too many for groups; bin it, or use it as a covariate");
  }
  require(!members.empty(), "'", name, "' is missing for every subject");
  for (const auto& [value, subjects] : members)
    grouping.groups.push_back(
        {covariate.levels.size() > 0 ? covariate.levels[static_cast<Index>(value)] : text(value),
         histories.subset(subjects)});
  return grouping;
}

/// The log-rank test of whether groups differ in the time from first entering `from` to reaching
/// any of `targets`. A history that ends elsewhere is censored.
[[nodiscard]] inline LogRankTest compare_passage(const std::vector<Group>& groups,
                                                 std::string_view from,
                                                 const std::vector<std::string>& targets,
                                                 double elapsed = 0.0) {
  std::vector<Observation> waits;
  std::vector<Index> group_of;
  for (Index g = 0; const Group& group : groups) {
    const Index arrived = group.histories.states().size();
    for (const detail::Spell& spell :
         detail::passage_spells(group.histories, from, targets, elapsed)) {
      // A spell that follows a move at time 0 must not be at risk at that instant too.
      const double entry =
          spell.from_the_start ? 0.0 : std::max(spell.entry, std::numeric_limits<double>::min());
      waits.push_back({.time = spell.exit, .event = spell.to == arrived, .entry = entry});
      group_of.push_back(g);
    }
    ++g;
  }
  return log_rank_test(Sample(std::move(waits)), group_of);
}

}  // namespace sojourn
