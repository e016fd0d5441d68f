#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <vector>

#include <sojourn/flowgraph/fit.hpp>
#include <sojourn/flowgraph/passage_summary.hpp>
#include <sojourn/flowgraph/prognosis.hpp>
#include <sojourn/prognosis/contrasts.hpp>

#include "support/catch.hpp"
#include "support/confounded_cohort.hpp"

using namespace sojourn;

namespace {

/// One move, whose hazard is exp(a + b z + c arm). Each coefficient has a standard error of 0.1.
PrognosticModel exponential_by_hand() {
  const auto solver = [](Index, const CourseQuestion& question) -> CourseSolver {
    return [question](std::span<const PatientRow> patients, const Vector<>& draw) {
      Vector<> beta{{-1.0, 0.9, -0.6}};
      if (draw.size() > 0) beta += 0.1 * draw;
      const Array<> t =
          Eigen::Map<const Array<>>(question.times.data(), std::ssize(question.times));
      std::vector<Course> courses;
      for (const PatientRow& row : patients) {
        const double rate = std::exp(beta[0] + beta.tail(2).dot(row.x));
        Course& course =
            courses.emplace_back(Course{1 - (-rate * t).exp(), {}, Matrix<>(t.size(), 2)});
        course.time_in_state << course.risk / rate, t.matrix() - course.risk / rate;
      }
      return courses;
    };
  };
  return {
      .states = {"alive", "dead"},
      .moves = {{0, 1}},
      .regressors = {{.covariate = "z"}, {.covariate = "arm", .levels = {"a", "b"}, .level = 1}},
      .follow_up = {infinity, infinity},
      .directions = 3,
      .solver = solver};
}

}  // namespace

TEST_CASE("a contrast has the weighted mean, and the variance of parameters and of patients") {
  const PrognosticModel model = exponential_by_hand();
  for (const Index n : {40, 3000}) {  // all the patients give the gradient, or a sample of them
    Random random(2);
    std::vector<PatientRow> rows;
    Array<> z(n), w(n);
    for (Index i = 0; i < n; ++i) {
      z[i] = i % 5 == 0 ? 1.0 : random.normal();
      rows.push_back(patient_row(model, "alive", {{"z", z[i]}, {"arm", i % 2 == 0 ? "a" : "b"}}));
      rows.back().weight = w[i] = z[i] > 0 ? 3 : 1;
    }
    w /= w.sum();
    const Array<> h0 = 2 * (-1 + 0.9 * z).exp(), h1 = h0 * std::exp(-0.6);
    const Array<> r0 = 1 - (-h0).exp(), r1 = 1 - (-h1).exp(), s0 = h0 * (1 - r0),
                  s1 = h1 * (1 - r1);
    const auto mean = [&](const Array<>& y) { return (w * y).sum(); };
    const auto error = [&](double a, double b) {
      const Array<> y = a * r1 - b * r0, slope = a * s1 - b * s0;
      const Vector<> gradient{{mean(slope), mean(slope * z), mean(a * s1)}};
      return std::sqrt(0.01 * gradient.squaredNorm() +
                       mean(w * (y - mean(y)).square()) / (1 - 1.0 / static_cast<double>(n)));
    };

    const StandardisedCohort found = contrast_levels(model, rows, "arm", {"dead"}, {2.0});
    const LevelContrast& contrast = found.contrasts.at(0);
    const double near = n == 40 ? 1e-4 : 0.02;
    CHECK(contrast.difference.level == "b");
    CHECK_THAT(contrast.difference.risk[0].value, WithinAbs(mean(r1 - r0), 1e-12));
    CHECK_THAT(contrast.difference.risk[0].standard_error, WithinRel(error(1, 1), near));
    CHECK_THAT(found.curves[1].risk[0].standard_error, WithinRel(error(1, 0), near));
    CHECK_THAT(contrast.risk_ratio[0].standard_error,
               WithinRel(error(1 / mean(r1), 1 / mean(r0)), near));
    CHECK_THAT(contrast.difference.restricted_mean.value,
               WithinAbs(2 * mean(r1 / h1 - r0 / h0), 1e-12));
    CHECK(contrast_levels(model, rows, "arm", {"dead"}, {2.0}, {.threads = 3})
              .contrasts[0]
              .risk_ratio[0]
              .upper == contrast.risk_ratio[0].upper);
  }
}

