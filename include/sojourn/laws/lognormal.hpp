#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <type_traits>
#include <vector>

#include <boost/math/constants/constants.hpp>
#include <boost/math/special_functions/erf.hpp>

#include <sojourn/core/math_policy.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/detail/gamma_functions.hpp>
#include <sojourn/laws/detail/inversion/ray_quadrature.hpp>
#include <sojourn/laws/detail/log_gamma.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/law_family.hpp>

namespace sojourn {

/// The law of a time whose logarithm is normal, with mean `mu` and standard deviation `sigma`.
template <RealNumber Real = double>
class Lognormal {
 public:
  Lognormal(const std::type_identity_t<Real>& mu, const std::type_identity_t<Real>& sigma)
      : mu_(mu), sigma_(sigma) {
    require(mu >= -500 && mu <= 500, "a lognormal law's mu must be from -500 to 500, not ", mu);
    detail::require_positive(sigma, "a lognormal law's sigma");
    require<LimitError>(sigma >= Real(1e-4) && sigma <= 20,
                        "a lognormal law's sigma is limited to between 0.0001 and 20, not ", sigma);
  }

  [[nodiscard]] const Real& mu() const { return mu_; }
  [[nodiscard]] const Real& sigma() const { return sigma_; }

  [[nodiscard]] LawValues<Real> at(const Real& t) const {
    using std::exp, std::log;
    if (t == 0) return {.pending = 1};
    const Real z = score(t);
    const Real half_square = z * z / 2;
    const Real height = boost::math::constants::one_div_root_two_pi<Real>() / sigma_;
    const Real upper = normal_cdf(-z);
    if (upper > detail::near_underflow<Real>())
      return detail::law_values<Real>(normal_cdf(z), upper, height * exp(-half_square) / t);
    // The normal tail is half that of a gamma law of shape 1/2, at z^2 / 2.
    const Real mills_ratio = detail::gamma_tail_ratio(Real(0.5), half_square) / z;
    return detail::law_values<Real>(1, mills_ratio * sigma_, 1 / t, log(height) - half_square);
  }

  [[nodiscard]] Real mean() const { return moment(1); }
  [[nodiscard]] Real variance() const {
    using std::expm1;
    return mean() * mean() * expm1(sigma_ * sigma_);
  }
  [[nodiscard]] Real moment(int order) const {
    using std::exp;
    return exp(order * (mu_ + order * sigma_ * sigma_ / 2));
  }

  [[nodiscard]] Real restricted_mean(const Real& horizon) const {
    const Real z = score(horizon);
    return horizon * normal_cdf(-z) + mean() * normal_cdf(z - sigma_);
  }

  [[nodiscard]] Real sample(Random& random) const {
    using std::exp;
    return exp(mu_ + sigma_ * random.normal());
  }

  [[nodiscard]] std::vector<Transform<Real>> laplace_along(const BromwichLine<Real>& line) const {
    return detail::smooth_transforms(*this, line);
  }

  // What `detail::SmoothLaw` asks for.
  [[nodiscard]] Real abscissa() const { return 0; }
  [[nodiscard]] Real typical_time() const {
    using std::exp;
    return exp(mu_);
  }
  [[nodiscard]] Real half_sector() const {
    return std::min<Real>(boost::math::constants::pi<Real>() / 4, sigma_);
  }
  [[nodiscard]] Complex<Real> log_density_ratio(const Real& t, const Complex<Real>& u) const {
    const Complex<Real> shift = u / sigma_;
    return -u - shift * (score(t) + shift / Real(2));
  }

 private:
  [[nodiscard]] Real score(const Real& t) const {
    using std::log;
    return (log(t) - mu_) / sigma_;
  }

  [[nodiscard]] static Real normal_cdf(const Real& z) {
    const Real scaled = -z * boost::math::constants::one_div_root_two<Real>();
    return boost::math::erfc(scaled, MathPolicy()) / 2;
  }

  Real mu_;
  Real sigma_;
};

template <class Mu, class Sigma>
Lognormal(Mu, Sigma) -> Lognormal<detail::Promoted<Mu, Sigma>>;

/// theta = (mu, log sigma).
struct LognormalFamily {
  using Law = Lognormal<>;
  static constexpr std::string_view name = "lognormal", title = "lognormal";
  static constexpr std::array parameters{
      FamilyParameter{"mu"},
      FamilyParameter{"sigma", -9.2, 2.99, FamilyParameter::Narrows::downwards}};

  [[nodiscard]] static Vector<> values(const Law& law) { return Vector<>{{law.mu(), law.sigma()}}; }
  [[nodiscard]] static Law law(const Vector<>& theta, double unit) {
    return {theta[0] + std::log(unit), std::exp(theta[1])};
  }
  [[nodiscard]] static Vector<> start(const LogMoments& data) {
    return Vector<>{{data.mean, std::log(data.sd)}};
  }
  [[nodiscard]] static std::vector<NestedFamily> nested() { return {}; }

  [[nodiscard]] static Hazards hazards(const Vector<>& theta, const HazardTimes& times) {
    return detail::log_gamma_hazards(theta[0], theta[1], 0.0, times, 2);
  }
};

}  // namespace sojourn
