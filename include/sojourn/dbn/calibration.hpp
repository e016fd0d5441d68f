#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/labels.hpp>
#include <sojourn/core/optimise.hpp>
#include <sojourn/core/progress.hpp>
#include <sojourn/dbn/engine.hpp>

namespace sojourn::dbn {

/// A free parameter. It is searched on the log scale if its lower bound is positive.
struct Parameter {
  std::string name{};
  double start = 0.1;
  double lower = 1e-9;
  double upper = 1;
};

/// A value for each parameter.
struct Parameters {
  Labels names{};
  Vector<> values{};

  [[nodiscard]] double operator[](std::string_view name) const {
    return values[names.index(name, "parameter")];
  }
};

/// A published figure, and how to compute the network's own.
struct Target {
  std::string name{};
  double value = 0;
  std::function<double(const Engine&)> figure{};
  double scale = 0;  ///< The miss that counts as 1, such as a standard error; 0 stands for |value|.
};

struct CalibrationOptions {
  double tolerance = 1e-7;  ///< Stop when the misses, or the steps, are all below this.
  int max_iterations = 100;
  Progress progress{};
};

struct Calibration {
  Network network;
  Parameters parameters{};
  Vector<> figures{};  ///< In the order of the targets.
  Vector<> misses{};   ///< (figure - value) / scale.
  int evaluations = 0;
  /// No step lowers the squared misses. They are still large if the targets cannot all be met.
  bool converged = false;
};

using NetworkFamily = std::function<Network(const Parameters&)>;

namespace detail {

/// The misses as a function of coordinates in which a step of 1 is a large one.
template <class Deferred>
class CalibrationProblem {
 public:
  CalibrationProblem(const NetworkFamily& family, const std::vector<Parameter>& parameters,
                     const std::vector<Target>& targets)
      : start(std::ssize(parameters)),
        lower(start.size()),
        upper(start.size()),
        family_(family),
        parameters_(parameters),
        targets_(targets) {
    require(!parameters.empty() && !targets.empty(), "calibration needs parameters and targets");
    for (const Parameter& p : parameters) {
      require(p.lower < p.upper && p.lower <= p.start && p.start <= p.upper &&
                  std::isfinite(p.upper - p.lower),
              "parameter '", p.name, "' needs finite bounds with its start between them");
      require(!names_.find(p.name), "parameter '", p.name, "' appears twice");
      const Index i = names_.add(p.name);
      const auto coordinate = [&](double x) { return p.lower > 0 ? std::log(x) : x / unit(p); };
      start[i] = coordinate(p.start);
      lower[i] = coordinate(p.lower);
      upper[i] = coordinate(p.upper);
    }
    for (const Target& target : targets)
      require(target.figure && std::isfinite(target.value) && scale(target) > 0, "target '",
              target.name,
              "' needs a figure, a finite value, and a positive scale if the value is 0");
  }

  [[nodiscard]] Calibration at(const Vector<>& x) {
    Parameters values{names_, x};
    for (Index i = 0; i < x.size(); ++i) {
      const Parameter& p = parameters_[to_size(i)];
      values.values[i] =
          std::clamp(p.lower > 0 ? std::exp(x[i]) : x[i] * unit(p), p.lower, p.upper);
    }
    const Engine engine(family_(values));
    Calibration point{engine.network(), std::move(values), Vector<>(targets_.size()),
                      Vector<>(targets_.size())};
    for (Index k = 0; k < point.figures.size(); ++k) {
      const Target& target = targets_[to_size(k)];
      point.figures[k] = target.figure(engine);
      point.misses[k] = (point.figures[k] - target.value) / scale(target);
    }
    ++evaluations;
    return point;
  }

  /// By forward differences, towards the farther bound.
  [[nodiscard]] Matrix<> jacobian(const Vector<>& x, const Vector<>& misses) {
    Matrix<> slopes(misses.size(), x.size());
    for (Index i = 0; i < x.size(); ++i) {
      Vector<> moved = x;
      moved[i] += upper[i] - x[i] > x[i] - lower[i] ? 1e-6 : -1e-6;
      slopes.col(i) = (at(moved).misses - misses) / (moved[i] - x[i]);
    }
    for (Index k = 0; k < misses.size(); ++k)
      require(slopes.row(k).allFinite(), "the figure for target '", targets_[to_size(k)].name,
              "' is not finite");
    return slopes;
  }

  Vector<> start, lower, upper;
  int evaluations = 0;

 private:
  static double unit(const Parameter& p) { return (p.upper - p.lower) / 4; }
  static double scale(const Target& t) { return t.scale != 0 ? t.scale : std::abs(t.value); }

  const NetworkFamily& family_;
  const std::vector<Parameter>& parameters_;
  const std::vector<Target>& targets_;
  Labels names_;
};

/// The step within bounds that minimises |misses + slopes step|, by NLopt. It is found in units of
/// the present miss, so that the tolerances mean the same however close the fit has come.
template <class Deferred>
[[nodiscard]] Vector<> gauss_newton_step(const Matrix<>& slopes, const Vector<>& misses,
                                         const Vector<>& lower, const Vector<>& upper) {
  const double unit = misses.norm();
  const Objective squares = [&](const Vector<>& step, Vector<>& gradient) {
    const Vector<> left = misses / unit + slopes.lazyProduct(step);
    if (gradient.size() > 0) gradient = 2 * slopes.transpose().lazyProduct(left);
    return left.squaredNorm();
  };
  return unit * minimise(squares, Vector<>::Zero(slopes.cols()),
                         {.lower = lower / unit, .upper = upper / unit, .value_tolerance = 1e-15})
                    .x;
}

}  // namespace detail

/// The parameters whose network comes closest to the targets, by least squares on the scaled
/// misses. Each figure costs an inference, so this takes Gauss-Newton steps in a trust region.
template <class Deferred = WhenCalled>  // which its helpers depend on too
[[nodiscard]] Calibration calibrate(const NetworkFamily& family,
                                    const std::vector<Parameter>& parameters,
                                    const std::vector<Target>& targets,
                                    const CalibrationOptions& options = {}) {
  require(options.tolerance > 0, "the tolerance must be positive, not ", options.tolerance);
  detail::CalibrationProblem<Deferred> problem(family, parameters, targets);
  Vector<> x = problem.start;
  Calibration best = problem.at(x);
  const auto is_met = [&] { return (best.misses.array().abs() <= options.tolerance).all(); };
  double radius = 1;
  bool stalled = false;
  for (int iteration = 0; iteration < options.max_iterations && !stalled && !is_met();
       ++iteration) {
    report_progress(options.progress, static_cast<double>(iteration) / options.max_iterations);
    const Matrix<> slopes = problem.jacobian(x, best.misses);
    for (bool improved = false; !improved && !stalled;) {
      const Vector<> step = detail::gauss_newton_step<Deferred>(
          slopes, best.misses, (problem.lower - x).cwiseMax(-radius),
          (problem.upper - x).cwiseMin(radius));
      const double length = step.cwiseAbs().maxCoeff();
      stalled = length <= options.tolerance;
      Calibration trial = problem.at(x + step);
      improved = trial.misses.squaredNorm() < best.misses.squaredNorm();
      radius = improved ? std::clamp(2 * length, radius, 2.0) : length / 4;
      if (!improved) continue;
      x = (x + step).cwiseMax(problem.lower).cwiseMin(problem.upper);
      best = std::move(trial);
    }
  }
  best.evaluations = problem.evaluations;
  best.converged = stalled || is_met();
  return best;
}

}  // namespace sojourn::dbn
