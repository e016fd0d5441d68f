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
#include <sojourn/laws/detail/inversion/ray_quadrature.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/law_family.hpp>

namespace sojourn {

/// The Gompertz law, with hazard rate exp(shape t). Under a negative shape the hazard dies away,
/// and with chance exp(rate / shape) the wait never ends.
template <RealNumber Real = double>
class Gompertz {
 public:
  Gompertz(const std::type_identity_t<Real>& shape, const std::type_identity_t<Real>& rate)
      : shape_(shape), rate_(rate) {
    using std::abs, std::isfinite;
    require(isfinite(shape), "a Gompertz law's shape must be finite, not ", shape);
    detail::require_positive(rate, "a Gompertz law's rate");
    require<LimitError>(abs(shape) / rate <= Real(1e290),
                        "a Gompertz law's shape is limited to 1e290 times its rate");
  }

  [[nodiscard]] const Real& shape() const { return shape_; }
  [[nodiscard]] const Real& rate() const { return rate_; }

  /// P(T = inf), and P(T < inf). However small the first is, the second stays below 1.
  [[nodiscard]] Real never() const {
    using std::exp;
    return given_arrival_ ? Real(0) : Real(exp(-whole_hazard()));
  }
  [[nodiscard]] Real reach() const {
    using std::expm1;
    if (never() == 0) return 1;
    return std::min<Real>(-expm1(-whole_hazard()), 1 - detail::epsilon<Real>() / 2);
  }
  [[nodiscard]] Gompertz given_arrival() const {
    Gompertz law = *this;
    law.given_arrival_ = never() > 0 || given_arrival_;
    return law;
  }

  [[nodiscard]] LawValues<Real> at(const Real& t) const {
    using std::exp, std::expm1, std::log;
    const Real cumulative =
        shape_ == 0 ? Real(rate_ * t) : Real(rate_ / shape_ * expm1(shape_ * t));
    const Real hazard = rate_ * exp(shape_ * t), survival = exp(-cumulative);
    const Real to_come = shape_ < 0 ? Real(hazard / -shape_) : detail::endless<Real>();
    if (!given_arrival_)
      return {-expm1(-cumulative), survival * -expm1(-to_come),
              survival > 0 ? Real(hazard * survival) : Real(0), hazard, cumulative};
    // The pending chance over the reach, with the factor that underflows kept in logarithms.
    return detail::law_values<Real>(
        expm1(-cumulative) / expm1(-whole_hazard()), detail::exprel<Real>(-to_come), -shape_,
        shape_ * t - cumulative - log(detail::exprel<Real>(-whole_hazard())));
  }

  [[nodiscard]] Real mean() const { return moment(1); }
  [[nodiscard]] Real variance() const {
    using std::pow;
    return never() > 0 ? detail::endless<Real>() : Real(moment(2) - pow(mean(), 2));
  }
  [[nodiscard]] Real moment(int order) const {
    if (never() > 0) return detail::endless<Real>();
    return detail::smooth_moment(*this, order);
  }

  /// The time at which the cumulative hazard reaches an exponential amount.
  [[nodiscard]] Real sample(Random& random) const {
    using std::expm1, std::log1p;
    const Real amount = given_arrival_ ? Real(-log1p(random.uniform() * expm1(-whole_hazard())))
                                       : Real(random.exponential());
    return amount < whole_hazard() ? time_of(amount) : detail::endless<Real>();
  }

  [[nodiscard]] std::vector<Transform<Real>> laplace_along(const BromwichLine<Real>& line) const {
    return detail::with_reach(detail::smooth_transforms(given_arrival(), line), reach(), never());
  }

  /// The hazard goes on from where it has got to. Given arrival, a rate far below -shape leaves
  /// an exponential law whatever its value, so it need not underflow.
  [[nodiscard]] Gompertz after(const Real& elapsed) const {
    using std::exp;
    const Real rate = std::max<Real>(rate_ * exp(shape_ * elapsed), -shape_ * Real(1e-280));
    require(rate < detail::endless<Real>(), "no stay under this law lasts for ", elapsed);
    Gompertz rest(shape_, rate);
    rest.given_arrival_ = given_arrival_;
    return rest;
  }

