#pragma once
#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/heaps.hpp>
#include <sojourn/egps/detail/normal_law.hpp>

// Fills the missing values of the rows learned from. A value is filled from its row's other
// measures and never from its status, which would put into the table what is then found there.
namespace sojourn::egps::detail {

/// A table's missing values in standard units; what is known keeps its value.
struct Guesses {
  Matrix<> means{};  ///< Given the row's other measures.
  Matrix<> draws{};  ///< From the same conditional law.
};

/// `z` has 0 and independent draws where the table is blank.
inline void guess_by_factors(Guesses& z, const Matrix<>& table, const Matrix<>& loadings,
                             Random& random) {
  Matrix<> of_factors(1, loadings.cols());
  for (Index i = 0; i < table.rows(); ++i) {
    const std::vector<Index> blanks =
        indices_where(table.cols(), [&](Index j) { return std::isnan(table(i, j)); });
    if (blanks.empty()) continue;
    const std::span<const Index> missing = blanks;
    const FactorConditional given(loadings, missing);
    for (double& value : of_factors.reshaped()) value = random.normal();
    const Matrix<> means = given.means(z.means.row(i));
    z.means(i, missing) = means;
    z.draws(i, missing) = means + given.correlated(z.draws(i, missing), of_factors);
  }
}

[[nodiscard]] inline Guesses guesses(const Matrix<>& table, const NormalLaw& law, Random& random) {
  Guesses z{.means = law.standardised(table)};
  z.draws = z.means;
  for (Index k = 0; k < table.size(); ++k)
    if (std::isnan(table(k))) z.draws(k) = random.normal();
  if (law.loadings.size() > 0) guess_by_factors(z, table, law.loadings, random);
  if (law.correlations.size() == 0) return z;
  const Matrix<> precision = inverse_of(law.correlations);
  for (const Pattern& pattern : missing_patterns(table)) {
    const std::span<const Index> rows = pattern.rows;
    const std::span<const Index> missing = pattern.missing;
    const ConditionalLaw given(precision, missing);
    const Matrix<> means = given.means(z.means(rows, every));
    z.means(rows, missing) = means;
    z.draws(rows, missing) = means + given.correlated(z.draws(rows, missing));
  }
  return z;
}

/// The end of the columns from `first` on that are the categories of one: they hold 0 and 1, are
/// blank in the same rows, and no row has two of them.
[[nodiscard]] inline Index end_of_categories(const Matrix<>& table, Index first) {
  const auto is_blank = table.col(first).array().isNaN();
  Array<> sums = Array<>::Zero(table.rows());
  for (Index j = first; j < table.cols(); ++j) {
    const auto x = table.col(j).array();
    sums += x;
    if (!is_blank.select(x.isNaN(), (x == 0 || x == 1) && sums <= 1).all()) return j;
  }
  return table.cols();
}

/// Gives each row that is blank in such columns one category, by its conditional chances. Filled
/// apart, they would make rows that no patient can be like.
inline void draw_categories(Matrix<>& table, const NormalLaw& law, const Guesses& z,
                            Random& random) {
  for (Index first = 0, count = 0; first < table.cols(); first += std::max<Index>(count, 1)) {
    count = table.col(first).hasNaN() ? end_of_categories(table, first) - first : 0;
    if (count < 2) continue;
    auto own = table.middleCols(first, count);
    const bool may_have_none = (own.rowwise().sum().array() == 0).any();
    for (Index i = 0; i < table.rows(); ++i) {
      if (!std::isnan(own(i, 0))) continue;
      const auto place = Eigen::seqN(first, count);
      const Array<> chances =
          (law.means(place) + law.scales(place).cwiseProduct(z.means(i, place).transpose()))
              .cwiseMax(1e-9);
      double lot =
          random.uniform() * (may_have_none ? std::max(1.0, chances.sum()) : chances.sum());
      for (Index k = 0; k < count; lot -= chances[k++])
        own(i, k) = lot >= 0 && lot < chances[k] ? 1 : 0;
    }
  }
}

/// The table that states are sought in. A missing value is its conditional mean, kept within the
/// known values, or the nearer of them if there are only two. But means crowd together, and where
/// they are most of a column, or are `telling` of the status, a state could be made of them alone.
/// And beside a heap, a mean is a value that few have. There a value is drawn instead: the known
/// value that has the quantile of a normal draw.
[[nodiscard]] inline Matrix<> completed(Matrix<> table, const NormalLaw& law, const Guesses& z,
                                        std::span<const Index> telling) {
  for (Index j = 0; j < table.cols(); ++j) {
    if (!table.col(j).hasNaN()) continue;
    Vector<> known = known_values(table.col(j));
    if (known.size() == 0) known.setZero(1);
    const double least = known.minCoeff();
    const double greatest = known.maxCoeff();
    const bool is_binary = (known.array() == least || known.array() == greatest).all();
    const bool is_drawn = 2 * known.size() < table.rows() ||
                          std::ranges::binary_search(telling, j) ||
                          heap_of(known, j, {least, known.mean(), greatest}).has_value();
    if (is_drawn) std::ranges::sort(known);
    const auto filling = [&](Index i) {
      if (is_drawn) {
        const double share = std::erfc(-z.draws(i, j) / std::numbers::sqrt2) / 2;
        const auto place = static_cast<Index>(share * static_cast<double>(known.size()));
        return known[std::min(place, known.size() - 1)];
      }
      const double mean = law.means[j] + law.scales[j] * z.means(i, j);
      if (is_binary) return mean - least < greatest - mean ? least : greatest;
      return std::clamp(mean, least, greatest);
    };
    for (Index i = 0; i < table.rows(); ++i)
      if (std::isnan(table(i, j))) table(i, j) = filling(i);
  }
  return table;
}

}  // namespace sojourn::egps::detail
