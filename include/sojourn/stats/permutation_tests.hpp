#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <Eigen/Eigenvalues>

#include <sojourn/core/detail/entries.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/core/progress.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/scatter.hpp>
#include <sojourn/stats/detail/sorting.hpp>
#include <sojourn/stats/detail/two_groups.hpp>
#include <sojourn/stats/significance.hpp>

// The boundary-based, model-based and property-oriented tests that Xu (2016) names. They are this
// library's versions, not transcriptions of Xu's: docs/statistics.md defines them.
namespace sojourn {

struct PermutationOptions {
  Index permutations = 999;  ///< The least p-value is 1 / (permutations + 1).
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
};

/// The statistic is the least of the levels' own p-values.
struct PropertyTest : TestResult {
  Index level = 0;                  ///< How many components the winning level sums.
  std::vector<Index> components{};  ///< Their measures, the largest first.
  Vector<> whitened_difference{};   ///< For every measure.
};

namespace detail {

/// Added to the diagonal of each standardised covariance.
inline constexpr double covariance_ridge = 1e-3;

[[nodiscard]] inline Matrix<> ridged_inverse(Matrix<> covariance) {
  for (Index j = 0; j < covariance.cols(); ++j) covariance(j, j) += covariance_ridge;
  return partial_inverse(covariance, indices_below(covariance.cols())).matrix;
}

/// Row 0 holds the `count` statistics of the observed labels, and each other row a shuffle's.
/// measure(labelling, statistics) writes them.
template <std::invocable<const Vector<>&, double*> Measure>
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
    Vector<> statistics(count);
    measure(labelling, statistics.data());
    for (Index j = 0; j < count; ++j) values(run, j) = statistics[j];
  };
  parallel_for(values.rows(), shuffle, {.threads = options.threads, .progress = options.progress});
  return values;
}

/// The least value that counts as being as large as this one: rounding may part equal ones.
[[nodiscard]] inline double as_large_as(double value) { return value - 1e-9 * std::abs(value); }

/// Replaces each value by the share of all that are as large.
inline void to_shares_as_large(double* values, std::size_t count) {
  std::vector<Ranked> ranked(count);
  for (std::size_t i = 0; i < count; ++i) ranked[i] = {values[i], i};
  ranked = sorted_by<&Ranked::value>(std::move(ranked));
  for (std::size_t smaller = 0; const auto& [value, place] : ranked) {
    while (ranked[smaller].value < as_large_as(value)) ++smaller;
    values[place] = static_cast<double>(count - smaller) / static_cast<double>(count);
  }
}

/// The first of the values is the one observed.
[[nodiscard]] inline TestResult permutation_result(double statistic, const double* values,
                                                   Index count) {
  double as_large = 0.0;
  for (Index i = 0; i < count; ++i) as_large += values[i] < as_large_as(values[0]) ? 0 : 1;
  const double p = as_large / static_cast<double>(count);
  return {.statistic = statistic, .p = p, .log_p = std::log(p)};
}

template <std::invocable<const Vector<>&> Statistic>
[[nodiscard]] TestResult permutation_test(const TwoGroups& groups,
                                          const PermutationOptions& options,
                                          const Statistic& statistic) {
  const Matrix<> values = shuffled_statistics(
      groups, 1, options,
      [&](const Vector<>& labelling, double* value) { *value = statistic(labelling); });
  return permutation_result(values(0, 0), values.data(), values.rows());
}

/// S^(-1/2) d, with the symmetric root of the pooled covariance.
template <std::same_as<Matrix<>> Dense>
[[nodiscard]] Vector<> whitened_difference(const TwoGroups& groups, const Vector<>& labelling) {
  const Vector<> difference = groups.difference(labelling);
  const Eigen::SelfAdjointEigenSolver<Dense> spectrum(covariance_within(
      groups.total_scatter, groups.contrast_weight(), difference, groups.size() - 2));
  Vector<> rotated = spectrum.eigenvectors().transpose() * difference;
  // Collinear measures leave eigenvalues of zero, along which the difference is zero too.
  rotated.array() /= spectrum.eigenvalues().array().max(1e-12).sqrt();
  return spectrum.eigenvectors() * rotated;
}

}  // namespace detail

