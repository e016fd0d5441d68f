#pragma once
#include <optional>
#include <string_view>

#include <sojourn/dbn/evidence.hpp>

namespace sojourn::dbn {

/// The distribution of every node in slices 0 to `steps()`.
struct Marginals {
  Nodes nodes;
  Matrix<> table{};         ///< A column for each slice; the states of one node after another.
  Vector<> condition{};     ///< In each slice, the probability of the event that was given.
  double log_evidence = 0;  ///< The log of the probability of all the evidence.

  [[nodiscard]] Index steps() const { return table.cols() - 1; }

  /// A row for each slice, and a column for each state.
  [[nodiscard]] Matrix<> operator()(std::string_view node) const {
    const std::size_t index = nodes.index(node);
    return table.middleRows(to_index(nodes.offset(index)), to_index(nodes.state_count(index)))
        .transpose();
  }

  /// The probability of one state, in each slice.
  [[nodiscard]] Vector<> operator()(std::string_view node, std::string_view state) const {
    const std::size_t index = nodes.index(node);
    return table.row(to_index(nodes.offset(index) + nodes.state_index(index, state))).transpose();
  }
};

namespace detail {

/// The rows for one node's states, of a table or a column over those of all nodes.
template <class Rows>
  requires requires(Rows all) { all.middleRows(0, 0); }
[[nodiscard]] auto states_of(const Nodes& nodes, std::size_t node, Rows&& all) {
  return all.middleRows(to_index(nodes.offset(node)), to_index(nodes.state_count(node)));
}

/// The last slice to report, once it and the evidence are checked. Each takes `width` numbers.
[[nodiscard]] inline Index checked_steps(const Network& network, const Evidence& evidence,
                                         std::optional<Index> steps, std::size_t width) {
  check_evidence(network, evidence);
  const Index last = steps.value_or(evidence.last_slice());
  check_horizon(network, last, width);
  return last;
}

[[nodiscard]] inline Marginals blank_marginals(const Network& network, const Evidence& evidence,
                                               std::optional<Index> steps) {
  const std::size_t width = network.nodes().total_states();
  const Index slices = checked_steps(network, evidence, steps, width) + 1;
  return {network.nodes(), Matrix<>::Zero(to_index(width), slices), Vector<>::Ones(slices)};
}

}  // namespace detail
}  // namespace sojourn::dbn
