#pragma once
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/dbn/network.hpp>

namespace sojourn::dbn::detail {

/// A joint state: the states of the nodes, each in a field of bits.
using Key = std::uint64_t;

/// Parents first; and otherwise, nodes with fewer possible states in an average row.
[[nodiscard]] inline std::vector<std::size_t> branching_order(const Network& network, Slice slice) {
  return parents_first(network.tables()[slice], [&](std::size_t node) {
    const auto& table = network.table(slice, node).probabilities;
    const auto possible = std::count_if(table.begin(), table.end(), [](double p) { return p > 0; });
    return static_cast<double>(to_size(possible) * network.nodes().state_count(node)) /
           static_cast<double>(table.size());
  });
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
    const auto order = branching_order(network, network.is_dynamic() ? Slice::later : Slice::first);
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
  [[nodiscard]] std::size_t state(Key key, std::size_t node) const {
    return key >> fields_[node].shift & fields_[node].mask;
  }

  /// The row of a table that applies on the way from one joint state to another.
  [[nodiscard]] std::size_t row(const Nodes& nodes, const Table& table, Key from, Key to) const {
    return row_index(nodes, table,
                     [&](const Parent& p) { return state(p.previous ? from : to, p.node); });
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

/// The joint states that can occur, in order of key, and the transitions between them.
struct Reachable {
  struct Arc {
    Key to;  ///< The number of a state.
    double chance;
  };

  /// The arcs out of one state; into slice 0, they leave from a state 0 of its own.
  [[nodiscard]] std::span<const Arc> exits(Slice slice, std::size_t state) const {
    const std::size_t row = slice == Slice::first ? 0 : rows[state];
    return {arcs.data() + starts[row], arcs.data() + starts[row + 1]};
  }

  KeyLayout layout;
  std::vector<Key> keys{};
  std::vector<std::size_t> rows{};
  std::vector<std::size_t> starts{0};
  std::vector<Arc> arcs{};
};

/// Lists the joint states that follow one, by branching on a node at a time.
class Successors {
 public:
  Successors(const Network& network, const KeyLayout& layout, Slice slice) {
    const Nodes& nodes = network.nodes();
    for (const std::size_t node : branching_order(network, slice)) {
      if (!layout.holds(node) || nodes.state_count(node) == 1) continue;
      const Table& table = network.table(slice, node);
      Branching branching{table.probabilities, nodes.state_count(node), layout.unit(node)};
      std::size_t stride = table.probabilities.size();
      for (const Parent& parent : table.parents) {
        stride /= nodes.state_count(parent.node);
        branching.parents[parent.previous ? 1 : 0].emplace_back(layout.field(parent.node), stride);
      }
      branchings_.push_back(std::move(branching));
    }
  }

  /// No state has fewer successors.
  [[nodiscard]] double fewest() const {
    double product = 1;
    for (const Branching& branching : branchings_) {
      auto least = to_index(branching.states);
      for (auto row = branching.table.begin(); row != branching.table.end();) {
        const auto begin = std::exchange(row, row + to_index(branching.states));
        least = std::min(least, std::count_if(begin, row, [](double p) { return p > 0; }));
      }
      product *= static_cast<double>(least);
    }
    return product;
  }

  /// The arcs out of `from`, which lead to keys. None, if there are more than `most`.
  std::span<const Reachable::Arc> of(Key from, std::size_t most) {
    std::size_t count = 1;
    found_[0] = {0, 1.0};
    for (const Branching& branching : branchings_) {
      const double* const table = &branching.table[offset(branching.parents[1], from)];
      const std::size_t states = branching.states;
      const Key unit = branching.unit;

      const std::size_t room = std::min(count * states, most + states) + 1;
      if (next_.size() < room) next_.resize(room);
      const Reachable::Arc* const in = found_.data();
      Reachable::Arc* const out = next_.data();
      const std::span parents = branching.parents[0];
      std::size_t made = 0;
      for (std::size_t i = 0; i < count && made <= most; ++i) {
        auto [key, chance] = in[i];
        const double* const row = table + offset(parents, key);
        for (std::size_t state = 0; state < states; ++state, key += unit)
          if (row[state] > 0) out[made++] = {key, chance * row[state]};
      }
      if (made > most) return {};
      count = made;
      found_.swap(next_);
    }
    return {found_.data(), count};
  }

 private:
  using Term = std::pair<KeyLayout::Field, std::size_t>;

  struct Branching {
    std::span<const double> table;
    std::size_t states;
    Key unit;
    std::array<std::vector<Term>, 2>
        parents{};  // in this slice and the previous, each with its stride
  };

  static std::size_t offset(std::span<const Term> terms, Key key) {
    std::size_t sum = 0;
    for (const auto& [field, stride] : terms) sum += (key >> field.shift & field.mask) * stride;
    return sum;
  }

  std::vector<Branching> branchings_;
  std::vector<Reachable::Arc> found_{1}, next_{1};
};

/// Numbers keys in order of first sight: a hash table with open addressing.
class KeyNumbers {
 public:
  std::size_t operator()(Key key) {
    Slot* slot = &find(key);
    if (slot->key == key) return slot->number;
    *slot = {key, keys.size()};
    keys.push_back(key);
    if (4 * keys.size() > slots_.size()) {
      slots_.assign(2 * slots_.size(), {});
      for (std::size_t i = 0; i < keys.size(); ++i) find(keys[i]) = {keys[i], i};
    }
    return keys.size() - 1;
  }

  std::vector<Key> keys;

 private:
  static constexpr Key vacant = ~Key{0};
  struct Slot {
    Key key = vacant;
    std::size_t number = 0;
  };

  Slot& find(Key key) {
    const std::size_t mask = slots_.size() - 1;
    std::size_t i = (key * 0x9e3779b97f4a7c15) >> std::countl_zero(Key{mask});
    while (slots_[i].key != key && slots_[i].key != vacant) i = (i + 1) & mask;
    return slots_[i];
  }

  std::vector<Slot> slots_{64};
};

/// A breadth-first search from slice 0. It gives up past `most` transitions, or once it is plainly
/// heading there, or if the chance of a transition underflows.
[[nodiscard]] inline std::optional<Reachable> find_reachable(const Network& network, double most) {
  Reachable found{KeyLayout(network)};
  if (!found.layout.fits()) return std::nullopt;
  Successors first(network, found.layout, Slice::first);
  Successors later(network, found.layout, Slice::later);
  const double fewest = later.fewest();
  if (std::max(first.fewest(), fewest) * fewest > most) return std::nullopt;

  // A state costs as much to keep and to visit as several transitions.
  const double most_states = most / std::max(fewest, 4.0);
  found.arcs.reserve(static_cast<std::size_t>(std::min(most, 1e6)));
  KeyNumbers numbers;
  const auto add_row = [&](Successors& successors, Key from) {
    const auto arcs = successors.of(from, static_cast<std::size_t>(most_states));
    for (const auto& [key, chance] : arcs) {
      if (chance < 1e-290) return false;
      found.arcs.push_back({numbers(key), chance});
    }
    found.starts.push_back(found.arcs.size());
    return !arcs.empty() && static_cast<double>(numbers.keys.size()) <= most_states;
  };
  if (!add_row(first, 0)) return std::nullopt;
  for (std::size_t done = 0; network.is_dynamic() && done < numbers.keys.size();) {
    if (!add_row(later, numbers.keys[done++])) return std::nullopt;
    const auto arcs = static_cast<double>(found.arcs.size() - found.starts[1]);
    const double expected =
        arcs * static_cast<double>(numbers.keys.size()) / static_cast<double>(done);
    if (arcs > most || (done >= 8 && expected > 4 * most)) return std::nullopt;
  }

  found.keys = numbers.keys;
  std::sort(found.keys.begin(), found.keys.end());
  std::vector<Key> place(found.keys.size());
  for (const Key key : found.keys) {
    place[numbers(key)] = found.rows.size();
    found.rows.push_back(numbers(key) + 1);
  }
  for (Reachable::Arc& arc : found.arcs) arc.to = place[arc.to];
  return found;
}

}  // namespace sojourn::dbn::detail
