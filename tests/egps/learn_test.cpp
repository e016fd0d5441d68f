#include <sojourn/egps.hpp>

#include "regions.hpp"
#include "support/biomarker_tables.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;
using namespace sojourn::egps;

namespace {

/// Subjects whose visits are alike, and whose status is a coin's.
Samples visits_without_signal(Random& random) {
  constexpr Index subjects = 60;
  constexpr Index visits = 6;
  const Matrix<> own = simulated::normal_values(subjects, 4, random);
  Matrix<> values = 0.2 * simulated::normal_values(subjects * visits, 4, random);
  std::vector<Status> status;
  std::vector<Index> subject;
  for (Index row = 0; row < values.rows(); ++row) {
    subject.push_back(row / visits);
    status.push_back(subject.back() % 2 == 0 ? Status::positive : Status::negative);
    values.row(row) += own.row(subject.back());
  }
  return {simulated::numbered_measures(4), values, status, subject};
}

bool any_certified(const LearnedStates& learned) {
  return std::ranges::any_of(learned.configuration.states(), &State::certified);
}

}  // namespace

TEST_CASE("on real tables, states beat every tree and come close to ridge regression") {
  const auto sets = reference("egps_peers.json")["sets"];
  for (const char* name : {"wdbc", "gbsg", "pbcseq"}) {
    INFO(name);
    const Biomarkers table = whole_rows(biomarker_table(name));
    const auto& peers = sets[name];
    CHECK(usable_rows(table.samples).size() == peers["rows"].get<std::size_t>());
    const Performance ours =
        cross_validate(table.samples, table.folds, {.certify = Certification::none, .threads = 1})
            .mean;
    const double least = std::min(ours.auc, ours.auc_of_states);
    for (const char* tree : {"rpart", "ctree", "sklearn_tree_default", "sklearn_tree_tuned"})
      CHECK(least > peers[tree]["auc"].get<double>());
    const double ridge = peers["logistic_l2"]["auc"].get<double>();
    CHECK(ours.auc > ridge - 0.005);
    CHECK(ours.states <= 4);
    // Alone, states of four terms a face can fall further behind than rich ones.
    CHECK(ours.auc_of_states > ridge - 0.02);
    const Performance rich =
        cross_validate(
            table.samples, table.folds,
            {.search = {.faces = Faces::rich}, .certify = Certification::none, .threads = 1})
            .mean;
    CHECK(rich.auc_of_states > ridge - 0.01);
    CHECK(ours.auc > rich.auc - 0.005);
  }
}

TEST_CASE("certification is on by default, and its method suits the table") {
  Random random(1);
  const LearnedStates small = learn_states(simulated::wedges().draw(400, random));
  CHECK(small.certification == Certification::permutation);
  CHECK(small.configuration[0].p_value == 0.01);
  CHECK(small.configuration[0].certified);

  const LearnedStates large = learn_states(simulated::wedges().draw(5001, random));
  CHECK(large.certification == Certification::split);
  CHECK(large.configuration.training().rows() == 2501);
  CHECK(large.configuration[0].certified);

  const Samples visits = visits_without_signal(random);
  const LearnedStates repeated = learn_states(visits);
  CHECK(repeated.certification == Certification::split);
  Index tested = 0;
  for (const State& state : repeated.configuration.states()) tested += state.held_out.rows();
  CHECK(tested == 30);
  CHECK_THROWS_WITH(learn_states(visits, {.certify = Certification::permutation}),
                    mentions("several rows"));
}

TEST_CASE("chance patterns stay, flagged, and are seldom certified") {
  int found = 0;
  int by_subject = 0;
  int by_permutation = 0;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const Samples visits = visits_without_signal(random);
    const LearnedStates learned = learn_states(visits, {.search = {.seed = seed}});
    found += learned.configuration.d_states() > 0 ? 1 : 0;
    by_subject += any_certified(learned) ? 1 : 0;
    const Samples single = select_rows(visits, one_row_each(visits, usable_rows(visits), seed));
    by_permutation += any_certified(learn_states(single, {.search = {.seed = seed}})) ? 1 : 0;
  }
  CHECK(found > 50);
  CHECK(by_subject <= 7);  // at a rate of 5%, more has a chance of 1%
  CHECK(by_permutation <= 7);
}

