#pragma once
#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/detail/column_kind.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn::detail {

/// Reads one column as a covariate: first `survey` all its rows, and then `read` them.
class CovariateReader {
 public:
  /// Rows that are `repeats` have no value.
  CovariateReader(const Csv& csv, Index column, std::string name, std::span<const char> repeats)
      : csv_(&csv),
        column_(column),
        repeats_(repeats),
        census_(csv, column),
        levels_(csv, {.missing = true}),
        covariate_{.name = std::move(name)} {
    covariate_.values.reserve(to_size(csv.rows()));
  }

  void survey(Index first, Index end) { census_.count(first, end); }

  void read(Index first, Index end) {
    const bool numeric = census_.is_numeric();
    for (Index row = first; row < end; ++row)
      covariate_.values.push_back(!repeats_.empty() && repeats_[to_size(row)] != 0 ? undefined
                                  : numeric ? csv_->number(row, column_, {.missing = true})
                                            : level(row));
  }

  /// Levels are in alphabetical order, so that they do not depend on the order of the rows.
  [[nodiscard]] Covariate finish() && {
    std::vector<std::string> names = levels_.names().names();
    std::ranges::sort(names);
    covariate_.levels = Labels(names);
    std::vector<double> sorted;  // for each level, in the order met
    for (const std::string& name : levels_.names())
      sorted.push_back(static_cast<double>(covariate_.levels.index(name)));
    if (!sorted.empty())
      for (double& value : covariate_.values)
        if (value >= 0) value = sorted[static_cast<std::size_t>(value)];
    return std::move(covariate_);
  }

 private:
  static constexpr Index most_levels = 1000;

  [[nodiscard]] double level(Index row) {
    const Index code = levels_.read(row, column_);
    if (code >= most_levels)
      refuse<LimitError>(csv_->place(row, column_), ": a covariate may have at most ", most_levels,
                         " levels");
    return code == NameReader::missing ? undefined : static_cast<double>(code);
  }

  const Csv* csv_;
  Index column_;
  std::span<const char> repeats_;
  ColumnCensus census_;
  NameReader levels_;
  Covariate covariate_;
};

/// Runs the readers side by side, a block of rows at a time, so that each block is fetched from
/// memory once. Given `warnings`, a faulty column is named there and dropped; otherwise it is
/// refused.
[[nodiscard]] inline std::vector<Covariate> read_side_by_side(std::vector<CovariateReader> readers,
                                                              Index rows,
                                                              std::vector<std::string>* warnings) {
  constexpr Index block = 256;
  for (Index first = 0; first < rows; first += block)
    for (CovariateReader& reader : readers) reader.survey(first, std::min(first + block, rows));
  for (Index first = 0; first < rows; first += block)
    for (auto reader = readers.begin(); reader != readers.end();) try {
        reader->read(first, std::min(first + block, rows));
        ++reader;
      } catch (const InputError& error) {
        if (warnings == nullptr) throw;
        warnings->push_back(text(error.what(), "; the column is not kept as a covariate"));
        reader = readers.erase(reader);
      }
  std::vector<Covariate> covariates;
  covariates.reserve(readers.size());
  for (CovariateReader& reader : readers) covariates.push_back(std::move(reader).finish());
  return covariates;
}

}  // namespace sojourn::detail
