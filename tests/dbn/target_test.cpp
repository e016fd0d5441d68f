// Predicting a target from many other columns.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include <sojourn/dbn.hpp>

#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

/// Cases with columns x0, x1 and so on, of 0 and 1, and then the target y.
struct TargetCases {
  DataTable table;
  std::vector<Array<>> chances;  ///< The true ones of y's states, given each case's columns.

  /// `draw` fills a case's columns, and gives weights for the states of y.
  TargetCases(Index rows, Index columns, const std::function<Array<>(Array<>&, Random&)>& draw) {
    for (Index j = 0; j < columns; ++j)
      table.variables.push_back({.name = text("x", j), .levels = {"0", "1"}});
    Variable y{.name = "y"};
    Random random(11);
    for (Index i = 0; i < rows; ++i) {
      Array<> x(columns);
      const Array<> weights = draw(x, random);
      chances.emplace_back(weights / weights.sum());
      for (Index j = 0; j < columns; ++j) table.variables[to_size(j)].codes.push_back(x[j] > 0);
      std::uint8_t state = 0;
      for (double left = random.uniform(); (left -= chances.back()[state]) > 0;) ++state;
      y.codes.push_back(state);
    }
    for (Index state = 0; state < chances[0].size(); ++state) y.levels.add(text(state));
    table.variables.push_back(std::move(y));
  }

  [[nodiscard]] Evidence findings(const Network& network, std::size_t row) const {
    Evidence known(network);
    for (std::size_t j = 0; j + 1 < table.variables.size(); ++j)
      known.observe(0, j, table.variables[j].codes[row]);
    return known;
  }

  /// The root mean square of the chances' errors, over the first cases.
  [[nodiscard]] double error(const Network& network) const {
    constexpr std::size_t rows = 60;
    double sum = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const Matrix<> said = posterior(network, findings(network, row))("y");
      sum += (said.reshaped().array() - chances[row]).square().mean() / rows;
    }
    return std::sqrt(sum);
  }
};

void toss_coins(Array<>& x, double chance, Random& random) {
  for (double& value : x) value = random.uniform() < chance ? 1 : 0;
}

Array<> weights_for(double log_odds) { return (Array<>(2) << 1, std::exp(log_odds)).finished(); }

TargetCases twenty_causes(Index rows) {
  return {rows, 20, [](Array<>& x, Random& random) {
            toss_coins(x, 0.5, random);
            return weights_for(x.sum() - 10.5);
          }};
}

bool has_arc(const LearnedNetwork& learned, const std::string& from, const std::string& to) {
  return std::ranges::count(learned.arcs(), NamedArc{from, to}) == 1;
}

}  // namespace

TEST_CASE("twenty causes of a target add up, through partial sums") {
  const TargetCases cases = twenty_causes(4000);
  const LearnedNetwork learned = learn_network(cases.table, {.target = "y"});
  const Network& network = learned.network;
  CHECK(cases.error(network) < 0.045);  // as children, they would give 0.1
  CHECK(!learned.partial_sums.empty());
  CHECK(learned.plain_nodes() == 21);
  for (int j = 0; j < 20; ++j) CHECK(has_arc(learned, text("x", j), "y"));

  Evidence some(network);  // eight causes are present, and the other twelve are binomial
  for (std::size_t j = 0; j < 8; ++j) some.observe(0, j, 1);
  double truth = 0, mass = std::pow(0.5, 12);
  for (int k = 0; k <= 12; ++k) {
    truth += mass / (1 + std::exp(2.5 - k));
    mass *= (12.0 - k) / (k + 1);
  }
  CHECK_THAT(posterior(network, some)("y", "1")[0], WithinAbs(truth, 0.03));
}

