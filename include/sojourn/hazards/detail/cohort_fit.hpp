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
  StateRecord record{.first_watched = infinity, .entries = {}};
  std::vector<double> firsts;
  for (Index subject = -1; const Episode& episode : exposure.episodes) {
    record.first_watched = std::min(record.first_watched, episode.start);
    record.entries_differ |= episode.entered != exposure.episodes[0].entered;
    if (std::exchange(subject, episode.subject) != episode.subject)
      firsts.push_back(episode.entered);
  }
  const auto [least, greatest] = std::ranges::minmax(firsts);
  if (least == greatest) {
    record.entries = {least};
    return record;
  }
  const Array<> entries = quantiles_of(sorted(std::move(firsts)), 20 * groups);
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
        on_reset_clock_(exposures_.size()) {}

  [[nodiscard]] HazardFit fit() && {
    HazardFit result{.model = {.states = histories_->states(),
                               .clock = options_->clock,
                               .regressors = cohort_.coded().regressors},
                     .time_step = cohort_.step(),
                     .warnings = cohort_.coded().warnings};
    HazardModel& model = result.model;
    parallel_for(
        std::ssize(exposures_),
        [&](Index state) { exposures_[to_size(state)] = cohort_.exposure(state, model.clock); },
        {options_->threads});
    for (const Exposure& exposure : exposures_) model.records.push_back(record_of(exposure));
    by_subject_ = !options_->weights.empty() || std::ranges::any_of(exposures_, &Exposure::repeats);

    std::vector<MoveFit> fits = moves_seen();
    const bool resets = model.clock == Clock::reset;
    fit_each(fits, exposures_, resets ? options_->entry : EntryEffect::never, options_->progress,
             [](const MoveHazard&) { return true; });
    model.covariance = covariance_of(fits);
    for (const MoveFit& fit : fits) model.moves.push_back(fit.move);
    summarise(fits, result);
    if (model.is_flowgraph()) return result;

    for (std::size_t state = 0; state < exposures_.size() && !resets; ++state)
      on_reset_clock_[state] = cohort_.exposure(to_index(state), Clock::reset);
    fit_each(fits, resets ? exposures_ : on_reset_clock_, EntryEffect::never, {},
             [&](const MoveHazard& move) { return model.depends_on_entry(move); });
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

  template <std::predicate<const MoveHazard&> Chosen>
  void fit_each(std::vector<MoveFit>& fits, const std::vector<Exposure>& exposures,
                EntryEffect entry, const Progress& progress, const Chosen& is_chosen) const {
    const bool shares = !options_->effects.shared.empty();
    const auto fit_one = [&](Index m) {
      MoveFit& fit = fits[to_size(m)];
      const Index from = fit.move.from, to = fit.move.to;
      if (!is_chosen(fit.move)) return;
      const MoveData data{&exposures[to_size(from)], &cohort_.coded().rows, to};
      fit = MoveFitter(cohort_.plan(from, to, entry), data).fit();
      require<NoEstimate>(std::isfinite(fit.mode.at.value), "the hazard from '",
                          histories_->states()[from], "' to '", histories_->states()[to],
                          "' has no finite likelihood in this family");
      if (shares) return;
      score(fit);
      if (!by_subject_) fit.likelihood.reset();
    };
    parallel_for(std::ssize(fits), fit_one, {options_->threads, progress});
    if (!shares) return;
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
      if (std::ranges::count(moves, m) > 0 &&
          move.find(HazardTerm::Kind::linear, regressor) < move.terms.size())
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
            .parameters = effective_parameters(fits[m], m, shared)});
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
  std::vector<Exposure> exposures_, on_reset_clock_;  ///< Of each state.
  bool by_subject_ = false;                           ///< Whether variances must be robust.
};

}  // namespace sojourn::detail
