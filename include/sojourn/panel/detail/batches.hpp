#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/data.hpp>
#include <sojourn/panel/detail/phase_graph.hpp>
#include <sojourn/panel/detail/runs.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/steps.hpp>

// Runs of visits side by side, one in each lane, so that vector instructions work on eight at once.
namespace sojourn::detail {

/// For each lane, a column of some table.
using LaneChoice = std::array<std::int32_t, lane_count>;

/// A stretch of constant rates, then perhaps a jump, and then a record. By default it does nothing.
struct LaneStep {
  Lanes duration = Lanes::Zero();
  Lanes may_move = Lanes::Zero();  ///< 1 if moves can happen unseen.
  Lanes jumps = Lanes::Zero();     ///< 1 if it ends with Q+.
  LaneChoice record{};             ///< See `RunBatches::record_of`.
  LaneChoice passable{};           ///< Among `RunBatches::passable`.
};

struct RunBatch {
  Index first_step = 0;
  Index early_steps = 0;  ///< They come before the first visit, and only decide the phase at it.
  Index steps = 0;        ///< With those.
  LaneChoice record{};    ///< At the start.
  Lanes in_doubt = Lanes::Zero();  ///< 1 if the initial shares weigh the first state.
  Lanes count = Lanes::Zero(), weight = Lanes::Zero();
  std::array<Index, lane_count> subjects{};
};

class RunBatches {
 public:
  RunBatches(const PanelData& data, const PanelModel& model)
      : data_(&data),
        model_(&model),
        width_(model.columns()),
        distances_(moves_between_states(model, true)) {
    passable.emplace_back(Vector<>::Zero(model.states.size()));
    const std::vector<VisitRun> runs = RunFinder(data, model).runs();
    for (std::size_t first = 0; first < runs.size(); first += lane_count)
      add_batch(std::span(runs).subspan(first, std::min(to_size(lane_count), runs.size() - first)));
    model_ = nullptr;
  }

  /// Record 0 says nothing. Each reading then has one as the truth, and one as it may be misread.
  [[nodiscard]] static std::int32_t record_of(Index reading, bool may_be_misread) {
    return static_cast<std::int32_t>(1 + 2 * reading + (may_be_misread ? 1 : 0));
  }

  /// z, in one step.
  [[nodiscard]] const Lanes* columns(Index step) const { return columns_.data() + step * width_; }

  std::vector<RunBatch> batches{};
  std::vector<LaneStep> steps{};
  /// 1 for each state that a subject can be in during an interval. The rates of the others are
  /// ignored, so that a fast state slows only the intervals that can pass through it.
  std::vector<Vector<>> passable{};

 private:
  /// Where the next step of a lane goes.
  struct Cursor {
    Index step, lane;
  };

  void add_batch(std::span<const VisitRun> runs) {
    RunBatch batch{.first_step = std::ssize(steps)};
    for (Index lane = 0; const VisitRun& run : runs) {
      const bool may_be_misread = run.opens && !model_->first_is_true;
      batch.record[to_size(lane)] = record_of(data_->row(run.first).reading, may_be_misread);
      batch.in_doubt[lane] = may_be_misread || data_->members_at(run.first).size() > 1 ? 1 : 0;
      batch.count[lane] = run.count;
      batch.weight[lane] = data_->weight(run.subject);
      batch.subjects[to_size(lane)] = run.subject;
      add_early_steps(run, batch.record[to_size(lane)], {batch.first_step, lane});
      ++lane;
    }
    batch.early_steps = std::ssize(steps) - batch.first_step;
    for (Index lane = 0; const VisitRun& run : runs) {
      Cursor cursor{batch.first_step + batch.early_steps, lane};
      std::int32_t record = batch.record[to_size(lane++)];
      for (Index row = run.first; row < run.last; ++row)
        record = add_interval(run, row, record, cursor);
    }
    batch.steps = std::ssize(steps) - batch.first_step;
    batches.push_back(batch);
  }

  void add_early_steps(const VisitRun& run, std::int32_t record, Cursor cursor) {
    if (model_->first_seen == FirstSeen::on_entry || model_->phases() == model_->states.size())
      return;
    const double time = data_->row(run.first).time;
    const double began = model_->first_seen == FirstSeen::since_zero ? std::min(time, 0.0) : time;
    add_pieces(run, run.first, {began, time}, passable_between(record, record, Dating::move),
               cursor);
  }

