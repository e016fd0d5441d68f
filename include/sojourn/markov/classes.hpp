#pragma once
#include <vector>

#include <Eigen/SparseCore>

#include <sojourn/core/types.hpp>

namespace sojourn {

template <class Real = double>
using SparseRows = Eigen::SparseMatrix<Real, Eigen::RowMajor>;

/// States that can all reach each other.
struct CommunicatingClass {
  std::vector<Index> states{};  ///< In increasing order.
  bool closed = true;           ///< No edge leaves the class.
  Index period = 0;             ///< The divisor common to all return times; 0 if there are none.
};

}  // namespace sojourn
