// How often the limits of the contrasts between two groups cover the truth: in a trial, and under
// confounding that a covariate holds.
#include <cstdio>
#include <string>
#include <vector>

#include <sojourn/flowgraph/group_analysis.hpp>

#include "support/two_arms.hpp"

namespace group_study {

using namespace sojourn;

void report(std::size_t subjects, double frail_treated,
            const std::vector<std::string>& covariates) {
  constexpr int trials = 600;
  constexpr double t = 4;
  const Array<> truth{{two_arms::risk(true, t) - two_arms::risk(false, t),
                       two_arms::risk(true, t) / two_arms::risk(false, t),
                       two_arms::time_well(true, t) - two_arms::time_well(false, t)}};
  Array<> bias = Array<>::Zero(3), covered = bias;
  for (int trial = 0; trial < trials; ++trial) {
    const GroupComparison comparison =
        compare_groups(two_arms::draw(subjects, frail_treated, Random(1, to_size(trial))), "arm",
                       {"well", {"ill"}, {t}}, {.fit = {.covariates = covariates, .threads = 1}});
    if (!comparison.contrasts) continue;
    const LevelContrast& contrast = comparison.contrasts->contrasts[0];
    for (Index k = 0; const PointEstimate& x : {contrast.difference.risk[0], contrast.risk_ratio[0],
                                                contrast.difference.time_in_state[0]}) {
      bias[k] += (x.value - truth[k]) / trials;
      covered[k] += x.lower <= truth[k] && truth[k] <= x.upper ? 100.0 / trials : 0;
      ++k;
    }
  }
  std::printf("%4zu subjects, %s:", subjects, covariates.empty() ? "randomised" : "confounded");
  for (Index k = 0; k < 3; ++k) std::printf("   bias %+.4f, covers %.1f%%", bias[k], covered[k]);
  std::printf("\n");
}

}  // namespace group_study

int main() {
  std::printf("The difference in risk, its ratio, and the difference in the time well\n");
  group_study::report(100, 0.5, {});
  group_study::report(600, 0.5, {});
  group_study::report(600, 0.75, {"frail"});
}
