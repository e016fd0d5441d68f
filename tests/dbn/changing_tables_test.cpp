#include <cmath>
#include <vector>

#include <sojourn/dbn.hpp>

#include "dbn/brute_force.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

Definition dies_with_chance(double risk) {
  return given({previous("Dead")}, {1 - risk, risk, 0, 1});
}

Network three_ages(double young, double middle, double old) {
  return NetworkBuilder()
      .node(
          "Dead", {"no", "yes"}, {1, 0},
          dies_with_chance(young).from(3, dies_with_chance(middle)).from(6, dies_with_chance(old)))
      .build();
}

/// What enumeration gives for slices 0 to `steps`; the event is that node 0 is in its first state.
struct SummedPaths {
  Matrix<> marginals;
  Vector<> first_times;
  dbn::detail::Counts counts;
  double total = 0, likeliest = 0;
};

SummedPaths enumerated(const Network& network, const Evidence& evidence, Index steps) {
  const Nodes& nodes = network.nodes();
  SummedPaths sums{Matrix<>::Zero(to_index(nodes.total_states()), steps + 1),
                   Vector<>::Zero(steps + 1), dbn::detail::zero_counts(network)};
  enumerate(network, evidence, steps, [&](const Assignment& states, double weight) {
    sums.total += weight;
    sums.likeliest = std::max(sums.likeliest, weight);
    bool has_happened = false;
    for (std::size_t t = 0; t < states.size(); ++t) {
      if (!has_happened && states[t][0] == 0) sums.first_times[to_index(t)] += weight;
      has_happened = has_happened || states[t][0] == 0;
      for (std::size_t node = 0; node < nodes.size(); ++node) {
        sums.marginals(to_index(nodes.offset(node) + states[t][node]), to_index(t)) += weight;
        if (to_index(t) > evidence.last_slice()) continue;
        const Table& table = network.table(slice_at(to_index(t)), node);
        std::size_t row = table.period(to_index(t));
        for (const Parent& p : table.parents)
          row = row * nodes.state_count(p.node) + states[p.previous ? t - 1 : t][p.node];
        sums.counts[slice_at(to_index(t))][node][row * nodes.state_count(node) + states[t][node]] +=
            weight;
      }
    }
  });
  sums.marginals /= sums.total;
  sums.first_times /= sums.total;
  return sums;
}

}  // namespace

TEST_CASE("a risk that rises with the slice gives the life table's survival, in every query") {
  const Network network = three_ages(0.1, 0.2, 0.5);
  const Evidence none(network);
  Vector<> alive(9);
  alive << 1, 0.9, 0.81, 0.648, 0.5184, 0.41472, 0.20736, 0.10368, 0.05184;
  for (const Route route : {Route::sparse, Route::factored}) {
    const Engine engine(network, {.route = route});
    CHECK(largest_gap(predict(engine, 8)("Dead", "no"), alive) < 1e-15);
    CHECK(largest_gap(forecast(engine, is("Dead", "no"), {&none, 1}, 8).transpose(), alive) <
          1e-15);
    const EventTime life = time_to_event(engine, is("Dead", "yes"), none);
    CHECK_THAT(mean(life), WithinRel(alive.head(6).sum() + alive[5], 1e-13));
  }
  CHECK(largest_gap(particle_filter(network, none, {.steps = 8})("Dead", "no"), alive) < 0.02);
  double survivors = 0;
  for (const Evidence& subject : sample_trajectories(network, 4000, 6))
    survivors += subject(6, "Dead") == "no" ? 1 : 0;
  CHECK_THAT(survivors / 4000, WithinAbs(alive[6], 0.02));
  CHECK_THAT(posterior(unroll(network, 7), Evidence(unroll(network, 7)))("Dead_7", "no")[0],
             WithinRel(alive[7], 1e-14));
  CHECK_THROWS_WITH(to_chain(network), mentions("change until slice 6"));
  CHECK_THAT(reach(time_to_event(three_ages(0, 0.5, 0), is("Dead", "yes"), none)),
             WithinRel(0.875, 1e-15));
}

