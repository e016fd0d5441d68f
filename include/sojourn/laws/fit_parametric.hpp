#pragma once

#include <sojourn/laws/detail/fitting/fitted_laws.hpp>
#include <sojourn/laws/detail/fitting/mixture_search.hpp>
#include <sojourn/laws/gamma.hpp>
#include <sojourn/laws/law_fit.hpp>
#include <sojourn/laws/lognormal.hpp>
#include <sojourn/laws/weibull.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {
namespace detail {

template <Law Fitted>
[[nodiscard]] LawFit<Fitted> fit_family(const Sample& sample, Family family,
                                        Fitted (*as_law)(const Component&, double)) {
  const Likelihood likelihood = single_law_likelihood(sample);
  const MixtureFit fit = search_mixture(likelihood, {.family = family, .starts = 2});
  const Component& component = fit.mixture.components.front();
  auto result = law_fit(as_law(component, likelihood.unit), likelihood,
                        MixtureLikelihood(likelihood).user_value(fit.mixture), 2, fit.converged);
  add_warnings(result, likelihood);
  if (component.shape > 0.999 * greatest_shape(component, likelihood))
    result.warnings.emplace_back("the event times hardly differ, so the shape is capped");
  if (component.shape < 1.001 * least_shape(component))
    result.warnings.emplace_back(
        "the times spread too widely for this family, so the shape is capped");
  return result;
}

}  // namespace detail

/// Maximum-likelihood fits of the two-parameter families.
[[nodiscard]] inline LawFit<Gamma<>> fit_gamma(const Sample& sample) {
  return detail::fit_family(sample, Family::gamma, detail::gamma_law);
}
[[nodiscard]] inline LawFit<Weibull<>> fit_weibull(const Sample& sample) {
  return detail::fit_family(sample, Family::weibull, detail::weibull_law);
}
[[nodiscard]] inline LawFit<Lognormal<>> fit_lognormal(const Sample& sample) {
  return detail::fit_family(sample, Family::lognormal, detail::lognormal_law);
}

}  // namespace sojourn
