#pragma once
#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/plot/report.hpp>
#include <sojourn/plot/spread_figures.hpp>

// The tables of Newton and others (2012), and a report that numbers everything as they do.
namespace sojourn::plot {

/// The sites that have a share in either distribution.
[[nodiscard]] inline Table site_table(const SpreadProblem& problem) {
  Table table{.header = {"number", "site", "target as given", "target share", "generic share"}};
  for (Index i = 0; i < problem.start.size(); ++i)
    if (problem.target[i] > 0 || problem.generic[i] > 0)
      table.add({i + 1, problem.start.states()[i], problem.counts[i], fixed(problem.target[i], 4),
                 fixed(problem.generic[i], 4)});
  return table;
}

/// A sentence that names the others.
[[nodiscard]] inline std::string empty_sites(const SpreadProblem& problem) {
  std::string names;
  for (Index i = 0; i < problem.start.size(); ++i)
    if (problem.target[i] == 0 && problem.generic[i] == 0)
      sojourn::detail::add_item(names, problem.start.states()[i], " (", i + 1, ")");
  return names.empty() ? names : "Neither distribution has a share at " + names + ".";
}

[[nodiscard]] inline Table order_table(const SpreadAnalysis& analysis) {
  const Labels& names = analysis.problem.start.states();
  Table table{
      .header = {"site", "direct edge", "SD of search", "best two steps", "by way of", "order"}};
  for (const SiteOrder& order : analysis.orders)
    table.add({names[order.site], fixed(order.direct, 5), fixed(order.sd, 5),
               fixed(order.two_step, 5), names[order.via],
               order.second_order ? "second" : "first"});
  return table;
}

[[nodiscard]] inline Table self_seeding_table(const Ensemble& ensemble) {
  Table table{.header = {"site", "edge to itself", "SD of search"}};
  for (const Index site : self_seeding(ensemble.mean))
    table.add({ensemble.mean.states()[site], fixed(ensemble.mean.matrix().coeff(site, site), 5),
               fixed(ensemble.sd(site, site), 5)});
  return table;
}

[[nodiscard]] inline Table passage_time_table(const SpreadAnalysis& analysis) {
  const Labels& names = analysis.problem.start.states();
  const std::vector<Index> sites = sites_by_passage(analysis);
  const auto mean = analysis.passage.mean.row(analysis.primary);
  Table table{.header = {"site", "mean steps", "SD", "relative"}};
  if (analysis.simulated)
    table.header.insert(table.header.end(), {"walkers' mean", "standard error"});
  for (const Index site : sites) {
    table.add({names[site] + (site == analysis.primary ? " (return)" : ""), fixed(mean[site], 3),
               fixed(analysis.passage.sd(analysis.primary, site), 3),
               fixed(mean[site] / mean[sites[0]], 3)});
    if (analysis.simulated)
      for (const Vector<>* column :
           {&analysis.simulated->mean, &analysis.simulated->standard_error})
        table.rows.back().emplace_back(fixed((*column)[site], 3));
  }
  for (const Index site : analysis.ensemble.outside)
    table.add({names[site] + " (outside the target)", infinity});
  return table;
}

/// The primary's edges by each method, with the spread of the search and that of the data apart.
[[nodiscard]] inline Table method_table(const SpreadAnalysis& analysis) {
  Table table{.header = {"site", "search", "SD of search", "least squares", "max. entropy",
                         "SD from resampling"}};
  for (const SiteOrder& order : analysis.orders) {
    const auto edge = [&](const NearestChain& nearest) {
      const double chance = nearest.chain.matrix().coeff(analysis.primary, order.site);
      return fixed(nearest.converged ? chance : undefined, 5);
    };
    table.add({analysis.problem.start.states()[order.site], fixed(order.direct, 5),
               fixed(order.sd, 5), edge(analysis.least_squares), edge(analysis.max_entropy),
               fixed(analysis.resampled ? analysis.resampled->sd(analysis.primary, order.site)
                                        : undefined,
                     5)});
  }
  return table;
}

/// Adds the paper's Figures 2 to 12 and Tables 1 to 4, and one more of each. Figure 9 shows the
/// pathways to `destination`, by default the site other than the primary with
/// the strongest direct edge.
inline void add_spread_sections(Report& report, const SpreadAnalysis& analysis,
                                std::string_view destination = {}) {
  const SpreadProblem& problem = analysis.problem;
  const Labels& names = problem.start.states();
  std::vector<Index> strongest;
  for (const SiteOrder& order : analysis.orders)
    if (order.site != analysis.primary && strongest.size() < 2) strongest.push_back(order.site);
  if (strongest.empty()) strongest.push_back(analysis.primary);
  const Index end = destination.empty() ? strongest[0] : names.index(destination, "site");

  for (const auto& warning : spread_warnings(analysis)) report.warning(warning);
  report.note(
      "The counts hold no times, and many chains fit them equally well. A step is a unit of the "
      "model, not of a patient's time. Deviations over the ensemble describe the random search and "
      "grow with its step size; only those from resampling describe the data.");

  report.heading("The data")
      .table(site_table(problem), "Table 1. The sites, and their shares of metastases.");
  if (const std::string rest = empty_sites(problem); !rest.empty()) report.paragraph(rest);
  report.figure(svg(shares_chart(problem)), "Figure 2. The two distributions that training uses.",
                "shares");

  report.heading("The network")
      .figure(svg(network_diagram(analysis)),
              text("Figure 3. The mean of ", analysis.ensemble.size,
                   " trained networks: the primary's edges in colour, and the busiest of the rest "
                   "in grey. Grey sites have no metastases."),
              "network")
      .figure(svg(primary_row_chart(analysis)),
              "Figure 4. The primary's edges, with the SD of the search, beside the target, which "
              "was their starting value.",
              "primary_row");
  for (int figure = 5; const Index site : strongest) {
    report.figure(svg(edge_histogram(analysis, site)),
                  text("Figure ", figure, ". The edge to ", names[site], " over the ensemble."),
                  text("edge_", figure - 4));
    ++figure;
  }
  report
      .figure(svg(approach_panels(analysis, {0, 2})),
              "Figure 7. The distribution at the start and two steps on from the primary, beside "
              "the target.",
              "early_steps")
      .figure(svg(approach_panels(analysis, {5, -1})),
              "Figure 8. The distribution five steps on and in the limit, beside the target.",
              "late_steps");

  report.heading("Pathways")
      .table(order_table(analysis),
             "Table 2. Paths of one and two steps from the primary. A site is second-order if its "
             "best path of two steps is at least as likely as its direct edge less one SD.")
      .figure(svg(pathway_diagram(analysis, end)),
              text("Figure 9. The likeliest pathways of one and two steps to ", names[end],
                   ", each with its chance. Those by way of a second-order site are dashed."),
              "pathways")
      .table(self_seeding_table(analysis.ensemble),
             "Table 3. Self-seeding: the chance that a step stays at its site.");

  report.heading("Passage times")
      .table(passage_time_table(analysis),
             "Table 4. Steps from the primary to the first visit of each site: exact, relative to "
             "the shortest, and simulated.")
      .figure(svg(passage_time_chart(analysis)),
              "Figure 10. Mean first-passage times from the primary, relative to the shortest.",
              "passage_times");

  report.heading("The search")
      .figure(svg(convergence_chart(analysis.ensemble)),
              "Figure 11. The steps taken to bring the residual down to each level.", "convergence")
      .figure(svg(singular_value_chart(analysis)),
              text("Figure 12. Singular values of ", analysis.ensemble.singular_size,
                   " trained matrices, which have rank ", analysis.ensemble.rank(),
                   ", and of the matrix that they start from."),
              "singular_values");

  report.heading("Other solutions, and the uncertainty of the data")
      .table(
          method_table(analysis),
          analysis.resampled
              ? text("Table 5. The primary's edges by each method. The last column is from ",
                     analysis.resampled->replicates,
                     " resamples of the counts, each solved without a random search.")
          : has_whole_counts(problem)
              ? "Table 5. The primary's edges by each method."
              : "Table 5. The primary's edges by each method. Only whole counts can be resampled.");
  if (analysis.resampled)
    report.figure(svg(uncertainty_chart(analysis, *analysis.resampled)),
                  "Figure 13. The spread of the search beside the uncertainty of the data.",
                  "uncertainty");
}

}  // namespace sojourn::plot
