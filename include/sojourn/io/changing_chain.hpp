#pragma once
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/markov/changing_chain.hpp>

namespace sojourn {

struct ChangingChainOptions {
  /// For a file by age: the cohort's age at the start, and the length of a step, in years.
  double age = undefined;
  double step_length = 1.0;
};

namespace detail {

/// Probabilities by (from, to), with the row of the file that gave each.
using PeriodCells = std::map<std::pair<Index, Index>, std::pair<double, Index>>;

/// The cells that each step or age gives.
[[nodiscard]] inline std::map<double, PeriodCells> read_period_cells(const Csv& csv, Index key,
                                                                     Labels& states) {
  const char* layout = "a changing chain has the columns step or age, from, to and probability";
  const Index from = csv.column("from", layout), to = csv.column("to", layout),
              chance = csv.column("probability", layout);
  for (Index j = 0; j < csv.columns(); ++j)
    require(j == key || j == from || j == to || j == chance, csv.place(-1, j),
            ": the column has no meaning here; ", layout);
  NameReader names(csv);
  std::map<double, PeriodCells> periods;
  for (Index row = 0; row < csv.rows(); ++row) {
    const std::pair cell{names.read(row, from), names.read(row, to)};
    const double p = csv.number(row, chance);
    require(p >= 0 && p <= 1, csv.place(row, chance), ": ", p, " is not a probability");
    const auto [first, is_new] = periods[csv.number(row, key)].try_emplace(cell, p, row);
    require(is_new, csv.place(row), ": line ", csv.line(first->second.second),
            " gives this move at this ", csv.name(key), " too");
  }
  states = std::move(names).names();
  return periods;
}

/// A state that has no cell of its own stays with the chance that its moves leave.
[[nodiscard]] inline Chain<> period_chain(const Csv& csv, const Labels& states,
                                          const PeriodCells& cells) {
  std::vector<Eigen::Triplet<double, Index>> entries;
  std::vector<double> staying(to_size(states.size()), 1.0);
  std::vector<Index> rows(staying.size());
  for (const auto& [cell, given] : cells) {
    entries.emplace_back(cell.first, cell.second, given.first);
    staying[to_size(cell.first)] -= given.first;
    rows[to_size(cell.first)] = std::max(rows[to_size(cell.first)], given.second);
  }
  for (Index i = 0; i < states.size(); ++i)
    if (!cells.contains({i, i})) entries.emplace_back(i, i, std::max(staying[to_size(i)], 0.0));
  SparseRows<> matrix(states.size(), states.size());
  matrix.setFromTriplets(entries.begin(), entries.end());
  return {states, matrix, {.place = [&](Index i) { return csv.place(rows[to_size(i)]); }}};
}

}  // namespace detail

/// Whether the file is by age, and so needs the cohort's.
[[nodiscard]] inline bool is_by_age(const Csv& csv) { return !csv.find("step") && csv.find("age"); }

/// `step,from,to,probability`, or `age` in place of `step`. A probability holds from then until
/// that move is given again. The chance of staying may be left out.
[[nodiscard]] inline ChangingChain read_changing_chain(const Csv& csv,
                                                       const ChangingChainOptions& options = {}) {
  constexpr double rounding = 1e-9, most_steps = 1e15;
  const bool by_age = is_by_age(csv);
  const Index key =
      csv.column(by_age ? "age" : "step", "a changing chain has a column step or age");
  Labels states;
  const std::map<double, detail::PeriodCells> given = detail::read_period_cells(csv, key, states);
  const double first = given.begin()->first;
  require(!by_age || !std::isnan(options.age), csv.source(),
          ": the file is by age, so give the cohort's age at the start (age)");
  require(!by_age || (first <= options.age && options.age < infinity), csv.source(),
          ": the ages begin at ", first, ", but the cohort's is ", options.age);
  require(by_age || first == 0, csv.source(), ": the steps begin at ", first,
          ", but the one that leaves the start is step 0");
  require(options.step_length > 0, "the length of a step must be positive, not ",
          options.step_length);

  std::vector<ChainPeriod> periods;
  detail::PeriodCells cells;
  for (const auto& [when, changes] : given) {
    const double step =
        by_age ? std::max(std::ceil((when - options.age) / options.step_length - rounding), 0.0)
               : when;
    require(step == std::floor(step) && step < most_steps,
            csv.place(changes.begin()->second.second, key), ": ", step,
            " is not a whole number of steps");
    for (const auto& change : changes) cells.erase({change.first.first, change.first.first});
    for (const auto& [cell, value] : changes) cells[cell] = value;
    if (!periods.empty() && periods.back().first_step == static_cast<Index>(step))
      periods.pop_back();
    periods.push_back({static_cast<Index>(step), detail::period_chain(csv, states, cells)});
  }
  return ChangingChain(std::move(periods));
}

/// The names that such a file's header is likely to hold.
[[nodiscard]] inline CsvOptions changing_chain_header() {
  return {.expected = {"step", "age", "from", "to", "probability"}};
}

[[nodiscard]] inline ChangingChain read_changing_chain(const std::filesystem::path& path,
                                                       const ChangingChainOptions& options = {}) {
  return read_changing_chain(read_csv(path, changing_chain_header()), options);
}

}  // namespace sojourn
