#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/stats/chi_square.hpp>
#include <sojourn/stats/exact_tests.hpp>
#include <sojourn/stats/multiplicity.hpp>

#include "reference_columns.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;

namespace {

const std::vector<std::pair<const char*, Alternative>> alternatives{
    {"two_sided", Alternative::two_sided},
    {"less", Alternative::less},
    {"greater", Alternative::greater}};

void check_chi_square(const TestResult& test, const nlohmann::json& expected) {
  CHECK_THAT(test.statistic, as_in_r(expected["statistic"]));
  CHECK(test.df == expected["df"].get<double>());
  CHECK_THAT(test.p, as_in_r(expected["p"]));
  CHECK_THAT(test.log_p, as_in_r(expected["log_p"]));
}

}  // namespace

TEST_CASE("Fisher's test matches R, also where the p-value underflows") {
  const auto cases = reference("statistics.json")["fisher"];
  for (const auto& expected : cases) {
    const auto& table = expected["table"];
    for (const auto& [name, alternative] : alternatives) {
      INFO(table.dump() << ' ' << name);
      const auto test =
          fisher_test({table[0][0], table[0][1], table[1][0], table[1][1]}, alternative);
      CHECK_THAT(test.p, as_in_r(expected["p"][name]));
      CHECK_THAT(test.log_p, as_in_r(expected["log_p"][name]));
    }
  }
}

TEST_CASE("Fisher's test equals the enumeration of every small table") {
  const auto choose = [](Index n, Index k) {
    double ways = 1;
    for (Index i = 0; i < k; ++i) ways = ways * double(n - i) / double(i + 1);
    return std::round(ways);
  };
  for (Index code = 0; code < 1296; ++code) {
    const TwoByTwo t{code % 6, code / 6 % 6, code / 36 % 6, code / 216};
    const auto ways = [&](Index a) {
      return choose(t.a + t.c, a) * choose(t.b + t.d, t.a + t.b - a);
    };
    double all = 0;
    double rarer = 0;
    for (Index a = 0; a <= t.a + t.b; ++a) {
      all += ways(a);
      rarer += ways(a) <= ways(t.a) ? ways(a) : 0;
    }
    REQUIRE_THAT(fisher_test(t).p, WithinRel(rarer / all, 1e-12));
  }
  CHECK_THAT(phi_coefficient({3, 1, 1, 3}), WithinRel(0.5, 1e-15));
}

TEST_CASE("the binomial test and Clopper and Pearson's interval match R") {
  const auto cases = reference("statistics.json")["binomial"];
  for (const auto& expected : cases) {
    INFO(expected.dump());
    const Index k = expected["successes"];
    const Index n = expected["trials"];
    for (const auto& [name, alternative] : alternatives)
      CHECK_THAT(binomial_test(k, n, expected["null"], alternative).p,
                 as_in_r(expected["p"][name]));
    CHECK_THAT(binomial_test(k, n, expected["null"], Alternative::greater).log_p,
               as_in_r(expected["log_p_greater"]));
    CHECK_THAT(clopper_pearson(k, n).lower, as_in_r(expected["clopper_pearson_95"][0]));
    CHECK_THAT(clopper_pearson(k, n).upper, as_in_r(expected["clopper_pearson_95"][1]));
  }
}

TEST_CASE("the binomial test takes no trials, and certain outcomes") {
  CHECK(binomial_test(0, 0, 0.3).p == 1);
  CHECK(binomial_test(5, 5, 1.0).p == 1);
  CHECK(binomial_test(4, 5, 1.0).p == 0);
  CHECK(binomial_test(4, 5, 1.0, Alternative::greater).p == 1);
  CHECK(binomial_test(1, 5, 0.0, Alternative::greater).p == 0);
  CHECK(clopper_pearson(0, 0).lower == 0);
  CHECK(clopper_pearson(0, 0).upper == 1);
}

TEST_CASE("enrichment matches R") {
  const auto cases = reference("statistics.json")["enrichment"];
  for (const auto& expected : cases) {
    const auto result = enrichment({.hits = expected["subtype_in_state"],
                                    .drawn = expected["state_size"],
                                    .marked = expected["subtype_total"],
                                    .total = expected["total"]});
    CHECK_THAT(result.fold, as_in_r(expected["fold_enrichment"]));
    CHECK_THAT(result.enriched.p, as_in_r(expected["p_enriched"]));
    CHECK_THAT(result.enriched.log_p, as_in_r(expected["log_p_enriched"]));
    CHECK_THAT(result.depleted.p, as_in_r(expected["p_depleted"]));
  }
}

