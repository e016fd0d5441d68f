#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <set>
#include <string>
#include <utility>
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

/// What a subject shows at a visit, and their chance of dying before the next.
struct Seen {
  int code;
  double risk;
};

/// Subjects who are seen at times 0, 1, and so on until `end`. `new_subject()` gives a function
/// from each time in turn to what is `Seen`.
template <std::invocable NewSubject>
DataTable followed_subjects(Variable measure, Index subjects, int end, Random& random,
                            const NewSubject& new_subject) {
  DataTable table{.variables = {std::move(measure)},
                  .outcome = Outcome{.name = "status", .exits = {"dead"}}};
  for (Index subject = 0; subject < subjects; ++subject) {
    auto visit = new_subject();
    bool dies = false;
    int time = 0;
    for (; time < end && !dies; ++time) {
      const Seen seen = visit(time);
      table.subject.push_back(subject);
      table.time.push_back(time);
      table.variables[0].codes.push_back(static_cast<std::uint8_t>(seen.code));
      dies = random.uniform() < seen.risk;
    }
    table.outcome->end.push_back(dies ? time - random.uniform() : time);
    table.outcome->exit.push_back(dies ? 0 : Outcome::censored);
  }
  return table;
}

Variable yes_or_no(std::string name) { return {.name = std::move(name), .levels = {"no", "yes"}}; }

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
  Variable infarct = yes_or_no("infarct");
  if (is_graded) infarct.levels.add("suspected");
  Random random(5);
  const DataTable table = followed_subjects(infarct, 6000, 10, random, [&] {
    return [&, count = 0](int) mutable {
      const bool now = random.uniform() < 0.08;
      count += now ? 1 : 0;
      return Seen{now                                   ? 1
                  : is_graded && random.uniform() < 0.1 ? 2
                                                        : 0,
                  count == 0              ? 0.02
                  : count == 1 && adds_up ? 0.06
                                          : 0.2};
    };
  });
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
  Random random(7);
  const DataTable table = followed_subjects(yes_or_no("graft"), 2000, 24, random, [&] {
    return [operation = std::ceil(6 * random.exponential())](int month) {
      return month < operation ? Seen{0, 0.03} : Seen{1, month < operation + 3 ? 0.12 : 0.005};
    };
  });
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

TEST_CASE("the time in a state is not judged by slices in which nobody was seen") {
  Random random(13);
  const DataTable table = followed_subjects(yes_or_no("ill"), 3000, 10, random, [&] {
    return [&, is_ill = false, is_lost = false](int) mutable {
      is_lost = is_lost || is_ill;  // and may then recover
      is_ill = random.uniform() < (is_ill ? 0.5 : 0.1);
      return Seen{is_lost ? Variable::missing : is_ill ? 1 : 0, is_ill ? 0.3 : 0.02};
    };
  });
  CHECK(!std::ranges::contains(learn_network(table).usual_levels, "since_ill_yes"));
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
  Random random(10);
  const DataTable table = followed_subjects(yes_or_no("trait"), 1500, 16, random, [&] {
    return [&, has_it = random.uniform() < 0.3](int) {
      return Seen{has_it != (random.uniform() < 0.02) ? 1 : 0,
                  -std::expm1(has_it ? -0.15 : -0.015)};
    };
  });
  const Network network = learn_network(table).network;
  const double real = 0.3 * 0.98 / (0.3 * 0.98 + 0.7 * 0.02);
  CHECK_THAT(
      outcome_risks(network, Evidence(network, {{0, "trait", "yes"}}), {12}, {.paths = 4000})(0, 0),
      WithinAbs(real * std::exp(-1.8) + (1 - real) * std::exp(-0.18), 0.08));
}

TEST_CASE("a measure that is blank at every first visit acts then as it does later") {
  Random random(11);
  const DataTable table = followed_subjects(yes_or_no("ill"), 1000, 8, random, [&] {
    return [&, is_ill = false](int year) mutable {
      is_ill = is_ill || random.uniform() < (year == 0 ? 0.3 : 0.05);
      return Seen{year == 0 ? Variable::missing : is_ill ? 1 : 0, is_ill ? 0.3 : 0.02};
    };
  });
  const Network network = learn_network(table).network;
  for (const bool is_ill : {false, true}) {
    const Evidence patient(network, {{0, "ill", is_ill ? "yes" : "no"}});
    CHECK_THAT(outcome_risks(network, patient, {1}, {.paths = 1000})(0, 1),
               WithinAbs(is_ill ? 0.3 : 0.02, 0.06));
  }
}

TEST_CASE("a value at presentation that sets the hazard for good is remembered") {
  Random random(12);
  const DataTable table = followed_subjects(yes_or_no("fever"), 2000, 10, random, [&] {
    return [&, at_first = random.uniform() < 0.3](int year) {
      return Seen{(year == 0 ? at_first : random.uniform() < 0.3) ? 1 : 0,
                  -std::expm1(at_first ? -0.25 : -0.03)};
    };
  });
  const Network network = learn_network(table).network;
  for (const bool at_first : {false, true}) {
    const Evidence patient(
        network, {{0, "fever", at_first ? "yes" : "no"}, {1, "fever", at_first ? "no" : "yes"}});
    CHECK_THAT(outcome_risks(network, patient, {5}, {.paths = 2000})(0, 0),
               WithinAbs(std::exp(at_first ? -1.25 : -0.15), 0.05));
  }
}
