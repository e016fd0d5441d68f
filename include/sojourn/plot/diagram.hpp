#pragma once
#include <string>

#include <sojourn/core/error.hpp>
#include <sojourn/plot/detail/draughtsman.hpp>
#include <sojourn/plot/diagram_parts.hpp>

namespace sojourn::plot {

/// The diagram as an SVG document.
[[nodiscard]] inline std::string svg(const Diagram& diagram) {
  require<LimitError>(
      diagram.nodes.size() <= Diagram::most_nodes && diagram.arrows.size() <= Diagram::most_arrows,
      "a diagram of ", diagram.nodes.size(), " nodes and ", diagram.arrows.size(),
      " arrows is past the limit of ", Diagram::most_nodes, " and ", Diagram::most_arrows);
  return detail::Draughtsman(diagram).draw();
}

}  // namespace sojourn::plot
