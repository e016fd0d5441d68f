#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/dense_elimination.hpp>
#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/exponential.hpp>
#include <sojourn/panel/detail/rules.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/steps.hpp>
#include <sojourn/prognosis/model.hpp>

// One patient's future under a panel model. It is a chain over the model's phases, and one more
// for each target, which holds those who have arrived. Its rates are constant in pieces of time.
namespace sojourn::detail {

class PanelCourse {
 public:
  /// The chain at some times, with a row for each.
  struct Curves : PhaseCurves {
    Matrix<> moves{};  ///< The mean number of each so far.
  };

  /// The last piece, whose rates hold for ever.
  struct Tail {
    double begins = 0.0;
    Matrix<> q{};
    Curves start{};
  };

  /// It can be asked about times up to `until`. The model must outlive it.
  PanelCourse(const PanelModel& model, const PatientRow& patient, const CourseQuestion& question,
              double until)
      : model_(&model),
        x_(patient.x),
        changes_(question.changes),
        now_((std::isnan(patient.entered) ? model.clock.start : patient.entered) + patient.elapsed),
        owners_(model.state_of_phases()) {
    for (Index state = 0; state < model.states.size(); ++state) {
      const bool is_target = std::ranges::contains(question.targets, state);
      entrances_.push_back(is_target ? size() : model.first_phase(state));
      if (is_target) owners_.push_back(state);
    }
    Curves start{{Matrix<>::Zero(1, size()), Matrix<>::Zero(1, size())},
                 Matrix<>::Zero(1, std::ssize(model.moves))};
    start.occupation.row(0).segment(model.first_phase(patient.from),
                                    model.phases_in(patient.from)) =
        phase_after(model, patient.from, x_, now_, now_ - patient.elapsed, now_).transpose();
    lay_pieces(std::move(start), until);
  }

  [[nodiscard]] Index size() const { return std::ssize(owners_); }

  /// 1 for each phase that holds those who have arrived.
  [[nodiscard]] Vector<> arrived() const {
    Vector<> marks = Vector<>::Ones(size());
    marks.head(model_->phases()).setZero();
    return marks;
  }

  /// 1 for each phase that can still be left.
  [[nodiscard]] Vector<> living() const {
    Vector<> marks = Vector<>::Zero(size());
    for (const PanelMove& move : model_->moves)
      marks.segment(model_->first_phase(move.from), model_->phases_in(move.from)).setOnes();
    return marks;
  }

  /// Sums the columns of the phases of each state.
  [[nodiscard]] Matrix<> by_state(const Matrix<>& by_phase) const {
    Matrix<> sums = Matrix<>::Zero(by_phase.rows(), model_->states.size());
    for (Index phase = 0; const Index state : owners_) sums.col(state) += by_phase.col(phase++);
    return sums;
  }

  /// The times must rise. Where rates drift, each is reached at the rates midway to it.
  [[nodiscard]] Curves at(const Array<>& times) const {
    const Index count = times.size();
    Curves curves{{Matrix<>(count, size()), Matrix<>(count, size())},
                  Matrix<>(count, std::ssize(model_->moves))};
    for (Index first = 0; first < count;) {
      const auto next = std::ranges::upper_bound(pieces_, times[first], {}, &Piece::begins);
      const Piece& piece = *(next - 1);
      const double ends = next == pieces_.end() ? infinity : next->begins;
      const Index some = piece.drifts ? 1 : (times.tail(count - first) < ends).count();
      const double middle = piece.drifts ? (piece.begins + times[first]) / 2 : piece.middle;
      const Curves part = follow(piece.start, middle, times.segment(first, some) - piece.begins);
      curves.occupation.middleRows(first, some) = part.occupation;
      curves.time_spent.middleRows(first, some) = part.time_spent;
      curves.moves.middleRows(first, some) = part.moves;
      first += some;
    }
    return curves;
  }

  /// The rate of arriving from each phase, just after a time.
  [[nodiscard]] Vector<> arrival_rates(double time) const {
    const Piece& last = pieces_.back();
    const bool is_held = model_->clock.drifts() && !last.drifts && time >= last.begins;
    return rates_at(is_held ? last.middle : time).q * arrived();
  }

  /// Only if `until` was infinite.
  [[nodiscard]] Tail tail() const {
    return {pieces_.back().begins, rates_at(pieces_.back().middle).q, pieces_.back().start};
  }

 private:
  struct Piece {
    double begins = 0.0, middle = 0.0;
    bool drifts = false;
    Curves start{};
  };

  struct Rates {
    Matrix<> q, moves;  ///< The generator, and the rate of each move from each phase.
  };

