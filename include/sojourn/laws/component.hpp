#pragma once
#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include <boost/math/special_functions/gamma.hpp>

#include <sojourn/core/detail/pack.hpp>
#include <sojourn/core/math_policy.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/likelihood.hpp>

namespace sojourn {

/// The families of waiting times that a likelihood fit can use.
enum class Family { erlang_mixture, gamma, weibull, lognormal };

namespace detail {

/// 1, 3 and 5, as in Rubio and others (2014), from which a fit starts unless it is given others.
[[nodiscard]] inline std::vector<int> usual_shapes(std::size_t count = 3) {
  std::vector<int> shapes(count);
  for (std::size_t i = 0; i < count; ++i) shapes[i] = 2 * static_cast<int>(i) + 1;
  return shapes;
}

[[nodiscard]] constexpr bool is_gamma(Family family) {
  return family == Family::erlang_mixture || family == Family::gamma;
}

/// One part of a mixture being fitted: a scale family that leads to one exit.
struct Component {
  static constexpr Index never = -1;  ///< The exit of the mass that never leaves.

  Index exit = 0;
  Family family = Family::erlang_mixture;
  double weight = 1.0;
  double shape = 1.0;  ///< For a lognormal law, 1 / sigma.
  double scale = 1.0;  ///< The mean of an Erlang or gamma law, or the median of a lognormal one.
  bool shape_was_chosen = false;  ///< By the data, for an Erlang law.

  [[nodiscard]] bool leaves() const { return exit != never; }
  [[nodiscard]] bool has_free_shape() const { return leaves() && family != Family::erlang_mixture; }

  /// About 1 over the standard deviation of log time.
  [[nodiscard]] double sharpness() const { return is_gamma(family) ? std::sqrt(shape) : shape; }
};

/// Times over a component's scale, and their logarithms.
struct ScaledTimes {
  Pack x;
  Pack log;
};

/// A logarithm, and its derivative with respect to the log of the scale.
struct LogValue {
  Pack value;
  Pack slope;
};

/// A family at scale 1 and a given shape, in logarithms so that no outlier underflows.
class StandardLaw {
 public:
  StandardLaw() = default;
  StandardLaw(Family family, double shape) : family_(family), shape_(shape) {
    log_constant_ = std::log(shape);
    if (family == Family::lognormal) log_constant_ -= std::log(2 * std::numbers::pi) / 2;
    if (is_gamma(family_))
      log_constant_ = shape * log_constant_ - boost::math::lgamma(shape, MathPolicy());
  }

  /// The density of log time, t f(t).
  [[nodiscard]] LogValue density(const ScaledTimes& t) const {
    const Pack z = shape_ * t.log;
    if (is_gamma(family_)) return {log_constant_ + z - shape_ * t.x, shape_ * (t.x - 1)};
    if (family_ == Family::lognormal) return {log_constant_ - z * z / 2, shape_ * z};
    const Pack power = bounded_exp(z.min(100.0));
    return {log_constant_ + z - power, shape_ * (power - 1)};
  }

  [[nodiscard]] LogValue survival(const ScaledTimes& t) const {
    if (family_ == Family::erlang_mixture && shape_ <= 30) return erlang_survival(t);
    if (family_ == Family::weibull) {
      const Pack power = bounded_exp((shape_ * t.log).min(100.0));
      return {-power, shape_ * power};
    }
    const LogValue f = density(t);
    LogValue s;
    for (Index i = 0; i < Pack::size; ++i) {
      const double tail = probability(t.x(i), t.log(i), true);
      // Past underflow, S = t f(t) / -(d log t f(t) / d log t) to first order.
      s.value(i) = tail > 1e-290 ? std::log(tail) : f.value(i) - std::log(f.slope(i));
    }
    s.slope = bounded_exp(f.value - s.value);
    return s;
  }

  [[nodiscard]] LogValue interval(const ScaledTimes& from, const ScaledTimes& to) const {
    const Pack before = survival(from).value;
    const Pack after = survival(to).value;
    Pack value = before + bounded_log(1 - bounded_exp(after - before));
    for (Index i = 0; i < Pack::size; ++i) {
      if (after(i) < -1e-4) continue;  // otherwise both survivals are too near 1 to subtract
      const double mass =
          probability(to.x(i), to.log(i), false) - probability(from.x(i), from.log(i), false);
      value(i) = std::log(std::max(mass, 1e-300));
    }
    return {value,
            bounded_exp(density(from).value - value) - bounded_exp(density(to).value - value)};
  }

  [[nodiscard]] LogValue term(Terms::Kind kind, const ScaledTimes& t,
                              const ScaledTimes& upper) const {
    if (kind == Terms::Kind::event) return density(t);
    return kind == Terms::Kind::survival ? survival(t) : interval(t, upper);
  }

 private:
  /// S = exp(-x) times the sum of x^j / j! over j < shape, with x = shape t.
  [[nodiscard]] LogValue erlang_survival(const ScaledTimes& t) const {
    const Pack x = shape_ * t.x;
    if (shape_ == 1) return {-x, x};
    const Pack capped = x.min(1e9);
    Pack last = 1.0;
    Pack sum = last;
    for (int j = 1; j < static_cast<int>(shape_); ++j) {
      last *= capped * (1.0 / j);
      sum += last;
    }
    return {bounded_log(sum) - x, x * last / sum};
  }

  [[nodiscard]] double probability(double x, double log_x, bool upper_tail) const {
    if (family_ == Family::lognormal)
      return std::erfc((upper_tail ? shape_ : -shape_) * log_x / std::numbers::sqrt2) / 2;
    if (family_ == Family::weibull) {
      const double power = std::exp(shape_ * log_x);
      return upper_tail ? std::exp(-power) : -std::expm1(-power);
    }
    const double z = std::min(shape_ * x, 1e300);
    return upper_tail ? boost::math::gamma_q(shape_, z, MathPolicy())
                      : boost::math::gamma_p(shape_, z, MathPolicy());
  }

  Family family_ = Family::erlang_mixture;
  double shape_ = 1.0;
  double log_constant_ = 0.0;
};

}  // namespace detail
}  // namespace sojourn
