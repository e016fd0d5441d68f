#pragma once
#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/prognosis/model.hpp>

namespace sojourn::detail {

struct AlikePatients {
  std::vector<PatientRow> rows{};  ///< Their weights sum to 1.
  Vector<> squared_weights{};      ///< The sums over the patients who share each row.
};

/// Patients who differ in nothing share one row, and so one solution.
[[nodiscard]] inline AlikePatients join_alike(std::vector<PatientRow> patients) {
  const auto present = [](const PatientRow& row) {
    return std::tuple(row.from, row.elapsed, std::isnan(row.entered) ? -infinity : row.entered);
  };
  const auto is_before = [&](const PatientRow& a, const PatientRow& b) {
    if (present(a) != present(b)) return present(a) < present(b);
    return std::lexicographical_compare(a.x.begin(), a.x.end(), b.x.begin(), b.x.end());
  };
  std::ranges::stable_sort(patients, is_before);
  double total = 0.0;
  for (const PatientRow& row : patients) total += row.weight;
  AlikePatients alike{.squared_weights = Vector<>::Zero(std::ssize(patients))};
  std::vector<PatientRow>& rows = alike.rows;
  for (PatientRow& row : patients) {
    const double weight = std::exchange(row.weight, 0.0) / total;
    if (rows.empty() || is_before(rows.back(), row)) rows.push_back(std::move(row));
    rows.back().weight += weight;
    alike.squared_weights[std::ssize(rows) - 1] += weight * weight;
  }
  alike.squared_weights.conservativeResize(std::ssize(rows));
  return alike;
}

}  // namespace sojourn::detail
