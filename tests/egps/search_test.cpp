#include <sojourn/egps.hpp>

#include "regions.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::egps;

namespace {

double g_statistic(double hits, double rows, double share) {
  const auto term = [](double seen, double expected) {
    return seen > 0 ? seen * std::log(seen / expected) : 0.0;
  };
  return 2 * (term(hits, rows * share) + term(rows - hits, rows * (1 - share)));
}

/// Against a share of 0.45, for at least 10 rows.
double evidence_below(double threshold, const Vector<>& height, std::span<const std::uint8_t> hits,
                      double purity) {
  double rows = 0.0;
  double count = 0.0;
  for (std::size_t i = 0; i < hits.size(); ++i) {
    if (height[to_index(i)] > threshold) continue;
    rows += 1;
    count += hits[i];
  }
  return rows >= 10 && count >= purity * rows ? g_statistic(count, rows, 0.45) : -infinity;
}

/// Every d-state is big and pure enough, and its counts and score are those of the rows in it.
void check_states(const Configuration& found, const Samples& samples) {
  std::vector<Tally> tallies(to_size(found.size()));
  for (Index row = 0; const Index state : assign(found, samples.values()))
    tallies[to_size(state)].add(samples.status(row++));
  for (Index s = 0; s < found.d_states(); ++s) {
    const State& state = found[s];
    const auto hits = static_cast<double>(state.training.of(state.type));
    const auto rows = static_cast<double>(state.training.rows());
    const double p0 = null_share(found.training(), state.type);
    CHECK(state.training == tallies[to_size(s)]);
    CHECK(rows >= std::max(10.0, 0.05 * static_cast<double>(samples.size())));
    CHECK(hits * (1 - p0) >= 3 * p0 * (rows - hits) - 1e-6);
    double score = g_statistic(hits, rows, found.training().share(state.type));
    for (const Face& face : state.faces) score -= face.cost;
    CHECK_THAT(state.score, WithinAbs(score, 1e-6));
  }
}

}  // namespace

TEST_CASE("the histogram search finds the threshold that trying them all does") {
  std::vector<double> x_log_x{0.0};
  for (int k = 1; k <= 400; ++k) x_log_x.push_back(k * std::log(k));
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    Vector<> height(20 + random.below(380));
    std::vector<std::uint8_t> hits;
    for (double& value : height) {
      const double z = random.normal();
      value = seed % 3 == 0 ? z : seed % 3 == 1 ? std::round(3 * z) : std::exp(4 * z);
      hits.push_back(random.uniform() < 1 / (1 + std::exp(z)) ? 1 : 0);
    }
    const double purity = seed % 2 == 0 ? 0.75 : 0.5;
    double best = -infinity;
    for (const double value : height)
      if (value < height.maxCoeff())
        best = std::max(best, evidence_below(value, height, hits, purity));

    egps::detail::ThresholdSearch search({Status::positive, 0.45, purity, 10, x_log_x}, hits);
    const auto found = search.best(height, -infinity);
    REQUIRE(found.has_value() == (best > -infinity));
    const Vector<> mirrored = -height;
    const double above = search.promise(mirrored, -infinity, true).second;
    CHECK(above == (found ? found->evidence : -infinity));
    if (found)
      CHECK_THAT(evidence_below(found->value, height, hits, purity), WithinAbs(best, 1e-9));
  }
}

TEST_CASE("planted states are recovered") {
  Random random(11);
  const Matrix<> points = simulated::normal_values(10'000, 10, random);
  for (const auto& design :
       {simulated::wedges(), simulated::triangle(), simulated::quadrants(), simulated::tails()}) {
    INFO(design.name);
    const Samples samples = design.draw(2000, random);
    const Configuration found = search_states(samples);
    CHECK(found.d_states() == design.states());
    CHECK(design.overlap(found, points) > 0.9);
    check_states(found, samples);
  }
}

TEST_CASE("states keep their conditions on skewed, tied and collinear measures") {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    Matrix<> values = simulated::normal_values(100 + random.below(400), 6, random);
    std::vector<Status> status;
    for (const auto row : values.rowwise())
      status.push_back(simulated::draw_status(
          1 / (1 + std::exp(static_cast<double>(seed % 3) - 2 * row[0] * row[1] - 2 * row[2])),
          random));
    values.col(1) = values.col(1).array().round();
    values.col(2) = 1e9 + 1e3 * values.col(2).array().exp();
    values.col(3) = 1e-8 * values.col(0);
    values.col(5) = (8 * values.col(0).array()).exp();
    values.col(4).setConstant(0.1);
    const Samples samples(simulated::numbered_measures(6), values, status);
    check_states(search_states(samples), samples);
    check_states(search_states(samples, {.grid = {{"x0", {-0.5, 0.5}}, {"x1", {0}}}}), samples);
  }
}

