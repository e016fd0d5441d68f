#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include <sojourn/dbn/builder.hpp>
#include <sojourn/dbn/learn_network.hpp>
#include <sojourn/dbn/sampling.hpp>

// Tables that are simulated from known networks.
namespace planted {

using namespace sojourn;
using namespace sojourn::dbn;

/// Cases, or for a dynamic network a visit in each slice.
inline DataTable table_from(const Network& network, Index subjects, Index steps = 0) {
  const Nodes& nodes = network.nodes();
  DataTable table;
  for (std::size_t node = 0; node < nodes.size(); ++node)
    table.variables.push_back({.name = nodes.name(node), .levels = nodes.states(node)});
  for (Index subject = 0; const Evidence& path : sample_trajectories(network, subjects, steps)) {
    for (Index t = 0; t <= steps; ++t) {
      for (std::size_t node = 0; node < nodes.size(); ++node)
        table.variables[node].codes.push_back(static_cast<std::uint8_t>(path.states(t)[node]));
      if (steps == 0) continue;
      table.subject.push_back(subject);
      table.time.push_back(static_cast<double>(t));
    }
    ++subject;
  }
  return table;
}

inline DataTable with_blanks(DataTable table, double share) {
  Random random(5);
  for (Variable& variable : table.variables)
    for (std::uint8_t& code : variable.codes)
      if (random.uniform() < share) code = Variable::missing;
  return table;
}

inline std::set<std::string> arc_names(const std::vector<NamedArc>& arcs) {
  std::set<std::string> names;
  for (const NamedArc& arc : arcs) names.insert(arc.parent() + ":" + arc.to);
  return names;
}

/// A and B meet in C, so the data can tell the direction of every arc.
inline Network collider() {
  return NetworkBuilder()
      .node("A", {"no", "yes"}, {0.6, 0.4})
      .node("B", {"x", "y", "z"}, {0.3, 0.3, 0.4})
      .node("C", {"no", "yes"},
            given({"A", "B"}, {0.9, 0.1, 0.7, 0.3, 0.5, 0.5, 0.5, 0.5, 0.2, 0.8, 0.1, 0.9}))
      .node("D", {"no", "yes"}, given({"C"}, {0.8, 0.2, 0.25, 0.75}))
      .build();
}

inline Network two_slices() {
  return NetworkBuilder()
      .constant("Sex", {"f", "m"}, {0.5, 0.5})
      .node("Virus", {"no", "yes"}, {0.7, 0.3},
            given({previous("Virus"), "Sex"}, {0.95, 0.05, 0.75, 0.25, 0.3, 0.7, 0.1, 0.9}))
      .node(
          "Liver", {"good", "bad"}, {0.8, 0.2},
          given({previous("Liver"), previous("Virus")}, {0.95, 0.05, 0.6, 0.4, 0.4, 0.6, 0.1, 0.9}))
      .node("Test", {"low", "mid", "high"}, given({"Liver"}, {0.7, 0.2, 0.1, 0.1, 0.3, 0.6}))
      .node("Noise", {"no", "yes"}, {0.5, 0.5})
      .build();
}

/// One row for each subject, who is in one of two groups and has a measure that tells nothing.
inline DataTable cohort(Index subjects, const std::function<double(bool, Random&)>& lifetime,
                        const std::function<double(Random&)>& censoring) {
  Random random(11);
  DataTable table{.outcome = Outcome{.name = "status", .exits = {"dead"}}};
  Outcome& outcome = *table.outcome;
  std::vector<double> groups, idle;
  for (Index subject = 0; subject < subjects; ++subject) {
    groups.push_back(static_cast<double>(subject % 2));
    idle.push_back(random.normal());
    const double death = lifetime(subject % 2 == 1, random), loss = censoring(random);
    outcome.end.push_back(std::min(death, loss));
    outcome.exit.push_back(death < loss ? 0 : Outcome::censored);
    table.subject.push_back(subject);
    table.time.push_back(0);
  }
  table.variables = {Variable::of_numbers("group", groups), Variable::of_numbers("idle", idle)};
  return table;
}

}  // namespace planted
