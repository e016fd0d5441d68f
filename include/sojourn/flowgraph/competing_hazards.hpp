#pragma once
#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/flowgraph/detail/renewal/time_grid.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/tabulated.hpp>

namespace sojourn {

/// A move whose cause-specific hazard is the hazard of a law, on a clock that starts on entry.
struct CauseHazard {
  std::string from{};
  std::string to{};
  AnyLaw<> law{};
};

/// A semi-Markov model as papers state one. Each move out of a state draws a time from its law, and
/// the earliest is taken: move j has the sub-density h_j(u) exp(-sum_k H_k(u)).
class CompetingHazards {
 public:
  /// The states are `states`, and then any others in the order in which moves name them.
  explicit CompetingHazards(std::vector<CauseHazard> moves, Labels states = {})
      : moves_(std::move(moves)), states_(std::move(states)) {
    require(!moves_.empty(), "a model of competing hazards needs at least one move");
    for (const auto& [from, to, law] : moves_) {
      require(!from.empty() && !to.empty(), "the move from '", from, "' to '", to,
              "' needs a name at each end");
      require(reach(law) > 0 && cdf(law, 0.0) == 0, "the law of the move from '", from, "' to '",
              to, "' has no hazard: it never ends, or may end at once");
      states_.add(from);
      states_.add(to);
    }
  }

  [[nodiscard]] const Labels& states() const { return states_; }
  [[nodiscard]] const std::vector<CauseHazard>& moves() const { return moves_; }

 private:
  std::vector<CauseHazard> moves_;
  Labels states_;
};

namespace detail {

/// The chance of leaving in each cell by each of the competing `laws`. A cell's total is exact. It
/// is shared as Gauss's two points share it, or in the first cell as the cumulative hazards do.
[[nodiscard]] inline Matrix<> competing_flows(const std::vector<AnyLaw<>>& laws,
                                              const Array<>& edges) {
  constexpr double nobody = 1e-100, offset = 0.5 / std::numbers::sqrt3;
  Matrix<> flows = Matrix<>::Zero(edges.size() - 1, std::ssize(laws));
  Vector<> hazards(flows.cols()), cumulative(flows.cols());
  const auto evaluate = [&](double u) {
    for (Index j = 0; const AnyLaw<>& law : laws) {
      const LawValues<> values = law.at(u);
      hazards[j] = std::isfinite(values.hazard) ? values.hazard : 0.0;
      cumulative[j++] = std::fmin(values.cumulative_hazard, 1e100);
    }
    return cumulative.sum();
  };
  Vector<> before = Vector<>::Zero(flows.cols());
  for (Index c = 0; c < flows.rows() && std::exp(-before.sum()) > nobody; ++c) {
    Vector<> shares = Vector<>::Zero(flows.cols());
    for (const double place : {0.5 - offset, 0.5 + offset}) {
      const double staying =
          std::exp(before.sum() - evaluate(std::lerp(edges[c], edges[c + 1], place)));
      shares += staying * hazards;
    }
    const double gained = std::max(evaluate(edges[c + 1]) - before.sum(), 0.0);
    if (c == 0 || !(shares.sum() > nobody)) shares = (cumulative - before).cwiseMax(0.0);
    if (shares.sum() > 0)
      flows.row(c) = -std::exp(-before.sum()) * std::expm1(-gained) / shares.sum() * shares;
    before = cumulative;
  }
  return flows;
}

}  // namespace detail

/// The same model as probabilities and laws, with a branch for each move in turn. Where moves
/// compete the laws are tabulated, and answers have about six decimals.
[[nodiscard]] inline Flowgraph<> to_flowgraph(const CompetingHazards& model) {
  constexpr Index parts = 8;
  constexpr double negligible = 1e-30;  // so that even a very long stay can be conditioned on
  std::vector<Branch<>> branches;
  std::vector<std::vector<std::size_t>> leaving(to_size(model.states().size()));
  for (const auto& [from, to, law] : model.moves()) {
    leaving[to_size(model.states().index(from))].push_back(branches.size());
    branches.push_back({from, to, 1.0, law});
  }
  for (const auto& rivals : leaving) {
    if (rivals.size() < 2) continue;
    std::vector<AnyLaw<>> laws;
    double typical = infinity;
    for (const std::size_t b : rivals)
      typical = std::min(typical, median(given_arrival(laws.emplace_back(branches[b].law))));
    const auto flows_on = [&](const Array<>& edges) {
      return detail::competing_flows(laws, edges);
    };
    const Array<> edges = detail::subdivided(
        detail::adapted_edges(flows_on, Vector<>::Ones(std::ssize(laws)), typical, 0.0, negligible),
        parts);
    const Matrix<> flows = flows_on(edges);
    const double scale = flows.sum() > 1 - 1e-12 ? 1 / flows.sum() : 1.0;
    for (Index j = 0; const std::size_t b : rivals) {
      const Array<> masses = flows.col(j++);
      branches[b].probability = std::min(scale * masses.sum(), 1.0);
      if (masses.sum() > 0) branches[b].law = TabulatedLaw(edges, masses);
    }
  }
  return Flowgraph<>(std::move(branches), model.states());
}

}  // namespace sojourn
