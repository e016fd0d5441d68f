#include <cmath>
#include <string>
#include <vector>

#include <sojourn/panel/fit.hpp>
#include <sojourn/panel/steps.hpp>

#include "support/catch.hpp"
#include "support/panel_cohorts.hpp"

namespace panel_likelihood_test {

using namespace sojourn;

/// Eleven subjects with every kind of row, late entries, a long gap, and covariates that change.
Visits of_every_kind(bool illness_is_exact) {
  const std::vector<std::string> words{"well", "mild", "ill", "mild|ill", "alive"};
  Random random(3);
  panel_cohorts::Clinic clinic{{}, {{"age"}, {"dose"}, {"weight"}}};
  for (int subject = 0; subject < 11; ++subject) {
    const std::string& id = clinic.ids.emplace_back(std::to_string(subject));
    const double age = 50 + 20 * random.uniform(), weight = 0.5 + random.uniform();
    double time = subject % 3 * random.uniform();
    const auto add = [&](std::string_view state, Dating dating) {
      clinic.rows.push_back({id, time, state, dating});
      clinic.covariates[0].values.push_back(age);
      clinic.covariates[1].values.push_back(random.normal());
      clinic.covariates[2].values.push_back(weight);
      time += subject == 7 ? 6.0 : 0.2 + random.uniform();
    };
    for (int k = 0; k < 1 + subject % 5; ++k)
      add(words[to_size(random.below(illness_is_exact ? 2 : 5))], Dating::visit);
    if (subject % 4 == 1) {
      add("mild", Dating::visit);
      add("mild", Dating::move);
      add("ill", Dating::move);
      add("ill", Dating::visit);
    }
    if (subject % 2 == 0) add("dead", Dating::visit);
  }
  VisitOptions options{.states = {"well", "mild", "ill", "dead"}, .exact = {"dead"}};
  if (illness_is_exact) options.exact.emplace_back("ill");
  return Visits(clinic.rows, clinic.covariates, options);
}

/// a M_1 ... M_k 1, by dense matrices.
double by_step_matrices(const PanelModel& model, const detail::PanelData& data) {
  double sum = 0.0;
  for (Index subject = 0; subject < data.visits->subjects(); ++subject) {
    const Index first = data.visits->first_row(subject);
    const double start = data.row(first).time;
    const auto x = [&](Index row) {
      return data.x.size() > 0 && data.is_complete(row) ? Vector<>(data.x.row(row))
                                                        : Vector<>::Zero(data.x.cols());
    };
    Vector<> a = first_weights(model, x(first), start, data.members_at(first));
    for (Index row = first + 1; row < data.visits->first_row(subject + 1); ++row)
      a = step_matrix(model, x(row - 1), start, data.row(row - 1), data.row(row),
                      data.members_at(row))
              .transpose() *
          a;
    sum += data.weight(subject) * std::log(a.sum());
  }
  return sum;
}

/// `speed` is added to the log rates between "well" and "mild".
void check_likelihood(const Visits& visits, PanelOptions options, bool has_phases,
                      double speed = 0.0) {
  options.moves = {{"well", "mild"}, {"mild", "well"}, {"mild", "ill"}, {"ill", "mild"},
                   {"well", "dead"}, {"mild", "dead"}, {"ill", "dead"}};
  const detail::PanelCohort cohort(visits, options);
  std::vector<detail::PhasePlan> plans;
  if (has_phases) plans = {{Vector<>::Zero(2), true}, {}, {Vector<>::Zero(1), false}};
  auto [model, prior] = detail::PanelLayout(cohort, plans, true).draft();
  Random random(5);
  for (double& value : model.coefficients) value += 0.3 * random.normal();
  for (const PanelMove& move : {model.moves[0], model.moves[1]})
    model.coefficients.segment(move.rates, model.phases_in(move.from)).array() += speed;

  detail::PanelLikelihood likelihood(cohort.data, model, 1);
  const Vector<> theta = model.coefficients.head(prior.mean.size());
  const detail::PanelValue at = likelihood(theta, detail::PanelOrder::gradient);
  CHECK_THAT(at.value, WithinAbs(by_step_matrices(model, cohort.data), 1e-7));
  for (Index k = 0; k < theta.size(); ++k) {
    const auto near = [&](double step) {
      return likelihood(theta + step * Vector<>::Unit(theta.size(), k), detail::PanelOrder::value)
          .value;
    };
    CAPTURE(k);
    CHECK_THAT(at.gradient[k], WithinAbs((near(1e-4) - near(-1e-4)) / 2e-4, 2e-5));
  }
}

TEST_CASE("the panel likelihood is the product of its step matrices, and its gradient its slope") {
  const Visits visits = of_every_kind(false);
  const bool has_phases = GENERATE(false, true);
  const std::vector<Move> misread{{"well", "mild"}, {"mild", "well"}, {"mild", "ill"}};
  CAPTURE(has_phases);
  SECTION("plain") { check_likelihood(visits, {}, has_phases); }
  SECTION("a living state that is dated") { check_likelihood(of_every_kind(true), {}, has_phases); }
  SECTION("misread") { check_likelihood(visits, {.misread = misread}, has_phases); }
  SECTION("met at a random moment, and misread even then") {
    check_likelihood(visits,
                     {.misread = misread,
                      .first_seen = FirstSeen::long_after,
                      .first_is_true = false,
                      .covariates = {"dose"}},
                     has_phases);
  }
  SECTION("late entry, periods and weights") {
    check_likelihood(
        visits,
        {.first_seen = FirstSeen::since_zero, .time = {.cuts = {0.5, 2.0}}, .weights = "weight"},
        has_phases);
  }
  SECTION("age, a trend and a shared interaction") {
    check_likelihood(visits,
                     {.covariates = {"dose"},
                      .effects = {.coding = {.interactions = {{"age", "dose"}}},
                                  .shared = {{"dose", {}}, {"age", {}}}},
                      .time = {.trend = true, .age = "age"}},
                     has_phases);
  }
  SECTION("rates so fast that some lanes are squared") {
    const Visits undated = visits.subset(std::vector{visits.subject("7"), visits.subject("4"),
                                                     visits.subject("3"), visits.subject("8")});
    check_likelihood(undated, {}, has_phases, 6.0);
    check_likelihood(undated, {}, has_phases, 11.0);
  }
}

TEST_CASE("the panel likelihood of illness and death is its closed form") {
  const Visits visits({{"a", 0, "well"},
                       {"a", 1.5, "well"},
                       {"a", 2, "ill"},
                       {"a", 4, "dead"},
                       {"b", 3, "well"},
                       {"b", 5, "dead"},
                       {"c", 0, "well"},
                       {"c", 1, "alive"}},
                      {.exact = {"dead"}});
  PanelModel model = panel_model(visits, {.moves = panel_cohorts::illness_moves});
  // Equal rates of leaving repeat an eigenvalue, and then P(ill at t) = a t exp(-r t).
  const double a = 0.3, b = 0.1, r = a + b;
  model.coefficients.head(3) = Eigen::Array3d(a, b, r).log();
  const auto well = [&](double t) { return std::exp(-r * t); };
  const auto ill = [&](double t) { return a * t * well(t); };
  const double expected =
      well(1.5) * ill(0.5) * well(2) * r * (well(2) * b + ill(2) * r) * (well(1) + ill(1));
  CHECK_THAT(log_likelihood(model, visits), WithinAbs(std::log(expected), 1e-12));
}

}  // namespace panel_likelihood_test
