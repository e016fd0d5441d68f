#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/detail/quick_complex.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/inversion/rough_minimum.hpp>
#include <sojourn/laws/euler.hpp>
#include <sojourn/laws/law_values.hpp>
#include <sojourn/laws/transform.hpp>

namespace sojourn::detail {

/// The transform of a law that always ends.
template <RealNumber Real>
using LineTransform = std::function<std::vector<Transform<Real>>(const BromwichLine<Real>&)>;

/// Times are inverted within this factor of 1, so that the line's points do not overflow.
inline constexpr double extreme_time = 1e280;

/// 0 in place of a value that is within a hundred times its error of 0. A `rough` function's
/// error is of truncation and not of rounding, so its value stands if it is larger at all.
template <RealNumber Real>
[[nodiscard]] Approximation<Real> without_noise(const Approximation<Real>& x, bool rough) {
  using std::abs;
  return x.value > (rough ? 1 : 100) * x.error ? x : Approximation<Real>{0, x.error + abs(x.value)};
}

/// The transform on a line, but 0 from where it has died away beside `size`. A long passage's does
/// so far sooner than the bound of its `Peakedness`. It returns only if the law lies near a
/// lattice, in lobes of about 100 points or more, so every 32nd point is enough to find the last of
/// them.
template <RealNumber Real>
[[nodiscard]] std::vector<Transform<Real>> until_negligible(const LineTransform<Real>& transform,
                                                            const BromwichLine<Real>& line,
                                                            const Real& size) {
  using std::abs;
  constexpr Index stride = 32, least_probes = 8;
  if (line.count < stride * least_probes) return transform(line);
  const Real negligible = Real(1e-4) * epsilon<Real>() * size;
  const auto probes = transform({line.first, Real(stride) * line.step, line.count / stride + 2});
  const auto last = std::find_if(probes.rbegin(), probes.rend(), [&](const Transform<Real>& at) {
    return !(abs(at.value.real()) + abs(at.value.imag()) < negligible);
  });
  const Index needed = std::min<Index>(line.count, stride * (probes.rend() - last));
  std::vector<Transform<Real>> values;
  if (needed > 0) values = transform({line.first, line.step, needed});
  values.resize(to_size(line.count), {Real(0), Real(1)});
  return values;
}

/// A law's values from its transform alone, as an `Evaluator`.
///
/// EULER's error is absolute, so a small tail drowns in it. The remedy is to invert exp(-a t) f(t),
/// whose transform is L(a + s). Its size is Chernoff's bound exp(a t) L(a), and at the tilt a that
/// minimises this bound, the value is no longer small beside it. A heavy tail has no tilt below 0.
template <RealNumber Real>
class Inversion {
 public:
  Inversion(LineTransform<Real> transform, const Peakedness<Real>& peakedness)
      : transform_(std::move(transform)), peakedness_(peakedness) {}

  LawValues<Real> operator()(const Real& time) {
    if (time < 1 / Real(extreme_time)) return at_zero();
    const Real t = std::min(time, Real(extreme_time));
    if (!series_ || !series_->covers(t)) lay_contour(t, 0);
    LawValues<Real> values = invert(t);
    if (meets_goal(values)) return values;

    const Probe<Real> saddle = find_saddle(t);
    if (saddle.value > log_bound(t) - 2) return values;
    lay_contour(t, saddle.x / t);
    return invert(t);
  }

  /// E min(T, horizon), whose transform is (1 - L(s)) / s^2.
  [[nodiscard]] Real restricted_mean(const Real& horizon) const {
    const Real t = std::clamp<Real>(horizon, 1 / Real(extreme_time), Real(extreme_time));
    const auto sampler = [&](const BromwichLine<Real>& line) {
      const std::vector<Transform<Real>> values = until_negligible(transform_, line, Real(1));
      std::vector<Complex<Real>> table(values.size());
      for (Index k = 0; k < line.count; ++k) {
        const Complex<Real> inverse = inverse_of(line[k]);
        table[to_size(k)] = values[to_size(k)].complement * (inverse / t) * inverse;
      }
      return table;
    };
    const Real share = EulerSeries<Real>(sampler, t)
                           .at(t, peakedness_.bandwidth(t), peakedness_.rough)
                           .front()
                           .value;
    return std::min<Real>(std::clamp<Real>(share, 0, 1) * t, horizon);
  }

