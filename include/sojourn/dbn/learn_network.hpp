#pragma once
#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/data_table.hpp>
#include <sojourn/dbn/detail/structure/gapped_likelihood.hpp>
#include <sojourn/dbn/detail/structure/idle_nodes.hpp>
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

namespace detail {

/// The arcs of a typical slice, in which a parent of a partial sum is one of the target. Any sums
/// are the nodes of a static network after its `measures`.
[[nodiscard]] inline std::vector<NamedArc> learned_arcs(const Network& network,
                                                        std::size_t measures,
                                                        const std::string& target) {
  const auto is_sum = [&](const std::string& name) {
    return !network.is_dynamic() && network.nodes().index(name) >= measures;
  };
  std::vector<NamedArc> arcs;
  for (NamedArc& arc : named_arcs(network, network.typical_slice())) {
    const bool summed = is_sum(arc.to);
    if (summed) arc.to = target;
    if (!is_sum(arc.from) && (!summed || !std::ranges::contains(arcs, arc)))
      arcs.push_back(std::move(arc));
  }
  return arcs;
}

}  // namespace detail

/// Parents of the outcome or the target whose effects depend on each other, or on time.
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
  std::vector<Index>
      gaps{};  ///< For each variable, the slices that lack it; if it is constant, the subjects.
  std::vector<std::string> constants{};  ///< Variables that change within no subject.
  std::vector<std::string> warnings{};
  std::vector<Interaction> interactions{};
  std::vector<std::string> usual_levels{};  ///< Nodes that remember a measure's past.
  std::string period{};  ///< The node that tells the time, if any table depends on that.
  std::string target{};  ///< As in the options.
  /// The last nodes, which add up the target's log-odds if its parents are too many for one table.
  std::vector<std::string> partial_sums{};

  [[nodiscard]] double share_missing(std::size_t node) const {
    if (node >= gaps.size()) return 0;
    const bool is_constant = std::ranges::contains(constants, network.nodes().name(node));
    return static_cast<double>(gaps[node]) / static_cast<double>(is_constant ? subjects : slices);
  }

  /// The number of nodes before any partial sums.
  [[nodiscard]] std::size_t plain_nodes() const {
    return network.nodes().size() - partial_sums.size();
  }

  /// Those of a later slice, if the network has any. They pass through partial sums.
  [[nodiscard]] std::vector<NamedArc> arcs() const {
    return detail::learned_arcs(network, plain_nodes(), target);
  }
};

namespace detail {

[[nodiscard]] inline std::vector<Interaction> named_interactions(const TermRegression& regression,
                                                                 const Nodes& nodes) {
  std::vector<Interaction> named;
  for (const auto& joined : regression.interactions()) {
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
  learned.warnings = study.warnings();
  Labels alike, scarce;
  for (std::size_t node = 0; node < study.measures(); ++node) {
    if (nodes.state_count(node) == 1) alike.add(nodes.name(node));
    if (learned.share_missing(node) > 0.75) scarce.add(nodes.name(node));
    const std::vector<Code>& states = learner.slices().states[node];
    for (Index bin = 0; nodes.is_binned(node) && bin < nodes.states(node).size(); ++bin)
      if (!std::ranges::contains(states, bin))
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
  const TermRegression* const regression = learner.regression();
  if (regression == nullptr) return;
  const char* const whose = study.is_dynamic() ? "the outcome's" : "the target's";
  if (regression->is_cramped())
    learned.warnings.push_back(text(whose, " parents are limited to ", most_family_cells,
                                    " joint states, which kept a term out; use fewer bins"));
  if (!regression->converged())
    learned.warnings.push_back(text("the fit of ", whose, " table did not converge"));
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
                         .gaps = std::vector<Index>(study.size()),
                         .target = options.target};
  if (const auto& outcome = study.table().outcome) learned.outcome = outcome->name;
  const Nodes& nodes = learned.network.nodes();
  if (const auto* regression = learner.regression())
    learned.interactions = named_interactions(*regression, nodes);
  for (std::size_t node = study.size(); !study.is_dynamic() && node < nodes.size(); ++node)
    learned.partial_sums.push_back(nodes.name(node));
  if (const auto& slicing = study.slicing()) learned.visited_slices = slicing->visited_slices();
  for (const Gap& gap : learner.gaps())
    learned.gaps[gap.node] += study.is_constant(gap.node) ? 1 : to_index(gap.end - gap.first);
  for (std::size_t node = 0; node < study.size(); ++node)
    if (study.is_constant(node)) learned.constants.push_back(study.names()[to_index(node)]);
  for (std::size_t node = study.measures(); study.is_level(node); ++node)
    learned.usual_levels.push_back(study.names()[to_index(node)]);
  if (study.period()) learned.period = study.names().names().back();
  if (!learner.gaps().empty()) {
    std::optional<double> exact;
    if (learner.regression() == nullptr)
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
