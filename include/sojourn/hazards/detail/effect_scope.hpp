#pragma once
#include <algorithm>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/hazards/options.hpp>
#include <sojourn/stats/regressors.hpp>

// On which moves regressor k acts. A product follows both of its factors.
namespace sojourn::detail {

[[nodiscard]] inline bool has_effect(const EffectOptions& effects,
                                     const std::vector<Regressor>& regressors, Index k,
                                     const Move& move) {
  const Regressor& regressor = regressors[to_size(k)];
  if (const auto& factors = regressor.factors)
    return has_effect(effects, regressors, factors->first, move) &&
           has_effect(effects, regressors, factors->second, move);
  const auto only = effects.moves.find(regressor.covariate);
  return only == effects.moves.end() || std::ranges::contains(only->second, move);
}

[[nodiscard]] inline bool shares_effect(const EffectOptions& effects,
                                        const std::vector<Regressor>& regressors, Index k,
                                        const Move& move) {
  const Regressor& regressor = regressors[to_size(k)];
  if (const auto& factors = regressor.factors)
    return shares_effect(effects, regressors, factors->first, move) &&
           shares_effect(effects, regressors, factors->second, move);
  const auto among = effects.shared.find(regressor.covariate);
  return among != effects.shared.end() &&
         (among->second.empty() || std::ranges::contains(among->second, move));
}

}  // namespace sojourn::detail
