#pragma once
#include <cmath>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/gamma_functions.hpp>

namespace sojourn {

/// A number that may be known only as a distribution. The base case takes its `centre`, and a
/// sensitivity analysis draws it.
class Uncertain {
 public:
  /// A number that is known.
  Uncertain(double value = 0.0) : Uncertain(Kind::fixed, value, 0, 0) {}

  [[nodiscard]] static Uncertain normal(double mean, double sd) {
    return {Kind::normal, mean, checked_spread(sd), 0};
  }

  /// For a cost.
  [[nodiscard]] static Uncertain gamma(double mean, double sd) {
    require(mean > 0, "a gamma distribution needs a positive mean, not ", mean);
    return {Kind::gamma, mean, std::pow(mean / checked_spread(sd), 2), 0};
  }

  /// For a probability or a utility.
  [[nodiscard]] static Uncertain beta(double mean, double sd) {
    require(mean > 0 && mean < 1, "a beta distribution needs a mean between 0 and 1, not ", mean);
    const double size = mean * (1 - mean) / std::pow(checked_spread(sd), 2) - 1;
    require(size > 0, "a beta distribution with the mean ", mean, " needs an sd below ",
            std::sqrt(mean * (1 - mean)), ", not ", sd);
    return {Kind::beta, mean, mean * size, (1 - mean) * size};
  }

  /// For a ratio or a scale, whose log has the deviation `sigma`. Its centre is the median.
  [[nodiscard]] static Uncertain lognormal(double median, double sigma) {
    require(median > 0, "a lognormal distribution needs a positive median, not ", median);
    return {Kind::lognormal, median, median, checked_spread(sigma)};
  }

  /// The same by its own moments. Its centre is the mean.
  [[nodiscard]] static Uncertain lognormal_with_mean(double mean, double sd) {
    require(mean > 0, "a lognormal distribution needs a positive mean, not ", mean);
    const double variance = std::log1p(std::pow(checked_spread(sd) / mean, 2));
    return {Kind::lognormal, mean, mean * std::exp(-variance / 2), std::sqrt(variance)};
  }

  [[nodiscard]] static Uncertain uniform(double lower, double upper) {
    require(lower < upper, "a uniform distribution cannot run from ", lower, " to ", upper);
    return {Kind::uniform, (lower + upper) / 2, lower, upper};
  }

  [[nodiscard]] double centre() const { return centre_; }
  [[nodiscard]] bool is_fixed() const { return kind_ == Kind::fixed; }

  [[nodiscard]] double draw(Random& random) const {
    switch (kind_) {
      case Kind::normal:
        return centre_ + a_ * random.normal();
      case Kind::gamma:
        return centre_ / a_ * detail::sample_gamma(a_, random);
      case Kind::beta:
        return draw_beta(random);
      case Kind::lognormal:
        return a_ * std::exp(b_ * random.normal());
      case Kind::uniform:
        return std::lerp(a_, b_, random.uniform());
      default:
        return centre_;
    }
  }

 private:
  enum class Kind { fixed, normal, gamma, beta, lognormal, uniform };

  Uncertain(Kind kind, double centre, double a, double b)
      : kind_(kind), centre_(centre), a_(a), b_(b) {
    require(std::isfinite(centre) && std::isfinite(a) && std::isfinite(b),
            "a value and its spread must be finite");
  }

  [[nodiscard]] static double checked_spread(double sd) {
    require(sd > 0, "a distribution's spread must be positive, not ", sd);
    return sd;
  }

  /// Where both gammas underflow, nearly all the mass is at the two ends.
  [[nodiscard]] double draw_beta(Random& random) const {
    const double x = detail::sample_gamma(a_, random), y = detail::sample_gamma(b_, random);
    return x + y > 0 ? x / (x + y) : static_cast<double>(random.uniform() < centre_);
  }

  Kind kind_;
  double centre_;
  double a_, b_;  ///< The parameters, as `draw` uses them.
};

}  // namespace sojourn