/// The balanced accuracy of Fisher's boundary, placed midway between the means. Rows are samples.
[[nodiscard]] inline TestResult boundary_test(const Matrix<>& first, const Matrix<>& second,
                                              const PermutationOptions& options = {}) {
  const detail::TwoGroups groups(first, second, "boundary_test");
  // The total scatter gives the same direction as the pooled one, and no shuffle changes it.
  const auto inverse =
      detail::partial_inverse(groups.total_scatter, detail::indices_below(first.cols()));
  const double midpoint = (groups.second_size - groups.first_size) / (2 * groups.size());
  return detail::permutation_test(groups, options, [&](const Vector<>& labelling) {
    const Vector<> difference = groups.difference(labelling);
    const Vector<> direction = inverse.times(difference);
    Vector<> scores = Vector<>::Zero(labelling.size());
    for (Index j = 0; j < direction.size(); ++j)
      detail::add_entries(scores.data(), scores.size(), direction[j], &groups.rows(0, j));
    const double boundary = midpoint * inverse.quadratic_form(difference);
    double above = 0.0;
    double first_above = 0.0;
    for (Index i = 0; i < scores.size(); ++i) {
      const auto is_above = static_cast<double>(scores[i] > boundary);
      above += is_above;
      first_above += is_above * labelling[i];
    }
    return (first_above / groups.first_size + 1 - (above - first_above) / groups.second_size) / 2;
  });
}

/// The Kullback-Leibler divergences, summed both ways, between Gaussians fitted to the groups.
/// It sees differences in spread as well as in the mean.
[[nodiscard]] inline TestResult model_test(const Matrix<>& first, const Matrix<>& second,
                                           const PermutationOptions& options = {}) {
  const detail::TwoGroups groups(first, second, "model_test");
  return detail::permutation_test(groups, options, [&](const Vector<>& labelling) {
    const Vector<> d = groups.difference(labelling);
    const auto covariance = [&](const Matrix<>& scatter, double size) {
      return detail::covariance_within(scatter, std::pow(groups.contrast_weight(), 2) / size, d,
                                       size - 1);
    };
    const Matrix<> of_first = detail::scatter(groups.rows, labelling);
    Matrix<> of_second = groups.total_scatter;
    detail::add_entries(of_second.data(), of_first.size(), -1.0, of_first.data());
    const Matrix<> a = covariance(of_first, groups.first_size);
    const Matrix<> b = covariance(of_second, groups.second_size);
    const Matrix<> over_a = detail::ridged_inverse(a);
    const Matrix<> over_b = detail::ridged_inverse(b);
    double sum = 0.0;  // tr(A^-1 (B - A + d d')) + tr(B^-1 (A - B + d d'))
    for (Index j = 0; j < d.size(); ++j)
      for (Index i = 0; i < d.size(); ++i)
        sum += (over_a(i, j) - over_b(i, j)) * (b(i, j) - a(i, j)) +
               (over_a(i, j) + over_b(i, j)) * d[i] * d[j];
    return sum / 2;
  });
}

/// Level j sums the j largest squares of the whitened mean difference. The least p-value over the
/// levels is calibrated on the same shuffles, so a difference in few measures is not diluted.
/// It is a template so that only its callers compile an eigensolver.
template <std::same_as<Matrix<>> Dense = Matrix<>>
[[nodiscard]] PropertyTest property_test(const Matrix<>& first, const Matrix<>& second,
                                         const PermutationOptions& options = {}) {
  const detail::TwoGroups groups(first, second, "property_test");
  const auto measure = [&](const Vector<>& labelling, double* sums) {
    Vector<> squares = detail::whitened_difference<Dense>(groups, labelling).cwiseAbs2();
    std::sort(squares.data(), squares.data() + squares.size());
    double sum = 0.0;
    for (Index j = squares.size(); j-- > 0;) *sums++ = sum += squares[j];
  };
  Matrix<> levels = detail::shuffled_statistics(groups, first.cols(), options, measure);
  Vector<> evidence = Vector<>::Constant(levels.rows(), -1.0);  // minus the least p-value
  for (Index j = 0; j < levels.cols(); ++j) {
    detail::to_shares_as_large(&levels(0, j), to_size(levels.rows()));
    for (Index i = 0; i < levels.rows(); ++i) evidence[i] = std::max(evidence[i], -levels(i, j));
  }
  const double least = -evidence[0];

  PropertyTest test{detail::permutation_result(least, evidence.data(), evidence.size()), 1,
                    detail::indices_below(first.cols()),
                    detail::whitened_difference<Dense>(groups, groups.labels)};
  while (levels(0, test.level - 1) > least) ++test.level;
  std::stable_sort(test.components.begin(), test.components.end(), [&](Index i, Index j) {
    return std::abs(test.whitened_difference[i]) > std::abs(test.whitened_difference[j]);
  });
  test.components.resize(to_size(test.level));
  return test;
}

}  // namespace sojourn
