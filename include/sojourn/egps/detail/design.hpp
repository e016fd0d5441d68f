#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/standardise.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/detail/constants.hpp>
#include <sojourn/egps/detail/ranking.hpp>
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
      fold_.push_back(order[to_size(samples_->subject(row))] % Wide::folds);
    if (rows() > std::min(2 * measures(), Wide::most_kernel_rows)) return;
    Matrix<> lower = Matrix<>::Zero(rows(), rows());
    kernel_ = lower.selfadjointView<Eigen::Lower>().rankUpdate(standard_);
  }
  Design(const Design&) = delete;
  Design& operator=(const Design&) = delete;

  [[nodiscard]] const Samples& samples() const { return *samples_; }
  [[nodiscard]] Index rows() const { return standard_.rows(); }
  [[nodiscard]] std::span<const double> x_log_x() const { return x_log_x_; }

  /// The mean and the standard deviation of every measure.
  [[nodiscard]] const Vector<>& means() const { return means_; }
  [[nodiscard]] const Vector<>& scales() const { return scales_; }

  /// Z: the measures that vary, with mean 0 and variance 1. The search's columns are these.
  [[nodiscard]] const Matrix<>& standard() const { return standard_; }
  [[nodiscard]] Index measures() const { return standard_.cols(); }

  /// Whether a face in all the measures would fit noise, or take too long to search for.
  [[nodiscard]] bool is_wide() const {
    return measures() > Wide::most_narrow ||
           (measures() > Wide::always_narrow && Wide::rows_per_measure * measures() > rows());
  }

  /// Of a wide table: a row's fold, which it shares with its subject's other rows.
  [[nodiscard]] Index fold(Index row) const { return fold_[to_size(row)]; }

  /// Of a wide table: Z Z' vectors.
  [[nodiscard]] Matrix<> kernel_times(const Matrix<>& vectors) const {
    if (kernel_.size() > 0) return kernel_ * vectors;
    return standard_ * (standard_.transpose() * vectors);
  }

  /// The normal, in the measures' own units, of weights on some columns of Z. The measure that
  /// weighs most gets 1 or -1.
  [[nodiscard]] Vector<> normal(std::span<const Index> columns, const Vector<>& weights) const {
    const Index lead = largest_entries(weights, 1).front();
    const double unit = std::abs(weights[lead]);
    const double lead_scale = scales_[varying_[to_size(columns[to_size(lead)])]];
    Vector<> result = Vector<>::Zero(scales_.size());
    for (Index k = 0; const Index place : columns) {
      const Index j = varying_[to_size(place)];
      result[j] = weights[k++] / unit * (lead_scale / scales_[j]);
    }
    return result;
  }

  /// What weights on all columns of Z come to for each unit of each measure.
  [[nodiscard]] Vector<> slopes(const Vector<>& weights) const {
    Vector<> result = Vector<>::Zero(scales_.size());
    result(varying()) = weights.cwiseQuotient(scales_(varying()));
    return result;
  }

  /// The weights on all columns of Z that a normal stands for.
  [[nodiscard]] Vector<> weights(const Vector<>& normal) const {
    return normal(varying()).cwiseProduct(scales_(varying()));
  }

  /// The correlations are (Z'Z + p I) / (n + p): p rows' worth of independence keeps them positive
  /// definite, and steady when the rows are few.
  [[nodiscard]] Population population() const {
    Population result;
    for (Index j = 0; const auto column : samples_->values().colwise()) {
      const double least = column.minCoeff();
      const double greatest = column.maxCoeff();
      result.ranges.push_back({least, std::clamp(means_[j++], least, greatest), greatest});
    }
    if (scales_.size() > Population::most_correlated) return result;
    result.correlations = Matrix<>::Zero(scales_.size(), scales_.size());
    result.correlations(varying(), varying()) =
        gram(standard_) / static_cast<double>(rows() + measures());
    result.correlations.diagonal().setOnes();
    return result;
  }

 private:
  using Wide = WideTableConstants;

  [[nodiscard]] std::span<const Index> varying() const { return varying_; }

  void standardise() {
    constexpr double least_scale = 1e-150;  // so that the ratio of two scales is finite
    standard_ = samples_->values();
    auto map = sojourn::detail::standardise(standard_);
    varying_ = indices_where(standard_.cols(),
                             [&](Index j) { return map.varies[j] && map.scale[j] > least_scale; });
    means_ = std::move(map.centre);
    scales_ = Vector<>::Zero(standard_.cols());
    scales_(varying()) = map.scale(varying());
    if (std::ssize(varying_) < standard_.cols()) standard_ = standard_(every, varying()).eval();
  }

  std::optional<Samples> usable_;
  const Samples* samples_;
  std::vector<Index> varying_;
  Vector<> means_;
  Vector<> scales_;
  Matrix<> standard_;
  std::vector<double> x_log_x_;
  std::vector<Index> fold_;
  Matrix<> kernel_;
};

/// The columns of a wide table whose value, or square, goes most with the signs of these rows.
[[nodiscard]] inline std::vector<Index> screened_columns(const Design& design,
                                                         std::span<const Index> rows,
                                                         const Vector<>& signs) {
  constexpr Index by_value = WideTableConstants::screened_by_value;
  constexpr Index by_square = WideTableConstants::screened_by_square;
  if (design.measures() <= by_value + by_square) return indices_below(design.measures());
  Vector<> response = Vector<>::Zero(design.rows());
  response(rows) = signs.array() - signs.mean();

  Vector<> linear(design.measures());
  Vector<> quadratic(design.measures());
  for (Index j = 0; const auto z : design.standard().colwise()) {  // each is fetched once
    linear[j] = z.dot(response);
    quadratic[j++] = z.cwiseAbs2().dot(response);
  }
  std::vector<Index> columns = largest_entries(linear, by_value);
  for (const Index j : largest_entries(quadratic, by_square))
    if (std::ranges::find(columns, j) == columns.end()) columns.push_back(j);
  return columns;
}

}  // namespace sojourn::egps::detail
