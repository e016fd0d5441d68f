#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/prognosis/detail/rewards/ledger.hpp>

// Valuations that can be computed, but are likely not what was meant.
namespace sojourn::detail {

struct UnitRules {
  /// Nobody lives for so many years.
  static constexpr double longest_life = LifeTable::oldest;
  /// Few cohorts are followed for more years than this, and many for more months.
  static constexpr double long_follow_up = 45;
  /// A smaller rate may well have been converted to months or days already.
  static constexpr double least_yearly_rate = 0.005;
  /// With more alive than this over a second such life, the unit is unlikely to be a year.
  static constexpr double survivors = 0.02;
  static constexpr const char* advice =
      "Give the model's unit of time (time_unit, or --time-unit days, weeks or months); 'years' "
      "takes the numbers as they stand";
};

/// Whether the options take the model's unit for a year, though nobody said that it is one.
[[nodiscard]] inline bool presumes_years(const RewardOptions& options, const Valuation& valuation) {
  return std::isnan(options.time_unit) &&
         (options.mortality ||
          std::ranges::max(valuation.discounts) >= UnitRules::least_yearly_rate);
}

/// Data cannot run for centuries, so their unit is surely another.
inline void check_fitted_unit(const RewardModel& model, const RewardOptions& options,
                              Valuation& valuation) {
  if (!presumes_years(options, valuation) || model.follow_up == infinity) return;
  if (model.follow_up > UnitRules::long_follow_up)
    valuation.warnings.push_back(
        text("follow-up runs to ", model.follow_up,
             ", which is long if the times are in years, as the rewards take them to be. ",
             UnitRules::advice));
  require(model.follow_up <= UnitRules::longest_life, "follow-up runs to ", model.follow_up,
          ", so the times are not in years, as ",
          options.mortality ? "a life table is" : "the discount rate seems to be", ". ",
          UnitRules::advice);
}

/// A typed model may be an abstract one, so it is answered.
inline void warn_of_long_lives(const RewardLedger& ledger, const RewardOptions& options,
                               const InputValues& base, Valuation& valuation) {
  constexpr double life = UnitRules::longest_life;
  const VitalStates& vital = ledger.vital();
  if (!presumes_years(options, valuation) || options.horizon <= life ||
      !std::ranges::contains(vital.is_dead, true))
    return;
  const UseQuestion question{
      .windows = {{0, life}, {0, 2 * life}}, .base = ledger.scenario(base, {}), .rough = true};
  const std::vector<DiscountedUse> uses = ledger.model().solver(question)(question.base);
  double share = 0.0;
  for (Index s = 0; s < uses[0].time.size(); ++s)
    if (vital.is_left[to_size(s)]) share += (uses[1].time[s] - uses[0].time[s]) / life;
  if (share > UnitRules::survivors)
    valuation.warnings.push_back(
        text("many patients are still alive after ", life,
             " units of time, so the unit may not be a year; yet ",
             options.mortality ? "the life table and the discount are" : "the discount is",
             " applied as if it were. ", UnitRules::advice));
}

inline void warn_of_immortals(const RewardLedger& ledger, const RewardOptions& options,
                              Valuation& valuation) {
  if (options.horizon < infinity || options.mortality) return;
  const VitalStates& vital = ledger.vital();
  Labels names;
  for (Index s = 0; const std::string& name : ledger.model().states) {
    if (!vital.is_left[to_size(s)] && !vital.is_dead[to_size(s)]) names.add(name);
    ++s;
  }
  if (names.size() > 0)
    valuation.warnings.push_back(text(
        "nobody leaves ", names.listed(),
        ", where rewards are earned for ever; give a life table or a horizon if people die there"));
}

inline void warn_of_life_table(const RewardModel& model, const RewardOptions& options,
                               Valuation& valuation) {
  constexpr double very_old = 0.1;  // a yearly hazard that is reached at about 85
  if (!options.mortality) return;
  const Mortality& mortality = *options.mortality;
  if (model.follow_up < infinity && mortality.begins == 0)
    valuation.warnings.push_back(
        text("the life table's deaths are added to the fit's. If the cohort's deaths were of all "
             "causes they are counted twice: begin the table where follow-up ends, at ",
             model.follow_up, " (begins, or --life-table-from)"));
  if (mortality.table.has_sexes() && mortality.sex.empty()) return;
  const auto& [age, hazard] = *mortality.table.hazards(mortality.sex).rbegin();
  const double years = options.horizon * (std::isnan(options.time_unit) ? 1.0 : options.time_unit);
  if (hazard < very_old && !(mortality.age + years <= age + 1))
    valuation.warnings.push_back(text("the life table ends at the age ", age,
                                      ", and its hazard of ", hazard, " is held for ever after"));
}

inline void warn_of_values(const std::vector<DiscountedUse>& uses, const StrategyValue& strategy,
                           Valuation& valuation) {
  constexpr double noticeable = 1e-3;
  for (const RewardValue& reward : strategy.rewards)
    if (!std::isfinite(reward.value))
      valuation.warnings.push_back(text("'", reward.name,
                                        "' is earned for ever, and so has no finite value; "
                                        "give a discount, a horizon or a life table"));
  if (std::ranges::any_of(uses, [](const DiscountedUse& use) { return use.error > noticeable; }))
    valuation.warnings.emplace_back("the numerical error may reach the third digit of the values");
}

}  // namespace sojourn::detail
