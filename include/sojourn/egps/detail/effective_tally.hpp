#pragma once
#include <algorithm>
#include <cmath>
#include <span>

#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/design_effect.hpp>
#include <sojourn/egps/samples.hpp>

namespace sojourn::egps::detail {

/// The counts of independent rows that would tell as much as some repeated ones (Korn and Graubard,
/// 1998).
class EffectiveTally {
 public:
  /// All the `rows` show how alike a subject's statuses are.
  EffectiveTally(const Samples& samples, std::span<const Index> rows) : samples_(samples) {
    const Clusters all = clusters(rows);
    if (all.size > 1) correlation_ = std::min(1.0, (all.effect - 1) / (all.size - 1));
  }

  /// A nearly pure group cannot show its own design effect, so that is at least the usual one.
  [[nodiscard]] Tally operator()(std::span<const Index> rows) const {
    const Clusters own = clusters(rows);
    const double effect = std::max(own.effect, 1 + correlation_ * (own.size - 1));
    const auto shrunk = [&](Index count) {
      return std::max<Index>(std::lround(static_cast<double>(count) / effect), count > 0 ? 1 : 0);
    };
    return {.negatives = shrunk(own.tally.negatives), .positives = shrunk(own.tally.positives)};
  }

 private:
  struct Clusters {
    Tally tally{};
    double effect = 1;
    double size = 1;  ///< The rows of a typical row's subject.
  };

  [[nodiscard]] Clusters clusters(std::span<const Index> rows) const {
    Clusters found;
    for (const Index row : rows) found.tally.add(samples_.status(row));
    if (!samples_.has_repeats() || found.tally.rows() == 0) return found;
    Array<> counted = Array<>::Zero(samples_.size()), positive = counted;
    for (const Index row : rows) {
      counted[row] = samples_.status(row) == Status::unknown ? 0 : 1;
      positive[row] = samples_.status(row) == Status::positive ? 1 : 0;
    }
    found.size = sums_by_subject(samples_, counted).squaredNorm() / counted.sum();
    found.effect =
        design_effect(samples_, counted.matrix(), positive - found.tally.share(Status::positive));
    return found;
  }

  const Samples& samples_;
  double correlation_ = 0;
};

}  // namespace sojourn::egps::detail
