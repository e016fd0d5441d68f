#pragma once
#include <algorithm>
#include <cmath>
#include <string>

#include <sojourn/core/error.hpp>
#include <sojourn/panel/detail/exponential.hpp>
#include <sojourn/panel/fit_result.hpp>
#include <sojourn/panel/model.hpp>

// What a panel fit says of itself.
namespace sojourn::detail {

/// To two digits, for a sentence.
[[nodiscard]] inline double two_digits(double value) {
  if (value == 0 || !std::isfinite(value)) return value;
  const double unit = std::pow(10.0, std::floor(std::log10(std::abs(value))) - 1);
  return std::round(value / unit) * unit;
}

/// The chance of each state over follow-up, for the mean patient on entering one.
[[nodiscard]] inline Matrix<> typical_occupation(const PanelModel& model, Index from) {
  constexpr Index points = 40;
  const Array<> times = Array<>::LinSpaced(points, 0, 1).square() * model.clock.follow_up;
  const Matrix<> phases = phase_curves(Vector<>::Unit(model.phases(), model.first_phase(from)),
                                       model.generator(Vector<>::Zero(model.columns())), times)
                              .occupation;
  Matrix<> states = Matrix<>::Zero(points, model.states.size());
  for (Index phase = 0; const Index state : model.state_of_phases())
    states.col(state) += phases.col(phase++);
  return states;
}

/// `comparison` has its log-likelihood and evidence.
inline void compare_with_markov(MarkovComparison& comparison, const PanelModel& model,
                                const PanelModel& markov) {
  constexpr double least_evidence = 1.0, least_gap = 0.02;
  comparison.largest_gap = 0.0;
  Index widest = 0;
  for (Index state = 0; state < model.states.size(); ++state) {
    if (model.is_absorbing(state)) continue;
    const double gap = (typical_occupation(model, state) - typical_occupation(markov, state))
                           .cwiseAbs()
                           .maxCoeff();
    if (gap > comparison.largest_gap) widest = state;
    comparison.largest_gap = std::max(comparison.largest_gap, gap);
  }
  const bool is_favoured = comparison.evidence > least_evidence;
  comparison.mattered = is_favoured && comparison.largest_gap >= least_gap;
  comparison.verdict =
      text(comparison.mattered ? "Stays are not exponential, and that matters"
           : is_favoured       ? "Stays are not quite exponential, but that hardly matters"
                               : "The data give no clear sign that stays are not exponential",
           ": a Markov model would differ by up to ", two_digits(comparison.largest_gap),
           " in the chance of a state after entering '", model.states[widest],
           "' (log Bayes factor for the phases ", two_digits(comparison.evidence), ").");
}

[[nodiscard]] inline std::string unidentified_warning(const PanelModel& model,
                                                      const PanelMove& move) {
  constexpr double few = 5.0;
  const auto [lower, upper] = move.profile;
  const std::string cause =
      upper == infinity && move.events >= few ? "it may be too fast for these visits to show"
      : move.events < few
          ? text("the visits imply about ", std::round(move.events * 10) / 10, " such moves")
          : "other paths explain the same visits";
  return text("the data hardly identify the rate from '", model.states[move.from], "' to '",
              model.states[move.to], "', since ", cause, "; it may be anything from ",
              two_digits(lower), upper < infinity ? text(" to ", two_digits(upper)) : " up",
              lower == 0 && upper < infinity ? ", and the move may not be needed" : "");
}

}  // namespace sojourn::detail
