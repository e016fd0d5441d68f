#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <vector>

#include <boost/math/constants/constants.hpp>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/descend.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/transform.hpp>

namespace sojourn::detail {

/// A density that continues into a sector of the complex plane, as that of y = log(x / unit).
template <RealNumber Real>
struct SmoothDensity {
  std::function<Complex<Real>(const Complex<Real>&)> log_density;  ///< Of y.
  Real unit = 1;
  Real half_sector = 1;  ///< It decays, without growing much first, for |Im y| up to twice this.
  Real abscissa = 0;     ///< The transform converges to the right of this, and at 0.
  Real centre = 0;       ///< A y near its mode.
  Real knee = 0;         ///< Well below this y and the mode, it is a bare power of x.
};

/// The Laplace transform of a `SmoothDensity` on a line, by the trapezoid rule in log x.
///
/// On the real axis exp(-s x) oscillates without end. On a ray turned below it by a fixed angle,
/// it decays for every s of the upper half line, and the rule converges geometrically. So one set
/// of nodes serves the whole line, and each next point costs one multiplication for each node.
template <RealNumber Real>
class RayQuadrature {
 public:
  RayQuadrature(const SmoothDensity<Real>& density, const BromwichLine<Real>& line)
      : density_(density), line_{line.first * density.unit, line.step * density.unit, line.count} {}

  [[nodiscard]] std::vector<Transform<Real>> transforms() {
    using std::exp, std::log;
    const auto everywhere = [&](const Transform<Real>& value) {
      return std::vector<Transform<Real>>(to_size(line_.count), value);
    };
    const Real tilt = line_.first.real();
    if (tilt < 0 && tilt <= density_.abscissa * density_.unit)
      return everywhere(Transform<Real>::divergent());

    find_mode();
    if (mode_.value > -log(std::numeric_limits<Real>::min())) return everywhere({Real(0), Real(1)});
    if (mode_.value < -log(std::numeric_limits<Real>::max()) + 10)
      return everywhere(Transform<Real>::divergent());
    choose_ray();
    walk(1);
    std::reverse(nodes_.begin(), nodes_.end());
    walk(-1);
    return sum_along_line();
  }

 private:
  struct Node {
    Complex<Real> x;
    Complex<Real> term;  ///< weight exp(-s x), at the line's first s.
  };

  /// -log of the integrand at real y and at the line's real part.
  [[nodiscard]] Real depth(const Real& y) const {
    using std::exp, std::isfinite;
    const Real value = line_.first.real() * exp(y) - density_.log_density(y).real();
    return isfinite(value) ? value : endless<Real>();
  }

  void find_mode() {
    using std::abs, std::exp, std::log;
    const Real tilt = line_.first.real();
    const Real start = tilt > 0 ? std::min<Real>(density_.centre, -log(tilt)) : density_.centre;
    mode_ = descend<Real>([&](const Real& y) { return depth(y); }, start, density_.half_sector,
                          Real(0.3), Real(1e-9));
    near_one_ = abs(tilt) * exp(density_.centre) < 2;
  }

  /// Turning the ray past the width of the integrand's peak would make its terms cancel.
  void choose_ray() {
    using std::abs, std::log, std::sqrt;
    const Real nudge = density_.half_sector / 8;
    const Real bend = depth(mode_.x - nudge) - 2 * mode_.value + depth(mode_.x + nudge);
    angle_ = density_.half_sector;
    if (bend * 64 > 1 && bend < endless<Real>()) angle_ = nudge / sqrt(bend);
    step_ = boost::math::constants::two_pi<Real>() * angle_ / Real(1.2 * precision<Real>);
    if (line_[line_.count - 1].imag() == 0) {  // unturned, the sector is twice as wide to each side
      angle_ = 0;
      step_ *= Real(1.8);
    }
    flat_ = std::min<Real>({mode_.x, density_.knee, -log(abs(line_[line_.count - 1]))}) - 3;
  }

  /// Adds nodes outward from the mode until they are negligible. Left of `flat_` the integrand is
  /// a bare power of x, and there y = w - exp(flat - w) spreads the nodes out.
  void walk(int direction) {
    using std::abs, std::exp, std::log;
    const Real cut = -Real(precision<Real>) - 3;
    const Real offset = exp(flat_ - mode_.x);
    const Complex<Real> turn = std::polar(Real(1), -angle_);
    for (int j = direction > 0 ? 0 : -1;; j += direction) {
      const Real w = mode_.x + j * step_;
      const Real squeeze = exp(flat_ - w);
      const Real y = w - (squeeze - offset);
      const Complex<Real> x = turn * Real(exp(y));
      const Complex<Real> log_weight = density_.log_density({y, -angle_});
      const Real width = step_ * (1 + squeeze);
      const Real height = log_weight.real() + mode_.value;
      const bool counts = height - line_.first.real() * x.real() > cut;
      // The complement weighs the right tail by about x, which exp(-s x) does not.
      const bool counts_in_complement = near_one_ && direction > 0 && height + y - mode_.x > cut;
      if (!counts && !counts_in_complement) return;

      const Complex<Real> exponent = -line_.first * x;
      const Complex<Real> term = width * exp(log_weight + exponent);
      if (counts) nodes_.push_back({x, term});
      first_.value += term;
      if (!near_one_) continue;
      const Complex<Real> weight = width * exp(log_weight);
      first_.complement += exponent.real() > 1 ? weight - term : -weight * complex_expm1(exponent);
    }
  }

