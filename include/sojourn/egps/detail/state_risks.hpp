#pragma once
#include <cstdint>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/design.hpp>
#include <sojourn/egps/membership.hpp>

namespace sojourn::egps::detail {

/// A row that lacks a measure may be counted in the wrong state, which makes states seem less pure
/// than they are. So their risks r are fitted by EM. With w_s the chance of state s given a row's
/// known measures, a '+' row is shared among the states in proportion to w_s r_s, and a '-' row to
/// w_s (1 - r_s). Each r_s is then the share of '+' in its state, as in `state_risks`. The counts
/// of a wide table are out of fold, which w is not, so they stand.
[[nodiscard]] inline Configuration with_fitted_risks(const Configuration& configuration,
                                                     const Design& design, std::uint64_t seed) {
  using Constants = MissingValueConstants;
  if (!design.has_gaps() || design.is_wide() || configuration.d_states() == 0) return configuration;
  const Tally overall = configuration.training();
  const Samples sample =
      select_rows(design.given(), sampled_rows(overall, Constants::most_rows, seed));
  const Matrix<> w = membership(configuration, Matrix<>(sample.values()), {.softness = 0});
  const Array<> y = ones_where(sample.status(), Status::positive);
  Array<> r = state_risks(configuration);
  for (int step = 0; step < Constants::risk_steps; ++step) {
    const Array<> risks = w * r.matrix();
    const Array<> positives = r * (w.transpose() * (y / risks).matrix()).array();
    const Array<> negatives = (1 - r) * (w.transpose() * ((1 - y) / (1 - risks)).matrix()).array();
    r = (positives + 2 * overall.share(Status::positive)) / (positives + negatives + 2);
  }
  std::vector<State> states = configuration.states();
  for (Index s = 0; State & state : states) state.fitted_risk = r[s++];
  return configuration.with_states(std::move(states));
}

}  // namespace sojourn::egps::detail
