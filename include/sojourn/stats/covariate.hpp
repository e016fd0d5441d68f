#pragma once
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

/// A measure with one value for each record: numbers, or indices into `levels`.
struct Covariate {
  std::string name{};
  std::vector<double> values{};  ///< `undefined` where missing.
  Labels levels{};               ///< Empty for a numeric measure.
};

namespace detail {

/// A whole number keeps all its digits, since it may be a long code.
[[nodiscard]] inline std::string number_as_level(double value) {
  const bool is_whole = std::abs(value) < 1e18 && value == std::floor(value);
  return is_whole ? std::to_string(static_cast<long long>(value)) : text(value);
}

/// It must have a value for each of so many `rows`, which are called "records" or "visits".
inline void check_covariate(const Covariate& covariate, std::size_t rows, std::string_view noun) {
  require(covariate.values.size() == rows, "covariate '", covariate.name, "' has ",
          covariate.values.size(), " values for ", rows, " ", noun);
  const auto levels = static_cast<double>(covariate.levels.size());
  for (std::size_t row = 0; levels > 0 && row < rows; ++row)
    if (const double code = covariate.values[row];
        !std::isnan(code) && (code < 0 || code >= levels || code != std::floor(code)))
      refuse("covariate '", covariate.name, "' has ", code, " at index ", row,
             ", but its levels are numbered from 0 to ", levels - 1);
}

[[nodiscard]] inline const Covariate& covariate_named(const std::vector<Covariate>& covariates,
                                                      std::string_view name) {
  Labels names;
  for (const Covariate& covariate : covariates) {
    if (covariate.name == name) return covariate;
    names.add(covariate.name);
  }
  refuse("there is no covariate '", name, "'",
         names.size() > 0 ? "; the choices are " + names.listed() : "");
}

}  // namespace detail

}  // namespace sojourn
