#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include <sojourn/panel/fit.hpp>
#include <sojourn/panel/passage.hpp>

#include "support/catch.hpp"
#include "support/panel_cohorts.hpp"

namespace panel_follow_up_test {

using namespace panel_cohorts;

const auto markov_illness = illness(weibull_stay(1, 8), weibull_stay(1, 4));

/// The risk of death under it.
double true_risk(double t) { return 1 - 1.8 * std::exp(-t / 8) + 0.8 * std::exp(-t / 4); }

/// One subject is seen until one time, and their death is reported until another.
struct Watch {
  double visits, deaths, origin = 0.0;
};

Clinic watched(const std::function<Watch(Random&)>& draw_watch,
               const Schedule& schedule = every(1)) {
  Clinic clinic{illness_states};
  Random random(11);
  for (int subject = 0; subject < 1500; ++subject) {
    const Watch watch = draw_watch(random);
    const Path path = markov_illness(random);
    std::vector<double> times = schedule(random);
    std::erase_if(times, [&](double t) { return t > watch.visits; });
    if (const double death = path.back().first; death > times.back() && death < watch.deaths)
      times.push_back(death);
    const std::size_t first = clinic.rows.size();
    clinic.observe(path, times);
    for (std::size_t row = first; row < clinic.rows.size(); ++row)
      clinic.rows[row].origin = watch.origin;
  }
  return clinic;
}

Visits read_as(const Clinic& clinic, Reporting reporting) {
  return Visits(clinic.rows, {}, {.reporting = reporting});
}

struct Risk {
  double estimate, lower, upper;
};

Risk risk_of(const Visits& visits, const std::string& to, double t) {
  const PassageAnswer answer =
      answer_passage(fit_panel(visits).model, {.from = "well", .to = {to}, .times = {t}});
  return {answer.estimate.cdf[0], answer.lower.value().cdf[0], answer.upper.value().cdf[0]};
}

TEST_CASE("survivors count as alive for as long as deaths were evidently reported") {
  const auto check = [](const Clinic& clinic, double t, const std::string& words) {
    const Visits visits = read_as(clinic, Reporting::detect);
    CHECK_THAT(visits.source().warnings.back(), mentions(words));
    CHECK_THAT(risk_of(visits, "dead", t).estimate, WithinAbs(true_risk(t), 0.03));
    CHECK(risk_of(read_as(clinic, Reporting::last_row), "dead", t).lower > true_risk(t));
  };
  SECTION("just past the last visit") {
    check(watched([](Random&) { return Watch{5, 5.8}; }, every(2)), 5.5, "up to time 5.");
  }
  SECTION("after subjects dropped out") {
    check(watched([](Random& r) { return Watch{6 * r.exponential(), 10.3}; }), 8, "up to time 10.");
  }
  SECTION("until one date") {
    const auto watch = [](Random& random) {
      const double origin = 6 * random.uniform();
      return Watch{3.5, 11 - origin, origin};
    };
    check(watched(watch), 7, "up to the last date");
  }
}

TEST_CASE("deaths that outlast the visits by an unknown time are left out") {
  const Clinic clinic = watched([](Random& r) { return Watch{4.5, 5 + 10 * r.uniform()}; });
  const Visits visits = read_as(clinic, Reporting::detect);
  CHECK_THAT(visits.source().warnings.back(), mentions("the later ones are left out"));
  const auto deaths = std::ranges::count_if(
      clinic.rows, [](const Visit& row) { return row.state == "dead" && row.time <= 4; });
  CHECK_THAT(risk_of(visits, "dead", 4).estimate,
             WithinAbs(static_cast<double>(deaths) / 1500, 0.01));
}

TEST_CASE(
    "dropouts are followed until an end that others share, and limits cover the rows as given") {
  const bool enter_in_waves = GENERATE(false, true);
  const Clinic clinic = watched([&](Random& random) {
    const double share = random.uniform();
    const double end = enter_in_waves ? 4.5 + 3 * std::floor(3 * share) : 2 + 8 * share;
    return Watch{std::min(end, 5 * random.exponential()), end};
  });
  const Risk as_given = risk_of(read_as(clinic, Reporting::last_row), "dead", 7);
  const Risk risk = risk_of(read_as(clinic, Reporting::detect), "dead", 7);
  CHECK(as_given.lower > true_risk(7) + 0.1);
  CHECK_THAT(risk.estimate, WithinAbs(true_risk(7), 0.04));
  CHECK(risk.lower < true_risk(7));
  CHECK(risk.upper > as_given.estimate);
}

TEST_CASE("deaths that follow missed visits do not lengthen the survivors' lives") {
  Clinic clinic{illness_states};
  Random random(13);
  for (int subject = 0; subject < 400; ++subject) {
    const Path path = markov_illness(random);
    std::vector<double> times = every(0.25)(random);
    const double end = 2 + 8 * random.uniform(), death = path.back().first;
    const double unseen = death < end ? random.uniform() : 0.0;
    std::erase_if(times, [&](double t) { return t > end || (t > 0 && t > death - unseen); });
    if (death < end) times.push_back(death);
    clinic.observe(path, times);
  }
  const Visits visits = clinic.visits();
  CHECK_THAT(visits.source().warnings.back(), mentions("either the dying miss visits"));
  CHECK(visits.rows().size() == clinic.rows.size());
}

TEST_CASE("visits that end with the reporting of deaths gain no rows") {
  const Clinic clinic = watched([](Random&) { return Watch{infinity, 0}; });
  const Visits visits = clinic.visits();
  CHECK(visits.rows().size() == clinic.rows.size());
  CHECK(visits.source().warnings.empty());
  CHECK(!visits.has_overrun());
}

TEST_CASE("deaths are refused if no survivor was ever seen again") {
  CHECK_THROWS_WITH(watched([](Random&) { return Watch{0, 5}; }).visits(),
                    mentions("no survivor has a row after their first"));
}

TEST_CASE("an illness that brings a visit forward is taken as dated") {
  Clinic clinic{illness_states};
  Random random(12);
  for (int subject = 0; subject < 800; ++subject) {
    const Path path = markov_illness(random);
    std::vector<double> times = every(1)(random);
    if (path[1].second == 1 && path[1].first < times.back())
      times.insert(std::ranges::upper_bound(times, path[1].first), path[1].first);
    clinic.observe(path, times);
  }
  const Visits visits(clinic.rows);
  CHECK(visits.is_exact(visits.states().index("ill")));
  CHECK_THAT(risk_of(visits, "ill", 6).estimate, WithinAbs(0.8 * (1 - std::exp(-0.75)), 0.035));
  CHECK_THAT(clinic.visits().source().warnings.at(0), mentions("as if it brought them forward"));
}

TEST_CASE("a panel fit follows deaths that crowd into the first weeks") {
  const auto draw = [](Random& random) {
    return random.uniform() < 0.08 ? Path{{0.0, 0}, {0.05 * random.exponential(), 2}}
                                   : markov_illness(random);
  };
  const double truth = 0.08 * (1 - std::exp(-1.0)) + 0.92 * true_risk(0.05);
  CHECK_THAT(risk_of(followed(draw, 1000, 1).visits(), "dead", 0.05).estimate,
             WithinAbs(truth, 0.012));
}

TEST_CASE("before the first visit, limits allow for another timing of a move that is not dated") {
  const auto draw = [](Random& random) {
    const double onset = random.exponential() * (random.uniform() < 0.3 ? 0.3 : 8.0);
    return Path{{0.0, 0}, {onset, 1}, {onset + 6 * random.exponential(), 2}};
  };
  const double truth = 1 - 0.3 * std::exp(-0.3 / 0.3) - 0.7 * std::exp(-0.3 / 8);
  PanelModel model = fit_panel(followed(draw, 1000, 1, every(2)).visits()).model;
  const auto upper = [&](const std::string& to) {
    return answer_passage(model, {.from = "well", .to = {to}, .times = {0.3, 2}}).upper.value().cdf;
  };
  const std::vector<double> ill = upper("ill"), dead = upper("dead");
  CHECK(ill[0] > truth);
  model.clock.first_gap = 0;
  CHECK(upper("ill")[0] < ill[0]);
  CHECK(upper("ill")[1] == ill[1]);
  CHECK(upper("dead") == dead);
}

}  // namespace panel_follow_up_test
