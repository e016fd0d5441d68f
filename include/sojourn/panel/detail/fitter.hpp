#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/progress.hpp>
#include <sojourn/panel/detail/cohort.hpp>
#include <sojourn/panel/detail/layout.hpp>
#include <sojourn/panel/detail/likelihood.hpp>
#include <sojourn/panel/detail/overrun.hpp>
#include <sojourn/panel/detail/phase_plans.hpp>
#include <sojourn/panel/detail/profile.hpp>
#include <sojourn/panel/detail/rules.hpp>
#include <sojourn/panel/detail/search.hpp>
#include <sojourn/panel/detail/verdict.hpp>
#include <sojourn/panel/detail/wider_models.hpp>
#include <sojourn/panel/fit_result.hpp>

namespace sojourn::detail {

/// Fits the Markov model, and then from it the model with phases.
class PanelFitter {
 public:
  PanelFitter(const Visits& visits, const PanelOptions& options)
      : options_(&options), cohort_(visits, options) {}
  PanelFitter(const PanelFitter&) = delete;
  PanelFitter& operator=(const PanelFitter&) = delete;

  [[nodiscard]] PanelFit fit() {
    auto [result, search] = fit_markov();
    std::vector<PhasePlan> plans = first_plans(cohort_, result.model);
    limit_shaped_states(plans, result.model, cohort_.warnings);
    if (std::ranges::any_of(plans, [](const auto& plan) { return plan.log_ageing.size() > 0; }))
      std::tie(result, search) = fit_phases(result, plans);
    else
      result.markov.verdict =
          options_->stays == StayLaw::exponential
              ? "Stays were assumed to be exponential."
              : "Stays are taken as exponential: too few end, or the visits are too far apart, to "
                "show their shape.";
    if (std::optional<PanelFit> better = wider_fit(result, search)) return std::move(*better);
    if (!options_->unpenalised) allow_for_overrun(result.model, search, cohort_);
    result.subjects = cohort_.subjects;
    result.intervals = cohort_.intervals;
    add_warnings(result);
    return std::move(result);
  }

  /// That of the Markov model, near enough to compare sets of moves, and with no errors.
  [[nodiscard]] double rough_log_likelihood() && {
    const PanelDraft draft = draft_of({}, true);
    PanelSearch search = markov_search(objective_of(draft.model), draft);
    search.climb(PanelRules::rough_gain / 10);
    return search.data().value;
  }

 private:
  /// A fit, and the search that ended at it.
  using Found = std::pair<PanelFit, PanelSearch>;

  /// The fit with one addition, and then any that it needs in turn; nothing unless it is plainly
  /// better than the `plain` one.
  [[nodiscard]] std::optional<PanelFit> wider_fit(const PanelFit& plain,
                                                  const PanelSearch& search) {
    if (additions_ == PanelRules::most_additions) return {};
    const std::optional<Addition> addition =
        WidestModel(plain.model, cohort_, search.theta().size()).best_addition(search);
    if (!addition) return {};
    const PanelOptions options = addition->added_to(*options_);
    PanelFit fit;
    try {
      PanelFitter fitter(*cohort_.data.visits, options);
      fitter.additions_ = additions_ + 1;
      fitter.cohort_.trend_was_found = cohort_.trend_was_found || !addition->product;
      fitter.done_ = done_;
      fit = fitter.fit();
      done_ = fitter.done_;
    } catch (const InputError&) {
      return {};  // its columns are collinear, or too many
    }
    const double gain = (fit.log_likelihood - plain.log_likelihood) / cohort_.weight_unit;
    if (!fit.converged || 2 * (gain - fit.parameters + plain.parameters) < addition->needed)
      return {};
    fit.warnings.push_back(addition->warning(fit.model));
    return fit;
  }

  /// The passes over the data cannot be counted ahead, so each takes a share of what is left.
  [[nodiscard]] PanelObjective objective_of(const PanelModel& model) {
    const double share = model.phases() > model.states.size()      ? 0.03
                         : options_->stays == StayLaw::exponential ? 0.05
                                                                   : 0.003;
    return [this, share,
            likelihood = std::make_shared<PanelLikelihood>(cohort_.data, model, options_->threads)](
               const Vector<>& theta, PanelOrder order) {
      report_progress(options_->progress, done_ += (1 - done_) * share);
      return (*likelihood)(theta, order);
    };
  }

  [[nodiscard]] PanelDraft draft_of(std::vector<PhasePlan> plans, bool is_penalised) const {
    return PanelLayout(cohort_, std::move(plans), is_penalised).draft();
  }

