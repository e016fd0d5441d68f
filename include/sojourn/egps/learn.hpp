#pragma once
#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/core/random.hpp>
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
  std::vector<int> stratum(to_size(samples.subjects()), 2);
  for (const Index row : usable_rows(samples)) {
    int& own = stratum[to_size(samples.subject(row))];
    own = std::min(own, samples.status(row) == Status::positive ? 0 : 1);
  }
  std::vector<Index> order = indices_below(samples.subjects());
  Random(seed, 1).shuffle(order);
  std::vector<Index> of_subject(order.size());
  for (Index dealt = 0; const int wanted : {0, 1, 2})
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
  return {configuration.measures(), std::move(states), configuration.scales()};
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
  return {configuration.measures(), std::move(states), configuration.scales()};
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

[[nodiscard]] inline LearnedStates learn_from(const Samples& samples, Certification method,
                                              const LearnOptions& options) {
  const Design design(samples, options.search.seed);
  const Training training(design, options.search);
  const Drafts drafts = learn(training);
  const Configuration found = training.configuration(drafts);
  Remainder remainder = Remainder::noncuttable;
  if (found.states().back().training.rows() < training.goal(Status::positive).least_rows())
    remainder = Remainder::rare;
  else if (found.d_states() >= options.search.most_states && best_cut(training, drafts))
    remainder = Remainder::cuttable;
  const bool permute = method == Certification::permutation;
  return {.configuration = permute ? certify_by_permutation(found, design, options) : found,
          .certification = method,
          .omitted = omissions(samples),
          .remainder = remainder};
}

}  // namespace detail

/// Learns states and certifies them. A state that fails stays, flagged, and still predicts.
[[nodiscard]] inline LearnedStates learn_states(const Samples& samples,
                                                const LearnOptions& options = {}) {
  const Tally usable = detail::usable_tally(samples);
  std::vector<Index> rows = usable_rows(samples);
  const Certification method = detail::chosen_certification(samples, rows, options);
  if (method != Certification::split) return detail::learn_from(samples, method, options);

  require(std::min(usable.positives, usable.negatives) >= 2,
          "a split needs at least 2 rows of each type");
  std::vector<Index> half = stratified_folds(samples, 2, options.search.seed);
  std::vector<Index> unseen = rows;
  std::erase_if(unseen, [&](Index row) { return half[to_size(row)] == 0; });
  std::erase_if(rows, [&](Index row) { return half[to_size(row)] == 1; });
  LearnedStates learned = detail::learn_from(select_rows(samples, rows), method, options);
  learned.configuration = certify_on(
      learned.configuration,
      select_rows(samples, one_row_each(samples, std::move(unseen), options.search.seed)),
      options.alpha);
  learned.half = std::move(half);
  learned.omitted = omissions(samples);
  return learned;
}

}  // namespace sojourn::egps