  [[nodiscard]] Rates rates_at(double time) const {
    const Vector<> z = model_->columns_at(x_, now_, now_ + time);
    Rates rates{Matrix<>::Zero(size(), size()), Matrix<>::Zero(size(), std::ssize(model_->moves))};
    for (Index first = 0; const PanelState& stay : model_->stays) {
      for (Index k = 0; k + 1 < stay.phases; ++k)
        rates.q(first + k, first + k + 1) = std::exp(model_->coefficients[stay.ageing + k]);
      first += stay.phases;
    }
    for (Index m = 0; const PanelMove& move : model_->moves) {
      auto column = rates.moves.col(m);
      column.segment(model_->first_phase(move.from), model_->phases_in(move.from)) =
          model_->rates_of(move, z);
      for (const HazardChange& change : changes_)
        if (change.move == m && change.begins <= time && time < change.ends) column *= change.ratio;
      rates.q.col(entrances_[to_size(move.to)]) += column;
      ++m;
    }
    for (Index i = 0; i < size(); ++i) rates.q(i, i) = -rates.q.row(i).sum();
    return rates;
  }

  [[nodiscard]] Curves follow(const Curves& start, double middle, const Array<>& spans) const {
    const Rates rates = rates_at(middle);
    Curves curves{phase_curves(start.occupation.row(0).transpose(), rates.q, spans)};
    curves.moves = (curves.time_spent * rates.moves).rowwise() + start.moves.row(0);
    curves.time_spent.rowwise() += start.time_spent.row(0);
    return curves;
  }

  /// A drift is followed until next to nobody is left, or far past all that the fit has seen.
  void lay_pieces(Curves start, double until) {
    constexpr double nobody = 1e-12;
    const PanelClock& clock = model_->clock;
    const double held = clock.drifts() ? PanelRules::steps_ahead * clock.step : 0.0;
    std::vector<double> edges = clock.edges(now_, now_ + held);
    edges.append_range(clock.cuts);
    for (double& edge : edges) edge = std::max(edge - now_, 0.0);
    for (const HazardChange& change : changes_)
      edges.insert(edges.end(), {change.begins, change.ends});
    edges.push_back(infinity);
    sort_distinct(edges);
    const Vector<> is_living = living();
    for (std::size_t k = 0;; ++k) {
      const bool is_last =
          edges[k + 1] == infinity || start.occupation.row(0).dot(is_living) < nobody;
      // Rounding must not put the last piece before its own cut.
      const double middle =
          is_last ? edges[k] + 1e-6 * clock.follow_up : (edges[k] + edges[k + 1]) / 2;
      pieces_.push_back({edges[k], middle, clock.drifts() && !is_last, start});
      if (is_last || edges[k + 1] > until) return;
      start = follow(start, middle, Array<>::Constant(1, edges[k + 1] - edges[k]));
    }
  }

  const PanelModel* model_;
  Vector<> x_;
  std::vector<HazardChange> changes_;
  double now_;                    ///< On the model's clock.
  std::vector<Index> owners_;     ///< The state of each phase.
  std::vector<Index> entrances_;  ///< The phase that a move into each state leads to.
  std::vector<Piece> pieces_;
};

/// Solves -Q v = b over the phases that can reach one marked in `ends`, but are not marked. It is
/// the total of b that a chain collects before it ends, and is 0 in all other phases.
[[nodiscard]] inline Matrix<> collected_before(const Matrix<>& q, const Vector<>& ends,
                                               const Matrix<>& b) {
  std::vector<Index> seeds, phases;
  for (Index i = 0; i < ends.size(); ++i)
    if (ends[i] > 0) seeds.push_back(i);
  const std::vector<bool> leads = reachable(q.rows(), seeds, [&](Index to, const auto& visit) {
    for (Index from = 0; from < q.rows(); ++from)
      if (q(from, to) > 0) visit(from);
  });
  for (Index i = 0; i < ends.size(); ++i)
    if (leads[to_size(i)] && ends[i] == 0) phases.push_back(i);
  Matrix<> v = Matrix<>::Zero(b.rows(), b.cols());
  if (phases.empty()) return v;
  const Index n = std::ssize(phases);
  const Vector<> leaving = -q.diagonal()(phases);
  Matrix<> others = q(phases, Eigen::indexing::all);
  others(Eigen::indexing::all, phases).setZero();
  const DenseElimination<> jumps(n, [&](Index i, double* row) {
    for (Index j = 0; j < n; ++j)
      if (j != i) row[j] = q(phases[to_size(i)], phases[to_size(j)]) / leaving[i];
    row[n] = others.row(i).sum() / leaving[i];
  });
  RowMatrix<> own = leaving.cwiseInverse().asDiagonal() * Matrix<>(b(phases, Eigen::indexing::all));
  jumps.solve(own);
  v(phases, Eigen::indexing::all) = own;
  return v;
}

}  // namespace sojourn::detail
