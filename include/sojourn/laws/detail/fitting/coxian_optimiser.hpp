#pragma once
#include <algorithm>
#include <cmath>

#include <sojourn/core/optimise.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/coxian_form.hpp>
#include <sojourn/laws/detail/fitting/coxian_likelihood.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

namespace sojourn::detail {

struct CoxianMaximum {
  CoxianForm form{};
  double log_likelihood = -infinity;  ///< Of the terms that were searched.
  bool converged = false;
};

/// Local maxima of the likelihood, by a quasi-Newton method. The variables are the weights, and the
/// log of the factor by which each rate falls below the one before (the first, below the greatest
/// allowed). So equal rates and unused exits, where most maxima lie, are simple bounds.
class CoxianOptimiser {
 public:
  CoxianOptimiser(const Likelihood& likelihood, double accuracy, double greatest_rate)
      : terms_(likelihood, accuracy),
        events_(likelihood.events[0]),
        greatest_rate_(greatest_rate) {}

  /// The `value_tolerance` of the options is in log-likelihood.
  [[nodiscard]] CoxianMaximum maximise(const CoxianForm& start, MinimiseOptions options) {
    const Index order = start.order();
    Vector<> rates_before(order), x(2 * order);
    rates_before << greatest_rate_, start.rates.head(order - 1);
    x << rates_before.cwiseQuotient(start.rates).array().log(), start.weights;
    options.lower = Vector<>::Zero(2 * order);
    options.value_tolerance /= events_;
    const Minimum minimum = minimise(
        [this](const Vector<>& at, Vector<>& gradient) { return loss(at, gradient); }, x, options);
    move_to(minimum.x);
    return {form_, terms_(form_), minimum.converged};
  }

 private:
  /// A slower phase would do nothing within the times seen, which are at most 1.
  static constexpr double least_rate = 1e-9;

  /// Returns the sum of the weights before they are rescaled.
  double move_to(const Vector<>& x) {
    const Index order = x.size() / 2;
    form_.rates.resize(order);
    double rate = greatest_rate_;
    for (Index j = 0; j < order; ++j)
      form_.rates[j] = rate = std::max(rate * std::exp(-std::max(x[j], 0.0)), least_rate);
    form_.weights = x.tail(order).cwiseMax(0.0);
    const double total = form_.weights.sum();
    form_.weights /= total;
    return total;
  }

  /// (total - 1)^2 / 2 - log L / events, whose first part holds the weights' sum at 1. Variable j
  /// lowers the log of every rate from j on, and a weight v gives w = v / total.
  double loss(const Vector<>& x, Vector<>& gradient) {
    const double total = move_to(x);
    const double value = total > 0 && x.allFinite() ? terms_(form_, &gradient_) : undefined;
    if (!std::isfinite(value)) return infinity;
    if (const Index order = form_.order(); gradient.size() > 0) {
      double later = 0.0;
      for (Index j = order - 1; j >= 0; --j) gradient[j] = (later += gradient_.rates[j]) / events_;
      gradient.tail(order) =
          (gradient_.weights.dot(form_.weights) - gradient_.weights.array()) / (total * events_) +
          (total - 1);
    }
    return (total - 1) * (total - 1) / 2 - value / events_;
  }

  CoxianLikelihood terms_;
  double events_;
  double greatest_rate_;
  CoxianForm form_;
  CoxianForm gradient_;
};

}  // namespace sojourn::detail
