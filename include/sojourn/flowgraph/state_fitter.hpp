#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/effects.hpp>
#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/laws/least_squares.hpp>
#include <sojourn/laws/mixture_search.hpp>
#include <sojourn/stats/stays.hpp>

namespace sojourn::detail {

/// A branch with fewer events gets an exponential law.
inline constexpr double rare_branch = 5;

/// The shortest stay of any length in the cohort: those of no length ended before it.
[[nodiscard]] inline double shortest_duration(const Histories& histories) {
  double shortest = infinity;
  for (const Stay& stay : histories.stays())
    if (stay.duration > 0) shortest = std::min(shortest, stay.duration);
  require<NoEstimate>(shortest < infinity, "no stay lasts any time");
  return shortest;
}

/// One state's part of a fit.
struct StateFit {
  StateModel model{};
  StateSummary summary{};
  std::vector<BranchSummary> branches{};
  std::vector<Effect> effects{};
};

/// Fits the stays in one state. The likelihood of a cohort is the product of its states'.
class StateFitter {
 public:
  StateFitter(const Histories& histories, const std::string& state, const FlowgraphOptions& options,
              const std::vector<Regressor>& regressors, double shortest)
      : stays_(stays_in(histories, state)),
        options_(&options),
        shortest_(shortest),
        blank_{.name = state, .exits = stays_.exits} {
    if (options.entry_effect) find_typical_entry();
    if (options.entry_effect || !regressors.empty()) code_covariates(histories, regressors);
  }

  [[nodiscard]] StateFit fit() const {
    StateFit result{.model = blank_,
                    .summary = {.name = blank_.name, .stays = stays_.sample.size()}};
    std::vector<Observation> complete;
    if (has_covariates()) complete = weighted({});
    const Sample copy(std::move(complete));
    const Sample& sample = has_covariates() ? copy : stays_.sample;
    count(sample, result);
    if (result.branches.empty()) return result;

    StateModel& model = result.model;
    const Likelihood likelihood = likelihood_of(sample, {.shortest = shortest_});
    model.unit = likelihood.unit;
    model.fit = is_rubio() ? by_recipe(sample, model.unit, &result.branches) : search(likelihood);
    MixtureLikelihood exact(has_covariates()
                                ? likelihood_of(sample, {.keep_rows = true, .shortest = shortest_})
                                : likelihood,
                            covariates_);
    if (has_covariates()) model.fit = with_effects(model.fit.mixture, likelihood, exact);
    model.searched = model.fit.mixture;
    if (!is_rubio()) drop_unused(model.fit.mixture, likelihood);
    if (has_covariates()) result.effects = effects_of(model, exact, names_);
    result.summary.log_likelihood = exact.user_value(model.fit.mixture);
    result.summary.parameters =
        model.fit.mixture.parameters() + static_cast<int>(result.effects.size());
    result.summary.never_leaves = model.fit.mixture.weight_of(Component::never);
    result.summary.converged = model.fit.converged;
    return result;
  }

  /// The same model, climbed to from `fitted`, when subject i counts `copies[i]` times.
  [[nodiscard]] StateModel refit(const StateModel& fitted, std::span<const double> copies) const {
    StateModel model = fitted;
    if (fitted.fit.mixture.components.empty()) return model;
    const Sample sample(weighted(copies));
    const Likelihood likelihood =
        likelihood_of(sample, {.keep_rows = has_covariates(), .shortest = shortest_});
    model.unit = likelihood.unit;
    Mixture start = fitted.searched;
    std::erase_if(start.components, [&](const Component& c) {
      return c.leaves() && likelihood.events[to_size(c.exit)] == 0;
    });
    for (Component& c : start.components)
      c.scale = without_noise(c.scale * fitted.unit / model.unit);
    revive(start);

    constexpr double tolerance = 1e-6;
    if (std::none_of(start.components.begin(), start.components.end(),
                     std::mem_fn(&Component::leaves))) {
      model.fit = {.converged = true};
    } else if (is_rubio()) {
      model.fit = by_recipe(sample, model.unit);
    } else if (has_covariates()) {
      MixtureLikelihood data(likelihood, covariates_);
      model.fit = climb_to_top(data, std::move(start), {tolerance});
    } else {
      model.fit = polish(likelihood, std::move(start), tolerance);
    }
    if (!is_rubio()) drop_unused(model.fit.mixture, likelihood);
    return model;
  }

 private:
  [[nodiscard]] bool has_covariates() const { return covariates_.size() > 0; }
  [[nodiscard]] bool is_rubio() const { return options_->method == FlowgraphMethod::rubio; }

  void find_typical_entry() {
    std::vector<double> entries;
    entries.reserve(stays_.stays.size());
    for (const Stay* stay : stays_.stays) entries.push_back(stay->began());
    if (entries.empty()) return;
    std::sort(entries.begin(), entries.end());
    blank_.typical_entry = entries[entries.size() / 2];
    const auto positive = std::upper_bound(entries.begin(), entries.end(), 0.0);
    if (positive != entries.end()) blank_.entry_unit = positive[(entries.end() - positive) / 2];
  }

