#pragma once
#include <span>
#include <string>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/dbn/builder.hpp>

/// "s0", "s1", ...
inline sojourn::Labels numbered_states(sojourn::Index count) {
  sojourn::Labels states;
  for (sojourn::Index k = 0; k < count; ++k) states.add(sojourn::text("s", k));
  return states;
}

/// A table whose rows are random, with about the share `zeros` of their entries 0.
inline sojourn::dbn::Definition random_table(std::vector<sojourn::dbn::NodeName> parents,
                                             sojourn::Index states, sojourn::Random& random,
                                             double zeros = 0) {
  return {std::move(parents), [=, &random](std::span<const sojourn::dbn::State>) {
            sojourn::dbn::Row row(sojourn::to_size(states));
            for (double& p : row) p = random.uniform() < zeros ? 0 : random.exponential();
            row[sojourn::to_size(random.below(states))] += 0.1;
            auto values = sojourn::Array<>::Map(row.data(), states);
            values /= values.sum();
            return row;
          }};
}

/// A row of hidden chains, each driven by its neighbours and seen through a sensor of its own.
inline sojourn::dbn::Network coupled_chains(int chains, sojourn::Index states) {
  using namespace sojourn;
  Random random(5);
  dbn::NetworkBuilder builder;
  for (int i = 0; i < chains; ++i) {
    std::vector<dbn::NodeName> neighbours;
    for (int j = std::max(i - 1, 0); j <= std::min(i + 1, chains - 1); ++j)
      neighbours.push_back(dbn::previous(text("Hidden", j)));
    builder.node(text("Hidden", i), numbered_states(states), random_table({}, states, random),
                 random_table(neighbours, states, random));
    builder.node(text("Obs", i), numbered_states(3), random_table({text("Hidden", i)}, 3, random));
  }
  return builder.build();
}
