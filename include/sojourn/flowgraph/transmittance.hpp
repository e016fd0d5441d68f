#pragma once
#include <concepts>
#include <utility>

#include <sojourn/core/error.hpp>
#include <sojourn/flowgraph/detail/passage/network.hpp>
#include <sojourn/flowgraph/detail/passage/passage_law.hpp>
#include <sojourn/laws/any_law.hpp>

// The algebra of flowgraphs as expressions. Each operation is the passage through a tiny graph.
namespace sojourn {

/// A probability times a law's transform, p L(s): the law of a time that ends with chance p.
template <RealNumber Real = double>
using Transmittance = AnyLaw<Real>;

namespace detail {

/// The second law can be joined to the first.
template <class Second, class First>
concept LawLike =
    BranchLaw<First> && BranchLaw<Second> && std::same_as<RealOf<First>, RealOf<Second>>;

/// The exit to a node that a transmittance stands for.
template <BranchLaw L>
[[nodiscard]] Outlet<RealOf<L>> outlet(Index to, const L& law) {
  const AnyLaw<RealOf<L>>& any = law;
  return {to, any.reach(), any.reach() > 0 ? any.given_arrival() : any};
}

template <RealNumber Real>
[[nodiscard]] Transmittance<Real> transmittance_of(Network<Real> network) {
  for (auto& junction : network) {
    require(junction.total() <= Real(1 + 1.001 * rounded_sum),
            "transmittances that leave one state ", "have probabilities that sum to ",
            junction.total(), ", which is above 1");
    junction.settle();
  }
  return passage_through(std::move(network), 0);
}

}  // namespace detail

/// A branch that is taken with this probability.
template <BranchLaw L>
[[nodiscard]] Transmittance<RealOf<L>> operator*(const RealOf<L>& probability, const L& law) {
  return AnyLaw<RealOf<L>>(law).with_chance(probability);
}

/// In series: first one time, and then the other.
template <BranchLaw First, detail::LawLike<First> Second>
[[nodiscard]] Transmittance<RealOf<First>> operator*(const First& first, const Second& second) {
  return detail::transmittance_of<RealOf<First>>(
      {{.exits = {detail::outlet(1, first)}}, {.exits = {detail::outlet(2, second)}}});
}

/// In parallel: one way or the other. Their probabilities must sum to at most 1.
template <BranchLaw One, detail::LawLike<One> Other>
[[nodiscard]] Transmittance<RealOf<One>> operator+(const One& one, const Other& other) {
  return detail::transmittance_of<RealOf<One>>(
      {{.exits = {detail::outlet(1, one), detail::outlet(1, other)}}});
}

/// forward / (1 - loop): the loop any number of times, and then the way forward. They leave the
/// same state, so their probabilities must sum to at most 1.
template <BranchLaw Forward, detail::LawLike<Forward> Loop>
[[nodiscard]] Transmittance<RealOf<Forward>> feedback(const Forward& forward, const Loop& loop) {
  return detail::transmittance_of<RealOf<Forward>>(
      {{.exits = {detail::outlet(1, forward), detail::outlet(0, loop)}}});
}

}  // namespace sojourn
