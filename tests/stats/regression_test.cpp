#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/core/labels.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/stats/cox.hpp>
#include <sojourn/stats/log_rank.hpp>
#include <sojourn/stats/logistic.hpp>

#include "reference_columns.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;

namespace {

ColumnBlocks blocks_of(const nlohmann::json& expected, const Labels& terms) {
  ColumnBlocks blocks;
  for (const auto& block : expected["blocks"]) {
    blocks.emplace_back();
    for (const auto& name : block["tested"])
      blocks.back().push_back(terms.index(name.get<std::string>()));
  }
  return blocks;
}

void check_block(const BlockTests& tests, const nlohmann::json& expected, const char* statistic) {
  for (const auto& [name, test] : {std::pair{"wald", tests.wald},
                                   {"score", tests.score},
                                   {"likelihood_ratio", tests.likelihood_ratio}}) {
    INFO(name);
    CHECK_THAT(test.statistic, as_in_r(expected[name][statistic]));
    CHECK_THAT(test.p, as_in_r(expected[name]["p"]));
  }
}

void check_estimates(const std::vector<Coefficient>& coefficients, const nlohmann::json& expected) {
  REQUIRE(coefficients.size() == expected["coefficient"].size());
  for (std::size_t j = 0; j < coefficients.size(); ++j) {
    CHECK_THAT(coefficients[j].estimate, as_in_r(expected["coefficient"][j]));
    CHECK_THAT(coefficients[j].standard_error, as_in_r(expected["se"][j]));
    if (expected.contains("z")) CHECK_THAT(coefficients[j].p, as_in_r(expected["p"][j]));
  }
}

Sample follow_up_of(const ReferenceColumns& table) {
  const Vector<> event = table.numbers("event");
  std::vector<Observation> waits;
  for (Index i = 0; const double time : table.numbers("time"))
    waits.push_back({.time = time, .event = event[i++] == 1});
  return Sample(waits);
}

/// A numeric column, or R's name for an indicator: a column's name and then one of its levels.
Vector<> term_of(const ReferenceColumns& table, const std::string& term) {
  if (table.has(term)) return table.numbers(term);
  std::size_t length = 1;
  while (!table.has(term.substr(0, length))) ++length;
  std::vector<double> indicator;
  for (const auto& level : table.words(term.substr(0, length)))
    indicator.push_back(level == term.substr(length) ? 1 : 0);
  return vector_from(indicator);
}

}  // namespace

TEST_CASE("logistic regression and its tests of blocks match R") {
  const auto cases = reference("statistics.json")["logistic"];
  for (const auto& expected : cases) {
    const ReferenceColumns table(expected["file"]);
    const Labels terms(
        std::vector<std::string>(expected["terms"].begin() + 1, expected["terms"].end()));
    auto fit = fit_logistic(table.numbers("status"), table.matrix(terms.names()),
                            {.blocks = blocks_of(expected, terms)});
    CHECK(fit.converged);
    CHECK(fit.incomplete_rows == table.numbers("status").array().isNaN().count());
    CHECK_THAT(fit.log_likelihood, as_in_r(expected["log_likelihood"]));
    fit.coefficients.insert(fit.coefficients.begin(), fit.intercept);
    check_estimates(fit.coefficients, expected);
    for (std::size_t b = 0; b < fit.blocks.size(); ++b)
      check_block(fit.blocks[b], expected["blocks"][b], "statistic");
  }
}

TEST_CASE("Cox regression and its tests of blocks match R") {
  const auto expected = reference("statistics.json")["cox"][0];
  const ReferenceColumns table(expected["file"]);
  const Labels terms(expected["terms"].get<std::vector<std::string>>());
  const auto fit = fit_cox(follow_up_of(table), table.matrix(terms.names()),
                           {.blocks = blocks_of(expected, terms)});
  CHECK_THAT(fit.log_likelihood, as_in_r(expected["log_likelihood"]));
  check_estimates(fit.coefficients, expected);
  for (std::size_t b = 0; b < fit.blocks.size(); ++b)
    check_block(fit.blocks[b], expected["blocks"][b], "statistic");
}

