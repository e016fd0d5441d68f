#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/labels.hpp>
#include <sojourn/core/progress.hpp>
#include <sojourn/dbn/detail/gauss_newton.hpp>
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
  double tolerance = 1e-7;   ///< Stop when the misses are all below this.
  int max_iterations = 100;  ///< From each start.
  Progress progress{};
  /// A larger miss throws `TargetsNotMet`. With standard errors for scales, 2 or 3 suits;
  /// `infinity` accepts the best compromise.
  double largest_miss = 1e-4;
  int restarts = 8;  ///< The most random starts, while the targets are not met.
  std::uint64_t seed = 1;
};

/// No parameters that were found within the bounds meet the targets.
class TargetsNotMet : public InputError {
 public:
  using InputError::InputError;
};

struct Calibration {
  Network network;
  Parameters parameters{};
  Vector<> figures{};  ///< In the order of the targets.
  Vector<> misses{};   ///< (figure - value) / scale.
  int evaluations = 0;
  /// The misses are within the tolerance, or the scaled gradient of their squares is all but 0.
  bool converged = false;
};

using NetworkFamily = std::function<Network(const Parameters&)>;

namespace detail {

/// The figures as a function of coordinates in which a step of 1 is a large one: the log of a
/// parameter that is positive, and otherwise its value in quarters of its range.
class CalibrationProblem {
 public:
  CalibrationProblem(const NetworkFamily& family, const std::vector<Parameter>& parameters,
                     const std::vector<Target>& targets)
      : family_(family), parameters_(parameters), targets_(targets) {
    require(!parameters.empty() && !targets.empty(), "calibration needs parameters and targets");
    for (const Parameter& p : parameters) {
      require(p.lower < p.upper && p.lower <= p.start && p.start <= p.upper &&
                  std::isfinite(p.upper - p.lower),
              "parameter '", p.name, "' needs finite bounds with its start between them");
      require(!names_.find(p.name), "parameter '", p.name, "' appears twice");
      names_.add(p.name);
    }
    for (const Target& target : targets)
      require(target.figure && std::isfinite(target.value) && scale(target) > 0, "target '",
              target.name,
              "' needs a figure, a finite value, and a positive scale if the value is 0");
  }

  [[nodiscard]] Vector<> coordinates(double Parameter::* which) const {
    Vector<> x(parameters_.size());
    for (Index i = 0; const Parameter& p : parameters_)
      x[i++] = p.lower > 0 ? std::log(p.*which) : p.*which / unit(p);
    return x;
  }

  [[nodiscard]] BoundedSquares as_squares() {
    BoundedSquares squares{.figures = [this](const Vector<>& x) { return scaled_figures(x); },
                           .values = Vector<>(targets_.size()),
                           .lower = coordinates(&Parameter::lower),
                           .upper = coordinates(&Parameter::upper),
                           .is_log = Array<bool>(parameters_.size())};
    for (Index k = 0; const Target& t : targets_) squares.values[k++] = t.value / scale(t);
    for (Index i = 0; const Parameter& p : parameters_) squares.is_log[i++] = p.lower > 0;
    return squares;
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
                      Vector<>(targets_.size()), ++evaluations_};
    for (Index k = 0; k < point.figures.size(); ++k) {
      const Target& target = targets_[to_size(k)];
      point.figures[k] = target.figure(engine);
      point.misses[k] = (point.figures[k] - target.value) / scale(target);
    }
    return point;
  }

  /// Names the target that is missed most, and the parameters that a bound holds back.
  [[noreturn]] void refuse_unmet(const Calibration& nearest, const Vector<>& x) const {
    Index worst = 0;
    nearest.misses.cwiseAbs().maxCoeff(&worst);
    const Array<bool> held = x.array() == coordinates(&Parameter::lower).array() ||
                             x.array() == coordinates(&Parameter::upper).array();
    std::string bounds;
    for (Index i = 0; i < x.size(); ++i)
      if (held[i])
        bounds += text(", '", names_[i], "' is at its bound ", nearest.parameters.values[i]);
    refuse<TargetsNotMet>("the targets cannot be met: at the nearest that was found", bounds,
                          held.any() ? ", and '" : ", '", targets_[to_size(worst)].name, "' is ",
                          nearest.figures[worst], " for ", targets_[to_size(worst)].value,
                          "; `largest_miss` allows a compromise");
  }

 private:
  static double unit(const Parameter& p) { return (p.upper - p.lower) / 4; }
  static double scale(const Target& t) { return t.scale != 0 ? t.scale : std::abs(t.value); }

  /// Undefined where the parameters make no network, as when two risks sum to more than 1.
  [[nodiscard]] Vector<> scaled_figures(const Vector<>& x) {
    try {
      Vector<> figures = at(x).figures;
      for (Index k = 0; const Target& target : targets_) figures[k++] /= scale(target);
      return figures;
    } catch (const InputError&) {
      return Vector<>::Constant(std::ssize(targets_), undefined);
    }
  }

  const NetworkFamily& family_;
  const std::vector<Parameter>& parameters_;
  const std::vector<Target>& targets_;
  Labels names_;
  int evaluations_ = 0;
};

}  // namespace detail

/// The parameters whose network meets the targets, by least squares on the scaled misses. Each
/// figure costs an inference, so this takes Gauss-Newton steps, and restarts only if it must.
[[nodiscard]] inline Calibration calibrate(const NetworkFamily& family,
                                           const std::vector<Parameter>& parameters,
                                           const std::vector<Target>& targets,
                                           const CalibrationOptions& options = {}) {
  require(options.tolerance > 0 && options.largest_miss > 0 && options.restarts >= 0,
          "the tolerance and the largest miss must be positive, and the restarts 0 or more");
  detail::CalibrationProblem problem(family, parameters, targets);
  const Vector<> start = problem.coordinates(&Parameter::start);
  const Vector<> first = problem.at(start).figures;
  for (Index k = 0; k < first.size(); ++k)
    require(std::isfinite(first[k]), "the figure for target '", targets[to_size(k)].name,
            "' is not finite at the start");

  const detail::GaussNewton search(problem.as_squares(), options.tolerance, options.max_iterations);
  const auto nearest = search.best_of(start, options.restarts, options.seed, options.progress);
  Calibration result = problem.at(nearest.x);
  if (!(result.misses.cwiseAbs().maxCoeff() <= std::max(options.largest_miss, options.tolerance)))
    problem.refuse_unmet(result, nearest.x);
  result.converged = nearest.converged;
  return result;
}

}  // namespace sojourn::dbn
