#pragma once
#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/absorbing.hpp>
#include <sojourn/dbn/detail/cohort_shares.hpp>
#include <sojourn/dbn/detail/em.hpp>
#include <sojourn/dbn/learn_options.hpp>
#include <sojourn/dbn/shares.hpp>

namespace sojourn::dbn {

struct Learned {
  Network network;
  Shares shares;  ///< Observed beside fitted, for each state and slice.
  double log_likelihood = 0;
  /// Log-likelihood plus log-prior along the best run: first, and after each iteration.
  std::vector<double> objective{};
  int iterations = 0;  ///< Of that run.
  int restarts = 0;
  bool converged = false;
  Index unseen_rows = 0;  ///< Rows that are free, and that the data never use.
  /// States that are seen to last and never to be left, but that are not declared absorbing.
  Event never_left{};
  /// Nodes that keep their tables, since neither they nor any descendant is ever seen.
  std::vector<std::string> unlearned{};
};

/// Learns a network's tables from sequences of any lengths: by counting, or by EM from the tables
/// of `start` and from random ones if they have gaps. All later slices share their tables, and so
/// does slice 0 where it starts with the same one. Zeros in `start` are structure, and stay zeros.
[[nodiscard]] inline Learned learn(const Network& start, std::span<const Evidence> sequences,
                                   const LearnOptions& options = {}) {
  using namespace detail;
  require(!sequences.empty(), "there are no sequences to learn from");
  require(
      options.tolerance >= 0 && options.max_iterations > 0 && options.restarts >= 0,
      "the tolerance and the restarts must be 0 or more, and the number of iterations positive");
  Index longest = 0;
  for (const Evidence& sequence : sequences) {
    check_evidence(start, sequence);
    longest = std::max(longest, sequence.last_slice());
  }
  check_horizon(start, longest, start.nodes().total_states());
  for (const auto& name : options.fixed) static_cast<void>(start.nodes().index(name));
  const NodeList informed = informed_nodes(start, sequences);
  if (informed.empty()) throw NoEstimate("the sequences hold no finding");
  std::vector<std::string> unlearned;
  for (std::size_t node = 0; node < start.nodes().size(); ++node)
    if (!std::ranges::binary_search(informed, node)) unlearned.push_back(start.nodes().name(node));

  const Network structure = with_absorbing(start, options.absorbing);
  const std::vector<StateUse> uses = state_uses(start.nodes(), sequences);
  const NeverLeft lasting = never_left(structure, uses, longest, options);
  const Em::Run best = learn_by_parts(structure, informed, sequences, options);
  return {.network = best.network,
          .shares = CohortShares(start.nodes(), sequences, longest, lasting.ends)
                        .compare(best.network, uses, options.engine),
          .log_likelihood = best.log_likelihood,
          .objective = best.objective,
          .iterations = static_cast<int>(best.objective.size()) - 1,
          .restarts = best.restarts,
          .converged = best.converged,
          .unseen_rows = best.unseen_rows,
          .never_left = lasting.undeclared,
          .unlearned = std::move(unlearned)};
}

}  // namespace sojourn::dbn
