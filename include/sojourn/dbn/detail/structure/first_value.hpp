#pragma once
#include <optional>
#include <span>
#include <vector>

#include <sojourn/dbn/data_table.hpp>
#include <sojourn/dbn/detail/structure/counting.hpp>

// The grade at presentation may set the hazard for good, whatever the grade becomes.
namespace sojourn::dbn::detail {

/// A measure's state in slice 0, held in every slice, if that plainly foretells an exit beside the
/// present state. Subject i has the slices from starts[i] up to starts[i + 1].
[[nodiscard]] inline std::optional<Variable> first_value(const Variable& measure, bool ordered,
                                                         std::span<const std::size_t> starts,
                                                         const Outcome& outcome) {
  const std::size_t states = to_size(measure.levels.size());
  Variable first{.name = "first_" + measure.name, .levels = measure.levels, .ordered = ordered};
  // By the first state, by the present one, and by an exit before the next slice.
  std::vector<double> apart(2 * states * states), together(2 * states);
  for (std::size_t subject = 0; subject + 1 < starts.size(); ++subject) {
    const Code start = measure.codes[starts[subject]];
    first.codes.resize(starts[subject + 1], start);
    for (std::size_t row = starts[subject] + 1; row < starts[subject + 1]; ++row) {
      const Code now = measure.codes[row];
      if (start == Variable::missing || now == Variable::missing) continue;
      const bool exits =
          row + 1 == starts[subject + 1] && outcome.exit[subject] != Outcome::censored;
      const std::size_t cell = 2 * std::size_t{now} + (exits ? 1 : 0);
      ++apart[2 * states * start + cell];
      ++together[cell];
    }
  }
  constexpr double margin = 6;  // in the log-likelihood, beyond Akaike's price
  const double gain = full_log_likelihood(apart, 2) - full_log_likelihood(together, 2);
  if (!(gain > margin + static_cast<double>(states * (states - 1)))) return {};
  return first;
}

}  // namespace sojourn::dbn::detail