TEST_CASE("standardising undoes confounding that reverses the crude comparison") {
  const cohorts::Confounded truth;
  const Histories cohort = truth.draw(2500, 7);
  const auto contrast_given = [&](const std::vector<std::string>& covariates) {
    const PrognosticModel model =
        prognostic_model(fit_flowgraph(cohort, {.covariates = covariates}));
    return contrast_levels(model, cohort_patients(model, cohort, "well").rows, "arm", {"dead"},
                           {5.0});
  };
  const StandardisedCohort adjusted = contrast_given({"severity", "arm"});
  const CohortCurve& difference = adjusted.contrasts[0].difference;
  const auto holds = [](const PointEstimate& estimate, double value) {
    return std::abs(estimate.value - value) < 2.5 * estimate.standard_error;
  };
  CHECK(difference.risk[0].upper < 0);
  CHECK(holds(difference.risk[0], truth.risk_of_death(5, 1) - truth.risk_of_death(5, 0)));
  CHECK(
      holds(difference.time_in_state[0], truth.time_in(false, 5, 1) - truth.time_in(false, 5, 0)));
  CHECK(adjusted.warnings.empty());
  CHECK(contrast_given({"arm"}).contrasts[0].difference.risk[0].value > 0);
}

TEST_CASE("the curve of a cohort that is all alike is its one patient's, also for a return") {
  const Flowgraph<> graph({{"well", "ill", 0.8, Gamma<>(2, 1)},
                           {"well", "dead", 0.2, Exponential<>(0.3)},
                           {"ill", "well", 0.6, Weibull<>(1.5, 1)},
                           {"ill", "dead", 0.4, Exponential<>(1)}});
  const PrognosticModel model = prognostic_model(graph);
  for (const std::string target : {"ill", "well"}) {
    const PassageSummary alone = summarise_passage(
        graph, {.from = "well", .to = {target}, .times = {3}, .horizon = 7, .occupation = true});
    const CohortCurve curve =
        standardise_cohort(model, {patient_row(model, "well")}, {target}, {3}, {.horizon = 7})
            .curves[0];
    CHECK_THAT(curve.risk[0].value, WithinAbs(alone.cdf[0], 2e-4));
    CHECK_THAT(curve.restricted_mean.value, WithinAbs(alone.restricted_mean, 1e-3));
    CHECK_THAT(curve.time_alive.value, WithinAbs(alone.time_alive, 1e-3));
    CHECK_THAT(curve.time_in_state[1].value, WithinAbs(alone.states[1].restricted_time, 1e-3));
    CHECK(std::isnan(curve.risk[0].lower));
  }
}

TEST_CASE("a contrast says whom it leaves out, and who is unlike all with a level") {
  const PrognosticModel model = exponential_by_hand();
  std::vector<PatientRow> rows;
  for (int i = -100; i < 100; ++i)
    rows.push_back(patient_row(model, "alive", {{"z", i / 50.0}, {"arm", i < 0 ? "a" : "b"}}));
  rows.push_back(patient_row(model, "alive", {{"z", undefined}}));
  const StandardisedCohort found = contrast_levels(model, rows, "arm", {"dead"}, {1.0});
  CHECK(found.patients == 200);
  REQUIRE(found.warnings.size() == 3);
  CHECK(found.warnings[0].starts_with("1 of the 201"));
  CHECK(found.warnings[1].contains("unlike almost all"));

  CHECK_THROWS_AS(contrast_levels(model, rows, "z", {"dead"}, {1.0}), InputError);
  CHECK_THROWS_AS(contrast_levels(model, rows, "arm", {"dead"}, {1.0}, {.levels = {"a", "c"}}),
                  InputError);
  CHECK(contrast_levels(model, rows, "z", {"dead"}, {1.0}, {.levels = {1.0, -0.5}})
            .contrasts[0]
            .difference.level == "-0.5");
}

TEST_CASE("a treatment that nobody has at the start is contrasted as if given throughout") {
  cohorts::Rows rows({{.name = "treated"}});
  Random random(8);
  for (int i = 0; i < 1000; ++i) {
    const double start = 2 * random.exponential();
    rows.next_subject();
    if (!rows.add("well", "dead", 0, 3 * random.exponential(), std::min(start, 6.0), {0}) &&
        start < 6)
      rows.add("well", "dead", start, start + 9 * random.exponential(), 6, {1});
  }
  const Histories cohort = rows.histories();
  const PrognosticModel model =
      prognostic_model(fit_flowgraph(cohort, {.covariates = {"treated"}}));
  const PointEstimate difference =
      contrast_levels(model, cohort_patients(model, cohort, "well").rows, "treated", {"dead"}, {3})
          .contrasts.at(0)
          .difference.risk[0];
  CHECK_THAT(difference.value,
             WithinAbs(std::exp(-1.0) - std::exp(-1.0 / 3), 3 * difference.standard_error));
  CHECK(difference.standard_error < 0.04);
}
