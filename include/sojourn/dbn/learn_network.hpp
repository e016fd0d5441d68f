#pragma once
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/data_table.hpp>
#include <sojourn/dbn/detail/structure/gapped_likelihood.hpp>
#include <sojourn/dbn/detail/structure/structure_learner.hpp>
#include <sojourn/dbn/structure_options.hpp>

namespace sojourn::dbn {

/// The arcs of one kind of slice, in the order of their children.
[[nodiscard]] inline std::vector<NamedArc> named_arcs(const Network& network, Slice slice) {
  std::vector<NamedArc> arcs;
  for (std::size_t node = 0; node < network.tables()[slice].size(); ++node)
    for (const Parent& parent : network.table(slice, node).parents)
      arcs.push_back(
          {network.nodes().name(parent.node), network.nodes().name(node), parent.previous});
  return arcs;
}

/// Parents of the outcome whose effects depend on each other, or on time, or both.
struct Interaction {
  std::vector<std::string> parents{};
  bool with_time = false;

  friend bool operator==(const Interaction&, const Interaction&) = default;
};

struct LearnedNetwork {
  Network network;        ///< A node for each variable, any that were added, and then the outcome.
  std::string outcome{};  ///< The name of that node; empty if there is none.
  /// log L - k log(n) / 2 at the tables of greatest likelihood, whichever score was searched.
  double score = 0;
  double log_likelihood = 0;
  Index parameters = 0;
  bool simulated = false;  ///< Gaps kept the log-likelihood from being exact.
  Index subjects = 0;      ///< Or cases.
  Index slices = 0;        ///< Of all subjects together.
  Index visited_slices = 0;
  std::vector<Index> gaps{};             ///< For each variable, the slices that lack it.
  std::vector<std::string> constants{};  ///< Variables that change within no subject.
  std::vector<std::string> warnings{};
  std::vector<Interaction> interactions{};
  std::vector<std::string> usual_levels{};  ///< The nodes that are running means of noisy ones.
  std::string period{};  ///< The node that tells the time, if any table depends on that.

  /// Those of a later slice, if the network has any.
  [[nodiscard]] std::vector<NamedArc> arcs() const {
    return named_arcs(network, network.typical_slice());
  }
};

namespace detail {

[[nodiscard]] inline std::vector<Interaction> named_interactions(const OutcomeModel& outcome,
                                                                 const Nodes& nodes) {
  std::vector<Interaction> named;
  for (const auto& joined : outcome.interactions()) {
    Interaction& interaction = named.emplace_back();
    interaction.with_time = joined.contains(OutcomeTerms::time);
    for (const std::size_t node : joined)
      if (node != OutcomeTerms::time) interaction.parents.push_back(nodes.name(node));
  }
  return named;
}

inline void warn_of_structure(const Study& study, const StructureLearner& learner,
                              LearnedNetwork& learned) {
  const Nodes& nodes = learned.network.nodes();
  Labels alike, scarce;
  for (std::size_t node = 0; node < study.measures(); ++node) {
    if (nodes.state_count(node) == 1) alike.add(nodes.name(node));
    if (4 * learned.gaps[node] > 3 * learned.slices) scarce.add(nodes.name(node));
    const std::vector<Code>& states = learner.slices().states[node];
    for (Index bin = 0; nodes.is_binned(node) && bin < nodes.states(node).size(); ++bin)
      if (std::ranges::find(states, bin) == states.end())
        learned.warnings.push_back(text("no value of '", nodes.name(node), "' is in the bin ",
                                        nodes.states(node)[bin], "; check its cuts"));
  }
  if (alike.size() > 0)
    learned.warnings.push_back("only one value is ever seen of " + alike.listed());
  if (scarce.size() > 0)
    learned.warnings.push_back(text("over three quarters of the ",
                                    study.is_dynamic() ? "slices" : "cases", " lack ",
                                    scarce.listed(), ", so their arcs may be missed",
                                    study.is_dynamic() ? "; longer slices leave fewer gaps" : ""));
  const auto& outcome = learner.outcome();
  if (!outcome) return;
  if (outcome->is_cramped())
    learned.warnings.push_back(text("the outcome's parents are limited to ", most_family_cells,
                                    " joint states, which kept one out; use fewer bins"));
  if (!outcome->converged())
    learned.warnings.emplace_back("the fit of the outcome's table did not converge");
}

}  // namespace detail

/// Learns a network's arcs and tables: a static network from cases, or a two-slice one from visits.
/// Values are taken to be missing at random, and censoring to be uninformative.
[[nodiscard]] inline LearnedNetwork learn_network(DataTable table,
                                                  const StructureOptions& options = {}) {
  using namespace detail;
  Study study(std::move(table), options);
  drop_idle_nodes(study);
  const std::vector<Index> everyone = study.everyone();
  const StructureLearner learner(study, study.nodes(everyone), everyone, Random(options.seed),
                                 {options.threads, options.progress});
  const CodedSlices& slices = learner.slices();
  const ScoreParts parts = learner.score();
  LearnedNetwork learned{.network = learner.network(),
                         .log_likelihood = parts.log_likelihood,
                         .parameters = parts.parameters,
                         .subjects = std::ssize(everyone),
                         .slices = to_index(slices.size()),
                         .visited_slices = to_index(slices.size()),
                         .gaps = std::vector<Index>(study.size())};
  if (const auto& outcome = study.table().outcome) learned.outcome = outcome->name;
  if (const auto& outcome = learner.outcome())
    learned.interactions = named_interactions(*outcome, learned.network.nodes());
  if (const auto& slicing = study.slicing()) learned.visited_slices = slicing->visited_slices();
  for (const Gap& gap : learner.gaps()) learned.gaps[gap.node] += to_index(gap.end - gap.first);
  for (std::size_t node = 0; node < study.size(); ++node)
    if (study.is_constant(node)) learned.constants.push_back(study.names()[to_index(node)]);
  for (std::size_t node = study.measures(); study.is_level(node); ++node)
    learned.usual_levels.push_back(study.names()[to_index(node)]);
  if (study.period()) learned.period = study.names().names().back();
  if (!learner.gaps().empty()) {
    std::optional<double> exact;
    if (learned.outcome.empty())
      exact = greatest_log_likelihood(learned.network, slices, options.threads);
    learned.simulated = !exact;
    learned.log_likelihood =
        exact ? *exact
              : simulated_log_likelihood(learned.network, slices, options.seed, options.threads);
  }
  learned.score = learned.log_likelihood - parts.penalty;
  warn_of_structure(study, learner, learned);
  return learned;
}

}  // namespace sojourn::dbn
