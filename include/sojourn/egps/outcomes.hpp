#pragma once
#include <span>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/egps/membership.hpp>

// Every analysis takes `states`, the state of each row, and leaves out the rows that are
// `unassigned`. For valid tests, assign only rows that the learner did not see, one for a subject.
namespace sojourn::egps {

/// How long a subject was followed after a sample, and how that ended.
struct FollowUp {
  static constexpr Index censored = -1;

  double time = undefined;  ///< `undefined` if there is no record.
  Index exit = censored;    ///< An index into `Outcomes::exits`.
};

inline constexpr Index most_subtypes = 200;

/// What else is known of the samples. Each list is empty, or has an entry for every row.
struct Outcomes {
  std::vector<FollowUp> follow_up{};
  Labels exits{};                ///< The ways that follow-up ends, such as death.
  std::vector<Index> subtype{};  ///< An index into `subtypes`, or -1 if unknown.
  Labels subtypes{};
  std::vector<double> visit{};  ///< When each sample was taken, on its subject's clock.
};

/// The same states with every row unassigned but `rows`.
[[nodiscard]] inline std::vector<Index> only_rows(std::span<const Index> states,
                                                  std::span<const Index> rows) {
  std::vector<Index> kept(states.size(), unassigned);
  for (const Index row : rows) {
    require(row >= 0 && row < std::ssize(states), "there is no row ", row);
    kept[to_size(row)] = states[to_size(row)];
  }
  return kept;
}

}  // namespace sojourn::egps
