#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/detail/fitting/observed_curve.hpp>
#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/survival_figures.hpp>
#include <sojourn/stats/detail/lattice.hpp>
#include <sojourn/stats/kaplan_meier.hpp>
#include <sojourn/stats/sample.hpp>
#include <sojourn/stats/time_bins.hpp>

namespace sojourn::plot {

/// A law set against a sample. The sample's side is Kaplan-Meier's curve, or Turnbull's if it has
/// intervals. Under left truncation both sides are conditional on lasting to `start()`.
class GoodnessOfFit {
 public:
  GoodnessOfFit(AnyLaw<> law, const Sample& sample, std::string time_label = "Time")
      : law_(std::move(law)), time_label_(std::move(time_label)) {
    auto observed = sojourn::detail::observed_curve(sample, true);
    name_ = observed.name();
    curve_ = std::move(observed.steps);
    start_ = observed.start;
    has_intervals_ = observed.has_intervals;
    is_coarse_ = has_intervals_ || sojourn::detail::coarse_step(sample) > 0;
    start_hazard_ = cumulative_hazard(law_, start_);
    const double events = std::min(std::accumulate(curve_.events.begin(), curve_.events.end(), 0.0),
                                   static_cast<double>(sample.size()));
    const double bins = (has_intervals_ ? 1 : 2) * std::cbrt(events);
    bins_ = time_bins(curve_, static_cast<int>(std::clamp(bins, 1.0, 40.0)), start_);
    is_wide_ = bins_.size() > 2 && bins_.back().to > 100 * bins_[bins_.size() / 2].to;
  }

  [[nodiscard]] double start() const { return start_; }
  [[nodiscard]] bool has_intervals() const { return has_intervals_; }

  [[nodiscard]] Chart survival() const {
    Chart chart{.x = time_axis(curve_.times.back()),
                .y = {.label = "Survival", .min = 0, .max = 1}};
    add_kaplan_meier(
        chart, curve_,
        {.label = name_, .colour = Colour::black, .band = !has_intervals_, .at_risk = true});
    chart.at_risk.back().label.clear();
    return chart.add(fitted(chart.x, [&](const LawValues<double>& at) { return conditional(at); }));
  }

  [[nodiscard]] Chart density() const {
    Histogram bars{
        .edges = {is_wide_ ? earliest() : start_}, .label = "Observed", .colour = Colour::grey};
    for (const TimeBin& bin : bins_) {
      bars.edges.push_back(bin.to);
      bars.heights.push_back(is_wide_ ? bin.mass / std::log(bin.to / bars.edges.end()[-2])
                                      : bin.density());
    }
    Chart chart{.title = "Density",
                .x = time_axis(last_event()),
                .y = {.label = is_wide_ ? "Per unit of log time" : "Per unit of time"}};
    Line line =
        fitted(chart.x, [&](const LawValues<double>& at) { return at.hazard * conditional(at); });
    for (std::size_t i = 0; is_wide_ && i < line.x.size(); ++i) line.y[i] *= line.x[i];
    bound(chart.y, line.y, bars.heights);
    return chart.add(std::move(bars)).add(std::move(line));
  }

  /// Events over time at risk in each bin, with 95% limits.
  [[nodiscard]] Chart hazard() const {
    Points points{.label = "Observed", .colour = Colour::black, .size = 2.4};
    ErrorBars limits;
    for (const TimeBin& bin : bins_) {
      const double spread = has_intervals_ ? undefined : std::exp(1.96 / std::sqrt(bin.events));
      const double observed = is_coarse_ ? mean_hazard(bin) : bin.hazard();
      if (!std::isfinite(observed)) continue;
      points.x.push_back(bin.at);
      points.y.push_back(observed);
      limits.lower.push_back(observed / spread);
      limits.upper.push_back(observed * spread);
    }
    limits.x = points.x;
    Chart chart{.title = "Hazard",
                .x = time_axis(last_event()),
                .y = {.label = "Per unit of time", .log = is_wide_}};
    Line line = fitted(chart.x, [](const LawValues<double>& at) { return at.hazard; });
    if (!is_wide_) bound(chart.y, line.y, points.y);
    return chart.add(std::move(points)).add(std::move(limits)).add(std::move(line));
  }

  /// The Q-Q plot, which shows the tail.
  [[nodiscard]] Chart quantiles() const {
    auto [times, survivals] = mid_steps();
    const Values expected = evaluate(std::move(survivals), [&](double survival) {
      return upper_quantile(law_, survival * std::exp(-start_hazard_));
    });
    return against_diagonal({.title = "Q-Q plot",
                             .x = {.label = "Fitted quantile", .log = is_wide_},
                             .y = {.label = "Observed time", .log = is_wide_}},
                            expected, times);
  }

