#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/stats/histories.hpp>

// Two arms with a known truth. From "well", the hazards of "ill" and "dead" are constant. Treatment
// halves the first and frailty triples it; half of all subjects are frail.
namespace two_arms {

using namespace sojourn;

inline constexpr double dying = 0.1;

inline double falling_ill(bool treated, bool frail) {
  return 0.15 * (treated ? 0.5 : 1) * (frail ? 3 : 1);
}

/// The mean time in "well" before t, if all were given one arm.
inline double time_well(bool treated, bool frail, double t) {
  const double rate = falling_ill(treated, frail) + dying;
  return -std::expm1(-rate * t) / rate;
}
inline double time_well(bool treated, double t) {
  return (time_well(treated, false, t) + time_well(treated, true, t)) / 2;
}

/// The risk of "ill" by t.
inline double risk(bool treated, double t) {
  return (falling_ill(treated, false) * time_well(treated, false, t) +
          falling_ill(treated, true) * time_well(treated, true, t)) /
         2;
}

/// The frail are treated with the given chance, and the others with the rest of it.
inline Histories draw(std::size_t subjects, double frail_treated, Random random) {
  std::vector<std::string> ids(subjects);
  std::vector<Record> records;
  Covariate arm{.name = "arm", .levels = {"control", "treated"}}, frailty{.name = "frail"};
  for (std::size_t i = 0; i < subjects; ++i) {
    const bool frail = random.uniform() < 0.5;
    const bool treated = random.uniform() < (frail ? frail_treated : 1 - frail_treated);
    const double ill = random.exponential() / falling_ill(treated, frail);
    const double dead = random.exponential() / dying, end = 2 + 6 * random.uniform();
    const double left = std::min({ill, dead, end});
    ids[i] = std::to_string(i);
    records.push_back({ids[i], "well", left == end ? "" : left == ill ? "ill" : "dead", 0, left});
    arm.values.push_back(treated ? 1 : 0);
    frailty.values.push_back(frail ? 1 : 0);
  }
  return Histories(records, {arm, frailty});
}

}  // namespace two_arms
