#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <boost/math/distributions/normal.hpp>

#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/heaps.hpp>
#include <sojourn/egps/detail/normal_law.hpp>
#include <sojourn/egps/detail/prediction.hpp>
#include <sojourn/egps/detail/ranking.hpp>

// A prediction for a row with missing values is its mean over what they might be, given the others.
namespace sojourn::egps::detail {

/// Completes rows that are on the measures' scales, by the normal law of the rows learned from.
class Imputer {
 public:
  /// A Latin hypercube of this size gives a mean risk to about 0.005.
  static constexpr Index draws = 64;

  explicit Imputer(const Configuration& configuration)
      : configuration_(configuration),
        population_(configuration.population()),
        law_{.means = population_.centres(), .scales = configuration.scales()},
        noise_(draws, law_.scales.size() + population_.loadings.cols()) {
    if (population_.correlations.size() > 0) precision_ = inverse_of(population_.correlations);

    for (double k = 0.5; double& value : quantiles_)
      value = quantile(boost::math::normal(), k++ / draws);
    std::vector<double> quantiles = quantiles_;
    Random random(0);  // the same for every row, so that its prediction depends on no other
    for (auto column : noise_.colwise()) {
      random.shuffle(quantiles);
      std::ranges::copy(quantiles, column.begin());
    }
  }

  /// Copies of a matrix of one row, with its missing values drawn.
  [[nodiscard]] Matrix<> completions(const Matrix<>& row) const {
    const std::vector<Index> missing =
        indices_where(row.size(), [&](Index j) { return std::isnan(row(j)); });
    Matrix<> noise = noise_.leftCols(std::ssize(missing));
    Matrix<> means = Matrix<>::Zero(1, noise.cols());
    if (precision_.size() > 0) {
      const ConditionalLaw given(precision_, missing);
      noise = given.correlated(noise);
      means = given.means(law_.standardised(row));
    } else if (population_.loadings.size() > 0) {
      const FactorConditional given(population_.loadings, missing);
      noise = given.correlated(noise, noise_.rightCols(population_.loadings.cols()));
      means = given.means(law_.standardised(row));
    }
    Matrix<> rows = row.replicate(draws, 1);
    const std::span<const Index> places = missing;
    const Vector<> expected =
        law_.means(places) + law_.scales(places).cwiseProduct(means.transpose());
    for (Index k = 0, count = 1; k < noise.cols(); k += count) {
      const Index j = missing[to_size(k)];
      count = categories_from(places.subspan(to_size(k)));
      if (count > 1) {
        rows.middleCols(j, count) =
            one_category(j, expected.segment(k, count), noise.middleCols(k, count));
        continue;
      }
      const double mean = expected[k];
      const auto scatter = noise.col(k);
      const auto heap = std::ranges::lower_bound(population_.heaps, j, {}, &Heap::measure);
      if (heap != population_.heaps.end() && heap->measure == j)
        rows.col(j) = heaped(*heap, mean, scatter);
      else if (is_binary(j))
        rows.col(j) = two_valued(population_.ranges[to_size(j)], mean, scatter);
      else
        rows.col(j) = mean + law_.scales[j] * scatter.array();
    }
    return rows;
  }

 private:
  /// Only a measure of two values has a variance near (greatest - mean) (mean - least). States of
  /// version 3 draw every measure from the normal law.
  [[nodiscard]] bool is_binary(Index j) const {
    constexpr double near = 0.9;
    const auto& [least, mean, greatest] = population_.ranges[to_size(j)];
    return !population_.withholds && least < greatest &&
           !configuration_.measures()[to_size(j)].is_logarithmic() &&
           std::pow(law_.scales[j], 2) > near * (greatest - mean) * (mean - least);
  }

  /// How many of the first measures are adjacent categories of one column; at least 1.
  [[nodiscard]] Index categories_from(std::span<const Index> missing) const {
    const std::vector<Measure>& measures = configuration_.measures();
    const auto are_apart = [&](Index a, Index b) {
      return b != a + 1 || measures[to_size(a)].name != measures[to_size(b)].name;
    };
    const Index last = std::ranges::adjacent_find(missing, are_apart) - missing.begin();
    return population_.withholds ? 1 : std::min(last + 1, std::ssize(missing));
  }

  /// For the categories from measure j on. Each in turn takes its share of the draws that are left,
  /// where its own `scatter` is greatest.
  [[nodiscard]] Matrix<> one_category(Index j, const VectorView& means,
                                      const MatrixView& scatter) const {
    const Array<> shares = means.cwiseMax(1e-9);
    const bool are_all =
        means.size() == std::ssize(configuration_.measures()[to_size(j)].categories);
    const double total = are_all ? shares.sum() : std::max(1.0, shares.sum());
    Matrix<> flags = Matrix<>::Zero(draws, shares.size());
    for (Index k = 0, taken = 0; k < shares.size(); ++k) {
      const Index wanted = std::lround(draws * shares.head(k + 1).sum() / total);
      for (const Index draw : ascending(-scatter.col(k))) {
        if (taken >= wanted || flags.row(draw).sum() > 0) continue;
        flags(draw, k) = 1;
        ++taken;
      }
    }
    return flags;
  }

