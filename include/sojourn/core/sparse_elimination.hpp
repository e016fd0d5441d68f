#pragma once
#include <concepts>
#include <cstddef>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include <sojourn/core/detail/quick_complex.hpp>
#include <sojourn/core/elimination.hpp>
#include <sojourn/core/elimination_plan.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

/// Replays an `EliminationPlan`, which must outlive it, on one set of weights after another.
/// Only the constructor allocates. Every vector is in the caller's numbering of arcs and nodes.
template <Weight Scalar>
class SparseElimination {
 public:
  /// Until `factor` is called, the graph has no weight on any arc.
  explicit SparseElimination(const EliminationPlan& plan)
      : plan_(&plan),
        values_(plan.entries(), Scalar(0)),
        pivots_(to_size(plan.size()), Scalar(1)),
        inverses_(to_size(plan.size()), Scalar(1)),
        row_(to_size(plan.size()), Scalar(0)) {}
  explicit SparseElimination(EliminationPlan&&) = delete;

  /// Eliminates every node. `leaks[i]` is 1 less the weights of all the plan's arcs from i.
  void factor(std::span<const Scalar> weights, std::span<const Scalar> leaks) {
    factor(weights, leaks,
           [](Index, const Scalar&, const Scalar&) { return std::optional<Scalar>(); });
  }

  /// Where weights are far above 1, leak and exits cancel, and 1 less the loops is the better
  /// pivot. `direct(node, leak, loops)` may return one;
  /// `loops` leaves out arcs from the node to itself.
  template <std::invocable<Index, const Scalar&, const Scalar&> Direct>
  void factor(std::span<const Scalar> weights, std::span<const Scalar> leaks,
              const Direct& direct) {
    require(weights.size() == plan_->arcs() && leaks.size() == row_.size(),
            "elimination needs a weight for each arc and a leak for each node");
    for (const Step& step : steps()) {
      for (const auto& link : plan_->arcs_[step.node])
        if (link.to != step.node)
          row_[to_size(link.to)] = row_[to_size(link.to)] + weights[link.arc];
      Scalar leak = leaks[step.node];
      for (std::size_t l = step.start; l < step.exits; ++l) {
        const Step& removed = steps()[column(l)];
        const Scalar weight = values_[l] = take(removed.node);
        for (std::size_t u = removed.exits; u < removed.leak; ++u)
          add(row_[column(u)], weight, values_[u]);
        add(leak, weight, values_[removed.leak]);
      }
      Scalar sum = values_[step.leak] = leak;
      for (std::size_t u = step.exits; u < step.leak; ++u)
        sum = sum + (values_[u] = take(column(u)));
      const std::optional<Scalar> pivot = direct(Index{step.node}, leak, take(step.node));
      share_out(step, pivot ? *pivot : sum);
    }
  }

  /// 1 less the weight of the loops at `node` through nodes removed before it. The product of the
  /// pivots is det(I - W); for positive weights, the sum of W^k converges if all are positive.
  [[nodiscard]] const Scalar& pivot(Index node) const { return pivots_[to_size(node)]; }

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
    for (std::size_t k = steps().size(); k-- > 0;) {
      const Step& step = steps()[k];
      Scalar sum = b[step.node];
      for (std::size_t u = step.exits; u < step.leak; ++u) add(sum, values_[u], b[column(u)]);
      b[step.node] = sum;
    }
  }

  /// Replaces b with the x of x (I - W) = b.
  void solve_left(std::span<Scalar> b) const {
    check_size(b);
    for (const Step& step : steps())
      for (std::size_t u = step.exits; u < step.leak; ++u)
        add(b[column(u)], b[step.node], values_[u]);
    for (std::size_t k = steps().size(); k-- > 0;) {
      const Step& step = steps()[k];
      b[step.node] = detail::times(b[step.node], inverses_[step.node]);
      pass_back(step, b.data());
    }
  }

  /// For a strongly connected graph without leaks, an x = x W. One entry is 1, and others may
  /// overflow.
  [[nodiscard]] Vector<Scalar> balance() const
    requires RealNumber<Scalar>
  {
    Vector<Scalar> x;
    x.setZero(plan_->size());
    for (std::size_t k = steps().size(); k-- > 0;) {
      const Step& step = steps()[k];
      x[step.node] = k + 1 == steps().size() ? Scalar(1) : Scalar(x[step.node] / pivot(step.node));
      pass_back(step, x.data());
    }
    return x;
  }

 private:
  using Step = EliminationPlan::Step;
  [[nodiscard]] const std::vector<Step>& steps() const { return plan_->steps_; }
  [[nodiscard]] detail::Node column(std::size_t entry) const { return plan_->columns_[entry]; }

  static void add(Scalar& sum, const Scalar& a, const Scalar& b) {
    sum = sum + detail::times(a, b);
  }

  /// An entry of the row that is being gathered, which is left at 0 for the next.
  Scalar take(detail::Node node) {
    Scalar entry = row_[node];
    row_[node] = Scalar(0);
    return entry;
  }

  /// Turns a node's exits and its leak into shares of `pivot`.
  void share_out(const Step& step, const Scalar& pivot) {
    pivots_[step.node] = pivot;
    const Scalar inverse = inverses_[step.node] = detail::inverse_of(pivot);
    for (std::size_t u = step.exits; u <= step.leak; ++u)
      if constexpr (std::is_floating_point_v<Scalar>)
        values_[u] /= pivot;  // the inverse of a subnormal pivot overflows
      else
        values_[u] = detail::times(values_[u], inverse);
  }

  void check_size(std::span<Scalar> b) const {
    require(b.size() == row_.size(), "the right-hand side needs an entry for each node");
  }

  void substitute_forward(std::span<Scalar> b) const {
    check_size(b);
    for (const Step& step : steps()) {
      Scalar sum = b[step.node];
      for (std::size_t l = step.start; l < step.exits; ++l)
        add(sum, values_[l], b[steps()[column(l)].node]);
      b[step.node] = detail::times(sum, inverses_[step.node]);
    }
  }

  void pass_back(const Step& step, Scalar* x) const {
    for (std::size_t l = step.start; l < step.exits; ++l)
      add(x[steps()[column(l)].node], x[step.node], values_[l]);
  }

  const EliminationPlan* plan_;
  std::vector<Scalar> values_;  ///< The plan's entries.
  std::vector<Scalar> pivots_, inverses_, row_;
};

}  // namespace sojourn
