#include <cmath>
#include <vector>

#include <sojourn/dbn.hpp>

#include "dbn/brute_force.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

/// The drug halves the risk, and the frail, whose risk is four times as high, are given it more.
Network confounded_drug() {
  return NetworkBuilder()
      .constant("Frail", {"no", "yes"}, {0.7, 0.3})
      .node("Drug", {"no", "yes"}, given({"Frail"}, {0.9, 0.1, 0.2, 0.8}))
      .node("Dead", {"no", "yes"}, {1, 0},
            given({previous("Dead"), "Frail", "Drug"},
                  [](State dead, State frail, State drug) {
                    const double risk = (frail == "yes" ? 0.4 : 0.1) * (drug == "yes" ? 0.5 : 1);
                    return dead == "yes" ? Row{0, 1} : Row{1 - risk, risk};
                  }))
      .build();
}

double alive_at_six(const Network& network) {
  return filter(network, Evidence(network), {.steps = 6})("Dead", "no")[6];
}

/// The unrolled network, in which a node of some slices has lost its parents and is in one state.
Network cut_by_hand(const Network& network, Index steps, const std::string& node,
                    const std::vector<Index>& slices) {
  const Network flat = unroll(network, steps);
  Tables tables = flat.tables();
  for (const Index t : slices) {
    const std::size_t index = flat.nodes().index(unrolled_name(node, t));
    tables.first[index] = {.probabilities = std::vector<double>(flat.nodes().state_count(index))};
    tables.first[index].probabilities[0] = 1;
  }
  return flat.with_tables(tables);
}

}  // namespace

TEST_CASE("interventions match the closed forms of a confounded treatment") {
  const Network network = confounded_drug();
  const Event drug = is("Drug", "yes");
  const auto mixed = [](double fit, double frail) {
    return WithinRel(0.7 * fit + 0.3 * frail, 1e-13);
  };
  const Network treated = intervene(network, drug),
                untreated = intervene(network, is("Drug", "no"));
  CHECK_THAT(alive_at_six(treated), mixed(std::pow(0.95, 6), std::pow(0.8, 6)));
  CHECK(treated.table(Slice::later, 1).parents.empty());
  CHECK_THAT(alive_at_six(intervene(untreated, drug, {.slices = {{2, 3}, {.first = 6}}})),
             mixed(std::pow(0.95 * 0.9, 3), std::pow(0.8 * 0.6, 3)));
  CHECK_THAT(alive_at_six(intervene(network, drug, {.when = is("Frail", "yes")})),
             mixed(std::pow(0.905, 6), std::pow(0.8, 6)));
  CHECK_THAT(alive_at_six(intervene(untreated, drug, {.when = was("Drug", "no")})),  // in turns
             mixed(std::pow(0.95 * 0.9, 3), std::pow(0.8 * 0.6, 3)));
  CHECK_THAT(alive_at_six(intervene(network, "Drug", given({"Frail"}, {0.5, 0.5, 1, 0}))),
             mixed(std::pow(0.925, 6), std::pow(0.6, 6)));

  const Comparison effect = compare_prognoses(treated, untreated, Evidence(network), {.steps = 1});
  CHECK_THAT(effect.difference()("Dead", "yes")[1], mixed(-0.05, -0.2));
  CHECK(effect.difference()("Frail").cwiseAbs().maxCoeff() < 1e-15);
  CHECK_FALSE(effect.bears_on_evidence());
  CHECK(compare_prognoses(treated, untreated, Evidence(network, {{2, "Dead", "no"}}))
            .bears_on_evidence());
}

