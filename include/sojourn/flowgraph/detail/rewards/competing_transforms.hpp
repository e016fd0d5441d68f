#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

#include <boost/math/quadrature/gauss.hpp>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/transform.hpp>

namespace sojourn::detail {

/// The transforms of a stay that competing hazards end: Q_j(s) is the integral of
/// exp(-s u) h_j(u) S(u) du, by Gauss's rule on panels of log u. The hazards' integrals give each
/// panel's mass exactly, and it is narrowed until the rule finds that mass.
class CompetingTransforms {
 public:
  /// The nodes serve the points of `line`. The stay has lasted for `elapsed` already.
  CompetingTransforms(std::span<const AnyLaw<>> laws, double elapsed, const BromwichLine<>& line,
                      bool rough)
      : laws_(laws),
        elapsed_(elapsed),
        rules_(rough ? quick : accurate),
        spent_(laws.size()),
        work_(laws.size()) {
    for (std::size_t j = 0; j < laws.size() && elapsed > 0; ++j) {
      spent_[j] = laws[j].at(elapsed).cumulative_hazard;
      require(spent_[j] < infinity, "no stay in this state lasts for ", elapsed);
    }
    if (!laws.empty()) lay_nodes(line.first.real(), std::abs(line[line.count - 1]));
  }

  /// Rows are the points, and columns the moves and then the leak, 1 less their sum.
  [[nodiscard]] Matrix<Complex<>> along(const BromwichLine<>& line) const {
    const Index moves = std::ssize(laws_), n = std::ssize(nodes_);
    const Eigen::Map<const Array<>> u(nodes_.data(), n);
    const Eigen::Map<const RowMatrix<>> masses(masses_.data(), n, moves);
    Matrix<Complex<>> table(line.count, moves + 1);
    // exp(-s u) at the first point, and its turn from one point to the next.
    Array<> x(n), y(n), cosine(n), sine(n), turned(n);
    for (Index i = 0; i < n; ++i) {
      const Complex<> first = std::exp(-line.first * u[i]), turn = rotation(line.step * u[i]);
      x[i] = first.real();
      y[i] = first.imag();
      cosine[i] = turn.real();
      sine[i] = turn.imag();
    }
    const Matrix<> columns = masses;
    for (Index k = 0; k < line.count; ++k) {
      Complex<> leak = 1.0;
      for (Index j = 0; j < moves; ++j)
        leak -= table(k, j) = {columns.col(j).dot(x.matrix()), columns.col(j).dot(y.matrix())};
      table(k, moves) = leak;
      turned = x * cosine + y * sine;
      y = y * cosine - x * sine;
      x.swap(turned);
    }
    if (line.first.imag() == 0) {  // near s = 0 the subtraction would leave nothing
      double leak = staying_;
      for (Index i = 0; i < n; ++i)
        leak -= columns.row(i).sum() * std::expm1(-line.first.real() * u[i]);
      table(0, moves) = leak;
    }
    return table;
  }

 private:
  struct Rules {
    double first;       ///< The mass before the first panel, which is put at one node.
    double tolerance;   ///< Of a panel's mass, as a share of all that is left.
    double widest;      ///< Of a panel, in log u.
    double radians;     ///< That exp(-s u) may turn through in a panel.
    double negligible;  ///< Of the discounted mass after the last.
  };
  static constexpr Rules accurate{1e-12, 1e-12, 3, 20, 1e-16}, quick{1e-4, 1e-7, 5, 36, 1e-13};
  static constexpr double narrowest = 1e-9;
  static constexpr std::size_t most_nodes = 2'000'000;

  /// The sum of the cumulative hazards at u. `work_` gets each move's `part`.
  double evaluate(double u, double LawValues<>::* part) {
    double sum = 0.0;
    for (std::size_t j = 0; j < laws_.size(); ++j) {
      LawValues<> values = laws_[j].at(elapsed_ + u);
      sum += values.cumulative_hazard = std::max(values.cumulative_hazard - spent_[j], 0.0);
      work_[j] = std::isfinite(values.*part) ? values.*part : 0.0;
    }
    return sum;
  }

  void lay_nodes(double damping, double frequency) {
    constexpr auto cumulative = &LawValues<>::cumulative_hazard;
    double a = 1e-3 / frequency, before = evaluate(a, cumulative);
    for (; !(before <= rules_.first) && a > 1e-290; before = evaluate(a, cumulative))
      a *= std::fmin(std::fmax(rules_.first / before, 1e-3), 0.1);
    nodes_.push_back(a / 2);
    for (const double own : work_)
      masses_.push_back(before > 0 ? -std::expm1(-before) * own / before : 0.0);

    // The leak is at least about damping u S(u) for any u, and what is left out must be far less.
    for (double width = rules_.widest, leak = 0.0;
         std::exp(-before - damping * a) > rules_.negligible * leak;) {
      require<LimitError>(nodes_.size() < most_nodes, "these hazards are too rough to integrate");
      leak = std::max(leak, std::min(damping * a, 1.0) * std::exp(-before));
      while (frequency * a * std::exp(width) * width > rules_.radians) width *= 0.9;
      const double b = a * std::exp(width), after = evaluate(b, cumulative);
      if (!add_panel(a, width, before, after)) {
        width /= 2;
        continue;
      }
      a = b;
      before = after;
      width = std::min(2 * width, rules_.widest);
    }
    staying_ = std::exp(-before);
  }

  /// Adds its nodes, unless they miss the mass that the cumulative hazards at its ends give.
  [[nodiscard]] bool add_panel(double a, double width, double before, double after) {
    const double staying = std::exp(-before), share = -std::expm1(before - after);
    const double rounding = 1e-14 * std::accumulate(spent_.begin(), spent_.end(), before);
    using Rule = boost::math::quadrature::gauss<double, 20>;
    const std::size_t first_node = nodes_.size(), first_mass = masses_.size();
    double sum = 0.0;
    for (std::size_t g = 0; g < Rule::abscissa().size(); ++g)
      for (const double side : {-1.0, 1.0}) {
        const double u =
            nodes_.emplace_back(a * std::exp(width * (1 + side * Rule::abscissa()[g]) / 2));
        const double weight =
            Rule::weights()[g] * width / 2 * u * std::exp(-evaluate(u, &LawValues<>::hazard));
        for (const double hazard : work_)
          sum += masses_.emplace_back(weight > 0 ? weight * hazard : 0.0);
      }
    if (!(std::abs(sum - staying * share) <= (rules_.tolerance + rounding) * staying) &&
        width > narrowest) {
      nodes_.resize(first_node);
      masses_.resize(first_mass);
      return false;
    }
    for (double& mass : std::span(masses_).subspan(first_mass))
      if (sum > 0) mass *= staying * share / sum;
    return true;
  }

  std::span<const AnyLaw<>> laws_;
  double elapsed_;
  Rules rules_;
  std::vector<double> spent_;  ///< Each cumulative hazard at the present.
  std::vector<double> work_;
  std::vector<double> nodes_, masses_;  ///< The masses are by node, and then by move.
  double staying_ = 1.0;                ///< After the last panel.
};

}  // namespace sojourn::detail
