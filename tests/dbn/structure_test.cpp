#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include <sojourn/dbn/inference.hpp>
#include <sojourn/dbn/learn_network.hpp>
#include <sojourn/dbn/network_resampling.hpp>

#include "dbn/planted_tables.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

/// A family's BIC, or with a sample size its BDeu, from the textbook's formulas.
double textbook_score(const DataTable& table, std::size_t node,
                      const std::vector<std::size_t>& parents, double sample_size = 0) {
  const auto r = static_cast<double>(table.variables[node].levels.size());
  double q = 1;
  for (const std::size_t p : parents) q *= static_cast<double>(table.variables[p].levels.size());
  std::map<std::vector<int>, std::map<int, double>> counts;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    std::vector<int> setting;
    setting.reserve(parents.size());
    for (const std::size_t p : parents) setting.push_back(table.variables[p].codes[row]);
    counts[setting][table.variables[node].codes[row]] += 1;
  }
  const double a = sample_size / q;
  double score = a > 0 ? 0 : -q * (r - 1) * std::log(static_cast<double>(table.rows())) / 2;
  for (const auto& [setting, states] : counts) {
    double total = 0;
    for (const auto& [state, n] : states) total += n;
    if (a > 0) score += std::lgamma(a) - std::lgamma(a + total);
    for (const auto& [state, n] : states)
      score += a > 0 ? std::lgamma(n + a / r) - std::lgamma(a / r) : n * std::log(n / total);
  }
  return score;
}

/// The best score of any graph, by dynamic programming over subsets of the nodes.
double best_of_all_graphs(const DataTable& table, double sample_size) {
  const std::size_t n = table.variables.size(), sets = 1UZ << n;
  std::vector within(n, std::vector<double>(sets, -infinity));  // the best parents within a set
  std::vector<double> best(sets, -infinity);
  best[0] = 0;
  for (std::size_t set = 0; set < sets; ++set) {
    std::vector<std::size_t> members;
    for (std::size_t i = 0; i < n; ++i)
      if ((set >> i & 1) != 0) members.push_back(i);
    for (std::size_t node = 0; node < n; ++node) {
      if ((set >> node & 1) != 0) continue;
      double& own = within[node][set] = textbook_score(table, node, members, sample_size);
      for (const std::size_t i : members) own = std::max(own, within[node][set ^ (1UZ << i)]);
      double& larger = best[set | (1UZ << node)];
      larger = std::max(larger, best[set] + own);
    }
  }
  return best.back();
}

/// Each node depends on up to two earlier ones, by rows that are drawn at random.
Network drawn_network(Random& random, std::size_t size, std::size_t width) {
  Labels names, states;
  Tables tables;
  for (std::size_t k = 0; k < width; ++k) states.add(text("s", k));
  for (std::size_t node = 0; node < size; ++node) {
    names.add(text("N", node));
    Table& table = tables.first.emplace_back();
    if (node > 0) table.parents.push_back({node - 1});
    if (node > 1 && random.uniform() < 0.7)
      table.parents.push_back({to_size(random.below(to_index(node) - 1))});
    table.probabilities.resize(static_cast<std::size_t>(std::pow(width, table.parents.size() + 1)));
    for (double& p : table.probabilities) p = std::pow(random.exponential(), 2);
  }
  return {Nodes(names, std::vector(size, states)), tables, {.rescale = true}};
}

}  // namespace

TEST_CASE("one pass over the rows scores every neighbour of a family") {
  Random random(3);
  for (const std::size_t size : {5U, 24U, 40U, 70U}) {  // which fill one to five chunks of flags
    const DataTable table = planted::table_from(drawn_network(random, size, 3), 1300);
    dbn::detail::CodedRows rows{.widths = std::vector<std::size_t>(size, 3)};
    for (const Variable& variable : table.variables) rows.columns.push_back(variable.codes);
    for (const double sample_size : {0.0, 4.0}) {
      const auto around = dbn::detail::FamilyScores(rows, sample_size).around(2, {0, 3});
      const auto expected = [&](const std::vector<std::size_t>& parents) {
        return WithinRel(textbook_score(table, 2, parents, sample_size), 1e-10);
      };
      CHECK_THAT(around.score, expected({0, 3}));
      CHECK_THAT(around.toggled[0], expected({3}));
      CHECK_THAT(around.toggled[3], expected({0}));
      CHECK_THAT(around.toggled[size - 1], expected({0, 3, size - 1}));
    }
  }
}

