#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/flowgraph/passage_question.hpp>

namespace sojourn::detail {

/// A passage whose branches depend on when their state was entered. No transform factors that, so
/// the renewal equations are solved on a grid: all who enter a state within a cell do so at its
/// middle. Cells widen with time, and the error falls as the square of their number.
class EntryPassage {
 public:
  static constexpr const char* too_quick =
      "the stays are too short beside these times for the grid of an entry effect; ask for earlier "
      "times";

  EntryPassage(const FlowgraphFit& fit, const PassageQuestion& question, double end, Index cells)
      : fit_(&fit),
        patient_(coded_patient(fit.regressors, question.patient)),
        end_(end),
        entering_(Matrix<>::Zero(cells, fit.graph.states().size() + 1)),
        is_target_(to_size(fit.graph.states().size())) {
    for (const std::string& name : question.to)
      is_target_[to_size(fit.graph.states().index(name))] = true;
    static_cast<void>(fit.graph.states().index(question.from));
    for (const StateModel& model : fit.models) {
      if (model.name != question.from) continue;
      now_ = (std::isnan(question.entered) ? model.typical_entry : question.entered) +
             question.elapsed;
      spread(model.branches_for(patient_, now_ - question.elapsed), -question.elapsed, 0, 1.0);
    }
    for (Index cell = 0; cell < cells; ++cell) empty(cell);
    arrived_.push_back(0.0);
    for (Index cell = 0; cell < cells; ++cell)
      arrived_.push_back(arrived_.back() + entering_(cell, targets()));
  }

  [[nodiscard]] double cdf(double t) const {
    const Index cell = cell_of(t);
    return std::min(
        1.0, arrived_[to_size(cell)] +
                 (t - edge(cell)) *
                     (mean_density(cell) + density((t + edge(cell)) / 2) - density(middle(cell))));
  }

  /// Linear between the cells' middles.
  [[nodiscard]] double density(double t) const {
    const Index near = cell_of(t);
    const Index cell = std::clamp<Index>(t < middle(near) ? near - 1 : near, 0, cells() - 2);
    const double share = (t - middle(cell)) / (middle(cell + 1) - middle(cell));
    return std::max(0.0, std::lerp(mean_density(cell), mean_density(cell + 1), share));
  }

  [[nodiscard]] double restricted_mean(double horizon) const {
    double lost = 0.0;
    for (Index cell = 0; cell < cells() && edge(cell) < horizon; ++cell) {
      const double until = std::min(edge(cell + 1), horizon);
      lost += (cdf(until) - arrived_[to_size(cell)]) * (horizon - (edge(cell) + until) / 2);
    }
    return horizon - lost;
  }

  /// `undefined` if it lies beyond the grid.
  [[nodiscard]] double median() const {
    const Index cell =
        std::lower_bound(arrived_.begin(), arrived_.end(), 0.5) - arrived_.begin() - 1;
    return cell == cells() ? undefined
                           : edge(cell) + (0.5 - arrived_[to_size(cell)]) / mean_density(cell);
  }

 private:
  [[nodiscard]] Index cells() const { return entering_.rows(); }
  [[nodiscard]] Index targets() const { return entering_.cols() - 1; }
  [[nodiscard]] double edge(Index cell) const {
    return end_ * std::pow(static_cast<double>(cell) / static_cast<double>(cells()), 2);
  }
  [[nodiscard]] double middle(Index cell) const { return (edge(cell) + edge(cell + 1)) / 2; }
  [[nodiscard]] Index cell_of(double t) const {
    return std::min(cells() - 1,
                    static_cast<Index>(std::sqrt(t / end_) * static_cast<double>(cells())));
  }
  [[nodiscard]] double mean_density(Index cell) const {
    return entering_(cell, targets()) / (edge(cell + 1) - edge(cell));
  }

