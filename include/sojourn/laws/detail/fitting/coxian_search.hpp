#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/optimise.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/condense.hpp>
#include <sojourn/laws/detail/fitting/coxian_form.hpp>
#include <sojourn/laws/detail/fitting/coxian_optimiser.hpp>
#include <sojourn/laws/detail/fitting/order_search.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

namespace sojourn::detail {

struct CoxianTuning {
  /// Up to this order fits are cheap and their maxima far apart, so several are carried forward.
  static constexpr Index thorough_to = 6;
  static constexpr std::size_t thorough_parents = 3;
  /// SLSQP finds higher maxima than L-BFGS, but past this order its work outweighs the
  /// likelihood's.
  static constexpr Index most_low_order = 10;
  /// There every start first has a few evaluations, and only the best go on.
  static constexpr int trial_evaluations = 10;
  static constexpr std::size_t starts_after_trial = 4;

  /// The starts are compared on terms condensed to this width over the root of the sharpest Erlang
  /// shape in play, and the best is finished on terms three times as fine.
  static constexpr double width_at_shape_1 = 1.6;
  static constexpr double greatest_width = 0.7;
  static constexpr double rough_accuracy = 1e-6;  ///< Of each term, in comparing starts.
  static constexpr double fine_accuracy = 1e-11;
  /// In log-likelihood: two maxima this close are one.
  static constexpr double same_maximum = 2e-3;
  /// For each event: a larger error shows that the search has gained by the errors of condensing.
  static constexpr double condensing_error = 1e-4;

  /// Starts for a new phase: so many times faster than the first, or slower than the last with a
  /// little weight, or between rates that differ by a factor, or before an exit that is in use.
  static constexpr double faster = 3, much_faster = 30, slower = 3, slower_weight = 0.01;
  static constexpr double distinct_rates = 1.2;
  static constexpr double weight_in_use = 1e-6;

  [[nodiscard]] static MinimiseOptions rough(Index order) {
    if (order > most_low_order)
      return {.algorithm = Algorithm::lbfgs,
              .value_tolerance = 1e-3,
              .max_evaluations = 60,
              .restarts = 0};
    return {.value_tolerance = order <= thorough_to ? 1e-4 : 1e-3,
            .max_evaluations = 1000,
            .restarts = 0};
  }
  [[nodiscard]] static MinimiseOptions fine(Index order) {
    return {.algorithm = rough(order).algorithm,
            .value_tolerance = order > most_low_order ? 1e-5 : 1e-6,
            .max_evaluations = 3000};
  }
};

/// Repeats phase `last`, and hastens it and those from `first` on so that their mean stays the
/// same.
[[nodiscard]] inline CoxianForm sharpened(const CoxianForm& form, Index first, Index last) {
  const Index order = form.order(), count = last - first + 1;
  const double mean = form.rates.segment(first, count).cwiseInverse().sum();
  CoxianForm longer{Vector<>(order + 1), Vector<>(order + 1)};
  longer.rates << form.rates.head(last + 1), form.rates.tail(order - last);
  longer.rates.segment(first, count + 1) *= 1 + 1 / (form.rates[last] * mean);
  std::ranges::sort(longer.rates, std::greater<>());
  longer.weights << form.weights.head(last), 0.0, form.weights.tail(order - last);
  return longer;
}

/// Adds the starts that put one more phase first, last, between two rates or before an exit.
inline void add_longer_forms(const CoxianForm& form, std::vector<CoxianForm>& starts) {
  using Tuning = CoxianTuning;
  const Index order = form.order();
  for (const double factor : {Tuning::faster, Tuning::much_faster})
    starts.push_back(with_phase(form, factor * form.rates[0]));
  starts.push_back(with_phase(form, form.rates[order - 1] / Tuning::slower));
  starts.back().weights[order] = Tuning::slower_weight;
  for (Index j = 0, first = 0; j < order; ++j) {
    if (j > 0 && form.rates[j - 1] > Tuning::distinct_rates * form.rates[j])
      starts.push_back(with_phase(form, std::sqrt(form.rates[j - 1] * form.rates[j])));
    if (form.weights[j] > Tuning::weight_in_use)
      starts.push_back(sharpened(form, std::exchange(first, j + 1), j));
  }
}

/// Equal rates and equal weights, with this mean.
[[nodiscard]] inline CoxianForm even_form(Index order, double mean) {
  const auto phases = static_cast<double>(order);
  return {Vector<>::Constant(order, (phases + 1) / (2 * mean)),
          Vector<>::Constant(order, 1 / phases)};
}

/// The greatest mean^2 / variance of the time to the end of a phase.
[[nodiscard]] inline double sharpest_shape(const CoxianForm& form) {
  double mean = 0.0, variance = 0.0, sharpest = 1.0;
  for (const double rate : form.rates) {
    mean += 1 / rate;
    variance += 1 / (rate * rate);
    sharpest = std::max(sharpest, mean * mean / variance);
  }
  return sharpest;
}

/// Fits Coxian laws of 1, 2, 3.. phases. The likelihood has many maxima, and the best of one order
/// is nearly always next to a good one of the order below, so each order grows from those.
class CoxianSearch {
 public:
  explicit CoxianSearch(const Likelihood& likelihood)
      : likelihood_(condensed(likelihood, scoring_width)),
        scorer_(likelihood_),
        greatest_rate_(2 * most_fitted_phases / likelihood_.shortest) {}

