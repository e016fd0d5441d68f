#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/markov/detail/training/delayed_additions.hpp>
#include <sojourn/markov/detail/training/extremes.hpp>
#include <sojourn/markov/training_options.hpp>

namespace sojourn::detail {

/// One run of the randomised search of Newton and others (2012), which brings the residual
/// r = v A - wanted down. A step changes only two entries of r, so r is updated and not recomputed.
///
/// A large A does not fit in the cache. So each column's next random row is drawn a turn ahead,
/// which changes no chance, and lets that entry be fetched meanwhile.
class ResidualSearch {
 public:
  /// `start` may lack columns that stay zero; `wanted` is v without them. A row with v = 0 cannot
  /// mend the residual, and is left alone unless the options say `every_row`.
  ResidualSearch(Matrix<> start, const Vector<>& v, const Vector<>& wanted,
                 const TrainOptions& options, Random random)
      : a_(std::move(start)),
        v_(v),
        wanted_(wanted),
        options_(options),
        random_(random),
        extremes_(a_.cols()),
        rows_(a_.cols()) {
    for (Index j = 0; j < a_.cols(); ++j) draw_row(j);
    refresh();
  }

  [[nodiscard]] Matrix<>& matrix() { return a_; }
  [[nodiscard]] Index steps() const { return steps_; }

  /// Steps each search until its updated residual is down to `level`, or its steps run out. A step
  /// mostly waits for the one before it, so the searches take theirs in turn, and overlap.
  static void descend(std::span<ResidualSearch> searches, double level) {
    for (ResidualSearch& search : searches)
      if (level * level < 1e-6 * search.refreshed_) search.refresh();
    for (bool together = true; together;)
      for (ResidualSearch& search : searches)
        if (search.goes_on(level))
          search.step();
        else
          together = false;
    for (ResidualSearch& search : searches) {
      while (search.goes_on(level)) search.step();
      search.owed_.settle(search.a_.data());
    }
  }

  /// As `descend`, for the true residual, whose norm it returns.
  double converge(double level) {
    while (refresh(), goes_on(level)) descend({this, 1}, level);
    return std::sqrt(square_);
  }

 private:
  [[nodiscard]] bool goes_on(double level) const {
    return square_ > level * level && steps_ < options_.max_steps;
  }

  /// Recomputes the residual, free of the rounding that updates gather.
  void refresh() {
    r_.noalias() = a_.transpose() * v_;
    r_ -= wanted_;
    for (Index j = 0; j < r_.size(); ++j) extremes_.set(j, r_[j]);
    square_ = refreshed_ = r_.squaredNorm();
  }

  /// Draws the row that a column will next give from.
  [[gnu::always_inline]] void draw_row(Index column) {
    rows_[column] = random_.below(a_.rows());
    prefetch(&a_(rows_[column], column));
  }

  [[gnu::always_inline]] void step() {
    const Index high = extremes_.largest(), low = extremes_.smallest(), row = rows_[high];
    draw_row(high);
    ++steps_;
    if (v_[row] == 0 && !options_.every_row) return;
    double& giver = a_(row, high);
    const double delta = std::min(options_.step_size * Eigen::numext::sqrt(square_), giver);
    const double shift = v_[row] * delta, lowered = r_[high] - shift, raised = r_[low] + shift;
    square_ += 2 * shift * (raised - r_[high]);
    giver -= delta;
    owed_.add(a_.data(), row + low * a_.rows(), delta);
    if (raised >= 0) owed_.settle(a_.data());  // the column may now have to give
    r_[high] = lowered;
    r_[low] = raised;
    extremes_.replace(lowered, raised);
  }

  Matrix<> a_;
  const Vector<>& v_;
  const Vector<>& wanted_;
  const TrainOptions& options_;
  Random random_;
  Vector<> r_;
  Extremes extremes_;
  Array<Index> rows_;  ///< For each column.
  DelayedAdditions owed_;
  double square_ = 0, refreshed_ = 0;  ///< |r|^2 now, and when it was last recomputed.
  Index steps_ = 0;
};

}  // namespace sojourn::detail
