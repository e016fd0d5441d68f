#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/detail/renewal/flow_curves.hpp>
#include <sojourn/flowgraph/passage_question.hpp>
#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/tabulated.hpp>

// Answers about a passage, from the flows of the renewal equations.
namespace sojourn::detail {

[[nodiscard]] inline Outlook outlook_of(const HazardModel& model, std::string_view from,
                                        const std::vector<std::string>& targets,
                                        const PatientOptions& now, double horizon) {
  require_elapsed(now.elapsed);
  require(!(now.entered < 0) && !std::isinf(now.entered),
          "the entry time must be finite and not negative");
  Outlook outlook{.from = model.states.index(from),
                  .elapsed = now.elapsed,
                  .entries = {std::isnan(now.entered) ? 0.0 : now.entered},
                  .x = standardised(model.regressors, now.patient),
                  .is_target = std::vector<bool>(to_size(model.states.size())),
                  .horizon = horizon};
  require<NoEstimate>(!moves_from(model.moves, outlook.from).empty(), "nobody was seen to leave '",
                      from, "'");
  if (std::isnan(now.entered) && !model.is_flowgraph())
    outlook.entries = model.records[to_size(outlook.from)].entries;
  for (const std::string& name : targets)
    outlook.is_target[to_size(model.states.index(name))] = true;
  return outlook;
}

/// The chance of ever arriving. What the cells lose by rounding and extrapolation is no chance.
[[nodiscard]] inline double reach_of(const Accrual& arrivals) {
  return arrivals.total() > 1 - 1e-5 ? 1.0 : arrivals.total();
}

/// The time of arrival, whose errors are its distances from a coarser solution.
class RenewalLaw : public TabulatedLaw {
 public:
  RenewalLaw(const Accrual& fine, Accrual coarse)
      : TabulatedLaw(fine.edges(), fine.masses()),
        coarse_(std::move(coarse)),
        total_(fine.total()) {}

  [[nodiscard]] LawValues<> at(double t) const {
    LawValues<> values = TabulatedLaw::at(t);
    values.cdf_error = std::abs(values.cdf - coarse_.by(t) / total_);
    values.pending_error = std::abs(values.pending - coarse_.after(t) / total_);
    values.density_error = std::abs(values.density - coarse_.rate(t) / total_);
    values.hazard_error =
        (values.density_error + values.hazard * values.pending_error) / values.pending;
    return values;
  }

