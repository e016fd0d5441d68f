#pragma once
#include <string>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/hazards/options.hpp>
#include <sojourn/panel/model.hpp>

namespace sojourn {

/// Whether it mattered that stays were not assumed exponential.
struct MarkovComparison {
  double log_likelihood = undefined;  ///< The Markov model's. Undefined if that is the fit itself.
  double evidence = undefined;        ///< The log marginal likelihood of the phases, over its.
  /// The largest difference between the two in the chance of being in a state, within follow-up,
  /// for the mean patient on entering any state.
  double largest_gap = undefined;
  bool mattered = false;  ///< The data favour the phases, and the gap is 0.02 or more.
  std::string verdict{};  ///< The same in a sentence.
};

struct PanelFit {
  PanelModel model{};
  double log_likelihood = undefined;  ///< Of the data alone.
  double parameters = undefined;      ///< Of a penalised fit, their effective number.
  bool converged = false;
  Index subjects = 0, intervals = 0;  ///< Those that were used.
  MarkovComparison markov{};
  std::vector<Move> unidentified{};  ///< The moves whose rates the data hardly identify.
  std::vector<std::string> warnings{};

  [[nodiscard]] double aic() const { return 2 * (parameters - log_likelihood); }
};

}  // namespace sojourn
