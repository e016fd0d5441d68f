// The default fit of a cohort against known truths: its error beside Aalen-Johansen's, and how
// often its 95% limits cover. Usage: hazard_accuracy [COHORTS [FIRST_DESIGN [LAST_DESIGN]]]
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <functional>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/io/histories.hpp>

#include "hazard_designs.hpp"
#include "support/cohorts.hpp"

namespace hazard_study {

Histories draw(const Design& design, std::uint64_t seed) {
  const auto recorded = [&](double t) {
    return design.step > 0 ? design.step * std::ceil(t / design.step) : t;
  };
  cohorts::Rows rows;
  Random random(seed);
  for (Index subject = 0; subject < design.subjects;) {
    double now = design.entry ? design.entry(random) : 0.0;
    const double end = now + design.censoring(random);
    const Course course = design.course(random);
    if (course[0].time < now) continue;
    rows.next_subject();
    ++subject;
    const char* state = "well";
    for (const auto& [to, time] : course) {
      if (!rows.add(state, to, now, recorded(time), end)) break;
      state = to;
      now = recorded(time);
    }
  }
  return rows.histories(design.entry ? LateEntry::truncated : LateEntry::refuse);
}

/// The true risk comes from a million courses. It is judged at 30 times, which are evenly spaced in
/// it up to the 90th percentile of follow-up.
struct Truth {
  explicit Truth(Design design) {
    std::vector<double> deaths, ends;
    Random random(99);
    while (deaths.size() < 1'000'000)
      if (const Course course = design.course(random); course[0].time > design.elapsed)
        deaths.push_back(course.back().time - design.elapsed);
    std::ranges::sort(deaths);
    design.subjects = 20'000;
    const Histories cohort = draw(design, 0);
    for (Index s = 0; s < cohort.subjects(); ++s)
      ends.push_back(cohort.stays(s).back().exit - design.elapsed);
    std::ranges::sort(ends);
    const auto deaths_by = [&](double t) {
      return std::ranges::upper_bound(deaths, t) - deaths.begin();
    };
    const Index last = deaths_by(ends[ends.size() * 9 / 10]);
    for (Index k = 1; k <= 30; ++k) {
      double t = deaths[to_size(last * k / 30 - 1)];
      if (design.step > 0) t = design.step * std::max(1.0, std::floor(t / design.step));
      if (!times.empty() && t == times.back()) continue;
      times.push_back(t);
      risks.push_back(static_cast<double>(deaths_by(t)) / 1e6);
    }
  }

