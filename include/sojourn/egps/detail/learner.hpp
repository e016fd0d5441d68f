#pragma once
#include <concepts>
#include <vector>

#include <sojourn/egps/detail/long_table.hpp>
#include <sojourn/egps/detail/preparation.hpp>
#include <sojourn/egps/detail/refine.hpp>
#include <sojourn/egps/detail/rounding.hpp>
#include <sojourn/egps/detail/screened.hpp>
#include <sojourn/egps/detail/starting_cells.hpp>

namespace sojourn::egps::detail {

/// Samples without strays, made ready for the search. It refers to them and to the options. The
/// measures of `settled` states keep their scales.
struct Learner {
  Learner(const Samples& samples, const SearchOptions& options,
          const std::vector<Measure>& settled = {})
      : first(samples, first_preparation(samples, options, settled), options.seed),
        adapted(first, first.given().status(), options) {}

  [[nodiscard]] const Training& training() const { return adapted.training(); }

  Design first;  ///< Before the status is seen.
  Adapted adapted;
};

[[nodiscard]] inline Drafts learn_from_all_rows(const Training& training) {
  Drafts drafts = starting_cells(training);
  refine(training, drafts);
  return drafts;
}

[[nodiscard]] inline Drafts learn_unrounded(const Training& training) {
  const std::vector<Index> rows = search_sample(training);
  if (std::ssize(rows) == training.design().rows()) return learn_from_all_rows(training);
  const Samples sample = training.samples(rows);
  const Design design(sample, {}, training.options().seed);
  if (design.is_wide()) return learn_from_all_rows(training);
  const Training part(design, sample.status(), training.options());
  return scaled_up(training, part.configuration(learn_from_all_rows(part)));
}

[[nodiscard]] inline Drafts learn(const Training& training) {
  Drafts drafts = learn_unrounded(training);
  round_faces(training, drafts);
  return drafts;
}

/// The configuration after `step` has worked on its d-states.
template <std::invocable<const Training&, Drafts&> Step>
[[nodiscard]] Configuration after(const Configuration& configuration, const Samples& samples,
                                  const SearchOptions& options, const Step& step) {
  require_same_measures(configuration, samples);
  const Screened screened(samples);
  const Learner learner(screened.samples(), options, configuration.measures());
  const Training& training = learner.training();
  Drafts drafts = training.drafts(configuration);
  step(training, drafts);
  round_faces(training, drafts);
  return training.configuration(drafts);
}

}  // namespace sojourn::egps::detail
