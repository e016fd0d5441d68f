#pragma once
#include <optional>
#include <span>

#include <sojourn/dbn/data_table.hpp>
#include <sojourn/dbn/detail/structure/exit_tally.hpp>

// The grade at presentation may set the hazard for good, whatever the grade becomes.
namespace sojourn::dbn::detail {

/// A measure's state in slice 0, held in every slice, if that plainly foretells an exit beside the
/// present state. Subject i has the slices from starts[i] up to starts[i + 1].
[[nodiscard]] inline std::optional<Variable> first_value(const Variable& measure,
                                                         std::span<const std::size_t> starts,
                                                         const Outcome& outcome) {
  constexpr double margin = 6;  // in the log-likelihood, beyond Akaike's price
  const std::size_t states = to_size(measure.levels.size());
  const auto log_likelihood = [&](bool by_first) {
    return exit_log_likelihood(
        starts, outcome, states * states,
        [&](std::size_t first, std::size_t row) -> std::optional<std::size_t> {
          const Code was = measure.codes[first], now = measure.codes[row];
          if (row == first || was == Variable::missing || now == Variable::missing) return {};
          return (by_first ? was * states : 0) + now;
        });
  };
  const double gain = log_likelihood(true) - log_likelihood(false);
  if (!(gain > margin + static_cast<double>(states * (states - 1)))) return {};
  Variable first{
      .name = "first_" + measure.name, .levels = measure.levels, .ordered = measure.ordered};
  for (std::size_t subject = 0; subject + 1 < starts.size(); ++subject)
    first.codes.resize(starts[subject + 1], measure.codes[starts[subject]]);
  return first;
}

}  // namespace sojourn::dbn::detail
