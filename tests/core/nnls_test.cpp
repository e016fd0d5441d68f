#include <sojourn/core/nnls.hpp>
#include <sojourn/core/random.hpp>

#include "support/catch.hpp"

using namespace sojourn;

TEMPLATE_TEST_CASE("NNLS meets the Karush-Kuhn-Tucker conditions", "", double, long double) {
  const TestType noise = 1e4 * std::numeric_limits<TestType>::epsilon();
  for (std::uint64_t trial = 0; trial < 200; ++trial) {
    Random random(11, trial);
    Matrix<TestType> a(1 + random.below(12), 1 + random.below(12));  // tall and wide
    Vector<TestType> b(a.rows());
    for (Index i = 0; i < a.size(); ++i) a(i) = random.normal();
    for (Index i = 0; i < b.size(); ++i) b(i) = random.normal();
    if (trial % 4 == 0) a.col(0) = a.col(a.cols() - 1);
    if (trial % 7 == 0) a.col(0).setZero();

    const auto solution = nnls(a, b);
    const Vector<TestType> residual = b - a.lazyProduct(solution.x);
    const TestType size = 1 + solution.x.sum();
    REQUIRE(solution.converged);
    CHECK(std::abs(solution.residual - residual.norm()) < noise * size);
    for (Index j = 0; j < a.cols(); ++j) {
      const TestType slope = a.col(j).dot(residual);
      CHECK(solution.x(j) >= 0);
      CHECK((solution.x(j) > 0 ? std::abs(slope) : slope) < noise * size);
    }
  }
}

TEST_CASE("NNLS clips an orthogonal problem, and refuses bad input") {
  const Vector<> b{{2.0, -3.0, 0.5}};
  const Matrix<> identity = Matrix<>::Identity(3, 3);
  const auto solution = nnls(identity, b);
  CHECK(solution.x == Vector<>{{2.0, 0.0, 0.5}});
  CHECK_THAT(solution.residual, WithinRel(3.0, 1e-15));
  CHECK_THROWS_WITH(nnls(Matrix<>(Matrix<>::Ones(2, 2)), b), mentions("2 rows"));
  CHECK_THROWS_WITH(nnls(identity, Vector<>{{1.0, undefined, 1.0}}), mentions("finite"));
}

TEST_CASE("NNLS is right in units whose squares are out of range") {
  const double unit = GENERATE(1e-200, 1e200);
  const auto solution = nnls(unit * Matrix<>{{1, 0}, {1, 1}, {0, 1}}, unit * Vector<>{{2, 1, -1}});
  CHECK(solution.converged);
  CHECK(solution.x.isApprox(Vector<>{{1.5, 0.0}}));
  CHECK_THAT(solution.residual, WithinRel(unit * std::sqrt(1.5), 1e-14));
}
