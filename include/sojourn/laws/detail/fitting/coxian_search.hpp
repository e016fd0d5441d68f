#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/condense.hpp>
#include <sojourn/laws/detail/fitting/coxian_climb.hpp>
#include <sojourn/laws/detail/fitting/order_search.hpp>
#include <sojourn/laws/likelihood.hpp>

namespace sojourn::detail {

/// The same law with one more phase. An exponential wait of rate r is one of any faster rate m,
/// followed with probability 1 - r / m by another of rate r.
[[nodiscard]] inline CoxianForm with_phase(const CoxianForm& form, double rate) {
  const Index order = form.order();
  CoxianForm longer{Vector<>::Constant(order + 1, rate), Vector<>::Zero(order + 1)};
  for (Index j = 0; j < order; ++j) {
    const double share = std::min(form.rates[j] / rate, 1.0);
    longer.rates[form.rates[j] > rate ? j : j + 1] = form.rates[j];
    longer.weights[j] += share * form.weights[j];
    longer.weights[j + 1] += (1 - share) * form.weights[j];
  }
  return longer;
}

/// Repeats phase `last`, and hastens it and those from `first` on so that their
/// mean stays the same.
[[nodiscard]] inline CoxianForm sharpened(const CoxianForm& form, Index first, Index last) {
  const Index order = form.order();
  double mean = 0.0;
  for (Index j = first; j <= last; ++j) mean += 1 / form.rates[j];
  CoxianForm longer{Vector<>(order + 1), Vector<>(order + 1)};
  for (Index j = 0; j <= order; ++j) {
    const Index source = j <= last ? j : j - 1;
    const bool hastened = source >= first && source <= last;
    longer.rates[j] = form.rates[source] * (hastened ? 1 + 1 / (form.rates[last] * mean) : 1.0);
    longer.weights[j] = j == last ? 0.0 : form.weights[source];
  }
  std::sort(longer.rates.data(), longer.rates.data() + order + 1, std::greater<>());
  return longer;
}

/// Adds the starts that put one more phase first, last, between two rates or before an exit.
inline void add_longer_forms(const CoxianForm& form, std::vector<CoxianForm>& starts) {
  const Index order = form.order();
  for (const double factor : {3.0, 30.0})
    starts.push_back(with_phase(form, factor * form.rates[0]));
  CoxianForm& slower = starts.emplace_back(with_phase(form, form.rates[order - 1] / 3));
  slower.weights[order] = 0.01;
  for (Index j = 0, first = 0; j < order; ++j) {
    if (j > 0 && form.rates[j - 1] > 1.2 * form.rates[j])
      starts.push_back(with_phase(form, std::sqrt(form.rates[j - 1] * form.rates[j])));
    if (form.weights[j] > 1e-6) starts.push_back(sharpened(form, std::exchange(first, j + 1), j));
  }
}

/// Equal rates and equal weights, with this mean.
[[nodiscard]] inline CoxianForm even_form(Index order, double mean) {
  const auto phases = static_cast<double>(order);
  return {Vector<>::Constant(order, (phases + 1) / (2 * mean)),
          Vector<>::Constant(order, 1 / phases)};
}

/// Fits Coxian laws of 1, 2, 3.. phases. The likelihood has many maxima, and the best of one order
/// is nearly always next to a good one of the order below, so each order grows from those.
class CoxianSearch {
 public:
  explicit CoxianSearch(const Likelihood& likelihood)
      : likelihood_(condensed(likelihood, scoring_width)),
        scorer_(likelihood_),
        greatest_rate_(2 * most_fitted_phases / likelihood_.shortest) {}

  /// The best law with one more phase than the last. Its score is never lower.
  const CoxianPeak& next() {
    const Index order = best_.form.order() + 1;
    const bool is_high = order > most_low_order;
    const double width = std::min(0.7, 1.6 / std::sqrt(static_cast<double>(order)));
    CoxianClimber coarse(condensed(likelihood_, width), greatest_rate_);
    std::vector<CoxianPeak> peaks;
    for (const CoxianForm& start : starts(order))
      peaks.push_back(coarse.climb(start, order <= thorough_to ? 1e-4 : 1e-3, is_high ? 60 : 1000));
    keep_parents(std::move(peaks), order < thorough_to ? 3 : 1);

    CoxianClimber fine(condensed(likelihood_, width / 3), greatest_rate_);
    CoxianPeak peak = fine.climb(parents_.front(), is_high ? 1e-5 : 1e-6, 3000);
    peak.score = scorer_(peak.form);
    if (order == 1 || peak.score > best_.score + least_order_gain) {
      best_ = std::move(peak);
    } else {
      best_.form = with_phase(best_.form, best_.form.rates[0]);
    }
    parents_.front() = best_.form;
    if (order == 1) guard_ties();
    return best_;
  }

 private:
  /// Up to this order fits are cheap and their maxima far apart, so more starts are tried.
  static constexpr Index thorough_to = 6;

  [[nodiscard]] std::vector<CoxianForm> starts(Index order) const {
    std::vector<CoxianForm> forms;
    for (const CoxianForm& parent : parents_) add_longer_forms(parent, forms);
    if (order <= thorough_to) forms.push_back(even_form(order, rough_mean()));
    return forms;
  }

  /// Keeps the highest peaks that differ.
  void keep_parents(std::vector<CoxianPeak> peaks, std::size_t count) {
    parents_.clear();
    while (parents_.size() < count && !peaks.empty()) {
      const CoxianPeak& highest = *std::ranges::max_element(peaks, {}, &CoxianPeak::score);
      parents_.push_back(highest.form);
      std::erase_if(peaks, [top = highest.score](const CoxianPeak& peak) {
        return !(peak.score < top - 2e-3);
      });
    }
  }

  /// Time at risk over events: without intervals, the mean of the best exponential law.
  [[nodiscard]] double rough_mean() const {
    double exposure = 0.0;
    for (const Terms& terms : likelihood_.terms)
      for (std::size_t i = 0; i < terms.time.size(); ++i)
        exposure += terms.weight[i] *
                    (terms.time[i] + (terms.upper.empty() ? terms.time : terms.upper)[i]) / 2;
    return std::max(exposure / likelihood_.events[0], 1 / greatest_rate_);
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
  CoxianPeak best_;
  std::vector<CoxianForm> parents_;
};

}  // namespace sojourn::detail
