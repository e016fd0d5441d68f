#pragma once
#include <string>
#include <vector>

#include <sojourn/stats/cox.hpp>
#include <sojourn/stats/histories.hpp>
#include <sojourn/stats/multiplicity.hpp>
#include <sojourn/stats/stays.hpp>

namespace sojourn {

/// Whether the time at which a state was entered predicts one move out of it.
struct EntryTimeTest {
  std::string from{};
  std::string to{};
  double log_hazard_ratio = undefined;  ///< For each unit of time by which the entry is later.
  double standard_error = undefined;
  double p = undefined;           ///< By the likelihood ratio.
  double adjusted_p = undefined;  ///< By Holm, over the moves tested.

  [[nodiscard]] bool rejects() const { return adjusted_p < 0.05; }
};

/// A flowgraph assumes that a stay does not depend on when it began. This tests that, by a Cox
/// model of each move on the entry time, wherever that varies and the move was seen
/// 5 times or more.
[[nodiscard]] inline std::vector<EntryTimeTest> check_semi_markov(const Histories& histories) {
  std::vector<bool> entered_late(to_size(histories.states().size()));
  for (const Stay& stay : histories.stays())
    if (stay.began() > 0) entered_late[to_size(stay.from)] = true;

  std::vector<EntryTimeTest> tests;
  std::vector<double> p_values;
  for (Index state = 0; state < histories.states().size(); ++state) {
    if (!entered_late[to_size(state)]) continue;
    const StateStays stays = stays_in(histories, histories.states()[state]);
    Matrix<> entries(stays.sample.size(), 1);
    std::vector<Index> events(to_size(stays.exits.size()));
    for (Index i = 0; i < stays.sample.size(); ++i) {
      entries(i, 0) = stays.stays[to_size(i)]->began();
      if (stays.sample[i].event) ++events[to_size(stays.sample[i].exit)];
    }
    for (Index exit = 0; exit < stays.exits.size(); ++exit) {
      if (events[to_size(exit)] < 5) continue;
      const RegressionFit cox = fit_cox(stays.sample, entries, {.exit = exit});
      if (std::isnan(cox.overall.likelihood_ratio.p)) continue;
      tests.push_back({histories.states()[state], stays.exits[exit], cox.coefficients[0].estimate,
                       cox.coefficients[0].standard_error, cox.overall.likelihood_ratio.p});
      p_values.push_back(tests.back().p);
    }
  }
  const auto adjusted = adjust_p_values(p_values, Adjustment::holm);
  for (std::size_t i = 0; i < tests.size(); ++i) tests[i].adjusted_p = adjusted[i];
  return tests;
}

}  // namespace sojourn
