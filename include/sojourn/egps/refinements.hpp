#pragma once
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/egps/configuration.hpp>
#include <sojourn/egps/detail/learner.hpp>
#include <sojourn/egps/options.hpp>
#include <sojourn/egps/samples.hpp>

// The refinements of Xu's table, and the learner that runs them. All use the rows that have a
// status and a measure, and none certifies: `learn_states` does.
namespace sojourn::egps {

/// (1d) The whole domain as one c-state, or with the cells of `options.grid` that are d-states.
[[nodiscard]] inline Configuration starting_configuration(const Samples& samples,
                                                          const SearchOptions& options = {}) {
  const detail::Screened screened(samples);
  const detail::Learner learner(screened.samples(), options);
  const detail::Training& training = learner.training();
  return training.configuration(detail::starting_cells(training));
}

/// (2a) Cuts the best d-state from the c-state, if there is one.
[[nodiscard]] inline Configuration cut(const Configuration& configuration, const Samples& samples,
                                       const SearchOptions& options = {}) {
  return detail::after(configuration, samples, options,
                       [](const detail::Training& training, detail::Drafts& drafts) {
                         if (auto draft = detail::best_cut(training, drafts))
                           drafts.push_back(std::move(*draft));
                       });
}

/// (1c) Whether the search finds a d-state in the c-state. "No" does not prove that there is none.
[[nodiscard]] inline bool is_cuttable(const Configuration& configuration, const Samples& samples,
                                      const SearchOptions& options = {}) {
  return cut(configuration, samples, options).size() > configuration.size();
}

/// (2b) Merges adjoining d-states of one type, as long as any can be.
[[nodiscard]] inline Configuration merge(const Configuration& configuration, const Samples& samples,
                                         const SearchOptions& options = {}) {
  return detail::after(configuration, samples, options,
                       [](const detail::Training& training, detail::Drafts& drafts) {
                         detail::merge_all(training, drafts);
                       });
}

/// (2c) Drops faces, or moves them outwards, where the score gains.
[[nodiscard]] inline Configuration grow(const Configuration& configuration, const Samples& samples,
                                        const SearchOptions& options = {}) {
  return detail::after(configuration, samples, options, detail::grow_all);
}

/// Merges, grows and cuts until nothing can be cut.
[[nodiscard]] inline Configuration refine(const Configuration& configuration,
                                          const Samples& samples,
                                          const SearchOptions& options = {}) {
  return detail::after(configuration, samples, options, detail::refine);
}

/// One run of the learner: `refine` from the starting configuration.
[[nodiscard]] inline Configuration search_states(const Samples& samples,
                                                 const SearchOptions& options = {}) {
  const detail::Screened screened(samples);
  const detail::Learner learner(screened.samples(), options);
  const detail::Training& training = learner.training();
  return training.configuration(detail::learn(training));
}

/// (2d) Takes in the further measures of `samples`: the better of refining on, and starting afresh.
[[nodiscard]] inline Configuration treat(const Configuration& configuration, const Samples& samples,
                                         const SearchOptions& options = {}) {
  const Configuration start = with_measures(configuration, samples.measures());
  const detail::Screened screened(samples);
  const detail::Learner learner(screened.samples(), options, configuration.measures());
  const detail::Training& training = learner.training();
  Configuration afresh = training.configuration(detail::learn(training));
  // The old faces of a wide table fit these rows too well for the scores to be compared.
  if (training.design().is_wide()) return afresh;

  detail::Drafts drafts = training.drafts(start);
  std::erase_if(drafts, [&](const detail::Draft& draft) { return !training.is_dedicated(draft); });
  detail::refine(training, drafts);
  detail::round_faces(training, drafts);
  Configuration resumed = training.configuration(drafts);
  return total_score(afresh) > total_score(resumed) ? std::move(afresh) : std::move(resumed);
}

struct Treatment {
  std::string measure;
  double gain;  ///< In the total score.
  Configuration configuration;
};

/// Treats with each further measure of `samples` alone, and keeps the one that gains most. All are
/// judged on the same rows: those that have a measure of the states.
[[nodiscard]] inline Treatment best_treatment(const Configuration& configuration,
                                              const Samples& samples,
                                              const SearchOptions& options = {}) {
  const detail::Screened screened(samples);
  const Labels present = labels(configuration.measures());
  const Samples usable =
      select_rows(screened.samples(), usable_rows(select_measures(screened.samples(), present)));
  const double before =
      total_score(treat(configuration, select_measures(usable, present), options));
  std::optional<Treatment> best;
  for (const Measure& offered : samples.measures()) {
    if (present.find(offered.label())) continue;
    Labels wider = present;
    wider.add(offered.label());
    Configuration treated = treat(configuration, select_measures(usable, wider), options);
    const double gain = total_score(treated) - before;
    if (!best || gain > best->gain) best = Treatment{offered.label(), gain, std::move(treated)};
  }
  require(best.has_value(), "the samples have no measure that the states lack");
  return std::move(*best);
}

}  // namespace sojourn::egps
