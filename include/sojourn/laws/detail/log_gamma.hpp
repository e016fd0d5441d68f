#pragma once
#include <cmath>
#include <optional>

#include <boost/math/constants/constants.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>

#include <sojourn/core/math_policy.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/exp_remainders.hpp>
#include <sojourn/laws/law_family.hpp>
#include <sojourn/laws/transform.hpp>

namespace sojourn::detail {

/// log Gamma(x) less Stirling's (x - 1/2) log x - x + log(2 pi) / 2, as a function of 1 / x.
template <RealNumber Real>
[[nodiscard]] Real stirling_error(const Real& inverse) {
  using std::exp, std::log;
  if (const Real square = inverse * inverse; square < exp(Real(-precision<Real> / 5)))
    return inverse * (1 - square * (1 - square * (2 - square * 3 / 2) / 7) / 30) / 12;
  const Real x = 1 / inverse;
  return boost::math::lgamma(x, MathPolicy()) - (x - Real(0.5)) * log(x) + x -
         boost::math::constants::log_root_two_pi<Real>();
}

/// Prentice's (1974) law of W = log(G / k) / Q, where G is gamma with shape k = 1 / Q^2 and rate 1.
/// Its density is proportional to exp(-(exp(Q w) - 1 - Q w) / Q^2), which is the normal one at
/// Q = 0. The logarithm of a gamma, lognormal or generalised gamma time is mu + sigma W.
template <RealNumber Real>
class LogGamma {
 public:
  struct Values {
    Real log_density;
    Real log_hazard;
    Real cumulative_hazard;
    Real log_hazard_slope;  ///< In w.
  };

  explicit LogGamma(const Real& q)
      : q_(q),
        log_height_(-boost::math::constants::log_root_two_pi<Real>() -
                    stirling_error<Real>(q * q)) {
    using std::abs, std::exp;
    nearly_normal_ = abs(q) < exp(Real(-precision<Real> / 5));
  }

  /// The log density at its mode, w = 0.
  [[nodiscard]] const Real& log_height() const { return log_height_; }

  [[nodiscard]] Values at(const Real& w) const {
    using std::exp, std::log, std::log1p;
    const Real depth = w * w * second_exprel<Real>(Real(q_ * w));
    const Real log_density = log_height_ - depth;
    const Real decay = w * exprel<Real>(q_ * w);  // -d log f / dw
    // Far out a tail may underflow, or G may, and there a continued fraction converges at once.
    const bool is_far = depth > 5 * precision<Real> || q_ * w < -precision<Real>;
    if (is_far && w > 0) {
      const Real excess = hazard_excess(q_, w, decay);
      const Real log_hazard = log(decay + excess);
      const Real cumulative = depth < endless<Real>() ? Real(log_hazard - log_density) : depth;
      return {log_density, log_hazard, cumulative, excess};
    }
    // -W is of the same family, with -Q.
    const Real tail = is_far ? Real(exp(log_density) / (hazard_excess(-q_, -w, -decay) - decay))
                             : tail_beyond(w, depth);
    const Real cumulative = w > 0 ? Real(-log(tail)) : Real(-log1p(-tail));
    const Real log_hazard = log_density + cumulative;
    return {log_density, log_hazard, cumulative, exp(log_hazard) - decay};
  }

 private:
  /// P(W > w) for w > 0, and otherwise P(W <= w).
  [[nodiscard]] Real tail_beyond(const Real& w, const Real& depth) const {
    using std::exp, std::sqrt;
    if (!nearly_normal_) {
      const Real k = 1 / (q_ * q_), g = k * exp(q_ * w);
      return (w > 0) == (q_ > 0) ? boost::math::gamma_q(k, g, MathPolicy())
                                 : boost::math::gamma_p(k, g, MathPolicy());
    }
    // Temme's expansion: P(W > w) = Phi(-z) + phi(z) Q (c0 + Q^2 c1), where z^2 / 2 is the depth.
    const int side = w > 0 ? 1 : -1;
    const Real eta = q_ * side * sqrt(2 * depth);
    const Real c0 =
        Real(-1) / 3 +
        eta * (Real(1) / 12 + eta * (Real(-2) / 135 + eta * (Real(1) / 864 + eta / 2835)));
    const Real c1 = Real(-1) / 540 - eta / 288;
    const Real normal_density = boost::math::constants::one_div_root_two_pi<Real>() * exp(-depth);
    return boost::math::erfc(Real(sqrt(depth)), MathPolicy()) / 2 +
           side * normal_density * q_ * (c0 + q_ * q_ * c1);
  }

  /// The hazard less `decay`, far to the right: the continued fraction of the upper incomplete
  /// gamma function for Q > 0, and of the lower for Q < 0. At Q = 0 both are that of Mills's ratio.
  [[nodiscard]] static Real hazard_excess(const Real& q, const Real& w, const Real& decay) {
    using std::exp;
    const Real growth = exp(q * w);
    Real rest = 0;
    for (auto j = static_cast<int>(precision<Real> / 3); j > 0; --j)
      rest = q > 0 ? Real(j * (1 - j * q * q) / (decay + (2 * j + 1) * q + rest))
                   : Real(j * growth / (decay - j * q + rest));
    return q > 0 ? Real(q + rest) : rest;
  }

