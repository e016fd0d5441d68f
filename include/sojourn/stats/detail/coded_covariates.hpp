#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <Eigen/Cholesky>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/detail/standardise.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/stats/histories.hpp>
#include <sojourn/stats/learned_range.hpp>
#include <sojourn/stats/regressors.hpp>

namespace sojourn::detail {

inline constexpr Index most_regressors = 100;

/// The regressors of a cohort, and their standardised values.
struct CodedCovariates {
  std::vector<Regressor> regressors{};
  Matrix<> rows{};               ///< One for each record. A value that is lacking is NaN.
  std::vector<bool> complete{};  ///< Whether a record has every value.
  std::vector<std::string> warnings{};
};

[[nodiscard]] inline Eigen::Map<const Array<>> values_of(const Covariate& covariate) {
  return {covariate.values.data(), std::ssize(covariate.values)};
}

/// A numeric covariate with a level for each of its values, in their order.
[[nodiscard]] inline Covariate as_categories(Covariate covariate) {
  if (covariate.levels.size() > 0) return covariate;
  std::vector<double> seen;
  for (const double value : covariate.values) {
    const auto place = std::ranges::lower_bound(seen, value);
    if (!std::isnan(value) && (place == seen.end() || *place != value)) seen.insert(place, value);
    require<LimitError>(std::ssize(seen) <= most_regressors, "covariate '", covariate.name,
                        "' has over ", most_regressors, " values, too many for categories");
  }
  std::vector<Index> level_of;  // values that differ only by rounding share a level
  level_of.reserve(seen.size());
  for (const double value : seen) level_of.push_back(covariate.levels.add(number_as_level(value)));
  for (double& value : covariate.values)
    if (!std::isnan(value))
      value = static_cast<double>(
          level_of[to_size(std::ranges::lower_bound(seen, value) - seen.begin())]);
  return covariate;
}

/// Makes the regressors of the named covariates.
class CovariateCoder {
 public:
  explicit CovariateCoder(const Histories& histories) : histories_(&histories) {}

  [[nodiscard]] CodedCovariates code(const std::vector<std::string>& names,
                                     const CodingOptions& options) && {
    const Labels known(names);
    const auto check = [&](const std::string& name, const char* use) {
      require(known.find(name).has_value(), "'", name, "' ", use, ", but is not a covariate");
    };
    for (const std::string& name : options.categories) check(name, "is named as categories");
    for (const auto& given : options.reference) check(given.first, "has a reference level");
    for (const std::string& name : names) {
      const Covariate& covariate = histories_->covariate(name);
      if (std::ranges::contains(options.categories, name))
        add_levels(as_categories(covariate), options);
      else if (covariate.levels.size() > 0)
        add_levels(covariate, options);
      else
        add_number(covariate, options);
    }
    for (const auto& [first, second] : options.interactions) {
      check(first, "is in an interaction");
      check(second, "is in an interaction");
      add_products(first, second);
    }
    gather_rows();
    refuse_collinear();
    return std::move(coded_);
  }

 private:
  void add(Regressor regressor, Array<> values) {
    require<LimitError>(std::ssize(columns_) < most_regressors, "with '", regressor.covariate,
                        "' the covariates need over ", most_regressors,
                        " columns, which is the limit; is a number in it mistyped?");
    std::vector<double> at_start;
    for (Index subject = 0; subject < histories_->subjects(); ++subject)
      if (const double x = values[histories_->stays(subject).front().record]; !std::isnan(x))
        at_start.push_back(x);
    require<NoEstimate>(!at_start.empty(), "every subject lacks '", regressor.covariate, "'");
    regressor.mean = Eigen::Map<Vector<>>(at_start.data(), std::ssize(at_start)).mean();
    Vector<> known = values.isNaN().select(regressor.mean, values);
    const Standardisation units = standardise(known);
    require(units.varies[0] || regressor.factors, "covariate '", regressor.covariate,
            "' does not vary, so it has no effect to estimate");
    if (!units.varies[0]) return;  // nobody has both levels
    const bool is_flag = (values == 0 || values == 1 || values.isNaN()).all();
    regressor.scale = is_flag ? 1.0 : units.scale[0];
    coded_.regressors.push_back(std::move(regressor));
    columns_.push_back(std::move(values));
  }

  /// A stray value, such as a code of 99999, would decide the effect alone, so it counts as
  /// lacking.
  void add_number(const Covariate& covariate, const CodingOptions& options) {
    require(!options.reference.contains(covariate.name), "'", covariate.name,
            "' holds numbers, so it has a reference level only if it is named as categories");
    Array<> values = values_of(covariate);
    require(!values.isInf().any(), "covariate '", covariate.name, "' has an infinite value");
    const LearnedRange range = learned_range(values.matrix());
    std::vector<Index> strays;
    for (Index record = 0; record < values.size(); ++record)
      if (range.excludes(values[record])) strays.push_back(record);
    if (!strays.empty())
      coded_.warnings.push_back(text(histories_->source().places(strays), ": '", covariate.name,
                                     "' is far from its other values, which run from ", range.least,
                                     " to ", range.greatest, ", and is taken as missing (",
                                     values[strays[0]], ")"));
    values(strays) = undefined;
    add({.covariate = covariate.name, .name = covariate.name, .range = range}, std::move(values));
  }

