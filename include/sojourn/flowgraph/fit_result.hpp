#pragma once
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/progress.hpp>
#include <sojourn/flowgraph/detail/fitting/state_model.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/flowgraph/regressors.hpp>

namespace sojourn {

enum class FlowgraphMethod {
  likelihood,
  rubio,  ///< Count ratios, and least squares to Kaplan-Meier. It is biased under censoring.
};

struct FlowgraphOptions {
  FlowgraphMethod method = FlowgraphMethod::likelihood;
  Family family = Family::erlang_mixture;
  std::vector<int> shapes{};              ///< As in `ErlangMixtureOptions`.
  std::vector<std::string> covariates{};  ///< They act on every branch's odds and time scale.
  bool entry_effect = false;              ///< So does the time at which the state was entered.
  int starts = 24;
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
};

struct StateSummary {
  std::string name{};
  Index stays = 0;
  Index censored = 0;
  Index zero_length = 0;  ///< Stays that ended in an event at once: before the shortest duration.
  Index incomplete = 0;   ///< Stays left out for a missing covariate.
  double never_leaves = 1.0;  ///< Barely identified by censored data: it is no cure rate.
  double log_likelihood = 0.0;
  int parameters = 0;
  bool converged = true;
};

struct BranchSummary {
  std::string from{};
  std::string to{};
  Index events = 0;
  double sum_of_squares = undefined;  ///< What the `rubio` method minimised.
};

/// The effect of one more unit of a regressor on a branch, on the log scale.
struct Effect {
  enum class Kind {
    odds,  ///< Of this branch against `versus`.
    time,  ///< Its time scale: above 0 means slower.
  };

  std::string from{};
  std::string to{};  ///< Empty for the mass that never leaves.
  std::string regressor{};
  Kind kind = Kind::odds;
  std::string versus{};  ///< The state's commonest exit.
  double estimate = 0.0;
  double standard_error = undefined;
  double p = undefined;  ///< Wald's.
};

struct FlowgraphFit {
  Flowgraph<> graph;  ///< With covariates, that of a patient at their means.
  Index subjects = 0;
  std::vector<StateSummary> states{};     ///< Those that anyone stayed in.
  std::vector<BranchSummary> branches{};  ///< In the order of the graph's.
  std::vector<Effect> effects{};
  double log_likelihood = 0.0;
  int parameters = 0;
  bool converged = true;
  std::vector<std::string> warnings{};

  FlowgraphOptions options{};
  std::vector<Regressor> regressors{};
  std::vector<detail::StateModel> models{};
};

namespace detail {

[[nodiscard]] inline Flowgraph<> assemble(const std::vector<StateModel>& models, const Vector<>& x,
                                          const Labels& states) {
  std::vector<Branch<>> branches;
  for (const StateModel& model : models)
    for (Branch<>& branch : model.branches_for(x, model.entries.typical))
      branches.push_back(std::move(branch));
  return Flowgraph<>(std::move(branches), states);
}

}  // namespace detail

/// The graph of one patient. With an entry effect,
/// each state is taken as entered at its median time.
[[nodiscard]] inline Flowgraph<> graph_for(const FlowgraphFit& fit, const Patient& patient) {
  return detail::assemble(fit.models, detail::coded_patient(fit.regressors, patient),
                          fit.graph.states());
}

}  // namespace sojourn
