#include <cmath>
#include <vector>

#include <sojourn/dbn.hpp>

#include "dbn/brute_force.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

/// Everything that the engine computes, by summing over all assignments.
struct Enumerated {
  Enumerated(const Network& network, const Evidence& evidence, Index steps)
      : marginals(Matrix<>::Zero(to_index(network.nodes().total_states()), steps + 1)),
        given(marginals),
        event(Vector<>::Zero(steps + 1)),
        first(event),
        pairs(Matrix<>::Zero(
            steps + 1, to_index(network.nodes().state_count(0) * network.nodes().state_count(2)))) {
    const Nodes& nodes = network.nodes();
    enumerate(network, evidence, steps, [&](const Assignment& x, double weight) {
      total += weight;
      best = std::max(best, weight);
      bool waiting = true;
      for (std::size_t t = 0; t < x.size(); ++t) {
        const bool holds = t > 0 && x[t - 1][1] == 0 && x[t][2] == 0;
        for (std::size_t node = 0; node < nodes.size(); ++node) {
          marginals(to_index(nodes.offset(node) + x[t][node]), to_index(t)) += weight;
          if (holds) given(to_index(nodes.offset(node) + x[t][node]), to_index(t)) += weight;
        }
        if (holds) event[to_index(t)] += weight;
        if (t > 0)
          pairs(to_index(t), to_index(x[t][0] * nodes.state_count(2) + x[t - 1][2])) += weight;
        if (x[t][2] == 0 && std::exchange(waiting, false)) first[to_index(t)] += weight;
      }
    });
  }

  Matrix<> marginals, given;
  Vector<> event, first;
  Matrix<> pairs;
  double total = 0, best = 0;
};

void check_against(const Enumerated& truth, const Engine& engine, const Evidence& evidence) {
  constexpr Index steps = 2;
  const Marginals smoothed = smooth(engine, evidence, {.steps = steps});
  CHECK(largest_gap(smoothed.table, truth.marginals / truth.total) < 1e-12);
  CHECK_THAT(smoothed.log_evidence, WithinAbs(std::log(truth.total), 1e-12));
  CHECK_THAT(log_evidence(engine, evidence), WithinAbs(smoothed.log_evidence, 1e-12));
  CHECK(largest_gap(smooth(engine, evidence, {.steps = 0}).table, smoothed.table.col(0)) < 1e-14);
  CHECK(largest_gap(filter(engine, evidence, {.steps = steps}).table.col(steps),
                    smoothed.table.col(steps)) < 1e-14);

  const Event event = was("N1", "s0") && is("N2", "s0");
  const Marginals given = smooth(engine, evidence, {.steps = steps, .given = event});
  CHECK(largest_gap(given.condition, truth.event / truth.total) < 1e-12);
  CHECK(largest_gap(probability(engine, event, evidence, {.steps = steps}), given.condition) <
        1e-14);
  for (Index t = 0; t <= steps; ++t)
    CHECK((truth.event[t] > 0
               ? largest_gap(given.table.col(t), truth.given.col(t) / truth.event[t]) < 1e-12
               : given.table.col(t).array().isNaN().all()));
  CHECK(largest_gap(joint(engine, {"N0", previous("N2")}, evidence, {.steps = steps}).table,
                    truth.pairs / truth.total) < 1e-12);
  for (const Event& asked : {event, is("N2", "s0")})
    CHECK(largest_gap(forecast(engine, asked, {&evidence, 1}, 5).transpose(),
                      probability(engine, asked, evidence, {.steps = 5})) < 1e-13);

  const EventTime time = time_to_event(engine, is("N2", "s0"), evidence);
  for (Index t = 0; t <= steps; ++t)
    CHECK_THAT(pdf(time, static_cast<double>(t)), WithinAbs(truth.first[t] / truth.total, 1e-12));

  const Path path = likeliest_path(engine, evidence, steps);
  CHECK_THAT(path.log_probability, WithinAbs(std::log(truth.best), 1e-12));
  Evidence both = evidence;
  for (Index t = 0; t <= steps; ++t)
    for (std::size_t node = 0; node < engine.nodes().size(); ++node)
      both.observe(t, node, *path.states.state(t, node));
  CHECK_THAT(log_evidence(engine, both), WithinAbs(path.log_probability, 1e-12));
}

