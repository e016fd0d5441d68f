#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/prognosis/courses.hpp>
#include <sojourn/prognosis/detail/alike_patients.hpp>
#include <sojourn/prognosis/detail/rewards/time_panels.hpp>
#include <sojourn/prognosis/patients.hpp>
#include <sojourn/prognosis/reward_model.hpp>

// The discounted use of states and moves, from the courses of a model's patients.
namespace sojourn::detail {

/// So many patients whose weighted mean stands for the cohort's. Each in turn brings the sums of
/// their regressors and the squares nearest to the cohort's (herding). Products are left out, so
/// that cohorts which differ only in one covariate's level have the same patients.
[[nodiscard]] inline std::vector<PatientRow> representatives(const PrognosticModel& model,
                                                             const std::vector<PatientRow>& rows,
                                                             Index count) {
  const Index n = std::ssize(rows), p = std::ssize(model.regressors);
  if (n <= count) return rows;
  Matrix<> features = Matrix<>::Zero(2 * p, n);
  Vector<> weights(n);
  for (Index i = 0; const PatientRow& row : rows) {
    for (Index k = 0; k < p; ++k) {
      if (model.regressors[to_size(k)].factors) continue;
      features(k, i) = row.x[k] - rows[0].x[k];
      features(p + k, i) = (row.x[k] * row.x[k] - rows[0].x[k] * rows[0].x[k]) / 4;
    }
    weights[i++] = row.weight;
  }
  features.colwise() -= Vector<>(features * weights / weights.sum());
  std::vector<PatientRow> chosen;
  Vector<> sum = Vector<>::Zero(2 * p), gaps(n);
  for (Index k = 0; k < count; ++k) {
    gaps = (features.colwise() + sum).colwise().squaredNorm();
    // Among equals, such as patients who differ only in when they entered, the choice moves on.
    std::ranges::rotate(gaps, gaps.begin() + k * n / count);
    const Index best = (std::ranges::min_element(gaps) - gaps.begin() + k * n / count) % n;
    sum += features.col(best);
    chosen.emplace_back(rows[to_size(best)]).weight = 1;
  }
  return chosen;
}

/// A patient's age at present: the covariate's, and the time since it was measured.
[[nodiscard]] inline double present_age(const PrognosticModel& model, const PatientRow& row,
                                        const UseQuestion& question) {
  const Mortality& mortality = question.mortality.value();
  if (mortality.age_covariate.empty()) return mortality.age;
  const Regressor& age = regressor_of(model, mortality.age_covariate);
  require(age.is_numeric(), "the covariate '", age.covariate, "' holds no ages");
  const double since = model.on_visit_clock ? 0.0 : std::fmax(row.entered, 0.0) + row.elapsed;
  return age.mean + age.scale * row.x[&age - model.regressors.data()] + question.time_unit * since;
}

[[nodiscard]] inline std::string patient_sex(const PrognosticModel& model, const PatientRow& row,
                                             const Mortality& mortality) {
  if (mortality.sex_covariate.empty()) return mortality.sex;
  const Regressor& first = regressor_of(model, mortality.sex_covariate);
  std::vector<std::string> others = first.levels.names();
  for (Index k = 0; const Regressor& regressor : model.regressors) {
    const double value = regressor.mean + regressor.scale * row.x[k++];
    if (regressor.factors || regressor.covariate != first.covariate) continue;
    require(std::abs(value - std::round(value)) < 1e-9, "the life table needs the patient's own '",
            first.covariate, "', and not the cohort's mean");
    if (regressor.is_numeric()) return text(std::round(value) + 0.0);
    if (value > 0.5) return regressor.levels[regressor.level];
    std::erase(others, regressor.levels[regressor.level]);
  }
  return others.at(0);
}

/// The weighted mean of some patients' use, in any scenario.
class CourseUse {
 public:
  CourseUse(std::shared_ptr<const PrognosticModel> model, const std::vector<PatientRow>& rows,
            UseQuestion question)
      : model_(std::move(model)),
        rows_(question.rough ? representatives(*model_, rows, Rules::patients)
                             : join_alike(rows).rows),
        question_(std::move(question)),
        is_left_(to_size(model_->states.size())),
        panels_(lay_panels()),
        forecast_(*model_, course_question(question_.base), rows_) {
    for (std::size_t i = 0; i < (is_personal() ? (question_.rough ? rows_.size() : 0) : 1); ++i)
      weights_.push_back(weights_of(rows_[i]));
  }

