#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <boost/math/constants/constants.hpp>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/inversion/batch.hpp>
#include <sojourn/laws/detail/inversion/rough_minimum.hpp>
#include <sojourn/laws/detail/inversion/smooth_density.hpp>
#include <sojourn/laws/transform.hpp>

namespace sojourn::detail {

/// The Laplace transform of a `SmoothDensity` on a line, by the trapezoid rule in log x.
///
/// On the real axis exp(-s x) oscillates without end. On a ray turned below it by a fixed angle,
/// it decays for every s of the upper half line, and the rule converges geometrically. So one set
/// of nodes serves the whole line, and each next point costs one multiplication for each node.
template <SmoothLaw L>
class RayQuadrature {
 public:
  using Real = RealOf<L>;

  RayQuadrature(const SmoothDensity<L>& density, const BromwichLine<Real>& line)
      : density_(density),
        line_{line.first * density.unit, line.step * density.unit, line.count},
        half_sector_(density.law.half_sector()) {}

  [[nodiscard]] std::vector<Transform<Real>> transforms() {
    using std::exp, std::log;
    const auto everywhere = [&](const Transform<Real>& value) {
      return std::vector<Transform<Real>>(to_size(line_.count), value);
    };
    const Real tilt = line_.first.real();
    if (tilt < 0 && tilt <= density_.law.abscissa() * density_.unit)
      return everywhere(Transform<Real>::divergent());

    find_mode();
    if (mode_.value > -log(std::numeric_limits<Real>::min())) return everywhere({Real(0), Real(1)});
    if (mode_.value < -log(std::numeric_limits<Real>::max()) + 10)
      return everywhere(Transform<Real>::divergent());
    choose_ray();
    add_nodes(1);
    std::ranges::reverse(nodes_);
    add_nodes(-1);
    return over_batches<Real>([this] { return sum_along_line(); });
  }

 private:
  struct Node {
    Complex<Real> x;
    Complex<Real> term;  ///< weight exp(-s x), at the line's first s.
  };

  /// -log of the integrand at real y and at the line's real part.
  [[nodiscard]] Real minus_log_integrand(const Real& y) const {
    using std::exp, std::isfinite;
    const Real value = line_.first.real() * exp(y) - density_.log_density(y).real();
    return isfinite(value) ? value : endless<Real>();
  }

  void find_mode() {
    using std::abs, std::exp, std::log;
    const Real tilt = line_.first.real();
    Real start = tilt > 0 ? std::min<Real>(density_.centre, -log(tilt)) : density_.centre;
    if (minus_log_integrand(start) == endless<Real>())
      start = density_.centre;  // a steep left tail underflowed
    mode_ = rough_minimum<Real>([&](const Real& y) { return minus_log_integrand(y); }, start,
                                half_sector_, Real(0.3), Real(1e-9));
    near_one_ = abs(tilt) * exp(density_.centre) < 2;
  }

  /// Turning the ray past the width of the integrand's peak would make its terms cancel.
  void choose_ray() {
    using std::abs, std::log, std::sqrt;
    const Real nudge = half_sector_ / 8;
    const Real curvature = minus_log_integrand(mode_.x - nudge) - 2 * mode_.value +
                           minus_log_integrand(mode_.x + nudge);
    angle_ = half_sector_;
    if (curvature * 64 > 1 && curvature < endless<Real>()) angle_ = nudge / sqrt(curvature);
    step_ = boost::math::constants::two_pi<Real>() * angle_ / Real(1.2 * precision<Real>);
    if (line_[line_.count - 1].imag() == 0) {  // unturned, the sector is twice as wide to each side
      angle_ = 0;
      step_ *= Real(1.8);
    }
    flat_ = std::min<Real>({mode_.x, density_.knee, -log(modulus(line_[line_.count - 1]))}) - 3;
  }

  /// Adds nodes outward from the mode until they are negligible. Left of `flat_` the integrand is
  /// a bare power of x, and there y = w - exp(flat - w) spreads the nodes out.
  void add_nodes(int direction) {
    using std::abs, std::exp, std::log;
    const Real cut = -Real(precision<Real>) - 3;
    const Real saturated = std::max<Real>(mode_.x, -log(modulus(line_.first)));
    const Real offset = exp(flat_ - mode_.x);
    const Complex<Real> turn = rotation<Real>(-angle_);
    for (int j = direction > 0 ? 0 : -1;; j += direction) {
      const Real w = mode_.x + j * step_;
      const Real squeeze = exp(flat_ - w);
      const Real y = w - (squeeze - offset);
      const Complex<Real> x = turn * Real(exp(y));
      const Complex<Real> log_weight = density_.log_density({y, -angle_});
      const Real width = step_ * (1 + squeeze);
      const Real log_size = log_weight.real() + mode_.value;
      const bool counts = log_size - line_.first.real() * x.real() > cut;
      // The complement weighs the right tail by min(|s| x, 1), where exp(-s x) may be nothing.
      const bool counts_in_complement =
          near_one_ && direction > 0 && log_size + std::min(y, saturated) - mode_.x > cut;
      if (!counts && !counts_in_complement) return;
      if (exp(y + step_) > std::numeric_limits<Real>::max() / 4) return add_power_tail();

      const Complex<Real> exponent = -line_.first * x;
      const Complex<Real> term = width * complex_exp(log_weight + exponent);
      nodes_.push_back({x, term});
      first_.value += term;
      if (!near_one_) continue;
      const Complex<Real> weight = width * complex_exp(log_weight);
      first_.complement += exponent.real() > 1 ? weight - term : -weight * complex_expm1(exponent);
    }
  }

