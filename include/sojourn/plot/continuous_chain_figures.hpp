#pragma once
#include <utility>
#include <variant>
#include <vector>

#include <sojourn/markov/continuous_analysis.hpp>
#include <sojourn/plot/chain_figures.hpp>

// Figures of a chain in continuous time.
namespace sojourn::plot {

/// The chain on `states`, in that order, with its quickest moves.
[[nodiscard]] inline Diagram chain_diagram(const ContinuousChain<>& chain,
                                           const std::vector<Index>& states) {
  Diagram diagram = chain_diagram(chain.uniformised(), states, Vector<>::Ones(chain.size()));
  for (Index i = 0; Node& node : diagram.nodes)
    node.colour = chain.leaving()[states[to_size(i++)]] == 0 ? Colour::grey : Colour::blue;
  for (Arrow& arrow : diagram.arrows)
    if (!arrow.label.empty())
      arrow.label =
          number(chain.rates().coeff(states[to_size(arrow.from)], states[to_size(arrow.to)]), 3);
  return diagram;
}

/// The chances of the likeliest few states, from the start until a time.
[[nodiscard]] inline Chart evolution_chart(const ContinuousChain<>& chain, const Vector<>& start,
                                           double last) {
  const Values times = spaced(0, last, chain.size() > 100 ? 21 : 121);
  Chart chart = evolution_chart(chain.states(), evolution(chain, start, times));
  chart.x = {.label = "Time", .min = 0, .max = last};
  for (Layer& layer : chart.layers) std::get<Line>(layer).x = times;
  return chart;
}

/// The chance of having arrived, until a time.
[[nodiscard]] inline Chart arrival_chart(const AnyLaw<>& law, double last) {
  Line line{.x = spaced(0, last, 121)};
  for (const LawValues<>& values : values_over(law, line.x)) line.y.push_back(values.cdf);
  Chart chart{.x = {.label = "Time", .min = 0, .max = last},
              .y = {.label = "Chance of having arrived", .min = 0}};
  return chart.add(std::move(line));
}

}  // namespace sojourn::plot