TEST_CASE("an intervention matches the unrolled network with its arcs cut") {
  constexpr Index steps = 5;
  const std::vector<std::pair<std::vector<SliceRange>, std::vector<Index>>> plans{
      {{}, {0, 1, 2, 3, 4, 5}},
      {{{0, 0}}, {0}},
      {{{1, 1}, {3, 4}}, {1, 3, 4}},
      {{{2, 3}, {.first = 3}}, {2, 3, 4, 5}}};
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    Network network = random_network(random, 4);
    if (seed % 3 == 0) network = with_random_changes(network, random);
    const auto& [ranges, slices] = plans[seed % plans.size()];
    const Network changed = intervene(network, is("N1", "s0"), {.slices = ranges});
    const Network flat = cut_by_hand(network, steps, "N1", slices);
    const Evidence drawn = sample_trajectory(changed, steps, random);
    const std::string seen(drawn(3, "N3"));
    const Marginals ours = smooth(changed, Evidence(changed, {{3, "N3", seen}}), {.steps = steps});
    const Marginals truth = posterior(flat, Evidence(flat, {{0, "N3_3", seen}}));
    CHECK(largest_gap(ours.table.reshaped(), truth.table) < 1e-12);
  }
}

TEST_CASE("a network's rewards match geometric series, though its nodes are no chain") {
  const Network plain = confounded_drug(),
                network(plain.nodes(), plain.tables(), {.slice_length = 0.5});
  const std::vector<Reward> rewards{{.name = "qaly", .from = "no", .value = 0.9},
                                    {.name = "qaly", .from = "yes", .value = 0.8},
                                    {.name = "cost", .from = "yes", .to = "dead", .value = 100.0}};
  const NetworkRewardOptions options{.nodes = {"Drug"}, .death = is("Dead", "yes")};
  const auto strategies = reward_strategies({{"never", intervene(network, is("Drug", "no"))},
                                             {"always", intervene(network, is("Drug", "yes"))}},
                                            Evidence(network), options);
  const double v = std::pow(1.03, -0.5);
  for (const double horizon : {infinity, 10.0}) {
    const auto slices = [&](double risk) {
      return (1 - std::pow(v * (1 - risk), 2 * horizon)) / (1 - v * (1 - risk));
    };
    const Valuation worth =
        value_rewards(strategies, rewards, {.discount = 0.03, .horizon = horizon});
    CHECK_THAT(worth.strategies[0].rewards[0].value,
               WithinRel(0.45 * (0.7 * slices(0.1) + 0.3 * slices(0.4)), 1e-10));
    CHECK_THAT(worth.strategies[1].rewards[0].value,
               WithinRel(0.4 * (0.7 * slices(0.05) + 0.3 * slices(0.2)), 1e-10));
    CHECK_THAT(worth.strategies[1].differences[1].value,
               WithinRel(100 * v * (0.7 * 0.05 * slices(0.05) + 0.3 * 0.2 * slices(0.2)), 1e-10));
  }
  const Evidence survivor(network, {{0, "Frail", "yes"}, {4, "Dead", "no"}});
  const RewardModel model = reward_model(network, survivor, options);
  CHECK_THAT(value_rewards(model, rewards)["life_years"].value, WithinRel(2 + 0.5 / 0.24, 1e-10));
  CHECK_THROWS_WITH(value_rewards(model, rewards, {.horizon = 1.2}),
                    mentions("whole number of slices"));
  CHECK_THROWS_WITH(
      value_rewards(model, rewards, {.changes = {{.from = "no", .to = "dead", .value = 0.5}}}),
      mentions("intervene"));
}

TEST_CASE("an intervention that has no meaning is refused") {
  const Network network = confounded_drug(), flat = unroll(network, 0);
  const Event drug = is("Drug", "yes");
  CHECK_THROWS_WITH(intervene(network, is("Drug", "no", "yes")), mentions("to one state"));
  CHECK_THROWS_WITH(intervene(network, was("Drug", "no")), mentions("previous 'Drug'"));
  CHECK_THROWS_WITH(intervene(network, drug, {.when = is("Dead", "no")}), mentions("cycle"));
  CHECK_THROWS_WITH(intervene(network, drug, {.when = is("Drug", "no")}), mentions("same slice"));
  CHECK_THROWS_WITH(intervene(network, drug, {.slices = {{3, 2}}}),
                    mentions("no slices from 3 to 2"));
  CHECK_THROWS_WITH(intervene(network, drug, {.slices = {{0, 0}}, .when = was("Dead", "no")}),
                    mentions("slice 0 has none"));
  CHECK_THROWS_WITH(intervene(flat, is("Drug_0", "yes"), {.slices = {{1, 2}}}), mentions("static"));
}
