#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/round_step.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/course.hpp>
#include <sojourn/panel/detail/delta.hpp>
#include <sojourn/panel/detail/phase_graph.hpp>
#include <sojourn/panel/estimates.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/stats/regressors.hpp>

namespace sojourn {

struct LifeExpectancyOptions {
  /// Values of the age that advances, or if the model has none, times on the clock of its trend or
  /// periods. By default up to nine, over the range that the fit saw. A model with neither takes
  /// none.
  std::vector<double> ages{};
  Patient patient{};
  double horizon = infinity;  ///< Only time up to so far ahead counts.
  double confidence = 0.95;
};

/// The time that is left to someone who enters a state at an age, in the unit of the visits' times.
struct LifeExpectancy {
  double age = undefined;
  std::string from{};
  Limited total{};
  std::vector<MeanStay> states{};  ///< The part of it in each state that can be left.
  double beyond_follow_up =
      0.0;  ///< The share of it that lies further ahead than anyone was followed.
};

namespace detail {

[[nodiscard]] inline std::vector<double> expectancy_ages(const PanelModel& model,
                                                         const LifeExpectancyOptions& options) {
  constexpr Index count = 8;
  const PanelClock& clock = model.clock;
  require(options.ages.empty() || !clock.is_constant(),
          "the model's rates do not change with age or time, so it has one life expectancy for all "
          "ages; fit it with an age that advances");
  for (const double age : options.ages) require(std::isfinite(age), "an age must be finite");
  if (!options.ages.empty()) return options.ages;
  if (clock.is_constant()) return {undefined};
  LearnedRange range{.least = clock.start, .greatest = clock.start + 0.8 * clock.follow_up};
  if (clock.age != no_place) {
    const Regressor& age = model.regressors[to_size(clock.age)];
    if (options.patient.contains(age.covariate)) return {age.of(options.patient)};
    range = age.range;
  }
  const double step = round_step((range.greatest - range.least) / count);
  std::vector<double> ages;
  const double first = std::ceil(range.least / step);
  for (int k = 0; k <= count && (first + k) * step <= range.greatest; ++k)
    ages.push_back((first + k) * step);
  return ages;
}

/// The mean time in each state that can be left; 0 in the others.
[[nodiscard]] inline Array<> time_left(const PanelModel& model, const PatientRow& patient,
                                       double horizon) {
  const PanelCourse course(model, patient, {}, horizon);
  const Vector<> living = course.living();
  const Matrix<> own = course.by_state(living.asDiagonal());
  if (horizon < infinity)
    return (course.at(Array<>::Constant(1, horizon)).time_spent * own).transpose();
  const auto [begins, q, start] = course.tail();
  const Matrix<> later = collected_before(q, Vector<>::Ones(living.size()) - living, own);
  return (start.time_spent * own + start.occupation * later).transpose();
}

inline void require_an_end(const PanelModel& model) {
  const Matrix<> distances = moves_between_states(model, false);
  for (Index from = 0; from < model.states.size(); ++from) {
    bool ends = false;
    for (Index to = 0; to < model.states.size(); ++to)
      ends = ends || (model.is_absorbing(to) && distances(from, to) < infinity);
    require(ends, "no final state can be reached from '", model.states[from],
            "', so life expectancy needs a horizon");
  }
}

}  // namespace detail

/// For each age, and each state that can be left. Age advances over the whole future.
[[nodiscard]] inline std::vector<LifeExpectancy> life_expectancy(
    const PanelModel& model, const LifeExpectancyOptions& options = {}) {
  require_valid(model);
  require(options.horizon > 0, "the horizon must be positive, not ", options.horizon);
  if (options.horizon == infinity) detail::require_an_end(model);
  const double margin = detail::normal_margin(options.confidence);
  const Index states = model.states.size();
  std::vector<LifeExpectancy> rows;
  for (const double age : detail::expectancy_ages(model, options)) {
    Patient patient = options.patient;
    const bool is_covariate = model.clock.age != no_place;
    if (is_covariate) patient[model.regressors[to_size(model.clock.age)].covariate] = age;
    PatientRow row{.entered = is_covariate ? undefined : age,
                   .x = standardised(model.regressors, patient)};
    for (row.from = 0; row.from < states; ++row.from) {
      if (model.is_absorbing(row.from)) continue;
      const detail::DeltaErrors logs = detail::delta_errors(model, [&](const PanelModel& near) {
        const Array<> times = detail::time_left(near, row, options.horizon);
        Array<> values(states + 1);
        for (Index state = 0; state < states; ++state)
          values[state] = std::log(std::max(times[state], 0.0));
        values[states] = std::log(times.sum());
        return values;
      });
      LifeExpectancy left{age, model.states[row.from],
                          detail::limited_by_log(logs, states, margin)};
      for (Index state = 0; state < states; ++state)
        if (!model.is_absorbing(state))
          left.states.push_back({model.states[state], detail::limited_by_log(logs, state, margin)});
      const double seen =
          detail::time_left(model, row, std::min(options.horizon, model.clock.follow_up)).sum();
      left.beyond_follow_up = std::max(1 - seen / left.total.estimate, 0.0);
      rows.push_back(std::move(left));
    }
  }
  return rows;
}

}  // namespace sojourn
