#pragma once
#include <string>
#include <vector>

#include <sojourn/core/labels.hpp>

namespace sojourn {

/// Observed paths, with one state for each step. No transition joins one path to the next.
struct Sequences {
  Labels states{};
  std::vector<std::vector<Index>> paths{};  ///< Indices into `states`.

  /// Appends a path. New names join `states`.
  void add(const std::vector<std::string>& path) {
    auto& indices = paths.emplace_back();
    for (const auto& name : path) indices.push_back(states.add(name));
  }
};

}  // namespace sojourn
