#pragma once
#include <cmath>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>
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
  std::vector<detail::Ranked> ranked;
  for (Index subject = 0; subject < histories.subjects(); ++subject) {
    const double value = covariate.values[to_size(histories.stays(subject).front().record)];
    if (!std::isnan(value)) ranked.push_back({value, to_size(subject)});
  }
  require(!ranked.empty(), "'", name, "' is missing for every subject");
  ranked = detail::sorted_by<&detail::Ranked::value>(std::move(ranked));
  Grouping grouping{.missing = histories.subjects() - std::ssize(ranked)};
  for (std::size_t i = 0; i < ranked.size();) {
    require<LimitError>(grouping.groups.size() < most, "'", name, "' has more than ", most,
                        " values, too many for groups; bin it, or use it as a covariate");
    const double value = ranked[i].value;
    std::vector<Index> subjects;
    for (; i < ranked.size() && ranked[i].value == value; ++i)
      subjects.push_back(to_index(ranked[i].place));
    grouping.groups.push_back({covariate.levels.size() > 0
                                   ? covariate.levels[static_cast<Index>(value)]
                                   : detail::number_as_level(value),
                               histories.subset(subjects)});
  }
  return grouping;
}

/// The log-rank test of whether groups differ in the time from first entering `from` to reaching
/// any of `targets`. A history that ends elsewhere is censored.
[[nodiscard]] inline LogRankTest compare_passage(const std::vector<Group>& groups,
                                                 std::string_view from,
                                                 const std::vector<std::string>& targets,
                                                 double elapsed = 0.0) {
  require<LimitError>(std::ssize(groups) <= detail::most_groups, "compare_passage: the limit is ",
                      detail::most_groups, " groups");
  std::vector<detail::Spell> spells;
  for (Index g = 0; const Group& group : groups) {
    const Index arrived = group.histories.states().size();
    for (const detail::Spell& spell :
         detail::passage_spells(group.histories, from, targets, elapsed))
      spells.push_back({spell.entry, spell.exit, spell.weight, g, spell.to == arrived ? g + 1 : g});
    ++g;
  }
  return detail::log_rank_of(detail::changes_in_order(spells), std::ssize(groups));
}

}  // namespace sojourn
