#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/hazards/detail/effect_scope.hpp>
#include <sojourn/hazards/detail/episodes.hpp>
#include <sojourn/hazards/detail/joint_fit.hpp>
#include <sojourn/hazards/detail/move_fit.hpp>
#include <sojourn/hazards/options.hpp>
#include <sojourn/stats/detail/coded_covariates.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn::detail {

/// A cohort and the options of its fit, checked against each other. Both must outlive it.
class HazardCohort {
 public:
  HazardCohort(const Histories& histories, const HazardOptions& options)
      : histories_(&histories),
        options_(&options),
        coded_(code_covariates(histories, options.covariates, options.effects.coding)),
        rules_(exposure_rules(histories, options.time_step, options.weights)) {
    if (!coded_.complete.empty()) rules_.complete = &coded_.complete;
    require(options.clock != Clock::forward || options.entry != EntryEffect::always,
            "on the forward clock a hazard has no term in the time of entry");
    const Labels covariates(options.covariates);
    for (const auto* lists : {&options.effects.moves, &options.effects.shared})
      for (const auto& [covariate, moves] : *lists) {
        static_cast<void>(covariates.index(covariate, "covariate"));
        for (const Move& move : moves) require_seen(move);
      }
    static_cast<void>(family_named(options.family));
    for (const auto& [move, family] : options.families) {
      require_seen(move);
      static_cast<void>(family_named(family));
    }
  }
  HazardCohort(const HazardCohort&) = delete;
  HazardCohort& operator=(const HazardCohort&) = delete;

  [[nodiscard]] const CodedCovariates& coded() const { return coded_; }
  [[nodiscard]] double step() const { return rules_.step; }

  [[nodiscard]] Exposure exposure(Index state, Clock clock) const {
    ExposureRules rules = rules_;
    rules.clock = clock;
    return exposure_in(*histories_, rules, state);
  }

  [[nodiscard]] MovePlan plan(Index from, Index to, EntryEffect entry) const {
    const Move move{histories_->states()[from], histories_->states()[to]};
    const auto own = options_->families.find(move);
    const EffectOptions& effects = options_->effects;
    MovePlan plan{
        .from = from,
        .family = family_named(own != options_->families.end() ? own->second : options_->family),
        .entry = entry,
        .entry_is_flexible = !effects.proportional};
    for (Index k = 0; k < std::ssize(coded_.regressors); ++k) {
      if (!has_effect(effects, coded_.regressors, k, move)) continue;
      const bool is_flexible = !effects.proportional && !is_shared(k, move);
      plan.uses.push_back(
          {k, is_flexible && coded_.regressors[to_size(k)].is_numeric(), is_flexible});
    }
    for (const MovePlan::Use& second : plan.uses)
      for (const MovePlan::Use& first : plan.uses)
        if (first.regressor < second.regressor && first.may_drift && second.may_drift &&
            may_interact(first.regressor, second.regressor))
          plan.pairs.insert({first.regressor, second.regressor});
    return plan;
  }

  [[nodiscard]] SharedEffects shared_effects(const std::vector<MoveFit>& fits) const {
    SharedEffects shared;
    for (Index k = 0; k < std::ssize(coded_.regressors); ++k)
      for (std::size_t m = 0; m < fits.size(); ++m)
        if (is_shared(k, {histories_->states()[fits[m].move.from],
                          histories_->states()[fits[m].move.to]}))
          shared[k].push_back(m);
    return shared;
  }

 private:
  [[nodiscard]] static const LawFamily* family_named(const std::string& name) {
    const LawFamily* family = find_law_family(name);
    require(family != nullptr || name == smooth_family, "there is no family of hazards '", name,
            "'; the choices are '", smooth_family, "', ", law_family_names());
    return family;
  }

  void require_seen(const Move& move) const {
    const Index from = histories_->states().index(move.from),
                to = histories_->states().index(move.to);
    require(
        std::ranges::any_of(histories_->stays(),
                            [&](const Stay& stay) { return stay.from == from && stay.to == to; }),
        "nobody was seen to move from '", move.from, "' to '", move.to, "'");
  }

  /// Not if they are of one covariate, or if the user has given them a product already.
  [[nodiscard]] bool may_interact(Index j, Index k) const {
    const Regressor &a = coded_.regressors[to_size(j)], &b = coded_.regressors[to_size(k)];
    const auto& named = options_->effects.coding.interactions;
    return !a.factors && !b.factors && a.covariate != b.covariate &&
           std::ranges::none_of(named, [&](const auto& pair) {
             return std::minmax(pair.first, pair.second) == std::minmax(a.covariate, b.covariate);
           });
  }

  [[nodiscard]] bool is_shared(Index k, const Move& move) const {
    return shares_effect(options_->effects, coded_.regressors, k, move);
  }

  const Histories* histories_;
  const HazardOptions* options_;
  CodedCovariates coded_;
  ExposureRules rules_;
};

}  // namespace sojourn::detail
