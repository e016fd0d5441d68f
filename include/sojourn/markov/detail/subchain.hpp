#pragma once
#include <algorithm>
#include <concepts>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>

namespace sojourn::detail {

/// A chain watched only while it stays among some of its states. They are numbered from 0, and
/// every other state has the number `size()`: the leak column.
template <RealNumber Real>
class Subchain {
 public:
  Subchain(const SparseRows<Real>& matrix, std::vector<Index> states)
      : matrix_(matrix), states_(std::move(states)) {
    // Many small classes must not each cost a pass over the whole chain.
    if (16 * size() < matrix.cols()) return;
    place_.setConstant(matrix.cols(), size());
    for (Index i = 0; i < size(); ++i) place_[state(i)] = i;
  }

  [[nodiscard]] Index size() const { return std::ssize(states_); }
  [[nodiscard]] const std::vector<Index>& states() const { return states_; }
  [[nodiscard]] Index state(Index i) const { return states_[to_size(i)]; }

  /// The number of one of the chain's states. `states` are in increasing order.
  [[nodiscard]] Index place(Index state) const {
    if (place_.size() > 0) return place_[state];
    const auto found = std::ranges::lower_bound(states_, state);
    return found != states_.end() && *found == state ? found - states_.begin() : size();
  }

  [[nodiscard]] Index transitions() const {
    Index count = 0;
    for (const Index state : states_) count += std::ssize(Pattern(matrix_)[state]);
    return count;
  }

  /// Calls visit(state, chance) for each transition from member i; `state` is the chain's number.
  template <std::invocable<Index, const Real&> Visit>
  void for_each_exit(Index i, const Visit& visit) const {
    for (typename SparseRows<Real>::InnerIterator cell(matrix_, state(i)); cell; ++cell)
      visit(cell.col(), cell.value());
  }

  /// Writes member i's chances and its leak into a row of zeros.
  template <RealNumber Work>
  void fill(Index i, Work* row) const {
    if (size() == matrix_.cols())
      for_each_exit(i, [&](Index to, const Real& chance) { row[to] = chance; });
    else
      for_each_exit(i, [&](Index to, const Real& chance) { row[place(to)] += chance; });
  }

 private:
  const SparseRows<Real>& matrix_;
  std::vector<Index> states_;
  Array<Index> place_;
};

}  // namespace sojourn::detail
