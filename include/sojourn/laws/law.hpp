#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/arguments.hpp>
#include <sojourn/laws/detail/inversion/inversion.hpp>
#include <sojourn/laws/detail/quantile_search.hpp>
#include <sojourn/laws/law_values.hpp>
#include <sojourn/laws/transform.hpp>

// The vocabulary of continuous laws. A law's members are its formulas, for arguments in range; the
// free functions here check the arguments, and derive what a law does not state.

namespace sojourn {

template <class L>
using RealOf = std::remove_cvref_t<decltype(std::declval<const L&>().mean())>;

// One concept for each member of a `BranchLaw`, so that a compiler names the one that is missing.
template <class L>
concept HasMean = requires { requires RealNumber<RealOf<L>>; };

template <class L>
concept HasVariance = requires(const L& law) {
  { law.variance() } -> std::convertible_to<RealOf<L>>;
};

template <class L>
concept HasSample = requires(const L& law, Random& random) {
  { law.sample(random) } -> std::convertible_to<RealOf<L>>;
};

template <class L>
concept HasLaplace = requires(const L& law, Complex<RealOf<L>> s) {
  { law.laplace(s) } -> std::same_as<Complex<RealOf<L>>>;
};

template <class L>
concept HasLaplaceAlong =
    requires(const L& law, BromwichLine<RealOf<L>> line) { law.laplace_along(line); };

/// The law of a waiting time T >= 0, with the least that a flowgraph needs of it.
///
/// For accuracy it may add `laplace_complement(s)` = 1 - L(s); `abscissa()`, the least real s at
/// which L converges, if that is below 0; `peakedness()`; `moment(order)`; and `after(elapsed)`,
/// the law of T - elapsed given T > elapsed. `laplace_along(line)` stands for the first two and
/// `laplace`. A law that may never end adds `reach()` and `given_arrival()`.
template <class L>
concept BranchLaw =
    HasMean<L> && HasVariance<L> && HasSample<L> && (HasLaplace<L> || HasLaplaceAlong<L>);

/// A law that also knows its values in time. `AnyLaw` makes one of any `BranchLaw`.
template <class L>
concept Law = BranchLaw<L> && requires(const L& law, RealOf<L> t) {
  { law.at(t) } -> std::same_as<LawValues<RealOf<L>>>;
};

/// P(T < inf).
template <BranchLaw L>
[[nodiscard]] RealOf<L> reach(const L& law) {
  if constexpr (requires { law.reach(); })
    return law.reach();
  else
    return 1;
}

/// P(T = inf), which a law may know to more digits than 1 - reach has.
template <BranchLaw L>
[[nodiscard]] RealOf<L> never(const L& law) {
  if constexpr (requires { law.never(); })
    return law.never();
  else
    return 1 - sojourn::reach(law);
}

/// The law of T given that it is finite.
template <BranchLaw L>
[[nodiscard]] L given_arrival(const L& law) {
  if constexpr (requires { law.given_arrival(); })
    return law.given_arrival();
  else
    return law;
}

/// Infinite if T may be; see `given_arrival`.
template <BranchLaw L>
[[nodiscard]] RealOf<L> mean(const L& law) {
  return law.mean();
}

template <BranchLaw L>
[[nodiscard]] RealOf<L> variance(const L& law) {
  return law.variance();
}

/// E T^order.
template <BranchLaw L>
[[nodiscard]] RealOf<L> moment(const L& law, int order) {
  detail::require_order(order);
  if (order == 0) return 1;
  if constexpr (requires { law.moment(order); }) {
    return law.moment(order);
  } else {
    require(order <= 2, "this law gives only two moments; add moment(order) to it");
    return order == 1 ? law.mean() : RealOf<L>(law.variance() + law.mean() * law.mean());
  }
}

/// One draw, which is infinite with the chance of never arriving.
template <BranchLaw L>
[[nodiscard]] RealOf<L> sample(const L& law, Random& random) {
  return law.sample(random);
}

/// L(s) and 1 - L(s) at each point of a line.
template <BranchLaw L>
[[nodiscard]] std::vector<Transform<RealOf<L>>> laplace_along(const L& law,
                                                              const BromwichLine<RealOf<L>>& line) {
  using Real = RealOf<L>;
  if constexpr (HasLaplaceAlong<L>) {
    return law.laplace_along(line);
  } else {
    return line.map([&](const Complex<Real>& s) -> Transform<Real> {
      if (s == Real(0)) return {sojourn::reach(law), sojourn::never(law)};
      bool converges = s.real() >= 0;
      if constexpr (requires { law.abscissa(); }) converges |= s.real() > law.abscissa();
      if (!converges) return Transform<Real>::divergent();
      const Complex<Real> value = law.laplace(s);
      if constexpr (requires { law.laplace_complement(s); })
        return {value, law.laplace_complement(s)};
      else
        return {value, Real(1) - value};
    });
  }
}

/// E exp(-s T), for an s at which that exists.
template <BranchLaw L>
[[nodiscard]] Complex<RealOf<L>> laplace(const L& law, const Complex<RealOf<L>>& s) {
  using std::isfinite;
  require(isfinite(s.real()) && isfinite(s.imag()), "a transform needs a finite s, not ", s);
  const bool mirrored = s.imag() < 0;
  const auto value = sojourn::laplace_along(law, {mirrored ? conj(s) : s}).front().value;
  return mirrored ? conj(value) : value;
}

/// Infinite where the expectation diverges.
template <BranchLaw L>
[[nodiscard]] RealOf<L> laplace(const L& law, const RealOf<L>& s) {
  return sojourn::laplace(law, Complex<RealOf<L>>(s)).real();
}

/// The law's own account, or else that of the gamma law with its mean and variance.
template <BranchLaw L>
[[nodiscard]] Peakedness<RealOf<L>> peakedness(const L& law) {
  if constexpr (requires { law.peakedness(); }) {
    return law.peakedness();
  } else {
    const RealOf<L> rate = law.mean() / law.variance();
    if (!(rate > 0)) return {1, detail::endless<RealOf<L>>()};
    return {law.mean() * rate, rate};
  }
}

/// The law's values as a function that is to be called about `calls` times.
template <Law L>
[[nodiscard]] Evaluator<RealOf<L>> evaluator(const L& law, Index calls = 10) {
  if constexpr (requires { law.evaluator(calls); })
    return law.evaluator(calls);
  else if constexpr (requires { law.evaluator(); })
    return law.evaluator();
  else
    return [&law](const RealOf<L>& t) { return law.at(t); };
}

namespace detail {

/// Extends `at`, a function of finite t >= 0, to every time.
template <Law L, std::invocable<RealOf<L>> At>
[[nodiscard]] LawValues<RealOf<L>> at_any_time(const At& at, const L& law, const RealOf<L>& t) {
  using Real = RealOf<L>;
  if (t < 0) return {.pending = sojourn::reach(law)};
  if (t == endless<Real>())
    return with_reach(law_values<Real>(1, 0, 0), sojourn::reach(law), sojourn::never(law));
  require(t >= 0, "the time is not a number");
  return at(t);
}

/// The law's own restricted mean, or else that which its transform gives.
template <BranchLaw L>
[[nodiscard]] RealOf<L> area_under_survival(const L& law, const RealOf<L>& horizon) {
  using Real = RealOf<L>;
  if constexpr (requires { law.restricted_mean(horizon); }) {
    return law.restricted_mean(horizon);
  } else {
    const auto transform = [&](const BromwichLine<Real>& line) {
      return sojourn::laplace_along(law, line);
    };
    return Inversion<Real>(transform, sojourn::peakedness(law)).restricted_mean(horizon);
  }
}

}  // namespace detail

/// Every value at t, with its error.
template <Law L>
[[nodiscard]] LawValues<RealOf<L>> values_at(const L& law, const RealOf<L>& t) {
  return detail::at_any_time([&](const RealOf<L>& u) { return law.at(u); }, law, t);
}

/// The same for many times in any order, which share their work.
template <Law L>
[[nodiscard]] std::vector<LawValues<RealOf<L>>> values_over(const L& law,
                                                            const std::vector<RealOf<L>>& times) {
  const Evaluator<RealOf<L>> at = evaluator(law, std::ssize(times));
  std::vector<LawValues<RealOf<L>>> values(times.size());
  for (const std::size_t i : detail::latest_first(times))
    values[i] = detail::at_any_time(at, law, times[i]);
  return values;
}

/// The density, without any atom at 0.
template <Law L>
[[nodiscard]] RealOf<L> pdf(const L& law, const RealOf<L>& t) {
  return values_at(law, t).density;
}

/// P(T <= t).
template <Law L>
[[nodiscard]] RealOf<L> cdf(const L& law, const RealOf<L>& t) {
  return values_at(law, t).cdf;
}

/// P(t < T < inf).
template <Law L>
[[nodiscard]] RealOf<L> pending(const L& law, const RealOf<L>& t) {
  return values_at(law, t).pending;
}

/// P(T > t).
template <Law L>
[[nodiscard]] RealOf<L> survival(const L& law, const RealOf<L>& t) {
  return std::min<RealOf<L>>(sojourn::never(law) + pending(law, t), 1);
}

/// pdf / survival; not a number where too little survives to tell.
template <Law L>
[[nodiscard]] RealOf<L> hazard(const L& law, const RealOf<L>& t) {
  return values_at(law, t).hazard;
}

/// -log P(T > t), which stays finite where the survival underflows.
template <Law L>
[[nodiscard]] RealOf<L> cumulative_hazard(const L& law, const RealOf<L>& t) {
  return values_at(law, t).cumulative_hazard;
}

/// The least t >= 0 with P(T <= t) >= p; infinite if there is none.
template <Law L>
[[nodiscard]] RealOf<L> quantile(const L& law, const RealOf<L>& p) {
  using Real = RealOf<L>;
  detail::require_quantile(p);
  if (p == 0) return 0;
  if (p >= reach(law)) return cdf(law, 0) >= p ? Real(0) : detail::endless<Real>();
  return detail::search_quantile<Real>(evaluator(law), p, reach(law) - p,
                                       given_arrival(law).mean());
}

/// The t with P(t < T < inf) = q, for a q too small for `quantile(law, reach - q)`.
template <Law L>
[[nodiscard]] RealOf<L> upper_quantile(const L& law, const RealOf<L>& q) {
  using Real = RealOf<L>;
  detail::require_quantile(q);
  if (q == 0 || q >= reach(law)) return quantile(law, std::max<Real>(reach(law) - q, 0));
  return detail::search_quantile<Real>(evaluator(law), reach(law) - q, q,
                                       given_arrival(law).mean());
}

template <Law L>
[[nodiscard]] RealOf<L> median(const L& law) {
  return quantile(law, RealOf<L>(0.5));
}

/// E min(T, horizon), the area under the survival function.
template <Law L>
[[nodiscard]] RealOf<L> restricted_mean(const L& law, const RealOf<L>& horizon) {
  require(horizon >= 0, "the horizon must be 0 or more, not ", horizon);
  if (horizon == 0) return 0;
  if (horizon == detail::endless<RealOf<L>>()) return law.mean();
  return detail::area_under_survival(law, horizon);
}

}  // namespace sojourn