Evidence unrolled_evidence(const Network& unrolled, const Evidence& evidence) {
  const Nodes& nodes = evidence.nodes();
  Evidence flat(unrolled);
  for (Index t = 0; t <= evidence.last_slice(); ++t)
    for (const auto& name : nodes.names())
      if (!evidence(t, name).empty()) flat.observe(0, unrolled_name(name, t), evidence(t, name));
  for (const auto& [place, likelihood] : evidence.likelihoods())
    flat.weigh(0, unrolled_name(nodes.name(place.second), place.first), likelihood);
  return flat;
}

/// A coin of one of two kinds, of which only the second can land on its edge.
Network two_coins() {
  return NetworkBuilder()
      .constant("Kind", {"heads", "tails"}, {0.5, 0.5})
      .node("Toss", {"H", "T", "edge"}, given({"Kind"}, {0.9, 0.1, 0, 0.1, 0.8, 0.1}))
      .build();
}

}  // namespace

TEST_CASE("both routes, the unrolled network and brute force agree on random networks") {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Network network = random_network(random, 3 + random.below(2));
    const Evidence evidence =
        random_evidence(network, sample_trajectory(network, random.below(3), random), random);
    const Enumerated truth(network, evidence, 2);
    const Network unrolled = unroll(network, 2);
    for (const Route route : {Route::sparse, Route::factored}) {
      check_against(truth, Engine(network, {.route = route}), evidence);
      const Marginals flat =
          smooth(Engine(unrolled, {.route = route}), unrolled_evidence(unrolled, evidence));
      CHECK(largest_gap(flat.table.reshaped(truth.marginals.rows(), 3),
                        truth.marginals / truth.total) < 1e-12);
      CHECK_THAT(flat.log_evidence + evidence.log_scale(), WithinAbs(std::log(truth.total), 1e-12));
      CHECK(largest_gap(
                posterior(unrolled, unrolled_evidence(unrolled, evidence), {.route = route}).table,
                flat.table) < 1e-12);
    }
  }
}

TEST_CASE("the routes agree on networks large enough for vector arithmetic and for stages") {
  std::size_t most_stages = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Network network = random_network(random, seed < 20 ? 6 : 8, seed < 20 ? 4 : 3, 0.25);
    const Evidence evidence =
        random_evidence(network, sample_trajectory(network, 6, random), random);
    const Engine sparse(network, {.route = Route::sparse}),
        factored(network, {.route = Route::factored});
    most_stages =
        std::max(most_stages, std::get<0>(dbn::detail::plan_of(sparse)).stages.back().size());
    const auto gap = [&](const auto& ask) { return largest_gap(ask(sparse), ask(factored)); };
    const Event event = was("N1", "s0") && is("N2", "s0");
    CHECK(gap([&](const Engine& e) { return smooth(e, evidence, {.steps = 9}).table; }) < 1e-12);
    CHECK(gap([&](const Engine& e) { return predict(e, 4).table; }) < 1e-12);
    CHECK(gap([&](const Engine& e) { return forecast(e, event, {&evidence, 1}, 9); }) < 1e-12);
    CHECK(gap([&](const Engine& e) {
            const LearnOptions once{.max_iterations = 1,
                                    .engine = {.route = e.route()},
                                    .restarts = 0,
                                    .no_other_absorbing = true};
            return predict(Engine(learn(network, {&evidence, 1}, once).network), 2).table;
          }) < 1e-12);
    CHECK_THAT(likeliest_path(sparse, evidence).log_probability,
               WithinAbs(likeliest_path(factored, evidence).log_probability, 1e-11));
    CHECK_THAT(log_evidence(sparse, likeliest_path(sparse, evidence).states),
               WithinAbs(log_evidence(sparse, likeliest_path(factored, evidence).states), 1e-11));
  }
  CHECK(most_stages >= 3);
}

