#include <sojourn/egps.hpp>
#include <sojourn/stats/logistic.hpp>

#include "regions.hpp"
#include "support/biomarker_tables.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::egps;

namespace {

Configuration uncertified(const Samples& samples) {
  return learn_states(samples, {.certify = Certification::none}).configuration;
}

}  // namespace

TEST_CASE("the risk averages the states' and the trend's, unless a value is missing") {
  const Configuration bands = with_measures(three_bands(), {{.name = "x"}, {.name = "y"}});
  const Configuration graded(bands.measures(), bands.states(), {},
                             {.slopes = Vector<>{{0.5, -2.0}}, .intercept = 0.3, .weight = 0.25});
  const Matrix<> rows{{0.9, 1.0}, {0.9, undefined}, {undefined, 1.0}};
  const double of_states = risk(bands, rows)[0];
  const Vector<> risks = risk(graded, rows);
  CHECK_THAT(risks[0], WithinRel(0.75 * of_states + 0.25 / (1 + std::exp(1.25)), 1e-12));
  CHECK(std::isnan(risks[1]));  // these states do not say what it might be
  CHECK(std::isnan(risks[2]));
  CHECK(risk(graded, rows, {.trend = false})[0] == of_states);
  CHECK(trend_formula(graded) == "0.3 - 2 y + 0.5 x");
  const Configuration wider = with_measures(graded, {{.name = "y"}, {.name = "z"}, {.name = "x"}});
  CHECK_THAT(risk(wider, Matrix<>{{1.0, 7.0, 0.9}})[0], WithinRel(risks[0], 1e-12));
}

TEST_CASE("with no d-state the trend still ranks, and with many rows it is logistic regression") {
  const Samples samples = on_square([](double x, double y) { return 0.5 + 0.2 * (x - y); }, 20'000);
  const Configuration found = uncertified(samples);
  const Performance fit = performance(found, samples);
  CHECK(found.d_states() == 0);
  CHECK(fit.auc_of_states == 0.5);
  CHECK(fit.auc > 0.58);
  CHECK(found.trend().weight > 0.99);

  Vector<> status(samples.size());
  for (Index i = 0; i < status.size(); ++i)
    status[i] = samples.status(i) == Status::positive ? 1 : 0;
  const RegressionFit plain = fit_logistic(status, samples.values());
  for (const Index j : {0, 1})
    CHECK_THAT(found.trend().slopes[j], WithinRel(plain.coefficients[to_size(j)].estimate, 0.01));
}

TEST_CASE("the trend gives way to states that are real") {
  Random random(3);
  for (const auto& design : {simulated::wedges(), simulated::triangle()}) {
    const Configuration found = uncertified(design.draw(3000, random));
    CHECK(found.trend().weight < 0.1);
    Random other(4);
    const Samples unseen = design.draw(20'000, other);
    const auto brier = [&](bool trend) {
      return (risk(found, unseen, {.trend = trend}) -
              egps::detail::ones_where(unseen.status(), Status::positive))
          .array()
          .square()
          .mean();
    };
    CHECK(brier(true) < brier(false) + 0.001);
  }
}

TEST_CASE("a weak signal spread over a wide table is not lost") {
  double mean_auc = 0.0;
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    Random random(seed);
    const simulated::Wide design(1000, false, false, random);
    const Configuration found = uncertified(design.draw(120, random));
    const double fresh = performance(found, design.draw(400, random)).auc;
    CHECK(fresh > 0.5);
    mean_auc += fresh / 6;
  }
  CHECK(mean_auc > 0.56);  // ridge regression expects 0.58
}

TEST_CASE("after a split the trend learns from all rows, and the states and their tests do not") {
  const Biomarkers visits = biomarker_table("pbcseq");
  const LearnedStates learned = learn_states(visits.samples);
  const Configuration of_half = search_states(select_rows(
      visits.samples, indices_where(visits.samples.size(),
                                    [&](Index row) { return learned.half[to_size(row)] == 0; })));
  REQUIRE(learned.configuration.size() == of_half.size());
  for (Index s = 0; s < of_half.size(); ++s) {
    CHECK(learned.configuration[s].faces == of_half[s].faces);
    CHECK(learned.configuration[s].training == of_half[s].training);
  }
  const SearchOptions plain{.logarithms = false};  // or the half would choose the scales
  const auto slopes = [&](Certification method) {
    return learn_states(visits.samples, {.search = plain, .certify = method})
        .configuration.trend()
        .slopes;
  };
  CHECK(slopes(Certification::split).isApprox(slopes(Certification::none), 1e-12));
  CHECK(cross_validate(visits.samples, visits.folds).mean.auc > 0.897 - 0.01);  // ridge's
}

TEST_CASE("the trend is finite on separated, rare and wild tables, and follows the units") {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    Matrix<> values = simulated::normal_values(4 + random.below(300), 3, random);
    std::vector<Status> status;
    for (const double x : values.col(0))
      status.push_back(x > static_cast<double>(seed % 4) ? Status::positive : Status::negative);
    status[0] = Status::positive;
    status[1] = Status::negative;
    for (double& value : values.col(1)) value = std::exp(20 * value);
    values.col(2) = values.col(0);
    const Samples samples(simulated::numbered_measures(3), values, status);
    const Configuration found = uncertified(samples);
    CHECK(performance(found, samples).brier < 0.25);

    values *= 1024.0;
    const Trend rescaled = uncertified({samples.measures(), values, status}).trend();
    CHECK_THAT(1024 * rescaled.slopes[0], WithinRel(found.trend().slopes[0], 1e-9));
  }
}

