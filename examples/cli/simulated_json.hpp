#pragma once
#include <sojourn/io/json.hpp>
#include <sojourn/markov/walkers.hpp>

namespace sojourn::cli {

/// The field `simulated` of both `chain` and `train`.
inline Json simulated_json(const SimulatedPassage& walks) {
  return {{"mean", json_array(walks.mean)},
          {"sd", json_array(walks.sd)},
          {"standard_error", json_array(walks.standard_error)},
          {"arrived", json_array(walks.arrived)},
          {"cut_short", json_array(walks.cut_short)},
          {"walkers", walks.walkers},
          {"steps", walks.steps}};
}

}  // namespace sojourn::cli