TEST_CASE("the search for arcs finds the best of all graphs on five nodes") {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    Random random(seed);
    const DataTable table = planted::table_from(drawn_network(random, 5, 2 + seed % 2), 600);
    CHECK_THAT(learn_network(table).score, WithinRel(best_of_all_graphs(table, 0), 1e-10));

    const Network found =
        learn_network(table, {.score = StructureScore::bdeu, .sample_size = 5}).network;
    double score = 0;
    for (std::size_t node = 0; node < 5; ++node) {
      std::vector<std::size_t> parents;
      for (const Parent& p : found.table(Slice::first, node).parents) parents.push_back(p.node);
      score += textbook_score(table, node, parents, 5);
    }
    CHECK_THAT(score, WithinRel(best_of_all_graphs(table, 5), 1e-10));
  }
}

TEST_CASE("the search for arcs keeps to what is required, forbidden and allowed") {
  const DataTable table = planted::table_from(planted::collider(), 12'000);
  const auto arcs = [&](const StructureOptions& options) {
    return planted::arc_names(learn_network(table, options).arcs());
  };
  CHECK(arcs({}) == std::set<std::string>{"A:C", "B:C", "C:D"});
  CHECK(arcs({.required = {{"D", "A"}}}).contains("D:A"));
  CHECK(arcs({.forbidden = {{"*", "D"}, {"D", "*"}}}) == std::set<std::string>{"A:C", "B:C"});
  const Network sparse = learn_network(table, {.most_parents = 1}).network;
  for (const Table& own : sparse.tables().first) CHECK(own.parents.size() <= 1);
  CHECK_THROWS_WITH(arcs({.required = {{"A", "B"}, {"B", "A"}}}), mentions("cycle"));
  CHECK_THROWS_WITH(arcs({.required = {{"A", "B"}}, .forbidden = {{"A", "*"}}}),
                    mentions("forbidden as well"));
  CHECK_THROWS_WITH(arcs({.required = {{"A", "B", true}}}), mentions("no previous slice"));
  CHECK_THROWS_WITH(arcs({.forbidden = {{"A", "E"}}}), mentions("no node 'E'"));
  CHECK_THROWS_AS(arcs({.progress = [](double) { return false; }}), Cancelled);
}

TEST_CASE("a planted two-slice structure is recovered, with and without gaps") {
  const Network truth = planted::two_slices();
  const DataTable table = planted::table_from(truth, 500, 6);
  const auto expected = planted::arc_names(named_arcs(truth, Slice::later));
  const LearnedNetwork whole = learn_network(table);
  CHECK(planted::arc_names(whole.arcs()) == expected);
  CHECK(whole.constants == std::vector<std::string>{"Sex"});

  const LearnedNetwork gapped = learn_network(planted::with_blanks(table, 0.3), {.threads = 1});
  CHECK(planted::arc_names(gapped.arcs()) == expected);
  CHECK(gapped.network == learn_network(planted::with_blanks(table, 0.3), {.threads = 3}).network);
  const Marginals exact = predict(Engine(truth), 6), fitted = predict(Engine(gapped.network), 6);
  CHECK((exact.table - fitted.table).cwiseAbs().maxCoeff() < 0.06);
}

TEST_CASE("values that are missing at random bias neither the arcs nor the tables") {
  DataTable table = planted::table_from(planted::collider(), 6000);
  Random random(2);
  for (std::size_t row = 0; row < table.rows(); ++row)  // complete rows would have too little C
    if (random.uniform() < (table.variables[3].codes[row] == 1 ? 0.7 : 0.1))
      table.variables[2].codes[row] = Variable::missing;
  const LearnedNetwork learned = learn_network(table);
  CHECK(planted::arc_names(learned.arcs()) == std::set<std::string>{"A:C", "B:C", "C:D"});
  CHECK_THAT(predict(Engine(learned.network), 0)("C", "yes")[0],
             WithinAbs(predict(Engine(planted::collider()), 0)("C", "yes")[0], 0.02));

  // The greatest log-likelihood is a little above that at the tables that are kept.
  const Engine engine(learned.network);
  double at_tables = 0;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    Evidence seen(learned.network);
    for (std::size_t node = 0; node < 4; ++node)
      if (const auto code = table.variables[node].codes[row]; code != Variable::missing)
        seen.observe(0, node, code);
    at_tables += log_evidence(engine, seen);
  }
  CHECK(!learned.simulated);
  CHECK_THAT(learned.log_likelihood - at_tables, WithinAbs(0.5, 0.5));
  CHECK_THAT(learned.score, WithinRel(learned.log_likelihood - 11 * std::log(6000.0) / 2, 1e-12));
}