  Real q_;
  Real log_height_;
  bool nearly_normal_ = false;  ///< G = k exp(Q w) would then round away the digits of w.
};

/// The hazards of a `LogGamma` law with their derivatives in Q. The incomplete gamma function has
/// none in closed form, but in the bulk of the law its series gives the value and the derivative
/// at once, six times as fast as three values would. Elsewhere the derivative is a difference.
class LogGammaSlopes {
 public:
  struct Values : LogGamma<double>::Values {
    double log_hazard_by_q;
    double cumulative_by_q;
  };

  explicit LogGammaSlopes(double q)
      : q_(q),
        shape_(1 / (q * q)),
        digamma_(shape_ <= most_shape ? boost::math::digamma(shape_, MathPolicy()) : undefined),
        law_(q),
        above_(q + step),
        below_(q - step) {}

  [[nodiscard]] Values at(double w) const {
    if (const auto values = by_series(w)) return *values;
    const auto high = above_.at(w), low = below_.at(w);
    return {law_.at(w), (high.log_hazard - low.log_hazard) / (2 * step),
            (high.cumulative_hazard - low.cumulative_hazard) / (2 * step)};
  }

 private:
  static constexpr double step = 1e-5;       ///< It leaves a difference about nine digits.
  static constexpr double most_shape = 200;  ///< Beyond it the series is long, and cancels.

  /// With g = k exp(Q w) and f the density of W, P(G <= g) is f / |Q| times the sum of
  ///     t[n] = g^n / (k (k + 1) ... (k + n)),
  /// and log t[n] falls with k at the rate 1 / k + ... + 1 / (k + n).
  [[nodiscard]] std::optional<Values> by_series(double w) const {
    const double k = shape_, g = k * std::exp(q_ * w);
    const double log_density = law_.log_height() - (g - k - k * q_ * w);
    const bool is_in_bulk = g < k + 3 * std::sqrt(k) + 3 && log_density > -precision<double>;
    if (k > most_shape || !is_in_bulk) return {};
    double term = 1 / k, fall = term, sum = term, sum_falls = term * fall;
    for (int n = 1; term > epsilon<double>() * sum; ++n) {
      const double inverse = 1 / (k + n);
      sum += term *= g * inverse;
      sum_falls += term * (fall += inverse);
    }
    const double density = std::exp(log_density), lower = density / std::abs(q_) * sum;
    const double survival = q_ > 0 ? 1 - lower : lower;
    const double cumulative = q_ > 0 ? -std::log1p(-lower) : -std::log(lower);

    const double k_by_q = -2 * k / q_, log_g_by_q = w - 2 / q_;
    const double score = std::log(k) + q_ * w - digamma_;  // of log(g^k / Gamma(k)), in k
    const double log_density_by_q = 1 / q_ + score * k_by_q + (k - g) * log_g_by_q;
    const double hazard = density / survival;
    const double cumulative_by_q = hazard / q_ * ((score * sum - sum_falls) * k_by_q + log_g_by_q);
    return Values{{log_density, log_density + cumulative, cumulative, hazard - (g - k) * q_},
                  log_density_by_q + cumulative_by_q,
                  cumulative_by_q};
  }

  double q_;
  double shape_;  ///< k = 1 / Q^2.
  double digamma_;
  LogGamma<double> law_, above_, below_;
};

/// The hazards of T = exp(mu + sigma W), with gradients in mu and log sigma, and in Q if there
/// are three `parameters`. With w = (log t - mu) / sigma,
///     log h(t) = log h_W(w) - log sigma - log t,    H(t) = H_W(w).
[[nodiscard]] inline Hazards log_gamma_hazards(double mu, double log_sigma, double q,
                                               const HazardTimes& times, Index parameters) {
  const double sigma = std::exp(log_sigma);
  const LogGamma<double> law(q);
  const LogGammaSlopes with_slopes(q);
  Hazards hazards(times.size(), parameters);
  for (Index i = 0; i < times.size(); ++i) {
    const double w = (times.logs()[i] - mu) / sigma;
    const auto at = parameters < 3 ? LogGammaSlopes::Values{law.at(w), 0, 0} : with_slopes.at(w);
    const double hazard = std::exp(at.log_hazard);
    hazards.log_hazard[i] = at.log_hazard - log_sigma - times.logs()[i];
    hazards.cumulative[i] = at.cumulative_hazard;
    hazards.log_hazard_gradient(i, 0) = -at.log_hazard_slope / sigma;
    hazards.log_hazard_gradient(i, 1) = -at.log_hazard_slope * w - 1;
    hazards.cumulative_gradient(i, 0) = -hazard / sigma;
    hazards.cumulative_gradient(i, 1) = -hazard * w;
    if (parameters < 3) continue;
    hazards.log_hazard_gradient(i, 2) = at.log_hazard_by_q;
    hazards.cumulative_gradient(i, 2) = at.cumulative_by_q;
  }
  return hazards;
}

}  // namespace sojourn::detail
