#pragma once
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/io/data_table_options.hpp>
#include <sojourn/io/detail/dates/time_reader.hpp>
#include <sojourn/io/detail/tables/bookkeeping.hpp>
#include <sojourn/io/detail/tables/follow_up.hpp>
#include <sojourn/io/detail/tables/variables.hpp>

namespace sojourn {
namespace detail {

class DataTableReader {
 public:
  DataTableReader(const Csv& csv, DataTableOptions options)
      : csv_(&csv), options_(std::move(options)) {
    DataTableOptions& o = options_;
    if (o.subject.empty() && o.visit.empty() && is_free("id") && is_free("slice")) {
      o.subject = "id";
      o.visit = "slice";
    }
    require(o.measures.empty() || o.ignore.empty(),
            "give the measures or the columns to ignore, not both");
    require(o.time.empty() || !o.event.empty(),
            "--time is when follow-up ended, and needs --event; ",
            "the column that says when each row was seen is --visit");
    require(o.event.empty() || !o.time.empty() || !o.visit.empty(),
            "an event needs a column that says when it came: --time, or else --visit");
    require(!o.event.empty() ||
                (o.censored.empty() && o.exits.empty() && o.time_from == FollowUpOrigin::unstated),
            "codes of events and the origin of follow-up need a column of events");
    require(has_visits() || (o.unit == TimeUnit::unstated && o.date_order == DateOrder::unstated),
            "a unit or an order of dates needs a column of times");
  }

  [[nodiscard]] DataFile read() && {
    const std::vector<Index> columns = node_columns();
    refuse_by_name(columns);
    std::vector<Index> subject_of_row = read_subject_column();
    file_.table.variables = VariableReader(*csv_, columns, options_).read(file_.warnings);
    if (has_visits())
      read_visits(subject_of_row);
    else
      file_.rows = indices_below(csv_->rows());
    const BookkeepingCheck check(file_.table);
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (is_kept(columns[i])) continue;
      const std::string fault = check.fault(file_.table.variables[i]);
      require(fault.empty(), csv_->place(-1, columns[i]), ": the column ", fault,
              "; give it its role, or list it in --ignore, or in --keep if it is a measure");
    }
    if (!options_.folds.empty()) read_folds(subject_of_row);
    return std::move(file_);
  }

 private:
  [[nodiscard]] bool has_visits() const {
    return !options_.visit.empty() || !options_.event.empty();
  }

  [[nodiscard]] bool is_among(Index column, const std::vector<std::string>& names) const {
    return std::ranges::contains(names, column, [&](const auto& n) { return csv_->column(n); });
  }
  [[nodiscard]] bool is_kept(Index column) const {
    return is_among(column, options_.keep) || is_among(column, options_.measures);
  }

  /// Whether there is such a column, of which the options say nothing.
  [[nodiscard]] bool is_free(const std::string& name) const {
    const auto column = csv_->find(name);
    return column && !is_kept(*column) && !is_among(*column, options_.ignore);
  }

  [[nodiscard]] std::vector<Index> node_columns() const {
    const DataTableOptions& o = options_;
    std::vector<bool> is_node(to_size(csv_->columns()), o.measures.empty());
    for (const std::string& name : o.measures) is_node[to_size(csv_->column(name))] = true;
    for (const std::string& name : o.ignore) is_node[to_size(csv_->column(name))] = false;
    std::vector<Index> roles;
    for (const std::string& name : {o.subject, o.visit, o.time, o.event, o.folds}) {
      if (name.empty()) continue;
      const Index column = csv_->column(name);
      require(
          !std::ranges::contains(roles, column) && !is_kept(column) && !is_among(column, o.ignore),
          csv_->place(-1, column), ": the column is given two roles");
      is_node[to_size(roles.emplace_back(column))] = false;
    }
    for (const std::string& name : o.keep)
      require(is_node[to_size(csv_->column(name))], csv_->place(-1, csv_->column(name)),
              ": the column is both kept and left out");
    std::vector<Index> columns = indices_below(csv_->columns());
    std::erase_if(columns, [&](Index column) { return !is_node[to_size(column)]; });
    require(!columns.empty(), csv_->place(-1), ": no column is left to be a node");
    return columns;
  }

