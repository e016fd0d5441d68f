#pragma once
#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/choose_order.hpp>
#include <sojourn/laws/detail/fitting/coxian_form.hpp>
#include <sojourn/laws/detail/fitting/coxian_search.hpp>
#include <sojourn/laws/detail/fitting/fit_checks.hpp>
#include <sojourn/laws/detail/fitting/order_search.hpp>
#include <sojourn/laws/fit_erlang_mixture.hpp>
#include <sojourn/laws/law_fit.hpp>
#include <sojourn/laws/phase_type.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {
namespace detail {

/// The values of a longer law, whose cost grows as the cube of its order, would take seconds.
inline constexpr int most_coxian_phases = 300;

[[nodiscard]] inline int phases_in(const std::vector<int>& shapes) {
  return std::reduce(shapes.begin(), shapes.end());
}

/// A narrow law needs many phases but few parameters, so a criterion that charges two for each
/// phase stops far too soon. The default Erlang mixture is such a Coxian law, with its rates tied
/// and most exits unused. It replaces `fit` if it is longer, likelier and better by the criterion.
inline void consider_erlang_mixture(OrderedFit<PhaseType<>>& fit, const Sample& sample,
                                    const OrderOptions& options) {
  const int limit = options.max_phases.value_or(most_coxian_phases);
  ErlangMixtureFit mixture = fit_erlang_mixture(sample);
  std::vector<int> shapes = mixture.law.shapes();
  if (limit <= fit.phases || std::ssize(shapes) > limit) return;
  const bool is_too_long = phases_in(shapes) > limit;
  if (is_too_long) {
    while (phases_in(shapes) > limit) --*std::ranges::max_element(shapes);
    const int parameters = mixture.parameters;  // the data chose these shapes too
    mixture = fit_erlang_mixture(sample, {.shapes = shapes});
    mixture.parameters = parameters;
  }

  const CoxianForm form = coxian_form(mixture.law);
  const OrderScore score{static_cast<int>(form.order()), mixture.log_likelihood, mixture.parameters,
                         mixture.aic(), mixture.bic()};
  const OrderScore& chosen = fit.orders[to_size(fit.phases - 1)];
  if (!mixture.converged || score.phases <= chosen.phases ||
      score.log_likelihood <= chosen.log_likelihood ||
      score.by(options.criterion) >= chosen.by(options.criterion))
    return;

  // It is the same law, so all that is said of the mixture holds.
  static_cast<FitSummary&>(fit) = mixture;
  fit.law = coxian_law(form, 1.0);
  fit.phases = score.phases;
  std::erase_if(fit.orders, [&](const OrderScore& order) { return order.phases >= score.phases; });
  fit.orders.push_back(score);
  if (is_too_long)
    fit.warnings.push_back(text("the choice stopped at ", limit, " phases; more may fit better"));
}

}  // namespace detail

/// The Coxian law of greatest likelihood: the wait starts in the first phase, and each phase leads
/// to the next or to the end. Every acyclic phase-type law of n phases is one, with at most 2n - 1
/// parameters.
[[nodiscard]] inline OrderedFit<PhaseType<>> fit_coxian(const Sample& sample,
                                                        const OrderOptions& options = {}) {
  const auto likelihood = detail::single_law_likelihood(sample);
  detail::CoxianSearch search(likelihood);
  const auto next = [&] {
    const auto& [form, log_likelihood, converged] = search.next();
    return detail::law_fit(detail::coxian_law(form, likelihood.unit), likelihood,
                           log_likelihood + likelihood.to_user_unit,
                           2 * static_cast<int>(form.order()) - 1, converged);
  };
  require<LimitError>(options.max_phases <= detail::most_coxian_phases,
                      "a Coxian fit may have at most ", detail::most_coxian_phases, " phases");
  OrderOptions in_turn = options;
  if (options.max_phases)
    in_turn.max_phases = std::min(*options.max_phases, detail::most_fitted_phases);
  auto fit = detail::climb_orders<PhaseType<>>(next, likelihood, in_turn);
  if (!options.phases) detail::consider_erlang_mixture(fit, sample, options);
  return fit;
}

}  // namespace sojourn