TEST_CASE("held-out rows are tested against p0, with Holm's adjustment") {
  // 8 of 8 '+' in the first state and 6 of 7 '-' in the second; '+' is 10 of 20 overall.
  Matrix<> values = Matrix<>::Zero(20, 1);
  values.topRows(8).setConstant(2);
  values.middleRows(8, 7).setConstant(-2);
  std::vector<Status> status(20, Status::negative);
  std::fill_n(status.begin(), 9, Status::positive);
  status.back() = Status::positive;
  const Configuration tested =
      certify_on(three_bands(), {three_bands().measures(), values, status});
  CHECK_THAT(tested[0].p_value, WithinRel(2.0 / 256, 1e-12));
  CHECK_THAT(tested[1].p_value, WithinRel(8.0 / 128, 1e-12));
  CHECK(tested[0].certified);
  CHECK_FALSE(tested[1].certified);
}

TEST_CASE("finding no state is a result, and so is stopping at the limit") {
  const Samples flat({{.name = "x"}}, Matrix<>::Ones(40, 1),
                     on_square([](double, double) { return 0.5; }, 40).status());
  const LearnedStates none = learn_states(flat);
  CHECK(none.configuration.d_states() == 0);
  CHECK(none.remainder == Remainder::noncuttable);
  CHECK(performance(none.configuration, flat).auc == 0.5);

  Random random(1);
  CHECK(learn_states(simulated::quadrants().draw(800, random, 2),
                     {.search = {.most_states = 1}, .certify = Certification::none})
            .remainder == Remainder::cuttable);
}

TEST_CASE("rows that cannot be used are counted, and bad tables are refused") {
  const Omissions omitted = learn_states(biomarker_table("pbcseq").samples).omitted;
  CHECK(omitted.without_status + omitted.incomplete == 1945 - 1680);
  CHECK(omitted.rows() == omitted.without_status);
  CHECK(omitted.missing.front() == std::pair<std::string, Index>("platelet", 73));

  const std::vector<Status> both{Status::positive, Status::negative};
  CHECK_THROWS_WITH(Samples({{.name = "x"}}, Vector<>{{1.0, infinity}}, both),
                    mentions("row 2: 'x'"));
  CHECK_THROWS_WITH(learn_states({{{.name = "x"}}, Vector<>{{1.0, undefined}}, both}),
                    mentions("1 '+' and 0 '-'"));
  CHECK_THROWS_AS(require_within_limits(1'000'000, 1000), LimitError);
}

TEST_CASE("folds keep a subject together") {
  Random random(1);
  const Samples visits = visits_without_signal(random);
  std::vector<Index> folds = stratified_folds(visits, 3, 1);
  CHECK(std::ranges::count(folds, 2) == 120);
  CHECK(cross_validate(visits, folds).folds.size() == 3);
  std::vector<Index> by_status;
  for (const Status type : visits.status()) by_status.push_back(type == Status::positive ? 1 : 0);
  CHECK_THROWS_WITH(cross_validate(visits, by_status), mentions("holds all of one type"));
  folds[1] += 1;
  CHECK_THROWS_WITH(cross_validate(visits, folds), mentions("rows 1 and 2 are of one subject"));
}

TEST_CASE("permutations give the same on any threads, and can be cancelled", "[threads]") {
  const Samples samples = on_square([](double x, double) { return x < 0.2 ? 0.85 : 0.45; }, 150);
  const State one = learn_states(samples, {.threads = 1}).configuration[0];
  const State two = learn_states(samples, {.threads = 2}).configuration[0];
  CHECK(one.p_value == two.p_value);
  CHECK(one.faces == two.faces);
  CHECK_THROWS_AS(learn_states(samples, {.progress = [](double) { return false; }}), Cancelled);
}
