#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/optimise.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/mixture_likelihood.hpp>
#include <sojourn/laws/detail/fitting/mixture_newton.hpp>

// The local maximum of any mixture: by NLopt where it has free shapes or effects.
namespace sojourn::detail {

/// The standard deviation of a weak normal prior on each effect of a standardised covariate.
/// It keeps the effects finite on a rare branch that a covariate separates.
inline constexpr double effect_prior = 5.0;

/// A mixture's free numbers as a vector, for minimising minus the log-likelihood. Weights go in as
/// square roots, which makes 0 an ordinary point, and the rest as logarithms. Each is multiplied by
/// the root of its expected information, so that the Hessian is near the
/// identity that NLopt assumes.
class MixtureProblem {
 public:
  enum class Role { weight, scale, shape, odds, time };

  struct Variable {
    Role role;
    std::size_t component;  ///< Or for an effect, its place in the matrix.
    double stretch;
    double lower = -infinity;
    double upper = infinity;
  };

  MixtureProblem(MixtureLikelihood& data, Mixture start)
      : data_(&data), mixture_(std::move(start)), count_(data.likelihood().observations) {
    for (std::size_t c = 0; c < mixture_.components.size(); ++c) add_component(c);
    for (Index column = 0; column < mixture_.odds.cols(); ++column) add_effects(column);
  }

  [[nodiscard]] const std::vector<Variable>& variables() const { return variables_; }

  [[nodiscard]] Vector<> point() const {
    Vector<> x(std::ssize(variables_));
    for (Index i = 0; const Variable& v : variables_) x(i++) = v.stretch * unstretched(v);
    return x;
  }

  const Mixture& move_to(const Vector<>& x) {
    for (Index i = 0; const Variable& v : variables_) {
      const double value = x(i++) / v.stretch;
      if (v.role == Role::weight) mixture_.components[v.component].weight = value * value;
      if (v.role == Role::scale) mixture_.components[v.component].scale = std::exp(value);
      if (v.role == Role::shape) mixture_.components[v.component].shape = std::exp(value);
      if (v.role == Role::odds) mixture_.odds(to_index(v.component)) = value;
      if (v.role == Role::time) mixture_.times(to_index(v.component)) = value;
    }
    return mixture_;
  }

  /// The weights' sum does not affect the likelihood, so a penalty holds it at 1.
  double operator()(const Vector<>& x, Vector<>& gradient) {
    double loss = -data_->evaluate(move_to(x));
    double excess = -1.0;
    for (const Component& component : mixture_.components) excess += component.weight;
    loss += count_ * excess * excess / 2;
    const MixtureGradient& by = data_->gradient();
    for (Index i = 0; i < x.size(); ++i) {
      const Variable& v = variables_[to_size(i)];
      const double value = x(i) / v.stretch;
      const Index place = to_index(v.component);
      double slope = 0.0;
      if (v.role == Role::weight) {
        slope = 2 * count_ * excess * value - (value == 0 ? 0 : 2 * by.weight(place) / value);
      } else if (v.role == Role::scale || v.role == Role::shape) {
        slope = -(v.role == Role::scale ? by.scale : by.shape)(place);
      } else {
        const double prior_slope = value / (effect_prior * effect_prior);
        loss += prior_slope * value / 2;
        slope = prior_slope - (v.role == Role::odds ? by.odds : by.times)(place);
      }
      if (gradient.size() > 0) gradient(i) = slope / v.stretch;
    }
    return loss;
  }

 private:
  [[nodiscard]] double unstretched(const Variable& v) const {
    if (v.role == Role::odds) return mixture_.odds(to_index(v.component));
    if (v.role == Role::time) return mixture_.times(to_index(v.component));
    const Component& component = mixture_.components[v.component];
    if (v.role == Role::weight) return std::sqrt(component.weight);
    return std::log(v.role == Role::scale ? component.scale : component.shape);
  }

  [[nodiscard]] double scale_information(const Component& component) const {
    return count_ * component.weight * component.sharpness() * component.sharpness();
  }

  void add_component(std::size_t c) {
    const Component& component = mixture_.components[c];
    variables_.push_back({Role::weight, c, std::sqrt(2 * count_)});
    if (!component.leaves()) return;
    const double stretch = std::sqrt(1 + scale_information(component) / 2);
    const Bounds scale = scale_bounds(component, mixture_, data_->likelihood());
    variables_.push_back({Role::scale, c, stretch, std::log(scale.lower), std::log(scale.upper)});
    if (!component.has_free_shape()) return;
    const Bounds shape = shape_bounds(component, data_->likelihood());
    variables_.push_back({Role::shape, c, std::sqrt(1 + count_ * component.weight),
                          std::log(shape.lower), std::log(shape.upper)});
  }

  void add_effects(Index column) {
    double weight = 0.0;
    double information = 0.0;
    for (const Component& component : mixture_.components) {
      if (mixture_.column(component) != column) continue;
      weight += component.weight;
      if (component.leaves()) information += scale_information(component);
    }
    for (Index k = 0; k < mixture_.odds.rows() && weight > 0; ++k) {
      const std::size_t place = to_size(column * mixture_.odds.rows() + k);
      if (column != mixture_.reference)
        variables_.push_back(
            {Role::odds, place, std::sqrt(1 + count_ * weight * std::abs(1 - weight) / 2)});
      if (information > 0)
        variables_.push_back({Role::time, place, std::sqrt(1 + information / 4)});
    }
  }

  MixtureLikelihood* data_;
  Mixture mixture_;
  double count_;
  std::vector<Variable> variables_;
};

struct ClimbOptions {
  double tolerance = 1e-9;  ///< Stop when a step gains less log-likelihood than this.
  int restarts = 0;
};

/// Whether the weights and means are all that is free.
[[nodiscard]] inline bool has_exact_hessian(const Mixture& mixture) {
  return mixture.odds.size() == 0 &&
         std::ranges::none_of(mixture.components, &Component::has_free_shape);
}

/// The local maximum of the likelihood that lies uphill of `start`.
[[nodiscard]] inline MixtureFit climb(MixtureLikelihood& data, Mixture start,
                                      const ClimbOptions& options = {}) {
  if (has_exact_hessian(start)) return damped_newton(data, start, options.tolerance);
  normalise(start);
  MixtureProblem problem(data, std::move(start));
  const Index size = std::ssize(problem.variables());
  MinimiseOptions search{.algorithm = Algorithm::lbfgs,
                         .lower = Vector<>(size),
                         .upper = Vector<>(size),
                         .value_tolerance = options.tolerance,
                         .max_evaluations = 2000 * (1 + options.restarts),
                         .restarts = options.restarts};
  for (Index i = 0; const MixtureProblem::Variable& v : problem.variables()) {
    search.lower(i) = v.stretch * std::min(v.lower, v.upper);
    search.upper(i++) = v.stretch * v.upper;
  }
  const Minimum minimum =
      minimise([&](const Vector<>& x, Vector<>& gradient) { return problem(x, gradient); },
               problem.point(), search);
  MixtureFit fit{problem.move_to(minimum.x), -minimum.value, minimum.converged};
  normalise(fit.mixture);
  return fit;
}

/// The same, with the restarts that `minimise` makes until its answer passes its check.
[[nodiscard]] inline MixtureFit climb_to_top(MixtureLikelihood& data, Mixture start,
                                             const ClimbOptions& options = {}) {
  return climb(data, std::move(start), {options.tolerance, MinimiseOptions{}.restarts});
}

}  // namespace sojourn::detail
