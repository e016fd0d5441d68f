#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/covariate.hpp>
#include <sojourn/stats/learned_range.hpp>

// How covariates become the columns of a regression.
namespace sojourn {

/// A patient's covariates: numbers, or the names of levels. One left out takes the cohort's mean.
using Patient = std::map<std::string, std::variant<double, std::string>>;

struct CodingOptions {
  std::vector<std::string> categories{};           ///< Covariates whose numbers name levels.
  std::map<std::string, std::string> reference{};  ///< A covariate's level; by default its first.
  std::vector<std::pair<std::string, std::string>> interactions{};
};

/// One column of a regression: a numeric covariate, one level of a categorical one against its
/// reference, or the product of two earlier columns. A number's product with itself is its `bend`.
struct Regressor {
  std::string covariate{};  ///< "a:b" for a product.
  std::string name{};       ///< Such as "age", or "arm: treated vs control".
  Labels levels{};          ///< Empty unless the covariate is categorical.
  Index level = 0;
  std::optional<std::pair<Index, Index>> factors{};  ///< Of a product.
  LearnedRange range{};
  double mean = 0.0;   ///< Over the subjects, at their start.
  double scale = 1.0;  ///< A number's standard deviation.

  [[nodiscard]] bool is_numeric() const { return levels.size() == 0 && !factors; }

  [[nodiscard]] double in_own_units(double standardised) const {
    return mean + scale * standardised;
  }

  /// What a value contributes to a product. A number counts from its mean, so that the other
  /// factor's own effect is that at the mean.
  [[nodiscard]] double as_factor(double value) const { return is_numeric() ? value - mean : value; }

  [[nodiscard]] bool is_skewed() const { return range.greatest - mean > 4 * (mean - range.least); }

  /// A number's square, about its mean. That would not follow an effect through a long upper tail,
  /// so a skewed number has its logarithm, from a little below its least value.
  [[nodiscard]] double bend(double value) const {
    if (!is_skewed()) return (value - mean) * (value - mean);
    return std::log(std::max(value - range.least, 0.0) + (mean - range.least) / 10);
  }

  /// A patient's value, unless this is a product.
  [[nodiscard]] double of(const Patient& patient) const {
    const auto given = patient.find(covariate);
    if (given == patient.end()) return mean;
    const double* number = std::get_if<double>(&given->second);
    if (levels.size() > 0) {
      const std::string word = number != nullptr ? detail::number_as_level(*number)
                                                 : std::get<std::string>(given->second);
      return levels.index(word, covariate) == level ? 1.0 : 0.0;
    }
    require(number != nullptr && std::isfinite(*number), "'", covariate, "' must be a number");
    return *number;
  }
};

/// The value of a product, where regressor k has value_of(k) in its own units.
template <std::invocable<Index> ValueOf>
[[nodiscard]] double product_of(const std::vector<Regressor>& regressors,
                                std::pair<Index, Index> factors, const ValueOf& value_of) {
  const auto [j, k] = factors;
  const Regressor &a = regressors[to_size(j)], &b = regressors[to_size(k)];
  return j == k ? a.bend(value_of(j)) : a.as_factor(value_of(j)) * b.as_factor(value_of(k));
}

/// The covariates that the regressors are made of.
[[nodiscard]] inline Labels covariates_of(const std::vector<Regressor>& regressors) {
  Labels names;
  for (const Regressor& regressor : regressors)
    if (!regressor.factors) names.add(regressor.covariate);
  return names;
}

/// The patient's (value - mean) / scale in each column.
[[nodiscard]] inline Vector<> standardised(const std::vector<Regressor>& regressors,
                                           const Patient& patient) {
  const Labels known = covariates_of(regressors);
  for (const auto& given : patient)
    require(known.find(given.first).has_value(), "the fit has no covariate '", given.first, "'",
            known.size() > 0 ? "; it has " + known.listed() : "");
  Vector<> x(std::ssize(regressors));
  const auto value_of = [&](Index k) { return regressors[to_size(k)].of(patient); };
  for (Index k = 0; const Regressor& regressor : regressors) {
    const auto& factors = regressor.factors;
    const double value =
        factors ? product_of(regressors, *factors, value_of) : regressor.of(patient);
    x[k++] = (value - regressor.mean) / regressor.scale;
  }
  return x;
}

}  // namespace sojourn