 private:
  /// The density is in both L and L - 1, which differ by an atom at 0; the smaller is the quieter.
  enum Column { from_value, from_complement, lower_tail, upper_tail, columns };

  /// A relative error of 1e-9 and an absolute one of 1e-11 for a double, and in step for others.
  [[nodiscard]] bool meets_goal(const LawValues<Real>& values) const {
    using std::exp;
    if (peakedness_.rough) return values.accurate(Real(1e-3));
    const Real goal = exp(Real(-0.575 * precision<Real>));
    return values.accurate(goal) && values.cdf_error <= goal / 100;
  }

  /// The a t that roughly minimises log(exp(a t) L(a)), and that minimum.
  [[nodiscard]] Probe<Real> find_saddle(const Real& t) const {
    return rough_minimum<Real>([&](const Real& u) { return log_bound_at(u, t); }, 0, 1, Real(0.5),
                               2);
  }

  /// log(exp(u) L(u / t)), or infinity where that is out of range.
  [[nodiscard]] Real log_bound_at(const Real& u, const Real& t) const {
    using std::abs, std::log, std::pow;
    if (u == 0) return 0;
    const Real smallest = pow(std::numeric_limits<Real>::min(), Real(0.9));
    const Real value = transform_at(Real(u / t)).value.real();
    const bool usable = value > smallest && value < 1 / smallest && abs(u) < Real(1e9);
    return usable ? Real(u + log(value)) : endless<Real>();
  }

  [[nodiscard]] Transform<Real> transform_at(const Complex<Real>& s) const {
    return transform_({s}).front();
  }

  void lay_contour(const Real& t, const Real& tilt) {
    using std::abs;
    // The line lies A / 6t to the right of the tilt, and should not pass through s = 0.
    tilt_ = abs(tilt * t + Real(precision<Real> / 6)) < Real(0.5) ? Real(tilt + 1 / t) : tilt;
    at_tilt_ = tilt_ == 0 ? Transform<Real>() : transform_at(tilt_);
    const auto sampler = [transform = transform_, tilt = tilt_,
                          scale = Real(1 / at_tilt_.value.real())](BromwichLine<Real> line) {
      line.first += tilt;
      const auto values = until_negligible(transform, line, Real(1 / scale));
      std::vector<Complex<Real>> table(values.size() * columns);
      for (Index k = 0; k < line.count; ++k) {
        const Complex<Real> inverse = inverse_of(line[k]);
        const Complex<Real> value = scale * values[to_size(k)].value;
        const Complex<Real> complement = scale * values[to_size(k)].complement;
        Complex<Real>* row = &table[to_size(k) * columns];
        row[from_value] = value;
        row[from_complement] = -complement;
        row[lower_tail] = tilt >= 0 ? value * inverse : Complex<Real>();
        row[upper_tail] = complement * inverse;
      }
      return table;
    };
    series_.emplace(sampler, t);
  }

  [[nodiscard]] Real log_bound(const Real& t) const {
    using std::log;
    return tilt_ == 0 ? Real(0) : Real(tilt_ * t + log(at_tilt_.value.real()));
  }

