// How often the 95% limits of a chain cover the truth when visits are missed.
#include <cstdint>
#include <iostream>
#include <string>

#include <sojourn/markov/estimate.hpp>

#include "markov/missed_visits.hpp"

namespace chain_coverage {

using namespace sojourn;

void measure(const std::string& name, const Matrix<>& truth, const VisitDesign& design) {
  constexpr int cohorts = 400;
  Labels states;
  while (states.size() < truth.rows()) states.add(text(states.size()));
  const Chain<> chain(states, truth, {.rescale = true});
  const Eigen::ArrayXXd p = chain.dense();
  EstimateChainOptions options;
  if (design.dead >= 0) options.absorbing = {states[design.dead]};

  Eigen::ArrayXXd covered = 0 * p, error = 0 * p;
  double fitted = 0;
  for (std::uint64_t cohort = 0; cohort < cohorts; ++cohort) {
    Random random(1, cohort);
    try {
      const ChainEstimate estimate =
          estimate_chain(simulate_visits(chain, design, random), options);
      const TransitionIntervals limits = confidence_intervals(estimate);
      covered += (limits.lower.array() <= p && p <= limits.upper.array()).cast<double>();
      error += estimate.chain.dense().array() - p;
      ++fitted;
    } catch (const InputError& refusal) {
      std::cerr << name << ": " << refusal.what() << '\n';
    }
  }
  const auto is_free = p > 0 && p < 1;
  std::cout << name << ", " << design.subjects << " subjects, " << design.missed
            << " missed: fitted " << fitted << ", coverage "
            << is_free.select(covered, 0.0).sum() / fitted / static_cast<double>(is_free.count())
            << ", least " << covered.minCoeff() / fitted << ", largest bias "
            << error.abs().maxCoeff() / fitted << '\n';
}

}  // namespace chain_coverage

int main() {
  using chain_coverage::measure, sojourn::Matrix;
  const Matrix<> survival{{0.9, 0.1}, {0, 1}};
  const Matrix<> illness{{0.8, 0.17, 0.03}, {0.25, 0.55, 0.2}, {0, 0, 1}};
  const Matrix<> stages{
      {0.85, 0.13, 0.005, 0.015}, {0, 0.7, 0.25, 0.05}, {0, 0.01, 0.69, 0.3}, {0, 0, 0, 1}};
  const Matrix<> mixing{{0.2, 0.5, 0.3}, {0.6, 0.1, 0.3}, {0.3, 0.3, 0.4}};
  for (const sojourn::Index subjects : {30, 300})
    for (const double missed : {0.3, 0.7}) {
      measure("survival", survival, {.subjects = subjects, .missed = missed, .dead = 1});
      measure("illness", illness, {.subjects = subjects, .missed = missed, .dead = 2});
      measure("stages", stages, {.subjects = subjects, .missed = missed, .dead = 3});
      measure("mixing", mixing, {.subjects = subjects, .missed = missed});
    }
}
