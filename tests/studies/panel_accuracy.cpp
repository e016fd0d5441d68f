// The default fit of visits against known truths: its largest gap to the true occupation beside the
// Markov model's, and how often its 95% limits cover. Then small cohorts, and hazard ratios.
// Usage: panel_accuracy [COHORTS [FIRST_DESIGN [LAST_DESIGN [SUBJECTS]]]]
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <exception>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/panel/estimates.hpp>
#include <sojourn/panel/fit.hpp>
#include <sojourn/panel/passage.hpp>

#include "support/panel_cohorts.hpp"

namespace panel_study {

using namespace panel_cohorts;

struct Design {
  std::string name;
  std::function<Path(Random&)> draw;
  Schedule schedule = every(1);
  std::vector<Move> moves = illness_moves;
};

Draw lognormal_stay(double median, double sigma) {
  return [=](Random& random) { return median * std::exp(sigma * random.normal()); };
}

/// Gaps are exponential with a mean of a year, and subjects leave after 3 to 12 years.
std::vector<double> at_random(Random& random) {
  std::vector<double> times{0.0};
  const double end = 3 + 9 * random.uniform();
  while (times.back() < end) times.push_back(std::min(times.back() + random.exponential(), end));
  return times;
}

/// Each move has its own hazard, and with `recovers` the ill can get well.
std::function<Path(Random&)> competing(bool recovers) {
  return [=](Random& random) {
    Path path{{0.0, 0}};
    while (path.back().second != 2 && path.back().first < 13) {
      const auto [now, state] = path.back();
      const double death =
          state == 0 ? weibull_stay(0.7, 30)(random) : weibull_stay(1.4, 4)(random);
      const double other = state == 0 ? weibull_stay(1.8, 4)(random)
                           : recovers ? weibull_stay(0.8, 4)(random)
                                      : infinity;
      path.emplace_back(now + std::min(death, other), death < other ? 2 : 1 - state);
    }
    return path;
  };
}

std::vector<Design> designs() {
  const auto weibulls = [](double well, double ill) {
    return illness(weibull_stay(well, 5), weibull_stay(ill, 3));
  };
  const Draw cured = [](Random& r) { return r.uniform() < 0.3 ? 1e3 : weibull_stay(1.5, 3)(r); };
  const Draw gompertz = [](Random& r) { return std::log1p(r.exponential() * 0.35 / 0.04) / 0.35; };
  const Draw bathtub = [](Random& r) {
    return r.uniform() < 0.25 ? r.exponential() * 0.5 : weibull_stay(2.5, 6)(r);
  };
  return {{"Weibull 2, 2", weibulls(2, 2)},
          {"Weibull 0.7, 0.7", weibulls(0.7, 0.7)},
          {"Weibull 2, 0.7", weibulls(2, 0.7)},
          {"Weibull 1, 1", weibulls(1, 1)},
          {"Weibull 1.2, 0.85", weibulls(1.2, 0.85)},
          {"Weibull 3, 1.5", weibulls(3, 1.5)},
          {"Weibull 0.5, 3", weibulls(0.5, 3)},
          {"lognormal, random visits", illness(lognormal_stay(3, 0.8), lognormal_stay(2, 1)),
           at_random},
          {"Gompertz, every 2 years", illness(gompertz, weibull_stay(1.3, 3)), every(2)},
          {"30% cured", illness(cured, weibull_stay(1, 2))},
          {"bathtub, twice a year", illness(bathtub, weibull_stay(1.5, 2)), every(0.5)},
          {"competing hazards", competing(false), at_random},
          {"with recovery",
           competing(true),
           every(1),
           {{"well", "ill"}, {"well", "dead"}, {"ill", "well"}, {"ill", "dead"}}},
          {"Weibull 5, 4", weibulls(5, 4)},
          {"lognormal 0.4, early", illness(lognormal_stay(2, 0.4), lognormal_stay(3, 0.5)),
           every(0.5)}};
}

Matrix<> occupation_of(const PassageSummary& summary) {
  Matrix<> shares(std::ssize(summary.cdf), std::ssize(summary.states));
  for (Index state = 0; const StateUse& use : summary.states)
    shares.col(state++) = Vector<>::Map(use.occupation.data(), shares.rows());
  return shares;
}

/// Limits are judged where the true share is from 0.02 to 0.98. The gap is also taken from the
/// first year on, since few designs have a visit before it.
void study(const Design& design, int cohorts, Index subjects) {
  PassageQuestion question{.from = "well", .to = {"dead"}, .occupation = true};
  question.times = {0.1, 0.25};
  for (int k = 1; k <= 20; ++k) question.times.push_back(k / 2.0);
  const Index later = std::ranges::count_if(question.times, [](double t) { return t >= 1; });
  const Matrix<> truth = true_occupation(design.draw, question.times, 3, 400'000);
  const Eigen::ArrayXXd judged = ((truth.array() - 0.5).abs() < 0.48).cast<double>();
  Eigen::ArrayXXd covered = 0 * judged;
  double gap = 0, later_gap = 0, markov_gap = 0, seconds = 0;
  int failed = 0, mattered = 0;
  for (int seed = 1; seed <= cohorts; ++seed) {
    const Visits visits = followed(design.draw, subjects, seed, design.schedule).visits();
    const std::clock_t start = std::clock();
    const PanelFit fit = fit_panel(visits, {.moves = design.moves, .threads = 1});
    seconds += static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    const PassageAnswer answer = answer_passage(fit.model, question);
    const Matrix<> errors = (occupation_of(answer.estimate) - truth).cwiseAbs();
    gap += errors.maxCoeff();
    later_gap += errors.bottomRows(later).maxCoeff();
    covered += (occupation_of(answer.lower.value_or(answer.estimate)).array() <= truth.array() &&
                occupation_of(answer.upper.value_or(answer.estimate)).array() >= truth.array())
                   .cast<double>();
    failed += fit.converged ? 0 : 1;
    mattered += fit.markov.mattered ? 1 : 0;
    const PanelFit markov =
        fit_panel(visits, {.moves = design.moves, .stays = StayLaw::exponential, .threads = 1});
    markov_gap +=
        (occupation_of(summarise_passage(markov.model, question)) - truth).cwiseAbs().maxCoeff();
  }
  std::printf("| %-26s | %.3f | %.3f | %.3f | %.3f | %.3f | %.2f | %3d | %d | %.3f |\n",
              design.name.c_str(), gap / cohorts, later_gap / cohorts, markov_gap / cohorts,
              (covered * judged).sum() / judged.sum() / cohorts,
              (covered * judged).bottomRows(later).sum() / judged.bottomRows(later).sum() / cohorts,
              (covered / cohorts + 1 - judged).minCoeff(), mattered, failed, seconds / cohorts);
  std::fflush(stdout);
}

/// A fit is usable if it converged, its risk has limits within 0 and 1, and those of its hazard
/// ratios are within 10,000 times of 1.
void small_cohorts(int cohorts, StayLaw stays) {
  int usable = 0;
  double covered = 0, effects = 0;
  for (int seed = 1; seed <= cohorts; ++seed) {
    const PanelFit fit = fit_panel(five(100, seed).visits(), five_options(stays));
    const PassageAnswer answer = answer_passage(fit.model, {"mild", {"dead"}, {5.0}});
    bool is_usable = fit.converged && answer.lower.value_or(PassageSummary{}).cdf.at(0) > 0 &&
                     answer.upper.value_or(PassageSummary{}).cdf.at(0) < 1;
    for (std::size_t k = 0; const Effect& effect : hazard_ratios(fit.model)) {
      const double truth = std::exp(five_moves[k / 3].effects[k % 3]);
      is_usable = is_usable && effect.lower > 1e-4 && effect.upper < 1e4;
      covered += effect.lower <= truth && truth <= effect.upper ? 1 : 0;
      effects = effects + 1;
      ++k;
    }
    usable += is_usable ? 1 : 0;
  }
  std::printf("100 subjects, %s stays: %d of %d usable; hazard ratios covered %.3f\n",
              stays == StayLaw::smooth ? "smooth" : "exponential", usable, cohorts,
              covered / effects);
}

/// Treatment multiplies Weibull hazards of illness by 2, of death when well by 1, and when ill by
/// 1/2.
void proportional_hazards(int cohorts, double shape, Index subjects) {
  const Array<> truth = Eigen::Array3d(std::log(2.0), 0, -std::log(2.0));
  Array<> sums = 0 * truth, covered = sums;
  for (int seed = 1; seed <= cohorts; ++seed) {
    Clinic clinic{illness_states, {{"treated"}}};
    Random random(seed);
    for (Index subject = 0; subject < subjects; ++subject) {
      const auto x = static_cast<double>(subject % 2);
      const auto stay = [&](Index move, double mean) {
        return weibull_stay(shape, mean * std::exp(-truth[move] * x / shape))(random);
      };
      const double ill = stay(0, 6), dead = stay(1, 12), later = stay(2, 2.5);
      const Path path =
          ill < dead ? Path{{0, 0}, {ill, 1}, {ill + later, 2}} : Path{{0, 0}, {dead, 2}};
      clinic.observe(path, every(1)(random), {x});
    }
    const PanelFit fit = fit_panel(
        clinic.visits(), {.moves = illness_moves, .covariates = {"treated"}, .threads = 1});
    for (Index m = 0; const Effect& effect : hazard_ratios(fit.model)) {
      sums[m] += effect.estimate;
      covered[m] += std::abs(effect.estimate - truth[m]) < 1.96 * effect.standard_error ? 1 : 0;
      ++m;
    }
  }
  sums = (sums / cohorts).exp();
  std::printf("Weibull %.1f, hazard ratios 2, 1, 0.5: %.3f, %.3f, %.3f; covered %.3f\n", shape,
              sums[0], sums[1], sums[2], covered.mean() / cohorts);
}

}  // namespace panel_study

int main(int argc, char** argv) try {
  using namespace panel_study;
  const std::vector<Design> all = designs();
  const auto argument = [&](int k, int usual) { return argc > k ? std::stoi(argv[k]) : usual; };
  const int cohorts = argument(1, 100), count = static_cast<int>(all.size());
  const Index subjects = argument(4, 1000);
  std::puts(
      "| design | gap | later | Markov | covered | later | least | mattered | failed | seconds |");
  for (int k = argument(2, 0); k <= argument(3, count + 1); ++k) {
    if (k < count) study(all[to_size(k)], cohorts, subjects);
    if (k == count)
      for (const StayLaw stays : {StayLaw::exponential, StayLaw::smooth})
        small_cohorts(cohorts, stays);
    if (k == count + 1)
      for (const double shape : {0.7, 1.0, 2.0}) proportional_hazards(cohorts, shape, subjects);
  }
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
