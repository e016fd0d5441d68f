#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <iterator>
#include <memory>
#include <numbers>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <sojourn/core/detail/newton.hpp>
#include <sojourn/core/detail/standardise.hpp>
#include <sojourn/hazards/detail/bases.hpp>
#include <sojourn/hazards/detail/interactions.hpp>
#include <sojourn/hazards/detail/move_likelihood.hpp>
#include <sojourn/hazards/detail/prior.hpp>
#include <sojourn/hazards/detail/rules.hpp>
#include <sojourn/hazards/detail/terms.hpp>
#include <sojourn/stats/significance.hpp>

// The fit of one move's hazard: which terms it has, how smooth they are, and their coefficients.
namespace sojourn::detail {

/// What a move's hazard may depend on.
struct MovePlan {
  struct Use {
    Index regressor = 0;
    bool may_bend = false, may_drift = false;
  };

  Index from = 0;
  const LawFamily* family = nullptr;
  std::vector<Use> uses{};
  std::set<Factors> pairs{};  ///< The covariates' regressors that may interact.
  EntryEffect entry = EntryEffect::never;
  bool entry_is_flexible = true;
  double entry_evidence = HazardRules::least_entry_evidence(1);
};

struct MoveFit {
  MoveHazard move{};
  NewtonMaximum mode{};                        ///< With the prior.
  std::optional<MoveLikelihood> likelihood{};  ///< Until it is no longer needed.
  double log_likelihood = undefined;
};

/// Nothing if all stays began at one time.
[[nodiscard]] inline std::optional<EntryCoding> entry_coding(const MoveData& data) {
  const Array<> entries = data.column([](const Episode& episode) { return episode.entered; });
  EntryCoding coding{.least = entries.minCoeff(), .greatest = entries.maxCoeff()};
  if (coding.least == coding.greatest) return {};
  std::vector<double> positive;
  std::ranges::copy_if(entries, std::back_inserter(positive), [](double e) { return e > 0; });
  const auto middle = positive.begin() + std::ssize(positive) / 2;
  std::ranges::nth_element(positive, middle);
  coding.unit = *middle;
  Vector<> coded = entries.unaryExpr([&](double entry) { return coding.standardised(entry); });
  const Standardisation units = standardise(coded);
  if (!units.varies[0]) return {};
  coding.mean = units.centre[0];
  coding.scale = units.scale[0];
  return coding;
}

class MoveFitter {
 public:
  MoveFitter(MovePlan plan, const MoveData& data) : plan_(std::move(plan)), data_(data) {
    const Array<> start = data.column([](const Episode& episode) { return episode.start; });
    const Array<> stop = data.column([](const Episode& episode) { return episode.stop; });
    move_ = {.from = plan_.from,
             .to = data.to,
             .clock = data.exposure->clock,
             .family = plan_.family,
             .unit = stop.maxCoeff()};
    // An interval is represented by its middle, so that no knot lies within one.
    events_ = data.at_events(data.column([](const Episode& e) {
      return e.upper > e.lower ? (e.lower + e.upper) / 2 : e.stop;
    })) / move_.unit;
    const Array<> weights = data.weights();
    crude_rate_ = (weights * data.is_event()).sum() / (weights * (stop - start)).sum() * move_.unit;
    if (move_.family == nullptr)
      move_.smooth = smooth_baseline(events_, start.minCoeff() / move_.unit, 1.0);
    else if (events_.size() < HazardRules::events_for_shape)
      move_.family = &law_family("exponential");
    list_terms();
  }

  [[nodiscard]] MoveFit fit() && {
    return move_.family != nullptr ? fit_family(*move_.family) : fit_smooth();
  }

 private:
  using Kind = HazardTerm::Kind;

