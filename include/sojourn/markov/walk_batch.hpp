#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/step_table.hpp>

namespace sojourn::detail {

/// The states that a walk can reach, numbered with the targets first and class by class.
struct WalkCourse {
  /// Targets first .. end - 1.
  struct Range {
    Index first = 0, end = 0;
  };

  WalkCourse(const Chain<>& walked, Index from, const StateSet& wanted) : chain(walked) {
    const StateSet reachable = ahead_of(from);
    const StateSet is_target = wanted && reachable;
    const Eigen::SparseMatrix<double> sources = chain.matrix();
    const StateSet hopeful = spread(Pattern(sources), is_target, reachable);
    targets = is_target.count();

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
    for (const Index state : members(reachable && !is_target)) order.push_back(state);
    if (!reachable[from]) order.push_back(from);
    for (const Index state : order) sought.push_back(by_state[to_size(state)]);
    start = static_cast<std::uint32_t>(std::find(order.begin(), order.end(), from) - order.begin());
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

/// Sums over walks, for each target.
struct WalkTally {
  explicit WalkTally(Index targets) : sums(Eigen::ArrayX4d::Zero(targets, 4)) {}

  enum Column { arrivals, times, squares, cuts };
  Eigen::ArrayX4d sums;
  Index steps = 0;
};

/// Runs a batch of walks in interleaved lanes, so that one lane's wait for memory is another's turn
/// to work. A step only stamps its state with the clock; lanes are inspected between bursts.
class WalkBatch {
 public:
  static constexpr Index size = 512;

  WalkBatch(const WalkCourse& course, const StepTable& table, Index max_steps, Random seeds)
      : course_(course),
        table_(table),
        max_steps_(static_cast<double>(max_steps)),
        random_(seeds),
        first_visits_(Eigen::ArrayXXd::Constant(std::ssize(course.order), width, infinity)),
        tally_(course.targets) {}

  [[nodiscard]] WalkTally run(Index walks) && {
    for (; active_ < width && walks > 0; --walks, ++active_)
      lanes_[active_] = {.first_visit = &first_visits_(0, to_index(active_)),
                         .state = course_.start};
    while (active_ > 0) {
      step_burst();
      for (std::size_t k = active_; k-- > 0;) {
        if (!retire(lanes_[k])) continue;
        if (walks-- <= 0) std::swap(lanes_[k], lanes_[--active_]);
      }
    }
    return std::move(tally_);
  }

 private:
  static constexpr std::size_t width = 16, burst = 32;

  struct Lane {
    double* first_visit = nullptr;  ///< The clock at the first visit to each state.
    std::uint32_t state = 0;
    Index unseen = 0;  ///< No target before this one is still sought.
    double began = 0;
  };

  void step_burst() {
    std::array<std::uint32_t, width*(burst + 1)> bits;
    random_.fill(bits);
    const std::size_t lanes = active_;
    const std::uint32_t* draws = bits.data();
    std::array<std::uint64_t, width> positions;
    for (std::size_t k = 0; k < lanes; ++k) positions[k] = table_.locate(lanes_[k].state, draws[k]);
    double clock = clock_;
    for (std::size_t step = 0; step < burst; ++step) {
      ++clock;
      draws += lanes;
#pragma GCC unroll 4
      for (std::size_t k = 0; k < lanes; ++k) lanes_[k].state = table_.pick(positions[k]);
#pragma GCC unroll 4
      for (std::size_t k = 0; k < lanes; ++k) {
        positions[k] = table_.locate(lanes_[k].state, draws[k]);
        double& stamp = lanes_[k].first_visit[lanes_[k].state];
        stamp = stamp < clock ? stamp : clock;
      }
    }
    clock_ = clock;
  }

  /// If the lane's walk is over, tallies it and puts the lane back at the start.
  bool retire(Lane& lane) {
    const WalkCourse::Range sought = course_.sought[lane.state];
    for (lane.unseen = std::max(lane.unseen, sought.first); lane.unseen < sought.end;) {
      const Index count = std::min<Index>(64, sought.end - lane.unseen);
      if (Array<>::Map(lane.first_visit + lane.unseen, count).sum() == infinity) break;
      lane.unseen += count;
    }
    const bool late = clock_ - lane.began >= max_steps_;
    if (lane.unseen < sought.end && !late) return false;

    Eigen::Map<Array<>> times(lane.first_visit, course_.targets);
    times -= lane.began;
    double length = times.maxCoeff();
    if (length <= max_steps_) {
      tally_.sums.col(WalkTally::arrivals) += 1;
    } else {
      length = drop_missing(times, lane.state, late);
    }
    tally_.sums.col(WalkTally::times) += times;
    tally_.sums.col(WalkTally::squares) += times.square();
    tally_.steps += static_cast<Index>(length);
    times.setConstant(infinity);
    lane = {.first_visit = lane.first_visit, .state = course_.start, .began = clock_};
    return true;
  }

  /// Counts the arrivals and cuts of an incomplete walk, zeroes the rest, and returns its length.
  double drop_missing(Eigen::Map<Array<>>& times, std::uint32_t state, bool late) {
    const StateSet ahead = late ? course_.ahead_of(course_.order[state]) : StateSet();
    double length = 0;
    for (Index j = 0; j < times.size(); ++j) {
      const bool arrived = times[j] <= max_steps_;
      const bool cut =
          late && !arrived && (times[j] < infinity || ahead[course_.order[to_size(j)]]);
      tally_.sums(j, WalkTally::arrivals) += arrived ? 1 : 0;
      tally_.sums(j, WalkTally::cuts) += cut ? 1 : 0;
      if (!arrived) times[j] = 0;
      length = std::max(length, cut ? max_steps_ : times[j]);
    }
    return length;
  }

  const WalkCourse& course_;
  const StepTable& table_;
  double max_steps_;
  RandomBlocks random_;
  Eigen::ArrayXXd first_visits_;
  WalkTally tally_;
  std::array<Lane, width> lanes_{};
  std::size_t active_ = 0;
  double clock_ = 0;
};

}  // namespace sojourn::detail
