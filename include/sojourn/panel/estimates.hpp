#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/hazards/effects.hpp>
#include <sojourn/panel/detail/course.hpp>
#include <sojourn/panel/detail/delta.hpp>
#include <sojourn/panel/detail/exponential.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/steps.hpp>
#include <sojourn/stats/confidence.hpp>
#include <sojourn/stats/regressors.hpp>
#include <sojourn/stats/significance.hpp>

// What a panel model says of each move and each stay. Rates that change with time are those at the
// clock's start.
namespace sojourn {

/// An estimate with its limits.
struct Limited {
  double estimate = undefined, standard_error = undefined;
  double lower = undefined, upper = undefined;
};

struct MoveRate {
  std::string from{}, to{};
  /// With phases, the moves for each unit of time in the state, within follow-up.
  Limited rate{};
  double probability = undefined;  ///< Its share of the stays that end within follow-up.
  double events = undefined;       ///< How many the visits imply.
  bool identified = true;          ///< If not, its limits are `PanelMove::profile`.
};

struct MeanStay {
  std::string state{};
  Limited mean{};
  bool extrapolated = false;  ///< Over a tenth of it lies further on than anyone was followed.
};

struct MisreadShare {
  std::string state{}, recorded{};
  Limited probability{};
};

namespace detail {

/// Entry k, of a statistic that is a logarithm.
[[nodiscard]] inline Limited limited_by_log(const DeltaErrors& logs, Index k, double margin) {
  const double value = std::exp(logs.values[k]);
  if (value == 0) return {0.0, 0.0, 0.0, 0.0};
  return {value, value * logs.errors[k], std::exp(logs.limit(k, -margin)),
          std::exp(logs.limit(k, margin))};
}

[[nodiscard]] inline Vector<> starting_columns(const PanelModel& model, const Patient& patient) {
  return model.columns_at(standardised(model.regressors, patient), model.clock.start,
                          model.clock.start);
}

/// Of a stay that begins at the usual time of a first visit. A trend goes on within it.
[[nodiscard]] inline double mean_stay(const PanelModel& model, Index state, const Vector<>& z) {
  if (!model.clock.has_trend()) return time_in_each_phase(stay_generator(model, state, z)).sum();
  CourseQuestion leaving{.targets = indices_below(model.states.size())};
  std::erase(leaving.targets, state);
  const PatientRow patient{.from = state, .x = z.head(std::ssize(model.regressors))};
  const auto [begins, q, start] = PanelCourse(model, patient, leaving, infinity).tail();
  const Index first = model.first_phase(state), count = model.phases_in(state);
  const Vector<> rest = Matrix<>(-q.block(first, first, count, count))
                            .triangularView<Eigen::Upper>()
                            .solve(Vector<>::Ones(count));
  return start.time_spent.row(0).segment(first, count).sum() +
         start.occupation.row(0).segment(first, count).dot(rest);
}

/// The total, for each state, of its moves' `rates`.
[[nodiscard]] inline Array<> leaving_rates(const PanelModel& model, const Array<>& rates) {
  Array<> totals = Array<>::Zero(model.states.size());
  for (Index m = 0; const PanelMove& move : model.moves) totals[move.from] += rates[m++];
  return totals;
}

/// A move's hazard after a time in its state is its rate in each phase, weighted by the chance of
/// that phase. A covariate changes those chances too, so its coefficient is not the log of a hazard
/// ratio. This is that log, as a mean over the move's events.
class MarginalEffects {
 public:
  /// The durations are those of follow-up, and lie closest together near 0.
  explicit MarginalEffects(const PanelModel& model) {
    constexpr Index points = 24;
    constexpr double longest_stays = 5.0;
    roots_ = (Array<>::LinSpaced(points, 0, points - 1) + 0.5) / points;
    const Array<> rates = leaving_rates(model, mean_rates(model, Vector<>::Zero(model.columns())));
    horizons_ = (longest_stays / rates).min(model.clock.follow_up);
  }