 private:
  Accrual coarse_;
  double total_;
};

[[nodiscard]] inline AnyLaw<> passage_law(const RenewalSolution& solution) {
  const Accrual arrivals = solution.fine.arrivals();
  if (arrivals.total() == 0) return {};
  return AnyLaw<>(RenewalLaw(arrivals, solution.coarse.arrivals())).with_chance(reach_of(arrivals));
}

[[nodiscard]] inline PassageSummary passage_summary(const FlowCurves& curves,
                                                    const std::vector<double>& times,
                                                    double horizon) {
  constexpr double nobody = 1e-9;
  const Accrual arrivals = curves.arrivals(), others = curves.other_ends();
  const double reach = reach_of(arrivals);
  const double scale = reach > 0 ? reach / arrivals.total() : 1.0;
  const double unending = reach + others.total() > 1 - 1e-5 ? 0.0 : 1 - reach - others.total();
  PassageSummary summary{.horizon = horizon,
                         .restricted_mean = horizon - scale * arrivals.area(horizon),
                         .median = arrivals.time_of(0.5 / scale),
                         .reach = reach,
                         .has_other_ends = others.total() > 0};
  summary.time_alive = summary.restricted_mean - others.area(horizon);
  if (reach > 0) {
    summary.mean_given_arrival = arrivals.moment_by(infinity) / arrivals.total();
    summary.median_given_arrival = arrivals.time_of(arrivals.total() / 2);
  }
  for (const double t : times) {
    const double pending = scale * arrivals.after(t), density = scale * arrivals.rate(t);
    const auto rate_among = [&](double share) {
      return share > nobody ? density / share : undefined;
    };
    summary.cdf.push_back(std::min(scale * arrivals.by(t), 1.0));
    summary.pending.push_back(pending);
    summary.density.push_back(density);
    summary.hazard.push_back(rate_among(1 - reach + pending));
    summary.cause_specific_hazard.push_back(summary.has_other_ends
                                                ? rate_among(unending + pending + others.after(t))
                                                : summary.hazard.back());
  }
  return summary;
}

[[nodiscard]] inline std::vector<StateUse> state_uses(const FlowCurves& curves,
                                                      const std::vector<double>& times,
                                                      double horizon) {
  std::vector<StateUse> uses;
  for (Index s = 0; const std::string& name : curves.model->states) {
    const StateCurves state(curves, s++);
    uses.push_back({name, times, state.time(horizon), state.visits(horizon)});
    for (double& t : uses.back().occupation) t = state.occupation(t);
  }
  return uses;
}

/// A question put to a model's renewal equations. Occupation follows the patient past the targets,
/// and so needs equations of its own unless nobody leaves them.
class RenewalQuestion {
 public:
  /// Both must outlive this.
  RenewalQuestion(const HazardModel& model, const PassageQuestion& question)
      : model_(&model),
        question_(&question),
        horizon_(checked_horizon(question)),
        passage_(model, outlook_to(question.to)) {
    require(!question.to.empty(), "a passage needs at least one target state");
    const auto leaves_a_target = [&](const MoveHazard& m) {
      return passage_.outlook().is_target[to_size(m.from)];
    };
    if (question.occupation && std::ranges::any_of(model.moves, leaves_a_target))
      everywhere_.emplace(model, outlook_to({}));
  }

  [[nodiscard]] bool depends_on(const MoveHazard& move) const {
    return (everywhere_ ? *everywhere_ : passage_).is_used(move);
  }

  [[nodiscard]] PassageSummary answer() const {
    const RenewalSolution solution = solve(*model_, passage_);
    PassageSummary summary =
        summarise(solution.fine, everywhere_ ? solve(*model_, *everywhere_).fine : solution.fine);
    const Accrual coarse = solution.coarse.arrivals();
    for (std::size_t i = 0; const double t : question_->times) {
      summary.cdf_error.push_back(std::abs(summary.cdf[i] - coarse.by(t)));
      summary.accurate.push_back(summary.cdf_error[i++] < fitted_accuracy);
    }
    return summary;
  }

  struct RoughAnswer {
    PassageSummary summary;
    double work;
  };

  /// The answer on the coarsest cells, each in so many `parts`, for moves that may have other
  /// coefficients.
  [[nodiscard]] RoughAnswer rough_answer(std::span<const MoveHazard> moves, Index parts) const {
    double work = 0.0;
    const auto curves = [&](const Renewal& renewal) {
      RenewalFlows flows = renewal.flows(moves, parts);
      work += flows.work;
      return FlowCurves{model_, &renewal.outlook(), renewal.edges(parts), std::move(flows.masses)};
    };
    const FlowCurves passage = curves(passage_);
    PassageSummary summary =
        everywhere_ ? summarise(passage, curves(*everywhere_)) : summarise(passage, passage);
    return {std::move(summary), work};
  }

 private:
  [[nodiscard]] Outlook outlook_to(const std::vector<std::string>& targets) const {
    return outlook_of(*model_, question_->from, targets, question_->present(),
                      std::max(horizon_, last_time(*question_)));
  }

  [[nodiscard]] PassageSummary summarise(const FlowCurves& passage,
                                         const FlowCurves& everywhere) const {
    PassageSummary summary = passage_summary(passage, question_->times, horizon_);
    if (question_->occupation) summary.states = state_uses(everywhere, question_->times, horizon_);
    return summary;
  }

  const HazardModel* model_;
  const PassageQuestion* question_;
  double horizon_;
  Renewal passage_;
  std::optional<Renewal> everywhere_;
};

}  // namespace sojourn::detail
