#pragma once
#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/tables.hpp>
#include <sojourn/dbn/table.hpp>

namespace sojourn::dbn {

/// A Bayesian network on discrete nodes: static, or with two slices, the second of which repeats.
/// A static network is treated as one that has only slice 0. `NetworkBuilder` makes both by name.
class Network {
 public:
  Network(Nodes nodes, Tables tables, const NetworkOptions& options = {})
      : nodes_(std::move(nodes)), tables_(std::move(tables)) {
    for (const Slice slice : both_slices) {
      if (slice == Slice::later && !is_dynamic()) break;
      require(tables_[slice].size() == nodes_.size(), "there are ", tables_[slice].size(),
              " tables for ", nodes_.size(), " nodes");
      for (std::size_t node = 0; node < nodes_.size(); ++node) {
        check_parents(slice, node);
        detail::check_numbers(nodes_, node, tables_[slice][node], options, place(slice));
      }
      sort_nodes(slice);
    }
  }

  [[nodiscard]] const Nodes& nodes() const { return nodes_; }
  [[nodiscard]] bool is_dynamic() const { return !tables_.later.empty(); }

  /// The kind of slice that shows the network's structure: a later one, if it has any.
  [[nodiscard]] Slice typical_slice() const { return is_dynamic() ? Slice::later : Slice::first; }

  [[nodiscard]] const Tables& tables() const { return tables_; }
  [[nodiscard]] const Table& table(Slice slice, std::size_t node) const {
    return tables_[slice][node];
  }

  /// The nodes, each after its parents in the same slice.
  [[nodiscard]] const std::vector<std::size_t>& order(Slice slice) const { return order_[slice]; }

  /// The nodes with a child in the next slice: all that the future needs of the past.
  [[nodiscard]] std::vector<std::size_t> interface_nodes() const {
    std::vector<std::size_t> found;
    for (const Table& table : tables_.later)
      for (const Parent& parent : table.parents)
        if (parent.previous) found.push_back(parent.node);
    std::sort(found.begin(), found.end());
    found.erase(std::unique(found.begin(), found.end()), found.end());
    return found;
  }

  friend bool operator==(const Network&, const Network&) = default;

 private:
  [[nodiscard]] const char* place(Slice slice) const {
    if (!is_dynamic()) return "";
    return slice == Slice::first ? " in slice 0" : " in later slices";
  }

  void check_parents(Slice slice, std::size_t node) const {
    const std::string& name = nodes_.name(node);
    std::vector<Parent> parents = table(slice, node).parents;
    std::sort(parents.begin(), parents.end());
    for (std::size_t i = 0; i < parents.size(); ++i) {
      require(parents[i].node < nodes_.size(), "a parent of '", name, "' is not a node");
      const std::string& parent = nodes_.name(parents[i].node);
      require(i == 0 || parents[i] != parents[i - 1], "'", parent, "' is a parent of '", name,
              "' twice", place(slice));
      require(slice == Slice::later || !parents[i].previous, "'", name, "' has the previous '",
              parent, "' as a parent in slice 0, which has no slice before it");
    }
  }

  void sort_nodes(Slice slice) {
    order_[slice] = detail::parents_first(tables_[slice], [](std::size_t) { return 0.0; });
    if (order_[slice].size() == nodes_.size()) return;
    std::vector<bool> waiting(nodes_.size(), true);
    for (const std::size_t node : order_[slice]) waiting[node] = false;
    refuse_cycle(slice, waiting);
  }

  /// Every node that still waits has a parent that waits, so following them closes a cycle.
  [[noreturn]] void refuse_cycle(Slice slice, const std::vector<bool>& waiting) const {
    const auto waiting_parent = [&](std::size_t node) {
      const auto& parents = table(slice, node).parents;
      return std::find_if(
                 parents.begin(), parents.end(),
                 [&](const Parent& parent) { return !parent.previous && waiting[parent.node]; })
          ->node;
    };
    std::size_t start = 0;
    while (!waiting[start]) ++start;
    for (std::vector<bool> seen(waiting.size()); !seen[start]; start = waiting_parent(start))
      seen[start] = true;
    std::string cycle = nodes_.name(start);
    std::size_t node = start;
    do {
      node = waiting_parent(node);
      cycle += " <- " + nodes_.name(node);
    } while (node != start && cycle.size() < 400);
    refuse("the arcs", place(slice), " form a cycle: ", cycle, node == start ? "" : " <- ...");
  }

  Nodes nodes_;
  Tables tables_;
  BySlice<std::vector<std::size_t>> order_;
};

namespace detail {

inline constexpr Index most_slices = 1'000'000'000;

/// Refuses a horizon that the network does not have, or results of `width` numbers for each slice
/// that would be too many.
inline void check_horizon(const Network& network, Index steps, std::size_t width = 0) {
  require(steps >= 0, "the number of steps must be 0 or more, not ", steps);
  require(steps == 0 || network.is_dynamic(), "the network is static, so it has no slice ", steps);
  const Index most = width == 0 ? most_slices : to_index(most_entries / width);
  require<LimitError>(steps < most, "slices 0 to ", steps, " are too many: the limit here is ",
                      most);
}

}  // namespace detail
}  // namespace sojourn::dbn
