#pragma once
#include <concepts>

// State elimination without subtraction (Grassmann, Taksar and Heyman, 1985).
//
// A graph has weights W, and node k has the leak 1 - sum_j W(k, j), which the caller knows without
// subtracting. To remove k, each edge into it is shared out among k's exits, the leak included, in
// the proportions W(k, j) / (1 - W(k, k)). That divisor, the pivot, is also the sum of the exits,
// so loops are never read and positive weights never cancel.
//
// The result is I - W = (D - L)(I - U), with the pivots in D, the shares in U, and in L the edges
// that were shared out. `SparseElimination` and `DenseElimination` differ in how they add them up.

namespace sojourn {

/// What an edge may weigh: a real or complex number, a truncated series, or a batch of those.
template <class T>
concept Weight = std::copyable<T> && requires(const T& a) {
  T(0);
  T(1);
  T(a + a * a / a);
};

}  // namespace sojourn