  /// A moment that only just exists has a tail that outlasts the range of numbers. It is a bare
  /// power of x, whose terms form a geometric series.
  void add_power_tail() {
    if (line_.first != Real(0) || nodes_.size() < 2) return;
    const Complex<Real> last = nodes_.back().term;
    const Real ratio = last.real() / nodes_[nodes_.size() - 2].term.real();
    first_.value += last * Real(ratio / (1 - ratio));
  }

  /// From one s to the next, each term loses the share 1 - exp(-i step x) of itself. The nodes are
  /// in falling order of x, and so die out from the front.
  [[nodiscard]] std::vector<Transform<Real>> sum_along_line() const {
    using std::abs, std::exp;
    std::vector<Transform<Real>> values(to_size(line_.count), first_);
    if (!near_one_) values[0].complement = Real(1) - first_.value;
    if (line_.count == 1) return values;

    // Real and imaginary parts stand apart, since products of complex numbers do not vectorise.
    constexpr Index width = batch_size<Real>;
    const Index count = (std::ssize(nodes_) + width - 1) / width * width;
    Array<Real> real = Array<Real>::Zero(count), imag = real, share_real = real, share_imag = real;
    for (Index j = 0; const auto& [x, term] : nodes_) {
      const Complex<Real> share = -complex_expm1<Real>(Complex<Real>(0, -line_.step) * x);
      real[j] = term.real();
      imag[j] = term.imag();
      share_real[j] = share.real();
      share_imag[j++] = share.imag();
    }
    const Real size = std::min<Real>(exp(-mode_.value), modulus(values[0].complement));
    const Real negligible = epsilon<Real>() * size / 1000;
    Index dead = 0;
    for (std::size_t k = 1; k < values.size(); ++k) {
      while (dead < count && abs(real[dead]) + abs(imag[dead]) < negligible) ++dead;
      Batch<Real> lost_real = Batch<Real>::Zero(), lost_imag = Batch<Real>::Zero();
      for (Index j = dead / width * width; j < count; j += width) {
        const auto part = [j](Array<Real>& all) { return all.template segment<width>(j); };
        const Batch<Real> loss_real = part(real) * part(share_real) - part(imag) * part(share_imag);
        const Batch<Real> loss_imag = part(real) * part(share_imag) + part(imag) * part(share_real);
        part(real) -= loss_real;
        part(imag) -= loss_imag;
        lost_real += loss_real;
        lost_imag += loss_imag;
      }
      const Complex<Real> lost(lost_real.sum(), lost_imag.sum());
      values[k] = {values[k - 1].value - lost, values[k - 1].complement + lost};
    }
    return values;
  }

  SmoothDensity<L> density_;
  BromwichLine<Real> line_;  ///< In the density's unit.
  Real half_sector_;
  Probe<Real> mode_;
  bool near_one_ = false;  ///< Whether the complement needs a sum of its own.
  Real angle_ = 0;
  Real step_ = 0;
  Real flat_ = 0;
  std::vector<Node> nodes_;
  Transform<Real> first_{Real(0), Real(0)};
};

/// The transform of T - elapsed given T > elapsed.
template <SmoothLaw L>
[[nodiscard]] std::vector<Transform<RealOf<L>>> smooth_transforms(
    const L& law, const BromwichLine<RealOf<L>>& line, const RealOf<L>& elapsed = 0) {
  using Real = RealOf<L>;
  if (line[line.count - 1] == Real(0)) return std::vector<Transform<Real>>(to_size(line.count));
  return RayQuadrature<L>(SmoothDensity<L>(law, elapsed), line).transforms();
}

/// Its moment, if that is finite. The integral of x^order f(x) is that function's transform at 0.
template <SmoothLaw L>
[[nodiscard]] RealOf<L> smooth_moment(const L& law, int order, const RealOf<L>& elapsed = 0) {
  return RayQuadrature<L>(SmoothDensity<L>(law, elapsed, order), {})
      .transforms()
      .front()
      .value.real();
}

}  // namespace sojourn::detail