  /// Only the levels that someone has count, since a group of a cohort may lack some.
  void add_levels(const Covariate& covariate, const CodingOptions& options) {
    const auto codes = values_of(covariate);
    std::vector<bool> is_seen(to_size(covariate.levels.size()));
    for (const double code : codes)
      if (!std::isnan(code)) is_seen[static_cast<std::size_t>(code)] = true;
    Labels seen;
    for (std::size_t i = 0; const std::string& level : covariate.levels)
      if (is_seen[i++]) seen.add(level);
    require(seen.size() > 1, "covariate '", covariate.name,
            "' does not vary, so it has no effect to estimate");
    const auto given = options.reference.find(covariate.name);
    const Index reference =
        given == options.reference.end() ? 0 : seen.index(given->second, covariate.name);
    for (Index level = 0; level < seen.size(); ++level) {
      if (level == reference) continue;
      const auto code = static_cast<double>(covariate.levels.index(seen[level]));
      add({.covariate = covariate.name,
           .name = text(covariate.name, ": ", seen[level], " vs ", seen[reference]),
           .levels = seen,
           .level = level},
          codes.isNaN().select(codes, (codes == code).cast<double>()));
    }
  }

  void add_products(const std::string& first, const std::string& second) {
    const std::vector<Regressor> mains = coded_.regressors;
    require(first != second || std::ranges::find(mains, first, &Regressor::covariate)->is_numeric(),
            "'", first, "' has levels, so it cannot interact with itself");
    for (std::size_t a = 0; a < mains.size(); ++a)
      for (std::size_t b = 0; b < mains.size(); ++b) {
        if (mains[a].covariate != first || mains[b].covariate != second) continue;
        const std::pair factors(to_index(a), to_index(b));
        const auto of_record = [&](Index i) {
          return product_of(mains, factors, [&](Index k) { return columns_[to_size(k)][i]; });
        };
        add({.covariate = text(first, ":", second),
             .name = a == b && mains[a].is_skewed() ? "log " + first
                                                    : text(mains[a].name, " × ", mains[b].name),
             .factors = factors},
            Array<>::NullaryExpr(columns_[a].size(), of_record));
      }
  }

  void gather_rows() {
    if (columns_.empty()) return;
    coded_.rows.resize(columns_[0].size(), std::ssize(columns_));
    for (Index k = 0; const Regressor& regressor : coded_.regressors) {
      coded_.rows.col(k) =
          (std::exchange(columns_[to_size(k)], {}) - regressor.mean) / regressor.scale;
      ++k;
    }
    const Vector<> sums = coded_.rows * Vector<>::Ones(coded_.rows.cols());
    for (const double sum : sums) coded_.complete.push_back(!std::isnan(sum));
  }

  /// A column is refused if the earlier ones explain all but `unexplained` of its variance. That
  /// allows for rounding, as with one weight in both kilograms and pounds.
  void refuse_collinear() const {
    constexpr double unexplained = 1e-4;
    constexpr double telling_slope = 0.01;
    if (coded_.regressors.size() < 2) return;
    std::vector<Index> records;
    for (Index record = 0; record < coded_.rows.rows(); ++record)
      if (coded_.complete[to_size(record)]) records.push_back(record);
    require<NoEstimate>(!records.empty(), "every stay lacks a covariate");
    Matrix<> x = coded_.rows(records, Eigen::indexing::all);
    standardise(x);
    const Matrix<> correlation = gram(x) / static_cast<double>(x.rows());
    for (Index k = 1; k < x.cols(); ++k) {
      const Vector<> with_earlier = correlation.col(k).head(k);
      const Vector<> slopes = correlation.topLeftCorner(k, k).ldlt().solve(with_earlier);
      if (1 - slopes.dot(with_earlier) > unexplained) continue;
      Labels others;
      for (Index j = 0; j < k; ++j)
        if (std::abs(slopes[j]) > telling_slope) others.add(coded_.regressors[to_size(j)].name);
      refuse("the covariates are collinear: '", coded_.regressors[to_size(k)].name,
             "' follows from ", others.listed(),
             ", so their effects cannot be told apart; leave one out");
    }
  }

  const Histories* histories_;
  CodedCovariates coded_;
  std::vector<Array<>> columns_;  ///< In their own units.
};

[[nodiscard]] inline CodedCovariates code_covariates(const Histories& histories,
                                                     const std::vector<std::string>& names,
                                                     const CodingOptions& options) {
  return CovariateCoder(histories).code(names, options);
}

}  // namespace sojourn::detail
