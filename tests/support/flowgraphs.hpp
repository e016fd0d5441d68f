#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/flowgraph/graph.hpp>

/// Made-up flowgraphs, for tests and benchmarks.
namespace made_up {

using LawMaker = std::function<sojourn::AnyLaw<>(sojourn::Random&)>;

inline double between(sojourn::Random& random, double low, double high) {
  return low * std::pow(high / low, random.uniform());
}

/// Shapes 1, 3 and 5, with rates that differ by up to the factor `spread`.
inline sojourn::ErlangMixture<> mixture(sojourn::Random& random, double spread = 10) {
  const double first = random.uniform(), second = (1 - first) * random.uniform();
  const auto rate = [&] { return between(random, 0.5, 0.5 * spread); };
  return {{first, second, 1 - first - second}, {1, 3, 5}, {rate(), rate(), rate()}};
}

/// States "0" to `states - 1`, each with three exits to nearby states: one of them is ahead, and
/// the others may lead back or loop. The last state has no exit.
inline sojourn::Flowgraph<> ladder(int states, const LawMaker& law, sojourn::Random& random,
                                   double never = 0) {
  std::vector<sojourn::Branch<>> branches;
  for (int from = 0; from + 1 < states; ++from) {
    const double ahead = 0.4 + 0.3 * random.uniform(), second = (1 - ahead) * random.uniform();
    const auto add = [&](sojourn::Index step, double probability) {
      const auto to = std::clamp<sojourn::Index>(from + step, 0, states - 1);
      branches.push_back(
          {std::to_string(from), std::to_string(to), probability * (1 - never), law(random)});
    };
    add(1 + random.below(3), ahead);
    add(-random.below(4), second);
    add(random.below(7) - 3, 1 - ahead - second);
  }
  return sojourn::Flowgraph<>(branches);
}

/// "well", "ill" and "dead", with some who never leave the first two.
inline sojourn::Flowgraph<> illness_death(const sojourn::AnyLaw<>& falls_ill,
                                          const sojourn::AnyLaw<>& dies_well,
                                          const sojourn::AnyLaw<>& dies_ill) {
  return sojourn::Flowgraph<>({{"well", "ill", 0.5, falls_ill},
                               {"well", "dead", 0.2, dies_well},
                               {"ill", "dead", 0.85, dies_ill}});
}

/// `count` times, evenly spaced, that end at `last`.
inline std::vector<double> grid(double last, int count = 100) {
  std::vector<double> times;
  for (int i = 1; i <= count; ++i) times.push_back(last * i / count);
  return times;
}

/// A law as a user would write it, with no more than a branch needs: the inverse Gaussian law.
struct InverseGaussian {
  double mu = 1;
  double lambda = 1;

  [[nodiscard]] std::complex<double> laplace(std::complex<double> s) const {
    return std::exp(lambda / mu * (1.0 - std::sqrt(1.0 + 2 * mu * mu * s / lambda)));
  }
  [[nodiscard]] double mean() const { return mu; }
  [[nodiscard]] double variance() const { return mu * mu * mu / lambda; }
  [[nodiscard]] double sample(sojourn::Random& random) const {
    const double y = mu * std::pow(random.normal(), 2) / (2 * lambda);
    const double x = mu * (1 + y - std::sqrt(y * (2 + y)));
    return random.uniform() <= mu / (mu + x) ? x : mu * mu / x;
  }
};

}  // namespace made_up
