#pragma once
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/elimination.hpp>
#include <sojourn/core/elimination_plan.hpp>
#include <sojourn/core/error.hpp>

namespace sojourn {

/// Replays an `EliminationPlan`, which must outlive it, on one set of weights after another.
/// Only the constructor allocates. Every vector is in the caller's numbering of arcs and nodes.
template <Weight Scalar>
class SparseElimination {
 public:
  /// Until `factor` is called, the graph has no weight on any arc.
  explicit SparseElimination(const EliminationPlan& plan)
      : plan_(&plan),
        values_(plan.size() > 0 ? plan.steps().back().end() : 0, Scalar(0)),
        pivots_(to_size(plan.size())),
        row_(to_size(plan.size()), Scalar(0)) {}
  explicit SparseElimination(EliminationPlan&&) = delete;

  /// Eliminates every node. `leaks[i]` is 1 less the weights of all the plan's arcs from i.
  void factor(std::span<const Scalar> weights, std::span<const Scalar> leaks) {
    factor(weights, leaks,
           [](Index, const Scalar&, const Scalar&) { return std::optional<Scalar>(); });
  }

  /// Where weights are far above 1, leak and exits cancel, and 1 less the loops is the better
  /// pivot. `direct(node, leak, loops)` may return one; `loops` leaves out arcs from the node to
  /// itself.
  template <std::invocable<Index, const Scalar&, const Scalar&> Direct>
  void factor(std::span<const Scalar> weights, std::span<const Scalar> leaks,
              const Direct& direct) {
    require(weights.size() == plan_->arcs() && leaks.size() == row_.size(),
            "elimination needs a weight for each arc and a leak for each node");
    const Scalar zero(0);
    for (const Step& step : steps()) {
      for (const auto& given : step.given) row_[given.to] = row_[given.to] + weights[given.arc];
      Scalar leak = leaks[step.node];
      Scalar* out = values_.data() + step.start;
      for (const auto earlier : step.earlier) {
        const Step& removed = steps()[earlier];
        const Scalar weight = *out++ = std::exchange(row_[removed.node], zero);
        const Scalar* share = values_.data() + removed.exits();
        for (const auto to : removed.later) row_[to] = row_[to] + weight * *share++;
        leak = leak + weight * *share;
      }
      for (const auto to : step.later) *out++ = std::exchange(row_[to], zero);
      *out = leak;
      const Scalar loops = std::exchange(row_[step.node], zero);
      const std::optional<Scalar> pivot = direct(Index{step.node}, leak, loops);
      const auto exits = std::span(values_).subspan(step.exits(), step.later.size() + 1);
      pivots_[step.node] = pivot ? detail::share_out(exits, *pivot) : detail::share_out(exits);
    }
  }

  /// 1 less the weight of the loops at `node` through nodes removed before it. The product of the
  /// pivots is det(I - W); for positive weights, the sum of W^k converges if all are positive.
  [[nodiscard]] const Scalar& pivot(Index node) const { return pivots_[to_size(node)].value; }

  /// The entry of (I - W)^-1 b at the plan's last node, for half the work of `solve`; overwrites b.
  /// If b holds the weights of edges to a target outside the graph, this is the transmittance.
  Scalar solve_last(std::span<Scalar> b) const {
    require(!b.empty(), "an empty graph has no last node");
    substitute_forward(b);
    return b[steps().back().node];
  }

  /// Replaces b with the x of (I - W) x = b.
  void solve(std::span<Scalar> b) const {
    substitute_forward(b);
    for (auto step = steps().rbegin(); step != steps().rend(); ++step) {
      Scalar sum = b[step->node];
      const Scalar* share = values_.data() + step->exits();
      for (const auto to : step->later) sum = sum + *share++ * b[to];
      b[step->node] = sum;
    }
  }

  /// Replaces b with the x of x (I - W) = b.
  void solve_left(std::span<Scalar> b) const {
    check_size(b);
    for (const Step& step : steps()) {
      const Scalar& inflow = b[step.node];
      const Scalar* share = values_.data() + step.exits();
      for (const auto to : step.later) b[to] = b[to] + inflow * *share++;
    }
    for (auto step = steps().rbegin(); step != steps().rend(); ++step) {
      b[step->node] = b[step->node] * pivots_[step->node].inverse;
      pass_back(*step, b);
    }
  }

  /// For a strongly connected graph without leaks, an x = x W.
  [[nodiscard]] Vector<Scalar> balance() const
    requires RealNumber<Scalar>
  {
    Vector<Scalar> x = Vector<Scalar>::Zero(plan_->size());
    for (auto step = steps().rbegin(); step != steps().rend(); ++step) {
      Scalar& entry = x[step->node];
      entry = step == steps().rbegin() ? Scalar(1) : Scalar(entry / pivots_[step->node].value);
      detail::keep_in_range(x, step->node);
      pass_back(*step, std::span(x.data(), row_.size()));
    }
    return x;
  }

 private:
  using Step = EliminationPlan::Step;
  [[nodiscard]] const std::vector<Step>& steps() const { return plan_->steps(); }

  void check_size(std::span<Scalar> b) const {
    require(b.size() == row_.size(), "the right-hand side needs an entry for each node");
  }

  void substitute_forward(std::span<Scalar> b) const {
    check_size(b);
    for (const Step& step : steps()) {
      Scalar sum = b[step.node];
      const Scalar* weight = values_.data() + step.start;
      for (const auto earlier : step.earlier) sum = sum + *weight++ * b[steps()[earlier].node];
      b[step.node] = sum * pivots_[step.node].inverse;
    }
  }

  void pass_back(const Step& step, std::span<Scalar> x) const {
    const Scalar* weight = values_.data() + step.start;
    for (const auto earlier : step.earlier) {
      Scalar& entry = x[steps()[earlier].node];
      entry = entry + x[step.node] * *weight++;
    }
  }

  const EliminationPlan* plan_;
  std::vector<Scalar> values_;
  std::vector<detail::Pivot<Scalar>> pivots_;
  std::vector<Scalar> row_;
};

}  // namespace sojourn
