#pragma once
#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/markov/chain.hpp>
#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/diagram.hpp>
#include <sojourn/plot/table.hpp>

// Figures and tables of any Markov chain.
namespace sojourn::plot {

/// The most states that a figure names.
inline constexpr Index most_drawn_states = 80;

[[nodiscard]] inline std::vector<std::string> names_of(const Labels& states,
                                                       const std::vector<Index>& chosen) {
  std::vector<std::string> names;
  names.reserve(chosen.size());
  for (const Index state : chosen) names.push_back(states[state]);
  return names;
}

/// The states with a positive weight, or the heaviest of them if there are too many to draw.
[[nodiscard]] inline std::vector<Index> heaviest_states(const Vector<>& weights,
                                                        Index most = most_drawn_states) {
  std::vector<Index> states =
      sojourn::detail::ranked(sojourn::detail::positive_states(weights), weights);
  states.resize(std::min(states.size(), to_size(most)));
  std::ranges::sort(states);
  return states;
}

/// The chain on `states`, in that order, with the `most_arrows` edges of most `flow` times chance.
[[nodiscard]] inline Diagram chain_diagram(const Chain<>& chain, const std::vector<Index>& states,
                                           const Vector<>& flow, std::size_t most_arrows = 120) {
  Diagram diagram;
  std::multimap<double, Arrow, std::greater<>> arrows;
  const bool small = states.size() <= 8;
  for (Index i = 0; i < std::ssize(states); ++i) {
    const Index from = states[to_size(i)];
    const bool absorbing = chain.matrix().coeff(from, from) == 1;
    diagram.nodes.push_back(
        {.label = chain.states()[from], .colour = absorbing ? Colour::grey : Colour::blue});
    for (Index j = 0; j < std::ssize(states); ++j) {
      const double chance = chain.matrix().coeff(from, states[to_size(j)]);
      if (chance > 0 && flow[from] > 0 && i != j)
        arrows.emplace(flow[from] * chance,
                       Arrow{i, j, small ? number(chance, 2) : "", small ? undefined : chance,
                             false, small ? Colour::black : Colour::blue});
    }
  }
  for (auto& entry : arrows)
    if (diagram.arrows.size() < most_arrows) diagram.arrows.push_back(std::move(entry.second));
  if (diagram.arrows.size() > 3 * states.size()) diagram.layout = Layout::circle;
  return diagram;
}

/// A table of states by states, as colours.
[[nodiscard]] inline Chart state_heat_map(const Labels& labels, const std::vector<Index>& states,
                                          const Matrix<>& values, std::string label) {
  const std::vector<std::string> names = names_of(labels, states);
  const double side = std::clamp(14.0 * static_cast<double>(states.size()), 240.0, 680.0);
  Chart chart{.x = {.label = "To", .categories = names},
              .y = {.label = "From", .categories = names},
              .width = side + 200,
              .height = side};
  return chart.add(HeatMap{.values = values(states, states), .label = std::move(label)});
}

/// A chart with a place for a bar at each of `states`.
[[nodiscard]] inline Chart state_chart(const Labels& labels, const std::vector<Index>& states,
                                       std::string y_label) {
  return {.x = {.categories = names_of(labels, states)},
          .y = {.label = std::move(y_label)},
          .width = states.size() > 12 ? 820.0 : 620.0,
          .height = 250};
}

/// The chances of the likeliest few states, step by step; `table` is from `evolution`.
[[nodiscard]] inline Chart evolution_chart(const Labels& labels, const Matrix<>& table) {
  const auto last = static_cast<double>(table.rows() - 1);
  Chart chart{.x = {.label = "Steps", .whole = true}, .y = {.label = "Chance", .min = 0}};
  for (const Index state : heaviest_states(table.colwise().sum(), 6))
    chart.add(Line{.x = Array<>::LinSpaced(table.rows(), 0, last),
                   .y = table.col(state),
                   .label = labels[state]});
  return chart;
}

/// A row for each of `states`, and a named column for each column of `values`.
[[nodiscard]] inline Table state_table(const Labels& labels, const std::vector<Index>& states,
                                       std::vector<std::string> header, const Matrix<>& values) {
  Table table{.header = std::move(header)};
  table.header.insert(table.header.begin(), "state");
  for (const Index state : states) {
    std::vector<Cell> row{labels[state]};
    for (const double value : values.row(state)) row.emplace_back(value);
    table.add(std::move(row));
  }
  return table;
}

/// The first `most` communicating classes, with the closed ones numbered as results number them.
[[nodiscard]] inline Table class_table(const Chain<>& chain, std::size_t most,
                                       bool periods = true) {
  Table table{.header = {"class", "period", "states"}};
  Labels passed;
  for (Index closed = 0; const auto& group : chain.classes()) {
    if (group.period == 0) {
      passed.add(chain.states()[group.states[0]]);
    } else if (table.rows.size() < most) {
      table.add({group.closed ? text("closed ", ++closed) : "transient", group.period,
                 Labels(names_of(chain.states(), group.states)).listed()});
    }
  }
  if (passed.size() > 0) table.add({"never revisited", "", passed.listed()});
  if (periods) return table;
  table.header.erase(table.header.begin() + 1);
  for (auto& row : table.rows) row.erase(row.begin() + 1);
  return table;
}

}  // namespace sojourn::plot
