#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/egps.hpp>
#include <sojourn/markov/passage_law.hpp>

#include "regions.hpp"
#include "support/biomarker_tables.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::egps;

namespace {

/// gbsg, in a '+' state of more than 3 nodes and the rest. The expected values are R 4.2's.
struct ByNodes {
  Biomarkers table = read_biomarkers(SOJOURN_SOURCE_DIR "/examples/data/gbsg.csv",
                                     {.measures = {"er", "pgr", "nodes", "age"},
                                      .geno = {"er", "pgr"},
                                      .enviro = {"age"},
                                      .time = "time",
                                      .event = "event",
                                      .subtype = "subtype"});
  Configuration configuration{table.samples.measures(),
                              {{.type = Status::positive,
                                .faces = {{.normal = Vector<>{{0, 0, -1, 0}}, .offset = -3.5}},
                                .training = {1, 9}},
                               {}}};
  std::vector<Index> states = assign(configuration, table.samples.values());
  Analysis analysis = analyse(configuration, states, table.samples, table.outcomes,
                              {.permutations = 99, .threads = 1});
};

}  // namespace

TEST_CASE("the analyses of a fixed state match R") {
  const ByNodes gbsg;
  const Prognosis& first = gbsg.analysis.prognosis[0];
  CHECK_THAT(first.binomial.p, WithinRel(0.0119904716442, 1e-8));
  CHECK_THAT(first.goodness_of_fit.p, WithinRel(0.0205021043094, 1e-8));
  CHECK_THAT(first.chi_square.p, WithinRel(7.4754875694e-14, 1e-8));
  CHECK_THAT(first.fisher.p, WithinRel(9.23543195956e-14, 1e-8));
  CHECK_THAT(first.interval.lower, WithinRel(0.509321800948, 1e-8));

  const SurvivalAnalysis& survival = gbsg.analysis.survival.value();
  CHECK_THAT(survival.log_rank.statistic, WithinRel(67.9060476135, 1e-8));
  CHECK_THAT(survival.states[0].against_rest.statistic,
             WithinRel(survival.log_rank.statistic, 1e-10));
  CHECK_THAT(survival.states[0].log_hazard_ratio.estimate, WithinRel(0.94522141315, 1e-8));
  CHECK(survival.states[0].curve.median() == 983);

  const SubtypeInState& stratum = gbsg.analysis.subtypes.at(0);
  CHECK_THAT(stratum.enrichment.enriched.p, WithinRel(0.00976083768567, 1e-8));
  CHECK_THAT(stratum.phi, WithinRel(0.190578648303, 1e-8));

  const Contrast& between = gbsg.analysis.between_states.at(0);
  CHECK_THAT(between.measures.at(1).welch.p, WithinRel(0.505701524482, 1e-8));
  CHECK_THAT(between.hotelling.p, WithinRel(0.219304391174, 1e-8));
  CHECK_THAT(gbsg.analysis.within_states.at(0).measures.at(1).welch.p,
             WithinRel(0.000262222054733, 1e-8));
  CHECK_FALSE(between.by_construction);
  CHECK(differentiate(gbsg.configuration, gbsg.states, gbsg.table.samples,
                      {.measures = {"nodes"}, .permutations = 9})[0]
            .by_construction);

  const RoleRegression& regression = gbsg.analysis.regressions.at(0);
  CHECK_THAT(regression.logistic.value().coefficients[1].estimate,
             WithinRel(-0.00362414580748, 1e-7));
  CHECK_THAT(regression.cox.value().blocks[1].wald.p, WithinRel(0.881696938239, 1e-7));
}

TEST_CASE("visits become a chain whose exits absorb") {
  // Subject 7 goes from '-' to C, has a visit without a value, is '+' and dies. Subject 3 goes from
  // C to '-', stays, and is censored. Subject 5 is '+' twice and has a transplant.
  const Samples samples(three_bands().measures(), Vector<>{{2, 0, -2, -2, undefined, 0, -2, 2, 2}},
                        std::vector(9, Status::unknown), {7, 3, 7, 3, 7, 7, 3, 5, 5});
  Outcomes outcomes{.exits = {"death", "transplant", "never seen"},
                    .visit = {30, 0, 0, 5, 20, 10, 9, 0, 1}};
  for (const Index exit : {0, -1, 0, -1, 0, 0, -1, 1, 1})
    outcomes.follow_up.push_back({.time = 1, .exit = exit});
  std::vector<Index> states = assign(three_bands(), samples.values());

  const Staging stages = staging(three_bands(), states, samples, outcomes);
  CHECK(stages.sequences.states == Labels{"D2-", "C", "D1+", "death", "transplant"});
  CHECK(stages.counts.topRows(3) == Matrix<>{{1, 1, 0, 0, 0}, {1, 0, 0, 0, 0}, {0, 0, 1, 1, 1}});
  CHECK(stages.moves_up == 2);
  CHECK(stages.moves_down == 1);
  CHECK(stages.skipped_visits == 1);
  const Chain<>& chain = stages.estimate.value().chain;
  CHECK(chain("death", "death") == 1);
  CHECK_THAT(reach(first_passage(chain, "D2-", "death")), WithinRel(0.5, 1e-12));

  // With only the censored subject's first two visits, '-' is never left: no row is invented.
  CHECK_FALSE(staging(three_bands(), only_rows(states, std::vector<Index>{1, 3}), samples, outcomes)
                  .estimate);
  outcomes.visit[8] = 0;
  CHECK_THROWS_WITH(staging(three_bands(), states, samples, outcomes), mentions("rows 8 and 9"));
}

