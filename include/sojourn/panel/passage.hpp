#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/flowgraph/passage_question.hpp>
#include <sojourn/flowgraph/passage_summary.hpp>
#include <sojourn/panel/detail/course.hpp>
#include <sojourn/panel/detail/delta.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/steps.hpp>
#include <sojourn/stats/confidence.hpp>

// Where will this patient be, and when? The answers of a panel model are exact, on its phases.
namespace sojourn {
namespace detail {

/// One question, put to a model and to those near it. The question must outlive this.
class PanelQuestion {
 public:
  PanelQuestion(const PanelModel& model, const PassageQuestion& question)
      : question_(&question),
        horizon_(checked_horizon(question)),
        patient_{.from = model.states.index(question.from),
                 .elapsed = question.elapsed,
                 .entered = question.entered,
                 .x = standardised(model.regressors, question.patient)} {
    require_valid(model);
    require(model.clock.follow_up > 0, "the model's clock needs a positive follow_up");
    require(!question.to.empty(), "a passage needs at least one target state");
    require(!std::isinf(question.entered), "the time of entry must be finite");
    for (const std::string& name : question.to) aim_.targets.push_back(model.states.index(name));
    const PanelCourse course(model, patient_, aim_, infinity);
    const double reach = ending(course).reach;
    medians_ = {time_of_risk(model, course, 0.5, reach),
                time_of_risk(model, course, reach / 2, reach)};
    times_ = question.times;
    times_.insert(times_.end(), {horizon_, model.clock.follow_up});
    for (const double median : medians_)
      if (median < infinity) times_.push_back(median);
    std::ranges::sort(times_);
  }

  [[nodiscard]] PassageSummary operator()(const PanelModel& model) const {
    const PanelCourse course(model, patient_, aim_, infinity);
    const PanelCourse::Curves curves = course.at(Array<>::Map(times_.data(), std::ssize(times_)));
    const Ending end = ending(course);
    const Vector<> arrived = course.arrived(), living = course.living();
    const Vector<> waiting = Vector<>::Ones(course.size()) - arrived;
    const auto chance = [&](double t, const Vector<>& of) {
      return curves.occupation.row(row_of(t)).dot(of);
    };
    // A step of Newton's method takes each median from the first model's to this one's.
    const auto median = [&](double t, double risk) {
      return t < infinity ? t + (risk - chance(t, arrived)) / chance(t, course.arrival_rates(t))
                          : t;
    };
    PassageSummary summary{.horizon = horizon_,
                           .restricted_mean = curves.time_spent.row(row_of(horizon_)).dot(waiting),
                           .median = median(medians_[0], 0.5),
                           .reach = end.reach,
                           .has_other_ends = chance(times_.back(), waiting - living) > 0,
                           .time_alive = curves.time_spent.row(row_of(horizon_)).dot(living)};
    if (end.reach > 0) {
      summary.mean_given_arrival = end.mean;
      summary.median_given_arrival = median(medians_[1], end.reach / 2);
    }
    for (const double t : question_->times) {
      const double density = chance(t, course.arrival_rates(t));
      summary.cdf.push_back(std::min(chance(t, arrived), end.reach));
      summary.pending.push_back(t >= end.begins ? chance(t, end.chances)
                                                : end.reach - summary.cdf.back());
      summary.density.push_back(density);
      summary.hazard.push_back(density / chance(t, waiting));
      summary.cause_specific_hazard.push_back(density / chance(t, living));
    }
    summary.cdf_error.assign(summary.cdf.size(), 0.0);
    summary.accurate.assign(summary.cdf.size(), true);
    if (question_->occupation) summary.states = state_uses(model);
    return summary;
  }

 private:
  struct Ending {
    double begins;     ///< The last piece, in which
    Vector<> chances;  ///< each phase has this chance of still arriving.
    double reach, mean;
  };

  [[nodiscard]] Index row_of(double time) const {
    return std::ranges::lower_bound(times_, time) - times_.begin();
  }

  /// With F the risk, t the start of the last piece, p the phases then, and h their chances,
  ///     E[T; T < inf] = t F(t) - (the integral of F to t) + t p h + p (-Q)^-1 h.
  [[nodiscard]] static Ending ending(const PanelCourse& course) {
    constexpr double rounding = 1e-11;
    const auto [begins, q, start] = course.tail();
    const Vector<> arrived = course.arrived();
    const Vector<> chances = collected_before(q, arrived, q * arrived);
    const Vector<> waits = collected_before(q, arrived, chances);
    const double reach = start.occupation.row(0).dot(arrived + chances);
    const double total =
        begins * reach - start.time_spent.row(0).dot(arrived) + start.occupation.row(0).dot(waits);
    return {begins, chances, reach > 1 - rounding ? 1.0 : reach, total / reach};
  }

