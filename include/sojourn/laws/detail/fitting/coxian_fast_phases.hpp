#pragma once
#include <span>
#include <vector>

#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/coxian_phases.hpp>

namespace sojourn::detail {

/// A `SeriesOfPhases` behind fast phases that every walk has long since left. They only delay the
/// rest, whose generator is Q, so they need no squarings. A delay of rate m turns p into
///     q = p E exp(-Q delay) = m p (m I + Q)^-1,
/// which is exact but for terms in exp(-m t).
class DelayedSeries {
 public:
  explicit DelayedSeries(double accuracy = 0.0) : series_(accuracy) {}

  /// Each fast rate must be well above all of the others.
  void set_rates(const Eigen::Ref<const Vector<>>& fast, const Eigen::Ref<const Vector<>>& rest) {
    fast_ = fast;
    rates_ = rest;
    series_.set_rates(rest);
    rows_.resize(to_size(fast.size() * rest.size()));
  }

  /// As in `SeriesOfPhases`, for the phases behind the fast ones. For each delay in turn,
  ///     q[j] = (m p[j] - r[j - 1] q[j - 1]) / (m - r[j]).
  std::span<const Lanes> occupation(const Lanes& times, const Lanes& lift) {
    std::span<const Lanes> p = series_.occupation(times, lift);
    for (Index k = 0; k < fast_.size(); ++k) {
      const std::span<Lanes> q = row(k);
      Lanes inflow = Lanes::Zero();
      for (std::size_t j = 0; const double rate : rates_) {
        q[j] = (p[j] * fast_[k] - inflow) * (1 / (fast_[k] - rate));
        inflow = q[j++] * rate;
      }
      p = q;
    }
    return p;
  }

  /// As in `SeriesOfPhases`, with the fast phases first in `gradient`. For each delay,
  ///     y[j] = (q'[j] - r[j] y[j + 1]) / (m - r[j]),    p'[j] = m y[j],
  ///     (log r[j])' = r[j] q[j] (y[j] - y[j + 1]).
  /// Only the ratios of the rates matter, so (log m)' is minus the sum of those.
  void add_gradient(Lanes* adjoint, Lanes* gradient) {
    Lanes* const of_rest = gradient + fast_.size();
    for (Index k = fast_.size() - 1; k >= 0; --k) {
      Lanes next = Lanes::Zero();
      for (Index j = rates_.size() - 1; j >= 0; --j) {
        const Lanes y = (adjoint[j] - next * rates_[j]) * (1 / (fast_[k] - rates_[j]));
        const Lanes of_rate = row(k)[to_size(j)] * rates_[j] * (y - next);
        of_rest[j] += of_rate;
        gradient[k] -= of_rate;
        adjoint[j] = y * fast_[k];
        next = y;
      }
    }
    series_.add_gradient(adjoint, of_rest);
  }

 private:
  /// q after the delays up to the k-th.
  std::span<Lanes> row(Index k) {
    return std::span(rows_).subspan(to_size(k * rates_.size()), to_size(rates_.size()));
  }

  Vector<> fast_;
  Vector<> rates_;
  SeriesOfPhases series_;
  std::vector<Lanes> rows_;
};

}  // namespace sojourn::detail
