#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/hazards/detail/effect_scope.hpp>
#include <sojourn/panel/detail/cohort.hpp>
#include <sojourn/panel/detail/phase_plans.hpp>
#include <sojourn/panel/detail/prior.hpp>
#include <sojourn/panel/detail/rules.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/steps.hpp>

// Gives each coefficient of a panel model its place, its starting value and its prior.
namespace sojourn::detail {

/// A model whose first coefficients, as many as the prior has, are to be fitted.
struct PanelDraft {
  PanelModel model{};
  PanelPrior prior{};

  [[nodiscard]] Index size() const { return prior.mean.size(); }

  /// Takes the values of the same model with fewer phases. A new phase has the hazards at its
  /// middle.
  void start_from(const PanelModel& coarse, const std::vector<PhasePlan>& plans) {
    const auto copy = [&](Index place, Index source) {
      if (place != no_place) model.coefficients[place] = coarse.coefficients[source];
    };
    for (std::size_t m = 0; m < model.moves.size(); ++m) {
      const PanelMove &move = model.moves[m], &source = coarse.moves[m];
      Array<> rates = coarse.rates_of(source, Vector<>::Zero(coarse.columns()));
      if (model.phases_in(move.from) > rates.size()) {
        const Matrix<> phases = stay_curves(coarse, move.from, plans[to_size(move.from)].middles());
        rates = (phases * rates.matrix()).cwiseQuotient(phases.rowwise().sum()).eval();
      }
      model.coefficients.segment(move.rates, rates.size()) = rates.log();
      for (std::size_t c = 0; c < move.effects.size(); ++c)
        copy(move.effects[c], source.effects[c]);
    }
    for (std::size_t k = 0; k < model.misreadings.size(); ++k)
      copy(model.misreadings[k].log_odds, coarse.misreadings[k].log_odds);
    for (std::size_t state = 0; state < model.stays.size(); ++state) {
      copy(model.stays[state].initial, coarse.stays[state].initial);
      if (plans[state].is_free && coarse.stays[state].phases > 1)
        copy(model.stays[state].ageing, coarse.stays[state].ageing);
    }
  }
};

class PanelLayout {
 public:
  /// Without `plans`, every state has one phase. Unless `is_penalised`, only shapes have a prior.
  PanelLayout(const PanelCohort& cohort, std::vector<PhasePlan> plans, bool is_penalised)
      : cohort_(&cohort),
        model_(cohort.outline),
        plans_(std::move(plans)),
        is_penalised_(is_penalised) {
    plans_.resize(model_.stays.size());
  }

  [[nodiscard]] PanelDraft draft() && {
    for (std::size_t state = 0; state < plans_.size(); ++state)
      model_.stays[state].phases = plans_[state].log_ageing.size() + 1;
    add_rates();
    add_effects();
    for (Misreading& misreading : model_.misreadings)
      misreading.log_odds =
          add(PanelRules::misread_mean, PanelRules::misread_mean, PanelRules::misread_sd);
    add_ageing(true);
    const Index free = add_initial();
    add_ageing(false);
    require<LimitError>(free <= PanelRules::most_coefficients, "a panel fit is limited to ",
                        PanelRules::most_coefficients, " coefficients, and this one has ", free,
                        "; take exponential stays, or let covariates act on fewer moves");

    const Index size = std::ssize(values_);
    model_.coefficients = Vector<>::Map(values_.data(), size);
    model_.covariance.setZero(size, size);
    require_valid(model_);
    PanelPrior prior{.mean = Vector<>::Map(means_.data(), free),
                     .fixed = Vector<>::Map(variances_.data(), free).asDiagonal()};
    for (Index state = 0; state < model_.states.size(); ++state)
      if (model_.phases_in(state) > 1 && !plans_[to_size(state)].is_free) add_shapes(state, prior);
    return {std::move(model_), std::move(prior)};
  }

 private:
  Index add(double value, double mean, double deviation) {
    values_.push_back(value);
    means_.push_back(mean);
    variances_.push_back(std::pow(is_penalised_ ? deviation : PanelRules::flat_sd, 2));
    return std::ssize(values_) - 1;
  }
  Index add_rate(double log_rate) {
    return add(log_rate, std::log(cohort_->usual_rate), PanelRules::rate_sd);
  }

