#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/sorting.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn {

/// A sum of weighted logarithms of one kind, in order of time.
struct Terms {
  enum class Kind {
    event,     ///< weight x log f(time), of one exit.
    interval,  ///< weight x log(F(upper) - F(time)), of one exit.
    survival,  ///< weight x log S(time). Left truncation divides by S(entry): a negative weight.
    start,     ///< weight x log S(0), negative, for the waits not truncated. It is 0 for a law.
  };

  Kind kind = Kind::event;
  Index exit = 0;
  std::vector<double> time{};
  std::vector<double> upper{};  ///< For intervals only.
  std::vector<double> weight{};
  std::vector<Index> rows{};  ///< Each term's observation, if ties were kept apart.

  void append(const Terms& other, std::size_t i) {
    time.push_back(other.time[i]);
    weight.push_back(other.weight[i]);
    if (kind == Kind::interval) upper.push_back(other.upper[i]);
  }

  /// A term's time, or the middle of its interval.
  [[nodiscard]] double middle(std::size_t i) const {
    return upper.empty() ? time[i] : (time[i] + upper[i]) / 2;
  }

  [[nodiscard]] bool are_events_of(Index wanted) const {
    return exit == wanted && (kind == Kind::event || kind == Kind::interval);
  }
};

struct Stretch {
  double from = 0.0;
  double to = 0.0;
};

/// The log-likelihood of a sample, as the terms that every fit works from. Times are divided by
/// `unit`, so that no fit depends on the user's own; `to_user_unit` makes up for that.
struct Likelihood {
  std::vector<Terms> terms{};
  double unit = 1.0;              ///< The longest time recorded.
  double shortest = 1.0;          ///< The shortest positive time recorded, over `unit`.
  double resolution = 1.0;        ///< The least gap between distinct times, over `unit`.
  double first_entry = infinity;  ///< When the first wait came under observation, over `unit`.
  Stretch unwatched{};        ///< The longest that late entry leaves with few at risk, over `unit`.
  Index rows = 0;             ///< The observations that count.
  double observations = 0.0;  ///< Their total weight.
  std::vector<double> events{};  ///< The weight of each exit's events, exact or in intervals.
  double zero_length = 0.0;      ///< That of the events at time 0, which ended before `shortest`.
  double to_user_unit = 0.0;     ///< Add this to the sum of the terms.

  [[nodiscard]] Index exits() const { return std::ssize(events); }

  /// Only those can be ties, on which a narrow component would gain without limit.
  [[nodiscard]] bool has_exact_events(Index exit) const {
    return std::any_of(terms.begin(), terms.end(), [&](const Terms& some) {
      return some.kind == Terms::Kind::event && some.exit == exit;
    });
  }
};

struct LikelihoodOptions {
  bool keep_rows = false;  ///< Leave tied observations apart, as covariates need.
  double shortest = 0.0;   ///< What waits of length 0 ended before; 0 takes the sample's shortest.
};

namespace detail {

/// An interval shorter than this share of its start counts as its length times the density, since
/// the difference of two tails would be mostly rounding.
inline constexpr double thin_interval = 1e-7;

struct Term {
  double time = 0.0;
  double upper = 0.0;
  double weight = 0.0;
  Index row = 0;
};

inline void append_terms(Likelihood& likelihood, Terms terms, std::vector<Term> list,
                         bool keep_rows) {
  if (list.empty()) return;
  if (terms.kind == Terms::Kind::interval) list = sorted_by<&Term::upper>(std::move(list));
  if (terms.kind != Terms::Kind::start) list = sorted_by<&Term::time>(std::move(list));
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (!keep_rows && i > 0 && list[i].time == list[i - 1].time &&
        list[i].upper == list[i - 1].upper) {
      terms.weight.back() += list[i].weight;
      continue;
    }
    terms.time.push_back(list[i].time / likelihood.unit);
    terms.weight.push_back(list[i].weight);
    if (terms.kind == Terms::Kind::interval) terms.upper.push_back(list[i].upper / likelihood.unit);
    if (keep_rows) terms.rows.push_back(list[i].row);
  }
  likelihood.terms.push_back(std::move(terms));
}

/// The shortest positive time and the longest, among observations that count.
[[nodiscard]] inline std::pair<double, double> time_range(const Sample& sample) {
  std::pair range(infinity, 0.0);
  for (const Observation& wait : sample) {
    for (const double time : {wait.time, wait.is_interval() ? wait.upper : 0.0})
      if (wait.weight > 0 && time > 0)
        range = {std::min(range.first, time), std::max(range.second, time)};
  }
  return range;
}

[[nodiscard]] inline double least_gap(const Likelihood& likelihood) {
  double gap = likelihood.shortest;
  for (const Terms& terms : likelihood.terms)
    for (std::size_t i = 1; i < terms.time.size(); ++i)
      if (terms.time[i] > terms.time[i - 1]) gap = std::min(gap, terms.time[i] - terms.time[i - 1]);
  return static_cast<float>(gap);  // its later digits are the noise of the subtraction
}