  /// A stay with a missing value gets another's, and no weight.
  void code_covariates(const Histories& histories, const std::vector<Regressor>& regressors) {
    Matrix<> rows = Matrix<>::Zero(stays_.sample.size(), std::ssize(regressors) + 1);
    for (Index k = 0; const Regressor& regressor : regressors) {
      const std::vector<double>& values = histories.covariate(regressor.covariate).values;
      for (Index i = 0; const Stay* stay : stays_.stays)
        rows(i++, k) = regressor.coded(values[to_size(stay->record)]);
      names_.push_back(regressor.name());
      ++k;
    }
    names_.emplace_back("entry time");
    for (Index i = 0; i < rows.rows() && options_->entry_effect; ++i)
      rows(i, rows.cols() - 1) = blank_.entry_covariate(stays_.stays[to_size(i)]->began());
    is_complete_.assign(stays_.stays.size(), true);
    for (Index i = 0; i < rows.size(); ++i)
      if (std::isnan(rows(i))) is_complete_[to_size(i % rows.rows())] = false;
    const Index donor =
        std::find(is_complete_.begin(), is_complete_.end(), true) - is_complete_.begin();
    require<NoEstimate>(donor < rows.rows(), "every stay in '", blank_.name, "' lacks a covariate");
    for (Index i = 0; i < rows.size(); ++i)
      if (!is_complete_[to_size(i % rows.rows())]) rows(i) = rows(donor, i / rows.rows());

    blank_.covariates = standardise(rows);
    for (Index k = 0; k < rows.cols(); ++k)
      if (std::all_of(&rows(0, k), &rows(0, k) + rows.rows(), [](double x) { return x == 0; }))
        names_[to_size(k)].clear();
    if (!regressors.empty() || !names_.back().empty()) covariates_ = std::move(rows);
  }

  [[nodiscard]] std::vector<Observation> weighted(std::span<const double> copies) const {
    std::vector<Observation> observations(stays_.sample.begin(), stays_.sample.end());
    for (std::size_t i = 0; i < observations.size(); ++i) {
      if (!copies.empty()) observations[i].weight = copies[to_size(stays_.subjects[i])];
      if (has_covariates() && !is_complete_[i]) observations[i].weight = 0;
    }
    return observations;
  }

  void count(const Sample& sample, StateFit& result) const {
    for (const std::string& exit : stays_.exits)
      result.branches.push_back({.from = blank_.name, .to = exit});
    for (const Observation& wait : sample) {
      if (wait.weight == 0) {
        ++result.summary.incomplete;
      } else if (wait.event) {
        ++result.branches[to_size(wait.exit)].events;
        result.summary.zero_length += wait.time == 0 ? 1 : 0;
      } else {
        ++result.summary.censored;
      }
    }
    std::erase_if(result.branches, [](const BranchSummary& branch) { return branch.events == 0; });
  }

  [[nodiscard]] MixtureFit search(const Likelihood& likelihood) const {
    return search_mixture(likelihood, {options_->family, options_->shapes, true, rare_branch,
                                       options_->starts, options_->seed});
  }

  /// Each branch has its share of the stays, and the mixture nearest to its own Kaplan-Meier curve.
  [[nodiscard]] MixtureFit by_recipe(const Sample& sample, double unit,
                                     std::vector<BranchSummary>* branches = nullptr) const {
    std::vector<double> counts(to_size(stays_.exits.size()) + 1);
    for (const Observation& wait : sample)
      (wait.event ? counts[to_size(wait.exit)] : counts.back()) += wait.weight;
    MixtureFit fit{.converged = true};
    for (Index exit = 0; exit < stays_.exits.size(); ++exit) {
      if (counts[to_size(exit)] == 0) continue;
      const MixtureFit branch =
          least_squares_mixture(kaplan_meier(with_only_exit(sample, exit)), options_->shapes, unit);
      for (const Component& c : branch.mixture.components)
        fit.mixture.components.push_back(
            {exit, c.family, c.weight * counts[to_size(exit)], c.shape, c.scale});
      fit.converged &= branch.converged;
      if (branches != nullptr) (*branches)[to_size(exit)].sum_of_squares = -branch.score;
    }
    if (counts.back() > 0)
      fit.mixture.components.push_back({.exit = Component::never, .weight = counts.back()});
    normalise(fit.mixture);
    return fit;
  }

  /// Climbs from the fit without effects. Odds are against the commonest exit, since the mass that
  /// never leaves is too weakly identified to be a yardstick.
  [[nodiscard]] MixtureFit with_effects(Mixture start, const Likelihood& pooled,
                                        MixtureLikelihood& data) const {
    start.odds = start.times = Matrix<>::Zero(covariates_.cols(), stays_.exits.size() + 1);
    start.reference =
        std::max_element(pooled.events.begin(), pooled.events.end()) - pooled.events.begin();
    revive(start);
    return climb_to_top(data, std::move(start));
  }

  StateStays stays_;
  const FlowgraphOptions* options_;
  double shortest_;
  StateModel blank_;
  Matrix<> covariates_;             ///< Standardised, with a row for each stay.
  std::vector<std::string> names_;  ///< Empty for a covariate that is the same in all these stays.
  std::vector<bool> is_complete_;
};

}  // namespace sojourn::detail
