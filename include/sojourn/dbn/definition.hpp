#pragma once
#include <algorithm>
#include <concepts>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/periods.hpp>
#include <sojourn/dbn/table.hpp>

// Tables, as they are written by hand.
namespace sojourn::dbn {

/// A node of the present slice, by its name, or one of the slice before: `previous("Stage")`.
struct NodeName {
  std::string name;
  bool previous = false;

  NodeName(std::string node) : name(std::move(node)) {}
  NodeName(const char* node) : name(node) {}

  friend bool operator==(const NodeName&, const NodeName&) = default;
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

/// What one state of one parent does in a logistic or a noisy-MAX table.
struct ParentEffect {
  NodeName parent;
  std::string state;
  Row row;
};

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

  /// A formula whose numbers are to be learned.
  Definition(std::vector<NodeName> parents, Form form)
      : parents_(std::move(parents)), form_(form) {}

  /// A formula, whose parents are those of its terms. Each row has a number for every state.
  Definition(Form form, Row baseline, std::vector<ParentEffect> terms)
      : numbers_(std::move(baseline)), form_(form), terms_(std::move(terms)) {
    for (const ParentEffect& term : *terms_)
      if (!std::ranges::contains(parents_, term.parent)) parents_.push_back(term.parent);
  }

  /// This definition until `slice`, and `later` from then on. Calls come in order of slice.
  [[nodiscard]] Definition from(Index slice, Definition later) const& {
    return Definition(*this).from(slice, std::move(later));
  }
  [[nodiscard]] Definition from(Index slice, Definition later) && {
    const Index last = starts_.empty() ? 0 : starts_.back();
    require(slice > last, "a table can change only after slice ", last, ", and not at ", slice);
    require(!later.changes(), "the table from slice ", slice, " has changes of its own");
    starts_.push_back(slice);
    later_.push_back(std::move(later));
    return std::move(*this);
  }

  [[nodiscard]] bool changes() const { return !starts_.empty(); }

  /// The table for slice 0, which comes before any change, or that for the later slices.
  [[nodiscard]] Table resolve(const Nodes& nodes, std::size_t node,
                              Slice slice = Slice::later) const {
    if (slice == Slice::first || !changes()) return unchanging(nodes, node);
    std::vector<detail::Period> periods;
    if (starts_.front() > 1) periods.push_back({1, unchanging(nodes, node)});
    for (std::size_t i = 0; i < starts_.size(); ++i)
      periods.push_back({starts_[i], later_[i].unchanging(nodes, node)});
    for (const auto& [start, table] : periods)
      if (!table.formula)
        detail::check_size(nodes, node, table, text(" from slice ", start).c_str());
    return detail::spliced(nodes, node, periods);
  }

 private:
  [[nodiscard]] Table unchanging(const Nodes& nodes, std::size_t node) const {
    Table table{.probabilities = numbers_};
    for (const NodeName& parent : parents_) {
      require(nodes.names().find(parent.name).has_value(), "the parent '", parent.name, "' of '",
              nodes.name(node), "' is not a node");
      table.parents.push_back({.node = nodes.index(parent.name), .previous = parent.previous});
    }
    if (form_) {
      table.probabilities.clear();
      table.formula = formula(*form_, nodes, node, table);
    }
    const std::size_t width = nodes.state_count(node);
    if (uniform_)
      table.probabilities.assign(detail::table_size(nodes, node, table.parents),
                                 1 / static_cast<double>(width));
    if (rule_) apply_rule(nodes, node, table);
    return table;
  }

  void apply_rule(const Nodes& nodes, std::size_t node, Table& table) const {
    const std::size_t width = nodes.state_count(node);
    const std::size_t rows = detail::table_size(nodes, node, table.parents) / width;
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
      table.probabilities.append_range(row);
    }
  }

  [[nodiscard]] Formula formula(Form form, const Nodes& nodes, std::size_t node,
                                const Table& table) const {
    if (!terms_) return detail::formula_to_learn(form, nodes, node, table);
    const Index width = to_index(nodes.state_count(node)), implied = form == Form::logistic ? 1 : 0;
    const auto checked = [&](const Row& row, const std::string& what) -> Matrix<> {
      require(std::ssize(row) == width, what, " of '", nodes.name(node), "' has ",
              std::ssize(row) - implied, " numbers, but needs ", width - implied);
      return Matrix<>::Map(row.data(), 1, width);
    };
    const std::vector<Index> starts = detail::effect_starts(nodes, table.parents);
    Formula made{form, checked(numbers_, "the baseline"),
                 detail::no_effects(form, starts.back(), width)};
    std::vector<Index> rows;
    for (const auto& [parent, state, numbers] : *terms_) {
      const std::size_t i = to_size(std::ranges::find(parents_, parent) - parents_.begin());
      const Index row = starts[i] + to_index(nodes.state_index(table.parents[i].node, state));
      const std::string what = text("the term ", parent.name, " = ", state);
      require(!std::ranges::contains(rows, row), what, " of '", nodes.name(node),
              "' is given twice");
      made.effects.row(rows.emplace_back(row)) = checked(numbers, what).row(0);
    }
    return made;
  }

  std::vector<NodeName> parents_;
  std::vector<double> numbers_;
  std::function<Row(std::span<const State>)> rule_;
  bool uniform_ = false;
  std::optional<Form> form_;
  std::optional<std::vector<ParentEffect>> terms_;
  std::vector<Index> starts_;
  std::vector<Definition> later_;  // one from each of those slices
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

/// A logistic table. `log_odds` are those of each state but the first, against the first. Each
/// term adds as many to them, where a parent is in some state: `{"Smoker", "yes", {0.7}}`.
[[nodiscard]] inline Definition logistic(Row log_odds, std::vector<ParentEffect> terms) {
  log_odds.insert(log_odds.begin(), 0);
  for (ParentEffect& term : terms) term.row.insert(term.row.begin(), 0);
  return {Form::logistic, std::move(log_odds), std::move(terms)};
}

/// A noisy-MAX table, for states that are listed from the weakest; with two, it is noisy-OR. Each
/// cause gives the distribution that it would bring about alone, with no leak.
[[nodiscard]] inline Definition noisy_max(Row leak, std::vector<ParentEffect> causes) {
  return {Form::noisy_max, std::move(leak), std::move(causes)};
}

/// A logistic table whose numbers are to be learned.
[[nodiscard]] inline Definition logistic(std::vector<NodeName> parents) {
  return {std::move(parents), Form::logistic};
}

/// A noisy-MAX table whose numbers are to be learned. A parent's first state causes nothing.
[[nodiscard]] inline Definition noisy_max(std::vector<NodeName> parents) {
  return {std::move(parents), Form::noisy_max};
}

}  // namespace sojourn::dbn