TEST_CASE("observed nodes bring a static network within reach") {
  const Network chains = coupled_chains(12, 2), unrolled = unroll(chains, 12);
  Random random(2);
  Evidence seen = sample_trajectory(chains, 12, random);
  for (Index t = 0; t <= 12; ++t)
    for (std::size_t node = 0; node < 24; ++node)
      if (random.uniform() < 0.4) seen.forget(t, node);
  const Evidence flat = unrolled_evidence(unrolled, seen);
  const Engine stepped(chains);
  const Marginals truth = smooth(stepped, seen);

  constexpr EngineOptions small{.memory_limit = 1e6};
  CHECK_THROWS_AS(Engine(unrolled, small), TooLarge);
  const Marginals found = posterior(unrolled, flat, small);
  CHECK(largest_gap(found.table, truth.table.reshaped()) < 1e-12);
  CHECK_THAT(found.log_evidence, WithinRel(truth.log_evidence, 1e-13));

  const Engine whole(unrolled);  // which is large enough to be compiled again for each query
  CHECK(largest_gap(smooth(whole, flat).table, found.table) < 1e-12);
  CHECK_THAT(log_evidence(whole, flat), WithinRel(truth.log_evidence, 1e-13));
  CHECK_THAT(likeliest_path(whole, flat).log_probability,
             WithinRel(likeliest_path(stepped, seen).log_probability, 1e-13));
}

