#include <sojourn/egps.hpp>

#include "regions.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::egps;

TEST_CASE("regions overlap only if their interiors meet") {
  CHECK(overlap(box(0, 1, 0, 1), box(0.999, 2, 0.5, 3)));
  CHECK_FALSE(overlap(box(0, 1, 0, 1), box(1, 2, 0, 1)));
  CHECK_FALSE(overlap(box(0, 1, 0, 1, 0.4), box(1, 2, 1, 2, 0.4)));
  CHECK(overlap({}, box(5, 6, 5, 6)));
  CHECK(has_interior(box(1.7e9, 1.7e9 + 1, 0, 1)));
  CHECK(has_interior(box(-1e40, 1e40, 0, 1e-6)));
  CHECK_FALSE(has_interior(box(1, 0, 0, 1)));
}

TEST_CASE("the linear programme agrees with trying every vertex") {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    Polytope region = box(-3, 3, -3, 3);
    for (Index k = 2 + random.below(4); k > 0; --k)
      region.push_back(
          {.normal = simulated::normal_values(2, 1, random), .offset = random.normal()});

    bool has_vertex = false;
    for (const Face& a : region) {
      for (const Face& b : region) {
        const double determinant = a.normal[0] * b.normal[1] - a.normal[1] * b.normal[0];
        if (std::abs(determinant) < 1e-12) continue;
        const double x = (a.offset * b.normal[1] - b.offset * a.normal[1]) / determinant;
        const double y = (b.offset * a.normal[0] - a.offset * b.normal[0]) / determinant;
        has_vertex |= std::ranges::all_of(region, [&](const Face& face) {
          return face.normal[0] * x + face.normal[1] * y <= face.offset + 1e-10;
        });
      }
    }
    CHECK(has_interior(region) == has_vertex);
  }
}

TEST_CASE("a union is found exactly when it is convex") {
  for (int turn = 0; turn < 40; ++turn) {
    const double angle = 0.157 * turn;
    const Polytope first = box(0, 1, 0, 1, angle);
    const auto united = convex_union(first, box(1, 3, 0, 1, angle));
    REQUIRE(united);
    CHECK(united->size() == 4);
    for (const Face& face : box(0, 3, 0, 1, angle)) CHECK(holds_throughout(face, *united));
    CHECK(overlap(*united, box(2.99, 4, 0.99, 2, angle)));
    CHECK_FALSE(convex_union(first, box(1.001, 3, 0, 1, angle)));
    CHECK_FALSE(convex_union(first, box(1, 3, 0, 1.001, angle)));
  }
}

TEST_CASE("states adjoin along faces, not at corners") {
  CHECK(shared_face(box(0, 1, 0, 1), box(1, 2, 0.5, 3)) ==
        std::pair<std::size_t, std::size_t>(1, 0));
  CHECK_FALSE(shared_face(box(0, 1, 0, 1), box(1, 2, 1, 2)));
  CHECK_FALSE(shared_face(box(0, 1, 0, 1), box(1.01, 2, 0, 1)));

  // The first box is walled in by four others, so it does not touch the c-state.
  std::vector<State> states;
  for (const Polytope& region :
       {box(1, 2, 1, 2), box(0, 1, 0, 3), box(2, 3, 0, 3), box(1, 2, 0, 1), box(1, 2, 2, 3)})
    states.push_back({.type = Status::positive, .faces = region, .training = {1, 9}});
  states.emplace_back();
  const std::vector<std::pair<Index, Index>> expected{{0, 1}, {0, 2}, {0, 3}, {0, 4},
                                                      {1, 3}, {1, 4}, {1, 5}, {2, 3},
                                                      {2, 4}, {2, 5}, {3, 5}, {4, 5}};
  CHECK(adjoining({simulated::numbered_measures(2), states}) == expected);

  states[1].faces = box(0, 1.5, 0, 3);
  CHECK_THROWS_WITH(Configuration(simulated::numbered_measures(2), states),
                    mentions("states 1 and 2 overlap"));
}

TEST_CASE("faces read as rules in the user's names and units") {
  const Configuration configuration(
      {{.name = "age"}, {.name = "year"}, {.name = "sex", .category = "male"}},
      {{.training = {1, 1}}}, Vector<>{{10, 1, 0.5}});
  const auto words = [&](const Face& face) { return rule(configuration, face); };
  CHECK(words({.normal = Vector<>{{-2, 0, 0}}, .offset = -101, .spread = 20}) == "age >= 50.5");
  CHECK(words({.normal = Vector<>{{0, 1, 0}}, .offset = 2015.5, .strict = true}) ==
        "year < 2015.5");
  CHECK(words({.normal = Vector<>{{0, 0, 1}}, .offset = 0.5}) == "sex is not male");
  CHECK(words({.normal = Vector<>{{0, 0, -1}}, .offset = -0.5}) == "sex is male");
  const Face oblique{.normal = Vector<>{{1, -2, 8}}, .offset = 3};
  CHECK(words(oblique) == "age + 8 [sex=male] - 2 year <= 3");
  CHECK(rule(configuration, oblique, 1) == "age + (2 more terms) <= 3");
}
