#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <type_traits>
#include <vector>

#include <boost/math/constants/constants.hpp>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/exp_remainders.hpp>
#include <sojourn/laws/detail/gamma_functions.hpp>
#include <sojourn/laws/detail/inversion/ray_quadrature.hpp>
#include <sojourn/laws/detail/log_gamma.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/law_family.hpp>

namespace sojourn {

/// The generalised gamma law in Prentice's (1974) form: log T = mu + sigma log(Q^2 G) / Q, where G
/// is gamma with shape 1 / Q^2 and rate 1. It is lognormal at Q = 0, Weibull at Q = 1 and gamma at
/// Q = sigma. For Q < 0, its moments are infinite from the order -1 / (sigma Q) on.
template <RealNumber Real = double>
class GeneralisedGamma {
 public:
  GeneralisedGamma(const std::type_identity_t<Real>& mu, const std::type_identity_t<Real>& sigma,
                   const std::type_identity_t<Real>& q)
      : mu_(mu), sigma_(sigma), q_(checked(q)), standard_(q) {
    require(mu >= -500 && mu <= 500, "a generalised gamma law's mu must be from -500 to 500, not ",
            mu);
    detail::require_positive(sigma, "a generalised gamma law's sigma");
    require<LimitError>(sigma >= Real(1e-4) && sigma <= 50,
                        "a generalised gamma law's sigma is limited to between 0.0001 and 50, not ",
                        sigma);
  }

  [[nodiscard]] const Real& mu() const { return mu_; }
  [[nodiscard]] const Real& sigma() const { return sigma_; }
  [[nodiscard]] const Real& q() const { return q_; }

  [[nodiscard]] LawValues<Real> at(const Real& t) const {
    using std::exp, std::expm1, std::log;
    if (t == 0) return detail::law_values<Real>(0, 1, density_at_zero());
    const auto w = standard_.at(score(t));
    const Real log_stretch = log(sigma_) + log(t);  // dt / dw
    return {-expm1(-w.cumulative_hazard), exp(-w.cumulative_hazard),
            exp(w.log_density - log_stretch), exp(w.log_hazard - log_stretch), w.cumulative_hazard};
  }

  [[nodiscard]] bool has_moment(int order) const { return 1 + order * sigma_ * q_ > 0; }
  [[nodiscard]] Real mean() const { return moment(1); }
  [[nodiscard]] Real variance() const {
    using std::expm1;
    if (!has_moment(2)) return detail::endless<Real>();
    return mean() * mean() * expm1(cumulant(2 * sigma_) - 2 * cumulant(sigma_));
  }
  [[nodiscard]] Real moment(int order) const {
    using std::exp;
    return exp(order * mu_ + cumulant(order * sigma_));
  }

  [[nodiscard]] Real sample(Random& random) const {
    using std::exp;
    return exp(mu_ + sigma_ * sample_score(static_cast<double>(q_), random));
  }

  [[nodiscard]] std::vector<Transform<Real>> laplace_along(const BromwichLine<Real>& line) const {
    return detail::smooth_transforms(*this, line);
  }

  // What `detail::SmoothLaw` asks for. For Q > 0 the tail is like exp(-t^(Q / sigma)).
  [[nodiscard]] Real abscissa() const {
    if (q_ == sigma_) return -1 / (q_ * q_ * typical_time());
    return q_ > sigma_ ? Real(-detail::endless<Real>()) : Real(0);
  }
  [[nodiscard]] Real typical_time() const {
    using std::exp;
    return exp(mu_);
  }
  [[nodiscard]] Real half_sector() const {
    using std::abs;
    return boost::math::constants::pi<Real>() / 4 *
           std::min<Real>(sigma_ / std::max<Real>(abs(q_), 1), 1);
  }
  [[nodiscard]] Complex<Real> log_density_ratio(const Real& t, const Complex<Real>& u) const {
    using std::exp;
    const Real w = score(t);
    const Complex<Real> v = u / sigma_;
    return -u - v * (Real(w * detail::exprel<Real>(Real(q_ * w))) +
                     Real(exp(q_ * w)) * v * detail::second_exprel<Real>(Complex<Real>(q_ * v)));
  }

