#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

#include <boost/math/constants/constants.hpp>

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
  /// Gives several transforms on a line: a row for each point, and a column for each function.
  using Sampler = std::function<Matrix<Complex<Real>>(const BromwichLine<Real>&)>;

  EulerSeries(Sampler sampler, const Real& horizon)
      : sampler_(std::move(sampler)),
        horizon_(horizon),
        step_(pi() / (3 * horizon)),
        damping_(Real(detail::precision<Real>) / (6 * horizon)) {}

  [[nodiscard]] bool covers(const Real& t) const {
    return t <= Real(1.1) * horizon_ && 3 * t >= horizon_;
  }

  /// How many points of the transforms have been asked for.
  [[nodiscard]] Index evaluations() const { return real_.rows(); }

  /// Each function at t, with its errors of truncation and rounding. The terms reach at least the
  /// angular frequency `bandwidth`, since a series can rest between the harmonics of a peaked loop.
  [[nodiscard]] std::vector<Approximation<Real>> at(const Real& t,
                                                    const Real& bandwidth = Real(0)) {
    using std::abs, std::exp;
    const Real least = std::max<Real>(bandwidth * t / pi(), Real(detail::precision<Real> / 4));
    auto blocks = static_cast<Index>(std::min<Real>(least, Real(most_blocks)));
    const Rotation rotation(step_ * t);
    extend(rotation.terms(blocks + blocks / 2));

    std::vector<Approximation<Real>> sums = average(rotation, blocks), previous;
    const auto agree = [](const Approximation<Real>& a, const Approximation<Real>& b) {
      return !(abs(a.value - b.value) > 2 * a.error);
    };
    do {
      blocks += blocks / 2;
      extend(rotation.terms(blocks));
      previous = std::exchange(sums, average(rotation, blocks));
    } while (blocks <= most_blocks &&
             !std::equal(sums.begin(), sums.end(), previous.begin(), agree));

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
        : within(static_cast<Index>(pi() / angle + Real(0.5))), taper(averaged) {
      const Complex<Real> one = std::polar(Real(1), angle);
      z = Real(1);
      for (Complex<Real>& factor : within) factor = std::exchange(z, z * one);

      // The coefficients of ((x - z) / (1 - z))^m average the last m + 1 partial sums so that a
      // remainder like z^block cancels. A block is in every partial sum that comes after it.
      Complex<Real> weight = Real(1), total = Real(0);
      for (Index j = averaged; j > 0; --j) {
        taper[j - 1] = total += weight;
        weight *= z * Real(Real(-j) / Real(averaged - j + 1));
      }
      const Complex<Real> normaliser = detail::reciprocal<Real>(total + weight);
      for (Complex<Real>& factor : taper) factor *= normaliser;
    }

    [[nodiscard]] Index terms(Index blocks) const { return (blocks + averaged) * within.size(); }

    Array<Complex<Real>> within;
    Array<Complex<Real>> taper;
    Complex<Real> z;
  };

  void extend(Index needed) {
    const Index known = evaluations();
    if (needed <= known) return;
    const Index count = std::max(needed - known, known / 2);
    const Matrix<Complex<Real>> values = sampler_({{damping_, Real(known) * step_}, step_, count});
    real_.conservativeResize(known + count, values.cols());
    imaginary_.conservativeResize(known + count, values.cols());
    real_.bottomRows(count) = values.real() * Real(step_ / pi());
    imaginary_.bottomRows(count) = values.imag() * Real(step_ / pi());
  }

  /// Euler's average of the partial sums from `blocks` on, with its rounding error.
  [[nodiscard]] std::vector<Approximation<Real>> average(const Rotation& rotation,
                                                         Index blocks) const {
    const Index terms = rotation.terms(blocks);
    Array<Real> cosines(terms), sines(terms);
    Complex<Real> turn = Real(1);
    for (Index block = 0, k = 0; k < terms; ++block, turn *= rotation.z) {
      const Complex<Real> lead = block < blocks ? turn : turn * rotation.taper[block - blocks];
      for (const Complex<Real>& factor : rotation.within) {
        cosines[k] = lead.real() * factor.real() - lead.imag() * factor.imag();
        sines[k++] = lead.real() * factor.imag() + lead.imag() * factor.real();
      }
    }
    cosines[0] /= 2;

    std::vector<Approximation<Real>> sums(to_size(real_.cols()));
    for (Index j = 0; j < real_.cols(); ++j) {
      const auto series = real_.col(j).head(terms).array() * cosines -
                          imaginary_.col(j).head(terms).array() * sines;
      sums[to_size(j)] = {series.sum(), 2 * detail::epsilon<Real>() * series.abs().sum()};
    }
    return sums;
  }

  Sampler sampler_;
  Real horizon_;
  Real step_;                      ///< h.
  Real damping_;                   ///< c.
  Matrix<Real> real_, imaginary_;  ///< Of (h / pi) F(c + i k h).
};

/// f(t) from its transform F(s), which must converge for Re s > 0. f should be smooth near t, and
/// not grow exponentially.
template <class Function, class Time, RealNumber Real = std::common_type_t<double, Time>>
  requires std::is_invocable_r_v<Complex<Real>, const Function&, Complex<Real>>
[[nodiscard]] Approximation<Real> invert_laplace(const Function& transform, const Time& t) {
  require(t > 0 && Real(t) < detail::endless<Real>(), "the time must be positive and finite, not ",
          t);
  const auto sampler = [&](const BromwichLine<Real>& line) {
    Matrix<Complex<Real>> values(line.count, 1);
    for (Index k = 0; k < line.count; ++k) values(k, 0) = transform(line[k]);
    return values;
  };
  return EulerSeries<Real>(sampler, Real(t)).at(Real(t)).front();
}

}  // namespace sojourn
