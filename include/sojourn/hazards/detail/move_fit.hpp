#pragma once
#include <algorithm>
#include <cmath>
#include <iterator>
#include <memory>
#include <numbers>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/detail/newton.hpp>
#include <sojourn/core/detail/standardise.hpp>
#include <sojourn/hazards/detail/bases.hpp>
#include <sojourn/hazards/detail/move_likelihood.hpp>
#include <sojourn/hazards/detail/prior.hpp>
#include <sojourn/hazards/detail/rules.hpp>
#include <sojourn/hazards/detail/term_search.hpp>
#include <sojourn/hazards/detail/terms.hpp>

// The fit of one move's hazard: the terms that it may have, and the coefficients of those it has.
namespace sojourn::detail {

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
    move_.terms.append_range(drifts);
    if (!is_flexible) plan_.pairs.clear();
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

    TermSearch search(plan_, move_);
    search.choose_terms(searched, cells);
    MoveLikelihood likelihood(move_, data_, sample ? nullptr : cells);
    Quadratic at =
        sample ? search.choose_deviations(likelihood, false) : likelihood(move_.coefficients);
    NewtonMaximum mode = likelihood.maximise_from(std::move(at), move_);
    return {std::move(move_), std::move(mode), std::move(likelihood)};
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

  MovePlan plan_;
  MoveData data_;
  MoveHazard move_;
  Array<> events_;  ///< Their times, sorted, in the move's unit.
  double crude_rate_ = 0.0;
};

}  // namespace sojourn::detail
