#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/egps/detail/trend.hpp>
#include <sojourn/egps/membership.hpp>
#include <sojourn/egps/refinements.hpp>
#include <sojourn/stats/exact_tests.hpp>
#include <sojourn/stats/multiplicity.hpp>

// A state was chosen for looking pure, so a test on the rows that chose it says nothing. Its
// significance comes from rerunning the learner on shuffled status, or from rows that it never saw.
namespace sojourn::egps {

enum class Certification : std::uint8_t {
  automatic,    ///< `split` if subjects repeat or there are over 5,000 rows; else `permutation`.
  permutation,  ///< Learns from all rows, and compares the scores with those of shuffles.
  split,        ///< Learns from half of the subjects, and tests on one row of each of the others.
  none
};

struct LearnOptions {
  SearchOptions search{};  ///< Its seed also serves the shuffles and the split.
  Certification certify = Certification::automatic;
  Index permutations = 99;
  double alpha = 0.05;  ///< A state is certified when its p-value is at most this.
  int threads = 0;
  Progress progress{};
};

/// (1c) What the c-state is when the learner stops.
enum class Remainder : std::uint8_t {
  noncuttable,  ///< No further d-state was found with these measures; there may be one.
  cuttable,     ///< The search stopped at its limit of states.
  rare          ///< It holds too few rows to be a state.
};

struct LearnedStates {
  Configuration configuration;
  Certification certification = Certification::none;  ///< The one that was used.
  std::vector<Index> half{};  ///< After a split: for each row, 0 to learn from or 1 held out.
  Omissions omitted{};
  Remainder remainder = Remainder::noncuttable;
};

/// Deals the subjects into `folds` groups, evenly among those with a usable '+' row, those with
/// only '-' rows, and the rest. Returns each row's group.
[[nodiscard]] inline std::vector<Index> stratified_folds(const Samples& samples, Index folds,
                                                         std::uint64_t seed) {
  require(folds >= 2, "there must be at least 2 folds, not ", folds);
  std::vector<Index> stratum(to_size(samples.subjects()), 2);
  for (const Index row : usable_rows(samples)) {
    Index& own = stratum[to_size(samples.subject(row))];
    own = std::min<Index>(own, samples.status(row) == Status::positive ? 0 : 1);
  }
  std::vector<Index> order = indices_below(samples.subjects());
  Random(seed, 1).shuffle(order);
  std::vector<Index> of_subject(order.size());
  for (Index dealt = 0; const Index wanted : {0, 1, 2})
    for (const Index subject : order)
      if (stratum[to_size(subject)] == wanted) of_subject[to_size(subject)] = dealt++ % folds;
  std::vector<Index> of_row(to_size(samples.size()));
  for (Index row = 0; Index & fold : of_row) fold = of_subject[to_size(samples.subject(row++))];
  return of_row;
}

/// One of each subject's `rows`, at random, so that they are independent.
[[nodiscard]] inline std::vector<Index> one_row_each(const Samples& samples,
                                                     std::vector<Index> rows, std::uint64_t seed) {
  if (!samples.has_repeats()) return rows;
  Random(seed, 2).shuffle(rows);
  std::vector<Index> chosen(to_size(samples.subjects()), -1);
  for (const Index row : rows) chosen[to_size(samples.subject(row))] = row;
  return indices_where(samples.size(),
                       [&](Index row) { return chosen[to_size(samples.subject(row))] == row; });
}

/// Tests each d-state on independent rows that the learner did not see: the exact binomial test
/// against p0 of those rows, adjusted by Holm's method.
[[nodiscard]] inline Configuration certify_on(const Configuration& configuration,
                                              const Samples& unseen, double alpha = 0.05) {
  require_same_measures(configuration, unseen);
  require(alpha > 0 && alpha < 1, "alpha must lie between 0 and 1, not ", alpha);
  require(!unseen.has_repeats(), "the rows that certify states must be of different subjects");
  std::vector<State> states = configuration.states();
  for (State& state : states) state.held_out = {};
  const std::vector<Index> assigned = assign(configuration, unseen.values());
  Tally overall;
  for (const Index row : usable_rows(unseen)) {
    states[to_size(assigned[to_size(row)])].held_out.add(unseen.status(row));
    overall.add(unseen.status(row));
  }

  std::vector<double> p_values;
  for (const State& state : std::span(states).first(states.size() - 1))
    p_values.push_back(state.held_out.rows() == 0
                           ? 1.0
                           : binomial_test(state.held_out.of(state.type), state.held_out.rows(),
                                           null_share(overall, state.type), Alternative::greater)
                                 .p);
  for (std::size_t s = 0; const double p : adjust_p_values(p_values, Adjustment::holm)) {
    states[s].p_value = p;
    states[s++].certified = p <= alpha;
  }
  return {configuration.measures(), std::move(states), configuration.scales(),
          configuration.trend()};
}

namespace detail {

/// p = (1 + the shuffles whose best state scores at least as much) / (1 + the shuffles).
[[nodiscard]] inline Configuration certify_by_permutation(const Configuration& configuration,
                                                          const Design& design,
                                                          const LearnOptions& options) {
  if (configuration.d_states() == 0) return configuration;
  std::vector<double> best(to_size(options.permutations), 0.0);
  const auto run = [&](Index i) {
    std::vector<Status> status = design.samples().status();
    Random(options.search.seed, 3 + to_size(i)).shuffle(status);
    const Training shuffled(design, status, options.search);
    for (const Draft& draft : learn(shuffled))
      best[to_size(i)] = std::max(best[to_size(i)], shuffled.score(draft));
  };
  parallel_for(options.permutations, run,
               {.threads = options.threads, .progress = options.progress});

  std::vector<State> states = configuration.states();
  for (State& state : std::span(states).first(states.size() - 1)) {
    const auto as_good =
        std::ranges::count_if(best, [&](double score) { return score >= state.score - 1e-9; });
    state.p_value = static_cast<double>(1 + as_good) / static_cast<double>(1 + best.size());
    state.certified = state.p_value <= options.alpha;
  }
  return {configuration.measures(), std::move(states), configuration.scales(),
          configuration.trend()};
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
  LearnedStates learned{.configuration = training.configuration(drafts)};
  if (training.free_rows(drafts).size() < training.goal(Status::positive).least_rows())
    learned.remainder = Remainder::rare;
  else if (std::ssize(drafts) >= training.options().most_states && best_cut(training, drafts))
    learned.remainder = Remainder::cuttable;
  return learned;
}

/// Learns from half of the subjects, and tests on one of the `usable` rows of each of the others.
[[nodiscard]] inline LearnedStates learn_by_split(const Samples& samples,
                                                  const std::vector<Index>& usable,
                                                  const LearnOptions& options) {
  const Tally tally = usable_tally(samples);
  require(std::min(tally.positives, tally.negatives) >= 2,
          "a split needs at least 2 rows of each type");
  std::vector<Index> half = stratified_folds(samples, 2, options.search.seed);
  std::array<std::vector<Index>, 2> rows;
  for (const Index row : usable) rows[to_size(half[to_size(row)])].push_back(row);

  const Samples seen = select_rows(samples, rows[0]);
  const Design design(seen, options.search.seed);
  LearnedStates learned = learn_uncertified(Training(design, options.search));
  learned.configuration = certify_on(
      learned.configuration,
      select_rows(samples, one_row_each(samples, std::move(rows[1]), options.search.seed)),
      options.alpha);
  learned.half = std::move(half);
  return learned;
}

}  // namespace detail

/// Learns states and certifies them. A state that fails stays, flagged, and still predicts. The
/// trend is then fitted to both halves of a split, since no test rests on it.
[[nodiscard]] inline LearnedStates learn_states(const Samples& samples,
                                                const LearnOptions& options = {}) {
  const std::vector<Index> usable = usable_rows(samples);
  const Certification method = detail::chosen_certification(samples, usable, options);
  std::optional<LearnedStates> learned;
  if (method == Certification::split) learned = detail::learn_by_split(samples, usable, options);

  const detail::Design design(samples, options.search.seed);
  const detail::Training training(design, options.search);
  if (!learned) learned = detail::learn_uncertified(training);
  if (method == Certification::permutation)
    learned->configuration =
        detail::certify_by_permutation(learned->configuration, design, options);
  const std::vector<Index> seen = indices_where(design.rows(), [&](Index i) {
    return learned->half.empty() || learned->half[to_size(usable[to_size(i)])] == 0;
  });
  learned->configuration = detail::with_trend(learned->configuration, training, seen);
  learned->certification = method;
  learned->omitted = omissions(samples);
  return std::move(*learned);
}

}  // namespace sojourn::egps