  void refuse_by_name(const std::vector<Index>& columns) {
    Labels found;
    for (const Index column : columns) {
      const std::string& name = csv_->name(column);
      const bool is_bookkeeping = is_named_as_bookkeeping(name, has_visits());
      const bool is_weight = name.size() > 1 && ColumnRole::weight().matches(name);
      if (!(is_bookkeeping || is_weight || ColumnRole::censoring().matches(name)) ||
          is_kept(column))
        continue;
      if (is_bookkeeping)
        found.add(name);
      else
        file_.warnings.push_back(
            text(csv_->place(-1, column), ": the column is a node like any other",
                 is_weight ? ", and each row counts once" : "; an outcome in time needs --event"));
    }
    require(found.size() == 0, csv_->place(-1), ": ", found.listed(),
            " may be bookkeeping; give each such column its role (--subject, --visit, --time, ",
            "--event, --folds), or list it in --ignore, or in --keep if it is a measure");
  }

  /// With no column of subjects, visits are all of one subject, and other rows each of their own.
  [[nodiscard]] std::vector<Index> read_subject_column() {
    if (options_.subject.empty())
      return options_.visit.empty() ? indices_below(csv_->rows())
                                    : std::vector<Index>(to_size(csv_->rows()));
    const Index column = csv_->column(options_.subject);
    Categories ids = categories(*csv_, column);
    for (Index row = 0; options_.visit.empty() && row < csv_->rows(); ++row)
      require(ids.codes[to_size(row)] == row, csv_->place(row, column),
              ": the subject has another row; name the column that says when with --visit");
    file_.subjects = std::move(ids.levels);
    return std::move(ids.codes);
  }

  void read_visits(const std::vector<Index>& subject_of_row) {
    std::vector<Index> columns;
    for (const std::string& name : {options_.visit, options_.time})
      if (!name.empty()) columns.push_back(csv_->column(name));
    TimeReader clock(*csv_, columns, options_.unit, options_.date_order);
    require(!clock.dated() || !options_.visit.empty(), csv_->place(-1, columns[0]),
            ": follow-up ends at a date, so name the column of the date of each row with --visit");
    const auto read_times = [&](Index column, Allow allow) {
      std::vector<double> times;
      for (Index row = 0; row < csv_->rows(); ++row) {
        const double time = clock.read(row, column, allow);
        times.push_back(clock.dated() ? clock.between(0, time) : time);
      }
      return times;
    };
    const std::vector<double> visits = options_.visit.empty()
                                           ? std::vector<double>(to_size(csv_->rows()))
                                           : read_times(columns[0], {});
    RowsOfSubjects subjects = in_order(subject_of_row, visits, columns[0]);
    if (!options_.event.empty()) {
      std::vector<double> ends;
      if (!options_.time.empty()) ends = read_times(columns.back(), {.missing = true});
      FollowUpReader follow_up(*csv_, options_, visits, std::move(ends), clock.dated());
      file_.table.outcome = follow_up.read(subjects);
      file_.table.intervals = follow_up.rows_adjoin(subjects);
      if (!file_.table.intervals && are_changes(subjects)) {
        file_.table.intervals = true;
        file_.warnings.push_back(csv_->place(-1) +
                                 ": each of a subject's later rows changes just one value, so a "
                                 "row is taken to hold until the next");
      }
      const auto start = [&](const std::vector<Index>& rows) { return visits[to_size(rows[0])]; };
      if (!clock.dated() &&
          std::ranges::adjacent_find(subjects, std::not_equal_to(), start) != subjects.end())
        file_.warnings.push_back(csv_->place(-1, columns[0]) +
                                 ": subjects begin at different times; risks count from each one's "
                                 "first row, and not from 0 on this clock");
    }
    for (const std::vector<Index>& rows : subjects)
      for (const Index row : rows) {
        file_.rows.push_back(row);
        file_.table.subject.push_back(subject_of_row[to_size(row)]);
        file_.table.time.push_back(visits[to_size(row)]);
      }
    for (dbn::Variable& variable : file_.table.variables) {
      variable.is_numeric() ? take_rows(variable.numbers) : take_rows(variable.codes);
      if (!variable.is_numeric() && !variable.ordered) drop_unused_levels(variable);
    }
  }

