#include <cmath>
#include <set>
#include <string>
#include <vector>

#include <sojourn/dbn/network_resampling.hpp>
#include <sojourn/dbn/network_validation.hpp>

#include "dbn/planted_tables.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

/// A standard normal u has the hazard 0.05 exp(u), and the correlation `kept` from year to year.
/// Each year shows exp(u + noise).
DataTable yearly_markers(Index subjects, double kept, double noise) {
  DataTable table{.variables = {{.name = "x"}},
                  .outcome = Outcome{.name = "status", .exits = {"dead"}}};
  Outcome& outcome = *table.outcome;
  Random random(3);
  for (Index subject = 0; subject < subjects; ++subject) {
    double u = random.normal(), end = 10;
    for (int year = 0; year < end; ++year) {
      table.variables[0].numbers.push_back(std::exp(u + noise * random.normal()));
      table.subject.push_back(subject);
      table.time.push_back(year);
      if (const double wait = random.exponential() / (0.05 * std::exp(u)); wait < 1)
        end = year + wait;
      u = kept * u + std::sqrt(1 - kept * kept) * random.normal();
    }
    outcome.end.push_back(end);
    outcome.exit.push_back(end < 10 ? 0 : Outcome::censored);
  }
  return table;
}

/// The risk by time 8 for a steady u, given that log x is beyond 1 on one side.
double risk_beyond(double side, double noise) {
  const Array<> u = Array<>::LinSpaced(201, -6, 6);
  const Array<> beyond =
      ((1 - side * u) / noise).unaryExpr([](double z) { return std::erfc(z / std::sqrt(2.0)); });
  const Array<> weights = (-u.square() / 2).exp() * beyond;
  return 1 - (weights * (-0.4 * u.exp()).exp()).sum() / weights.sum();
}

}  // namespace

TEST_CASE("the noise in a repeated marker does not flatten the prognosis") {
  const LearnedNetwork learned = learn_network(yearly_markers(2000, 1, 0.7),
                                               {.cuts = {{"x", {std::exp(-1), 1, std::exp(1)}}}});
  CHECK(learned.usual_levels == std::vector<std::string>{"usual_x"});
  for (const double side : {-1.0, 1.0}) {  // a chain on x alone errs by 0.15 and 0.25
    const Evidence patient = Evidence(learned.network).measure(0, "x", std::exp(2 * side));
    CHECK_THAT(outcome_risks(learned.network, patient, {8}, {.paths = 5000})(0, 1),
               WithinAbs(risk_beyond(side, 0.7), 0.07));
  }
}

TEST_CASE("a usual level is added only where it tells, and obeys the rules of its measure") {
  CHECK(learn_network(yearly_markers(500, 0.8, 0)).usual_levels.empty());
  const DataTable noisy = yearly_markers(300, 1, 0.7);
  CHECK(learn_network(noisy, {.usual_levels = false}).usual_levels.empty());
  CHECK(learn_network(noisy, {.most_parents = 1}).usual_levels.empty());
  CHECK(planted::arc_names(learn_network(noisy, {.forbidden = {{"x", "status"}}}).arcs()) ==
        std::set<std::string>{"usual_x[t-1]:x", "x:usual_x", "usual_x[t-1]:usual_x",
                              "status[t-1]:status"});
}

TEST_CASE("resamples and folds have the usual levels of the whole table") {
  const DataTable table = yearly_markers(150, 1, 0.7);
  const Network network = learn_network(table).network;
  const NetworkResampling resampled =
      resample_network(table, {}, {.replicates = 5, .patients = {Evidence(network)}, .times = {5}});
  CHECK(resampled.stability({"usual_x", "x", true}).share > 0.5);
  const Validation scores =
      cross_validate(table, {}, random_folds(table, 2, 1), {}, {.times = {3}});
  CHECK(scores.scores[0].auc.value > 0.6);
}

