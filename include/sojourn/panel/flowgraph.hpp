#pragma once
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/laws/exponential.hpp>
#include <sojourn/laws/phase_type.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/steps.hpp>
#include <sojourn/stats/regressors.hpp>

namespace sojourn {

/// One patient's flowgraph. Rates that change with time or age are held as they are at `time`, on
/// the clock of the visits; by default that is the usual time of a first one.
///
/// If h_k is the chance that a stay in phase k ends in a certain move, then given that it does, it
/// ages at the rate g_k h_(k+1) / h_k and ends at the rate q_k / h_k: a Coxian law.
[[nodiscard]] inline Flowgraph<> to_flowgraph(const PanelModel& model, const Patient& patient = {},
                                              double time = undefined) {
  require_valid(model);
  if (std::isnan(time)) time = model.clock.start;
  const Vector<> z = model.columns_at(standardised(model.regressors, patient), time, time);
  std::vector<Branch<>> branches;
  for (const PanelMove& move : model.moves) {
    Matrix<> t = detail::stay_generator(model, move.from, z);
    const Vector<> rates = model.rates_of(move, z);
    const Index last = rates.size() - 1;
    Vector<> h = rates.cwiseQuotient(-t.diagonal());
    for (Index k = last - 1; k >= 0; --k) {
      h[k] += t(k, k + 1) * h[k + 1] / -t(k, k);
      t(k, k + 1) *= h[k + 1] / h[k];
    }
    Branch<> branch{model.states[move.from], model.states[move.to], h[0]};
    if (last == 0)
      branch.law = Exponential<>(-t(0, 0));
    else
      branch.law = PhaseType<>(Vector<>::Unit(rates.size(), 0), t, rates.cwiseQuotient(h));
    branches.push_back(std::move(branch));
  }
  return Flowgraph<>(std::move(branches), model.states);
}

}  // namespace sojourn
