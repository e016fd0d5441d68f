#include <cmath>
#include <functional>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/stats/time_step.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

/// Exponential times of mean 1, as `record` writes them down.
Sample recorded_as(int count, const std::function<double(double)>& record) {
  Random random(11);
  std::vector<double> times(to_size(count));
  for (double& time : times) time = record(random.exponential());
  return Sample::of_events(times);
}

}  // namespace

TEST_CASE("a coarse lattice is found in any unit, through printed decimals and stray times") {
  const auto step_of = [](int count, const std::function<double(double)>& record) {
    return detail::coarse_step(recorded_as(count, record));
  };
  CHECK(step_of(40, [](double t) { return std::ceil(3 * t); }) == 1);
  CHECK(step_of(900, [](double t) { return std::floor(3 * t); }) == 1);
  CHECK(step_of(900, [](double t) { return 60 + 5 * std::ceil(2 * t); }) == 5);
  CHECK(step_of(900, [](double t) { return std::ceil(50 * t * t * t); }) == 1);
  CHECK(step_of(900, [](double t) { return t < 0.05 ? 0.5 : std::ceil(3 * t); }) == 1);
  CHECK_THAT(step_of(900, [](double t) { return t > 3 ? 3 * t : std::ceil(3 * t); }),
             WithinRel(1.0, 2e-3));
  CHECK_THAT(step_of(900, [](double t) { return 1e-7 * std::ceil(3 * t); }),
             WithinRel(1e-7, 1e-12));
  for (const double age : {0.0, 65.0})
    CHECK_THAT(
        step_of(900, [&](double t) { return age + std::round(std::ceil(12 * t) / 0.12) / 100; }),
        WithinRel(1 / 12.0, 1e-3));

  CHECK(step_of(900, [](double t) { return t; }) == 0);
  CHECK(step_of(900, [](double t) { return std::ceil(1000 * t); }) == 0);  // days, over years
  CHECK(step_of(900, [](double t) { return t < 0.5 ? 1.0 : t; }) == 0);    // one heap
  CHECK(step_of(900, [](double t) { return t < 3 ? 1.0 : t; }) == 0);
  CHECK(detail::coarse_step({{.time = 1}, {.time = 2}, {.time = 2}, {.time = 4}}) == 0);
  CHECK(detail::coarse_step({{.time = 1, .weight = 30}, {.time = 2, .weight = 9}}) == 1);
}

TEST_CASE(
    "a stated step makes intervals that begin no sooner than entry, and 0 keeps times exact") {
  const Sample years = with_time_step({{.time = 3},
                                       {.time = 3, .entry = 2.5},
                                       {.time = 3, .entry = 3},
                                       {.time = 3, .event = false},
                                       {.time = 0.4}},
                                      1);
  CHECK((years[0].time == 2 && years[0].upper == 3));
  CHECK((years[1].time == 2.5 && years[1].upper == 3));
  CHECK((!years[2].event && !years[3].event && years[3].time == 3));
  CHECK((years[4].time == 0 && years[4].upper == 0.4));

  const Sample exact = with_time_step(recorded_as(900, [](double t) { return std::ceil(t); }), 0);
  CHECK((detail::coarse_step(exact) == 0 && !exact[0].is_interval()));
  CHECK_THROWS_WITH(with_time_step(exact, -1), mentions("0 or more"));
}
