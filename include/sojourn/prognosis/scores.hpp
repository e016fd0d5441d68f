#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/prognosis/binary_scores.hpp>
#include <sojourn/prognosis/detail/censoring_weights.hpp>
#include <sojourn/prognosis/model.hpp>
#include <sojourn/stats/confidence.hpp>
#include <sojourn/stats/sample.hpp>

// How well risks predict who has had an event by a given time, when some are censored first.
namespace sojourn {

struct ScoreOptions {
  Index exit = 0;    ///< The one that is predicted. The others compete with it.
  Index groups = 0;  ///< Of the calibration. By default ten, or fewer if events are few.
  /// Whether a weight is an inverse chance of being sampled, and not a number of like subjects.
  bool sampling_weights = false;
  double confidence = 0.95;
};

/// A score with its limits, which take the risks as given.
struct Scored {
  double value = undefined;
  double standard_error = undefined;
  double lower = undefined;
  double upper = undefined;
};

/// Subjects with like risks.
struct RiskGroup {
  Index subjects = 0;
  double least = undefined, greatest = undefined;  ///< Of their risks.
  double predicted = undefined;                    ///< Their mean risk.
  Scored observed{};  ///< Aalen-Johansen's; undefined if their follow-up ends sooner.
};

/// The scores are undefined beyond follow-up, and near its end, where a few stand for many.
struct RiskScores {
  double time = undefined;
  Index cases = 0;      ///< Those seen to have the event by then.
  Index controls = 0;   ///< Those seen to outlast the time, or to leave by another exit.
  Index uncertain = 0;  ///< Those who are partly both, as their event's interval spans the time.
  Scored brier{};       ///< The mean of (outcome - risk)². Less is better.
  Scored null_brier{};  ///< That of giving everyone the observed risk.
  Scored skill{};       ///< 1 - brier / null_brier, the index of prediction accuracy.
  Scored auc{};         ///< The chance that a case has a higher risk than a control.
  Scored observed{};    ///< Aalen-Johansen's risk.
  double predicted = undefined;          ///< The mean risk.
  std::vector<RiskGroup> calibration{};  ///< From the lowest risks to the highest.
};

namespace detail {

/// Limits from the scale of log odds. A share of 0 or 1 has none.
[[nodiscard]] inline Scored scored_share(double share, double error, double confidence) {
  constexpr double rounding = 1e-12;
  if (!(share > rounding && share < 1 - rounding)) return {.value = std::round(share)};
  const double factor = std::exp(normal_margin(confidence) * error / (share * (1 - share)));
  return {share, error, share / (share + (1 - share) * factor),
          share / (share + (1 - share) / factor)};
}

/// How many subjects of equal mass would give a mean as precise.
[[nodiscard]] inline double effective_number(const CensoringWeights& masses,
                                             const ScoreOptions& options) {
  const Array<> squares = (masses.cases + masses.controls).array().square();
  if (options.sampling_weights) return 1 / squares.sum();
  return 1 / (squares > 0).select(squares / masses.weights, 0.0).sum();
}

/// With fewer still followed, the limits of a score that rests on them are far too narrow.
inline constexpr Index fewest_followed = 10;

/// Whether a few subjects stand for so many of the censored that they decide the scores.
[[nodiscard]] inline bool rests_on_few(const Sample& outcomes, const CensoringWeights& masses,
                                       double time, const ScoreOptions& options) {
  double followed = 0.0, known = 0.0;
  for (Index i = 0; const Observation& wait : outcomes) {
    const double count = options.sampling_weights ? 1.0 : wait.weight;
    followed += spell_of(wait).exit >= time && wait.entry <= time ? count : 0.0;
    known += masses.cases[i] + masses.controls[i] > 0 ? count : 0.0;
    ++i;
  }
  return followed < fewest_followed && effective_number(masses, options) < known / 2;
}

/// Where none or all are cases, the limits are the binomial's for the effective number of subjects.
[[nodiscard]] inline Scored observed_risk(const CensoringWeights& masses,
                                          const ScoreOptions& options) {
  if (!masses.is_complete()) return {};
  const Index size = masses.weights.size();
  const double error =
      masses.standard_error(Vector<>::Ones(size), Vector<>::Zero(size), options.sampling_weights);
  const Scored risk = scored_share(masses.cases.sum(), error, options.confidence);
  if (!std::isnan(risk.lower)) return risk;
  const double edge =
      std::pow(tail_beyond(options.confidence), 1 / effective_number(masses, options));
  return risk.value == 0 ? Scored{0.0, 0.0, 0.0, 1 - edge} : Scored{1.0, 0.0, edge, 1.0};
}

/// Those who enter late are a selection of survivors, so then the masses weigh the mean risk.
[[nodiscard]] inline RiskGroup risk_group(const Sample& outcomes, const Vector<>& risks,
                                          std::span<const Index> rows,
                                          const CensoringWeights& masses,
                                          const ScoreOptions& options) {
  Vector<> own(std::ssize(rows));
  bool some_enter_late = false;
  for (Index i = 0; const Index row : rows) {
    own[i++] = risks[row];
    some_enter_late |= outcomes[row].entry > 0;
  }
  return {.subjects = own.size(),
          .least = own.minCoeff(),
          .greatest = own.maxCoeff(),
          .predicted = some_enter_late && masses.is_complete()
                           ? masses.mean(own, own)
                           : own.dot(masses.weights.matrix()) / masses.weights.sum(),
          .observed = observed_risk(masses, options)};
}

/// Groups of about equal size, in which equal risks stay together.
[[nodiscard]] inline std::vector<std::vector<Index>> rows_by_risk(const std::vector<Ranked>& ranked,
                                                                  Index groups) {
  const Vector<> places = share_below(ranked, Vector<>::Ones(std::ssize(ranked)));
  std::vector<std::vector<Index>> rows(to_size(groups));
  for (const auto& [risk, row] : ranked)
    rows[static_cast<std::size_t>(places[to_index(row)] * static_cast<double>(groups))].push_back(
        to_index(row));
  std::erase_if(rows, [](const std::vector<Index>& group) { return group.empty(); });
  return rows;
}

inline void add_brier_scores(RiskScores& scores, const CensoringWeights& masses,
                             const Vector<>& risks, const ScoreOptions& options) {
  const auto error = [&](const Vector<>& as_case, const Vector<>& as_control) {
    return masses.standard_error(as_case, as_control, options.sampling_weights);
  };
  const auto brier_of = [&](const Vector<>& as_case, const Vector<>& as_control) {
    return scored_share(masses.mean(as_case, as_control), error(as_case, as_control),
                        options.confidence);
  };
  const double risk = scores.observed.value;
  const Vector<> missed = (1 - risks.array()).square(), mistaken = risks.array().square();
  const Vector<> null_missed = Vector<>::Constant(risks.size(), (1 - risk) * (1 - risk));
  const Vector<> null_mistaken = Vector<>::Constant(risks.size(), risk * risk);
  scores.brier = brier_of(missed, mistaken);
  scores.null_brier = brier_of(null_missed, null_mistaken);
  if (scores.null_brier.value == 0) return;

  // The ratio B / B0 changes by (dB - ratio dB0) / B0, and has its limits on the log scale.
  const double ratio = scores.brier.value / scores.null_brier.value;
  const double of_ratio = error(missed - ratio * null_missed, mistaken - ratio * null_mistaken) /
                          scores.null_brier.value;
  const double factor = std::exp(normal_margin(options.confidence) * of_ratio / ratio);
  scores.skill = {1 - ratio, of_ratio, 1 - ratio * factor, 1 - ratio / factor};
}

/// To first order, the AUC changes as the mean of (p - AUC) / F over the cases and of
/// (p - AUC) / (1 - F) over the controls, where p is the share of their pairs that are in order.
[[nodiscard]] inline Scored weighted_auc(const CensoringWeights& masses,
                                         const std::vector<Ranked>& ranked,
                                         const ScoreOptions& options) {
  const double cases = masses.cases.sum(), controls = masses.controls.sum();
  if (cases == 0 || controls == 0) return {};
  const Vector<> of_case = share_below(ranked, masses.controls);
  const Vector<> of_control = 1 - share_below(ranked, masses.cases).array();
  const double auc = masses.cases.dot(of_case) / cases;
  const double error =
      masses.standard_error((of_case.array() - auc) / cases, (of_control.array() - auc) / controls,
                            options.sampling_weights);
  return scored_share(auc, error, options.confidence);
}

inline void check_score_options(const ScoreOptions& options) {
  constexpr Index most_groups_of_risk = 100;
  require(options.exit >= 0, "the exit is negative");
  require(options.groups >= 0 && options.groups <= most_groups_of_risk,
          "the calibration takes from 1 to ", most_groups_of_risk, " groups, not ", options.groups);
  static_cast<void>(tail_beyond(options.confidence));
}

}  // namespace detail

/// Scores each subject's predicted risk of the exit by `time`. Censoring and late entry must not
/// depend on a subject's risk. An event that is known only within an interval is spread evenly
/// over it. The time taken is in proportion to the subjects.
[[nodiscard]] inline RiskScores score_risks(const Sample& outcomes, const Vector<>& risks,
                                            double time, const ScoreOptions& options = {}) {
  constexpr Index usual_groups = 10, events_in_a_group = 10;
  detail::check_score_options(options);
  require(risks.size() == outcomes.size(), "there are ", risks.size(), " risks for ",
          outcomes.size(), " outcomes");
  require<NoEstimate>(risks.size() > 0, "there is nobody to score");
  detail::require_time(time);
  for (Index i = 0; i < risks.size(); ++i)
    require(risks[i] >= 0 && risks[i] <= 1, "risk ", i + 1, " is ", risks[i],
            ", which is not from 0 to 1");

  const std::vector<Index> everyone = detail::indices_below(outcomes.size());
  const detail::CensoringWeights masses(outcomes, everyone, time, options.exit);
  const RiskGroup whole = detail::risk_group(outcomes, risks, everyone, masses, options);
  RiskScores scores{.time = time,
                    .cases = (masses.cases.array() > 0).count(),
                    .controls = (masses.controls.array() > 0).count(),
                    .uncertain = masses.uncertain,
                    .observed = whole.observed,
                    .predicted = whole.predicted};
  if (!masses.is_complete() || detail::rests_on_few(outcomes, masses, time, options)) return scores;

  const std::vector<detail::Ranked> ranked = detail::ranked_risks(risks);
  detail::add_brier_scores(scores, masses, risks, options);
  scores.auc = detail::weighted_auc(masses, ranked, options);
  const Index supported = std::min(scores.cases, scores.controls) / events_in_a_group;
  const Index groups =
      options.groups > 0 ? options.groups : std::clamp<Index>(supported, 2, usual_groups);
  for (const std::vector<Index>& rows : detail::rows_by_risk(ranked, groups))
    scores.calibration.push_back(
        detail::risk_group(outcomes, risks, rows, {outcomes, rows, time, options.exit}, options));
  return scores;
}

}  // namespace sojourn
