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
    const StateSet is_target = reachable && wanted;
    targets = is_target.count();
    const Eigen::SparseMatrix<double> sources = chain.matrix();
    const StateSet hopeful = reached_from(is_target, Pattern(sources), reachable);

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
    return reached_from(next, edges, StateSet::Constant(chain.size(), true));
  }

  const Chain<>& chain;
  std::vector<Index> order;   ///< The chain's number for each state.
  std::vector<Range> sought;  ///< From each state, the targets worth walking on for.
  Index targets = 0;
  std::uint32_t start = 0;
};

/// Sums over walks, for each target.
struct WalkTally {
  explicit WalkTally(Index targets = 0)
      : times(Array<>::Zero(targets)),
        squares(times),
        misses(Array<Index>::Zero(targets)),
        cuts(misses) {}

  void add(const WalkTally& other) {
    times += other.times;
    squares += other.squares;
    misses += other.misses;
    cuts += other.cuts;
    steps += other.steps;
  }

  Array<> times, squares;
  Array<Index> misses;  ///< Walks that did not arrive,
  Array<Index> cuts;    ///< and those of them that still could have.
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
    lane.visits.write_times(times_);
    const bool late = lane.visits.steps() >= max_steps_;
    const bool cut = (late || !complete) && tally_misses(lane, late, complete);
    tally_.times += times_;
    tally_.squares += times_.square();
    tally_.steps += cut ? max_steps_ : static_cast<Index>(times_.maxCoeff());
    lane.visits.restart();
    lane.state = course_.start;
    lane.unseen = 0;
  }

  /// Counts the targets not met in time, and makes their times 0. It says whether any was cut off.
  bool tally_misses(const Lane& lane, bool late, bool complete) {
    const StateSet ahead =
        late && !complete ? course_.ahead_of(course_.order[lane.state]) : StateSet();
    bool cut = false;
    for (Index j = 0; j < course_.targets; ++j) {
      const bool seen = lane.visits.seen(to_size(j));
      if (seen && times_[j] <= static_cast<double>(max_steps_)) continue;
      times_[j] = 0;
      ++tally_.misses[j];
      if (!late || !(seen || ahead[course_.order[to_size(j)]])) continue;
      ++tally_.cuts[j];
      cut = true;
    }
    return cut;
  }

  const WalkCourse& course_;
  const StepTable& table_;
  Index max_steps_;
  std::size_t burst_;
  RandomBlocks random_;
  WalkTally tally_;
  Array<> times_;  ///< Of the walk that is being tallied.
};

}  // namespace sojourn::detail
