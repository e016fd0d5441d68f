#pragma once
#include <algorithm>
#include <concepts>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/builder.hpp>
#include <sojourn/dbn/evidence.hpp>

namespace sojourn::dbn {

/// A node is in one of some states.
struct Condition {
  NodeName node;
  std::vector<std::string> states;
};

/// Conditions that all hold, in a slice and perhaps the one before it. With none, it is certain.
/// An event that looks at the previous slice does not happen in slice 0.
struct Event {
  std::vector<Condition> conditions{};
};

/// `is("Stage", "I", "II")` holds where Stage is in either state.
template <std::convertible_to<std::string>... States>
  requires(sizeof...(States) > 0)
[[nodiscard]] Event is(NodeName node, const States&... states) {
  return {{Condition{std::move(node), {std::string(states)...}}}};
}

/// The same of the previous slice: `was("Survival", "yes") && is("Survival", "no")`.
template <std::convertible_to<std::string>... States>
[[nodiscard]] Event was(NodeName node, const States&... states) {
  return is(previous(std::move(node)), states...);
}

[[nodiscard]] inline Event operator&&(Event a, const Event& b) {
  a.conditions.append_range(b.conditions);
  return a;
}

/// "Stage = I or II, previous Dead = no".
[[nodiscard]] inline std::string describe(const Event& event) {
  std::string words;
  for (const auto& [node, states] : event.conditions) {
    sojourn::detail::add_item(words, node.previous ? "previous " : "", node.name, " =");
    for (const auto& state : states) words += (&state == states.data() ? " " : " or ") + state;
  }
  return words;
}

/// Refuses an event that names a node or a state that does not exist.
inline void check_event(const Nodes& nodes, const Event& event) {
  for (const auto& [node, states] : event.conditions)
    for (const auto& state : states)
      static_cast<void>(nodes.state_index(nodes.index(node.name), state));
}

namespace detail {

/// A condition as a weight of 0 or 1 on each state of a node.
struct Mask {
  Parent on;
  std::vector<double> allowed;
};

using Masks = std::vector<Mask>;

[[nodiscard]] inline Mask mask_of(const Nodes& nodes, Parent on,
                                  const std::vector<std::string>& states) {
  Mask mask{on, std::vector<double>(nodes.state_count(on.node))};
  for (const auto& state : states) mask.allowed[nodes.state_index(on.node, state)] = 1;
  return mask;
}

[[nodiscard]] inline Masks masks_of(const Nodes& nodes, const Event& event) {
  Masks masks;
  for (const auto& [node, states] : event.conditions)
    masks.push_back(mask_of(nodes, {nodes.index(node.name), node.previous}, states));
  return masks;
}

[[nodiscard]] inline bool looks_back(const Masks& masks) {
  return std::ranges::any_of(masks, [](const Mask& mask) { return mask.on.previous; });
}

}  // namespace detail
}  // namespace sojourn::dbn
