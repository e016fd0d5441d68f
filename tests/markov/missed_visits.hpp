#pragma once
#include <vector>

#include <sojourn/markov/sequences.hpp>
#include <sojourn/markov/walkers.hpp>

/// A cohort whose visits after the first are each missed with a fixed probability.
struct VisitDesign {
  sojourn::Index subjects = 200;
  sojourn::Index steps = 10;
  double missed = 0.4;
  sojourn::Index dead = -1;   ///< A state that is never missed, and that ends a path.
  sojourn::Index starts = 1;  ///< Subjects begin in each of the first states in turn.
};

/// A missed last visit shows that the subject is alive, since a death would have been recorded.
inline sojourn::Sequences simulate_visits(const sojourn::Chain<>& chain, const VisitDesign& design,
                                          sojourn::Random& random) {
  using namespace sojourn;
  Sequences cohort{chain.states()};
  for (Index subject = 0; subject < design.subjects; ++subject) {
    auto& seen = cohort.paths.emplace_back();
    for (const Index state :
         simulate_path(chain, chain.states()[subject % design.starts], design.steps, random)) {
      const bool misses = !seen.empty() && state != design.dead && random.uniform() < design.missed;
      seen.push_back(misses ? Sequences::alive : state);
      if (state == design.dead) break;
    }
  }
  return cohort;
}