  /// Every term that the move may have. The optional ones begin left out.
  void list_terms() {
    const bool is_smooth = move_.family == nullptr;
    const bool insists = plan_.entry == EntryEffect::always;
    if (insists || (plan_.entry == EntryEffect::where_supported && is_smooth &&
                    events_.size() >= HazardRules::events_for_entry))
      if (const auto coding = entry_coding(data_)) {
        move_.entry = *coding;
        plan_.uses.push_back({HazardTerm::entry, plan_.entry_is_flexible, plan_.entry_is_flexible});
      }
    const bool is_flexible =
        is_smooth && events_.size() >= HazardRules::events_for_flexible_effects;
    if (is_smooth && !plan_.uses.empty() && events_.size() >= HazardRules::events_for_entry)
      move_.drift = drift_basis(events_);

    std::vector<HazardTerm> drifts;
    for (MovePlan::Use& use : plan_.uses) {
      const Array<> z = data_.regressor(move_, use.regressor);
      if (z.minCoeff() == z.maxCoeff()) continue;
      const bool is_optional = use.regressor == HazardTerm::entry && !insists;
      move_.terms.push_back(
          {Kind::linear, use.regressor, {}, is_optional ? 0 : HazardRules::effect_sd});
      use.may_drift &= is_flexible;
      if (use.may_bend && is_flexible)
        if (SplineBasis bend = bend_of(z, use.regressor); bend.size() > 0)
          move_.terms.push_back({Kind::bend, use.regressor, std::move(bend)});
      // A drift that may not be used still serves the test of proportionality.
      if (move_.drift.size() > 0) drifts.push_back({Kind::drift, use.regressor});
    }
    move_.terms.insert(move_.terms.end(), drifts.begin(), drifts.end());
    if (is_flexible) interactions_ = InteractionSearch(pairs_that_vary());
  }

  [[nodiscard]] std::set<Factors> pairs_that_vary() const {
    std::set<Factors> pairs = plan_.pairs;
    for (const MovePlan::Use& use : plan_.uses)
      if (use.may_drift && use.regressor != HazardTerm::entry)
        pairs.insert({HazardTerm::entry, use.regressor});
    std::erase_if(pairs, [&](const Factors& pair) {
      return !move_.has(Kind::linear, pair[0]) || !move_.has(Kind::linear, pair[1]);
    });
    return pairs;
  }

  [[nodiscard]] SplineBasis bend_of(const Array<>& z, Index regressor) const {
    const Array<> at_events = quantiles_of(data_.at_events(z), 200);
    const KnotRange range{z.minCoeff(), z.maxCoeff()};
    const Index events = events_.size();
    return bend_basis(at_events,
                      regressor == HazardTerm::entry
                          ? quantile_knots(at_events, range, HazardRules::gentle_knots(events))
                          : covariate_knots(at_events, range, HazardRules::bend_knots(events)));
  }

  /// The best of the starts that suit this family, among them the fits of the families within it.
  [[nodiscard]] MoveFit fit_family(const LawFamily& family) const {
    MoveHazard move = move_;
    move.family = &family;
    const auto start_from = [&](const Vector<>& own) {
      Vector<> theta = Vector<>::Zero(move.size());
      theta.head(own.size()) = own;
      return theta;
    };
    const Array<> logs = events_.log();
    const double spread = std::sqrt((logs - logs.mean()).square().mean());
    std::vector starts{start_from(family.start(LogMoments::of_exponential(crude_rate_))),
                       start_from(family.start({logs.mean(), std::max(spread, 0.05)}))};
    for (const NestedFamily& nested : family.nested()) {
      const MoveHazard inner = fit_family(law_family(nested.name)).move;
      starts.push_back(start_from(nested.embed(inner.coefficients.head(inner.baseline_size()))));
      starts.back().tail(move.size() - family.size()) =
          inner.coefficients.tail(move.size() - family.size());
    }
    if (family.nested().size() > 1) starts.erase(starts.begin(), starts.begin() + 2);

    MoveFit best{.likelihood = MoveLikelihood(move, data_)};
    for (const Vector<>& start : starts) {
      move.coefficients = start;
      NewtonMaximum mode = best.likelihood->maximise(move);
      if (best.mode.x.size() > 0 && !(mode.at.value > best.mode.at.value + 1e-6) &&
          !std::isnan(best.mode.at.value))
        continue;
      best.move = move;
      best.mode = std::move(mode);
    }
    return best;
  }

