#pragma once
#include <sojourn/laws/choose_order.hpp>
#include <sojourn/laws/erlang_mixture.hpp>
#include <sojourn/laws/fit_erlang_mixture.hpp>
#include <sojourn/laws/law_fit.hpp>
#include <sojourn/laws/shape_search.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {

/// The Erlang mixture of greatest likelihood over all shapes that sum to the number of phases.
/// The shapes count as parameters, so that m components have 3m - 1.
[[nodiscard]] inline OrderedFit<ErlangMixture<>> fit_erlang_shapes(
    const Sample& sample, const OrderOptions& options = {}) {
  const Likelihood likelihood = detail::single_law_likelihood(sample);
  detail::ShapeSearch search(likelihood);
  const auto next = [&] {
    const detail::MixtureFit& fit = search.next();
    return detail::law_fit(detail::erlang_law(fit.mixture, 0, likelihood.unit), likelihood,
                           fit.score, 3 * static_cast<int>(fit.mixture.components.size()) - 1,
                           fit.converged);
  };
  return detail::climb_orders<ErlangMixture<>>(next, likelihood.events[0], options);
}

}  // namespace sojourn