 private:
  [[nodiscard]] static Real checked(const Real& q) {
    require<LimitError>(q >= -20 && q <= 20,
                        "a generalised gamma law's Q is limited to between -20 and 20, not ", q);
    return q;
  }

  [[nodiscard]] Real score(const Real& t) const {
    using std::log;
    return (log(t) - mu_) / sigma_;
  }

  /// For Q > 0, the density starts like t^(1 / (sigma Q) - 1).
  [[nodiscard]] Real density_at_zero() const {
    using std::exp;
    if (sigma_ * q_ == 1) return exp(standard_.log_height() + 1 / (q_ * q_) - mu_) / sigma_;
    return sigma_ * q_ < 1 ? Real(0) : detail::endless<Real>();
  }

  /// log E exp(x W) = log Gamma(k + x / Q) - log Gamma(k) - (x / Q) log k, with k = 1 / Q^2. Each
  /// gamma function is written as Stirling's formula and its error, so that Q may be 0.
  [[nodiscard]] Real cumulant(const Real& x) const {
    using std::log1p, std::pow;
    const Real growth = 1 + x * q_;
    if (!(growth > 0)) return detail::endless<Real>();
    const Real log_growth = log1p(x * q_);
    return growth * pow(x / detail::exprel(log_growth), 2) *
               detail::second_exprel<Real>(Real(-log_growth)) -
           log_growth / 2 + detail::stirling_error<Real>(q_ * q_ / growth) -
           detail::stirling_error<Real>(q_ * q_);
  }

  [[nodiscard]] static double sample_score(double q, Random& random) {
    if (std::abs(q) < 1e-4) {  // G would round W away; Cornish and Fisher's expansion errs by Q^2
      const double z = random.normal();
      return z - q * (z * z + 2) / 6;
    }
    // G is a gamma variable of shape k + 1 times U^(1 / k), which may underflow.
    const double k = 1 / (q * q);
    const double larger = detail::sample_gamma(k + 1, random);
    return (std::log(larger / k) - random.exponential() / k) / q;
  }

  Real mu_;
  Real sigma_;
  Real q_;
  detail::LogGamma<Real> standard_;
};

template <class Mu, class Sigma, class Q>
GeneralisedGamma(Mu, Sigma, Q) -> GeneralisedGamma<detail::Promoted<Mu, Sigma, Q>>;

/// theta = (mu, log sigma, Q).
struct GeneralisedGammaFamily {
  using Law = GeneralisedGamma<>;
  static constexpr std::string_view name = "generalised_gamma", title = "generalised gamma";
  static constexpr std::array parameters{
      FamilyParameter{"mu"},
      FamilyParameter{"sigma", -9.2, 3.9, FamilyParameter::Narrows::downwards},
      FamilyParameter{"Q", -20.0, 20.0}};

  [[nodiscard]] static Vector<> values(const Law& law) {
    return Vector<>{{law.mu(), law.sigma(), law.q()}};
  }
  [[nodiscard]] static Law law(const Vector<>& theta, double unit) {
    return {theta[0] + std::log(unit), std::exp(theta[1]), theta[2]};
  }
  [[nodiscard]] static Vector<> start(const LogMoments& data) {
    return Vector<>{{data.log_weibull_scale(), -std::log(data.weibull_shape()), 1.0}};
  }
  [[nodiscard]] static std::vector<NestedFamily> nested() {
    return {
        {"weibull", [](const Vector<>& x) -> Vector<> { return Vector<>{{x[1], -x[0], 1.0}}; }},
        {"lognormal", [](const Vector<>& x) -> Vector<> { return Vector<>{{x[0], x[1], 0.0}}; }},
        {"gamma", [](const Vector<>& x) -> Vector<> {
           return Vector<>{{x[1], -x[0] / 2, std::exp(-x[0] / 2)}};
         }}};
  }

  [[nodiscard]] static Hazards hazards(const Vector<>& theta, const HazardTimes& times) {
    return detail::log_gamma_hazards(theta[0], theta[1], theta[2], times, 3);
  }
};

}  // namespace sojourn
