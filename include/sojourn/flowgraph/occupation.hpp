#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/sparse_elimination.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/laws/detail/inversion/inversion.hpp>
#include <sojourn/laws/euler.hpp>

namespace sojourn {

/// A number for each state, with an estimate of its absolute error.
template <RealNumber Real = double>
struct StateValues {
  Labels states{};
  Vector<Real> values{};
  Vector<Real> errors{};

  [[nodiscard]] Real operator[](std::string_view state) const {
    return values[states.index(state)];
  }
};

/// The chance of being in each state: a row for each time, and a column for each state.
template <RealNumber Real = double>
struct StateOccupation {
  Labels states{};
  std::vector<Real> times{};
  Matrix<Real> probabilities{};
  Matrix<Real> errors{};

  /// One state's chances over the times.
  [[nodiscard]] Vector<Real> operator[](std::string_view state) const {
    return probabilities.col(states.index(state));
  }
};

namespace detail {

enum class Tally { visits, presence, time };

/// One tally of every state as a function of time, from the Markov renewal equation.
///
/// With Q(s) the matrix of transmittances, the entries into each node have the transform
/// U = e (I - Q)^-1. Visits by a time have U / s. A visit lasts beyond a time with the transform
/// leak / s, so presence has U leak / s, and the time spent has U leak / s^2.
template <RealNumber Real>
class RenewalTally {
 public:
  RenewalTally(const Flowgraph<Real>& graph, std::string_view from, const Real& elapsed,
               Tally tally)
      : RenewalTally(Outset<Real>(graph, from, elapsed), graph.states(), tally) {}
  RenewalTally(const RenewalTally&) = delete;

  /// Calls share their work, most of all if times fall.
  [[nodiscard]] StateValues<Real> at(const Real& t) {
    require(t >= 0, "the time must be 0 or more, not ", t);
    StateValues<Real> result{.values = Vector<Real>::Zero(states_),
                             .errors = Vector<Real>::Zero(states_)};
    const bool early = t < Real(1e-100);
    const auto nodes = early ? at_zero() : t < endless<Real>() ? within(t) : at_infinity();
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      result.values[state_of_[node]] += nodes[node].value;
      result.errors[state_of_[node]] += nodes[node].error;
    }
    if (tally_ == Tally::presence) result.values = result.values.cwiseMin(Real(1));
    return result;
  }

 private:
  using Row = std::vector<Complex<Real>>;

  RenewalTally(Outset<Real> outset, const Labels& states, Tally tally)
      : tally_(tally),
        states_(states.size()),
        state_of_(nodes_ahead(outset)),
        network_(subnetwork(std::move(outset.network), state_of_)),
        plan_(std::ssize(network_), arcs_of(network_, std::ssize(network_))),
        elimination_(plan_),
        peakedness_(network_peakedness(network_)) {
    state_of_.front() = outset.state;
  }

  [[nodiscard]] static std::vector<Index> nodes_ahead(const Outset<Real>& outset) {
    const Index nodes = std::ssize(outset.network);
    const auto arcs = arcs_of(outset.network, nodes);
    return starting_with(outset.start, reachable(nodes, arcs, {outset.start}, Direction::forward));
  }

  /// s times the transform of the visits, or else of the presence.
  [[nodiscard]] Row solve(std::span<const Transform<Real>> laws) {
    Row weights, leaks, entries(network_.size());
    weights.reserve(laws.size());
    leaks.reserve(network_.size());
    for (const auto& junction : network_) {
      leaks.emplace_back(junction.never);
      for (const auto& exit : junction.exits) {
        leaks.back() += exit.probability * laws[weights.size()].complement;
        weights.push_back(exit.probability * laws[weights.size()].value);
      }
    }
    entries.front() = Real(1);
    elimination_.factor(weights, leaks);
    elimination_.solve_left(entries);
    if (tally_ != Tally::visits)
      for (std::size_t node = 0; node < entries.size(); ++node) entries[node] *= leaks[node];
    return entries;
  }

  [[nodiscard]] Row transforms(const BromwichLine<Real>& line) {
    require_invertible(plan_);
    Row table;
    table.reserve(to_size(line.count) * network_.size());
    for_each_point(
        network_, line, [&](const Complex<Real>& s, std::span<const Transform<Real>> laws) {
          const Complex<Real> inverse = inverse_of(s);
          const Complex<Real> factor = tally_ == Tally::time ? inverse * inverse : inverse;
          for (const Complex<Real>& entry : solve(laws)) table.push_back(entry * factor);
        });
    return table;
  }

  [[nodiscard]] std::vector<Approximation<Real>> within(const Real& t) {
    require<LimitError>(t < Real(1e100), "a finite time is limited to 1e100, not ", t);
    if (!series_ || !series_->covers(t))
      series_.emplace([this](const BromwichLine<Real>& line) { return transforms(line); }, t);
    auto sums = series_->at(t, peakedness_.bandwidth(t), peakedness_.rough);
    // Aliasing adds a rounding of the tally a period later, which is at most 19 t.
    const Real aliasing = epsilon<Real>() * (tally_ == Tally::time ? Real(19 * t) : Real(1));
    for (auto& sum : sums)
      sum = without_noise<Real>({sum.value, sum.error + aliasing}, peakedness_.rough);
    return sums;
  }

