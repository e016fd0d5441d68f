#include <complex>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/core/sparse_elimination.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

/// A value and its derivative.
struct DualWeight {
  explicit DualWeight(double x, double dx = 0) : value(x), slope(dx) {}
  double value, slope;
};
DualWeight operator+(DualWeight a, DualWeight b) {
  return DualWeight(a.value + b.value, a.slope + b.slope);
}
DualWeight operator*(DualWeight a, DualWeight b) {
  return DualWeight(a.value * b.value, a.value * b.slope + a.slope * b.value);
}
DualWeight operator/(DualWeight a, DualWeight b) {
  return DualWeight(a.value / b.value, (a.slope - a.value / b.value * b.slope) / b.value);
}

template <class Scalar>
std::span<Scalar> entries_of(Vector<Scalar>& vector) {
  return {vector.data(), to_size(vector.size())};
}

}  // namespace

TEST_CASE("a replayed plan solves random graphs with loops and repeated arcs") {
  using Complex = std::complex<double>;
  Random random(1);
  for (const Index n : {1, 2, 3, 10, 60, 150}) {
    std::vector<Arc> arcs(to_size(3 * n));
    for (Index a = 0; Arc& arc : arcs) arc = {a++ / 3, random.below(n)};
    for (Index spoke = 100; spoke < n; ++spoke) arcs.push_back({0, spoke});  // a hub
    const Index last = random.below(n);
    const EliminationPlan plan(n, arcs, last);
    SparseElimination<Complex> elimination(plan);

    for (int replay = 0; replay < 3; ++replay) {
      Matrix<Complex> system = Matrix<Complex>::Identity(n, n);
      std::vector<Complex> weights;
      for (const Arc& arc : arcs) {
        const double most = arc.from == 0 && n > 100 ? 0.018 : 0.33;
        weights.push_back(std::polar(most * random.uniform(), random.normal()));
        system(arc.from, arc.to) -= weights.back();
      }
      Vector<Complex> leaks = system.rowwise().sum();
      elimination.factor(weights, entries_of(leaks));

      Vector<Complex> b(n);
      for (auto& entry : b) entry = {random.normal(), random.normal()};
      Vector<Complex> right = b, left = b, scratch = b;
      elimination.solve(entries_of(right));
      elimination.solve_left(entries_of(left));
      CHECK((system * right - b).norm() < 1e-13);
      CHECK((system.transpose() * left - b).norm() < 1e-13);
      CHECK(elimination.solve_last(entries_of(scratch)) == right[last]);
    }
  }
}

TEST_CASE("a leak far below rounding is kept") {
  const std::vector<Arc> arcs{{0, 1}, {1, 0}};
  const EliminationPlan plan(2, arcs);
  SparseElimination<long double> elimination(plan);
  elimination.factor(std::vector{1.0L, 1.0L}, std::vector{0.0L, 1e-40L});
  std::vector steps{1.0L, 1.0L};
  elimination.solve(steps);
  CHECK(std::abs(steps[0] / 2e40L - 1) < 1e-18L);
}

TEST_CASE("a user's scalar carries a derivative through elimination") {
  // Each trip round the loop has weight w, so x = 1 / (1 - w) and dx / dw = x^2.
  const std::vector<Arc> arcs{{0, 1}, {1, 0}};
  const EliminationPlan plan(2, arcs, 0);
  SparseElimination<DualWeight> elimination(plan);
  elimination.factor(std::vector{DualWeight(1), DualWeight(0.75, 1)},
                     std::vector{DualWeight(0), DualWeight(0.25, -1)});
  std::vector b{DualWeight(1), DualWeight(0)};
  const DualWeight x = elimination.solve_last(b);
  CHECK_THAT(x.value, WithinRel(4.0, 1e-15));
  CHECK_THAT(x.slope, WithinRel(16.0, 1e-15));
}

TEST_CASE("the plan removes the spokes of a star before its hub, and adds no edge") {
  std::vector<Arc> arcs;
  for (Index spoke = 1; spoke < 100; ++spoke) arcs.insert(arcs.end(), {{0, spoke}, {spoke, 0}});
  const EliminationPlan plan(100, arcs);
  CHECK(plan.entries() == arcs.size() + 100);
  CHECK_THROWS_WITH(EliminationPlan(99, arcs), mentions("from 0 to 99"));
}

TEST_CASE("a pivot may be given directly, where huge weights would cancel") {
  const std::vector<Arc> arcs{{0, 1}, {1, 0}};
  const EliminationPlan plan(2, arcs, 0);
  SparseElimination<double> elimination(plan);
  elimination.factor(std::vector{1e90, 0.75e-90}, std::vector{-1e90, 1.0},
                     [](Index, double, double loops) { return std::optional(1 - loops); });
  std::vector b{1.0, 0.0};
  CHECK_THAT(elimination.solve_last(b), WithinRel(4.0, 1e-15));
}
