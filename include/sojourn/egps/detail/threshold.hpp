#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/detail/constants.hpp>
#include <sojourn/egps/detail/ranking.hpp>
#include <sojourn/egps/samples.hpp>

namespace sojourn::egps::detail {

/// What a search wants: a region, big and pure enough, whose "hits" (rows of `type`) stand out
/// most from the share `baseline`.
class Goal {
 public:
  /// `x_log_x` holds k ln k for every count k that can occur.
  Goal(Status type, double baseline, double least_purity, Index least_rows,
       std::span<const double> x_log_x)
      : type_(type),
        least_purity_(std::max(least_purity - 1e-12, baseline + 1e-12)),
        least_rows_(least_rows),
        log_hit_(std::log(baseline)),
        log_miss_(std::log1p(-baseline)),
        x_log_x_(x_log_x) {}

  [[nodiscard]] Status type() const { return type_; }
  [[nodiscard]] Index least_rows() const { return least_rows_; }

  /// The same, but content with any share above the baseline.
  [[nodiscard]] Goal at_any_purity() const {
    return {type_, std::exp(log_hit_), 0.0, least_rows_, x_log_x_};
  }

  /// The same, for a region of at least so many rows.
  [[nodiscard]] Goal at_least(Index rows) const {
    Goal other = *this;
    other.least_rows_ = rows;
    return other;
  }

  /// G = 2 [k ln(k / (n r)) + (n - k) ln((n - k) / (n (1 - r)))], or -infinity if not pure enough.
  /// It rises with each hit that is added, and falls with each miss.
  [[nodiscard]] double evidence_at_any_size(Index hits, Index rows) const {
    if (static_cast<double>(hits) < least_purity_ * static_cast<double>(rows)) return -infinity;
    const Index misses = rows - hits;
    return 2 * (x_log_x_[to_size(hits)] + x_log_x_[to_size(misses)] - x_log_x_[to_size(rows)] -
                static_cast<double>(hits) * log_hit_ - static_cast<double>(misses) * log_miss_);
  }

  [[nodiscard]] double evidence(Index hits, Index rows) const {
    return rows < least_rows_ ? -infinity : evidence_at_any_size(hits, rows);
  }

 private:
  Status type_;
  double least_purity_;
  Index least_rows_;
  double log_hit_;
  double log_miss_;
  std::span<const double> x_log_x_;
};

struct Threshold {
  double value = 0.0;
  double evidence = 0.0;
};

/// Finds the best threshold for fixed rows along many directions. It is exact, yet sorts few rows:
/// a histogram bounds the evidence within each bin, and only bins that might win are opened.
class ThresholdSearch {
 public:
  struct Count {
    std::uint32_t rows = 0;
    std::uint32_t hits = 0;
  };

  /// `taken` are further rows, which lie below every threshold.
  ThresholdSearch(const Goal& goal, std::vector<std::uint8_t> hits, Count taken = {0, 0})
      : goal_(goal),
        taken_(taken),
        hits_(std::move(hits)),
        bins_(static_cast<std::size_t>(4 + 2 * std::sqrt(hits_.size()))) {}

  [[nodiscard]] const Goal& goal() const { return goal_; }
  [[nodiscard]] const std::vector<std::uint8_t>& hits() const { return hits_; }

  /// The midpoint between distinct projections below which the evidence is greatest, if above
  /// `floor`.
  [[nodiscard]] std::optional<Threshold> best(const VectorView& projection, double floor) {
    std::optional<Threshold> found =
        fill_bins(projection) ? best_in_bins(projection, 1.0, floor) : std::nullopt;
    if (!found) return found;
    double above = infinity;
    for (const double value : projection)
      above = std::min(above, value > found->value ? value : above);
    found->value += (above - found->value) / 2;
    return found;
  }

  /// For comparing directions: the greatest evidence below any threshold, and if `both_ways` above
  /// any. Each may be -infinity unless it exceeds `floor`. Among many rows that are well spread,
  /// only the edges of the bins are tried.
  [[nodiscard]] std::pair<double, double> promise(const VectorView& projection, double floor,
                                                  bool both_ways) {
    if (!fill_bins(projection)) return {-infinity, -infinity};
    const auto is_crowded = [&](const Bin& bin) {
      return SearchConstants::rows_per_crowded_bin * bin.own.rows > projection.size();
    };
    const bool is_exact = projection.size() <= SearchConstants::most_rows_ranked_exactly ||
                          std::ranges::any_of(bins_, is_crowded);
    const auto along = [&](double way) {
      if (!is_exact) return best_at_edges();
      const auto found = best_in_bins(projection, way, floor);
      return found ? found->evidence : -infinity;
    };
    const double below = along(1.0);
    if (!both_ways) return {below, -infinity};
    std::ranges::reverse(bins_);
    return {below, along(-1.0)};
  }

