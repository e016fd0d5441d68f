#pragma once
#include <functional>

#include <sojourn/core/types.hpp>
#include <sojourn/panel/model.hpp>

namespace sojourn::detail {

struct DeltaErrors {
  Array<> values{}, errors{};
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
  return {values, variances.abs().sqrt()};
}

}  // namespace sojourn::detail
