#pragma once
#include <algorithm>
#include <cmath>
#include <deque>
#include <iterator>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/bootstrap.hpp>
#include <sojourn/flowgraph/detail/renewal/delta_limits.hpp>
#include <sojourn/flowgraph/passage_summary.hpp>

namespace sojourn::detail {

[[nodiscard]] inline std::vector<double> values_in(PassageSummary summary) {
  std::vector<double> values;
  for (const double* value : summary.estimates()) values.push_back(*value);
  return values;
}

/// An answer's estimates in a resample. For hazards, only their change needs to be found, and
/// coarse cells are enough for that.
class ResampledAnswer {
 public:
  ResampledAnswer(const FlowgraphFit& fit, const PassageAnswer& answer) : answer_(&answer) {
    if (!fit.hazards) return;
    scales_ = normal_scales(answer.estimate);
    const std::vector<double> accurate = values_in(answer.estimate);
    cells_.emplace(*fit.hazards, renewal_.emplace(*fit.hazards, answer.question), answer.estimate);
    const std::vector<double> rough =
        values_in(renewal_->rough_answer(fit.hazards->moves, cells_->parts).summary);
    for (std::size_t k = 0; k < rough.size(); ++k)
      centres_.emplace_back(scales_[k].to(accurate[k]), scales_[k].to(rough[k]));
  }

  [[nodiscard]] std::vector<double> operator()(const FlowgraphFit& resampled) const {
    if (!renewal_) return values_in(summarise_passage(resampled.graph, answer_->question));
    std::vector<double> values =
        values_in(renewal_->rough_answer(resampled.hazards->moves, cells_->parts).summary);
    for (std::size_t k = 0; k < values.size(); ++k)
      if (const auto [accurate, rough] = centres_[k]; std::isfinite(accurate - rough))
        values[k] =
            scales_[k].from(accurate + cells_->widening(k) * (scales_[k].to(values[k]) - rough));
    return values;
  }

 private:
  const PassageAnswer* answer_;
  std::optional<RenewalQuestion> renewal_;
  std::vector<LimitScale> scales_;
  std::optional<RoughCells> cells_;
  std::vector<std::pair<double, double>>
      centres_;  ///< Each accurate and rough value, on its scale.
};

/// No resample has an event where the cohort has none, so resampling cannot widen the limits of a
/// level without events as its prior does. Such a patient's limits are the wider of the two kinds.
inline void widen_by_prior(PassageAnswer& answer, const FlowgraphFit& fit, double confidence) {
  constexpr double decided_by_prior = 0.25;  // of the prior's deviation, as a standard error
  const auto is_vague = [](const Effect& effect) {
    return effect.standard_error > decided_by_prior * HazardRules::effect_sd;
  };
  if (std::ranges::none_of(fit.effects, is_vague)) return;
  PassageAnswer delta = answer_passage(fit, answer.question, confidence);
  const auto lower = answer.lower->estimates(), upper = answer.upper->estimates();
  for (std::size_t k = 0; const double* value : delta.lower->estimates()) {
    *lower[k] = std::fmin(*lower[k], *value);
    ++k;
  }
  for (std::size_t k = 0; const double* value : delta.upper->estimates()) {
    *upper[k] = std::fmax(*upper[k], *value);
    ++k;
  }
}

/// One set of replicates serves all the answers. Returns how many failed.
inline Index add_resampled_limits(const Histories& histories, const FlowgraphFit& fit,
                                  std::span<PassageAnswer* const> answers,
                                  const BootstrapOptions& options) {
  std::deque<ResampledAnswer> resampled;
  for (const PassageAnswer* answer : answers) resampled.emplace_back(fit, *answer);
  const auto statistic = [&](const FlowgraphFit& refit) {
    std::vector<double> values;
    for (const ResampledAnswer& answer : resampled)
      std::ranges::copy(answer(refit), std::back_inserter(values));
    return values;
  };
  const BootstrapLimits limits = bootstrap(histories, fit, statistic, options);
  auto lower = limits.lower.begin();
  auto upper = limits.upper.begin();
  for (PassageAnswer* answer : answers) {
    for (double* value : answer->lower.emplace(answer->estimate).estimates()) *value = *lower++;
    for (double* value : answer->upper.emplace(answer->estimate).estimates()) *value = *upper++;
    widen_by_prior(*answer, fit, options.confidence);
  }
  return limits.failed;
}

}  // namespace sojourn::detail
