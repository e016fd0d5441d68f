#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/flowgraph/detail/passage/accrual.hpp>
#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/flowgraph/passage_question.hpp>

namespace sojourn::detail {

/// The flow through a fit whose branches depend on when their state was entered. No transform
/// factors that, so the renewal equations are solved on a grid: all who enter a state within a cell
/// do so at its middle. The error falls as the square of the number of cells.
class EntryRenewal {
 public:
  static constexpr const char* too_quick =
      "the stays are too short beside these times for the grid of an entry effect; "
      "ask for earlier times";

  /// Follows the question's patient until one of `targets` is entered, if there are any.
  EntryRenewal(const FlowgraphFit& fit, const PassageQuestion& question,
               const std::vector<std::string>& targets, const TimeGrid& grid)
      : fit_(&fit),
        grid_(grid),
        patient_(coded_patient(fit.regressors, question.patient)),
        is_target_(to_size(states().size())),
        arriving_(to_size(grid.cells)),
        entering_(is_target_.size(), arriving_),
        leaving_(entering_) {
    for (const std::string& name : targets) is_target_[to_size(states().index(name))] = true;
    const std::string& from = states()[states().index(question.from)];
    for (const StateModel& model : fit.models) {
      if (model.name != from) continue;
      const double entered =
          std::isnan(question.entered) ? model.entries.typical : question.entered;
      now_ = entered + question.elapsed;
      send_on(model.branches_for(patient_, entered), -question.elapsed, 0, 1.0);
    }
    for (Index cell = 0; cell < grid.cells; ++cell) send_on_entrants(cell);
  }

  [[nodiscard]] Accrual arrivals() const { return {grid_, arriving_}; }
  [[nodiscard]] Accrual entries(Index state) const { return {grid_, entering_[to_size(state)]}; }
  [[nodiscard]] Accrual exits(Index state) const { return {grid_, leaving_[to_size(state)]}; }

 private:
  [[nodiscard]] const Labels& states() const { return fit_->graph.states(); }
  [[nodiscard]] std::size_t number_of(const std::string& state) const {
    return to_size(states().index(state));
  }

  /// Sends on the `mass` that entered a state at `entry`, and is there as the cell `first` begins.
  void send_on(const std::vector<Branch<>>& branches, double entry, Index first, double mass) {
    const double waited = std::max(0.0, grid_.edge(first) - entry);
    double staying = 1.0;
    for (const Branch<>& branch : branches) staying -= branch.probability * cdf(branch.law, waited);
    require(staying > 1e-9, "by the fit, next to nobody stays for ", waited);
    for (const Branch<>& branch : branches) {
      const std::size_t to = number_of(branch.to);
      std::vector<double>& gained = is_target_[to] ? arriving_ : entering_[to];
      std::vector<double>& lost = leaving_[number_of(branch.from)];
      double before = cdf(branch.law, waited);
      for (Index cell = first; cell < grid_.cells; ++cell) {
        const double after = cdf(branch.law, grid_.edge(cell + 1) - entry);
        const double moved = mass * branch.probability * (after - before) / staying;
        gained[to_size(cell)] += moved;
        lost[to_size(cell)] += moved;
        before = after;
      }
    }
  }

  void send_on_entrants(Index cell) {
    std::vector<std::vector<Branch<>>> branches;
    branches.reserve(fit_->models.size());
    for (const StateModel& model : fit_->models)
      branches.push_back(model.branches_for(patient_, now_ + grid_.middle(cell)));
    const std::vector<double> entrants = entrants_of(cell, branches);
    for (std::size_t i = 0; i < branches.size(); ++i)
      if (const double mass = entrants[number_of(fit_->models[i].name)]; mass > negligible)
        send_on(branches[i], grid_.middle(cell), cell, mass);
  }

  /// The entries into each state within a cell. Some who enter one move again before the cell
  /// ends, so those rounds are summed.
  [[nodiscard]] std::vector<double> entrants_of(
      Index cell, const std::vector<std::vector<Branch<>>>& branches) const {
    struct Move {
      std::size_t from;
      std::size_t to;
      double share;
    };
    const double half = grid_.edge(cell + 1) - grid_.middle(cell);
    std::vector<Move> moves;
    for (const std::vector<Branch<>>& exits : branches)
      for (const auto& [from, to, probability, law] : exits)
        if (!is_target_[number_of(to)])
          moves.push_back({number_of(from), number_of(to), probability * cdf(law, half)});

    std::vector<double> round(entering_.size());
    for (std::size_t state = 0; state < round.size(); ++state)
      round[state] = entering_[state][to_size(cell)];
    std::vector<double> entrants = round;
    for (int count = 0; *std::max_element(round.begin(), round.end()) > negligible; ++count) {
      require<LimitError>(count < 10'000, too_quick);
      std::vector<double> next(round.size());
      for (const Move& move : moves) next[move.to] += move.share * round[move.from];
      for (std::size_t state = 0; state < next.size(); ++state) entrants[state] += next[state];
      round.swap(next);
    }
    return entrants;
  }

  static constexpr double negligible = 1e-12;

  const FlowgraphFit* fit_;
  TimeGrid grid_;
  Vector<> patient_;
  double now_ = 0.0;  ///< The present, on the cohort's clock.
  std::vector<bool> is_target_;
  // The masses that move in each cell: into a target, and into and out of each state.
  std::vector<double> arriving_;
  std::vector<std::vector<double>> entering_, leaving_;
};

}  // namespace sojourn::detail
