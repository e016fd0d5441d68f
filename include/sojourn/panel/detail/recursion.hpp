#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/batches.hpp>
#include <sojourn/panel/detail/lane_flow.hpp>
#include <sojourn/panel/detail/phase_graph.hpp>
#include <sojourn/panel/model.hpp>

// The forward and backward passes over one batch. Forward, a_i = a_(i-1) M_i / c_i sums to 1, and
// log L is the sum of log c_i. Backward, b_(i-1) = M_i b_i / c_i from b = 1 is the gradient of log
// L with respect to a_(i-1), so that a change in M_i changes log L by a_(i-1) dM_i b_i / c_i, and
// a_i b_i is the chance of each phase given all the records.
namespace sojourn::detail {

/// What all batches share at one value of the coefficients.
struct PanelTables {
  PanelTables(const PanelModel& at, const PanelData& data)
      : model(&at),
        rates(at.coefficients.array().exp()),
        initial(at.initial_shares()),
        records(Matrix<>::Zero(at.states.size(), 1 + 2 * std::ssize(data.members))),
        record_slopes(Matrix<>::Zero(std::ssize(at.misreadings), records.cols())) {
    const Matrix<> e = at.record_probabilities();
    records.col(0).setOnes();
    for (Index reading = 0; const std::vector<Index>& members : data.members) {
      const Index misread = RunBatches::record_of(reading, true);
      const Index truth = RunBatches::record_of(reading++, false);
      for (const Index state : members) records(state, truth) = records(state, misread) = 1;
      if (members.size() > 1) continue;
      records.col(misread) = e.col(members[0]);
      for (Index k = 0; const auto& [state, recorded, place] : at.misreadings)
        record_slopes(k++, misread) = (recorded == members[0] ? 1.0 : 0.0) - e(state, recorded);
    }
  }

  const PanelModel* model;
  Vector<> rates;    ///< exp of each coefficient.
  Vector<> initial;  ///< The shares at a first visit.
  Matrix<> records;  ///< P(record | state), with a column for each record.
  Matrix<>
      record_slopes;  ///< Of its logarithm, by each misreading's log odds, in that one's state.
};

class PanelRecursion {
 public:
  PanelRecursion(const PhaseGraph& graph, const RunBatches& batches, const PanelTables& tables,
                 double tolerance)
      : graph_(&graph),
        batches_(&batches),
        tables_(&tables),
        model_(tables.model),
        n_(graph.phases()),
        tolerance_(tolerance) {}

  /// The log-likelihood of each lane.
  Lanes forward(const RunBatch& batch) {
    if (std::ssize(trail_) < batch.steps) trail_.resize(to_size(batch.steps));
    a_.set_zero(n_);
    for (Index first = 0; const PanelState& stay : model_->stays) {
      a_[first].setOnes();
      first += stay.phases;
    }
    for (Index s = 0; s < batch.early_steps; ++s) step_forward(batch, s);
    if (is_in_equilibrium(batch)) settle(trail_[0]);
    Lanes sum = open(batch);
    for (Index s = batch.early_steps; s < batch.steps; ++s) sum += step_forward(batch, s);
    return sum;
  }

  /// After `forward`, fills `scores` and `events`.
  void backward(const RunBatch& batch) {
    scores.set_zero(model_->coefficients.size());
    events.set_zero(std::ssize(model_->moves));
    b_.resize(n_);
    std::fill_n(b_.data(), n_, Lanes::Ones());
    for (Index s = batch.steps - 1; s >= batch.early_steps; --s) step_backward(batch, s);
    unopen(batch);
    if (is_in_equilibrium(batch))
      unsettle(batch);
    else
      for (Index s = batch.early_steps - 1; s >= 0; --s) step_backward(batch, s);
  }

  LaneVector scores;  ///< The gradient of each lane's log-likelihood.
  LaneVector events;  ///< The mean number of each move, given the records.

 private:
  /// What the backward pass needs of one step.
  struct Trail {
    LaneVector rates, exposure;  ///< q for each rate, and d for each state that can be passed.
    LaneFlow flow;
    LaneVector flowed, seen;  ///< a before the jump, and at the end.
    LaneVector record;        ///< D(y) / c, by state.
  };

  [[nodiscard]] Index state_of(Index phase) const { return graph_->state_of[to_size(phase)]; }

  static void gather(const Matrix<>& table, const LaneChoice& choice, LaneVector& lanes) {
    lanes.resize(table.rows());
    for (Index lane = 0; lane < lane_count; ++lane)
      for (Index i = 0; i < table.rows(); ++i) lanes[i][lane] = table(i, choice[to_size(lane)]);
  }

