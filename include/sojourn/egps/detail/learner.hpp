#pragma once
#include <concepts>
#include <vector>

#include <sojourn/egps/detail/long_table.hpp>
#include <sojourn/egps/detail/refine.hpp>
#include <sojourn/egps/detail/screened.hpp>
#include <sojourn/egps/detail/starting_cells.hpp>

namespace sojourn::egps::detail {

/// Samples made ready for the search. It refers to them and to the options.
struct Learner {
  Learner(const Samples& samples, const SearchOptions& options)
      : screened(samples), design(screened.samples(), options.seed), training(design, options) {}

  Screened screened;
  Design design;
  Training training;
};

[[nodiscard]] inline Drafts learn_from_all_rows(const Training& training) {
  Drafts drafts = starting_cells(training);
  refine(training, drafts);
  return drafts;
}

[[nodiscard]] inline Drafts learn(const Training& training) {
  const std::vector<Index> rows = search_sample(training);
  if (rows.empty()) return learn_from_all_rows(training);
  const Samples sample = training.samples(rows);
  const Design design(sample, training.options().seed);
  if (design.is_wide()) return learn_from_all_rows(training);
  const Training part(design, training.options());
  return scaled_up(training, part.configuration(learn_from_all_rows(part)));
}

/// The configuration after `step` has worked on its d-states.
template <std::invocable<const Training&, Drafts&> Step>
[[nodiscard]] Configuration after(const Configuration& configuration, const Samples& samples,
                                  const SearchOptions& options, const Step& step) {
  require_same_measures(configuration, samples);
  const Learner learner(samples, options);
  const Training& training = learner.training;
  Drafts drafts = training.drafts(configuration);
  step(training, drafts);
  return training.configuration(drafts);
}

}  // namespace sojourn::egps::detail
