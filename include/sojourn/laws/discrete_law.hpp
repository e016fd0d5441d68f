#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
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
template <class L>
concept DiscreteLaw = requires(const L& law, decltype(law.cursor()) cursor, Index steps) {
  { law.step() } -> std::convertible_to<typename L::value_type>;
  { law.reach() } -> std::convertible_to<typename L::value_type>;  // P(K < inf)
  { law.never() } -> std::convertible_to<typename L::value_type>;  // P(K = inf)
  { law.moments() } -> std::convertible_to<StepMoments<typename L::value_type>>;
  { cursor.term() } -> std::convertible_to<StepTerm<typename L::value_type>>;
  cursor.advance(steps);  // by 1 or more
};

namespace detail {

template <DiscreteLaw L>
using StepReal = typename L::value_type;

inline constexpr Index most_steps = Index{1} << 61;

/// The term of the last step at or before t, with no mass unless t is on that step.
template <DiscreteLaw L>
StepTerm<StepReal<L>> term_at(const L& law, const StepReal<L>& t) {
  using Real = StepReal<L>;
  using std::abs, std::floor, std::isnan;
  require(!isnan(t), "the time is not a number");
  if (t < 0) return {.pending = law.reach()};
  if (t == std::numeric_limits<Real>::infinity()) return {.cdf = law.reach()};

  const Real steps = t / law.step();
  require<LimitError>(steps < Real(most_steps), "the time ", t, " is past the limit of 2^61 steps");
  const Real nearest = floor(steps + Real(0.5));
  // 0.3 / 0.1 falls just short of 3.
  const bool on_step = abs(steps - nearest) <= 4 * std::numeric_limits<double>::epsilon() * nearest;
  const auto k = static_cast<Index>(on_step ? nearest : Real(floor(steps)));
  auto cursor = law.cursor();
  if (k > 0) cursor.advance(k);
  StepTerm<Real> term = cursor.term();
  if (!on_step) term.mass = 0;
  return term;
}

/// The first k whose term is `done`, and that term: by doubling the stride, and then halving it.
template <DiscreteLaw L, class Done>
std::pair<Index, StepTerm<StepReal<L>>> first_step(const L& law, const Done& done) {
  auto cursor = law.cursor();
  if (done(cursor.term())) return {0, cursor.term()};
  bool growing = true;
  for (Index k = 0, stride = 1;; stride = growing ? 2 * stride : std::max<Index>(stride / 2, 1)) {
    require<LimitError>(k < most_steps, "the quantile is past the limit of 2^61 steps");
    auto ahead = cursor;
    ahead.advance(stride);
    if (done(ahead.term())) {
      if (stride == 1) return {k + 1, ahead.term()};
      growing = false;
    } else {
      cursor = std::move(ahead);
      k += stride;
    }
  }
}

}  // namespace detail

/// P(T < inf).
template <DiscreteLaw L>
[[nodiscard]] detail::StepReal<L> reach(const L& law) {
  return law.reach();
}

/// P(T = t), which is 0 between steps.
template <DiscreteLaw L>
[[nodiscard]] detail::StepReal<L> pdf(const L& law, const detail::StepReal<L>& t) {
  return detail::term_at(law, t).mass;
}

/// P(T <= t).
template <DiscreteLaw L>
[[nodiscard]] detail::StepReal<L> cdf(const L& law, const detail::StepReal<L>& t) {
  return detail::term_at(law, t).cdf;
}

/// P(t < T < inf).
template <DiscreteLaw L>
[[nodiscard]] detail::StepReal<L> pending(const L& law, const detail::StepReal<L>& t) {
  return detail::term_at(law, t).pending;
}

/// P(T > t).
template <DiscreteLaw L>
[[nodiscard]] detail::StepReal<L> survival(const L& law, const detail::StepReal<L>& t) {
  return std::min<detail::StepReal<L>>(1, law.never() + pending(law, t));
}

/// P(T = t) / P(T >= t), which is undefined once nothing remains.
template <DiscreteLaw L>
[[nodiscard]] detail::StepReal<L> hazard(const L& law, const detail::StepReal<L>& t) {
  const auto term = detail::term_at(law, t);
  return term.mass / (term.mass + term.pending + law.never());
}

