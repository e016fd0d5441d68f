#pragma once
#include <limits>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/range.hpp>
#include <sojourn/markov/detail/subchain_solver.hpp>

namespace sojourn {
namespace detail {

/// The stationary law of a closed class, over the class's own states.
template <RealNumber Real>
[[nodiscard]] Vector<Real> class_law(const Chain<Real>& chain, const CommunicatingClass& group) {
  if (group.states.size() == 1) return Vector<Real>::Ones(1);
  const Subchain<Real> part(chain.matrix(), group.states);
  return within_range<Real>([&]<class Work>(const Work&) -> std::optional<Vector<Real>> {
    Vector<Work> law = SubchainSolver<Work>(part).balance();
    law /= law.sum();
    if (overflowed(law) || underflowed(law)) return std::nullopt;
    return law.template cast<Real>();
  });
}

/// N B for the transient states, where `fill(i, row)` writes row i of B.
template <RealNumber Real, class Fill>
[[nodiscard]] RowMatrix<Real> solve_transient(const Subchain<Real>& part, Index columns,
                                              const Fill& fill) {
  if (part.size() == 0) return RowMatrix<Real>(0, columns);
  return within_range<Real>([&]<class Work>(const Work&) -> std::optional<RowMatrix<Real>> {
    RowMatrix<Work> x = RowMatrix<Work>::Zero(part.size(), columns);
    for (Index i = 0; i < part.size(); ++i) fill(i, x.row(i).data());
    x = SubchainSolver<Work>(part).solve(std::move(x));
    if (overflowed(x)) return std::nullopt;
    return x.template cast<Real>();
  });
}

inline void require_class_table(Index states, Index classes) {
  require<LimitError>(states * classes <= most_dense_states * most_dense_states, "a table of ",
                      states, " states by ", classes, " closed classes is past the limit of 10^8");
}

}  // namespace detail

/// One stationary law for each closed class, over all the states. Every other is a mixture of them.
template <RealNumber Real>
[[nodiscard]] std::vector<Vector<Real>> stationary_laws(const Chain<Real>& chain) {
  const auto closed = closed_classes(chain);
  detail::require_class_table(chain.size(), std::ssize(closed));
  std::vector<Vector<Real>> laws;
  for (const auto& group : closed) {
    laws.push_back(Vector<Real>::Zero(chain.size()));
    laws.back()(group.states) = detail::class_law(chain, group);
  }
  return laws;
}

/// The stationary law of a chain that has only one.
template <RealNumber Real>
[[nodiscard]] Vector<Real> stationary_law(const Chain<Real>& chain) {
  auto laws = stationary_laws(chain);
  require(laws.size() == 1, "this chain has ", laws.size(),
          " closed classes, and a stationary law for each: see stationary_laws");
  return std::move(laws[0]);
}

/// Entry (i, c) is the chance of ending in closed class c, from state i.
template <RealNumber Real>
[[nodiscard]] Matrix<Real> absorption(const Chain<Real>& chain) {
  const auto closed = closed_classes(chain);
  const Index classes = std::ssize(closed);
  if (classes == 1) return Matrix<Real>::Ones(chain.size(), 1);
  detail::require_class_table(chain.size(), classes);

  Matrix<Real> chances = Matrix<Real>::Zero(chain.size(), classes);
  Array<Index> class_of = Array<Index>::Constant(chain.size(), -1);
  for (Index c = 0; c < classes; ++c)
    for (const Index state : closed[to_size(c)].states) chances(state, class_of[state] = c) = 1;

  const detail::Subchain<Real> transient(chain.matrix(), detail::members(class_of < 0));
  const auto ends = detail::solve_transient(transient, classes, [&](Index i, auto* row) {
    transient.for_each_exit(i, [&](Index to, const Real& chance) {
      if (class_of[to] >= 0) row[class_of[to]] += chance;
    });
  });
  chances(transient.states(), Eigen::indexing::all) =
      ends.array().colwise() / ends.rowwise().sum().array();
  return chances;
}

/// The long-run share of time in each state, from a starting distribution. For a periodic chain it
/// is the limit of the average over steps.
template <RealNumber Real>
[[nodiscard]] Vector<Real> long_run_law(const Chain<Real>& chain,
                                        const std::type_identity_t<Vector<Real>>& start) {
  const Vector<Real> from = detail::checked_distribution(chain.states(), start);
  const Matrix<Real> ends = absorption(chain);
  Vector<Real> law = Vector<Real>::Zero(chain.size());
  Index c = 0;
  for (const auto& group : closed_classes(chain))
    if (const Real chance = from.dot(ends.col(c++)); chance > 0)
      law(group.states) = chance * detail::class_law(chain, group);
  return law;
}

/// Entry (i, j) is the expected number of visits to j from i, the start included. It is infinite
/// where j is in a closed class that i can reach.
template <RealNumber Real>
[[nodiscard]] Matrix<Real> expected_visits(const Chain<Real>& chain) {
  const Index n = chain.size();
  detail::require_dense_size(n, "the table of expected visits");
  const auto states = detail::members(!detail::recurrent_states(chain));
  const detail::Subchain<Real> transient(chain.matrix(), states);
  Matrix<Real> visits = Matrix<Real>::Zero(n, n);
  visits(states, states) =
      detail::solve_transient(transient, transient.size(), [](Index i, auto* row) { row[i] = 1; });

  const Eigen::SparseMatrix<Real> sources = chain.matrix();
  const detail::StateSet every = detail::StateSet::Constant(n, true);
  for (const auto& group : closed_classes(chain)) {
    detail::StateSet inside = !every;
    inside(group.states) = true;
    const auto starts =
        detail::members(detail::reached_from(inside, detail::Pattern(sources), every));
    visits(starts, group.states).setConstant(std::numeric_limits<Real>::infinity());
  }
  return visits;
}

}  // namespace sojourn
