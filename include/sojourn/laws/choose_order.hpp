#pragma once
#include <concepts>
#include <optional>
#include <vector>

#include <sojourn/core/progress.hpp>
#include <sojourn/laws/law_fit.hpp>

namespace sojourn {

enum class Criterion { bic, aic };

struct OrderOptions {
  std::optional<int> phases{};  ///< By default the criterion chooses.
  Criterion criterion = Criterion::bic;
  /// The choice stops here, by default at 30, or at 10 or more when 5 orders have not helped.
  /// By default, a Coxian fit may then take an Erlang mixture of up to 300 phases.
  std::optional<int> max_phases{};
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
  /// From 1 phase up. A Coxian fit's last may skip some orders, so find one by its `phases`.
  std::vector<OrderScore> orders{};
};

}  // namespace sojourn