  /// Weak priors lead an unpenalised search too, or a rate could be lost near 0 on the way. They
  /// also keep the other coefficients in bounds while one is profiled.
  [[nodiscard]] Found fit_markov() {
    PanelDraft draft = draft_of({}, true);
    const PanelObjective objective = objective_of(draft.model);
    PanelSearch search = markov_search(objective, draft);
    search.climb(PanelRules::rough_gain);
    const PanelSearch penalised = search;
    if (options_->unpenalised) search.set_prior(draft_of({}, false).prior);
    const bool converged = search.finish(PanelRules::final_gain);
    PanelFit result = result_of(std::move(draft.model), search, objective, converged);
    if (options_->unpenalised) result.parameters = static_cast<double>(search.theta().size());
    markov_evidence_ = search.evidence();
    for (PanelMove& move : result.model.moves) {
      const double gap = cohort_.usual_gaps[move.from], rate = std::exp(search.theta()[move.rates]);
      const bool is_vague =
          std::sqrt(result.model.covariance(move.rates, move.rates)) > PanelRules::unidentified_sd;
      if (!is_vague && rate * gap < PanelRules::fast_moves) continue;
      const auto [lower, upper] = RateProfile(penalised, move.rates, gap).limits();
      if (is_vague || upper == infinity)
        move.profile = {rate < lower ? 0.0 : lower, rate > upper ? infinity : upper};
    }
    return {std::move(result), std::move(search)};
  }

  /// It starts at the crude rates, or below them if one very long stay underflows there.
  [[nodiscard]] PanelSearch markov_search(const PanelObjective& objective,
                                          const PanelDraft& draft) const {
    constexpr int most_tries = 6;
    PanelSearch search(objective, draft.prior, draft.model.coefficients.head(draft.size()));
    for (int tries = 0; tries < most_tries && !std::isfinite(search.value()); ++tries) {
      Vector<> theta = search.theta();
      theta.head(std::ssize(draft.model.moves)).array() -= 2;
      search.restart(std::move(theta));
    }
    if (const Index subject = search.data().impossible; subject != no_place) {
      const Visits& visits = *cohort_.data.visits;
      refuse(visits.place(visits.first_row(subject)), ": the visits of subject '",
             visits.id(subject), "' have no chance with these moves and initial shares");
    }
    return search;
  }

  /// A model with phases, near its mode.
  struct Stage {
    std::vector<PhasePlan> plans;
    PanelDraft draft;
    PanelObjective objective;
    PanelSearch search;
    bool is_settled = false;
  };

  [[nodiscard]] Stage stage_from(const std::vector<PhasePlan>& plans, const PanelDraft& coarse) {
    constexpr int first_rounds = 3;
    PanelDraft draft = draft_of(plans, true);
    draft.start_from(coarse.model, plans);
    for (std::size_t c = 0; c < coarse.prior.shapes.size(); ++c)
      draft.prior.shapes[c].variance = coarse.prior.shapes[c].variance;
    const PanelObjective objective = objective_of(draft.model);
    PanelSearch search = best_start(objective, draft);
    Stage stage{plans, std::move(draft), objective, std::move(search)};
    shrink(stage, first_rounds);
    return stage;
  }

  /// Chooses how far to shrink and climbs a little, in turn, until both have settled.
  static void shrink(Stage& stage, int rounds) {
    constexpr int steps = 5;
    constexpr double settled = 0.15;  // in the log of a deviation
    auto& [plans, draft, objective, search, is_settled] = stage;
    for (int round = 0; round < rounds && !is_settled && !draft.prior.shapes.empty(); ++round) {
      search.refresh();
      const double change =
          draft.prior.adapt(search.theta(), search.data().gradient, search.data().products);
      search.set_prior(draft.prior);
      is_settled = search.climb(10 * PanelRules::rough_gain, steps) && change < settled;
    }
    search.take_information();
    draft.model.coefficients.head(draft.size()) = search.theta();
  }

  /// States get the phases that `refine` plans, and again while that gains `gain_to_go_on`.
  template <std::invocable<const PanelModel&, std::vector<PhasePlan>> Refine>
  [[nodiscard]] Stage refined(Stage stage, Refine refine, double gain_to_go_on) {
    for (double gain = infinity; gain > gain_to_go_on;) {
      const PanelModel& model = stage.draft.model;
      const std::vector<PhasePlan> plans = refine(model, stage.plans);
      const auto more = [&](Index state) {
        return plans[to_size(state)].log_ageing.size() + 1 - model.phases_in(state);
      };
      Index phases = 0, size = stage.draft.size();
      for (Index state = 0; state < model.states.size(); ++state) phases += more(state);
      for (const PanelMove& move : model.moves) size += more(move.from);
      if (phases == 0 || model.phases() + phases > PanelRules::most_phases ||
          size > PanelRules::most_coefficients)
        break;
      Stage finer = stage_from(plans, stage.draft);
      gain = finer.search.evidence() - stage.search.evidence();
      if (gain > -PanelRules::evidence_to_spare) stage = std::move(finer);
    }
    return stage;
  }

