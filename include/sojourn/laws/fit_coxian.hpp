#pragma once
#include <sojourn/core/types.hpp>
#include <sojourn/laws/choose_order.hpp>
#include <sojourn/laws/detail/fitting/coxian_search.hpp>
#include <sojourn/laws/detail/fitting/order_search.hpp>
#include <sojourn/laws/law_fit.hpp>
#include <sojourn/laws/phase_type.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {
namespace detail {

/// The form as a law in the user's unit of time.
[[nodiscard]] inline PhaseType<> coxian_law(const CoxianForm& form, double unit) {
  const Index order = form.order();
  Matrix<> generator = Matrix<>::Zero(order, order);
  double onward = 0.0;  // the chance of going past phase j
  for (Index j = order - 1; j >= 0; --j) {
    const double rate = form.rates[j] / unit;
    generator(j, j) = -rate;
    if (onward > 0) generator(j, j + 1) = rate * (onward / (onward + form.weights[j]));
    onward += form.weights[j];
  }
  return {Vector<>::Unit(order, 0), generator};
}

}  // namespace detail

/// The Coxian law of greatest likelihood: the wait starts in the first phase, and each phase leads
/// to the next or to the end. Every acyclic phase-type law of n phases is one,
/// with 2n - 1 parameters.
[[nodiscard]] inline OrderedFit<PhaseType<>> fit_coxian(const Sample& sample,
                                                        const OrderOptions& options = {}) {
  const auto likelihood = detail::single_law_likelihood(sample);
  detail::CoxianSearch search(likelihood);
  const auto next = [&] {
    const detail::CoxianPeak& peak = search.next();
    return detail::law_fit(detail::coxian_law(peak.form, likelihood.unit), likelihood,
                           peak.score + likelihood.to_user_unit,
                           2 * static_cast<int>(peak.form.order()) - 1, peak.converged);
  };
  return detail::climb_orders<PhaseType<>>(next, likelihood, options);
}

}  // namespace sojourn
