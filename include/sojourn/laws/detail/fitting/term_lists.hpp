#pragma once
#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/terms.hpp>
#include <sojourn/stats/sample.hpp>

// Sorting observations into a likelihood's terms, and what can be read off those.
namespace sojourn::detail {

/// An interval shorter than this share of its start counts as its length times the density, since
/// the difference of two tails would be mostly rounding.
inline constexpr double thin_interval = 1e-7;

struct Term {
  double time = 0.0;
  double upper = 0.0;
  double weight = 0.0;
};

inline void append_terms(Likelihood& likelihood, Terms terms, std::vector<Term> list) {
  if (list.empty()) return;
  if (terms.kind == Terms::Kind::interval) list = sorted_by<&Term::upper>(std::move(list));
  if (terms.kind != Terms::Kind::start) list = sorted_by<&Term::time>(std::move(list));
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (i > 0 && list[i].time == list[i - 1].time && list[i].upper == list[i - 1].upper) {
      terms.weight.back() += list[i].weight;
      continue;
    }
    terms.time.push_back(list[i].time / likelihood.unit);
    terms.weight.push_back(list[i].weight);
    if (terms.kind == Terms::Kind::interval) terms.upper.push_back(list[i].upper / likelihood.unit);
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

/// The last time at which so many waits are still to end, or 0 if there is none.
[[nodiscard]] inline double last_with(const Likelihood& likelihood, double waits) {
  std::vector<Term> latest;
  for (const Terms& terms : likelihood.terms) {
    double held = 0.0;
    for (std::size_t i = terms.time.size(); i-- > 0;) {
      if (held >= waits || terms.weight[i] <= 0) break;
      held += terms.weight[i];
      latest.push_back(
          {.time = (terms.upper.empty() ? terms.time : terms.upper)[i], .weight = terms.weight[i]});
    }
  }
  std::ranges::sort(latest, std::greater<>(), &Term::time);
  for (const Term& term : latest)
    if (waits -= term.weight; waits <= 0) return term.time;
  return 0.0;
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

}  // namespace sojourn::detail
