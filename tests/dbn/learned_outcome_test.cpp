#include <cmath>
#include <set>
#include <string>
#include <vector>

#include <sojourn/dbn/inference.hpp>
#include <sojourn/dbn/network_resampling.hpp>
#include <sojourn/dbn/network_validation.hpp>
#include <sojourn/dbn/survival_check.hpp>

#include "dbn/planted_tables.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

double risk_in_group(const Network& network, const char* group, double time) {
  return outcome_risks(network, Evidence(network, {{0, "group", group}}), {time}, {.paths = 10})(0,
                                                                                                 1);
}

/// The network `two_slices`, in which a bad liver brings a hazard of death of 0.3 and a good one of
/// 0.03. Visits are early or late, a third of them are missed, and follow-up ends at any time.
DataTable followed_livers(Index subjects) {
  constexpr std::size_t slices = 9;
  const DataTable all = planted::table_from(planted::two_slices(), subjects, slices - 1);
  DataTable table{.outcome = Outcome{.name = "status", .exits = {"dead"}}};
  Outcome& outcome = *table.outcome;
  for (const Variable& v : all.variables) table.variables.push_back({v.name, v.levels});
  Random random(4);
  for (std::size_t subject = 0; subject < to_size(subjects); ++subject) {
    double end = 2 + 6 * random.uniform();
    Index exit = Outcome::censored;
    for (std::size_t t = 0, row = subject * slices; static_cast<double>(t) < end; ++t, ++row) {
      const double wait = random.exponential() / (all.variables[2].codes[row] == 1 ? 0.3 : 0.03);
      if (wait < 1 && static_cast<double>(t) + wait < end) {
        end = static_cast<double>(t) + wait;
        exit = 0;
      }
      const double when = t == 0 ? 0 : static_cast<double>(t) + 0.4 * (random.uniform() - 0.5);
      if (t > 0 && (when > end || random.uniform() < 1.0 / 3)) continue;
      for (std::size_t k = 0; k < all.variables.size(); ++k)
        table.variables[k].codes.push_back(all.variables[k].codes[row]);
      table.subject.push_back(to_index(subject));
      table.time.push_back(100 + when);
    }
    outcome.end.push_back(100 + end);
    outcome.exit.push_back(exit);
  }
  return table;
}

}  // namespace

TEST_CASE("visits go to the nearest slice, and gaps stay gaps") {
  const DataTable table{.variables = {Variable::of_numbers("x", {1, 2, 3, undefined, 5, 6, 7})},
                        .subject = {0, 0, 0, 0, 0, 1, 1},
                        .time = {10, 10.7, 11.1, 13, 13.6, 0, 0.2},
                        .outcome = Outcome{"y", {"dead"}, {13.75, 2}, {Outcome::censored, 0}}};
  const dbn::detail::Slicing slicing(table, 1.0);
  CHECK(slicing.starts() == std::vector<std::size_t>{0, 4, 6});
  std::vector<double> values = slicing.sliced(table.variables[0], false).numbers;
  for (double& value : values) value = std::isnan(value) ? 0 : value;
  CHECK(values == std::vector<double>{1, 3, 0, 0, 6, 0});
  CHECK(slicing.endings()[0].share == 0.75);
  CHECK(slicing.visited_slices() == 4);
}

TEST_CASE("with one row for each subject, slices suit skewed or coarse follow-up") {
  const auto survival_at_one = [](const DataTable& table) {
    const Network network = learn_network(table).network;
    return outcome_risks(network, Evidence(network), {1}, {.paths = 100})(0, 0);
  };
  const DataTable skewed = planted::cohort(
      1000, [](bool, Random& random) { return std::exp(2 * random.normal()); },
      [](Random& random) { return 100 * random.exponential(); });
  CHECK_THAT(survival_at_one(skewed), WithinAbs(0.5, 0.05));
  const DataTable yearly = planted::cohort(
      1000, [](bool, Random& random) { return std::ceil(random.exponential() / 0.4); },
      [](Random&) { return 8.0; });
  CHECK_THAT(survival_at_one(yearly), WithinAbs(std::exp(-0.4), 0.04));
}

