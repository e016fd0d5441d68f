#include <sojourn/egps.hpp>

#include "regions.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::egps;

TEST_CASE("membership and the combined rule follow their formulas") {
  const Configuration bands = three_bands();
  const Matrix<> rows = Vector<>{{0.9, 1.0, -3.0, 1e6, undefined}};
  CHECK(assign(bands, rows) == std::vector<Index>{2, 0, 1, 0, unassigned});
  CHECK(one_class_rule(bands, rows) == std::vector{Status::unknown, Status::positive,
                                                   Status::negative, Status::positive,
                                                   Status::unknown});

  const double up = 1 / (1 + std::exp(0.1 / 0.2));
  const double down = 1 / (1 + std::exp(1.9 / 0.2));
  Vector<> weights{{up, down, (1 - up) * (1 - down)}};
  weights /= weights.sum();
  const Matrix<> soft = membership(bands, rows);
  CHECK(soft.row(0).transpose().isApprox(weights, 1e-12));
  CHECK(soft(3, 0) == 1);
  CHECK(soft.row(4).array().isNaN().all());
  CHECK(membership(bands, rows, {.softness = 0})(0, 2) == 1);

  const Vector<> risks{{18.8 / 22, 2.8 / 32, 20.8 / 52}};
  CHECK_THAT(risk(bands, rows)[0], WithinRel(weights.dot(risks), 1e-12));
  CHECK_THAT(weighted_output(bands, rows, Vector<>{{1, 0, 0}})[0], WithinRel(weights[0], 1e-12));
  CHECK(combined_rule(bands, rows) == std::vector{Status::positive, Status::positive,
                                                  Status::negative, Status::positive,
                                                  Status::unknown});
  CHECK_THROWS_WITH(risk(bands, Matrix<>::Zero(1, 2)), mentions("2 measures"));
}

TEST_CASE("a missing value matters only where it decides the state") {
  const Configuration square(
      simulated::numbered_measures(2),
      {{.type = Status::positive, .faces = box(0, 1, 0, 1), .training = {1, 9}}, {}});
  CHECK(assign(square, Matrix<>{{0.5, undefined}, {2, undefined}, {undefined, 2}}) ==
        std::vector<Index>{unassigned, 1, 1});
}

TEST_CASE("the AUC counts ties as half") {
  const std::vector status{Status::negative, Status::positive, Status::negative, Status::positive,
                           Status::unknown};
  CHECK(auc(Vector<>{{0.1, 0.4, 0.4, 0.8, 0.0}}, status) == 3.5 / 4);
}

TEST_CASE("two configurations are matched by Jaccard overlap") {
  std::vector<State> states = three_bands().states();
  states[0].faces[0].offset = -2;
  std::swap(states[0], states[1]);
  const Samples samples(three_bands().measures(), Vector<>{{-2, 0, 0.5, 1.5, 2.5, 3.5}},
                        std::vector(6, Status::unknown));
  const Agreement agreement = compare(three_bands(), {three_bands().measures(), states}, samples);
  CHECK(agreement.counts == Matrix<>{{0, 2, 1}, {1, 0, 0}, {0, 0, 2}});
  CHECK(agreement.match == std::vector<Index>{1, 0, 2});
  CHECK(agreement.jaccard(0, 1) == 2.0 / 3);
  CHECK(agreement.jaccard(0, 2) == 1.0 / 5);
}

TEST_CASE("a long tail does not blur the risk on either side of a face") {
  Random random(3);
  Matrix<> marker(1500, 1);
  std::vector<Status> status;
  for (double& value : marker.reshaped()) {
    value = 15 * std::exp(2.5 * random.normal());
    status.push_back(random.uniform() < (value > 20 ? 0.9 : 0.05) ? Status::positive
                                                                  : Status::negative);
  }
  const Samples samples({{.name = "marker"}}, marker, status);
  const Configuration states =
      learn_states(samples, {.certify = Certification::none}).configuration;
  const Vector<> risks = risk(states, Matrix<>{{2}, {100}});
  CHECK_THAT(risks[0], WithinAbs(0.05, 0.1));
  CHECK_THAT(risks[1], WithinAbs(0.9, 0.1));
}

TEST_CASE("the chances of log odds are right in both tails") {
  Array<> log_odds = Array<>::LinSpaced(203, -9, 9).cube().max(-700).min(700);
  const auto [yes, no] = sojourn::detail::chances_of(log_odds);
  for (Index i = 0; const double x : log_odds) {
    CHECK_THAT(yes[i], WithinRel(1 / (1 + std::exp(-x)), 3e-15));
    CHECK_THAT(no[i++], WithinRel(1 / (1 + std::exp(x)), 3e-15));
  }
  log_odds.head(3) << undefined, infinity, -infinity;
  const Array<> ends = sojourn::detail::chances_of(log_odds).of_yes;
  CHECK(std::isnan(ends[0]));
  CHECK_THAT(ends[1], WithinRel(1.0, 1e-15));
  CHECK(ends[2] < 1e-300);
}
