#pragma once
#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/panel/detail/clock.hpp>
#include <sojourn/panel/detail/data.hpp>
#include <sojourn/panel/detail/phase_graph.hpp>
#include <sojourn/panel/detail/rules.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/options.hpp>
#include <sojourn/stats/detail/coded_visits.hpp>
#include <sojourn/stats/detail/percentile.hpp>
#include <sojourn/stats/visit_pairs.hpp>
#include <sojourn/stats/visits.hpp>

namespace sojourn::detail {

/// Visits and the options of their fit, checked against each other. Both must outlive it.
class PanelCohort {
 public:
  PanelCohort(const Visits& visits, const PanelOptions& given)
      : options(&given), data(visits, visits.states()), warnings(visits.source().warnings) {
    require<LimitError>(visits.states().size() <= PanelRules::most_states,
                        "a panel fit is limited to ", PanelRules::most_states, " states, not ",
                        visits.states().size());
    outline.states = visits.states();
    outline.first_seen = given.first_seen;
    outline.first_is_true = given.first_is_true;
    for (Index state = 0; state < visits.states().size(); ++state)
      outline.stays.push_back({.exact = visits.is_exact(state)});
    set_moves(visits);
    set_covariates(visits);
    outline.clock = panel_clock(visits, given.time, outline.regressors, warnings);
    if (!given.weights.empty()) set_weights(visits);
    survey(visits);
    if (given.stays == StayLaw::smooth) outline.clock.first_gap = first_gap(visits);
  }

  [[nodiscard]] Move named(const PanelMove& move) const {
    return {outline.states[move.from], outline.states[move.to]};
  }

  /// Whether all who stay in it have done so since one time, so that its phases count that time.
  [[nodiscard]] bool is_origin(Index state) const {
    const Visits& visits = *data.visits;
    for (Index subject = 0; subject < visits.subjects(); ++subject)
      if (visits.rows(subject)[0].time != visits.rows()[0].time) return false;
    return !std::ranges::contains(outline.moves, state, &PanelMove::to);
  }

  const PanelOptions* options;
  PanelData data;
  PanelModel outline{};  ///< With one phase in each state, and no coefficients.
  std::vector<std::string> warnings;
  double weight_unit = 1.0;  ///< The weights were divided by this.
  Index subjects = 0, intervals = 0;
  Vector<> crude_rates{};        ///< Of each move.
  double usual_rate = 0.0;       ///< Of changing state.
  Vector<> usual_gaps{};         ///< The median time to the next row, in each state.
  Vector<> first_counts{};       ///< The subjects first recorded in each state.
  bool trend_was_found = false;  ///< It was not asked for, so the moves from an origin have none.

 private:
  [[nodiscard]] std::vector<Arc> arcs_of(const std::vector<Move>& pairs, const char* kind) const {
    std::vector<Arc> arcs;
    for (const Move& pair : pairs) {
      require(pair.from != pair.to, "a ", kind, " needs two states, not '", pair.from, "' twice");
      require(std::ranges::count(pairs, pair) == 1, "the ", kind, " from '", pair.from, "' to '",
              pair.to, "' is given twice");
      arcs.push_back({outline.states.index(pair.from), outline.states.index(pair.to)});
    }
    return arcs;
  }

  void set_moves(const Visits& visits) {
    const std::vector<Arc> misread = arcs_of(options->misread, "misreading");
    std::vector<Arc> moves = arcs_of(options->moves, "move");
    if (moves.empty()) {
      moves = fewest_moves(visits, misread);
      std::ranges::copy(direct_ends(visits, moves), std::back_inserter(moves));
    }
    for (const auto& [from, to] : moves) outline.moves.push_back({.from = from, .to = to});
    for (const auto& [state, recorded] : misread) {
      for (const Index end : {state, recorded})
        require(!(visits.is_exact(end) && visits.is_final(end)), "'", outline.states[end],
                "' is dated exactly and ends follow-up, so it cannot be in a misreading");
      outline.misreadings.push_back({state, recorded});
    }
    require(options->first_is_true || !misread.empty(),
            "a first record can only be misread if some misreading is named");
    require_explained(visits, moves, misread, options->first_is_true);
    for (const std::string& name : options->two_phase)
      require(!outline.is_absorbing(outline.states.index(name)), "no move leaves '", name,
              "', so it has no phases");
  }

