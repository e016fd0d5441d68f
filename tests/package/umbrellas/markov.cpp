#include <sojourn/markov.hpp>

auto use_markov(const sojourn::Chain<>& start, const sojourn::Vector<>& target) {
  return train_ensemble(start, target);
}
