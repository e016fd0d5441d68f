#pragma once
#include <algorithm>
#include <cmath>

#include <sojourn/core/optimise.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/coxian_likelihood.hpp>
#include <sojourn/laws/likelihood.hpp>

namespace sojourn::detail {

/// SLSQP finds higher maxima than L-BFGS, but past this order its own
/// work outweighs the likelihood's.
inline constexpr Index most_low_order = 10;

struct CoxianPeak {
  CoxianForm form{};
  double score = -infinity;  ///< The log-likelihood of the terms that were climbed.
  bool converged = false;
};

/// Local maxima of the likelihood, by a quasi-Newton method. The variables are the weights, and the
/// log of the factor by which each rate falls below the one before (the first, below the greatest
/// allowed). So equal rates and unused exits, where most maxima lie, are simple bounds.
class CoxianClimber {
 public:
  CoxianClimber(const Likelihood& likelihood, double greatest_rate)
      : data_(likelihood), events_(likelihood.events[0]), greatest_rate_(greatest_rate) {}

  /// Stops when a step gains less log-likelihood than `tolerance`.
  [[nodiscard]] CoxianPeak climb(const CoxianForm& start, double tolerance, int evaluations) {
    const Index order = start.order();
    Vector<> x(2 * order);
    for (Index j = 0; j < order; ++j)
      x[j] = std::log((j == 0 ? greatest_rate_ : start.rates[j - 1]) / start.rates[j]);
    x.tail(order) = start.weights;
    const Minimum minimum =
        minimise([this](const Vector<>& at, Vector<>& gradient) { return loss(at, gradient); }, x,
                 {.algorithm = order <= most_low_order ? Algorithm::slsqp : Algorithm::lbfgs,
                  .lower = Vector<>::Zero(2 * order),
                  .value_tolerance = tolerance / events_,
                  .max_evaluations = evaluations});
    move_to(minimum.x);
    return {form_, data_(form_), minimum.converged};
  }

 private:
  /// A slower phase would do nothing within the times seen, which are at most 1.
  static constexpr double least_rate = 1e-9;
  static constexpr double out_of_range = 1e6;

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

  /// Minus the log-likelihood for each event, and a penalty that holds the weights' sum at 1.
  double loss(const Vector<>& x, Vector<>& gradient) {
    const double total = move_to(x);
    const double value = total > 0 && x.allFinite() ? data_(form_, &slopes_) : undefined;
    if (!std::isfinite(value)) return out_of_range;
    const Index order = form_.order();
    const double mean_slope = slopes_.weights.dot(form_.weights);
    double later = 0.0;
    for (Index j = order - 1; j >= 0 && gradient.size() > 0; --j) {
      gradient[j] = (later += slopes_.rates[j]) / events_;
      gradient[order + j] = (mean_slope - slopes_.weights[j]) / (total * events_) + total - 1;
    }
    return (total - 1) * (total - 1) / 2 - value / events_;
  }

  CoxianLikelihood data_;
  double events_;
  double greatest_rate_;
  CoxianForm form_;
  CoxianForm slopes_;
};

}  // namespace sojourn::detail
