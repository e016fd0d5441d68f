#pragma once
#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/progress.hpp>
#include <sojourn/flowgraph/detail/fitting/hazard_graph.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/hazards/effects.hpp>
#include <sojourn/hazards/fit_result.hpp>
#include <sojourn/hazards/options.hpp>

namespace sojourn {

enum class FlowgraphMethod {
  likelihood,
  rubio,  ///< Count ratios, and least squares to Kaplan-Meier. It is biased under censoring.
};

/// Shorthands for four of the names that a `FamilyChoice` takes.
enum class Family { erlang_mixture, gamma, weibull, lognormal };

/// The family of a cohort's fit: "smooth", "erlang_mixture", or one of `law_families()`.
struct FamilyChoice {
  static constexpr const char* erlang_mixture = "erlang_mixture";

  FamilyChoice() = default;
  FamilyChoice(const char* word) : FamilyChoice(std::string(word)) {}
  FamilyChoice(std::string word) : name(std::move(word)) { std::ranges::replace(name, '-', '_'); }
  FamilyChoice(Family family)
      : name(std::array{erlang_mixture, "gamma", "weibull", "lognormal"}.at(
            static_cast<std::size_t>(family))) {}

  std::string name{};  ///< If empty, smooth; but a mixture with `shapes` or the `rubio` method.
};

/// What is not explained here is as in `HazardOptions`.
struct FlowgraphOptions {
  FlowgraphMethod method = FlowgraphMethod::likelihood;
  FamilyChoice family{};
  std::vector<int> shapes{};              ///< As in `ErlangMixtureOptions`.
  std::vector<std::string> covariates{};  ///< They multiply the hazards.
  bool entry_effect = false;              ///< Insist on the term in the time of entry.
  bool semi_markov = false;               ///< Forbid it.
  EffectOptions effects{};
  std::map<Move, std::string> families{};
  std::optional<Clock> clock{};
  std::string weights{};
  double time_step = undefined;
  int starts = 24;  ///< Of a mixture's search.
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};

  [[nodiscard]] bool is_mixture() const {
    if (!family.name.empty()) return family.name == FamilyChoice::erlang_mixture;
    return method == FlowgraphMethod::rubio || !shapes.empty();
  }

  [[nodiscard]] HazardOptions hazard_options() const {
    return {.family = family.name.empty() || is_mixture() ? smooth_family : family.name,
            .families = families,
            .clock = clock,
            .entry = entry_effect  ? EntryEffect::always
                     : semi_markov ? EntryEffect::never
                                   : EntryEffect::where_supported,
            .covariates = covariates,
            .effects = effects,
            .weights = weights,
            .time_step = time_step,
            .threads = threads,
            .progress = progress};
  }
};

struct FlowgraphFit {
  /// The best fit that is a flowgraph; with covariates, for a patient at their means. Where hazards
  /// depend on the time of entry, ask the fit itself for a better answer.
  Flowgraph<> graph;
  Index subjects = 0;
  std::vector<StateSummary> states{};     ///< Those that anyone stayed in.
  std::vector<BranchSummary> branches{};  ///< In the order of the graph's.
  std::vector<Effect> effects{};
  double log_likelihood = 0.0;
  double parameters = 0;  ///< Of a penalised fit, their effective number.
  bool converged = true;
  std::vector<std::string> warnings{};

  FlowgraphOptions options{};
  std::optional<HazardModel> hazards{};  ///< Unless the branches are Erlang mixtures.
  double time_step = 0.0;                ///< Of the lattice of event times; 0 if they are exact.

  [[nodiscard]] bool is_flowgraph() const { return !hazards || hazards->is_flowgraph(); }
  [[nodiscard]] bool has_covariates() const { return hazards && !hazards->regressors.empty(); }

  [[nodiscard]] const StateSummary& state(std::string_view name) const {
    const auto found = std::ranges::find(states, name, &StateSummary::name);
    static_cast<void>(graph.states().index(name));
    require<NoEstimate>(found != states.end(), "nobody was seen to leave '", name, "'");
    return *found;
  }
};

namespace detail {

/// Fills in what follows from the graph and the states' summaries.
inline void add_totals(FlowgraphFit& fit) {
  for (StateSummary& state : fit.states) {
    fit.log_likelihood += state.log_likelihood;
    fit.parameters += state.parameters;
    fit.converged &= state.converged;
    const auto& junction = network_of(fit.graph)[to_size(fit.graph.states().index(state.name))];
    state.never_leaves = junction.never;
  }
}

}  // namespace detail

/// The graph of one patient, by the best fit that is a flowgraph.
[[nodiscard]] inline Flowgraph<> graph_for(const FlowgraphFit& fit, const Patient& patient) {
  if (patient.empty()) return fit.graph;
  require(fit.hazards.has_value(), "the fit has no covariate '", patient.begin()->first, "'");
  return detail::graph_of(*fit.hazards, patient);
}

/// What follow-up identifies of a branch: the chance that a stay has ended by it, from when the
/// state's stays were first watched until the longest one.
[[nodiscard]] inline double incidence_in_follow_up(const Flowgraph<>& graph, const Branch<>& branch,
                                                   const StateSummary& state) {
  double staying = 1.0;
  for (const Branch<>& other : graph.branches())
    if (other.from == branch.from && state.first_watched > 0)
      staying -= other.probability * cdf(other.law, state.first_watched);
  const double before = state.first_watched > 0 ? cdf(branch.law, state.first_watched) : 0.0;
  return branch.probability * (cdf(branch.law, state.follow_up) - before) / staying;
}

}  // namespace sojourn