  std::vector<double> times, risks;
};

/// Returns the error over Aalen-Johansen's.
double judge(const Design& design, int cohorts) {
  const Truth truth(design);
  const PassageQuestion question{
      .from = "well", .to = {"dead"}, .times = truth.times, .elapsed = design.elapsed};
  const Eigen::Map<const Array<>> risks(truth.risks.data(), std::ssize(truth.risks));
  const auto array = [&](const std::vector<double>& v) {
    return Eigen::Map<const Array<>>(v.data(), risks.size());
  };
  double error = 0, observed_error = 0;
  Array<> covered = Array<>::Zero(risks.size());
  int unconverged = 0;
  for (int seed = 1; seed <= cohorts; ++seed) {
    const Histories cohort = draw(design, static_cast<std::uint64_t>(seed));
    const FlowgraphFit fit = fit_flowgraph(cohort, {.threads = 1});
    const PassageAnswer answer = answer_passage(fit, question);
    const StepCurve observed = empirical_passage(cohort, "well", {"dead"}, design.elapsed);
    unconverged += fit.converged ? 0 : 1;
    error += (array(answer.estimate.cdf) - risks).abs().maxCoeff() / cohorts;
    observed_error +=
        (array(truth.times).unaryExpr([&](double t) { return observed.at(t); }) - risks)
            .abs()
            .maxCoeff() /
        cohorts;
    covered +=
        (array(answer.lower->cdf) <= risks && risks <= array(answer.upper->cdf)).cast<double>() /
        cohorts;
  }
  std::printf("| %s | %td | %.4f | %.2f | %.1f%% | %.0f%% |%s\n", design.name.c_str(),
              design.subjects, error, error / observed_error, 100 * covered.mean(),
              100 * covered.minCoeff(),
              unconverged > 0 ? text(" ", unconverged, " did not converge").c_str() : "");
  std::fflush(stdout);
  return error / observed_error;
}

/// The largest error in a patient's risk, for x from -2 to 2 and times up to 10, in 10,000
/// subjects.
void judge_patients(const char* name, const std::function<double(double, Random&)>& time_of,
                    const std::function<double(double, double)>& risk_of) {
  constexpr int cohorts = 5;
  double mean = 0, worst = 0;
  for (std::uint64_t seed = 1; seed <= cohorts; ++seed) {
    const FlowgraphFit fit =
        fit_flowgraph(cohorts::with_covariate(10'000, seed, time_of), {.covariates = {"x"}});
    double largest = 0;
    for (const double x : {-2.0, -1.0, 0.0, 1.0, 2.0}) {
      const std::vector<double> times{0.25, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 8, 10};
      const auto curve =
          passage_curve(first_passage(fit, "well", "dead", {.patient = {{"x", x}}}), times);
      for (std::size_t i = 0; i < times.size(); ++i)
        largest = std::max(largest, std::abs(curve.cdf[i] - risk_of(x, times[i])));
    }
    mean += largest / cohorts;
    worst = std::max(worst, largest);
  }
  std::printf("| %s | %.3f | %.3f |\n", name, mean, worst);
}

void judge_covariates() {
  const auto weibull = [](const char* name, double (*log_ratio)(double)) {
    judge_patients(
        name, [=](double x, Random& r) { return weibull_time(r, 1.5, 6, std::exp(log_ratio(x))); },
        [=](double x, double t) {
          return -std::expm1(-std::exp(log_ratio(x)) * std::pow(t / 6, 1.5));
        });
  };
  std::puts("\n| The covariate | Mean largest error | Worst |\n| --- | ---: | ---: |");
  weibull("multiplies the hazard", [](double x) { return 0.7 * x; });
  weibull("acts as a parabola", [](double x) { return 0.4 * x * x; });
  judge_patients(
      "stretches a lognormal time",
      [](double x, Random& r) { return std::exp(1.2 + 0.5 * x + 0.8 * r.normal()); },
      [](double x, double t) {
        return std::erfc((1.2 + 0.5 * x - std::log(t)) / 0.8 / std::numbers::sqrt2) / 2;
      });
  judge_patients(
      "stretches a sharp log-logistic time",
      [](double x, Random& r) {
        const double u = r.uniform();
        return std::exp(1.2 + 0.6 * x) * std::cbrt(u / (1 - u));
      },
      [](double x, double t) { return 1 / (1 + std::pow(std::exp(1.2 + 0.6 * x) / t, 3)); });
}

/// The error of patients' risks at the time 4, and how often their limits cover, in 40 cohorts of
/// 2,000 with two flags and a number. `log_ratio(a, b, x)` multiplies a Weibull hazard.
void judge_interaction(const char* name, double (*log_ratio)(double, double, double)) {
  constexpr std::uint64_t cohorts = 40;
  double squares = 0, covered = 0, count = 0;
  for (std::uint64_t seed = 1; seed <= cohorts; ++seed) {
    cohorts::Rows rows({{.name = "a"}, {.name = "b"}, {.name = "x"}});
    Random random(seed);
    for (int i = 0; i < 2000; ++i) {
      const double a = i % 2, b = i % 4 < 2 ? 0 : 1, x = random.normal();
      const double time = weibull_time(random, 1.5, 6, std::exp(log_ratio(a, b, x)));
      rows.next_subject();
      rows.add("well", "dead", 0, time, 3 + 10 * random.uniform(), {a, b, x});
    }
    const FlowgraphFit fit = fit_flowgraph(rows.histories(), {.covariates = {"a", "b", "x"}});
    for (int patient = 0; patient < 12; ++patient, ++count) {
      const double a = patient % 2, b = patient % 4 < 2 ? 0 : 1, x = 1.25 * (patient % 3 - 1);
      const PassageAnswer answer = answer_passage(fit, {.from = "well",
                                                        .to = {"dead"},
                                                        .times = {4},
                                                        .patient = {{"a", a}, {"b", b}, {"x", x}}});
      const double truth = -std::expm1(-std::exp(log_ratio(a, b, x)) * std::pow(4.0 / 6, 1.5));
      squares += std::pow(answer.estimate.cdf[0] - truth, 2);
      covered += answer.lower->cdf[0] <= truth && truth <= answer.upper->cdf[0] ? 1 : 0;
    }
  }
  std::printf("| %s | %.3f | %.0f%% |\n", name, std::sqrt(squares / count), 100 * covered / count);
}

void judge_interactions() {
  std::puts("\n| The log hazard ratio | Error | Coverage |\n| --- | ---: | ---: |");
  judge_interaction("0.5 (x − a), with no interaction",
                    [](double a, double, double x) { return 0.5 * (x - a); });
  judge_interaction("0.5 x − 0.15 a x, which the data hardly show",
                    [](double a, double, double x) { return (0.5 - 0.15 * a) * x; });
  judge_interaction("0.5 x − a x", [](double a, double, double x) { return (0.5 - a) * x; });
  judge_interaction("0.5 a x²", [](double a, double, double x) { return 0.5 * a * x * x; });
  judge_interaction("a b x", [](double a, double b, double x) { return a * b * x; });
}

/// The largest distance of each method's risk of death from Aalen-Johansen's.
void judge_real_cohorts() {
  std::puts("\n| Cohort | Default | Erlang mixtures | The recipe |\n| --- | ---: | ---: | ---: |");
  for (const std::string name : {"bladder", "colon", "mgus2", "rotterdam"}) {
    const Histories cohort = read_histories(SOJOURN_SOURCE_DIR "/examples/data/" + name + ".csv");
    const auto gap = [&](const FlowgraphOptions& options) {
      return cohorts::gap_to_aalen_johansen(cohort, fit_flowgraph(cohort, options));
    };
    std::printf("| %s | %.3f | %.3f | %.3f |\n", name.c_str(), gap({}),
                gap({.family = Family::erlang_mixture}), gap({.method = FlowgraphMethod::rubio}));
  }
}

void run(int cohorts, std::size_t first, std::size_t last) {
  std::vector<Design> designs = first_designs();
  for (Design& design : later_designs()) designs.push_back(std::move(design));
  std::puts(
      "| Truth | Subjects | Error | Over Aalen-Johansen's | Coverage | Least |\n| --- | ---: | "
      "---: | ---: | ---: | ---: |");
  double sum = 0, count = 0;
  for (std::size_t d = first; d <= last && d < designs.size(); ++d, ++count)
    sum += judge(designs[d], cohorts);
  if (count > 0) std::printf("| On average | | | %.2f | | |\n", sum / count);
  if (last < designs.size()) return;
  judge_covariates();
  judge_interactions();
  judge_real_cohorts();
}

}  // namespace hazard_study

int main(int argc, char** argv) {
  try {
    hazard_study::run(argc > 1 ? std::stoi(argv[1]) : 400, argc > 2 ? std::stoul(argv[2]) : 0,
                      argc > 3 ? std::stoul(argv[3]) : 1000);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