TEST_CASE("the log-rank test and Cox regression match R on a transition of each cohort") {
  const auto cohorts = reference("survival.json")["cohorts"];
  for (const auto& cohort : cohorts.items()) {
    INFO(cohort.key());
    const auto& expected = cohort.value()["regression"];
    const ReferenceColumns table(cohort.key());
    const auto from = table.words("from");
    const auto to = table.words("to");
    const auto level = table.words(expected["log_rank"]["group"]);
    const Labels levels(expected["log_rank"]["levels"].get<std::vector<std::string>>());
    const Vector<> exit = table.numbers("exit");
    std::vector<Observation> waits;
    std::vector<Index> groups;
    for (std::size_t i = 0; i < from.size(); ++i) {
      waits.push_back({.time = exit[to_index(i)],
                       .event = !to[i].empty(),
                       .weight = from[i] == expected["from"].get<std::string>() ? 1.0 : 0.0,
                       .exit = to[i] == expected["to"].get<std::string>() ? 1 : 0});
      groups.push_back(levels.index(level[i]));
    }
    const auto test = log_rank_test(Sample(waits), groups, {.exit = 1});
    CHECK_THAT(test.statistic, as_in_r(expected["log_rank"]["chi_square"]));
    CHECK_THAT(test.p, as_in_r(expected["log_rank"]["p"]));
    CHECK(test.observed == vector_from(expected["log_rank"]["observed"]));
    CHECK(test.expected.isApprox(vector_from(expected["log_rank"]["expected"]), 1e-12));

    Matrix<> covariates(exit.size(), expected["cox"]["terms"].size());
    for (Index j = 0; const auto& term : expected["cox"]["terms"])
      covariates.col(j++) = term_of(table, term);
    const auto fit = fit_cox(Sample(waits), covariates, {.exit = 1});
    CHECK(fit.rows == expected["cox"]["n"].get<Index>());
    CHECK_THAT(fit.null_log_likelihood, as_in_r(expected["cox"]["log_likelihood"][0]));
    CHECK_THAT(fit.log_likelihood, as_in_r(expected["cox"]["log_likelihood"][1]));
    check_estimates(fit.coefficients, expected["cox"]);
    check_block(fit.overall, expected["cox"], "chi_square");
  }
}

TEST_CASE("weights count as repeated rows, and a wait may be split at any time") {
  // Row i stands for 1 + i % 3 waits: once by its weight, and once as copies cut in two.
  Random random(8);
  std::vector<Observation> whole, pieces;
  std::vector<Index> whole_groups, piece_groups, source;
  Matrix<> x(60, 2);
  for (Index i = 0; i < x.rows(); ++i) {
    x.row(i) << random.normal(), double(i % 2);
    const double time = 2 + std::floor(6 * random.exponential() * std::exp(-x(i, 0)));
    const double cut = std::ceil((time - 1) * random.uniform());
    whole.push_back({.time = time, .event = i % 5 > 0, .weight = double(1 + i % 3)});
    whole_groups.push_back(i % 4);
    for (Index copy = 0; copy <= i % 3; ++copy) {
      pieces.push_back({.time = cut, .event = false});
      pieces.push_back({.time = time, .event = i % 5 > 0, .entry = cut});
      piece_groups.insert(piece_groups.end(), 2, i % 4);
      source.insert(source.end(), 2, i);
    }
  }
  const auto fit = fit_cox(Sample(whole), x);
  const auto split = fit_cox(Sample(pieces), x(source, Eigen::indexing::all));
  CHECK_THAT(split.log_likelihood, WithinRel(fit.log_likelihood, 1e-12));
  CHECK_THAT(split.coefficients[0].estimate, WithinRel(fit.coefficients[0].estimate, 1e-10));
  CHECK(split.covariance.isApprox(fit.covariance, 1e-10));
  CHECK_THAT(log_rank_test(Sample(pieces), piece_groups).statistic,
             WithinRel(log_rank_test(Sample(whole), whole_groups).statistic, 1e-10));
}

