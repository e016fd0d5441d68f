#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/fold.hpp>
#include <sojourn/markov/walk_batch.hpp>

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
    visited = std::exchange(
        state, table.pick(table.locate(state, static_cast<std::uint32_t>(random() >> 32))));
  return path;
}

}  // namespace sojourn
