#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/detail/inversion/ray_quadrature.hpp>
#include <sojourn/laws/detail/quantile_search.hpp>
#include <sojourn/laws/law.hpp>

namespace sojourn::detail {

/// The law of T - elapsed given T > elapsed, for a `SmoothLaw`, whose family does not hold it.
template <SmoothLaw L>
class SmoothRemainder {
 public:
  using Real = RealOf<L>;

  SmoothRemainder(L law, const Real& elapsed)
      : law_(std::move(law)), elapsed_(elapsed), spent_(law_.at(elapsed).cumulative_hazard) {
    require(spent_ < endless<Real>(), "no stay under this law lasts for ", elapsed);
  }

  [[nodiscard]] Real mean() const { return moment(1); }
  [[nodiscard]] Real variance() const {
    const Real square = moment(2);
    return square < endless<Real>() ? Real(square - mean() * mean()) : square;
  }
  /// A tail too heavy for a moment stays so.
  [[nodiscard]] Real moment(int order) const {
    if constexpr (requires { law_.has_moment(order); })
      if (!law_.has_moment(order)) return endless<Real>();
    return smooth_moment(law_, order, elapsed_);
  }

  /// The cumulative hazard rises by an exponential amount before the stay ends.
  [[nodiscard]] Real sample(Random& random) const {
    using std::exp, std::expm1;
    const Evaluator<Real> at = [this](const Real& t) -> LawValues<Real> {
      const Real rise = std::max<Real>(law_.at(elapsed_ + t).cumulative_hazard - spent_, 0);
      return {.cdf = -expm1(-rise), .pending = exp(-rise)};
    };
    const Real p = random.uniform();
    const SmoothDensity<L> density(law_, elapsed_);
    return search_quantile<Real>(at, p, 1 - p, density.unit * exp(density.centre));
  }

  [[nodiscard]] std::vector<Transform<Real>> laplace_along(const BromwichLine<Real>& line) const {
    return smooth_transforms(law_, line, elapsed_);
  }

  [[nodiscard]] Peakedness<Real> peakedness() const { return sojourn::peakedness(law_); }
  [[nodiscard]] SmoothRemainder after(const Real& more) const { return {law_, elapsed_ + more}; }

 private:
  L law_;
  Real elapsed_;
  Real spent_;  ///< The cumulative hazard so far.
};

}  // namespace sojourn::detail
