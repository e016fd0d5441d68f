#pragma once
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/progress.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/egps/membership.hpp>
#include <sojourn/egps/options.hpp>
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

/// Tests each d-state on independent rows that the learner did not see: the exact binomial test
/// against p0 of those rows, adjusted by Holm's method. A row whose known measures leave its state
/// open is placed by lot, with its chances of each, so that being measured is no evidence.
[[nodiscard]] inline Configuration certify_on(const Configuration& configuration,
                                              const Samples& unseen, double alpha = 0.05) {
  if (!same_columns(configuration.measures(), unseen.measures()))
    return certify_on(configuration, matched_to(unseen, configuration.measures()), alpha);
  require(alpha > 0 && alpha < 1, "alpha must lie between 0 and 1, not ", alpha);
  require(!unseen.has_repeats(), "the rows that certify states must be of different subjects");
  std::vector<State> states = configuration.states();
  for (State& state : states) state.held_out = {};
  const Matrix<> chances = membership(configuration, unseen, {.softness = 0});
  Random random(0);
  Tally overall;
  for (const Index row : usable_rows(unseen)) {
    if (chances.row(row).hasNaN()) continue;
    Index s = 0;
    for (double lot = random.uniform(); s < configuration.d_states() && lot > chances(row, s); ++s)
      lot -= chances(row, s);
    states[to_size(s)].held_out.add(unseen.status(row));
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
  return configuration.with_states(std::move(states));
}

}  // namespace sojourn::egps
