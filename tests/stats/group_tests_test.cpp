#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/stats/mean_tests.hpp>
#include <sojourn/stats/permutation_tests.hpp>

#include "reference_columns.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;

namespace {

Matrix<> rows_with_status(const std::string& file, const std::vector<std::string>& names,
                          double wanted) {
  const ReferenceColumns table(file);
  const Vector<> status = table.numbers("status");
  const Matrix<> all = table.matrix(names);
  Matrix<> rows((status.array() == wanted).count(), all.cols());
  for (Index i = 0, kept = 0; i < all.rows(); ++i)
    if (status[i] == wanted) rows.row(kept++) = all.row(i);
  return rows;
}

Matrix<> normal_rows(Index rows, Index columns, Random& random) {
  Matrix<> values(rows, columns);
  for (double& value : values.reshaped()) value = random.normal();
  return values;
}

}  // namespace

TEST_CASE("Welch's and Student's tests match R") {
  const auto cases = reference("statistics.json")["t_test"];
  for (const auto& given : cases) {
    const auto group = [&](const char* name, double status) -> Vector<> {
      if (given.contains(name)) return vector_from(given[name]);
      return rows_with_status(given["file"], {given["column"].get<std::string>()}, status);
    };
    for (const bool pooled : {false, true}) {
      const auto& expected = given[pooled ? "pooled" : "welch"];
      const TTest test = t_test(group("x", 1), group("y", 0), {.pooled = pooled});
      CHECK_THAT(test.statistic, as_in_r(expected["t"]));
      CHECK_THAT(test.df, as_in_r(expected["df"]));
      CHECK_THAT(test.p, as_in_r(expected["p"]));
      CHECK_THAT(test.interval.lower, as_in_r(expected["ci_95"][0]));
      CHECK_THAT(test.interval.upper, as_in_r(expected["ci_95"][1]));
    }
  }
}

TEST_CASE("Hotelling's test matches R") {
  const auto cases = reference("statistics.json")["hotelling"];
  for (const auto& expected : cases) {
    const auto test = hotelling_test(rows_with_status(expected["file"], expected["columns"], 1),
                                     rows_with_status(expected["file"], expected["columns"], 0));
    CHECK_THAT(test.statistic, as_in_r(expected["t2"]));
    CHECK_THAT(test.f, as_in_r(expected["f"]));
    CHECK(test.df == expected["df1"].get<double>());
    CHECK(test.denominator_df == expected["df2"].get<double>());
    CHECK_THAT(test.p, as_in_r(expected["p"]));
  }
}

TEST_CASE("far tails of F keep their logarithm") {
  // On 2 and d degrees of freedom the tail is (1 + 2 f / d)^(-d / 2).
  for (const double d : {5.0, 3000.0, 1e6})
    for (const double f : {0.5, 40.0, 900.0, 1e7})
      CHECK_THAT(detail::log_f_tail(f, 2, d), WithinRel(-d / 2 * std::log1p(2 * f / d), 1e-10));
  // R: log(2) + pt(-60, 4998, log.p = TRUE)
  CHECK_THAT(detail::log_f_tail(3600, 1, 4998), WithinRel(-1359.736189883981, 1e-12));
}

TEST_CASE("constant and repeated measures add nothing to Hotelling's test") {
  Random random(3);
  Matrix<> x = normal_rows(12, 4, random);
  Matrix<> y = normal_rows(9, 4, random);
  for (Matrix<>* group : {&x, &y}) {
    group->col(2) = 3 * group->col(0) - group->col(1);
    group->col(3).setConstant(0.1);
  }
  CHECK(hotelling_test(x, y).df == 2);
  CHECK_THAT(hotelling_test(x, y).p,
             WithinRel(hotelling_test(x.leftCols(2), y.leftCols(2)).p, 1e-10));
  CHECK(std::isnan(t_test(x.col(3), y.col(3)).p));
  CHECK(property_test(x, y, {.permutations = 19}).whitened_difference.allFinite());
  y.col(3).setConstant(0.2);
  CHECK(hotelling_test(x, y).p == 0);
}

