#pragma once
#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/flowgraph/detail/fitting/recipe.hpp>
#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/hazards/detail/episodes.hpp>
#include <sojourn/hazards/detail/rules.hpp>
#include <sojourn/laws/detail/fitting/fitted_laws.hpp>
#include <sojourn/laws/detail/fitting/mixture_search.hpp>
#include <sojourn/stats/stays.hpp>

namespace sojourn::detail {

/// Erlang mixtures for the stays in one state. An exit to j after t counts p_j f_j(t), and a
/// censored stay the sum of p_j S_j(t) and the mass that never leaves. The likelihood of a cohort
/// is the product of its states'.
class StateMixtures {
 public:
  /// The options must outlive this.
  StateMixtures(const Histories& histories, const FlowgraphOptions& options,
                const ExposureRules& rules, Index state)
      : options_(&options), shortest_(rules.shortest) {
    const Exposure exposure = exposure_in(histories, rules, state);
    summary_ = summary_of(exposure, histories.states()[state]);
    if (is_rubio())
      take_as_recorded(histories, rules);
    else
      take_episodes(histories.states(), exposure);
    for (Index exit = 0; const std::string& name : exits_) {
      const auto takes_it = [&](const Observation& w) {
        return w.event && w.exit == exit && w.weight > 0;
      };
      branches_.push_back({summary_.name, name, std::ranges::count_if(waits_, takes_it)});
      ++exit;
    }
    if (exits_.size() > 0) fit();
  }

  [[nodiscard]] const StateSummary& summary() const { return summary_; }
  [[nodiscard]] const std::vector<BranchSummary>& branch_summaries() const { return branches_; }
  [[nodiscard]] std::vector<Branch<>> branches() const {
    return branches_of(fitted_.mixture, unit_);
  }

  /// The branches when subject i counts `copies[i]` times, by climbing from the first fit with its
  /// shapes held. Nothing if that does not converge.
  [[nodiscard]] std::optional<std::vector<Branch<>>> refit(std::span<const double> copies) const {
    constexpr double tolerance = 1e-6;
    if (exits_.size() == 0) return std::vector<Branch<>>();
    std::vector<Observation> waits = waits_;
    for (std::size_t i = 0; i < waits.size(); ++i) waits[i].weight *= copies[to_size(subjects_[i])];
    const Sample sample(std::move(waits));
    const Likelihood likelihood = likelihood_of(sample, {.shortest = shortest_});
    if (std::ranges::max(likelihood.events) == 0) return std::vector<Branch<>>();

    MixtureFit resampled;
    if (is_rubio()) {
      resampled = recipe_for(sample, exits_.size(), options_->shapes, likelihood.unit).fit;
    } else {
      Mixture start = searched_;
      std::erase_if(start.components, [&](const Component& c) {
        return c.leaves() && likelihood.events[to_size(c.exit)] == 0;
      });
      for (Component& c : start.components) c.scale = to_30_bits(c.scale * unit_ / likelihood.unit);
      raise_zero_weights(start);
      const Likelihood objective = objective_for(plan(), start, likelihood);
      resampled = polish(objective, std::move(start), tolerance);
      drop_unused(resampled.mixture, likelihood);
    }
    if (!resampled.converged) return {};
    return branches_of(resampled.mixture, likelihood.unit);
  }

 private:
  [[nodiscard]] bool is_rubio() const { return options_->method == FlowgraphMethod::rubio; }

  [[nodiscard]] MixturePlan plan() const {
    return {.shapes = options_->shapes,
            .may_never_leave = true,
            .rare = HazardRules::events_for_shape,
            .starts = options_->starts,
            .seed = options_->seed};
  }

  /// The recipe fits Kaplan-Meier's curve, which takes times as they stand.
  void take_as_recorded(const Histories& histories, const ExposureRules& rules) {
    StateStays stays = stays_in(histories, summary_.name);
    waits_.assign_range(stays.sample);
    for (std::size_t i = 0; i < waits_.size() && rules.weights != nullptr; ++i)
      waits_[i].weight = rules.weights->values[to_size(stays.stays[i]->record)];
    exits_ = std::move(stays.exits);
    subjects_ = std::move(stays.subjects);
  }

  void take_episodes(const Labels& states, const Exposure& exposure) {
    for (const Index to : exposure.exits()) exits_.add(states[to]);
    const double scale = exposure.weight_scale([](Index to) { return to != Stay::censored; });
    for (const Episode& episode : exposure.episodes) {
      const bool is_event = episode.to != Stay::censored,
                 is_interval = episode.upper > episode.lower;
      waits_.push_back({.time = is_interval ? episode.lower : episode.stop,
                        .event = is_event,
                        .weight = episode.weight * scale,
                        .entry = episode.start,
                        .upper = is_interval ? episode.upper : undefined,
                        .exit = is_event ? exits_.index(states[episode.to]) : 0});
      subjects_.push_back(episode.subject);
    }
  }

  void fit() {
    const Sample sample(waits_);
    Likelihood likelihood = likelihood_of(sample, {.shortest = shortest_});
    unit_ = likelihood.unit;
    if (is_rubio()) {
      RecipeFit recipe = recipe_for(sample, exits_.size(), options_->shapes, unit_);
      fitted_ = std::move(recipe.fit);
      for (std::size_t exit = 0; exit < branches_.size(); ++exit)
        branches_[exit].sum_of_squares = recipe.sums_of_squares[exit];
    } else {
      fitted_ = search_mixture(likelihood, plan());
      searched_ = fitted_.mixture;
      drop_unused(fitted_.mixture, likelihood);
    }
    summary_.log_likelihood = MixtureLikelihood(std::move(likelihood)).user_value(fitted_.mixture);
    summary_.parameters = fitted_.mixture.parameters();
    summary_.converged = fitted_.converged;
  }

  [[nodiscard]] std::vector<Branch<>> branches_of(const Mixture& mixture, double unit) const {
    std::vector<Branch<>> branches;
    for (Index exit = 0; exit < exits_.size(); ++exit)
      if (const double probability = mixture.weight_of(exit); probability > 0)
        branches.push_back({summary_.name, exits_[exit], std::min(probability, 1.0),
                            erlang_law(mixture, exit, unit)});
    return branches;
  }

  const FlowgraphOptions* options_;
  double shortest_;
  Labels exits_;
  std::vector<Observation> waits_;
  std::vector<Index> subjects_;  ///< Whose wait each one is.
  StateSummary summary_;
  std::vector<BranchSummary> branches_;
  MixtureFit fitted_{.converged = true};
  Mixture searched_;  ///< The same before unused components were dropped: a warm start.
  double unit_ = 1.0;
};

/// The fit of each state that anyone stayed in.
[[nodiscard]] inline std::vector<StateMixtures> fit_mixtures(const Histories& histories,
                                                             const FlowgraphOptions& options,
                                                             const ExposureRules& rules) {
  std::vector<std::optional<StateMixtures>> fits(to_size(histories.states().size()));
  const auto fit_state = [&](Index state) {
    if (!histories.places_in(state).empty())
      fits[to_size(state)].emplace(histories, options, rules, state);
  };
  parallel_for(std::ssize(fits), fit_state, {options.threads, options.progress});
  std::vector<StateMixtures> visited;
  for (auto& fit : fits)
    if (fit) visited.push_back(*std::move(fit));
  return visited;
}

}  // namespace sojourn::detail