  void set_covariates(const Visits& visits) {
    std::vector<std::string> names = options->covariates;
    const std::string& age = options->time.age;
    if (!age.empty() && !std::ranges::contains(names, age)) names.push_back(age);
    const Labels known(names);
    const EffectOptions& effects = options->effects;
    for (const auto* lists : {&effects.moves, &effects.shared})
      for (const auto& [covariate, moves] : *lists) {
        static_cast<void>(known.index(covariate, "covariate"));
        for (const Move& move : moves)
          require(std::ranges::any_of(outline.moves, [&](auto& m) { return named(m) == move; }),
                  "the model has no move from '", move.from, "' to '", move.to, "'");
      }
    const CodingOptions& coding = effects.coding;
    if (names.empty() && coding.categories.empty() && coding.reference.empty() &&
        coding.interactions.empty())
      return;
    CodedCovariates coded = code_covariates(visits, names, coding);
    outline.regressors = std::move(coded.regressors);
    data.x = std::move(coded.rows);
    data.complete = std::move(coded.complete);
    warnings.append_range(coded.warnings);
  }

  /// They are scaled to sum to the effective number of subjects, which is what a prior should be
  /// weighed against.
  void set_weights(const Visits& visits) {
    const Vector<> weights = visits.weights(options->weights);
    weight_unit = weights.squaredNorm() / weights.sum();
    data.weights = weights / weight_unit;
  }

  [[nodiscard]] double first_gap(const Visits& visits) const {
    constexpr double hardly_any = 0.05;
    const auto is_dated = [&](const PanelMove& move) { return visits.is_exact(move.to); };
    if (std::ranges::all_of(outline.moves, is_dated)) return 0.0;
    std::vector<double> gaps;
    for (Index subject = 0; subject < visits.subjects(); ++subject) {
      const std::span<const VisitRow> rows = visits.rows(subject);
      if (rows.size() > 1 && rows[1].reading < visits.states().size() &&
          !visits.is_exact(rows[1].reading))
        gaps.push_back(rows[1].time - rows[0].time);
    }
    return gaps.empty() ? 0.0 : percentile(gaps, hardly_any);
  }

  /// Counts each change of state along a shortest path, whose states share the time.
  void survey(const Visits& visits) {
    const Index states = outline.states.size();
    Matrix<> changes = Matrix<>::Zero(states, states), times = changes;
    std::vector<std::vector<double>> gaps(to_size(states));
    std::vector<Index> incomplete;
    first_counts.setZero(states);
    for (Index subject = 0; subject < visits.subjects(); ++subject) {
      const Index first = visits.first_row(subject), before = intervals;
      if (data.weight(subject) == 0) continue;
      Index state = data.members_at(first)[0];
      if (data.members_at(first).size() == 1) first_counts[state] += data.weight(subject);
      if (options->first_seen == FirstSeen::since_zero && data.row(first).time < 0)
        refuse(visits.place(first), ": subject '", visits.id(subject), "' is seen before time 0");
      for (Index row = first + 1; row < visits.first_row(subject + 1); ++row) {
        const auto members = data.members_at(row);
        const Index next = std::ranges::contains(members, state) ? state : members[0];
        const double gap = data.row(row).time - data.row(row - 1).time;
        if (data.is_complete(row - 1)) {
          ++intervals;
          ++changes(state, next);
          times(state, next) += gap;
          if (gap > 0) gaps[to_size(state)].push_back(gap);
        } else {
          incomplete.push_back(row - 1);
        }
        state = next;
      }
      subjects += intervals > before ? 1 : 0;
    }
    if (!incomplete.empty())
      warnings.push_back(text(visits.source().places(incomplete), ": ", incomplete.size(),
                              " of the ", intervals + std::ssize(incomplete),
                              " intervals lack a covariate, and are left out"));
    set_crude_rates(changes, times);
    usual_gaps.resize(states);
    for (Index state = 0; state < states; ++state)
      usual_gaps[state] = gaps[to_size(state)].empty() ? times.sum() / changes.sum()
                                                       : percentile(gaps[to_size(state)], 0.5);
  }

  void set_crude_rates(const Matrix<>& changes, const Matrix<>& times) {
    const double all_changes = changes.sum() - changes.trace();
    require<NoEstimate>(all_changes > 0 && times.sum() > 0, "no subject was seen to change state");
    usual_rate = all_changes / times.sum();
    const Matrix<> distances = moves_between_states(outline, false);
    Vector<> exposure = times.diagonal().array() + times.sum() / changes.sum();
    crude_rates.setConstant(std::ssize(outline.moves), 0.5);
    const auto follow = [&](Index from, Index to) {
      for (Index at = from; at != to;) {
        const auto move = std::ranges::find_if(outline.moves, [&](const PanelMove& m) {
          return m.from == at && distances(m.to, to) < distances(at, to);
        });
        crude_rates[move - outline.moves.begin()] += changes(from, to);
        exposure[at] += times(from, to) / distances(from, to);
        at = move->to;
      }
    };
    for (Index from = 0; from < changes.rows(); ++from)
      for (Index to = 0; to < changes.rows(); ++to)
        if (distances(from, to) < infinity) follow(from, to);
    for (Index m = 0; const PanelMove& move : outline.moves)
      crude_rates[m++] /= exposure[move.from];
  }
};

}  // namespace sojourn::detail
