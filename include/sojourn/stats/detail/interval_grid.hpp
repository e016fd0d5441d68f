#pragma once
#include <utility>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/risk_sets.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn::detail {

/// A sample on the grid of all its times. Cell k ends at times[k], and its events are put there.
class IntervalGrid {
 public:
  struct Cell {
    double survivors = 0.0;  ///< The weight known to have been at risk all through it.
    double exact = 0.0;      ///< That of the events known to be in it.
    double opening = 0.0;    ///< That of the intervals that begin with it.
    Index open = 0;          ///< How many intervals hold it.
  };

  /// Events that fell somewhere in the cells first .. end - 1, which are two or more.
  struct Interval {
    std::size_t first;
    std::size_t end;
    double weight;
    double order;  ///< The same for equal intervals only.
  };

  explicit IntervalGrid(const Sample& sample) {
    const std::vector<std::size_t> after = number_times(sample);
    require(!times.empty(), "the sample has no time at risk");
    cells.resize(times.size());
    std::vector<RiskSet> changes(times.size() + 1);  // for the cells before each
    std::vector<Interval> found;
    for (std::size_t place = 0; const Observation& wait : sample) {
      const std::size_t start = after[place++], lower = after[place++], upper = after[place++];
      if (lower == 0) continue;
      const std::size_t first = wait.event && !wait.is_interval() ? lower - 1 : lower;
      changes[first] = {changes[first].weight + wait.weight, changes[first].spells + 1};
      changes[start] = {changes[start].weight - wait.weight, changes[start].spells - 1};
      if (upper > first + 1)
        found.push_back(
            {first, upper, wait.weight, static_cast<double>(first * times.size() + upper)});
      else if (wait.event)
        cells[first].exact += wait.weight;
    }
    RiskSet survivors;
    for (std::size_t k = cells.size(); k-- > 0;) {
      survivors.add(changes[k + 1].weight, changes[k + 1].spells);
      cells[k].survivors = survivors.weight;
    }
    collect(sorted_by<&Interval::order>(std::move(found)));
  }

  std::vector<double> times;
  std::vector<Cell> cells;
  std::vector<Interval> intervals;

 private:
  /// Finds the times. Gives the cells that follow each wait's entry, time and upper limit, or 0.
  std::vector<std::size_t> number_times(const Sample& sample) {
    std::vector<Ranked> ranked;
    for (std::size_t row = 0; row < to_size(sample.size()); ++row) {
      const Observation& wait = sample[to_index(row)];
      const Spell spell = spell_of(wait);
      if (!spell.is_ever_at_risk()) continue;
      if (spell.entry > before_the_start) ranked.push_back({wait.entry, 3 * row});
      ranked.push_back({wait.time, 3 * row + 1});
      if (wait.is_interval()) ranked.push_back({wait.upper, 3 * row + 2});
    }
    std::vector<std::size_t> after(3 * to_size(sample.size()));
    for (const auto& [time, place] : sorted_by<&Ranked::value>(std::move(ranked))) {
      if (times.empty() || time > times.back()) times.push_back(time);
      after[place] = times.size();
    }
    return after;
  }

  /// Equal intervals become one.
  void collect(const std::vector<Interval>& ordered) {
    for (const Interval& interval : ordered) {
      cells[interval.first].opening += interval.weight;
      if (!intervals.empty() && intervals.back().order == interval.order) {
        intervals.back().weight += interval.weight;
        continue;
      }
      intervals.push_back(interval);
      ++cells[interval.first].open;
      if (interval.end < cells.size()) --cells[interval.end].open;
    }
    for (std::size_t k = 1; k < cells.size(); ++k) cells[k].open += cells[k - 1].open;
  }
};

}  // namespace sojourn::detail
