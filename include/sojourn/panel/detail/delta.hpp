#pragma once
#include <functional>

#include <sojourn/core/types.hpp>
#include <sojourn/panel/model.hpp>

namespace sojourn::detail {

struct DeltaErrors {
  Array<> values{}, errors{};
  Array<> shifts{};  ///< How far the model's doubt would move each value.

  /// The upper limit of a value, or with a negative margin the lower one.
  [[nodiscard]] double limit(Index k, double margin) const {
    return values[k] + margin * errors[k] + (margin * shifts[k] > 0 ? shifts[k] : 0.0);
  }
};

/// A statistic of a model, and its standard errors by the delta method.
[[nodiscard]] inline DeltaErrors delta_errors(
    const PanelModel& model, const std::function<Array<>(const PanelModel&)>& statistic) {
  constexpr double step = 1e-5;
  const Array<> values = statistic(model);
  Matrix<> slopes = Matrix<>::Zero(values.size(), model.coefficients.size());
  PanelModel near = model;
  for (Index k = 0; k < slopes.cols(); ++k) {
    if (model.covariance(k, k) == 0) continue;
    near.coefficients[k] += step;
    slopes.col(k) = (statistic(near) - values) / step;
    near.coefficients[k] = model.coefficients[k];
  }
  const Array<> variances = (slopes * model.covariance).cwiseProduct(slopes).rowwise().sum();
  Array<> shifts = Array<>::Zero(values.size());
  if (model.doubt.size() > 0) {
    near.coefficients += model.doubt;
    shifts = statistic(near) - values;
  }
  return {values, variances.abs().sqrt(), shifts};
}

}  // namespace sojourn::detail
