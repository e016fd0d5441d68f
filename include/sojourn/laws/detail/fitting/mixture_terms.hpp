#pragma once
#include <algorithm>
#include <cmath>
#include <numbers>

#include <boost/math/special_functions/gamma.hpp>

#include <sojourn/core/math_policy.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/mixture_model.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

// What one component gives to each kind of term in a likelihood.
namespace sojourn::detail {

/// exp(x), but exactly 0 below about e^-300, so that no product of two is subnormal and slow.
template <class Values>
[[nodiscard]] auto exp_or_zero(const Eigen::ArrayBase<Values>& x) {
  return (x.max(-300.0).exp() - 1e-130).max(0.0);
}

/// Times over a component's scale, and their logarithms.
struct ScaledTimes {
  Array<> x{};
  Array<> log{};
};

/// A density or chance p at some times, with its derivatives by the log of the scale.
struct LogTerms {
  Array<> value{};   ///< log p
  Array<> slope{};   ///< p' / p
  Array<> second{};  ///< p'' / p
};

/// A family at scale 1 and a given shape k, in logarithms so that no outlier underflows.
class StandardLaw {
 public:
  StandardLaw(Family family, double shape) : family_(family), k_(shape) {
    log_constant_ = std::log(k_);
    if (family == Family::lognormal) log_constant_ -= std::log(2 * std::numbers::pi) / 2;
    if (is_gamma(family) && k_ != 1)
      log_constant_ = k_ * log_constant_ - boost::math::lgamma(k_, MathPolicy());
  }

  /// The density of log time, g = t f(t). With u = g' / g, g'' / g is u^2 + u'.
  [[nodiscard]] LogTerms density(const ScaledTimes& t) const {
    const auto z = k_ * t.log;
    if (is_gamma(family_)) {
      const auto u = k_ * (t.x - 1);
      return {log_constant_ + z - k_ * t.x, u, u.square() - k_ * t.x};
    }
    if (family_ == Family::lognormal)
      return {log_constant_ - z.square() / 2, k_ * z, k_ * k_ * (z.square() - 1)};
    const Array<> power = weibull_power(t);
    return {log_constant_ + z - power, k_ * (power - 1), k_ * k_ * ((power - 1).square() - power)};
  }

  /// In any scale family S' = g, and so S'' = g'.
  [[nodiscard]] LogTerms survival(const ScaledTimes& t) const {
    LogTerms s = density(t);
    s.second.swap(s.slope);
    if (family_ == Family::weibull) {
      s.value = -weibull_power(t);
      s.slope = -k_ * s.value;
    } else if (family_ == Family::erlang_mixture && k_ == 1) {
      s.value = -t.x;
      s.slope = t.x;
    } else if (family_ == Family::erlang_mixture && k_ <= 30) {
      // S = exp(-y) times the sum of y^j / j! over j < k, with y = k t.
      const Array<> y = (k_ * t.x).min(1e9);
      Array<> last = Array<>::Ones(y.size());
      Array<> sum = last;
      for (int j = 1; j < k_; ++j) sum += last *= y * (1.0 / j);
      s.value = sum.log() - k_ * t.x;
      s.slope = k_ * t.x * last / sum;
    } else {
      s.slope = s.value;
      for (Index i = 0; i < t.x.size(); ++i) s.value(i) = log_survival(t, i, s.slope(i));
      s.slope = exp_or_zero(s.slope - s.value);
    }
    s.second *= s.slope;
    return s;
  }

  /// P(from < T <= to) = S(from) (1 - r), where r = S(to) / S(from).
  [[nodiscard]] LogTerms interval(const ScaledTimes& from, const ScaledTimes& to) const {
    const LogTerms before = precise_survival(from);
    const LogTerms after = precise_survival(to);
    const Array<> log_ratio = (after.value - before.value).min(0.0);
    const Array<> r = exp_or_zero(log_ratio);
    const Array<> rest = (log_ratio > -1e-3).select(-log_ratio.expm1(), 1 - r).max(1e-300);
    return {before.value + rest.log(), (before.slope - r * after.slope) / rest,
            (before.second - r * after.second) / rest};
  }

  [[nodiscard]] LogTerms terms(Terms::Kind kind, const ScaledTimes& t,
                               const ScaledTimes& upper) const {
    if (kind == Terms::Kind::event) return density(t);
    return kind == Terms::Kind::survival ? survival(t) : interval(t, upper);
  }

 private:
  /// t^k, continued in a straight line past e^100. It must keep rising there, or late entry would
  /// cancel the whole cumulative hazard.
  [[nodiscard]] Array<> weibull_power(const ScaledTimes& t) const {
    const auto z = k_ * t.log;
    return z.max(-600.0).min(100.0).exp() * (1 + (z - 100).max(0.0));
  }

  /// With log S right to all its digits where S is near 1, as a difference of two needs.
  [[nodiscard]] LogTerms precise_survival(const ScaledTimes& t) const {
    LogTerms s = survival(t);
    if (family_ != Family::erlang_mixture || k_ == 1 || k_ > 30) return s;
    for (Index i = 0; i < t.x.size(); ++i)
      if (s.value(i) > -1e-4)
        s.value(i) = log_survival(t, i, log_constant_ + k_ * (t.log(i) - t.x(i)));
    return s;
  }

  /// log S at time i, from the smaller tail, given log g there.
  [[nodiscard]] double log_survival(const ScaledTimes& t, Index i, double log_density) const {
    const bool is_early = t.x(i) < 1;
    if (is_early && log_density < -299) return 0.0;
    if (family_ == Family::erlang_mixture) return log_erlang_survival(k_ * t.x(i), log_density);
    double tail = std::erfc(k_ * std::abs(t.log(i)) / std::numbers::sqrt2) / 2;
    if (family_ == Family::gamma)
      tail = is_early ? boost::math::gamma_p(k_, k_ * t.x(i), MathPolicy())
                      : boost::math::gamma_q(k_, k_ * t.x(i), MathPolicy());
    if (is_early) return std::log1p(-tail);
    if (tail > 1e-290) return std::log(tail);
    // Past underflow, S = g / u to first order.
    return log_density -
           std::log(family_ == Family::gamma ? k_ * (t.x(i) - 1) : k_ * k_ * t.log(i));
  }

  /// The Poisson sums, outwards from k. They take a fraction of the general function's time.
  ///   F = g / k (1 + y / (k + 1) + y^2 / ((k + 1)(k + 2)) + ...) for y < k;
  ///   S = g / y (1 + (k - 1) / y + (k - 1)(k - 2) / y^2 + ...) otherwise.
  [[nodiscard]] double log_erlang_survival(double y, double log_density) const {
    double term = 1.0;
    double sum = 1.0;
    if (y < k_) {
      for (int j = 1; term > 1e-16; ++j) sum += term *= y / (k_ + j);
      return std::log1p(-std::exp(log_density) * sum / k_);
    }
    for (int j = 1; term > 1e-16; ++j) sum += term *= (k_ - j) / y;
    return log_density + std::log(sum / y);
  }

  Family family_;
  double k_;
  double log_constant_;
};

}  // namespace sojourn::detail
