#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/laws/detail/fitting/late_entry.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/likelihood.hpp>

namespace sojourn {

/// A fitted law, and what to know of the fit.
template <std::copyable Fitted>
struct LawFit {
  Fitted law;
  double log_likelihood = undefined;
  int parameters = 0;         ///< With any Erlang shape that the data chose.
  double observations = 0.0;  ///< Their total weight.
  double zero_length = 0.0;   ///< Events at time 0, taken to precede the shortest positive time.
  bool converged = false;
  std::vector<std::string> warnings{};
  double events = 0.0;     ///< Their total weight.
  double follow_up = 0.0;  ///< The last time seen.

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
  const auto has_lasted = [](const Terms& terms) { return terms.time.back() > 0; };
  require<NoEstimate>(std::any_of(likelihood.terms.begin(), likelihood.terms.end(), has_lasted),
                      "every wait is only known to have ended by some time");
  return likelihood;
}

template <std::copyable Fitted>
[[nodiscard]] LawFit<Fitted> law_fit(Fitted law, const Likelihood& likelihood,
                                     double log_likelihood, int parameters, bool converged) {
  return {.law = std::move(law),
          .log_likelihood = log_likelihood,
          .parameters = parameters,
          .observations = likelihood.observations,
          .zero_length = likelihood.zero_length,
          .converged = converged,
          .events = likelihood.events[0],
          .follow_up = likelihood.unit};
}

/// Says where a finished fit rests on little, or goes beyond the data.
template <Law Fitted>
void add_warnings(LawFit<Fitted>& fit, const Likelihood& likelihood) {
  const auto warn = [&](const auto&... parts) { fit.warnings.push_back(text(parts...)); };
  if (fit.observations < static_cast<double>(likelihood.rows) / 2)
    warn("a weight counts waits, so these ", likelihood.rows, " rows count as only ",
         fit.observations, "; if the weights are relative, scale them to a mean of 1");
  if (fit.events < 2) {
    warn("one event gives a rough time scale and says nothing of the shape");
  } else if (fit.events < 3 * fit.parameters) {
    warn(fit.events, " events are few for ", fit.parameters, " parameters");
  }
  if (!fit.converged) warn("the optimiser did not converge");
  if (fit.zero_length > 0)
    warn("events at time 0 (", fit.zero_length,
         ") are taken to precede the shortest positive time");
  if (const double seen = restricted_mean(fit.law, fit.follow_up) / mean(fit.law); seen < 0.9)
    warn("the mean is extrapolated: ", std::round(100 * (1 - seen)),
         "% of it comes after the last time seen (", fit.follow_up, ")");
  if (cdf(fit.law, fit.follow_up) < 0.5)
    warn("the median is extrapolated: it lies after the last time seen (", fit.follow_up, ")");
  const double first_entry = likelihood.first_entry * likelihood.unit;
  if (const double before = cdf(fit.law, first_entry); before > 0.05) {
    warn(std::round(100 * before), "% of the law lies before the first entry (", first_entry,
         "), where the data say nothing");
  } else if (std::string unwatched = unwatched_warning(likelihood); !unwatched.empty()) {
    fit.warnings.push_back(std::move(unwatched));
  }
}

}  // namespace detail
}  // namespace sojourn
