#pragma once
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/two_groups.hpp>
#include <sojourn/stats/permutation_options.hpp>
#include <sojourn/stats/significance.hpp>

namespace sojourn::detail {

/// Row 0 holds the `count` statistics of the observed labels, and each other row a shuffle's.
/// measure(labelling) gives them.
template <std::invocable<const Vector<>&> Measure>
[[nodiscard]] Matrix<> shuffled_statistics(const TwoGroups& groups, Index count,
                                           const PermutationOptions& options,
                                           const Measure& measure) {
  constexpr Index most = 10'000'000;
  require(options.permutations > 0, "permutations must be positive, not ", options.permutations);
  require<LimitError>(options.permutations <= most, "a test takes at most ", most,
                      " permutations, not ", options.permutations);
  Matrix<> values(options.permutations + 1, count);
  const auto shuffle = [&](Index run) {
    Vector<> labelling = groups.labels;
    std::span labels(labelling.data(), to_size(labelling.size()));
    if (run > 0) Random(options.seed, static_cast<std::uint64_t>(run)).shuffle(labels);
    values.row(run) << measure(labelling);
  };
  parallel_for(values.rows(), shuffle, {.threads = options.threads, .progress = options.progress});
  return values;
}

/// The least value that counts as being as large as this one: rounding may part equal ones.
[[nodiscard]] inline double as_large_as(double value) { return value - 1e-9 * std::abs(value); }

/// Replaces each value by the share of all that are as large.
inline void to_shares_as_large(Eigen::Ref<Vector<>> values) {
  const std::size_t count = to_size(values.size());
  std::vector<Ranked> ranked(count);
  for (std::size_t i = 0; i < count; ++i) ranked[i] = {values(to_index(i)), i};
  ranked = sorted_by<&Ranked::value>(std::move(ranked));
  for (std::size_t smaller = 0; const auto& [value, place] : ranked) {
    while (ranked[smaller].value < as_large_as(value)) ++smaller;
    values(to_index(place)) = static_cast<double>(count - smaller) / static_cast<double>(count);
  }
}

/// The first of the values is the one observed.
[[nodiscard]] inline TestResult permutation_result(double statistic, const Vector<>& values) {
  const double p = (!(values.array() < as_large_as(values(0)))).cast<double>().mean();
  return {.statistic = statistic, .p = p, .log_p = std::log(p)};
}

template <std::invocable<const Vector<>&> Statistic>
[[nodiscard]] TestResult permutation_test(const TwoGroups& groups,
                                          const PermutationOptions& options,
                                          const Statistic& statistic) {
  const Matrix<> values = shuffled_statistics(groups, 1, options, statistic);
  return permutation_result(values(0, 0), values);
}

}  // namespace sojourn::detail
