#pragma once
#include <cmath>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/dbn/definition.hpp>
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

/// Gathers nodes in any order; `build` checks them. The network is static unless some node is
/// `constant` or has a definition for later slices, or one that changes.
class NetworkBuilder {
 public:
  /// A node that is defined in the same way in every slice.
  NetworkBuilder& node(std::string_view name, Labels states, Definition always) {
    require(!names_.find(name), "node '", name, "' is defined twice");
    names_.add(name);
    states_.push_back(std::move(states));
    bins_.emplace_back();
    dynamic_ = dynamic_ || always.changes();
    entries_.push_back({.first = std::move(always)});
    return *this;
  }

  /// A node with one definition for slice 0, and another for the slices after it.
  NetworkBuilder& node(std::string_view name, Labels states, Definition first, Definition later) {
    require(!first.changes(), "the table of '", name, "' for slice 0 cannot change");
    node(name, std::move(states), std::move(first));
    entries_.back().later = std::move(later);
    dynamic_ = true;
    return *this;
  }

  /// A node that keeps its state of slice 0.
  NetworkBuilder& constant(std::string_view name, Labels states, Definition first) {
    require(!first.changes(), "'", name, "' is constant, so its table cannot change");
    node(name, std::move(states), std::move(first));
    entries_.back().constant = dynamic_ = true;
    return *this;
  }

  /// Says how a number becomes a state of a node that is already defined.
  NetworkBuilder& binned(std::string_view name, Bins bins) {
    bins_[to_size(names_.index(name, "node"))] = std::move(bins);
    return *this;
  }

  [[nodiscard]] Network build(const NetworkOptions& options = {}) const {
    const Nodes nodes(names_, states_, bins_);
    Tables tables;
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      const Entry& entry = entries_[node];
      tables.first.push_back(entry.first.resolve(nodes, node, Slice::first));
      if (entry.constant)
        tables.later.push_back(detail::constant_table(nodes, node));
      else if (entry.later || entry.first.changes())
        tables.later.push_back((entry.later ? *entry.later : entry.first).resolve(nodes, node));
      else if (dynamic_)
        tables.later.push_back(tables.first[node]);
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
  std::vector<Bins> bins_;
  std::vector<Entry> entries_;
  bool dynamic_ = false;
};

}  // namespace sojourn::dbn
