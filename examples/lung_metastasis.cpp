// Newton and others, PLoS ONE 7(4):e34637 (2012): a Markov chain of the spread of lung cancer.
#include <algorithm>
#include <string>
#include <vector>

#include <sojourn/io/sites.hpp>
#include <sojourn/plot/spread_report.hpp>

#include "example.hpp"

namespace {

using namespace sojourn;

/// Each number that the paper's text gives, beside ours.
plot::Table quoted_numbers(const SpreadAnalysis& analysis) {
  using plot::fixed, plot::percent;
  const Ensemble& ensemble = analysis.ensemble;
  const Labels& sites = ensemble.mean.states();
  const auto edge = [&](const char* site) { return ensemble.mean("Lung", site); };
  const auto edge_and_sd = [&](const char* site) {
    return fixed(edge(site), 5) + " ± " +
           fixed(ensemble.sd(analysis.primary, sites.index(site)), 5);
  };
  const auto steps = [&](const char* from, const char* to) {
    return analysis.passage.mean(sites.index(from), sites.index(to));
  };
  const auto rank = [](const Chain<>& chain) {
    return (singular_values(chain).array() > 0).count();
  };

  const double unit = steps("Lung", "LN (reg)");
  const double first_two = edge("LN (reg)") + edge("Adrenal");
  const auto second_order = std::ranges::count(analysis.orders, true, &SiteOrder::second_order);
  const Vector<> after_five = evolve(ensemble.mean, point_mass(ensemble.mean, "Lung"), 5);
  const Array<> gaps = (analysis.perturbed_singular_values - ensemble.singular_mean).cwiseAbs();
  std::string seeders;
  for (std::size_t k = 0; k < 6; ++k)
    seeders += (k > 0 ? ", " : "") + sites[self_seeding(ensemble.mean)[k]];

  plot::Table table{.header = {"quantity", "paper", "here"}};
  table.add({"Sites; those with lung metastases", "50; 27",
             text(sites.size(), "; ", analysis.orders.size())});
  table.add(
      {"Sites in the generic distribution", "30", (analysis.problem.generic.array() > 0).count()});
  table.add({"Lung to regional lymph nodes", "0.15115 ± 0.01821", edge_and_sd("LN (reg)")});
  table.add({"Lung to adrenal", "0.13165 ± 0.01953", edge_and_sd("Adrenal")});
  table.add({"Lung to liver", "0.08028 ± 0.00946", edge_and_sd("Liver")});
  table.add({"First step to regional nodes or adrenal", "28%", percent(first_two)});
  table.add({"First step to those, distant nodes or liver", "50%",
             percent(first_two + edge("LN (dist)") + edge("Liver"))});
  table.add({"First step not to liver", "92%", percent(1 - edge("Liver"))});
  table.add({"First-order; second-order sites (not reproduced)", "20; 7",
             text(std::ssize(analysis.orders) - second_order, "; ", second_order)});
  table.add({"Strongest self-seeders", "LN (reg), LN (dist), Liver, Adrenal, Bone, Lung", seeders});
  table.add({"Largest gap to the target after 5 steps", "essentially none",
             fixed((after_five - analysis.problem.target).cwiseAbs().maxCoeff(), 6)});
  table.add({"Steps to regional nodes, simulated", "5.6414",
             text(fixed(analysis.simulated->mean[sites.index("LN (reg)")], 4), " (exact ",
                  fixed(unit, 4), ")")});
  table.add({"If that is a year, further months to distant nodes", "6",
             fixed(12 * (steps("Lung", "LN (dist)") / unit - 1), 1)});
  table.add({"Likewise, further months to adrenal", "9",
             fixed(12 * (steps("Lung", "Adrenal") / unit - 1), 1)});
  table.add({"Steps from pleura to adrenal; relative (not reproduced)", "1.02; 0.1811",
             text(fixed(steps("Pleura", "Adrenal"), 2), "; ",
                  fixed(steps("Pleura", "Adrenal") / unit, 4))});
  table.add({"Rank at the start; trained; nullity", "2; 27; 23",
             text(rank(analysis.problem.start), "; ", ensemble.rank(), "; ",
                  sites.size() - ensemble.rank())});
  table.add({"Perturbed run's singular values within one SD", "27",
             (gaps < ensemble.singular_sd.array()).count()});
  return table;
}

plot::Report lung_report() {
  const SiteCounts table =
      read_sites(examples::data_file("lung_autopsy.csv"),
                 {.target = "lung_count", .generic = "generic_share_estimate"});
  const SpreadAnalysis analysis =
      analyse_spread(spread_problem(table, "Lung"), {.training = {.every_row = true}});

  plot::Report report("The spread of lung cancer as a Markov chain",
                      "After Newton and others, PLoS ONE 7(4):e34637 (2012)");
  report.paragraph(
      "The target is real: 619 metastases of untreated lung cancers in the autopsies of diSibio "
      "and French (Arch Pathol Lab Med 132:931, 2008), recovered from the stationary law of the "
      "paper's matrix. The generic shares are an estimate made from that matrix, not published "
      "data, so the agreement of the means below is partly circular. That of the deviations is "
      "not, though the step size of 0.28 was chosen to match them. Figures 2 to 12 and Tables 1 "
      "to 4 are numbered as in the paper; its Figure 1 has no counterpart here.");
  report.heading("Compared with the paper")
      .table(quoted_numbers(analysis), "The numbers that the paper's text quotes.")
      .paragraph(
          "Two statements do not reproduce. The paper has seven second-order sites, where its rule "
          "gives six on the estimated generic shares. And it gives pleura to adrenal as 1.02 "
          "steps, where its own matrix gives 10.50. The estimated generic shares cover only the 27 "
          "sites that the matrix enters. The last row is of one random run, of whose values about "
          "two in three can be expected within one SD.");
  plot::add_spread_sections(report, analysis, "Liver");
  return report;
}

}  // namespace

int main(int argc, char** argv) {
  return sojourn::examples::run_example(argc, argv, "lung_metastasis", lung_report);
}
