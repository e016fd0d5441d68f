#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/core/uniformisation.hpp>
#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/phase_type.hpp>
#include <sojourn/markov/all_pairs.hpp>
#include <sojourn/markov/continuous_chain.hpp>
#include <sojourn/markov/detail/continuous_flow.hpp>
#include <sojourn/markov/long_run.hpp>
#include <sojourn/markov/passage_times.hpp>

// The exact analysis of a chain in continuous time. Its long run is that of its uniformised chain,
// whose elimination never reads the diagonal, so stiff rates cost no digits.
namespace sojourn {

/// One stationary law for each closed class, over all the states.
template <RealNumber Real>
[[nodiscard]] std::vector<Vector<Real>> stationary_laws(const ContinuousChain<Real>& chain) {
  return stationary_laws(chain.uniformised());
}

/// The stationary law of a chain that has only one.
template <RealNumber Real>
[[nodiscard]] Vector<Real> stationary_law(const ContinuousChain<Real>& chain) {
  return stationary_law(chain.uniformised());
}

/// Entry (i, c) is the chance of ending in closed class c, from state i.
template <RealNumber Real>
[[nodiscard]] Matrix<Real> absorption(const ContinuousChain<Real>& chain) {
  return absorption(chain.uniformised());
}

/// The limit of the distribution, from a starting one.
template <RealNumber Real>
[[nodiscard]] Vector<Real> long_run_law(const ContinuousChain<Real>& chain,
                                        const std::type_identity_t<Vector<Real>>& start) {
  return long_run_law(chain.uniformised(), start);
}

/// P(t) = exp(Q t): entry (i, j) is the chance of being in j, a time t after being in i.
template <RealNumber Real>
[[nodiscard]] Matrix<Real> transition_matrix(const ContinuousChain<Real>& chain,
                                             const std::type_identity_t<Real>& t) {
  const Index n = chain.size();
  require(t >= 0 && t < std::numeric_limits<Real>::infinity(),
          "the time must be finite and not negative, not ", t);
  require<LimitError>(n <= detail::most_squared_states, "P(t) is limited to ",
                      detail::most_squared_states, " states, and there are ", n);
  std::vector<Real> start(to_size(n));
  // With t's digits moved into the rates, the time is a power of two, and needs only one rung.
  using std::frexp, std::ldexp;
  int exponent = 0;
  const Real digits = frexp(t, &exponent), power = ldexp(Real(1), exponent - 1);
  Uniformisation<Real> ladder(start, Real(2 * digits) * chain.dense(), Vector<Real>::Zero(n));
  Matrix<Real> p(n, n);
  for (Index i = 0; i < n; ++i) {
    start[to_size(i)] = 1;
    ladder.restart(start);
    start[to_size(i)] = 0;
    const PhaseOccupancy<Real> now = ladder.at(power);
    const auto row = Vector<Real>::Map(now.phases.data(), n);
    p.row(i) = row / row.sum();
  }
  return p;
}

/// Row k is the distribution at times[k], start P(t). A time may be infinite.
template <RealNumber Real>
[[nodiscard]] Matrix<Real> evolution(const ContinuousChain<Real>& chain,
                                     const std::type_identity_t<Vector<Real>>& start,
                                     const std::vector<std::type_identity_t<Real>>& times) {
  Vector<Real> p = detail::checked_distribution(chain.states(), start);
  std::vector<std::size_t> order = detail::latest_first(times);
  std::ranges::reverse(order);
  Matrix<Real> table(std::ssize(times), chain.size());
  Real now = 0, last = 0;
  for (const Real& t : times) {
    require(t >= 0, "the time must be 0 or more, not ", t);
    if (t < std::numeric_limits<Real>::infinity()) last = std::max(last, t);
  }
  std::optional<Uniformisation<Real>> ladder;  // its squarings serve all the times
  if (detail::prefers_squaring(chain, static_cast<double>(chain.pace() * last), chain.size()))
    ladder.emplace(std::vector<Real>(p.begin(), p.end()), chain.dense(),
                   Vector<Real>::Zero(chain.size()));
  for (const std::size_t k : order) {
    if (times[k] > last)
      p = long_run_law(chain, start);
    else if (ladder)
      p = Vector<Real>::Map(ladder->at(times[k]).phases.data(), chain.size());
    else
      p = detail::continuous_flow<Real>(chain, p, 0, times[k] - now).end;
    now = times[k];
    table.row(to_index(k)) = p /= p.sum();
  }
  return table;
}

/// The distribution after a time, start P(t).
template <RealNumber Real>
[[nodiscard]] Vector<Real> evolve(const ContinuousChain<Real>& chain,
                                  const std::type_identity_t<Vector<Real>>& start,
                                  const std::type_identity_t<Real>& t) {
  return evolution(chain, start, std::vector<Real>{t}).row(0);
}

/// The mean time in each state up to the horizon. Without one, it is infinite in the closed classes
/// that can be reached.
template <RealNumber Real>
[[nodiscard]] Vector<Real> time_in_states(
    const ContinuousChain<Real>& chain, const std::type_identity_t<Vector<Real>>& start,
    const std::type_identity_t<Real>& horizon = std::numeric_limits<Real>::infinity()) {
  require(horizon >= 0, "the horizon must be 0 or more, not ", horizon);
  const Vector<Real> p = detail::checked_distribution(chain.states(), start);
  return detail::continuous_flow<Real>(chain, p, 0, horizon).time;
}

namespace detail {

/// K steps of the uniformised chain take a time of mean E K / pace, and variance
/// (E K + Var K) / pace^2.
template <RealNumber Real>
void steps_to_time(Real& mean, Real& sd, const Real& pace) {
  using std::hypot, std::sqrt;
  sd = hypot(sd, Real(sqrt(mean))) / pace;
  mean /= pace;
}

/// The chance of each first move from a state.
template <RealNumber Real>
[[nodiscard]] Vector<Real> first_move(const ContinuousChain<Real>& chain, Index state) {
  Vector<Real> chances = Vector<Real>::Zero(chain.size());
  for (typename SparseRows<Real>::InnerIterator cell(chain.rates(), state); cell; ++cell)
    chances[cell.col()] = cell.value() / chain.leaving()[state];
  return chances;
}

/// The time until a target is entered. With `returning`, the start is a target that must first be
/// left. Given arrival, the rates are q(i, j) h(j) / h(i), where h is the chance of arriving.
template <RealNumber Real>
[[nodiscard]] AnyLaw<Real> continuous_passage(const ContinuousChain<Real>& chain,
                                              const Vector<Real>& start, const StateSet& targets,
                                              bool returning) {
  const PassageTimes<Real> times = passage_times(chain.uniformised().matrix(), targets);
  const StateSet begins = start.array() > Real(0);
  const StateSet on_the_way = !targets && times.reach.array() > Real(0);
  const std::vector<Index> states = members(reached_from(
      begins && (returning ? begins : on_the_way), Pattern(chain.rates()), on_the_way));
  const Index n = std::max<Index>(std::ssize(states), 1);
  require_phases(n);
  Vector<Real> h = times.reach;
  Real reach = start.dot(h), never = start.dot(times.never);
  if (returning) {
    const Index from = members(begins)[0];
    const Vector<Real> next = first_move(chain, from);
    reach = h[from] = next.dot(times.reach);
    never = next.dot(times.never);
  }
  if (!(reach > 0)) return {};

  Vector<Real> alpha = Vector<Real>::Zero(n), exits = Vector<Real>::Ones(n);
  Matrix<Real> generator = -Matrix<Real>::Identity(n, n);
  for (Index k = 0; const Index i : states) {
    alpha[k] = start[i] * h[i] / reach;
    exits[k] = generator(k, k) = 0;
    for (typename SparseRows<Real>::InnerIterator cell(chain.rates(), i); cell; ++cell) {
      const Real rate = cell.value() * times.reach[cell.col()] / h[i];
      generator(k, k) -= rate;
      if (targets[cell.col()])
        exits[k] += rate;
      else if (rate > 0)
        generator(k, std::ranges::lower_bound(states, cell.col()) - states.begin()) = rate;
    }
    ++k;
  }
  const AnyLaw<Real> law =
      PhaseType<Real>(std::move(alpha), std::move(generator), std::move(exits));
  return never > 0 ? law.with_chance(std::min<Real>(reach, 1 - epsilon<Real>() / 2)) : law;
}

}  // namespace detail

/// The chance of reaching any of `targets` from each state, and the time that it takes.
template <RealNumber Real>
[[nodiscard]] PassageTimes<Real> passage_times(const ContinuousChain<Real>& chain,
                                               const std::vector<std::string>& targets) {
  PassageTimes<Real> times = passage_times(chain.uniformised(), targets);
  for (Index i = 0; i < chain.size(); ++i)
    detail::steps_to_time(times.mean[i], times.sd[i], chain.pace());
  return times;
}

/// Entry (i, j) describes the time from i until j is first entered, and (j, j) that to leave j and
/// return. Both are infinite where j may be missed.
template <RealNumber Real>
[[nodiscard]] PassageMoments<Real> first_passage_moments(const ContinuousChain<Real>& chain) {
  using std::hypot, std::sqrt;
  PassageMoments<Real> pairs = first_passage_moments(chain.uniformised());
  for (Index k = 0; k < pairs.mean.size(); ++k)
    detail::steps_to_time(pairs.mean(k), pairs.sd(k), chain.pace());
  // A return is a stay, and then a mixture of the passages back from where the first move leads.
  for (Index j = 0; j < chain.size(); ++j) {
    const Vector<Real> next = detail::first_move(chain, j);
    const std::vector<Index> firsts = detail::members(next.array() > Real(0));
    const Real stay = 1 / chain.leaving()[j];
    Real back = 0, sd = stay;
    for (const Index i : firsts) back += next[i] * pairs.mean(i, j);
    for (const Index i : firsts)
      sd = hypot(sd, Real(sqrt(next[i]) * hypot(pairs.sd(i, j), Real(pairs.mean(i, j) - back))));
    pairs.mean(j, j) = stay + back;
    pairs.sd(j, j) = pairs.mean(j, j) < std::numeric_limits<Real>::infinity() ? sd : stay + back;
  }
  return pairs;
}

template <RealNumber Real>
[[nodiscard]] Matrix<Real> mean_first_passage(const ContinuousChain<Real>& chain) {
  return first_passage_moments(chain).mean;
}

/// The time until any of `targets` is entered, from a distribution. Mass on a target takes none.
/// Given arrival it is phase-type, with a phase for each state on the way.
template <RealNumber Real>
[[nodiscard]] AnyLaw<Real> first_passage(const ContinuousChain<Real>& chain,
                                         const std::type_identity_t<Vector<Real>>& start,
                                         const std::vector<std::string>& targets) {
  require(!targets.empty(), "a passage needs at least one target");
  return detail::continuous_passage(chain, detail::checked_distribution(chain.states(), start),
                                    detail::named_states(chain.states(), targets), false);
}

/// The time from one state to another. From a state to itself, it is the time to leave and return.
template <RealNumber Real>
[[nodiscard]] AnyLaw<Real> first_passage(const ContinuousChain<Real>& chain, std::string_view from,
                                         std::string_view to) {
  return detail::continuous_passage(chain, point_mass(chain, from),
                                    detail::named_states(chain.states(), {std::string(to)}),
                                    from == to);
}

}  // namespace sojourn