  /// Values with this mean, which rise with `scatter`.
  [[nodiscard]] Vector<> heaped(const Heap& heap, double mean, const VectorView& scatter) const {
    const Index j = heap.measure;
    const Measure& measure = configuration_.measures()[to_size(j)];
    const LearnedRange& range = population_.ranges[to_size(j)];
    const double value = heap.at_top ? range.greatest : range.least, away = heap.at_top ? -1 : 1;
    const double end = measure.is_logarithmic() ? measure.log(value) : value;
    const HeapedLaw law(heap.share, std::max(away * (law_.means[j] - end), least_scale),
                        law_.scales[j]);
    const double unexplained = std::min(1.0, scatter.squaredNorm() / draws);
    const std::vector<Index> order = ascending(away * scatter);
    Vector<> values(draws);
    values(std::span(order)) =
        end + away * law.distances(away * (mean - end), unexplained, quantiles_);
    return values;
  }

  /// The ends of a range in the shares that have this mean; the greater where `scatter` is.
  [[nodiscard]] static Vector<> two_valued(const LearnedRange& range, double mean,
                                           const VectorView& scatter) {
    const double share =
        std::clamp((mean - range.least) / (range.greatest - range.least), 0.0, 1.0);
    const std::vector<Index> order = ascending(scatter);
    Vector<> values = Vector<>::Constant(draws, range.least);
    values(std::span(order).last(static_cast<std::size_t>(std::lround(share * draws))))
        .setConstant(range.greatest);
    return values;
  }

  const Configuration& configuration_;
  const Population& population_;
  NormalLaw law_;
  std::vector<double> quantiles_ = std::vector<double>(draws);
  Matrix<> noise_;
  Matrix<> precision_;
};

/// Gives probabilities, in a row for each row of measures on their scales.
using Predictor = std::function<Matrix<>(const MatrixView&)>;

/// What is kept of a row's predictions over its completions.
enum class Summary : bool { mean, deviation };

/// Writes the predictions for `rows`. Where a missing value leaves them undefined, they become
/// their means over the row's completions. Or writes their standard deviations over those.
inline void write_predictions(Eigen::Ref<Matrix<>> result, const Configuration& configuration,
                              const MatrixView& rows, const Predictor& predict,
                              Summary summary = Summary::mean) {
  const Population& population = configuration.population();
  std::optional<Imputer> imputer;
  for_each_block(configuration, rows, [&](Index first, const MatrixView& block) {
    auto own = result.middleRows(first, block.rows());
    own = predict(block);
    if (summary == Summary::deviation) own *= 0.0;  // what is undefined stays so
    if (population.empty() || !std::isnan(own.sum())) return;
    if (!imputer) imputer.emplace(configuration);
    for (Index i = 0; i < block.rows(); ++i) {
      if (!own.row(i).hasNaN()) continue;
      Matrix<> each = predict(imputer->completions(block.row(i)));
      const Vector<> means = centre(each);
      const Vector<> deviations = each.array().square().colwise().mean().sqrt();
      if (summary == Summary::deviation)
        own.row(i) = deviations.transpose();
      else if (!population.withholds || (deviations.array() <= Population::withheld_above).all())
        own.row(i) = means.transpose();
    }
  });
}

/// Finite even for a risk that has been rounded to 0 or 1.
[[nodiscard]] inline Array<> log_odds_of(const VectorView& risks) {
  constexpr double least = 1e-12;
  return ((risks.array() + least) / (1 - risks.array() + least)).log();
}

/// The x of a `BlankTerm`, for rows on the measures' scales.
[[nodiscard]] inline Matrix<> centred_or_zero(const MatrixView& rows, const Vector<>& centres) {
  return rows.array().isNaN().select(0.0, rows.rowwise() - centres.transpose());
}

/// The m of a `BlankTerm`.
[[nodiscard]] inline Array<> share_blank(const MatrixView& rows, std::span<const Index> measures) {
  if (measures.empty()) return Array<>::Ones(rows.rows());
  return rows(every, measures).array().isNaN().cast<double>().rowwise().mean();
}

/// Turns risks that take blanks to say nothing into those of `BlankEffects`.
[[nodiscard]] inline Vector<> with_blanks_allowed_for(Vector<> risks,
                                                      const Configuration& configuration,
                                                      const MatrixView& rows) {
  const Vector<> centres = configuration.population().centres();
  for_each_block(configuration, rows, [&](Index first, const MatrixView& block) {
    auto own = risks.segment(first, block.rows());
    const Matrix<> x = centred_or_zero(block, centres);
    const Array<> z = log_odds_of(own);
    Array<> log_odds = z;
    for (const auto& [measures, shift, gain, slopes] : configuration.blanks())
      log_odds +=
          share_blank(block, measures) * (shift + gain * z + sparse_product(x, slopes).array());
    own = chances_of(log_odds).of_yes;
  });
  return risks;
}

}  // namespace sojourn::egps::detail
