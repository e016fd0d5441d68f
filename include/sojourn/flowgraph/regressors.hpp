#pragma once
#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn {

/// A patient's covariates: numbers, or the names of levels. One left out takes the cohort's mean.
using Patient = std::map<std::string, std::variant<double, std::string>>;

/// One column of a regression: a numeric covariate,
/// or one level of a categorical one against its first.
struct Regressor {
  std::string covariate{};
  Labels levels{};
  Index level = 0;
  double mean = 0.0;  ///< Over the subjects, at their start.
  double least = infinity;
  double greatest = -infinity;

  [[nodiscard]] std::string name() const {
    return levels.size() == 0 ? covariate : text(covariate, ": ", levels[level], " vs ", levels[0]);
  }

  /// From a value as `Covariate` stores it.
  [[nodiscard]] double coded(double value) const {
    if (levels.size() == 0 || std::isnan(value)) return value;
    return value == static_cast<double>(level) ? 1.0 : 0.0;
  }

  [[nodiscard]] double of(const Patient& patient) const {
    const auto given = patient.find(covariate);
    if (given == patient.end()) return mean;
    const double* number = std::get_if<double>(&given->second);
    if (levels.size() > 0) {
      require(number == nullptr, "'", covariate, "' must be one of ", levels.listed());
      return coded(
          static_cast<double>(levels.index(std::get<std::string>(given->second), covariate)));
    }
    require(number != nullptr && std::isfinite(*number), "'", covariate, "' must be a number");
    return *number;
  }
};

namespace detail {

[[nodiscard]] inline std::vector<Regressor> regressors_of(const Histories& histories,
                                                          const std::vector<std::string>& names) {
  constexpr Index most = 100;
  std::vector<Regressor> regressors;
  for (const std::string& name : Labels(names)) {
    const Covariate& covariate = histories.covariate(name);
    const Index columns = std::max<Index>(1, covariate.levels.size() - 1);
    require<LimitError>(std::ssize(regressors) + columns <= most, "covariate '", name, "' needs ",
                        columns, " columns, and a fit takes at most ", most,
                        "; is a number in it mistyped?");
    for (Index level = 1; level <= columns; ++level) {
      Regressor regressor{name, covariate.levels, level};
      double count = 0.0;
      for (Index subject = 0; subject < histories.subjects(); ++subject) {
        const double value =
            regressor.coded(covariate.values[to_size(histories.stays(subject).front().record)]);
        if (!std::isnan(value)) regressor.mean += (value - regressor.mean) / ++count;
      }
      for (const double value : covariate.values) {
        require(!std::isinf(value), "covariate '", name, "' has an infinite value");
        regressor.least = std::fmin(regressor.least, value);
        regressor.greatest = std::fmax(regressor.greatest, value);
      }
      require(regressor.least < regressor.greatest, "covariate '", name,
              "' does not vary, so it has no effect to estimate");
      regressors.push_back(std::move(regressor));
    }
  }
  return regressors;
}

/// Each regressor's mean, and then a place for the entry time.
[[nodiscard]] inline Vector<> typical_patient(const std::vector<Regressor>& regressors) {
  Vector<> x = Vector<>::Zero(std::ssize(regressors) + 1);
  for (Index k = 0; const Regressor& regressor : regressors) x(k++) = regressor.mean;
  return x;
}

/// The same with the patient's own values.
[[nodiscard]] inline Vector<> coded_patient(const std::vector<Regressor>& regressors,
                                            const Patient& patient) {
  Labels known;
  Vector<> x = typical_patient(regressors);
  for (Index k = 0; const Regressor& regressor : regressors) {
    known.add(regressor.covariate);
    x(k++) = regressor.of(patient);
  }
  for (const auto& given : patient)
    require(known.find(given.first).has_value(), "the fit has no covariate '", given.first, "'",
            known.size() > 0 ? "; it has " + known.listed() : "");
  return x;
}

}  // namespace detail
}  // namespace sojourn
