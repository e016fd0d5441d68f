#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/exponential.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/stats/visits.hpp>

// A subject's likelihood is a M_1 ... M_k 1, over the hidden phases. With P(d) = exp(d Q), Q+ the
// moves between states, and D(y) the chance of the record y in each phase, an interval that ends in
//     a visit                  has M = P(d) D(y),
//     an exactly dated entry           P(d) Q+ D(y),
//     an exactly dated move            exp(d Q_rr) Q+ D(y), where Q_rr is each state's own block.
// No entry that is always dated happens within P(d).
namespace sojourn {

/// The limit on the hidden phases of all states together.
inline constexpr Index most_panel_phases = 400;

namespace detail {

/// Whether an interval ends with Q+. A dated row that repeats the last, or is a set, only says that
/// nothing has happened.
[[nodiscard]] inline bool ends_in_jump(const VisitRow& earlier, const VisitRow& later,
                                       std::span<const Index> members) {
  return later.dating == Dating::entry ||
         (later.dating == Dating::move && later.reading != earlier.reading && members.size() == 1);
}

/// The product of exp(d Q) over the pieces of a span, with only the `allowed` entries of Q.
[[nodiscard]] inline Matrix<> flow_between(const PanelModel& model, const Matrix<>& allowed,
                                           const Vector<>& x, double since, double begin,
                                           double end) {
  require(begin <= end && std::isfinite(end - begin), "no interval runs from ", begin, " to ", end);
  const std::vector<double> edges = model.clock.edges(begin, end);
  Matrix<> p = Matrix<>::Identity(model.phases(), model.phases());
  for (std::size_t k = 1; k < edges.size(); ++k) {
    const Matrix<> q = model.generator(model.columns_at(x, since, (edges[k - 1] + edges[k]) / 2));
    p *= metzler_exponential(q.cwiseProduct(allowed) * (edges[k] - edges[k - 1])).value;
  }
  return p;
}

/// 1 for each pair of phases in one state.
[[nodiscard]] inline Matrix<> within_states(const PanelModel& model) {
  Matrix<> within = Matrix<>::Zero(model.phases(), model.phases());
  for (Index first = 0; const PanelState& stay : model.stays) {
    within.block(first, first, stay.phases, stay.phases).setOnes();
    first += stay.phases;
  }
  return within;
}

/// T, the generator's block of one state.
[[nodiscard]] inline Matrix<> stay_generator(const PanelModel& model, Index state,
                                             const Vector<>& z) {
  const Index first = model.first_phase(state), phases = model.phases_in(state);
  return model.generator(z).block(first, first, phases, phases);
}

/// The mean time in each phase during one stay, e_1 (-T)^-1.
[[nodiscard]] inline Vector<> time_in_each_phase(const Matrix<>& t) {
  Vector<> times(t.rows());
  for (Index k = 0; k < t.rows(); ++k)
    times[k] = (k == 0 ? 1.0 : times[k - 1] * t(k - 1, k)) / -t(k, k);
  return times;
}

/// The same as far into the stay as anyone was followed.
[[nodiscard]] inline Vector<> followed_time_in_each_phase(const PanelModel& model,
                                                          const Matrix<>& t) {
  return phase_curves(Vector<>::Unit(t.rows(), 0), t, Array<>::Constant(1, model.clock.follow_up))
      .time_spent.transpose();
}

/// The mean rate of each move over a stay, within follow-up. Beyond it, a few stays that hardly
/// ever end would outweigh all that was seen.
[[nodiscard]] inline Array<> mean_rates(const PanelModel& model, const Vector<>& z) {
  Array<> rates(std::ssize(model.moves));
  std::vector<Vector<>> times(model.stays.size(), Vector<>::Ones(1));
  for (Index state = 0; state < model.states.size(); ++state)
    if (model.phases_in(state) > 1)
      times[to_size(state)] = followed_time_in_each_phase(model, stay_generator(model, state, z));
  for (Index m = 0; const PanelMove& move : model.moves) {
    const Vector<>& own = times[to_size(move.from)];
    rates[m++] = model.rates_of(move, z).dot(own) / own.sum();
  }
  return rates;
}

/// The phase of someone who entered a state at `begin`, and is still in it at `end`. Taking the
/// slowest decay out of T changes no ratio, and keeps a long stay from underflowing.
[[nodiscard]] inline Vector<> phase_after(const PanelModel& model, Index state, const Vector<>& x,
                                          double since, double begin, double end) {
  Vector<> law = Vector<>::Unit(model.phases_in(state), 0);
  if (law.size() == 1 || end <= begin) return law;
  const std::vector<double> edges = model.clock.edges(begin, end);
  for (std::size_t k = 1; k < edges.size(); ++k) {
    Matrix<> t =
        stay_generator(model, state, model.columns_at(x, since, (edges[k - 1] + edges[k]) / 2));
    t.diagonal().array() -= t.diagonal().maxCoeff();
    law = metzler_exponential(t * (edges[k] - edges[k - 1])).value.transpose() * law;
    law /= law.sum();
  }
  return law;
}

}  // namespace detail

/// Refuses a model whose parts do not fit together, as one from a damaged file may not.
inline void require_valid(const PanelModel& model) {
  const Index size = model.coefficients.size(), states = model.states.size();
  const auto holds = [&](Index first, Index count) { return first >= 0 && first <= size - count; };
  const auto may_hold = [&](Index place) { return place == no_place || holds(place, 1); };
  const auto is_pair = [&](Index a, Index b) {
    return a != b && std::min(a, b) >= 0 && std::max(a, b) < states;
  };
  require(model.coefficients.allFinite() && model.covariance.allFinite() &&
              model.covariance.rows() == size && model.covariance.cols() == size,
          "a panel model needs finite coefficients, and a covariance of their size");
  require(model.doubt.allFinite() && (model.doubt.size() == 0 || model.doubt.size() == size),
          "a panel model's doubt needs a finite value for each coefficient");
  require(!model.moves.empty(), "a panel model needs a move");
  require(std::ssize(model.stays) == states, "the model describes ", model.stays.size(), " of its ",
          states, " states");
  for (Index state = 0; const PanelState& stay : model.stays) {
    require(stay.phases > 0 && may_hold(stay.initial) &&
                (stay.phases == 1 ||
                 (holds(stay.ageing, stay.phases - 1) && !model.is_absorbing(state))),
            "the phases of '", model.states[state], "' do not match the coefficients");
    ++state;
  }
  require<LimitError>(model.phases() <= most_panel_phases, "a panel model is limited to ",
                      most_panel_phases, " phases, not ", model.phases());
  for (std::size_t m = 0; const PanelMove& move : model.moves) {
    const auto is_same = [&](const PanelMove& other) {
      return other.from == move.from && other.to == move.to;
    };
    require(is_pair(move.from, move.to) && holds(move.rates, model.phases_in(move.from)) &&
                std::ssize(move.effects) == model.columns() &&
                std::ranges::all_of(move.effects, may_hold) &&
                std::ranges::count_if(model.moves, is_same) == 1,
            "move ", ++m, " is repeated, or does not match the states and coefficients");
  }
  for (const auto& [state, recorded, log_odds] : model.misreadings)
    require(is_pair(state, recorded) && holds(log_odds, 1),
            "a misreading does not match the states and coefficients");
  const PanelClock& clock = model.clock;
  require(std::ranges::is_sorted(clock.cuts) && clock.step > 0 &&
              std::isfinite(clock.trend_centre + clock.trend_scale + clock.age_per_time +
                            clock.start + clock.follow_up) &&
              clock.age >= no_place && clock.age < std::ssize(model.regressors),
          "the model's clock needs rising cuts, a positive step, and an age that is a regressor");
}

/// The chance of each phase at `end` from each at `begin`, for standardised regressors `x` that
/// were measured at the time `since`.
[[nodiscard]] inline Matrix<> transition_matrix(const PanelModel& model, const Vector<>& x,
                                                double since, double begin, double end) {
  return detail::flow_between(model, Matrix<>::Ones(model.phases(), model.phases()), x, since,
                              begin, end);
}

/// The diagonal of D(y), for a record that stands for the states `members`. Neither a set nor a
/// dated row is misread.
[[nodiscard]] inline Vector<> record_weights(const PanelModel& model,
                                             std::span<const Index> members,
                                             Dating dating = Dating::visit) {
  Vector<> by_state = Vector<>::Zero(model.states.size());
  for (const Index state : members) by_state[state] = 1;
  if (members.size() == 1 && dating == Dating::visit)
    by_state = model.record_probabilities().col(members[0]);
  return by_state(model.state_of_phases());
}

/// a, for a subject first seen at `first_time`. Unless that record may be misread it is conditioned
/// on, and a sums to 1.
[[nodiscard]] inline Vector<> first_weights(const PanelModel& model, const Vector<>& x,
                                            double first_time, std::span<const Index> members) {
  Vector<> a = record_weights(model, members, model.first_is_true ? Dating::entry : Dating::visit);
  const bool is_in_doubt = members.size() > 1 || !model.first_is_true;
  const Vector<> shares = model.initial_shares();
  for (Index state = 0; state < model.states.size(); ++state) {
    auto own = a.segment(model.first_phase(state), model.phases_in(state));
    if (own[0] == 0) continue;
    const double began = model.first_seen == FirstSeen::since_zero ? 0.0 : first_time;
    const Vector<> law = model.first_seen == FirstSeen::long_after && own.size() > 1
                             ? detail::time_in_each_phase(detail::stay_generator(
                                   model, state, model.columns_at(x, first_time, first_time)))
                             : detail::phase_after(model, state, x, first_time, began, first_time);
    own = law * (own[0] * (is_in_doubt ? shares[state] : 1.0) / law.sum());
  }
  if (model.first_is_true && a.sum() > 0) a /= a.sum();
  return a;
}

/// M, for a subject first seen at `first_time`. The regressors `x` are those of the earlier row,
/// and the later row's reading stands for the states `members`.
[[nodiscard]] inline Matrix<> step_matrix(const PanelModel& model, const Vector<>& x,
                                          double first_time, const VisitRow& earlier,
                                          const VisitRow& later, std::span<const Index> members) {
  const double since = model.clock.age_is_current ? earlier.time : first_time;
  const Matrix<> within = detail::within_states(model);
  Matrix<> allowed = within;
  for (Index state = 0; state < model.states.size(); ++state)
    if (later.dating != Dating::move && !model.stays[to_size(state)].exact)
      allowed.col(model.first_phase(state)).setOnes();
  Matrix<> m = detail::flow_between(model, allowed, x, since, earlier.time, later.time);
  if (detail::ends_in_jump(earlier, later, members)) {
    const double just_before = std::nextafter(later.time, -infinity);
    const Matrix<> q = model.generator(model.columns_at(x, since, just_before));
    m *= q - q.cwiseProduct(within);
  }
  return m * record_weights(model, members, later.dating).asDiagonal();
}

}  // namespace sojourn
