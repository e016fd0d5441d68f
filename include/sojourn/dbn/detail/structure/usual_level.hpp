#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/dbn/data_table.hpp>

// A chain on a noisy measure takes the noise for change, and soon forgets who was ill. A running
// mean of the measure remembers, as a Kalman filter would.
namespace sojourn::dbn::detail {

/// The running means of one measure, which has a value or a gap in each slice of each subject.
class RunningMeans {
 public:
  /// Numbers are averaged as the logits of their ranks, so that neither skew nor a stray value
  /// matters. Categories are averaged as 0, 1, 2 and so on.
  RunningMeans(const Variable& measure, std::span<const std::size_t> starts)
      : starts_(starts), scores_(measure.size()), sorted_(measure.numbers) {
    std::erase_if(sorted_, [](double x) { return std::isnan(x); });
    std::ranges::sort(sorted_);
    for (std::size_t row = 0; row < scores_.size(); ++row) scores_[row] = score(measure.value(row));
    double count = 0;
    for (const std::size_t first : starts.first(starts.size() - 1))
      if (!std::isnan(scores_[first])) first_mean_ += (scores_[first] - first_mean_) / ++count;
  }

  /// In the measure's own unit, and with its gaps. A value's weight is multiplied by `decay` in
  /// each slice.
  [[nodiscard]] std::vector<double> values(double decay) const {
    std::vector<double> all = means(decay);
    for (double& mean : all)
      if (!sorted_.empty() && !std::isnan(mean))
        mean = sorted_[static_cast<std::size_t>(count() / (1 + std::exp(-mean)))];
    return all;
  }

  /// The decay that best foretells the next value, if it does so plainly better than the last one.
  [[nodiscard]] std::optional<double> telling_decay() const {
    constexpr double least_gain = 0.05;  // in the log of the squared error
    const auto [by_last, pairs] = error(0);
    double least = by_last * std::exp(-std::max(least_gain, 2 * std::log(pairs) / pairs));
    std::optional<double> best;
    for (const double decay : {0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 1.0})
      if (const double own = error(decay).unexplained; own < least) {
        least = own;
        best = decay;
      }
    return best;
  }

 private:
  /// A mean starts from that of everyone's first values, which weighs as this many visits.
  static constexpr double prior_weight = 0.6;

  struct Error {
    double unexplained, pairs;
  };

  [[nodiscard]] double count() const { return static_cast<double>(sorted_.size()); }

  [[nodiscard]] double score(double value) const {
    if (sorted_.empty() || std::isnan(value)) return value;
    const auto ties = std::ranges::equal_range(sorted_, value);
    const double rank =
        static_cast<double>(ties.begin() - sorted_.begin()) + static_cast<double>(ties.size()) / 2;
    return std::log(rank / (count() - rank));
  }

  [[nodiscard]] std::vector<double> means(double decay) const {
    std::vector<double> all = scores_;
    for (std::size_t subject = 0; subject + 1 < starts_.size(); ++subject) {
      double mean = first_mean_, weight = prior_weight;
      for (std::size_t row = starts_[subject]; row < starts_[subject + 1]; ++row) {
        weight *= decay;
        if (!std::isnan(all[row])) all[row] = mean += (all[row] - mean) / ++weight;
      }
    }
    return all;
  }

  /// 1 - r^2, between each value and the mean at the visit before.
  [[nodiscard]] Error error(double decay) const {
    const std::vector<double> all = means(decay);
    Eigen::Matrix3d sums = Eigen::Matrix3d::Zero();
    for (std::size_t subject = 0; subject + 1 < starts_.size(); ++subject) {
      double before = undefined;
      for (std::size_t row = starts_[subject]; row < starts_[subject + 1]; ++row) {
        if (std::isnan(all[row])) continue;
        const Eigen::Vector3d pair(1, std::exchange(before, all[row]), scores_[row]);
        if (!pair.hasNaN()) sums += pair * pair.transpose();
      }
    }
    const Eigen::Matrix3d centred = sums - sums.col(0) * sums.row(0) / sums(0, 0);
    return {1 - centred(1, 2) * centred(1, 2) / (centred(1, 1) * centred(2, 2)), sums(0, 0)};
  }

  std::span<const std::size_t> starts_;
  std::vector<double> scores_, sorted_;
  double first_mean_ = 0;
};

/// The usual level of a measure in each slice, if its earlier values tell more than the last does.
/// Subject i has the slices from starts[i] up to starts[i + 1].
[[nodiscard]] inline std::optional<Variable> usual_level(const Variable& measure,
                                                         std::span<const std::size_t> starts) {
  const RunningMeans running(measure, starts);
  const std::optional<double> decay = running.telling_decay();
  if (!decay) return {};
  return Variable::of_numbers("usual_" + measure.name, running.values(*decay));
}

}  // namespace sojourn::dbn::detail