  [[nodiscard]] MoveFit fit_smooth() {
    constexpr double first_smooth_sd = 0.1, rough_tolerance = 0.5;
    const std::optional<Exposure> sample = sample_of_subjects();
    const MoveData searched{sample ? &*sample : data_.exposure, data_.rows, data_.to};
    auto cells = std::make_shared<const TimeCells>(move_, searched);

    // The terms that are always there, from a constant hazard.
    move_.smooth_sd = first_smooth_sd;
    move_.coefficients = std::log(crude_rate_) * Vector<>::Unit(move_.size(), 0);
    MoveHazard plain = with_terms(move_, is_in_use);
    MoveLikelihood(plain, searched, cells).maximise(plain, rough_tolerance);
    for (Index i = 0, next = 0; const double deviation : prior_deviations(move_))
      move_.coefficients[i++] = deviation > 0 ? plain.coefficients[next++] : 0.0;

    for (Index round = 0;; ++round) {
      const MoveLikelihood of_all(move_, searched, cells);
      const Quadratic at = choose_deviations(of_all);
      if (round < HazardRules::most_interaction_rounds && add_interactions(of_all, cells)) continue;
      test_proportionality(at);
      break;
    }
    keep_slopes_whole();
    move_ = with_terms(move_, is_in_use);
    if (std::ranges::count(move_.terms, Kind::drift, &HazardTerm::kind) == 0) move_.drift = {};
    MoveLikelihood likelihood(move_, data_, sample ? nullptr : cells);
    Quadratic at = sample ? choose_deviations(likelihood, false) : likelihood(move_.coefficients);
    NewtonMaximum mode = likelihood.maximise_from(std::move(at), move_);
    return {std::move(move_), std::move(mode), std::move(likelihood)};
  }

  /// Tests the likeliest interactions, and lists the terms of those that pass. A covariate that
  /// stretches time has a bend that drifts, so each number that drifts is also paired with itself.
  bool add_interactions(const MoveLikelihood& likelihood,
                        const std::shared_ptr<const TimeCells>& cells) {
    std::vector<Factors> tried = interactions_.likeliest(move_, likelihood);
    MoveHazard trial = with_terms(move_, is_in_use);
    for (const MovePlan::Use& use : plan_.uses)
      if (const Index k = use.regressor; k != HazardTerm::entry && move_.has(Kind::bend, k) &&
                                         trial.has(Kind::drift, k) &&
                                         !move_.has(Kind::drift, k, {k}))
        tried.push_back({k, k});
    if (tried.empty()) return false;
    for (const Factors& factors : tried)
      for (HazardTerm& term : interaction_terms(move_, factors)) add_term(trial, std::move(term));

    const Quadratic at = MoveLikelihood(trial, likelihood.data(), cells)(trial.coefficients);
    std::set<Factors> passed;
    for (std::size_t k = 0; k < trial.terms.size(); ++k)
      if (const HazardTerm& term = trial.terms[k];
          !is_in_use(term) && best_deviation(trial, k, at).evidence > evidence_needed(term))
        passed.insert(term.factors());
    for (const Factors& factors : passed) {
      interactions_.accept(factors);
      for (HazardTerm& term : interaction_terms(move_, factors)) add_term(move_, std::move(term));
    }
    return !passed.empty();
  }

  /// Evenly spread subjects, if the cohort is so long that some of it is enough to choose terms.
  [[nodiscard]] std::optional<Exposure> sample_of_subjects() const {
    const double share = std::max(
        static_cast<double>(HazardRules::sample_episodes) / static_cast<double>(data_.size()),
        static_cast<double>(HazardRules::sample_events) / static_cast<double>(events_.size()));
    if (share > 0.5 || move_.terms.empty()) return {};
    Exposure sample{.step = data_.exposure->step, .shift = data_.exposure->shift};
    for (const Episode& episode : data_.episodes())
      if (const double turns = static_cast<double>(episode.subject) * std::numbers::sqrt2;
          turns - std::floor(turns) < share)
        sample.episodes.push_back(episode);
    return sample;
  }

  /// Maximises the marginal likelihood: by turns, gives each term its best deviation under the
  /// quadratic approximation, and takes one Newton step. Returns the likelihood at the end.
  Quadratic choose_deviations(const MoveLikelihood& likelihood, bool may_drop = true) {
    constexpr int most_rounds = 25;
    constexpr double settled = 0.02;  // what a step promises
    Quadratic at = likelihood(move_.coefficients);
    for (int round = 0; round < most_rounds; ++round) {
      const bool changed = renew_deviations(at, may_drop);
      const Vector<> precisions = prior_precisions(move_);
      const Vector<>& theta = move_.coefficients;
      const Quadratic penalised = with_prior(at, theta, precisions);
      if (!changed && penalised.gradient.dot(newton_step(penalised)) / 2 < settled) break;
      Quadratic last = at;
      const NewtonMaximum next = newton_maximum(
          [&](const Vector<>& x) { return with_prior(last = likelihood(x), x, precisions); }, theta,
          penalised, {.max_steps = 1});
      if (next.x == theta) break;
      move_.coefficients = next.x;
      at = std::move(last);
    }
    return at;
  }