TEST_CASE("visits without a state do not speed the stages up") {
  // '-' becomes '+' for good with the probability 0.2 at each visit, and 4 in 10 have no value.
  constexpr Index visits = 6;
  Random random(1);
  Matrix<> values(1500 * visits, 1);
  std::vector<Index> subjects;
  Outcomes outcomes;
  double x = 0;
  for (Index row = 0; row < values.rows(); ++row) {
    if (row % visits == 0)
      x = -2;
    else if (random.uniform() < 0.2)
      x = 2;
    values(row, 0) = random.uniform() < 0.4 ? undefined : x;
    subjects.push_back(row / visits);
    outcomes.visit.push_back(static_cast<double>(row));
  }
  const Samples samples(three_bands().measures(), values,
                        std::vector(subjects.size(), Status::unknown), subjects);
  const Staging stages = staging(three_bands(), assign(three_bands(), samples), samples, outcomes);
  CHECK_THAT(stages.probability(0, 1), WithinAbs(0.2, 0.02));
}

TEST_CASE("analyses see only rows that the learner did not") {
  Biomarkers visits = biomarker_table("pbcseq");
  visits.samples = select_measures(visits.samples, {"bili", "albumin", "protime", "edema", "age"});
  const LearnedStates learned = learn_states(visits.samples);
  const Analysis analysis = analyse(learned.configuration, held_out_states(learned, visits.samples),
                                    visits.samples, visits.outcomes, {.most_rows = 0});
  Index followed = 0;
  const std::vector<Index> states = held_out_states(learned, visits.samples);
  for (Index s = 0; s < learned.configuration.size(); ++s) {
    CHECK(analysis.prognosis[to_size(s)].tally.rows() ==
          std::ranges::count_if(usable_rows(visits.samples),
                                [&](Index row) { return states[to_size(row)] == s; }));
    followed += analysis.survival.value().states[to_size(s)].rows;
  }
  CHECK(followed == 156);
  CHECK(analysis.staging.value().moves_up > analysis.staging.value().moves_down);
}

TEST_CASE("follow-up on the first rows alone gives survival, and no staging that lacks deaths") {
  Biomarkers visits = biomarker_table("pbcseq");
  visits.samples = select_measures(visits.samples, {"bili", "albumin"});
  for (const std::vector<Index>& rows : visits_by_subject(visits.samples, visits.outcomes))
    for (const Index row : std::span(rows).subspan(1))
      visits.outcomes.follow_up[to_size(row)] = {.time = undefined};
  const Configuration found = search_states(visits.samples);
  const std::vector<Index> states = assign(found, visits.samples);
  const Analysis analysis =
      analyse(found, states, visits.samples, visits.outcomes, {.most_rows = 0});
  CHECK(analysis.survival.has_value());
  CHECK(!analysis.staging);
  CHECK_THAT(analysis.warnings.at(0), mentions("no follow-up on their last row"));
  CHECK_THROWS_AS(staging(found, states, visits.samples, visits.outcomes), InputError);
}

TEST_CASE("shares of visits are right, whether a '+' ends the visits or is apt to recur") {
  const bool ends_visits = GENERATE(true, false);
  Random random(12);
  int covered = 0;
  double sum = 0;
  for (int table = 0; table < 200; ++table) {
    std::vector<Status> status;
    std::vector<Index> subjects;
    for (Index subject = 0; subject < 100; ++subject) {
      const double chance = ends_visits ? 0.3 : random.uniform() < 0.25 ? 0.9 : 0.1;
      for (int visit = 0; visit < 6; ++visit) {
        subjects.push_back(subject);
        status.push_back(simulated::draw_status(chance, random));
        if (ends_visits && status.back() == Status::positive) break;
      }
    }
    const Samples samples(three_bands().measures(), Matrix<>::Zero(std::ssize(status), 1), status,
                          subjects);
    const std::vector<Index> states(status.size(), 0);
    const Prognosis found = analyse(three_bands(), states, samples).prognosis[0];
    sum += found.share;
    covered += found.interval.lower < 0.3 && 0.3 < found.interval.upper ? 1 : 0;
  }
  CHECK_THAT(sum / 200, WithinAbs(0.3, 0.01));
  CHECK(covered >= 184);  // at a rate of 95%, fewer has a chance of 2%
}

