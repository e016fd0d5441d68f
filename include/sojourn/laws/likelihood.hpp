#pragma once
#include <cmath>
#include <concepts>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/hazard_likelihood.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/law_family.hpp>
#include <sojourn/laws/likelihood_terms.hpp>
#include <sojourn/stats/detail/lattice.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {
namespace detail {

/// A law's hazards at these multiples of `unit`, and in that unit, with no gradients. Those of a
/// continuous law share their work, and do not underflow.
template <class L>
[[nodiscard]] Hazards hazards_of(const L& law, const Array<>& multiples, double unit) {
  const Array<> times = multiples * unit;
  Hazards hazards(times.size(), 0);
  if constexpr (Law<L>) {
    using std::log;
    const std::vector<RealOf<L>> listed(times.begin(), times.end());
    for (Index i = 0; const auto& at : values_over(law, listed)) {
      hazards.log_hazard[i] = static_cast<double>(log(at.hazard));
      hazards.cumulative[i++] = static_cast<double>(at.cumulative_hazard);
    }
  } else {
    for (Index i = 0; i < times.size(); ++i) {
      const double left = survival(law, times[i]), density = pdf(law, times[i]);
      const bool is_last = left == 0 && density > 0;  // any finite H then gives h exp(-H) = f
      hazards.cumulative[i] = is_last ? 750.0 : -std::log(left);
      hazards.log_hazard[i] = std::log(density) + hazards.cumulative[i];
    }
  }
  hazards.log_hazard += std::log(unit);
  return hazards;
}

}  // namespace detail

/// The log-likelihood of any law, with every exit counted as its event. As in the fits, times on
/// a coarse lattice are intervals.
template <class L>
  requires requires(const L& law) {
    { pdf(law, 1.0) } -> std::convertible_to<double>;
    { survival(law, 1.0) } -> std::convertible_to<double>;
  }
[[nodiscard]] double log_likelihood(const L& law, const Sample& sample) {
  const double step = detail::coarse_step(sample);
  const Likelihood likelihood = likelihood_of(step > 0 ? detail::on_lattice(sample, step) : sample);
  const detail::HazardLikelihood terms(likelihood);
  return terms(detail::hazards_of(law, terms.times().values(), likelihood.unit)).value +
         likelihood.to_user_unit;
}

}  // namespace sojourn