  /// Returns the record in which it ends.
  std::int32_t add_interval(const VisitRun& run, Index row, std::int32_t before, Cursor& cursor) {
    const VisitRow &earlier = data_->row(row), &later = data_->row(row + 1);
    const std::int32_t record = record_of(later.reading, later.dating == Dating::visit);
    const Index first = cursor.step;
    add_pieces(run, row, {earlier.time, later.time}, passable_between(before, record, later.dating),
               cursor);
    for (Index step = first; step < cursor.step; ++step)
      steps[to_size(step)].may_move[cursor.lane] = later.dating == Dating::move ? 0 : 1;
    if (ends_in_jump(earlier, later, data_->members_at(row + 1))) {
      if (model_->clock.drifts() || later.time == earlier.time)
        add_step(run, row, std::nextafter(later.time, -infinity), cursor);
      steps[to_size(cursor.step - 1)].jumps[cursor.lane] = 1;
    }
    return steps[to_size(cursor.step - 1)].record[to_size(cursor.lane)] = record;
  }

  void add_pieces(const VisitRun& run, Index row, std::array<double, 2> span, std::int32_t states,
                  Cursor& cursor) {
    const auto add_between = [&](std::span<const double> edges) {
      for (std::size_t k = 1; k < edges.size(); ++k) {
        LaneStep& step = add_step(run, row, (edges[k - 1] + edges[k]) / 2, cursor);
        step.duration[cursor.lane] = edges[k] - edges[k - 1];
        step.passable[to_size(cursor.lane)] = states;
      }
    };
    if (model_->clock.is_constant())
      add_between(span);
    else
      add_between(model_->clock.edges(span[0], span[1]));
  }

  /// With the columns of `row` as they are at `time`.
  LaneStep& add_step(const VisitRun& run, Index row, double time, Cursor& cursor) {
    if (cursor.step == std::ssize(steps)) {
      steps.emplace_back();
      columns_.resize(columns_.size() + to_size(width_), Lanes::Zero());
    }
    if (width_ > 0 && data_->is_complete(row)) {
      if (data_->x.cols() > 0) x_ = data_->x.row(row).transpose();
      const double since = model_->clock.age_is_current
                               ? data_->row(row).time
                               : data_->visits->rows(run.subject).front().time;
      const Vector<> z = model_->columns_at(x_, since, time);
      for (Index c = 0; c < width_; ++c)
        columns_[to_size(cursor.step * width_ + c)][cursor.lane] = z[c];
    }
    return steps[to_size(cursor.step++)];
  }

  [[nodiscard]] std::vector<Index> true_states(std::int32_t record) const {
    std::vector<Index> states = data_->members[to_size((record - 1) / 2)];
    if (record % 2 == 0 && states.size() == 1)
      for (const Misreading& misreading : model_->misreadings)
        if (misreading.recorded == states[0]) states.push_back(misreading.state);
    return states;
  }

  [[nodiscard]] std::int32_t passable_between(std::int32_t before, std::int32_t after,
                                              Dating dating) {
    const auto [known, is_new] =
        passable_of_.try_emplace({before, after, dating}, static_cast<int>(passable.size()));
    if (!is_new) return known->second;
    const std::vector<Index> starts = true_states(before);
    std::vector<Index> ends = dating == Dating::move ? starts : true_states(after);
    if (dating == Dating::entry)
      for (const PanelMove& move : model_->moves)
        if (std::ranges::contains(true_states(after), move.to)) ends.push_back(move.from);
    const double reach = dating == Dating::move ? 1.0 : infinity;
    Vector<>& states = passable.emplace_back(Vector<>::Zero(model_->states.size()));
    for (Index state = 0; state < states.size(); ++state)
      if (std::ranges::any_of(starts, [&](Index s) { return distances_(s, state) < reach; }) &&
          std::ranges::any_of(ends, [&](Index s) { return distances_(state, s) < reach; }))
        states[state] = 1;
    return known->second;
  }

  const PanelData* data_;
  const PanelModel* model_;  ///< Only while the batches are made.
  Index width_;
  Matrix<> distances_;
  Vector<> x_;
  std::vector<Lanes> columns_;
  std::map<std::tuple<std::int32_t, std::int32_t, Dating>, std::int32_t> passable_of_;
};

}  // namespace sojourn::detail
