#pragma once
#include <algorithm>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/stats/learned_range.hpp>

// What a risk draws on beside the states.
namespace sojourn::egps {

/// A further slope of the trend, over a stretch of one measure's scale.
struct Bend {
  Index measure = 0;
  double from = 0.0, to = 0.0;
  double slope = 0.0;

  [[nodiscard]] double width() const { return to - from; }

  /// How far each value is along the stretch. What is undefined stays so.
  template <class Derived>
  [[nodiscard]] auto along(const Eigen::ArrayBase<Derived>& values) const {
    return values.unaryExpr(
        [from = from, to = to](double x) { return std::clamp(x, from, to) - from; });
  }
};

/// A logistic model of the status, which grades the risk within and between states.
struct Trend {
  Vector<> slopes{};  ///< Of the log odds of '+', on the same scales as faces. Empty for no trend.
  double intercept = 0.0;
  double weight = 0.0;  ///< Its share of the risk, from 0 to 1. The states have the rest.
  std::vector<Bend> bends{};

  [[nodiscard]] bool empty() const { return slopes.size() == 0; }
};

/// One term of what blanks say of the status. Let z be the log odds of the risk if they said
/// nothing, and x the measures on their scales less their means, or 0 where blank. The term adds
/// m (shift + gain z + slopes . x) to z, where m is the share of its `measures` that are blank.
struct BlankTerm {
  std::vector<Index> measures{};  ///< With none, m is 1.
  double shift = 0.0;
  double gain = 0.0;
  Vector<> slopes{};
};

/// Empty if blanks say nothing.
using BlankEffects = std::vector<BlankTerm>;

/// A large share of a measure's values that lie at one end of its range, as at a limit of
/// detection.
struct Heap {
  Index measure = 0;
  bool at_top = false;
  double share = 0.0;
};

/// The measures of the rows learned from, by which a new row's far and missing values are judged.
struct Population {
  static constexpr Index most_correlated = 64;
  static constexpr double withheld_above = 0.15;

  std::vector<LearnedRange> ranges{};  ///< One for each measure, or none if nothing is known.
  Matrix<> correlations{};             ///< Empty above `most_correlated` measures.
  Vector<> means{};  ///< On the measures' scales, as the correlations are. Empty for the ranges'.
  /// Whether a probability stays undefined if its standard deviation over a row's missing values is
  /// above `withheld_above`. That is how states from a model file of version 3 answer.
  bool withholds = false;
  /// In place of correlations: those of each measure (in rows) with a few common factors; or empty.
  Matrix<> loadings{};
  std::vector<Heap> heaps{};  ///< In the order of their measures.

  [[nodiscard]] bool empty() const { return ranges.empty(); }
  [[nodiscard]] Vector<> centres() const {
    Vector<> result(std::ssize(ranges));
    for (Index j = 0; const LearnedRange& range : ranges) result[j++] = range.mean;
    return means.size() > 0 ? means : result;
  }
};

}  // namespace sojourn::egps
