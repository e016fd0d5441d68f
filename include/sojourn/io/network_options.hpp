#pragma once
#include <cstddef>

namespace sojourn {

/// XDSL files differ in which of a node's parents varies fastest along its table.
enum class XdslOrder {
  automatic,  ///< By the program that signed the file.
  genie,      ///< The last, as GeNIe and SMILE define the format.
  pyagrum,    ///< The first, as pyAgrum writes it.
};

struct NetworkFileOptions {
  bool rescale = false;    ///< Divide each row by its sum, however far that is from 1.
  bool as_static = false;  ///< Do not take names such as X0 and Xt for the two slices of X.
  XdslOrder xdsl_order = XdslOrder::automatic;
};

inline constexpr std::size_t largest_network_file = 500'000'000;  ///< In bytes.
inline constexpr std::size_t most_file_probabilities = 20'000'000;

}  // namespace sojourn
