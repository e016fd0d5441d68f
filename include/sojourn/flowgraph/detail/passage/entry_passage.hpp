#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/detail/passage/entry_renewal.hpp>
#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/flowgraph/passage_question.hpp>

// The answer to a passage question, from a fit with an entry effect.
namespace sojourn::detail {

/// A patient is in a state if its entries, the present stay included, outnumber its exits.
[[nodiscard]] inline std::vector<StateUse> state_uses_on(const TimeGrid& grid,
                                                         const FlowgraphFit& fit,
                                                         const PassageQuestion& question,
                                                         double horizon) {
  const EntryRenewal flow(fit, question, {}, grid);
  std::vector<StateUse> uses;
  for (Index state = 0; const std::string& name : fit.graph.states()) {
    const double present = name == question.from ? 1.0 : 0.0;
    const Accrual entries = flow.entries(state);
    const Accrual exits = flow.exits(state++);
    StateUse use{.state = name,
                 .restricted_time = present * horizon + entries.area(horizon) - exits.area(horizon),
                 .visits = present + entries.by(horizon)};
    for (const double t : question.times)
      use.occupation.push_back(std::clamp(present + entries.by(t) - exits.by(t), 0.0, 1.0));
    uses.push_back(std::move(use));
  }
  return uses;
}

[[nodiscard]] inline PassageSummary summary_on(const TimeGrid& grid, const FlowgraphFit& fit,
                                               const PassageQuestion& question, double horizon) {
  const Accrual arrivals = EntryRenewal(fit, question, question.to, grid).arrivals();
  PassageSummary summary{.pending = std::vector(question.times.size(), undefined),
                         .horizon = horizon,
                         .restricted_mean = horizon - arrivals.area(horizon),
                         .median = arrivals.time_of(0.5),
                         .accurate = std::vector(question.times.size(), false)};
  for (const double t : question.times) {
    const double risk = std::clamp(arrivals.by(t), 0.0, 1.0);
    summary.cdf.push_back(risk);
    summary.density.push_back(arrivals.rate(t));
    summary.hazard.push_back(risk < 1 - 1e-6 ? arrivals.rate(t) / (1 - risk) : undefined);
  }
  if (question.occupation) summary.states = state_uses_on(grid, fit, question, horizon);
  return summary;
}

/// The most by which any probability differs between two answers to one question.
[[nodiscard]] inline double largest_change(const PassageSummary& a, const PassageSummary& b) {
  double change = 0.0;
  for (std::size_t t = 0; t < a.cdf.size(); ++t) {
    change = std::max(change, std::abs(a.cdf[t] - b.cdf[t]));
    for (std::size_t i = 0; i < a.states.size(); ++i)
      change = std::max(change, std::abs(a.states[i].occupation[t] - b.states[i].occupation[t]));
  }
  return change;
}

/// Doubles the cells until the answer settles. What rests on all later time, such as the reach,
/// would carry the effect to entries later than any seen, and stays undefined.
[[nodiscard]] inline PassageSummary summarise_with_entry_effect(const FlowgraphFit& fit,
                                                                const PassageQuestion& question) {
  constexpr Index most_work = 10'000'000;
  const double horizon = checked_horizon(question);
  TimeGrid grid{.end = std::max(horizon, last_time(question)), .cells = 100};
  require(grid.end > 0, "with an entry effect, a time must be positive");
  require(!(question.entered < 0) && !std::isinf(question.entered),
          "the entry time must be finite and not negative");
  PassageSummary coarse = summary_on(grid, fit, question, horizon);
  grid.cells *= 2;
  PassageSummary fine = summary_on(grid, fit, question, horizon);
  while (largest_change(coarse, fine) > 2e-3) {
    grid.cells *= 2;
    require<LimitError>(grid.cells * grid.cells * std::ssize(fit.graph.branches()) <= most_work,
                        EntryRenewal::too_quick);
    coarse = std::exchange(fine, summary_on(grid, fit, question, horizon));
  }
  for (std::size_t t = 0; t < fine.cdf.size(); ++t)
    fine.cdf_error.push_back(std::abs(fine.cdf[t] - coarse.cdf[t]));
  return fine;
}

}  // namespace sojourn::detail
