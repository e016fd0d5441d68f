#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/stats/histories.hpp>

// Cohorts that are drawn by hand, so that they owe nothing to the code that fits them.
namespace cohorts {

using namespace sojourn;

/// Gathers rows, and their covariates.
class Rows {
 public:
  explicit Rows(std::vector<Covariate> covariates = {}) : covariates_(std::move(covariates)) {}

  void next_subject() { ids_.push_back(std::to_string(ids_.size())); }

  /// A stay that is censored if it outlasts `end`. Returns whether it was seen to end.
  bool add(const char* from, const char* to, double entry, double exit, double end,
           const std::vector<double>& values = {}) {
    records_.push_back({ids_.back(), from, exit <= end ? to : "", entry, std::min(exit, end)});
    for (std::size_t k = 0; k < values.size(); ++k) covariates_[k].values.push_back(values[k]);
    return exit <= end;
  }

  [[nodiscard]] Histories histories(LateEntry late = LateEntry::refuse) const {
    return Histories(records_, covariates_, {}, late);
  }

 private:
  std::deque<std::string> ids_;
  std::vector<Record> records_;
  std::vector<Covariate> covariates_;
};

/// A time whose cumulative hazard is ratio (t / scale)^shape.
inline double weibull_time(Random& random, double shape, double scale, double ratio = 1.0) {
  return scale * std::pow(random.exponential() / ratio, 1 / shape);
}

/// From "well" to "dead" after time_of(x, random), for a standard normal covariate x.
inline Histories with_covariate(Index subjects, std::uint64_t seed,
                                const std::function<double(double, Random&)>& time_of) {
  Rows rows({{.name = "x"}});
  Random random(seed);
  for (Index i = 0; i < subjects; ++i) {
    const double x = random.normal();
    const double time = time_of(x, random);
    rows.next_subject();
    rows.add("well", "dead", 0, time, 2 + 10 * random.uniform(), {x});
  }
  return rows.histories();
}

/// Log hazard ratios: of `dose` on illness; of the arm "treated" on both deaths; and of
/// log2(1 + entry) on death after illness.
struct Effects {
  double dose = 0.7;
  double treated = -0.5;
  double entry = 0.0;
};

/// Illness and death with Weibull hazards. Nobody is censored before time 4.
inline Histories with_effects(const Effects& effects, Index subjects, std::uint64_t seed) {
  Rows rows({{.name = "dose"}, {.name = "arm", .levels = {"control", "treated"}}});
  Random random(seed);
  for (Index subject = 0; subject < subjects; ++subject) {
    const double dose = random.normal();
    const double treated = random.uniform() < 0.5 ? 1 : 0;
    const double end = 4 + 10 * random.uniform(), arm = std::exp(effects.treated * treated);
    const double ill = weibull_time(random, 1.4, 4, std::exp(effects.dose * dose));
    const double dead = weibull_time(random, 1.2, 12, arm);
    rows.next_subject();
    if (!rows.add("well", ill < dead ? "ill" : "death", 0, std::min(ill, dead), end,
                  {dose, treated}) ||
        dead < ill)
      continue;
    const double ratio = arm * std::exp(effects.entry * std::log2(1 + ill));
    rows.add("ill", "death", ill, ill + weibull_time(random, 0.8, 2, ratio), end, {dose, treated});
  }
  return rows.histories();
}

}  // namespace cohorts
