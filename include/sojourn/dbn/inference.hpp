#pragma once
#include <algorithm>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/progress.hpp>
#include <sojourn/dbn/detail/conditioning.hpp>
#include <sojourn/dbn/detail/observed_arcs.hpp>
#include <sojourn/dbn/engine.hpp>
#include <sojourn/dbn/event.hpp>
#include <sojourn/dbn/marginals.hpp>

namespace sojourn::dbn {

struct QueryOptions {
  std::optional<Index> steps{};  ///< The last slice to report; by default the last with evidence.
  /// Each slice is reported given that this holds in it: "among survivors" is
  /// `is("Survival", "yes")`. Where it cannot hold, the answers are `undefined`.
  Event given{};
  Progress progress{};
};

namespace detail {

inline void report_slice(const Progress& progress, Index t, Index steps) {
  if (t % 64 == 63) report_progress(progress, static_cast<double>(t) / static_cast<double>(steps));
}

/// Calls visit(t, questions) for slices 0 to `steps`, and returns the log-evidence. If `double`
/// proves too narrow, it starts again from slice 0.
template <class Visit>
double ask_each_slice(const Engine& engine, const Evidence& evidence, Index steps, bool hindsight,
                      const Progress& progress, const Visit& visit) {
  const Engine fitted = engine_for(engine, evidence);
  return with_enough_range([&]<Scalar S>(S) {
    Worker<S> worker(fitted);
    Questions<S> questions(engine, worker, evidence, hindsight);
    for (Index t = 0; t <= steps; ++t) {
      questions.next();
      visit(t, questions);
      report_slice(progress, t, steps);
    }
    return questions.finish();
  });
}

[[nodiscard]] inline Marginals marginals_given(const Engine& engine, const Evidence& evidence,
                                               const QueryOptions& options, bool hindsight) {
  Marginals result = blank_marginals(engine.network(), evidence, options.steps);
  const Masks given = masks_of(engine.nodes(), options.given);
  result.log_evidence = ask_each_slice(
      engine, evidence, result.steps(), hindsight, options.progress, [&](Index t, auto& questions) {
        result.condition[t] = questions.read_given(given, &result.table(0, t));
      });
  return result;
}

}  // namespace detail

/// Each slice given the evidence up to and including it. Past the evidence, this is prediction.
[[nodiscard]] inline Marginals filter(const Engine& engine, const Evidence& evidence,
                                      const QueryOptions& options = {}) {
  return detail::marginals_given(engine, evidence, options, false);
}

/// The same in constant memory: `visit` is handed each slice in turn, as marginals of that one
/// slice. Returns the log-evidence.
inline double filter_each(const Engine& engine, const Evidence& evidence,
                          const std::function<void(Index, const Marginals&)>& visit,
                          const QueryOptions& options = {}) {
  const Index steps = detail::checked_steps(engine.network(), evidence, options.steps, 0);
  const detail::Masks given = detail::masks_of(engine.nodes(), options.given);
  Marginals slice = detail::blank_marginals(engine.network(), evidence, 0);
  slice.log_evidence = undefined;
  Index delivered = 0;
  return detail::ask_each_slice(
      engine, evidence, steps, false, options.progress, [&](Index t, auto& questions) {
        if (t < delivered) return;
        slice.condition[0] = questions.read_given(given, slice.table.data());
        questions.check();
        visit(delivered++, slice);
      });
}

/// Each slice given all the evidence. Past the evidence, this too is prediction; and for a static
/// network it is the posterior.
[[nodiscard]] inline Marginals smooth(const Engine& engine, const Evidence& evidence,
                                      const QueryOptions& options = {}) {
  using namespace detail;
  if (!options.given.conditions.empty()) return marginals_given(engine, evidence, options, true);
  Marginals result = blank_marginals(engine.network(), evidence, options.steps);
  const Engine fitted = engine_for(engine, evidence);
  result.log_evidence = with_enough_range([&]<Scalar S>(S) {
    Worker<S> worker(fitted);
    Forward<S> forward(worker, evidence);
    std::vector<S> numbers(engine.nodes().total_states());
    const auto write = [&](Index t) {
      if (t <= result.steps()) write_marginals<S>(engine.nodes(), numbers, &result.table(0, t));
    };
    const bool mostly_ahead = result.steps() > 2 * evidence.last_slice();
    forward_backward<S>(worker, forward, {.marginals = numbers},
                        mostly_ahead ? Progress() : options.progress, write);
    while (forward.slice() < result.steps()) {
      forward.next();
      worker.look_back(forward.weights(), forward.before(), forward.now(), {},
                       {.marginals = numbers});
      write(forward.slice());
      if (mostly_ahead) report_slice(options.progress, forward.slice(), result.steps());
    }
    return forward.log_probability() + evidence.log_scale();
  });
  return result;
}

/// `smooth` for one case of a static network. It is compiled for this evidence alone, which can
/// bring within reach a network that is too large for an `Engine`.
[[nodiscard]] inline Marginals posterior(const Network& network, const Evidence& evidence,
                                         const EngineOptions& options = {}) {
  return smooth(Engine(detail::without_observed_arcs(network, evidence), options), evidence);
}

/// Slices 0 to `steps` for a subject of whom nothing is known: the whole population.
[[nodiscard]] inline Marginals predict(const Engine& engine, Index steps) {
  return filter(engine, Evidence(engine.nodes()), {.steps = steps});
}

/// The log of the probability of the evidence, in constant memory.
[[nodiscard]] inline double log_evidence(const Engine& engine, const Evidence& evidence) {
  detail::check_evidence(engine.network(), evidence);
  return detail::ask_each_slice(engine, evidence, -1, false, {}, [](Index, auto&) {});
}

struct Path {
  Evidence states;             ///< Of every node in every slice.
  double log_probability = 0;  ///< Of those states and the evidence together.
};

/// The likeliest states of all the nodes together, by Viterbi's algorithm, in slices 0 to `steps`
/// or to the last evidence if that is later.
[[nodiscard]] inline Path likeliest_path(const Engine& engine, const Evidence& evidence,
                                         Index steps = 0) {
  using namespace detail;
  const std::size_t count = engine.nodes().size();
  const Index last =
      std::max(checked_steps(engine.network(), evidence, steps, count), evidence.last_slice());
  const Engine fitted = engine_for(engine, evidence);
  return with_enough_range([&]<Scalar Number>(Number) {
    using S = Largest<Number>;
    Worker<S> worker(fitted);
    Forward<S> forward(worker, evidence);
    Path path{Evidence(engine.nodes())};
    std::vector<std::size_t> states(count);
    std::size_t joint = 0;
    forward.there_and_back(
        last, {},
        [&](Index t, const Weights& weights, const Belief<S>& before, const Belief<S>& after) {
          const auto& mass = after.mass;
          if (t == last) joint = to_size(std::max_element(mass.begin(), mass.end()) - mass.begin());
          joint = worker.trace(weights, before, joint, states);
          for (std::size_t node = 0; node < count; ++node)
            path.states.observe(t, node, states[node]);
        });
    path.log_probability = forward.log_probability() + evidence.log_scale();
    return path;
  });
}

}  // namespace sojourn::dbn
