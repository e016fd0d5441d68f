#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/rules.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/options.hpp>
#include <sojourn/stats/detail/percentile.hpp>
#include <sojourn/stats/visits.hpp>

// The clock of a panel model, from the visits and the options.
namespace sojourn::detail {

/// How fast the ages in a column advance; `undefined` if nobody's does. Whole years blur that, so
/// it is rounded to the years in a usual unit of time if it is near.
[[nodiscard]] inline double pace_of_ageing(const Visits& visits, const Covariate& age) {
  constexpr double near = 0.05;
  std::vector<double> paces;
  for (Index subject = 0; subject < visits.subjects(); ++subject) {
    const auto rows = visits.rows(subject);
    const double* ages = age.values.data() + visits.first_row(subject);
    std::size_t last = rows.size() - 1;
    while (last > 0 && ages[last] == ages[last - 1]) --last;
    const double pace = (ages[last] - ages[0]) / (rows[last].time - rows[0].time);
    if (std::isfinite(pace)) paces.push_back(pace);
  }
  const double pace = percentile(paces, 0.5);
  require(!(pace <= 0), "the ages in '", age.name, "' do not rise with time");
  for (const double years : {1.0, 1 / 12.0, 7 / 365.25, 1 / 365.25})
    if (std::abs(pace / years - 1) < near) return years;
  return pace;
}

inline void set_age(PanelClock& clock, const Visits& visits, const TimeEffects& options,
                    const std::vector<Regressor>& regressors, std::vector<std::string>& warnings) {
  constexpr double oldest = 125.0;
  const auto age = std::ranges::find(regressors, options.age, &Regressor::covariate);
  require(age != regressors.end() && age->is_numeric(), "the ages in '", options.age,
          "' must be numbers");
  const Covariate& column = visits.covariate(options.age);
  const double pace = pace_of_ageing(visits, column);
  clock.age = age - regressors.begin();
  clock.age_is_current = !std::isnan(pace);
  clock.age_per_time = !std::isnan(options.age_per_time) ? options.age_per_time
                       : clock.age_is_current            ? pace
                                                         : 1.0;
  require(clock.age_per_time > 0 && clock.age_per_time < infinity,
          "age must advance by a positive amount in a unit of time, not ", clock.age_per_time);
  double greatest = age->range.greatest;
  for (Index subject = 0; subject < visits.subjects() && !clock.age_is_current; ++subject) {
    const auto rows = visits.rows(subject);
    const double first = column.values[to_size(visits.first_row(subject))];
    if (!age->range.excludes(first))
      greatest =
          std::fmax(greatest, first + (rows.back().time - rows[0].time) * clock.age_per_time);
  }
  if (!clock.age_is_current && std::isnan(options.age_per_time)) {
    require(greatest <= oldest || age->range.greatest > oldest, "if '", options.age,
            "' advanced by 1 in each unit of time, someone would reach ", greatest,
            "; say how far it advances, such as 0.0027379 for years of age and days of time");
    warnings.push_back(text("'", options.age, "' is taken as the age at the first visit, in the ",
                            "same unit as the times"));
  }
  clock.step = std::min(
      clock.step, (greatest - age->range.least) / clock.age_per_time / PanelRules::drift_steps);
}

[[nodiscard]] inline PanelClock panel_clock(const Visits& visits, const TimeEffects& options,
                                            const std::vector<Regressor>& regressors,
                                            std::vector<std::string>& warnings) {
  PanelClock clock{.cuts = options.cuts};
  std::vector<double> starts;
  for (Index subject = 0; subject < visits.subjects(); ++subject) {
    const auto rows = visits.rows(subject);
    starts.push_back(rows.front().time);
    clock.follow_up = std::max(clock.follow_up, rows.back().time - rows.front().time);
  }
  clock.start = percentile(starts, 0.5);
  require<NoEstimate>(clock.follow_up > 0, "no subject was seen at two times");

  Array<> times(std::ssize(visits.rows()));
  std::ranges::transform(visits.rows(), times.begin(), &VisitRow::time);
  const double first = times.minCoeff(), last = times.maxCoeff();
  for (const double cut : clock.cuts)
    require(cut > first && cut < last, "the cut at ", cut, " is not within the visits, which run ",
            "from time ", first, " to ", last);
  std::ranges::sort(clock.cuts);
  require(std::ranges::adjacent_find(clock.cuts) == clock.cuts.end(), "a cut is given twice");
  if (options.trend) {
    clock.trend_centre = times.mean();
    clock.trend_scale = std::sqrt((times - clock.trend_centre).square().mean());
    clock.step = (last - first) / PanelRules::drift_steps;
  }
  require(!options.age.empty() || std::isnan(options.age_per_time),
          "it is said how fast age advances, but not which covariate holds it");
  if (!options.age.empty()) set_age(clock, visits, options, regressors, warnings);
  return clock;
}

}  // namespace sojourn::detail
