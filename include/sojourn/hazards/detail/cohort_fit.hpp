#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/hazards/detail/cohort.hpp>
#include <sojourn/hazards/fit_result.hpp>

namespace sojourn::detail {

/// The times at which subjects first entered a state, as the means of up to ten equal groups.
[[nodiscard]] inline StateRecord record_of(const Exposure& exposure) {
  constexpr Index groups = 10;
  if (exposure.episodes.empty()) return {};
  StateRecord record{.entries = {}};
  std::vector<double> firsts;
  for (Index subject = -1; const Episode& episode : exposure.episodes) {
    record.entries_differ |= episode.entered != exposure.episodes[0].entered;
    if (std::exchange(subject, episode.subject) != episode.subject)
      firsts.push_back(episode.entered);
  }
  const auto [least, greatest] = std::ranges::minmax(firsts);
  if (least == greatest) {
    record.entries = {least};
    return record;
  }
  const Array<> entries = quantiles_of(sorted(firsts), 20 * groups);
  for (Index g = 0; g < groups; ++g) record.entries.push_back(entries.segment(20 * g, 20).mean());
  return record;
}

/// Fits every move of a cohort. Moves are independent unless they share an effect.
class CohortFitter {
 public:
  CohortFitter(const Histories& histories, const HazardOptions& options)
      : histories_(&histories),
        options_(&options),
        cohort_(histories, options),
        exposures_(to_size(histories.states().size())),
        forward_(exposures_.size()) {}

  [[nodiscard]] HazardFit fit() && {
    HazardFit result{
        .model = {.states = histories_->states(), .regressors = cohort_.coded().regressors},
        .time_step = cohort_.step(),
        .warnings = cohort_.coded().warnings};
    HazardModel& model = result.model;
    parallel_for(
        std::ssize(exposures_),
        [&](Index state) { exposures_[to_size(state)] = cohort_.exposure(state, Clock::reset); },
        {options_->threads});
    for (Index state = 0; const Exposure& exposure : exposures_) {
      model.records.push_back(record_of(exposure));
      if (options_->clock == Clock::forward ||
          (model.records.back().entries_differ && may_choose_clock()))
        forward_[to_size(state)] = cohort_.exposure(state, Clock::forward);
      ++state;
    }
    by_subject_ = !options_->weights.empty() || std::ranges::any_of(exposures_, &Exposure::repeats);

    std::vector<MoveFit> fits = moves_seen();
    entry_evidence_ =
        HazardRules::least_entry_evidence(std::ranges::count_if(fits, [&](const MoveFit& fit) {
          return model.records[to_size(fit.move.from)].entries_differ;
        }));
    fit_each(fits, options_->progress, [&](MoveFit& fit) { fit = best_fit(fit.move); });
    model.covariance = covariance_of(fits);
    for (const MoveFit& fit : fits) model.moves.push_back(fit.move);
    summarise(fits, result);
    if (model.is_flowgraph()) return result;

    fit_each(fits, {}, [&](MoveFit& fit) {
      if (model.depends_on_entry(fit.move) || fit.move.clock == Clock::forward)
        fit = fit_on(exposures_, fit.move, EntryEffect::never);
    });
    for (MoveFit& fit : fits) model.semi_markov.push_back(std::move(fit.move));
    return result;
  }

 private:
  [[nodiscard]] std::vector<MoveFit> moves_seen() const {
    std::vector<MoveFit> fits;
    for (Index from = 0; const Exposure& exposure : exposures_) {
      for (const Index to : exposure.exits()) fits.push_back({.move = {.from = from, .to = to}});
      ++from;
    }
    require<NoEstimate>(!fits.empty(), cohort_.coded().regressors.empty()
                                           ? "every stay is censored"
                                           : "every stay is censored, or lacks a covariate");
    return fits;
  }

  [[nodiscard]] bool may_choose_clock() const {
    return !options_->clock && options_->entry == EntryEffect::where_supported;
  }

  [[nodiscard]] MoveFit fit_on(const std::vector<Exposure>& exposures, const MoveHazard& move,
                               EntryEffect entry) const {
    const MoveData data{&exposures[to_size(move.from)], &cohort_.coded().rows, move.to};
    MovePlan plan = cohort_.plan(move.from, move.to, entry);
    plan.entry_evidence = entry_evidence_;
    MoveFit fit = MoveFitter(std::move(plan), data).fit();
    require<NoEstimate>(std::isfinite(fit.mode.at.value), "the hazard from '",
                        histories_->states()[move.from], "' to '", histories_->states()[move.to],
                        "' has no finite likelihood in this family");
    score(fit);
    if (options_->effects.shared.empty() && !by_subject_) fit.likelihood.reset();
    return fit;
  }