TEST_CASE("the trend bends for a measure that is dangerous at both ends, and for no other") {
  Random random(21);
  Matrix<> values = simulated::normal_values(5000, 4, random);
  const auto truth = [](double x) { return 1 / (1 + std::exp(3 - 0.6 * x * x)); };
  std::vector<Status> status;
  for (auto row : values.rowwise()) {
    status.push_back(simulated::draw_status(truth(row[1]), random));
    if (random.uniform() < 0.1) row[1] = undefined;
  }
  const Configuration found = uncertified({simulated::numbered_measures(4), values, status});
  for (const Bend& bend : found.trend().bends) CHECK(bend.measure == 1);
  for (const double x : {-2.3, -1.0, 0.0, 1.0, 2.3})
    CHECK_THAT(risk(found, Matrix<>{{0, x, 0, 0}})[0],
               WithinAbs(truth(x), std::abs(x) > 2 ? 0.12 : 0.05));
}

TEST_CASE("the high risk of those who never drink is not lent to light drinkers") {
  Random random(GENERATE(1U, 2U, 3U));
  Matrix<> values = simulated::normal_values(3000, 3, random);
  const auto truth = [](double x) { return x == 0 ? 0.5 : 1 / (1 + std::exp(2.2 - 0.09 * x)); };
  std::vector<Status> status;
  for (double& units : values.col(0)) {
    units =
        random.uniform() < 0.25 ? 0 : std::ceil(7 * (random.exponential() + random.exponential()));
    status.push_back(simulated::draw_status(truth(units), random));
  }
  const Configuration found = uncertified({simulated::numbered_measures(3), values, status});
  for (const double units : {0.0, 2.0, 20.0})
    CHECK_THAT(risk(found, Matrix<>{{units, 0, 0}})[0], WithinAbs(truth(units), 0.06));
}

TEST_CASE("a hormone grades the risk within each sex, though their levels lie far apart") {
  Random random(GENERATE(1U, 2U, 3U, 4U));
  Matrix<> values = simulated::normal_values(3000, 3, random);
  const auto truth = [](double z) { return 1 / (1 + std::exp(1 - 1.3 * z)); };
  std::vector<Status> status;
  for (auto row : values.rowwise()) {
    status.push_back(simulated::draw_status(truth(row[0]), random));
    row[1] = random.uniform() < 0.52 ? 1 : 0;
    row[0] = std::exp(2.8 * row[1] + 0.35 * row[0]);
  }
  const Configuration found = uncertified({simulated::numbered_measures(3), values, status});
  CHECK_THAT(risk(found, Matrix<>{{std::exp(0.35 * 1.5), 0, 0}})[0], WithinAbs(truth(1.5), 0.08));
}

TEST_CASE("a crossover of two measures with no effect of their own gives states") {
  for (const std::uint64_t seed : {1U, 2U, 3U}) {
    Random random(seed);
    Matrix<> values = simulated::normal_values(2000, 20, random);
    std::vector<Status> status;
    for (auto row : values.rowwise()) {
      row[7] = row[7] > 0 ? 1 : 0;
      status.push_back(simulated::draw_status((row[7] > 0) == (row[12] > 0) ? 0.85 : 0.15, random));
    }
    Matrix<> patient = Matrix<>::Zero(1, 20);
    patient(7) = patient(12) = 1;
    CHECK_THAT(risk(uncertified({simulated::numbered_measures(20), values, status}), patient)[0],
               WithinAbs(0.85, 0.08));
  }
}