TEST_CASE("copies of a cohort, which fill many blocks of rows, give its weighted fit") {
  Random random(12);
  Matrix<> x(300, 5);
  for (double& value : x.reshaped()) value = random.normal();
  std::vector<Observation> weighted, copies;
  std::vector<Index> source;
  for (Index i = 0; i < x.rows(); ++i) {
    const double entry = i % 2 == 0 ? 0.0 : random.uniform();
    const double time = entry + random.exponential() * std::exp(-x(i, 4));
    const Index count = i % 3 == 0 ? 1 : 1 + random.below(30);
    weighted.push_back({.time = time, .event = i % 4 > 0, .weight = double(count), .entry = entry});
    copies.insert(copies.end(), to_size(count), {.time = time, .event = i % 4 > 0, .entry = entry});
    source.insert(source.end(), to_size(count), i);
  }
  const auto fit = fit_cox(Sample(weighted), x);
  const auto copied = fit_cox(Sample(copies), x(source, Eigen::indexing::all));
  CHECK_THAT(copied.log_likelihood, WithinRel(fit.log_likelihood, 1e-12));
  CHECK_THAT(copied.coefficients[4].estimate, WithinRel(fit.coefficients[4].estimate, 1e-10));
  CHECK(copied.covariance.isApprox(fit.covariance, 1e-10));
}

TEST_CASE("a late entrant of vast risk leaves no trace on the events before its entry") {
  // The last row is alone at risk at its event, so it adds nothing, with a risk of about 1e16.
  std::vector<Observation> waits{{.time = 1}, {.time = 2}, {.time = 3}, {.time = 4}};
  const auto fit = fit_cox(Sample(waits), vector_from({1, 0, 1, 0}));
  waits.push_back({.time = 6, .entry = 5});
  const auto joined = fit_cox(Sample(waits), vector_from({1, 0, 1, 0, 40}));
  CHECK_THAT(joined.coefficients[0].estimate, WithinRel(fit.coefficients[0].estimate, 1e-8));
  CHECK_THAT(joined.coefficients[0].z, WithinRel(fit.coefficients[0].z, 1e-8));
}

TEST_CASE("separation withholds Wald's test and keeps the score test") {
  SECTION("logistic") {
    const Vector<> status = vector_from({0, 0, 0, 1, 0, 1, 1, 1, 1, 1});
    for (const Vector<>& x : {vector_from({0, 0, 0, 0, 0, 0, 1, 1, 1, 1}),      // quasi-complete
                              vector_from({1, 2, 3, 6, 4, 5, 7, 8, 9, 50})}) {  // complete
      const auto fit = fit_logistic(status, x);
      CHECK(fit.separated);
      CHECK_FALSE(fit.converged);
      CHECK(std::isnan(fit.overall.wald.p));
      CHECK(std::isnan(fit.coefficients[0].standard_error));
      const Vector<> centred = (x.array() - x.mean()).matrix().normalized();
      CHECK_THAT(fit.overall.score.statistic,  // n r^2
                 WithinRel(std::pow(centred.dot(status), 2) / 0.24, 1e-10));
    }
    CHECK_FALSE(fit_logistic(status, vector_from({1, 2, 3, 6, 5.001, 5, 7, 8, 9, 1e4})).separated);
  }
  SECTION("a block beside a column that separates") {
    const Vector<> status = vector_from({0, 0, 1, 0, 1, 1, 1, 1});
    Matrix<> x(8, 2);
    x.col(1) << 1, 4, 2, 3, 7, 5, 9, 1;
    x.col(0) = status;
    CHECK(std::isnan(fit_logistic(status, x, {.blocks = {{1}}}).blocks[0].score.p));
    x.col(0) << 0, 0, 0, 0, 0, 0, 1, 1;  // the first six rows still have something to say
    CHECK_THAT(fit_logistic(status, x, {.blocks = {{1}}}).blocks[0].score.p,
               WithinRel(fit_logistic(status.head(6), x.col(1).head(6)).overall.score.p, 1e-6));
  }
  SECTION("Cox") {
    std::vector<double> times(200);
    std::vector<Index> early(200);
    for (std::size_t i = 0; i < times.size(); ++i) times[i] = double(i + 1);
    std::fill_n(early.begin(), 7, 1);
    const Sample sample = Sample::of_events(times);
    const auto fit = fit_cox(sample, (vector_from(times).array() <= 7).cast<double>());
    CHECK(fit.separated);
    CHECK(std::isnan(fit.overall.wald.p));
    CHECK_THAT(fit.overall.score.statistic,
               WithinRel(log_rank_test(sample, early).statistic, 1e-10));
    CHECK(fit_cox(sample, vector_from(times)).separated);
  }
}

