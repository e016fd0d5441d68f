#include <cmath>
#include <string>
#include <vector>

#include <sojourn/panel/estimates.hpp>
#include <sojourn/panel/fit.hpp>
#include <sojourn/panel/passage.hpp>

#include "support/catch.hpp"
#include "support/panel_cohorts.hpp"

namespace panel_fit_test {

using namespace panel_cohorts;

const std::vector<double> years{0.5, 1, 2, 3, 4, 5, 6, 8, 10};
const PanelOptions markov{.moves = illness_moves, .stays = StayLaw::exponential};

double gap_to(const Matrix<>& truth, const PanelModel& model) {
  const PassageSummary summary = summarise_passage(
      model, {.from = "well", .to = {"dead"}, .times = years, .occupation = true});
  double gap = 0.0;
  for (Index state = 0; const StateUse& use : summary.states)
    gap = std::max(gap, (Vector<>::Map(use.occupation.data(), truth.rows()) - truth.col(state++))
                            .cwiseAbs()
                            .maxCoeff());
  return gap;
}

bool covers(const Limited& limited, double truth) {
  return limited.lower <= truth && truth <= limited.upper;
}

TEST_CASE("by default a panel fit follows stays that are not exponential, and says so") {
  const auto [well, ill] = GENERATE(std::pair(2.0, 0.7), std::pair(3.0, 1.0));
  const auto draw = illness(weibull_stay(well, 5), weibull_stay(ill, 3));
  const Visits visits = followed(draw, 1000, 1).visits();
  const Matrix<> truth = true_occupation(draw, years, 3, 100'000);
  const PanelFit fit = fit_panel(visits, {.moves = illness_moves});
  CHECK(fit.converged);
  CHECK(gap_to(truth, fit.model) < 0.03);
  CHECK(gap_to(truth, fit_panel(visits, markov).model) > 0.15);
  CHECK(fit.markov.mattered);
  CHECK_THAT(fit.markov.verdict, mentions("that matters"));
  CHECK_THAT(log_likelihood(fit.model, visits), WithinAbs(fit.log_likelihood, 1e-7));
  CHECK(covers(mean_stays(fit.model)[0].mean, 5));
  CHECK_THAT(move_rates(fit.model)[0].probability, WithinAbs(0.8, 0.05));
}

TEST_CASE("exponential stays shrink the phases to near the Markov model") {
  const Visits visits = followed(illness(weibull_stay(1, 5), weibull_stay(1, 3)), 1000, 1).visits();
  const PanelFit fit = fit_panel(visits, {.moves = illness_moves});
  CHECK(!fit.markov.mattered);
  CHECK(fit.markov.evidence < 0);
  CHECK(fit.parameters < 9);  // of 18 coefficients, where the Markov model has 3
  CHECK(fit.warnings.empty());
}

TEST_CASE("a panel fit is the same in days, with raw ages, and on any number of threads") {
  const StayLaw stays = GENERATE(StayLaw::exponential, StayLaw::smooth);
  const auto cohort = [](double unit, double age) {
    Clinic clinic = five(100, 2);
    for (Visit& visit : clinic.rows) visit.time *= unit;
    for (double& value : clinic.covariates[2].values) value = age + 10 * value;
    return clinic.visits();
  };
  PanelOptions options = five_options(stays);
  const PanelFit first = fit_panel(cohort(1, 0), options);
  options.threads = 3;
  const PanelFit second = fit_panel(cohort(365.25, 60), options);
  REQUIRE((first.converged && second.converged));
  const PassageAnswer in_years = answer_passage(
      first.model, {.from = "mild", .to = {"dead"}, .times = {5}, .patient = {{"marker", 8.0}}});
  const PassageAnswer in_days = answer_passage(
      second.model,
      {.from = "mild", .to = {"dead"}, .times = {5 * 365.25}, .patient = {{"marker", 68.0}}});
  CHECK_THAT(in_days.estimate.cdf[0], WithinAbs(in_years.estimate.cdf[0], 1e-6));
  CHECK_THAT(in_days.upper.value_or(PassageSummary{}).cdf.at(0),
             WithinAbs(in_years.upper.value_or(PassageSummary{}).cdf.at(0), 1e-5));
}

TEST_CASE("threads do not change a panel fit, and progress can cancel it", "[threads]") {
  const Visits visits = five(3000, 1).visits();
  PanelOptions options = five_options(StayLaw::exponential);
  options.covariates.clear();
  const PanelFit alone = fit_panel(visits, options);
  options.threads = 3;
  CHECK(fit_panel(visits, options).model.coefficients == alone.model.coefficients);
  options.progress = [](double share) { return share < 0.1; };
  CHECK_THROWS_AS(fit_panel(visits, options), Cancelled);
}

TEST_CASE("a rate that the visits cannot identify is named, with limits by profile") {
  SECTION("a move that never happens") {
    // With every move dated, the likelihood of a rate with no events is exp(-q T).
    Clinic clinic{illness_states};
    for (int subject = 0; subject < 40; ++subject) {
      const std::string& id = clinic.ids.emplace_back(std::to_string(subject));
      clinic.rows.insert(clinic.rows.end(), {{id, 0, "well"},
                                             {id, 2.5, "ill", Dating::move},
                                             {id, 3.0 + subject, "dead", Dating::move}});
    }
    PanelOptions options = markov;
    options.unpenalised = GENERATE(false, true);
    const PanelFit fit = fit_panel(clinic.visits(), options);
    CHECK(fit.converged);
    REQUIRE(fit.unidentified == std::vector<Move>{{"well", "dead"}});
    CHECK_THAT(fit.warnings.at(0), mentions("from 'well' to 'dead'"));
    const std::vector<MoveRate> rates = move_rates(fit.model);
    CHECK_THAT(rates[0].rate.estimate, WithinRel(0.4, 0.01));
    CHECK(rates[1].rate.lower == 0);
    CHECK_THAT(rates[1].rate.upper, WithinRel(1.92 / 100, 0.25));
  }
  SECTION("a state that is over before any visit") {
    const auto draw = [](Random& random) {
      const double onset = 4 * random.exponential();
      return Path{{0, 0}, {onset, 1}, {onset + 1e-5, 2}};
    };
    const PanelFit fit =
        fit_panel(followed(draw, 100, 1).visits(), {.moves = {{"well", "ill"}, {"ill", "dead"}}});
    CHECK(fit.converged);
    CHECK(fit.unidentified == std::vector<Move>{{"ill", "dead"}});
    CHECK(move_rates(fit.model)[1].rate.upper == infinity);
    CHECK(mean_stays(fit.model)[1].mean.lower == 0);
    CHECK(covers(mean_stays(fit.model)[0].mean, 4));
  }
}

TEST_CASE("stays that outlast follow-up do not hide the rate of a common move") {
  const Draw half_cured = [](Random& r) { return r.uniform() < 0.5 ? 1e3 : r.exponential(); };
  const Visits visits = followed(illness(half_cured, weibull_stay(1, 3)), 400, 1).visits();
  const PanelFit fit = fit_panel(visits, {.moves = illness_moves});
  // In ten years, 0.4 of the subjects fall ill, and they are well for 5.5 on average.
  const MoveRate onset = move_rates(fit.model)[0];
  CHECK(onset.identified);
  CHECK(covers(onset.rate, 0.4 / 5.5));
  CHECK(mean_stays(fit.model)[0].extrapolated);
  CHECK(!mean_stays(fit.model)[1].extrapolated);
}

TEST_CASE("rounding lends no likelihood to a rate that is absurdly fast") {
  const Visits visits = followed(illness(weibull_stay(1, 5), weibull_stay(1, 3)), 30, 1).visits();
  PanelOptions options = markov;
  options.moves.push_back({"ill", "well"});
  PanelModel model = panel_model(visits, options);
  // Once the two states mix at once, no faster mixing can make the visits likelier.
  const auto mixing_at = [&](double log_rate) {
    model.coefficients[model.moves[0].rates] = model.coefficients[model.moves[3].rates] = log_rate;
    return log_likelihood(model, visits);
  };
  const double limit = mixing_at(15);
  for (const double log_rate : {20, 30, 35, 40, 60}) CHECK(mixing_at(log_rate) < limit + 1e-3);
}

TEST_CASE("of many states, the ten that are left most often get phases") {
  std::vector<std::string> states(12);
  for (int k = 0; std::string& state : states) state = text("s", k++);
  Clinic clinic{states};
  for (Index state = 0; state < 11; ++state)
    for (int k = 0; k < (state == 4 ? 11 : 14); ++k) {
      const std::string& id = clinic.ids.emplace_back(text(state, "-", k));
      clinic.rows.insert(clinic.rows.end(),
                         {{id, 0, clinic.states[to_size(state)]},
                          {id, 0.2 + k / 4.0, clinic.states[to_size(state + 1)], Dating::move}});
    }
  const PanelFit fit = fit_panel(clinic.visits());
  CHECK(fit.model.phases_in(3) > 1);
  CHECK(fit.model.phases_in(4) == 1);
  CHECK_THAT(fit.warnings.at(0), mentions("taken as exponential in 's4'"));
}

TEST_CASE("whole weights count as repeated subjects in a panel fit, but not in its errors") {
  Clinic clinic = five(300, 4);
  clinic.covariates[0].name = "weight";
  for (double& value : clinic.covariates[0].values) value = 1 + 2 * value;
  const Visits visits = clinic.visits();
  std::vector<Index> repeated;
  for (Index subject = 0; const double weight : visits.weights("weight"))
    repeated.insert(repeated.end(), static_cast<std::size_t>(weight), subject++);
  PanelOptions options = five_options(StayLaw::exponential);
  options.covariates.clear();
  options.unpenalised = true;
  const PanelFit copies = fit_panel(visits.subset(repeated), options);
  options.weights = "weight";
  const PanelFit weighted = fit_panel(visits, options);
  CHECK_THAT(weighted.log_likelihood, WithinAbs(copies.log_likelihood, 1e-4));
  // The variance is larger by sum w^2 / sum w, which is 2.5.
  CHECK_THAT(weighted.model.covariance(0, 0) / copies.model.covariance(0, 0), WithinRel(2.5, 0.2));
}

TEST_CASE("subjects who are met partway through a stay do not shorten it") {
  const Draw stay = weibull_stay(2, 5);
  const bool is_late_entry = GENERATE(false, true);
  Clinic clinic{{"well", "dead"}};
  Random random(7);
  while (clinic.ids.size() < 1500) {
    const double death = stay(random), met = (is_late_entry ? 6 : 20) * random.uniform();
    const double origin = is_late_entry ? 0.0 : met;
    if (met < death)
      clinic.observe({{-origin, 0}, {death - origin, 1}}, {met - origin, met - origin + 12});
  }
  const auto mean_stay = [&](FirstSeen first_seen) {
    return mean_stays(fit_panel(clinic.visits(), {.first_seen = first_seen}).model)[0].mean;
  };
  CHECK(covers(mean_stay(is_late_entry ? FirstSeen::since_zero : FirstSeen::long_after), 5));
  CHECK(mean_stay(FirstSeen::on_entry).upper < 4);
}

TEST_CASE("age advances between visits, in any unit of time") {
  const auto cohort = [](double unit, bool is_current) {
    Clinic clinic{{"well", "dead"}, {{"age"}}};
    Random random(8);
    for (int subject = 0; subject < 600; ++subject) {
      const double age = 60 + 25 * random.uniform(), rate = 0.02 * std::exp(0.1 * (age - 70));
      const double death = std::log1p(0.1 * random.exponential() / rate) / 0.1;
      clinic.observe({{0, 0}, {death * unit, 1}}, {0, 8 * unit, 16 * unit}, {age});
    }
    for (std::size_t row = 0; row < clinic.rows.size() && is_current; ++row)
      clinic.covariates[0].values[row] += clinic.rows[row].time / unit;
    return clinic.visits();
  };
  const PanelOptions options{.stays = StayLaw::exponential, .time = {.age = "age"}};
  const PanelFit fit = fit_panel(cohort(1, false), options);
  const Effect effect = hazard_ratios(fit.model).at(0);
  CHECK_THAT(effect.estimate, WithinAbs(0.1, 2 * effect.standard_error));
  CHECK(covers(move_rates(fit.model, {{"age", 70.0}})[0].rate, 0.02));
  CHECK_THAT(hazard_ratios(fit_panel(cohort(365.25, true), options).model).at(0).estimate,
             WithinRel(effect.estimate, 0.005));
  CHECK_THROWS_WITH(fit_panel(cohort(365.25, false), options), mentions("how far it advances"));
}

TEST_CASE("with phases, a hazard ratio is that of the hazards and not of one phase") {
  Clinic clinic{{"well", "dead"}, {{"treated"}}};
  Random random(9);
  for (int subject = 0; subject < 1200; ++subject) {
    const double x = subject % 2,
                 death = weibull_stay(2, x > 0 ? 3.0 / std::sqrt(2.0) : 3.0)(random);
    clinic.observe({{0, 0}, {death, 1}}, {0, 6}, {x});
  }
  const PanelFit fit = fit_panel(clinic.visits(), {.covariates = {"treated"}});
  const Effect effect = hazard_ratios(fit.model).at(0);
  CHECK_THAT(effect.estimate, WithinAbs(std::log(2.0), 2 * effect.standard_error));
  CHECK(fit.model.coefficients[fit.model.moves[0].effects[0]] > 1.1 * effect.estimate);
}

TEST_CASE("misread states are recovered, also at a first visit") {
  Clinic clinic = followed(illness(weibull_stay(1, 5), weibull_stay(1, 3)), 500, 5);
  Random random(6);
  for (Visit& visit : clinic.rows)
    if (visit.state != "dead" && random.uniform() < (visit.state == "well" ? 0.05 : 0.15))
      visit.state = clinic.states[visit.state == "well" ? 1 : 0];
  PanelOptions options = markov;
  CHECK_THROWS_WITH(fit_panel(clinic.visits(), options), mentions("--misread"));
  options.misread = {{"well", "ill"}, {"ill", "well"}};
  options.first_is_true = false;
  const PanelFit fit = fit_panel(clinic.visits(), options);
  CHECK(fit.converged);
  CHECK(covers(misread_shares(fit.model)[0].probability, 0.05));
  CHECK(covers(misread_shares(fit.model)[1].probability, 0.15));
  CHECK(fit.model.initial_shares()[0] > 0.98);
}

TEST_CASE("options that do not suit the visits are refused") {
  const Visits visits = five(30, 1).visits();
  const auto refuses = [&](const PanelOptions& options, const std::string& words) {
    CHECK_THROWS_WITH(fit_panel(visits, options), mentions(words));
  };
  refuses({.moves = {{"mild", "mild"}}}, "two states");
  refuses({.moves = {{"mild", "dead"}, {"mild", "dead"}}}, "given twice");
  refuses({.moves = {{"mild", "cured"}}}, "no state 'cured'");
  refuses({.moves = {{"mild", "dead"}}}, "subject '");
  refuses({.misread = {{"critical", "dead"}}}, "cannot be in a misreading");
  refuses({.two_phase = {"dead"}}, "no move leaves");
  refuses({.first_is_true = false}, "misreading is named");
  refuses({.initial = {{"mild", 0.5}}}, "sum to 0.5");
  refuses({.covariates = {"sex"}, .effects = {.moves = {{"sex", {{"dead", "mild"}}}}}}, "no move");
  refuses({.time = {.cuts = {50}}}, "not within the visits");
  refuses({.time = {.age_per_time = 1}}, "which covariate");
  CHECK_THROWS_AS(fit_panel(Visits({{"a", 0, "well"}, {"a", 1, "well"}, {"b", 0, "ill"}}),
                            {.moves = {{"well", "ill"}}}),
                  NoEstimate);
}

}  // namespace panel_fit_test
