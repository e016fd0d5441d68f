#include <cmath>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/core/detail/small_product.hpp>
#include <sojourn/core/detail/standardise.hpp>
#include <sojourn/core/random.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

Matrix<> normal_matrix(Random& random, Index rows, Index columns) {
  return Matrix<>::NullaryExpr(rows, columns, [&] { return random.normal(); });
}

}  // namespace

TEST_CASE("a weighted Gram matrix is Eigen's, for every shape of the last tile") {
  Random random(1);
  const Index rows = GENERATE(0, 1, 7, 1043);
  const Vector<> weights = normal_matrix(random, rows, 1);
  for (Index width = 1; width <= 9; ++width) {
    const Matrix<> whole = normal_matrix(random, rows + 3, width + 1);
    const auto x = whole.bottomRightCorner(rows, width);
    CHECK(detail::gram(x).isApprox(x.transpose() * x));
    CHECK(detail::weighted_gram(x, weights).isApprox(x.transpose() * weights.asDiagonal() * x));
  }
}

TEST_CASE("the small product is Eigen's, and writes only its own block") {
  Random random(2);
  const RowMatrix<> a = normal_matrix(random, 60, 60), b = normal_matrix(random, 60, 60);
  for (const Index rows : {1, 3, 6, 50})
    for (const Index depth : {0, 1, 5, 49})
      for (const Index columns : {1, 2, 7, 31, 51}) {
        RowMatrix<> c = a, expected = a;
        const auto left = a.block(2, 1, rows, depth), right = b.block(1, 3, depth, columns);
        detail::add_product<double>(c.block(1, 1, rows, columns), left, right);
        expected.block(1, 1, rows, columns) += left.lazyProduct(right);
        CHECK(c.isApprox(expected));
      }
}

TEST_CASE("exponentials and logarithms of arrays are right at the ends of the range") {
  const detail::Lanes x{-infinity, -1000.0, -709.0, -650.0, 0.0, 709.0, 1000.0, undefined};
  CHECK_THAT(detail::bounded_exp(x)(4), WithinRel(1.0, 1e-14));
  CHECK_THAT(detail::bounded_exp(x)(6), WithinRel(std::exp(600.0), 1e-14));
  CHECK_THAT(detail::bounded_exp(x)(0), WithinRel(std::exp(-600.0), 1e-14));

  const Array<> y{{0.0, 5e-324, 1e-310, 1e-300, 1.0, 3.0, 1e308, infinity}};
  const Array<> logs = detail::safe_log(y), normal_logs = detail::safe_log(y.tail(5));
  for (Index i = 0; i < 8; ++i) CHECK(logs(i) == std::log(y(i)));
  for (Index i = 0; i < 4; ++i) CHECK_THAT(normal_logs(i), WithinRel(logs(i + 3), 1e-15));
  CHECK_THAT(detail::bounded_log(y)(0), WithinRel(logs(3), 1e-15));
}

TEST_CASE("columns are standardised at any size, and one that only rounding varies is constant") {
  Matrix<> x{{1, 1e300, 1e-300, 1e9 + 1, 0.3},
             {2, 2e300, 2e-300, 1e9 + 2, 0.1 + 0.2},
             {6, 6e300, 6e-300, 1e9 + 6, 0.3}};
  const detail::Standardisation units = detail::standardise(x);
  const double deviation = std::sqrt(14.0 / 3);
  for (Index j = 0; j < 4; ++j) CHECK(x.col(j).isApprox(Vector<>{{-2, -1, 3}} / deviation));
  CHECK_THAT(units.centre(1), WithinRel(3e300, 1e-15));
  CHECK_THAT(units.scale(2), WithinRel(deviation * 1e-300, 1e-15));
  CHECK(units.varies.count() == 4);
  CHECK(x.col(4).isZero(0));
}

TEST_CASE("nodes are reached along arcs, or against them") {
  const std::vector<Arc> arcs{{0, 1}, {1, 2}, {2, 1}, {3, 2}};
  using detail::Direction, detail::reachable;
  CHECK(reachable(5, arcs, {0}, Direction::forward) == std::vector{true, true, true, false, false});
  CHECK(reachable(5, arcs, {1}, Direction::backward) == std::vector{true, true, true, true, false});
}
