#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <map>
#include <numbers>
#include <ranges>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/hazards/fit_result.hpp>
#include <sojourn/hazards/options.hpp>
#include <sojourn/stats/detail/checked_weights.hpp>
#include <sojourn/stats/detail/lattice.hpp>
#include <sojourn/stats/histories.hpp>
#include <sojourn/stats/stays.hpp>

// A cohort as time at risk. Late entry, weights and covariates that change only alter that.
namespace sojourn::detail {

/// A stretch at risk over which one record's covariates hold.
struct Episode {
  double start = 0.0, stop = 0.0;  ///< On the exposure's clock.
  /// An event that is only known to lie in (lower, upper] has been placed at `stop`.
  double lower = undefined, upper = undefined;
  double entered = 0.0;  ///< When the stay began.
  double weight = 1.0;
  Index subject = 0, record = 0;
  Index to = Stay::censored;
};

/// The time at risk in one state.
struct Exposure {
  std::vector<Episode> episodes{};  ///< Subject by subject.
  Clock clock = Clock::reset;
  double step = 0.0;                ///< Of the lattice of event times, if it is coarse.
  double shift = 0.0;               ///< Most intervals end at whole steps plus this.
  bool repeats = false;             ///< Some subject has several stays.
  StateSummary counts{};            ///< Of the stays that were used.
  std::vector<Index> incomplete{};  ///< The first record of each that lacks a covariate.

  /// The states that were moved to, in order.
  [[nodiscard]] std::set<Index> exits() const {
    std::set<Index> states;
    for (const Episode& episode : episodes)
      if (episode.to != Stay::censored) states.insert(episode.to);
    return states;
  }

  /// Sampling weights are scaled by this, so that the moves to the chosen states count for what
  /// they tell: (sum w)^2 / sum w^2.
  template <std::predicate<Index> Chosen>
  [[nodiscard]] double weight_scale(const Chosen& is_chosen) const {
    double sum = 0.0, squares = 0.0;
    for (const Episode& episode : episodes) {
      if (!is_chosen(episode.to)) continue;
      sum += episode.weight;
      squares += episode.weight * episode.weight;
    }
    return sum > 0 ? sum / squares : 1.0;
  }
};

/// What the exposures of all states share.
struct ExposureRules {
  Clock clock = Clock::reset;
  double step = 0.0;
  double shortest = 0.0;                        ///< The least positive duration.
  const std::vector<bool>* complete = nullptr;  ///< Of each record, unless all are.
  const Covariate* weights = nullptr;
};

/// The shortest stay of any length in the cohort: those of no length ended before it.
[[nodiscard]] inline double shortest_duration(const Histories& histories) {
  double shortest = infinity;
  for (const Stay& stay : histories.stays())
    if (stay.duration > 0) shortest = std::min(shortest, stay.duration);
  require<NoEstimate>(shortest < infinity, "no stay lasts any time");
  return shortest;
}

/// The step of the cohort's lattice of event times, or 0. A sample of the moves is enough to tell.
[[nodiscard]] inline double time_step_of(const Histories& histories) {
  constexpr std::size_t enough = 200'000;
  std::vector<Observation> moves;
  const std::size_t stride = 1 + histories.stays().size() / enough;
  for (std::size_t i = 0; i < histories.stays().size(); i += stride)
    if (const Stay& stay = histories.stays()[i]; stay.to != Stay::censored)
      moves.push_back({.time = stay.duration});
  return coarse_step(Sample(std::move(moves)));
}

/// An undefined `step` is detected. `weights` names a covariate, or is empty.
[[nodiscard]] inline ExposureRules exposure_rules(const Histories& histories, double step,
                                                  const std::string& weights) {
  require(!(step < 0) && !std::isinf(step), "the time step must be 0 or more, not ", step);
  return {.step = std::isnan(step) ? time_step_of(histories) : step,
          .shortest = shortest_duration(histories),
          .weights = weights.empty() ? nullptr : &checked_weights(histories, weights)};
}

/// Turns the stays in one state into episodes.
///
/// On a lattice, a time t stands for (t - step, t]. A later stay has both of its ends rounded so,
/// and its true duration is then centred on the recorded one: it stands for t +- step / 2. Events
/// are spread through their intervals as the life table's hazard would spread them, so that the
/// time at risk is unbiased and the fit meets Kaplan-Meier's curve at the recorded times.
class ExposureBuilder {
 public:
  ExposureBuilder(const Histories& histories, const ExposureRules& rules, Index state)
      : histories_(&histories), rules_(&rules) {
    const StateStays stays = stays_in(histories, histories.states()[state]);
    if (rules.step > 0) make_life_table(stays);
    exposure_.clock = rules.clock;
    exposure_.step = rules.step;
    exposure_.counts.first_watched = infinity;
    exposure_.episodes.reserve(stays.stays.size());
    std::size_t later = 0;
    for (std::size_t i = 0; i < stays.stays.size(); ++i) {
      const Index subject = stays.subjects[i];
      const bool is_later = stays.stays[i] != histories.stays(subject).data();
      add_stay(*stays.stays[i], subject, is_later);
      exposure_.repeats |= i > 0 && stays.subjects[i - 1] == subject;
      later += is_later ? 1 : 0;
    }
    if (rules.clock == Clock::reset && 2 * later > stays.stays.size())
      exposure_.shift = rules.step / 2;
  }

