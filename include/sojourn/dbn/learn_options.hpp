#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include <sojourn/core/progress.hpp>
#include <sojourn/dbn/engine.hpp>
#include <sojourn/dbn/event.hpp>

namespace sojourn::dbn {

struct LearnOptions {
  /// Each row is shrunk to the pooled row with the weight of so many counts for each of its states.
  double prior = 1;
  double prior_weight = 0;  ///< Adds `prior_weight * p` to the count of an entry that starts as p.
  std::vector<std::string> fixed{};  ///< Nodes whose tables are kept.
  double tolerance = 1e-8;    ///< EM stops when it gains less than this for each slice of data.
  int max_iterations = 1000;  ///< From each start.
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
  EngineOptions engine{};
  int restarts = 9;   ///< The most random starts of EM, after that from the given tables.
  Event absorbing{};  ///< States that are never left, such as `is("Dead", "yes")`.
  /// Do not ask whether any other state is absorbing, even if the sequences all end at it.
  bool no_other_absorbing = false;
};

}  // namespace sojourn::dbn
