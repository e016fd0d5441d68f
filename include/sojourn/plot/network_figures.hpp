#pragma once
#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <sojourn/dbn/marginals.hpp>
#include <sojourn/dbn/shares.hpp>
#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/diagram.hpp>
#include <sojourn/plot/table.hpp>

namespace sojourn::plot {

/// How slices are shown as times.
struct SliceClock {
  double step = 1;  ///< The length of a slice.
  std::string label = "Slice";

  [[nodiscard]] Values times(Index steps) const {
    return spaced(0, step * static_cast<double>(steps), static_cast<int>(steps) + 1);
  }
  [[nodiscard]] std::string heading(Index slice) const {
    return label + " " + number(step * static_cast<double>(slice), 6);
  }
  [[nodiscard]] Axis axis(Index steps) const {
    return {.label = label, .min = 0, .max = step * static_cast<double>(steps), .whole = step == 1};
  }
};

/// The nodes of one slice, and in dashes their parents in the slice before. A node that depends on
/// its own past is green and starred, in place of such a parent.
[[nodiscard]] inline Diagram network_diagram(const dbn::Network& network) {
  Diagram diagram{.layout = Layout::layered};
  for (const auto& name : network.nodes().names()) diagram.nodes.push_back({.label = name});
  const auto& tables = network.tables()[network.typical_slice()];
  std::vector<Index> earlier(tables.size());  // the place of each node's previous self, once drawn
  for (std::size_t node = 0; node < tables.size(); ++node)
    for (const dbn::Parent& parent : tables[node].parents) {
      if (parent.node == node) {
        diagram.nodes[node].label += "*";
        diagram.nodes[node].colour = Colour::green;
        continue;
      }
      if (parent.previous && earlier[parent.node] == 0) {
        earlier[parent.node] = std::ssize(diagram.nodes);
        diagram.nodes.push_back({.label = network.nodes().name(parent.node),
                                 .detail = "previous slice",
                                 .colour = Colour::black,
                                 .dashed = true});
      }
      diagram.arrows.push_back(
          {.from = parent.previous ? earlier[parent.node] : to_index(parent.node),
           .to = to_index(node),
           .dashed = parent.previous});
    }
  return diagram;
}

namespace detail {

/// The states that occur, from their columns of `chances`; and of many, the six likeliest.
[[nodiscard]] inline std::vector<Index> shown_states(const Matrix<>& chances) {
  constexpr std::size_t most = 6;
  const Array<> totals = chances.array().isNaN().select(0, chances.array()).colwise().sum();
  std::vector<Index> shown;
  for (Index state = 0; state < chances.cols(); ++state)
    if (totals[state] > 0) shown.push_back(state);
  std::ranges::sort(shown, [&](Index a, Index b) {
    return totals[a] != totals[b] ? totals[a] > totals[b] : a < b;
  });
  shown.resize(std::min(shown.size(), most));
  std::ranges::sort(shown);
  return shown;
}

/// Up to six evenly spaced slices.
[[nodiscard]] inline std::vector<Index> shown_slices(Index steps) {
  const Index gaps = std::min<Index>(steps, 5);
  std::vector<Index> slices{0};
  for (Index i = 1; i <= gaps; ++i) slices.push_back(i * steps / gaps);
  return slices;
}

}  // namespace detail

/// The chance of each state of a node over time. States that never occur are left out, and of
/// many it shows the six likeliest.
[[nodiscard]] inline Chart marginal_chart(const dbn::Marginals& marginals, std::string_view node,
                                          const SliceClock& clock = {}) {
  const Matrix<> chances = marginals(node);
  const Labels& states = marginals.nodes.states(marginals.nodes.index(node));
  const std::vector<Index> shown = detail::shown_states(chances);
  Chart chart{.title = std::string(node),
              .x = clock.axis(marginals.steps()),
              .y = {.label = "Probability", .min = 0, .max = 1}};
  if ((chances.array() > 0).colwise().any().count() > std::ssize(shown))
    chart.title += text(" (", shown.size(), " of ", states.size(), " states)");
  const Values times = clock.times(marginals.steps());
  for (const Index state : shown)
    chart.add(Line{.x = times, .y = chances.col(state), .label = states[state]});
  return chart;
}

/// A row for each state of the chosen nodes, and a column for each of up to
/// six evenly spaced slices.
[[nodiscard]] inline Table marginal_table(const dbn::Marginals& marginals,
                                          const std::vector<std::string>& nodes,
                                          const SliceClock& clock = {}) {
  const Index steps = marginals.steps();
  const std::vector<Index> slices = detail::shown_slices(steps);
  Table table{.header = {"Node", "State"}};
  for (const Index t : slices)
    table.header.push_back(steps == 0 ? "Probability" : clock.heading(t));
  for (const auto& name : nodes) {
    const std::size_t node = marginals.nodes.index(name);
    for (Index k = 0; const auto& state : marginals.nodes.states(node)) {
      std::vector<Cell> row{k == 0 ? name : "", state};
      for (const Index t : slices)
        row.emplace_back(fixed(marginals.table(to_index(marginals.nodes.offset(node)) + k, t), 4));
      table.add(std::move(row));
      ++k;
    }
  }
  return table;
}

/// The fitted shares of a node's states as lines, and the observed ones as points.
[[nodiscard]] inline Chart share_chart(const dbn::Shares& shares, std::string_view node,
                                       const SliceClock& clock = {}) {
  Chart chart = marginal_chart(shares.fitted, node, clock);
  const Matrix<> observed = shares.observed(node);
  for (std::size_t i = 0; const Index state : detail::shown_states(shares.fitted(node))) {
    const Colour own = colour(i);
    std::get<Line>(chart.layers[i++]).colour = own;
    chart.add(Points{.x = clock.times(shares.observed.steps()),
                     .y = observed.col(state),
                     .colour = own,
                     .size = 2});
  }
  return chart;
}

/// As `marginal_table`, with a row of observed shares and one of fitted shares for each state.
[[nodiscard]] inline Table share_table(const dbn::Shares& shares,
                                       const std::vector<std::string>& nodes,
                                       const SliceClock& clock = {}) {
  const Table observed = marginal_table(shares.observed, nodes, clock);
  const Table fitted = marginal_table(shares.fitted, nodes, clock);
  Table table{.header = observed.header};
  table.header.insert(table.header.begin() + 2, "Share");
  for (std::size_t i = 0; i < observed.rows.size(); ++i) {
    std::vector<Cell> first = observed.rows[i], second = fitted.rows[i];
    first.insert(first.begin() + 2, "observed");
    second[0] = second[1] = "";
    second.insert(second.begin() + 2, "fitted");
    table.add(std::move(first));
    table.add(std::move(second));
  }
  return table;
}

/// Says among whom the shares are taken.
[[nodiscard]] inline std::string share_caption(const dbn::Shares& shares) {
  if (shares.ends.conditions.empty()) return "Observed and fitted shares";
  return "Observed and fitted shares. Those of " + describe(shares.ends) +
         " are cumulative, allowing for censoring; other nodes are among those who are not yet "
         "there";
}

}  // namespace sojourn::plot
