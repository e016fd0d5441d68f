#pragma once
#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/detail/dates/time_reader.hpp>
#include <sojourn/io/detail/histories/covariates.hpp>
#include <sojourn/io/detail/visits/state_column.hpp>
#include <sojourn/io/detail/visits/visit_columns.hpp>
#include <sojourn/io/unused_columns.hpp>
#include <sojourn/io/visits_options.hpp>
#include <sojourn/stats/visits.hpp>

namespace sojourn::detail {

class VisitsReader {
 public:
  VisitsReader(const Csv& csv, const VisitsFileOptions& options)
      : csv_(&csv),
        options_(&options),
        columns_(csv, options),
        source_{.name = csv.source()},
        states_(csv, columns_.state, options, source_.warnings) {}

  [[nodiscard]] Visits read() && {
    const Categories ids = categories(*csv_, columns_.id, {.case_variants = true});
    TimeReader times(*csv_, {columns_.time}, options_->unit, options_->date_order);
    std::vector<Index> first_rows(to_size(ids.levels.size()), -1);
    std::vector<double> starts(first_rows.size(), infinity);
    std::vector<Visit> visits;
    for (Index row = 0; row < csv_->rows(); ++row) {
      // A table with a column for each visit leaves such rows when it is made long.
      if (states_[row].empty() && is_missing(csv_->cell(row, columns_.time))) continue;
      rows_.push_back(row);
      source_.lines.push_back(static_cast<std::uint32_t>(csv_->line(row)));
      visits.push_back({csv_->cell(row, columns_.id), times.read(row, columns_.time), states_[row],
                        dating(row)});
      const std::size_t subject = to_size(ids.codes[to_size(row)]);
      if (states_[row].empty() || visits.back().time >= starts[subject]) continue;
      starts[subject] = visits.back().time;
      first_rows[subject] = row;
    }
    std::erase(first_rows, -1);
    require(!first_rows.empty(), csv_->place(-1, columns_.state), ": no row has a state");
    for (std::size_t k = 0; times.dated() && k < visits.size(); ++k) {
      const double start = starts[to_size(ids.codes[to_size(rows_[k])])];
      const double origin = start < infinity ? start : 0.0;
      visits[k].time = times.between(origin, visits[k].time);
      visits[k].origin = times.between(0.0, origin);
    }
    std::vector<Covariate> covariates = read_covariates();
    return Visits(visits, std::move(covariates), states_.meanings(first_rows), std::move(source_));
  }

 private:
  [[nodiscard]] Dating dating(Index row) const {
    if (!columns_.dating) return Dating::visit;
    const std::string word = lower_case(state_in_cell(csv_->cell(row, *columns_.dating)));
    if (word == "visit" || word == "1" || is_missing(csv_->cell(row, *columns_.dating)))
      return Dating::visit;
    if (word == "move" || word == "2") return Dating::move;
    if (word == "entry" || word == "3") return Dating::entry;
    refuse(csv_->place(row, *columns_.dating), ": ", in_quotes(word),
           " is none of 'visit', 'move' and 'entry', nor msm's 1, 2 or 3");
  }

  [[nodiscard]] std::vector<Covariate> read_covariates() {
    std::vector<Index> used = columns_.used;
    std::vector<CovariateReader> readers;
    for (const std::string& name : options_->covariates.value_or(std::vector<std::string>()))
      readers.emplace_back(*csv_, used.emplace_back(csv_->column(name)), name, no_repeats_);
    for (Index column = 0; !options_->covariates && column < csv_->columns(); ++column)
      if (!std::ranges::contains(used, column))
        readers.emplace_back(*csv_, column, csv_->name(column), no_repeats_);
    warn_of_unused(*csv_, used, ColumnRole::weight(),
                   "name it with --weight-column; for now every subject counts once",
                   source_.warnings);
    warn_of_unused(*csv_, used, ColumnRole::censoring(),
                   "give each death, and each last day known alive, a row of its own",
                   source_.warnings);
    std::vector<Covariate> covariates = read_side_by_side(
        std::move(readers), csv_->rows(), options_->covariates ? nullptr : &source_.warnings);
    for (Covariate& covariate : covariates) {
      for (std::size_t k = 0; k < rows_.size(); ++k)
        covariate.values[k] = covariate.values[to_size(rows_[k])];
      covariate.values.resize(rows_.size());
    }
    return covariates;
  }

  const Csv* csv_;
  const VisitsFileOptions* options_;
  VisitColumns columns_;
  RecordSource source_;
  VisitStateColumn states_;
  std::vector<Index> rows_;  // those that are kept
  std::vector<char> no_repeats_;
};

}  // namespace sojourn::detail
