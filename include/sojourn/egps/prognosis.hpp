#pragma once
#include <span>
#include <vector>

#include <sojourn/egps/detail/outcome_rows.hpp>
#include <sojourn/egps/outcomes.hpp>
#include <sojourn/stats/chi_square.hpp>
#include <sojourn/stats/exact_tests.hpp>

namespace sojourn::egps {

/// (3a) How well a state foretells the status. The c-state has only its tally, share and interval.
struct Prognosis {
  Tally tally{};
  double share = undefined;       ///< Of '+'.
  ConfidenceInterval interval{};  ///< Clopper and Pearson's 95%, for that share.
  TestResult binomial{};          ///< One-sided: its type's share is above p0.
  TestResult goodness_of_fit{};   ///< The chi-square form of that, two-sided.
  TestResult chi_square{};        ///< Inside or outside, by status.
  TestResult fisher{};            ///< The same table; the statistic is the odds ratio for '+'.
};

[[nodiscard]] inline std::vector<Prognosis> prognosis(const Configuration& configuration,
                                                      std::span<const Index> states,
                                                      const Samples& samples) {
  detail::check_states(configuration, states, samples.size());
  std::vector<Prognosis> results(to_size(configuration.size()));
  Tally overall;
  for (const Index row : detail::assigned_rows(states)) {
    results[to_size(states[to_size(row)])].tally.add(samples.status(row));
    overall.add(samples.status(row));
  }

  for (Index s = 0; Prognosis& result : results) {
    const Status type = configuration[s++].type;
    const Tally& in = result.tally;
    if (in.rows() == 0) continue;
    result.share = in.share(Status::positive);
    result.interval = clopper_pearson(in.positives, in.rows());
    if (type == Status::unknown || overall.positives == 0 || overall.negatives == 0) continue;

    const double p0 = null_share(overall, type);
    const auto real = [](Index count) { return static_cast<double>(count); };
    result.binomial = binomial_test(in.of(type), in.rows(), p0, Alternative::greater);
    result.goodness_of_fit = goodness_of_fit_test(
        Vector<>{{real(in.of(type)), real(in.rows() - in.of(type))}}, Vector<>{{p0, 1 - p0}});
    const TwoByTwo table = detail::against_the_rest(in, overall);
    result.chi_square =
        chi_square_test(Matrix<>{{real(table.a), real(table.b)}, {real(table.c), real(table.d)}});
    result.fisher = fisher_test(table);
  }
  return results;
}

}  // namespace sojourn::egps
