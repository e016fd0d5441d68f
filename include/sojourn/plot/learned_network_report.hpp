#pragma once
#include <algorithm>
#include <cmath>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/learn_network.hpp>
#include <sojourn/dbn/network_resampling.hpp>
#include <sojourn/dbn/survival_check.hpp>
#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/network_report.hpp>
#include <sojourn/plot/outcome_odds.hpp>
#include <sojourn/plot/report.hpp>
#include <sojourn/plot/survival_figures.hpp>
#include <sojourn/plot/table.hpp>
#include <sojourn/plot/validation_report.hpp>

// The tables and figures of a network that was learned from a table.
namespace sojourn::plot {

/// What it was learned from, and its score.
[[nodiscard]] inline std::string learning_summary(const dbn::LearnedNetwork& learned) {
  const dbn::Network& network = learned.network;
  std::string words = text("A network of ", learned.plain_nodes(), " nodes and ",
                           learned.arcs().size(), " arcs, from ", learned.subjects);
  if (const auto length = network.slice_length())
    words += text(" subjects in ", learned.slices, " slices of length ", *length,
                  ", counted from each subject's first visit; ", learned.visited_slices,
                  " slices have a visit.");
  else
    words += " cases.";
  if (!learned.usual_levels.empty())
    words += text(" These nodes remember a measure's earlier values: ",
                  Labels(learned.usual_levels).listed(), ".");
  if (!learned.partial_sums.empty())
    words += text(" The parents of '", learned.target, "' are too many for one table, so ",
                  learned.partial_sums.size(), " more nodes add up their effects.");
  if (!learned.period.empty())
    words += text(" Some tables change with time, which the node '", learned.period, "' tells.");
  return words + text(" Its score, log L - k log(n) / 2, is ", learned.simulated ? "about " : "",
                      fixed(learned.score, learned.simulated ? 0 : 2),
                      ", with k = ", learned.parameters, ".");
}

namespace detail {

/// The arcs of a later slice; but a constant node has those of slice 0, where it is drawn.
[[nodiscard]] inline std::vector<dbn::NamedArc> telling_arcs(const dbn::LearnedNetwork& learned) {
  const auto into_constant = [&](const dbn::NamedArc& arc) {
    return std::ranges::contains(learned.constants, arc.to);
  };
  std::vector<dbn::NamedArc> arcs = learned.arcs();
  std::erase_if(arcs, into_constant);
  std::ranges::copy_if(named_arcs(learned.network, dbn::Slice::first), std::back_inserter(arcs),
                       into_constant);
  return arcs;
}

}  // namespace detail

/// Draws each node once, and leaves out those that no arc joins to another.
inline void add_learned_structure(Report& report, const dbn::LearnedNetwork& learned) {
  const std::vector<dbn::NamedArc> arcs = detail::telling_arcs(learned);
  Diagram diagram{.layout = Layout::layered};
  Labels drawn, alone;
  for (const auto& [from, to, previous] : arcs)
    if (from != to)
      diagram.arrows.push_back({.from = drawn.add(from), .to = drawn.add(to), .dashed = previous});
  for (const std::string& name : drawn) {
    const bool persists = std::ranges::contains(arcs, dbn::NamedArc{name, name, true});
    diagram.nodes.push_back({.label = persists ? name + "*" : name,
                             .colour = name == learned.outcome ? Colour::vermilion
                                       : persists              ? Colour::green
                                                               : Colour::blue});
  }
  for (std::size_t node = 0; node < learned.plain_nodes(); ++node)
    if (const std::string& name = learned.network.nodes().name(node); !drawn.find(name))
      alone.add(name);
  if (drawn.size() == 0) {
    report.note("No arc joins two nodes.");
    return;
  }
  std::string caption =
      "Each arrow runs from a parent to its child, and is no evidence of a cause.";
  if (learned.network.is_dynamic())
    caption +=
        " A dashed one comes from the slice before. Starred nodes also depend on their own "
        "previous state.";
  if (!learned.constants.empty()) caption += " Arrows into a constant node are in slice 0.";
  if (alone.size() > 0) caption += " No arc joins " + alone.listed() + " to another node.";
  detail::add_network_diagram(report, learned.network, diagram, caption);
}

/// Each node's states, the share of its values that are missing, and its parents.
[[nodiscard]] inline Table learned_node_table(const dbn::LearnedNetwork& learned) {
  const dbn::Network& network = learned.network;
  const dbn::Nodes& nodes = network.nodes();
  const std::vector<dbn::NamedArc> arcs = detail::telling_arcs(learned);
  Table table{.header = {"Node", "States", "Missing", "Parents"}};
  for (std::size_t node = 0; node < learned.plain_nodes(); ++node) {
    std::string states, parents;
    using sojourn::detail::add_item;
    for (const double cut : nodes.bins(node).cuts) add_item(states, cut);
    if (nodes.is_binned(node))
      states.insert(0, "cut at ");
    else
      for (const std::string& state : nodes.states(node)) add_item(states, state);
    for (const dbn::NamedArc& arc : arcs)
      if (arc.to == nodes.name(node)) add_item(parents, arc.parent());
    if (std::ranges::contains(learned.constants, nodes.name(node)))
      parents.insert(0, parents.empty() ? "(constant)" : "(constant) in slice 0: ");
    table.add({nodes.name(node), shortened(states, 44), percent(learned.share_missing(node), 0),
               parents});
  }
  return table;
}

/// The network's arcs, and any others that half of the resamples have. Those of constant nodes and
/// of the outcome to themselves are given, not learned, and are left out.
[[nodiscard]] inline std::vector<dbn::ArcStability> shown_arcs(
    const dbn::LearnedNetwork& learned, const dbn::NetworkResampling& resampling) {
  std::vector<dbn::NamedArc> arcs = learned.arcs();
  const auto has = [&](const dbn::NamedArc& arc) { return std::ranges::contains(arcs, arc); };
  for (const auto& [arc, share, joined] : resampling.arcs)
    if (joined >= 0.5 && 2 * share >= joined && !has(arc) &&
        (arc.previous || !has({arc.to, arc.from})))
      arcs.push_back(arc);
  std::vector<dbn::ArcStability> shown;
  for (const dbn::NamedArc& arc : arcs)
    if (arc.from != arc.to ||
        (arc.to != learned.outcome && !std::ranges::contains(learned.constants, arc.to)))
      shown.push_back(resampling.stability(arc));
  std::ranges::stable_sort(shown, {}, [](const dbn::ArcStability& arc) { return -arc.joined; });
  return shown;
}

[[nodiscard]] inline Table stability_table(const dbn::LearnedNetwork& learned,
                                           const dbn::NetworkResampling& resampling) {
  const std::vector<dbn::NamedArc> arcs = learned.arcs();
  Table table{.header = {"From", "To", "Either way", "This way", "In the network"}};
  for (const auto& [arc, share, joined] : shown_arcs(learned, resampling))
    table.add({arc.parent(), arc.to, percent(joined, 0), percent(share, 0),
               std::ranges::contains(arcs, arc) ? "yes" : "no"});
  return table;
}

/// A dot for each of the least stable arcs, of which it draws 40 at most.
[[nodiscard]] inline Chart stability_chart(const dbn::LearnedNetwork& learned,
                                           const dbn::NetworkResampling& resampling) {
  constexpr std::size_t most = 40;
  std::vector<dbn::ArcStability> arcs = shown_arcs(learned, resampling);
  std::ranges::reverse(arcs);
  arcs.resize(std::min(arcs.size(), most));
  Chart chart{.x = {.label = "Share of the resamples", .min = 0, .max = 1.02},
              .height = 17 * static_cast<double>(arcs.size()) + 20};
  Points either{.label = "Either way round", .colour = Colour::blue, .size = 4};
  Points directed{.label = "This way round", .colour = Colour::black, .marker = Marker::cross};
  for (const auto& [arc, share, joined] : arcs) {
    either.y.push_back(static_cast<double>(either.y.size()));
    either.x.push_back(joined);
    directed.x.push_back(share);
    chart.y.categories.push_back(shortened(arc.parent(), 24) + " \u2192 " + shortened(arc.to, 20));
  }
  directed.y = either.y;
  return chart.add(std::move(either)).add(std::move(directed));
}

/// One of the chances that `outcome_risks` gives, with its limits unless they are empty.
[[nodiscard]] inline std::string risk_text(const Matrix<>& risks, const dbn::RiskLimits& limits,
                                           Index row, Index state) {
  if (limits.lower.size() == 0) return fixed(risks(row, state), 3);
  return detail::scored_text({.value = risks(row, state),
                              .lower = limits.lower(row, state),
                              .upper = limits.upper(row, state)});
}

/// The network's survival beside Kaplan-Meier's; and with several exits, each one's risk beside
/// Aalen-Johansen's.
[[nodiscard]] inline Table survival_check_table(const dbn::PopulationSurvival& check,
                                                const dbn::RiskLimits& limits = {}) {
  const Index exits = check.exits.size() > 1 ? check.exits.size() : 0;
  Table table{.header = {"Time", "Survival", "Kaplan-Meier"}};
  for (Index exit = 0; exit < exits; ++exit)
    table.header.insert(table.header.end(), {check.exits[exit], "observed"});
  for (Index i = 0; i < std::ssize(check.times); ++i) {
    const double time = check.times[to_size(i)];
    const SurvivalEstimate seen = check.observed_at(time);
    std::vector<Cell> row{
        number(time, 6), risk_text(check.risks, limits, i, 0),
        detail::scored_text({seen.survival, seen.standard_error, seen.lower, seen.upper})};
    for (Index exit = 0; exit < exits; ++exit) {
      row.emplace_back(risk_text(check.risks, limits, i, exit + 1));
      row.emplace_back(fixed(
          std::isnan(seen.survival) ? undefined : check.incidences[to_size(exit)].at(time), 3));
    }
    table.add(std::move(row));
  }
  return table;
}

/// The check must have enough times to draw, in order.
[[nodiscard]] inline Chart survival_check_chart(const dbn::PopulationSurvival& check) {
  Chart chart{.x = {.label = "Time from the first visit", .min = 0},
              .y = {.label = "Survival with no exit", .min = 0, .max = 1}};
  add_kaplan_meier(
      chart, check.observed,
      {.label = "Kaplan-Meier", .colour = Colour::black, .band = true, .at_risk = true});
  return chart.add(Line{.x = check.times,
                        .y = check.risks.col(0),
                        .label = "Network",
                        .colour = Colour::blue,
                        .dash = Dash::solid,
                        .width = 2.2});
}

/// For the result of `dbn::cross_validate` on `visits`, or else of `cross_validate_cases`.
[[nodiscard]] inline std::string fold_caption(const Validation& validation, bool visits) {
  return text("The risk of ", any_of(validation.to), visits ? " after each of " : " in ",
              validation.subjects.size(), visits ? " visits" : " cases", ", out of ",
              validation.folds, visits ? " folds of subjects" : " folds");
}

[[nodiscard]] inline Table fold_score_table(const Validation& validation, bool visits) {
  Table table = score_table(validation);
  if (visits) return table;
  table.header.erase(table.header.begin());  // cases have no time
  for (std::vector<Cell>& row : table.rows) row.erase(row.begin());
  return table;
}

inline void add_network_validation(Report& report, const Validation& validation, bool visits) {
  report.heading("Validation");
  if (visits)
    report.figure(svg(score_panels(validation)),
                  "The error and the discrimination of the risks from each visit.", "scores");
  report.table(fold_score_table(validation, visits), fold_caption(validation, visits) + ".");
  Panels panels = calibration_panels(validation);
  if (panels.charts.empty()) return;
  if (!visits) panels.charts[0].title.clear();
  report.figure(svg(std::move(panels)),
                "Calibration. The predictions are grouped by their risk, and the groups of a true "
                "model lie along the diagonal.",
                "calibration");
}

}  // namespace sojourn::plot
