#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include <sojourn/dbn/event.hpp>
#include <sojourn/dbn/marginals.hpp>

namespace sojourn::dbn {

/// The share of each state in each slice, as sequences show it and as a network gives it.
///
/// Follow-up stops at a state such as death, so a plain share of it would be a hazard. For a node
/// with such `ends`, the observed share is therefore the product-limit estimate, in the whole
/// cohort. Both shares of every other node are taken among those who have not yet come to an end.
struct Shares {
  Marginals observed;  ///< `undefined` where no sequence has a finding.
  Marginals fitted;    ///< `undefined` if the network is too large for exact inference.
  Matrix<> seen{};     ///< The findings behind them: a row for each node, a column for each slice.
  Event ends{};        ///< States that are entered and never left, after which nothing changes.
};

/// A share on which the network and the sequences disagree.
struct Misfit {
  std::string node{}, state{};
  Index slice = 0;
  double observed = 0, fitted = 0;
};

/// The widest gap that is over 0.05, and more than chance explains: 2 sqrt(n) times the gap between
/// the arcsines of the roots, which is standard normal, is over 5.
[[nodiscard]] inline std::optional<Misfit> worst_misfit(const Shares& shares) {
  const Nodes& nodes = shares.observed.nodes;
  const auto angle = [](double p) { return std::asin(std::sqrt(std::min(p, 1.0))); };
  std::optional<Misfit> worst;
  double widest = 0.05;
  for (std::size_t node = 0; node < nodes.size(); ++node)
    for (Index k = 0; k < nodes.states(node).size(); ++k)
      for (Index t = 0; t <= shares.observed.steps(); ++t) {
        const Index row = to_index(nodes.offset(node)) + k;
        const double observed = shares.observed.table(row, t), fitted = shares.fitted.table(row, t);
        const double z =
            2 * std::sqrt(shares.seen(to_index(node), t)) * (angle(observed) - angle(fitted));
        if (!(std::abs(observed - fitted) > widest && std::abs(z) > 5)) continue;
        widest = std::abs(observed - fitted);
        worst = {nodes.name(node), nodes.states(node)[k], t, observed, fitted};
      }
  return worst;
}

}  // namespace sojourn::dbn
