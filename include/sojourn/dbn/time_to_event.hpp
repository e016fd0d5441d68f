#pragma once
#include <optional>

#include <sojourn/core/progress.hpp>
#include <sojourn/dbn/detail/waiting.hpp>
#include <sojourn/dbn/event_time.hpp>
#include <sojourn/dbn/inference.hpp>

namespace sojourn::dbn {

struct EventTimeOptions {
  /// The length of a slice, in the unit of the law's times; by default the network's, or else 1.
  std::optional<double> step{};
  Index most_steps = 5'000'000;  ///< Past the evidence, before the tail must have settled.
  Progress progress{};
};

/// The time of the first slice in which an event holds, given all the evidence. The event is one
/// condition, such as `is("Survival", "no")`.
[[nodiscard]] inline EventTime time_to_event(const Engine& engine, const Event& event,
                                             const Evidence& evidence,
                                             const EventTimeOptions& options = {}) {
  detail::check_evidence(engine.network(), evidence);
  detail::Waiting waiting(engine, detail::awaited(engine.network(), event));
  detail::with_enough_range([&]<detail::Scalar S>(S) { waiting.follow_evidence<S>(evidence); });
  return waiting.finish(options.step.value_or(engine.network().slice_length().value_or(1)),
                        options.most_steps, options.progress);
}

}  // namespace sojourn::dbn