 private:
  struct Bin {
    Count own{};
    Count below{};
    bool open = false;
  };

  bool fill_bins(const VectorView& projection) {
    if (projection.size() == 0 || taken_.rows + projection.size() <= goal_.least_rows())
      return false;
    const double lowest = projection.minCoeff();
    const double highest = projection.maxCoeff();
    const double density = (static_cast<double>(bins_.size()) - 0.5) / (highest - lowest);
    if (!std::isfinite(density)) return false;
    bin_of_ = ((projection.array() - lowest) * density).cast<int>();
    counts_.setZero(2, std::ssize(bins_));
    for (Index i = 0; const std::uint8_t hit : hits_) ++counts_(hit, bin_of_[i++]);
    for (Index b = 0; Bin& bin : bins_) {
      bin.own = {.rows = counts_(0, b) + counts_(1, b), .hits = counts_(1, b)};
      ++b;
    }
    return true;
  }

  /// The best last projection to take in, along `way` times the projections; the bins run that way
  /// too.
  std::optional<Threshold> best_in_bins(const VectorView& projection, double way, double floor) {
    if (!open_bins(floor)) return std::nullopt;
    opened_.clear();
    for (std::size_t i = 0; i < hits_.size(); ++i)
      if (bin(i, way).open) opened_.push_back({way * projection[to_index(i)], i});
    rank(opened_);
    return sweep(way, floor);
  }

  [[nodiscard]] const Bin& bin(std::size_t row, double way) const {
    const auto place = to_size(bin_of_[to_index(row)]);
    return bins_[way > 0 ? place : bins_.size() - 1 - place];
  }

  /// Counts the rows below each bin, and returns the greatest evidence of any such count.
  double best_at_edges() {
    double best = -infinity;
    Count below = taken_;
    for (Bin& bin : bins_) {
      best = std::max(best, goal_.evidence(below.hits, below.rows));
      bin.below = below;
      below = {.rows = below.rows + bin.own.rows, .hits = below.hits + bin.own.hits};
    }
    return best;
  }

  /// No threshold within a bin beats taking all its hits and none of its misses.
  bool open_bins(double floor) {
    floor = std::max(floor, best_at_edges() - 1e-6);
    bool any = false;
    for (Bin& bin : bins_) {
      bin.open = bin.own.rows > 0 && bin.below.rows + bin.own.rows >= goal_.least_rows() &&
                 goal_.evidence_at_any_size(bin.below.hits + bin.own.hits,
                                            bin.below.rows + bin.own.hits) > floor;
      any = any || bin.open;
    }
    return any;
  }

  /// Through the opened rows. Projections that differ only by rounding are not parted.
  [[nodiscard]] std::optional<Threshold> sweep(double way, double floor) const {
    std::optional<Threshold> found;
    Count taken;
    for (std::size_t k = 0; k < opened_.size(); ++k) {
      const auto [value, row] = opened_[k];
      if (k == 0 || &bin(row, way) != &bin(opened_[k - 1].place, way)) taken = bin(row, way).below;
      taken = {.rows = taken.rows + 1, .hits = taken.hits + hits_[row]};
      const bool tied =
          k + 1 < opened_.size() && opened_[k + 1].value - value <= 1e-14 * std::abs(value);
      if (tied || taken.rows == taken_.rows + hits_.size()) continue;
      if (const double evidence = goal_.evidence(taken.hits, taken.rows); evidence > floor) {
        floor = evidence;
        found = {.value = value, .evidence = evidence};
      }
    }
    return found;
  }

  Goal goal_;
  Count taken_;
  std::vector<std::uint8_t> hits_;
  Array<int> bin_of_;
  Eigen::Array<std::uint32_t, 2, Eigen::Dynamic> counts_;  ///< Of misses and hits in each bin.
  std::vector<Bin> bins_;
  Ranking opened_;
};

}  // namespace sojourn::egps::detail