TEST_CASE("a step on a short scale is not blurred over its levels") {
  Random random(23);
  Matrix<> values = simulated::normal_values(3000, 3, random);
  std::vector<Status> status;
  for (auto row : values.rowwise()) {
    row[0] = static_cast<double>(random.below(11));
    status.push_back(simulated::draw_status(row[0] >= 7 ? 0.85 : 0.1, random));
  }
  const Vector<> risks = risk(uncertified({simulated::numbered_measures(3), values, status}),
                              Matrix<>{{6, 0, 0}, {7, 0, 0}});
  CHECK_THAT(risks[0], WithinAbs(0.1, 0.07));
  CHECK_THAT(risks[1], WithinAbs(0.85, 0.07));
}

TEST_CASE("a few far values that go with the status are learned from") {
  Random random(24);
  Matrix<> values = simulated::normal_values(800, 3, random);
  std::vector<Status> status;
  for (Index i = 0; auto row : values.rowwise()) {
    const bool is_far = i++ < 9;
    row[0] = (is_far ? 3000 : 4) * std::exp(0.3 * row[0]);
    status.push_back(is_far ? Status::positive : simulated::draw_status(0.2, random));
  }
  const Samples samples(simulated::numbered_measures(3), values, status);
  CHECK(find_strays(samples).measures.empty());
  CHECK(risk(uncertified(samples), Matrix<>{{3000, 0, 0}})[0] > 0.6);
  std::ranges::reverse(status);
  CHECK(find_strays({simulated::numbered_measures(3), values, status}).measures.size() == 1);
}

TEST_CASE("the trend finds the change between two nearly equal measures") {
  Random random(22);
  Matrix<> values = simulated::normal_values(400, 25, random);
  std::vector<Status> status;
  for (auto row : values.rowwise()) {
    status.push_back(simulated::draw_status(1 / (1 + std::exp(-1.5 * row[1])), random));
    row[1] = row[0] + row[1] / 10;
  }
  const Trend trend = uncertified({simulated::numbered_measures(25), values, status}).trend();
  CHECK_THAT(trend.slopes[1], WithinAbs(15, 4));
  CHECK_THAT(trend.slopes[0] + trend.slopes[1], WithinAbs(0, 0.3));
}

TEST_CASE("a recessive genotype is found among thirty idle ones") {
  Random random(GENERATE(1U, 2U, 3U, 4U));
  Matrix<> values(1000, 31);
  for (double& copies : values.reshaped()) {
    copies = 0;
    for (int parent = 0; parent < 2; ++parent) copies += random.uniform() < 0.2 ? 1 : 0;
  }
  std::vector<Status> status;
  for (const double copies : values.col(0))
    status.push_back(simulated::draw_status(copies == 2 ? 0.82 : 0.12, random));
  const Configuration found = learn_states({simulated::numbered_measures(31), values, status},
                                           {.certify = Certification::none})
                                  .configuration;
  values.col(0).setConstant(2);
  CHECK_THAT(risk(found, values).mean(), WithinAbs(0.82, 0.2));
}

TEST_CASE("types that are numbered, and a ceiling far above the rest, keep their own risks") {
  Random random(5);
  Matrix<> values = simulated::normal_values(6000, 2, random);
  const Array<> of_type{{0.1, 0.45, 0.1, 0.1, 0.45, 0.1, 0.45, 0.1}};
  Array<> truth(values.rows());
  std::vector<Status> status;
  for (Index i = 0; i < values.rows(); ++i) {
    values(i, 0) = static_cast<double>(i % 8);
    values(i, 1) = i % 61 == 0 ? 8000 : 200 + 40 * values(i, 1);
    truth[i] = i % 61 == 0 ? 0.85 : of_type[i % 8];
    status.push_back(simulated::draw_status(truth[i], random));
  }
  const Configuration found =
      learn_states({simulated::numbered_measures(2), values, status}).configuration;
  const Array<> risks = risk(found, values);
  CHECK(std::sqrt((risks - truth).square().mean()) < 0.05);
  CHECK_THAT(risks(Eigen::seq(0, risks.size() - 1, 61)).mean(), WithinAbs(0.85, 0.12));
}

TEST_CASE("a rare mutation keeps its risk among many idle measures") {
  Random random(6);
  Matrix<> values = simulated::normal_values(3000, 60, random);
  std::vector<Status> status;
  for (Index i = 0; i < values.rows(); ++i) {
    values(i, 0) = i % 70 == 0 ? 1 : 0;
    status.push_back(simulated::draw_status(i % 70 == 0 ? 0.8 : 0.15, random));
  }
  const Configuration found = learn_states({simulated::numbered_measures(60), values, status},
                                           {.certify = Certification::none})
                                  .configuration;
  values.col(0).setOnes();
  CHECK_THAT(risk(found, values).mean(), WithinAbs(0.8, 0.15));
}