/// The least t with P(T <= t) >= p; infinite if there is none.
template <DiscreteLaw L>
[[nodiscard]] detail::StepReal<L> quantile(const L& law, const detail::StepReal<L>& p) {
  using Real = detail::StepReal<L>;
  using Limits = std::numeric_limits<Real>;
  require(p >= 0 && p <= 1, "a quantile's probability must be from 0 to 1, not ", p);
  if (p > law.reach()) return Limits::infinity();

  // The smaller tail decides, and a tie survives rounding.
  const Real slack = 16 * Limits::epsilon();
  const Real rest = law.reach() - p;
  const Real negligible = Real(std::numeric_limits<double>::min());
  const auto [k, term] = detail::first_step(law, [&](const StepTerm<Real>& at) {
    return p <= rest ? at.cdf >= p * (1 - slack) : at.pending <= rest * (1 + slack) + negligible;
  });
  const bool only_underflowed = rest == 0 && p > 0 && term.mass < negligible / slack;
  return only_underflowed ? Limits::infinity() : Real(Real(k) * law.step());
}

template <DiscreteLaw L>
[[nodiscard]] detail::StepReal<L> median(const L& law) {
  return quantile(law, detail::StepReal<L>(0.5));
}

/// Infinite if T may be; see `given_arrival`.
template <DiscreteLaw L>
[[nodiscard]] detail::StepReal<L> mean(const L& law) {
  if (law.never() > 0) return std::numeric_limits<detail::StepReal<L>>::infinity();
  return law.moments().mean * law.step();
}

template <DiscreteLaw L>
[[nodiscard]] detail::StepReal<L> variance(const L& law) {
  if (law.never() > 0) return std::numeric_limits<detail::StepReal<L>>::infinity();
  const detail::StepReal<L> sd = law.moments().sd * law.step();
  return sd * sd;
}

/// One draw, which is infinite with the chance of never arriving.
template <DiscreteLaw L>
[[nodiscard]] detail::StepReal<L> sample(const L& law, Random& random) {
  return quantile(law, detail::StepReal<L>(random.uniform()));
}

/// The terms for k = 0, stride, 2 stride, ... up to `last`, in one pass.
template <DiscreteLaw L>
[[nodiscard]] std::vector<StepTerm<detail::StepReal<L>>> tabulate(const L& law, Index last,
                                                                  Index stride = 1) {
  require(last >= 0 && stride > 0, "a table of steps needs last >= 0 and stride > 0");
  require<LimitError>(last / stride <= 100'000'000, "a table is limited to 100,000,000 steps");
  auto cursor = law.cursor();
  std::vector<StepTerm<detail::StepReal<L>>> terms{cursor.term()};
  for (Index k = stride; k <= last; k += stride) {
    cursor.advance(stride);
    terms.push_back(cursor.term());
  }
  return terms;
}

/// E min(T, horizon), the area under the survival function.
template <DiscreteLaw L>
[[nodiscard]] detail::StepReal<L> restricted_mean(const L& law,
                                                  const detail::StepReal<L>& horizon) {
  using Real = detail::StepReal<L>;
  if (horizon == std::numeric_limits<Real>::infinity()) return mean(law);
  require(horizon >= 0, "the horizon must be 0 or more, not ", horizon);
  require<LimitError>(horizon / law.step() <= Real(1e9), "a horizon is limited to 10^9 steps");
  Real area = 0;
  auto cursor = law.cursor();
  for (Index k = 0; Real(k) * law.step() < horizon; ++k, cursor.advance(1))
    area += cursor.term().pending * std::min<Real>(law.step(), horizon - Real(k) * law.step());
  return area + law.never() * horizon;
}

/// A discrete law given that T is finite.
template <DiscreteLaw L>
class DiscreteGivenArrival {
 public:
  using value_type = typename L::value_type;

  explicit DiscreteGivenArrival(L law) : law_(std::move(law)) {
    require(law_.reach() > 0, "the target is never reached, so there is no law given arrival");
  }

  struct Cursor {
    decltype(std::declval<const L&>().cursor()) inner;
    value_type reach;

    void advance(Index steps) { inner.advance(steps); }
    [[nodiscard]] StepTerm<value_type> term() const {
      const auto share = [&](const value_type& p) { return std::min<value_type>(1, p / reach); };
      const StepTerm<value_type> term = inner.term();
      return {share(term.mass), share(term.cdf), share(term.pending)};
    }
  };

  [[nodiscard]] Cursor cursor() const { return {law_.cursor(), law_.reach()}; }
  [[nodiscard]] value_type step() const { return law_.step(); }
  [[nodiscard]] value_type reach() const { return 1; }
  [[nodiscard]] value_type never() const { return 0; }
  [[nodiscard]] StepMoments<value_type> moments() const { return law_.moments(); }

 private:
  L law_;
};

template <DiscreteLaw L>
[[nodiscard]] DiscreteGivenArrival<L> given_arrival(L law) {
  return DiscreteGivenArrival<L>(std::move(law));
}

}  // namespace sojourn
