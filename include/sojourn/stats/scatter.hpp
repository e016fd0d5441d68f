#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <limits>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>

// Scatter matrices and their inverses, for tests and regressions whose columns may be collinear.
namespace sojourn::detail {

/// 0, 1, .., count - 1.
[[nodiscard]] inline std::vector<Index> indices_below(Index count) {
  std::vector<Index> columns(to_size(count));
  std::iota(columns.begin(), columns.end(), Index{0});
  return columns;
}

/// The sum over rows of weight * row' row, by blocks of rows that stay in the cache.
[[nodiscard]] inline Matrix<> scatter(const Matrix<>& rows, const Vector<>& weights) {
  constexpr Index block = 512;
  Matrix<> sum = Matrix<>::Zero(rows.cols(), rows.cols());
  Vector<> weighted;
  for (Index first = 0; first < rows.rows(); first += block) {
    const Index count = std::min(block, rows.rows() - first);
    for (Index j = 0; j < rows.cols(); ++j) {
      weighted = rows.col(j).segment(first, count).cwiseProduct(weights.segment(first, count));
      for (Index i = 0; i <= j; ++i)
        sum(j, i) = sum(i, j) += weighted.dot(rows.col(i).segment(first, count));
    }
  }
  return sum;
}

/// The same for rows that come one at a time.
class ScatterSum {
 public:
  explicit ScatterSum(Index columns)
      : sum_(Matrix<>::Zero(columns, columns)),
        rows_(Matrix<>::Zero(block, columns)),
        weights_(block) {}

  template <std::invocable<Index> Entry>
  void add(double weight, const Entry& entry) {
    for (Index j = 0; j < rows_.cols(); ++j) rows_(count_, j) = entry(j);
    weights_[count_] = weight;
    if (++count_ == block) total();
  }

  const Matrix<>& total() {
    weights_.tail(block - std::exchange(count_, 0)).setZero();
    return sum_ += scatter(rows_, weights_);
  }

 private:
  static constexpr Index block = 264;  // no power of two, which would crowd the cache

  Matrix<> sum_;
  Matrix<> rows_;
  Vector<> weights_;
  Index count_ = 0;
};

struct Standardisation {
  Vector<> centre{};
  Vector<> scale{};
};

/// Gives each column mean 0 and mean square 1, in place. A constant one becomes exactly 0.
inline Standardisation standardise(Matrix<>& rows) {
  Standardisation map{.centre = Vector<>::Zero(rows.cols()), .scale = Vector<>::Ones(rows.cols())};
  for (Index j = 0; j < rows.cols() && rows.rows() > 0; ++j) {
    const std::span column(&rows(0, j), to_size(rows.rows()));
    const double first = column.front();
    const auto farther = [](double a, double b) { return std::max(a, b); };
    const double reach = std::transform_reduce(column.begin(), column.end(), 0.0, farther,
                                               [&](double x) { return std::abs(x - first); });
    const auto count = static_cast<double>(rows.rows());
    const double centre = map.centre[j] =
        reach > 0 ? std::reduce(column.begin(), column.end()) / count : first;
    const double unit =
        std::max(reach, std::numeric_limits<double>::min());  // so that no square overflows
    const auto square = [centre, over = 1 / unit](double x) {
      return std::pow((x - centre) * over, 2);
    };
    if (reach > 0)
      map.scale[j] = unit * std::sqrt(std::transform_reduce(column.begin(), column.end(), 0.0,
                                                            std::plus(), square) /
                                      count);
    const double over = 1 / map.scale[j];
    for (double& x : column) x = (x - centre) * over;
  }
  return map;
}

/// The inverse of a symmetric matrix within some of its columns, and zero outside them.
struct PartialInverse {
  Matrix<> matrix{};
  std::vector<Index> columns{};

  [[nodiscard]] Index rank() const { return std::ssize(columns); }
  [[nodiscard]] Vector<> times(const Vector<>& v) const { return matrix * v; }
  [[nodiscard]] double quadratic_form(const Vector<>& v) const { return v.dot(times(v)); }
};

/// Inverts a positive semidefinite matrix within `columns` by the sweep operator (Goodnight, 1979).
/// It takes them in the order given, which a pivoted decomposition would not, and skips each that
/// the earlier ones explain, or whose pivot is no more than the `noise` in the entries.
[[nodiscard]] inline PartialInverse partial_inverse(const Matrix<>& symmetric,
                                                    const std::vector<Index>& columns,
                                                    double noise = 0.0) {
  constexpr double unexplained_share = 1e-11;
  PartialInverse inverse{.matrix = Matrix<>::Zero(symmetric.rows(), symmetric.cols())};
  Matrix<> swept = symmetric;
  Vector<> column;
  for (const Index k : columns) {
    const double pivot = swept(k, k);
    if (!(pivot > unexplained_share * std::abs(symmetric(k, k)) + noise)) continue;
    column = swept.col(k);
    for (Index j = 0; j < swept.cols(); ++j) swept.col(j) -= column * (column[j] / pivot);
    for (Index j = 0; j < swept.cols(); ++j) swept(j, k) = swept(k, j) = column[j] / pivot;
    swept(k, k) = -1 / pivot;
    inverse.columns.push_back(k);
  }
  for (const Index j : inverse.columns)
    for (const Index i : inverse.columns) inverse.matrix(i, j) = -swept(i, j);
  return inverse;
}

}  // namespace sojourn::detail
