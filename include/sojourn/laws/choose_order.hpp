#pragma once
#include <algorithm>
#include <concepts>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/progress.hpp>
#include <sojourn/laws/law_fit.hpp>

namespace sojourn {

enum class Criterion { bic, aic };

struct OrderOptions {
  std::optional<int> phases{};  ///< By default the criterion chooses.
  Criterion criterion = Criterion::bic;
  int max_phases = 30;  ///< The choice stops here, or at 10 or more when 5 orders have not helped.
  Progress progress{};
};

struct OrderScore {
  int phases = 0;
  double log_likelihood = undefined;
  int parameters = 0;
  double aic = undefined;
  double bic = undefined;

  [[nodiscard]] double by(Criterion criterion) const {
    return criterion == Criterion::aic ? aic : bic;
  }
};

/// A fit of some number of phases, and the scores of every order that was fitted on the way.
template <std::copyable Fitted>
struct OrderedFit : LawFit<Fitted> {
  int phases = 0;
  std::vector<OrderScore> orders{};  ///< From 1 phase up. The log-likelihood never falls.
};

namespace detail {

inline constexpr int most_fitted_phases = 100;

/// Searches over orders score their fits on terms condensed to this width, which agree with the
/// sample's to about nine digits and whose number does not grow with it.
inline constexpr double scoring_width = 0.03;

/// An order must gain this much log-likelihood, or it keeps the law of the one below.
inline constexpr double least_order_gain = 1e-5;

/// `next` fits one more phase at each call. It knows nothing of where the climb will end, so every
/// order has the same fit whether it is asked for or passed on the way.
template <Law Fitted>
[[nodiscard]] OrderedFit<Fitted> climb_orders(const std::function<LawFit<Fitted>()>& next,
                                              const Likelihood& likelihood,
                                              const OrderOptions& options) {
  const int last = options.phases.value_or(options.max_phases);
  require(last >= 1, "a law needs at least 1 phase, not ", last);
  require<LimitError>(last <= most_fitted_phases, "a fit may have at most ", most_fitted_phases,
                      " phases, not ", last);
  std::optional<LawFit<Fitted>> best;
  std::vector<OrderScore> orders;
  int chosen = 0;
  for (int phases = 1; phases <= std::min(last, std::max(10, chosen + 5)); ++phases) {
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
  const auto enough = std::find_if(orders.begin(), orders.end(), [&](const OrderScore& order) {
    return order.log_likelihood >= best->log_likelihood;
  });
  if (enough->phases < chosen)
    best->warnings.push_back(text(chosen, " phases fit no better than ", enough->phases));
  if (!options.phases && chosen == last && last > 1)
    best->warnings.push_back(text("the choice stopped at ", last, " phases; more may fit better"));
  return {std::move(*best), chosen, std::move(orders)};
}

}  // namespace detail
}  // namespace sojourn
