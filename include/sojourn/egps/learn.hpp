#pragma once
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/egps/certification.hpp>
#include <sojourn/egps/detail/certifying.hpp>
#include <sojourn/egps/detail/trend.hpp>
#include <sojourn/egps/folds.hpp>
#include <sojourn/egps/membership.hpp>
#include <sojourn/egps/refinements.hpp>

namespace sojourn::egps {

/// Learns states and certifies them. A state that fails stays, flagged, and still predicts. The
/// trend is then fitted to both halves of a split, since no test rests on it. Strays (see
/// `find_strays`) are not learned from.
[[nodiscard]] inline LearnedStates learn_states(const Samples& given,
                                                const LearnOptions& options = {}) {
  const detail::Screened screened(given);
  const Samples& samples = screened.samples();
  const std::vector<Index> usable = usable_rows(samples);
  const Certification method = detail::chosen_certification(samples, usable, options);
  std::optional<LearnedStates> learned;
  if (method == Certification::split) learned = detail::learn_by_split(samples, usable, options);

  const detail::Design design(samples, options.search.seed);
  const detail::Training training(design, options.search);
  if (!learned) learned = detail::learn_uncertified(training);
  if (method == Certification::permutation)
    learned->configuration =
        detail::certify_by_permutation(learned->configuration, design, options);
  const std::vector<Index> seen = indices_where(design.rows(), [&](Index i) {
    return learned->half.empty() || learned->half[to_size(usable[to_size(i)])] == 0;
  });
  learned->configuration = detail::with_trend(learned->configuration, training, seen);
  learned->certification = method;
  learned->omitted = omissions(given);
  learned->omitted.with_strays = given.size() - learned->omitted.rows() - design.rows();
  return std::move(*learned);
}

}  // namespace sojourn::egps
