#pragma once
#include <sojourn/laws/choose_order.hpp>
#include <sojourn/laws/detail/fitting/order_search.hpp>
#include <sojourn/laws/detail/fitting/shape_search.hpp>
#include <sojourn/laws/erlang_mixture.hpp>
#include <sojourn/laws/fit_erlang_mixture.hpp>
#include <sojourn/laws/law_fit.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {

/// The Erlang mixture of greatest likelihood over all shapes that sum to the number of phases.
/// The shapes count as parameters, so that m components have 3m - 1;
/// but one phase leaves no choice.
[[nodiscard]] inline OrderedFit<ErlangMixture<>> fit_erlang_shapes(
    const Sample& sample, const OrderOptions& options = {}) {
  const auto likelihood = detail::single_law_likelihood(sample);
  detail::ShapeSearch search(likelihood);
  int phases = 0;
  const auto next = [&] {
    const detail::MixtureFit& fit = search.next();
    const int parameters = ++phases == 1 ? 1 : 3 * fit.mixture.count_of(0) - 1;
    return detail::law_fit(detail::erlang_law(fit.mixture, 0, likelihood.unit), likelihood,
                           fit.score, parameters, fit.converged);
  };
  return detail::climb_orders<ErlangMixture<>>(next, likelihood, options);
}

}  // namespace sojourn