  [[nodiscard]] std::vector<DiscountedUse> operator()(const RewardScenario& scenario) const {
    if (!scenario.parameters.empty())
      refuse("the move from '",
             model_->states[model_->moves[to_size(scenario.parameters[0].move)].from],
             "' was fitted, so its ", scenario.parameters[0].name,
             " cannot be set; give a hazard ratio");
    std::optional<Forecast> changed;
    if (!std::ranges::equal(scenario.ratios, question_.base.ratios, {}, &HazardChange::ratio,
                            &HazardChange::ratio))
      changed.emplace(*model_, course_question(scenario), rows_);
    const Forecast& forecast = changed ? *changed : forecast_;

    double total = 0.0;
    for (const PatientRow& row : rows_) total += row.weight;
    const Index size = std::max(Rules::patients, std::ssize(rows_) / Rules::most_batches);
    std::vector<Uses> parts(to_size((std::ssize(rows_) + size - 1) / size), blank());
    const auto batch = [&](Index first, std::span<const PatientRow> some) {
      for (std::size_t i = to_size(first); const Course& course : forecast(some, scenario.draw)) {
        const Weights own = weights_.empty() ? weights_of(rows_[i]) : Weights();
        add(parts[to_size(first / size)], course, rows_[i].weight / total,
            weights_.empty() ? own : weights_[is_personal() ? i : 0]);
        ++i;
      }
    };
    for_batches(rows_, batch, question_.parallel, size);
    for (std::size_t b = 1; b < parts.size(); ++b)
      for (std::size_t w = 0; DiscountedUse& use : parts[0]) {
        const DiscountedUse& part = parts[b][w++];
        use.time += part.time;
        use.deaths += part.deaths;
        use.moves += part.moves;
        use.error += part.error;
      }
    return std::move(parts[0]);
  }

 private:
  using Uses = std::vector<DiscountedUse>;
  using Weights = std::vector<TimePanels::Weights>;  ///< For each window.

  struct Rules {
    static constexpr Index patients = 32;  ///< Stand for a cohort in its limits and draws.
    static constexpr Index most_batches = 1000;
    /// The first panel ends when the discount has taken this share, and each next is so much wider.
    static constexpr double first = 1e-4, ratio = 1.25, rough_first = 0.05, rough_ratio = 2.5;
    /// A cohort's errors are its patients', whose own uncertainty is far larger.
    static constexpr double tolerance = 1e-6, cohort_tolerance = 2e-4;
    static constexpr double old_age_hazard =
        0.1;  ///< Per year: how quickly a life table discounts.
    /// Without a discount, a life is over at three times the time when so few are left.
    static constexpr double few = 1e-4;
  };

  [[nodiscard]] Uses blank() const {
    return {question_.windows.size(),
            DiscountedUse(model_->states.size(), std::ssize(model_->moves))};
  }

  [[nodiscard]] bool is_personal() const {
    const auto& mortality = question_.mortality;
    return mortality && !(mortality->age_covariate.empty() && mortality->sex_covariate.empty());
  }

  [[nodiscard]] BackgroundHazard background_of(const PatientRow& row) const {
    if (!question_.mortality) return {};
    return {*question_.mortality, present_age(*model_, row, question_),
            patient_sex(*model_, row, *question_.mortality), question_.time_unit};
  }

  [[nodiscard]] Weights weights_of(const PatientRow& row) const {
    const BackgroundHazard background = background_of(row);
    Weights weights;
    for (const DiscountWindow& window : question_.windows)
      weights.push_back(panels_.weights(window, background));
    return weights;
  }