TEST_CASE("the permutation tests' statistics follow their definitions") {
  Random random(4);
  const Matrix<> x = normal_rows(14, 3, random).array() + 0.7;
  const Matrix<> y = 2 * normal_rows(25, 3, random);
  const PermutationOptions options{.permutations = 9, .threads = 1};
  CHECK_THAT(property_test(x, y, options).whitened_difference.squaredNorm() * 14 * 25 / 39,
             WithinRel(hotelling_test(x, y).statistic, 1e-10));

  // With one measure the boundary is the midpoint, and the divergence has a closed form.
  const Array<> a = x.col(0);
  const Array<> b = y.col(0);
  const double d = a.mean() - b.mean();
  const double middle = (a.mean() + b.mean()) / 2;
  const double right =
      double(((a - middle) * d > 0).count()) / 14 + double(((b - middle) * d < 0).count()) / 25;
  CHECK_THAT(boundary_test(a, b, options).statistic, WithinRel(right / 2, 1e-12));
  const double u = (a - a.mean()).square().sum();
  const double v = (b - b.mean()).square().sum();
  const double ridge = 1e-3 * (u + v + d * d * 14 * 25 / 39) / 39;
  const double s = u / 13 + ridge;
  const double t = v / 24 + ridge;
  CHECK_THAT(model_test(a, b, options).statistic,
             WithinRel((s + d * d) / (2 * t) + (t + d * d) / (2 * s) - 1, 1e-10));
}

TEST_CASE("the permutation tests hold their level, and each sees what it is meant to") {
  const auto rejections = [](double shift, double spread, int runs) {
    Array<> rates = Array<>::Zero(3);
    for (std::uint64_t run = 0; run < std::uint64_t(runs); ++run) {
      Random random(11, run);
      Matrix<> x = normal_rows(30, 5, random);
      const Matrix<> y = normal_rows(30, 5, random);
      x.col(3).array() += shift;
      x.leftCols(2) *= spread;
      const PermutationOptions options{.permutations = 99, .seed = run, .threads = 1};
      rates[0] += boundary_test(x, y, options).p <= 0.05 ? 1 : 0;
      rates[1] += model_test(x, y, options).p <= 0.05 ? 1 : 0;
      rates[2] += property_test(x, y, options).p <= 0.05 ? 1 : 0;
    }
    return Array<>(rates / runs);
  };
  CHECK(rejections(0, 1, 200).maxCoeff() < 0.09);
  CHECK(rejections(1, 1, 40).minCoeff() > 0.3);
  const Array<> spread = rejections(0, 2, 40);
  CHECK(spread[1] > 0.6);
  CHECK(spread[2] < 0.2);
}

TEST_CASE("the property-oriented test names the measure, on any number of threads", "[threads]") {
  Random random(5);
  Matrix<> x = normal_rows(40, 6, random);
  const Matrix<> y = normal_rows(40, 6, random);
  x.col(4).array() += 0.8;
  const PropertyTest test = property_test(x, y, {.threads = 1});
  CHECK(test.components.front() == 4);
  CHECK(test.p < 0.05);
  CHECK(property_test(x, y, {.threads = 2}).p == test.p);
}

TEST_CASE("groups too small or incomplete to compare are refused") {
  Random random(6);
  Matrix<> x = normal_rows(3, 5, random);
  CHECK_THROWS_WITH(hotelling_test(x, x), mentions("5 measures need 7 rows"));
  CHECK_THROWS_WITH(t_test(x.col(0).head(1), x.col(1)), mentions("first group needs 2 rows"));
  CHECK_THROWS_WITH(model_test(x, x.leftCols(2)), mentions("5 and 2 measures"));
  CHECK_THROWS_WITH(boundary_test(x.col(0), x.col(1), {.permutations = 0}), mentions("positive"));
  x(2, 1) = undefined;
  CHECK_THROWS_WITH(t_test(x.col(0), x.col(1)), mentions("row 3, column 1 of the second group"));
}
