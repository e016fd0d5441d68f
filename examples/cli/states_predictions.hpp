#pragma once
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/egps.hpp>
#include <sojourn/io/biomarkers.hpp>
#include <sojourn/io/csv_writer.hpp>

// What `sojourn states --predictions` writes.
namespace sojourn::cli::states_predictions {

/// For each row, the names of some of its measures, with "; " between them.
class NamesByRow {
 public:
  explicit NamesByRow(Index rows) : lists_(to_size(rows)) {}

  void add(Index row, const std::string& name) {
    std::string& list = lists_[to_size(row)];
    list += (list.empty() ? "" : "; ") + name;
  }
  const std::string& operator[](Index row) const { return lists_[to_size(row)]; }

 private:
  std::vector<std::string> lists_;
};

inline NamesByRow far_measures(const egps::Configuration& configuration,
                               const egps::Samples& samples) {
  NamesByRow names(samples.size());
  for (const egps::FarValues& values : far_outside(configuration, samples))
    for (const Index row : values.rows)
      names.add(row, configuration.measures()[to_size(values.measure)].label());
  return names;
}

inline NamesByRow missing_measures(const egps::Samples& samples) {
  NamesByRow names(samples.size());
  const std::vector<egps::Measure>& measures = samples.measures();
  for (std::size_t j = 0; j < measures.size(); ++j) {
    if (j > 0 && measures[j].name == measures[j - 1].name) continue;  // one column's categories
    for (Index row = 0; row < samples.size(); ++row)
      if (std::isnan(samples.values()(row, to_index(j)))) names.add(row, measures[j].name);
  }
  return names;
}

/// `out_of_fold` holds each row's risk by cross-validation, or is empty.
inline std::string csv_text(const egps::Configuration& configuration, const Biomarkers& table,
                            const egps::MembershipOptions& options, const Vector<>& out_of_fold,
                            std::vector<std::string>& warnings) {
  const egps::Samples& samples = table.samples;
  const Labels names = configuration.names();
  std::vector<std::string> header{"row", "state", "risk"};
  for (const std::string& name : names) header.push_back("p_" + name);
  if (out_of_fold.size() > 0) header.emplace_back("out_of_fold_risk");
  header.insert(header.end(), {"line", "far_outside", "missing", "risk_sd"});

  const Matrix<> weights = membership(configuration, samples, options);
  const Vector<> risks = risk(configuration, samples, options);
  const Vector<> deviations = risk_deviation(configuration, samples, options);
  const NamesByRow far_names = far_measures(configuration, samples);
  const NamesByRow missing_names = missing_measures(samples);
  CsvWriter csv(header);
  for (Index i = 0; const Index state : assign(configuration, samples)) {
    std::vector<CsvField> row{i + 1, state == egps::unassigned ? "" : names[state], risks[i]};
    for (const double weight : weights.row(i)) row.emplace_back(weight);
    if (out_of_fold.size() > 0) row.emplace_back(out_of_fold[i]);
    row.insert(row.end(), {table.lines[to_size(i)], far_names[i], missing_names[i], deviations[i]});
    csv.add(row);
    ++i;
  }

  if (table.lines.back() - table.lines.front() >= samples.size())
    warnings.emplace_back(
        "'row' in the predictions skips empty rows; 'line' is the place in the input");
  const auto without_risk =
      egps::indices_where(samples.size(), [&](Index i) { return std::isnan(risks[i]); });
  if (!without_risk.empty())
    warnings.push_back(table.places(without_risk) +
                       ": there is no risk, since it depends on a missing value and the model file "
                       "is of an earlier version; learn the states again");
  return csv.text();
}

}  // namespace sojourn::cli::states_predictions