TEST_CASE("100,000 slices of evidence give the exact log-evidence") {
  const Network network = two_coins();
  Evidence tosses(network);
  for (Index t = 0; t < 100'000; ++t) tosses.observe(t, "Toss", t % 2 == 0 ? "H" : "T");
  for (const Route route : {Route::sparse, Route::factored})
    CHECK_THAT(log_evidence(Engine(network, {.route = route}), tosses),
               WithinRel(std::log(0.5) + 50'000 * std::log(0.09), 1e-11));
}

TEST_CASE("underflow is never taken for impossibility") {
  const Network network = two_coins();
  Evidence tosses(network);
  for (Index t = 0; t < 1000; ++t) tosses.observe(t, "Toss", "H");
  tosses.observe(1000, "Toss", "edge");  // only the coin that had a chance of 1e-954 can do this
  const double truth = std::log(0.5) + 1001 * std::log(0.1);
  const Network unrolled = unroll(network, 1000);
  CHECK_THAT(log_evidence(Engine(unrolled), unrolled_evidence(unrolled, tosses)),
             WithinRel(truth, 1e-12));
  for (const Route route : {Route::sparse, Route::factored}) {
    const Engine engine(network, {.route = route});
    const Marginals smoothed = smooth(engine, tosses);
    CHECK_THAT(smoothed.log_evidence, WithinRel(truth, 1e-12));
    CHECK(smoothed("Kind", "tails").minCoeff() == 1);
    CHECK(likeliest_path(engine, tosses).states(0, "Kind") == "tails");
    CHECK_THAT(probability(engine, is("Kind", "tails"), tosses).minCoeff(), WithinRel(1, 1e-12));
    CHECK(pdf(time_to_event(engine, is("Kind", "tails"), tosses), 0) == 1);

    Index next = 0;
    const Vector<> filtered = filter(engine, tosses)("Kind", "tails");
    filter_each(engine, tosses, [&](Index t, const Marginals& now) {
      next += t == next && std::abs(now("Kind", "tails")[0] - filtered[t]) < 1e-14 ? 1 : 0;
    });
    CHECK(next == 1001);
  }
}

TEST_CASE("a condition may be too rare for a double") {
  const Network network =
      NetworkBuilder()
          .node("Alive", {"no", "yes"}, {0, 1}, given({previous("Alive")}, {1, 0, 0.9, 0.1}))
          .node("Ill", {"no", "yes"}, given({"Alive"}, {1, 0, 0.7, 0.3}))
          .build();
  const Marginals survivors =
      filter(Engine(network), Evidence(network), {.steps = 500, .given = is("Alive", "yes")});
  CHECK_THAT(survivors("Ill", "yes")[500], WithinRel(0.3, 1e-14));
}

TEST_CASE("smoothing with checkpoints gives what smoothing without them does") {
  const Network network = coupled_chains(8, 2);  // 5,000 beliefs of it fill the tape
  Random random(3);
  Evidence whole(network), end(network);
  for (Index t = 0; t <= 9000; ++t) {
    const auto symbol = to_size(random.below(3));
    whole.observe(t, 1, symbol);
    if (t >= 7000) end.observe(t - 7000, 1, symbol);
  }
  // The chains forget their past, so the last slices need only the last evidence.
  const Engine engine(network);
  const Marginals smoothed = smooth(engine, whole);
  CHECK(largest_gap(smoothed.table.rightCols(1800), smooth(engine, end).table.rightCols(1800)) <
        1e-12);
  CHECK(largest_gap(probability(engine, is("Hidden0", "s0"), whole), smoothed("Hidden0", "s0")) <
        1e-12);
}

TEST_CASE("impossible evidence names its first slice") {
  const Network network = two_coins();
  const Evidence evidence(network,
                          {{2, "Kind", "heads"}, {7, "Toss", "edge"}, {9, "Kind", "tails"}});
  for (const Route route : {Route::sparse, Route::factored}) {
    const Engine engine(network, {.route = route});
    const auto named = mentions("impossible at slice 7: Toss = edge");
    CHECK_THROWS_WITH(smooth(engine, evidence), named);
    CHECK_THROWS_WITH(filter(engine, evidence, {.steps = 1}), named);
    CHECK_THROWS_WITH(likeliest_path(engine, evidence), named);
    CHECK_THROWS_WITH(joint(engine, {"Kind", "Toss"}, evidence), named);
    CHECK_THROWS_WITH(time_to_event(engine, is("Toss", "H"), evidence), named);
    CHECK_THROWS_WITH(
        forecast(engine, is("Toss", "H"), std::vector{Evidence(network), evidence}, 3),
        mentions("patient 2: the evidence is impossible at slice 7"));
    CHECK_THROWS_AS(log_evidence(engine, Evidence(network).weigh(0, "Kind", {0, 0})),
                    ImpossibleEvidence);
  }
}

TEST_CASE("the engine chooses its route, and refuses what is too large with its size") {
  CHECK(Engine(coupled_chains(10, 2)).route() == Route::factored);
  CHECK_THROWS_AS(Engine(coupled_chains(500, 2)), TooLarge);
  CHECK_THROWS_WITH(Engine(coupled_chains(40, 2)), mentions("e+14 entries"));
  CHECK_THROWS_AS(Engine(coupled_chains(10, 2), {.memory_limit = 1e4}), TooLarge);

  // A signal that moves along 50 nodes has 2^50 joint states, of which 51 can occur.
  NetworkBuilder builder;
  builder.node("N0", {"off", "on"}, {0, 1}, given({previous("N0")}, {1, 0, 0.5, 0.5}));
  for (int i = 1; i < 50; ++i)
    builder.node(text("N", i), {"off", "on"}, {1, 0},
                 given({previous(text("N", i - 1)), text("N", i - 1)}, {1, 0, 1, 0, 0, 1, 1, 0}));
  const Engine engine(builder.build());
  CHECK(engine.route() == Route::sparse);
  CHECK(engine.joint_states() == 51);
  CHECK_THAT(predict(engine, 50)("N49", "on")[50], WithinRel(0.25, 1e-14));
}

TEST_CASE("long inference can be cancelled") {
  const Engine engine(two_coins());
  const QueryOptions options{.steps = 1000, .progress = [](double) { return false; }};
  CHECK_THROWS_AS(smooth(engine, Evidence(engine.network()), options), Cancelled);
  CHECK_THROWS_AS(filter(engine, Evidence(engine.network()), options), Cancelled);
}
