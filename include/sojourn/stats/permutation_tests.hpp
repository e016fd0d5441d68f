#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <functional>
#include <vector>

#include <Eigen/Eigenvalues>

#include <sojourn/core/error.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/core/progress.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/scatter.hpp>
#include <sojourn/stats/significance.hpp>
#include <sojourn/stats/two_groups.hpp>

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
  covariance.diagonal().array() += covariance_ridge;
  return partial_inverse(covariance, indices_below(covariance.cols())).matrix;
}

/// Row 0 holds the `count` statistics of the observed labels, and each other row a shuffle's.
[[nodiscard]] inline Matrix<> shuffled_statistics(
    const TwoGroups& groups, Index count, const PermutationOptions& options,
    const std::function<Vector<>(const Vector<>& labelling)>& statistics) {
  constexpr Index most = 10'000'000;
  require(options.permutations > 0, "permutations must be positive, not ", options.permutations);
  require<LimitError>(options.permutations <= most, "a test takes at most ", most,
                      " permutations, not ", options.permutations);
  Matrix<> values(options.permutations + 1, count);
  const auto shuffle = [&](Index run) {
    Vector<> labelling = groups.labels;
    if (run > 0) Random(options.seed, static_cast<std::uint64_t>(run)).shuffle(labelling);
    values.row(run) = statistics(labelling).transpose();
  };
  parallel_for(values.rows(), shuffle, {.threads = options.threads, .progress = options.progress});
  return values;
}

/// For each value, the share of all that are as large; those equal but for rounding count.
[[nodiscard]] inline Vector<> shares_as_large(const Vector<>& values) {
  std::vector<double> sorted(values.begin(), values.end());
  std::sort(sorted.begin(), sorted.end());
  return values.unaryExpr([&](double value) {
    const auto first =
        std::lower_bound(sorted.begin(), sorted.end(), value - 1e-9 * std::abs(value));
    return static_cast<double>(sorted.end() - first) / static_cast<double>(sorted.size());
  });
}

[[nodiscard]] inline TestResult permutation_result(double statistic, const Vector<>& values) {
  const double p = shares_as_large(values)[0];
  return {.statistic = statistic, .p = p, .log_p = std::log(p)};
}

[[nodiscard]] inline TestResult permutation_test(
    const TwoGroups& groups, const PermutationOptions& options,
    const std::function<double(const Vector<>& labelling)>& statistic) {
  const Vector<> values = shuffled_statistics(groups, 1, options, [&](const Vector<>& labelling) {
    return Vector<>::Constant(1, statistic(labelling));
  });
  return permutation_result(values[0], values);
}

/// S^(-1/2) d, with the symmetric root of the pooled covariance.
template <std::same_as<Matrix<>> Dense>
[[nodiscard]] Vector<> whitened_difference(const TwoGroups& groups, const Vector<>& labelling) {
  const Vector<> difference = groups.difference(labelling);
  const Eigen::SelfAdjointEigenSolver<Dense> spectrum(groups.pooled_covariance(difference));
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
    const Vector<> scores = groups.rows * direction;
    const double boundary = midpoint * direction.dot(difference);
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
    const Vector<> difference = groups.difference(labelling);
    const Matrix<> outer = difference.lazyProduct(difference.transpose());
    const auto covariance = [&](const Matrix<>& scatter, double size) -> Matrix<> {
      return (scatter - std::pow(groups.contrast_weight(), 2) / size * outer) / (size - 1);
    };
    const Matrix<> scatter = detail::scatter(groups.rows, labelling);
    const Matrix<> a = covariance(scatter, groups.first_size);
    const Matrix<> b = covariance(groups.total_scatter - scatter, groups.second_size);
    // tr(A^-1 (B - A + d d')) + tr(B^-1 (A - B + d d')), halved.
    return (detail::ridged_inverse(a).cwiseProduct(b - a + outer).sum() +
            detail::ridged_inverse(b).cwiseProduct(a - b + outer).sum()) /
           2;
  });
}

/// Level j sums the j largest squares of the whitened mean difference. The least p-value over the
/// levels is calibrated on the same shuffles, so a difference in few measures is not diluted.
/// It is a template so that only its callers compile an eigensolver.
template <std::same_as<Matrix<>> Dense = Matrix<>>
[[nodiscard]] PropertyTest property_test(const Matrix<>& first, const Matrix<>& second,
                                         const PermutationOptions& options = {}) {
  const detail::TwoGroups groups(first, second, "property_test");
  Matrix<> levels =
      detail::shuffled_statistics(groups, first.cols(), options, [&](const Vector<>& labelling) {
        Vector<> sums = detail::whitened_difference<Dense>(groups, labelling).cwiseAbs2();
        std::sort(sums.data(), sums.data() + sums.size(), std::greater<>());
        std::partial_sum(sums.begin(), sums.end(), sums.begin());
        return sums;
      });
  for (Index j = 0; j < levels.cols(); ++j) levels.col(j) = detail::shares_as_large(levels.col(j));
  const Vector<> least = levels.rowwise().minCoeff();

  PropertyTest test{detail::permutation_result(least[0], -least), 1,
                    detail::indices_below(first.cols()),
                    detail::whitened_difference<Dense>(groups, groups.labels)};
  while (levels(0, test.level - 1) > least[0]) ++test.level;
  std::stable_sort(test.components.begin(), test.components.end(), [&](Index i, Index j) {
    return std::abs(test.whitened_difference[i]) > std::abs(test.whitened_difference[j]);
  });
  test.components.resize(to_size(test.level));
  return test;
}

}  // namespace sojourn
