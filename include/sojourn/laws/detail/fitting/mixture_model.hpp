#pragma once
#include <algorithm>
#include <cmath>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

// A mixture while it is being fitted, and the bounds on its numbers.
namespace sojourn::detail {

inline constexpr int greatest_fitted_shape = 10'000;
inline constexpr int most_fitted_components = 100;

/// 1, 3 and 5, as in Rubio and others (2014).
[[nodiscard]] inline std::vector<int> usual_shapes() { return {1, 3, 5}; }

/// One part of a mixture: an Erlang law that leads to one exit.
struct Component {
  static constexpr Index never = -1;  ///< The exit of the mass that never leaves.

  Index exit = 0;
  double weight = 1.0;
  double shape = 1.0;
  double scale = 1.0;             ///< Its mean.
  bool shape_was_chosen = false;  ///< By the data.

  [[nodiscard]] bool leaves() const { return exit != never; }

  /// The law of the same mean, with a shape that the data chose. The exponential law is where every
  /// choice starts, so its shape is no parameter.
  [[nodiscard]] Component with_shape(double chosen) const {
    return {exit, weight, chosen, scale, chosen > 1};
  }
};

/// The wait in one state: components that lead to competing exits, and perhaps one that never
/// leaves. Only the ratios of the weights matter.
struct Mixture {
  std::vector<Component> components{};

  [[nodiscard]] Index size() const { return std::ssize(components); }
  [[nodiscard]] const Component& operator[](Index c) const { return components[to_size(c)]; }
  [[nodiscard]] Component& operator[](Index c) { return components[to_size(c)]; }

  [[nodiscard]] double weight_of(Index exit) const {
    double weight = 0.0;
    for (const Component& c : components) weight += c.exit == exit ? c.weight : 0.0;
    return weight;
  }

  [[nodiscard]] int count_of(Index exit) const {
    return static_cast<int>(std::ranges::count(components, exit, &Component::exit));
  }

  /// How many numbers the data chose.
  [[nodiscard]] int parameters() const {
    int count = -1;
    for (const Component& c : components)
      count += 1 + (c.leaves() ? 1 : 0) + (c.shape_was_chosen ? 1 : 0);
    return count;
  }
};

struct MixtureFit {
  Mixture mixture{};
  /// The log-likelihood up to a constant: compare on the same data only.
  double score = -infinity;
  bool converged = false;
};

inline void normalise(Mixture& mixture) {
  double total = 0.0;
  for (const Component& component : mixture.components) total += component.weight;
  for (Component& component : mixture.components) component.weight /= total;
}

/// A weight of 0 has no gradient in its square root, so a start must give each component some.
inline void raise_zero_weights(Mixture& mixture) {
  double heaviest = 0.0;
  for (const Component& c : mixture.components) heaviest = std::max(heaviest, c.weight);
  for (Component& c : mixture.components) c.weight = std::max(c.weight, 1e-3 * heaviest);
}

struct Bounds {
  double lower = -infinity;
  double upper = infinity;
};

/// A component among others may not be narrower than half the gap between recorded times, or it
/// would gain by collapsing onto a tie. An Erlang law far beyond follow-up would only imitate the
/// mass that never leaves.
[[nodiscard]] inline Bounds scale_bounds(const Component& component, const Mixture& mixture,
                                         const Likelihood& likelihood) {
  const bool is_alone = mixture.count_of(component.exit) == 1;
  double lower = likelihood.shortest / (is_alone ? 1000 : 20);
  if (!is_alone && likelihood.has_exact_events(component.exit))
    lower = std::max(lower, std::sqrt(component.shape) * likelihood.resolution / 2);
  const bool some_stay = mixture.count_of(Component::never) > 0;
  const double upper = some_stay ? 20.0 : 1e9;
  return {std::min(lower, upper), upper};
}

}  // namespace sojourn::detail
