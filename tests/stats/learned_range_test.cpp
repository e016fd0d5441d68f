#include <cmath>
#include <functional>

#include <sojourn/core/random.hpp>
#include <sojourn/stats/learned_range.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

/// A function of standard normal draws.
Vector<> drawn_column(Index rows, const std::function<double(double)>& shape, Random& random) {
  Vector<> values(rows);
  for (double& value : values) value = shape(random.normal());
  return values;
}

Index strays_in(const Vector<>& values) {
  const LearnedRange range = learned_range(values);
  return values.unaryExpr([&](double value) { return range.excludes(value); }).count();
}

}  // namespace

TEST_CASE("a value is far outside a range by the reach of its own side") {
  const LearnedRange albumin = learned_range(Vector<>{{20, 30, undefined, 36, 44, 45}});
  CHECK(albumin == LearnedRange{.least = 20, .mean = 35, .greatest = 45});
  for (const double value : {12.0, 54.0, undefined}) CHECK_FALSE(albumin.is_far_outside(value));
  for (const double value : {3.5, 0.0, 56.0, infinity}) CHECK(albumin.is_far_outside(value));

  const LearnedRange marker{.least = 0.3, .mean = 3, .greatest = 28};
  CHECK_FALSE(marker.is_far_outside(0));
  CHECK_FALSE(marker.is_far_outside(50));
  CHECK(marker.is_far_outside(-9));
  CHECK(learned_range(Vector<>{{0, 0, 0, 1}}).is_far_outside(2));
  CHECK_FALSE(learned_range(Vector<>{{undefined}}).is_far_outside(1e300));
}

TEST_CASE("codes and slips are strays, however many rows hold a code") {
  Random random(1);
  const Vector<> ages = drawn_column(300, [](double z) { return 60 + 10 * z; }, random);
  for (const double code : {99999.0, 999.0, -999.0, 650.0, 1e30}) {
    for (const Index rows : {1, 4, 90}) {
      Vector<> values = ages;
      values.head(rows).setConstant(code);
      const LearnedRange range = learned_range(values);
      CHECK(range.least == ages.tail(300 - rows).minCoeff());
      CHECK(range.greatest == ages.tail(300 - rows).maxCoeff());
      CHECK_THAT(range.mean, WithinRel(ages.tail(300 - rows).mean(), 1e-12));
      CHECK(range.is_far_outside(code));
    }
  }
  Vector<> mixed = ages;
  mixed.head(5) *= 12;  // in months
  mixed.segment(5, 100).setConstant(-9999);
  mixed.tail(2) << 88888, 99999;
  CHECK(strays_in(mixed) == 107);

  Vector<> flags = drawn_column(200, [](double z) { return z > -1 ? 1 : 0; }, random);
  flags.head(20).setConstant(9);
  CHECK(strays_in(flags) == 20);
  Vector<> marker = drawn_column(5000, [](double z) { return 500 * std::exp(z); }, random);
  marker[7] = 99999;
  CHECK(strays_in(marker) == 1);
  CHECK(strays_in(Vector<>{{51, 63, 99999, 70, 44}}) == 1);
}

TEST_CASE("long tails, second groups, doses and rare flags are no strays") {
  Random random(2);
  const std::function<double(double)> shapes[]{
      [](double z) { return z; },
      [](double z) { return std::exp(z); },
      [](double z) { return std::exp(2.5 * z); },
      [](double z) { return z < 0.5 ? 0 : std::round(std::exp(3 * z)); },
      [](double z) { return z < 1 ? 5 + z : 1000 * z; },
      [](double z) { return z < 0 ? 0 : 2000 + z; },
      [](double z) { return z > 2.3 ? 1000 : 0; },
      [](double z) { return std::pow(10, std::round(std::tanh(z))); }};
  for (const auto& shape : shapes) {
    int columns_with_strays = 0;
    for (int draw = 0; draw < 100; ++draw)
      columns_with_strays += strays_in(drawn_column(draw % 2 == 0 ? 100 : 1000, shape, random)) > 0;
    CHECK(columns_with_strays <= 2);
  }
}