TEST_CASE("a change of units changes assignments only by the rounding of faces") {
  Random random(5);
  const Samples samples = simulated::wedges().draw(600, random);
  Matrix<> values = samples.values();
  for (Index j = 0; j < values.cols(); ++j)
    values.col(j) = std::pow(-30.0, j - 4) * (values.col(j).array() + 7);
  const Samples rescaled(samples.measures(), values, samples.status());
  const Configuration found = search_states(samples);
  const std::vector<Index> states = assign(found, samples);
  const Configuration other = search_states(rescaled);
  CHECK(compare(states, found.size(), assign(other, values), other.size()).counts.trace() >
        0.97 * 600);

  for (Index j = 0; j < values.cols(); ++j)
    values.col(j) = std::pow(-10.0, j - 4) * samples.values().col(j);
  CHECK(assign(search_states({samples.measures(), values, samples.status()}), values) == states);
}

TEST_CASE("a long table's sample gives the states of the full search") {
  Random random(2);
  const Matrix<> points = simulated::normal_values(10'000, 5, random);
  for (const auto& design : {simulated::wedges(), simulated::quadrants()}) {
    const Samples samples = design.draw(20'000, random, 5);
    const Configuration quick = search_states(samples, {.search_rows = 3000});
    const Configuration full = search_states(samples, {.search_rows = 0});
    CHECK(quick.d_states() == full.d_states());
    CHECK(design.overlap(quick, points) > design.overlap(full, points) - 0.005);
    check_states(quick, samples);
  }
}

TEST_CASE("states of a wide table predict, and their counts do not flatter them") {
  for (const Index measures : {60, 1000}) {
    Random random(8);
    const simulated::Wide design(measures, measures > 60, false, random);
    const Configuration found = search_states(design.draw(200, random));
    const Performance fresh = performance(found, design.draw(1000, random));
    CHECK(fresh.auc > 0.76);
    REQUIRE(found.d_states() > 0);
    CHECK_THAT(found[0].training.share(found[0].type), WithinAbs(fresh.purity, 0.12));
  }
}

TEST_CASE("cutting takes one state at a time, until the rest is noncuttable") {
  const Samples samples = on_square([](double x, double y) { return x + y > 1.3 ? 0.97 : 0.5; });
  const Configuration start = starting_configuration(samples);
  CHECK(start.d_states() == 0);
  CHECK(is_cuttable(start, samples));
  for (const Cuts cuts : {Cuts::fisher, Cuts::svm}) {
    const Configuration once = cut(start, samples, {.cuts = cuts});
    REQUIRE(once.d_states() == 1);
    REQUIRE(once[0].faces.size() == 1);
    const Face& face = once[0].faces[0];
    CHECK_THAT(face.normal[0] / face.normal[1], WithinAbs(1.0, 0.1));
    CHECK_THAT(face.offset / face.normal.mean(), WithinAbs(1.3, 0.03));
    CHECK_FALSE(is_cuttable(once, samples));
  }
  const Configuration upright = cut(start, samples, {.cuts = Cuts::axis});
  for (const Face& face : upright[0].faces) CHECK(measures_of(upright, face).size() == 1);
}

TEST_CASE("grid cells merge when their union is convex, and then grow") {
  const Samples samples = on_square([](double x, double) { return x < 0.4 ? 0.98 : 0.35; });
  const Configuration grid =
      starting_configuration(samples, {.grid = {{"x0", {0.3}}, {"x1", {0.3, 0.6}}}});
  REQUIRE(grid.d_states() == 3);
  const Configuration merged = merge(grid, samples);
  REQUIRE(merged.d_states() == 1);
  CHECK(rules(merged, 0) == std::vector<std::string>{"x0 <= 0.3"});
  CHECK(merged[1].training == grid[3].training);

  const Configuration grown = grow(merged, samples);
  CHECK_THAT(grown[0].faces.at(0).offset, WithinAbs(0.4, 0.01));
  CHECK(grown[0].score > merged[0].score);
  CHECK(refine(grid, samples)[0].training == grown[0].training);
}

TEST_CASE("an L of cells stays two states") {
  const Samples samples = on_square([](double x, double y) { return x < 0.4 || y < 0.4 ? 1 : 0; });
  const Configuration merged =
      merge(starting_configuration(samples, {.grid = {{"x0", {0.4}}, {"x1", {0.4}}}}), samples);
  CHECK(std::ranges::count(merged.states(), Status::positive, &State::type) == 2);
}

TEST_CASE("treating picks the measure that decides") {
  Random random(4);
  const Samples samples = simulated::tails().draw(1000, random, 4);
  const Configuration alone = search_states(select_measures(samples, {"x0"}));
  const Treatment treatment = best_treatment(alone, samples);
  CHECK(treatment.measure == "x1");
  CHECK(treatment.gain > 50);
  CHECK(total_score(treat(alone, samples)) > total_score(alone) + 50);
  CHECK_THROWS_WITH(cut(alone, samples), mentions("are over the measures 'x0'"));
}
