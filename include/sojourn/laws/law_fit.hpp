#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/laws/likelihood.hpp>

namespace sojourn {

/// A fitted law, and what to know of the fit.
template <std::copyable Fitted>
struct LawFit {
  Fitted law;
  double log_likelihood = undefined;
  int parameters = 0;         ///< Free continuous ones.
  double observations = 0.0;  ///< Their total weight.
  double zero_length = 0.0;   ///< Events at time 0, taken to precede the shortest positive time.
  bool converged = false;
  std::vector<std::string> warnings{};

  [[nodiscard]] double aic() const { return 2 * (parameters - log_likelihood); }
  [[nodiscard]] double bic() const {
    return parameters * std::log(observations) - 2 * log_likelihood;
  }
};

namespace detail {

/// The likelihood of a single law, for which every exit is the same event.
[[nodiscard]] inline Likelihood single_law_likelihood(const Sample& sample) {
  for (Index row = 1; const Observation& wait : sample)
    require(wait.exit == 0, "observation ", row++, " has exit ", wait.exit,
            ", but a single law has no competing exits");
  Likelihood likelihood = likelihood_of(sample);
  require<NoEstimate>(likelihood.exits() > 0 && likelihood.events[0] > 0,
                      "every observation is censored");
  return likelihood;
}

template <std::copyable Fitted>
[[nodiscard]] LawFit<Fitted> law_fit(Fitted law, const Likelihood& likelihood,
                                     double log_likelihood, int parameters, bool converged) {
  LawFit<Fitted> fit{std::move(law),          log_likelihood,         parameters,
                     likelihood.observations, likelihood.zero_length, converged};
  if (likelihood.events[0] < 2) {
    fit.warnings.emplace_back("one event gives a rough time scale and says nothing of the shape");
  } else if (likelihood.events[0] < 3 * parameters) {
    fit.warnings.push_back(
        text(likelihood.events[0], " events are few for ", parameters, " parameters"));
  }
  if (!converged) fit.warnings.emplace_back("the optimiser did not converge");
  return fit;
}

}  // namespace detail
}  // namespace sojourn