  /// To about seven digits: times are tried in powers of 2, and then on ever finer grids.
  [[nodiscard]] static double time_of_risk(const PanelModel& model, const PanelCourse& course,
                                           double risk, double reach) {
    constexpr Index points = 17;
    constexpr int refinements = 6, most_doublings = 200;
    if (!(risk < reach)) return infinity;
    const auto risks = [&](const Array<>& times) -> Array<> {
      return course.at(times).occupation * course.arrived();
    };
    double early = 0.0, late = model.clock.follow_up / points;
    for (int k = 0; k < most_doublings && risks(Array<>::Constant(1, late))[0] < risk; ++k)
      early = std::exchange(late, 2 * late);
    for (int k = 0; k < refinements; ++k) {
      const Array<> times = Array<>::LinSpaced(points, early, late);
      const Index below = std::clamp<Index>((risks(times) < risk).count(), 1, points - 1);
      early = times[below - 1];
      late = times[below];
    }
    return late;
  }

  [[nodiscard]] std::vector<StateUse> state_uses(const PanelModel& model) const {
    const PanelCourse course(model, patient_, {}, times_.back());
    const PanelCourse::Curves curves = course.at(Array<>::Map(times_.data(), std::ssize(times_)));
    const Matrix<> occupation = course.by_state(curves.occupation);
    const Matrix<> time_spent = course.by_state(curves.time_spent);
    std::vector<StateUse> uses;
    for (Index state = 0; state < model.states.size(); ++state) {
      uses.push_back({.state = model.states[state],
                      .restricted_time = time_spent(row_of(horizon_), state),
                      .visits = state == patient_.from ? 1.0 : 0.0});
      for (const double t : question_->times)
        uses.back().occupation.push_back(std::min(occupation(row_of(t), state), 1.0));
    }
    for (Index m = 0; const PanelMove& move : model.moves)
      uses[to_size(move.to)].visits += curves.moves(row_of(horizon_), m++);
    return uses;
  }

  const PassageQuestion* question_;
  double horizon_;
  PatientRow patient_;
  CourseQuestion aim_;
  std::array<double, 2> medians_{};  ///< Of all, and of those who arrive.
  std::vector<double> times_;        ///< All that are needed, in order.
};

/// Visits show how many have moved by the first gap g, but not when. Their chance at an earlier
/// time t may be the model's at g (t / g)^power, for any power from 1/2 to 2. This is `summary`
/// with the chances that rest on undated moves retimed so.
[[nodiscard]] inline PassageSummary retimed(const PanelModel& model, PassageQuestion question,
                                            PassageSummary summary, double power) {
  const double gap = model.clock.first_gap - question.elapsed;
  if (std::ranges::none_of(question.times, [&](double t) { return t < gap; })) return summary;
  for (double& t : question.times)
    if (t < gap) t = gap * std::pow(t / gap, power);
  const PassageSummary other = PanelQuestion(model, question)(model);
  const auto is_dated = [&](const std::string& name) {
    return model.stays[to_size(model.states.index(name))].exact;
  };
  if (!std::ranges::all_of(question.to, is_dated)) {
    summary.cdf = other.cdf;
    summary.pending = other.pending;
  }
  for (std::size_t s = 0; s < summary.states.size(); ++s)
    if (!model.stays[s].exact) summary.states[s].occupation = other.states[s].occupation;
  return summary;
}

}  // namespace detail

/// `question.entered` is on the clock of the visits, and is by default the usual time of a first
/// one.
[[nodiscard]] inline PassageSummary summarise_passage(const PanelModel& model,
                                                      const PassageQuestion& question) {
  return detail::PanelQuestion(model, question)(model);
}

/// The same with pointwise limits, by the delta method.
[[nodiscard]] inline PassageAnswer answer_passage(const PanelModel& model,
                                                  const PassageQuestion& question,
                                                  double confidence = 0.95) {
  const double margin = detail::normal_margin(confidence);
  const detail::PanelQuestion ask(model, question);
  const PassageSummary estimate = ask(model);
  const auto scales = detail::normal_scales(estimate);
  const auto on_scales = [&](PassageSummary summary) {
    Array<> values(std::ssize(scales));
    for (Index k = 0; const double* value : summary.estimates()) {
      values[k] = scales[to_size(k)].to(*value);
      ++k;
    }
    return values;
  };
  const detail::DeltaErrors scaled =
      detail::delta_errors(model, [&](const PanelModel& near) { return on_scales(ask(near)); });
  const Array<> sooner = on_scales(detail::retimed(model, question, estimate, 0.5)) - scaled.values;
  const Array<> later = on_scales(detail::retimed(model, question, estimate, 2.0)) - scaled.values;
  const auto limit = [&](double side) {
    // The range of the timings counts as 95% limits, and adds to the variance.
    const Array<> timing = (side * sooner).max(side * later).max(0) / detail::normal_margin(0.95);
    detail::DeltaErrors widened = scaled;
    widened.errors = (timing.isFinite() && timing > 0)
                         .select((scaled.errors.square() + timing.square()).sqrt(), scaled.errors);
    PassageSummary summary = estimate;
    for (Index k = 0; double* value : summary.estimates()) {
      const double moved = widened.limit(k, side * margin);
      if (std::isfinite(moved))
        *value = scales[to_size(k)].from(moved);
      else if (*value == infinity && side < 0)
        *value = undefined;
      ++k;
    }
    return summary;
  };
  return {question, estimate, limit(-1), limit(1)};
}

}  // namespace sojourn
