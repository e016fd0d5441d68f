#pragma once
#include <algorithm>
#include <array>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/egps/certification.hpp>
#include <sojourn/egps/detail/learner.hpp>
#include <sojourn/egps/detail/state_risks.hpp>
#include <sojourn/egps/folds.hpp>

// Runs of the learner for each method of certification.
namespace sojourn::egps::detail {

/// p = (1 + the shuffles whose best state scores at least as much) / (1 + the shuffles).
[[nodiscard]] inline Configuration certify_by_permutation(const Configuration& configuration,
                                                          const Design& first,
                                                          const LearnOptions& options) {
  if (configuration.d_states() == 0) return configuration;
  std::vector<double> best(to_size(options.permutations), 0.0);
  const auto run = [&](Index i) {
    std::vector<Status> status = first.given().status();
    Random(options.search.seed, 3 + to_size(i)).shuffle(status);
    const Adapted adapted(first, status, options.search);
    const Training& shuffled = adapted.training();
    for (const Draft& draft : learn(shuffled))
      best[to_size(i)] = std::max(best[to_size(i)], shuffled.score(draft));
  };
  parallel_for(options.permutations, run,
               {.threads = options.threads, .progress = options.progress});

  std::vector<State> states = configuration.states();
  for (State& state : std::span(states).first(states.size() - 1)) {
    const auto as_good = std::ranges::count_if(
        best, [&](double score) { return score >= state.score - SearchConstants::least_gain; });
    state.p_value = static_cast<double>(1 + as_good) / static_cast<double>(1 + best.size());
    state.certified = state.p_value <= options.alpha;
  }
  return configuration.with_states(std::move(states));
}

[[nodiscard]] inline Certification chosen_certification(const Samples& samples,
                                                        std::span<const Index> usable,
                                                        const LearnOptions& options) {
  constexpr std::size_t most_rows_to_permute = 5000;
  constexpr Index most_permutations = 1'000'000;
  require(options.alpha > 0 && options.alpha < 1, "alpha must lie between 0 and 1, not ",
          options.alpha);
  require(options.permutations >= 1, "there must be at least 1 permutation");
  require<LimitError>(options.permutations <= most_permutations, "the limit is ", most_permutations,
                      " permutations");
  const bool repeats =
      one_row_each(samples, {usable.begin(), usable.end()}, 0).size() < usable.size();
  require(!repeats || options.certify != Certification::permutation,
          "some subjects have several rows, so shuffling rows would certify chance patterns; "
          "certify by a split");
  if (options.certify != Certification::automatic) return options.certify;
  return repeats || usable.size() > most_rows_to_permute ? Certification::split
                                                         : Certification::permutation;
}

[[nodiscard]] inline LearnedStates learn_uncertified(const Training& training) {
  const Drafts drafts = learn(training);
  LearnedStates learned{.configuration =
                            with_fitted_risks(training.configuration(drafts), training.design(),
                                              training.options().seed)};
  if (training.free_rows(drafts).size() < training.goal(Status::positive).least_rows())
    learned.remainder = Remainder::rare;
  else if (std::ssize(drafts) >= training.options().most_states && best_cut(training, drafts))
    learned.remainder = Remainder::cuttable;
  return learned;
}

/// Learns from the `kept` rows of half of the subjects, and tests on one of the `usable` rows of
/// each of the others.
[[nodiscard]] inline LearnedStates learn_by_split(const Samples& samples,
                                                  const std::vector<Index>& usable,
                                                  std::span<const Index> kept,
                                                  const LearnOptions& options) {
  const Tally tally = usable_tally(samples);
  require(std::min(tally.positives, tally.negatives) >= 2,
          "a split needs at least 2 rows of each type");
  std::vector<Index> half = stratified_folds(samples, 2, options.search.seed);
  std::array<std::vector<Index>, 2> rows;
  for (const Index row : usable)
    if (half[to_size(row)] == 1 || std::ranges::binary_search(kept, row))
      rows[to_size(half[to_size(row)])].push_back(row);

  const Samples seen = select_rows(samples, rows[0]);
  LearnedStates learned = learn_uncertified(Learner(seen, options.search).training());
  learned.configuration = certify_on(
      learned.configuration,
      select_rows(samples, one_row_each(samples, std::move(rows[1]), options.search.seed)),
      options.alpha);
  learned.half = std::move(half);
  return learned;
}

}  // namespace sojourn::egps::detail
