#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/egps/cross_validation.hpp>
#include <sojourn/egps/detail/outcome_rows.hpp>
#include <sojourn/egps/detail/reconciled.hpp>
#include <sojourn/egps/differentiation.hpp>
#include <sojourn/egps/learn.hpp>
#include <sojourn/egps/prognosis.hpp>
#include <sojourn/egps/role_regression.hpp>
#include <sojourn/egps/staging.hpp>
#include <sojourn/egps/subtypes.hpp>
#include <sojourn/egps/survival.hpp>

namespace sojourn::egps {

/// After a split: the state of every row of the subjects that the learner did not see.
[[nodiscard]] inline std::vector<Index> held_out_states(const LearnedStates& learned,
                                                        const Samples& samples) {
  require(learned.certification == Certification::split &&
              learned.half.size() == samples.status().size(),
          "no rows of these samples were held out; use a cross-validation");
  std::vector<Index> states = assign(learned.configuration, detail::Screened(samples).samples());
  for (std::size_t row = 0; row < states.size(); ++row)
    if (learned.half[row] == 0) states[row] = unassigned;
  return states;
}

/// Every analysis of Xu's table for which there are data.
struct Analysis {
  std::vector<Prognosis> prognosis{};
  std::optional<SurvivalAnalysis> survival{};
  std::vector<SubtypeInState> subtypes{};
  std::vector<Contrast> between_states{};
  std::vector<Contrast> within_states{};  ///< Of '+' against '-'.
  std::vector<RoleRegression> regressions{};
  std::optional<Staging> staging{};
  std::vector<std::string> warnings{};
};

namespace detail {

[[nodiscard]] inline bool status_varies_within_subjects(const Samples& samples) {
  std::vector<Tally> tallies(to_size(samples.subjects()));
  for (Index row = 0; row < samples.size(); ++row)
    tallies[to_size(samples.subject(row))].add(samples.status(row));
  return std::ranges::any_of(
      tallies, [](const Tally& own) { return own.positives > 0 && own.negatives > 0; });
}

/// The same states, for only a random usable row of each subject if a status is the subject's own.
/// If it is a visit's, all the rows count: a '+' may end the visits, and would be drawn too often.
[[nodiscard]] inline std::vector<Index> for_prognosis(std::span<const Index> states,
                                                      const Samples& samples, std::uint64_t seed) {
  std::vector<Index> usable = usable_rows(samples);
  std::erase_if(usable, [&](Index row) { return states[to_size(row)] == unassigned; });
  return only_rows(states, status_varies_within_subjects(samples)
                               ? usable
                               : one_row_each(samples, usable, seed));
}

/// The same states, for only each subject's first row that has one.
[[nodiscard]] inline std::vector<Index> at_first_visits(std::span<const Index> states,
                                                        const Samples& samples,
                                                        const Outcomes& outcomes) {
  const auto has_state = [&](Index row) { return states[to_size(row)] != unassigned; };
  std::vector<Index> first;
  for (const std::vector<Index>& rows : visits_by_subject(samples, outcomes))
    if (const auto row = std::ranges::find_if(rows, has_state); row != rows.end())
      first.push_back(*row);
  return only_rows(states, first);
}

/// The analyses leave out the rows whose blanks leave their state open, which matters if those
/// differ from the rest.
inline void warn_of_open_states(Analysis& analysis, const Configuration& configuration,
                                const Samples& samples, std::uint64_t seed) {
  constexpr double unlikely = 0.01;
  if (!samples.values().hasNaN()) return;
  const std::vector<Index> states = assign(configuration, Screened(samples).samples());
  Tally open, decided, all;
  for (const Index row : one_row_each(samples, usable_rows(samples), seed)) {
    (states[to_size(row)] == unassigned ? open : decided).add(samples.status(row));
    all.add(samples.status(row));
  }
  if (open.rows() == 0 || decided.rows() == 0) return;
  if (!(fisher_test(against_the_rest(open, all)).p < unlikely)) return;
  const auto percent = [](const Tally& rows) {
    return std::lround(100 * rows.share(Status::positive));
  };
  analysis.warnings.push_back(
      text("blanks leave ", open.rows(), " of ", all.rows(), " subjects without a state, and ",
           percent(open), "% of them are '+' against ", percent(decided),
           "% of the rest; so the analyses ",
           "hold for patients who are measured as these were, and not for everyone under a rule"));
}

}  // namespace detail

/// `states` should come from `held_out_states` or new samples. Staging takes every visit. So does
/// prognosis if a subject's status can change, and otherwise it takes a random one. The rest take
/// the first, since a later one is there only for having survived.
[[nodiscard]] inline Analysis analyse(const Configuration& configuration,
                                      std::span<const Index> states, const Samples& samples,
                                      const Outcomes& outcomes = {},
                                      const DifferentiationOptions& options = {}) {
  constexpr Index most_regressors = 200;
  if (!same_columns(configuration.measures(), samples.measures()))
    return analyse(configuration, states, matched_to(samples, configuration.measures()), outcomes,
                   options);
  detail::check_states(configuration, states, samples.size());
  const std::vector<Index> first = detail::at_first_visits(states, samples, outcomes);

  Analysis result{.prognosis = prognosis(
                      configuration, detail::for_prognosis(states, samples, options.seed), samples),
                  .between_states = differentiate(configuration, first, samples, options),
                  .within_states = differentiate_within(configuration, first, samples,
                                                        samples.status(), options)};
  if (!outcomes.follow_up.empty())
    result.survival = survival_by_state(configuration, first, outcomes);
  if (!outcomes.subtype.empty())
    result.subtypes = subtypes_by_state(configuration, first, samples, outcomes);
  if (std::ranges::count_if(samples.measures(), [](const Measure& measure) {
        return measure.role != Role::pheno;
      }) <= most_regressors)
    result.regressions = regress_on_roles(configuration, first, samples, outcomes);
  if (samples.has_repeats() && !outcomes.visit.empty()) {
    if (const auto loss = detail::lost_exits(visits_by_subject(samples, outcomes), outcomes))
      result.warnings.push_back(*loss);
    else
      result.staging = staging(configuration, states, samples, outcomes);
  }
  detail::warn_of_open_states(result, configuration, samples, options.seed);
  return result;
}

/// For the samples that the states were learned from. Each row is analysed in the state that its
/// fold gives it. But the folds' regions are not the final ones, so the counts of prognosis and
/// survival are those of the final states, and their estimates and limits draw on both.
[[nodiscard]] inline Analysis analyse(const Configuration& configuration,
                                      const CrossValidation& validation, const Samples& samples,
                                      const Outcomes& outcomes = {},
                                      const DifferentiationOptions& options = {}) {
  const std::vector<Index> unseen = out_of_fold_states(configuration, validation, samples);
  const std::vector<Index> own = assign(configuration, detail::Screened(samples).samples());
  Analysis result = analyse(configuration, unseen, samples, outcomes, options);
  detail::reconcile(
      result.prognosis,
      prognosis(configuration, detail::for_prognosis(own, samples, options.seed), samples));
  if (result.survival)
    detail::reconcile(*result.survival, configuration,
                      detail::at_first_visits(own, samples, outcomes),
                      detail::at_first_visits(unseen, samples, outcomes), outcomes);
  return result;
}

}  // namespace sojourn::egps
