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
#include <sojourn/egps/detail/completion.hpp>
#include <sojourn/egps/detail/constants.hpp>
#include <sojourn/egps/detail/heaps.hpp>
#include <sojourn/egps/detail/log_scales.hpp>
#include <sojourn/egps/detail/ranking.hpp>
#include <sojourn/egps/samples.hpp>

namespace sojourn::egps::detail {

/// The tally of the usable rows, which must hold both types.
[[nodiscard]] inline Tally usable_tally(const Samples& samples) {
  Tally tally;
  for (Index row = 0; row < samples.size(); ++row)
    if (samples.is_usable(row)) tally.add(samples.status(row));
  require(tally.negatives > 0 && tally.positives > 0,
          "learning states needs rows of both types, but those with a status and a measure are ",
          tally.positives, " '+' and ", tally.negatives, " '-'");
  return tally;
}

/// The share of a table that is `wanted` rows, or more if one type is rare.
[[nodiscard]] inline double sampled_share(const Tally& overall, Index wanted) {
  const double rarer = std::min(overall.share(Status::positive), overall.share(Status::negative));
  return static_cast<double>(wanted) * std::max(1.0, SearchConstants::rare_share / rarer) /
         static_cast<double>(overall.rows());
}

/// That share of its rows at random, in order. For 0 it is all of them.
[[nodiscard]] inline std::vector<Index> sampled_rows(const Tally& overall, Index wanted,
                                                     std::uint64_t seed) {
  const double share = sampled_share(overall, wanted);
  if (share == 0 || share >= 1) return indices_below(overall.rows());
  Random random(seed, 0);
  return indices_where(overall.rows(), [&](Index) { return random.uniform() < share; });
}

/// How a table is made ready for the search. By default its values stay as they are.
struct Preparation {
  std::vector<LogScale> scales{};  ///< One for each measure, or none.
  std::vector<Index> unsettled{};  ///< The measures whose logarithm the status may yet reject.
  std::vector<Index> telling{};    ///< Those whose gaps go with the status, in order.

  friend bool operator==(const Preparation&, const Preparation&) = default;
};

/// All that the search needs of the usable rows but their status, so that permutations share it.
/// It refers to the samples, which must outlive it.
class Design {
 public:
  Design(const Samples& samples, Preparation preparation, std::uint64_t seed)
      : preparation_(std::move(preparation)), given_(&samples) {
    if (usable_tally(samples).rows() < samples.size())
      given_ = &usable_.emplace(select_rows(samples, usable_rows(samples)));
    prepare(seed);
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

  [[nodiscard]] const Preparation& preparation() const { return preparation_; }

  /// The usable rows as they were given, and as they are searched: on the measures' scales, with
  /// what they lack filled in.
  [[nodiscard]] const Samples& given() const { return *given_; }
  [[nodiscard]] const Samples& samples() const { return *samples_; }
  [[nodiscard]] bool has_gaps() const { return has_gaps_; }
  [[nodiscard]] Index rows() const { return standard_.rows(); }
  [[nodiscard]] std::span<const double> x_log_x() const { return x_log_x_; }

  /// The mean and the standard deviation of every measure.
  [[nodiscard]] const Vector<>& means() const { return means_; }
  [[nodiscard]] const Vector<>& scales() const { return scales_; }

  /// Z: the measures that vary, with mean 0 and variance 1. The search's columns are these.
  [[nodiscard]] const Matrix<>& standard() const { return standard_; }
  [[nodiscard]] Index measures() const { return standard_.cols(); }

  /// Z with the conditional mean for every missing value, as suits a regression.
  [[nodiscard]] const Matrix<>& expected() const { return has_gaps_ ? expected_ : standard_; }

  /// For each of these rows, the variance that its blanks leave in the product of Z with `weights`.
  [[nodiscard]] Array<> variances_of_blanks(std::span<const Index> rows,
                                            const Vector<>& weights) const {
    Vector<> all = Vector<>::Zero(scales_.size());
    all(varying()) = weights;
    return variances_of_missing(given_->values()(rows, every), correlations_, all);
  }

  /// The measure of each column of Z.
  [[nodiscard]] std::span<const Index> varying() const { return varying_; }

  /// The column of Z that holds a measure, if it varies.
  [[nodiscard]] std::optional<Index> column_of(Index measure) const {
    const auto place = std::ranges::find(varying_, measure);
    return place == varying_.end() ? std::nullopt : std::optional(place - varying_.begin());
  }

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

  /// The normal, on the measures' scales, of weights on some columns of Z. The measure that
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
    Population result{.correlations = correlations_, .means = means_, .loadings = loadings_};
    for (Index j = 0; const auto column : given_->values().colwise()) {
      result.ranges.push_back(has_gaps_ ? range_of(known_values(column)) : range_of(column));
      if (const auto heap = heap_of(column, j++, result.ranges.back()))
        result.heaps.push_back(*heap);
    }
    if (has_gaps_) return result;
    if (scales_.size() > Population::most_correlated) {
      const std::vector<Index> some = spread_over(rows(), MissingValueConstants::most_rows);
      const Matrix<> loadings =
          factor_loadings(standard_(std::span(some), every), Array<>::Ones(measures()));
      if (loadings.size() == 0) return result;
      result.loadings.setZero(scales_.size(), loadings.cols());
      result.loadings(varying(), every) = loadings;
      return result;
    }
    result.correlations = Matrix<>::Zero(scales_.size(), scales_.size());
    result.correlations(varying(), varying()) =
        gram(standard_) / static_cast<double>(rows() + measures());
    result.correlations.diagonal().setOnes();
    return result;
  }

