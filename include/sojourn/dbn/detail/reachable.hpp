#pragma once
#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/stages.hpp>

namespace sojourn::dbn::detail {

/// The sparse route is not taken if an arc has less, which could underflow.
inline constexpr double least_arc_chance = 1e-290;

/// The arcs of one stage. They lead to the sources of the next, or from the last to joint states.
struct Stage {
  [[nodiscard]] std::span<const Arc> exits(std::size_t source) const {
    return {arcs.data() + starts[source], arcs.data() + starts[source + 1]};
  }

  NodeList nodes{};
  std::vector<KeyPair> sources{};
  std::vector<std::size_t> starts{0};
  std::vector<Arc> arcs{};
};

/// The joint states that can occur, in order of key, and the stages that lead to them. Slice 0 is
/// one stage with one source. The arcs out of a source are in order of their ends.
struct Reachable {
  KeyLayout layout;
  std::vector<Key> keys{};
  BySlice<std::vector<Stage>> stages{};
};

/// A breadth-first search from slice 0.
class ReachableSearch {
 public:
  ReachableSearch(const Network& network, const KeyLayout& layout, std::vector<NodeList> later,
                  double most)
      : network_(network), layout_(layout), most_(most) {
    const auto add = [&](Slice slice, NodeList& nodes) {
      Successors successors(network, layout, slice, nodes);
      levels_.push_back({std::move(successors), {.nodes = std::move(nodes)}});
    };
    NodeList first = drawn_nodes(network, layout, Slice::first);
    add(Slice::first, first);
    levels_.front().sources({});
    for (NodeList& nodes : later) add(Slice::later, nodes);
    for (std::size_t k = levels_.size() - 1; k > 1; --k)
      levels_[k - 1].kept =
          levels_[k].kept | previous_bits(network, layout, levels_[k].stage.nodes);
  }

  /// It gives up past `most` arcs, or once it is plainly heading there,
  /// or if the chance of an arc underflows.
  [[nodiscard]] bool run() {
    double least_states = 1, least_arcs = 0;  // the latter for each state
    for (std::size_t k = 1; k < levels_.size(); ++k) {
      const double fewest = levels_[k].successors.fewest();
      least_states *= fewest;
      least_arcs += fewest;
    }
    // A state costs as much to keep and to visit as several arcs.
    most_sources_ = static_cast<std::size_t>(most_ / std::max(least_arcs, 4.0));
    least_states = std::max(least_states, levels_.front().successors.fewest());
    if (least_states > static_cast<double>(most_sources_) || !follow(0)) return false;
    if (fewest_successors(network_, layout_, states_.pairs.front().before) >
        static_cast<double>(most_sources_))
      return false;

    const auto stages = static_cast<double>(levels_.size() - 1);
    for (std::size_t done = 1; stages > 0 && done <= states_.pairs.size(); ++done) {
      if (!follow(1)) return false;
      for (std::size_t k = 2; k < levels_.size(); ++k)
        while (levels_[k].stage.starts.size() <= levels_[k].sources.pairs.size())
          if (!follow(k)) return false;
      const auto per_state =
          stages * static_cast<double>(levels_[1].stage.arcs.size()) / static_cast<double>(done);
      if (done >= 8 && per_state * static_cast<double>(states_.pairs.size()) > 4 * most_)
        return false;
    }
    return true;
  }

  /// Numbers the joint states by key, and the points between stages as the sources before them
  /// first lead to them. Either way, the ends of one source's arcs lie close together.
  void sort_into(Reachable& found) {
    for (const KeyPair pair : states_.pairs) found.keys.push_back(pair.before);
    std::ranges::sort(found.keys);
    Renumbering states(found.keys.size());
    for (const Key key : found.keys) states(states_({.before = key}));

    found.stages.first.push_back(sorted(0, {0}, states));
    std::vector<std::size_t> sources = states.order;
    for (std::size_t k = 1; k < levels_.size(); ++k) {
      const bool is_last = k + 1 == levels_.size();
      Renumbering points(is_last ? 0 : levels_[k + 1].sources.pairs.size());
      found.stages.later.push_back(sorted(k, sources, is_last ? states : points));
      sources = std::move(points.order);
    }
  }