  [[nodiscard]] Exposure exposure() && { return std::move(exposure_); }

 private:
  struct Tally {
    double events = 0.0;
    double at_risk = 0.0;  ///< At first, the change in it.
  };

  [[nodiscard]] double steps_in(double time) const { return std::round(time / rules_->step); }

  void make_life_table(const StateStays& stays) {
    for (const Observation& wait : stays.sample) {
      Tally& last = life_table_[steps_in(wait.time)];
      last.events += wait.event ? 1 : 0;
      last.at_risk += 1;
      if (wait.entry > 0) life_table_[steps_in(wait.entry)].at_risk -= 1;
    }
    double at_risk = 0.0;
    for (auto& [steps, tally] : std::views::reverse(life_table_))
      tally.at_risk = at_risk += tally.at_risk;
  }

  /// The share of its interval that an event outlasts, from the golden ratio's even sequence.
  [[nodiscard]] double next_share(double duration) {
    evenly_ = std::fmod(evenly_ + std::numbers::phi, 1.0);
    const auto [events, at_risk] = life_table_.at(steps_in(duration));
    const double chance = events / (std::max(at_risk, events) + 0.5);
    return std::log1p(-evenly_ * chance) / std::log1p(-chance);
  }

  /// The whole stay, on the clock that resets.
  [[nodiscard]] Episode timed(const Stay& stay, double shift) {
    Episode whole{.start = stay.truncated ? std::min(stay.entry, stay.duration) : 0.0,
                  .stop = stay.duration + shift,
                  .entered = std::max(stay.began() - shift, 0.0),
                  .record = stay.record,
                  .to = stay.to};
    if (stay.to == Stay::censored) return whole;
    const double step = rules_->step;
    if (stay.duration > 0 && whole.start == stay.duration) {
      whole.to = Stay::censored;  // it was never at risk, as in Kaplan-Meier's curve
    } else if (step > 0 && (stay.duration == 0 || is_on_lattice(stay.duration, step))) {
      whole.upper = whole.stop > 0 ? whole.stop : step;
      whole.lower = std::max(whole.start, whole.upper - step);
      whole.stop = std::lerp(whole.lower, whole.upper, next_share(stay.duration));
    } else if (stay.duration == 0) {
      whole.lower = 0.0;
      whole.upper = rules_->shortest;
      whole.stop = rules_->shortest / 2;
    }
    return whole;
  }