TEST_CASE("a value that is nearly always missing in one group is still learned there") {
  const Network chain = NetworkBuilder()
                            .node("X", {"no", "yes"}, {0.5, 0.5})
                            .node("Y", {"no", "yes"}, given({"X"}, {0.9, 0.1, 0.2, 0.8}))
                            .build();
  DataTable table = planted::table_from(chain, 3000);
  double seen = 0, yes = 0;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    if (table.variables[0].codes[row] == 0) continue;
    std::uint8_t& y = table.variables[1].codes[row];
    if (row % 10 > 0) y = Variable::missing;
    seen += y == Variable::missing ? 0 : 1;
    yes += y == 1 ? 1 : 0;
  }
  const Network learned = learn_network(table).network;
  CHECK_THAT(posterior(learned, Evidence(learned, {{0, "X", "yes"}}))("Y", "yes")[0],
             WithinAbs(yes / seen, 0.04));
}

TEST_CASE("a table with few parameters finds parents that a full table cannot afford") {
  NetworkBuilder builder;
  std::vector<NodeName> causes;
  StructureOptions options;
  for (int i = 0; i < 7; ++i) {
    builder.node(causes.emplace_back(text("C", i)).name, {"no", "yes"}, {0.8, 0.2});
    options.forbidden.push_back({"*", causes.back().name});
  }
  builder.node("Y", {"no", "yes"}, {causes, [](std::span<const State> states) {
                                      double none = 0.95;
                                      for (const State& s : states) none *= s == "yes" ? 0.6 : 1;
                                      return Row{none, 1 - none};
                                    }});
  DataTable table = planted::table_from(builder.build(), 1500);
  CHECK(learn_network(table, options).network.table(Slice::first, 7).formula.has_value());
  options.forms["Y"] = Form::noisy_max;
  CHECK_THROWS_WITH(learn_network(table, options), mentions("order"));
  table.variables.back().ordered = true;
  for (const Form form : {Form::logistic, Form::noisy_max}) {
    options.forms["Y"] = form;
    const LearnedNetwork learned = learn_network(table, options);
    CHECK(learned.arcs().size() == 7);
    CHECK(learned.parameters == 7 + 8);
  }
}

TEST_CASE("numbers are cut at round quantiles, or where the user says") {
  std::vector<double> even(1000), zeros(1000), few(1000);
  for (std::size_t i = 0; i < 1000; ++i) {
    even[i] = 0.1003 * static_cast<double>(i);
    zeros[i] = i < 700 ? 0 : static_cast<double>(i) - 699;
    few[i] = 0.5 * static_cast<double>(i % 3);
  }
  const DataTable table{{Variable::of_numbers("even", even), Variable::of_numbers("zeros", zeros),
                         Variable::of_numbers("few", few)}};
  const Nodes nodes = learn_network(table).network.nodes();
  CHECK(nodes.bins(0).cuts == std::vector<double>{25, 50, 75});
  CHECK(nodes.bins(1).cuts == std::vector<double>{1, 100, 200});
  CHECK(nodes.states(2) == Labels{"0", "0.5", "1"});
  for (double& value : zeros) value = 300 - value;
  CHECK(learn_network({{Variable::of_numbers("ceiling", zeros)}}).network.nodes().bins(0).cuts ==
        std::vector<double>{100, 200, 300});
  const LearnedNetwork own = learn_network(table, {.cuts = {{"even", {10, 500}}}});
  CHECK(own.network.nodes().bins(0).cuts == std::vector<double>{10, 500});
  CHECK_THAT(own.warnings.at(0), mentions("no value of 'even' is in the bin >=500"));
  CHECK_THROWS_WITH(learn_network(table, {.cuts = {{"even", {2, 1}}}}), mentions("ascend"));
}

