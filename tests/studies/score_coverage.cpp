// How often the limits of the Brier score and the AUC cover the truth, as follow-up thins out; and
// what it costs the scores that events are only seen at yearly visits.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/prognosis/scores.hpp>

namespace score_study {

using namespace sojourn;

enum class Watching { for_ever, until_censored, at_visits };

/// The target has a Weibull hazard times exp(0.8 x), for a normal x, and another exit competes. The
/// risks that are scored ignore that exit, so they are too high.
RiskScores trial(Index subjects, double time, Watching watching, Random random) {
  std::vector<Observation> waits;
  Vector<> risks(subjects);
  for (double& risk : risks) {
    const double rate = 0.05 * std::exp(0.8 * random.normal());
    const double target = std::pow(random.exponential() / rate, 1 / 1.3);
    const double other = 25 * random.exponential(), end = std::min(target, other);
    const double last = watching == Watching::for_ever         ? infinity
                        : watching == Watching::until_censored ? 10 * random.uniform()
                                                               : std::ceil(10 * random.uniform());
    risk = -std::expm1(-rate * std::pow(time, 1.3));
    waits.push_back(
        {.time = std::min(end, last), .event = end < last, .exit = target < other ? 0 : 1});
    if (watching == Watching::at_visits && end < last) {
      waits.back().time = std::floor(end);
      waits.back().upper = std::floor(end) + 1;
    }
  }
  return score_risks(Sample(std::move(waits)), risks, time);
}

void report(Index subjects, double time, Watching watching) {
  constexpr int trials = 2000;
  const RiskScores truth = trial(1'000'000, time, Watching::for_ever, Random(1));
  std::printf("%4td subjects by %3.1f%s:", subjects, time,
              watching == Watching::at_visits ? ", at visits" : "           ");
  for (const auto member : {&RiskScores::brier, &RiskScores::skill, &RiskScores::auc}) {
    double given = 0, covered = 0, bias = 0;
    for (int i = 0; i < trials; ++i) {
      const Scored score = trial(subjects, time, watching, Random(2, to_size(i))).*member;
      if (std::isnan(score.lower)) continue;
      const double value = (truth.*member).value;
      ++given;
      covered += score.lower <= value && value <= score.upper ? 1 : 0;
      bias += score.value - value;
    }
    std::printf("   bias %+.4f, covers %.1f%% of %.0f", bias / given, 100 * covered / given, given);
  }
  std::printf("\n");
}

}  // namespace score_study

int main() {
  using enum score_study::Watching;
  std::printf("The Brier score, the skill and the AUC\n");
  for (const double time : {1.0, 5.0, 8.0, 9.0}) score_study::report(500, time, until_censored);
  score_study::report(100, 5, until_censored);
  for (const double time : {4.5, 5.0}) score_study::report(500, time, at_visits);
}