  void add_stay(const Stay& stay, Index subject, bool is_later) {
    const double shift = is_later ? rules_->step / 2 : 0.0;
    const Episode whole = timed(stay, shift);
    const Index index = &stay - histories_->stays().data();
    const auto changes =
        std::ranges::equal_range(histories_->changes(), index, {}, &CovariateChange::stay);

    bool is_used = false;
    Episode rest = whole;
    rest.subject = subject;
    for (const CovariateChange& change : changes) {
      const double time = change.time - stay.began() + shift;
      if (time >= rest.stop) break;
      if (time > rest.start)
        is_used |= add({.start = rest.start,
                        .stop = time,
                        .entered = rest.entered,
                        .subject = subject,
                        .record = rest.record});
      rest.start = std::max(rest.start, time);
      rest.record = change.record;
    }
    const bool sees_the_end = add(rest);
    if (!is_used && !sees_the_end) {
      if (!is_complete(stay.record)) exposure_.incomplete.push_back(stay.record);
      return;
    }
    StateSummary& counts = exposure_.counts;
    ++counts.stays;
    counts.follow_up = std::fmax(counts.follow_up, stay.duration);
    counts.first_watched = std::min(counts.first_watched, whole.start);
    counts.followed_for =
        std::fmax(counts.followed_for, histories_->stays(subject).back().exit - stay.began());
    counts.censored += stay.to == Stay::censored || !sees_the_end ? 1 : 0;
    counts.zero_length += stay.to != Stay::censored && stay.duration == 0 ? 1 : 0;
  }

  [[nodiscard]] bool is_complete(Index record) const {
    return rules_->complete == nullptr || (*rules_->complete)[to_size(record)];
  }

  /// False if the episode lacks a covariate, or has no weight.
  bool add(Episode episode) {
    if (rules_->weights != nullptr)
      episode.weight = rules_->weights->values[to_size(episode.record)];
    if (!is_complete(episode.record) || episode.weight == 0) return false;
    if (episode.lower < episode.start) episode.lower = episode.start;
    if (rules_->clock == Clock::forward)
      for (double* time : {&episode.start, &episode.stop, &episode.lower, &episode.upper})
        *time += episode.entered;
    if (episode.stop > episode.start) exposure_.episodes.push_back(episode);
    return true;
  }

  const Histories* histories_;
  const ExposureRules* rules_;
  Exposure exposure_;
  std::map<double, Tally> life_table_;  ///< By the number of steps.
  double evenly_ = 0.5;
};

[[nodiscard]] inline Exposure exposure_in(const Histories& histories, const ExposureRules& rules,
                                          Index state) {
  return ExposureBuilder(histories, rules, state).exposure();
}

/// What the data show of a state, before any fit.
[[nodiscard]] inline StateSummary summary_of(const Exposure& exposure, const std::string& name) {
  StateSummary summary = exposure.counts;
  summary.name = name;
  summary.incomplete = std::ssize(exposure.incomplete);
  if (summary.stays == 0) summary.first_watched = 0.0;
  // Those who were watched from the start cover all durations up to the longest of theirs.
  double covered = summary.first_watched;
  std::vector<std::pair<double, double>> late;
  for (const Episode& episode : exposure.episodes)
    if (episode.start <= covered)
      covered = std::max(covered, episode.stop);
    else
      late.emplace_back(episode.start, episode.stop);
  std::erase_if(late, [&](const auto& spell) { return spell.second <= covered; });
  std::ranges::sort(late);
  double longest = (summary.follow_up - summary.first_watched) / 10;
  for (const auto& [start, stop] : late) {
    if (start - covered > longest && covered > summary.first_watched) {
      longest = start - covered;
      summary.unwatched_from = covered;
      summary.unwatched_until = start;
    }
    covered = std::max(covered, stop);
  }
  return summary;
}

}  // namespace sojourn::detail
