#pragma once
#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/learn_network.hpp>
#include <sojourn/plot/table.hpp>

// The odds ratios of a learned outcome, which are read from its table.
namespace sojourn::plot {
namespace detail {

class OddsRatios {
 public:
  /// A place in the outcome's table, and the words for it. At 0, every parent is in its first state
  /// and the period is the first. Places add up.
  struct Setting {
    std::size_t place = 0;
    std::string words{};
  };
  using Settings = std::vector<Setting>;

  OddsRatios(const dbn::Network& network, std::size_t outcome)
      : nodes_(network.nodes()),
        own_(network.table(dbn::Slice::later, outcome)),
        width_(nodes_.state_count(outcome)) {}

  [[nodiscard]] Settings states(std::size_t node) const {
    Settings all;
    for (std::size_t state = 0; state < nodes_.state_count(node); ++state) {
      const auto state_of = [&](const dbn::Parent& p) { return p.node == node ? state : 0; };
      all.push_back({width_ * dbn::detail::row_index(nodes_, own_, state_of),
                     nodes_.states(node)[to_index(state)]});
    }
    return all;
  }

  /// The periods in which the odds are not those of the period before.
  [[nodiscard]] Settings periods() const {
    Settings all{{0, "from 1"}};
    for (const Index change : own_.changes)
      if (!(odds(own_.start(change)) == odds(all.back().place)).all())
        all.push_back({own_.start(change), text("from ", change)});
    return all;
  }

  /// The first slice, and the starts of the periods at the quartiles.
  [[nodiscard]] Settings some_slices() const {
    Settings some{{0, "1"}};
    for (std::size_t quarter = 1; quarter < 4; ++quarter)
      if (const Index t = own_.changes[quarter * own_.changes.size() / 4];
          own_.start(t) != some.back().place)
        some.push_back({own_.start(t), text(t)});
    return some;
  }

  /// A row for each of the `settings`, against the first, when the rest is as `given` says.
  void add_rows(Table& table, const std::string& name, const Settings& settings,
                std::size_t given = 0) const {
    for (const auto& [place, words] : settings) {
      std::vector<Cell> cells{place == 0 ? name : "", words};
      const Array<> ratios = odds(given + place) / odds(given);
      for (const double ratio : ratios) cells.emplace_back(number(ratio, 3));
      table.add(std::move(cells));
    }
  }

 private:
  [[nodiscard]] Array<> odds(std::size_t place) const {
    return Array<>::Map(&own_.probabilities[place + 1], to_index(width_) - 1) /
           own_.probabilities[place];
  }

  const dbn::Nodes& nodes_;
  const dbn::Table& own_;
  std::size_t width_;
};

/// Each of `settings` with each of the values of `name`.
[[nodiscard]] inline OddsRatios::Settings crossed(const OddsRatios::Settings& settings,
                                                  const std::string& name,
                                                  const OddsRatios::Settings& values) {
  OddsRatios::Settings all;
  all.reserve(settings.size() * values.size());
  for (const auto& [place, words] : settings)
    for (const auto& value : values)
      all.push_back({place + value.place,
                     text(words, words.empty() ? " if " : ", ", name, " is ", value.words)});
  return all;
}

}  // namespace detail

/// The odds of each exit within a slice, against those in a parent's first state or the first
/// slice. The other parents are in their first states, in the first slice. For each interaction,
/// the ratios of its parent of fewest states follow for other settings of the rest: of one at a
/// time, if they are many.
[[nodiscard]] inline Table outcome_odds_table(const dbn::LearnedNetwork& learned) {
  constexpr std::size_t most_crossed = 3;
  const dbn::Nodes& nodes = learned.network.nodes();
  const std::size_t outcome = nodes.index(learned.outcome);
  const detail::OddsRatios ratios(learned.network, outcome);
  Table table{.header = {"Parent", "State"}};
  table.header.insert(table.header.end(), nodes.states(outcome).begin() + 1,
                      nodes.states(outcome).end());
  for (const dbn::Parent& parent : learned.network.table(dbn::Slice::later, outcome).parents)
    if (parent.node != outcome)
      ratios.add_rows(table, nodes.name(parent.node), ratios.states(parent.node));
  if (const auto periods = ratios.periods(); periods.size() > 1)
    ratios.add_rows(table, "(slice)", periods);

  for (const auto& [parents, with_time] : learned.interactions) {
    const std::string& shown = *std::ranges::min_element(
        parents, {}, [&](const std::string& name) { return nodes.state_count(nodes.index(name)); });
    detail::OddsRatios::Settings rest(1);
    for (const std::string& name : parents) {
      if (name == shown) continue;
      const auto states = ratios.states(nodes.index(name));
      if (parents.size() <= most_crossed)
        rest = detail::crossed(rest, name, states);
      else
        std::ranges::move(detail::crossed(detail::OddsRatios::Settings(1), name, states),
                          std::back_inserter(rest));
    }
    if (with_time) rest = detail::crossed(rest, "the slice", ratios.some_slices());
    for (const auto& [place, words] : rest)
      if (place > 0)
        ratios.add_rows(table, shown + words, ratios.states(nodes.index(shown)), place);
  }
  return table;
}

}  // namespace sojourn::plot
