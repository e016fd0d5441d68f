// The default Erlang mixture against known truths from outside its family. Each figure is the mean
// largest error of its cdf, over that of Kaplan-Meier's curve. Arguments: a factor on the number of
// samples, and a word that the names of the designs must hold.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <functional>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/laws/detail/fitting/observed_curve.hpp>
#include <sojourn/laws/fit_erlang_mixture.hpp>
#include <sojourn/stats/kaplan_meier.hpp>

namespace mixture_study {
namespace {

using namespace sojourn;
using Curve = std::function<double(double)>;

struct Design {
  std::string name;
  Curve survival;
  double censored_by = infinity;  ///< Follow-up after entry is uniform up to this.
  Stretch entry{};                ///< Entry is uniform over this.
  double from = 0.0;              ///< Both curves are conditional on lasting this long.
};

Curve weibull(double shape, double scale) {
  return [=](double t) { return std::exp(-std::pow(t / scale, shape)); };
}
Curve lognormal(double median, double sigma) {
  return
      [=](double t) { return std::erfc(std::log(t / median) / sigma / std::numbers::sqrt2) / 2; };
}
Curve gompertz(double level, double slope) {
  return [=](double t) { return std::exp(-level / slope * std::expm1(slope * t)); };
}
Curve pareto(double index) {
  return [=](double t) { return std::pow(1 + t, -index); };
}
Curve earlier(const Curve& a, const Curve& b) {
  return [=](double t) { return a(t) * b(t); };
}
Curve either(double share, const Curve& a, const Curve& b) {
  return [=](double t) { return share * a(t) + (1 - share) * b(t); };
}

std::vector<Design> designs() {
  return {
      {"exponential", weibull(1, 1), 4},
      {"Weibull 0.3", weibull(0.3, 1)},
      {"lognormal 3", lognormal(1, 3), 200},
      {"Pareto 0.7", pareto(0.7)},
      {"bathtub", earlier(weibull(0.5, 100), weibull(5, 20)), 40},
      {"Gompertz ages", gompertz(5e-5, 0.09), 200},
      {"Gompertz, entry 50 to 85", gompertz(5e-5, 0.09), 20, {50, 85}, 55},
      {"Weibull 1.5, entry 0 to 2", weibull(1.5, 2), 5, {0, 2}, 0.2},
      {"40% cured", either(0.6, weibull(1.5, 2), [](double) { return 1.0; }), 15},
      {"two narrow peaks", either(0.4, lognormal(2, 0.1), lognormal(6, 0.08))},
      {"log-logistic 0.6", [](double t) { return 1 / (1 + std::pow(t / 5, 0.6)); }, 1000},
      {"Weibull 0.15", weibull(0.15, 1)},
      {"whole lives, with infant deaths", earlier(weibull(0.25, 1e6), gompertz(3e-5, 0.1))},
      {"uniform", [](double t) { return std::clamp(2 - t / 3, 0.0, 1.0); }},
      {"a hazard that steps",
       [](double t) { return std::exp(-0.1 * t - 0.9 * std::clamp(t - 2, 0.0, 0.5)); }, 20},
      {"Pareto 1.2, entry 1 to 10", pareto(1.2), 100, {1, 10}, 2},
      {"Weibull 9, entry 60 to 90", weibull(9, 85), 8, {60, 90}, 63},
      {"bathtub, entry 0 to 10", earlier(weibull(0.4, 60), weibull(4, 15)), 30, {0, 10}, 1},
      {"a 5% peak on a lognormal", either(0.05, lognormal(1, 0.03), lognormal(2, 1)), 30},
      // These played no part in tuning the search.
      {"lognormal 5", lognormal(1, 5), 1e5},
      {"Burr", [](double t) { return std::pow(1 + t * t * t, -0.2); }},
      {"deep bathtub", earlier(weibull(0.2, 300), weibull(12, 10))},
      {"Gompertz-Makeham, entry 30 to 90",
       earlier(weibull(1, 500), gompertz(1e-5, 0.11)),
       25,
       {30, 90},
       35},
      {"Weibull 0.5, entry 0 to 3", weibull(0.5, 2), 30, {0, 3}, 0.3},
      {"exponential after a delay", [](double t) { return std::exp(-std::max(t - 1, 0.0)); }, 8},
  };
}

/// The inverse of a survival function, by a table that is fine in log time.
class Quantiles {
 public:
  explicit Quantiles(const Curve& survival) {
    for (int i = 0; i < size; ++i) cdf_.push_back(1 - survival(time_at(i)));
  }

