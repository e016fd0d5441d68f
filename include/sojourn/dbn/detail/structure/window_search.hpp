#pragma once
#include <cmath>
#include <optional>
#include <span>

#include <sojourn/dbn/detail/structure/flag_search.hpp>

// A rebound when a drug stops is too short for any smooth term in time.
namespace sojourn::dbn::detail {

/// A run of periods in which an exit comes at a rate of its own, for a group or for everyone.
struct Window {
  std::optional<Flag> group{};
  Index first = 0, periods = 0, exit = 0;
  double gain = 0;  ///< In the log-likelihood, if no other term moves.
};

/// Finds the window whose exits are furthest from a regression's. O exits where E are expected gain
/// O ln(O / E) - (O - E), which is Kulldorff's scan statistic.
class WindowSearch {
 public:
  /// `chances` has each line's chance of no exit, and then of each exit.
  WindowSearch(std::span<const Flag> groups, std::span<const RegressionLine> lines,
               const Matrix<>& chances, Index periods)
      : periods_(periods) {
    scan({}, lines, chances);
    for (const Flag& group : groups) scan(group, lines, chances);
  }

  [[nodiscard]] const Window& best() const { return best_; }
  [[nodiscard]] double tried() const { return tried_; }

 private:
  void scan(std::optional<Flag> group, std::span<const RegressionLine> lines,
            const Matrix<>& chances) {
    Matrix<> observed = Matrix<>::Zero(periods_, chances.cols()), expected = observed;
    for (Index i = 0; i < chances.rows(); ++i) {
      const RegressionLine& line = lines[to_size(i)];
      if (group && (*line.states)[group->node][line.row] != group->state) continue;
      observed(line.period, line.state) += line.weight;
      expected.row(line.period) += line.weight * chances.row(i);
    }
    for (Index exit = 0; exit + 1 < chances.cols(); ++exit)
      for (Index first = 0; first < periods_; ++first)
        for (Index count = 1; count < periods_ && first + count <= periods_; ++count, ++tried_) {
          const double o = observed.col(exit + 1).segment(first, count).sum();
          const double e = expected.col(exit + 1).segment(first, count).sum();
          const double gain = o > 0 ? o * std::log(o / e) - (o - e) : e;
          if (gain > best_.gain) best_ = {group, first, count, exit, gain};
        }
  }

  Index periods_;
  Window best_;
  double tried_ = 0;
};

}  // namespace sojourn::dbn::detail
