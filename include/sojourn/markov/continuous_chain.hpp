#pragma once
#include <cmath>
#include <limits>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <Eigen/SparseCore>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/markov/chain.hpp>

namespace sojourn {

/// A Markov chain in continuous time, on named states. Entry (i, j) of its matrix Q is the rate of
/// moving from i to j. The diagonal is minus the rest of its row, or else is 0 in every row. With
/// `rescale` it is not checked.
template <RealNumber Real = double>
class ContinuousChain {
 public:
  template <class Dense>
  ContinuousChain(Labels states, const Eigen::MatrixBase<Dense>& rates,
                  const ChainOptions& options = {})
      : ContinuousChain(std::move(states), nonzeros(rates.template cast<Real>()), options) {}

  template <class Sparse>
  ContinuousChain(Labels states, const Eigen::SparseMatrixBase<Sparse>& rates,
                  const ChainOptions& options = {})
      : rates_(off_diagonal(states, rates.derived().template cast<Real>(), options)),
        leaving_(rates_ * Vector<Real>::Ones(rates_.cols())),
        pace_(power_of_two_above(leaving_.maxCoeff())),
        uniformised_(std::move(states), steps()) {}

  [[nodiscard]] const Labels& states() const { return uniformised_.states(); }
  [[nodiscard]] Index size() const { return states().size(); }
  /// Q without its diagonal.
  [[nodiscard]] const SparseRows<Real>& rates() const { return rates_; }
  /// The rate of leaving each state, which is 1 over the mean stay.
  [[nodiscard]] const Vector<Real>& leaving() const { return leaving_; }
  /// Q.
  [[nodiscard]] Matrix<Real> dense() const {
    detail::require_dense_size(size(), "a dense matrix");
    Matrix<Real> q = rates_.toDense();
    q.diagonal() -= leaving_;
    return q;
  }

  [[nodiscard]] Real operator()(std::string_view from, std::string_view to) const {
    const Index i = states().index(from), j = states().index(to);
    return i == j ? Real(-leaving_[i]) : rates_.coeff(i, j);
  }

  [[nodiscard]] const std::vector<CommunicatingClass>& classes() const {
    return uniformised_.classes();
  }

  /// I + Q / pace. This chain is that one, with steps at the times of a Poisson process.
  [[nodiscard]] const Chain<Real>& uniformised() const { return uniformised_; }
  /// The rate of that process. It is a power of two, which scales without rounding.
  [[nodiscard]] const Real& pace() const { return pace_; }

 private:
  using Cell = typename SparseRows<Real>::InnerIterator;

  [[nodiscard]] static SparseRows<Real> nonzeros(const Matrix<Real>& dense) {
    std::vector<Eigen::Triplet<Real, Index>> cells;
    for (Index j = 0; j < dense.cols(); ++j)
      for (Index i = 0; i < dense.rows(); ++i)
        if (dense(i, j) != 0) cells.emplace_back(i, j, dense(i, j));
    SparseRows<Real> sparse(dense.rows(), dense.cols());
    sparse.setFromTriplets(cells.begin(), cells.end());
    return sparse;
  }

  [[nodiscard]] static const char* why_no_rate(bool is_on_diagonal) {
    return is_on_diagonal
               ? ", but the diagonal of a matrix of rates is negative or 0; if the entries "
                 "are probabilities, the chain is in steps (Chain, or no --rates)"
               : ", which is not a rate";
  }

  [[nodiscard]] static SparseRows<Real> off_diagonal(const Labels& states, SparseRows<Real> q,
                                                     const ChainOptions& options) {
    using std::abs;
    const Index n = states.size();
    require(n > 0, "a chain needs at least one state");
    require(q.rows() == n && q.cols() == n, "a chain of ", n, " states needs a ", n, " x ", n,
            " matrix, not ", q.rows(), " x ", q.cols());
    const auto row = [&](Index i) {
      return (options.place ? options.place(i) + ": row '" : "row '") + states[i] + "'";
    };
    Array<Real> diagonal = Array<Real>::Zero(n), out = diagonal, in = diagonal;
    for (Index i = 0; i < n; ++i)
      for (Cell cell(q, i); cell; ++cell) {
        const Real& rate = cell.value();
        const bool own = cell.col() == i;
        const bool is_finite = abs(rate) < std::numeric_limits<Real>::max() / Real(4 * n);
        if (!is_finite || (own ? rate > 0 : rate < 0))
          refuse(row(i), ", column '", states[cell.col()], "' holds ", rate, why_no_rate(own));
        (own ? diagonal : out)[i] += rate;
        if (!own) in[cell.col()] += rate;
      }
    const Real rounding = Real(1e-5);  // what printing six digits can cause
    const auto balances = [&](const Array<Real>& sums, Index i) {
      return abs(sums[i] + diagonal[i]) <= rounding * sums[i];
    };
    const bool is_checked = !options.rescale && (diagonal != Real(0)).any();
    for (Index i = 0; i < n && is_checked; ++i)
      if (!balances(out, i))
        refuse(row(i), " sums to ", Real(out[i] + diagonal[i]), ", not 0; ",
               ((in + diagonal).abs() <= rounding * in).all()
                   ? "the columns do, so transpose the matrix"
                   : "the diagonal is only put right on request (rescale)");
    q.prune([](Index i, Index j, const Real& rate) { return i != j && rate != 0; });
    return q;
  }

  [[nodiscard]] static Real power_of_two_above(const Real& rate) {
    using std::frexp, std::ldexp;
    int exponent = 0;
    frexp(rate, &exponent);
    return ldexp(Real(1), exponent);
  }

  [[nodiscard]] SparseRows<Real> steps() const {
    std::vector<Eigen::Triplet<Real, Index>> cells;
    for (Index i = 0; i < rates_.rows(); ++i) {
      cells.emplace_back(i, i, 1 - leaving_[i] / pace_);
      for (Cell cell(rates_, i); cell; ++cell) {
        cells.emplace_back(i, cell.col(), cell.value() / pace_);
        require<LimitError>(cells.back().value() > Real(1e-200),
                            "a chain's rates may differ by a factor of at most 1e200");
      }
    }
    SparseRows<Real> p(rates_.rows(), rates_.cols());
    p.setFromTriplets(cells.begin(), cells.end());
    return p;
  }

  SparseRows<Real> rates_;
  Vector<Real> leaving_;
  Real pace_;
  Chain<Real> uniformised_;
};

template <class Source, class... Options>
ContinuousChain(Labels, const Source&, const Options&...)
    -> ContinuousChain<typename Source::Scalar>;

/// The distribution that is certain of one state.
template <RealNumber Real>
[[nodiscard]] Vector<Real> point_mass(const ContinuousChain<Real>& chain, std::string_view state) {
  return point_mass(chain.uniformised(), state);
}

}  // namespace sojourn
