#pragma once
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/hazards/detail/quadrature.hpp>
#include <sojourn/hazards/model.hpp>

namespace sojourn::detail {

/// The basis of a move's drifts is taken at the middle of each cell, in log time.
[[nodiscard]] inline Array<> log_middles(const Array<>& edges) {
  return bounded_log(middles_of(edges));
}

/// A weighted sum of a move's terms in the time of entry, over cells of the duration.
class EntryTerms {
 public:
  /// The move must outlive this.
  explicit EntryTerms(const MoveHazard& move) : move_(&move) {}

  /// One of the move's terms, with these coefficients.
  void add(const HazardTerm& term, Vector<> beta, const Array<>& durations) {
    if (term.kind == HazardTerm::Kind::linear) {
      slope_ += beta[0];
    } else if (term.kind == HazardTerm::Kind::bend) {
      bends_.emplace_back(&term.bend, std::move(beta));
    } else {
      if (!drifts()) slopes_.setZero(durations.size() - 1);
      slopes_ += move_->drift.sum_at(log_middles(durations / move_->unit), beta);
    }
  }

  /// The `hazards` in each cell times the ratio of a stay that began at `entry`.
  [[nodiscard]] Array<> applied_to(const Array<>& hazards, double entry) const {
    const double z = move_->entry.standardised(entry);
    double g = slope_ * z;
    for (const auto& [bend, beta] : bends_) g += bend->sum_at(Array<>::Constant(1, z), beta)[0];
    if (drifts()) return hazards * (g + z * slopes_).exp();
    return hazards * std::exp(g);
  }

 private:
  [[nodiscard]] bool drifts() const { return slopes_.size() > 0; }

  const MoveHazard* move_;
  double slope_ = 0.0;
  std::vector<std::pair<const SplineBasis*, Vector<>>> bends_;
  Array<> slopes_;  ///< d(t) in each cell.
};

}  // namespace sojourn::detail
