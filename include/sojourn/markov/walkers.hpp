#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/fold.hpp>
#include <sojourn/markov/step_table.hpp>

namespace sojourn {

struct WalkOptions {
  Index walkers = 10'000;
  std::vector<std::string> targets{};  ///< Empty for every state.
  Index max_steps = 1'000'000;         ///< A walk that is still going then is cut short.
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
};

/// One entry for each state. Walks that did not arrive are counted, and are in no average.
struct SimulatedPassage {
  Vector<> mean{};            ///< Steps to the first visit; undefined if no walk arrived.
  Vector<> sd{};              ///< Undefined if fewer than two did.
  Vector<> standard_error{};  ///< Of the mean.
  Array<Index> arrived{};
  Array<Index> cut_short{};  ///< Walks stopped that could still have arrived: the mean is too low.
  Index walkers = 0;
  Index steps = 0;  ///< In all, counting each walk to its last new target or to where it was cut.
};

[[nodiscard]] inline std::optional<std::string> cut_short_warning(const SimulatedPassage& walks) {
  const Index targets = (walks.cut_short > 0).count();
  if (targets == 0) return std::nullopt;
  return text("up to ", walks.cut_short.maxCoeff(), " of ", walks.walkers,
              " walks were cut short and left out, so the simulated means of ", targets,
              " states are too low; the exact ones are right");
}

namespace detail {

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
  static constexpr Index size = 256;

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
  static constexpr std::size_t width = 16, burst = 16;

  struct Lane {
    double* first_visit = nullptr;  ///< The clock at the first visit to each state.
    std::uint32_t state = 0;
    Index unseen = 0;  ///< No target before this one is still sought.
    double began = 0;
  };

  void step_burst() {
    std::array<std::uint32_t, width * burst> bits;
    random_.fill(bits);
    double clock = clock_;
    for (const std::uint32_t* draw = bits.data(); draw != bits.data() + burst * active_;) {
      ++clock;
#pragma GCC unroll 4
      for (Lane& lane : std::span(lanes_.data(), active_)) {
        const std::uint32_t state = lane.state = table_.next(lane.state, *draw++);
        const double stamp = lane.first_visit[state];
        lane.first_visit[state] = stamp < clock ? stamp : clock;
      }
    }
    clock_ = clock;
  }

  /// If the lane's walk is over, tallies it and puts the lane back at the start.
  bool retire(Lane& lane) {
    const WalkCourse::Range sought = course_.sought[lane.state];
    lane.unseen = std::max(lane.unseen, sought.first);
    while (lane.unseen < sought.end && lane.first_visit[lane.unseen] < infinity) ++lane.unseen;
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

inline SimulatedPassage summarise(const WalkCourse& course, const WalkTally& tally, Index walkers) {
  const Index n = course.chain.size();
  const Vector<> unknown = Vector<>::Constant(n, undefined);
  SimulatedPassage result{
      unknown, unknown,    unknown, Array<Index>::Zero(n), Array<Index>::Zero(n),
      walkers, tally.steps};
  for (Index k = 0; k < course.targets; ++k) {
    const Index j = course.order[to_size(k)];
    const double count = tally.sums(k, WalkTally::arrivals), sum = tally.sums(k, WalkTally::times);
    result.arrived[j] = static_cast<Index>(count);
    result.cut_short[j] = static_cast<Index>(tally.sums(k, WalkTally::cuts));
    if (count > 0) result.mean[j] = sum / count;
    if (count < 2) continue;
    const double squares = std::max(tally.sums(k, WalkTally::squares) - sum * result.mean[j], 0.0);
    result.sd[j] = std::sqrt(squares / (count - 1));
    result.standard_error[j] = result.sd[j] / std::sqrt(count);
  }
  return result;
}

}  // namespace detail

/// First passage by Monte Carlo. Each walker goes until it has seen every target that it still can.
/// For `from` itself, the time is that of the first return.
[[nodiscard]] inline SimulatedPassage simulate_first_passage(const Chain<>& chain,
                                                             std::string_view from,
                                                             const WalkOptions& options = {}) {
  using namespace detail;
  require(options.walkers > 0, "the number of walkers must be positive, not ", options.walkers);
  require(options.max_steps > 0, "max_steps must be positive, not ", options.max_steps);
  require<LimitError>(options.walkers <= 1'000'000'000'000, "walkers are limited to 10^12");
  const WalkCourse course(chain, chain.states().index(from),
                          options.targets.empty() ? StateSet::Constant(chain.size(), true)
                                                  : named_states(chain.states(), options.targets));
  WalkTally total(course.targets);
  if (course.targets == 0) return summarise(course, total, options.walkers);

  const StepTable table(chain, course.order);
  const auto walk = [&](Index batch) {
    const Random seeds(options.seed, static_cast<std::uint64_t>(batch));
    return WalkBatch(course, table, options.max_steps, seeds)
        .run(std::min(WalkBatch::size, options.walkers - batch * WalkBatch::size));
  };
  const auto add = [&](const WalkTally& tally) {
    total.sums += tally.sums;
    total.steps += tally.steps;
  };
  fold_in_order((options.walkers - 1) / WalkBatch::size + 1, walk, add,
                {options.threads, options.progress});
  return summarise(course, total, options.walkers);
}

/// One path of `steps` steps, as indices into the chain's states, beginning with `from`.
[[nodiscard]] inline std::vector<Index> simulate_path(const Chain<>& chain, std::string_view from,
                                                      Index steps, Random& random) {
  require(steps >= 0, "the number of steps must be 0 or more, not ", steps);
  require<LimitError>(steps <= 1'000'000'000, "a stored path is limited to 10^9 steps");
  const detail::StepTable table(chain,
                                detail::members(detail::StateSet::Constant(chain.size(), true)));
  auto state = static_cast<std::uint32_t>(chain.states().index(from));
  std::vector<Index> path(to_size(steps + 1));
  for (Index& visited : path)
    visited = std::exchange(state, table.next(state, static_cast<std::uint32_t>(random() >> 32)));
  return path;
}

}  // namespace sojourn