  /// The series' sums, in units of Chernoff's bound, with all their errors.
  [[nodiscard]] std::vector<Approximation<Real>> sums_at(const Real& t) {
    using std::abs;
    const Real bandwidth = peakedness_.bandwidth(t);
    std::vector<Approximation<Real>> sums = series_->at(t, bandwidth, peakedness_.rough);
    // Aliasing adds one rounding of each function a period later, where Chernoff bounds the tails.
    Real later = 1;
    if (tilt_ < 0) later = abs(at_tilt_.complement.real() / at_tilt_.value.real());
    if (tilt_ == 0) later = abs(sums[upper_tail].value);
    const Real steepness = std::min<Real>(bandwidth, 1000 / t) + abs(tilt_) + 1 / t;
    sums[lower_tail].error += epsilon<Real>();
    sums[upper_tail].error += epsilon<Real>() * later;
    sums[from_value].error += epsilon<Real>() * later * steepness;
    sums[from_complement].error += epsilon<Real>() * later * steepness;
    // A tilted transform is only as well conditioned as exp(a t), and in the right tail each phase
    // on the way may add a rounding.
    const Real phases = tilt_ < 0 ? std::min<Real>(peakedness_.phases_by(t), 100'000) : Real(0);
    for (auto& [value, error] : sums)
      error = error * (1 + abs(tilt_ * t) / 4) + epsilon<Real>() * phases * abs(value);
    return sums;
  }

  [[nodiscard]] LawValues<Real> invert(const Real& t) {
    using std::exp;
    const std::vector<Approximation<Real>> sums = sums_at(t);
    const auto better = [this](const Approximation<Real>& a, const Approximation<Real>& b) {
      return without_noise(a.error <= b.error ? a : b, peakedness_.rough);
    };
    const auto rest = [](const Approximation<Real>& x) -> Approximation<Real> {
      return {1 - x.value, x.error + epsilon<Real>()};
    };
    const Real bound = exp(log_bound(t));
    const auto scaled = [&](const Approximation<Real>& x) -> Approximation<Real> {
      return {bound * x.value, bound * x.error};
    };

    // The right tail stays in units of the bound, which may underflow.
    const bool right = tilt_ < 0;
    const Approximation<Real> lower = scaled(sums[lower_tail]), upper = scaled(sums[upper_tail]);
    const auto cdf =
        right ? without_noise(rest(upper), peakedness_.rough) : better(lower, rest(upper));
    const auto survival =
        right ? without_noise(sums[upper_tail], peakedness_.rough) : better(upper, rest(lower));
    auto density = better(sums[from_value], sums[from_complement]);
    if (!right) density = scaled(density);

    auto values =
        law_values<Real>(cdf.value, survival.value, density.value, right ? log_bound(t) : Real(0));
    values.cdf_error = cdf.error;
    values.pending_error = right ? scaled(survival).error : survival.error;
    values.density_error = right ? scaled(density).error : density.error;
    values.hazard_error = (density.error + values.hazard * survival.error) / survival.value;
    if (survival.value == 0) values.cumulative_hazard = not_a_number<Real>();
    return values;
  }

  /// For large s, L(s) = atom + f(0) / s. Off the real axis the atom drops out of the imaginary
  /// part, and a second, larger s shows whether the density instead vanishes or is infinite.
  [[nodiscard]] LawValues<Real> at_zero() const {
    using std::abs;
    const Real large = 1e200, larger = 1e250;
    const Complex<Real> near = transform_at({large, large}).value;
    const Complex<Real> far = transform_at({larger, larger}).value;
    const Real before = -2 * large * near.imag();
    Real density = -2 * larger * far.imag();
    if (density > before * Real(1.000001)) density = endless<Real>();
    if (!(density > before / 2)) density = 0;
    const Real atom = abs(far.imag()) < epsilon<Real>() * far.real() ? far.real() : Real(0);
    return law_values<Real>(atom, 1 - atom, density);
  }

  LineTransform<Real> transform_;
  Peakedness<Real> peakedness_;
  std::optional<EulerSeries<Real>> series_;
  Real tilt_ = 0;
  Transform<Real> at_tilt_;
};

}  // namespace sojourn::detail
