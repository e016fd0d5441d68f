#pragma once
#include <algorithm>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/dbn/event_time.hpp>
#include <sojourn/plot/discrete_law_figure.hpp>
#include <sojourn/plot/network_figures.hpp>
#include <sojourn/plot/report.hpp>

// The sections of a report on a Bayesian network.
namespace sojourn::plot {

namespace detail {

inline void add_network_diagram(Report& report, const dbn::Network& network, const Diagram& diagram,
                                const std::string& caption) {
  constexpr std::size_t most_nodes = 80, most_arrows = 240;
  if (diagram.nodes.size() > most_nodes || diagram.arrows.size() > most_arrows)
    report.note(
        text("With ", network.nodes().size(), " nodes, the network is too large to draw here."));
  else
    report.figure(svg(diagram), caption, "network");
}

}  // namespace detail

/// `places` may give the column and row of each of the nodes of `network_diagram`.
inline void add_structure(Report& report, const dbn::Network& network,
                          const std::vector<std::pair<double, double>>& places = {}) {
  Diagram diagram = network_diagram(network);
  require(places.empty() || places.size() == diagram.nodes.size(), "the diagram has ",
          diagram.nodes.size(), " nodes to place");
  if (!places.empty()) diagram.layout = Layout::given;
  for (std::size_t i = 0; i < places.size(); ++i)
    std::tie(diagram.nodes[i].x, diagram.nodes[i].y) = places[i];
  detail::add_network_diagram(
      report, network, diagram,
      network.is_dynamic()
          ? "The nodes of a slice after the first, and in dashes their parents in the "
            "slice before. Starred nodes also depend on their own previous state."
          : "The network. Each arrow runs from a parent to its child.");
}

/// The first findings, as a table.
inline void add_evidence(Report& report, const dbn::Evidence& evidence) {
  constexpr std::size_t most = 30;
  const dbn::Nodes& nodes = evidence.nodes();
  Table table{.header = {"Node", "Finding", "Slice"}};
  std::size_t count = 0;
  for (Index t = 0; t <= evidence.last_slice(); ++t)
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      if (const auto state = evidence.state(t, node); state && ++count <= most)
        table.add({nodes.name(node), nodes.states(node)[to_index(*state)], t});
      const auto soft = evidence.likelihoods().find({t, node});
      if (soft == evidence.likelihoods().end() || ++count > most) continue;
      std::string ratios;
      for (const double value : soft->second)
        ratios += (ratios.empty() ? "likelihoods " : " : ") + number(value, 3);
      table.add({nodes.name(node), shortened(ratios, 80), t});
    }
  if (count == 0)
    report.paragraph("There is no evidence, so the results are for the whole population.");
  else
    report.table(table, count > most ? text("The first ", most, " of ", count, " findings.")
                                     : "The evidence.");
}

struct MarginalsSection {
  std::vector<std::string> nodes{};  ///< Empty for all.
  SliceClock clock{};
  std::string caption = "The distribution of each node";
  std::string name = "marginals";  ///< Of the figure's file.
};

/// Curves over time, and a table of them.
inline void add_marginals(Report& report, const dbn::Marginals& marginals,
                          const MarginalsSection& section = {}) {
  constexpr std::size_t most_charts = 30, most_nodes = 300;
  std::vector<std::string> nodes =
      section.nodes.empty() ? marginals.nodes.names().names() : section.nodes;
  const auto ending = [all = nodes.size()](std::size_t most) {
    return all > most ? text(" (the first ", most, " of ", all, " nodes).") : ".";
  };
  if (marginals.steps() > 0) {
    Panels panels{.columns = nodes.size() > 4 ? 3 : 2, .height = nodes.size() > 4 ? 130.0 : 200.0};
    for (std::size_t i = 0; i < std::min(nodes.size(), most_charts); ++i)
      panels.charts.push_back(marginal_chart(marginals, nodes[i], section.clock));
    report.figure(svg(panels), section.caption + ending(most_charts), section.name);
  }
  if (marginals.condition.minCoeff() == 0)
    report.note("Where the condition cannot hold, the curves have gaps and the table has NA.");
  nodes.resize(std::min(nodes.size(), most_nodes));
  report.table(marginal_table(marginals, nodes, section.clock),
               (marginals.steps() > 0 ? "The probabilities behind the curves" : section.caption) +
                   ending(most_nodes));
}

/// The observed shares of the first `nodes` beside the fitted ones.
inline void add_shares(Report& report, const dbn::Shares& shares, std::vector<std::string> nodes,
                       const SliceClock& clock = {}) {
  constexpr std::size_t most = 30;
  const std::string ending =
      nodes.size() > most ? text(" (the first ", most, " of ", nodes.size(), " nodes).") : ".";
  nodes.resize(std::min(nodes.size(), most));
  if (shares.fitted.steps() > 0 && !nodes.empty()) {
    Panels panels{.columns = nodes.size() > 4 ? 3 : 2, .height = 150};
    for (const auto& node : nodes) panels.charts.push_back(share_chart(shares, node, clock));
    report.figure(svg(panels), "Points are observed shares, and lines are fitted ones" + ending,
                  "shares");
  }
  report.table(share_table(shares, nodes, clock), share_caption(shares) + ending);
}

[[nodiscard]] inline Table event_time_table(const dbn::EventTime& time) {
  return {.header = {"Chance of ever happening", "Lower quartile", "Median", "Upper quartile",
                     "Mean, if it happens"},
          .rows = {{reach(time), quantile(time, 0.25), median(time), quantile(time, 0.75),
                    time.moments().mean * time.step()}}};
}

}  // namespace sojourn::plot