 private:
  /// Level 0 is slice 0, and the others are the stages of a later slice.
  struct Level {
    Successors successors;
    Stage stage;
    PairNumbers sources{};  // but those of level 1 are `states_`
    Key kept = 0;           // the fields of the slice before that the levels after it read
  };

  struct Renumbering {
    explicit Renumbering(std::size_t count) : places(count, SIZE_MAX) {}

    /// The new number, which is the next one if there is none yet.
    std::size_t operator()(std::size_t old) {
      if (places[old] != SIZE_MAX) return places[old];
      order.push_back(old);
      return places[old] = order.size() - 1;
    }

    std::vector<std::size_t> places, order;
  };

  PairNumbers& sources(std::size_t k) { return k == 1 ? states_ : levels_[k].sources; }

  /// Lists the arcs out of a level's next source.
  bool follow(std::size_t k) {
    Level& level = levels_[k];
    const KeyPair from = sources(k).pairs[level.stage.starts.size() - 1];
    const bool is_last = k == 0 || k + 1 == levels_.size();
    PairNumbers& ends = sources(is_last ? 1 : k + 1);
    const auto arcs = level.successors.of(from, most_sources_);
    for (const auto& [key, chance] : arcs) {
      if (chance < least_arc_chance) return false;
      level.stage.arcs.push_back(
          {ends(is_last ? KeyPair{.before = key} : KeyPair{from.before & level.kept, key}),
           chance});
    }
    level.stage.starts.push_back(level.stage.arcs.size());
    if (k > 0) listed_ += static_cast<double>(arcs.size() + (k > 1 ? 1 : 0));  // and the point
    return !arcs.empty() && listed_ <= most_ && states_.pairs.size() <= most_sources_;
  }

  Stage sorted(std::size_t k, const std::vector<std::size_t>& order, Renumbering& ends) {
    const Stage old = std::move(levels_[k].stage);
    Stage stage{.nodes = old.nodes};
    stage.arcs.reserve(old.arcs.size());
    const auto by_end = [](const Arc& a, const Arc& b) { return a.to < b.to; };
    for (const std::size_t source : order) {
      stage.sources.push_back(sources(k).pairs[source]);
      for (const Arc& arc : old.exits(source)) stage.arcs.push_back({ends(arc.to), arc.chance});
      const auto begin = stage.arcs.begin() + to_index(stage.starts.back());
      if (!std::is_sorted(begin, stage.arcs.end(), by_end))
        std::sort(begin, stage.arcs.end(), by_end);
      stage.starts.push_back(stage.arcs.size());
    }
    return stage;
  }

  const Network& network_;
  const KeyLayout& layout_;
  std::vector<Level> levels_;
  PairNumbers states_;  // each as the slice before sees it
  double most_, listed_ = 0;
  std::size_t most_sources_ = 0;
};

enum class Crossing { in_stages, at_once };

/// Nothing, if there are too many states, or more than `most` arcs in a later slice.
[[nodiscard]] inline std::optional<Reachable> find_reachable(const Network& network, double most,
                                                             Crossing crossing) {
  Reachable found{KeyLayout(network)};
  if (!found.layout.fits()) return std::nullopt;
  std::vector<NodeList> later;
  if (crossing == Crossing::at_once)
    later.push_back(drawn_nodes(network, found.layout, Slice::later));
  else if (network.is_dynamic())
    later = cut_into_stages(network, found.layout);
  ReachableSearch search(network, found.layout, std::move(later), most);
  if (!search.run()) return std::nullopt;
  search.sort_into(found);
  return found;
}

}  // namespace sojourn::dbn::detail
