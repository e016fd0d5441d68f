// The bias of standardised contrasts under confounding, and how often their 95% limits hold the
// truth. Usage: contrast_coverage [REPLICATES] [SUBJECTS] [DESIGN]
#include <array>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <string>
#include <vector>

#include <sojourn/flowgraph/fit.hpp>
#include <sojourn/flowgraph/prognosis.hpp>
#include <sojourn/plot/table.hpp>
#include <sojourn/prognosis/contrasts.hpp>

#include "support/confounded_cohort.hpp"

namespace {

using namespace sojourn;

struct ContrastDesign {
  std::string name;
  cohorts::Confounded truth;
};

struct ContrastTally {
  std::string name;
  double truth;
  std::vector<PointEstimate> estimates{};

  void add_row(plot::Table& table, const std::string& design) const {
    Array<> errors(std::ssize(estimates));
    double covered = 0.0;
    for (Index i = 0; const PointEstimate& estimate : estimates) {
      errors[i++] = estimate.value - truth;
      covered += estimate.lower <= truth && truth <= estimate.upper ? 1 : 0;
    }
    const auto n = static_cast<double>(errors.size());
    const double sd = std::sqrt((errors - errors.mean()).square().sum() / (n - 1));
    table.add({design, name, plot::fixed(truth, 4), plot::fixed(errors.mean(), 4),
               plot::fixed(sd / std::sqrt(n), 4), plot::fixed(sd, 4), plot::percent(covered / n)});
  }
};

void study_contrasts(const ContrastDesign& design, Index replicates, Index subjects,
                     plot::Table& table) {
  const cohorts::Confounded& truth = design.truth;
  const auto risk = [&](double t, double treated) { return truth.risk_of_death(t, treated); };
  const auto gain = [&](bool is_ill) {
    return truth.time_in(is_ill, 6, 1) - truth.time_in(is_ill, 6, 0);
  };
  std::vector<ContrastTally> tallies{{"risk difference at 2", risk(2, 1) - risk(2, 0)},
                                     {"risk difference at 6", risk(6, 1) - risk(6, 0)},
                                     {"risk ratio at 6", risk(6, 1) / risk(6, 0)},
                                     {"treated risk at 6", risk(6, 1)},
                                     {"gain in life to 6", gain(false) + gain(true)},
                                     {"gain in time ill to 6", gain(true)}};
  for (ContrastTally& tally : tallies) tally.estimates.resize(to_size(replicates));
  const FlowgraphOptions options{
      .covariates = {"severity", "arm"}, .weights = truth.is_sampled ? "weight" : "", .threads = 1};

  parallel_for(replicates, [&](Index r) {
    const Histories cohort = truth.draw(subjects, static_cast<std::uint64_t>(1000 + r));
    const PrognosticModel model = prognostic_model(fit_flowgraph(cohort, options));
    const StandardisedCohort found = contrast_levels(
        model, cohort_patients(model, cohort, "well", {.weights = options.weights}).rows, "arm",
        {"dead"}, {2, 6}, {.threads = 1});
    const LevelContrast& contrast = found.contrasts[0];
    const std::array estimates{contrast.difference.risk[0],
                               contrast.difference.risk[1],
                               contrast.risk_ratio[1],
                               found.curves[1].risk[1],
                               contrast.difference.restricted_mean,
                               contrast.difference.time_in_state[1]};
    for (std::size_t k = 0; k < tallies.size(); ++k)
      tallies[k].estimates[to_size(r)] = estimates.at(k);
  });
  for (const ContrastTally& tally : tallies) tally.add_row(table, design.name);
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const Index replicates = words.empty() ? 500 : std::stol(words[0]);
  const Index subjects = words.size() > 1 ? std::stol(words[1]) : 1000;
  plot::Table table{
      .header = {"design", "quantity", "truth", "bias", "its error", "SD", "coverage"}};
  for (const ContrastDesign& design :
       std::vector<ContrastDesign>{{"linear", {}},
                                   {"bent", {.bend = 0.5}},
                                   {"modified", {.modifier = -0.6}},
                                   {"weighted", {.is_sampled = true}}})
    if (words.size() < 3 || words[2] == design.name)
      study_contrasts(design, replicates, subjects, table);
  std::cout << plot::to_text(table);
}
