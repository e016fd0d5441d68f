#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/hazards/model.hpp>
#include <sojourn/stats/confidence.hpp>
#include <sojourn/stats/significance.hpp>

// What a model says of each covariate's effect on each move.
namespace sojourn {

/// The effect of one more unit of a regressor on a move's hazard. If it bends or drifts, this is
/// its mean over the events. If it interacts, this is the effect at the other regressors' means,
/// and their product has an effect of its own, named "a × b".
struct Effect {
  std::string from{};
  std::string to{};
  std::string regressor{};  ///< "entry time" counts in log2(1 + entry / median entry).
  double estimate = 0.0;    ///< The log of the hazard ratio.
  double standard_error = undefined;
  double hazard_ratio = undefined, lower = undefined, upper = undefined;
  double p = undefined;  ///< Wald's.
  bool bends = false;    ///< It is not linear in the regressor.
  bool drifts = false;   ///< It changes with time.
  /// Of the score test that the effect does not change with time; only for smooth hazards.
  double proportionality_p = undefined;
  bool interacts = false;  ///< It depends on another regressor, as the fit found.
};

/// A hazard ratio that is not constant, with pointwise limits.
struct EffectCurve {
  std::string from{};
  std::string to{};
  std::string regressor{};
  /// Whether x is time, and the ratio that of one more unit. Otherwise x is the regressor, and the
  /// ratio is against its mean.
  bool over_time = false;
  std::vector<double> x{}, hazard_ratio{}, lower{}, upper{};
  Clock clock = Clock::reset;
};

namespace detail {

[[nodiscard]] inline std::string name_of(const HazardModel& model, Index regressor) {
  return regressor == HazardTerm::entry ? "entry time" : model.regressors[to_size(regressor)].name;
}

[[nodiscard]] inline double scale_of(const HazardModel& model, const MoveHazard& move,
                                     Index regressor) {
  return regressor == HazardTerm::entry ? move.entry.scale
                                        : model.regressors[to_size(regressor)].scale;
}

/// The curve of terms[k], whose log ratios are `contrasts` times the move's coefficients.
[[nodiscard]] inline EffectCurve curve_of(const HazardModel& model, std::size_t m, std::size_t k,
                                          double z_value) {
  constexpr Index points = 81;
  const MoveHazard& move = model.moves[m];
  const HazardTerm& term = move.terms[k];
  const bool over_time = term.kind == HazardTerm::Kind::drift;
  const double scale = scale_of(model, move, term.regressor);
  Matrix<> contrasts = Matrix<>::Zero(points, move.size());
  auto linear = contrasts.col(move.offset(move.find(HazardTerm::Kind::linear, term.regressor)));
  auto own = contrasts.middleCols(move.offset(k), move.size_of(term));
  Array<> x;
  if (over_time) {
    const double first = move.smooth.earliest * move.unit;
    x = first + (move.unit - first) * Array<>::LinSpaced(points, 0, 1).square();
    linear.setConstant(1 / scale);
    own = move.drift.at(detail::bounded_log(x / move.unit)) / scale;
  } else {
    const Vector<> knots = term.bend.knots();
    const Array<> z = Array<>::LinSpaced(points, knots[0], knots[knots.size() - 1]);
    linear = z;
    own = term.bend.at(z).rowwise() - term.bend.at(Array<>::Zero(1)).row(0);
    if (term.regressor == HazardTerm::entry)
      x = move.entry.unit * (((move.entry.mean + scale * z) * std::log(2.0)).exp() - 1);
    else
      x = model.regressors[to_size(term.regressor)].mean + scale * z;
  }
  const Array<> logs = contrasts * move.coefficients;
  const Array<> margins = z_value * (contrasts * model.covariance_of(m))
                                        .cwiseProduct(contrasts)
                                        .rowwise()
                                        .sum()
                                        .array()
                                        .max(0.0)
                                        .sqrt();
  const auto listed = [](const Array<>& values) {
    return std::vector(values.begin(), values.end());
  };
  return {model.states[move.from],
          model.states[move.to],
          name_of(model, term.regressor),
          over_time,
          listed(x),
          listed(logs.exp()),
          listed((logs - margins).exp()),
          listed((logs + margins).exp()),
          move.clock};
}

}  // namespace detail

/// One for each regressor of each move, and for each interaction that the fit found.
[[nodiscard]] inline std::vector<Effect> hazard_ratios(const HazardModel& model,
                                                       double confidence = 0.95) {
  using Kind = HazardTerm::Kind;
  const double z = detail::normal_margin(confidence);
  std::vector<Effect> effects;
  for (std::size_t m = 0; m < model.moves.size(); ++m) {
    const MoveHazard& move = model.moves[m];
    const Vector<> variances = model.covariance_of(m).diagonal();
    for (std::size_t k = 0; k < move.terms.size(); ++k) {
      const HazardTerm& term = move.terms[k];
      if (term.kind != Kind::linear) continue;
      const std::vector<Index> factors = term.factors();
      std::string name;
      double scale = 1.0;
      for (const Index factor : factors) {
        name += (name.empty() ? "" : " × ") + detail::name_of(model, factor);
        scale *= detail::scale_of(model, move, factor);
      }
      const double estimate = move.coefficients[move.offset(k)] / scale;
      const double error = std::sqrt(variances[move.offset(k)]) / scale;
      const bool has_drifting_bend =
          term.by.empty() && move.has(Kind::drift, term.regressor, {term.regressor});
      const auto has = [&](Kind kind) {
        return has_drifting_bend || std::ranges::any_of(move.terms, [&](const HazardTerm& other) {
                 return other.kind == kind && other.factors() == factors;
               });
      };
      const auto is_wider = [&](const HazardTerm& other) {
        return other.is_interaction() && other.by.size() > term.by.size() &&
               std::ranges::includes(other.factors(), factors);
      };
      effects.push_back({.from = model.states[move.from],
                         .to = model.states[move.to],
                         .regressor = std::move(name),
                         .estimate = estimate,
                         .standard_error = error,
                         .hazard_ratio = std::exp(estimate),
                         .lower = std::exp(estimate - z * error),
                         .upper = std::exp(estimate + z * error),
                         .p = chi_square_tail(estimate * estimate / (error * error), 1).p,
                         .bends = has(Kind::bend),
                         .drifts = has(Kind::drift),
                         .proportionality_p = term.proportionality_p,
                         .interacts = std::ranges::any_of(move.terms, is_wider)});
    }
  }
  return effects;
}

/// One for each effect that bends, and one for each that drifts. The other regressors are at their
/// means.
[[nodiscard]] inline std::vector<EffectCurve> effect_curves(const HazardModel& model,
                                                            double confidence = 0.95) {
  std::vector<EffectCurve> curves;
  for (std::size_t m = 0; m < model.moves.size(); ++m)
    for (std::size_t k = 0; k < model.moves[m].terms.size(); ++k)
      if (const HazardTerm& term = model.moves[m].terms[k];
          term.kind != HazardTerm::Kind::linear && term.by.empty())
        curves.push_back(detail::curve_of(model, m, k, detail::normal_margin(confidence)));
  return curves;
}

}  // namespace sojourn