TEST_CASE("an event that is flagged at one visit is remembered") {
  const bool adds_up = GENERATE(false, true);
  const bool is_graded = GENERATE(false, true);
  DataTable table{.variables = {{.name = "infarct", .levels = {"no", "yes"}}}};
  if (is_graded) table.variables[0].levels.add("suspected");
  Outcome outcome = {.name = "status", .exits = {"dead"}};
  Random random(5);
  for (Index subject = 0; subject < 6000; ++subject) {
    bool dies = false;
    double year = 0, count = 0;
    for (; year < 10 && !dies; ++year) {
      const bool now = random.uniform() < 0.08;
      count += now ? 1 : 0;
      dies = random.uniform() < (count == 0 ? 0.02 : count == 1 && adds_up ? 0.06 : 0.2);
      table.subject.push_back(subject);
      table.time.push_back(year);
      table.variables[0].codes.push_back(now ? 1 : is_graded && random.uniform() < 0.1 ? 2 : 0);
    }
    outcome.end.push_back(dies ? year - random.uniform() : year);
    outcome.exit.push_back(dies ? 0 : Outcome::censored);
  }
  table.outcome = outcome;
  const LearnedNetwork learned = learn_network(table);
  CHECK(learned.usual_levels ==
        std::vector<std::string>{
            text(adds_up ? "count" : "ever", "_infarct", is_graded ? "_yes" : "")});
  const Evidence patient(
      learned.network,
      {{0, "infarct", "yes"}, {1, "infarct", adds_up ? "yes" : "no"}, {2, "infarct", "no"}});
  CHECK_THAT(outcome_risks(learned.network, patient, {5}, {.paths = 2000})(0, 1),
             WithinAbs(1 - std::pow(0.8, 5), 0.05));
}

TEST_CASE("the danger just after an operation is learned, whenever that comes") {
  DataTable table{.variables = {{.name = "graft", .levels = {"no", "yes"}}}};
  Outcome outcome = {.name = "status", .exits = {"dead"}};
  Random random(7);
  for (Index subject = 0; subject < 2000; ++subject) {
    const double operation = std::ceil(6 * random.exponential());
    bool dies = false;
    double month = 0;
    for (; month < 24 && !dies; ++month) {
      dies = random.uniform() < (month < operation ? 0.03 : month < operation + 3 ? 0.12 : 0.005);
      table.subject.push_back(subject);
      table.time.push_back(month);
      table.variables[0].codes.push_back(month < operation ? 0 : 1);
    }
    outcome.end.push_back(dies ? month - random.uniform() : month);
    outcome.exit.push_back(dies ? 0 : Outcome::censored);
  }
  table.outcome = outcome;
  const LearnedNetwork learned = learn_network(table);
  CHECK(learned.usual_levels == std::vector<std::string>{"since_graft_yes"});
  const auto risk_after_month_10 = [&](Index operation) {
    Evidence patient(learned.network);
    for (Index month = 0; month <= 10; ++month)
      patient.observe(month, "graft", month < operation ? "no" : "yes");
    return outcome_risks(learned.network, patient, {6}, {.paths = 2000})(0, 1);
  };
  CHECK_THAT(risk_after_month_10(10), WithinAbs(1 - std::pow(0.88 * 0.995, 3), 0.04));
  CHECK_THAT(risk_after_month_10(2), WithinAbs(1 - std::pow(0.995, 6), 0.015));
}

TEST_CASE("visits that only a crisis brings are not lost in silence") {
  const auto visits = [](double chance_if_extra) {
    DataTable table{.variables = {{.name = "crisis", .levels = {"no", "yes"}}}};
    Random random(9);
    const auto add = [&](Index subject, double time, double chance) {
      table.subject.push_back(subject);
      table.time.push_back(time);
      table.variables[0].codes.push_back(random.uniform() < chance ? 1 : 0);
    };
    for (Index subject = 0; subject < 200; ++subject)
      for (int year = 0; year < 6; ++year) {
        add(subject, year, 0.03);
        if (random.uniform() < 0.15) add(subject, year + random.uniform(), chance_if_extra);
      }
    return table;
  };
  CHECK(learn_network(visits(0.03)).warnings.empty());
  CHECK_THROWS_WITH(learn_network(visits(1)), mentions("'crisis' is yes come between others"));
  CHECK_THAT(learn_network(visits(1), {.slice_length = 1}).warnings.at(0), mentions("lose them"));
}