TEST_CASE("both routes match enumeration when tables and their zeros change") {
  constexpr Index steps = 4;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Network network = with_random_changes(random_network(random, 3, 2), random);
    const Evidence evidence = random_evidence(
        network, sample_trajectory(network, 1 + random.below(steps), random), random);
    const SummedPaths truth = enumerated(network, evidence, steps);
    const Event event = is("N0", "s0");
    for (const Route route : {Route::sparse, Route::factored}) {
      const Engine engine(network, {.route = route});
      const Marginals ours = smooth(engine, evidence, {.steps = steps});
      CHECK(largest_gap(ours.table, truth.marginals) < 1e-12);
      CHECK_THAT(ours.log_evidence, WithinAbs(std::log(truth.total), 1e-12));
      CHECK(largest_gap(forecast(engine, event, {&evidence, 1}, steps), truth.marginals.row(0)) <
            1e-12);
      const Event entered = was("N1", "s0") && event;
      CHECK(largest_gap(forecast(engine, entered, {&evidence, 1}, 7).transpose(),
                        probability(engine, entered, evidence, {.steps = 7})) < 1e-12);
      CHECK_THAT(likeliest_path(engine, evidence, steps).log_probability,
                 WithinAbs(std::log(truth.likeliest), 1e-12));
      CHECK_THAT(cdf(time_to_event(engine, event, evidence), double{steps}),
                 WithinAbs(truth.first_times.sum(), 1e-12));

      dbn::detail::Counts counts = dbn::detail::zero_counts(network);
      const std::size_t only = 0;
      dbn::detail::add_expected_counts(engine, {&evidence, 1}, {&only, 1}, 1, counts);
      double gap = 0;
      dbn::detail::for_each_entry(counts, [&](Slice slice, std::size_t node, std::size_t i) {
        gap += std::abs(counts[slice][node][i] - truth.counts[slice][node][i] / truth.total);
      });
      CHECK(gap < 1e-11);
    }
    CHECK(largest_gap(smooth(network, evidence, {.steps = steps, .nodes = {"N0"}}).table,
                      truth.marginals.topRows(to_index(network.nodes().state_count(0)))) < 1e-12);
  }
}

TEST_CASE("each period of a table is learned from its own slices, also through gaps") {
  std::vector<Evidence> cohort = sample_trajectories(three_ages(0.05, 0.15, 0.4), 3000, 8);
  for (Index i = 0; Evidence& subject : cohort) subject.forget(1 + i++ % 7, 0);
  const Learned fit = learn(three_ages(0.5, 0.5, 0.5), cohort, {.restarts = 0});
  const Table& table = fit.network.table(Slice::later, 0);
  CHECK(fit.converged);
  for (const auto& [slice, risk] : {std::pair(2, 0.05), {3, 0.15}, {100, 0.4}})
    CHECK_THAT(table.probabilities[table.start(slice) + 1], WithinRel(risk, 0.12));
}

TEST_CASE("periods may have different parents, and bad changes are refused") {
  const auto with = [](const Definition& fever) {
    return NetworkBuilder()
        .node("Flu", {"no", "yes"}, {0.5, 0.5})
        .node("Fever", {"no", "yes"}, fever)
        .build();
  };
  const Definition rare{0.9, 0.1};
  const Network network = with(rare.from(2, given({"Flu"}, {1, 0, 0.2, 0.8})));
  CHECK(largest_gap(predict(Engine(network), 3)("Fever", "yes"),
                    Eigen::Vector4d(0.1, 0.1, 0.4, 0.4)) < 1e-15);
  CHECK_THROWS_WITH(rare.from(3, rare).from(3, rare), mentions("only after slice 3"));
  CHECK_THROWS_WITH(with(rare.from(4, {0.5, 0.4})), mentions("'Fever' from slice 4 sums to 0.9"));
  CHECK_THROWS_WITH(with(rare.from(4, given({"Flu"}, {1, 0}))),
                    mentions("from slice 4 has 2 numbers"));
  CHECK_THROWS_WITH(NetworkBuilder().constant("A", {"a", "b"}, rare.from(2, rare)),
                    mentions("constant"));
}

TEST_CASE("nodes that matter only in slice 0 are not carried on") {
  NetworkBuilder builder;
  builder.node("Dead", {"no", "yes"}, {0.5, 0.5}, dies_with_chance(0.1));
  std::vector<Finding> findings;
  for (int i = 0; i < 40; ++i) {  // 2^41 joint states
    const std::string name = text("Sign", i);
    builder.node(name, {"no", "yes"}, given({"Dead"}, {0.5, 0.5, 0.49, 0.51}),
                 uniform({previous(name), "Dead"}));
    findings.push_back({0, name, "yes"});
  }
  const Network network = builder.build();
  const EventTime life = time_to_event(network, is("Dead", "yes"), Evidence(network, findings));
  CHECK_THAT(survival(life, 2.0), WithinRel(0.81 / (1 + std::pow(1.02, 40)), 1e-12));
}
