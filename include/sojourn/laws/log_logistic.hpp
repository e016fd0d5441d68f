#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <string_view>
#include <type_traits>
#include <vector>

#include <boost/math/constants/constants.hpp>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/inversion/ray_quadrature.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/law_family.hpp>

namespace sojourn {

/// The log-logistic law, with survival 1 / (1 + (t / scale)^shape). Its median is the scale, and
/// its moments are infinite from the order of the shape on.
template <RealNumber Real = double>
class LogLogistic {
 public:
  LogLogistic(const std::type_identity_t<Real>& shape, const std::type_identity_t<Real>& scale)
      : shape_(shape), scale_(scale) {
    detail::require_positive(shape, "a log-logistic law's shape");
    detail::require_positive(scale, "a log-logistic law's scale");
    require<LimitError>(shape >= Real(0.05) && shape <= 10'000,
                        "a log-logistic law's shape is limited to between 0.05 and 10000, not ",
                        shape);
  }

  [[nodiscard]] const Real& shape() const { return shape_; }
  [[nodiscard]] const Real& scale() const { return scale_; }

  [[nodiscard]] LawValues<Real> at(const Real& t) const {
    using std::log, std::log1p, std::pow;
    const Real x = t / scale_;
    if (x <= 1) {
      const Real odds = pow(x, shape_), survival = 1 / (1 + odds);
      const Real hazard = shape_ / scale_ * pow(x, shape_ - 1) * survival;
      return {odds * survival, survival, hazard * survival, hazard, log1p(odds)};
    }
    const Real odds_against = pow(x, -shape_), cdf = 1 / (1 + odds_against);
    const Real hazard = shape_ * cdf / t;
    const Real log_x = x < detail::endless<Real>() ? Real(log(x)) : Real(log(t) - log(scale_));
    return {cdf, odds_against * cdf, hazard * odds_against * cdf, hazard,
            shape_ * log_x + log1p(odds_against)};
  }

  [[nodiscard]] bool has_moment(int order) const { return order < shape_; }
  [[nodiscard]] Real mean() const { return moment(1); }
  [[nodiscard]] Real variance() const {
    return has_moment(2) ? Real(moment(2) - mean() * mean()) : detail::endless<Real>();
  }
  [[nodiscard]] Real moment(int order) const {
    using std::pow, std::sin;
    if (!has_moment(order)) return detail::endless<Real>();
    const Real angle = boost::math::constants::pi<Real>() * order / shape_;
    return pow(scale_, order) * angle / sin(angle);
  }

  [[nodiscard]] Real sample(Random& random) const {
    using std::pow;
    const Real p = random.uniform();
    return scale_ * pow(p / (1 - p), 1 / shape_);
  }

  [[nodiscard]] std::vector<Transform<Real>> laplace_along(const BromwichLine<Real>& line) const {
    return detail::smooth_transforms(*this, line);
  }

  // What `detail::SmoothLaw` asks for. The density has poles at the angles +-pi / shape.
  [[nodiscard]] Real abscissa() const { return 0; }
  [[nodiscard]] Real typical_time() const { return scale_; }
  [[nodiscard]] Real half_sector() const {
    return boost::math::constants::pi<Real>() / std::max<Real>(3 * shape_, 4);
  }
  /// S(t) / S(t exp(u)) = S(t) + F(t) exp(shape u), from which the larger term is taken out.
  [[nodiscard]] Complex<Real> log_density_ratio(const Real& t, const Complex<Real>& u) const {
    const LawValues<Real> there = at(t);
    const bool later = u.real() > 0;
    const Complex<Real> v = later ? -shape_ * u : shape_ * u;
    const Real share = later ? there.pending : there.cdf;
    return v - u - Real(2) * detail::complex_log1p<Real>(share * detail::complex_expm1(v));
  }

 private:
  Real shape_;
  Real scale_;
};

template <class Shape, class Scale>
LogLogistic(Shape, Scale) -> LogLogistic<detail::Promoted<Shape, Scale>>;

/// theta = (log shape, log scale).
struct LogLogisticFamily {
  using Law = LogLogistic<>;
  static constexpr std::string_view name = "log_logistic", title = "log-logistic";
  static constexpr std::array parameters{
      FamilyParameter{"shape", -2.99, 9.2, FamilyParameter::Narrows::upwards},
      FamilyParameter{"scale"}};

  [[nodiscard]] static Vector<> values(const Law& law) {
    return Vector<>{{law.shape(), law.scale()}};
  }
  [[nodiscard]] static Law law(const Vector<>& theta, double unit) {
    return {std::exp(theta[0]), std::exp(theta[1]) * unit};
  }
  [[nodiscard]] static Vector<> start(const LogMoments& data) {
    return Vector<>{{std::log(std::numbers::pi / std::numbers::sqrt3 / data.sd), data.mean}};
  }
  [[nodiscard]] static std::vector<NestedFamily> nested() { return {}; }

  /// With z = shape log(t / scale): H = log(1 + exp(z)), and log h = log(shape / t) + log F.
  [[nodiscard]] static Hazards hazards(const Vector<>& theta, const HazardTimes& times) {
    const double shape = std::exp(theta[0]);
    const Array<> z = shape * (times.logs() - theta[1]);
    const Array<> overlap = (-z.abs()).exp().log1p();
    const Array<> log_cdf = z.min(0.0) - overlap;
    Hazards at(times.size(), 2);
    at.log_hazard = theta[0] - times.logs() + log_cdf;
    at.cumulative = z.max(0.0) + overlap;
    const Array<> cdf = log_cdf.exp(), survival = (-at.cumulative).exp();
    at.log_hazard_gradient << 1 + survival * z, -shape * survival;
    at.cumulative_gradient << cdf * z, -shape * cdf;
    return at;
  }
};

}  // namespace sojourn
