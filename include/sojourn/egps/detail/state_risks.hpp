#pragma once
#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/design.hpp>
#include <sojourn/egps/detail/design_effect.hpp>
#include <sojourn/egps/membership.hpp>

namespace sojourn::egps::detail {

[[nodiscard]] inline double cost_of_faces(const State& state) {
  double cost = 0.0;
  for (const Face& face : state.faces) cost += face.cost;
  return cost;
}

[[nodiscard]] inline Configuration with_risks(const Configuration& configuration,
                                              const Array<>& risks) {
  std::vector<State> states = configuration.states();
  for (Index s = 0; State& state : states) state.fitted_risk = risks[s++];
  return configuration.with_states(std::move(states));
}

/// A row that lacks a measure may be counted in the wrong state, which makes states seem less pure
/// than they are. So their risks r are fitted by EM. With w_s the chance of state s given a row's
/// known measures, a '+' row is shared among the states in proportion to w_s r_s, and a '-' row to
/// w_s (1 - r_s). Each r_s is then the share of '+' in its state, with some `prior_positives` among
/// `prior_rows` added.
[[nodiscard]] inline Configuration with_risks_from(const Configuration& configuration,
                                                   const Samples& sample,
                                                   const Array<>& prior_positives,
                                                   const Array<>& prior_rows) {
  const Matrix<> w = membership(configuration, Matrix<>(sample.values()), {.softness = 0});
  const Array<> y = ones_where(sample.status(), Status::positive);
  Array<> r = state_risks(configuration);
  for (int step = 0; step < MissingValueConstants::risk_steps; ++step) {
    const Array<> risks = w * r.matrix();
    const Array<> positives = r * (w.transpose() * (y / risks).matrix()).array();
    const Array<> negatives = (1 - r) * (w.transpose() * ((1 - y) / (1 - risks)).matrix()).array();
    r = (positives + prior_positives) / (positives + negatives + prior_rows);
  }
  return with_risks(configuration, r);
}

/// For a table with blanks, with the prior of `state_risks`. The counts of a wide table are out of
/// fold, which w is not, so they stand.
[[nodiscard]] inline Configuration with_fitted_risks(const Configuration& configuration,
                                                     const Design& design, std::uint64_t seed) {
  if (!design.has_gaps() || design.is_wide() || configuration.d_states() == 0) return configuration;
  const Tally overall = configuration.training();
  const Samples sample =
      select_rows(design.given(), sampled_rows(overall, MissingValueConstants::most_rows, seed));
  const Array<> two = Array<>::Constant(configuration.size(), 2);
  return with_risks_from(configuration, sample, two * overall.share(Status::positive), two);
}

[[nodiscard]] inline double design_effect_of_states(const Configuration& configuration,
                                                    const Design& design) {
  const Samples& samples = design.given();
  const Matrix<> w = membership(configuration, Matrix<>(samples.values()), {.softness = 0});
  const Array<> y = ones_where(samples.status(), Status::positive);
  return design_effect(samples, w, y - (w * state_risks(configuration)).array());
}

/// The search takes rows as independent, so it finds states in a few subjects' chance likeness.
/// With the design effect D, a state's score G - cost should be G / D - cost. Its rows count for
/// the share of the score that is left, which is nothing if it would not have been found, and those
/// of the c-state for the mean of these shares. A row `unseen` by the search counts 1 / D.
[[nodiscard]] inline Configuration with_risks_for_repeats(const Configuration& configuration,
                                                          const Design& design,
                                                          std::span<const Index> unseen,
                                                          double effect) {
  const Index last = configuration.d_states();
  Array<> rows(last + 1), worth = Array<>::Ones(last + 1);  // against a row that was not seen
  for (Index s = 0; const State& state : configuration.states()) {
    const double cost = cost_of_faces(state);
    if (cost > 0) worth[s] = std::max(0.0, 1 - (effect - 1) * cost / std::max(state.score, 1e-9));
    rows[s++] = static_cast<double>(state.training.rows());
  }
  if (const double covered = rows.head(last).sum(); covered > 0)
    worth[last] = (worth * rows).head(last).sum() / covered;

  const Array<> own = (state_risks(configuration).array() * (rows + 2) -
                       2 * configuration.training().share(Status::positive))
                          .max(0.0)
                          .min(rows);
  const double share = tally_of(design.given().status()).share(Status::positive);
  const Array<> prior_positives = worth * own + 2 * effect * share;
  const Array<> prior_rows = worth * rows + 2 * effect;
  if (unseen.empty()) return with_risks(configuration, prior_positives / prior_rows);
  return with_risks_from(configuration, select_rows(design.given(), unseen), prior_positives,
                         prior_rows);
}

}  // namespace sojourn::egps::detail
