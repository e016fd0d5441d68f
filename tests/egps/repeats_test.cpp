#include <cmath>
#include <vector>

#include <sojourn/egps.hpp>

#include "regions.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::egps;

namespace {

struct RepeatedMarkers {
  Samples samples;
  Array<> truth;
};

/// Six markers that change little within a subject. The log odds are `slope` times the first.
RepeatedMarkers repeated_markers(Random& random, Index subjects, Index visits, double slope,
                                 bool status_varies) {
  Matrix<> values(subjects * visits, 6);
  Array<> truth(values.rows());
  std::vector<Status> status;
  std::vector<Index> ids;
  Vector<> usual(values.cols());
  for (Index row = 0; row < values.rows(); ++row) {
    const bool first = row % visits == 0;
    for (Index j = 0; j < values.cols(); ++j) {
      if (first) usual[j] = random.normal();
      values(row, j) = usual[j] + 0.3 * random.normal();
    }
    truth[row] = 1 / (1 + std::exp(-slope * values(row, 0)));
    const Status drawn = random.uniform() < truth[row] ? Status::positive : Status::negative;
    status.push_back(first || status_varies ? drawn : status.back());
    ids.push_back(row / visits);
  }
  std::vector<Measure> measures;
  for (const char* name : {"a", "b", "c", "d", "e", "f"}) measures.push_back({.name = name});
  return {Samples(measures, values, status, ids), truth};
}

/// The root mean square error of new subjects' risks, averaged over tables of 40 subjects.
double error_with_visits(Index visits, double slope, bool status_varies, Certification method) {
  constexpr int tables = 10;
  Random random(11);
  const auto [fresh, truth] = repeated_markers(random, 300, 1, slope, true);
  double sum = 0.0;
  for (int table = 0; table < tables; ++table) {
    const Samples samples = repeated_markers(random, 40, visits, slope, status_varies).samples;
    const Configuration found = learn_states(samples, {.certify = method}).configuration;
    sum += std::sqrt((risk(found, fresh).array() - truth).square().mean());
  }
  return sum / tables;
}

}  // namespace

TEST_CASE("visits that repeat a status do not make risks overconfident") {
  CHECK(error_with_visits(12, 0, false, Certification::automatic) < 0.14);
  CHECK(error_with_visits(12, 0, false, Certification::none) < 0.14);
}

TEST_CASE("visits with a status of their own improve the risks") {
  CHECK(error_with_visits(12, 1, true, Certification::automatic) <
        0.6 * error_with_visits(1, 1, true, Certification::none));
}

TEST_CASE("a few subjects with very many visits do not swamp the rest") {
  constexpr Index tables = 5, subjects = 300, visits = 150;
  Random random(5);
  const auto [fresh, truth] = repeated_markers(random, 300, 1, 1, true);
  double error = 0;
  for (Index table = 0; table < tables; ++table) {
    const Samples all = repeated_markers(random, subjects, visits, 1, false).samples;
    const Samples uneven = select_rows(all, indices_where(all.size(), [&](Index row) {
                                         return row % visits < 2 || all.subject(row) < 12;
                                       }));
    const Vector<> risks = risk(learn_states(uneven).configuration, fresh);
    error += std::sqrt((risks.array() - truth).square().mean()) / tables;
  }
  CHECK(error < 0.11);
}

TEST_CASE("risks are for a row, though the sick have most of the rows") {
  constexpr Index visits = 20;
  Random random(6);
  const Samples all = repeated_markers(random, 600, visits, 1, false).samples;
  const Samples uneven =
      select_rows(all, indices_where(all.size(), [&](Index row) {
                    return row % visits == 0 ||
                           (all.status(row) == Status::positive && all.subject(row) % 8 == 0);
                  }));
  CHECK_THAT(risk(learn_states(uneven).configuration, uneven).mean(),
             Catch::Matchers::WithinAbs(tally_of(uneven.status()).share(Status::positive), 0.04));
}

TEST_CASE("the chance of an exit before the next visit allows for censoring") {
  struct Schedule {
    double least_gap, most_gap, least_end, most_end;
    int most_visits;
  };
  const bool exits_have_rows = GENERATE(false, true);
  // Censoring at any time; just before a visit; with irregular visits; long after visits stop.
  for (const Schedule plan : {Schedule{1, 1, 0, 4, 99}, Schedule{1, 1, 2.99, 2.99, 99},
                              Schedule{0.2, 2, 0, 4, 99}, Schedule{0.2, 2, 0, 15, 3}}) {
    constexpr double hazard = 0.25, days = 365.25;
    Random random(3);
    const auto between = [&](double low, double high) {
      return low + (high - low) * random.uniform();
    };
    Outcomes outcomes{.exits = {"death"}};
    std::vector<Index> ids;
    for (Index id = 0; id < 6000; ++id) {
      const double death = -std::log1p(-random.uniform()) / hazard;
      const double end = std::min(death, between(plan.least_end, plan.most_end));
      double now = 0;
      for (int visit = 0; visit < plan.most_visits && now < end; ++visit) {
        ids.push_back(id);
        outcomes.visit.push_back(visit);  // not the clock of the follow-up
        outcomes.follow_up.push_back({.time = days * (end - now), .exit = end == death ? 0 : -1});
        now += between(plan.least_gap, plan.most_gap);
      }
      if (!exits_have_rows || end != death) continue;
      ids.push_back(id);
      outcomes.visit.push_back(100);
      outcomes.follow_up.push_back({.time = 0, .exit = 0});
    }
    const Samples samples(three_bands().measures(), Matrix<>::Zero(std::ssize(ids), 1),
                          std::vector(ids.size(), Status::unknown), ids);
    const Staging found = staging(three_bands(), assign(three_bands(), samples), samples, outcomes);

    const double width = hazard * (plan.most_gap - plan.least_gap);
    const double survival =
        std::exp(-hazard * plan.least_gap) * (width > 0 ? -std::expm1(-width) / width : 1);
    CHECK_THAT(found.probability(0, 1), Catch::Matchers::WithinAbs(1 - survival, 0.012));
    CHECK(found.estimate.value().chain("C", "death") == found.probability(0, 1));
  }
}
