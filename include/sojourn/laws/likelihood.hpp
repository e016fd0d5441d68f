#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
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

  [[nodiscard]] bool are_events_of(Index wanted) const {
    return exit == wanted && (kind == Kind::event || kind == Kind::interval);
  }
};

/// The log-likelihood of a sample, as the terms that every fit works from. Times are divided by
/// `unit`, so that no fit depends on the user's own; `to_user_unit` makes up for that.
struct Likelihood {
  std::vector<Terms> terms{};
  double unit = 1.0;             ///< The longest time recorded.
  double shortest = 1.0;         ///< The shortest positive time recorded, over `unit`.
  double resolution = 1.0;       ///< The least gap between distinct times, over `unit`.
  double observations = 0.0;     ///< Their total weight.
  std::vector<double> events{};  ///< The weight of each exit's events, exact or in intervals.
  double zero_length = 0.0;      ///< That of the events at time 0, which ended before `shortest`.
  double to_user_unit = 0.0;     ///< Add this to the sum of the terms.

  [[nodiscard]] Index exits() const { return std::ssize(events); }
};

struct LikelihoodOptions {
  bool keep_rows = false;  ///< Leave tied observations apart, as covariates need.
  double shortest = 0.0;   ///< What waits of length 0 ended before; 0 takes the sample's shortest.
};

namespace detail {

struct Term {
  double time = 0.0;
  double upper = 0.0;
  double weight = 0.0;
  Index row = 0;
};

inline void append_terms(Likelihood& likelihood, Terms terms, std::vector<Term>& list,
                         bool keep_rows) {
  if (list.empty()) return;
  const auto earlier = [](const Term& a, const Term& b) {
    return a.time < b.time || (a.time == b.time && a.upper < b.upper);
  };
  if (terms.kind != Terms::Kind::start) std::sort(list.begin(), list.end(), earlier);
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (!keep_rows && i > 0 && !earlier(list[i - 1], list[i])) {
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

  std::vector<std::vector<detail::Term>> events;
  std::vector<std::vector<detail::Term>> intervals;
  std::vector<detail::Term> survivors;
  std::vector<detail::Term> entries;
  std::vector<detail::Term> starts;
  for (Index row = 0; row < sample.size(); ++row) {
    const Observation& wait = sample[row];
    const std::size_t exit = to_size(wait.exit);
    if (wait.event && exit >= events.size()) {
      events.resize(exit + 1);
      intervals.resize(exit + 1);
      likelihood.events.resize(exit + 1);
    }
    if (wait.weight == 0 || (!wait.event && wait.time == wait.entry)) continue;
    likelihood.observations += wait.weight;
    if (wait.entry == 0 && !options.keep_rows && !starts.empty()) {
      starts.back().weight -= wait.weight;
    } else {
      (wait.entry > 0 ? entries : starts).push_back({wait.entry, 0.0, -wait.weight, row});
    }
    if (!wait.event) {
      survivors.push_back({wait.time, 0.0, wait.weight, row});
      continue;
    }
    likelihood.events[exit] += wait.weight;
    if (wait.is_interval()) {
      intervals[exit].push_back({wait.time, wait.upper, wait.weight, row});
    } else if (wait.time == 0) {
      intervals[exit].push_back({0.0, shortest, wait.weight, row});
      likelihood.zero_length += wait.weight;
    } else {
      events[exit].push_back({wait.time, 0.0, wait.weight, row});
      likelihood.to_user_unit -= wait.weight;
    }
  }
  likelihood.to_user_unit *= std::log(longest);

  using Kind = Terms::Kind;
  const auto append = [&](Terms::Kind kind, std::size_t exit, std::vector<detail::Term>& list) {
    detail::append_terms(likelihood, {.kind = kind, .exit = to_index(exit)}, list,
                         options.keep_rows);
  };
  for (std::size_t exit = 0; exit < events.size(); ++exit) {
    append(Kind::event, exit, events[exit]);
    append(Kind::interval, exit, intervals[exit]);
  }
  append(Kind::survival, 0, survivors);
  append(Kind::survival, 0, entries);
  append(Kind::start, 0, starts);
  likelihood.resolution = detail::least_gap(likelihood);
  return likelihood;
}

/// The log-likelihood of any law, with every exit counted as its event.
template <class Law>
  requires requires(const Law& law) {
    { pdf(law, 1.0) } -> std::convertible_to<double>;
    { survival(law, 1.0) } -> std::convertible_to<double>;
  }
[[nodiscard]] double log_likelihood(const Law& law, const Sample& sample) {
  const Likelihood likelihood = likelihood_of(sample);
  double sum = 0.0;
  for (const Terms& terms : likelihood.terms) {
    for (std::size_t i = 0; i < terms.time.size(); ++i) {
      const double time = terms.time[i] * likelihood.unit;
      double chance = 1.0;
      if (terms.kind == Terms::Kind::event) chance = pdf(law, time);
      if (terms.kind == Terms::Kind::survival) chance = survival(law, time);
      if (terms.kind == Terms::Kind::interval) {
        const double upper = terms.upper[i] * likelihood.unit;
        const double before = time > 0 ? cdf(law, time) : 0.0;
        chance =
            before < 0.5 ? cdf(law, upper) - before : survival(law, time) - survival(law, upper);
      }
      sum += terms.weight[i] * std::log(chance);
    }
  }
  return sum;
}

}  // namespace sojourn
