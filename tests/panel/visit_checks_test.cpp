#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/io/panel_model.hpp>
#include <sojourn/panel/passage.hpp>
#include <sojourn/panel/prevalence.hpp>
#include <sojourn/panel/propose_moves.hpp>
#include <sojourn/panel/validation.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/panel_cohorts.hpp"

namespace panel_visit_checks_test {

using namespace panel_cohorts;

/// Of a stay of mean 5 in "well" and 3 in "ill", were both exponential.
PanelModel markov_illness(const Visits& visits) {
  PanelModel model = panel_model(visits, {.moves = illness_moves});
  model.coefficients.head(3) << std::log(0.16), std::log(0.04), std::log(1 / 3.0);
  return model;
}

double largest_score(const Prevalence& prevalence) {
  double largest = 0.0;
  for (const PrevalencePeriod& period : prevalence.periods)
    largest = std::max(
        largest, std::abs(period.observed[1] - period.expected[1]) / period.standard_error[1]);
  return largest;
}

TEST_CASE("prevalence bears out a true model, even if the ill are seen more often") {
  const auto draw = illness(weibull_stay(1, 5), weibull_stay(1, 3));
  Clinic clinic{illness_states};
  Random random(5);
  for (int subject = 0; subject < 1500; ++subject) {
    const Path path = draw(random);
    std::vector<double> times{0.0};
    while (times.back() < 8)
      times.push_back(times.back() +
                      (state_at(path, times.back()) == 1 ? 0.5 : 2.0) * (0.5 + random.uniform()));
    clinic.observe(path, times);
  }
  const Visits visits = clinic.visits();
  const Prevalence prevalence = check_prevalence(markov_illness(visits), visits);
  CHECK(prevalence.periods.size() == 8);
  CHECK(prevalence.shown == std::vector<Index>{0, 1});
  CHECK(largest_score(prevalence) < 3);
  const PrevalencePeriod& middle = prevalence.periods[4];
  CHECK(middle.observed[1] - middle.expected_from_start[1] > 0.15);

  const SurvivalCheck& survival = prevalence.survival.value();
  for (std::size_t k = 0; survival.times[k] < 8; ++k) {
    const double t = survival.times[k];
    const double truth =
        std::exp(-0.2 * t) + 0.16 / (1 / 3.0 - 0.2) * (std::exp(-0.2 * t) - std::exp(-t / 3));
    CHECK_THAT(survival.expected[k], WithinAbs(truth, 2e-3));
    CHECK_THAT(survival.observed.at(t).survival, WithinAbs(truth, 0.04));
  }
}

TEST_CASE("prevalence shows a Markov model to be wrong where stays are not exponential") {
  const Visits visits = followed(illness(weibull_stay(2, 5), weibull_stay(2, 3)), 500, 1).visits();
  const PanelFit fit = fit_panel(visits, {.moves = illness_moves, .stays = StayLaw::exponential});
  CHECK(largest_score(check_prevalence(fit.model, visits)) > 5);
  CHECK(check_prevalence(fit.model, visits, {.most_subjects = 100}).subjects == 100);
}

TEST_CASE("a skip is proposed only where the likelihood asks for it, but a direct death is kept") {
  const ProposedMoves direct =
      propose_moves(followed(illness(weibull_stay(1, 5), weibull_stay(1, 3)), 500, 2).visits());
  CHECK(direct.fewest == std::vector<Move>{{"well", "ill"}, {"ill", "dead"}});
  CHECK(direct.moves == illness_moves);
  CHECK(direct.warnings.empty());

  const auto in_series = [](Random& random) {
    Path path{{0.0, 0}};
    for (Index state = 1; state < 4; ++state)
      path.emplace_back(path.back().first + 2 * random.exponential(), state);
    return path;
  };
  const Visits visits = followed(in_series, 500, 2, every(1), {"a", "b", "c", "dead"}).visits();
  CHECK(observed_pairs(visits)(0, 2) > 50);
  const ProposedMoves series = propose_moves(visits);
  CHECK(series.fewest == std::vector<Move>{{"a", "b"}, {"b", "c"}, {"c", "dead"}});
  CHECK(series.added.empty());
  CHECK(series.ends == std::vector<Move>{{"a", "dead"}, {"b", "dead"}});
}

TEST_CASE("limits allow for a direct death that a short illness hides") {
  const auto draw = [](Random& random) {
    const double first = 4 * random.exponential(), second = 0.5 * random.exponential();
    return random.uniform() < 0.8 ? Path{{0.0, 0}, {first, 1}, {first + second, 2}}
                                  : Path{{0.0, 0}, {first, 2}};
  };
  const PassageQuestion ever_ill{.from = "well", .to = {"ill"}, .times = {8}};
  const double truth = 0.8 * (1 - std::exp(-2.0));
  const Visits visits = followed(draw, 200, 3, every(2)).visits();
  for (const std::vector<Move>& moves : {propose_moves(visits).moves, std::vector<Move>()})
    CHECK(answer_passage(fit_panel(visits, {.moves = moves}).model, ever_ill).lower.value().cdf[0] <
          truth);
  const PanelFit without = fit_panel(visits, {.moves = {{"well", "ill"}, {"ill", "dead"}}});
  CHECK(answer_passage(without.model, ever_ill).lower.value().cdf[0] > truth);
}

TEST_CASE("only a passage that visits can show is scored") {
  const Visits visits({{"1", 0, "well"},
                       {"1", 1, "well"},
                       {"1", 2, "ill"},
                       {"1", 2.5, "dead"},
                       {"2", 0, "well"},
                       {"2", 1, "well"},
                       {"2", 3, "alive"},
                       {"3", 0, "well"},
                       {"3", 0.5, "dead"}},
                      {.exact = {"dead"}});
  const PanelModel model = markov_illness(visits);
  const auto outcomes = [&](const char* from, const std::vector<std::string>& to) {
    std::string all;
    for (const FollowedSubject& one : validation_cohort(model, visits, from, to).followed)
      all += text(one.outcome.time, one.outcome.is_interval() ? text("-", one.outcome.upper) : "",
                  one.outcome.event ? " " : "+ ");
    return all;
  };
  CHECK(outcomes("well", {"dead"}) == "2.5 3+ 0.5 ");
  CHECK(outcomes("well", {"ill", "dead"}) == "1-2 1+ 0-0.5 ");
  CHECK(outcomes("ill", {"dead"}) == "0.5 ");
  CHECK_THROWS_WITH(outcomes("well", {"ill"}), mentions("found in 'dead' may or may not"));
}

TEST_CASE("a saved panel fit answers as the fit did") {
  PanelOptions options = five_options(StayLaw::exponential);
  options.covariates = {"sex", "marker"};
  options.effects.coding.categories = {"sex"};
  options.two_phase = {"critical"};
  options.misread = {{"mild", "moderate"}};
  options.time.cuts = {4};
  const PanelFit fit = fit_panel(five(80, 1).visits(), options);
  const std::string saved = model_text(fit);
  const PanelFit loaded = read_panel_fit(ModelFile(saved, "m.json", panel_format));
  CHECK(model_text(loaded) == saved);
  const PassageQuestion question{
      .from = "mild", .to = {"dead"}, .times = {2, 6}, .patient = {{"sex", "1"}, {"marker", 0.5}}};
  const PassageAnswer before = answer_passage(fit.model, question);
  const PassageAnswer after = answer_passage(loaded.model, question);
  CHECK(after.estimate.cdf == before.estimate.cdf);
  CHECK(after.upper.value().cdf == before.upper.value().cdf);

  Json damaged = Json::parse(saved);
  damaged["moves"][0]["rates"] = 10'000;
  CHECK_THROWS_WITH(read_panel_fit(ModelFile(damaged.dump(), "m.json", panel_format)),
                    mentions("m.json: move 1"));
}

}  // namespace panel_visit_checks_test
