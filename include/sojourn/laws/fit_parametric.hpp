#pragma once
#include <concepts>
#include <string_view>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/detail/fitting/fit_checks.hpp>
#include <sojourn/laws/detail/fitting/parametric_search.hpp>
#include <sojourn/laws/families.hpp>
#include <sojourn/laws/law_fit.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {
namespace detail {

/// `law_of(theta, unit)` makes the family's law, in the type that the caller wants.
template <std::invocable<Vector<>, double> LawOf>
[[nodiscard]] auto fit_in_family(const Sample& sample, const LawFamily& family,
                                 const LawOf& law_of) {
  const auto likelihood = single_law_likelihood(sample);
  const EventSummary data(likelihood);
  const auto [theta, score, converged] = maximise_in_family(family, likelihood, data);
  auto fit =
      law_fit(law_of(theta, likelihood.unit), likelihood, score.value + likelihood.to_user_unit,
              static_cast<int>(family.size()), converged);
  add_warnings(fit, likelihood);

  using Narrows = FamilyParameter::Narrows;
  const ParameterLimits limits(family, data);
  for (Index j = 0; j < family.size(); ++j) {
    if (theta[j] > limits.lower[j] && theta[j] < limits.upper[j]) continue;
    const FamilyParameter& parameter = family.parameters()[to_size(j)];
    const bool is_narrowest =
        parameter.narrows == (theta[j] > limits.lower[j] ? Narrows::upwards : Narrows::downwards);
    fit.warnings.push_back(text(is_narrowest ? "the event times hardly differ"
                                             : "the likelihood still rises at this family's limit",
                                ", so the law's ", parameter.name, " is capped"));
  }
  return fit;
}

}  // namespace detail

/// The law of greatest likelihood in a family. It fits no worse than those of the families nested
/// in it, and `converged` says that Newton's step from it would gain next to nothing.
[[nodiscard]] inline LawFit<AnyLaw<>> fit_law(const Sample& sample, const LawFamily& family) {
  return detail::fit_in_family(
      sample, family, [&](const Vector<>& theta, double unit) { return family.law(theta, unit); });
}

/// The same, for one of `law_families()` by name.
[[nodiscard]] inline LawFit<AnyLaw<>> fit_law(const Sample& sample, std::string_view family) {
  return fit_law(sample, law_family(family));
}

/// The same with the law in its own type, as in `fit_law<GompertzFamily>(sample).law.shape()`.
template <FamilyDescription F>
[[nodiscard]] LawFit<typename F::Law> fit_law(const Sample& sample) {
  return detail::fit_in_family(sample, F(), F::law);
}

[[nodiscard]] inline LawFit<Gamma<>> fit_gamma(const Sample& sample) {
  return fit_law<GammaFamily>(sample);
}
[[nodiscard]] inline LawFit<Weibull<>> fit_weibull(const Sample& sample) {
  return fit_law<WeibullFamily>(sample);
}
[[nodiscard]] inline LawFit<Lognormal<>> fit_lognormal(const Sample& sample) {
  return fit_law<LognormalFamily>(sample);
}

}  // namespace sojourn
