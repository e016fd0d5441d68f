#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/risk_sets.hpp>
#include <sojourn/stats/sample.hpp>

namespace sojourn::detail {

/// What share of a population each subject stands for, as a case or a control at one time.
///
/// With n_k at risk and d_k exits at the k-th time, and S_k the product of 1 - d / n before it, a
/// subject of weight w who exits then has the mass w S_k / n_k. Those who outlast the time asked
/// share what is left, as if they all left at one last time, and the censored have no mass. Without
/// late entry this is w / (N G), where G is Kaplan-Meier's chance of being uncensored. The cases'
/// masses add up to Aalen-Johansen's risk.
class CensoringWeights {
 public:
  /// Of some `rows` of the outcomes, in that order. `exit` makes a case.
  CensoringWeights(const Sample& outcomes, std::span<const Index> rows, double time, Index exit)
      : weights(std::ssize(rows)) {
    const bool ends_now = follow_up_ends_at(outcomes, rows, time);
    for (Index i = 0; const Index row : rows) {
      weights[i] = outcomes[row].weight;
      add_subject(i++, outcomes[row], time, exit, ends_now);
    }
    find_steps();
    cases = controls = Vector<>::Zero(weights.size());
    for (const Part& part : parts_)
      if (part.exits()) (part.is_case ? cases : controls)[part.subject] += mass(part);
  }

  Array<> weights;           ///< Each subject's own.
  Vector<> cases, controls;  ///< Each subject's mass as either.
  Index uncertain = 0;       ///< Those whose event is in an interval that spans the time.

  /// Whether follow-up reaches the time, so that the masses add up to 1.
  [[nodiscard]] bool is_complete() const { return remaining_ == 0; }

  /// The sum of the masses, each times its subject's value as a case or as a control.
  [[nodiscard]] double mean(const Vector<>& as_case, const Vector<>& as_control) const {
    return cases.dot(as_case) + controls.dot(as_control);
  }

  /// The standard error of that mean, by the infinitesimal jackknife, which allows for the masses
  /// being estimated. With F_k the part of the mean from time k, and R_k that from later times, the
  /// mean's derivative by the weight of a subject with the value f is
  ///     the sum over their times at risk of R_k d_k / (n_k (n_k - d_k)) - F_k / n_k,
  /// and if they exit at time k, f S_k / n_k - R_k / (n_k - d_k) more.
  [[nodiscard]] double standard_error(const Vector<>& as_case, const Vector<>& as_control,
                                      bool sampling_weights) const {
    const auto value = [&](const Part& part) {
      return (part.is_case ? as_case : as_control)[part.subject];
    };
    std::vector<double> own(steps_.size()), later(steps_.size()), exposed(steps_.size() + 1);
    for (const Part& part : parts_)
      if (part.exits()) own[part.last - 1] += mass(part) * value(part);
    double rest = 0.0;
    for (std::size_t k = steps_.size(); k-- > 0; rest += own[k])  // R_k / (n_k - d_k)
      later[k] = steps_[k].staying > 0 ? rest / steps_[k].staying : 0.0;
    for (std::size_t k = 0; k < steps_.size(); ++k)
      exposed[k + 1] = exposed[k] + (later[k] * steps_[k].exits - own[k]) / steps_[k].at_risk();

    Array<> slopes = Array<>::Zero(weights.size());
    for (const Part& part : parts_) {
      double slope = exposed[part.last] - exposed[part.first];
      if (part.exits()) slope += value(part) * steps_[part.last - 1].mass - later[part.last - 1];
      slopes[part.subject] += part.share * slope;
    }
    const Array<> terms = weights * slopes.square();
    return std::sqrt(sampling_weights ? (weights * terms).sum() : terms.sum());
  }

 private:
  /// A subject's wait, or the share of it that is on one side of the time asked.
  struct Part {
    Index subject;
    double share;
    Spell spell;
    bool is_case;
    std::size_t first = 0, last = 0;  ///< It is at risk at the steps [first, last).

    [[nodiscard]] bool exits() const { return spell.to != spell.from; }
  };

  struct Step {
    double exits = 0.0, staying = 0.0;
    double mass = 0.0;  ///< S_k / n_k

    [[nodiscard]] double at_risk() const { return exits + staying; }
  };

  /// Those censored at the very time asked are by convention left out, and the others stand for
  /// them. If they are many, as when a study ends then, they count as the controls that they are.
  [[nodiscard]] static bool follow_up_ends_at(const Sample& outcomes, std::span<const Index> rows,
                                              double time) {
    constexpr double many = 0.1;
    double ending = 0.0, followed = 0.0;
    for (const Index row : rows) {
      const Observation& wait = outcomes[row];
      if (wait.time == time && !wait.event) ending += wait.weight;
      if (wait.time > time) followed += wait.weight;
    }
    return ending > many * (ending + followed);
  }

  void add_subject(Index subject, const Observation& wait, double time, Index exit, bool ends_now) {
    const auto add = [&](double share, double end, bool exits, bool is_case) {
      Spell spell = spell_of(wait);
      spell.exit = end;
      spell.weight *= share;
      spell.to = exits ? 1 : 0;
      if (spell.is_ever_at_risk() && spell.entry < time)
        parts_.push_back({subject, share, spell, is_case});
    };
    const bool is_target = wait.event && wait.exit == exit;
    if (wait.is_interval()) {
      const double before = std::clamp((time - wait.time) / (wait.upper - wait.time), 0.0, 1.0);
      add(before, (wait.time + std::min(wait.upper, time)) / 2, true, is_target);
      add(1 - before, infinity, true, false);
      uncertain += before > 0 && before < 1 ? 1 : 0;
    } else if (wait.time > time || (ends_now && wait.time == time && !wait.event)) {
      add(1.0, infinity, true, false);
    } else {
      add(1.0, wait.time, wait.event, is_target);
    }
  }

  void find_steps() {
    const std::vector<Change> changes =
        changes_in_order(std::ssize(parts_), [&](Index i) { return parts_[to_size(i)].spell; });
    for (std::size_t i = 0; i < changes.size(); ++i) {
      if (changes[i].is_event() && opens_time(changes, i)) steps_.emplace_back();
      Part& part = parts_[to_size(changes[i].spell)];
      (changes[i].is_entry() ? part.first : part.last) = steps_.size();
    }
    RiskSet at_risk;
    for (std::size_t i = changes.size(), k = steps_.size(); i-- > 0;) {
      if (changes[i].is_event()) {
        Step& step = steps_[k - 1];
        if (step.exits == 0) step.staying = at_risk.weight;
        step.exits += changes[i].weight;
        k -= opens_time(changes, i) ? 1 : 0;
      }
      at_risk.undo(changes[i]);
    }
    for (Step& step : steps_) {
      step.mass = remaining_ / step.at_risk();
      remaining_ = step.mass * step.staying;
    }
  }

  [[nodiscard]] double mass(const Part& part) const {
    return part.spell.weight * steps_[part.last - 1].mass;
  }

  std::vector<Part> parts_;
  std::vector<Step> steps_;
  double remaining_ = 1.0;
};

}  // namespace sojourn::detail