 private:
  using Wide = WideTableConstants;

  [[nodiscard]] static LearnedRange range_of(const VectorView& known) {
    if (known.size() == 0) return {};
    const double least = known.minCoeff();
    const double greatest = known.maxCoeff();
    return {least, std::clamp(known.mean(), least, greatest), greatest};
  }

  void prepare(std::uint64_t seed) {
    std::vector<Measure> measures = given_->measures();
    for (std::size_t j = 0; Measure& measure : measures)
      measure.log = preparation_.scales.empty() ? LogScale{} : preparation_.scales[j++];
    standard_ = on_scales(measures, given_->values());
    has_gaps_ = std::isnan(standard_.sum());
    const NormalLaw law = has_gaps_ ? fill_gaps(seed) : NormalLaw{};
    samples_ = given_;
    if (has_gaps_ || has_logarithms(measures) || measures != given_->measures())
      samples_ = &prepared_.emplace(given_->with_values(std::move(measures), standard_));

    if (has_gaps_) {
      standard_ = law.standardised(standard_);
      means_ = law.means;
      scales_ = law.scales;
      correlations_ = law.correlations;
      loadings_ = law.loadings;
    } else {
      auto map = sojourn::detail::standardise(standard_);
      means_ = std::move(map.centre);
      scales_ = (map.varies && map.scale.array() > least_scale).select(map.scale, 0.0);
    }
    varying_ = indices_where(scales_.size(), [&](Index j) { return scales_[j] > 0; });
    if (std::ssize(varying_) == standard_.cols()) return;
    standard_ = standard_(every, varying()).eval();
    if (has_gaps_) expected_ = expected_(every, varying()).eval();
  }

  NormalLaw fill_gaps(std::uint64_t seed) {
    NormalLaw law = fit_normal_law(standard_);
    Random random(~seed);  // apart from the streams that shuffle the status
    Guesses z = guesses(standard_, law, random);
    draw_categories(standard_, law, z, random);
    standard_ = completed(std::move(standard_), law, z, preparation_.telling);
    expected_ = std::move(z.means);
    return law;
  }

  Preparation preparation_;
  std::optional<Samples> usable_;
  std::optional<Samples> prepared_;
  const Samples* given_;
  const Samples* samples_ = nullptr;
  bool has_gaps_ = false;
  Matrix<> expected_;
  Matrix<> correlations_, loadings_;  ///< Only with gaps.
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
    if (!std::ranges::contains(columns, j)) columns.push_back(j);
  return columns;
}

}  // namespace sojourn::egps::detail
