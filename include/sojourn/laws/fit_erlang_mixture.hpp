#pragma once
#include <algorithm>
#include <cstdint>
#include <vector>

#include <sojourn/laws/detail/fitting/fit_checks.hpp>
#include <sojourn/laws/detail/fitting/fitted_laws.hpp>
#include <sojourn/laws/detail/fitting/least_squares.hpp>
#include <sojourn/laws/detail/fitting/mixture_search.hpp>
#include <sojourn/laws/erlang_mixture.hpp>
#include <sojourn/laws/law_fit.hpp>
#include <sojourn/laws/likelihood.hpp>
#include <sojourn/stats/kaplan_meier.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {

enum class FitMethod {
  likelihood,
  least_squares,  ///< To Kaplan-Meier at its event times, as in Rubio and others (2014).
};

struct ErlangMixtureOptions {
  /// Empty lets the data choose the components; least squares then takes 1, 3 and 5.
  std::vector<int> shapes{};
  FitMethod method = FitMethod::likelihood;
  int starts = 24;  ///< Seeded restarts of the likelihood's search, if shapes are given.
  std::uint64_t seed = 1;
};

struct ErlangMixtureFit : LawFit<ErlangMixture<>> {
  double sum_of_squares = undefined;  ///< What least squares minimised.
};

namespace detail {

/// The result for a mixture with one exit, with its exact log-likelihood.
[[nodiscard]] inline ErlangMixtureFit erlang_fit(const MixtureFit& fit,
                                                 const SampleLikelihood& likelihood) {
  ErlangMixtureFit result{law_fit(erlang_law(fit.mixture, 0, likelihood.unit), likelihood,
                                  MixtureLikelihood(likelihood).user_value(fit.mixture),
                                  fit.mixture.parameters(), fit.converged)};
  add_warnings(result, likelihood);
  return result;
}

}  // namespace detail

[[nodiscard]] inline ErlangMixtureFit fit_erlang_mixture(const Sample& sample,
                                                         const ErlangMixtureOptions& options = {}) {
  const auto likelihood = detail::single_law_likelihood(sample);
  if (options.method == FitMethod::least_squares) {
    detail::check_shapes(options.shapes);
    for (Index row = 1; const Observation& wait : sample)
      require(!wait.is_interval(), "observation ", row++,
              " is an interval, and least squares needs exact or censored times");
    const auto fit = detail::least_squares_mixture(detail::product_limit(sample), options.shapes,
                                                   likelihood.unit);
    ErlangMixtureFit result = detail::erlang_fit(fit, likelihood);
    result.sum_of_squares = -fit.score;
    return result;
  }
  auto fit = detail::search_mixture(
      likelihood, {.shapes = options.shapes, .starts = options.starts, .seed = options.seed});
  if (!options.shapes.empty()) return detail::erlang_fit(fit, likelihood);

  detail::drop_unused(fit.mixture, likelihood);
  std::ranges::sort(fit.mixture.components, {}, &detail::Component::scale);
  ErlangMixtureFit result = detail::erlang_fit(fit, likelihood);
  if (const int top = detail::greatest_fitted_shape; std::ranges::max(result.law.shapes()) == top)
    result.warnings.push_back(
        text("the choice of shapes stopped at ", top, "; a gamma law may fit better"));
  return result;
}

}  // namespace sojourn