  /// From one s to the next, each term loses the share 1 - exp(-i step x) of itself. The nodes are
  /// in falling order of x, and so die out from the front.
  [[nodiscard]] std::vector<Transform<Real>> sum_along_line() const {
    using std::abs, std::exp;
    std::vector<Transform<Real>> values(to_size(line_.count), first_);
    if (!near_one_) values[0].complement = Real(1) - first_.value;
    if (line_.count == 1) return values;

    Index alive = std::ssize(nodes_);
    Array<Complex<Real>> terms(alive), shares(alive), losses(alive);
    for (Index j = 0; j < alive; ++j) {
      terms[j] = nodes_[to_size(j)].term;
      shares[j] = -complex_expm1<Real>(Complex<Real>(0, -line_.step) * nodes_[to_size(j)].x);
    }
    const Real negligible = epsilon<Real>() * epsilon<Real>() * exp(-mode_.value);
    const auto dead = [&](const Complex<Real>& z) {
      return abs(z.real()) + abs(z.imag()) < negligible;
    };
    for (std::size_t k = 1; k < values.size(); ++k) {
      while (alive > 0 && dead(terms[terms.size() - alive])) --alive;
      losses.tail(alive) = terms.tail(alive) * shares.tail(alive);
      terms.tail(alive) -= losses.tail(alive);
      const Complex<Real> lost = losses.tail(alive).sum();
      values[k] = {values[k - 1].value - lost, values[k - 1].complement + lost};
    }
    return values;
  }

  const SmoothDensity<Real>& density_;
  BromwichLine<Real> line_;  ///< In the density's unit.
  Probe<Real> mode_;
  bool near_one_ = false;  ///< Whether the complement needs a sum of its own.
  Real angle_ = 0;
  Real step_ = 0;
  Real flat_ = 0;
  std::vector<Node> nodes_;
  Transform<Real> first_{Real(0), Real(0)};
};

/// A law whose density is a `SmoothDensity`. `log_density_ratio(t, u)` is log f(t exp(u)) - log
/// f(t), which stays accurate far out in the tail.
template <class L>
concept SmoothLaw = Law<L> && requires(const L& law, RealOf<L> t, Complex<RealOf<L>> u) {
  u = law.log_density_ratio(t, u);
  t = law.typical_time();
  t = law.half_sector();
  t = law.abscissa();
};

/// The density of T - elapsed given T > elapsed, or with no time elapsed, that of T.
/// The result refers to `law`, which must outlive it.
template <SmoothLaw L, RealNumber Real>
[[nodiscard]] SmoothDensity<Real> smooth_density(const L& law, const Real& elapsed) {
  using std::exp, std::log;
  const Real unit = std::max<Real>(elapsed, law.typical_time());
  const Real lead = elapsed / unit;
  const auto there = law.at(unit);
  const Real steepness = unit * there.hazard;
  const Real level = log(steepness) - (there.cumulative_hazard - law.at(elapsed).cumulative_hazard);
  const auto log_density = [&law, unit, lead, level](const Complex<Real>& y) {
    const Complex<Real> u = lead == 0   ? y
                            : lead == 1 ? complex_log1p<Real>(exp(y))
                                        : log(lead + exp(y));
    return level + y + law.log_density_ratio(unit, u);
  };
  return {.log_density = log_density,
          .unit = unit,
          .half_sector = law.half_sector(),
          .abscissa = law.abscissa(),
          .centre = log(1 - lead + 1 / (1 + steepness)),
          .knee = lead == 0 ? Real(0) : Real(log(lead))};
}

/// The transform of `smooth_density(law, elapsed)`.
template <SmoothLaw L, RealNumber Real>
[[nodiscard]] std::vector<Transform<Real>> smooth_transforms(const L& law, const Real& elapsed,
                                                             const BromwichLine<Real>& line) {
  if (line[line.count - 1] == Real(0)) return std::vector<Transform<Real>>(to_size(line.count));
  const SmoothDensity<Real> density = smooth_density(law, elapsed);
  return RayQuadrature<Real>(density, line).transforms();
}

}  // namespace sojourn::detail
