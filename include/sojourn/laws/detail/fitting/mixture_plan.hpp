#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/laws/condense.hpp>
#include <sojourn/laws/detail/fitting/late_entry.hpp>
#include <sojourn/laws/detail/fitting/mixture_newton.hpp>

// What a mixture's fit is asked for, and the steps that finish it.
namespace sojourn::detail {

/// Which mixture to fit to a likelihood.
struct MixturePlan {
  std::vector<int> shapes{};     ///< Of every exit's Erlang laws; empty lets the data choose.
  bool may_never_leave = false;  ///< Adds a mass that takes no exit.
  double rare = 0.0;             ///< An exit with fewer events than this gets an exponential law.
  int starts = 24;               ///< For each exit, unless the data choose the shapes.
  std::uint64_t seed = 1;

  [[nodiscard]] bool chooses_shapes() const { return shapes.empty(); }
};

inline void check_shapes(const std::vector<int>& shapes) {
  require<LimitError>(std::ssize(shapes) <= most_fitted_components, "a mixture may have at most ",
                      most_fitted_components, " components");
  for (const int shape : shapes)
    require(shape >= 1 && shape <= greatest_fitted_shape, "an Erlang shape must be from 1 to ",
            greatest_fitted_shape, ", not ", shape);
}

/// How finely log times must be kept: to half the sharpest component's standard deviation.
[[nodiscard]] inline double width_for(const Mixture& mixture) {
  double sharpness = std::sqrt(5.0);
  for (const Component& c : mixture.components) sharpness = std::max(sharpness, std::sqrt(c.shape));
  return 0.5 / std::ceil(sharpness - 0.5);
}

/// The maximum to full accuracy, from a fit that is close, or from that of a like sample.
[[nodiscard]] inline MixtureFit polish(const Likelihood& likelihood, Mixture start,
                                       double tolerance = 1e-10) {
  MixtureFit fit{.mixture = std::move(start)};
  for (double width = infinity; width > width_for(fit.mixture);) {
    width = width_for(fit.mixture);
    MixtureLikelihood data(condensed(likelihood, width));
    fit = damped_newton(data, fit.mixture, tolerance);
  }
  return fit;
}

/// Drops what no observation needs. Left in, a mass of 1e-12 that never leaves would
/// make the mean infinite.
inline void drop_unused(Mixture& mixture, const Likelihood& likelihood) {
  if (mixture.components.empty()) return;
  const Vector<> shares = shares_of_those_seen(mixture, likelihood);
  std::vector<double> of_exit(to_size(likelihood.exits()));
  for (Index i = 0; const Component& c : mixture.components)
    if (const double share = shares(i++); c.leaves()) of_exit[to_size(c.exit)] += share;

  std::vector<Component> used;
  for (Index i = 0; const Component& c : mixture.components) {
    const double share = shares(i++);
    const bool is_needed = c.leaves() && share >= of_exit[to_size(c.exit)] / 100;
    if (is_needed || share * std::max(likelihood.observations, 100.0) > 1e-3) used.push_back(c);
  }
  mixture.components = std::move(used);
  normalise(mixture);
}

/// What a search from `start` maximises: `anchored`, if the data choose among mixtures.
[[nodiscard]] inline Likelihood objective_for(const MixturePlan& plan, const Mixture& start,
                                              Likelihood likelihood) {
  if (plan.chooses_shapes() && start.size() > 1) return anchored(std::move(likelihood));
  return likelihood;
}

}  // namespace sojourn::detail
