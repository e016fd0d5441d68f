#pragma once
#include <string>
#include <vector>

#include <sojourn/core/types.hpp>

namespace sojourn::plot {

struct Axis {
  std::string label{};
  double min = undefined, max = undefined;  ///< By default, round numbers that hold the data.
  bool log = false;
  bool whole = false;                     ///< Ticks at whole numbers only.
  std::vector<double> ticks{};            ///< By default, round numbers.
  std::vector<std::string> categories{};  ///< Names for the positions 0, 1, 2...
};

}  // namespace sojourn::plot
