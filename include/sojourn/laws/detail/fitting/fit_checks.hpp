#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <string>
#include <utility>

#include <sojourn/core/error.hpp>
#include <sojourn/laws/detail/fitting/late_entry.hpp>
#include <sojourn/laws/detail/fitting/observed_curve.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/law_fit.hpp>
#include <sojourn/laws/likelihood_terms.hpp>
#include <sojourn/stats/detail/lattice.hpp>
#include <sojourn/stats/sample.hpp>

// What every fit of one law does before and after its search.
namespace sojourn::detail {

/// The likelihood of a single law, for which every exit is the same event.
struct SampleLikelihood : Likelihood {
  const Sample* sample = nullptr;  ///< As it was given. It must outlive this.
  double time_step = 0.0;          ///< Of the lattice whose times became intervals, or 0.
};

[[nodiscard]] inline SampleLikelihood single_law_likelihood(const Sample& sample) {
  for (Index row = 1; const Observation& wait : sample)
    require(wait.exit == 0, "observation ", row++, " has exit ", wait.exit,
            ", but a single law has no competing exits");
  const double step = coarse_step(sample);
  SampleLikelihood likelihood{
      step > 0 ? likelihood_of(on_lattice(sample, step)) : likelihood_of(sample), &sample, step};
  require<NoEstimate>(likelihood.exits() > 0 && likelihood.events[0] > 0,
                      "every observation is censored");
  const auto has_lasted = [](const Terms& terms) { return terms.time.back() > 0; };
  require<NoEstimate>(std::ranges::any_of(likelihood.terms, has_lasted),
                      "every wait is only known to have ended by some time");
  return likelihood;
}

template <std::copyable Fitted>
[[nodiscard]] LawFit<Fitted> law_fit(Fitted law, const Likelihood& likelihood,
                                     double log_likelihood, int parameters, bool converged) {
  return {{.log_likelihood = log_likelihood,
           .parameters = parameters,
           .observations = likelihood.observations,
           .zero_length = likelihood.zero_length,
           .converged = converged && std::isfinite(log_likelihood),
           .events = likelihood.events[0],
           .follow_up = likelihood.unit},
          std::move(law)};
}

/// Where a fit rests on little, or on a reading of the times.
inline void warn_of_sample(FitSummary& fit, const SampleLikelihood& likelihood) {
  const auto warn = [&](const auto&... parts) { fit.warnings.push_back(text(parts...)); };
  if (fit.observations < static_cast<double>(likelihood.rows) / 2)
    warn("a weight counts waits, so these ", likelihood.rows, " rows count as only ",
         fit.observations, "; if the weights are relative, scale them to a mean of 1");
  if (fit.events < 2) {
    warn("one event gives a rough time scale and says nothing of the shape");
  } else if (fit.events < 3 * fit.parameters) {
    warn(fit.events, " events are few for ", fit.parameters,
         fit.parameters == 1 ? " parameter" : " parameters");
  }
  if (!fit.converged) warn("the optimiser did not converge");
  if (fit.zero_length > 0)
    warn("events at time 0 (", fit.zero_length, ") are taken to precede the shortest positive time",
         fit.time_step > 0 ? "; if times were rounded down, add one step to each event's" : "");
  double on_entry = 0.0;
  for (const Observation& wait : *likelihood.sample)
    if (fit.time_step > 0 && wait.event && wait.time == wait.entry &&
        is_on_lattice(wait.time, fit.time_step))
      on_entry += wait.weight;
  if (on_entry > 0)
    warn("events at their own time of entry (", on_entry,
         ") had no whole step at risk, and are left out as in Kaplan-Meier's curve");
}

/// Where the law's shape is a guess within follow-up: before the first time recorded, if many waits
/// are only known to have ended by then; and over a long end that only a handful were followed to.
template <Law Fitted>
void warn_of_unresolved(LawFit<Fitted>& fit, const Likelihood& likelihood) {
  constexpr double material_start = 0.05, material_end = 0.1, handful = 5;
  const auto warn = [&](const auto&... parts) { fit.warnings.push_back(text(parts...)); };
  const auto begins_at_0 = [](const Terms& terms) {
    return terms.kind == Terms::Kind::interval && terms.time.front() == 0;
  };
  const double first = likelihood.shortest * likelihood.unit;
  if (std::ranges::any_of(likelihood.terms, begins_at_0) && cdf(fit.law, first) > material_start) {
    fit.resolved.from = first * (1 - 1e-9);  // the time itself is resolved, however it rounds
    if (fit.time_step == 0 && fit.zero_length == 0)
      warn(std::round(100 * cdf(fit.law, first)),
           "% of the law lies before the first time recorded (", first,
           "), and the data do not say where");
  }
  const double last = last_with(likelihood, handful) * likelihood.unit;
  // With no censoring, the law would have only the handful's own share left.
  const double least_left = std::max(material_end, 3 * handful / fit.observations);
  if (2 * last > fit.follow_up || survival(fit.law, last) < least_left) return;
  fit.resolved.to = last;
  warn("fewer than ", handful, " waits were followed beyond ", last,
       ", so answers at later times are guesses");
}

/// Where the law goes beyond the data: after follow-up, or before entry.
template <Law Fitted>
void warn_of_extrapolation(LawFit<Fitted>& fit, const Likelihood& likelihood) {
  const auto warn = [&](const auto&... parts) { fit.warnings.push_back(text(parts...)); };
  const double seen = restricted_mean(fit.law, fit.follow_up) / mean(fit.law);
  if (reach(fit.law) < 1) {
    warn("the law may never end, which is extrapolated from the times up to ", fit.follow_up);
  } else if (std::isinf(mean(fit.law))) {
    warn("the law's mean is infinite, which is extrapolated from the times up to ", fit.follow_up);
  } else if (seen < 0.9) {
    warn("the mean is extrapolated: ", std::round(100 * (1 - seen)),
         "% of it comes after the last time seen (", fit.follow_up, ")");
  }
  if (cdf(fit.law, fit.follow_up) < 0.5)
    warn("the median is extrapolated: it lies after the last time seen (", fit.follow_up, ")");

  // The law's own mass before entry is a guess, so the same length of time after it counts too.
  constexpr double material = 0.05;
  const double first_entry = likelihood.first_entry * likelihood.unit;
  const double before = cdf(fit.law, first_entry);
  const bool starts_late = cdf(fit.law, 2 * first_entry) - before > material || before > material;
  const std::string unwatched = unwatched_warning(likelihood);
  if (starts_late || !unwatched.empty())
    fit.unwatched = {starts_late ? 0.0 : likelihood.unwatched.from * likelihood.unit,
                     std::max(first_entry, likelihood.unwatched.to * likelihood.unit)};
  fit.identifies_mean = seen >= 0.9 && fit.identifies(0, fit.follow_up);
  if (before > material) {
    warn(std::round(100 * before), "% of the law lies before the first entry (", first_entry,
         "), where the data say nothing");
  } else if (!unwatched.empty()) {
    warn(unwatched);
  } else if (starts_late) {
    warn("nobody was watched before the first entry (", first_entry,
         "); ask about the time that remains after it");
  }
}

/// Completes a fit: says where it rests on little, goes beyond the data, or plainly misses them.
template <Law Fitted>
void add_warnings(LawFit<Fitted>& fit, const SampleLikelihood& likelihood) {
  fit.time_step = likelihood.time_step;
  warn_of_sample(fit, likelihood);
  warn_of_unresolved(fit, likelihood);
  warn_of_extrapolation(fit, likelihood);
  const auto is_at_risk = [](const Observation& wait) { return spell_of(wait).is_ever_at_risk(); };
  if (std::ranges::none_of(*likelihood.sample, is_at_risk)) return;

  // The observed curve stands still while nobody is at risk, so the comparison ends there.
  const ObservedCurve curve = curve_for_check(*likelihood.sample);
  const double lapse = likelihood.unwatched.from * likelihood.unit;
  const CurveGap gap = gap_to(curve, fit.law, lapse > curve.start ? lapse : infinity);
  fit.gap = gap.largest();
  if (gap.is_plain())
    fit.warnings.push_back(
        gap.warning("the law", curve.name()) +
        (curve.start > 0 ? text(", among those who lasted to ", curve.start) : std::string()));
}

}  // namespace sojourn::detail
