#pragma once
#include <cmath>
#include <concepts>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/dbn/network.hpp>

namespace sojourn::dbn {

/// The chance of an event within `wanted`, given its chance within `given`, at a constant hazard:
/// P_m = 1 - (1 - P_n)^(m / n).
[[nodiscard]] inline double convert_interval(double probability, double given, double wanted) {
  require(probability >= 0 && probability <= 1, "a probability must be from 0 to 1, not ",
          probability);
  require(given > 0 && given < infinity && wanted > 0 && wanted < infinity,
          "intervals must be positive and finite, not ", given, " and ", wanted);
  return probability == 1 ? 1 : -std::expm1(wanted / given * std::log1p(-probability));
}

/// A node of the present slice, by its name, or one of the slice before: `previous("Stage")`.
struct NodeName {
  std::string name;
  bool previous = false;

  NodeName(std::string node) : name(std::move(node)) {}
  NodeName(const char* node) : name(node) {}
};

[[nodiscard]] inline NodeName previous(NodeName node) {
  node.previous = true;
  return node;
}

/// The state of a parent, as a rule sees it. A misspelt name throws, and does not just differ.
class State {
 public:
  State(const Nodes& nodes, std::size_t node, std::size_t index)
      : nodes_(&nodes), node_(node), index_(index) {}

  [[nodiscard]] std::size_t index() const { return index_; }
  [[nodiscard]] const std::string& name() const { return nodes_->states(node_)[to_index(index_)]; }
  [[nodiscard]] bool operator==(std::string_view state) const {
    return nodes_->state_index(node_, state) == index_;
  }

 private:
  const Nodes* nodes_;
  std::size_t node_;
  std::size_t index_;
};

/// A distribution over a node's states.
using Row = std::vector<double>;

/// A table before its names are looked up.
class Definition {
 public:
  /// A node without parents.
  Definition(std::initializer_list<double> row) : numbers_(row) {}
  Definition(Row row) : numbers_(std::move(row)) {}

  /// One row after another, the first parent varying slowest.
  Definition(std::vector<NodeName> parents, std::vector<double> numbers)
      : parents_(std::move(parents)), numbers_(std::move(numbers)) {}

  /// A rule that takes the parents' states as one list.
  Definition(std::vector<NodeName> parents, std::function<Row(std::span<const State>)> rule)
      : parents_(std::move(parents)), rule_(std::move(rule)) {}

  /// Equal chances in every row.
  struct Uniform {};
  Definition(std::vector<NodeName> parents, Uniform /*tag*/)
      : parents_(std::move(parents)), uniform_(true) {}

  [[nodiscard]] Table resolve(const Nodes& nodes, std::size_t node) const {
    Table table{.probabilities = numbers_};
    for (const NodeName& parent : parents_) {
      require(nodes.names().find(parent.name).has_value(), "the parent '", parent.name, "' of '",
              nodes.name(node), "' is not a node");
      table.parents.push_back({.node = nodes.index(parent.name), .previous = parent.previous});
    }
    const std::size_t width = nodes.state_count(node);
    const std::size_t rows = detail::table_size(nodes, node, table.parents) / width;
    if (uniform_) table.probabilities.assign(rows * width, 1 / static_cast<double>(width));
    if (!rule_) return table;
    std::vector<State> given;
    for (std::size_t r = 0; r < rows; ++r) {
      given.clear();
      for (const std::size_t state : detail::row_states(nodes, table.parents, r))
        given.emplace_back(nodes, table.parents[given.size()].node, state);
      const Row row = rule_(given);
      if (row.size() != width)
        refuse("the rule of '", nodes.name(node), "'",
               detail::describe_row(nodes, table.parents, r), " returns ", row.size(),
               " numbers for ", width, " states");
      table.probabilities.insert(table.probabilities.end(), row.begin(), row.end());
    }
    return table;
  }

 private:
  std::vector<NodeName> parents_;
  std::vector<double> numbers_;
  std::function<Row(std::span<const State>)> rule_;
  bool uniform_ = false;
};

/// A table from an array: one row after another, the first parent varying slowest.
[[nodiscard]] inline Definition given(std::vector<NodeName> parents, std::vector<double> numbers) {
  return {std::move(parents), std::move(numbers)};
}

/// A table from a function that takes a `State` for each parent and returns a `Row`.
template <std::size_t N, class Rule>
  requires(!std::convertible_to<Rule, Row>)
[[nodiscard]] Definition given(const NodeName (&parents)[N], Rule rule) {
  const auto spread = [rule]<std::size_t... I>(std::span<const State> states,
                                               std::index_sequence<I...>) -> Row {
    static_assert(std::invocable<const Rule&, decltype(states[I])...>,
                  "a rule takes one State for each parent");
    return rule(states[I]...);
  };
  return {{parents, parents + N}, [spread](std::span<const State> states) {
            return spread(states, std::make_index_sequence<N>());
          }};
}

/// A table in which all states are alike: a structure whose numbers are to be learned.
[[nodiscard]] inline Definition uniform(std::vector<NodeName> parents = {}) {
  return {std::move(parents), Definition::Uniform()};
}

/// Gathers nodes in any order; `build` checks them. The network is static unless some node is
/// `constant` or has a definition for later slices.
class NetworkBuilder {
 public:
  /// A node that is defined in the same way in every slice.
  NetworkBuilder& node(std::string_view name, Labels states, Definition always) {
    require(!names_.find(name), "node '", name, "' is defined twice");
    names_.add(name);
    states_.push_back(std::move(states));
    entries_.push_back({.first = std::move(always)});
    return *this;
  }

  /// A node with one definition for slice 0, and another for the slices after it.
  NetworkBuilder& node(std::string_view name, Labels states, Definition first, Definition later) {
    node(name, std::move(states), std::move(first));
    entries_.back().later = std::move(later);
    dynamic_ = true;
    return *this;
  }

  /// A node that keeps its state of slice 0.
  NetworkBuilder& constant(std::string_view name, Labels states, Definition first) {
    node(name, std::move(states), std::move(first));
    entries_.back().constant = dynamic_ = true;
    return *this;
  }

  [[nodiscard]] Network build(const NetworkOptions& options = {}) const {
    const Nodes nodes(names_, states_);
    Tables tables;
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      const Entry& entry = entries_[node];
      tables.first.push_back(entry.first.resolve(nodes, node));
      if (entry.constant)
        tables.later.push_back(detail::constant_table(nodes, node));
      else if (dynamic_)
        tables.later.push_back(entry.later ? entry.later->resolve(nodes, node)
                                           : tables.first[node]);
    }
    return {nodes, std::move(tables), options};
  }

 private:
  struct Entry {
    Definition first;
    std::optional<Definition> later{};
    bool constant = false;
  };

  Labels names_;
  std::vector<Labels> states_;
  std::vector<Entry> entries_;
  bool dynamic_ = false;
};

}  // namespace sojourn::dbn
