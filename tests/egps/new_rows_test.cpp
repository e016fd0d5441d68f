// Rows unlike those learned from: in another order, with values missing, or with values far out.
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/egps.hpp>
#include <sojourn/io/biomarkers.hpp>

#include "regions.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::egps;

namespace {

Configuration learned_untested(const Samples& samples) {
  return learn_states(samples, {.certify = Certification::none}).configuration;
}

Samples samples_in(const std::string& content) {
  return read_biomarkers(Csv(content, "t.csv"), BiomarkerOptions{.status = ""}).samples;
}

/// Normal measures of mean 50 and deviation 10, of which x0 and x1 have the correlation 0.9. The
/// log odds of '+' are the standardised measures times `slopes`.
Samples logistic_samples(Index rows, const Vector<>& slopes, Random& random) {
  Matrix<> z = simulated::normal_values(rows, slopes.size(), random);
  z.col(1) = 0.9 * z.col(0) + std::sqrt(0.19) * z.col(1);
  std::vector<Status> status;
  for (const double log_odds : Vector<>(z * slopes))
    status.push_back(simulated::draw_status(1 / (1 + std::exp(-log_odds)), random));
  return {simulated::numbered_measures(z.cols()), 50 + 10 * z.array(), status};
}

Samples with_cells(const Samples& samples, Index rows, Index measure, double value) {
  Matrix<> values = samples.values();
  values.col(measure).head(rows).setConstant(value);
  return samples.with_values(samples.measures(), values);
}

}  // namespace

TEST_CASE("predictions match measures by name, and categories by their text") {
  const Samples first = samples_in("x,site,y\n1,bone,5\n2,lung,6\n3,skin,7\n4,bone,8\n");
  const Face face{.normal = Vector<>{{1.0, 0.5, -0.7, 0.2, 0.0}}, .offset = 2};
  const Configuration states(
      first.measures(),
      {{.type = Status::positive, .faces = {face}, .training = {1, 9}}, {.training = {9, 1}}}, {},
      {.slopes = Vector<>{{0.3, -1.0, 0.5, 2.0, -0.2}}, .weight = 0.5});
  const Vector<> expected = risk(states, Matrix<>(first.values()));

  const Samples reordered =
      samples_in("y,more,site,x\n5,0,bone,1\n6,0,lung,2\n7,1,skin,3\n8,1,bone,4\n");
  CHECK(risk(states, reordered) == expected);
  CHECK(risk(states, reordered.values()) == expected);
  CHECK(assign(states, reordered.values()) == std::vector<Index>{0, 0, 1, 1});
  CHECK(membership(states, reordered) == membership(states, first));
  // Two sites are coded by one column, and one site by a constant.
  CHECK(risk(states, samples_in("site,y,x\nbone,5,1\nlung,6,2\n")).isApprox(expected.head(2)));
  CHECK(risk(states, samples_in("site,y,x\nlung,6,2\n")).isApprox(expected.segment(1, 1)));
  CHECK(assign(states, samples_in("site,y,x\nNA,6,2\n")) == std::vector{unassigned});

  CHECK_THROWS_WITH(risk(states, samples_in("x,site,z\n1,bone,5\n")), mentions("no measure 'y'"));
  CHECK_THROWS_WITH(risk(states, samples_in("x,site,y\n1,liver,5\n")),
                    mentions("category 'liver'"));
  CHECK_THROWS_WITH(risk(states, samples_in("x,site,y\n1,2,5\n")),
                    mentions("must hold categories"));
}

TEST_CASE("scores and tests of states match measures by name") {
  Random random(1);
  const Samples samples = logistic_samples(300, Vector<>{{2.0, 0.0, -1.0}}, random);
  const Samples reordered = select_measures(samples, {"x2", "x0", "x1"});
  const Configuration states = learned_untested(samples);
  CHECK(performance(states, reordered).auc == performance(states, samples).auc);
  CHECK(certify_on(states, reordered)[0].held_out == states[0].training);
}

TEST_CASE("a risk allows for a missing value") {
  Random random(2);
  const Vector<> slopes{{0.7, 0.7, 1.5, 0.0}};
  const Configuration states = learned_untested(logistic_samples(4000, slopes, random));
  const Samples fresh = logistic_samples(150, slopes, random);
  const Array<> whole = risk(states, fresh);
  CHECK((risk(states, with_cells(fresh, 150, 3, undefined)).array() - whole).abs().maxCoeff() <
        0.03);

  // Given x0, the log odds are normal about 1.33 z0 + 1.5 z2, with the variance 0.49 x 0.19.
  const Matrix<> z = (fresh.values().array() - 50) / 10;
  const Array<> truth = ((1.33 * z.col(0) + 1.5 * z.col(2)).array() / 1.018).logistic();
  const Array<> without_twin = risk(states, with_cells(fresh, 150, 1, undefined));
  CHECK((without_twin - truth).abs().mean() < 0.025);
  CHECK((without_twin - truth).abs().maxCoeff() < 0.08);

  // The mean of logistic(0.7 + 0.7 + 1.5 z) over a standard normal z, and its standard deviation.
  const Matrix<> lacking{{60, 60, undefined, 50}, {60, 60, 50, 50}};
  CHECK_THAT(risk(states, lacking)[0], WithinAbs(0.733, 0.03));
  CHECK_THAT(risk_deviation(states, lacking)[0], WithinAbs(0.225, 0.03));
  CHECK(risk_deviation(states, lacking)[1] == 0);
  CHECK_THAT(risk(states, Matrix<>::Constant(1, 4, undefined))[0], WithinAbs(0.5, 0.03));
  CHECK(risk(states, Matrix<>{{85, 85, undefined, 50}})[0] > 0.9);
  CHECK_THAT(membership(states, Matrix<>{{85, undefined, 60, undefined}}).sum(),
             WithinRel(1.0, 1e-12));
}