TEST_CASE("censoring inside a slice does not bias the learned survival") {
  // Slices are long, and most subjects are censored within one.
  const DataTable table = planted::cohort(
      12'000, [](bool ill, Random& random) { return random.exponential() / (ill ? 0.8 : 0.2); },
      [](Random& random) { return 2 * random.uniform(); });
  const LearnedNetwork learned = learn_network(table, {.slice_length = 1});
  CHECK(planted::arc_names(learned.arcs()).contains("group[t-1]:status"));
  CHECK(!planted::arc_names(learned.arcs()).contains("idle[t-1]:status"));
  for (const double time : {0.5, 1.0, 2.0}) {
    CHECK_THAT(risk_in_group(learned.network, "0", time),
               WithinAbs(-std::expm1(-0.2 * time), 0.015));
    CHECK_THAT(risk_in_group(learned.network, "1", time),
               WithinAbs(-std::expm1(-0.8 * time), 0.015));
  }
}

TEST_CASE("a learned outcome follows a hazard that changes with time") {
  for (const double shape : {0.5, 2.5}) {
    const DataTable table = planted::cohort(
        6000,
        [&](bool ill, Random& random) {
          return 5 * std::pow(random.exponential() / (ill ? 2 : 1), 1 / shape);
        },
        [](Random& random) { return 12 * random.uniform(); });
    const Network network = learn_network(table, {.slice_length = 1}).network;
    for (const double time : {1.0, 3.0, 6.0})
      CHECK_THAT(risk_in_group(network, "0", time),
                 WithinAbs(-std::expm1(-std::pow(time / 5, shape)), 0.03));
    CHECK(check_survival(network, table, {1, 3, 6}, 0.95, {.paths = 2000}).misfits().empty());
    const Network steady = learn_network(table, {.slice_length = 1, .steady = true}).network;
    CHECK(!check_survival(steady, table, {1, 3, 6}, 0.95, {.paths = 2000}).misfits().empty());
  }
}

TEST_CASE("an interval's values hold throughout it, so an illness-death model is recovered") {
  constexpr double onset = 0.2, when_well = 0.05, when_ill = 0.4;
  DataTable table{.outcome = Outcome{.name = "status", .exits = {"dead"}}, .intervals = true};
  std::vector<double> groups;
  Random random(6);
  for (Index subject = 0; subject < 2000; ++subject) {
    const double loss = 2 + 8 * random.uniform(), illness = random.exponential() / onset;
    double death = random.exponential() / when_well;
    if (death > illness) death = illness + random.exponential() / when_ill;
    for (const double start : {0.0, illness}) {
      if (start >= std::min(death, loss)) continue;
      table.subject.push_back(subject);
      table.time.push_back(start);
      groups.push_back(start > 0 ? 1 : 0);
    }
    table.outcome->end.push_back(std::min(death, loss));
    table.outcome->exit.push_back(death < loss ? 0 : Outcome::censored);
  }
  table.variables = {Variable::of_numbers("group", groups)};
  const Network network = learn_network(table).network;
  for (const double time : {1.0, 2.0}) {
    const double well = std::exp(-(onset + when_well) * time), lasts = std::exp(-when_ill * time);
    const double ill = onset * (well - lasts) / (when_ill - onset - when_well);
    CHECK_THAT(risk_in_group(network, "1", time), WithinAbs(1 - lasts, 0.03));
    CHECK_THAT(outcome_risks(network, Evidence(network), {time}, {.paths = 4000})(0, 0),
               WithinAbs(well + ill, 0.02));
  }
}

TEST_CASE("a learned outcome follows hazards that cross") {
  const DataTable table = planted::cohort(
      3000,
      [](bool operated, Random& random) {
        return random.exponential() * (!operated ? 8 : random.uniform() < 0.3 ? 0.1 : 100);
      },
      [](Random& random) { return 10 * random.uniform(); });
  const LearnedNetwork learned = learn_network(table, {.slice_length = 1});
  CHECK(learned.interactions == std::vector<Interaction>{{{"group"}, true}});
  CHECK(learned.network.table(Slice::later, 2).formula);
  for (const double time : {1.0, 4.0, 8.0}) {
    CHECK_THAT(risk_in_group(learned.network, "0", time), WithinAbs(-std::expm1(-time / 8), 0.03));
    CHECK_THAT(risk_in_group(learned.network, "1", time),
               WithinAbs(0.3 - 0.7 * std::expm1(-time / 100), 0.03));
  }
  const Evidence operated(learned.network, {{0, "group", "1"}});
  CHECK_THAT(smooth(Engine(learned.network), operated, {.steps = 4})("status", "dead")[4],
             WithinAbs(risk_in_group(learned.network, "1", 4), 0.001));
  CHECK(learn_network(table, {.slice_length = 1, .steady = true}).interactions.empty());
}

