#include <cmath>
#include <vector>

#include <sojourn/dbn.hpp>

#include "dbn/brute_force.hpp"
#include "leukaemia/calibration.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

Network weather(const Definition& first, const Definition& later, const Definition& sensor) {
  return NetworkBuilder()
      .node("Rain", {"no", "yes"}, first, later)
      .node("Coat", {"no", "yes"}, sensor)
      .build();
}

Network blank_weather() {
  return weather(uniform(), uniform({previous("Rain")}), uniform({"Rain"}));
}

Network true_weather() {
  return weather({0.3, 0.7}, given({previous("Rain")}, {0.9, 0.1, 0.25, 0.75}),
                 given({"Rain"}, {0.85, 0.15, 0.1, 0.9}));
}

std::vector<Evidence> with_gaps(const Network& network, Index count, Index steps, double share) {
  Random random(4);
  auto sequences = sample_trajectories(network, count, steps, {.threads = 1});
  for (Evidence& sequence : sequences)
    for (Index t = 0; t <= steps; ++t)
      for (std::size_t node = 0; node < network.nodes().size(); ++node)
        if (random.uniform() < share) sequence.forget(t, node);
  return sequences;
}

double table_gap(const Network& a, const Network& b) {
  double gap = 0;
  for (const Slice slice : both_slices)
    for (std::size_t node = 0; node < a.tables()[slice].size(); ++node) {
      const auto &p = a.table(slice, node).probabilities, &q = b.table(slice, node).probabilities;
      for (std::size_t i = 0; i < p.size(); ++i) gap = std::max(gap, std::abs(p[i] - q[i]));
    }
  return gap;
}

}  // namespace

TEST_CASE("complete sequences are counted, with no step from one to the next") {
  const Network blank = blank_weather();
  std::vector<Evidence> sequences;
  for (const std::string_view rain : {"001", "1", "00"}) {
    Evidence& sequence = sequences.emplace_back(blank);
    for (Index t = 0; const char c : rain) {
      sequence.observe(t, "Rain", c == '1' ? "yes" : "no")
          .observe(t, "Coat", t == 0 ? "yes" : "no");
      ++t;
    }
  }
  const Learned counted = learn(blank, sequences, {.prior = 0});
  CHECK(table_gap(counted.network,
                  weather({2. / 3, 1. / 3}, given({previous("Rain")}, {2. / 3, 1. / 3, 0.5, 0.5}),
                          uniform({"Rain"}))) < 1e-15);
  CHECK(counted.unseen_rows == 1);  // no step leaves "yes"
  CHECK(counted.converged);
  CHECK_THAT(counted.log_likelihood, WithinRel(2 * std::log(4. / 27) + 6 * std::log(0.5), 1e-14));

  const auto start = [&](const LearnOptions& options) {
    return learn(true_weather(), sequences, options)
        .network.table(Slice::first, 0)
        .probabilities[0];
  };
  CHECK_THAT(start({}), WithinRel(3. / 5, 1e-15));
  CHECK_THAT(start({.prior = 0, .prior_weight = 10}), WithinRel(5. / 13, 1e-15));
  CHECK(start({.fixed = {"Rain"}}) == 0.3);
  CHECK_THROWS_WITH(learn(weather({1, 0}, uniform(), uniform()), sequences),
                    mentions("sequence 2: the evidence is impossible at slice 0"));
}

TEST_CASE("expected counts are those of brute force, on both routes") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Network network = random_network(random, 4);
    const std::vector sequences{
        random_evidence(network, sample_trajectory(network, 2, random), random)};
    auto truth = dbn::detail::zero_counts(network);
    double total = 0;
    enumerate(
        network, sequences[0], sequences[0].last_slice(), [&](const Assignment& x, double weight) {
          total += weight;
          for (std::size_t t = 0; t < x.size(); ++t)
            for (std::size_t node = 0; node < x[t].size(); ++node) {
              const Slice slice = slice_at(to_index(t));
              const std::size_t row = dbn::detail::row_index(
                  network.nodes(), network.table(slice, node),
                  [&](const Parent& p) { return x[p.previous ? t - 1 : t][p.node]; });
              truth[slice][node][row * network.nodes().state_count(node) + x[t][node]] += weight;
            }
        });
    for (const Route route : {Route::sparse, Route::factored}) {
      auto counts = dbn::detail::zero_counts(network);
      dbn::detail::add_expected_counts(Engine(network, {.route = route}), sequences,
                                       std::vector<std::size_t>{0, 0}, 1, counts);
      double gap = 0;
      dbn::detail::for_each_entry(counts, [&](Slice slice, std::size_t node, std::size_t i) {
        gap += std::abs(counts[slice][node][i] - 2 * truth[slice][node][i] / total);
      });
      CHECK(gap < 1e-11);
    }
  }
}

