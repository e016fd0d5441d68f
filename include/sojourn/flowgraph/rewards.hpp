#pragma once
#include <algorithm>
#include <concepts>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/competing_hazards.hpp>
#include <sojourn/flowgraph/detail/rewards/stay_networks.hpp>
#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/flowgraph/passage_question.hpp>
#include <sojourn/flowgraph/prognosis.hpp>
#include <sojourn/prognosis/course_rewards.hpp>
#include <sojourn/prognosis/rewards.hpp>

// Graphs and fits, as the models that `value_rewards` takes.
namespace sojourn {
namespace detail {

template <class Model>
concept TypedModel = std::same_as<Model, Flowgraph<>> || std::same_as<Model, CompetingHazards>;

/// A life table or a hazard ratio makes the model change with the calendar, which no transform
/// holds. Its courses are then solved in time.
template <TypedModel Model>
[[nodiscard]] UseSolver solver_in_time(const std::shared_ptr<const Model>& model, Index from,
                                       double elapsed, const UseQuestion& question) {
  const auto prepare = [=](const RewardScenario& scenario) {
    const Model changed = with_parameters(*model, scenario.parameters);
    PrognosticModel courses;
    if constexpr (std::same_as<Model, CompetingHazards>)
      courses = prognostic_model(to_flowgraph(changed));
    else
      courses = prognostic_model(changed);
    UseQuestion own = question;
    own.base = {.ratios = scenario.ratios};
    return reward_model(courses, {PatientRow{.from = from, .elapsed = elapsed}}).solver(own);
  };
  return [prepare, base = question.base.parameters,
          usual = prepare(question.base)](const RewardScenario& scenario) {
    const RewardScenario rest{.ratios = scenario.ratios};
    return std::ranges::equal(scenario.parameters, base, {}, &ParameterValue::value,
                              &ParameterValue::value)
               ? usual(rest)
               : prepare(scenario)(rest);
  };
}

template <TypedModel Model>
[[nodiscard]] RewardModel typed_reward_model(const Model& typed, std::string_view state,
                                             double elapsed) {
  require_elapsed(elapsed);
  const auto solver = [model = std::make_shared<const Model>(typed),
                       from = typed.states().index(state),
                       elapsed](const UseQuestion& question) -> UseSolver {
    if (question.mortality || !question.base.ratios.empty())
      return solver_in_time(model, from, elapsed, question);
    return [=, windows = question.windows, rough = question.rough](const RewardScenario& scenario) {
      DiscountedRenewal renewal(
          stay_network(with_parameters(*model, scenario.parameters), from, elapsed, rough));
      std::vector<DiscountedUse> uses;
      uses.reserve(windows.size());
      for (const DiscountWindow& window : windows) uses.push_back(renewal.use(window, rough));
      return uses;
    };
  };
  return {.states = typed.states(), .moves = typed_moves(typed), .solver = solver};
}

}  // namespace detail

/// A lifetime is one real solve, and a horizon one inversion.
[[nodiscard]] inline RewardModel reward_model(const Flowgraph<>& graph, std::string_view from,
                                              const PresentOptions<>& now = {}) {
  return detail::typed_reward_model(graph, from, now.elapsed);
}

[[nodiscard]] inline RewardModel reward_model(const CompetingHazards& model, std::string_view from,
                                              const PresentOptions<>& now = {}) {
  return detail::typed_reward_model(model, from, now.elapsed);
}

/// One patient of a fit. A covariate that they lack takes its mean.
[[nodiscard]] inline RewardModel reward_model(const FlowgraphFit& fit, std::string_view from,
                                              const PatientOptions& now = {}) {
  const PrognosticModel model = prognostic_model(fit);
  PatientRow row = patient_row(model, from, now.patient);
  row.elapsed = now.elapsed;
  row.entered = now.entered;
  RewardModel result = reward_model(model, {std::move(row)});
  if (!fit.hazards) result.solver = reward_model(fit.graph, from, {now.elapsed}).solver;
  return result;
}

}  // namespace sojourn
