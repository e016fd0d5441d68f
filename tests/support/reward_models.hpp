#pragma once
#include <vector>

#include <sojourn/flowgraph/competing_hazards.hpp>
#include <sojourn/laws/weibull.hpp>
#include <sojourn/prognosis/valuation.hpp>

// A reversible illness-death model with made-up Weibull hazards. Discounted by exp(-0.03 t) to 30
// years it is worth 5.259117 from well, by a renewal solution on 24,000 cells.

inline sojourn::CompetingHazards reference_reward_hazards() {
  using sojourn::Weibull;
  return sojourn::CompetingHazards({{"well", "ill", Weibull(1.3, 4)},
                                    {"well", "dead", Weibull(1.5, 14)},
                                    {"ill", "well", Weibull(0.8, 3)},
                                    {"ill", "dead", Weibull(1.1, 2.5)}});
}

inline std::vector<sojourn::Reward> reference_utilities() {
  return {{.name = "qaly", .from = "well", .value = 0.9},
          {.name = "qaly", .from = "ill", .value = 0.6}};
}

/// Each log scale has a deviation of 0.1.
inline std::vector<sojourn::ModelChange> reference_uncertain_scales() {
  const sojourn::CompetingHazards model = reference_reward_hazards();
  std::vector<sojourn::ModelChange> changes;
  for (const auto& [from, to, law] : model.moves())
    changes.push_back(
        {.from = from,
         .to = to,
         .parameter = "scale",
         .value = sojourn::Uncertain::lognormal(law.target<sojourn::Weibull<>>()->scale(), 0.1)});
  return changes;
}
