#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/dbn/comparison.hpp>
#include <sojourn/plot/network_report.hpp>

// Two prognoses side by side, such as those with and without an intervention.
namespace sojourn::plot {

struct ComparisonStyle {
  std::string changed = "With the intervention", reference = "Without it";
  SliceClock clock{};
};

namespace detail {

/// Of two states, the one that says most: the second, unless that is a denial.
[[nodiscard]] inline Index telling_state(const Labels& states) {
  const Labels denials{"no", "No", "NO", "false", "False", "FALSE", "absent", "Absent", "none"};
  return denials.find(states[1]) ? 0 : 1;
}

}  // namespace detail

/// Those of `nodes` whose distributions differ by more than rounding; by default, of all nodes.
[[nodiscard]] inline std::vector<std::string> affected_nodes(const dbn::Comparison& comparison,
                                                             std::vector<std::string> nodes = {}) {
  const dbn::Marginals difference = comparison.difference();
  if (nodes.empty()) nodes = difference.nodes.names().names();
  std::erase_if(nodes, [&](const std::string& node) {
    return !(difference(node).array().abs() > 1e-12).any();
  });
  return nodes;
}

/// As `marginal_table`, with three rows for each state: the two prognoses and their difference. Of
/// two states, only one is shown.
[[nodiscard]] inline Table comparison_table(const dbn::Comparison& comparison,
                                            const std::vector<std::string>& nodes,
                                            const ComparisonStyle& style = {}) {
  const dbn::Marginals difference = comparison.difference();
  const std::vector<std::string> labels{style.changed, style.reference, "Difference"};
  Table table{.header = marginal_table(difference, {}, style.clock).header};
  table.header.insert(table.header.begin() + 2, "Prognosis");
  for (const std::string& node : nodes) {
    const std::vector<Table> parts{marginal_table(comparison.changed, {node}, style.clock),
                                   marginal_table(comparison.reference, {node}, style.clock),
                                   marginal_table(difference, {node}, style.clock)};
    const Labels& states = difference.nodes.states(difference.nodes.index(node));
    const std::size_t first = states.size() == 2 ? to_size(detail::telling_state(states)) : 0;
    const std::size_t end = states.size() == 2 ? first + 1 : to_size(states.size());
    for (std::size_t state = first; state < end; ++state)
      for (std::size_t i = 0; i < parts.size(); ++i) {
        std::vector<Cell> row = parts[i].rows[state];
        row[0] = state == first && i == 0 ? node : "";
        if (i > 0) row[1] = "";
        row.insert(row.begin() + 2, labels[i]);
        table.add(std::move(row));
      }
  }
  return table;
}

/// A node's states over time, with the reference in dashes; for a static network, as bars.
[[nodiscard]] inline Chart comparison_chart(const dbn::Comparison& comparison,
                                            std::string_view node,
                                            const ComparisonStyle& style = {}) {
  const Matrix<> changed = comparison.changed(node), reference = comparison.reference(node);
  const Labels& states = comparison.changed.nodes.states(comparison.changed.nodes.index(node));
  Chart chart{.title = std::string(node), .y = {.label = "Probability", .min = 0, .max = 1}};
  if (changed.rows() == 1) {
    chart.x.categories = states.names();
    return chart.add(Bars{.y = changed.row(0), .label = style.changed})
        .add(Bars{.y = reference.row(0), .label = style.reference});
  }
  chart.x = style.clock.axis(changed.rows() - 1);
  const Values times = style.clock.times(changed.rows() - 1);
  const bool is_binary = states.size() == 2;  // one state is shown, so the key can tell the lines
  const std::vector<Index> shown = is_binary ? std::vector{detail::telling_state(states)}
                                             : detail::shown_states(changed + reference);
  if (is_binary) chart.title += " = " + states[shown[0]];
  for (std::size_t i = 0; const Index state : shown) {
    const Colour own = colour(i++);
    chart.add(Line{.x = times,
                   .y = reference.col(state),
                   .label = is_binary ? style.reference : "",
                   .colour = own,
                   .dash = Dash::dashed,
                   .width = 1.2});
    chart.add(Line{.x = times,
                   .y = changed.col(state),
                   .label = is_binary ? style.changed : states[state],
                   .colour = own,
                   .dash = Dash::solid});
  }
  return chart;
}

/// Curves and a table of those `nodes` that differ.
inline void add_comparison(Report& report, const dbn::Comparison& comparison,
                           const std::vector<std::string>& nodes = {},
                           const ComparisonStyle& style = {}) {
  constexpr std::size_t most = 30;
  std::vector<std::string> shown = affected_nodes(comparison, nodes);
  if (shown.empty()) {
    report.paragraph("The two prognoses are the same for these nodes.");
    return;
  }
  const std::string ending =
      shown.size() > most ? text(" (the first ", most, " of ", shown.size(), ").") : ".";
  shown.resize(std::min(shown.size(), most));
  const bool are_many = shown.size() > 4;
  Panels panels{.columns = are_many ? 3 : 2, .height = are_many ? 130.0 : 200.0};
  for (const auto& node : shown) panels.charts.push_back(comparison_chart(comparison, node, style));
  const std::string key =
      comparison.changed.steps() == 0
          ? ""
          : " Solid lines: " + style.changed + ". Dashed: " + style.reference + ".";
  report.figure(svg(panels), "The nodes whose prognosis differs" + ending + key, "comparison")
      .table(comparison_table(comparison, shown, style),
             "The two prognoses, and their difference.");
}

/// The chance that an event has happened by each of the slices 0 to `steps`.
[[nodiscard]] inline Vector<> risks_by_slice(const dbn::EventTime& time, Index steps) {
  Vector<> risks(steps + 1);
  for (Index t = 0; const auto& term : tabulate(time, steps)) risks[t++] = term.cdf;
  return risks;
}

/// Those chances in two prognoses, and the medians.
[[nodiscard]] inline Table risk_comparison_table(const dbn::EventTime& changed,
                                                 const dbn::EventTime& reference, Index steps,
                                                 const ComparisonStyle& style = {}) {
  const std::vector<Index> slices = detail::shown_slices(steps);
  Table table{.header = {"Prognosis"}};
  for (const Index t : slices) table.header.push_back(style.clock.heading(t));
  table.header.emplace_back("Median");
  const auto add = [&](const std::string& label, const Vector<>& risks, Cell last) {
    std::vector<Cell> row{label};
    for (const Index t : slices) row.emplace_back(fixed(risks[t], 4));
    row.push_back(std::move(last));
    table.add(std::move(row));
  };
  const Vector<> with = risks_by_slice(changed, steps), without = risks_by_slice(reference, steps);
  add(style.changed, with, median(changed));
  add(style.reference, without, median(reference));
  add("Difference", with - without, median(changed) - median(reference));
  return table;
}

[[nodiscard]] inline Chart risk_comparison_chart(const dbn::EventTime& changed,
                                                 const dbn::EventTime& reference, Index steps,
                                                 const ComparisonStyle& style = {}) {
  Chart chart{.x = style.clock.axis(steps), .y = {.label = "Chance of having happened", .min = 0}};
  const Values times = style.clock.times(steps);
  chart.add(
      Line{.x = times, .y = risks_by_slice(changed, steps), .label = style.changed, .steps = true});
  chart.add(Line{
      .x = times, .y = risks_by_slice(reference, steps), .label = style.reference, .steps = true});
  return chart;
}

}  // namespace sojourn::plot
