#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/detail/inversion/ray_quadrature.hpp>
#include <sojourn/laws/detail/law_model.hpp>

namespace sojourn::detail {

/// The law of T - elapsed given T > elapsed, for a `SmoothLaw`, whose family does not hold it.
template <RealNumber Real>
class SmoothRemainder {
 public:
  SmoothRemainder(typename LawModel<Real>::Pointer law, const Real& elapsed)
      : law_(std::move(law)), elapsed_(elapsed), spent_(law_->at(elapsed).cumulative_hazard) {
    require(spent_ < endless<Real>(), "no stay under this law lasts for ", elapsed);
    density_ = law_->density_after(elapsed);
  }

  [[nodiscard]] Real mean() const { return moment(1); }
  [[nodiscard]] Real variance() const { return moment(2) - mean() * mean(); }
  [[nodiscard]] Real moment(int order) const { return smooth_moment(density_, order); }

  /// The cumulative hazard rises by an exponential amount before the stay ends.
  [[nodiscard]] Real sample(Random& random) const {
    using std::exp, std::expm1;
    const Evaluator<Real> at = [this](const Real& t) -> LawValues<Real> {
      const Real rise = std::max<Real>(law_->at(elapsed_ + t).cumulative_hazard - spent_, 0);
      return {.cdf = -expm1(-rise), .pending = exp(-rise)};
    };
    const Real p = random.uniform();
    return search_quantile<Real>(at, p, 1 - p, density_.unit * exp(density_.centre));
  }

  [[nodiscard]] std::vector<Transform<Real>> laplace_along(const BromwichLine<Real>& line) const {
    return smooth_transforms(density_, line);
  }

  [[nodiscard]] Peakedness<Real> peakedness() const { return law_->peakedness(); }
  [[nodiscard]] SmoothRemainder after(const Real& more) const { return {law_, elapsed_ + more}; }

 private:
  typename LawModel<Real>::Pointer law_;
  Real elapsed_;
  Real spent_;  ///< The cumulative hazard so far.
  SmoothDensity<Real> density_;
};

}  // namespace sojourn::detail