  /// For one unit of each column in turn, a value for each move. Moves that share a coefficient
  /// share a value.
  [[nodiscard]] Array<> operator()(const PanelModel& model) const {
    const Index moves = std::ssize(model.moves);
    Array<> effects = Array<>::Zero(model.columns() * moves);
    for (Index c = 0; c < model.columns(); ++c) {
      Array<> sums = Array<>::Zero(model.coefficients.size()), weights = sums;
      for (const PanelMove& move : model.moves) {
        const Index place = move.effects[to_size(c)];
        if (place == no_place) continue;
        const double weight = std::fmax(move.events, 1e-3);
        sums[place] += weight * (model.phases_in(move.from) > 1 ? of(model, move, c)
                                                                : model.coefficients[place]);
        weights[place] += weight;
      }
      for (Index m = 0; m < moves; ++m)
        if (const Index place = model.moves[to_size(m)].effects[to_size(c)]; place != no_place)
          effects[c * moves + m] = sums[place] / weights[place];
    }
    return effects;
  }

 private:
  [[nodiscard]] double of(const PanelModel& model, const PanelMove& move, Index column) const {
    const Array<> times = horizons_[move.from] * roots_.square();
    Array<> ratios = Array<>::Zero(times.size()), weights = ratios;
    for (const double side : {-0.5, 0.5}) {
      const Vector<> z = side * Vector<>::Unit(model.columns(), column);
      const Matrix<> t = stay_generator(model, move.from, z);
      const Matrix<> phases = phase_curves(Vector<>::Unit(t.rows(), 0), t, times).occupation;
      const Array<> density = (phases * model.rates_of(move, z)).array().max(1e-300);
      ratios += 2 * side * (density / phases.rowwise().sum().array().max(1e-300)).log();
      weights += density * roots_;
    }
    return (weights * ratios).sum() / weights.sum();
  }

