#pragma once
#include <algorithm>
#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/progress.hpp>
#include <sojourn/laws/choose_order.hpp>
#include <sojourn/laws/detail/fitting/fit_checks.hpp>

namespace sojourn::detail {

inline constexpr int usual_max_phases = 30;
inline constexpr int most_fitted_phases = 100;

/// Searches over orders score their fits on terms condensed to this width, which agree with the
/// sample's to about nine digits and whose number does not grow with it.
inline constexpr double scoring_width = 0.03;

/// The choice tries so many orders at least, and stops when so many in a row have not helped.
inline constexpr int least_orders_tried = 10;
inline constexpr int idle_orders_tried = 5;

/// An order must gain this much log-likelihood, or it keeps the law of the one below.
inline constexpr double least_order_gain = 1e-5;

/// `next` fits one more phase at each call. It knows nothing of where the climb will end, so every
/// order has the same fit whether it is asked for or passed on the way.
template <Law Fitted, std::invocable Next>
[[nodiscard]] OrderedFit<Fitted> climb_orders(const Next& next, const SampleLikelihood& likelihood,
                                              const OrderOptions& options) {
  const int last = options.phases.value_or(options.max_phases.value_or(usual_max_phases));
  require(last >= 1, "a law needs at least 1 phase, not ", last);
  require<LimitError>(last <= most_fitted_phases, "a fit may have at most ", most_fitted_phases,
                      " phases, not ", last);
  std::optional<LawFit<Fitted>> best;
  std::vector<OrderScore> orders;
  int chosen = 0;
  for (int phases = 1;
       phases <= std::min(last, std::max(least_orders_tried, chosen + idle_orders_tried));
       ++phases) {
    LawFit<Fitted> fit = next();
    orders.push_back({phases, fit.log_likelihood, fit.parameters, fit.aic(), fit.bic()});
    // The criteria hold in large samples; in a tiny one they would choose any order on offer.
    const bool supported = fit.events >= 3 * fit.parameters;
    if (options.phases || chosen == 0 ||
        (supported &&
         orders.back().by(options.criterion) < orders[to_size(chosen - 1)].by(options.criterion))) {
      best = std::move(fit);
      chosen = phases;
    }
    report_progress(options.progress, static_cast<double>(phases * phases) / (last * last));
  }
  report_progress(options.progress, 1.0);

  add_warnings(*best, likelihood);
  const auto enough = std::ranges::find_if(orders, [&](const OrderScore& order) {
    return order.log_likelihood >= best->log_likelihood;
  });
  if (enough->phases < chosen)
    best->warnings.push_back(text(chosen, " phases fit no better than ", enough->phases));
  if (!options.phases && chosen == last && last > 1)
    best->warnings.push_back(text("the choice stopped at ", last, " phases; more may fit better"));
  return {std::move(*best), chosen, std::move(orders)};
}

}  // namespace sojourn::detail