  [[nodiscard]] Found fit_phases(const PanelFit& markov, const std::vector<PhasePlan>& first) {
    constexpr int most_rounds = 10;
    const auto split = [this](const PanelModel& model, std::vector<PhasePlan> coarse) {
      return split_plans(model, std::move(coarse), cohort_.usual_gaps);
    };
    Stage stage =
        refined(stage_from(first, {markov.model}), refined_plans, PanelRules::evidence_to_go_on);
    stage = refined(std::move(stage), split, PanelRules::evidence_to_split_again);
    shrink(stage, most_rounds);
    auto& [plans, draft, objective, search, is_settled] = stage;
    if (options_->unpenalised) {
      draft.prior.fixed = draft_of(plans, false).prior.fixed;
      search.set_prior(draft.prior);
    }
    const double tolerance =
        options_->two_phase.empty() ? PanelRules::converged_gain / 3 : PanelRules::final_gain;
    const bool is_large =
        cohort_.subjects >= std::max(PanelRules::subjects_for_outer_product, 2 * draft.size());
    const bool converged = is_large && options_->two_phase.empty()
                               ? search.finish_by_outer_product(tolerance)
                               : search.finish(tolerance);
    PanelFit result = result_of(std::move(draft.model), search, objective, converged);
    inherit_profiles(result.model, markov.model);
    result.markov = {.log_likelihood = markov.log_likelihood,
                     .evidence = search.evidence() - markov_evidence_};
    compare_with_markov(result.markov, result.model, markov.model);
    return {std::move(result), std::move(search)};
  }

  /// Two free phases have several maxima. Each such state tries a short, a usual and a long first
  /// phase, with more risk in it and with less.
  [[nodiscard]] PanelSearch best_start(const PanelObjective& objective,
                                       const PanelDraft& draft) const {
    const PanelModel& model = draft.model;
    PanelSearch best(objective, draft.prior, model.coefficients.head(draft.size()));
    for (const std::string& name : options_->two_phase) {
      const Index state = model.states.index(name);
      const PanelSearch origin = best;
      for (const double pace : {-1.0, 1.5, 4.0})
        for (const double risk : {-1.0, 1.0}) {
          Vector<> theta = origin.theta();
          theta[model.stays[to_size(state)].ageing] += pace;
          for (const PanelMove& move : model.moves)
            if (move.from == state) theta[move.rates] += risk;
          PanelSearch search(objective, draft.prior, std::move(theta));
          search.climb(PanelRules::rough_gain / 10);
          if (search.value() > best.value()) best = std::move(search);
        }
    }
    return best;
  }

  /// With weights the covariance is the sandwich V (variance of the score + prior precision) V.
  [[nodiscard]] PanelFit result_of(PanelModel model, const PanelSearch& search,
                                   const PanelObjective& objective, bool converged) const {
    const Index size = search.theta().size();
    Matrix<> covariance = inverse_of_positive(search.curvature());
    const double shrunk = covariance.cwiseProduct(search.precision()).sum();
    if (cohort_.data.weights.size() > 0) {
      const Matrix<> spread = objective(search.theta(), PanelOrder::score_variance).products;
      covariance = (covariance * (spread + search.precision()) * covariance).eval();
    }
    require<NoEstimate>(covariance.allFinite(), "the likelihood of the visits has no curvature");
    model.coefficients.head(size) = search.theta();
    model.covariance.topLeftCorner(size, size) = covariance;
    for (Index m = 0; PanelMove& move : model.moves) move.events = search.data().events[m++];
    return {.model = std::move(model),
            .log_likelihood = search.data().value * cohort_.weight_unit,
            .parameters = static_cast<double>(size) - shrunk,
            .converged = converged};
  }

  void add_warnings(PanelFit& result) const {
    result.warnings = cohort_.warnings;
    if (!result.converged)
      result.warnings.emplace_back(
          "the search did not reach a maximum, so the estimates and limits may be wrong; try fewer "
          "moves or covariates");
    for (const PanelMove& move : result.model.moves) {
      if (std::isnan(move.profile.lower)) continue;
      result.unidentified.push_back(cohort_.named(move));
      result.warnings.push_back(unidentified_warning(result.model, move));
    }
    constexpr double nearly_all = 0.9;
    if (result.markov.mattered && options_->first_seen == FirstSeen::on_entry &&
        cohort_.first_counts.maxCoeff() < nearly_all * cohort_.first_counts.sum())
      result.warnings.emplace_back(
          "subjects were first seen in different states, and each is taken to have just entered "
          "theirs; if they were met partway through a stay, say so (--first-seen long-after)");
  }

  const PanelOptions* options_;
  PanelCohort cohort_;
  double markov_evidence_ = undefined;
  double done_ = 0.0;
  Index additions_ = 0;  ///< To the model that the user asked for.
};

}  // namespace sojourn::detail