  bool renew_deviations(const Quadratic& at, bool may_drop) {
    const Array<> before = prior_deviations(move_);
    if (const Index size = move_.smooth.spline.size(); size > 0)
      move_.smooth_sd =
          BlockEvidence(at, move_.coefficients, before, SmoothBaseline::parametric_size, size)
              .best_deviation(move_.smooth_sd, HazardRules::smooth_sd_power)
              .deviation;
    for (std::size_t k = 0; k < move_.terms.size(); ++k) {
      HazardTerm& term = move_.terms[k];
      if (!is_optional(term) || (!may_drop && term.kind == Kind::linear)) continue;
      const auto [deviation, evidence] = best_deviation(move_, k, at);
      term.prior_sd = evidence > evidence_needed(term) || !may_drop ? deviation : 0.0;
    }
    return (prior_deviations(move_) != before).any();
  }

  [[nodiscard]] static BlockEvidence evidence_of(const MoveHazard& move, std::size_t k,
                                                 const Quadratic& at) {
    return {at, move.coefficients, prior_deviations(move), move.offset(k),
            move.size_of(move.terms[k])};
  }

  [[nodiscard]] static BlockEvidence::Choice best_deviation(const MoveHazard& move, std::size_t k,
                                                            const Quadratic& at) {
    return evidence_of(move, k, at).best_deviation(move.terms[k].prior_sd, 0);
  }

  /// A term that is in needs a little less, so that it does not come and go for ever.
  [[nodiscard]] double evidence_needed(const HazardTerm& term) const {
    const double needed = term.is_interaction() ? interactions_.evidence_needed(term.kind)
                          : term.regressor == HazardTerm::entry ? plan_.entry_evidence
                                                                : HazardRules::least_evidence;
    return needed * (is_in_use(term) ? 0.8 : 1.0);
  }

  [[nodiscard]] bool is_optional(const HazardTerm& term) const {
    if (!term.by.empty()) return true;
    if (term.kind == Kind::linear)
      return term.regressor == HazardTerm::entry && plan_.entry != EntryEffect::always;
    return term.kind == Kind::bend ||
           std::ranges::find(plan_.uses, term.regressor, &MovePlan::Use::regressor)->may_drift;
  }

  /// If the time of entry or an interaction matters at all, its slope is estimated as any
  /// covariate's is.
  void keep_slopes_whole() {
    const MoveHazard used = with_terms(move_, is_in_use);
    for (HazardTerm& slope : move_.terms) {
      const auto needs_it = [&](const HazardTerm& term) {
        return slope.by.empty() ? term.regressor == slope.regressor
                                : term.factors() == slope.factors();
      };
      if (slope.kind == Kind::linear && std::ranges::any_of(used.terms, needs_it))
        slope.prior_sd = HazardRules::effect_sd;
    }
  }

  /// A drift's first function rises steadily through the events, as in Grambsch and Therneau's
  /// test.
  void test_proportionality(const Quadratic& at) {
    for (std::size_t k = 0; k < move_.terms.size(); ++k) {
      const HazardTerm& term = move_.terms[k];
      if (term.kind != Kind::drift || !move_.has(Kind::linear, term.regressor, term.by)) continue;
      const double chi_square = evidence_of(move_, k, at).chi_square_of_first();
      if (std::isnan(chi_square)) continue;
      move_.terms[move_.find(Kind::linear, term.regressor, term.by)].proportionality_p =
          chi_square_tail(chi_square, 1).p;
    }
  }

  MovePlan plan_;
  MoveData data_;
  MoveHazard move_;
  Array<> events_;  ///< Their times, sorted, in the move's unit.
  double crude_rate_ = 0.0;
  InteractionSearch interactions_;
};

}  // namespace sojourn::detail
