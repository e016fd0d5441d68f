#include <sojourn/plot.hpp>

auto use_plot(const sojourn::plot::Chart& chart) { return svg(chart); }
