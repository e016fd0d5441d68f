#pragma once
#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/walking/first_visits.hpp>
#include <sojourn/markov/detail/walking/step_table.hpp>

namespace sojourn::detail {

/// The states that a walk can reach, numbered with the targets first and class by class.
struct WalkCourse {
  /// Targets first .. end - 1.
  struct Range {
    Index first = 0, end = 0;
  };

  WalkCourse(const Chain<>& walked, Index from, const StateSet& wanted) : chain(walked) {
    const StateSet reachable = ahead_of(from);
    StateSet is_target = reachable;
    for (Index i = 0; i < chain.size(); ++i) {
      is_target[i] = reachable[i] && wanted[i];
      targets += is_target[i] ? 1 : 0;
    }
    const Eigen::SparseMatrix<double> sources = chain.matrix();
    const StateSet hopeful = spread(Pattern(sources), is_target, reachable);

    std::vector<Range> by_state(to_size(chain.size()));
    for (const auto& group : chain.classes()) {
      const Index first = std::ssize(order);
      for (const Index state : group.states)
        if (is_target[state]) order.push_back(state);
      for (const Index state : group.states)
        if (hopeful[state])
          by_state[to_size(state)] =
              group.closed ? Range{first, std::ssize(order)} : Range{0, targets};
    }
    for (const Index state : members(reachable))
      if (!is_target[state]) order.push_back(state);
    if (!reachable[from]) order.push_back(from);
    sought = std::vector<Range>(order.size());
    for (std::uint32_t k = 0; k < order.size(); ++k) {
      sought[k] = by_state[to_size(order[k])];
      if (order[k] == from) start = k;
    }
  }

  /// The chain's states that are one or more steps on from `state`.
  [[nodiscard]] StateSet ahead_of(Index state) const {
    const Pattern edges(chain.matrix());
    StateSet next = StateSet::Constant(chain.size(), false);
    for (const int j : edges[state]) next[j] = true;
    return spread(edges, next, StateSet::Constant(chain.size(), true));
  }

  const Chain<>& chain;
  std::vector<Index> order;   ///< The chain's number for each state.
  std::vector<Range> sought;  ///< From each state, the targets worth walking on for.
  Index targets = 0;
  std::uint32_t start = 0;
};

/// Sums over walks.
struct WalkTally {
  struct Target {
    double times = 0, squares = 0;
    Index misses = 0;  ///< Walks that did not arrive,
    Index cuts = 0;    ///< and those of them that still could have.
  };

  explicit WalkTally(Index count = 0) : targets(to_size(count)) {}

  void add(const WalkTally& other) {
    for (std::size_t j = 0; j < targets.size(); ++j) {
      const Target &a = targets[j], &b = other.targets[j];
      targets[j] = {a.times + b.times, a.squares + b.squares, a.misses + b.misses, a.cuts + b.cuts};
    }
    steps += other.steps;
  }

  std::vector<Target> targets;
  Index steps = 0;
};

/// Runs a batch of walks in lanes. All lanes take a burst of steps, and then each is inspected.
class WalkBatch {
 public:
  static constexpr Index size = 512;

  WalkBatch(const WalkCourse& course, const StepTable& table, Index max_steps, Random seeds)
      : course_(course),
        table_(table),
        max_steps_(max_steps),
        // An inspection reads every target, so the more there are, the longer the burst.
        burst_(std::clamp<std::size_t>(std::bit_ceil(to_size(course.targets)) / 4, 32,
                                       FirstVisits::epoch)),
        random_(seeds),
        tally_(course.targets) {}

  [[nodiscard]] WalkTally run(Index walks) && {
    constexpr Index most_lanes = 16;
    std::vector<Lane> lanes(to_size(std::min(walks, most_lanes)),
                            {{course_.order.size(), to_size(course_.targets)}, course_.start});
    std::vector<std::uint32_t> path(lanes.size() *
                                    (burst_ + 2));  // `stamp` starts a row past the end
    for (walks -= std::ssize(lanes); !lanes.empty();) {
      const std::size_t width = lanes.size(), steps = width * burst_;
      for (std::size_t k = 0; k < width; ++k) path[k] = lanes[k].state;
      random_.fill({&path[width], steps});
      table_.walk({path.data(), width + steps}, width);
      // Merging at once would wait for the stamps to reach memory.
      for (std::size_t k = 0; k < width; ++k)
        lanes[k].visits.stamp(&path[width + k], width, static_cast<int>(burst_));
      for (std::size_t k = width; k-- > 0;) {
        Lane& lane = lanes[k];
        lane.state = path[steps + k];
        const bool complete = lane.visits.merge();
        if (!complete && goes_on(lane)) continue;
        retire(lane, complete);
        if (walks-- > 0) continue;
        std::swap(lane, lanes.back());
        lanes.pop_back();
      }
    }
    return std::move(tally_);
  }

 private:
  struct Lane {
    FirstVisits visits;
    std::uint32_t state = 0;
    Index unseen = 0;  ///< No target before this one is still sought.
  };

  /// Whether a walk that lacks some target has time left, and one that it can still reach.
  bool goes_on(Lane& lane) const {
    if (lane.visits.steps() >= max_steps_) return false;
    const WalkCourse::Range sought = course_.sought[lane.state];
    if (sought.end - sought.first == course_.targets) return true;
    lane.unseen = std::max(lane.unseen, sought.first);
    while (lane.unseen < sought.end && lane.visits.seen(to_size(lane.unseen))) ++lane.unseen;
    return lane.unseen < sought.end;
  }

  /// Tallies a walk that is over, and puts its lane back at the start.
  void retire(Lane& lane, bool complete) {
    const bool late = lane.visits.steps() >= max_steps_;
    const StateSet ahead =
        late && !complete ? course_.ahead_of(course_.order[lane.state]) : StateSet();
    Index length = 0;
    const auto arrive = [&](WalkTally::Target& target, Index time) {
      length = std::max(length, time);
      target.times += static_cast<double>(time);
      target.squares += static_cast<double>(time) * static_cast<double>(time);
    };
    if (complete && !late) {
      for (std::size_t j = 0; auto& target : tally_.targets) arrive(target, lane.visits.time(j++));
    } else {
      for (std::size_t j = 0; j < tally_.targets.size(); ++j) {
        WalkTally::Target& target = tally_.targets[j];
        if (lane.visits.seen(j) && lane.visits.time(j) <= max_steps_) {
          arrive(target, lane.visits.time(j));
          continue;
        }
        ++target.misses;
        if (!late || !(lane.visits.seen(j) || ahead[course_.order[j]])) continue;
        ++target.cuts;
        length = max_steps_;
      }
    }
    tally_.steps += length;
    lane.visits.restart();
    lane.state = course_.start;
    lane.unseen = 0;
  }

  const WalkCourse& course_;
  const StepTable& table_;
  Index max_steps_;
  std::size_t burst_;
  RandomBlocks random_;
  WalkTally tally_;
};

}  // namespace sojourn::detail
