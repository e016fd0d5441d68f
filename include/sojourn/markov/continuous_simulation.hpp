#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/laws/exponential.hpp>
#include <sojourn/markov/continuous_chain.hpp>
#include <sojourn/markov/detail/fold.hpp>
#include <sojourn/markov/walkers.hpp>

namespace sojourn {

/// The same model with a branch for each rate, from which `simulate_histories` draws a cohort.
template <RealNumber Real>
[[nodiscard]] Flowgraph<Real> to_flowgraph(const ContinuousChain<Real>& chain) {
  std::vector<Branch<Real>> branches;
  for (Index i = 0; i < chain.size(); ++i)
    for (typename SparseRows<Real>::InnerIterator cell(chain.rates(), i); cell; ++cell)
      branches.push_back({chain.states()[i], chain.states()[cell.col()],
                          cell.value() / chain.leaving()[i],
                          Exponential<Real>(chain.leaving()[i])});
  return Flowgraph<Real>(std::move(branches), chain.states());
}

/// The states that a path enters, and when. It begins at time 0.
struct TimedPath {
  std::vector<Index> states{};
  std::vector<double> times{};
};

namespace detail {

/// Ends the stay in a state that can be left.
inline void draw_move(const ContinuousChain<>& chain, Index& state, double& time, Random& random) {
  time += random.exponential() / chain.leaving()[state];
  double rest = random.uniform() * chain.leaving()[state];
  for (SparseRows<>::InnerIterator cell(chain.rates(), state); cell && rest > 0; ++cell) {
    rest -= cell.value();
    state = cell.col();
  }
}

/// Walks that go on until they have seen every target that they still can.
class TimedWalks {
 public:
  /// A row for each state: the walks that arrived, the sums of their times and of the squares, and
  /// the walks that were cut short.
  struct Tally {
    Matrix<> sums{};
    Index moves = 0;
  };

  TimedWalks(const ContinuousChain<>& chain, Index from, const WalkOptions& options)
      : chain_(&chain), from_(from), most_moves_(options.max_steps), class_of_(chain.size()) {
    const StateSet every = StateSet::Constant(chain.size(), true);
    const StateSet targets =
        options.targets.empty() ? every : named_states(chain.states(), options.targets);
    for (const CommunicatingClass& group : chain.classes()) {
      StateSet inside = !every;
      for (const Index state : group.states) {
        class_of_[state] = std::ssize(ahead_);
        inside[state] = true;
      }
      ahead_.push_back(members(targets && reached_from(inside, Pattern(chain.rates()), every)));
    }
  }

  [[nodiscard]] Tally run(Index walkers, Random random) const {
    Tally tally{.sums = Matrix<>::Zero(chain_->size(), 4)};
    for (Index walker = 0; walker < walkers; ++walker) walk(tally, random);
    return tally;
  }

 private:
  void walk(Tally& tally, Random& random) const {
    std::vector<bool> seen(to_size(chain_->size()));
    const auto is_unseen = [&](Index state) { return !seen[to_size(state)]; };
    const auto ahead = [&](Index state) -> auto& { return ahead_[to_size(class_of_[state])]; };
    Index state = from_, unseen = std::ssize(ahead(state));
    double time = 0.0;
    for (Index moves = 0; unseen > 0 && chain_->leaving()[state] > 0; ++moves, ++tally.moves) {
      if (moves == most_moves_) {
        for (const Index target : ahead(state)) tally.sums(target, 3) += is_unseen(target) ? 1 : 0;
        return;
      }
      const Index last_class = class_of_[state];
      draw_move(*chain_, state, time, random);
      if (class_of_[state] != last_class) unseen = std::ranges::count_if(ahead(state), is_unseen);
      if (!is_unseen(state) || !std::ranges::binary_search(ahead(state), state)) continue;
      seen[to_size(state)] = true;
      --unseen;
      tally.sums(state, 0) += 1;
      tally.sums(state, 1) += time;
      tally.sums(state, 2) += time * time;
    }
  }

  const ContinuousChain<>* chain_;
  Index from_, most_moves_;
  Array<Index> class_of_;
  std::vector<std::vector<Index>> ahead_;  ///< The targets that each class can reach, or holds.
};

}  // namespace detail

/// One path, until the horizon or a state that is never left.
[[nodiscard]] inline TimedPath simulate_path(const ContinuousChain<>& chain, std::string_view from,
                                             double horizon, Random& random) {
  constexpr std::size_t most_moves = 10'000'000;
  require(horizon >= 0, "the horizon must be 0 or more, not ", horizon);
  TimedPath path;
  Index state = chain.states().index(from);
  for (double time = 0.0; time <= horizon; detail::draw_move(chain, state, time, random)) {
    require<LimitError>(path.states.size() <= most_moves, "a stored path is limited to 10^7 moves");
    path.states.push_back(state);
    path.times.push_back(time);
    if (chain.leaving()[state] == 0) break;
  }
  return path;
}

/// First passage by Monte Carlo, as for a chain in steps. The means are times, and `steps` and
/// `max_steps` count moves.
[[nodiscard]] inline SimulatedPassage simulate_first_passage(const ContinuousChain<>& chain,
                                                             std::string_view from,
                                                             const WalkOptions& options = {}) {
  constexpr Index batch_size = 1024;
  require(options.walkers > 0, "the number of walkers must be positive, not ", options.walkers);
  require(options.max_steps > 0, "max_steps must be positive, not ", options.max_steps);
  require<LimitError>(options.walkers <= 1'000'000'000'000, "walkers are limited to 10^12");
  detail::require_dense_size(chain.size(), "simulating passages in continuous time");
  const detail::TimedWalks walks(chain, chain.states().index(from), options);
  Matrix<> sums = Matrix<>::Zero(chain.size(), 4);
  SimulatedPassage result{.walkers = options.walkers};
  const auto run = [&](Index batch) {
    return walks.run(std::min(batch_size, options.walkers - batch * batch_size),
                     Random(options.seed, static_cast<std::uint64_t>(batch)));
  };
  const auto add = [&](const detail::TimedWalks::Tally& tally) {
    sums += tally.sums;
    result.steps += tally.moves;
  };
  detail::fold_in_order((options.walkers - 1) / batch_size + 1, run, add,
                        {options.threads, options.progress});

  const Array<> count = sums.col(0), total = sums.col(1), squares = sums.col(2);
  const Array<> sd = ((squares - total.square() / count).max(0.0) / (count - 1)).sqrt();
  result.arrived = count.cast<Index>();
  result.cut_short = sums.col(3).cast<Index>();
  result.mean = total / count;
  result.sd = (count > 1).select(sd, undefined);
  result.standard_error = result.sd.array() / count.sqrt();
  return result;
}

}  // namespace sojourn
