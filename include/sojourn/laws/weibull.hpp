#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <type_traits>
#include <vector>

#include <boost/math/constants/constants.hpp>
#include <boost/math/special_functions/gamma.hpp>

#include <sojourn/core/math_policy.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/detail/inversion/ray_quadrature.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/law_family.hpp>

namespace sojourn {

/// The Weibull law, with survival exp(-(t / scale)^shape).
template <RealNumber Real = double>
class Weibull {
 public:
  Weibull(const std::type_identity_t<Real>& shape, const std::type_identity_t<Real>& scale)
      : shape_(shape), scale_(scale) {
    detail::require_positive(shape, "a Weibull law's shape");
    detail::require_positive(scale, "a Weibull law's scale");
    require<LimitError>(shape >= Real(0.02) && shape <= 10'000,
                        "a Weibull law's shape is limited to between 0.02 and 10000, not ", shape);
  }

  [[nodiscard]] const Real& shape() const { return shape_; }
  [[nodiscard]] const Real& scale() const { return scale_; }

  [[nodiscard]] LawValues<Real> at(const Real& t) const {
    using std::exp, std::expm1, std::pow;
    const Real z = accumulated(t);
    const Real hazard = shape_ / scale_ * pow(t / scale_, shape_ - 1);
    const Real survival = exp(-z);
    return {.cdf = -expm1(-z),
            .pending = survival,
            .density = survival > 0 ? Real(hazard * survival) : Real(0),
            .hazard = hazard,
            .cumulative_hazard = z};
  }

  [[nodiscard]] Real mean() const { return moment(1); }
  [[nodiscard]] Real variance() const { return moment(2) - mean() * mean(); }
  [[nodiscard]] Real moment(int order) const {
    using std::exp, std::isnormal, std::log, std::pow;
    const Real x = 1 + order / shape_;
    Real product = pow(scale_, order) * boost::math::tgamma(x, MathPolicy());
    if (isnormal(product)) return product;
    return exp(order * log(scale_) + boost::math::lgamma(x, MathPolicy()));  // a factor overflowed
  }

  [[nodiscard]] Real restricted_mean(const Real& horizon) const {
    using std::exp;
    const Real z = std::min<Real>(accumulated(horizon), Real(1e30));
    return horizon * exp(-z) + mean() * boost::math::gamma_p(Real(1 + 1 / shape_), z, MathPolicy());
  }

  [[nodiscard]] Real sample(Random& random) const {
    using std::pow;
    return scale_ * pow(Real(random.exponential()), 1 / shape_);
  }

  [[nodiscard]] std::vector<Transform<Real>> laplace_along(const BromwichLine<Real>& line) const {
    return detail::smooth_transforms(*this, line);
  }

  // What `detail::SmoothLaw` asks for.
  [[nodiscard]] Real abscissa() const {
    if (shape_ == 1) return -1 / scale_;
    return shape_ > 1 ? Real(-detail::endless<Real>()) : Real(0);
  }
  [[nodiscard]] Real typical_time() const { return scale_; }
  [[nodiscard]] Real half_sector() const {
    return boost::math::constants::pi<Real>() / (4 * std::max<Real>(shape_, 1));
  }
  [[nodiscard]] Complex<Real> log_density_ratio(const Real& t, const Complex<Real>& u) const {
    return Real(shape_ - 1) * u - accumulated(t) * detail::complex_expm1<Real>(shape_ * u);
  }

 private:
  [[nodiscard]] Real accumulated(const Real& t) const {
    using std::pow;
    return t == scale_ ? Real(1) : Real(pow(t / scale_, shape_));
  }

  Real shape_;
  Real scale_;
};

template <class Shape, class Scale>
Weibull(Shape, Scale) -> Weibull<detail::Promoted<Shape, Scale>>;

/// theta = (log shape, log scale).
struct WeibullFamily {
  using Law = Weibull<>;
  static constexpr std::string_view name = "weibull", title = "Weibull";
  static constexpr std::array parameters{
      FamilyParameter{"shape", -3.9, 9.2, FamilyParameter::Narrows::upwards},
      FamilyParameter{"scale"}};

  [[nodiscard]] static Vector<> values(const Law& law) {
    return Vector<>{{law.shape(), law.scale()}};
  }
  [[nodiscard]] static Law law(const Vector<>& theta, double unit) {
    return {std::exp(theta[0]), std::exp(theta[1]) * unit};
  }
  [[nodiscard]] static Vector<> start(const LogMoments& data) {
    return Vector<>{{std::log(data.weibull_shape()), data.log_weibull_scale()}};
  }
  [[nodiscard]] static std::vector<NestedFamily> nested() {
    return {{"exponential",
             [](const Vector<>& theta) -> Vector<> { return Vector<>{{0.0, -theta[0]}}; }}};
  }

  /// With z = shape log(t / scale): H = exp(z), and log h = log(shape / t) + z.
  [[nodiscard]] static Hazards hazards(const Vector<>& theta, const HazardTimes& times) {
    const double shape = std::exp(theta[0]);
    const Array<> z = shape * (times.logs() - theta[1]);
    Hazards at(times.size(), 2);
    at.log_hazard = theta[0] - times.logs() + z;
    at.cumulative = z.exp();
    at.log_hazard_gradient << 1 + z, Array<>::Constant(z.size(), -shape);
    at.cumulative_gradient << at.cumulative * z, -shape * at.cumulative;
    return at;
  }
};

}  // namespace sojourn