TEST_CASE("partial sums give the chances of the table that they stand for") {
  Random random(3);
  const Index states = GENERATE(2, 3);
  const TargetCases cases(500, 24, [&](Array<>& x, Random& own) {
    toss_coins(x, 0.4, own);
    return Array<>::Ones(states).eval();
  });
  const Network plain = learn_network(cases.table, {.most_parents = 0}).network;
  Formula formula{.baseline = Matrix<>::Zero(1, states), .effects = Matrix<>::Zero(48, states)};
  dbn::detail::StateColumns columns;
  dbn::detail::ColumnSet parents;
  for (std::size_t j = 0; j < 24; ++j) {
    for (Index k = 1; k < states; ++k) formula.effects(to_index(2 * j + 1), k) = random.normal();
    columns.push_back(cases.table.variables[j].codes);
    parents.push_back(j);
  }
  const std::vector<dbn::detail::ParentRules> rules(25);
  const Network summed =
      dbn::detail::PartialSums(plain.nodes(), plain.tables().first, 24, columns, rules)
          .network(parents, formula);
  for (std::size_t row = 0; row < 30; ++row) {
    Array<> odds = Array<>::Ones(states);
    for (const std::size_t j : parents)
      odds *= formula.effects.row(to_index(2 * j + columns[j][row])).transpose().array().exp();
    const Matrix<> said = posterior(summed, cases.findings(summed, row))("y");
    CHECK((said.reshaped().array() - odds / odds.sum()).abs().maxCoeff() <
          (states == 2 ? 0.01 : 0.03));
  }
}

TEST_CASE("measures that go together are not counted many times over") {
  const TargetCases cases(4000, 20, [](Array<>& x, Random& random) {
    toss_coins(x, random.uniform(), random);
    return weights_for(0.3 * x.sum() - 4);
  });
  const Network network = learn_network(cases.table, {.target = "y"}).network;
  CHECK(cases.error(network) < 0.06);
  const auto& y = cases.table.variables.back().codes;
  CHECK_THAT(posterior(network, Evidence(network))("y", "1")[0],
             WithinAbs(static_cast<double>(std::ranges::count(y, 1)) / 4000, 0.015));
}

TEST_CASE("a few of many alike measures tell of the target, whichever they are") {
  const TargetCases cases(2500, 50, [](Array<>& x, Random& random) {
    toss_coins(x, random.uniform(), random);
    return weights_for(0.12 * x.sum() - 4);
  });
  const Network network = learn_network(cases.table, {.target = "y"}).network;
  const auto& columns = cases.table.variables;
  for (const std::size_t first : {0U, 20U, 40U}) {
    Evidence four(network);
    for (std::size_t j = first; j < first + 4; ++j) four.observe(0, j, 1);
    double rows = 0, truth = 0;
    for (std::size_t row = 0; row < 2500; ++row)
      if (std::ranges::all_of(std::span(columns).subspan(first, 4),
                              [&](const Variable& x) { return x.codes[row] == 1; }))
        truth += (cases.chances[row][1] - truth) / ++rows;
    CHECK_THAT(posterior(network, four)("y", "1")[0], WithinAbs(truth, 0.08));
  }

  const Network told =
      learn_network(cases.table, {.forbidden = {{"*", "x3"}}, .target = "y"}).network;
  CHECK(told.table(Slice::first, 3).parents.empty());
}

TEST_CASE("a wide table of noise seldom tells of a target") {
  int misled = 0;
  for (Index rows = 100; rows < 110; ++rows) {
    const TargetCases cases(rows, 120 + rows % 10, [](Array<>& x, Random& random) {
      toss_coins(x, 0.5, random);
      return weights_for(-0.5);
    });
    misled += cases.error(learn_network(cases.table, {.target = "y"}).network) > 0.15 ? 1 : 0;
  }
  CHECK(misled <= 2);
}

TEST_CASE("two columns that only act together are found at the end of a table") {
  const TargetCases cases(1000, 80, [](Array<>& x, Random& random) {
    toss_coins(x, 0.5, random);
    return weights_for(x[78] == x[79] ? 0.3 : -1.1);
  });
  CHECK(cases.error(learn_network(cases.table, {.target = "y"}).network) < 0.08);
}