  // What `detail::SmoothLaw` asks for.
  [[nodiscard]] Real abscissa() const {
    if (shape_ == 0) return -rate_;
    return shape_ < 0 ? shape_ : Real(-detail::endless<Real>());
  }
  [[nodiscard]] Real typical_time() const {
    return shape_ < 0 ? Real(1 / (rate_ - shape_)) : time_of(1);
  }
  /// exp(shape t) must keep a positive real part for as long as the density counts.
  [[nodiscard]] Real half_sector() const {
    const Real turn = shape_ > 0 ? Real(shape_ * time_of(30 * detail::precision<Real>)) : Real(0);
    return boost::math::constants::pi<Real>() / (4 * std::max<Real>(turn, 1));
  }
  [[nodiscard]] Complex<Real> log_density_ratio(const Real& t, const Complex<Real>& u) const {
    using std::exp;
    const Complex<Real> delay = t * detail::complex_expm1(u);
    const Real hazard = rate_ * exp(shape_ * t);
    return shape_ * delay - hazard * delay * detail::exprel<Real>(Complex<Real>(shape_ * delay));
  }

 private:
  /// H(inf).
  [[nodiscard]] Real whole_hazard() const {
    return shape_ < 0 ? Real(rate_ / -shape_) : detail::endless<Real>();
  }

  [[nodiscard]] Real time_of(const Real& cumulative_hazard) const {
    using std::log1p;
    if (shape_ == 0) return cumulative_hazard / rate_;
    return log1p(shape_ / rate_ * cumulative_hazard) / shape_;
  }

  Real shape_;
  Real rate_;
  bool given_arrival_ = false;  ///< Only if the wait might otherwise never end.
};

template <class Shape, class Rate>
Gompertz(Shape, Rate) -> Gompertz<detail::Promoted<Shape, Rate>>;

/// theta = (shape, log rate).
struct GompertzFamily {
  using Law = Gompertz<>;
  static constexpr std::string_view name = "gompertz", title = "Gompertz";
  static constexpr std::array parameters{
      FamilyParameter{"shape", -1e40, 500.0, FamilyParameter::Narrows::upwards},
      FamilyParameter{"rate", -550.0}};

  [[nodiscard]] static Vector<> values(const Law& law) {
    return Vector<>{{law.shape(), law.rate()}};
  }
  [[nodiscard]] static Law law(const Vector<>& theta, double unit) {
    return {theta[0] / unit, std::exp(theta[1]) / unit};
  }
  /// At its scale, a Weibull law has H = 1 and a log hazard whose slope is (shape - 1) / scale.
  [[nodiscard]] static Vector<> start(const LogMoments& data) {
    const double growth = std::min(data.weibull_shape() - 1, 400.0);
    const double log_scale = data.log_weibull_scale();
    return Vector<>{{growth / std::exp(log_scale), -log_scale - std::log(detail::exprel(growth))}};
  }
  [[nodiscard]] static std::vector<NestedFamily> nested() {
    return {{"exponential",
             [](const Vector<>& theta) -> Vector<> { return Vector<>{{0.0, theta[0]}}; }}};
  }

  /// log h = log rate + shape t, and H = rate t (exp(shape t) - 1) / (shape t).
  [[nodiscard]] static Hazards hazards(const Vector<>& theta, const HazardTimes& times) {
    const Array<>& t = times.values();
    const Array<> growth = theta[0] * t, exposure = std::exp(theta[1]) * t;
    Hazards at(times.size(), 2);
    at.log_hazard = theta[1] + growth;
    at.cumulative = exposure * growth.unaryExpr([](double x) { return detail::exprel(x); });
    at.log_hazard_gradient << t, Array<>::Ones(t.size());
    at.cumulative_gradient << exposure * t * growth.unaryExpr(&detail::exprel_slope), at.cumulative;
    return at;
  }
};

}  // namespace sojourn
