#pragma once
#include <algorithm>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/dbn/bins.hpp>

namespace sojourn::dbn {

inline constexpr std::size_t most_nodes = 1'000'000;

/// The limit on the numbers in a network's tables, in a record of evidence, or in one result.
inline constexpr std::size_t most_entries = 100'000'000;

/// The nodes of one slice and their states. Copies share their data.
class Nodes {
 public:
  /// `bins` is empty, or has an entry for each node.
  Nodes(Labels names, std::vector<Labels> states, std::vector<Bins> bins = {}) {
    if (bins.empty()) bins.resize(states.size());
    Data data{.names = std::move(names), .states = std::move(states), .bins = std::move(bins)};
    require(data.names.size() > 0, "a network needs at least one node");
    require<LimitError>(to_size(data.names.size()) <= most_nodes, "a network is limited to ",
                        most_nodes, " nodes, and this has ", data.names.size());
    require(std::ssize(data.states) == data.names.size(), "each node needs a list of states");
    require(data.bins.size() == data.states.size(), "each node needs bins, or none may have any");
    for (Index node = 0; node < data.names.size(); ++node) {
      const Labels& list = data.states[to_size(node)];
      check_name(data.names[node]);
      require(list.size() > 0, "node '", data.names[node], "' has no states");
      for (const auto& state : list) check_name(state, data.names[node]);
      check_bins(data.bins[to_size(node)], data.names[node], list.size());
      data.offsets.push_back(data.offsets.back() + to_size(list.size()));
    }
    data_ = std::make_shared<const Data>(std::move(data));
  }

  [[nodiscard]] std::size_t size() const { return data_->states.size(); }
  [[nodiscard]] const Labels& names() const { return data_->names; }
  [[nodiscard]] const std::string& name(std::size_t node) const { return names()[to_index(node)]; }
  [[nodiscard]] const Labels& states(std::size_t node) const { return data_->states[node]; }
  [[nodiscard]] const Bins& bins(std::size_t node) const { return data_->bins[node]; }
  [[nodiscard]] bool is_binned(std::size_t node) const { return !bins(node).cuts.empty(); }
  [[nodiscard]] std::size_t state_count(std::size_t node) const {
    return offset(node + 1) - offset(node);
  }

  /// Where a node's states begin, in a list of the states of one node after another.
  [[nodiscard]] std::size_t offset(std::size_t node) const { return data_->offsets[node]; }
  [[nodiscard]] std::size_t total_states() const { return data_->offsets.back(); }

  [[nodiscard]] std::size_t index(std::string_view node) const {
    return to_size(names().index(node, "node"));
  }
  [[nodiscard]] std::size_t state_index(std::size_t node, std::string_view state) const {
    if (const auto found = states(node).find(state)) return to_size(*found);
    refuse("node '", name(node), "' has no state '", state, "'; the choices are ",
           states(node).listed());
  }

  friend bool operator==(const Nodes& a, const Nodes& b) {
    return a.data_ == b.data_ || (a.names() == b.names() && a.data_->states == b.data_->states &&
                                  a.data_->bins == b.data_->bins);
  }

 private:
  struct Data {
    Labels names;
    std::vector<Labels> states;
    std::vector<Bins> bins;
    std::vector<std::size_t> offsets{0};
  };

  static void check_bins(Bins& bins, const std::string& node, Index states) {
    if (bins.cuts.empty()) bins.range = {};
    require(bins.is_valid(), "the cuts of '", node, "' must be finite and ascend");
    require(bins.cuts.empty() || std::ssize(bins.cuts) + 1 == states, "node '", node, "' has ",
            states, " states, so it needs ", states - 1, " cuts and not ", bins.cuts.size());
  }

  /// Any other name comes back unchanged from a file.
  static void check_name(const std::string& name, const std::string& owner = {}) {
    const auto is_padded = [&](const char* space) {
      return name.starts_with(space) || name.ends_with(space);
    };
    const auto is_control = [](unsigned char c) { return c < ' '; };
    if (name.empty() || is_padded(" ") || is_padded("\u00A0") ||
        std::ranges::any_of(name, is_control))
      refuse(owner.empty() ? "a node" : "a state of '" + owner + "'", " is named '", name,
             "'; a name must not be empty, begin or end with a space, or hold a control character");
  }

  std::shared_ptr<const Data> data_;
};

}  // namespace sojourn::dbn
