#pragma once
#include <algorithm>
#include <cmath>
#include <utility>

#include <Eigen/Cholesky>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/mixture_likelihood.hpp>

// Newton's method for the weights and means of an Erlang mixture. The likelihood is not concave in
// them, so the steps are damped as in Levenberg and Marquardt's method.
namespace sojourn::detail {

struct DampingRule {
  static constexpr double first = 1e-3;   ///< As a share of the information with no overlap.
  static constexpr double slight = 1e-5;  ///< A step damped less than this shows all the gain left.
  static constexpr double least = 1e-10;
  static constexpr double most = 1e10;
  static constexpr double factor = 6;  ///< By which a failure raises it, and a success lowers it.
  static constexpr double idle_count = 1e-3;  ///< Damps a component that holds nobody.
  static constexpr int most_steps = 1000;
};

/// The log-likelihood near a mixture as g'd - d'Id / 2. The step d multiplies weight c by
/// (1 + d_c / 2)^2, which makes 0 an ordinary point, and its mean by exp(d_{m + c}).
struct MixtureQuadratic {
  Vector<> gradient{};
  Matrix<> information{};
  Vector<> complete{};  ///< The information's diagonal if each wait's component were known.

  /// Makes a variable stay where it is.
  void hold(Index i) {
    gradient(i) = 0;
    information.row(i).setZero();
    information.col(i).setZero();
    information(i, i) = complete(i);
  }

  [[nodiscard]] Eigen::LLT<Matrix<>> damped(double damping) const {
    return Matrix<>(information + Matrix<>((damping * complete).asDiagonal())).llt();
  }
};

/// Completes a gradient and information, whose variables after the first 2m are log shapes. The
/// sum of the weights is held, as it changes nothing, and so is a mean that presses on a bound.
[[nodiscard]] inline MixtureQuadratic constrained(const MixtureLikelihood& data,
                                                  const Mixture& mixture, Vector<> gradient,
                                                  Matrix<> information) {
  const Index m = mixture.size();
  const Vector<> counts = data.counts();
  information.topLeftCorner(m, m) += counts * counts.transpose() / counts.sum();
  MixtureQuadratic model{std::move(gradient), std::move(information)};
  model.complete =
      (counts.array() + DampingRule::idle_count).replicate(model.gradient.size() / m, 1);
  for (Index c = 0; c < m; ++c) {
    model.complete(m + c) *= mixture[c].shape;
    const Bounds bounds = scale_bounds(mixture[c], mixture, data.likelihood());
    if (model.gradient(m + c) > 0 ? mixture[c].scale >= bounds.upper
                                  : mixture[c].scale <= bounds.lower)
      model.hold(m + c);
  }
  return model;
}

/// At the mixture last evaluated. As 2 log(1 + d / 2) = d - d^2 / 4, each weight's entry of the
/// Hessian loses half its gradient.
[[nodiscard]] inline MixtureQuadratic observed_quadratic(const MixtureLikelihood& data,
                                                         const Mixture& mixture) {
  Vector<> gradient = data.gradient();
  Matrix<> information = -data.hessian(gradient);
  information.diagonal().head(mixture.size()) += gradient.head(mixture.size()) / 2;
  return constrained(data, mixture, std::move(gradient), std::move(information));
}

/// The mixture after a step of `MixtureQuadratic`, within its bounds.
[[nodiscard]] inline Mixture stepped(Mixture mixture, const Vector<>& step,
                                     const Likelihood& likelihood) {
  const Index m = mixture.size();
  for (Index c = 0; c < m; ++c) {
    const Bounds bounds = scale_bounds(mixture[c], mixture, likelihood);
    mixture[c].weight *= (1 + step(c) / 2) * (1 + step(c) / 2);
    mixture[c].scale =
        std::clamp(mixture[c].scale * std::exp(step(m + c)), bounds.lower, bounds.upper);
  }
  normalise(mixture);
  return mixture;
}

/// The local maximum near `start`: where a step promises less than `tolerance`. It has converged
/// if the gradient there is also small beside its standard error.
[[nodiscard]] inline MixtureFit damped_newton(MixtureLikelihood& data, const Mixture& start,
                                              double tolerance) {
  using Rule = DampingRule;
  MixtureFit fit{stepped(start, Vector<>::Zero(2 * start.size()), data.likelihood())};
  fit.score = data.evaluate(fit.mixture);
  MixtureQuadratic model = observed_quadratic(data, fit.mixture);
  double damping = Rule::first;
  bool has_failed = false;  // since the last success, so less damping would not help
  for (int attempt = 0; attempt < Rule::most_steps && damping < Rule::most; ++attempt) {
    const Eigen::LLT<Matrix<>> factors = model.damped(damping);
    if (factors.info() != Eigen::Success) {
      damping *= Rule::factor;
      has_failed = true;
      continue;
    }
    const Vector<> step = factors.solve(model.gradient);
    const double promised = model.gradient.dot(step) / 2;
    const double rounding = 1e-14 * (std::abs(fit.score) + data.likelihood().observations);
    const bool is_last = promised < tolerance + rounding && (has_failed || damping < Rule::slight);
    Mixture trial = stepped(fit.mixture, step, data.likelihood());
    const double score = data.evaluate(trial);
    has_failed = !(score >= fit.score - rounding);
    if (!has_failed) fit = {std::move(trial), score};
    if (is_last) {
      const double squares = (model.gradient.array().square() / (1 + model.complete.array())).sum();
      fit.converged = squares < 1e-4 + 100 * (tolerance + rounding);
      break;
    }
    if (!has_failed) model = observed_quadratic(data, fit.mixture);
    damping = has_failed ? damping * Rule::factor : std::max(damping / Rule::factor, Rule::least);
  }
  return fit;
}

}  // namespace sojourn::detail
