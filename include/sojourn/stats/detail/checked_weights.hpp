#pragma once
#include <cmath>
#include <string_view>

#include <sojourn/core/error.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn::detail {

[[nodiscard]] inline const Covariate& checked_weights(const Histories& histories,
                                                      std::string_view name) {
  const Covariate& weights = histories.covariate(name);
  require(weights.levels.size() == 0, "the weights in '", name, "' must be numbers");
  for (Index record = 0; const double weight : weights.values) {
    if (!(weight >= 0 && weight < infinity))
      refuse(histories.place(record), ": the weight is ",
             std::isnan(weight) ? "missing" : text(weight), "; it must be finite and not negative");
    ++record;
  }
  return weights;
}

}  // namespace sojourn::detail