TEST_CASE("a learned outcome follows a short rebound in one group") {
  const auto treated_hazard_by = [](double t) {
    return 0.01 * t + 0.3 * std::clamp(t - 6, 0.0, 2.0);
  };
  const DataTable table = planted::cohort(
      2000,
      [](bool treated, Random& random) {
        if (!treated) return random.exponential() / 0.04;
        const double rebound = random.exponential() / 0.3;
        return std::min(random.exponential() / 0.01, rebound < 2 ? 6 + rebound : infinity);
      },
      [](Random& random) { return 12 + 8 * random.uniform(); });
  const Network network = learn_network(table, {.slice_length = 1}).network;
  for (const double time : {6.0, 8.0, 15.0}) {
    CHECK_THAT(risk_in_group(network, "0", time), WithinAbs(-std::expm1(-0.04 * time), 0.04));
    CHECK_THAT(risk_in_group(network, "1", time),
               WithinAbs(-std::expm1(-treated_hazard_by(time)), 0.04));
  }
}

TEST_CASE("a learned outcome has no risk in a long wait before the first exits") {
  const DataTable table = planted::cohort(
      3000,
      [](bool early, Random& random) {
        return early ? 190 + 22 * random.normal() : 196 + 9 * random.normal();
      },
      [](Random&) { return 300.0; });
  const Network network = learn_network(table).network;
  CHECK(risk_in_group(network, "1", 100) < 0.002);
  CHECK_THAT(risk_in_group(network, "1", 146), WithinAbs(0.0228, 0.015));  // two deviations early
}

TEST_CASE("a learned outcome has an interaction or a step only where the truth has one") {
  DataTable table = planted::cohort(
      3000, [](bool ill, Random& random) { return random.exponential() / (ill ? 0.3 : 0.06); },
      [](Random& random) { return 10 * random.uniform(); });
  const LearnedNetwork additive = learn_network(table);
  CHECK(additive.interactions.empty());
  CHECK(additive.network.table(Slice::later, 2).formula);

  // The ill are now those of one group at grades 0 and 1, and of the other at grades 2 and 3.
  for (std::size_t row = 0; row < table.rows(); ++row) {
    double &group = table.variables[0].numbers[row], &grade = table.variables[1].numbers[row];
    grade = static_cast<double>(row / 2 % 4);
    if (grade > 1) group = 1 - group;
  }
  const LearnedNetwork learned = learn_network(table);
  CHECK(learned.interactions == std::vector<Interaction>{{{"group", "idle"}, false}});
  for (const int group : {0, 1})
    for (const int grade : {0, 1, 2, 3}) {
      const Evidence patient(learned.network,
                             {{0, "group", text(group)}, {0, "idle", text(grade)}});
      CHECK_THAT(outcome_risks(learned.network, patient, {3}, {.paths = 10})(0, 1),
                 WithinAbs(-std::expm1(-3 * (group == grade / 2 ? 0.06 : 0.3)), 0.03));
    }
  CHECK(learn_network(table, {.forbidden = {{"idle", "status"}}}).interactions.empty());
}

TEST_CASE("irregular visits give the planted arcs, and simulated risks equal exact ones") {
  const DataTable table = followed_livers(1200);
  const LearnedNetwork learned = learn_network(table, {.slice_length = 1, .seed = 2});
  auto expected = planted::arc_names(named_arcs(planted::two_slices(), Slice::later));
  expected.insert({"Liver[t-1]:status", "status[t-1]:status"});
  CHECK(planted::arc_names(learned.arcs()) == expected);
  const Network& network = learned.network;
  const Evidence ill(network, {{0, "Liver", "bad"}});
  CHECK_THAT(outcome_risks(network, ill, {1})(0, 0), WithinAbs(std::exp(-0.3), 0.03));

  const Engine engine(network);
  const Evidence patient(
      network, {{0, "Virus", "yes"}, {1, "Sex", "m"}, {2, "Test", "low"}, {2, "status", "none"}});
  const Vector<> exact = smooth(engine, patient, {.steps = 7})("status", "dead");
  const Matrix<> risks = outcome_risks(network, patient, {0, 1, 5});
  CHECK(risks(0, 0) == 1);
  CHECK_THAT(risks(1, 1), WithinAbs(exact[3], 0.003));
  CHECK_THAT(risks(2, 1), WithinAbs(exact[7], 0.003));
  const Network misnamed(network.nodes(), network.tables(), {.outcome = "Liver"});
  CHECK_THROWS_WITH(outcome_risks(misnamed, patient, {1}), mentions("is no outcome"));
  CHECK_THROWS_WITH(outcome_risks(Network(network.nodes(), network.tables()), patient, {1}),
                    mentions("has no outcome"));
}

