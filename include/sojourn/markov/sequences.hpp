#pragma once
#include <functional>
#include <string>
#include <vector>

#include <sojourn/core/labels.hpp>

namespace sojourn {

/// Observed paths, with one entry for each step. No transition joins one path to the next.
struct Sequences {
  static constexpr Index missed = -1;  ///< Nothing is known of this step.
  static constexpr Index alive = -2;   ///< Only that no absorbing state had been entered by then.

  Labels states{};
  std::vector<std::vector<Index>> paths{};  ///< Indices into `states`, or the two codes above.
  /// Says where an entry came from, such as "visits.csv, line 3", to begin a message about it.
  std::function<std::string(Index path, Index step)> place{};

  /// Appends a path. "" and "NA" are missed visits, and other new names join `states`.
  void add(const std::vector<std::string>& path) {
    auto& indices = paths.emplace_back();
    for (const auto& name : path)
      indices.push_back(name.empty() || name == "NA" ? missed : states.add(name));
  }
};

/// Visits at which `from` and then `to` were seen, `steps` apart and with nothing seen between.
struct VisitPairs {
  Index from = 0;
  Index to = 0;  ///< A state, or `Sequences::alive`.
  Index steps = 1;
  double count = 0;
};

}  // namespace sojourn