  /// The P-P plot, which shows the middle.
  [[nodiscard]] Chart probabilities() const {
    auto [times, survivals] = mid_steps();
    Values expected;
    for (const auto& at : values_over(law_, times)) expected.push_back(1 - conditional(at));
    return against_diagonal(
        {.title = "P-P plot",
         .x = {.label = "Fitted probability"},
         .y = {.label = "Observed probability"}},
        expected, evaluate(std::move(survivals), [](double survival) { return 1 - survival; }));
  }

  [[nodiscard]] Panels panels() const {
    return {.charts = {density(), hazard(), quantiles(), probabilities()}};
  }

 private:
  [[nodiscard]] double conditional(const LawValues<double>& at) const {
    return std::exp(start_hazard_ - at.cumulative_hazard);
  }

  /// From the fall of the curve, where the time at risk is not known.
  [[nodiscard]] double mean_hazard(const TimeBin& bin) const {
    return std::log1p(bin.mass / curve_.at(bin.to).survival) / (bin.to - bin.from);
  }

  [[nodiscard]] double last_event() const {
    return bins_.empty() ? curve_.times.back() : bins_.back().to;
  }

  /// Where a logarithmic axis begins.
  [[nodiscard]] double earliest() const { return std::max(start_, bins_.front().to / 10); }

  [[nodiscard]] Axis time_axis(double end) const {
    return {
        .label = time_label_, .min = is_wide_ ? earliest() : start_, .max = end, .log = is_wide_};
  }

  template <std::invocable<const LawValues<double>&> Value>
  [[nodiscard]] Line fitted(const Axis& axis, const Value& value) const {
    Line line{.x = spaced(axis.min, axis.max, 401),
              .label = "Fitted",
              .colour = Colour::blue,
              .dash = Dash::solid};
    if (axis.log)
      line.x = evaluate(spaced(std::log(axis.min), std::log(axis.max), 401),
                        [](double x) { return std::exp(x); });
    for (const auto& at : values_over(law_, line.x)) line.y.push_back(value(at));
    return line;
  }

  /// Keeps a curve that shoots up, as some do at 0, from flattening what was observed.
  static void bound(Axis& axis, const Values& curve, const Values& observed) {
    axis.min = 0;
    if (observed.empty()) return;
    const double ceiling = 2 * std::ranges::max(observed);
    if (std::ranges::any_of(curve, [&](double y) { return y > ceiling; })) axis.max = ceiling;
  }

  /// Event times, and the survival halfway down each one's step, or at its foot if times are
  /// coarse: the first and last few, and a hundred or so between.
  [[nodiscard]] std::pair<Values, Values> mid_steps() const {
    std::vector<std::size_t> steps;
    for (std::size_t i = 0; i < curve_.times.size(); ++i)
      if (curve_.events[i] > 1e-2 || (curve_.events[i] > 0 && !has_intervals_)) steps.push_back(i);
    Values times;
    Values survivals;
    for (std::size_t k = 0; k < steps.size(); ++k) {
      if (std::min(k, steps.size() - 1 - k) >= 10 && k % (1 + steps.size() / 100) != 0) continue;
      const std::size_t i = steps[k];
      const double top = i > 0 ? curve_.estimates[i - 1].survival : 1.0;
      const double foot = curve_.estimates[i].survival;
      times.push_back(curve_.times[i]);
      survivals.push_back(is_coarse_ && foot > 0 ? foot : std::midpoint(top, foot));
    }
    return {std::move(times), std::move(survivals)};
  }

  static Chart against_diagonal(Chart chart, const Values& x, const Values& y) {
    detail::Extent range{.log = chart.x.log};
    range.include(x);
    range.include(y);
    const Values ends{range.low, range.high};
    return chart
        .add(Line{.x = ends, .y = ends, .colour = Colour::grey, .dash = Dash::dashed, .width = 1})
        .add(Points{.x = x, .y = y, .colour = Colour::blue, .size = 2.2, .opacity = 0.8});
  }

  AnyLaw<> law_;
  std::string time_label_;
  std::string name_;
  KaplanMeier curve_;
  std::vector<TimeBin> bins_;
  double start_ = infinity;
  double start_hazard_ = 0.0;
  bool has_intervals_ = false;
  bool is_coarse_ = false;  ///< Events are only known to have happened by the times of the steps.
  bool is_wide_ = false;    ///< The times span so much that they need a logarithmic axis.
};

}  // namespace sojourn::plot
