#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/sequences.hpp>

namespace sojourn::detail {

/// The likelihood of a chain's matrix, given visits some of which are several steps apart.
///
/// Q is the matrix with zeros in the rows of the dated absorbing states, so that a walk counts in
/// such a state only on the step that enters it. A pair of visits k steps apart then has the
/// probability Q^k(i, j), summed over the other states j if the second visit says only "alive":
///
///   log L = sum of n(i, j, k) log Q^k(i, j).
class GapLikelihood {
 public:
  struct Evaluation {
    double value = 0;
    Matrix<> gradient;  ///< G = d log L / d Q. Q(i, j) G(i, j) is the expected count of that move.
  };

  /// `gaps` are in order of length.
  GapLikelihood(const SparseRows<>& counts, const std::vector<VisitPairs>& gaps, StateSet absorbing,
                const StateSet& dated)
      : absorbing_(std::move(absorbing)), alive_((!dated).cast<double>()) {
    for (const Index i : members(!absorbing_))
      for (SparseRows<>::InnerIterator cell(counts, i); cell; ++cell)
        pairs_.push_back({i, cell.col(), 1, cell.value()});
    pairs_.append_range(gaps);
  }

  [[nodiscard]] Index size() const { return absorbing_.size(); }
  [[nodiscard]] Index longest() const { return pairs_.back().steps; }
  [[nodiscard]] const std::vector<VisitPairs>& pairs() const { return pairs_; }
  [[nodiscard]] const StateSet& absorbing() const { return absorbing_; }

  /// The products in one evaluation.
  [[nodiscard]] double cost() const {
    return 3 * static_cast<double>(longest()) * std::pow(static_cast<double>(size()), 3);
  }

  /// The matrix whose rows are in the proportions of `weights`, but for the absorbing states.
  [[nodiscard]] Matrix<> normalised(const Matrix<>& weights) const {
    Matrix<> p = weights.array().colwise() / weights.rowwise().sum().array();
    for (const Index i : members(absorbing_)) p.row(i) = Vector<>::Unit(size(), i);
    return p;
  }

  /// With W_k(i, j) = n(i, j, k) / Q^k(i, j), the derivative by Q^k = Q^(k-1) Q is
  /// B_k = W_k + B_(k+1) Q', and G = sum over k of (Q^(k-1))' B_k.
  [[nodiscard]] Evaluation operator()(const Matrix<>& p) const {
    const Matrix<> q = alive_.asDiagonal() * p;
    std::vector<Matrix<>> powers{Matrix<>::Identity(size(), size()), q};
    while (std::ssize(powers) <= longest()) {
      Matrix<> next = powers.back() * q;
      powers.push_back(std::move(next));
    }

    Evaluation result{.gradient = Matrix<>::Zero(size(), size())};
    Matrix<> adjoint = result.gradient;
    auto pair = pairs_.rbegin();
    for (Index k = longest(); k >= 1; --k) {
      for (; pair != pairs_.rend() && pair->steps == k; ++pair) {
        const auto row = powers[to_size(k)].row(pair->from);
        const double probability = pair->to >= 0 ? row[pair->to] : row.dot(alive_);
        result.value += pair->count * std::log(probability);
        if (pair->to >= 0)
          adjoint(pair->from, pair->to) += pair->count / probability;
        else
          adjoint.row(pair->from) += pair->count / probability * alive_.transpose();
      }
      result.gradient.noalias() += powers[to_size(k - 1)].transpose() * adjoint;
      if (k > 1) adjoint = adjoint * q.transpose();
    }
    for (const Index i : members(absorbing_)) result.gradient.row(i).setZero();
    return result;
  }

 private:
  std::vector<VisitPairs> pairs_;
  StateSet absorbing_;
  Vector<> alive_;  ///< 0 for a dated absorbing state, and else 1.
};

}  // namespace sojourn::detail
