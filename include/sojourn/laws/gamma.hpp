#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string_view>
#include <type_traits>
#include <vector>

#include <boost/math/constants/constants.hpp>
#include <boost/math/special_functions/gamma.hpp>

#include <sojourn/core/math_policy.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/detail/gamma_functions.hpp>
#include <sojourn/laws/detail/inversion/erlang_transform.hpp>
#include <sojourn/laws/detail/log_gamma.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/law_family.hpp>

namespace sojourn {

/// The gamma law, with density proportional to t^(shape - 1) exp(-rate t). A whole shape makes it
/// an Erlang law, and shape 1 an exponential one.
template <RealNumber Real = double>
class Gamma {
 public:
  Gamma(const std::type_identity_t<Real>& shape, const std::type_identity_t<Real>& rate)
      : shape_(shape), rate_(rate) {
    using std::floor;
    detail::require_positive(shape, "a gamma law's shape");
    detail::require_positive(rate, "a gamma law's rate");
    require<LimitError>(shape <= most_shape, "a gamma law's shape is limited to ", most_shape,
                        ", not ", shape);
    if (shape == floor(shape)) phases_ = static_cast<int>(shape);
  }

  static constexpr int most_shape = 100'000'000;

  [[nodiscard]] const Real& shape() const { return shape_; }
  [[nodiscard]] const Real& rate() const { return rate_; }

  /// The shape if it is whole; otherwise 0, since the law is then not phase-type.
  [[nodiscard]] Index phases() const { return phases_; }

  [[nodiscard]] LawValues<Real> at(const Real& t) const {
    using std::log;
    const Real x = scaled(t);
    const Real lower = lower_tail(shape_, x);
    const Real upper = lower <= Real(0.9) ? Real(1 - lower) : upper_tail(x);
    if (upper > detail::near_underflow<Real>()) return detail::law_values(lower, upper, density(x));
    const Real log_density = (shape_ - 1) * log(x) - x - boost::math::lgamma(shape_, MathPolicy());
    return detail::law_values(lower, detail::gamma_tail_ratio(shape_, x), rate_, log_density);
  }

  [[nodiscard]] Real mean() const { return shape_ / rate_; }
  [[nodiscard]] Real variance() const { return mean() / rate_; }
  [[nodiscard]] Real moment(int order) const {
    Real product = 1;
    for (int j = 0; j < order; ++j) product *= (shape_ + j) / rate_;
    return product;
  }

  [[nodiscard]] Real restricted_mean(const Real& horizon) const {
    const Real x = scaled(horizon);
    return horizon * upper_tail(x) + mean() * lower_tail(shape_ + 1, x);
  }

  [[nodiscard]] Real sample(Random& random) const {
    return detail::sample_gamma(static_cast<double>(shape_), random) / rate_;
  }

  [[nodiscard]] std::vector<Transform<Real>> laplace_along(const BromwichLine<Real>& line) const {
    std::vector<Transform<Real>> values(to_size(line.count), {Real(0), Real(0)});
    add_transforms(1, line, values);
    return values;
  }

  /// Adds weight (rate / (rate + s))^shape to the sum at each point, as a mixture needs.
  void add_transforms(const Real& weight, const BromwichLine<Real>& line,
                      std::vector<Transform<Real>>& sums) const {
    if (line.first.real() <= -rate_) {
      for (Transform<Real>& sum : sums) sum = Transform<Real>::divergent();
    } else if (phases_ > 0 && phases_ <= 32) {  // higher powers would gather too much rounding
      detail::over_batches<Real>([&] {
        detail::add_erlang_transforms(weight, static_cast<unsigned>(phases_), rate_, line, sums);
      });
    } else {
      for (Index k = 0; k < line.count; ++k) {
        const auto part =
            Transform<Real>::from_log(-shape_ * detail::complex_log1p<Real>(line[k] / rate_));
        sums[to_size(k)].value += weight * part.value;
        sums[to_size(k)].complement += weight * part.complement;
      }
    }
  }

  // What `detail::SmoothLaw` asks for.
  [[nodiscard]] Real abscissa() const { return -rate_; }
  [[nodiscard]] Real typical_time() const { return mean(); }
  [[nodiscard]] Real half_sector() const {
    using std::sqrt;
    return std::min<Real>(boost::math::constants::pi<Real>() / 4, 1 / sqrt(shape_));
  }
  [[nodiscard]] Complex<Real> log_density_ratio(const Real& t, const Complex<Real>& u) const {
    return Real(shape_ - 1) * u - scaled(t) * detail::complex_expm1(u);
  }

 private:
  [[nodiscard]] Real scaled(const Real& t) const {
    return std::min<Real>(rate_ * t, std::numeric_limits<Real>::max());
  }

  [[nodiscard]] static Real lower_tail(const Real& shape, const Real& x) {
    return boost::math::gamma_p(shape, x, MathPolicy());
  }

  [[nodiscard]] Real upper_tail(const Real& x) const {
    return boost::math::gamma_q(shape_, x, MathPolicy());
  }

  [[nodiscard]] Real density(const Real& x) const {
    return rate_ * boost::math::gamma_p_derivative(shape_, x, MathPolicy());
  }

  Real shape_;
  Real rate_;
  int phases_ = 0;
};

template <class Shape, class Rate>
Gamma(Shape, Rate) -> Gamma<detail::Promoted<Shape, Rate>>;

/// theta = (log shape, log mean). Unlike the shape and the rate, their estimates are uncorrelated.
struct GammaFamily {
  using Law = Gamma<>;
  static constexpr std::string_view name = "gamma", title = "gamma";
  static constexpr std::array parameters{
      FamilyParameter{"shape", -5.99, 18.4, FamilyParameter::Narrows::upwards},
      FamilyParameter{"rate"}};

  [[nodiscard]] static Vector<> values(const Law& law) {
    return Vector<>{{law.shape(), law.rate()}};
  }
  [[nodiscard]] static Law law(const Vector<>& theta, double unit) {
    return {std::exp(theta[0]), std::exp(theta[0] - theta[1]) / unit};
  }
  /// The variance of log T is 1 / shape for a narrow law, and this is exact for shape 1 too.
  [[nodiscard]] static Vector<> start(const LogMoments& data) {
    const double shape = 1 + std::pow(data.sd, -2) - std::pow(LogMoments::exponential_sd, -2);
    return Vector<>{{std::log(shape), data.mean + 0.5 / shape}};
  }
  [[nodiscard]] static std::vector<NestedFamily> nested() {
    return {{"exponential",
             [](const Vector<>& theta) -> Vector<> { return Vector<>{{0.0, -theta[0]}}; }}};
  }

  /// Those of the generalised gamma law with mu = log mean and sigma = Q = 1 / sqrt(shape).
  [[nodiscard]] static Hazards hazards(const Vector<>& theta, const HazardTimes& times) {
    const double q = std::exp(-theta[0] / 2);
    Matrix<> jacobian(3, 2);
    jacobian << 0, 1, -0.5, 0, -q / 2, 0;
    Hazards at = detail::log_gamma_hazards(theta[1], -theta[0] / 2, q, times, 3);
    at.log_hazard_gradient = at.log_hazard_gradient * jacobian;
    at.cumulative_gradient = at.cumulative_gradient * jacobian;
    return at;
  }
};

}  // namespace sojourn