TEST_CASE("any one of many flags may be as bad as several") {
  const bool lowers = GENERATE(false, true);
  const TargetCases cases(3000, 14, [&](Array<>& x, Random& random) {
    toss_coins(x, 0.1, random);
    const double log_odds = (x.head(9).sum() > 0 ? 0.4 : -3.5) + 0.8 * x[13];
    return weights_for(lowers ? -log_odds : log_odds);
  });
  const LearnedNetwork learned = learn_network(cases.table, {.target = "y"});
  CHECK(cases.error(learned.network) < 0.03);
  REQUIRE(learned.interactions.size() == 1);
  CHECK(learned.interactions[0].parents.size() == 9);
}

TEST_CASE("a category that one case has, or none, does not settle a target") {
  TargetCases cases(1000, 1, [](Array<>& x, Random& random) {
    toss_coins(x, 0.5, random);
    return weights_for(2 * x[0] - 3);
  });
  Variable& type = cases.table.variables[0];
  const auto& y = cases.table.variables[1].codes;
  type.levels = {"0", "1", "once", "never"};
  type.codes[to_size(std::ranges::find(y, 1) - y.begin())] = 2;
  const Network network = learn_network(cases.table, {.required = {{"y", "x0"}}}).network;
  const auto risk = [&](const char* state) {
    return posterior(network, Evidence(network, {{0, "x0", state}}))("y", "1")[0];
  };
  const double overall = static_cast<double>(std::ranges::count(y, 1)) / 1000;
  CHECK_THAT(risk("once"), WithinAbs((1 + 2 * overall) / 3, 0.01));
  CHECK_THAT(risk("never"), WithinAbs(overall, 0.05));
}

TEST_CASE("a target's causes become its parents, and its signs stay its children") {
  TargetCases cases(5000, 13, [](Array<>& x, Random& random) {
    toss_coins(x, 0.5, random);
    return weights_for(1.2 * x.head(11).sum() - 7);
  });
  Random random(4);
  for (const std::size_t sign : {11U, 12U})
    for (std::size_t row = 0; std::uint8_t& code : cases.table.variables[sign].codes)
      code = random.uniform() < (cases.table.variables[13].codes[row++] == 1 ? 0.75 : 0.25);
  const LearnedNetwork learned = learn_network(cases.table, {.target = "y"});
  for (int j = 0; j < 11; ++j) CHECK(has_arc(learned, text("x", j), "y"));
  CHECK(has_arc(learned, "y", "x11"));
  CHECK(has_arc(learned, "y", "x12"));

  const LearnedNetwork told = learn_network(
      cases.table, {.required = {{"y", "x0"}}, .forbidden = {{"x1", "y"}}, .target = "y"});
  CHECK(has_arc(told, "y", "x0"));
  CHECK(!has_arc(told, "x1", "y"));
}

TEST_CASE("a target's regression learns through gaps, and resamples may have other sums") {
  const TargetCases cases = twenty_causes(1500);
  DataTable gapped = cases.table;
  Random random(8);
  for (Variable& variable : gapped.variables)
    for (std::uint8_t& code : variable.codes)
      if (random.uniform() < 0.05) code = Variable::missing;
  CHECK(cases.error(learn_network(gapped, {.target = "y"}).network) < 0.08);

  const Network network = learn_network(cases.table, {.target = "y"}).network;
  const NetworkResampling resampled =
      resample_network(cases.table, {.target = "y"},
                       {.replicates = 4, .patients = {cases.findings(network, 0)}, .target = "y"});
  CHECK(resampled.stability({"x7", "y"}).share >= 0.5);
  CHECK_THAT(resampled.risks[0].lower(0, 1), WithinAbs(cases.chances[0][1], 0.25));
}
