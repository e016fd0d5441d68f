#pragma once
#include <utility>

#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/training/trainer.hpp>
#include <sojourn/markov/sites.hpp>
#include <sojourn/markov/training_options.hpp>

namespace sojourn {

struct TrainedChain : TrainingRecord {
  Chain<> chain;
};

/// Adjusts `start` at random until `target`, given as counts or shares, is a stationary law of it.
/// Each step moves a little of a random row from the column that gets too much to the one that gets
/// too little. The result is member 0 of the ensemble with the same seed. It throws if the
/// residual is not brought down, or if the long run from the primary is not the target.
[[nodiscard]] inline TrainedChain train(const Chain<>& start, const Vector<>& target,
                                        const TrainOptions& options = {}) {
  const detail::Trainer trainer(start, target, options);
  auto [record, columns] = std::move(trainer.run(options.seed, 0, 1).front());
  return {std::move(record), trainer.to_chain(columns)};
}

}  // namespace sojourn
