#pragma once
#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/detail/courses/stay_hazards.hpp>
#include <sojourn/flowgraph/detail/renewal/stay_flows.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/hazards/detail/patient_hazard.hpp>
#include <sojourn/hazards/detail/uncertainty.hpp>
#include <sojourn/hazards/model.hpp>

// Fitted hazards and plain graphs, each as a `StayModel`.
namespace sojourn::detail {

/// The d(t) of each of the covariates' drifts, in the cells with these edges.
[[nodiscard]] inline std::vector<CellDrift> drifts_in_cells(const MoveHazard& move,
                                                            const Array<>& edges) {
  std::vector<CellDrift> drifts;
  Matrix<> basis;
  for (Index first = move.baseline_size(); const HazardTerm& term : move.terms) {
    if (term.kind == HazardTerm::Kind::drift && term.regressor != HazardTerm::entry) {
      if (drifts.empty()) basis = move.drift.at(log_middles(edges / move.unit));
      drifts.push_back({term, basis * move.coefficients.segment(first, move.drift.size())});
    }
    first += move.size_of(term);
  }
  return drifts;
}

/// Each interaction with the time of entry, for stays that began at the `entries`.
[[nodiscard]] inline std::vector<CellEntryTerm> entry_interactions(const MoveHazard& move,
                                                                   const Array<>& edges,
                                                                   const Array<>& entries) {
  std::vector<CellEntryTerm> found;
  for (std::size_t k = 0; k < move.terms.size(); ++k) {
    const HazardTerm& term = move.terms[k];
    if (term.regressor != HazardTerm::entry || term.by.empty()) continue;
    EntryTerms alone(move);
    alone.add(term, move.coefficients.segment(move.offset(k), move.size_of(term)), edges);
    Matrix<> log_ratios(edges.size() - 1, entries.size());
    for (Index stay = 0; stay < entries.size(); ++stay)
      log_ratios.col(stay) =
          alone.applied_to(Array<>::Ones(log_ratios.rows()), entries[stay]).log();
    found.push_back({term, std::move(log_ratios)});
  }
  return found;
}

/// `move` is one of the model's, perhaps with other coefficients.
[[nodiscard]] inline CellHazard hazard_in_cells(const HazardModel& model, const MoveHazard& move,
                                                const StayCells& cells) {
  const Index regressors = std::ssize(model.regressors);
  const bool varies = cells.starts.size() > 1 && model.depends_on_entry(move);
  const bool is_forward = move.clock == Clock::forward, is_on_clock = varies && is_forward;
  const Array<>& edges = is_on_clock ? cells.clock : cells.durations;
  const PatientHazard hazard(move, Vector<>::Zero(regressors), edges);

  const Array<> entries =
      cells.origin + (varies && !is_forward ? cells.starts : Array<>(Array<>::Zero(1)));
  Matrix<> integrals(edges.size() - 1, entries.size());
  for (Index stay = 0; stay < entries.size(); ++stay)
    integrals.col(stay) = hazard.increments(entries[stay]);
  return {std::move(integrals), drifts_in_cells(move, edges + (is_forward ? cells.origin : 0.0)),
          is_on_clock, entry_interactions(move, edges, entries)};
}

[[nodiscard]] inline Vector<> constant_log_ratios(std::span<const MoveHazard> moves,
                                                  const Vector<>& x) {
  Vector<> ratios(std::ssize(moves));
  for (Index m = 0; const MoveHazard& move : moves) ratios[m++] = constant_log_ratio(move, x);
  return ratios;
}

/// The directions of a draw are those of `uncertainty`, which must be the model's.
[[nodiscard]] inline StayModel stay_model(const std::shared_ptr<const HazardModel>& model,
                                          const std::shared_ptr<const Uncertainty>& uncertainty) {
  StayModel stays{.regressors = std::ssize(model->regressors),
                  .uses_entered = !model->is_flowgraph()};
  for (const MoveHazard& move : model->moves) stays.moves.push_back({move.from, move.to});
  for (const StateRecord& record : model->records)
    stays.entries.push_back(stays.uses_entered ? record.entries : std::vector{0.0});
  stays.at = [model, uncertainty](const Vector<>& draw) {
    std::shared_ptr<const std::vector<MoveHazard>> moves(model, &model->moves);
    if (draw.size() > 0) {
      require(draw.size() == uncertainty->size(), "a draw has ", uncertainty->size(),
              " values, not ", draw.size());
      const auto drawn = std::make_shared<std::vector<MoveHazard>>(model->moves);
      uncertainty->move(*drawn, draw);
      moves = drawn;
    }
    const auto on_cells = [model, moves](const StayCells& cells) {
      std::vector<CellHazard> hazards;
      for (const MoveHazard& move : moves_from(*moves, cells.state))
        hazards.push_back(hazard_in_cells(*model, move, cells));
      return hazards;
    };
    const Vector<> reference =
        constant_log_ratios(*moves, Vector<>::Zero(std::ssize(model->regressors)));
    return DrawnHazards{on_cells, [moves, reference](const Vector<>& x) -> Vector<> {
                          return constant_log_ratios(*moves, x) - reference;
                        }};
  };
  return stays;
}

/// The hazards that give a state's branches their chances of ending a stay in each cell. With S the
/// survival and f_j those chances, H_j = log(S before / S after) f_j / (the sum of the f).
[[nodiscard]] inline std::vector<CellHazard> branch_hazards(const Flowgraph<>& graph,
                                                            const StayCells& cells) {
  constexpr double certain = 700;  // a cumulative hazard that leaves nobody
  const std::vector<double> edges(cells.durations.begin(), cells.durations.end());
  const Index count = cells.durations.size() - 1;
  Array<> survival = Array<>::Constant(count + 1, network_of(graph)[to_size(cells.state)].never);
  Array<> leaving = Array<>::Zero(count);
  std::vector<CellHazard> hazards;
  for (const Branch<>& branch : graph.branches()) {
    if (branch.from != graph.states()[cells.state]) continue;
    Matrix<>& chances = hazards.emplace_back().integrals.setZero(count, 1);
    const std::vector<LawValues<>> values = values_over(branch.law, edges);
    for (Index c = 0; c <= count; ++c) {
      const LawValues<>& here = values[to_size(c)];
      // What ends at once belongs to the first cell.
      const double at_once = edges[to_size(c)] == 0 && c == 0 ? here.cdf : 0.0;
      survival[c] += branch.probability * (here.pending + at_once);
      if (c == count) break;
      const LawValues<>& next = values[to_size(c + 1)];
      const double gained = next.cdf < 0.5 ? next.cdf - here.cdf : here.pending - next.pending;
      leaving[c] += chances(c, 0) = branch.probability * std::max(gained + at_once, 0.0);
    }
  }
  for (Index c = 0; c < count; ++c) {
    const double share = leaving[c] / survival[c];
    const double total =
        share < 0.5 ? -std::log1p(-share) : std::log(survival[c] / survival[c + 1]);
    for (CellHazard& hazard : hazards)
      if (Matrix<>& integrals = hazard.integrals; survival[c] == 0 && c > 0)
        integrals(c, 0) = integrals(c - 1, 0);
      else if (leaving[c] > 0)
        integrals(c, 0) = integrals(c, 0) / leaving[c] * std::fmin(total, certain);
  }
  return hazards;
}

[[nodiscard]] inline StayModel stay_model(const std::shared_ptr<const Flowgraph<>>& graph) {
  const Labels& states = graph->states();
  StayModel stays{.entries = std::vector(to_size(states.size()), std::vector{0.0})};
  for (const Branch<>& branch : graph->branches())
    stays.moves.push_back({states.index(branch.from), states.index(branch.to)});
  stays.at = [graph](const Vector<>& draw) {
    require(draw.size() == 0, "a graph has no covariance to draw from");
    return DrawnHazards{[graph](const StayCells& cells) { return branch_hazards(*graph, cells); },
                        [moves = std::ssize(graph->branches())](const Vector<>&) -> Vector<> {
                          return Vector<>::Zero(moves);
                        }};
  };
  return stays;
}

}  // namespace sojourn::detail
