#pragma once
#include <concepts>
#include <utility>

#include <sojourn/core/types.hpp>

namespace sojourn {

/// What the law of a number of steps K says of one k.
template <RealNumber Real = double>
struct StepTerm {
  Real mass = 0;     ///< P(K = k).
  Real cdf = 0;      ///< P(K <= k).
  Real pending = 0;  ///< P(k < K < inf).
};

/// The mean and standard deviation of K, given that it is finite.
template <RealNumber Real = double>
struct StepMoments {
  Real mean = 0;
  Real sd = 0;
};

/// The law of a time T = K step(), where K is 0, 1, 2, ... or infinite. Such laws are worked out
/// one step after another, so they give a cursor: a copyable value that starts at k = 0.
/// One that begins within a step adds `lag()`, the time since step 0: T = K step() - lag().
template <class L>
concept DiscreteLaw = requires(const L& law, decltype(law.cursor()) cursor, Index steps) {
  { law.step() } -> std::convertible_to<typename L::value_type>;
  { law.reach() } -> std::convertible_to<typename L::value_type>;  // P(K < inf)
  { law.never() } -> std::convertible_to<typename L::value_type>;  // P(K = inf)
  { law.moments() } -> std::convertible_to<StepMoments<typename L::value_type>>;
  { cursor.term() } -> std::convertible_to<StepTerm<typename L::value_type>>;
  cursor.advance(steps);  // by 1 or more
};

template <DiscreteLaw L>
using StepReal = typename L::value_type;

template <DiscreteLaw L>
using CursorOf = decltype(std::declval<const L&>().cursor());

}  // namespace sojourn
