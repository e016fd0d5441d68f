// Learning from rows that lack measures.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <vector>

#include <sojourn/egps.hpp>
#include <sojourn/io/states_model.hpp>

#include "support/biomarker_tables.hpp"
#include "support/catch.hpp"
#include "support/simulated_biomarkers.hpp"

using namespace sojourn;
using namespace sojourn::egps;

namespace {

/// Rows with their true log odds. The first two measures are normal about 0 in type - and about 1
/// in type +, and the others tell nothing.
struct OrderedTests {
  Samples samples;
  Array<> log_odds;

  [[nodiscard]] double error(const Configuration& found) const {
    return std::sqrt((risk(found, samples).array() - 1 / (1 + (-log_odds).exp())).square().mean());
  }
};

/// `blank(row, j, positive)` is the chance that measure j is blank, given the measures before it.
OrderedTests ordered_tests(Index measures, Random& random,
                           const std::function<double(const Vector<>&, Index, bool)>& blank) {
  constexpr Index rows = 3000;
  Matrix<> values = simulated::normal_values(rows, measures, random);
  Array<> log_odds = Array<>::Zero(rows);
  std::vector<Status> status(rows);
  for (Index i = 0; Status& type : status) {
    type = simulated::draw_status(0.5, random);
    const bool positive = type == Status::positive;
    for (Index j = 0; j < measures; ++j) {
      const double a = blank(values.row(i), j, true), b = blank(values.row(i), j, false);
      const double mean = j < 2 ? 1 : 0;
      double& x = values(i, j);
      x = random.uniform() < (positive ? a : b) ? undefined : x + (positive ? mean : 0);
      log_odds[i] +=
          std::isnan(x) ? std::log(a / b) : std::log((1 - a) / (1 - b)) + mean * (x - 0.5);
    }
    ++i;
  }
  return {{simulated::numbered_measures(measures), values, status}, log_odds};
}

Configuration learned_from(const Samples& samples) {
  return learn_states(samples, {.certify = Certification::none}).configuration;
}

}  // namespace

TEST_CASE("a test that is ordered for the sick gives true risks, and idle blanks stay idle") {
  Random random(5);
  const auto blank = [](const Vector<>&, Index j, bool positive) {
    return j == 0 ? (positive ? 0.1 : 0.7) : j == 2 ? 0.2 : 0.0;
  };
  const Configuration found = learned_from(ordered_tests(4, random, blank).samples);
  const OrderedTests fresh = ordered_tests(4, random, blank);
  CHECK(fresh.error(found) < 0.04);
  REQUIRE(found.blanks().size() == 2);
  CHECK(found.blanks()[1].measures == std::vector<Index>{0});
  const Vector<> risks = risk(found, fresh.samples);
  for (const Index idle : {2, 3}) {
    Matrix<> values = fresh.samples.values();
    values.col(idle).setConstant(undefined);
    CHECK((risk(found, values) - risks).cwiseAbs().mean() < 0.01);
  }
  const Vector<> deviations = risk_deviation(found, Matrix<>{{0, 0, 0, 0}, {0, undefined, 0, 0}});
  CHECK(deviations[0] == 0);
  CHECK_THAT(deviations[1], WithinAbs(0.2, 0.04));  // of logistic(0.6 + x), for a normal x
}

TEST_CASE("blanks tell when they are a row's only measure, and when many tell faintly") {
  Random random(6);
  const auto often = [](const Vector<>&, Index, bool positive) { return positive ? 0.1 : 0.6; };
  const Configuration alone = learned_from(ordered_tests(1, random, often).samples);
  CHECK(ordered_tests(1, random, often).error(alone) < 0.04);
  const auto seldom = [](const Vector<>&, Index, bool positive) { return positive ? 0.08 : 0.11; };
  const Configuration many = learned_from(ordered_tests(30, random, seldom).samples);
  CHECK(ordered_tests(30, random, seldom).error(many) < 0.07);
}

TEST_CASE("blanks at random, or that follow another measure, do not enter the risk") {
  Random random(7);
  const auto by_chance = [](const Vector<>&, Index, bool) { return 0.2; };
  CHECK(learned_from(ordered_tests(5, random, by_chance).samples).blanks().empty());
  const auto by_first = [](const Vector<>& row, Index j, bool) {
    return j == 1 ? 1 / (1 + std::exp(2 * row[0])) : 0.0;
  };
  CHECK(learned_from(ordered_tests(5, random, by_first).samples).blanks().empty());
}

TEST_CASE("the law of the measures is recovered when what is missing depends on what is known") {
  Random random(1);
  Matrix<> table = simulated::normal_values(4000, 2, random);
  table.col(1) = (10 + 2 * (0.8 * table.col(0) + 0.6 * table.col(1)).array()).eval();
  for (auto row : table.rowwise())
    if (row[0] > 0.5) row[1] = undefined;
  const egps::detail::NormalLaw law = egps::detail::fit_normal_law(table);
  CHECK_THAT(law.means[1], WithinAbs(10.0, 0.1));  // that of the known values is 9.2
  CHECK_THAT(law.scales[1], WithinAbs(2.0, 0.1));
  CHECK_THAT(law.correlations(0, 1), WithinAbs(0.8, 0.03));
}

