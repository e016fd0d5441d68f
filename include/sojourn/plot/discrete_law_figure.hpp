#pragma once
#include <algorithm>
#include <string>
#include <utility>

#include <sojourn/laws/discrete_law.hpp>
#include <sojourn/plot/chart.hpp>

namespace sojourn::plot {

/// P(T <= t) as a staircase up to step `last`, with the median and any chance of never arriving.
template <DiscreteLaw L>
[[nodiscard]] Chart discrete_law_chart(const L& law, Index last, std::string unit = "Steps") {
  const Index stride = 1 + last / 600;
  const auto step = static_cast<double>(law.step());
  const auto lag = static_cast<double>(sojourn::detail::lag_of(law));
  Line curve{.steps = stride == 1};
  for (Index k = 0; const auto& term : tabulate(law, last, stride)) {
    curve.x.push_back(std::max(static_cast<double>(k++ * stride) * step - lag, 0.0));
    curve.y.push_back(static_cast<double>(term.cdf));
  }
  Chart chart{.x = {.label = std::move(unit), .min = 0, .whole = step == 1},
              .y = {.label = "Chance of having arrived", .min = 0, .max = 1}};
  if (curve.y.back() >= 0.5)
    chart.add(Rule{.x = static_cast<double>(median(law)), .label = "Median"});
  if (law.never() > 0)
    chart.add(Rule{.y = static_cast<double>(law.reach()),
                   .label = "Chance of ever arriving",
                   .dash = Dash::dotted});
  return chart.add(std::move(curve));
}

}  // namespace sojourn::plot
