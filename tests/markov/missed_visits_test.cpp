#include "markov/missed_visits.hpp"

#include <cmath>
#include <string>
#include <vector>

#include <sojourn/markov/estimate.hpp>

#include "markov/chains.hpp"

using namespace sojourn;

namespace {

Chain<> illness_and_death() {
  return {numbered(3), Matrix<>{{0.8, 0.17, 0.03}, {0.25, 0.55, 0.2}, {0, 0, 1}}};
}

/// By the forward algorithm, one subject at a time. State 2 is a death that is never missed.
double forward_log_likelihood(const Matrix<>& p, const Sequences& cohort) {
  double sum = 0;
  for (const auto& path : cohort.paths) {
    Vector<> weights = Vector<>::Unit(3, path[0]);
    for (std::size_t k = 1; k < path.size(); ++k) {
      weights = p.transpose() * weights;
      weights.array() *= path[k] < 0 ? Array<>{{1, 1, 0}} : Array<>(Vector<>::Unit(3, path[k]));
    }
    sum += std::log(weights.sum());
  }
  return sum;
}

}  // namespace

TEST_CASE("across gaps, mortality is deaths over steps alive, with the binomial's limits") {
  Sequences visits;
  visits.add({"NA", "alive", "", "", "dead"});
  visits.add({"alive", "alive", "NA", "alive", "NA"});
  visits.add({"alive", "NA", "NA", "NA", "alive", "dead", "NA", "dead"});
  const ChainEstimate estimate = estimate_chain(visits, {.absorbing = {"dead"}});
  check_close(estimate.chain("alive", "dead"), 2.0 / 11, 1e-9);
  check_close(estimate.expected.coeff(0, 0), 9, 1e-9);
  // R: binom.test(2, 11).
  const TransitionIntervals limits = confidence_intervals(estimate);
  check_close(limits.lower(0, 1), 0.0228312, 1e-5);
  check_close(limits.upper(0, 1), 0.5177559, 1e-5);

  CHECK_THAT(estimate_warnings(estimate, visits).at(0), mentions("sequence 2, entry 5: follow-up"));
  visits.paths[1].back() = Sequences::alive;
  check_close(estimate_chain(visits, {.absorbing = {"dead"}}).chain("alive", "dead"), 2.0 / 12,
              1e-9);
  visits.add({"dead", "NA", "alive"});
  CHECK_THROWS_WITH(estimate_chain(visits, {.absorbing = {"dead"}}),
                    mentions("sequence 4, entry 3: 'dead' is declared absorbing"));
}

TEST_CASE("a state that is only found at a visit may have been entered at any step before") {
  Sequences visits;
  for (const char* last : {"clear", "clear", "clear", "scarred", "scarred"})
    visits.add({"clear", "NA", last, last == std::string("clear") ? "NA" : last});
  // Staying for two steps has the probability 3 / 5.
  check_close(estimate_chain(visits, {.undated = {"scarred"}}).chain("clear", "clear"),
              std::sqrt(0.6), 1e-8);
  CHECK_THROWS_WITH(estimate_chain(visits), mentions("'scarred' is never left"));
}

TEST_CASE("the estimate across gaps maximises the likelihood, whose gradient is exact") {
  Random random(3);
  const Sequences cohort =
      simulate_visits(illness_and_death(), {.subjects = 60, .dead = 2}, random);
  const ChainEstimate estimate = estimate_chain(cohort, {.absorbing = {"2"}});
  const Matrix<> best = estimate.chain.dense(), truth = illness_and_death().dense();
  check_close(estimate.log_likelihood, forward_log_likelihood(best, cohort));

  const detail::GapLikelihood likelihood(estimate.counts, estimate.gaps, estimate.declared,
                                         estimate.dated);
  for (Index i = 0; i < 2; ++i)
    for (Index j = 0; j < 3; ++j) {
      Matrix<> step = Matrix<>::Zero(3, 3);
      step(i, j) = 1e-6;
      const double rise = forward_log_likelihood(truth + step, cohort) -
                          forward_log_likelihood(truth - step, cohort);
      check_close(likelihood(truth).gradient(i, j), rise / 2e-6, 1e-6);
      step(i, (j + 1) % 3) = -1e-6;
      for (const double sign : {-10, 10})
        CHECK(forward_log_likelihood(best + sign * step, cohort) < estimate.log_likelihood);
    }
}

TEST_CASE("a move that no visit needs gets exactly 0, and an upper limit above it") {
  const Chain stages(numbered(3), Matrix<>{{0.7, 0.3, 0}, {0, 0.6, 0.4}, {0, 0, 1}});
  Random random(5);
  const ChainEstimate estimate =
      estimate_chain(simulate_visits(stages, {.dead = 2}, random), {.absorbing = {"2"}});
  CHECK(estimate.chain("0", "2") == 0);
  CHECK(estimate.chain("1", "0") == 0);
  CHECK_THAT(confidence_intervals(estimate).upper(1, 0), WithinAbs(0.015, 0.01));
}

TEST_CASE("visits that cannot tell two chains apart are refused") {
  // Seen at every other step, a chain that seldom moves looks like one that nearly always does.
  Sequences visits;
  for (const char* last : {"a", "b"})
    visits.add({"a", "", "a", "", "a", "", "b", "", "b", "", "b", "", last});
  visits.add({"b", "", "a", "", "a"});
  CHECK_THROWS_WITH(estimate_chain(visits), mentions("fit equally well"));
}

TEST_CASE("limits across gaps cover the truth") {
  const Eigen::ArrayXXd truth = illness_and_death().dense().topRows(2);
  Random random(9);
  Index covered = 0;
  for (int trial = 0; trial < 60; ++trial) {
    const Sequences cohort =
        simulate_visits(illness_and_death(), {.missed = 0.5, .dead = 2}, random);
    const auto limits = confidence_intervals(estimate_chain(cohort, {.absorbing = {"2"}}));
    covered +=
        (limits.lower.topRows(2).array() <= truth && truth <= limits.upper.topRows(2).array())
            .count();
  }
  CHECK_THAT(static_cast<double>(covered) / 360, WithinAbs(0.96, 0.03));
}
