#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/labels.hpp>
#include <sojourn/flowgraph/detail/fitting/stay_covariates.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/detail/fitting/fitted_laws.hpp>
#include <sojourn/laws/detail/fitting/mixture_optimiser.hpp>
#include <sojourn/stats/detail/scatter.hpp>

namespace sojourn::detail {

/// Makes the law of one exit of a mixture, in the user's unit of time.
using LawMaker = AnyLaw<> (*)(const Mixture&, Index exit, double unit);

[[nodiscard]] inline AnyLaw<> erlang_branch(const Mixture& mixture, Index exit, double unit) {
  return erlang_law(mixture, exit, unit);
}

/// A rare exit has an exponential law, whatever the family.
[[nodiscard]] inline AnyLaw<> branch_of_any_family(const Mixture& mixture, Index exit,
                                                   double unit) {
  const Component& first = *std::find_if(mixture.components.begin(), mixture.components.end(),
                                         [&](const Component& c) { return c.exit == exit; });
  if (first.family == Family::gamma) return gamma_law(first, unit);
  if (first.family == Family::weibull) return weibull_law(first, unit);
  if (first.family == Family::lognormal) return lognormal_law(first, unit);
  return erlang_branch(mixture, exit, unit);
}

/// What was fitted to the stays in one state, from which any patient's branches follow.
struct StateModel {
  std::string name{};
  Labels exits{};
  MixtureFit fit{.converged = true};  ///< With no component, nobody was seen to leave.
  Mixture searched{};  ///< The same before unused components were dropped: a warm start.
  double unit = 1.0;
  Standardisation covariates{};  ///< The last is the entry time's.
  EntryTimes entries{};
  LawMaker law_of = erlang_branch;

  /// The mixture of a patient whose coded covariates are `x`.
  [[nodiscard]] Mixture mixture_for(Vector<> x, double entry) const {
    Mixture mixture{fit.mixture.components};
    if (fit.mixture.odds.size() == 0) return mixture;
    x(x.size() - 1) = entries.coded(entry);

    const auto factor = [&](const Matrix<>& effects, const Component& c) {
      double sum = 0.0;
      for (Index k = 0; k < x.size(); ++k)
        sum +=
            effects(k, fit.mixture.column(c)) * (x(k) - covariates.centre(k)) / covariates.scale(k);
      return std::exp(std::clamp(sum, -200.0, 200.0));
    };
    for (Component& c : mixture.components) {
      c.weight *= factor(fit.mixture.odds, c);
      c.scale *= factor(fit.mixture.times, c);
    }
    normalise(mixture);
    return mixture;
  }

  [[nodiscard]] std::vector<Branch<>> branches_for(const Vector<>& x, double entry) const {
    const Mixture mixture = mixture_for(x, entry);
    std::vector<Branch<>> branches;
    for (Index exit = 0; exit < exits.size(); ++exit) {
      const double probability = mixture.weight_of(exit);
      if (probability > 0)
        branches.push_back(
            {name, exits[exit], std::min(probability, 1.0), law_of(mixture, exit, unit)});
    }
    return branches;
  }
};

}  // namespace sojourn::detail
