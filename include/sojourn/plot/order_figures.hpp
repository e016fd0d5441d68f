#pragma once
#include <algorithm>
#include <span>
#include <utility>

#include <sojourn/laws/choose_order.hpp>
#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/table.hpp>

namespace sojourn::plot {

/// Each criterion's excess over its least value, by order.
[[nodiscard]] inline Chart order_chart(std::span<const OrderScore> orders, int chosen) {
  Chart chart{.x = {.label = "Phases",
                    .min = 0.5,
                    .max = (orders.empty() ? 0 : orders.back().phases) + 0.5,
                    .whole = true},
              .y = {.label = "Excess over the least", .min = 0},
              .height = 220};
  for (const Criterion criterion : {Criterion::bic, Criterion::aic}) {
    Points points{.label = criterion == Criterion::bic ? "BIC" : "AIC"};
    double least = infinity;
    for (const OrderScore& order : orders) least = std::min(least, order.by(criterion));
    for (const OrderScore& order : orders) {
      points.x.push_back(order.phases);
      points.y.push_back(order.by(criterion) - least);
    }
    // The lowest orders may be thousands behind, which would hide the contest among the rest.
    if (!orders.empty() && points.y.front() > 3 * std::max(points.y.back(), 20.0) &&
        criterion == Criterion::bic)
      chart.y.max = 3 * std::max(points.y.back(), 20.0);
    points.colour = colour(criterion == Criterion::bic ? 0 : 1);
    chart.add(Line{.x = points.x, .y = points.y, .label = points.label, .colour = points.colour});
    chart.add(std::move(points));
  }
  return chart.add(Rule{.x = static_cast<double>(chosen), .label = "This fit"});
}

[[nodiscard]] inline Table order_table(std::span<const OrderScore> orders, int chosen) {
  Table table{.header = {"phases", "parameters", "log-likelihood", "AIC", "BIC", ""}};
  for (const OrderScore& order : orders) {
    table.add({order.phases, order.parameters, fixed(order.log_likelihood, 3), fixed(order.aic, 2),
               fixed(order.bic, 2), order.phases == chosen ? "this fit" : ""});
  }
  return table;
}

}  // namespace sojourn::plot
