#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/arcs.hpp>
#include <sojourn/core/elimination_plan.hpp>
#include <sojourn/core/sparse_elimination.hpp>
#include <sojourn/laws/euler.hpp>
#include <sojourn/prognosis/reward_model.hpp>

namespace sojourn::detail {

/// A semi-Markov model as its transforms. Its nodes are the states, and after some time in the
/// present one, a further node for the rest of that stay.
struct StayNetwork {
  /// Takes Q(s) for each arc, and for each node the leak, 1 less the sum of its Q(s).
  using Visit = std::function<void(const Complex<>& s, std::span<const Complex<>> weights,
                                   std::span<const Complex<>> leaks)>;
  /// So small an s stands for none.
  static constexpr double no_discount = 1e-96;

  Index states = 0, moves = 0, nodes = 0;
  Index start = 0, start_state = 0;
  std::vector<Arc> arcs{};
  std::vector<Index> move_of{};  ///< Each arc's.
  Peakedness<> peakedness{};
  bool is_summed = false;  ///< The transforms come from quadrature, to fewer than all digits.
  std::function<void(const BromwichLine<>&, const Visit&)> along{};
};

/// The entries into each node have the transform U = e (I - Q)^-1. The flow along a move has U Q,
/// and the occupation of a state has U leak / s. At s = force these are the discounted totals of a
/// lifetime. As functions of the horizon, the totals have the same at s + force, over s.
class DiscountedRenewal {
 public:
  explicit DiscountedRenewal(StayNetwork network)
      : network_(std::move(network)), plan_(network_.nodes, network_.arcs), elimination_(plan_) {}
  DiscountedRenewal(const DiscountedRenewal&) = delete;
  DiscountedRenewal& operator=(const DiscountedRenewal&) = delete;

  [[nodiscard]] DiscountedUse use(const DiscountWindow& window, bool rough) {
    constexpr double vanished = 60;  // of force x horizon, beyond which a horizon is a lifetime
    DiscountedUse use(network_.states, network_.moves);
    if (window.horizon < 1e-100) return use;
    const Vector<> totals = window.horizon == infinity || window.force * window.horizon > vanished
                                ? lifetime(window.force)
                                : inverted(window, rough, use.error);
    use.time = totals.head(network_.states);
    use.moves = totals.tail(network_.moves);
    return use;
  }

 private:
  /// At each point in turn, the states' transforms and then the moves'.
  [[nodiscard]] std::vector<Complex<>> transforms(const BromwichLine<>& line) {
    const Index width = network_.states + network_.moves;
    std::vector<Complex<>> table(to_size(line.count * width)), entries(to_size(network_.nodes));
    Complex<>* row = table.data();
    network_.along(line, [&](const Complex<>& s, auto weights, auto leaks) {
      std::ranges::fill(entries, 0.0);
      entries[to_size(network_.start)] = 1.0;
      elimination_.factor(weights, leaks);
      elimination_.solve_left(entries);
      const Complex<> inverse = inverse_of(s);
      for (Index node = 0; node < network_.nodes; ++node)
        row[node < network_.states ? node : network_.start_state] +=
            times(times(entries[to_size(node)], leaks[to_size(node)]), inverse);
      for (std::size_t a = 0; a < weights.size(); ++a)
        row[network_.states + network_.move_of[a]] +=
            times(entries[to_size(network_.arcs[a].from)], weights[a]);
      row += width;
    });
    return table;
  }

  /// With no discount, a total that still grows as s falls is infinite.
  [[nodiscard]] Vector<> lifetime(double force) {
    const std::vector<Complex<>> values = transforms({std::max(force, StayNetwork::no_discount)});
    const std::vector<Complex<>> later =
        force > 0 ? values : transforms({StayNetwork::no_discount / 1024});
    Vector<> totals(std::ssize(values));
    for (std::size_t j = 0; j < values.size(); ++j)
      totals[to_index(j)] =
          later[j].real() > 1.001 * values[j].real() ? infinity : values[j].real();
    return totals;
  }

  /// A rough answer takes the line that suits a third of the horizon: it has a third of the points,
  /// and magnifies rounding to about 1e-8.
  [[nodiscard]] Vector<> inverted(const DiscountWindow& window, bool rough, double& error) {
    const double t = window.horizon;
    require<LimitError>(t < 1e100, "a finite horizon is limited to 1e100, not ", t);
    const auto sampler = [&](const BromwichLine<>& line) {
      std::vector<Complex<>> table = transforms({line.first + window.force, line.step, line.count});
      const std::size_t width = table.size() / to_size(line.count);
      for (Index k = 0; k < line.count; ++k)
        for (const Complex<> inverse = inverse_of(line[k]);
             Complex<>& value : std::span(table).subspan(to_size(k) * width, width))
          value = times(value, inverse);
      return table;
    };
    const Peakedness<>& peakedness = network_.peakedness;
    const bool is_quick = rough && !peakedness.rough;
    const auto sums =
        EulerSeries<>(sampler, is_quick ? t / 3 : t)
            .at(t, peakedness.bandwidth(t), peakedness.rough || (network_.is_summed && !is_quick));
    Vector<> totals(std::ssize(sums));
    for (Index j = 0; const Approximation<>& sum : sums) totals[j++] = std::max(sum.value, 0.0);
    for (Index s = 0; s < network_.states; ++s)
      error = std::max(error, sums[to_size(s)].error / totals.head(network_.states).sum());
    return totals;
  }

  StayNetwork network_;
  EliminationPlan plan_;
  SparseElimination<Complex<>> elimination_;
};

}  // namespace sojourn::detail
