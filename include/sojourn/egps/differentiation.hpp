#pragma once
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/egps/contrast.hpp>
#include <sojourn/egps/detail/contrasts.hpp>
#include <sojourn/egps/detail/outcome_rows.hpp>
#include <sojourn/egps/detail/screened.hpp>
#include <sojourn/egps/outcomes.hpp>

namespace sojourn::egps {

/// Compares every two states.
[[nodiscard]] inline std::vector<Contrast> differentiate(
    const Configuration& configuration, std::span<const Index> states, const Samples& samples,
    const DifferentiationOptions& options = {}) {
  if (!same_columns(configuration.measures(), samples.measures()))
    return differentiate(configuration, states, matched_to(samples, configuration.measures()),
                         options);
  detail::check_states(configuration, states, samples.size());
  const Labels names = configuration.names();
  Polytope every_face;  // which bound the c-state
  for (const State& state : configuration.states())
    every_face = intersection(every_face, state.faces);

  const detail::Screened screened(samples);
  std::vector<Contrast> contrasts;
  for (Index a = 0; a < configuration.size(); ++a)
    for (Index b = a + 1; b < configuration.size(); ++b)
      detail::add_contrast(contrasts, screened.samples(), {names[a], detail::rows_in(states, a)},
                           {names[b], detail::rows_in(states, b)},
                           b == configuration.d_states()
                               ? every_face
                               : intersection(configuration[a].faces, configuration[b].faces),
                           options);
  return detail::adjusted(std::move(contrasts));
}

/// Compares the two values of a phenotype, such as `samples.status()`, within each state.
[[nodiscard]] inline std::vector<Contrast> differentiate_within(
    const Configuration& configuration, std::span<const Index> states, const Samples& samples,
    std::span<const Status> phenotype, const DifferentiationOptions& options = {}) {
  detail::check_states(configuration, states, samples.size());
  require(phenotype.size() == states.size(), states.size(), " rows have ", phenotype.size(),
          " values of the phenotype");
  const detail::Screened screened(samples);
  std::vector<Contrast> contrasts;
  for (Index s = 0; const std::string& name : configuration.names()) {
    const auto rows_of = [&](Status type) {
      return indices_where(samples.size(), [&](Index i) {
        return states[to_size(i)] == s && phenotype[to_size(i)] == type;
      });
    };
    detail::add_contrast(contrasts, screened.samples(),
                         {"'+' in " + name, rows_of(Status::positive)},
                         {"'-' in " + name, rows_of(Status::negative)}, {}, options);
    ++s;
  }
  return detail::adjusted(std::move(contrasts));
}

}  // namespace sojourn::egps
