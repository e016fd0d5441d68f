#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/exp_remainders.hpp>
#include <sojourn/laws/law_family.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

namespace sojourn::detail {

/// A log-likelihood and its gradient.
struct Score {
  double value = -infinity;
  Vector<> gradient{};
};

/// A likelihood's terms as a function of hazards:
///     sum over events of       weight log h(t)
///   + sum over intervals of    weight log(1 - exp(-(H(upper) - H(t))))
///   - sum over spans of time of (the weight at risk) (H(to) - H(from)).
/// Late entry only alters the weight at risk. So the hazard before an entry, which may be huge, is
/// never added and taken off again.
class HazardLikelihood {
 public:
  explicit HazardLikelihood(const Likelihood& likelihood) : times_(Array<>()) {
    std::vector<double> times;
    const auto place_of = [&](double time) {
      if (time > 0) times.push_back(time);
      return time > 0 ? std::ssize(times) - 1 : origin;
    };
    for (const Terms& terms : likelihood.terms) {
      for (std::size_t i = 0; i < terms.time.size(); ++i) {
        const Index place = place_of(terms.time[i]);
        if (place != origin) at_risk_.push_back({origin, place, terms.weight[i]});
        if (terms.kind == Terms::Kind::event) events_.emplace_back(place, terms.weight[i]);
        if (terms.kind == Terms::Kind::interval)
          intervals_.push_back({place, place_of(terms.upper[i]), terms.weight[i]});
      }
    }
    times_ = HazardTimes(Eigen::Map<const Array<>>(times.data(), std::ssize(times)));
    if (std::ranges::any_of(at_risk_, [](const Span& span) { return span.weight < 0; }))
      split_at_every_time(likelihood.observations);
  }

  /// Where the hazards are needed.
  [[nodiscard]] const HazardTimes& times() const { return times_; }

  /// The value is minus infinity if it or its gradient is out of range.
  [[nodiscard]] Score operator()(const Hazards& at) const {
    // The value's derivatives in log h and in H at each time, which the chain rule then combines.
    Slopes slopes{Vector<>::Zero(times_.size()), Vector<>::Zero(times_.size())};
    double value = 0.0;
    for (const auto& [place, weight] : events_) {
      value += weight * at.log_hazard[place];
      slopes.log_hazard[place] += weight;
    }
    for (const Span& span : at_risk_) {
      value -= span.weight * rise(at, span);
      add_rise_slopes(at, span, -span.weight, slopes);
    }
    for (const Span& span : intervals_) {
      const double chance = -std::expm1(-rise(at, span));
      value += span.weight * std::log(chance);
      add_rise_slopes(at, span, span.weight * (1 - chance) / chance, slopes);
    }
    Vector<> gradient = chain(at.log_hazard_gradient, slopes.log_hazard) +
                        chain(at.cumulative_gradient, slopes.cumulative);
    if (!std::isfinite(value) || !gradient.allFinite()) value = -infinity;
    return {value, std::move(gradient)};
  }

 private:
  static constexpr Index origin = -1;  ///< The place of time 0, where H = 0.

  /// From one of `times()` to a later one.
  struct Span {
    Index from;
    Index to;
    double weight;
  };

  struct Slopes {
    Vector<> log_hazard;
    Vector<> cumulative;
  };

  /// A time whose slope is 0 does not count, though its hazard may have overflowed.
  [[nodiscard]] static Vector<> chain(const Matrix<>& gradients, const Vector<>& slopes) {
    Vector<> sum(gradients.cols());
    for (Index j = 0; j < sum.size(); ++j)
      sum[j] = (slopes.array() == 0).select(0.0, slopes.array() * gradients.col(j).array()).sum();
    return sum;
  }

  /// Turns spans from 0, negative for entries, into spans between neighbouring times.
  void split_at_every_time(double total_weight) {
    std::ranges::sort(at_risk_, std::greater<>(),
                      [&](const Span& span) { return times_.values()[span.to]; });
    double weight = 0.0;
    for (std::size_t i = 0; i < at_risk_.size(); ++i) {
      weight += at_risk_[i].weight;
      if (std::abs(weight) < 1e-13 * total_weight) weight = 0.0;  // an empty risk set, but rounded
      at_risk_[i] = {i + 1 < at_risk_.size() ? at_risk_[i + 1].to : origin, at_risk_[i].to, weight};
    }
    std::erase_if(at_risk_, [](const Span& span) { return span.weight == 0; });
  }

  /// Whether H(to) - H(from) would lose more than six digits of a large H.
  [[nodiscard]] static bool cancels(const Hazards& at, const Span& span) {
    return span.from != origin &&
           at.cumulative[span.from] > std::max(100.0, (1 - 1e-6) * at.cumulative[span.to]);
  }

  /// H(to) - H(from). Where that cancels, log h is taken as linear in t and integrated.
  [[nodiscard]] double rise(const Hazards& at, const Span& span) const {
    if (!cancels(at, span))
      return at.cumulative[span.to] - (span.from == origin ? 0.0 : at.cumulative[span.from]);
    return flat_rise(at, span) * exprel(at.log_hazard[span.to] - at.log_hazard[span.from]);
  }

  /// The rise if the hazard stayed as it starts.
  [[nodiscard]] double flat_rise(const Hazards& at, const Span& span) const {
    return (times_.values()[span.to] - times_.values()[span.from]) *
           std::exp(at.log_hazard[span.from]);
  }

  void add_rise_slopes(const Hazards& at, const Span& span, double factor, Slopes& slopes) const {
    if (cancels(at, span)) {
      const double of_end =
          flat_rise(at, span) * exprel_slope(at.log_hazard[span.to] - at.log_hazard[span.from]);
      slopes.log_hazard[span.to] += factor * of_end;
      slopes.log_hazard[span.from] += factor * (rise(at, span) - of_end);
      return;
    }
    slopes.cumulative[span.to] += factor;
    if (span.from != origin) slopes.cumulative[span.from] -= factor;
  }

  HazardTimes times_;
  std::vector<std::pair<Index, double>> events_;  ///< The place of each, and its weight.
  std::vector<Span> at_risk_;
  std::vector<Span> intervals_;
};

}  // namespace sojourn::detail
