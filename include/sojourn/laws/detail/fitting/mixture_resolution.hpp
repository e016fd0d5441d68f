#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/condense_times.hpp>
#include <sojourn/laws/detail/fitting/mixture_model.hpp>
#include <sojourn/laws/detail/fitting/mixture_tuning.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

// How fine a detail a sample can show.
namespace sojourn::detail {

/// A recorded time of some events: when they happened, or one end of their interval.
struct EventMark {
  double time;
  double weight;
  bool is_exact;
};

/// Those of one exit, in order. An interval's weight is shared among its positive ends.
[[nodiscard]] inline std::vector<EventMark> event_marks(const Likelihood& likelihood, Index exit) {
  std::vector<EventMark> marks;
  for (const Terms& terms : likelihood.terms) {
    if (!terms.are_events_of(exit)) continue;
    const bool is_exact = terms.kind == Terms::Kind::event;
    for (std::size_t i = 0; i < terms.time.size(); ++i) {
      const double weight = terms.weight[i] / (is_exact || terms.time[i] == 0 ? 1 : 2);
      if (terms.time[i] > 0) marks.push_back({terms.time[i], weight, is_exact});
      if (!is_exact) marks.push_back({terms.upper[i], weight, false});
    }
  }
  if (std::ranges::is_sorted(marks, {}, &EventMark::time)) return marks;
  return sorted_by<&EventMark::time>(std::move(marks));
}

/// The time by which this share of the events had happened.
[[nodiscard]] inline double event_quantile(const std::vector<EventMark>& marks, double share) {
  double left = 0.0;
  for (const EventMark& mark : marks) left += share * mark.weight;
  for (const EventMark& mark : marks)
    if (left -= mark.weight; left < 0) return mark.time;
  return marks.back().time;
}

/// About the standard deviation of their log times, from the quartiles, but at most 1.
[[nodiscard]] inline double log_spread(const std::vector<EventMark>& marks) {
  if (marks.empty()) return 0.0;
  return std::min(1.0, std::log(event_quantile(marks, 0.75) / event_quantile(marks, 0.25)) / 1.35);
}

/// The likelihood in cells that are narrow where events are dense, which is the only place where a
/// narrow component can be.
[[nodiscard]] inline Likelihood in_cells(Likelihood likelihood) {
  std::vector<std::vector<double>> edges(to_size(likelihood.exits()));
  std::vector<double> all_edges;
  for (Index exit = 0; exit < likelihood.exits(); ++exit) {
    const double events = likelihood.events[to_size(exit)];
    const double count = events / MixtureTuning::cells(events);
    for (double held = 0.0; const EventMark& mark : event_marks(likelihood, exit)) {
      held += mark.weight;
      if (held < count) continue;
      held = 0.0;
      all_edges.push_back(edges[to_size(exit)].emplace_back(to_30_bits(mark.time)));
    }
  }
  std::ranges::sort(all_edges);
  for (Terms& terms : likelihood.terms) {
    const auto& own = terms.are_events_of(terms.exit) ? edges[to_size(terms.exit)] : all_edges;
    const double width =
        terms.kind == Terms::Kind::interval
            ? MixtureTuning::interval_cell(log_spread(event_marks(likelihood, terms.exit)))
            : MixtureTuning::widest_cell;
    terms = condensed_terms(std::move(terms), width, own);
  }
  likelihood.shortest = to_30_bits(likelihood.shortest);
  return likelihood;
}

/// Which components the events can support.
class Resolution {
 public:
  /// `cells` is `whole` after `in_cells`. An exit with fewer than `rare` events stays exponential.
  Resolution(const Likelihood& whole, const Likelihood& cells, double rare)
      : events_(whole.events), rare_(rare), narrowest_(events_.size()) {
    for (Index exit = 0; exit < cells.exits(); ++exit)
      spreads_.push_back(log_spread(marks_.emplace_back(event_marks(cells, exit))));
    for (const Terms& terms : whole.terms)
      if (terms.upper.size() > most_exact_intervals)
        narrowest_[to_size(terms.exit)] =
            MixtureTuning::interval_cell(spreads_[to_size(terms.exit)]);
  }

  /// The narrower a peak beside the events' own spread s, the more places chance has for one. So a
  /// shape k is charged the log of the ratio of their variances, log(1 + (k - 1) s^2).
  [[nodiscard]] double shape_charge(const Component& component) const {
    if (!component.leaves()) return 0.0;
    return std::log1p((component.shape - 1) * std::pow(spreads_[to_size(component.exit)], 2));
  }

  [[nodiscard]] double first_event(Index exit) const { return marks_[to_size(exit)].front().time; }

  /// Whether the exit has events enough for so many components, each with a shape of its own.
  [[nodiscard]] bool affords(Index exit, int components) const {
    const double needed = MixtureTuning::events_per_parameter * (3 * components - 1);
    return events_[to_size(exit)] >= std::max(rare_, needed) &&
           components <= most_fitted_components;
  }

  /// A narrow component must have several recorded times within two standard deviations of its
  /// mean, and no exact one with more than `tie_share` of their events. On a single time, the
  /// likelihood would grow with its shape for ever.
  [[nodiscard]] bool resolves(const Component& component,
                              double tie_share = MixtureTuning::tie_share) const {
    if (component.shape <= MixtureTuning::broad_shape) return true;
    if (1 / std::sqrt(component.shape) < narrowest_[to_size(component.exit)]) return false;
    const std::vector<EventMark>& marks = marks_[to_size(component.exit)];
    const double reach = 2 * component.scale / std::sqrt(component.shape);
    const auto first =
        std::ranges::lower_bound(marks, component.scale - reach, {}, &EventMark::time);
    const auto last =
        std::ranges::upper_bound(marks, component.scale + reach, {}, &EventMark::time);
    if (first == last || (last - 1)->time - first->time < reach / 100) return false;
    double nearby = 0.0;
    double heaviest = 0.0;
    for (auto mark = first; mark != last; ++mark) {
      nearby += mark->weight;
      if (mark->is_exact) heaviest = std::max(heaviest, mark->weight);
    }
    return heaviest <= tie_share * nearby;
  }

 private:
  std::vector<double> events_;
  double rare_;
  std::vector<double> narrowest_;  ///< In log time: one cell, where intervals were condensed.
  std::vector<std::vector<EventMark>> marks_;
  std::vector<double> spreads_;
};

}  // namespace sojourn::detail