  void add_rates() {
    for (Index m = 0; PanelMove& move : model_.moves) {
      move.rates = std::ssize(values_);
      for (Index k = 0; k < model_.phases_in(move.from); ++k)
        add_rate(std::log(cohort_->crude_rates[m]));
      ++m;
    }
  }

  void add_effects() {
    const EffectOptions& options = cohort_->options->effects;
    const std::vector<Regressor>& regressors = model_.regressors;
    for (Index c = 0; c < model_.columns(); ++c) {
      const Index period = c - std::ssize(regressors);
      const bool is_flag =
          period < 0 ? regressors[to_size(c)].scale == 1 : period < std::ssize(model_.clock.cuts);
      const auto add_effect = [&] {
        return add(0, 0, is_flag ? PanelRules::flag_sd : PanelRules::number_sd);
      };
      for (Index shared = no_place; PanelMove& move : model_.moves) {
        const Move named = cohort_->named(move);
        Index& place = move.effects.emplace_back(no_place);
        if (period >= 0 && cohort_->trend_was_found && cohort_->is_origin(move.from)) continue;
        if (period < 0 && !has_effect(options, regressors, c, named)) continue;
        if (period < 0 && shares_effect(options, regressors, c, named))
          place = shared = shared == no_place ? add_effect() : shared;
        else
          place = add_effect();
      }
    }
  }

  void add_ageing(bool free) {
    for (std::size_t state = 0; state < plans_.size(); ++state) {
      if (plans_[state].is_free != free || model_.stays[state].phases == 1) continue;
      model_.stays[state].ageing = std::ssize(values_);
      for (const double log_rate : plans_[state].log_ageing) add_rate(log_rate);
    }
  }

  /// They are the shares given, or else those recorded. Where a first record may be misread they
  /// are fitted, against the commonest. Returns the number of free coefficients.
  Index add_initial() {
    const auto& given = cohort_->options->initial;
    Vector<> shares = cohort_->first_counts;
    for (Index state = 0; state < shares.size(); ++state)
      if (!model_.is_absorbing(state) || may_be_first(state)) shares[state] += 0.5;
    if (!given.empty()) shares.setZero();
    for (const auto& [name, share] : given) {
      require(share >= 0 && share <= 1, "the initial share of '", name,
              "' must be from 0 to 1, not ", share);
      shares[model_.states.index(name)] = share;
    }
    require(given.empty() || std::abs(shares.sum() - 1) < 1e-3, "the initial shares sum to ",
            shares.sum(), ", not 1");
    Index commonest = 0;
    shares /= shares.maxCoeff(&commonest);
    const Index before = std::ssize(values_);
    for (Index state = 0; state < shares.size(); ++state)
      if (state != commonest && shares[state] > 0)
        model_.stays[to_size(state)].initial = add(std::log(shares[state]), 0, PanelRules::rate_sd);
    const Index after = std::ssize(values_);
    model_.stays[to_size(commonest)].initial = add(0, 0, 1);
    return given.empty() && !model_.first_is_true ? after : before;
  }

  [[nodiscard]] bool may_be_first(Index state) const {
    return std::ranges::contains(model_.misreadings, state, &Misreading::state);
  }

  /// The prior on a rate is then on its mean over the phases. The moves that leave a state have one
  /// shape in common, and each departs from it.
  void add_shapes(Index state, PanelPrior& prior) const {
    const Index phases = model_.phases_in(state);
    const Matrix<> kernel = walk_kernel(phases);
    StayShape common{.power = PanelRules::shape_power, .scale = PanelRules::shape_scale};
    const Index exits = std::ranges::count(model_.moves, state, &PanelMove::from);
    for (const PanelMove& move : model_.moves) {
      if (move.from != state) continue;
      prior.fixed.block(move.rates, move.rates, phases, phases)
          .setConstant(variances_[to_size(move.rates)]);
      StayShape own{
          .kernel = kernel, .power = PanelRules::own_power, .scale = PanelRules::own_scale};
      for (Index k = 0; k < phases; ++k) own.places.push_back(move.rates + k);
      common.places.append_range(own.places);
      if (exits > 1) prior.shapes.push_back(std::move(own));
    }
    common.kernel = kernel.replicate(exits, exits);
    prior.shapes.push_back(std::move(common));
  }

  const PanelCohort* cohort_;
  PanelModel model_;
  std::vector<PhasePlan> plans_;
  bool is_penalised_;
  std::vector<double> values_, means_, variances_;
};

}  // namespace sojourn::detail
