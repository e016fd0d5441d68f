#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/fold.hpp>
#include <sojourn/markov/detail/walking/walk_batch.hpp>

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
  SimulatedPassage result{.walkers = walkers, .steps = tally.steps};
  result.sd = result.standard_error = result.mean.setConstant(n, undefined);
  result.cut_short = result.arrived.setZero(n);
  for (Index k = 0; k < course.targets; ++k) {
    const Index j = course.order[to_size(k)];
    result.arrived[j] = walkers - tally.misses[k];
    result.cut_short[j] = tally.cuts[k];
    const auto count = static_cast<double>(result.arrived[j]);
    if (count > 0) result.mean[j] = tally.times[k] / count;
    if (count < 2) continue;
    const double squares = std::max(tally.squares[k] - tally.times[k] * result.mean[j], 0.0);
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
  const auto add = [&](const WalkTally& tally) { total.add(tally); };
  fold_in_order((options.walkers - 1) / WalkBatch::size + 1, walk, add,
                {options.threads, options.progress});
  return summarise(course, total, options.walkers);
}

/// One path of `steps` steps, as indices into the chain's states, beginning with `from`.
[[nodiscard]] inline std::vector<Index> simulate_path(const Chain<>& chain, std::string_view from,
                                                      Index steps, Random& random) {
  require(steps >= 0, "the number of steps must be 0 or more, not ", steps);
  require<LimitError>(steps <= 1'000'000'000, "a stored path is limited to 10^9 steps");
  std::vector<Index> path{chain.states().index(from)};
  path.reserve(to_size(steps + 1));
  // A short path is not worth the tables, so rows are searched until that has cost as much.
  const SparseRows<>& matrix = chain.matrix();
  for (Index budget = 8 * matrix.nonZeros(); budget > 0 && std::ssize(path) <= steps; --budget) {
    int cell = matrix.outerIndexPtr()[path.back()];
    const int last = matrix.outerIndexPtr()[path.back() + 1] - 1;
    for (double rest = random.uniform(); cell < last && (rest -= matrix.valuePtr()[cell]) > 0;
         --budget)
      ++cell;
    path.push_back(matrix.innerIndexPtr()[cell]);
  }
  if (std::ssize(path) > steps) return path;

  const detail::StepTable table(chain, detail::indices_below(chain.size()));
  for (std::vector<std::uint32_t> stretch; std::ssize(path) <= steps;) {
    stretch.resize(to_size(1 + std::min<Index>(steps + 1 - std::ssize(path), 1024)));
    for (std::uint32_t& bits : stretch) bits = static_cast<std::uint32_t>(random() >> 32);
    stretch[0] = static_cast<std::uint32_t>(path.back());
    table.walk(stretch, 1);
    for (std::size_t k = 1; k < stretch.size(); ++k) path.push_back(stretch[k]);
  }
  return path;
}

}  // namespace sojourn