  /// Multiplies a by the record, and rescales both so that a sums to 1. Returns log c.
  Lanes observe(LaneVector& record) {
    for (Index i = 0; i < n_; ++i) a_[i] *= record[state_of(i)];
    const Lanes scale = a_.sum(0, n_), inverse = scale.inverse();
    for (Index i = 0; i < n_; ++i) a_[i] *= inverse;
    for (Index state = 0; state < record.size(); ++state) record[state] *= inverse;
    return safe_log(scale);
  }

  void set_rates(Index step_number, Trail& trail) {
    const Lanes* z = batches_->columns(step_number);
    by_move_.resize(std::ssize(model_->moves));
    for (Index m = 0; const PanelMove& move : model_->moves) {
      Lanes effect = Lanes::Zero();
      for (std::size_t c = 0; c < move.effects.size(); ++c)
        if (move.effects[c] != no_place) effect += model_->coefficients[move.effects[c]] * z[c];
      by_move_[m++] = move.effects.empty() ? Lanes::Ones() : bounded_exp(effect);
    }
    const LaneStep& step = batches_->steps[to_size(step_number)];
    trail.exposure.resize(model_->states.size());
    for (Index lane = 0; lane < lane_count; ++lane) {
      const Vector<>& passable = batches_->passable[to_size(step.passable[to_size(lane)])];
      for (Index state = 0; state < passable.size(); ++state)
        trail.exposure[state][lane] = passable[state] * step.duration[lane];
    }
    LaneGenerator& m = trail.flow.m;
    m.diagonal.set_zero(n_);
    m.rates.resize(std::ssize(graph_->rates));
    trail.rates.resize(m.rates.size());
    for (Index r = 0; const PhaseGraph::Rate& rate : graph_->rates) {
      trail.rates[r].setConstant(tables_->rates[rate.place]);
      if (rate.move != no_place) trail.rates[r] *= by_move_[rate.move];
      m.rates[r] = trail.rates[r] * trail.exposure[state_of(rate.from)];
      m.diagonal[rate.from] -= m.rates[r];
      if (rate.move != no_place) m.rates[r] *= step.may_move;
      ++r;
    }
  }

  Lanes step_forward(const RunBatch& batch, Index s) {
    Trail& trail = trail_[to_size(s)];
    const LaneStep& step = batches_->steps[to_size(batch.first_step + s)];
    set_rates(batch.first_step + s, trail);
    const Lanes x = trail.flow.advance(*graph_, tolerance_, a_);
    if (step.jumps.sum() > 0) {
      trail.flowed = a_;
      for (Index i = 0; i < n_; ++i) a_[i] *= 1 - step.jumps;
      for (Index r = 0; const PhaseGraph::Rate& rate : graph_->rates) {
        if (rate.move != no_place)
          a_[rate.to] += step.jumps * trail.flowed[rate.from] * trail.rates[r];
        ++r;
      }
    }
    gather(tables_->records, step.record, trail.record);
    const Lanes log_scale = observe(trail.record);
    if (!model_->misreadings.empty()) trail.seen = a_;
    return log_scale - x;
  }

  void step_backward(const RunBatch& batch, Index s) {
    Trail& trail = trail_[to_size(s)];
    const LaneStep& step = batches_->steps[to_size(batch.first_step + s)];
    score_record(step.record, trail.seen);
    for (Index i = 0; i < n_; ++i) b_[i] *= trail.record[state_of(i)];
    const bool jumps = step.jumps.sum() > 0;
    if (jumps) {
      after_jump_ = b_;
      for (Index i = 0; i < n_; ++i) b_[i] *= 1 - step.jumps;
      for (Index r = 0; const PhaseGraph::Rate& rate : graph_->rates) {
        if (rate.move != no_place)
          b_[rate.from] += step.jumps * trail.rates[r] * after_jump_[rate.to];
        ++r;
      }
    }
    trail.flow.retreat(*graph_, b_, slopes_, room_);

    // By a log rate, the slope is the mean number of its events less its cumulative hazard.
    by_move_.set_zero(std::ssize(model_->moves));
    for (Index r = 0; const PhaseGraph::Rate& rate : graph_->rates) {
      const Lanes hazard = trail.rates[r] * trail.exposure[state_of(rate.from)];
      Lanes count = hazard * slopes_.rates[r];
      if (rate.move != no_place) {
        count *= step.may_move;
        if (jumps)
          count += step.jumps * trail.flowed[rate.from] * trail.rates[r] * after_jump_[rate.to];
        events[rate.move] += count;
      }
      score_rate(rate, count - hazard * slopes_.diagonal[rate.from]);
      ++r;
    }
    score_effects(batch.first_step + s);
  }

  void score_rate(const PhaseGraph::Rate& rate, const Lanes& slope) {
    scores[rate.place] += slope;
    if (rate.move != no_place) by_move_[rate.move] += slope;
  }

