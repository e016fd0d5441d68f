#include <sojourn/core/detail/column_products.hpp>
#include <sojourn/core/random.hpp>

#include "support/catch.hpp"

using namespace sojourn;

TEST_CASE("products of columns are Eigen's, for every shape of the last tile") {
  Random random(1);
  const auto drawn = [&](Index rows, Index columns) {
    Matrix<> matrix(rows, columns);
    for (double& entry : matrix.reshaped()) entry = random.normal();
    return matrix;
  };
  const Index rows = GENERATE(1, 7, 1043);
  const Vector<> weights = drawn(rows, 1);
  for (Index width = 1; width <= 9; ++width) {
    const Matrix<> a = drawn(rows, width), b = drawn(rows, 10 - width);
    const Matrix<> weighted = weights.asDiagonal() * a;
    CHECK(detail::column_products(a, b).isApprox(a.transpose() * b));
    CHECK(detail::column_products(a, a, weights.data()).isApprox(a.transpose() * weighted));
  }
}