TEST_CASE("resampling tells firm arcs from chance ones, on any number of threads") {
  const DataTable table = planted::table_from(planted::two_slices(), 200, 5);
  const NetworkResampling found = resample_network(table, {.threads = 1}, {.replicates = 20});
  CHECK(found.stability({"Virus", "Liver", true}).share == 1);
  CHECK(found.stability({"Test", "Liver"}).joined == 1);
  CHECK(found.stability({"Noise", "Test"}).joined < 0.3);
  const NetworkResampling again = resample_network(table, {.threads = 3}, {.replicates = 20});
  REQUIRE(again.arcs.size() == found.arcs.size());
  for (const ArcStability& arc : found.arcs) CHECK(again.stability(arc.arc).share == arc.share);
}

TEST_CASE("a treatment is found beside parents that fill a table") {
  const Labels grades{"a", "b", "c", "d"};
  const Network truth =
      NetworkBuilder()
          .node("Age", grades, {0.25, 0.25, 0.25, 0.25})
          .node("Stage", grades, {0.25, 0.25, 0.25, 0.25})
          .node("Drug", {"no", "yes"}, {0.5, 0.5})
          .node("Dead", {"no", "yes"},
                logistic({-1}, {{"Age", "d", {2}}, {"Stage", "d", {2}}, {"Drug", "yes", {-0.6}}}))
          .build();
  const Network learned =
      learn_network(planted::table_from(truth, 2000), {.forbidden = {{"Dead", "*"}}}).network;
  const auto effect = [](const Network& network) {
    const auto risk = [&](const char* drug) {
      return posterior(network, Evidence(network, {{0, "Drug", drug}}))("Dead", "yes")[0];
    };
    return risk("yes") - risk("no");
  };
  CHECK(named_arcs(learned, Slice::first).size() == 3);
  CHECK_THAT(effect(learned), WithinAbs(effect(truth), 0.04));  // which is -0.11
}

TEST_CASE("a table that changes with time is learned by period") {
  const auto relapse = [](double chance) {
    return given({previous("Relapse")}, {1 - chance, chance, 0, 1});
  };
  const Network truth =
      NetworkBuilder()
          .node("Relapse", {"no", "yes"}, {1, 0}, relapse(0.35).from(3, relapse(0.02)))
          .build();
  const DataTable table = planted::table_from(truth, 1000, 10);
  for (const DataTable& seen : {table, planted::with_blanks(table, 0.1)}) {
    const LearnedNetwork learned = learn_network(seen);
    CHECK(learned.period == "period");
    const Vector<> shares = predict(Engine(learned.network), 10)("Relapse", "yes");
    CHECK_THAT(shares[2], WithinAbs(1 - 0.65 * 0.65, 0.04));  // a steady table gives 0.25
    CHECK_THAT(shares[10], WithinAbs(1 - 0.65 * 0.65 * std::pow(0.98, 8), 0.04));
  }
  CHECK(learn_network(table, {.steady = true}).period.empty());
}

TEST_CASE("a target finds one telling category among many") {
  DataTable table{.variables = {{.name = "site"}, {.name = "dead", .levels = {"no", "yes"}}}};
  for (int site = 0; site < 25; ++site) {
    table.variables[0].levels.add(text("s", site));
    for (int i = 0; i < 40; ++i) {
      table.variables[0].codes.push_back(static_cast<std::uint8_t>(site));
      table.variables[1].codes.push_back(i < (site == 0 ? 32 : 4 + site % 5) ? 1 : 0);
    }
  }
  const Network network = learn_network(table, {.target = "dead"}).network;
  CHECK_THAT(posterior(network, Evidence(network, {{0, "site", "s0"}}))("dead", "yes")[0],
             WithinAbs(0.8, 0.1));
  CHECK_THROWS_WITH(learn_network(table, {.target = "died"}), mentions("no node 'died'"));
}