  [[nodiscard]] double operator()(double p) const {
    const auto above = std::ranges::upper_bound(cdf_, p);
    if (above == cdf_.end()) return time_at(size);
    if (above == cdf_.begin()) return time_at(0);
    return time_at(static_cast<double>(above - cdf_.begin()) - (*above - p) / (*above - above[-1]));
  }

 private:
  static constexpr int size = 200'000;
  [[nodiscard]] static double time_at(double place) { return std::exp(place / 2000 - 60); }

  std::vector<double> cdf_;
};

Sample draw(const Design& design, const Quantiles& quantile, int count, Random& random) {
  std::vector<Observation> waits;
  while (std::ssize(waits) < count) {
    const double time = quantile(random.uniform());
    const double entry = std::lerp(design.entry.from, design.entry.to, random.uniform());
    const double end = entry + design.censored_by * random.uniform();
    if (time > entry)
      waits.push_back({.time = std::min(time, end), .event = time < end, .entry = entry});
  }
  return Sample(std::move(waits));
}

/// The largest errors of the law and of Kaplan-Meier's curve, up to the last time with 10 at risk:
/// after that the curve is poor, which would flatter the law.
std::pair<double, double> errors(const Design& design, const Sample& sample,
                                 const ErlangMixture<>& law) {
  const KaplanMeier curve = kaplan_meier(detail::from_then_on(sample, design.from));
  std::size_t end = curve.times.size();
  while (curve.at_risk[end - 1] < 10) --end;
  double ours = 0.0;
  double theirs = 0.0;
  for (std::size_t i = 1; i < end; ++i) {
    const double truth = design.survival(curve.times[i]) / design.survival(design.from);
    theirs = std::max({theirs, std::abs(curve.estimates[i].survival - truth),
                       std::abs(curve.estimates[i - 1].survival - truth)});
    if (i % (1 + end / 500) == 0 || i + 1 == end)
      ours = std::max(ours,
                      std::abs(survival(law, curve.times[i]) / survival(law, design.from) - truth));
  }
  return {ours, theirs};
}

void run(const Design& design, double effort) {
  const Quantiles quantile(design.survival);
  std::printf("%-34s", design.name.c_str());
  int unconverged = 0;
  for (const auto& [count, samples] :
       {std::pair{200, 100}, {2000, 30}, {20'000, 8}, {100'000, 4}}) {
    const double repeats = std::ceil(effort * samples);
    double ours = 0.0, theirs = 0.0, components = 0.0;
    double spent = 0.0;
    for (int repeat = 0; repeat < repeats; ++repeat) {
      Random random(to_size(count + repeat));
      const Sample sample = draw(design, quantile, count, random);
      const std::clock_t start = std::clock();
      const ErlangMixtureFit fit = fit_erlang_mixture(sample);
      spent += 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
      const auto [our_error, their_error] = errors(design, sample, fit.law);
      ours += our_error;
      theirs += their_error;
      components += static_cast<double>(fit.law.shapes().size());
      unconverged += fit.converged ? 0 : 1;
    }
    std::printf(" | %4.2f %4.1f %5.1f", ours / theirs, components / repeats, spent / repeats);
  }
  std::printf(" | %d\n", unconverged);
  std::fflush(stdout);
}

}  // namespace
}  // namespace mixture_study

int main(int count, char** words) {
  std::printf(
      "At 200, 2,000, 20,000 and 100,000 times: error ratio, components and ms. Then fits "
      "that did not converge.\n");
  for (const auto& design : mixture_study::designs())
    if (count < 3 || design.name.contains(words[2]))
      mixture_study::run(design, count > 1 ? std::stod(words[1]) : 1.0);
}
