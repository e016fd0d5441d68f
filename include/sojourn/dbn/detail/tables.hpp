#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <functional>
#include <limits>
#include <numeric>
#include <optional>
#include <queue>
#include <ranges>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/table.hpp>

namespace sojourn::dbn::detail {

/// The number of probabilities in a table of `node` given `parents`.
[[nodiscard]] inline std::size_t table_size(const Nodes& nodes, std::size_t node,
                                            std::span<const Parent> parents,
                                            std::size_t periods = 1) {
  auto size = static_cast<double>(nodes.state_count(node) * periods);
  for (const Parent& parent : parents) size *= static_cast<double>(nodes.state_count(parent.node));
  require<LimitError>(size <= most_entries, "the table of '", nodes.name(node), "' would have ",
                      size, " entries; the limit is ", most_entries);
  return static_cast<std::size_t>(size);
}

/// The row of `table` in which each parent has the state `state_of(parent)`.
template <std::invocable<const Parent&> StateOf>
[[nodiscard]] std::size_t row_index(const Nodes& nodes, const Table& table,
                                    const StateOf& state_of) {
  std::size_t row = 0;
  for (const Parent& parent : table.parents)
    row = row * nodes.state_count(parent.node) + state_of(parent);
  return row;
}

/// The inverse of `row_index`.
[[nodiscard]] inline std::vector<std::size_t> row_states(const Nodes& nodes,
                                                         std::span<const Parent> parents,
                                                         std::size_t row) {
  std::vector<std::size_t> states(parents.size());
  for (std::size_t i = parents.size(); i-- > 0; row /= nodes.state_count(parents[i].node))
    states[i] = row % nodes.state_count(parents[i].node);
  return states;
}

/// " given A = a, previous B = b", for a message.
[[nodiscard]] inline std::string describe_row(const Nodes& nodes, std::span<const Parent> parents,
                                              std::size_t row) {
  const auto states = row_states(nodes, parents, row);
  std::string words;
  for (std::size_t i = 0; i < parents.size(); ++i)
    words += text(i == 0 ? " given " : ", ", parents[i].previous ? "previous " : "",
                  nodes.name(parents[i].node), " = ",
                  nodes.states(parents[i].node)[to_index(states[i])]);
  return words;
}

/// How far rounding can take a row of `width` numbers from a sum of 1: each may be printed to six
/// digits, as C and C++ do by default.
[[nodiscard]] inline double rounding_of_row(std::size_t width) {
  return 5e-7 * static_cast<double>(std::max<std::size_t>(width, 2)) + 1e-12;
}

/// How far rounding can take "1 minus the others" below 0.
inline constexpr double rounding_of_zero = 1e-12;

inline void check_size(const Nodes& nodes, std::size_t node, const Table& table,
                       const char* place) {
  const std::size_t size = table_size(nodes, node, table.parents, table.periods());
  const std::size_t width = nodes.state_count(node);
  require(table.probabilities.size() == size, "the table of '", nodes.name(node), "'", place,
          " has ", table.probabilities.size(), " numbers, but needs ", size, ": ", width,
          " states for each of ", size / width / table.periods(), " settings of its parents",
          table.changes.empty() ? "" : ", in each period");
}

/// Checks a table's size and rows, and mends what rounding has done to them.
inline void check_numbers(const Nodes& nodes, std::size_t node, Table& table,
                          const NetworkOptions& options, const char* place = "") {
  check_size(nodes, node, table, place);
  const std::size_t size = table.probabilities.size(), width = nodes.state_count(node);
  const std::size_t settings = table.period_size() / width;
  for (std::size_t r = 0; r < size / width; ++r) {
    const std::span row(&table.probabilities[r * width], width);
    const auto where = [&] {
      return text("'", nodes.name(node), "'",
                  r < settings ? place : text(" from slice ", table.changes[r / settings - 1]),
                  describe_row(nodes, table.parents, r));
    };
    for (std::size_t state = 0; state < width; ++state) {
      if (!(row[state] >= -rounding_of_zero && row[state] < infinity))
        refuse("state '", nodes.states(node)[to_index(state)], "' of ", where(), " has ",
               row[state], ", which is not a probability");
      row[state] = std::max(0.0, row[state]);
    }
    const double sum = std::accumulate(row.begin(), row.end(), 0.0);
    const bool is_near = std::abs(sum - 1) <= rounding_of_row(width);
    if (!(sum > 0 && sum < infinity && (options.rescale || is_near)))
      refuse("the row of ", where(), " sums to ", sum,
             ", not 1; a row that is further off than six digits allow is rescaled on request");
    // A row that is right to rounding is left alone, so that a saved network loads exactly.
    if (std::abs(sum - 1) > static_cast<double>(width) * std::numeric_limits<double>::epsilon())
      for (double& p : row) p /= sum;
  }
}

/// The nodes, each after its parents in the same slice, and otherwise in order of `cost` and then
/// of number: Kahn's algorithm. Nodes on or below a cycle are left out.
[[nodiscard]] inline std::vector<std::size_t> parents_first(
    const std::vector<Table>& tables, const std::function<double(std::size_t)>& cost) {
  using Entry = std::pair<double, std::size_t>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> ready;
  std::vector<std::vector<std::size_t>> children(tables.size());
  std::vector<std::size_t> waiting(tables.size()), order;
  for (std::size_t node = 0; node < tables.size(); ++node) {
    for (const Parent& parent : tables[node].parents) {
      if (parent.previous) continue;
      children[parent.node].push_back(node);
      ++waiting[node];
    }
    if (waiting[node] == 0) ready.emplace(cost(node), node);
  }
  while (!ready.empty()) {
    order.push_back(ready.top().second);
    ready.pop();
    for (const std::size_t child : children[order.back()])
      if (--waiting[child] == 0) ready.emplace(cost(child), child);
  }
  return order;
}

/// The state that a node itself had in the slice before, in a row of its table; if that is a
/// parent.
[[nodiscard]] inline std::optional<std::size_t> own_previous_state(const Nodes& nodes,
                                                                   std::size_t node,
                                                                   const Table& table,
                                                                   std::size_t row) {
  for (const Parent& parent : std::views::reverse(table.parents)) {
    const std::size_t count = nodes.state_count(parent.node);
    if (parent == Parent{.node = node, .previous = true}) return row % count;
    row /= count;
  }
  return std::nullopt;
}

/// Makes the node stay in any of `states` that it had in the slice before, which is a parent.
inline void make_absorbing(const Nodes& nodes, std::size_t node,
                           const std::vector<std::size_t>& states, Table& table) {
  const std::size_t width = nodes.state_count(node);
  for (std::size_t row = 0; !states.empty() && row < table.probabilities.size() / width; ++row) {
    const std::size_t was = own_previous_state(nodes, node, table, row).value_or(0);
    if (!std::ranges::contains(states, was)) continue;
    std::fill_n(&table.probabilities[row * width], width, 0.0);
    table.probabilities[row * width + was] = 1;
  }
}

/// The table of a node that keeps its state for ever.
[[nodiscard]] inline Table constant_table(const Nodes& nodes, std::size_t node) {
  Table table{.parents = {{.node = node, .previous = true}}};
  table.probabilities.resize(table_size(nodes, node, table.parents));
  for (std::size_t i = 0; i < table.probabilities.size(); i += nodes.state_count(node) + 1)
    table.probabilities[i] = 1;
  return table;
}

}  // namespace sojourn::dbn::detail
