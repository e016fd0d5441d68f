#pragma once

#include <boost/math/special_functions/beta.hpp>

#include <sojourn/core/error.hpp>
#include <sojourn/core/math_policy.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/confidence.hpp>

namespace sojourn {
namespace detail {

/// Tails are summed over some standard deviations, which this keeps below a second.
inline constexpr Index most_exact_count = 1'000'000'000'000;

inline void check_trials(Index successes, Index trials) {
  require(successes >= 0 && successes <= trials, "there cannot be ", successes, " successes in ",
          trials, " trials");
  require<LimitError>(trials <= most_exact_count, "an exact test takes at most ", most_exact_count,
                      " trials, not ", trials);
}

}  // namespace detail

/// Clopper and Pearson's exact interval for the probability of success.
[[nodiscard]] inline ConfidenceInterval clopper_pearson(Index successes, Index trials,
                                                        double level = 0.95) {
  detail::check_trials(successes, trials);
  const double tail = detail::tail_beyond(level);
  const auto k = static_cast<double>(successes);
  const auto rest = static_cast<double>(trials - successes);
  return {.lower = k == 0 ? 0.0 : boost::math::ibeta_inv(k, rest + 1, tail, MathPolicy()),
          .upper = rest == 0 ? 1.0 : boost::math::ibetac_inv(k + 1, rest, tail, MathPolicy())};
}

}  // namespace sojourn
