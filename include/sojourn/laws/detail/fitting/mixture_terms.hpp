#pragma once
#include <cmath>

#include <boost/math/special_functions/gamma.hpp>

#include <sojourn/core/math_policy.hpp>
#include <sojourn/core/types.hpp>

// What one component gives to each kind of term in a likelihood.
namespace sojourn::detail {

/// exp(x), but exactly 0 below about e^-300, so that no product of two is subnormal and slow.
template <class Values>
[[nodiscard]] auto exp_or_zero(const Eigen::ArrayBase<Values>& x) {
  return (x.max(-300.0).exp() - 1e-130).max(0.0);
}

/// Times over a component's mean, and their logarithms.
struct ScaledTimes {
  Array<> x{};
  Array<> log{};

  /// The cap keeps the square of a slope finite.
  [[nodiscard]] ScaledTimes over(double mean) const {
    return {(x * (1 / mean)).min(1e100), log - std::log(mean)};
  }
};

/// A density or chance p at some times, with its derivatives by the log of the mean.
struct LogTerms {
  Array<> value{};   ///< log p
  Array<> slope{};   ///< p' / p
  Array<> second{};  ///< p'' / p
};

/// The Erlang law of mean 1 and shape k, in logarithms so that no outlier underflows.
class UnitErlang {
 public:
  explicit UnitErlang(double shape)
      : k_(shape), log_constant_(k_ * std::log(k_) - boost::math::lgamma(k_, MathPolicy())) {}

  /// The density of log time, g = t f(t) = (k t)^k exp(-k t) / (k - 1)!, for which
  /// u = g' / g = k (t - 1), and g'' / g = u^2 + u'.
  [[nodiscard]] LogTerms density(const ScaledTimes& t) const {
    const auto u = k_ * (t.x - 1);
    return {log_constant_ + k_ * (t.log - t.x), u, u.square() - k_ * t.x};
  }

  /// In any scale family S' = g, and so S'' = g u.
  [[nodiscard]] LogTerms survival(const ScaledTimes& t) const {
    LogTerms s;
    if (k_ == 1) {
      s = {-t.x, t.x};
    } else if (k_ <= greatest_summed) {
      // S = exp(-y) (1 + y + y^2 / 2! + ... + y^(k - 1) / (k - 1)!), with y = k t.
      const Array<> y = (k_ * t.x).min(1e9);
      Array<> last = y;
      Array<> sum = 1 + y;
      for (int j = 2; j < k_; ++j) sum += last *= y * (1.0 / j);
      s = {sum.log() - k_ * t.x, k_ * t.x * last / sum};
    } else {
      const Array<> log_g = log_constant_ + k_ * (t.log - t.x);
      s.value = t.x.binaryExpr(log_g, [&](double x, double log_density) {
        return x < 1 && log_density < -37 ? 0.0 : log_survival(x, log_density);  // S rounds to 1
      });
      s.slope = exp_or_zero(log_g - s.value);
    }
    s.second = s.slope * k_ * (t.x - 1);
    return s;
  }

  /// P(from < T <= to) = S(from) (1 - r), where r = S(to) / S(from).
  [[nodiscard]] LogTerms interval(const ScaledTimes& from, const ScaledTimes& to) const {
    const LogTerms before = precise_survival(from);
    const LogTerms after = precise_survival(to);
    const Array<> log_r = (after.value - before.value).min(0.0);
    const Array<> r = exp_or_zero(log_r);
    const Array<> rest = (log_r > -1e-3).select(-log_r.expm1(), 1 - r).max(1e-300);
    return {before.value + rest.log(), (before.slope - r * after.slope) / rest,
            (before.second - r * after.second) / rest};
  }

 private:
  static constexpr double greatest_summed = 30;  ///< Above this, the whole sum could overflow.

  /// With log S right to all its digits where S is near 1, as a difference of two needs.
  [[nodiscard]] LogTerms precise_survival(const ScaledTimes& t) const {
    LogTerms s = survival(t);
    for (Index i = 0; k_ > 1 && i < t.x.size(); ++i)
      if (s.value(i) > -1e-4)
        s.value(i) = log_survival(t.x(i), log_constant_ + k_ * (t.log(i) - t.x(i)));
    return s;
  }

  /// From the smaller tail's Poisson sum, which is quicker than the general incomplete gamma
  /// function, and does not underflow. With y = k t,
  ///   F = g / k (1 + y / (k + 1) + y^2 / ((k + 1)(k + 2)) + ...) for t < 1;
  ///   S = g / y (1 + (k - 1) / y + (k - 1)(k - 2) / y^2 + ...) otherwise.
  [[nodiscard]] double log_survival(double t, double log_density) const {
    const double y = k_ * t;
    double term = 1.0;
    double sum = 1.0;
    if (t < 1) {
      if (log_density < -299) return 0.0;  // where `exp_or_zero` gives the slope up
      for (int j = 1; term > 1e-16; ++j) sum += term *= y / (k_ + j);
      return std::log1p(-std::exp(log_density) * sum / k_);
    }
    for (int j = 1; term > 1e-16; ++j) sum += term *= (k_ - j) / y;
    return log_density + std::log(sum / y);
  }

  double k_;
  double log_constant_;
};

}  // namespace sojourn::detail
