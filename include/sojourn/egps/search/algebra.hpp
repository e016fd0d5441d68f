#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/stats/scatter.hpp>

// The search's dense algebra. Each distinct Eigen expression costs every includer compile time, so
// all of it goes through a few kernels on contiguous numbers.
namespace sojourn::egps::detail {

using Numbers = std::span<const double>;

[[nodiscard]] inline Numbers numbers(const Vector<>& v) { return {v.data(), to_size(v.size())}; }
[[nodiscard]] inline std::span<double> numbers(Vector<>& v) {
  return {v.data(), to_size(v.size())};
}

[[nodiscard]] inline Numbers column(const Matrix<>& m, Index j) {
  return {m.data() + j * m.rows(), to_size(m.rows())};
}
[[nodiscard]] inline std::span<double> column(Matrix<>& m, Index j) {
  return {m.data() + j * m.rows(), to_size(m.rows())};
}

[[nodiscard]] inline Eigen::Map<const Array<>> mapped(Numbers x) {
  return {x.data(), std::ssize(x)};
}

[[nodiscard]] inline double dot(Numbers x, Numbers y) { return (mapped(x) * mapped(y)).sum(); }
[[nodiscard]] inline double mean(Numbers x) { return mapped(x).mean(); }

/// y += factor x + shift.
inline void add_to(std::span<double> y, double factor, Numbers x, double shift = 0.0) {
  Eigen::Map<Array<>>(y.data(), std::ssize(y)) += factor * mapped(x) + shift;
}

[[nodiscard]] inline Vector<> zeros(Index size) { return Vector<>::Zero(size); }
[[nodiscard]] inline Matrix<> zeros(Index rows, Index columns) {
  return Matrix<>::Zero(rows, columns);
}

/// factor x + shift.
[[nodiscard]] inline Vector<> scaled(double factor, Numbers x, double shift = 0.0) {
  Vector<> y = zeros(std::ssize(x));
  add_to(numbers(y), factor, x, shift);
  return y;
}

[[nodiscard]] inline Vector<> gathered(Numbers x, std::span<const Index> chosen) {
  Vector<> part(std::ssize(chosen));
  for (std::size_t k = 0; k < chosen.size(); ++k) part.data()[k] = x[to_size(chosen[k])];
  return part;
}

[[nodiscard]] inline Index nonzeros(Numbers x) {
  return std::ssize(x) - std::ranges::count(x, 0.0);
}

/// Whether y is exactly factor x.
[[nodiscard]] inline bool is_multiple(const Vector<>& y, double factor, const Vector<>& x) {
  return std::ranges::equal(numbers(y), numbers(x),
                            [&](double a, double b) { return a == factor * b; });
}

/// The least and the greatest.
[[nodiscard]] inline std::pair<double, double> extremes(Numbers x) {
  return {mapped(x).minCoeff(), mapped(x).maxCoeff()};
}

[[nodiscard]] inline double deviation(Numbers x) {
  if (x.empty()) return 0.0;
  const auto [least, greatest] = extremes(x);
  if (!(greatest - least > 1e-150)) return 0.0;
  return std::sqrt((mapped(x) - mean(x)).square().mean());
}

/// m weights. A column of weight zero is not read, so it may hold missing values.
[[nodiscard]] inline Vector<> combination(const Matrix<>& m, Numbers weights) {
  Vector<> sums = zeros(m.rows());
  for (Index j = 0; j < m.cols(); ++j)
    if (weights[to_size(j)] != 0) add_to(numbers(sums), weights[to_size(j)], column(m, j));
  return sums;
}

/// a' x.
[[nodiscard]] inline Vector<> inner_products(const Matrix<>& a, Numbers x) {
  Vector<> products(a.cols());
  for (Index j = 0; j < a.cols(); ++j) products[j] = dot(column(a, j), x);
  return products;
}

/// a' b, by blocks of rows that stay in the cache.
[[nodiscard]] inline Matrix<> inner_products(const Matrix<>& a, const Matrix<>& b) {
  constexpr std::size_t block = 256;
  const bool symmetric = &a == &b;
  Matrix<> products = zeros(a.cols(), b.cols());
  for (std::size_t first = 0; first < to_size(a.rows()); first += block) {
    const std::size_t count = std::min(block, to_size(a.rows()) - first);
    for (Index i = 0; i < a.cols(); ++i) {
      for (Index j = 0; j < (symmetric ? i + 1 : b.cols()); ++j) {
        products(i, j) +=
            dot(column(a, i).subspan(first, count), column(b, j).subspan(first, count));
        if (symmetric) products(j, i) = products(i, j);
      }
    }
  }
  return products;
}

/// (matrix + ridge I)^-1 for a positive semidefinite matrix, within the columns that are
/// independent.
[[nodiscard]] inline Matrix<> ridge_inverse(Matrix<> matrix, double ridge) {
  for (Index j = 0; j < matrix.cols(); ++j) matrix(j, j) += ridge;
  return sojourn::detail::partial_inverse(matrix, sojourn::detail::indices_below(matrix.cols()))
      .matrix;
}

[[nodiscard]] inline Vector<> ridge_solve(Matrix<> matrix, double ridge, const Vector<>& right) {
  return combination(ridge_inverse(std::move(matrix), ridge), numbers(right));
}

[[nodiscard]] inline double trace(const Matrix<>& m) {
  double sum = 0.0;
  for (Index j = 0; j < m.cols(); ++j) sum += m(j, j);
  return sum;
}

/// Subtracts each column's mean, and returns the means.
inline Vector<> centre(Matrix<>& m) {
  Vector<> means(m.cols());
  for (Index j = 0; j < m.cols(); ++j) {
    means[j] = mean(column(m, j));
    add_to(column(m, j), 0.0, column(m, j), -means[j]);
  }
  return means;
}

/// Values with their places. The search sorts nothing else.
using Ranking = std::vector<std::pair<double, Index>>;

inline void rank(Ranking& items) { std::sort(items.begin(), items.end()); }

[[nodiscard]] inline std::vector<Index> places(const Ranking& items) {
  std::vector<Index> order(items.size());
  for (std::size_t k = 0; k < items.size(); ++k) order[k] = items[k].second;
  return order;
}

/// The places of the entries from least to greatest, with ties as they stand.
[[nodiscard]] inline std::vector<Index> ascending(Numbers x) {
  Ranking items;
  for (const double value : x) items.emplace_back(value, std::ssize(items));
  rank(items);
  return places(items);
}

/// The places of the `count` entries of greatest size, the greatest first.
[[nodiscard]] inline std::vector<Index> largest_entries(Numbers x, Index count) {
  Ranking best;
  double floor = -1.0;
  const auto trim = [&] {
    rank(best);
    if (std::ssize(best) <= count) return;
    floor = -best[to_size(count)].first;
    best.erase(best.begin() + count, best.end());
  };
  for (Index j = 0; j < std::ssize(x); ++j) {
    if (std::abs(x[to_size(j)]) > floor) best.emplace_back(-std::abs(x[to_size(j)]), j);
    if (std::ssize(best) > 2 * count) trim();
  }
  trim();
  return places(best);
}

}  // namespace sojourn::egps::detail
