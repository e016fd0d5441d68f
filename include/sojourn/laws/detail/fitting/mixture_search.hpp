#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/condense.hpp>
#include <sojourn/laws/detail/fitting/mixture_growth.hpp>
#include <sojourn/laws/detail/fitting/mixture_plan.hpp>
#include <sojourn/laws/detail/fitting/mixture_resolution.hpp>

// The best mixture for a plan: grown from exponential laws, or with given shapes, by restarts.
namespace sojourn::detail {

struct RestartTuning {
  static constexpr double tolerance = 2e-3;    ///< Enough to rank the maxima.
  static constexpr int lone_starts = 4;        ///< An exit with one component has few maxima.
  static constexpr double early_chance = 0.4;  ///< That one goes to the few earliest events,
  static constexpr double least_early_share = 0.002;
  static constexpr double late_chance = 0.3;  ///< and one beyond them, where censoring hides more.
};

/// The plan's components, each exit's with its share of the events, and with no means yet.
[[nodiscard]] inline Mixture unplaced_mixture(const Likelihood& likelihood,
                                              const MixturePlan& plan) {
  Mixture mixture;
  double leaving = 0.0;
  for (Index exit = 0; exit < likelihood.exits(); ++exit) {
    const double events = likelihood.events[to_size(exit)];
    if (events == 0) continue;
    const bool is_exponential = plan.chooses_shapes() || events < plan.rare;
    const std::vector<int> shapes = is_exponential ? std::vector{1} : plan.shapes;
    for (const int shape : shapes)
      mixture.components.push_back({.exit = exit,
                                    .weight = events / static_cast<double>(shapes.size()),
                                    .shape = static_cast<double>(shape)});
    leaving += events;
  }
  require<NoEstimate>(leaving > 0, "every observation is censored");
  normalise(mixture);
  if (const double censored = likelihood.observations - leaving;
      plan.may_never_leave && censored > 1e-9 * leaving)
    mixture.components.push_back(
        {.exit = Component::never, .weight = censored / (censored + 2 * leaving)});
  return mixture;
}

/// Spreads an exit's components over its event times: in order, or if given a stream, at random.
inline void place_components(Mixture& mixture, Index exit, const Likelihood& likelihood,
                             Random* random = nullptr) {
  std::vector<Index> members;
  for (Index c = 0; c < mixture.size(); ++c)
    if (mixture[c].exit == exit) members.push_back(c);
  const std::vector<EventMark> marks = event_marks(likelihood, exit);
  const auto count = static_cast<double>(members.size());
  const double weight = mixture.weight_of(exit);
  if (random != nullptr) random->shuffle(members);
  for (double rank = 0; const Index c : members) {
    const double within = random != nullptr ? random->uniform() : 0.5;
    mixture[c].scale = event_quantile(marks, (rank++ + within) / count);
    mixture[c].weight = weight / count;
  }
  if (random == nullptr || members.empty()) return;
  if (count > 1 && random->uniform() < RestartTuning::early_chance) {
    const double share = std::pow(RestartTuning::least_early_share, random->uniform()) / count;
    mixture[members.front()].scale = event_quantile(marks, share);
    mixture[members.front()].weight = weight * share;
  }
  if (random->uniform() < RestartTuning::late_chance)
    mixture[members.back()].scale = 0.5 + random->uniform();
}

/// Exits meet only in the censored stays, so each is restarted with the others at their best.
[[nodiscard]] inline Mixture best_of_restarts(MixtureLikelihood& data, const Mixture& first,
                                              const MixturePlan& plan) {
  Random random(plan.seed);
  MixtureFit best = damped_newton(data, first, RestartTuning::tolerance);
  for (int start = 1; start < plan.starts; ++start) {
    for (Index exit = 0; exit < data.likelihood().exits(); ++exit) {
      const int count = best.mixture.count_of(exit);
      if (count == 0 || (count == 1 && start >= RestartTuning::lone_starts)) continue;
      Mixture mixture = best.mixture;
      place_components(mixture, exit, data.likelihood(), &random);
      raise_zero_weights(mixture);
      MixtureFit fit = damped_newton(data, mixture, RestartTuning::tolerance);
      if (fit.score > best.score + RestartTuning::tolerance) best = std::move(fit);
    }
  }
  return std::move(best.mixture);
}

/// The search only ever gains on its start. But under late entry it gains in the anchored
/// likelihood, so the result is checked against the exponential laws on the data alone.
[[nodiscard]] inline MixtureFit grown_mixture(const Likelihood& likelihood,
                                              const Mixture& exponentials,
                                              const MixturePlan& plan) {
  const Mixture grown = MixtureGrowth(anchored(likelihood), plan.rare).from(exponentials);
  MixtureFit fit = polish(objective_for(plan, grown, likelihood), grown);
  if (likelihood.unwatched.to == 0) return fit;
  MixtureLikelihood data(condensed(likelihood, width_for(fit.mixture)));
  const MixtureFit simplest = damped_newton(data, exponentials, MixtureTuning::tolerance);
  if (data.evaluate(fit.mixture, false) >= simplest.score - MixtureTuning::tolerance) return fit;
  return polish(likelihood, simplest.mixture);
}

[[nodiscard]] inline MixtureFit search_mixture(const Likelihood& likelihood,
                                               const MixturePlan& plan) {
  require(plan.starts >= 1, "a fit needs at least one start, not ", plan.starts);
  check_shapes(plan.shapes);
  Mixture mixture = unplaced_mixture(likelihood, plan);
  if (plan.chooses_shapes()) return grown_mixture(likelihood, mixture, plan);
  MixtureLikelihood coarse(condensed(likelihood, 3 * width_for(mixture)));
  for (Index exit = 0; exit < likelihood.exits(); ++exit)
    place_components(mixture, exit, coarse.likelihood());
  return polish(likelihood, best_of_restarts(coarse, mixture, plan));
}

}  // namespace sojourn::detail
