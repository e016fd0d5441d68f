#pragma once
#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <utility>
#include <vector>

#include <boost/math/quadrature/gauss.hpp>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/detail/accrual.hpp>
#include <sojourn/laws/law.hpp>

namespace sojourn {

/// A law that is given by its mass in each of many narrow cells of time. Within a cell, the log of
/// the density is linear. It is the law of a stay under fitted hazards.
class TabulatedLaw {
 public:
  /// The edges rise from 0, and the masses need not sum to 1.
  TabulatedLaw(Array<> edges, Array<> masses)
      : table_(checked(std::move(edges), std::move(masses))) {
    mean_ = table_.moment_by(infinity) / table_.total();
    for (Index c = 0; c < table_.cells(); ++c) {
      // The gamma law of shape k has about t f(t) = sqrt(k / 2 pi) at its peak.
      const double t = table_.edges()[c + 1];
      const double height = t * table_.masses()[c] / table_.width(c) / table_.total();
      const double shape = 2 * std::numbers::pi * height * height;
      peakedness_ = peakedness_.either({shape, shape / t});
    }
    peakedness_.shape = std::max(peakedness_.shape, 1.0);
    peakedness_.rough = true;
  }

  [[nodiscard]] const Array<>& edges() const { return table_.edges(); }
  [[nodiscard]] const Array<>& masses() const { return table_.masses(); }

  [[nodiscard]] LawValues<> at(double t) const {
    const double total = table_.total();
    return detail::law_values(table_.by(t) / total, table_.after(t) / total,
                              table_.rate(t) / total);
  }

  [[nodiscard]] double mean() const { return mean_; }
  [[nodiscard]] double variance() const { return moment_about(mean_, 2); }
  [[nodiscard]] double moment(int order) const {
    return order == 1 ? mean_ : moment_about(0, order);
  }
  [[nodiscard]] double restricted_mean(double horizon) const {
    return (table_.moment_by(horizon) + horizon * table_.after(horizon)) / table_.total();
  }

  [[nodiscard]] double sample(Random& random) const {
    return table_.time_of((1 - random.uniform()) * table_.total());
  }

  [[nodiscard]] TabulatedLaw after(double elapsed) const {
    require(table_.after(elapsed) > 0, "no stay under this law lasts for ", elapsed);
    const Index first = std::ranges::upper_bound(edges(), elapsed) - edges().begin() - 1;
    Array<> rest = masses().tail(table_.cells() - first);
    rest[0] = std::max(0.0, table_.after(elapsed) - table_.after(edges()[first + 1]));
    return {(edges().tail(rest.size() + 1) - elapsed).max(0.0), std::move(rest)};
  }

  [[nodiscard]] Peakedness<> peakedness() const { return peakedness_; }

  /// A cell from a to b, whose density falls at the rate k, adds
  ///     (f(a) exp(-s a) - f(b) exp(-s b)) / (s + k).
  /// From one point of the line to the next, each exp(-s t) only turns.
  [[nodiscard]] std::vector<Transform<>> laplace_along(const BromwichLine<>& line) const {
    constexpr double vanished = 45, cancels = 1e-5;
    const double sigma = line.first.real();
    Index n = table_.cells();
    while (n > 1 && sigma * edges()[n - 1] > vanished &&
           table_.by(edges()[n - 1]) > 1e-9 * table_.total())
      --n;
    const Array<> t = edges().head(n + 1), widths = t.tail(n) - t.head(n);
    const Array<> mass = masses().head(n) / table_.total();
    const Array<> first =
        Array<>::NullaryExpr(n, [&](Index c) { return table_.first_rate(c); }) / table_.total();
    const Array<> last = first * table_.rises().head(n).exp();
    const Array<> real = sigma - table_.rises().head(n) / widths;
    const Array<> size =
        (-sigma * t).unaryExpr([](double x) { return x < -600 ? 0.0 : std::exp(x); });
    const Array<> cosine = (line.step * t).cos(), sine = (line.step * t).sin();
    Array<> x = size * (line.first.imag() * t).cos(), y = -size * (line.first.imag() * t).sin();

    // Where (s + k) (b - a) is tiny the formula cancels, and the trapezoid rule is exact enough.
    const double highest = line[line.count - 1].imag();
    const auto is_tiny = (real.abs() + highest) * widths < cancels;
    const Array<> half = is_tiny.select(mass / 2, 0.0), from = is_tiny.select(0.0, first),
                  to = is_tiny.select(0.0, last), k = is_tiny.select(1.0, real);
    Array<> trapezoid = Array<>::Zero(n + 1), u(n), v(n), inverse(n), turned(n + 1);
    trapezoid.head(n) += half;
    trapezoid.tail(n) += half;

    std::vector<Transform<>> values(to_size(line.count));
    for (Index point = 0; point < line.count; ++point) {
      const double omega = line[point].imag();
      inverse = (k.square() + omega * omega).max(1e-300).inverse();
      u = (from * x.head(n) - to * x.tail(n)) * inverse;
      v = (from * y.head(n) - to * y.tail(n)) * inverse;
      const Complex<> value((u * k + v * omega).sum() + (trapezoid * x).sum(),
                            (v * k - u * omega).sum() + (trapezoid * y).sum());
      if (line[point] != 0.0) values[to_size(point)] = {value, 1.0 - value};
      turned = x * cosine + y * sine;
      y = y * cosine - x * sine;
      x.swap(turned);
    }
    return values;
  }

 private:
  [[nodiscard]] static detail::Accrual checked(Array<> edges, Array<> masses) {
    const Index cells = masses.size();
    require(cells > 0 && edges.size() == cells + 1,
            "a tabulated law needs one more edge than masses");
    require(
        edges[0] == 0 && edges.isFinite().all() && (edges.tail(cells) > edges.head(cells)).all(),
        "a tabulated law's edges must be finite, and rise from 0");
    require((masses >= 0).all() && masses.sum() > 0 && masses.sum() < infinity,
            "a tabulated law's masses must be 0 or more, with a positive sum");
    return {std::move(edges), std::move(masses)};
  }

  [[nodiscard]] double moment_about(double centre, int order) const {
    double sum = 0.0;
    for (Index c = 0; c < table_.cells(); ++c) {
      const auto term = [&](double s) {
        return std::pow(edges()[c] + s * table_.width(c) - centre, order) *
               std::exp(s * table_.rises()[c]);
      };
      if (masses()[c] > 0)
        sum += table_.first_rate(c) * table_.width(c) *
               boost::math::quadrature::gauss<double, 7>::integrate(term, 0.0, 1.0);
    }
    return sum / table_.total();
  }

  detail::Accrual table_;
  double mean_ = 0.0;
  Peakedness<> peakedness_;
};

}  // namespace sojourn
