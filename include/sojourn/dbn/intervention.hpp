#pragma once
#include <algorithm>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/periods.hpp>
#include <sojourn/dbn/event.hpp>
#include <sojourn/dbn/network.hpp>

// To intervene is to replace a node's table. The result is a network, which takes any question.
namespace sojourn::dbn {

/// The slices from `first` to `last`, or for ever.
struct SliceRange {
  Index first = 0;
  std::optional<Index> last{};
};

struct InterventionOptions {
  std::vector<SliceRange> slices{};  ///< By default, all.
  /// A rule: nodes are set only where this holds, and elsewhere follow their own tables. It may
  /// look at any node of the slice before, and at any of the same slice that does not descend from
  /// them. One that looks back does not hold in slice 0.
  Event when{};
};

namespace detail {

/// The table that is `set` in the rows where a condition holds, and `own` in the others.
[[nodiscard]] inline Table table_by_rule(const Nodes& nodes, std::size_t node, const Masks& when,
                                         const Table& set, const Table& own) {
  if (when.empty()) return set;
  std::vector<Parent> parents = own.parents;
  add_parents(parents, set.parents);
  for (const Mask& mask : when) add_parents(parents, {mask.on});
  Table mixed = with_parents(nodes, node, own, parents);
  const Table wide = with_parents(nodes, node, set, parents);
  const std::size_t width = nodes.state_count(node);
  for (std::size_t row = 0; row < mixed.probabilities.size() / width; ++row) {
    const auto states = row_states(nodes, parents, row);
    const auto holds = [&](const Mask& mask) {
      return mask.allowed[states[to_size(std::ranges::find(parents, mask.on) - parents.begin())]] >
             0;
    };
    if (std::ranges::all_of(when, holds))
      std::copy_n(&wide.probabilities[row * width], width, &mixed.probabilities[row * width]);
  }
  return mixed;
}

[[nodiscard]] inline bool covers(const std::vector<SliceRange>& ranges, Index t) {
  return ranges.empty() || std::ranges::any_of(ranges, [&](const SliceRange& range) {
           return range.first <= t && t <= range.last.value_or(t);
         });
}

/// The later slices at which ranges begin or end.
[[nodiscard]] inline std::set<Index> boundaries(const Network& network,
                                                const std::vector<SliceRange>& ranges) {
  std::set<Index> found{1};
  for (const auto& [first, last] : ranges) {
    require(first >= 0 && first <= last.value_or(first), "there are no slices from ", first, " to ",
            last.value_or(first));
    require<LimitError>(last.value_or(first) < latest_change,
                        "an intervention must start and end before slice ", latest_change);
    check_horizon(network, last.value_or(first));
    found.insert(std::max<Index>(first, 1));
    if (last) found.insert(*last + 1);
  }
  return found;
}

inline void check_rule(const Nodes& nodes, std::size_t node, const Masks& when) {
  for (const Mask& mask : when)
    require(mask.on != Parent{.node = node}, "a rule that sets '", nodes.name(node),
            "' cannot look at its state in the same slice");
}

/// Gives a node the table `set`, as the options say.
inline void replace_table(const Network& network, std::size_t node, const Table& set,
                          const InterventionOptions& options, Tables& tables) {
  const Nodes& nodes = network.nodes();
  const Masks when = masks_of(nodes, options.when);
  check_rule(nodes, node, when);
  std::set<Index> starts = boundaries(network, options.slices);
  const bool needs_past = looks_back(when) || std::ranges::any_of(set.parents, &Parent::previous);
  const auto ends_at_once = [](const SliceRange& range) { return range.last == 0; };
  require(!needs_past ||
              (network.is_dynamic() &&
               (options.slices.empty() || !std::ranges::all_of(options.slices, ends_at_once))),
          "the rule that sets '", nodes.name(node),
          "' looks at the slice before, and slice 0 has none");
  if (covers(options.slices, 0) && !needs_past)
    tables.first[node] = table_by_rule(nodes, node, when, set, tables.first[node]);
  if (!network.is_dynamic()) return;

  const Table& own = tables.later[node];
  starts.insert_range(own.changes);
  std::vector<Period> periods;
  bool was_set = false;
  for (const Index t : starts) {
    const bool is_set = covers(options.slices, t);
    Table now = is_set ? table_by_rule(nodes, node, when, set, table_in(own, t)) : table_in(own, t);
    if (!(std::exchange(was_set, is_set) && now == periods.back().table))
      periods.push_back({t, std::move(now)});
  }
  tables.later[node] = spliced(nodes, node, periods);
}

}  // namespace detail

/// The network in which nodes are set to states, whatever their parents are:
/// `intervene(network, is("Drug", "yes") && is("Diet", "strict"), {.slices = {{2, 5}}})`.
[[nodiscard]] inline Network intervene(const Network& network, const Event& states,
                                       const InterventionOptions& options = {}) {
  const Nodes& nodes = network.nodes();
  Tables tables = network.tables();
  std::set<std::size_t> done;
  for (const auto& [on, chosen] : detail::masks_of(nodes, states)) {
    require(!on.previous, "an intervention cannot set the previous '", nodes.name(on.node), "'");
    require(std::ranges::count(chosen, 1.0) == 1 && done.insert(on.node).second,
            "an intervention sets '", nodes.name(on.node), "' to one state, and not to several");
    detail::replace_table(network, on.node, {.probabilities = chosen}, options, tables);
  }
  return network.with_tables(std::move(tables));
}

/// The network in which a node follows a policy: any table, on its parents or on other nodes. One
/// with a parent in the slice before leaves slice 0 as it was.
[[nodiscard]] inline Network intervene(const Network& network, std::string_view node,
                                       const Definition& policy,
                                       const InterventionOptions& options = {}) {
  const Nodes& nodes = network.nodes();
  const std::size_t index = nodes.index(node);
  require(!policy.changes(), "a policy must not change with the slice; intervene once for each");
  Table set = policy.resolve(nodes, index);
  detail::expand_formula(nodes, index, set);
  detail::check_numbers(nodes, index, set, {}, " in the policy");
  Tables tables = network.tables();
  detail::replace_table(network, index, set, options, tables);
  return network.with_tables(std::move(tables));
}

}  // namespace sojourn::dbn
