#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/regressors.hpp>
#include <sojourn/stats/detail/scatter.hpp>
#include <sojourn/stats/stays.hpp>

namespace sojourn::detail {

/// When the stays in one state began.
struct EntryTimes {
  double typical = 0.0;  ///< The median.
  double unit = 1.0;     ///< The median of the positive ones.

  /// An entry time as a covariate: linear at first, and logarithmic for late entries.
  [[nodiscard]] double coded(double entry) const { return std::log2(1 + entry / unit); }
};

[[nodiscard]] inline EntryTimes entry_times(const StateStays& stays) {
  std::vector<double> entries(stays.stays.size());
  for (std::size_t i = 0; i < entries.size(); ++i) entries[i] = stays.stays[i]->began();
  if (entries.empty()) return {};
  std::sort(entries.begin(), entries.end());
  const auto positive = std::upper_bound(entries.begin(), entries.end(), 0.0);
  return {.typical = entries[entries.size() / 2],
          .unit = positive == entries.end() ? 1.0 : positive[(entries.end() - positive) / 2]};
}

/// The regressors of the stays in one state, and last the time of entry.
struct StayCovariates {
  Matrix<> rows{};  ///< Standardised, one for each stay. Empty if there is no effect to estimate.
  Standardisation scales{};
  EntryTimes entries{};
  std::vector<std::string> names{};  ///< Empty for a column that is the same in all these stays.
  std::vector<bool> is_complete{};
};

/// Gives each row that has a missing value those of a complete row. Such a stay gets no weight, so
/// it only has to keep the sums finite.
inline void fill_gaps(StayCovariates& covariates, const std::string& state) {
  Matrix<>& rows = covariates.rows;
  covariates.is_complete = std::vector<bool>(to_size(rows.rows()), true);
  for (Index k = 0; k < rows.cols(); ++k)
    for (Index i = 0; i < rows.rows(); ++i)
      if (std::isnan(rows(i, k))) covariates.is_complete[to_size(i)] = false;
  Index donor = 0;
  while (donor < rows.rows() && !covariates.is_complete[to_size(donor)]) ++donor;
  require<NoEstimate>(donor < rows.rows(), "every stay in '", state, "' lacks a covariate");
  for (Index k = 0; k < rows.cols(); ++k)
    for (Index i = 0; i < rows.rows(); ++i)
      if (!covariates.is_complete[to_size(i)]) rows(i, k) = rows(donor, k);
}

/// Without an entry effect, the last column is 0.
[[nodiscard]] inline StayCovariates covariates_of(const Histories& histories,
                                                  const std::string& state, const StateStays& stays,
                                                  const std::vector<Regressor>& regressors,
                                                  bool entry_effect) {
  StayCovariates covariates{.rows = Matrix<>(stays.sample.size(), std::ssize(regressors) + 1)};
  if (entry_effect) covariates.entries = entry_times(stays);
  Matrix<>& rows = covariates.rows;
  for (Index k = 0; const Regressor& regressor : regressors) {
    const std::vector<double>& values = histories.covariate(regressor.covariate).values;
    for (Index i = 0; const Stay* stay : stays.stays)
      rows(i++, k) = regressor.coded(values[to_size(stay->record)]);
    covariates.names.push_back(regressor.name());
    ++k;
  }
  for (Index i = 0; const Stay* stay : stays.stays)
    rows(i++, rows.cols() - 1) = entry_effect ? covariates.entries.coded(stay->began()) : 0.0;
  covariates.names.emplace_back("entry time");

  fill_gaps(covariates, state);
  covariates.scales = standardise(rows);
  for (Index k = 0; k < rows.cols(); ++k)
    if (std::all_of(&rows(0, k), &rows(0, k) + rows.rows(), [](double x) { return x == 0; }))
      covariates.names[to_size(k)].clear();
  if (regressors.empty() && covariates.names.back().empty()) rows.resize(0, 0);
  return covariates;
}

/// The stays, when subject i counts `copies[i]` times, or once if there are none. A stay that lacks
/// a covariate has no weight.
[[nodiscard]] inline Sample reweighted(const StateStays& stays, const StayCovariates& covariates,
                                       std::span<const double> copies = {}) {
  std::vector<Observation> observations(stays.sample.begin(), stays.sample.end());
  for (std::size_t i = 0; i < observations.size(); ++i) {
    if (!copies.empty()) observations[i].weight = copies[to_size(stays.subjects[i])];
    if (!covariates.is_complete.empty() && !covariates.is_complete[i]) observations[i].weight = 0;
  }
  return Sample(std::move(observations));
}

}  // namespace sojourn::detail