TEST_CASE("collinear and constant columns are flagged, and the units of the rest do not matter") {
  const ReferenceColumns table("gbsg.csv");
  const Matrix<> plain = table.matrix({"age", "nodes"});
  Matrix<> x(plain.rows(), 4);
  x << 1e-9 * plain.col(0), Vector<>::Constant(x.rows(), 0.1), plain.col(1).array() + 1e6,
      plain.col(0) - 2 * plain.col(1);
  const ColumnBlocks blocks{{0}, {0, 3}};
  const Sample sample = follow_up_of(table);
  const Vector<> status = table.numbers("status");
  for (const auto& [fit, simple] :
       {std::pair{fit_cox(sample, x, {.blocks = blocks}), fit_cox(sample, plain)},
        {fit_logistic(status, x, {.blocks = blocks}), fit_logistic(status, plain)}}) {
    CHECK((fit.coefficients[1].aliased && fit.coefficients[3].aliased));
    CHECK(fit.overall.wald.df == 2);
    CHECK_THAT(fit.coefficients[2].z, WithinRel(simple.coefficients[1].z, 1e-8));
    CHECK(fit.blocks[0].score.df == 0);  // the last column stands in for the first
    CHECK_THAT(fit.blocks[1].wald.p, WithinRel(simple.coefficients[0].p, 1e-8));
  }
}

TEST_CASE("with no event, one group or one status there is nothing to test") {
  const Sample censored{{.time = 1, .event = false}, {.time = 2, .event = false}};
  const Sample events{{.time = 1}, {.time = 2}, {.time = 3}};
  CHECK(std::isnan(log_rank_test(censored, std::vector<Index>{0, 1}).p));
  CHECK(log_rank_test(events, std::vector<Index>{2, 2, 2}).df == 0);
  CHECK(log_rank_test(events, std::vector<Index>{0, 3, 0}).df == 1);
  CHECK(std::isnan(fit_cox(censored, vector_from({1, 2})).overall.score.p));
  CHECK_FALSE(fit_cox(censored, vector_from({1, 2})).converged);
  CHECK(std::isnan(fit_logistic(vector_from({1, 1}), vector_from({1, 2})).overall.score.p));
  CHECK_FALSE(fit_logistic(Vector<>(), Matrix<>(0, 2)).converged);
  CHECK_THAT(fit_logistic(vector_from({1, 1, 0}), Matrix<>(3, 0)).intercept.estimate,
             WithinRel(std::log(2.0), 1e-14));
}

