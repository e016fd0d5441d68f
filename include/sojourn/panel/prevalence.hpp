#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/panel/detail/expected_records.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/stats/kaplan_meier.hpp>
#include <sojourn/stats/visits.hpp>

// A panel model against its visits. Each record is compared with its chance at the time when it was
// really made, for a subject who had met no dated event by then. So no state is carried forward
// between visits, and dated deaths, which are always seen, do not crowd out the living.
namespace sojourn {

struct PrevalenceOptions {
  std::string weights{};       ///< The covariate that holds each subject's sampling weight.
  Index periods = 8;           ///< At most; they hold about equal numbers of visits.
  Index most_subjects = 5000;  ///< A larger cohort is checked on a random sample of this size.
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
};

/// The visits in one period of the time since each subject's first. Each vector has the share of
/// the records that name each state.
struct PrevalencePeriod {
  double begin = 0.0, end = 0.0, mean_time = 0.0;
  Index visits = 0;
  Vector<> observed{};
  /// Given each subject's earlier records. It is fair even if they decide when visits are made.
  Vector<> expected{};
  Vector<> standard_error{};  ///< Of observed - expected, if the model is true.
  /// Given only the first. It is the harder test, but is unfair if the sick are seen more often.
  Vector<> expected_from_start{};
};

/// The chance of being in no final state, by the time since the first visit.
struct SurvivalCheck {
  std::vector<std::string> ends{};  ///< The final states.
  KaplanMeier observed{};
  std::vector<double> times{};
  /// From the model's hazard, averaged at each time over those who were then at risk.
  std::vector<double> expected{};
  bool weighted = false;  ///< Then Kaplan-Meier's limits do not hold.
};

struct Prevalence {
  Labels states{};
  std::vector<Index> shown{};  ///< The states that a visit can find: all but dated final ones.
  Index subjects = 0;          ///< Those that were checked.
  std::vector<PrevalencePeriod> periods{};
  std::optional<SurvivalCheck> survival{};  ///< If all the final states are dated exactly.
};

namespace detail {

[[nodiscard]] inline PrevalencePeriod prevalence_in(std::span<const ExpectedRecord> records) {
  const Vector<> zero = Vector<>::Zero(records.front().observed.size());
  PrevalencePeriod period{
      records.front().time, records.back().time, 0.0, std::ssize(records), zero, zero, zero, zero};
  double total = 0.0;
  for (const auto& [time, weight, observed, expected, variance, from_start] : records) {
    total += weight;
    period.mean_time += weight * time;
    period.observed += weight * observed;
    period.expected += weight * expected;
    period.standard_error += weight * weight * variance;
    period.expected_from_start += weight * from_start;
  }
  period.mean_time /= total;
  period.standard_error = period.standard_error.cwiseSqrt();
  for (Vector<>* shares :
       {&period.observed, &period.expected, &period.standard_error, &period.expected_from_start})
    *shares /= total;
  return period;
}

/// Visits at one time are never parted, and a short remainder joins the last period.
[[nodiscard]] inline std::vector<PrevalencePeriod> prevalence_periods(
    std::vector<ExpectedRecord> records, Index most) {
  constexpr std::size_t least_visits = 30;
  std::ranges::stable_sort(records, {}, &ExpectedRecord::time);
  const std::size_t size =
      std::max(least_visits, (records.size() + to_size(most) - 1) / to_size(most));
  std::vector<PrevalencePeriod> periods;
  for (std::size_t first = 0, end = 0; first < records.size(); first = end) {
    end = std::min(first + size, records.size());
    while (end < records.size() && records[end].time <= records[end - 1].time * (1 + 1e-9)) ++end;
    if (2 * (records.size() - end) < size) end = records.size();
    periods.push_back(prevalence_in(std::span(records).subspan(first, end - first)));
  }
  return periods;
}

[[nodiscard]] inline SurvivalCheck survival_check(const Visits& visits, const Vector<>& weights,
                                                  const std::vector<Index>& subjects,
                                                  const std::vector<ExpectedCourse>& courses,
                                                  double step) {
  SurvivalCheck check{.times = {0.0}, .expected = {1.0}, .weighted = (weights.array() != 1).any()};
  for (Index state = 0; state < visits.states().size(); ++state)
    if (visits.is_final(state)) check.ends.push_back(visits.states()[state]);
  std::vector<Observation> lives;
  Vector<> hazard = Vector<>::Zero(ExpectedCourse::steps), exposure = hazard;
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    if (!courses[i].is_checked) continue;
    const auto rows = visits.rows(subjects[i]);
    const Index last = rows.back().reading;
    lives.push_back({.time = rows.back().time - rows.front().time,
                     .event = last < visits.states().size() && visits.is_final(last),
                     .weight = weights[subjects[i]]});
    hazard += lives.back().weight * courses[i].hazard;
    exposure += lives.back().weight * courses[i].exposure;
  }
  check.observed = kaplan_meier(Sample(std::move(lives)));
  for (Index k = 0; k < hazard.size() && exposure[k] > 0; ++k) {
    check.times.push_back(static_cast<double>(k + 1) * step);
    check.expected.push_back(check.expected.back() * std::exp(-step * hazard[k] / exposure[k]));
  }
  return check;
}

}  // namespace detail

/// Observed against expected prevalence, and survival against Kaplan-Meier. Subjects who lack a
/// covariate are left out.
[[nodiscard]] inline Prevalence check_prevalence(const PanelModel& model, const Visits& visits,
                                                 const PrevalenceOptions& options = {}) {
  require(options.periods > 0 && options.most_subjects > 0,
          "prevalence needs at least one period and one subject");
  require(visits.states() == model.states, "the visits have the states ", visits.states().listed(),
          ", and the model ", model.states.listed(), "; read them with its visit_options");
  const Vector<> weights = visits.weights(options.weights);
  std::vector<Index> subjects = detail::indices_below(visits.subjects());
  std::erase_if(subjects, [&](Index s) { return weights[s] == 0 || visits.rows(s).size() < 2; });
  Random(options.seed).shuffle(subjects);
  subjects.resize(std::min(subjects.size(), to_size(options.most_subjects)));
  std::ranges::sort(subjects);

  double longest = 0.0;
  for (const Index subject : subjects)
    longest = std::max(longest, visits.rows(subject).back().time - visits.rows(subject)[0].time);
  require<NoEstimate>(longest > 0, "no subject was followed");
  const detail::RecordForecaster forecaster(model, visits, longest / detail::ExpectedCourse::steps);
  std::vector<detail::ExpectedCourse> courses(subjects.size());
  parallel_for(std::ssize(subjects),
               [&](Index i) {
                 const Index subject = subjects[to_size(i)];
                 courses[to_size(i)] = forecaster.follow(subject, weights[subject]);
               },
               {options.threads, options.progress});

  Prevalence prevalence{.states = model.states};
  std::vector<detail::ExpectedRecord> records;
  for (const detail::ExpectedCourse& course : courses) {
    prevalence.subjects += course.is_checked ? 1 : 0;
    records.append_range(course.records);
  }
  require<NoEstimate>(prevalence.subjects > 0, "every subject lacks a covariate at some visit");
  prevalence.periods = detail::prevalence_periods(std::move(records), options.periods);
  for (Index state = 0; state < model.states.size(); ++state)
    if (!visits.is_final(state) || !visits.is_exact(state)) prevalence.shown.push_back(state);
  if (forecaster.checks_survival())
    prevalence.survival =
        detail::survival_check(visits, weights, subjects, courses, forecaster.step());
  return prevalence;
}

}  // namespace sojourn
