#pragma once
#include <algorithm>
#include <array>
#include <ranges>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/arithmetic.hpp>
#include <sojourn/dbn/detail/joint_keys.hpp>

// A slice is crossed in stages, each of which draws some of its nodes. Between two stages, states
// of the slice before that no later table reads are summed out, so the ways through the stages add
// up where those through the whole slice would multiply.
namespace sojourn::dbn::detail {

using NodeList = std::vector<std::size_t>;

/// The nodes of a joint state, in the order in which they are drawn.
[[nodiscard]] inline NodeList drawn_nodes(const Network& network, const KeyLayout& layout,
                                          Slice slice) {
  NodeList order = branching_order(network, slice);
  std::erase_if(order, [&](std::size_t node) { return !layout.holds(node); });
  return order;
}

/// The fields of the slice before that the later tables of `nodes` read.
[[nodiscard]] inline Key previous_bits(const Network& network, const KeyLayout& layout,
                                       std::span<const std::size_t> nodes) {
  Key bits = 0;
  for (const std::size_t node : nodes)
    for (const Parent& parent : network.table(Slice::later, node).parents)
      if (parent.previous) bits |= layout.bits(parent.node);
  return bits;
}

/// Cuts a later slice into the stages with the least expected work, by dynamic programming. For
/// each joint state, a stage starts from as many points as there are ways to have drawn the nodes
/// whose previous state is still needed; and each point costs its arcs, and a few more to visit.
[[nodiscard]] inline std::vector<NodeList> cut_into_stages(const Network& network,
                                                           const KeyLayout& layout) {
  constexpr double visit = 6;
  struct Cut {
    std::size_t place;
    double ways;           // to draw the node there
    double points = 1;     // for each joint state
    double work = 0;       // the least, up to here
    std::size_t last = 0;  // the cut before it on that way
  };
  const NodeList order = drawn_nodes(network, layout, Slice::later);
  std::vector<Cut> cuts;
  for (std::size_t i = 0; i < order.size(); ++i)
    if (const double ways = branching(network, Slice::later, order[i]); i == 0 || ways > 1)
      cuts.push_back({i, ways});
  if (cuts.size() < 2) return {order};
  cuts.push_back({order.size(), 1});

  for (std::size_t b = 1; b < cuts.size(); ++b) {
    Cut& cut = cuts[b];
    const Key needed = previous_bits(network, layout, std::span(order).subspan(cut.place));
    double arcs = 1;
    cut.work = infinity;
    for (std::size_t a = b; a-- > 0;) {
      arcs *= cuts[a].ways;
      if ((needed & layout.bits(order[cuts[a].place])) != 0) cut.points *= cuts[a].ways;
      const double work = cuts[a].work + cuts[a].points * (arcs + visit);
      if (work < cut.work) std::tie(cut.work, cut.last) = std::pair(work, a);
    }
  }
  std::vector<NodeList> stages;
  for (std::size_t b = cuts.size() - 1; b > 0; b = cuts[b].last)
    stages.emplace(stages.begin(), order.data() + cuts[cuts[b].last].place,
                   order.data() + cuts[b].place);
  return stages;
}

/// A bound from below on the joint states that can follow `from`: the product, over the nodes, of
/// the fewest states in any row that agrees with it.
[[nodiscard]] inline double fewest_successors(const Network& network, const KeyLayout& layout,
                                              Key from) {
  const Nodes& nodes = network.nodes();
  double product = 1;
  for (std::size_t node = 0; node < network.tables().later.size(); ++node) {
    if (!layout.holds(node)) continue;
    const Table& table = network.table(Slice::later, node);
    const auto agrees = [&](std::size_t row) {
      for (const Parent& p : std::views::reverse(table.parents)) {
        const std::size_t count = nodes.state_count(p.node);
        if (p.previous && row % count != layout.state(from, p.node)) return false;
        row /= count;
      }
      return true;
    };
    const std::size_t width = nodes.state_count(node);
    Index fewest = to_index(width);
    for (std::size_t row = 0; row * width < table.probabilities.size(); ++row)
      if (agrees(row))
        fewest = std::min(fewest, (as_array(&table.probabilities[row * width], width) > 0).count());
    product *= static_cast<double>(fewest);
  }
  return product;
}

/// Each entry at its least over the periods in which it is not 0. The search for joint states goes
/// by these, and so finds every arc that any slice has, and any chance that could underflow.
[[nodiscard]] inline std::vector<double> least_chances(const Table& table) {
  std::vector<double> least(table.period_size());
  for (auto p = table.probabilities.begin(); p != table.probabilities.end();)
    for (double& entry : least) {
      if (*p > 0 && (entry == 0 || *p < entry)) entry = *p;
      ++p;
    }
  return least;
}

struct Arc {
  Key to;  ///< A key while it is being found, and then the number of a state or a point.
  double chance;
};

/// Lists the ways to draw some nodes, by branching on one at a time.
class Successors {
 public:
  Successors(const Network& network, const KeyLayout& layout, Slice slice, const NodeList& drawn) {
    const Nodes& nodes = network.nodes();
    for (const std::size_t node : drawn) {
      if (nodes.state_count(node) == 1) continue;
      const Table& table = network.table(slice, node);
      Branching branching{least_chances(table), nodes.state_count(node), layout.unit(node)};
      std::size_t stride = table.period_size();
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
  std::span<const Arc> of(KeyPair from, std::size_t most) {
    std::size_t count = 1;
    found_[0] = {from.now, 1.0};
    for (const Branching& branching : branchings_) {
      const double* const table = &branching.table[offset(branching.parents[1], from.before)];
      const std::size_t states = branching.states;
      const Key unit = branching.unit;

      const std::size_t room = std::min(count * states, most + states) + 1;
      if (next_.size() < room) next_.resize(room);
      const Arc* const in = found_.data();
      Arc* const out = next_.data();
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
    std::vector<double> table;
    std::size_t states;
    Key unit;
    // In this slice and the previous, each with its stride.
    std::array<std::vector<Term>, 2> parents{};
  };

  static std::size_t offset(std::span<const Term> terms, Key key) {
    std::size_t sum = 0;
    for (const auto& [field, stride] : terms) sum += (key >> field.shift & field.mask) * stride;
    return sum;
  }

  std::vector<Branching> branchings_;
  std::vector<Arc> found_{1}, next_{1};
};

}  // namespace sojourn::dbn::detail
