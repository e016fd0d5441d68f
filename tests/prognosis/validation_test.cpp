#include <algorithm>
#include <cmath>
#include <set>
#include <string>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/plot/validation_report.hpp>
#include <sojourn/prognosis/validation.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

/// From "well" to "dead" at the hazard rate exp(dose) (1 + the time already spent).
PrognosticModel model_to_validate(double rate) {
  PrognosticModel model{
      .states = {"well", "dead"},
      .moves = {{0, 1}},
      .regressors = {{.covariate = "dose", .name = "dose", .range = {-1.0, 0.0, 1.0}}},
      .follow_up = {infinity, infinity}};
  model.solver = [rate](Index, const CourseQuestion& question) -> CourseSolver {
    return [rate, times = question.times](std::span<const PatientRow> rows, const Vector<>&) {
      std::vector<Course> courses;
      for (const PatientRow& row : rows) {
        Vector<>& risk = courses.emplace_back().risk = Vector<>(std::ssize(times));
        for (Index k = 0; const double t : times)
          risk[k++] = -std::expm1(-rate * std::exp(row.x[0]) * (1 + row.elapsed) * t);
      }
      return courses;
    };
  };
  return model;
}

/// Subjects of that model at the rate 0.3, with the given doses.
Histories dosed_histories(const std::vector<double>& doses, double time_step = 0.0) {
  Random random(11);
  std::vector<std::string> ids(doses.size());
  std::vector<Record> records;
  for (std::size_t i = 0; i < doses.size(); ++i) {
    ids[i] = text(10'000 + i);
    double time = random.exponential() / (0.3 * std::exp(std::fmin(doses[i], 5.0)));
    if (time_step > 0) time = time_step * std::ceil(time / time_step);
    records.push_back({ids[i], "well", time < 6 ? "dead" : "", 0, std::min(time, 6.0)});
  }
  return Histories(records, {{.name = "dose", .values = doses}});
}

std::vector<double> even_doses(int count) { return plot::spaced(-1, 1, count); }

}  // namespace

TEST_CASE("each fold is predicted by a fit that has not seen it") {
  std::vector<double> doses = even_doses(200);
  doses[7] = undefined;
  const ValidationCohort cohort = validation_cohort(dosed_histories(doses), "well", {"dead"});
  const Folds folds = random_folds(cohort, 4, 1);
  std::vector<std::set<Index>> seen;
  const auto fit = [&](std::span<const Index> subjects, const ParallelOptions&) {
    seen.emplace_back(subjects.begin(), subjects.end());
    FoldFit own{model_to_validate(0.1 * static_cast<double>(seen.size())), seen.size() != 2};
    own.model.regressors[0].range = {-0.1, 0.0, 0.1};  // yet the whole cohort's range counts
    return own;
  };
  const Validation validation = cross_validate(fit, cohort, folds, {.times = {3, 1}});
  REQUIRE(validation.subjects.size() == 199);
  for (const ScoredSubject& scored : validation.subjects) {
    const Index subject = std::stoi(scored.id) - 10'000, fold = folds.names.index(scored.fold);
    const double rate = 0.1 * static_cast<double>(fold + 1) * std::exp(doses[to_size(subject)]);
    CHECK((seen[to_size(fold)].size() == 150 && !seen[to_size(fold)].contains(subject)));
    CHECK_THAT(scored.risks[0], WithinRel(-std::expm1(-3 * rate), 1e-12));
    CHECK_THAT(scored.risks[1], WithinRel(-std::expm1(-rate), 1e-12));
  }
  REQUIRE(validation.warnings.size() == 2);
  CHECK_THAT(validation.warnings[0], mentions("subject '10007', 'dose' is missing"));
  CHECK_THAT(validation.warnings[1], mentions("did not converge without fold '2'"));

  const auto fails = [](std::span<const Index>, const ParallelOptions&) -> FoldFit {
    refuse("no luck");
  };
  CHECK_THROWS_WITH(cross_validate(fails, cohort, folds, {.times = {1}}),
                    mentions("without fold '1', no luck"));
  CHECK_THROWS_AS(
      cross_validate(fit, cohort, folds, {.times = {1}, .progress = [](double) { return false; }}),
      Cancelled);
}

TEST_CASE("another cohort tells a true model from a miscalibrated one") {
  const ValidationCohort cohort =
      validation_cohort(dosed_histories(even_doses(2000)), "well", {"dead"});
  const auto validated = [&](double rate, int threads) {
    return validate(model_to_validate(rate), cohort,
                    {.times = {2}, .groups = 4, .confidence = 0.999, .threads = threads})
        .scores[0];
  };
  const RiskScores right = validated(0.3, 1), wrong = validated(0.6, 1);
  REQUIRE(right.calibration.size() == 4);
  for (const RiskGroup& group : right.calibration)
    CHECK((group.observed.lower < group.predicted && group.predicted < group.observed.upper));
  for (const RiskGroup& group : wrong.calibration) CHECK(group.predicted > group.observed.upper);
  CHECK(right.skill.lower > 0);
  CHECK(wrong.skill.value < 0);
  CHECK(right.auc.value == wrong.auc.value);
  CHECK(right.brier.value == validated(0.3, 3).brier.value);
}

TEST_CASE("a late entrant is predicted from their entry, with the covariates of that moment") {
  const std::vector<Record> records{{"a", "well", "", 0, 1},
                                    {"a", "well", "", 1, 3},
                                    {"a", "well", "dead", 3, 4},
                                    {"b", "well", "dead", 2.5, 3.5},
                                    {"c", "well", "dead", 0, 1.5}};
  const Histories histories(records, {{.name = "dose", .values = {0.1, 0.2, 0.3, 0.4, 0.5}}}, {},
                            LateEntry::truncated);
  const Validation validation =
      validate(model_to_validate(0.1),
               validation_cohort(histories, "well", {"dead"}, {.elapsed = 2}), {.times = {1}});
  REQUIRE(validation.subjects.size() == 2);
  CHECK(validation.subjects[0].outcome.time == 2);
  CHECK(validation.subjects[1].outcome.time == 1);
  CHECK_THAT(validation.subjects[0].risks[0], WithinRel(-std::expm1(-0.3 * std::exp(0.2)), 1e-12));
  CHECK_THAT(validation.subjects[1].risks[0], WithinRel(-std::expm1(-0.35 * std::exp(0.4)), 1e-12));
  CHECK_THAT(validation.warnings[0], mentions("1 of the subjects entered late"));
}

TEST_CASE("a validation names the times that it cannot judge, and draws the others") {
  const ValidationCohort yearly =
      validation_cohort(dosed_histories(even_doses(300), 1.0), "well", {"dead"});
  const Validation validation =
      validate(model_to_validate(0.3), yearly, {.times = {1, 2.5, 7}, .curve = true});
  REQUIRE(validation.warnings.size() == 2);
  CHECK_THAT(validation.warnings[0], mentions("at 7, too few are still followed"));
  CHECK_THAT(validation.warnings[1], mentions("at 2.5, events since the last whole step of 1"));
  CHECK(validation.curve.size() == 5);

  plot::Report report("Validation");
  plot::add_validation(report, validation);
  CHECK(report.figures().size() == 2);
  CHECK(plot::calibration_table(validation).header[0] == "risk by 2.5");

  CHECK_THROWS_WITH(
      validate(model_to_validate(0.3),
               validation_cohort(dosed_histories({50, 60, 70}), "well", {"dead"}), {.times = {1}}),
      mentions("no subject can be scored: for subject '10000', 'dose' is 50, far"));
}
