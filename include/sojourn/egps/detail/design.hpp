#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/samples.hpp>

namespace sojourn::egps::detail {

/// The tally of the usable rows, which must hold both types.
[[nodiscard]] inline Tally usable_tally(const Samples& samples) {
  Tally tally;
  for (Index row = 0; row < samples.size(); ++row)
    if (samples.is_usable(row)) tally.add(samples.status(row));
  if (tally.negatives > 0 && tally.positives > 0) return tally;
  const Omissions left_out = omissions(samples);
  refuse("learning states needs rows of both types, but those with a status and every measure are ",
         tally.positives, " '+' and ", tally.negatives, " '-'",
         left_out.missing.empty() ? ""
                                  : text("; '", left_out.missing.front().first, "' is missing in ",
                                         left_out.missing.front().second, " rows"));
}

/// All that the search needs of the usable rows but their status, so that permutations share it.
/// It refers to the samples, which must outlive it.
class Design {
 public:
  static constexpr Index folds = 10;

  Design(const Samples& samples, std::uint64_t seed) : samples_(&samples) {
    if (usable_tally(samples).rows() < samples.size())
      samples_ = &usable_.emplace(select_rows(samples, usable_rows(samples)));
    standardise();
    x_log_x_.assign(to_size(rows() + 1), 0.0);
    for (std::size_t k = 1; k < x_log_x_.size(); ++k)
      x_log_x_[k] = static_cast<double>(k) * std::log(k);
    if (!is_wide()) return;

    std::vector<Index> order = indices_below(samples_->subjects());
    Random(seed, 0).shuffle(order);
    for (Index row = 0; row < rows(); ++row)
      fold_.push_back(order[to_size(samples_->subject(row))] % folds);
    transposed_ = zeros(measures(), rows());
    for (Index j = 0; j < measures(); ++j)
      for (Index i = 0; i < rows(); ++i) transposed_(j, i) = standard_(i, j);
    if (rows() > std::min<Index>(2 * measures(), 1000)) return;
    kernel_ = inner_products(transposed_, transposed_);
    transposed_ = Matrix<>();
  }
  Design(const Design&) = delete;
  Design& operator=(const Design&) = delete;

  [[nodiscard]] const Samples& samples() const { return *samples_; }
  [[nodiscard]] Index rows() const { return standard_.rows(); }
  [[nodiscard]] std::span<const double> x_log_x() const { return x_log_x_; }

  /// The standard deviation of every measure.
  [[nodiscard]] const Vector<>& scales() const { return scales_; }

  /// Z: the measures that vary, with mean 0 and variance 1. The search's columns are these.
  [[nodiscard]] const Matrix<>& standard() const { return standard_; }
  [[nodiscard]] Index measures() const { return standard_.cols(); }

  /// Whether a face in all the measures would fit noise, or take too long to search for.
  [[nodiscard]] bool is_wide() const {
    return measures() > 64 || (measures() > 8 && 10 * measures() > rows());
  }

  /// Of a wide table: a row's fold, which it shares with its subject's other rows.
  [[nodiscard]] Index fold(Index row) const { return fold_[to_size(row)]; }

  /// Of a wide table: Z Z' vectors.
  [[nodiscard]] Matrix<> kernel_times(const Matrix<>& vectors) const {
    return kernel_.size() > 0 ? inner_products(kernel_, vectors)
                              : inner_products(transposed_, inner_products(standard_, vectors));
  }

  /// The normal, in the measures' own units, of weights on some columns of Z. The measure that
  /// weighs most gets 1 or -1.
  [[nodiscard]] Vector<> normal(std::span<const Index> columns, const Vector<>& weights) const {
    const Index lead = largest_entries(numbers(weights), 1).front();
    const double unit = std::abs(weights[lead]);
    const double lead_scale = scales_[varying_[to_size(columns[to_size(lead)])]];
    Vector<> result = zeros(scales_.size());
    for (Index k = 0; const Index place : columns) {
      const Index j = varying_[to_size(place)];
      result[j] = weights[k++] / unit * (lead_scale / scales_[j]);
    }
    return result;
  }

  /// What weights on all columns of Z come to for each unit of each measure.
  [[nodiscard]] Vector<> slopes(Numbers weights) const {
    Vector<> result = zeros(scales_.size());
    for (std::size_t k = 0; const Index j : varying_) result[j] = weights[k++] / scales_[j];
    return result;
  }

  /// The weights on all columns of Z that a normal stands for.
  [[nodiscard]] Vector<> weights(const Vector<>& normal) const {
    Vector<> result(measures());
    for (Index k = 0; const Index j : varying_) result[k++] = normal[j] * scales_[j];
    return result;
  }

 private:
  void standardise() {
    const Matrix<>& values = samples_->values();
    scales_.resize(values.cols());
    for (Index j = 0; j < values.cols(); ++j) scales_[j] = deviation(column(values, j));
    varying_ = indices_where(values.cols(), [&](Index j) { return scales_[j] > 0; });
    standard_ = zeros(values.rows(), std::ssize(varying_));
    for (Index k = 0; const Index j : varying_)
      add_to(column(standard_, k++), 1 / scales_[j], column(values, j));
    centre(standard_);
  }

  std::optional<Samples> usable_;
  const Samples* samples_;
  std::vector<Index> varying_;
  Vector<> scales_;
  Matrix<> standard_;
  std::vector<double> x_log_x_;
  std::vector<Index> fold_;
  Matrix<> transposed_;
  Matrix<> kernel_;
};

/// The columns of a wide table whose value, or square, goes most with the signs of these rows.
[[nodiscard]] inline std::vector<Index> screened_columns(const Design& design,
                                                         std::span<const Index> rows,
                                                         Numbers signs) {
  constexpr Index by_value = 20;
  constexpr Index by_square = 4;
  if (design.measures() <= by_value + by_square) return indices_below(design.measures());
  Vector<> response = zeros(design.rows());
  const double middle = mean(signs);
  for (std::size_t k = 0; k < rows.size(); ++k) response[rows[k]] = signs[k] - middle;

  Vector<> linear(design.measures());
  Vector<> quadratic(design.measures());
  for (Index j = 0; j < design.measures(); ++j) {
    const Numbers values = column(design.standard(), j);
    linear[j] = dot(values, numbers(response));
    quadratic[j] = accumulate_entries<double>(
        design.rows(), [](auto& sum, const auto& x, const auto& y) { sum += x * x * y; },
        values.data(), response.data());
  }
  std::vector<Index> columns = largest_entries(numbers(linear), by_value);
  for (const Index j : largest_entries(numbers(quadratic), by_square))
    if (std::ranges::find(columns, j) == columns.end()) columns.push_back(j);
  return columns;
}

}  // namespace sojourn::egps::detail