TEST_CASE("resampled limits on a learned risk are as wide as the binomial's") {
  const DataTable table = planted::cohort(
      600, [](bool ill, Random& random) { return random.exponential() / (ill ? 1.2 : 0.3); },
      [](Random&) { return 1.0; });
  const StructureOptions options{.slice_length = 1};
  const Network network = learn_network(table, options).network;
  const RiskLimits limits =
      resample_network(table, options,
                       {.patients = {Evidence(network, {{0, "group", "1"}})}, .times = {1}})
          .risks[0];
  const double risk = risk_in_group(network, "1", 1);
  const double margin = 1.96 * std::sqrt(risk * (1 - risk) / 300);
  CHECK_THAT(limits.lower(0, 1), WithinAbs(risk - margin, 0.015));
  CHECK_THAT(limits.upper(0, 1), WithinAbs(risk + margin, 0.015));
}

TEST_CASE("a visit's out-of-fold risk depends on no later visit and on no outcome of its fold") {
  DataTable table = followed_livers(150);
  const Folds folds = random_folds(table, 3, 1);
  const auto validated = [&] {
    return dbn::cross_validate(table, {.slice_length = 1}, folds, {}, {.times = {2}});
  };
  const Validation before = validated();
  CHECK(before.scores[0].brier.value < before.scores[0].null_brier.value);

  const Index fold = folds.of_subject[0];
  const auto is_first = [&](std::size_t row) { return table.time[row] == 100; };
  const auto is_held = [&](std::size_t row) {
    return folds.of_subject[to_size(table.subject[row])] == fold;
  };
  for (std::size_t row = 0; row < table.rows(); ++row) {
    // Only a few change, since the nodes that remember the past are chosen on everyone.
    if (!is_held(row) || table.subject[row] >= 20) continue;
    table.outcome->exit[to_size(table.subject[row])] = 0;
    if (!is_first(row)) table.variables[2].codes[row] = 1;
  }
  const Validation after = validated();
  for (std::size_t row = 0; row < table.rows(); ++row)
    if (is_held(row) && is_first(row))
      CHECK(after.subjects[row].risks == before.subjects[row].risks);
}

TEST_CASE("slices are short enough for a burst of early exits, and for the earliest time") {
  const auto cohort = [](double rate_if_ill) {
    return planted::cohort(
        1000,
        [=](bool ill, Random& random) {
          return random.exponential() / (ill && random.uniform() < 0.3 ? rate_if_ill : 0.05);
        },
        [](Random&) { return 10.0; });
  };
  const Network burst = learn_network(cohort(10)).network;
  CHECK(burst.slice_length().value() < 0.3);
  CHECK(learn_network(cohort(0.05)).network.slice_length() == 0.5);
  CHECK(learn_network(cohort(0.05), {.earliest_time = 0.2}).network.slice_length() == 0.2);
}

TEST_CASE("a finding implies survival up to the first exit, in whatever order they are entered") {
  const Network network = NetworkBuilder()
                              .node("Test", {"low", "high"}, {0.5, 0.5})
                              .node("status", {"none", "dead"}, {1.0, 0.0},
                                    given({previous("status")}, {0.8, 0.2, 0, 1}))
                              .build({.outcome = "status"});
  Evidence seen(network, {{2, "Test", "low"}, {5, "Test", "high"}});
  CHECK_THAT(smooth(Engine(network), seen, {.steps = 6})("status", "dead")[6],
             WithinAbs(0.2, 1e-12));
  CHECK(seen(3, "status").empty());

  seen.observe(4, "status", "dead");
  CHECK(seen(2, "status") == "none");
  CHECK(seen(5, "status").empty());
  CHECK(seen.forget(4, 1)(5, "status") == "none");
  CHECK(seen.observe(5, "status", "dead")(5, "status") == "dead");
  CHECK(seen.forget(2, 0)(2, "status").empty());
  CHECK_THROWS_WITH(seen.observe(1, "status", "none").observe(1, "status", "dead"),
                    mentions("both"));
}

TEST_CASE("deaths in the first of many slices stay there") {
  const DataTable table = planted::cohort(
      600,
      [](bool ill, Random& random) {
        return ill && random.uniform() < 0.2 ? random.uniform()
                                             : random.exponential() * (ill ? 200 : 70);
      },
      [](Random& random) { return 30 + 90 * random.uniform(); });
  const Network network = learn_network(table, {.slice_length = 1}).network;
  CHECK_THAT(outcome_risks(network, Evidence(network, {{0, "group", "1"}}), {1})(0, 1),
             WithinAbs(0.2, 0.05));
}