  void score_effects(Index step_number) {
    const Lanes* z = batches_->columns(step_number);
    for (Index m = 0; const PanelMove& move : model_->moves) {
      for (std::size_t c = 0; c < move.effects.size(); ++c)
        if (move.effects[c] != no_place) scores[move.effects[c]] += by_move_[m] * z[c];
      ++m;
    }
  }

  /// The sum of a b over a state's phases.
  [[nodiscard]] Lanes chance_of(Index state, const LaneVector& a) const {
    Lanes chance = Lanes::Zero();
    for (Index i = model_->first_phase(state); i < n_ && state_of(i) == state; ++i)
      chance += a[i] * b_[i];
    return chance;
  }

  void score_record(const LaneChoice& record, const LaneVector& a) {
    if (model_->misreadings.empty()) return;
    gather(tables_->record_slopes, record, room_);
    for (Index k = 0; const Misreading& misreading : model_->misreadings)
      scores[misreading.log_odds] += room_[k++] * chance_of(misreading.state, a);
  }

  /// Each state's part of a becomes a law over its phases, weighted by the first record.
  Lanes open(const RunBatch& batch) {
    gather(tables_->records, batch.record, first_record_);
    totals_.resize(model_->states.size());
    for (Index state = 0, first = 0; const PanelState& stay : model_->stays) {
      first_record_[state] *= batch.in_doubt * tables_->initial[state] + (1 - batch.in_doubt);
      totals_[state] = a_.sum(first, stay.phases).max(1e-300);
      for (const Index end = first + stay.phases; first < end; ++first) a_[first] /= totals_[state];
      ++state;
    }
    laws_ = a_;
    const Lanes log_scale = observe(first_record_);
    opened_ = a_;
    return model_->first_is_true ? Lanes::Zero() : log_scale;
  }

  /// The adjoint of law = v / sum(v) takes b to (b - law . b) / sum(v).
  void unopen(const RunBatch& batch) {
    score_record(batch.record, opened_);
    for (Index state = 0, first = 0; const PanelState& stay : model_->stays) {
      if (stay.initial != no_place && !model_->first_is_true)
        scores[stay.initial] +=
            batch.in_doubt * (chance_of(state, opened_) - tables_->initial[state]);
      const Lanes mean = chance_of(state, laws_), weight = first_record_[state] / totals_[state];
      for (const Index end = first + stay.phases; first < end; ++first)
        b_[first] = (b_[first] - mean) * weight;
      ++state;
    }
  }

  [[nodiscard]] bool is_in_equilibrium(const RunBatch& batch) const {
    return batch.early_steps > 0 && model_->first_seen == FirstSeen::long_after;
  }

  /// Someone met at a random moment is in a phase as often as a stay is. With ageing g and total
  /// rates of leaving r, that time is v_k = v_(k-1) g_(k-1) / r_k, and v_1 = 1 / r_1.
  void settle(const Trail& trail) {
    leaving_.set_zero(n_);
    for (Index r = 0; const PhaseGraph::Rate& rate : graph_->rates)
      leaving_[rate.from] += trail.rates[r++];
    for (Index i = 0, ageing = 0; i < n_; ++i) {
      const bool is_first = i == 0 || state_of(i - 1) != state_of(i);
      leaving_[i] = leaving_[i].max(1e-100);
      a_[i] = (is_first ? Lanes::Ones() : Lanes(a_[i - 1] * trail.rates[ageing++])) / leaving_[i];
    }
  }

  /// With t_k the sum of v b from phase k on, the slope is -t_k / r_k by r_k, and t_(k+1) by log
  /// g_k.
  void unsettle(const RunBatch& batch) {
    for (Index i = n_ - 1; i >= 0; --i) {
      b_[i] *= laws_[i] * totals_[state_of(i)];
      if (i + 1 < n_ && state_of(i + 1) == state_of(i)) b_[i] += b_[i + 1];
    }
    by_move_.set_zero(std::ssize(model_->moves));
    for (Index r = 0; const PhaseGraph::Rate& rate : graph_->rates) {
      score_rate(rate, -b_[rate.from] * trail_[0].rates[r++] / leaving_[rate.from]);
      if (rate.move == no_place) score_rate(rate, b_[rate.to]);
    }
    score_effects(batch.first_step);
  }

  const PhaseGraph* graph_;
  const RunBatches* batches_;
  const PanelTables* tables_;
  const PanelModel* model_;
  Index n_;
  double tolerance_;
  std::vector<Trail> trail_;
  LaneVector a_, b_;
  LaneVector first_record_, totals_, laws_, opened_, leaving_;  ///< Of the first visit.
  LaneVector by_move_, after_jump_, room_;
  LaneGenerator slopes_;
};

}  // namespace sojourn::detail
