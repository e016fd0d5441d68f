#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/hazards/detail/log_ratio.hpp>
#include <sojourn/hazards/detail/quadrature.hpp>

// A model's hazards are integrated over cells once, for a reference patient whose regressors are 0.
// Every other patient's are then those times a ratio.
namespace sojourn::detail {

/// The cells on which the hazards of some stays in one state are wanted.
struct StayCells {
  Index state = 0;
  Array<> durations{};  ///< The edges, from the duration that the stays have reached.
  double origin = 0.0;  ///< A time on the subject's clock, from which the next two count.
  Array<> starts = Array<>::Zero(1);  ///< When each stay begins.
  Array<> clock{};  ///< With several stays, the edges for a hazard on the forward clock.
};

/// A term that drifts, and its d(t) in each cell.
struct CellDrift {
  HazardTerm term{};
  Array<> slopes{};
};

/// An interaction with the time of entry, for a multiplier of 1: a column for each of the stays.
struct CellEntryTerm {
  HazardTerm term{};
  Matrix<> log_ratios{};
};

/// The reference patient's hazard of one move, integrated over cells.
struct CellHazard {
  /// A row for each cell, and a column for each stay, or one for all.
  Matrix<> integrals{};
  std::vector<CellDrift> drifts{};
  bool is_on_clock = false;  ///< The cells are those of `StayCells::clock`.
  std::vector<CellEntryTerm> entry_terms{};
};

/// The hazards of a model, at one draw of its parameters.
struct DrawnHazards {
  /// Of the moves that leave the state, in the model's order.
  std::function<std::vector<CellHazard>(const StayCells&)> on_cells{};
  /// For each move, the constant part of a patient's log ratio to the reference patient.
  std::function<Vector<>(const Vector<>& x)> log_ratios{};
};

/// What the renewal equations need to know of a model.
struct StayModel {
  std::vector<Arc> moves{};
  Index regressors = 0;
  /// For each state, when the cohort entered it: any of these times, with equal chances.
  std::vector<std::vector<double>> entries{};
  bool uses_entered = false;
  std::function<DrawnHazards(const Vector<>& draw)> at{};
};

/// A function of time that is constant between edges, and beyond the outer ones.
struct StepRate {
  Array<> edges{};
  Array<> rates{};

  /// Its mean over each of the cells whose edges are `start + times`.
  [[nodiscard]] Array<> means(double start, const Array<>& times) const {
    Array<> result(times.size() - 1);
    for (Index c = 0, step = 0; c < result.size(); ++c) {
      const double begins = start + times[c], ends = start + times[c + 1];
      while (step + 1 < rates.size() && edges[step + 1] <= begins) ++step;
      double sum = 0.0, reached = begins;
      for (; step + 1 < rates.size() && edges[step + 1] < ends; ++step)
        sum += rates[step] * (edges[step + 1] - std::exchange(reached, edges[step + 1]));
      result[c] = reached == begins ? rates[step]
                                    : (sum + rates[step] * (ends - reached)) / (ends - begins);
    }
    return result;
  }
};

/// Some stays in one state, for one patient after another.
class CellStays {
 public:
  CellStays(const DrawnHazards& model, StayCells cells, const std::vector<Index>& exits)
      : cells_(std::move(cells)), widths_(widths_of(cells_.durations)) {
    for (std::size_t j = 0; CellHazard& hazard : model.on_cells(cells_)) {
      varies_ |= hazard.is_on_clock || hazard.integrals.cols() > 1;
      StepRate patient{.edges = hazard.is_on_clock ? cells_.clock : Array<>()};
      exits_.push_back({exits[j++], std::move(hazard), std::move(patient)});
    }
  }

  [[nodiscard]] const Array<>& durations() const { return cells_.durations; }
  /// Whether the stays differ.
  [[nodiscard]] bool varies() const { return varies_; }

  void set_patient(const Vector<>& x, const Vector<>& log_ratios) {
    x_ = x;
    for (Exit& exit : exits_) {
      const CellHazard& hazard = exit.hazard;
      Array<>& rates = exit.patient.rates;
      if (const double constant = log_ratios[exit.move]; hazard.drifts.empty()) {
        rates.setConstant(hazard.integrals.rows(),
                          std::exp(std::clamp(constant, -greatest_log_ratio, greatest_log_ratio)));
      } else {
        rates.setConstant(hazard.integrals.rows(), constant);
        for (const auto& [term, slopes] : hazard.drifts)
          rates += slopes * (x[term.regressor] * term.multiplier(x));
        rates = rates.max(-greatest_log_ratio).min(greatest_log_ratio).exp();
      }
      if (hazard.is_on_clock) rates *= hazard.integrals.col(0).array() / widths_of(cells_.clock);
    }
  }

  /// The patient's hazards in one stay: a row for each cell, and a column for each exit.
  [[nodiscard]] Matrix<> integrals(Index stay) const {
    Matrix<> columns(widths_.size(), std::ssize(exits_));
    for (Index j = 0; const Exit& exit : exits_) {
      const Matrix<>& reference = exit.hazard.integrals;
      auto column = columns.col(j++).array();
      if (exit.hazard.is_on_clock)
        column = widths_ * exit.patient.means(cells_.starts[stay], cells_.durations);
      else
        column = reference.col(reference.cols() > 1 ? stay : 0).array() * exit.patient.rates;
      for (const auto& [term, log_ratios] : exit.hazard.entry_terms)
        column *=
            (log_ratios.col(log_ratios.cols() > 1 ? stay : 0).array() * term.multiplier(x_)).exp();
    }
    return columns;
  }

 private:
  struct Exit {
    Index move;
    CellHazard hazard;
    /// The patient's hazard on the clock's cells; otherwise only their ratio to the reference.
    StepRate patient;
  };

  StayCells cells_;
  Array<> widths_;
  std::vector<Exit> exits_;
  bool varies_ = false;
  Vector<> x_;  ///< The patient's regressors.
};

}  // namespace sojourn::detail
