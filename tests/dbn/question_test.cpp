#include <cmath>
#include <vector>

#include <sojourn/dbn.hpp>

#include "dbn/brute_force.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

/// The largest difference between two tables that are undefined in the same places.
double gap_where_defined(const Matrix<>& a, const Matrix<>& b) {
  return largest_gap(a.array().isNaN().select(-1, a.array()),
                     b.array().isNaN().select(-1, b.array()));
}

/// Forty chains that fall ill for good, at a rate that a shared constant may set.
Network forty_chains(bool shared) {
  NetworkBuilder builder;
  builder.constant("Risk", {"low", "high"}, {0.5, 0.5});
  for (int i = 0; i < 40; ++i) {
    const std::string name = text("N", i);
    builder.node(name, {"no", "yes"}, {1, 0},
                 shared ? given({"Risk", previous(name)}, {0.9, 0.1, 0, 1, 0.7, 0.3, 0, 1})
                        : given({previous(name)}, {0.9, 0.1, 0, 1}));
  }
  return builder.build();
}

}  // namespace

TEST_CASE("a question of a network has the answer of an engine, stepped or unrolled") {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Network loose = random_network(random, 5, 3, seed % 2 == 0 ? 0.1 : 0.35);
    Tables tables = loose.tables();
    if (seed % 3 == 0) tables.later[0] = dbn::detail::constant_table(loose.nodes(), 0);
    const Network network(loose.nodes(), tables);
    const Evidence evidence =
        random_evidence(network, sample_trajectory(network, random.below(4), random), random);
    const Event given = seed % 4 < 2 ? Event() : was("N1", "s0") && is("N2", "s0");
    const Engine engine(network);
    const dbn::detail::Case whole{network, evidence};
    for (const bool hindsight : {true, false}) {
      const QueryOptions options{.steps = 2, .given = given};
      const Question question{.steps = 2, .nodes = {"N3", "N0"}, .given = given};
      const Marginals truth =
          hindsight ? smooth(engine, evidence, options) : filter(engine, evidence, options);
      const Marginals asked =
          hindsight ? smooth(network, evidence, question) : filter(network, evidence, question);
      Marginals flat = dbn::detail::UnrolledCase(whole, 2, {}, seed % 5 == 0)
                           .marginals({3, 0}, given, hindsight, {});
      flat.log_evidence += evidence.log_scale();
      CHECK(asked.nodes.names() == Labels{"N3", "N0"});
      for (const Marginals& found : {asked, flat}) {
        CHECK(gap_where_defined(found("N3"), truth("N3")) < 1e-12);
        CHECK(gap_where_defined(found("N0"), truth("N0")) < 1e-12);
        CHECK(largest_gap(found.condition, truth.condition) < 1e-12);
        CHECK_THAT(found.log_evidence, WithinAbs(truth.log_evidence, 1e-11));
      }
    }
    const double best = likeliest_path(engine, evidence, 2).log_probability;
    CHECK_THAT(likeliest_path(network, evidence, 2).log_probability, WithinAbs(best, 1e-11));
    CHECK_THAT(dbn::detail::UnrolledCase(whole, 2, {}, false).path().log_probability +
                   evidence.log_scale(),
               WithinAbs(best, 1e-11));
    CHECK_THAT(cdf(time_to_event(network, is("N2", "s0"), evidence), 3),
               WithinAbs(cdf(time_to_event(engine, is("N2", "s0"), evidence), 3), 1e-12));
  }
}

TEST_CASE("independent parts are answered one at a time") {
  const Network network = forty_chains(false);
  CHECK_THROWS_AS(Engine(network), TooLarge);
  Evidence seen(network);
  for (int i = 1; i < 40; ++i) seen.observe(3, text("N", i), "no");
  const Answer all = smooth(network, seen, {.steps = 30});
  CHECK_THAT(all("N0", "no")[30], WithinRel(std::pow(0.9, 30), 1e-13));
  CHECK_THAT(all("N39", "no")[30], WithinRel(std::pow(0.9, 27), 1e-13));
  CHECK_THAT(all.log_evidence, WithinRel(39 * 3 * std::log(0.9), 1e-13));
  CHECK_THAT(mean(time_to_event(network, is("N7", "yes"), seen)), WithinRel(13, 1e-12));
  CHECK(likeliest_path(network, seen).states(2, "N5") == "no");

  seen.observe(7, "N1", "yes").observe(9, "N1", "no").observe(1, "N30", "yes");
  CHECK_THROWS_WITH(smooth(network, seen, {.nodes = {"N0"}}), mentions("impossible at slice 3"));
}

TEST_CASE("a short horizon is unrolled when a slice is too large to carry") {
  const Network network = forty_chains(true);
  Evidence seen(network);
  for (int i = 1; i < 40; ++i) seen.observe(2, text("N", i), i <= 14 ? "yes" : "no");
  const double low = std::pow(0.19, 14) * std::pow(0.81, 25);
  const double high = std::pow(0.51, 14) * std::pow(0.49, 25);
  const Answer all = smooth(network, seen, {.steps = 50});
  CHECK_FALSE(all.route);
  CHECK_THAT(all.log_evidence, WithinRel(std::log((low + high) / 2), 1e-13));
  CHECK_THAT(all("N0", "no")[50],
             WithinRel((low * std::pow(0.9, 50) + high * std::pow(0.7, 50)) / (low + high), 1e-12));
  CHECK_THAT(filter(network, seen)("Risk", "low")[1], WithinRel(0.5, 1e-14));
  // A high risk, all onsets in slice 1, and none in N0.
  CHECK_THAT(likeliest_path(network, seen).log_probability,
             WithinRel(std::log(0.5 * std::pow(0.3, 14) * std::pow(0.49, 26)), 1e-13));

  seen.observe(1, "Risk", "low").observe(4, "Risk", "high").observe(6, "N0", "no");
  CHECK_THROWS_WITH(smooth(network, seen), mentions("impossible at slice 4: Risk = high"));
}

TEST_CASE("nodes that are too many for one elimination are shared among several") {
  NetworkBuilder builder;  // a child for each pair of causes joins them all in one clique
  for (int i = 0; i < 8; ++i) {
    builder.node(text("C", i), numbered_states(20), uniform());
    for (int j = 0; j < i; ++j)
      builder.node(text("Same", i, j), {"no", "yes"},
                   given({text("C", i), text("C", j)}, [](State a, State b) {
                     return a.index() == b.index() ? Row{0, 1} : Row{1, 0};
                   }));
  }
  const Network network = builder.build();
  const Answer all = smooth(network, Evidence(network), {.engine = {.memory_limit = 1e5}});
  CHECK_THAT(all("Same10", "yes")[0], WithinRel(0.05, 1e-13));
  CHECK_THAT(all("Same76", "yes")[0], WithinRel(0.05, 1e-13));

  const Network chains = coupled_chains(40, 2);
  CHECK_THROWS_AS(smooth(chains, Evidence(chains), {.steps = 50}), TooLarge);
}
