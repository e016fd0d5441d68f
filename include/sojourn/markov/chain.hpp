#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <Eigen/SparseCore>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/markov/classes.hpp>
#include <sojourn/markov/detail/class_finder.hpp>
#include <sojourn/markov/detail/state_sets.hpp>

namespace sojourn {

/// The limit on work that needs a full matrix of states by states.
inline constexpr Index most_dense_states = 10'000;

namespace detail {

inline void require_dense_size(Index states, std::string_view work) {
  require<LimitError>(states <= most_dense_states, work, " is limited to ", most_dense_states,
                      " states, and there are ", states);
}

}  // namespace detail

struct ChainOptions {
  bool rescale = false;  ///< Divide each row by its sum, even if that misses 1 by more than 1e-6.
  /// Says where a row came from, such as "matrix.csv, line 3", to begin a message about it.
  std::function<std::string(Index)> place{};
};

/// A Markov chain in discrete time, on named states. Entry (i, j) is the chance of going from i to
/// j. Only the nonzero entries are stored, and each analysis picks dense or sparse arithmetic.
template <RealNumber Real = double>
class Chain {
 public:
  template <class Dense>
  Chain(Labels states, const Eigen::MatrixBase<Dense>& matrix, const ChainOptions& options = {})
      : states_(std::move(states)) {
    check_shape(matrix.rows(), matrix.cols());
    const auto& values = matrix.eval();
    matrix_.resize(size(), size());
    const Index entries = (values.array() != typename Dense::Scalar(0)).count();
    require<LimitError>(entries < std::numeric_limits<int>::max(),
                        "a chain is limited to 2^31 transitions");
    matrix_.resizeNonZeros(entries + 1);
    int stored = 0;
    for (int i = 0; i < size(); ++i) {
      for (int j = 0; j < size(); ++j) {  // without a branch: a zero is written over by the next
        matrix_.innerIndexPtr()[stored] = j;
        matrix_.valuePtr()[stored] = Real(values(i, j));
        stored += values(i, j) != 0 ? 1 : 0;
      }
      matrix_.outerIndexPtr()[i + 1] = stored;
    }
    matrix_.resizeNonZeros(entries);
    complete(options);
  }

  template <class Sparse>
  Chain(Labels states, const Eigen::SparseMatrixBase<Sparse>& matrix,
        const ChainOptions& options = {})
      : states_(std::move(states)), matrix_(matrix.derived().template cast<Real>()) {
    check_shape(matrix.rows(), matrix.cols());
    complete(options);
  }

  [[nodiscard]] const Labels& states() const { return states_; }
  [[nodiscard]] Index size() const { return states_.size(); }
  [[nodiscard]] const SparseRows<Real>& matrix() const { return matrix_; }
  [[nodiscard]] Matrix<Real> dense() const {
    detail::require_dense_size(size(), "a dense matrix");
    return matrix_.toDense();
  }

  [[nodiscard]] Real operator()(std::string_view from, std::string_view to) const {
    return matrix_.coeff(states_.index(from), states_.index(to));
  }

  /// The communicating classes, in the order of their first states.
  [[nodiscard]] const std::vector<CommunicatingClass>& classes() const { return classes_; }

 private:
  void check_shape(Index rows, Index columns) const {
    require(size() > 0, "a chain needs at least one state");
    require(rows == size() && columns == size(), "a chain of ", size(), " states needs a ", size(),
            " x ", size(), " matrix, not ", rows, " x ", columns);
  }

  void complete(const ChainOptions& options) {
    using std::abs;
    matrix_.makeCompressed();
    bool has_zeros = false;
    for (Index i = 0; i < size(); ++i) {
      const int start = matrix_.outerIndexPtr()[i];
      const Index length = matrix_.outerIndexPtr()[i + 1] - start;
      Eigen::Map<Vector<Real>> row(matrix_.valuePtr() + start, length);
      const auto is_plain = [](const Real& chance) {
        return chance > 0 && chance <= std::numeric_limits<Real>::max();
      };
      if (!std::ranges::all_of(row, is_plain)) {
        check_cells(i, options);
        has_zeros = true;
      }
      const Real sum = row.sum();
      if (sum == 0)
        refuse(name_row(i, options), " is all zeros; an absorbing state has a 1 on the diagonal",
               rates_hint());
      if (!(sum < std::numeric_limits<Real>::max()) ||
          (!options.rescale && abs(sum - 1) > Real(1e-6 + 1e-12) && !is_rounded(i, sum)))
        refuse(name_row(i, options), " sums to ", sum, ", not 1; ",
               is_transposed() ? "the columns do, so transpose the matrix"
                               : "a miss of more than 1e-6 is only rescaled on request (rescale)",
               rates_hint());
      // A row that is right to rounding is left alone, so that a saved chain loads exactly.
      if (abs(sum - 1) > Real(length + 1) * std::numeric_limits<Real>::epsilon()) row /= sum;
    }
    if (has_zeros) matrix_.prune([](Index, Index, const Real& value) { return value != 0; });
    classes_ = detail::ClassFinder(detail::Pattern(matrix_)).classes();
  }

