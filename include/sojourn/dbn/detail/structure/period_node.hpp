#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include <sojourn/dbn/data_table.hpp>
#include <sojourn/dbn/table.hpp>
#include <sojourn/stats/detail/percentile.hpp>

namespace sojourn::dbn::detail {

/// A node that only tells the time. The search takes it for any other parent, and the tables of
/// its children then change with the slice.
class PeriodNode {
 public:
  /// Subject i has the slices from starts[i] up to starts[i + 1]. The early periods are the
  /// shortest, since most changes come soon after a diagnosis or a treatment.
  explicit PeriodNode(std::span<const std::size_t> starts) {
    constexpr int most_periods = 6;
    for (std::size_t subject = 0; subject + 1 < starts.size(); ++subject)
      for (std::size_t t = 0; t < starts[subject + 1] - starts[subject]; ++t)
        slices_.push_back(static_cast<double>(t));
    std::vector<double> ranked = slices_;
    const double last = std::min<double>(sojourn::detail::percentile(ranked, 0.95), latest_change);
    for (int k = 1, first = 1; k < most_periods; ++k) {
      first =
          std::max(first + 1, 1 + static_cast<int>(last * std::pow(1.0 * k / most_periods, 1.5)));
      if (first <= last) changes_.push_back(first);
    }
  }

  [[nodiscard]] bool changes() const { return !changes_.empty(); }

  /// Its state in each slice of each subject. A state is named by its first slice.
  [[nodiscard]] Variable variable() const {
    Variable period{.name = "period", .levels = {"from 0"}, .ordered = true};
    for (const Index first : changes_) period.levels.add(text("from ", first));
    for (const double t : slices_)
      period.codes.push_back(static_cast<std::uint8_t>(
          std::ranges::upper_bound(changes_, static_cast<Index>(t)) - changes_.begin()));
    return period;
  }

  /// It is certain of its state.
  [[nodiscard]] Table table(Slice slice) const {
    const Index count = std::ssize(changes_) + 1;
    const RowMatrix<> rows = RowMatrix<>::Identity(slice == Slice::first ? 1 : count, count);
    return {.probabilities = {rows.data(), rows.data() + rows.size()},
            .changes = slice == Slice::first ? std::vector<Index>() : changes_};
  }

 private:
  std::vector<double> slices_;
  std::vector<Index> changes_;  // the first slice of each period but the first
};

}  // namespace sojourn::dbn::detail
