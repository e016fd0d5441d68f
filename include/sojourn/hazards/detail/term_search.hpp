#pragma once
#include <algorithm>
#include <cmath>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include <sojourn/core/detail/newton.hpp>
#include <sojourn/hazards/detail/interactions.hpp>
#include <sojourn/hazards/detail/move_likelihood.hpp>
#include <sojourn/hazards/detail/prior.hpp>
#include <sojourn/hazards/detail/rules.hpp>
#include <sojourn/hazards/detail/terms.hpp>
#include <sojourn/stats/significance.hpp>

// Which terms a smooth hazard has, and how smooth they are, by the marginal likelihood.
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

/// Changes a move that lists every term but the interactions. The plan and the move must outlive
/// it.
class TermSearch {
 public:
  TermSearch(const MovePlan& plan, MoveHazard& move)
      : plan_(plan), move_(move), interactions_(pairs_that_vary()) {}

  /// Leaves the move with only the terms that the data ask for.
  void choose_terms(const MoveData& data, const std::shared_ptr<const TimeCells>& cells) {
    for (Index round = 0;; ++round) {
      const MoveLikelihood of_all(move_, data, cells);
      const Quadratic at = choose_deviations(of_all);
      if (round < HazardRules::most_interaction_rounds && add_interactions(of_all, cells)) continue;
      test_proportionality(at);
      break;
    }
    keep_slopes_whole();
    move_ = with_terms(move_, is_in_use);
    if (!std::ranges::contains(move_.terms, Kind::drift, &HazardTerm::kind)) move_.drift = {};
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

 private:
  using Kind = HazardTerm::Kind;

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

  const MovePlan& plan_;
  MoveHazard& move_;
  InteractionSearch interactions_;
};

}  // namespace sojourn::detail
