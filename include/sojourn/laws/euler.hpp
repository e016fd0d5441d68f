#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/math/constants/constants.hpp>

#include <sojourn/core/detail/quick_complex.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/transform.hpp>

namespace sojourn {

/// A computed number, and an estimate of its absolute error.
template <RealNumber Real = double>
struct Approximation {
  Real value = 0;
  Real error = 0;
};

/// Inverts Laplace transforms by EULER (Abate and Whitt, 1995), for times from a third of a horizon
/// up to it, from one table of transform values.
///
/// With P = 6 horizon, h = 2 pi / P and c = A / P, the trapezoid rule on the Bromwich line is
///     f(t) = exp(c t) (h / pi) Re [F(c) / 2 + sum over k >= 1 of F(c + i k h) exp(i k h t)],
/// and it errs by exp(-A) f(t + P). A is the type's precision, so that this is one rounding, and
/// exp(c t) magnifies rounding by no more than exp(A / 6), which is 400 for a double. Taken in
/// blocks of about P / 2t terms the series alternates, and its partial sums are averaged with
/// binomial weights. The blocks grow in number until that average stops moving.
template <RealNumber Real = double>
class EulerSeries {
 public:
  /// Gives several transforms on a line: all of them at the first point, then at the next, ...
  using Sampler = std::function<std::vector<Complex<Real>>(const BromwichLine<Real>&)>;

  EulerSeries(Sampler sampler, const Real& horizon)
      : sampler_(std::move(sampler)),
        horizon_(horizon),
        step_(pi() / (3 * horizon)),
        damping_(Real(detail::precision<Real>) / (6 * horizon)) {}

  [[nodiscard]] bool covers(const Real& t) const {
    return t <= Real(1.1) * horizon_ && 3 * t >= horizon_;
  }

  /// Each function at t, with its errors of truncation and rounding. The terms reach at least the
  /// angular frequency `bandwidth`, since a series can rest between the harmonics of a peaked loop.
  /// That of a `rough` function would never rest, so it stops at a few digits, or at 40 times its
  /// first length.
  [[nodiscard]] std::vector<Approximation<Real>> at(const Real& t, const Real& bandwidth = Real(0),
                                                    bool rough = false) {
    using std::abs, std::exp;
    const Real least =
        std::max<Real>(bandwidth * t / (Real(1.5) * pi()), Real(detail::precision<Real> / 4));
    auto blocks = static_cast<Index>(std::min<Real>(least, Real(most_blocks)));
    const Rotation rotation(step_ * t);
    extend(rotation.terms(blocks + blocks / 2));

    std::vector<Approximation<Real>> sums = average(rotation, blocks), previous;
    const Real share = rough ? 1e-4 : 0.0;
    const Index first = rough ? 2 * blocks : 0,
                last = rough ? std::min(40 * blocks, most_blocks) : most_blocks;
    const auto agree = [&](const Approximation<Real>& a, const Approximation<Real>& b) {
      // A large graph is noisier than its sum's own rounding.
      return blocks >= first && !(abs(a.value - b.value) > 16 * a.error + share * abs(a.value));
    };
    do {
      blocks += blocks / 2;
      extend(rotation.terms(blocks));
      previous = std::exchange(sums, average(rotation, blocks));
    } while (blocks <= last && !std::equal(sums.begin(), sums.end(), previous.begin(), agree));

    const Real scale = exp(damping_ * t);
    for (std::size_t j = 0; j < sums.size(); ++j) {
      const Real truncation = abs(sums[j].value - previous[j].value);
      sums[j] = {scale * sums[j].value, scale * (sums[j].error + truncation)};
    }
    return sums;
  }

 private:
  static constexpr Index most_blocks = 10'000;
  static constexpr auto averaged = static_cast<Index>(0.62 * detail::precision<Real>);

  [[nodiscard]] static Real pi() { return boost::math::constants::pi<Real>(); }

