#pragma once
#include <string>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/plot/svg.hpp>

// What a diagram is made of. `diagram.hpp` draws it.
namespace sojourn::plot {

struct Node {
  std::string label{};
  std::string detail{};  ///< A second, smaller line.
  Colour colour = Colour::blue;
  bool dashed = false;
  double x = 0.0, y = 0.0;  ///< Column and row, from the upper left, for `Layout::given`.
};

struct Arrow {
  Index from = 0, to = 0;  ///< Indices of nodes.
  std::string label{};
  double weight = undefined;  ///< Sets its thickness, relative to the heaviest arrow.
  bool dashed = false;
  Colour colour = Colour::black;
};

enum class Layout {
  automatic,  ///< Layered, unless there are over 20 nodes or nearly all are joined.
  layered,    ///< Along the arrows: to the right, or downwards if that would be too wide.
  circle,     ///< Clockwise; beyond 10 nodes, as dots with their names outside.
  given,
};

struct Diagram {
  static constexpr std::size_t most_nodes = 2000, most_arrows = 20'000;

  std::vector<Node> nodes{};
  std::vector<Arrow> arrows{};
  Layout layout = Layout::automatic;
};

}  // namespace sojourn::plot
