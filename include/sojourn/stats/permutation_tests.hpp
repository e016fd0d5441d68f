#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <vector>

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/partial_inverse.hpp>
#include <sojourn/stats/detail/shuffling.hpp>
#include <sojourn/stats/detail/two_groups.hpp>
#include <sojourn/stats/permutation_options.hpp>
#include <sojourn/stats/significance.hpp>

// The boundary-based, model-based and property-oriented tests that Xu (2016) names. They are this
// library's versions, not transcriptions of Xu's: docs/statistics.md defines them.
namespace sojourn {

/// The statistic is the least of the levels' own p-values.
struct PropertyTest : TestResult {
  Index level = 0;                  ///< How many components the winning level sums.
  std::vector<Index> components{};  ///< Their measures, the largest first.
  Vector<> whitened_difference{};   ///< For every measure.
};

namespace detail {

/// S^(-1/2) d, with the symmetric root of the pooled covariance.
[[nodiscard]] inline Vector<> whitened_difference(const TwoGroups& groups,
                                                  const Vector<>& labelling) {
  const Vector<> difference = groups.difference(labelling);
  const Matrix<> between = groups.contrast_weight() * difference * difference.transpose();
  const Eigen::SelfAdjointEigenSolver<Matrix<>> spectrum((groups.total_scatter - between) /
                                                         (groups.size() - 2));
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
    const Vector<> direction = inverse.matrix * difference;
    const Vector<> scores = groups.rows * direction;
    const Vector<> is_above =
        (scores.array() > midpoint * direction.dot(difference)).cast<double>();
    const double above = is_above.sum(), first_above = is_above.dot(labelling);
    return (first_above / groups.first_size + 1 - (above - first_above) / groups.second_size) / 2;
  });
}

/// The Kullback-Leibler divergences, summed both ways, between Gaussians fitted to the groups.
/// It sees differences in spread as well as in the mean.
[[nodiscard]] inline TestResult model_test(const Matrix<>& first, const Matrix<>& second,
                                           const PermutationOptions& options = {}) {
  const detail::TwoGroups groups(first, second, "model_test");
  const Matrix<> ridge = 1e-3 * Matrix<>::Identity(first.cols(), first.cols());  // for collinearity
  return detail::permutation_test(groups, options, [&](const Vector<>& labelling) {
    const Vector<> d = groups.difference(labelling);
    const Matrix<> outer = d * d.transpose();
    // A group's mean is contrast_weight d / size from that of all the rows.
    const auto covariance = [&](const Matrix<>& scatter, double size) -> Matrix<> {
      return (scatter - std::pow(groups.contrast_weight(), 2) / size * outer) / (size - 1);
    };
    const Matrix<> of_first = detail::weighted_gram(groups.rows, labelling);
    const Matrix<> a = covariance(of_first, groups.first_size);
    const Matrix<> b = covariance(groups.total_scatter - of_first, groups.second_size);
    return ((a + ridge).llt().solve(b - a + outer).trace() +
            (b + ridge).llt().solve(a - b + outer).trace()) /
           2;
  });
}

/// Level j sums the j largest squares of the whitened mean difference. The least p-value over the
/// levels is calibrated on the same shuffles, so a difference in few measures is not diluted.
[[nodiscard]] inline PropertyTest property_test(const Matrix<>& first, const Matrix<>& second,
                                                const PermutationOptions& options = {}) {
  const detail::TwoGroups groups(first, second, "property_test");
  const auto measure = [&](const Vector<>& labelling) {
    Eigen::RowVectorXd sums = detail::whitened_difference(groups, labelling).cwiseAbs2();
    std::ranges::sort(sums, std::greater<>());
    std::partial_sum(sums.begin(), sums.end(), sums.begin());
    return sums;
  };
  Matrix<> levels = detail::shuffled_statistics(groups, first.cols(), options, measure);
  for (Index j = 0; j < levels.cols(); ++j) detail::to_shares_as_large(levels.col(j));
  const Vector<> evidence = -levels.rowwise().minCoeff();  // minus the least p-value
  const double least = -evidence[0];

  PropertyTest test{detail::permutation_result(least, evidence), 1,
                    detail::indices_below(first.cols()),
                    detail::whitened_difference(groups, groups.labels)};
  while (levels(0, test.level - 1) > least) ++test.level;
  std::ranges::stable_sort(test.components, [&](Index i, Index j) {
    return std::abs(test.whitened_difference[i]) > std::abs(test.whitened_difference[j]);
  });
  test.components.resize(to_size(test.level));
  return test;
}

}  // namespace sojourn
