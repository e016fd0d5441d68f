#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>

// Background mortality. A hazard b(t) that is added to every living state multiplies the occupation
// of those states, and the flow along every move, by exp(-B(t)). So no model needs to know of it.
namespace sojourn {

struct LifeTableRow {
  double age = 0.0;     ///< In years. The row holds until the next age, and the last for ever.
  double hazard = 0.0;  ///< Per year.
  std::string sex{};    ///< Empty in a table that has none.
};

/// A population's hazard of death by age, and perhaps by sex.
class LifeTable {
 public:
  LifeTable() = default;
  explicit LifeTable(const std::vector<LifeTableRow>& rows) {
    for (const LifeTableRow& row : rows) add(row);
  }

  /// Rows may come in any order.
  void add(const LifeTableRow& row) {
    require(row.age >= 0 && row.age <= oldest, "a life table's ages are in years, from 0 to ",
            oldest, ", not ", row.age);
    require(row.hazard >= 0 && row.hazard <= steepest,
            "a life table's hazards are for one person and one year, from 0 to ", steepest,
            ", not ", row.hazard);
    const std::size_t sex = to_size(sexes_.add(row.sex));
    hazards_.resize(to_size(sexes_.size()));
    require(hazards_[sex].emplace(row.age, row.hazard).second, "the life table has the age ",
            row.age, " twice", row.sex.empty() ? "" : " for '" + row.sex + "'");
  }

  [[nodiscard]] bool has_sexes() const { return sexes_.size() > 1; }

  /// The hazard from each age on. A table with one sex or none needs no `sex`.
  [[nodiscard]] const std::map<double, double>& hazards(std::string_view sex = {}) const {
    require(sexes_.size() > 0, "the life table is empty");
    require(!sex.empty() || !has_sexes(), "the life table has the sexes ", sexes_.listed(),
            "; say which is meant (sex)");
    require(sex.empty() || !sexes_.find(""), "the life table is not by sex, so it has no '", sex,
            "'");
    return hazards_[sex.empty() ? 0 : to_size(sexes_.index(sex, "sex"))];
  }

  static constexpr double oldest = 150;

 private:
  static constexpr double steepest = 20;  // beyond it, the deaths are likely per 1,000 or 100,000

  Labels sexes_;
  std::vector<std::map<double, double>> hazards_;
};

/// A life table, and whom it is read for.
struct Mortality {
  LifeTable table{};
  double age = undefined;  ///< At present, in years.
  std::string sex{};
  /// In place of those, covariates of a fit: the age in years as a history began, or at the
  /// present in a panel model, and the sex.
  std::string age_covariate{}, sex_covariate{};
  double begins = 0.0;  ///< It is added from this time on, in the model's unit.
};

/// One person's background hazard, in the model's unit of time and from the present.
class BackgroundHazard {
 public:
  /// None.
  BackgroundHazard() = default;

  /// `time_unit` is the model's, in years.
  BackgroundHazard(const Mortality& mortality, double age, std::string_view sex, double time_unit) {
    require(!std::isnan(age), "a life table needs the patient's age (age)");
    const std::map<double, double>& rows = mortality.table.hazards(sex);
    require(age >= rows.begin()->first && age <= LifeTable::oldest,
            "the age must be in years, from ", rows.begin()->first,
            ", where the life table begins, to ", LifeTable::oldest, ", not ", age);
    require(mortality.begins >= 0 && mortality.begins < infinity,
            "a life table cannot begin at the time ", mortality.begins);
    for (auto row = std::prev(rows.upper_bound(age + mortality.begins * time_unit));
         row != rows.end(); ++row) {
      const double edge = std::max((row->first - age) / time_unit, mortality.begins);
      if (edge > edges_.back()) {
        sums_.push_back(cumulative(edge));
        edges_.push_back(edge);
        hazards_.push_back(0.0);
      }
      hazards_.back() = row->second * time_unit;
    }
  }

  /// The times, from 0, between which it is constant.
  [[nodiscard]] const std::vector<double>& edges() const { return edges_; }
  /// b(t), just after t.
  [[nodiscard]] double at(double t) const { return hazards_[piece(t)]; }
  /// B(t), for a finite t.
  [[nodiscard]] double cumulative(double t) const {
    const std::size_t k = piece(t);
    return sums_[k] + hazards_[k] * (t - edges_[k]);
  }

  /// When force t + B(t) reaches a positive level; infinite if it never does.
  [[nodiscard]] double time_of(double level, double force) const {
    std::size_t k = 0;
    while (k + 1 < edges_.size() && sums_[k + 1] + force * edges_[k + 1] < level) ++k;
    return edges_[k] + (level - sums_[k] - force * edges_[k]) / (force + hazards_[k]);
  }

 private:
  [[nodiscard]] std::size_t piece(double t) const {
    return to_size(std::ranges::upper_bound(edges_, t) - edges_.begin() - 1);
  }

  std::vector<double> edges_{0.0}, hazards_{0.0}, sums_{0.0};
};

}  // namespace sojourn