TEST_CASE("the chi-square tests match R") {
  const auto cases = reference("statistics.json");
  for (const auto& expected : cases["chisq_independence"]) {
    Matrix<> table(expected["table"].size(), expected["table"][0].size());
    for (Index i = 0; const auto& row : expected["table"]) table.row(i++) = vector_from(row);
    check_chi_square(chi_square_test(table), expected["pearson"]);
    if (table.size() == 4)
      check_chi_square(chi_square_test(table, {.yates = true}), expected["yates_if_2x2"]);
    else
      CHECK_THROWS_WITH(chi_square_test(table, {.yates = true}), mentions("2 x 2"));
  }
  for (const auto& expected : cases["chisq_goodness_of_fit"]) {
    check_chi_square(
        goodness_of_fit_test(vector_from(expected["counts"]), vector_from(expected["null"])),
        expected);
  }
}

TEST_CASE("far chi-square tails follow their closed forms") {
  for (const double x : {10.0, 1100.0, 1200.0, 1e5, 1e12}) {
    CHECK_THAT(chi_square_tail(x, 2).log_p, WithinRel(-x / 2, 1e-13));
    CHECK_THAT(chi_square_tail(x, 4).log_p, WithinRel(std::log1p(x / 2) - x / 2, 1e-13));
  }
}

TEST_CASE("an empty row or column adds no degree of freedom") {
  CHECK(chi_square_test(Matrix<>{{3, 0, 1}, {1, 0, 3}}).statistic == 2);
  CHECK(chi_square_test(Matrix<>{{3, 0, 1}, {1, 0, 3}}).df == 1);
  CHECK(std::isnan(chi_square_test(Matrix<>{{0, 7}, {0, 9}}).p));
  CHECK(goodness_of_fit_test(vector_from({3, 1}), vector_from({1, 0})).p == 0);
}

TEST_CASE("adjusted p-values match R, in logarithms too") {
  const auto cases = reference("statistics.json")["p_adjust"];
  for (const auto& expected : cases) {
    std::vector<double> p = expected["p"];
    p.push_back(undefined);  // does not count
    std::vector<double> log_p = p;
    for (double& value : log_p) value = std::log(value);
    for (const auto& [name, method] : {std::pair{"holm", Adjustment::holm},
                                       {"bh", Adjustment::benjamini_hochberg},
                                       {"bonferroni", Adjustment::bonferroni}}) {
      for (std::size_t i = 0; i + 1 < p.size(); ++i) {
        CHECK_THAT(adjust_p_values(p, method)[i], as_in_r(expected[name][i]));
        CHECK_THAT(std::exp(adjust_log_p_values(log_p, method)[i]), as_in_r(expected[name][i]));
      }
      CHECK(std::isnan(adjust_p_values(p, method).back()));
    }
  }
}

TEST_CASE("impossible counts and probabilities are refused") {
  CHECK_THROWS_WITH(binomial_test(6, 5, 0.5), mentions("6 successes in 5 trials"));
  CHECK_THROWS_WITH(binomial_test(1, 5, undefined), mentions("probability"));
  CHECK_THROWS_AS(binomial_test(1, Index{1} << 50, 0.5), LimitError);
  CHECK_THROWS_WITH(clopper_pearson(1, 5, 95), mentions("level"));
  CHECK_THROWS_WITH(fisher_test({1, -2, 3, 4}), mentions("negative"));
  CHECK_THROWS_WITH(enrichment({9, 5, 20, 100}), mentions("9 hits among 5"));
  CHECK_THROWS_WITH(chi_square_test(Matrix<>{{1, 2}, {-1, 3}}), mentions("row 2, column 1"));
  CHECK_THROWS_WITH(goodness_of_fit_test(vector_from({3, 1}), vector_from({0.5, 0.4})),
                    mentions("sum to 0.9"));
  CHECK_THROWS_WITH(adjust_p_values(std::vector{0.1, 1.5}, Adjustment::holm),
                    mentions("p-value 2"));
}