TEST_CASE("EM never lowers the log-likelihood plus log-prior, and keeps zeros") {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Network network = random_network(random, 4);
    const Learned fit =
        learn(network, with_gaps(network, 8, 6, 0.6),
              {.prior = static_cast<double>(seed % 3) / 2, .tolerance = 0, .max_iterations = 40});
    for (std::size_t i = 1; i < fit.objective.size(); ++i)
      CHECK(fit.objective[i] >= fit.objective[i - 1] - 1e-10);
    CHECK(fit.objective.back() > fit.objective.front());
    const auto& before = network.table(Slice::later, 0).probabilities;
    for (std::size_t i = 0; i < before.size(); ++i)
      CHECK((before[i] > 0 || fit.network.table(Slice::later, 0).probabilities[i] == 0));
  }
}

TEST_CASE("EM recovers tables from sequences with gaps, on any number of threads", "[threads]") {
  const auto sequences = with_gaps(true_weather(), 2000, 9, 0.4);
  const Learned fit = learn(blank_weather(), sequences, {.threads = 2});
  CHECK(fit.converged);
  CHECK(table_gap(fit.network, true_weather()) < 0.025);
  CHECK(fit.network == learn(blank_weather(), sequences, {.threads = 1}).network);
  CHECK_FALSE(learn(blank_weather(), sequences, {.max_iterations = 1}).converged);
}

TEST_CASE("EM finds a node that is never seen, starting from uniform tables") {
  auto sequences = with_gaps(true_weather(), 20, 200, 0);
  for (Evidence& sequence : sequences)
    for (Index t = 0; t <= 200; ++t) sequence.forget(t, 0);
  const Engine truth(true_weather());
  double log_likelihood = 0;
  for (const Evidence& sequence : sequences) log_likelihood += log_evidence(truth, sequence);
  CHECK(learn(blank_weather(), sequences).log_likelihood > log_likelihood - 1);
}

TEST_CASE("calibration recovers the six risks of the leukaemia network") {
  const Calibration fit = leukaemia::calibration();
  CHECK(fit.converged);
  CHECK(fit.misses.cwiseAbs().maxCoeff() < 1e-6);
  // The stored risks have five decimals, and meet the targets to 0.02%.
  const leukaemia::Risks stored;
  for (Index i = 0;
       const double risk : {stored.transformation, stored.death_transformation, stored.infection,
                            stored.death_infection, stored.cancer, stored.death_cancer})
    CHECK_THAT(fit.parameters.values[i++], WithinAbs(risk, 1e-5));
}

TEST_CASE("calibration stays in bounds, and shows a target that it cannot meet") {
  const auto family = [](const Parameters& p) {
    return weather({1, 0}, given({previous("Rain")}, {1 - p["onset"], p["onset"], 0, 1}),
                   uniform());
  };
  const std::vector<Target> targets{
      {"wet", 0.3, [](const Engine& e) { return predict(e, 50)("Rain", "yes")[50]; }}};
  for (const double lower : {0.0, 1e-9})
    CHECK_THAT(calibrate(family, {{"onset", 0.1, lower}}, targets).parameters["onset"],
               WithinRel(convert_interval(0.3, 50, 1), 1e-6));
  const Calibration bounded = calibrate(family, {{"onset", 0.1, 0.02}}, targets);
  CHECK(bounded.converged);
  CHECK_THAT(bounded.parameters["onset"], WithinRel(0.02, 1e-9));
  CHECK(bounded.misses[0] > 1);
  CHECK_THROWS_WITH(calibrate(family, {{"onset", 2}}, targets), mentions("'onset'"));
}
