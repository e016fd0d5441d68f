#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>

#include <boost/math/quadrature/gauss.hpp>

#include "support/hazard_cohorts.hpp"

namespace cohorts {

/// Illness and death, in which the more severe are both likelier to be treated and likelier to fall
/// ill, so that treatment looks harmful though it helps. Severity is standard normal. The stays are
/// Weibull's, and their scales and shapes are the constants below.
struct Confounded {
  double treatment = -0.5;  ///< Its log hazard ratio on illness; on death after illness, half that.
  double bend = 0.0;        ///< Of severity's effect on illness.
  double modifier = 0.0;    ///< The change in the treatment's effect on illness with severity.
  bool is_sampled = false;  ///< A third of the mild are kept, with a weight of 3.

  [[nodiscard]] double illness_ratio(double severity, double treated) const {
    return std::exp(0.8 * severity + bend * (std::abs(severity) - 0.8) +
                    (treatment + modifier * severity) * treated);
  }
  [[nodiscard]] double death_ratio(double severity, double treated) const {
    return std::exp(0.3 * severity + treatment / 2 * treated);
  }

  [[nodiscard]] Histories draw(Index subjects, std::uint64_t seed) const {
    Rows rows({{.name = "severity"},
               {.name = "arm", .levels = {"control", "treated"}},
               {.name = "weight"}});
    Random random(seed);
    for (Index kept = 0; kept < subjects;) {
      const double severity = random.normal(), weight = is_sampled && severity < 0 ? 3 : 1;
      if (random.uniform() * weight > 1) continue;
      ++kept;
      const double treated = random.uniform() < 1 / (1 + std::exp(-severity)) ? 1 : 0;
      const double end = 3 + 9 * random.uniform();
      const double ill = weibull_time(random, 1.4, 4, illness_ratio(severity, treated));
      const double dead = weibull_time(random, 1.2, 12);
      rows.next_subject();
      if (rows.add("well", ill < dead ? "ill" : "dead", 0, std::min(ill, dead), end,
                   {severity, treated, weight}) &&
          ill < dead)
        rows.add("ill", "dead", ill,
                 ill + weibull_time(random, 0.9, 3, death_ratio(severity, treated)), end,
                 {severity, treated, weight});
    }
    return rows.histories();
  }

  /// The population's chance of being well, or else ill, at t with everyone given one arm.
  [[nodiscard]] double occupation(bool is_ill, double t, double treated) const {
    const auto of_one = [&](double severity) {
      const double ratio = illness_ratio(severity, treated);
      const auto well = [&](double u) {
        return std::exp(-ratio * std::pow(u / 4, 1.4) - std::pow(u / 12, 1.2));
      };
      const auto falls_ill_and_lives = [&](double v) {
        const double u = t * v * v;
        return 2 * t * v * well(u) * ratio * 1.4 / 4 * std::pow(u / 4, 0.4) *
               std::exp(-death_ratio(severity, treated) * std::pow((t - u) / 3, 0.9));
      };
      const double density = std::exp(-severity * severity / 2) / std::sqrt(2 * std::acos(-1.0));
      return density * (is_ill ? Gauss::integrate(falls_ill_and_lives, 0.0, 1.0) : well(t));
    };
    return Gauss::integrate(of_one, -6.0, 0.0) + Gauss::integrate(of_one, 0.0, 6.0);
  }

  [[nodiscard]] double risk_of_death(double t, double treated) const {
    return 1 - occupation(false, t, treated) - occupation(true, t, treated);
  }
  [[nodiscard]] double time_in(bool is_ill, double horizon, double treated) const {
    return Gauss::integrate([&](double t) { return occupation(is_ill, t, treated); }, 0.0, horizon);
  }

 private:
  using Gauss = boost::math::quadrature::gauss<double, 30>;
};

}  // namespace cohorts
