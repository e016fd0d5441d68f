#pragma once
#include <algorithm>
#include <cmath>
#include <ranges>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/arguments.hpp>
#include <sojourn/laws/detail/step_walks.hpp>
#include <sojourn/laws/discrete_conditional.hpp>
#include <sojourn/laws/law_values.hpp>
#include <sojourn/laws/step_terms.hpp>
#include <sojourn/laws/transform.hpp>

// The vocabulary of law.hpp, for laws that count steps.
namespace sojourn {

/// P(T < inf).
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> reach(const L& law) {
  return law.reach();
}

/// P(T = inf).
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> never(const L& law) {
  return law.never();
}

/// Every value at t. The `density` is P(T = t).
template <DiscreteLaw L>
[[nodiscard]] LawValues<StepReal<L>> values_at(const L& law, const StepReal<L>& t) {
  return detail::StepReader(law)(t);
}

/// The same for many times in any order, in one pass.
template <DiscreteLaw L>
[[nodiscard]] std::vector<LawValues<StepReal<L>>> values_over(
    const L& law, const std::vector<StepReal<L>>& times) {
  detail::StepReader read(law);
  std::vector<LawValues<StepReal<L>>> values(times.size());
  const std::vector<std::size_t> order = detail::latest_first(times);
  for (const std::size_t i : std::views::reverse(order)) values[i] = read(times[i]);
  return values;
}

/// P(T = t), which is 0 between steps.
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> pdf(const L& law, const StepReal<L>& t) {
  return values_at(law, t).density;
}

/// P(T <= t).
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> cdf(const L& law, const StepReal<L>& t) {
  return values_at(law, t).cdf;
}

/// P(t < T < inf).
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> pending(const L& law, const StepReal<L>& t) {
  return values_at(law, t).pending;
}

/// P(T > t).
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> survival(const L& law, const StepReal<L>& t) {
  return std::min<StepReal<L>>(1, law.never() + pending(law, t));
}

/// P(T = t) / P(T >= t), which is undefined once nothing remains.
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> hazard(const L& law, const StepReal<L>& t) {
  return values_at(law, t).hazard;
}

/// -log P(T > t).
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> cumulative_hazard(const L& law, const StepReal<L>& t) {
  return values_at(law, t).cumulative_hazard;
}

/// The least t with P(T <= t) >= p; infinite if there is none.
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> quantile(const L& law, const StepReal<L>& p) {
  detail::require_quantile(p);
  if (p > law.reach()) return detail::endless<StepReal<L>>();
  return detail::step_quantile(law, p, law.reach() - p);
}

/// The least t with P(t < T < inf) <= q, for a q too small for `quantile(law, reach - q)`.
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> upper_quantile(const L& law, const StepReal<L>& q) {
  detail::require_quantile(q);
  return detail::step_quantile(law, std::max<StepReal<L>>(law.reach() - q, 0), q);
}

template <DiscreteLaw L>
[[nodiscard]] StepReal<L> median(const L& law) {
  return quantile(law, StepReal<L>(0.5));
}

/// Infinite if T may be; see `given_arrival`.
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> mean(const L& law) {
  if (law.never() > 0) return detail::endless<StepReal<L>>();
  return law.moments().mean * law.step() - detail::lag_of(law);
}

template <DiscreteLaw L>
[[nodiscard]] StepReal<L> variance(const L& law) {
  if (law.never() > 0) return detail::endless<StepReal<L>>();
  const StepReal<L> sd = law.moments().sd * law.step();
  return sd * sd;
}

/// E T^order.
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> moment(const L& law, int order) {
  detail::require_order(order);
  if (order == 0) return 1;
  if (order == 1 || law.never() > 0) return mean(law);
  if (order == 2) return variance(law) + mean(law) * mean(law);
  return detail::step_moment(law, order, detail::lag_of(law) / law.step(), law.step());
}

/// One draw, which is infinite with the chance of never arriving.
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> sample(const L& law, Random& random) {
  return quantile(law, StepReal<L>(random.uniform()));
}

/// The terms for k = 0, stride, 2 stride, ... up to `last`, in one pass.
template <DiscreteLaw L>
[[nodiscard]] std::vector<StepTerm<StepReal<L>>> tabulate(const L& law, Index last,
                                                          Index stride = 1) {
  require(last >= 0 && stride > 0, "a table of steps needs last >= 0 and stride > 0");
  require<LimitError>(last / stride <= 100'000'000, "a table is limited to 100,000,000 steps");
  auto cursor = law.cursor();
  std::vector<StepTerm<StepReal<L>>> terms{cursor.term()};
  for (Index k = stride; k <= last; k += stride) {
    cursor.advance(stride);
    terms.push_back(cursor.term());
  }
  return terms;
}

/// E min(T, horizon), the area under the survival function.
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> restricted_mean(const L& law, const StepReal<L>& horizon) {
  using Real = StepReal<L>;
  if (horizon == detail::endless<Real>()) return mean(law);
  require(horizon >= 0, "the horizon must be 0 or more, not ", horizon);
  require<LimitError>(horizon / law.step() <= Real(1e9), "a horizon is limited to 10^9 steps");
  Real area = 0;
  auto cursor = law.cursor();
  Real from = 0;
  for (Index k = 1; from < horizon; ++k, cursor.advance(1)) {
    const Real to = std::min<Real>(Real(k) * law.step() - detail::lag_of(law), horizon);
    area += cursor.term().pending * (to - std::exchange(from, to));
  }
  return area + law.never() * horizon;
}

/// E exp(-s T), for Re s >= 0, and to the left of that as far as a geometric tail converges.
template <DiscreteLaw L>
[[nodiscard]] Complex<StepReal<L>> laplace(const L& law, const Complex<StepReal<L>>& s) {
  using Real = StepReal<L>;
  using std::isfinite, std::log1p;
  require(isfinite(s.real()) && isfinite(s.imag()), "a transform needs a finite s, not ", s);
  const auto discount = [&](Index k) {
    return detail::complex_exp(-s * Real(Real(k) * law.step() - detail::lag_of(law)));
  };
  Complex<Real> sum;
  bool is_spent = false;
  const auto [last, mass, rate] =
      detail::walk_to_tail(law, [&](Index k, const StepTerm<Real>& term) {
        if (term.mass > 0) sum += term.mass * discount(k);
        is_spent = term.pending == 0 || term.pending * detail::modulus(discount(k)) <
                                            detail::epsilon<Real>() * detail::modulus(sum) / 1000;
        return is_spent && s.real() >= 0;
      });
  const Complex<Real> diverges = detail::endless<Real>();
  if (mass == 0) return is_spent || s.real() >= 0 ? sum : diverges;
  if (s.real() * law.step() <= log1p(-rate)) return diverges;
  return sum + mass * rate * discount(last) / (rate + detail::complex_expm1<Real>(s * law.step()));
}

/// Infinite where the expectation diverges.
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> laplace(const L& law, const StepReal<L>& s) {
  return laplace(law, Complex<StepReal<L>>(s)).real();
}

}  // namespace sojourn