  [[nodiscard]] TimePanels lay_panels() {
    for (const Arc& move : model_->moves) is_left_[to_size(move.from)] = true;
    std::vector<double> breaks, ends(question_.windows.size());
    for (const PatientRow& row : std::span(rows_).first(is_personal() ? rows_.size() : 1)) {
      const BackgroundHazard background = background_of(row);
      for (std::size_t w = 0; const auto& [force, horizon] : question_.windows) {
        ends[w] =
            std::max(ends[w], std::min(horizon, background.time_of(TimePanels::vanished, force)));
        ++w;
      }
    }
    double end = 0.0, decay = 0.0;
    for (std::size_t w = 0; const auto& [force, horizon] : question_.windows) {
      is_endless_.push_back(ends[w] == infinity);
      end = std::max(end, is_endless_.back() ? end_of_life() : ends[w]);
      decay = std::max(
          decay, force + (question_.mortality ? Rules::old_age_hazard * question_.time_unit : 0));
      breaks.push_back(horizon);
      ++w;
    }
    for (const HazardChange& change : question_.base.ratios)
      breaks.insert(breaks.end(), {change.begins, change.ends});
    if (question_.rough) return {Rules::rough_first / decay, end, Rules::rough_ratio, breaks};
    return {Rules::first / decay, end, Rules::ratio, breaks};
  }

  /// When next to nobody is left in a state that can be left, or else when none of them still
  /// moves.
  [[nodiscard]] double end_of_life() const {
    const double follow_up = model_->follow_up[to_size(rows_[0].from)];
    CourseQuestion probe{.parts = CourseParts::occupation, .changes = question_.base.ratios};
    for (int k = follow_up < infinity ? -8 : -24; k <= (follow_up < infinity ? 16 : 32); ++k)
      probe.times.push_back(std::ldexp(follow_up < infinity ? follow_up : 1.0, k));
    const std::vector<PatientRow> some = representatives(*model_, rows_, Rules::patients);
    Vector<> movable(model_->states.size());
    std::ranges::copy(is_left_, movable.begin());
    Index last = 0;
    for (const Course& course : Forecast(*model_, probe, some)(some)) {
      const Vector<> left = course.occupation * movable;
      const double for_ever = left[left.size() - 1];
      for (Index k = last; k < left.size(); ++k)
        if (left[k] > for_ever + Rules::few) last = k + 1;
      if (for_ever > 1 - Rules::few) last = left.size() - 1;
    }
    return 3 * probe.times[to_size(last)];
  }

  [[nodiscard]] CourseQuestion course_question(const RewardScenario& scenario) const {
    const bool is_fine = !question_.rough && rows_.size() == 1;
    return {.times = panels_.times(),
            .changes = scenario.ratios,
            .tolerance = is_fine ? Rules::tolerance : Rules::cohort_tolerance,
            .rough = question_.rough && model_->directions > 0};
  }

  void add(Uses& uses, const Course& course, double share, const Weights& weights) const {
    for (std::size_t w = 0; w < uses.size() && share > 0; ++w) {
      DiscountedUse& use = uses[w];
      use.time.noalias() += share * (course.time_in_state.transpose() * weights[w].plain);
      use.deaths.noalias() += share * (course.time_in_state.transpose() * weights[w].dying);
      use.moves.noalias() += share * (course.moves.transpose() * weights[w].plain);
      use.error += share * course.error;
      if (is_endless_[w]) mark_endless(use, course);
    }
  }

  /// What is still going on at the end goes on for ever.
  void mark_endless(DiscountedUse& use, const Course& course) const {
    const std::vector<double>& times = panels_.times();
    const Index last = std::ssize(times) - 1;
    const Index half = std::ranges::upper_bound(times, times.back() / 2) - times.begin() - 1;
    for (Index s = 0; s < use.time.size(); ++s)
      if (course.occupation(last, s) > (is_left_[to_size(s)] ? Rules::few : 0))
        use.time[s] = infinity;
    for (Index m = 0; m < use.moves.size(); ++m)
      if (course.moves(last, m) - course.moves(half, m) >
          0.1 * std::max(course.moves(last, m), 1.0))
        use.moves[m] = infinity;
  }

  std::shared_ptr<const PrognosticModel> model_;
  std::vector<PatientRow> rows_;
  UseQuestion question_;
  std::vector<bool> is_left_, is_endless_;  ///< Of each state, and of each window.
  TimePanels panels_;
  Forecast forecast_;
  /// For everyone, or for each patient; or none, if they are not worth keeping.
  std::vector<Weights> weights_;
};

}  // namespace sojourn::detail