TEST_CASE("a missing yes or no is one or the other") {
  Random random(5);
  Matrix<> values = simulated::normal_values(3000, 2, random);
  values.col(0) = (values.col(0).array() > 1.28).cast<double>();
  std::vector<Status> status;
  for (const double carrier : values.col(0))
    status.push_back(simulated::draw_status(0.1 + 0.85 * carrier, random));
  const Configuration states = learned_untested({simulated::numbered_measures(2), values, status});
  const Vector<> risks = risk(states, Matrix<>{{0, 0}, {1, 0}, {undefined, 0}});
  CHECK_THAT(risks[2], WithinAbs(std::lerp(risks[0], risks[1], values.col(0).mean()), 0.01));
}

TEST_CASE("a rule in one column's categories names them") {
  const Samples sites = samples_in("site\nbone\nlung\nskin\nbone\n");
  const Face face{.normal = Vector<>{{0.9, 0.0, 1.0}}, .offset = 0.45};
  const Configuration states(sites.measures(), {{.training = {9, 1}}});
  CHECK(rule(states, face) == "site is none of bone, skin");
  CHECK(rule(states, reversed(face)) == "site is one of bone, skin");
  CHECK(rule(states, {.normal = face.normal, .offset = 0.95}) == "site is not skin");
}

TEST_CASE("a stray is learned from as a blank is, and is named in predictions") {
  Random random(3);
  const Samples samples = logistic_samples(400, Vector<>{{1.0, 0.0, 1.5}}, random);
  for (const Index rows : {1, 40}) {
    const Samples coded = with_cells(samples, rows, 2, 99999);
    const Samples blank = with_cells(samples, rows, 2, undefined);
    const LearnedStates learned = learn_states(coded, {.certify = Certification::none});
    CHECK(learned.omitted.with_strays == rows);
    CHECK(learned.configuration.trend().slopes.isApprox(learned_untested(blank).trend().slopes,
                                                        1e-12));
    CHECK_THAT(learned.configuration.trend().slopes[2], WithinAbs(0.15, 0.04));
    CHECK(search_states(coded)[0].faces == search_states(blank)[0].faces);

    const std::vector<FarValues> named = far_outside(learned.configuration, coded);
    REQUIRE(named.size() == 1);
    CHECK(named[0].measure == 2);
    CHECK(named[0].rows == sojourn::detail::indices_below(rows));

    const std::vector<Index> states = assign(learned.configuration, samples);
    const auto difference = [&](const Samples& table) {
      return differentiate(learned.configuration, states, table, {.most_rows = 0})
          .at(0)
          .measures[2]
          .difference;
    };
    CHECK(difference(coded) == difference(blank));
  }
}

TEST_CASE("strays that mark a rare type, or lie in a wide table, cost no row") {
  Random random(4);
  Matrix<> values = simulated::normal_values(1000, 2, random);
  values.col(0).head(15).array() += 500;
  std::vector status(1000, Status::negative);
  std::fill_n(status.begin(), 15, Status::positive);
  const Samples rare(simulated::numbered_measures(2), values, status);
  CHECK(find_strays(rare).clamped);
  CHECK(performance(learned_untested(rare), rare).auc == 1);

  const Samples wide = simulated::Wide(100, true, false, random).draw(80, random);
  const Configuration found = learned_untested(with_cells(wide, 2, 7, -9999));
  CHECK(found.training().rows() == 80);
  CHECK(found.scales()[7] < 1.5);
}

TEST_CASE("values in other units are named by their lines") {
  std::string content = "albumin,age,status\n";
  for (int i = 0; i < 40; ++i) content += text(25 + i / 2, ",", 40 + i * 7 % 40, ",", i < 15, "\n");
  const Configuration states = learned_untested(read_biomarkers(Csv(content, "a.csv")).samples);
  const Biomarkers fresh = read_biomarkers(
      Csv("age,albumin\n85,46\n50,3.5\nNA,NA\n60,4.1\n", "b.csv"), BiomarkerOptions{.status = ""});
  const std::vector<std::string> warnings = range_warnings(states, fresh);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], mentions("b.csv, lines 3 and 5: 'albumin'") && mentions("25 to 44"));
}
