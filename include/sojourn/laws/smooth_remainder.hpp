#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/smooth_density.hpp>

namespace sojourn::detail {

/// The law of T - elapsed given T > elapsed, for a family that does not hold that law itself.
template <SmoothLaw L>
class SmoothRemainder {
 public:
  using Real = RealOf<L>;

  SmoothRemainder(L law, const Real& elapsed)
      : law_(std::move(law)), elapsed_(elapsed), spent_(law_.at(elapsed).cumulative_hazard) {
    require(spent_ < endless<Real>(), "no stay under this law lasts for ", elapsed);
  }

  [[nodiscard]] Real mean() const { return moment(1); }
  [[nodiscard]] Real variance() const { return moment(2) - mean() * mean(); }

  /// The integral of x^order f(x) is that function's transform at 0.
  [[nodiscard]] Real moment(int order) const {
    using std::log;
    SmoothDensity<Real> weighted = smooth_density(law_, elapsed_);
    weighted.log_density = [order, log_unit = Real(log(weighted.unit)),
                            plain = weighted.log_density](const Complex<Real>& y) {
      return plain(y) + Real(order) * (y + log_unit);
    };
    return RayQuadrature<Real>(weighted, {}).transforms().front().value.real();
  }

  /// The cumulative hazard rises by an exponential amount before the stay ends.
  [[nodiscard]] Real sample(Random& random) const {
    using std::exp, std::expm1;
    const Evaluator<Real> at = [this](const Real& t) -> LawValues<Real> {
      const Real rise = std::max<Real>(law_.at(elapsed_ + t).cumulative_hazard - spent_, 0);
      return {.cdf = -expm1(-rise), .pending = exp(-rise)};
    };
    const Real p = random.uniform();
    return search_quantile<Real>(at, p, 1 - p, law_.typical_time());
  }

  [[nodiscard]] std::vector<Transform<Real>> laplace_along(const BromwichLine<Real>& line) const {
    return smooth_transforms(law_, elapsed_, line);
  }

  [[nodiscard]] Peakedness<Real> peakedness() const { return sojourn::peakedness(law_); }
  [[nodiscard]] SmoothRemainder after(const Real& more) const { return {law_, elapsed_ + more}; }

 private:
  L law_;
  Real elapsed_;
  Real spent_;  ///< The cumulative hazard so far.
};

}  // namespace sojourn::detail
