#pragma once
#include <span>
#include <vector>

#include <sojourn/egps/detail/effective_tally.hpp>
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

/// If subjects repeat, the limits and tests are of fewer, independent rows that would tell as much.
[[nodiscard]] inline std::vector<Prognosis> prognosis(const Configuration& configuration,
                                                      std::span<const Index> states,
                                                      const Samples& samples) {
  detail::check_states(configuration, states, samples.size());
  std::vector<Prognosis> results(to_size(configuration.size()));
  const std::vector<Index> assigned = detail::assigned_rows(states);
  Tally overall;
  for (const Index row : assigned) {
    results[to_size(states[to_size(row)])].tally.add(samples.status(row));
    overall.add(samples.status(row));
  }

  const detail::EffectiveTally effective(samples, assigned);
  for (Index s = 0; s < configuration.size(); ++s) {
    Prognosis& result = results[to_size(s)];
    if (result.tally.rows() == 0) continue;
    std::vector<Index> inside, outside;
    for (const Index row : assigned) (states[to_size(row)] == s ? inside : outside).push_back(row);
    const Tally in = effective(inside), out = effective(outside);
    result.share = result.tally.share(Status::positive);
    result.interval = clopper_pearson(in.positives, in.rows());
    const Status type = configuration[s].type;
    if (type == Status::unknown || overall.positives == 0 || overall.negatives == 0) continue;

    const double p0 = null_share(overall, type);
    const auto real = [](Index count) { return static_cast<double>(count); };
    result.binomial = binomial_test(in.of(type), in.rows(), p0, Alternative::greater);
    result.goodness_of_fit = goodness_of_fit_test(
        Vector<>{{real(in.of(type)), real(in.rows() - in.of(type))}}, Vector<>{{p0, 1 - p0}});
    const TwoByTwo table = {in.positives, in.negatives, out.positives, out.negatives};
    result.chi_square =
        chi_square_test(Matrix<>{{real(table.a), real(table.b)}, {real(table.c), real(table.d)}});
    result.fisher = fisher_test(table);
    if (samples.has_repeats())  // the effective counts are rounded
      result.fisher.statistic =
          fisher_test(detail::against_the_rest(result.tally, overall)).statistic;
  }
  return results;
}

}  // namespace sojourn::egps
