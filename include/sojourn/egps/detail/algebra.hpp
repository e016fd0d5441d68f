#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/column_products.hpp>
#include <sojourn/core/detail/entries.hpp>
#include <sojourn/core/detail/packet.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/scatter.hpp>

// The search's dense algebra. Each distinct Eigen expression costs every includer compile time, so
// all of it goes through a few kernels on contiguous numbers, which are not inlined.
namespace sojourn::egps::detail {

using sojourn::detail::accumulate_entries;
using sojourn::detail::load_packet;
using Packet = sojourn::detail::Packet<double>;
inline constexpr auto packet_size = static_cast<std::size_t>(sojourn::detail::packet_size<double>);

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

[[nodiscard, gnu::noinline]] inline double dot(Numbers x, Numbers y) {
  return sojourn::detail::dot_entries(x.data(), y.data(), std::ssize(x));
}
[[nodiscard, gnu::noinline]] inline double mean(Numbers x) {
  return sojourn::detail::sum_entries(x.data(), std::ssize(x)) / static_cast<double>(x.size());
}

/// y += factor x + shift.
[[gnu::noinline]] inline void add_to(std::span<double> y, double factor, Numbers x,
                                     double shift = 0.0) {
  const auto update = [=](auto& to, const auto& from) { to += factor * from + shift; };
  sojourn::detail::update_entries(y.data(), std::ssize(y), update, x.data());
}

/// z = factor x y, entry by entry.
inline void multiply(std::span<double> z, double factor, Numbers x, Numbers y) {
  const auto update = [=](auto& to, const auto& a, const auto& b) { to = factor * a * b; };
  sojourn::detail::update_entries(z.data(), std::ssize(z), update, x.data(), y.data());
}

[[nodiscard, gnu::noinline]] inline Vector<> filled(Index size, double value) {
  return Vector<>::Constant(size, value);
}
[[nodiscard]] inline Vector<> zeros(Index size) { return filled(size, 0.0); }
[[nodiscard, gnu::noinline]] inline Matrix<> zeros(Index rows, Index columns) {
  return Matrix<>::Zero(rows, columns);
}

/// factor x + shift.
[[nodiscard, gnu::noinline]] inline Vector<> scaled(double factor, Numbers x, double shift = 0.0) {
  Vector<> y = zeros(std::ssize(x));
  add_to(numbers(y), factor, x, shift);
  return y;
}

[[nodiscard, gnu::noinline]] inline Vector<> gathered(Numbers x, std::span<const Index> chosen) {
  Vector<> part(std::ssize(chosen));
  for (std::size_t k = 0; k < chosen.size(); ++k) part.data()[k] = x[to_size(chosen[k])];
  return part;
}

[[nodiscard]] inline Index nonzeros(Numbers x) {
  return std::ssize(x) - std::count(x.begin(), x.end(), 0.0);
}

/// Whether y is exactly factor x.
[[nodiscard]] inline bool is_multiple(const Vector<>& y, double factor, const Vector<>& x) {
  return y.size() == x.size() && std::equal(y.data(), y.data() + y.size(), x.data(),
                                            [&](double a, double b) { return a == factor * b; });
}

/// The least and the greatest.
[[nodiscard, gnu::noinline]] inline std::pair<double, double> extremes(Numbers x) {
  using sojourn::detail::packet_entry, sojourn::detail::packet_max;
  Packet high = Packet{} + x.front();
  Packet negated_low = -high;
  std::size_t i = 0;
  for (; i + packet_size <= x.size(); i += packet_size) {
    high = packet_max<double>(high, load_packet(&x[i]));
    negated_low = packet_max<double>(negated_low, -load_packet(&x[i]));
  }
  double least = x.front();
  double greatest = least;
  for (Index k = 0; k < to_index(packet_size); ++k) {
    least = std::min(least, -packet_entry<double>(negated_low, k));
    greatest = std::max(greatest, packet_entry<double>(high, k));
  }
  for (const double value : x.subspan(i)) {
    least = std::min(least, value);
    greatest = std::max(greatest, value);
  }
  return {least, greatest};
}

[[nodiscard]] inline double deviation(Numbers x) {
  if (x.empty()) return 0.0;
  const auto [least, greatest] = extremes(x);
  if (!(greatest - least > 1e-150)) return 0.0;
  const auto add = [middle = mean(x)](auto& sum, const auto& a) {
    sum += (a - middle) * (a - middle);
  };
  return std::sqrt(accumulate_entries<double>(std::ssize(x), add, x.data()) /
                   static_cast<double>(x.size()));
}

/// m weights. A column of weight zero is not read, so it may hold missing values.
[[nodiscard, gnu::noinline]] inline Vector<> combination(const Matrix<>& m, Numbers weights) {
  Vector<> sums = zeros(m.rows());
  for (Index j = 0; j < m.cols(); ++j)
    if (weights[to_size(j)] != 0) add_to(numbers(sums), weights[to_size(j)], column(m, j));
  return sums;
}

/// a' x.
[[nodiscard, gnu::noinline]] inline Vector<> inner_products(const Matrix<>& a, Numbers x) {
  Vector<> products(a.cols());
  for (Index j = 0; j < a.cols(); ++j) products[j] = dot(column(a, j), x);
  return products;
}

/// a' b.
[[nodiscard]] inline Matrix<> inner_products(const Matrix<>& a, const Matrix<>& b) {
  return sojourn::detail::column_products(a, b);
}

/// (matrix + ridge I)^-1 for a positive semidefinite matrix,
/// within the columns that are independent.
[[nodiscard, gnu::noinline]] inline Matrix<> ridge_inverse(Matrix<> matrix, double ridge) {
  for (Index j = 0; j < matrix.cols(); ++j) matrix(j, j) += ridge;
  return sojourn::detail::partial_inverse(matrix, sojourn::detail::indices_below(matrix.cols()))
      .matrix;
}

[[nodiscard, gnu::noinline]] inline Vector<> ridge_solve(Matrix<> matrix, double ridge,
                                                         const Vector<>& right) {
  return combination(ridge_inverse(std::move(matrix), ridge), numbers(right));
}

[[nodiscard]] inline double logistic(double x) { return 1 / (1 + std::exp(-x)); }
[[nodiscard]] inline double log_logistic(double x) {
  return std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x)));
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

}  // namespace sojourn::egps::detail