TEST_CASE("regressions and the log-rank test refuse what they cannot use") {
  const Sample interval{{.time = 1}, {.time = 2, .upper = 3}};
  const Vector<> x = vector_from({0, 1});
  CHECK_THROWS_WITH(fit_cox(interval, x), mentions("observation 2 is interval-censored"));
  CHECK_THROWS_WITH(log_rank_test(interval, std::vector<Index>{0, 1}), mentions("interval"));
  CHECK_THROWS_WITH(log_rank_test(interval, std::vector<Index>{0}), mentions("1 group numbers"));
  CHECK_THROWS_AS(log_rank_test(interval, std::vector<Index>{0, 5000}), LimitError);
  CHECK_THROWS_WITH(fit_logistic(vector_from({0, 2}), x), mentions("row 2 is 2"));
  CHECK_THROWS_WITH(fit_logistic(x, vector_from({0, infinity})), mentions("row 2, column 1"));
  CHECK_THROWS_WITH(fit_logistic(x, x, {.blocks = {{1}}}), mentions("names column 1"));
}

TEST_CASE("the likelihoods' gradients and information are their differences") {
  Random random(21);
  const Index rows = 700;
  std::vector<detail::Spell> spells;
  Vector<> signs(rows);
  for (Index i = 0; i < rows; ++i) {  // ties, weights, censoring and late entry
    const double exit = i % 4 == 0 ? 2 + random.uniform() : 2.0 + double(random.below(9));
    spells.push_back({i % 3 == 0 ? exit - 1.5 : detail::before_the_start, exit, 1.0 + double(i % 2),
                      0, i % 5 > 0 ? 1 : 0});
    signs(i) = random.uniform() < 0.4 ? 1 : -1;
  }
  const Matrix<> x = Matrix<>::NullaryExpr(rows, 5, [&] { return random.normal(); });
  detail::PartialLikelihood partial(detail::changes_in_order(spells), rows);
  const Matrix<> design = x(partial.spells(), Eigen::indexing::all);
  const bool is_cox = GENERATE(true, false);
  const auto at = [&](const Vector<>& b) {
    return is_cox ? partial(design, design * b) : detail::logistic_likelihood(signs, x, x * b);
  };
  const Vector<> b{{0.3, -0.5, 0.1, 0.0, 0.8}};
  const detail::Quadratic exact = at(b);
  const Matrix<> information = exact.information.selfadjointView<Eigen::Lower>();
  for (Index j = 0; j < b.size(); ++j) {
    const Vector<> step = 1e-5 * Vector<>::Unit(b.size(), j);
    const detail::Quadratic ahead = at(b + step), behind = at(b - step);
    CHECK_THAT(exact.gradient(j), WithinAbs((ahead.value - behind.value) / 2e-5, 1e-5));
    CHECK(information.col(j).isApprox((behind.gradient - ahead.gradient) / 2e-5, 1e-7));
  }
}

TEST_CASE("a stray value that the fit explains at no cost leaves the estimate as it was") {
  // With a positive effect, the first to die can have any risk, and adds nothing to the likelihood.
  Random random(4);
  Vector<> x(61), status(61);
  std::vector<Observation> waits;
  for (Index i = 0; i < 60; ++i) {
    x(i) = random.normal();
    waits.push_back({.time = 1 + random.exponential() * std::exp(-x(i))});
    status(i) = waits.back().time < 1.7 ? 1 : 0;
  }
  const RegressionFit cox = fit_cox(Sample(waits), x.head(60));
  const RegressionFit logistic = fit_logistic(status.head(60), x.head(60));
  x(60) = 99999;
  status(60) = 1;
  waits.push_back({.time = 0.5});
  for (const auto& [fit, plain] :
       {std::pair{fit_cox(Sample(waits), x), cox}, {fit_logistic(status, x), logistic}}) {
    CHECK(fit.converged);
    CHECK_THAT(fit.coefficients[0].estimate, WithinRel(plain.coefficients[0].estimate, 1e-6));
    CHECK_THAT(fit.coefficients[0].z, WithinRel(plain.coefficients[0].z, 1e-4));
  }
}
