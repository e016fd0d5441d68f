#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/markov/evolve.hpp>
#include <sojourn/markov/long_run.hpp>
#include <sojourn/markov/spread_analysis.hpp>
#include <sojourn/plot/chain_figures.hpp>

// The figures of Newton and others (2012), for any primary cancer.
namespace sojourn::plot {
namespace detail {

[[nodiscard]] inline std::vector<Index> drawn_sites(const SpreadProblem& problem) {
  Vector<> weights = problem.target + problem.generic;
  weights[problem.start.states().index(problem.primary)] = 2;
  return heaviest_states(weights);
}

}  // namespace detail

[[nodiscard]] inline Chart shares_chart(const SpreadProblem& problem) {
  const auto sites = detail::drawn_sites(problem);
  return state_chart(problem.start.states(), sites, "Share of metastases")
      .add(Bars{.y = problem.generic(sites), .label = "All primaries (generic)"})
      .add(Bars{.y = problem.target(sites), .label = problem.primary + " (target)"});
}

/// The mean network on a circle with the primary on top. The primary's edges are coloured.
[[nodiscard]] inline Diagram network_diagram(const SpreadAnalysis& analysis) {
  const SpreadProblem& problem = analysis.problem;
  std::vector<Index> sites = problem.start.size() <= most_drawn_states
                                 ? heaviest_states(Vector<>::Ones(problem.start.size()))
                                 : detail::drawn_sites(problem);
  std::rotate(sites.begin(), std::ranges::find(sites, analysis.primary), sites.end());
  Vector<> flow = problem.target;
  flow[analysis.primary] = 1e9;
  Diagram diagram = chain_diagram(analysis.ensemble.mean, sites, flow, 250);
  diagram.layout = Layout::circle;
  for (std::size_t k = 0; k < sites.size(); ++k)
    if (problem.target[sites[k]] == 0) diagram.nodes[k].colour = Colour::grey;
  diagram.nodes[0].colour = colour(1);
  for (Arrow& arrow : diagram.arrows) {
    arrow.colour = arrow.from == 0 ? colour(1) : Colour::grey;
    if (arrow.from != 0) arrow.weight *= flow[sites[to_size(arrow.from)]];
  }
  return diagram;
}

[[nodiscard]] inline Chart primary_row_chart(const SpreadAnalysis& analysis) {
  const auto sites = detail::drawn_sites(analysis.problem);
  const Vector<> mean = analysis.ensemble.mean.dense()(analysis.primary, sites);
  const Vector<> sd = analysis.ensemble.sd(analysis.primary, sites);
  return state_chart(analysis.problem.start.states(), sites, "Chance, or share")
      .add(Bars{.y = mean,
                .lower = (mean - sd).cwiseMax(0),
                .upper = mean + sd,
                .label = "Trained edge from " + analysis.problem.primary})
      .add(Bars{.y = analysis.problem.target(sites), .label = "Target share"});
}

/// The two kinds of spread in the primary's edges, side by side.
[[nodiscard]] inline Chart uncertainty_chart(const SpreadAnalysis& analysis,
                                             const ResampledEdges& resampled) {
  const auto sites = detail::drawn_sites(analysis.problem);
  return state_chart(analysis.problem.start.states(), sites, "SD of the primary's edge")
      .add(Bars{.y = analysis.ensemble.sd(analysis.primary, sites), .label = "From the search"})
      .add(Bars{.y = resampled.sd(analysis.primary, sites), .label = "From resampling the counts"});
}

/// The primary's edge to `site` over the ensemble, with a normal curve and its value at the start.
[[nodiscard]] inline Chart edge_histogram(const SpreadAnalysis& analysis, Index site) {
  const Ensemble& ensemble = analysis.ensemble;
  const BinnedCounts& bins = ensemble.histograms[to_size(site)];
  const double mean = ensemble.mean.matrix().coeff(analysis.primary, site);
  const double sd = ensemble.sd(analysis.primary, site);
  const auto count = static_cast<int>(bins.counts.size());
  Chart chart{.x = {.label = text("Chance of ", analysis.problem.primary, " to ",
                                  ensemble.mean.states()[site])},
              .y = {.label = "Trained matrices"},
              .height = 240};
  chart.add(Histogram{.edges = spaced(bins.first, bins.first + count * bins.width, count + 1),
                      .heights = std::vector<double>(bins.counts.begin(), bins.counts.end())});
  if (sd > 0) {
    const double peak =
        static_cast<double>(ensemble.size) * bins.width / (sd * std::sqrt(2 * std::numbers::pi));
    const auto normal = [&](double x) {
      return peak * std::exp(-std::pow((x - mean) / sd, 2) / 2);
    };
    const Values x = spaced(std::max(mean - 4 * sd, 0.0), mean + 4 * sd);
    chart.add(Line{.x = x,
                   .y = evaluate(x, normal),
                   .label = text("Normal, mean ", number(mean), " and SD ", number(sd, 3)),
                   .dash = Dash::solid});
  }
  return chart.add(
      Rule{.x = analysis.problem.target[site], .label = "Starting value", .colour = Colour::black});
}

/// The distribution from the primary after each of `steps`, where a negative one is the limit.
[[nodiscard]] inline Panels approach_panels(const SpreadAnalysis& analysis,
                                            const std::vector<Index>& steps) {
  const Chain<>& chain = analysis.ensemble.mean;
  const Vector<> start = point_mass(chain, analysis.problem.primary);
  const auto sites = detail::drawn_sites(analysis.problem);
  Panels panels{.columns = 1, .height = 150};
  for (const Index k : steps) {
    const Vector<> now = k < 0 ? long_run_law(chain, start) : evolve(chain, start, k);
    Chart chart = state_chart(chain.states(), sites, "Chance");
    chart.title = k < 0 ? "In the limit" : text("After ", k, " steps");
    panels.charts.push_back(chart.add(Bars{.y = now(sites), .label = "Chain"})
                                .add(Bars{.y = analysis.problem.target(sites), .label = "Target"}));
  }
  return panels;
}

/// The direct edge to `site`, and routes by way of one other; those by second-order sites dashed.
[[nodiscard]] inline Diagram pathway_diagram(const SpreadAnalysis& analysis, Index site) {
  const Chain<>& chain = analysis.ensemble.mean;
  const Labels& names = chain.states();
  Diagram diagram{.nodes = {{.label = analysis.problem.primary, .colour = colour(1)},
                            {.label = names[site], .colour = colour(2), .x = 4}},
                  .layout = Layout::given};
  double row = 0;
  std::array room{11, 3};  // for routes by way of first-order and of second-order sites
  for (const Pathway& path :
       pathways(chain, analysis.problem.primary, names[site], {.count = 10'000})) {
    if (path.states.size() == 2) {
      diagram.arrows.push_back({.from = 0,
                                .to = 1,
                                .label = fixed(path.probability, 5),
                                .weight = path.probability,
                                .colour = colour(1)});
      continue;
    }
    const Index via = path.states[1], node = std::ssize(diagram.nodes);
    const bool second = std::ranges::any_of(
        analysis.orders, [&](const auto& o) { return o.site == via && o.second_order; });
    if (room[second ? 1 : 0]-- <= 0) continue;
    row = row > 0 ? -row : 0.5 - row;  // the likeliest lie nearest to the direct edge
    diagram.nodes.push_back({.label = text(names[via], via == analysis.primary ? " again: " : ": ",
                                           fixed(path.probability, 5)),
                             .dashed = second,
                             .x = 2,
                             .y = row});
    for (const Arc arc : {Arc{0, node}, Arc{node, 1}})
      diagram.arrows.push_back({.from = arc.from,
                                .to = arc.to,
                                .weight = path.probability,
                                .dashed = second,
                                .colour = Colour::grey});
  }
  return diagram;
}

/// Mean passage times from the primary, in units of the shortest, with their deviations.
[[nodiscard]] inline Chart passage_time_chart(const SpreadAnalysis& analysis) {
  std::vector<Index> sites = sites_by_passage(analysis);
  sites.resize(std::min(sites.size(), to_size(most_drawn_states)));
  const Labels& names = analysis.problem.start.states();
  const double unit = analysis.passage.mean(analysis.primary, sites[0]);
  const Vector<> mean = analysis.passage.mean(analysis.primary, sites) / unit;
  const Vector<> sd = analysis.passage.sd(analysis.primary, sites) / unit;
  const Array<> x = Array<>::LinSpaced(mean.size(), 0, static_cast<double>(mean.size() - 1));
  Chart chart = state_chart(names, sites, "Time, with " + names[sites[0]] + " as 1");
  chart.y.log = true;
  chart.y.min = 0.7;
  if (const double top = (mean + sd).maxCoeff(); top < infinity) chart.y.max = 1.3 * top;
  chart.add(Points{.x = x, .y = mean, .label = "Exact mean"})
      .add(ErrorBars{.x = x, .lower = mean, .upper = mean + sd, .label = "Plus one SD"});
  if (analysis.simulated)
    chart.add(Points{.x = x + 0.3,
                     .y = analysis.simulated->mean(sites) / unit,
                     .label = text("Mean of ", analysis.simulated->walkers, " walkers"),
                     .marker = Marker::cross});
  return chart;
}

/// The steps that the search takes to bring the residual down, with their spread.
[[nodiscard]] inline Chart convergence_chart(const Ensemble& ensemble) {
  Chart chart{.x = {.label = "Step of the search", .min = 0},
              .y = {.label = "Norm of the residual", .log = true}};
  if (const double lowest = ensemble.levels.minCoeff(); lowest > 0) chart.y.min = lowest / 2;
  chart.add(Line{.x = ensemble.steps_mean, .y = ensemble.levels, .label = "Mean"});
  for (Index k = 1; k < ensemble.levels.size(); ++k) {
    const double mean = ensemble.steps_mean[k], sd = ensemble.steps_sd[k];
    chart.add(Line{.x = {mean - sd, mean + sd},
                   .y = {ensemble.levels[k], ensemble.levels[k]},
                   .label = "One SD each way",
                   .colour = Colour::black,
                   .width = 1.2});
  }
  return chart;
}

[[nodiscard]] inline Chart singular_value_chart(const SpreadAnalysis& analysis) {
  const Index rank = analysis.ensemble.rank();
  const Values k = Array<>::LinSpaced(rank, 1, static_cast<double>(rank));
  const Vector<> mean = analysis.ensemble.singular_mean.head(rank);
  const Vector<> sd = analysis.ensemble.singular_sd.head(rank);
  Chart chart{.x = {.label = "k", .min = 0, .max = static_cast<double>(rank + 1), .whole = true},
              .y = {.label = "k-th singular value", .log = true},
              .width = 700,
              .height = 320};
  chart.add(Points{.x = k, .y = mean, .label = "Mean and SD"})
      .add(ErrorBars{.x = k, .lower = mean - sd, .upper = mean + sd})
      .add(Points{.x = k,
                  .y = analysis.perturbed_singular_values.head(rank),
                  .label = "One run from a perturbed start",
                  .marker = Marker::cross})
      .add(Points{.x = k,
                  .y = singular_values(analysis.problem.start).head(rank),
                  .label = "The start",
                  .marker = Marker::diamond});
  if (const SingularDecay decay = singular_decay(mean); decay.last > 0) {
    const Values x = {static_cast<double>(decay.first), static_cast<double>(decay.last)};
    chart.add(Line{.x = x,
                   .y = evaluate(x, decay),
                   .label = text(number(decay.scale, 3), " exp(−", number(decay.rate, 3), " k)"),
                   .colour = Colour::black,
                   .width = 1});
  }
  return chart;
}

}  // namespace sojourn::plot