  /// Sends on the `mass` that entered a state at `entry`, and is still there at the start of
  /// `first`.
  void spread(const std::vector<Branch<>>& branches, double entry, Index first, double mass) {
    const double waited = std::max(0.0, edge(first) - entry);
    double staying = 1.0;
    for (const Branch<>& branch : branches)
      staying -= branch.probability * sojourn::cdf(branch.law, waited);
    require(staying > 1e-9, "by the fit, next to nobody stays for ", waited);
    for (const Branch<>& branch : branches) {
      const Index to = fit_->graph.states().index(branch.to);
      double before = sojourn::cdf(branch.law, waited);
      for (Index cell = first; cell < cells(); ++cell) {
        const double after = sojourn::cdf(branch.law, edge(cell + 1) - entry);
        entering_(cell, is_target_[to_size(to)] ? targets() : to) +=
            mass * branch.probability * (after - before) / staying;
        before = after;
      }
    }
  }

  /// Moves on all who enter a state in this cell. Some do so again within it, so the entries are
  /// first summed over those rounds.
  void empty(Index cell) {
    struct Move {
      Index from;
      Index to;
      double share;
    };
    const Labels& states = fit_->graph.states();
    std::vector<std::vector<Branch<>>> branches;
    std::vector<Move> moves;
    for (const StateModel& model : fit_->models) {
      for (const Branch<>& branch :
           branches.emplace_back(model.branches_for(patient_, now_ + middle(cell)))) {
        const Index to = states.index(branch.to);
        if (is_target_[to_size(to)]) continue;
        moves.push_back(
            {states.index(model.name), to,
             branch.probability * sojourn::cdf(branch.law, edge(cell + 1) - middle(cell))});
      }
    }
    Vector<> round(targets());
    for (Index state = 0; state < targets(); ++state) round(state) = entering_(cell, state);
    Vector<> entries = round;
    for (int count = 0; round.sum() > 1e-12; ++count) {
      require<LimitError>(count < 10'000, too_quick);
      Vector<> next = Vector<>::Zero(targets());
      for (const Move& move : moves) next(move.to) += move.share * round(move.from);
      round.swap(next);
      for (Index state = 0; state < targets(); ++state) entries(state) += round(state);
    }
    for (std::size_t i = 0; i < branches.size(); ++i)
      if (const double mass = entries(states.index(fit_->models[i].name)); mass > 1e-12)
        spread(branches[i], middle(cell), cell, mass);
  }

  const FlowgraphFit* fit_;
  Vector<> patient_;
  double end_;
  double now_ = 0.0;  ///< The present, on the cohort's clock.
  Matrix<>
      entering_;  ///< The mass that enters each state in each cell; the last column is the targets.
  std::vector<bool> is_target_;
  std::vector<double> arrived_;
};

/// What rests on all later time, such as the reach, stays undefined.
[[nodiscard]] inline PassageSummary summarise_with_entry_effect(const FlowgraphFit& fit,
                                                                const PassageQuestion& question) {
  constexpr Index most_work = 10'000'000;
  const double horizon = checked_horizon(question);
  const double end =
      std::max(horizon, *std::max_element(question.times.begin(), question.times.end()));
  require(!question.occupation, "state occupation is not available with an entry effect");
  require(end > 0, "with an entry effect, a time must be positive");
  require(!(question.entered < 0) && !std::isinf(question.entered),
          "the entry time must be finite and not negative");
  EntryPassage coarse(fit, question, end, 100);
  EntryPassage passage(fit, question, end, 200);
  const auto disagree = [&](double t) { return std::abs(passage.cdf(t) - coarse.cdf(t)) > 2e-3; };
  for (Index cells = 400; std::any_of(question.times.begin(), question.times.end(), disagree);
       cells *= 2) {
    require<LimitError>(cells * cells * std::ssize(fit.graph.branches()) <= most_work,
                        EntryPassage::too_quick);
    coarse = std::exchange(passage, EntryPassage(fit, question, end, cells));
  }
  PassageSummary summary{.horizon = horizon,
                         .restricted_mean = passage.restricted_mean(horizon),
                         .median = passage.median()};
  for (const double t : question.times) {
    summary.cdf.push_back(passage.cdf(t));
    summary.cdf_error.push_back(std::abs(passage.cdf(t) - coarse.cdf(t)));
    summary.accurate.push_back(false);
    summary.pending.push_back(undefined);
    summary.density.push_back(passage.density(t));
    summary.hazard.push_back(passage.cdf(t) < 1 - 1e-6 ? passage.density(t) / (1 - passage.cdf(t))
                                                       : undefined);
  }
  return summary;
}

}  // namespace sojourn::detail