  /// Whether row i was printed to six digits or decimals, and misses 1 by no more than that causes.
  [[nodiscard]] bool is_rounded(Index i, const Real& sum) const {
    double slack = 1e-12;
    for (typename SparseRows<Real>::InnerIterator cell(matrix_, i); cell; ++cell) {
      const auto value = static_cast<double>(cell.value());
      if (value == 0) continue;
      const auto is_multiple = [&](double unit) {
        return std::abs(std::remainder(value, unit)) <= 1e-12 * value;
      };
      const double sixth_digit = std::pow(10.0, std::floor(std::log10(value)) - 5);
      if (!is_multiple(sixth_digit)) return false;
      slack += (is_multiple(1e-6) ? 1e-6 : sixth_digit) / 2;
    }
    return std::abs(static_cast<double>(sum) - 1) <= slack;
  }

  void check_cells(Index i, const ChainOptions& options) {
    for (typename SparseRows<Real>::InnerIterator cell(matrix_, i); cell; ++cell) {
      Real& value = cell.valueRef();
      // A diagonal that was computed as 1 less the rest may round to just below 0.
      if (cell.col() == i && value < 0 && value > Real(-1e-15)) value = 0;
      if (!(value >= 0 && value < std::numeric_limits<Real>::infinity()))
        refuse(name_row(i, options), ", column '", states_[cell.col()], "' holds ", value,
               ", which is not a probability",
               cell.col() == i && value < 0 && matrix_.row(i).sum() < -value / 100
                   ? "; this looks like a matrix of rates, which makes a chain in continuous time "
                     "(ContinuousChain, or --rates)"
                   : "");
    }
  }

  [[nodiscard]] std::string name_row(Index i, const ChainOptions& options) const {
    return (options.place ? options.place(i) + ": row '" : "row '") + states_[i] + "'";
  }

  [[nodiscard]] const char* rates_hint() const {
    for (Index i = 0; i < size(); ++i)
      if (matrix_.coeff(i, i) > 0) return "";
    return ". If the entries are rates, the chain is in continuous time (ContinuousChain, or "
           "--rates)";
  }

  [[nodiscard]] bool is_transposed() const {
    const Vector<Real> sums = matrix_.transpose() * Vector<Real>::Ones(size());
    return ((sums.array() - Real(1)).abs() < Real(1e-6)).all();
  }

  Labels states_;
  SparseRows<Real> matrix_;
  std::vector<CommunicatingClass> classes_;
};

template <class Source, class... Options>
Chain(Labels, const Source&, const Options&...) -> Chain<typename Source::Scalar>;

/// The distribution that is certain of one state.
template <RealNumber Real>
[[nodiscard]] Vector<Real> point_mass(const Chain<Real>& chain, std::string_view state) {
  return Vector<Real>::Unit(chain.size(), chain.states().index(state));
}

/// A vector in the order of the chain's states, from values given by name. The others are 0.
template <RealNumber Real>
[[nodiscard]] Vector<Real> by_state(
    const Chain<Real>& chain,
    const std::type_identity_t<std::vector<std::pair<std::string, Real>>>& values) {
  Vector<Real> result = Vector<Real>::Zero(chain.size());
  for (Labels given; const auto& [name, value] : values) {
    require(!given.find(name), "the state '", name, "' is given twice");
    given.add(name);
    result[chain.states().index(name)] = value;
  }
  return result;
}

/// The classes that cannot be left. Stationary laws and absorption follow this order.
template <RealNumber Real>
[[nodiscard]] std::vector<CommunicatingClass> closed_classes(const Chain<Real>& chain) {
  std::vector<CommunicatingClass> closed = chain.classes();
  std::erase_if(closed, [](const CommunicatingClass& group) { return !group.closed; });
  return closed;
}

namespace detail {

template <RealNumber Real>
[[nodiscard]] StateSet recurrent_states(const Chain<Real>& chain) {
  StateSet set(chain.size());
  for (const auto& group : chain.classes())
    for (const Index state : group.states) set[state] = group.closed;
  return set;
}

[[nodiscard]] inline StateSet named_states(const Labels& states,
                                           const std::vector<std::string>& names) {
  StateSet set = StateSet::Constant(states.size(), false);
  for (const auto& name : names) set[states.index(name)] = true;
  return set;
}

/// `weights` divided by their sum, which must be 1 to within 1e-6.
template <RealNumber Real>
[[nodiscard]] Vector<Real> checked_distribution(const Labels& states, const Vector<Real>& weights) {
  using std::abs;
  require(weights.size() == states.size(), "the starting distribution has ", weights.size(),
          " entries, for ", states.size(), " states");
  for (Index i = 0; i < states.size(); ++i)
    require(weights[i] >= 0, "the starting chance of '", states[i], "' is ", weights[i]);
  const Real sum = weights.sum();
  require(abs(sum - 1) <= Real(1e-6), "the starting distribution sums to ", sum, ", not 1");
  return weights / sum;
}

}  // namespace detail
}  // namespace sojourn
