#pragma once
#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <limits>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/law_values.hpp>
#include <sojourn/laws/step_terms.hpp>
#include <sojourn/laws/transform.hpp>

// Moving a discrete law's cursor: to a time, to a quantile, or through all its mass.
namespace sojourn::detail {

inline constexpr Index most_steps = Index{1} << 61;

template <DiscreteLaw L>
[[nodiscard]] StepReal<L> lag_of(const L& law) {
  if constexpr (requires { law.lag(); })
    return law.lag();
  else
    return 0;
}

struct StepPlace {
  Index step = 0;  ///< The last at or before a time.
  bool is_exact = false;
};

/// For a finite t >= 0.
template <DiscreteLaw L>
[[nodiscard]] StepPlace place_of(const L& law, const StepReal<L>& t) {
  using Real = StepReal<L>;
  using std::abs, std::floor;
  const Real steps = (t + lag_of(law)) / law.step();
  require<LimitError>(steps < Real(most_steps), "the time ", t, " is past the limit of 2^61 steps");
  const Real nearest = floor(steps + Real(0.5));
  // 0.3 / 0.1 falls just short of 3. A lag carries the rounding of the longer time that it is from.
  const Real rounding = 4 * epsilon<double>() * nearest + (lag_of(law) > 0 ? 1e-9 : 0.0);
  const bool is_exact = abs(steps - nearest) <= rounding;
  return {static_cast<Index>(is_exact ? nearest : Real(floor(steps))), is_exact};
}

/// A law's values at times that never fall, in one pass.
template <DiscreteLaw L>
class StepReader {
 public:
  using Real = StepReal<L>;

  explicit StepReader(const L& law) : law_(law), cursor_(law.cursor()) {}

  [[nodiscard]] LawValues<Real> operator()(const Real& t) {
    using std::log, std::log1p;
    const auto [mass, cdf, pending] = term_at(t);
    const Real survival = law_.never() + pending;
    return {cdf, pending, mass, mass / (mass + survival),
            cdf < Real(0.5) ? Real(-log1p(-cdf)) : Real(-log(survival))};
  }

 private:
  /// That of the last step at or before t, with no mass unless t is on that step.
  [[nodiscard]] StepTerm<Real> term_at(const Real& t) {
    if (t < 0) return {.pending = law_.reach()};
    if (t == endless<Real>()) return {.cdf = law_.reach()};
    require(t >= 0, "the time is not a number");
    const auto [step, is_exact] = place_of(law_, t);
    if (step > step_) cursor_.advance(step - step_);
    step_ = step;
    StepTerm<Real> term = cursor_.term();
    if (!is_exact) term.mass = 0;
    return term;
  }

  const L& law_;
  CursorOf<L> cursor_;
  Index step_ = 0;
};

/// The first k whose term is `done`, and that term: by doubling the stride, and then halving it.
template <DiscreteLaw L, std::predicate<StepTerm<StepReal<L>>> Done>
[[nodiscard]] std::pair<Index, StepTerm<StepReal<L>>> first_step(const L& law, const Done& done) {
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

/// The least t with cdf >= `below`, and so pending <= `above`. The smaller tail decides, and a tie
/// survives rounding.
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> step_quantile(const L& law, const StepReal<L>& below,
                                        const StepReal<L>& above) {
  using Real = StepReal<L>;
  const Real slack = 16 * epsilon<Real>();
  const Real negligible = Real(std::numeric_limits<double>::min());
  const auto [k, term] = first_step(law, [&](const StepTerm<Real>& at) {
    return below <= above ? at.cdf >= below * (1 - slack)
                          : at.pending <= above * (1 + slack) + negligible;
  });
  const bool only_underflowed = above == 0 && below > 0 && term.mass < negligible / slack;
  return only_underflowed ? endless<Real>() : std::max<Real>(Real(k) * law.step() - lag_of(law), 0);
}

/// After step `last`, the share `rate` of what is left of `mass` ends in each step.
template <RealNumber Real>
struct GeometricTail {
  Index last = 0;
  Real mass = 0;
  Real rate = 1;
};

/// Whether the tail keeps its rate for thirty times its mean, where next to nothing is left.
template <class Cursor, RealNumber Real>
[[nodiscard]] bool stays_geometric(Cursor cursor, const GeometricTail<Real>& tail) {
  using std::abs, std::exp, std::log1p;
  if (!(30 / tail.rate < Real(most_steps))) return false;
  const Index steps = static_cast<Index>(30 / tail.rate);
  cursor.advance(steps);
  const Real expected = tail.mass * exp(Real(steps) * log1p(-tail.rate));
  return abs(cursor.term().pending - expected) <= Real(1e-6) * expected;
}

/// Calls visit(k, P(K = k)) until `visit` says that the pending chance is negligible, or until the
/// rest is geometric, as that of an aperiodic chain becomes. Returns that rest.
template <DiscreteLaw L, std::predicate<Index, StepTerm<StepReal<L>>> Visit>
[[nodiscard]] GeometricTail<StepReal<L>> walk_to_tail(const L& law, const Visit& visit) {
  using Real = StepReal<L>;
  using std::abs;
  constexpr Index longest_walk = 100'000'000;
  auto cursor = law.cursor();
  Real earlier_rate = 0;
  for (Index k = 0; k <= longest_walk; ++k, cursor.advance(1)) {
    const StepTerm<Real> term = cursor.term();
    if (visit(k, term) || term.pending < Real(1e-300)) return {};
    if (!std::has_single_bit(to_size(k))) continue;
    const GeometricTail<Real> tail{k, term.pending, term.mass / (term.mass + term.pending)};
    const bool is_steady = abs(tail.rate - earlier_rate) < 10'000 * epsilon<Real>() * tail.rate;
    if (is_steady && stays_geometric(cursor, tail)) return tail;
    earlier_rate = tail.rate;
  }
  refuse<LimitError>("this law's tail is neither spent nor geometric after ", longest_walk,
                     " steps");
}

/// The sum over i < end of C(n, i) x^(n - i) moments[i]: with end = n + 1, it is E (x + J)^n.
template <RealNumber Real>
[[nodiscard]] Real binomial_sum(const std::vector<Real>& moments, int n, int end, const Real& x) {
  using std::pow;
  Real sum = 0, binomial = 1;
  for (int i = 0; i < end; ++i) {
    sum += binomial * pow(x, n - i) * moments[to_size(i)];
    binomial = binomial * (n - i) / (i + 1);
  }
  return sum;
}

/// E ((K - centre) unit)^order, given that K is finite.
template <DiscreteLaw L>
[[nodiscard]] StepReal<L> step_moment(const L& law, int order, const StepReal<L>& centre,
                                      const StepReal<L>& unit) {
  using Real = StepReal<L>;
  using std::exp, std::pow;
  const Real negligible = law.reach() * exp(Real(-2 * precision<Real> - 4 * order));
  Real sum = 0;
  const auto [last, mass, rate] = walk_to_tail(law, [&](Index k, const StepTerm<Real>& term) {
    if (term.mass > 0) sum += term.mass * pow((Real(k) - centre) * unit, order);
    return term.pending <= negligible;
  });
  if (mass == 0) return sum / law.reach();
  // The tail's length J is one step and, with chance 1 - rate, another J.
  std::vector<Real> moments{Real(1)};
  for (int n = 1; n <= order; ++n)
    moments.push_back(pow(unit, n) + (1 - rate) / rate * binomial_sum(moments, n, n, unit));
  return (sum +
          mass * binomial_sum<Real>(moments, order, order + 1, (Real(last) - centre) * unit)) /
         law.reach();
}

}  // namespace sojourn::detail