  /// A hazard that follows the time since the start, e + t, is no sum of a term in e and one in t.
  /// So where the time of entry plainly matters, the forward clock is tried too.
  [[nodiscard]] MoveFit best_fit(const MoveHazard& move) const {
    constexpr double plainly = 2.5;  // standard errors
    if (options_->clock == Clock::forward) return fit_on(forward_, move, EntryEffect::never);
    MoveFit fit = fit_on(exposures_, move, options_->entry);
    if (!may_choose_clock() || !fit.move.has_entry_term()) return fit;
    const Index slope = fit.move.offset(fit.move.find(HazardTerm::Kind::linear, HazardTerm::entry));
    const double variance =
        fit.mode.at.information.llt().solve(Vector<>::Unit(fit.move.size(), slope).eval())[slope];
    if (std::abs(fit.move.coefficients[slope]) < plainly * std::sqrt(variance)) return fit;
    MoveFit forward = fit_on(forward_, move, EntryEffect::never);
    const auto worth = [](const MoveFit& f) {
      return f.log_likelihood - effective_parameters(f, 0, {});
    };
    return worth(forward) > worth(fit) ? std::move(forward) : std::move(fit);
  }

  template <std::invocable<MoveFit&> Renew>
  void fit_each(std::vector<MoveFit>& fits, const Progress& progress, const Renew& renew) const {
    parallel_for(std::ssize(fits), [&](Index m) { renew(fits[to_size(m)]); },
                 {options_->threads, progress});
    if (options_->effects.shared.empty()) return;
    require<LimitError>(coefficients_in(fits) <= most_joint_coefficients,
                        "effects can be shared in ", "a model of up to ", most_joint_coefficients,
                        " coefficients");
    JointFit(fits, cohort_.shared_effects(fits)).maximise();
    for (MoveFit& fit : fits) score(fit);
  }

  static void score(MoveFit& fit) {
    const Vector<>& theta = fit.move.coefficients;
    fit.log_likelihood = with_prior(fit.mode.at, theta, -prior_precisions(fit.move)).value +
                         fit.likelihood->gain_at_exact_times(fit.move);
  }

  [[nodiscard]] static Index coefficients_in(const std::vector<MoveFit>& fits) {
    Index count = 0;
    for (const MoveFit& fit : fits) count += fit.move.size();
    return count;
  }

  /// Beyond the limit of size, the dependence between a subject's different moves is left out.
  [[nodiscard]] std::vector<Matrix<>> covariance_of(std::vector<MoveFit>& fits) const {
    const SharedEffects shared = cohort_.shared_effects(fits);
    if (!shared.empty() || (by_subject_ && coefficients_in(fits) <= most_joint_coefficients))
      return {JointFit(fits, shared).covariance(by_subject_)};
    std::vector<Matrix<>> blocks;
    blocks.reserve(fits.size());
    for (MoveFit& fit : fits) blocks.push_back(JointFit({&fit, 1}).covariance(by_subject_));
    return blocks;
  }

  /// The trace of V I: a coefficient counts as far as the data, and not its prior, decide it. A
  /// shared one is divided among its moves.
  [[nodiscard]] static double effective_parameters(const MoveFit& fit, std::size_t m,
                                                   const SharedEffects& shared) {
    const MoveHazard& move = fit.move;
    auto count = static_cast<double>(move.size());
    if (move.family == nullptr)
      count -= fit.mode.at.information.llt()
                   .solve(Matrix<>(prior_precisions(move).asDiagonal()))
                   .trace();
    for (const auto& [regressor, moves] : shared)
      if (std::ranges::contains(moves, m) && move.has(HazardTerm::Kind::linear, regressor))
        count -= 1 - 1 / static_cast<double>(moves.size());
    return count;
  }

  void summarise(const std::vector<MoveFit>& fits, HazardFit& result) const {
    const Labels& names = histories_->states();
    const SharedEffects shared = cohort_.shared_effects(fits);
    std::size_t m = 0;
    for (Index from = 0; from < names.size(); ++from) {
      const Exposure& exposure = exposures_[to_size(from)];
      StateSummary state = summary_of(exposure, names[from]);
      if (state.stays + state.incomplete == 0) continue;
      if (state.incomplete > 0)
        result.warnings.push_back(text(histories_->source().places(exposure.incomplete), ": ",
                                       state.incomplete, " of the ", state.stays + state.incomplete,
                                       " stays in '", state.name,
                                       "' lack a covariate, and are left out"));
      for (; m < fits.size() && fits[m].move.from == from; ++m) {
        const MoveHazard& move = fits[m].move;
        const BranchSummary& summary = result.moves.emplace_back(BranchSummary{
            .from = state.name,
            .to = names[move.to],
            .events = std::ranges::count(exposure.episodes, move.to, &Episode::to),
            .family = move.family != nullptr ? std::string(move.family->name()) : smooth_family,
            .log_likelihood = fits[m].log_likelihood,
            .parameters = effective_parameters(fits[m], m, shared),
            .clock = move.clock});
        state.log_likelihood += summary.log_likelihood;
        state.parameters += summary.parameters;
        state.converged &= fits[m].mode.converged;
      }
      result.states.push_back(std::move(state));
    }
  }

  const Histories* histories_;
  const HazardOptions* options_;
  HazardCohort cohort_;
  std::vector<Exposure> exposures_, forward_;  ///< Of each state, on each clock that is needed.
  bool by_subject_ = false;                    ///< Whether variances must be robust.
  double entry_evidence_ = 0.0;
};

}  // namespace sojourn::detail
