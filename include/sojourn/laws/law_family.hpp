#pragma once
#include <cmath>
#include <concepts>
#include <numbers>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/law.hpp>

// What a parametric family says of itself. Each law's header ends with such a description, and
// families.hpp lists them. Fitting works in unconstrained parameters theta, such as log shape.
namespace sojourn {

/// Positive times with their logarithms, which are taken once for any number of evaluations.
class HazardTimes {
 public:
  explicit HazardTimes(Array<> times)
      : times_(std::move(times)), logs_(times_.unaryExpr([](double t) { return std::log(t); })) {
    require(logs_.isFinite().all(), "hazards need times that are positive and finite");
  }

  [[nodiscard]] Index size() const { return times_.size(); }
  [[nodiscard]] const Array<>& values() const { return times_; }
  [[nodiscard]] const Array<>& logs() const { return logs_; }

 private:
  Array<> times_;
  Array<> logs_;
};

/// log h(t) and H(t) at many times. A gradient has a row for each time, and a column for each
/// entry of theta.
struct Hazards {
  Hazards(Index times, Index parameters)
      : log_hazard(times),
        cumulative(times),
        log_hazard_gradient(times, parameters),
        cumulative_gradient(times, parameters) {}

  Array<> log_hazard;
  Array<> cumulative;
  Matrix<> log_hazard_gradient;
  Matrix<> cumulative_gradient;
};

/// The mean and standard deviation of log T, however rough: what a fit starts from.
struct LogMoments {
  static constexpr double exponential_sd =
      std::numbers::pi / std::numbers::sqrt2 / std::numbers::sqrt3;

  double mean = 0.0;
  double sd = exponential_sd;

  [[nodiscard]] static LogMoments of_exponential(double rate) {
    return {.mean = -std::log(rate) - std::numbers::egamma};
  }

  /// The shape and the log of the scale of the Weibull law with these moments.
  [[nodiscard]] double weibull_shape() const { return exponential_sd / sd; }
  [[nodiscard]] double log_weibull_scale() const {
    return mean + std::numbers::egamma / weibull_shape();
  }
};

/// One of a family's parameters.
struct FamilyParameter {
  /// The side on which its entry of theta makes the law narrower.
  enum class Narrows { neither, upwards, downwards };

  std::string_view name;  ///< As the law's constructor and model files have it.
  /// A fit keeps its entry of theta within these, and so within the law's own limits. The default
  /// suits the log of a time scale, when the longest time is the unit.
  double lower = -300.0;
  double upper = 300.0;
  Narrows narrows = Narrows::neither;
};

/// A family within another, and how its theta becomes the other's.
struct NestedFamily {
  std::string_view name;
  Vector<> (*embed)(const Vector<>& theta);
};

/// The description of a family. `parameters` lists the arguments of the law's constructor, and
/// `values` reads them back. `law(theta, unit)` is the law of T when theta describes T / unit.
template <class F>
concept FamilyDescription =
    Law<typename F::Law> && requires(const typename F::Law& law, const Vector<>& theta,
                                     const HazardTimes& times, const LogMoments& data) {
      { F::name } -> std::convertible_to<std::string_view>;   // in files and on the command line
      { F::title } -> std::convertible_to<std::string_view>;  // within a sentence
      { F::parameters[0] } -> std::convertible_to<FamilyParameter>;
      { F::values(law) } -> std::same_as<Vector<>>;
      { F::law(theta, 1.0) } -> std::same_as<typename F::Law>;
      { F::hazards(theta, times) } -> std::same_as<Hazards>;
      { F::start(data) } -> std::same_as<Vector<>>;
      { F::nested() } -> std::same_as<std::vector<NestedFamily>>;
    };

}  // namespace sojourn
