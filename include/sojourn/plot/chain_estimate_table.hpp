#pragma once
#include <algorithm>
#include <optional>

#include <sojourn/markov/estimate.hpp>
#include <sojourn/plot/table.hpp>
#include <sojourn/stats/clopper_pearson.hpp>

namespace sojourn::plot {

/// The first `most` transitions of an estimate, with their counts and limits. Without gaps `limits`
/// may be empty, which spares a large chain the full table of them.
[[nodiscard]] inline Table estimate_table(const ChainEstimate& estimate,
                                          const std::optional<TransitionIntervals>& limits,
                                          double level, std::size_t most) {
  const Labels& states = estimate.chain.states();
  const bool has_gaps = !estimate.gaps.empty();
  require(limits || !has_gaps, "an estimate across gaps needs its limits for a table");
  Table table{.header = {"from", "to", "seen", "chance", "lower", "upper"}};
  if (has_gaps) table.header.emplace_back("expected in gaps");
  for (Index i = 0; i < states.size(); ++i) {
    const auto total = static_cast<Index>(estimate.counts.row(i).sum());
    for (SparseRows<>::InnerIterator cell(estimate.expected, i); cell; ++cell) {
      if (table.rows.size() == most) return table;
      if (cell.value() == 0) continue;
      const Index j = cell.col();
      const double seen = estimate.counts.coeff(i, j);
      ConfidenceInterval interval{1, 1};
      if (limits)
        interval = {limits->lower(i, j), limits->upper(i, j)};
      else if (!estimate.declared[i])
        interval = clopper_pearson(static_cast<Index>(seen), total, level);
      table.add({states[i], states[j], static_cast<Index>(seen),
                 estimate.chain.matrix().coeff(i, j), interval.lower, interval.upper});
      if (has_gaps) table.rows.back().emplace_back(fixed(std::max(cell.value() - seen, 0.0), 1));
    }
  }
  return table;
}

}  // namespace sojourn::plot
