#pragma once
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/egps/certification.hpp>
#include <sojourn/egps/detail/balance.hpp>
#include <sojourn/egps/detail/blank_effects.hpp>
#include <sojourn/egps/detail/certifying.hpp>
#include <sojourn/egps/detail/trend.hpp>
#include <sojourn/egps/folds.hpp>
#include <sojourn/egps/membership.hpp>
#include <sojourn/egps/refinements.hpp>

namespace sojourn::egps {

namespace detail {

/// `learn_states` for samples without strays.
[[nodiscard]] inline LearnedStates learn_and_certify(const Samples& samples,
                                                     const LearnOptions& options) {
  std::vector<Index> usable = usable_rows(samples);
  const Certification method = chosen_certification(samples, usable, options);
  std::optional<LearnedStates> learned;
  const std::vector<Index> kept = balanced_rows(samples);
  if (method == Certification::split) learned = learn_by_split(samples, usable, kept, options);

  std::optional<Samples> thinned;
  const Samples& balanced =
      std::ssize(kept) < samples.size() ? thinned.emplace(select_rows(samples, kept)) : samples;
  std::erase_if(usable,
                [&](Index row) { return thinned && !std::ranges::binary_search(kept, row); });
  const Learner learner(balanced, options.search,
                        learned ? learned->configuration.measures() : std::vector<Measure>());
  if (!learned) learned = learn_uncertified(learner.training());
  if (method == Certification::permutation)
    learned->configuration = certify_by_permutation(learned->configuration, learner.first, options);
  const std::vector<Index> seen = indices_where(std::ssize(usable), [&](Index i) {
    return learned->half.empty() || learned->half[to_size(usable[to_size(i)])] == 0;
  });
  const TrendFit trend = fit_trend(learner.training());
  learned->configuration = with_trend(learned->configuration, learner.training(), trend, seen);
  learned->configuration = with_blank_effects(
      learned->configuration, balanced,
      learner.training().design().is_wide() ? trend.log_odds : Vector<>(), options.search.seed);
  learned->certification = method;
  return std::move(*learned);
}

}  // namespace detail

/// Learns states and certifies them. A state that fails stays, flagged, and still predicts. The
/// trend, and what blanks say, are then fitted to both halves of a split, since no test rests on
/// them. Rows with missing values are learned from, and a stray (see `find_strays`) is taken as
/// missing.
[[nodiscard]] inline LearnedStates learn_states(const Samples& given,
                                                const LearnOptions& options = {}) {
  const detail::Screened screened(given);
  const Samples& samples = screened.samples();
  LearnedStates learned = detail::learn_and_certify(samples, options);
  learned.omitted = omissions(given);
  for (const Index row : usable_rows(given)) {
    if (samples.is_complete(row)) continue;
    if (samples.is_usable(row)) {
      learned.omitted.with_strays += given.is_complete(row) ? 1 : 0;
    } else {
      ++learned.omitted.without_measures;
      learned.omitted.incomplete -= given.is_complete(row) ? 0 : 1;
    }
  }
  return learned;
}

}  // namespace sojourn::egps