  /// Whether a row is written only when a state changes. Taken for visits, such rows would leave
  /// gaps that are far from random.
  [[nodiscard]] bool are_changes(const RowsOfSubjects& subjects) const {
    constexpr std::size_t most_states = 6;
    constexpr double enough = 50, nearly_all = 0.98;
    const std::vector<dbn::Variable>& variables = file_.table.variables;
    std::vector<std::set<double>> reached(variables.size());
    double steps = 0, single = 0;
    for (const std::vector<Index>& rows : subjects)
      for (std::size_t i = 1; i < rows.size(); ++i, ++steps) {
        int changes = 0;
        for (std::size_t j = 0; j < variables.size(); ++j) {
          const double now = variables[j].value(to_size(rows[i]));
          if (!(std::abs(now - variables[j].value(to_size(rows[i - 1]))) > 0)) continue;
          ++changes;
          reached[j].insert(now);
          if (reached[j].size() > most_states) return false;
        }
        single += changes == 1 ? 1 : 0;
      }
    return steps >= enough && single >= nearly_all * steps;
  }

  [[nodiscard]] RowsOfSubjects in_order(const std::vector<Index>& subject_of_row,
                                        const std::vector<double>& visits, Index column) const {
    RowsOfSubjects subjects(to_size(std::ranges::max(subject_of_row) + 1));
    for (Index row = 0; const Index subject : subject_of_row)
      subjects[to_size(subject)].push_back(row++);
    const auto when = [&](Index row) { return visits[to_size(row)]; };
    for (std::vector<Index>& rows : subjects) {
      std::ranges::stable_sort(rows, {}, when);
      if (const auto twin = std::ranges::adjacent_find(rows, {}, when); twin != rows.end())
        refuse(csv_->place(twin[1], column), ": line ", csv_->line(*twin), " has the same time",
               options_.subject.empty() ? "; name the column of subjects with --subject"
                                        : " and subject; make one row of the two");
    }
    return subjects;
  }

  template <class Value>
  void take_rows(std::vector<Value>& values) const {
    std::vector<Value> taken;
    taken.reserve(file_.rows.size());
    for (const Index row : file_.rows) taken.push_back(values[to_size(row)]);
    values = std::move(taken);
  }

  void read_folds(const std::vector<Index>& subject_of_row) {
    const Index column = csv_->column(options_.folds);
    const Categories found = sorted_categories(*csv_, column, 10 * most_folds);
    Covariate folds{.name = csv_->name(column), .levels = found.levels};
    for (const Index code : found.codes)
      folds.values.push_back(code < 0 ? undefined : static_cast<double>(code));
    file_.folds = folds_by(folds, subject_of_row, [&](Index row) { return csv_->place(row); });
  }

  const Csv* csv_;
  DataTableOptions options_;
  DataFile file_;
};

}  // namespace detail

/// A table of cases or visits, for `dbn::learn_network`. Visits are put in order of subject and
/// time. A column that looks like bookkeeping is refused, unless the options say what it is.
[[nodiscard]] inline DataFile read_data_table(const Csv& csv,
                                              const DataTableOptions& options = {}) {
  return detail::DataTableReader(csv, options).read();
}

[[nodiscard]] inline DataFile read_data_table(const std::filesystem::path& path,
                                              const DataTableOptions& options = {}) {
  return read_data_table(read_csv(path, options.csv()), options);
}

}  // namespace sojourn
