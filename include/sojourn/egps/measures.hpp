#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::egps {

/// The learner treats the roles alike. Regressions test the measures of each role together.
enum class Role : std::uint8_t { geno, pheno, enviro };

/// ln(x + shift), where a value below `floor` counts as `floor`, so that every value has a
/// logarithm.
struct LogScale {
  double shift = 0.0;
  double floor = 0.0;

  [[nodiscard]] double operator()(double x) const { return std::log(std::max(x, floor) + shift); }

  friend bool operator==(const LogScale&, const LogScale&) = default;
};

/// A column of numbers, or one category of a column of text, coded 0 or 1.
struct Measure {
  std::string name{};
  Role role = Role::pheno;
  std::string category{};                 ///< The text that is coded 1; empty for numbers.
  std::vector<std::string> categories{};  ///< Every text that the column holds.
  /// How the faces and the trend of a configuration take it; by default, as it is. The learner sets
  /// this. Tables always hold a measure in its own units.
  LogScale log{};

  [[nodiscard]] std::string label() const {
    return category.empty() ? name : name + "=" + category;
  }

  [[nodiscard]] bool is_logarithmic() const { return log != LogScale{}; }

  /// What faces and the trend weigh in place of a value, and the reverse.
  [[nodiscard]] double on_scale(double x) const { return is_logarithmic() ? log(x) : x; }
  [[nodiscard]] double in_units(double scaled) const {
    return is_logarithmic() ? std::exp(scaled) - log.shift : scaled;
  }

  friend bool operator==(const Measure&, const Measure&) = default;
};

[[nodiscard]] inline Labels labels(const std::vector<Measure>& measures) {
  Labels names;
  for (const Measure& measure : measures) {
    const Index next = names.size();
    require(names.add(measure.label()) == next, "the measure '", measure.label(),
            "' appears twice");
  }
  return names;
}

/// Whether two lists code the same columns in the same order, whatever their roles and scales.
[[nodiscard]] inline bool same_columns(const std::vector<Measure>& a,
                                       const std::vector<Measure>& b) {
  return std::ranges::equal(a, b, [](const Measure& x, const Measure& y) {
    return x.name == y.name && x.category == y.category && x.categories == y.categories;
  });
}

inline constexpr Index most_measures = 200'000;
inline constexpr Index most_values = 500'000'000;

inline void require_within_limits(Index rows, Index measures) {
  require<LimitError>(measures <= most_measures, "there are ", measures, " measures; the limit is ",
                      most_measures);
  require<LimitError>(rows * measures <= most_values, rows, " rows of ", measures,
                      " measures pass the limit of ", most_values, " values");
}

/// A matrix that knows the measure in each of its columns, so that states can match them by name.
class NamedValues : public Matrix<> {
 public:
  NamedValues(std::vector<Measure> measures, sojourn::Matrix<> values)
      : sojourn::Matrix<>(std::move(values)), measures_(std::move(measures)) {
    require(!measures_.empty(), "there is no measure");
    require_within_limits(rows(), cols());
    require(labels(measures_).size() == cols(), measures_.size(),
            " measures are named, but the values have ", cols(), " columns");
  }

  [[nodiscard]] const std::vector<Measure>& measures() const { return measures_; }

 private:
  std::vector<Measure> measures_;
};

}  // namespace sojourn::egps
