#pragma once
#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>

#include <sojourn/dbn/data_table.hpp>
#include <sojourn/stats/exact_tests.hpp>

// An infarct is flagged at one visit, and raises the hazard ever after. A chain would forget it.
namespace sojourn::dbn::detail {

/// Whether a flag has had its rarer state by each slice, if that plainly foretells an exit in the
/// slices where it has the other. Subject i has the slices from starts[i] up to starts[i + 1].
[[nodiscard]] inline std::optional<Variable> past_event(const Variable& flag,
                                                        std::span<const std::size_t> starts,
                                                        const Outcome& outcome) {
  constexpr double unlikely = 0.002;
  const std::uint8_t rarer =
      std::ranges::count(flag.codes, 1) <= std::ranges::count(flag.codes, 0) ? 1 : 0;
  Variable ever{.name = "ever_" + flag.name, .levels = {"no", "yes"}, .codes = flag.codes};
  Eigen::Array<Index, 2, 2> visits =
      Eigen::Array<Index, 2, 2>::Zero();  // by the past, and by an exit before the next
  for (std::size_t subject = 0; subject + 1 < starts.size(); ++subject) {
    bool has_been = false, is_now = true;
    for (std::size_t row = starts[subject]; row < starts[subject + 1]; ++row) {
      if (flag.codes[row] != Variable::missing) {
        if (!is_now) ++visits(has_been ? 1 : 0, 0);
        is_now = flag.codes[row] == rarer;
        has_been = has_been || is_now;
        ever.codes[row] = 0;
      }
      if (has_been) ever.codes[row] = 1;
    }
    if (!is_now) ++visits(has_been ? 1 : 0, outcome.exit[subject] == Outcome::censored ? 0 : 1);
  }
  if (!(fisher_test({visits(0, 0), visits(0, 1), visits(1, 0), visits(1, 1)}).p < unlikely))
    return {};
  return ever;
}

}  // namespace sojourn::dbn::detail