TEST_CASE("planted states and their risks are learned from a table with blanks") {
  Random random(2);
  const simulated::Planted design = simulated::wedges();
  const Samples samples = simulated::with_blanks(design.draw(3000, random, 6), random);
  const LearnedStates learned = learn_states(samples, {.certify = Certification::none});
  const Configuration& found = learned.configuration;
  CHECK(learned.omitted.incomplete > 1800);
  CHECK(found.training().rows() == 3000 - learned.omitted.without_measures);
  REQUIRE(found.d_states() == 2);
  CHECK(design.overlap(found, simulated::normal_values(10'000, 6, random)) > 0.88);
  for (const Index s : {0, 1})
    CHECK_THAT(state_risks(found)[s],
               WithinAbs(found[s].type == Status::positive ? 0.95 : 0.05, 0.03));
  CHECK(found.trend().weight < 0.1);
  CHECK(risk(found, samples).allFinite());
}

TEST_CASE("a table without one whole row is learned from and certified") {
  Random random(3);
  const Samples whole = simulated::tails().draw(600, random, 5);
  Matrix<> values = whole.values();
  values.col(2).setConstant(undefined);
  values.col(3).tail(597).setConstant(undefined);
  values.col(4).head(300).setConstant(undefined);
  const Samples samples = whole.with_values(whole.measures(), values);
  for (const Certification method : {Certification::permutation, Certification::split}) {
    const Configuration found =
        learn_states(samples, {.certify = method, .permutations = 39}).configuration;
    CHECK(found[0].certified);
    CHECK(performance(found, whole).auc > 0.7);
  }
}

TEST_CASE("blanks that go with the status certify no state of measures that do not") {
  int certified = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Random random(seed);
    std::vector<Status> status(300);
    for (Status& type : status) type = simulated::draw_status(0.5, random);
    const Samples noise(simulated::numbered_measures(3), simulated::normal_values(300, 3, random),
                        status);
    const Certification method = seed % 2 == 0 ? Certification::permutation : Certification::split;
    const LearnedStates learned = learn_states(simulated::with_blanks(noise, random, 0.02, 0.6),
                                               {.certify = method, .permutations = 19});
    certified += std::ranges::any_of(learned.configuration.states(), &State::certified) ? 1 : 0;
  }
  CHECK(certified <= 5);  // at a rate of 5%, more has a chance of 1%
}

TEST_CASE("with a sixth of gbsg blank, the risk ranks as well as a regression on filled means") {
  Random random(4);
  const Biomarkers table = whole_rows(biomarker_table("gbsg"));
  const Samples samples = simulated::with_blanks(table.samples, random);
  const CrossValidation ours =
      cross_validate(samples, table.folds, {.certify = Certification::none});
  CHECK(ours.risks.allFinite());

  Matrix<> filled = samples.values();
  for (auto column : filled.colwise())
    column = column.array().isNaN().select(egps::detail::known_values(column).mean(), column);
  double regression = 0.0;
  for (const Fold& fold : ours.folds) {
    Vector<> status = egps::detail::ones_where(samples.status(), Status::positive);
    for (const Index row : fold.rows) status[row] = undefined;
    const RegressionFit fit = fit_logistic(status, filled);
    Vector<> log_odds = Vector<>::Constant(samples.size(), undefined);
    for (const Index row : fold.rows) {
      log_odds[row] = 0.0;
      for (Index j = 0; j < filled.cols(); ++j)
        log_odds[row] += fit.coefficients[to_size(j)].estimate * filled(row, j);
    }
    regression += auc(log_odds, samples.status()) / 5;
  }
  CHECK(ours.mean.auc > regression - 0.015);
}

TEST_CASE("the trend is no flatter for a strong measure that is often blank") {
  constexpr Index rows = 24000;
  Random random(9);
  Matrix<> values = simulated::normal_values(rows, 3, random);
  std::vector<Status> status;
  for (auto row : values.rowwise()) {
    status.push_back(simulated::draw_status(1 / (1 + std::exp(2 - 2.5 * row[0] - row[1])), random));
    if (random.uniform() < 0.5) row[0] = undefined;
  }
  const Trend trend = learned_from({simulated::numbered_measures(3), values, status}).trend();
  CHECK_THAT(trend.slopes[0], WithinAbs(2.5, 0.25));
  CHECK_THAT(trend.slopes[1], WithinAbs(1.0, 0.12));
  CHECK_THAT(trend.intercept, WithinAbs(-2.0, 0.2));
}

TEST_CASE("analyses say when the rows without a state differ from the rest") {
  for (const double blank_if_well : {0.1, 0.6}) {
    Random random(6);
    const Samples samples = ordered_tests(2, random, [&](const Vector<>&, Index j, bool positive) {
                              return j > 0 ? 0.0 : positive ? 0.1 : blank_if_well;
                            }).samples;
    const Configuration found = learned_from(samples);
    CHECK(analyse(found, assign(found, samples), samples).warnings.empty() ==
          (blank_if_well == 0.1));
  }
}

TEST_CASE("a third of a wide panel tells of the rest, also in a saved model") {
  constexpr Index measures = 90;
  Random random(12);
  Matrix<> values = simulated::normal_values(500, measures, random);
  std::vector<Status> status;
  for (auto row : values.rowwise()) {
    const double factor = random.normal();
    row.array() += factor;
    status.push_back(simulated::draw_status(1 / (1 + std::exp(-2 * factor)), random));
  }
  Matrix<> partial = values.topRows(100);
  const double share_blank = GENERATE(0.0, 0.3);
  for (double& value : values.reshaped())
    if (random.uniform() < share_blank) value = undefined;
  const Configuration learned =
      learned_from({simulated::numbered_measures(measures), values, status});
  const Configuration saved = read_states(ModelFile(states_text(learned), "m.json", states_format));
  const Vector<> whole = risk(saved, partial);
  partial.rightCols(2 * measures / 3).setConstant(undefined);
  CHECK(risk(saved, partial) == risk(learned, partial));
  const double move = std::sqrt((risk(saved, partial) - whole).array().square().mean());
  CHECK(move < 0.1);
  CHECK_THAT(std::sqrt(risk_deviation(saved, partial).array().square().mean()),
             WithinRel(move, 0.35));
}

TEST_CASE("two assays are related by the few rows that have both") {
  Random random(13);
  Matrix<> values = simulated::normal_values(800, 2, random);
  values.col(1) = 0.9 * values.col(0) + std::sqrt(0.19) * values.col(1);
  values.col(0).head(380).setConstant(undefined);
  values.col(1).tail(380).setConstant(undefined);
  CHECK_THAT(egps::detail::fit_normal_law(values).correlations(0, 1), WithinAbs(0.9, 0.1));
}

TEST_CASE("a blank has the overall risk, though most values lie at one end") {
  const bool is_scale = GENERATE(false, true);
  const double share_blank = GENERATE(0.0, 0.05);
  Random random(14);
  Matrix<> values = simulated::normal_values(2000, 2, random);
  std::vector<Status> status;
  for (double& x : values.col(0)) {
    const bool is_off = random.uniform() < 0.2;
    status.push_back(simulated::draw_status(is_off ? 0.85 : 0.05, random));
    const double distance = is_scale ? std::ceil(12 * random.uniform()) : std::exp(2 + x);
    x = is_scale ? 15 - (is_off ? distance : 0) : is_off ? distance : 0;
    if (random.uniform() < share_blank) x = undefined;
  }
  const Configuration found = learned_from({simulated::numbered_measures(2), values, status});
  CHECK_THAT(risk(found, Matrix<>{{undefined, 0}})[0], WithinAbs(0.2 * 0.85 + 0.8 * 0.05, 0.04));
}

TEST_CASE("a blank among three categories is one of them, so no state is made of blanks") {
  Random random(15);
  std::vector<Measure> measures;
  for (const char* level : {"a", "b", "c"})
    measures.push_back({.name = "g", .category = level, .categories = {"a", "b", "c"}});
  Matrix<> values = Matrix<>::Zero(3000, 3);
  std::vector<Status> status;
  for (auto row : values.rowwise()) {
    status.push_back(simulated::draw_status(0.5, random));
    row[static_cast<Index>(3 * random.uniform())] = 1;
    if (random.uniform() < (status.back() == Status::positive ? 0.1 : 0.7))
      row.setConstant(undefined);
  }
  const Configuration found = learned_from({measures, values, status});
  CHECK(found.d_states() == 0);
  const Matrix<> drawn =
      egps::detail::Imputer(found).completions(Matrix<>::Constant(1, 3, undefined));
  CHECK(drawn.rowwise().sum().isOnes());
  CHECK((drawn.colwise().mean().array() - 1.0 / 3).abs().maxCoeff() < 0.04);
}

TEST_CASE("a marker that does not apply to a group is not guessed from its correlates") {
  Random random(16);
  Matrix<> values = simulated::normal_values(8000, 3, random);  // the marker, age and sex
  std::vector<Status> status;
  for (auto row : values.rowwise()) {
    const bool applies = row[2] > 0;
    row[0] = applies ? 0.6 * row[1] + 0.8 * row[0] : undefined;
    row[2] = applies ? 1 : 0;
    status.push_back(
        simulated::draw_status(1 / (1 + std::exp(1 - (applies ? 1.2 * row[0] : 0))), random));
  }
  const Configuration found = learned_from({simulated::numbered_measures(3), values, status});
  for (const double age : {-1.5, 1.5})
    CHECK_THAT(risk(found, Matrix<>{{undefined, age, 0}})[0], WithinAbs(0.269, 0.05));
}
