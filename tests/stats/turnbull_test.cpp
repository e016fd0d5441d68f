#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/stats/kaplan_meier.hpp>
#include <sojourn/stats/time_bins.hpp>
#include <sojourn/stats/turnbull.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

/// Exponential waits of rate 2 that enter late and may be censored.
Sample late_exponential_waits(int count) {
  Random random(31);
  std::vector<Observation> waits;
  for (int i = 0; i < count; ++i) {
    const double entry = i % 2 == 0 ? 0.0 : random.uniform();
    const double wait = random.exponential() / 2;
    const double end = 2 * random.uniform();
    waits.push_back({.time = entry + std::min(wait, end), .event = wait < end, .entry = entry});
  }
  return Sample(waits);
}

}  // namespace

TEST_CASE("without intervals Turnbull's curve is Kaplan-Meier's") {
  const Sample sample = late_exponential_waits(200);
  const Turnbull curve = turnbull(sample);
  const KaplanMeier expected = kaplan_meier(sample);
  CHECK(curve.converged);
  for (const double t : expected.times) {
    CHECK_THAT(curve.at(t).survival, WithinAbs(expected.at(t).survival, 1e-13));
    CHECK(curve.at_risk_at(t) == expected.at_risk_at(t));
  }
}

TEST_CASE("for one visit each, Turnbull's curve pools the shares that are out of order") {
  // Of 4 seen at each of the times 1, 2 and 3, the event had come to 2, 1 and 3.
  std::vector<Observation> waits;
  for (double time = 1; const double ended : {2.0, 1.0, 3.0}) {
    waits.push_back({.time = 0, .weight = ended, .upper = time});
    waits.push_back({.time = time++, .event = false, .weight = 4 - ended});
  }
  const Turnbull curve = turnbull(Sample(waits), {.tolerance = 1e-12});
  CHECK_THAT(curve.at(1).survival, WithinAbs(5.0 / 8, 1e-9));
  CHECK_THAT(curve.at(2).survival, WithinAbs(5.0 / 8, 1e-9));
  CHECK_THAT(curve.at(3).survival, WithinAbs(1.0 / 4, 1e-9));
  CHECK_FALSE(turnbull(Sample(waits), {.max_iterations = 2}).converged);
}

TEST_CASE("binned hazards and densities allow for censoring and truncation") {
  const auto bins = time_bins(kaplan_meier(late_exponential_waits(40000)), 8);
  REQUIRE(bins.size() == 8);
  for (const TimeBin& bin : bins) {
    CHECK_THAT(bin.hazard(), WithinRel(2.0, 0.06));
    CHECK_THAT(bin.mass, WithinRel(std::exp(-2 * bin.from) - std::exp(-2 * bin.to), 0.06));
    CHECK((bin.from < bin.at && bin.at < bin.to));
  }
}

TEST_CASE("Turnbull's curve meets the conditions of a maximum, in few iterations") {
  // Visits at random times; some enter late, and some events are seen exactly.
  Random random(5);
  std::vector<Observation> waits;
  for (int i = 0; i < 600; ++i) {
    const double entry = i % 3 == 0 ? random.uniform() : 0.0;
    const double time = entry + random.exponential();
    Observation wait{.time = entry, .weight = 1.0 + i % 2, .entry = entry, .upper = entry};
    while (wait.upper < time) wait.time = std::exchange(wait.upper, wait.upper + random.uniform());
    if (wait.upper > 3) wait.upper = infinity;
    waits.push_back(i % 20 == 0 ? Observation{.time = time, .entry = entry} : wait);
  }
  const Turnbull curve = turnbull(Sample(waits), {.tolerance = 1e-11, .max_iterations = 500});
  REQUIRE(curve.converged);

  // No extra mass at any time raises the likelihood: the sum of P(t in the set) / P(set) over the
  // sets that were seen is at most that over the conditions of entry.
  const auto after = [&](double t) { return t == infinity ? 0.0 : curve.at(t).survival; };
  double steepest = -infinity;
  for (const double t : curve.times) {
    double slope = 0.0;
    for (const Observation& wait : waits) {
      const double lower = wait.is_interval() ? wait.time : std::nextafter(wait.time, 0.0);
      const double upper = wait.is_interval() ? wait.upper : wait.time;
      if (lower < t && t <= upper) slope += wait.weight / (after(lower) - after(upper));
      if (wait.entry < t) slope -= wait.weight / after(wait.entry);
    }
    steepest = std::max(steepest, slope);
  }
  CHECK_THAT(steepest, WithinAbs(0.0, 1e-5));
}

TEST_CASE("those who enter after Turnbull's curve has ended do not change it") {
  std::vector<Observation> waits{{.time = 0, .upper = 2}, {.time = 1, .upper = 3}, {.time = 2.5}};
  const Turnbull alone = turnbull(Sample(waits));
  waits.push_back({.time = 5, .entry = 4, .upper = 7});
  waits.push_back({.time = 6, .entry = 4, .upper = 8});
  const Turnbull joined = turnbull(Sample(waits));
  CHECK_THAT(alone.at(2).survival, WithinAbs(0.5, 1e-6));
  CHECK_THAT(joined.at(2).survival, WithinAbs(0.5, 1e-6));
  CHECK(joined.at(3).survival == 0);
  CHECK_THAT(joined.at_risk_at(1.5), WithinAbs(3.0, 1e-6));
}

TEST_CASE("Turnbull's search knows a curve that EM has stopped moving from the maximum") {
  // The maximum puts 1/3 in (0, 1] and 2/3 in (1, 2]. Beside the vast interval that holds both,
  // EM's steps towards it are tiny.
  const Sample sample{{.time = 0, .upper = 1},
                      {.time = 1, .weight = 2, .upper = 2},
                      {.time = 0, .weight = 1e9, .upper = 2}};
  const Turnbull curve = turnbull(sample);
  CHECK(curve.converged);
  CHECK_THAT(curve.at(1).survival, WithinAbs(2.0 / 3, 1e-6));
}

TEST_CASE("bins that start late hold only what follows their start") {
  const auto bins =
      time_bins(kaplan_meier(Sample::of_events(std::vector{1.0, 2.0, 3.0, 4.0})), 2, 2.5);
  REQUIRE(bins.size() == 2);
  CHECK_THAT(bins[0].mass, WithinRel(0.25, 1e-14));
  CHECK(bins[0].hazard() == 1.0);
}