TEST_CASE("a few slips in recording a fixed trait do not flatten the prognosis") {
  DataTable table{.variables = {{.name = "trait", .levels = {"no", "yes"}}}};
  Outcome outcome = {.name = "status", .exits = {"dead"}};
  Random random(10);
  for (Index subject = 0; subject < 1500; ++subject) {
    const bool has_it = random.uniform() < 0.3;
    const double death = random.exponential() / (has_it ? 0.15 : 0.015);
    for (int visit = 0; visit < std::min(death, 16.0); ++visit) {
      table.subject.push_back(subject);
      table.time.push_back(visit);
      table.variables[0].codes.push_back(has_it != (random.uniform() < 0.02) ? 1 : 0);
    }
    outcome.end.push_back(std::min(death, 16.0));
    outcome.exit.push_back(death < 16 ? 0 : Outcome::censored);
  }
  table.outcome = outcome;
  const Network network = learn_network(table).network;
  const double real = 0.3 * 0.98 / (0.3 * 0.98 + 0.7 * 0.02);
  CHECK_THAT(
      outcome_risks(network, Evidence(network, {{0, "trait", "yes"}}), {12}, {.paths = 4000})(0, 0),
      WithinAbs(real * std::exp(-1.8) + (1 - real) * std::exp(-0.18), 0.08));
}

TEST_CASE("a measure that is blank at every first visit acts then as it does later") {
  DataTable table{.variables = {{.name = "ill", .levels = {"no", "yes"}}}};
  Outcome outcome = {.name = "status", .exits = {"dead"}};
  Random random(11);
  for (Index subject = 0; subject < 1000; ++subject) {
    bool is_ill = random.uniform() < 0.3, dies = false;
    double year = 0;
    for (; year < 8 && !dies; ++year) {
      table.subject.push_back(subject);
      table.time.push_back(year);
      table.variables[0].codes.push_back(year == 0 ? Variable::missing : is_ill ? 1 : 0);
      dies = random.uniform() < (is_ill ? 0.3 : 0.02);
      is_ill = is_ill || random.uniform() < 0.05;
    }
    outcome.end.push_back(dies ? year - random.uniform() : year);
    outcome.exit.push_back(dies ? 0 : Outcome::censored);
  }
  table.outcome = outcome;
  const Network network = learn_network(table).network;
  for (const bool is_ill : {false, true}) {
    const Evidence patient(network, {{0, "ill", is_ill ? "yes" : "no"}});
    CHECK_THAT(outcome_risks(network, patient, {1}, {.paths = 1000})(0, 1),
               WithinAbs(is_ill ? 0.3 : 0.02, 0.06));
  }
}

TEST_CASE("a value at presentation that sets the hazard for good is remembered") {
  DataTable table{.variables = {{.name = "fever", .levels = {"no", "yes"}}}};
  Outcome outcome = {.name = "status", .exits = {"dead"}};
  Random random(12);
  for (Index subject = 0; subject < 2000; ++subject) {
    const bool at_first = random.uniform() < 0.3;
    const double death = random.exponential() / (at_first ? 0.25 : 0.03);
    for (int year = 0; year < std::min(death, 10.0); ++year) {
      table.subject.push_back(subject);
      table.time.push_back(year);
      table.variables[0].codes.push_back((year == 0 ? at_first : random.uniform() < 0.3) ? 1 : 0);
    }
    outcome.end.push_back(std::min(death, 10.0));
    outcome.exit.push_back(death < 10 ? 0 : Outcome::censored);
  }
  table.outcome = outcome;
  const Network network = learn_network(table).network;
  for (const bool at_first : {false, true}) {
    const Evidence patient(
        network, {{0, "fever", at_first ? "yes" : "no"}, {1, "fever", at_first ? "no" : "yes"}});
    CHECK_THAT(outcome_risks(network, patient, {5}, {.paths = 2000})(0, 0),
               WithinAbs(std::exp(at_first ? -1.25 : -0.15), 0.05));
  }
}
