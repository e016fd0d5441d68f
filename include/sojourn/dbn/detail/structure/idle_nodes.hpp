#pragma once
#include <vector>

#include <sojourn/dbn/detail/structure/structure_learner.hpp>

namespace sojourn::dbn::detail {

/// Drops the usual levels, and the period, on which no other node depends in a network that is
/// learned from everyone.
inline void drop_idle_nodes(Study& study) {
  if (study.size() == study.measures()) return;
  const StructureOptions& options = study.options();
  const auto tick = [&](double) { return !options.progress || options.progress(0); };
  const std::vector<Index> everyone = study.everyone();
  const Network network = StructureLearner(study, study.nodes(everyone), everyone,
                                           Random(options.seed), {options.threads, tick})
                              .network();
  std::vector<bool> has_child(network.nodes().size());
  for (std::size_t node = 0; node < has_child.size(); ++node)
    for (const Parent& parent : network.table(Slice::later, node).parents)
      if (parent.node != node) has_child[parent.node] = true;
  study.keep_only(has_child);
}

}  // namespace sojourn::dbn::detail