  /// Only atoms at 0 have moved anyone.
  [[nodiscard]] std::vector<Approximation<Real>> at_zero() {
    std::vector<Approximation<Real>> values(network_.size());
    if (tally_ == Tally::time) return values;
    const Row row = solve_with([](const AnyLaw<Real>& law) -> Transform<Real> {
      const LawValues<Real> start = law.at(0);
      return {start.cdf, start.pending};
    });
    for (std::size_t node = 0; node < row.size(); ++node) values[node].value = row[node].real();
    return values;
  }

  /// The final value theorem, with L(s) = 1 - s mean. Nothing is subtracted, so s can be so small
  /// that each tally has its limit, or else is plainly proportional to s or to 1 / s.
  [[nodiscard]] std::vector<Approximation<Real>> at_infinity() {
    const auto near_limit = [this](const Real& s) {
      Row row = solve_with([&](const AnyLaw<Real>& law) {
        return Transform<Real>{Real(1), std::min<Real>(s * law.mean(), 1)};
      });
      if (tally_ == Tally::time)
        for (auto& entry : row) entry /= s;
      return row;
    };
    const Real s = Real(1e-80) * epsilon<Real>();
    const Row before = near_limit(s), after = near_limit(s / 1024);
    std::vector<Approximation<Real>> values(network_.size());
    for (std::size_t node = 0; node < values.size(); ++node) {
      const Real growth = after[node].real() / before[node].real();
      values[node].value = growth > 2     ? endless<Real>()
                           : growth > 0.5 ? after[node].real()
                                          : Real(0);
    }
    return values;
  }

  template <std::invocable<AnyLaw<Real>> Limit>
  [[nodiscard]] Row solve_with(const Limit& limit) {
    std::vector<Transform<Real>> laws;
    for (const auto& junction : network_)
      for (const auto& exit : junction.exits) laws.push_back(limit(exit.law));
    return solve(laws);
  }

  Tally tally_;
  Index states_;
  std::vector<Index> state_of_;  ///< Of each node.
  Network<Real> network_;        ///< The nodes that can be reached, from the start.
  EliminationPlan plan_;
  SparseElimination<Complex<Real>> elimination_;
  Peakedness<Real> peakedness_;
  std::optional<EulerSeries<Real>> series_;
};

template <RealNumber Real>
[[nodiscard]] StateValues<Real> tally_states(const Flowgraph<Real>& graph, std::string_view from,
                                             const Real& horizon, const Real& elapsed,
                                             Tally tally) {
  StateValues<Real> result = RenewalTally<Real>(graph, from, elapsed, tally).at(horizon);
  result.states = graph.states();
  return result;
}

}  // namespace detail

/// The chance of being in each state at each time from the present. A time may be infinite.
template <RealNumber Real>
[[nodiscard]] StateOccupation<Real> state_occupation(
    const Flowgraph<Real>& graph, std::string_view from,
    const std::vector<std::type_identity_t<Real>>& times,
    const PresentOptions<std::type_identity_t<Real>>& options = {}) {
  const Matrix<Real> empty = Matrix<Real>::Zero(std::ssize(times), graph.states().size());
  StateOccupation<Real> occupation{graph.states(), times, empty, empty};
  detail::RenewalTally<Real> presence(graph, from, options.elapsed, detail::Tally::presence);
  for (const std::size_t i : detail::latest_first(times)) {
    const StateValues<Real> now = presence.at(times[i]);
    occupation.probabilities.row(to_index(i)) = now.values.transpose();
    occupation.errors.row(to_index(i)) = now.errors.transpose();
  }
  return occupation;
}

/// The mean number of stays in each state that begin by the horizon, the present one included.
/// Without a horizon, it is infinite for the states of a loop that can be entered and never left.
template <RealNumber Real>
[[nodiscard]] StateValues<Real> expected_visits(
    const Flowgraph<Real>& graph, std::string_view from,
    const std::type_identity_t<Real>& horizon = detail::endless<Real>(),
    const PresentOptions<std::type_identity_t<Real>>& options = {}) {
  return detail::tally_states(graph, from, horizon, options.elapsed, detail::Tally::visits);
}

/// The mean time spent in each state from the present to the horizon, which may be infinite.
template <RealNumber Real>
[[nodiscard]] StateValues<Real> restricted_time_in_states(
    const Flowgraph<Real>& graph, std::string_view from, const std::type_identity_t<Real>& horizon,
    const PresentOptions<std::type_identity_t<Real>>& options = {}) {
  return detail::tally_states(graph, from, horizon, options.elapsed, detail::Tally::time);
}

}  // namespace sojourn