  Array<> roots_, horizons_;
};

}  // namespace detail

/// A covariate that is left out of `patient` takes the cohort's mean.
[[nodiscard]] inline std::vector<MoveRate> move_rates(const PanelModel& model,
                                                      const Patient& patient = {},
                                                      double confidence = 0.95) {
  const double margin = detail::normal_margin(confidence);
  const Vector<> z = detail::starting_columns(model, patient);
  const detail::DeltaErrors logs = detail::delta_errors(
      model, [&](const PanelModel& near) -> Array<> { return detail::mean_rates(near, z).log(); });
  const Array<> totals = detail::leaving_rates(model, logs.values.exp());
  std::vector<MoveRate> rates;
  for (Index m = 0; const PanelMove& move : model.moves) {
    Limited rate = detail::limited_by_log(logs, m++, margin);
    const bool identified = std::isnan(move.profile.lower);
    if (!identified) {
      // Those limits are at z = 0. Elsewhere the effects are in doubt too, so the wider ones hold.
      const double effect = model.rates_of(move, z)[0] / std::exp(model.coefficients[move.rates]);
      const double lower = effect * move.profile.lower, upper = effect * move.profile.upper;
      rate.lower = z.isZero() ? lower : std::min(lower, rate.lower);
      rate.upper = z.isZero() ? upper : std::max(upper, rate.upper);
    }
    rates.push_back({model.states[move.from], model.states[move.to], rate,
                     rate.estimate / totals[move.from], move.events, identified});
  }
  return rates;
}

/// The mean length of one stay, in each state that can be left.
[[nodiscard]] inline std::vector<MeanStay> mean_stays(const PanelModel& model,
                                                      const Patient& patient = {},
                                                      double confidence = 0.95) {
  constexpr double most_of_it = 0.9;
  const double margin = detail::normal_margin(confidence);
  const Vector<> z = detail::starting_columns(model, patient);
  const detail::DeltaErrors logs =
      detail::delta_errors(model, [&](const PanelModel& near) -> Array<> {
        Array<> means = Array<>::Ones(near.states.size());
        for (Index state = 0; state < means.size(); ++state)
          if (!near.is_absorbing(state)) means[state] = detail::mean_stay(near, state, z);
        return means.min(1e300).log();
      });
  std::vector<MeanStay> stays;
  for (Index state = 0; state < model.states.size(); ++state) {
    if (model.is_absorbing(state)) continue;
    Limited mean = detail::limited_by_log(logs, state, margin);
    bool may_never_end = true;
    for (const PanelMove& move : model.moves) {
      if (move.from != state) continue;
      may_never_end = may_never_end && move.profile.lower == 0;
      if (move.profile.upper == infinity) mean.lower = 0;
    }
    if (may_never_end) mean.upper = infinity;
    const double followed =
        detail::followed_time_in_each_phase(model, detail::stay_generator(model, state, z)).sum();
    stays.push_back({model.states[state], mean, followed < most_of_it * mean.estimate});
  }
  return stays;
}

/// One for each column that acts on each move: the regressors, then each period against the first,
/// then a unit of time. With phases, each is the mean over the move's events.
[[nodiscard]] inline std::vector<Effect> hazard_ratios(const PanelModel& model,
                                                       double confidence = 0.95) {
  const double margin = detail::normal_margin(confidence);
  std::vector<Regressor> columns = model.regressors;
  const std::vector<double>& cuts = model.clock.cuts;
  for (std::size_t k = 0; k < cuts.size(); ++k)
    columns.push_back({.name = text("time from ", cuts[k], " vs before ", cuts[0])});
  if (model.clock.has_trend())
    columns.push_back({.name = "time", .scale = model.clock.trend_scale});
  if (columns.empty()) return {};

  const detail::DeltaErrors logs = detail::delta_errors(model, detail::MarginalEffects(model));
  std::vector<Effect> effects;
  for (std::size_t m = 0; m < model.moves.size(); ++m)
    for (std::size_t c = 0; c < columns.size(); ++c) {
      const PanelMove& move = model.moves[m];
      if (move.effects[c] == no_place) continue;
      const Index k = to_index(c * model.moves.size() + m);
      const double estimate = logs.values[k] / columns[c].scale;
      const double error = logs.errors[k] / columns[c].scale;
      effects.push_back(
          {.from = model.states[move.from],
           .to = model.states[move.to],
           .regressor = columns[c].name,
           .estimate = estimate,
           .standard_error = error,
           .hazard_ratio = std::exp(estimate),
           .lower = std::exp(logs.limit(k, -margin) / columns[c].scale),
           .upper = std::exp(logs.limit(k, margin) / columns[c].scale),
           .p = error > 0 ? chi_square_tail(std::pow(estimate / error, 2), 1).p : undefined});
    }
  return effects;
}

/// The chance of each misreading, with limits on its log odds.
[[nodiscard]] inline std::vector<MisreadShare> misread_shares(const PanelModel& model,
                                                              double confidence = 0.95) {
  const double margin = detail::normal_margin(confidence);
  const detail::DeltaErrors logits = detail::delta_errors(model, [](const PanelModel& near) {
    const Matrix<> e = near.record_probabilities();
    Array<> values(std::ssize(near.misreadings));
    for (Index k = 0; const auto& [state, recorded, place] : near.misreadings)
      values[k++] = std::log(e(state, recorded)) - std::log1p(-e(state, recorded));
    return values;
  });
  const auto share = [](double logit) { return 1 / (1 + std::exp(-logit)); };
  std::vector<MisreadShare> shares;
  for (Index k = 0; const auto& [state, recorded, place] : model.misreadings) {
    const double p = share(logits.values[k]);
    shares.push_back({model.states[state],
                      model.states[recorded],
                      {p, p * (1 - p) * logits.errors[k], share(logits.limit(k, -margin)),
                       share(logits.limit(k, margin))}});
    ++k;
  }
  return shares;
}

}  // namespace sojourn
