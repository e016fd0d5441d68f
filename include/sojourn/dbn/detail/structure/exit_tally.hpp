#pragma once
#include <concepts>
#include <optional>
#include <span>
#include <vector>

#include <sojourn/dbn/data_table.hpp>
#include <sojourn/dbn/detail/structure/counting.hpp>

namespace sojourn::dbn::detail {

/// The log-likelihood of exits before the next slice, if each of some `groups` of slices has its
/// own chance. `group_of` takes a subject's first slice and the present one, and may leave that
/// out. Subject i has the slices from starts[i] up to starts[i + 1].
template <std::invocable<std::size_t, std::size_t> GroupOf>
[[nodiscard]] double exit_log_likelihood(std::span<const std::size_t> starts,
                                         const Outcome& outcome, std::size_t groups,
                                         const GroupOf& group_of) {
  std::vector<double> counts(2 * groups);
  for (std::size_t subject = 0; subject + 1 < starts.size(); ++subject)
    for (std::size_t row = starts[subject]; row < starts[subject + 1]; ++row) {
      const bool exits =
          row + 1 == starts[subject + 1] && outcome.exit[subject] != Outcome::censored;
      if (const std::optional<std::size_t> group = group_of(starts[subject], row))
        ++counts[2 * *group + (exits ? 1 : 0)];
    }
  return full_log_likelihood(counts, 2);
}

}  // namespace sojourn::dbn::detail
