#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/dbn/detail/divorcing.hpp>
#include <sojourn/dbn/table.hpp>

namespace sojourn::dbn {

/// A Bayesian network on discrete nodes: static, or with two slices, the second of which repeats.
/// A static network is treated as one that has only slice 0. `NetworkBuilder` makes both by name.
/// A noisy table of over a million entries is split, which adds nodes after the given ones.
class Network {
 public:
  Network(Nodes nodes, Tables tables, const NetworkOptions& options = {})
      : nodes_(std::move(nodes)), tables_(std::move(tables)), slice_length_(options.slice_length) {
    require(!slice_length_ || (*slice_length_ > 0 && *slice_length_ < infinity && is_dynamic()),
            "the length of a slice must be positive and finite, and a static network has none");
    for (const Slice slice : both_slices) {
      if (slice == Slice::later && !is_dynamic()) break;
      require(tables_[slice].size() == nodes_.size(), "there are ", tables_[slice].size(),
              " tables for ", nodes_.size(), " nodes");
      for (std::size_t node = 0; node < nodes_.size(); ++node) {
        check_parents(slice, node);
        add_changes(slice, node);
      }
    }
    nodes_ = detail::divorce_parents(nodes_, tables_);
    for (const Slice slice : both_slices) {
      for (std::size_t node = 0; node < tables_[slice].size(); ++node) {
        detail::expand_formula(nodes_, node, tables_[slice][node]);
        detail::check_numbers(nodes_, node, tables_[slice][node], options, place(slice));
      }
      if (!tables_[slice].empty()) sort_nodes(slice);
    }
    if (!options.outcome.empty()) outcome_ = nodes_.index(options.outcome);
    require(!outcome_ || is_dynamic(), "a static network has no outcome in time");
    sojourn::detail::sort_distinct(changes_);
  }

  /// The same nodes and options, with other tables.
  [[nodiscard]] Network with_tables(Tables tables) const {
    return {nodes_, std::move(tables), options()};
  }

  [[nodiscard]] NetworkOptions options() const {
    return {.slice_length = slice_length_, .outcome = outcome_ ? nodes_.name(*outcome_) : ""};
  }

  [[nodiscard]] const Nodes& nodes() const { return nodes_; }
  [[nodiscard]] bool is_dynamic() const { return !tables_.later.empty(); }

  [[nodiscard]] std::optional<double> slice_length() const { return slice_length_; }
  [[nodiscard]] std::optional<std::size_t> outcome() const { return outcome_; }

  /// The slice that is nearest to a time since slice 0.
  [[nodiscard]] Index slice_of(double time) const {
    if (!slice_length_) refuse("the network does not say how long a slice lasts");
    require(time >= 0, "a time since slice 0 must be 0 or more, not ", time);
    return static_cast<Index>(std::min(std::round(time / *slice_length_), 1e12));
  }

  /// The slices at which any table changes, in order.
  [[nodiscard]] const std::vector<Index>& changes() const { return changes_; }

  /// The first slice from which no table changes.
  [[nodiscard]] Index last_change() const { return changes_.empty() ? 1 : changes_.back(); }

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
    sojourn::detail::sort_distinct(found);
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
    std::ranges::sort(parents);
    for (std::size_t i = 0; i < parents.size(); ++i) {
      require(parents[i].node < nodes_.size(), "a parent of '", name, "' is not a node");
      const std::string& parent = nodes_.name(parents[i].node);
      require(i == 0 || parents[i] != parents[i - 1], "'", parent, "' is a parent of '", name,
              "' twice", place(slice));
      require(slice == Slice::later || !parents[i].previous, "'", name, "' has the previous '",
              parent, "' as a parent in slice 0, which has no slice before it");
    }
  }

  void add_changes(Slice slice, std::size_t node) {
    const std::vector<Index>& own = table(slice, node).changes;
    if (own.empty()) return;
    require(slice == Slice::later, "the table of '", nodes_.name(node),
            "' for slice 0 cannot change");
    require(own.front() >= 2 && own.back() <= latest_change &&
                std::ranges::adjacent_find(own, std::greater_equal<>()) == own.end(),
            "the table of '", nodes_.name(node), "' must change at ascending slices, from 2 to ",
            latest_change);
    changes_.append_range(own);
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
      return std::ranges::find_if(
                 parents,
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
  std::optional<double> slice_length_;
  std::optional<std::size_t> outcome_;
  BySlice<std::vector<std::size_t>> order_;
  std::vector<Index> changes_;
};

namespace detail {

inline constexpr Index most_slices = 1'000'000'000;

/// The slices in which all tables stay the same form an epoch. Slice 0 is epoch 0.
[[nodiscard]] inline std::size_t epoch_of(const Network& network, Index t) {
  const std::vector<Index>& changes = network.changes();
  return t == 0 ? 0 : 1 + to_size(std::ranges::upper_bound(changes, t) - changes.begin());
}

/// The first slice of each epoch.
[[nodiscard]] inline std::vector<Index> epoch_starts(const Network& network) {
  std::vector<Index> starts{0};
  if (network.is_dynamic()) starts.push_back(1);
  starts.append_range(network.changes());
  return starts;
}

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
