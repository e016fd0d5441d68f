#include <cmath>

#include <sojourn/dbn.hpp>

#include "dbn/made_networks.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

TEST_CASE("a rule and an array give the same table, the first parent varying slowest") {
  const auto with = [](const Definition& later) {
    return NetworkBuilder()
        .node("Wet", {"no", "yes"}, {0.5, 0.5}, later)
        .node("Rain", {"none", "some", "much"}, {0.2, 0.3, 0.5})
        .build();
  };
  const Network by_rule = with(given({previous("Wet"), "Rain"}, [](State was, State rain) {
    const double wet = 0.25 * static_cast<double>(rain.index()) + (was == "yes" ? 0.5 : 0);
    return Row{1 - wet, wet};
  }));
  CHECK(by_rule == with(given({previous("Wet"), "Rain"},
                              {1, 0, 0.75, 0.25, 0.5, 0.5, 0.5, 0.5, 0.25, 0.75, 0, 1})));
  CHECK(by_rule.is_dynamic());
  CHECK(by_rule.order(Slice::later) == std::vector<std::size_t>{1, 0});
  CHECK(by_rule.interface_nodes() == std::vector<std::size_t>{0});
}

TEST_CASE("a network is checked when it is built, and each fault is named") {
  const auto with = [](const Definition& table, const NetworkOptions& options = {}) {
    return NetworkBuilder()
        .node("A", {"a0", "a1"}, {0.5, 0.5})
        .node("B", {"b0", "b1"}, table)
        .build(options);
  };
  CHECK_THROWS_WITH(with(given({"A"}, {0.5, 0.5})), mentions("'B' has 2 numbers, but needs 4"));
  CHECK_THROWS_WITH(with(given({"C"}, {0.5, 0.5})), mentions("parent 'C' of 'B'"));
  CHECK_THROWS_WITH(with(uniform({"A", "A"})), mentions("'A' is a parent of 'B' twice"));
  CHECK_THROWS_WITH(with(uniform({previous("A")})), mentions("in slice 0"));
  CHECK_THROWS_WITH(with(uniform({"B"})), mentions("cycle: B <- B"));
  CHECK_THROWS_WITH(with(given({"A"}, [](State) { return Row{1}; })),
                    mentions("given A = a0 returns 1 numbers"));
  CHECK_THROWS_WITH(with(given({"A"}, [](State a) { return a == "al" ? Row{1, 0} : Row{0, 1}; })),
                    mentions("no state 'al'"));
  CHECK_THROWS_WITH(NetworkBuilder()
                        .node("A", {"a"}, uniform({"C"}))
                        .node("B", {"b"}, uniform({"A"}))
                        .node("C", {"c"}, uniform({"B"}))
                        .build(),
                    mentions("A <- C <- B <- A"));
  CHECK_THROWS_WITH(NetworkBuilder().node("A", {"a"}, {1}).node("A", {"a"}, {1}),
                    mentions("twice"));
  CHECK_THROWS_WITH(NetworkBuilder().node("A", {"a\n"}, {1}).build(),
                    mentions("control character"));
  CHECK_THROWS_WITH(NetworkBuilder().node("A\u00A0", {"a"}, {1}).build(),
                    mentions("end with a space"));
  CHECK_THROWS_WITH(NetworkBuilder().build(), mentions("at least one node"));

  SECTION("NaN, infinity and negative numbers name their cell") {
    for (const double bad : {undefined, infinity, -0.1})
      CHECK_THROWS_WITH(with(given({"A"}, {1, 0, 0.5, bad})),
                        mentions("state 'b1' of 'B' given A = a1"));
  }
  SECTION("rounded rows are rescaled, and others only on request") {
    const auto row = [](const Network& network) {
      return network.table(Slice::first, 1).probabilities;
    };
    CHECK_THAT(row(with({0.499999, 0.5}))[1], WithinRel(0.5 / 0.999999, 1e-15));
    CHECK_NOTHROW(with({0.5 + 2e-16, 0.5}));
    CHECK_THROWS_WITH(with(given({"A"}, {1, 0, 0.499, 0.5})),
                      mentions("'B' given A = a1 sums to 0.999"));
    CHECK_THAT(row(with({1, 3}, {.rescale = true}))[1], WithinRel(0.75, 1e-15));
    CHECK_THROWS_WITH(with({0, 0}, {.rescale = true}), mentions("sums to 0"));
  }
}

TEST_CASE("numbers as names of states are never indices") {
  const Network network = NetworkBuilder().node("1", {"10", "2", "1"}, {0.5, 0.3, 0.2}).build();
  CHECK_THAT(predict(Engine(network), 0)("1", "1")[0], WithinRel(0.2, 1e-15));
  CHECK(Evidence(network, {{0, "1", "2"}}).state(0, 0) == 1U);
  CHECK_THROWS_WITH(Evidence(network, {{0, "1", "0"}}), mentions("no state '0'"));
}

TEST_CASE("a probability converts between intervals") {
  CHECK_THAT(convert_interval(0.3, 300, 6), WithinAbs(0.007108, 5e-7));
  CHECK_THAT(convert_interval(convert_interval(0.3, 300, 6), 6, 300), WithinRel(0.3, 1e-14));
  CHECK_THAT(convert_interval(1e-20, 2, 1), WithinRel(5e-21, 1e-14));
  CHECK(convert_interval(1, 2, 1) == 1);
  CHECK(convert_interval(0, 2, 1) == 0);
  CHECK_THROWS_AS(convert_interval(1.1, 2, 1), InputError);
  CHECK_THROWS_AS(convert_interval(0.5, 0, 1), InputError);
}

TEST_CASE("bad evidence and sizes past the limits are refused") {
  const Network network = coupled_chains(1, 2);
  const Engine engine(network);
  Evidence evidence(network, {{3, "Obs0", "s1"}});
  CHECK_THROWS_WITH(evidence.observe(3, "Obs0", "s2"), mentions("both 's1' and 's2' in slice 3"));
  CHECK_THROWS_WITH(evidence.observe(-1, "Obs0", "s2"), mentions("no slice -1"));
  CHECK_THROWS_WITH(evidence.weigh(0, "Obs0", {1, 1}), mentions("3 states, but 2 likelihoods"));
  CHECK_THROWS_WITH(evidence.weigh(0, "Obs0", {1, 1, undefined}), mentions("must be finite"));
  CHECK_THROWS_WITH(smooth(Engine(coupled_chains(2, 2)), evidence), mentions("other nodes"));
  CHECK_THROWS_WITH(predict(Engine(unroll(network, 1)), 1), mentions("static"));
  CHECK_THROWS_WITH(predict(engine, -1), mentions("0 or more"));
  CHECK_THROWS_AS(evidence.observe(Index{1} << 60, "Obs0", "s2"), LimitError);
  CHECK_THROWS_AS(predict(engine, std::numeric_limits<Index>::max()), LimitError);
  CHECK_THROWS_AS(unroll(network, 1'000'000), LimitError);
  CHECK_THROWS_AS(particle_filter(network, evidence, {.particles = Index{1} << 40}), LimitError);

  NetworkBuilder builder;
  std::vector<NodeName> parents;
  while (parents.size() < 70)
    builder.node(parents.emplace_back(text("P", parents.size())).name, {"a", "b"}, uniform());
  CHECK_THROWS_AS(builder.node("Child", {"a", "b"}, uniform(parents)).build(), LimitError);
}