/// With each interval ended at its middle.
[[nodiscard]] inline double time_at_risk(const Likelihood& likelihood) {
  double sum = 0.0;
  for (const Terms& terms : likelihood.terms)
    for (std::size_t i = 0; i < terms.time.size(); ++i) sum += terms.weight[i] * terms.middle(i);
  return sum;
}

/// The longest stretch with under a twentieth of the most at risk, before more come in. Each term's
/// weight leaves the risk set at its time, so a negative one joins it.
[[nodiscard]] inline Stretch longest_unwatched(const Likelihood& likelihood) {
  std::vector<Term> moves;
  for (const Terms& terms : likelihood.terms)
    for (std::size_t i = 0; i < terms.time.size(); ++i)
      moves.push_back(
          {.time = (terms.upper.empty() ? terms.time : terms.upper)[i], .weight = terms.weight[i]});
  moves = sorted_by<&Term::time>(std::move(moves));
  double most = 0.0;
  for (double at_risk = 0.0; const Term& move : moves)
    most = std::max(most, at_risk -= move.weight);

  Stretch longest;
  double at_risk = 0.0;
  double thin_since = 0.0;
  for (const Term& move : moves) {
    const bool was_thin = at_risk < most / 20;
    at_risk -= move.weight;
    if (!was_thin) thin_since = move.time;
    if (at_risk >= most / 20 && move.time - thin_since > longest.to - longest.from)
      longest = {thin_since, move.time};
  }
  return longest;
}

}  // namespace detail

/// Weights, right and interval censoring and left truncation, in one form. An event at time 0
/// is taken to have happened before the shortest positive time recorded.
[[nodiscard]] inline Likelihood likelihood_of(const Sample& sample,
                                              const LikelihoodOptions& options = {}) {
  auto [shortest, longest] = detail::time_range(sample);
  if (options.shortest > 0) shortest = std::min(shortest, options.shortest);
  require<NoEstimate>(sample.size() > 0, "there are no observations");
  require<NoEstimate>(shortest < infinity, "no observation lasts any time");
  longest = std::max(longest, shortest);
  Likelihood likelihood{.unit = longest, .shortest = shortest / longest};

  std::size_t exits = 0;
  for (const Observation& wait : sample)
    if (wait.event) exits = std::max(exits, to_size(wait.exit) + 1);
  likelihood.events = std::vector<double>(exits);
  std::vector<std::vector<detail::Term>> events(exits), intervals(exits);
  std::vector<detail::Term> survivors, entries, starts;
  double exact_events = 0.0;
  for (Index row = 0; row < sample.size(); ++row) {
    const Observation& wait = sample[row];
    if (wait.weight == 0 || (!wait.event && wait.time == wait.entry)) continue;
    ++likelihood.rows;
    likelihood.observations += wait.weight;
    likelihood.first_entry = std::min(likelihood.first_entry, wait.entry / longest);
    if (wait.entry == 0 && !options.keep_rows && !starts.empty()) {
      starts.back().weight -= wait.weight;
    } else {
      (wait.entry > 0 ? entries : starts).push_back({wait.entry, 0.0, -wait.weight, row});
    }
    if (!wait.event) {
      survivors.push_back({wait.time, 0.0, wait.weight, row});
      continue;
    }
    const std::size_t exit = to_size(wait.exit);
    likelihood.events[exit] += wait.weight;
    if (wait.is_interval() && wait.upper - wait.time < detail::thin_interval * wait.time) {
      events[exit].push_back({(wait.time + wait.upper) / 2, 0.0, wait.weight, row});
      likelihood.to_user_unit += wait.weight * std::log((wait.upper - wait.time) / longest);
    } else if (wait.is_interval()) {
      intervals[exit].push_back({wait.time, wait.upper, wait.weight, row});
    } else if (wait.time == 0) {
      intervals[exit].push_back({0.0, shortest, wait.weight, row});
      likelihood.zero_length += wait.weight;
    } else {
      events[exit].push_back({wait.time, 0.0, wait.weight, row});
      exact_events += wait.weight;
    }
  }
  likelihood.to_user_unit -= exact_events * std::log(longest);

  using Kind = Terms::Kind;
  const auto append = [&](Terms::Kind kind, std::size_t exit, std::vector<detail::Term>& list) {
    detail::append_terms(likelihood, {.kind = kind, .exit = to_index(exit)}, std::move(list),
                         options.keep_rows);
  };
  for (std::size_t exit = 0; exit < events.size(); ++exit) {
    append(Kind::event, exit, events[exit]);
    append(Kind::interval, exit, intervals[exit]);
  }
  append(Kind::survival, 0, survivors);
  const bool is_truncated = !entries.empty();
  append(Kind::survival, 0, entries);
  append(Kind::start, 0, starts);
  if (is_truncated) likelihood.unwatched = detail::longest_unwatched(likelihood);
  likelihood.resolution = detail::least_gap(likelihood);
  return likelihood;
}

}  // namespace sojourn