  /// The best law with one more phase than the last. Its likelihood is never lower.
  const CoxianMaximum& next() {
    const Index order = best_.form.order() + 1;
    const double shape = order > Tuning::most_low_order ? sharpest_shape(best_.form) + 1
                                                        : static_cast<double>(order);
    const double width =
        std::min(Tuning::greatest_width, Tuning::width_at_shape_1 / std::sqrt(shape));
    parents_ = best_rough_maxima(order, width);
    CoxianMaximum found = finish(parents_.front(), width / 3);
    if (order == 1 || found.log_likelihood > best_.log_likelihood + least_order_gain) {
      best_ = std::move(found);
    } else {
      best_.form = with_phase(best_.form, best_.form.rates[0]);
    }
    require<NoEstimate>(std::isfinite(best_.log_likelihood),
                        "no Coxian law was found that gives these times a likelihood above 0");
    parents_.front() = best_.form;
    if (order == 1) guard_ties();
    return best_;
  }

 private:
  using Tuning = CoxianTuning;

  [[nodiscard]] std::vector<CoxianForm> best_rough_maxima(Index order, double width) const {
    std::vector<CoxianForm> forms;
    for (const CoxianForm& parent : parents_) add_longer_forms(parent, forms);
    if (order <= Tuning::thorough_to) forms.push_back(even_form(order, rough_mean()));

    CoxianOptimiser optimiser(condensed(likelihood_, width), Tuning::rough_accuracy,
                              greatest_rate_);
    if (order > Tuning::most_low_order && forms.size() > 2 * Tuning::starts_after_trial) {
      MinimiseOptions trial = Tuning::rough(order);
      trial.max_evaluations = Tuning::trial_evaluations;
      forms = best_distinct(optimiser, forms, trial, Tuning::starts_after_trial);
    }
    return best_distinct(optimiser, forms, Tuning::rough(order),
                         order < Tuning::thorough_to ? Tuning::thorough_parents : 1);
  }

  /// The highest maxima from these starts that differ, up to `count` of them.
  [[nodiscard]] static std::vector<CoxianForm> best_distinct(CoxianOptimiser& optimiser,
                                                             const std::vector<CoxianForm>& starts,
                                                             const MinimiseOptions& options,
                                                             std::size_t count) {
    std::vector<CoxianMaximum> maxima;
    maxima.reserve(starts.size());
    for (const CoxianForm& start : starts) maxima.push_back(optimiser.maximise(start, options));
    std::vector<CoxianForm> best;
    while (best.size() < count && !maxima.empty()) {
      const auto highest = std::ranges::max_element(maxima, {}, &CoxianMaximum::log_likelihood);
      best.push_back(highest->form);
      std::erase_if(maxima, [top = highest->log_likelihood](const CoxianMaximum& other) {
        return !(other.log_likelihood < top - Tuning::same_maximum);
      });
    }
    return best;
  }

  /// The maximum near `start`, scored on the finest terms. If they disagree with those that were
  /// searched, the search is repeated on them.
  [[nodiscard]] CoxianMaximum finish(const CoxianForm& start, double width) {
    const auto maximum_on = [&](const Likelihood& terms) {
      return CoxianOptimiser(terms, Tuning::fine_accuracy, greatest_rate_)
          .maximise(start, Tuning::fine(start.order()));
    };
    CoxianMaximum found = maximum_on(condensed(likelihood_, width));
    const double error = std::abs(scorer_(found.form) - found.log_likelihood);
    if (!(error < Tuning::condensing_error * likelihood_.events[0]))
      found = maximum_on(likelihood_);
    found.log_likelihood = scorer_(found.form);
    return found;
  }

  /// Time at risk over events: without intervals, the mean of the best exponential law.
  [[nodiscard]] double rough_mean() const {
    return std::max(time_at_risk(likelihood_) / likelihood_.events[0], 1 / greatest_rate_);
  }

  /// Phases of rate r that take t on average spread over sqrt(t / r) or more. Keeping that to half
  /// the gap between recorded times stops them from gaining by a spike on a tie.
  void guard_ties() {
    if (!likelihood_.has_exact_events(0)) return;
    const double limit = 4 * likelihood_.shortest / std::pow(likelihood_.resolution, 2);
    greatest_rate_ = std::max(std::min(greatest_rate_, limit), best_.form.rates[0]);
  }

  Likelihood likelihood_;
  CoxianLikelihood scorer_;
  double greatest_rate_;
  CoxianMaximum best_;
  std::vector<CoxianForm> parents_;
};

}  // namespace sojourn::detail
