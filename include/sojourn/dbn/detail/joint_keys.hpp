#pragma once
#include <algorithm>
#include <bit>
#include <cstdint>
#include <vector>

#include <sojourn/dbn/network.hpp>

namespace sojourn::dbn::detail {

/// A joint state: the states of the nodes, each in a field of bits.
using Key = std::uint64_t;

/// The number of states that are possible in an average row of a node's table.
[[nodiscard]] inline double branching(const Network& network, Slice slice, std::size_t node) {
  const auto& table = network.table(slice, node).probabilities;
  const auto possible = std::ranges::count_if(table, [](double p) { return p > 0; });
  return static_cast<double>(to_size(possible) * network.nodes().state_count(node)) /
         static_cast<double>(table.size());
}

/// Parents first; and otherwise, the nodes that branch least.
[[nodiscard]] inline std::vector<std::size_t> branching_order(const Network& network, Slice slice) {
  return parents_first(network.tables()[slice],
                       [&](std::size_t node) { return branching(network, slice, node); });
}

/// Which nodes a joint state holds, and where. It leaves out the sensors: nodes with no child and
/// no parent in the previous slice, which the rest of their slice explains.
class KeyLayout {
 public:
  explicit KeyLayout(const Network& network) : fields_(network.nodes().size()) {
    for (const Slice slice : both_slices)
      for (std::size_t node = 0; node < network.tables()[slice].size(); ++node)
        for (const Parent& parent : network.table(slice, node).parents) {
          fields_[parent.node].held = true;
          if (parent.previous) fields_[node].held = true;
        }
    // Steady nodes take the high bits, so states that follow from the same one lie close together.
    const auto order = branching_order(network, network.typical_slice());
    for (auto node = order.rbegin(); node != order.rend() && fits(); ++node) {
      const auto width = static_cast<int>(std::bit_width(network.nodes().state_count(*node) - 1));
      if (!holds(*node) || width == 0) continue;
      fields_[*node] = {.held = true, .shift = bits_, .mask = (Key{1} << width) - 1};
      bits_ += width;
    }
  }

  [[nodiscard]] bool fits() const { return bits_ < 64; }
  [[nodiscard]] bool holds(std::size_t node) const { return fields_[node].held; }
  [[nodiscard]] Key unit(std::size_t node) const { return Key{1} << fields_[node].shift; }
  [[nodiscard]] Key bits(std::size_t node) const { return fields_[node].mask * unit(node); }
  [[nodiscard]] std::size_t state(Key key, std::size_t node) const {
    return key >> fields_[node].shift & fields_[node].mask;
  }

  /// The row of a table that applies on the way from one joint state to another.
  [[nodiscard]] std::size_t row(const Nodes& nodes, const Table& table, Key from, Key to) const {
    return row_index(nodes, table,
                     [&](const Parent& p) { return state(p.previous ? from : to, p.node); });
  }

  /// The entry of a node's table, within a period, on that way.
  [[nodiscard]] std::size_t entry(const Nodes& nodes, const Table& table, std::size_t node,
                                  Key from, Key to) const {
    return row(nodes, table, from, to) * nodes.state_count(node) + state(to, node);
  }

  struct Field {
    bool held = false;
    int shift = 0;
    Key mask = 0;
  };
  [[nodiscard]] const Field& field(std::size_t node) const { return fields_[node]; }

 private:
  std::vector<Field> fields_;
  int bits_ = 0;
};

/// A point on the way across a slice: what still matters of the slice before, and the nodes of this
/// one that are drawn so far.
struct KeyPair {
  Key before = 0, now = 0;

  friend bool operator==(KeyPair, KeyPair) = default;
};

/// Numbers pairs in order of first sight: a hash table with open addressing.
class PairNumbers {
 public:
  std::uint32_t operator()(KeyPair pair) {
    std::uint32_t& slot = find(pair);
    if (slot != vacant) return slot;
    const auto number = slot = static_cast<std::uint32_t>(pairs.size());
    pairs.push_back(pair);
    if (4 * pairs.size() > slots_.size()) {
      slots_.assign(4 * slots_.size(), vacant);
      for (std::uint32_t i = 0; i <= number; ++i) find(pairs[i]) = i;
    }
    return number;
  }

  std::vector<KeyPair> pairs;

 private:
  static constexpr std::uint32_t vacant = UINT32_MAX;

  std::uint32_t& find(KeyPair pair) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t i = (pair.before * 0x9e3779b97f4a7c15 + pair.now * 0xbf58476d1ce4e5b9) >>
                    std::countl_zero(Key{mask});
    while (slots_[i] != vacant && pairs[slots_[i]] != pair) i = (i + 1) & mask;
    return slots_[i];
  }

  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(64, vacant);
};

}  // namespace sojourn::dbn::detail
