#pragma once
#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include <sojourn/core/uniformisation.hpp>
#include <sojourn/markov/continuous_chain.hpp>
#include <sojourn/markov/detail/discounted_visits.hpp>

// A distribution p carried over a span of time T, while its mass decays at a rate k >= 0.
namespace sojourn::detail {

/// The most states whose matrices are squared.
inline constexpr Index most_squared_states = 1000;

template <RealNumber Real>
struct ContinuousFlow {
  Vector<Real> end;   ///< p exp((Q - k) T)
  Vector<Real> time;  ///< Its integral over the span.
};

/// With r = pace + k and B = (Q - k) / r + I, the end is the sum of P(N = j) p B^j and the time
/// that of P(N > j) p B^j / r, where N is Poisson with mean r T. The work grows with r T.
template <RealNumber Real>
[[nodiscard]] ContinuousFlow<Real> flow_by_series(const ContinuousChain<Real>& chain,
                                                  Vector<Real> p, const Real& decay,
                                                  const Real& span) {
  using std::ceil, std::exp;
  constexpr double longest = 50;  // of r T in one stretch, so that P(N = 0) is far from underflow
  const Real rate = chain.pace() + decay;
  const auto stretches = static_cast<Index>(Real(ceil(rate * span / Real(longest))));
  const Real mean = rate * span / Real(stretches), rounding = std::numeric_limits<Real>::epsilon();
  // Terms past the square of the rounding are left out, so that rare states keep their digits.
  std::vector<Real> masses{exp(-mean)};
  while (Real(masses.size()) < mean + 2 || masses.back() > rounding * rounding * masses[1])
    masses.push_back(masses.back() * mean / Real(masses.size()));
  std::vector<Real> tails(masses.size());
  for (std::size_t j = masses.size() - 1; j > 0; --j) tails[j - 1] = tails[j] + masses[j];

  Vector<Real> time = Vector<Real>::Zero(p.size()), term, next(p.size());
  for (Index stretch = 0; stretch < stretches; ++stretch) {
    term = std::exchange(p, Vector<Real>::Zero(time.size()));
    for (std::size_t j = 0; j < masses.size(); ++j) {
      p += masses[j] * term;
      time += tails[j] * term;
      next.noalias() = chain.uniformised().matrix().transpose() * term;
      term = Real(chain.pace() / rate) * next;
    }
  }
  return {std::move(p), time / rate};
}

/// Each state decays into a store of its own, which then holds k times the time. A decay too slow
/// to notice serves for none, since uniformisation keeps every entry's digits. The work grows with
/// log(r T).
template <RealNumber Real>
[[nodiscard]] ContinuousFlow<Real> flow_by_squaring(const ContinuousChain<Real>& chain,
                                                    const Vector<Real>& p, const Real& decay,
                                                    const Real& span) {
  using std::exp;
  const Index n = chain.size();
  const Real stored = std::max<Real>(decay, std::numeric_limits<Real>::epsilon() / (16 * span));
  Matrix<Real> generator = Matrix<Real>::Zero(2 * n, 2 * n);
  generator.topLeftCorner(n, n) = chain.rates().toDense();
  generator.topRightCorner(n, n).diagonal().setConstant(stored);
  std::vector<Real> start(p.begin(), p.end());
  start.resize(to_size(2 * n));
  const PhaseOccupancy<Real> now =
      Uniformisation<Real>(start, generator, Vector<Real>::Zero(2 * n)).at(span);
  const Vector<Real> both = Real(exp(now.log_scale)) * Vector<Real>::Map(now.phases.data(), 2 * n);
  return {both.head(n), both.tail(n) / stored};
}

/// The sparse products of a series over `ticks` = r T.
template <RealNumber Real>
[[nodiscard]] double series_products(const ContinuousChain<Real>& chain, double ticks) {
  return (5 * ticks + 30) * static_cast<double>(chain.rates().nonZeros() + 4 * chain.size());
}

/// Whether it is less work to square a matrix of this size. That begins with a short series for
/// each row, and then a dense product is some 40 times cheaper than a sparse one.
template <RealNumber Real>
[[nodiscard]] bool prefers_squaring(const ContinuousChain<Real>& chain, double ticks, Index size) {
  const auto n = static_cast<double>(size);
  const double squaring = n * series_products(chain, 0) + n * n * n * std::log2(1 + ticks) / 40;
  return chain.size() <= most_squared_states && squaring < series_products(chain, ticks);
}

/// By whichever way is less work. An infinite span is one solve, p (k - Q)^-1, and has no end.
template <RealNumber Real>
[[nodiscard]] ContinuousFlow<Real> continuous_flow(const ContinuousChain<Real>& chain,
                                                   const Vector<Real>& p, const Real& decay,
                                                   const Real& span) {
  constexpr double most_products = 3e10;
  const Vector<Real> none = Vector<Real>::Zero(p.size());
  const Real rate = chain.pace() + decay;
  if (!(rate * span > 0)) return {p, none};
  if (span == std::numeric_limits<Real>::infinity())
    return {
        none,
        discounted_visits<Real>(chain.uniformised(), p, chain.pace() / rate, decay / rate) / rate};
  const auto ticks = static_cast<double>(rate * span);
  if (prefers_squaring(chain, ticks, 2 * chain.size()))
    return flow_by_squaring(chain, p, decay, span);
  const double series = series_products(chain, ticks);
  require<LimitError>(series <= most_products, "a chain of over ", most_squared_states,
                      " states is limited to ", most_products,
                      " products, and its fastest rate makes a time of ", span, " need ", series);
  return flow_by_series(chain, p, decay, span);
}

}  // namespace sojourn::detail
