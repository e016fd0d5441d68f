#pragma once
#include <algorithm>
#include <cmath>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/component.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

// A mixture while it is being fitted, and the bounds on its numbers.
namespace sojourn::detail {

inline constexpr int greatest_fitted_shape = 10'000;
inline constexpr int most_fitted_components = 100;

/// 1, 3 and 5, as in Rubio and others (2014).
[[nodiscard]] inline std::vector<int> usual_shapes() { return {1, 3, 5}; }

[[nodiscard]] constexpr bool is_gamma(Family family) {
  return family == Family::erlang_mixture || family == Family::gamma;
}

/// One part of a mixture: a scale family that leads to one exit.
struct Component {
  static constexpr Index never = -1;  ///< The exit of the mass that never leaves.

  Index exit = 0;
  Family family = Family::erlang_mixture;
  double weight = 1.0;
  double shape = 1.0;  ///< For a lognormal law, 1 / sigma.
  double scale = 1.0;  ///< The mean of an Erlang or gamma law, or the median of a lognormal one.
  bool shape_was_chosen = false;  ///< By the data, for an Erlang law.

  [[nodiscard]] bool leaves() const { return exit != never; }
  [[nodiscard]] bool has_free_shape() const { return leaves() && family != Family::erlang_mixture; }

  /// About 1 over the standard deviation of log time.
  [[nodiscard]] double sharpness() const { return is_gamma(family) ? std::sqrt(shape) : shape; }

  /// An Erlang law of the same mean, with a shape that the data chose. The exponential law is where
  /// every choice starts, so its shape is no parameter.
  [[nodiscard]] Component with_shape(double chosen) const {
    return {exit, family, weight, chosen, scale, chosen > 1};
  }
};

/// The wait in one state: components that lead to competing exits, and perhaps one that never
/// leaves. Only the ratios of the weights matter. Covariates x multiply the weights of exit j by
/// exp(x . odds.col(j)) and its scales by exp(x . times.col(j)); the last column is for `never`.
struct Mixture {
  std::vector<Component> components{};
  Matrix<> odds{};
  Matrix<> times{};
  Index reference = 0;  ///< The column of the odds that stays 0.

  [[nodiscard]] Index size() const { return std::ssize(components); }
  [[nodiscard]] const Component& operator[](Index c) const { return components[to_size(c)]; }
  [[nodiscard]] Component& operator[](Index c) { return components[to_size(c)]; }

  [[nodiscard]] Index column(const Component& component) const {
    return component.leaves() ? component.exit : odds.cols() - 1;
  }

  [[nodiscard]] double weight_of(Index exit) const {
    double weight = 0.0;
    for (const Component& c : components) weight += c.exit == exit ? c.weight : 0.0;
    return weight;
  }

  [[nodiscard]] int count_of(Index exit) const {
    return static_cast<int>(std::ranges::count(components, exit, &Component::exit));
  }

  /// How many numbers the data chose, effects apart.
  [[nodiscard]] int parameters() const {
    int count = -1;
    for (const Component& c : components)
      count += 1 + (c.leaves() ? 1 : 0) + (c.has_free_shape() || c.shape_was_chosen ? 1 : 0);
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
inline void revive(Mixture& mixture) {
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
  const double upper = some_stay && !component.has_free_shape() ? 20.0 : 1e9;
  return {std::min(lower, upper), upper};
}

/// Those of a free shape lie just within the law's own. One event time says nothing of spread: the
/// likelihood would grow with the shape for ever.
[[nodiscard]] inline Bounds shape_bounds(const Component& component, const Likelihood& likelihood) {
  const double lower = component.family == Family::lognormal ? 0.051 : 0.021;
  int distinct = 0;
  for (const Terms& terms : likelihood.terms) {
    if (!terms.are_events_of(component.exit)) continue;
    const bool same_upper = terms.upper.empty() || terms.upper.front() == terms.upper.back();
    distinct += same_upper && terms.time.front() == terms.time.back() ? 1 : 2;
  }
  if (distinct < 2) return {lower, 1.0};
  return {lower, component.family == Family::gamma ? 9.9e7 : 9900.0};
}

}  // namespace sojourn::detail