  /// The factors exp(i k angle) of one time. From one block to the next they turn by z, near -1.
  struct Rotation {
    explicit Rotation(const Real& angle)
        : within(static_cast<std::size_t>(pi() / angle + Real(0.5))), taper(averaged) {
      const Complex<Real> one = detail::rotation(angle);
      z = Real(1);
      for (Complex<Real>& factor : within) factor = std::exchange(z, z * one);

      // The coefficients of ((x - z) / (1 - z))^m average the last m + 1 partial sums so that a
      // remainder like z^block cancels. A block is in every partial sum that comes after it.
      Complex<Real> weight = Real(1), total = Real(0);
      for (Index j = averaged; j > 0; --j) {
        taper[to_size(j - 1)] = total += weight;
        weight *= z * Real(Real(-j) / Real(averaged - j + 1));
      }
      const Complex<Real> normaliser = detail::inverse_of(Complex<Real>(total + weight));
      for (Complex<Real>& factor : taper) factor *= normaliser;
    }

    [[nodiscard]] Index terms(Index blocks) const {
      return (blocks + averaged) * std::ssize(within);
    }

    std::vector<Complex<Real>> within;
    std::vector<Complex<Real>> taper;
    Complex<Real> z;
  };

  void extend(Index needed) {
    if (needed <= points_) return;
    const Index count = std::max(needed - points_, points_ / 2);
    const auto values = sampler_({{damping_, Real(points_) * step_}, step_, count});
    const Index functions = std::ssize(values) / count;
    table_.conservativeResize(2 * (points_ + count), functions);
    const Real scale = step_ / pi();
    auto value = values.begin();
    for (Index k = points_; k < points_ + count; ++k) {
      for (Index j = 0; j < functions; ++j, ++value) {
        table_(2 * k, j) = scale * value->real();
        table_(2 * k + 1, j) = scale * value->imag();
      }
    }
    points_ += count;
  }

  /// Euler's average of the partial sums from `blocks` on, with its rounding error.
  [[nodiscard]] std::vector<Approximation<Real>> average(const Rotation& rotation,
                                                         Index blocks) const {
    // Re(F z) is the dot product of F with the conjugate of z.
    Array<Real> weights(2 * rotation.terms(blocks));
    Complex<Real> turn = Real(1);
    for (Index block = 0, row = 0; block < blocks + averaged; ++block, turn *= rotation.z) {
      const Complex<Real> lead =
          block < blocks ? turn : turn * rotation.taper[to_size(block - blocks)];
      for (const Complex<Real>& factor : rotation.within) {
        const Complex<Real> z = detail::times(lead, factor);
        weights[row++] = z.real();
        weights[row++] = -z.imag();
      }
    }
    weights[0] /= 2;

    std::vector<Approximation<Real>> sums(to_size(table_.cols()));
    for (Index j = 0; j < table_.cols(); ++j) {
      const auto terms = table_.col(j).head(weights.size()).array() * weights;
      sums[to_size(j)] = {terms.sum(), 8 * detail::epsilon<Real>() * terms.abs().sum()};
    }
    return sums;
  }

  Sampler sampler_;
  Real horizon_;
  Real step_;     ///< h.
  Real damping_;  ///< c.
  Index points_ = 0;
  /// A column for each function: the real and the imaginary part of (h / pi) F(c + i k h), by
  /// turns.
  Matrix<Real> table_;
};

/// f(t) from its transform F(s), which must converge for Re s > 0. f should be smooth near t, and
/// not grow exponentially.
template <class Function, class Time, RealNumber Real = std::common_type_t<double, Time>>
  requires std::is_invocable_r_v<Complex<Real>, const Function&, Complex<Real>>
[[nodiscard]] Approximation<Real> invert_laplace(const Function& transform, const Time& t) {
  require(t > 0 && Real(t) < detail::endless<Real>(), "the time must be positive and finite, not ",
          t);
  const auto sampler = [&](const BromwichLine<Real>& line) {
    std::vector<Complex<Real>> values(to_size(line.count));
    for (Index k = 0; k < line.count; ++k) values[to_size(k)] = transform(line[k]);
    return values;
  };
  return EulerSeries<Real>(sampler, Real(t)).at(Real(t)).front();
}

}  // namespace sojourn
