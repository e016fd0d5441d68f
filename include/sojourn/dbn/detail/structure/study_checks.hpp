#pragma once
#include <algorithm>
#include <cmath>
#include <string>

#include <sojourn/dbn/data_table.hpp>
#include <sojourn/dbn/detail/structure/counting.hpp>
#include <sojourn/dbn/detail/structure/slicing.hpp>
#include <sojourn/dbn/structure_options.hpp>

// What a table and the options must be, before a network is learned from them.
namespace sojourn::dbn::detail {

inline void check_variable(const Variable& variable, std::size_t rows) {
  const std::string& name = variable.name;
  require(variable.size() == rows, "'", name, "' has ", variable.size(), " rows, not ", rows);
  const Index levels = variable.levels.size();
  require<LimitError>(levels <= Variable::most_levels, "'", name, "' has more than ",
                      Variable::most_levels, " categories");
  Code highest = 0;  // counted from 1, so that a missing code wraps round to 0
  for (const Code code : variable.codes) highest = std::max(highest, static_cast<Code>(code + 1));
  require(highest <= levels, "'", name, "' has a code that is none of its levels");
  require(std::ranges::none_of(variable.numbers, [](double x) { return std::isinf(x); }), "'", name,
          "' has an infinite value");
  require(
      highest > 0 || std::ranges::any_of(variable.numbers, [](double x) { return !std::isnan(x); }),
      "'", name, "' has no value at all");
}

/// Checks a table, and returns the names of its variables.
[[nodiscard]] inline Labels checked_names(const DataTable& table) {
  constexpr std::size_t most_variables = 1000;
  const std::size_t measures = table.variables.size();
  require(table.rows() > 0, "the table has no rows or no variables");
  require<LimitError>(measures <= most_variables && measures * table.rows() <= most_entries,
                      "learning is limited to ", most_variables, " variables and ", most_entries,
                      " cells");
  Labels names;
  for (const Variable& variable : table.variables) {
    require(!names.find(variable.name), "two variables are called '", variable.name, "'");
    names.add(variable.name);
    check_variable(variable, table.rows());
  }
  const std::size_t visits = table.has_visits() ? table.rows() : 0;
  require(table.subject.size() == visits && table.time.size() == visits,
          "each row needs a subject and a time, or none may have either");
  require(table.outcome || !table.intervals, "intervals need an outcome, which ends the last");
  if (const auto& outcome = table.outcome) {
    require(table.has_visits(), "an outcome needs subjects and times");
    require(!names.find(outcome->name), "the outcome and a variable are both called '",
            outcome->name, "'");
    require(!outcome->exits.find("none"), "an exit cannot be called 'none'");
    if (std::ranges::all_of(outcome->exit, [](Index e) { return e == Outcome::censored; }))
      throw NoEstimate("no subject reaches the outcome");
  }
  return names;
}

inline void check_options(const StructureOptions& options, const DataTable& table,
                          const Labels& names) {
  require(table.has_visits() || !options.slice_length,
          "a length of slice needs subjects and times");
  require(table.has_visits() || !options.steady, "cases have no slices to keep steady");
  require(options.bins >= 2 && options.bins <= Variable::most_levels,
          "the number of bins must be from 2 to ", Variable::most_levels, ", not ", options.bins);
  require(options.sample_size > 0 && options.sample_size < infinity,
          "the equivalent sample size must be positive and finite");
  if (!options.target.empty()) static_cast<void>(names.index(options.target, "node"));
  require(options.earliest_time > 0, "the earliest time must be positive");
  require(options.prior > 0 && options.prior < infinity, "the prior must be positive and finite");
  for (const auto& [name, cuts] : options.cuts) {
    require(table.variables[to_size(names.index(name, "variable"))].is_numeric(), "'", name,
            "' holds categories, so it cannot be cut");
    require(!cuts.empty() && Bins{cuts}.is_valid() && std::ssize(cuts) < Variable::most_levels,
            "the cuts of '", name, "' must be finite and ascend, and be fewer than ",
            Variable::most_levels);
  }
}

}  // namespace sojourn::dbn::detail