TEST_CASE("out-of-fold states are named after the final ones") {
  Random random(6);
  const Samples samples = simulated::tails().draw(1500, random, 3);
  const Configuration found = search_states(samples);
  const auto states =
      out_of_fold_states(found, cross_validate(samples, stratified_folds(samples, 4, 1)), samples);
  const Agreement agreement =
      compare(states, found.size(), assign(found, samples.values()), found.size());
  CHECK(agreement.jaccard.diagonal().minCoeff() > 0.85);
}

TEST_CASE("cross-validated limits cover the truth of the final states") {
  Random random(11);
  // Type '+' is an event within a unit of time, with log odds 2 x0. Follow-up ends at 2.
  const auto chance = [](double x) { return 1 / (1 + std::exp(-2 * x)); };
  const auto draw = [&](Index rows) {
    const Matrix<> values = simulated::normal_values(rows, 3, random);
    Outcomes outcomes{.exits = {"death"}};
    std::vector<Status> status;
    for (const double x : values.col(0)) {
      const double time = std::log1p(-random.uniform()) / std::log1p(-chance(x));
      outcomes.follow_up.push_back({std::min(time, 2.0), time < 2 ? 0 : FollowUp::censored});
      status.push_back(time < 1 ? Status::positive : Status::negative);
    }
    return std::pair(Samples(simulated::numbered_measures(3), values, status), outcomes);
  };
  const auto [population, fates] = draw(4000);

  std::array<double, 3> tried{}, covered{};  // shares, curves and hazard ratios
  const auto count = [&](std::size_t kind, double lower, double truth, double upper) {
    tried[kind] += std::isnan(lower) ? 0 : 1;
    covered[kind] += lower <= truth && truth <= upper ? 1 : 0;
  };
  double widths = 0.0;
  for (int run = 0; run < 50; ++run) {
    const auto [samples, outcomes] = draw(300);
    const Configuration found = search_states(samples);
    const Analysis analysis =
        analyse(found, cross_validate(samples, stratified_folds(samples, 5, 1), {.threads = 1}),
                samples, outcomes, {.most_rows = 0});
    const std::vector<Index> states = assign(found, population);
    const SurvivalAnalysis truth = survival_by_state(found, states, fates);
    for (Index s = 0; s < found.size(); ++s) {
      const Prognosis& result = analysis.prognosis[to_size(s)];
      const StateSurvival& survival = analysis.survival.value().states[to_size(s)];
      CHECK(result.tally == found[s].training);
      if (result.tally.rows() == 0) continue;
      const auto rows =
          indices_where(population.size(), [&](Index i) { return states[to_size(i)] == s; });
      const double share = population.values()(rows, 0).unaryExpr(chance).mean();
      count(0, result.interval.lower, share, result.interval.upper);
      count(1, survival.curve.at(1).lower, 1 - share, survival.curve.at(1).upper);
      count(2, survival.limits.lower, truth.states[to_size(s)].log_hazard_ratio.estimate,
            survival.limits.upper);
      CHECK_THAT(result.share, WithinAbs(share, 0.3));
      widths += result.interval.upper - result.interval.lower;
    }
  }
  for (std::size_t kind = 0; kind < tried.size(); ++kind) {
    CAPTURE(kind, tried[kind]);
    CHECK(tried[kind] > 80);
    CHECK(covered[kind] / tried[kind] > 0.91);
  }
  CHECK(widths / tried[0] < 0.33);
}

TEST_CASE("a few rows that happen to be alike are no evidence, and no reference") {
  const ByNodes gbsg;
  const Samples& samples = gbsg.table.samples;
  std::vector<Index> states(to_size(samples.size()), 0);
  for (Index row = 0, moved = 0; moved < 4; ++row)
    moved += states[to_size(row)] = samples.values()(row, 1) == 0 ? 1 : 0;
  // Four of the 88 women without progesterone receptors; Welch's p alone is below 1e-30.
  const Contrast contrast =
      differentiate(gbsg.configuration, states, samples, {.most_rows = 0}).at(0);
  CHECK(contrast.measures.at(1).welch.p > 0.05);
  const SurvivalAnalysis survival =
      survival_by_state(gbsg.configuration, states, gbsg.table.outcomes);
  CHECK(survival.reference == 0);
  CHECK(std::isnan(survival.states[1].log_hazard_ratio.estimate));
}

TEST_CASE("a state without events is no reference") {
  const ByNodes gbsg;
  std::vector<Index> states;
  states.reserve(gbsg.table.outcomes.follow_up.size());
  for (const FollowUp& record : gbsg.table.outcomes.follow_up)
    states.push_back(record.exit == FollowUp::censored ? 1 : 0);
  const SurvivalAnalysis survival =
      survival_by_state(gbsg.configuration, states, gbsg.table.outcomes);
  CHECK(survival.reference == 0);
  CHECK(std::isnan(survival.states[0].log_hazard_ratio.estimate));
  CHECK(survival.log_rank.p < 1e-6);
}

TEST_CASE("samples that are matched to other measures keep their roles") {
  const Samples samples = ByNodes().table.samples;
  const Samples matched = matched_to(samples, {{.name = "nodes"}, {.name = "er"}});
  CHECK(matched.measures()[1].role == Role::geno);
}
