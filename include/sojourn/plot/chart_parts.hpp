#pragma once
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/plot/axis.hpp>
#include <sojourn/plot/layers.hpp>

// What a chart is made of. `chart.hpp` draws it.
namespace sojourn::plot {

/// A row of the numbers at risk. `count` is asked at each tick of the x axis.
struct AtRisk {
  std::string label{};
  std::function<double(double)> count{};
  Colour colour = Colour::black;
};

struct Chart {
  std::string title{};
  Axis x{}, y{};
  double width = 620;   ///< Of the whole figure, in pixels.
  double height = 290;  ///< Of the frame; the title, legend and labels add to it.
  std::vector<Layer> layers{};
  std::vector<AtRisk> at_risk{};

  Chart& add(Layer layer) {
    layers.push_back(std::move(layer));
    return *this;
  }
};

/// Charts in a grid, with their frames aligned. These sizes replace the charts' own.
struct Panels {
  std::vector<Chart> charts{};
  int columns = 2;
  double width = 860;   ///< Of the whole figure.
  double height = 210;  ///< Of each frame.
};

}  // namespace sojourn::plot
