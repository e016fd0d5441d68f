#pragma once
#include <algorithm>
#include <compare>
#include <tuple>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/data.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/steps.hpp>

// The likelihood is a product over runs of visits. A run ends wherever the hidden phase is known,
// so in a plain Markov model each interval is one. Equal runs are worked out once.
namespace sojourn::detail {

struct VisitRun {
  Index subject = 0;
  Index first = 0, last = 0;  ///< Rows.
  bool opens = false;         ///< Its first row is a first visit, and ends no other run.
  double longest_gap = 0.0;
  double count = 1.0;  ///< Of the runs that are equal to it.
};

class RunFinder {
 public:
  RunFinder(const PanelData& data, const PanelModel& model)
      : data_(&data),
        model_(&model),
        // Robust errors need a subject's whole score, and a batch has one kind of opening.
        splits_(data.weights.size() == 0 && (model.first_seen == FirstSeen::on_entry ||
                                             model.phases() == model.states.size())) {}

  /// Runs of like cost are neighbours.
  [[nodiscard]] std::vector<VisitRun> runs() const {
    std::vector<VisitRun> all;
    for (Index subject = 0; subject < data_->visits->subjects(); ++subject)
      if (data_->weight(subject) > 0) add_runs(subject, all);
    std::ranges::sort(
        all, [this](const VisitRun& a, const VisitRun& b) { return std::is_lt(order(a, b)); });
    std::size_t kept = 0;
    for (const VisitRun& run : all)
      if (kept > 0 && std::is_eq(order(all[kept - 1], run)))
        ++all[kept - 1].count;
      else
        all[kept++] = run;
    all.resize(kept);
    return all;
  }

 private:
  /// An interval that lacks a covariate is left out, and the next row opens anew.
  void add_runs(Index subject, std::vector<VisitRun>& all) const {
    const Index first = data_->visits->first_row(subject);
    const Index end = data_->visits->first_row(subject + 1);
    VisitRun run{subject, first, first, true};
    const auto close = [&](Index next, bool opens) {
      const bool tells_initial = run.opens && !model_->first_is_true && run.first == first;
      if (run.last > run.first || tells_initial) all.push_back(run);
      run = {subject, next, next, opens};
    };
    for (Index row = first + 1; row < end; ++row) {
      if (!data_->is_complete(row - 1)) {
        close(row, true);
        continue;
      }
      run.last = row;
      run.longest_gap = std::max(run.longest_gap, gap(row));
      if (splits_ && phase_is_known(row)) close(row, false);
    }
    close(end, true);
  }

  [[nodiscard]] double gap(Index row) const {
    return data_->row(row).time - data_->row(row - 1).time;
  }

  [[nodiscard]] bool phase_is_known(Index row) const {
    const auto members = data_->members_at(row);
    if (members.size() > 1) return false;
    if (ends_in_jump(data_->row(row - 1), data_->row(row), members)) return true;
    return model_->phases_in(members[0]) == 1 &&
           !std::ranges::contains(model_->misreadings, members[0], &Misreading::recorded);
  }

  [[nodiscard]] std::partial_ordering order(const VisitRun& a, const VisitRun& b) const {
    const auto cost = [](const VisitRun& run) {
      return std::tuple(run.last - run.first, run.longest_gap);
    };
    if (const auto by_cost = cost(a) <=> cost(b); std::is_neq(by_cost)) return by_cost;
    if (const auto by_start = start(a) <=> start(b); std::is_neq(by_start)) return by_start;
    const auto end = [this](Index row) {
      return std::tuple(gap(row), data_->row(row).reading, data_->row(row).dating);
    };
    for (Index k = 0; k < a.last - a.first; ++k) {
      if (const auto by_end = end(a.first + k + 1) <=> end(b.first + k + 1); std::is_neq(by_end))
        return by_end;
      for (Index c = 0; c < data_->x.cols(); ++c)
        if (const auto by_x = data_->x(a.first + k, c) <=> data_->x(b.first + k, c);
            std::is_neq(by_x))
          return by_x;
    }
    return std::partial_ordering::equivalent;
  }

  [[nodiscard]] std::tuple<Index, bool, double, double, double> start(const VisitRun& run) const {
    const bool is_timed =
        !model_->clock.is_constant() || model_->first_seen == FirstSeen::since_zero;
    return {data_->row(run.first).reading, run.opens && !model_->first_is_true,
            data_->weight(run.subject), is_timed ? data_->row(run.first).time : 0.0,
            is_timed ? data_->visits->rows(run.subject).front().time : 0.0};
  }

  const PanelData* data_;
  const PanelModel* model_;
  bool splits_;
};

}  // namespace sojourn::detail
