#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/condense.hpp>
#include <sojourn/laws/detail/fitting/mixture_plan.hpp>
#include <sojourn/stats/detail/sorting.hpp>

namespace sojourn::detail {

/// The shapes among which the data may choose.
inline constexpr std::array shape_ladder{1,   2,   3,   5,   8,   12,   20,   30,   50,   80,
                                         120, 200, 300, 500, 800, 1200, 2000, 3000, 5000, 8000};

/// The search for the best of a mixture's many local maxima.
class MixtureSearch {
 public:
  MixtureSearch(Likelihood likelihood, const MixturePlan& plan)
      : likelihood_(std::move(likelihood)), plan_(&plan), random_(plan.seed) {}

  [[nodiscard]] MixtureFit run() && {
    best_.mixture = unplaced();
    likelihood_ = objective_for(*plan_, best_.mixture, std::move(likelihood_));
    MixtureLikelihood coarse(condensed(likelihood_, 3 * width_for(best_.mixture)));
    for (Index exit = 0; exit < likelihood_.exits(); ++exit)
      place(best_.mixture, exit, coarse.likelihood(), false);
    best_ = climb(coarse, best_.mixture, rough);
    // Exits meet only in the censored stays, so each is restarted with the others at their best.
    for (int start = 1; start < plan_->starts; ++start)
      for (Index exit = 0; exit < likelihood_.exits(); ++exit) restart(exit, start, coarse);

    if (plan_->chooses_shapes()) {
      search_shapes();
      for (int added = 0; added < most_peaks && add_peak(); ++added) search_shapes();
    }
    return polish(likelihood_, std::move(best_.mixture));
  }

 private:
  static constexpr ClimbOptions rough{.tolerance = 2e-3};
  static constexpr int most_peaks = 6;

  /// What BIC charges for so many parameters, and 2 more, in log-likelihood.
  [[nodiscard]] double clear_gain(int parameters) const {
    return parameters * std::log(std::max(likelihood_.observations, 2.0)) / 2 + 1;
  }

  /// Unless they are given, the usual ones, or fewer of them where events are few.
  [[nodiscard]] std::vector<int> first_shapes(double events) const {
    if (events == 0) return {};
    if (plan_->family != Family::erlang_mixture || events < plan_->rare) return usual_shapes(1);
    if (!plan_->shapes.empty()) return plan_->shapes;
    return usual_shapes(events < 10 ? 1 : events < 30 ? 2 : 3);
  }

  [[nodiscard]] Mixture unplaced() const {
    Mixture mixture;
    double censored = likelihood_.observations;
    for (Index exit = 0; const double events : likelihood_.events) {
      const Family family = events < plan_->rare ? Family::erlang_mixture : plan_->family;
      for (const int shape : first_shapes(events))
        mixture.components.push_back({exit, family, events, static_cast<double>(shape)});
      censored -= events;
      ++exit;
    }
    require<NoEstimate>(!mixture.components.empty(), "every observation is censored");
    const double leaving = likelihood_.observations - censored;
    for (Component& c : mixture.components) c.weight /= leaving * mixture.count_of(c.exit);
    if (plan_->may_never_leave && censored > 1e-9 * leaving)
      mixture.components.push_back(
          {.exit = Component::never, .weight = censored / (censored + 2 * leaving)});
    return mixture;
  }

  /// The time by which this share of an exit's events had happened.
  [[nodiscard]] static double event_quantile(const Likelihood& likelihood, Index exit,
                                             double share) {
    std::vector<Term> events;
    for (const Terms& terms : likelihood.terms) {
      if (!terms.are_events_of(exit)) continue;
      for (std::size_t i = 0; i < terms.time.size(); ++i)
        events.push_back(
            {.time = terms.upper.empty() ? terms.time[i] : (terms.time[i] + terms.upper[i]) / 2,
             .weight = terms.weight[i]});
    }
    events = sorted_by<&Term::time>(std::move(events));
    double left = share * likelihood.events[to_size(exit)];
    for (const Term& event : events) {
      left -= event.weight;
      if (left < 0) return event.time;
    }
    return events.back().time;
  }

  /// Spreads an exit's components over its event times, in order or at random. A random start may
  /// give one to the few earliest events, or put one beyond them all, where censoring hides more.
  void place(Mixture& mixture, Index exit, const Likelihood& likelihood, bool at_random) {
    std::vector<Index> members;
    for (Index c = 0; c < std::ssize(mixture.components); ++c)
      if (mixture.components[to_size(c)].exit == exit) members.push_back(c);
    const auto count = static_cast<double>(members.size());
    const double weight = mixture.weight_of(exit);
    if (at_random) random_.shuffle(members);
    for (double rank = 0; const Index c : members) {
      const double share = (rank++ + (at_random ? random_.uniform() : 0.5)) / count;
      mixture.components[to_size(c)].scale = event_quantile(likelihood, exit, share);
      mixture.components[to_size(c)].weight = weight / count;
    }
    if (!at_random || members.empty()) return;
    if (count > 1 && random_.uniform() < 0.4) {
      const double share = std::pow(0.002, random_.uniform()) / count;
      Component& first = mixture.components[to_size(members.front())];
      first.scale = event_quantile(likelihood, exit, share);
      first.weight = weight * share;
    }
    if (random_.uniform() < 0.3)
      mixture.components[to_size(members.back())].scale = 0.5 + random_.uniform();
  }

  void restart(Index exit, int start, MixtureLikelihood& data) {
    Mixture mixture = best_.mixture;
    const int count = mixture.count_of(exit);
    if (count == 0 || (count == 1 && start > 3)) return;
    place(mixture, exit, data.likelihood(), true);
    revive(mixture);
    MixtureFit fit = climb(data, std::move(mixture), rough);
    if (fit.score > best_.score + rough.tolerance) best_ = std::move(fit);
  }

  /// The sharpest shapes need finer terms, so they are only tried once the others run out.
  void search_shapes() {
    constexpr int usual_top = 200;
    move_shapes(usual_top);
    const auto is_at_top = [](const Component& c) { return c.shape >= usual_top; };
    if (std::any_of(best_.mixture.components.begin(), best_.mixture.components.end(), is_at_top))
      move_shapes(shape_ladder.back());
  }

  /// Moves each shape along the ladder while that gains, and keeps the move if BIC clearly prefers
  /// it, with the shape as one more parameter.
  void move_shapes(int top) {
    MixtureLikelihood data(condensed(likelihood_, width_for(best_.mixture)));
    best_ = climb(data, best_.mixture, rough);
    bool changed = true;
    for (int pass = 0; pass < 3 && std::exchange(changed, false); ++pass) {
      for (std::size_t c = 0; c < best_.mixture.components.size(); ++c) {
        for (const int direction : {+1, -1}) {
          MixtureFit fit = walk_ladder(data, c, direction, top);
          if (fit.score < best_.score + clear_gain(1)) continue;
          best_ = std::move(fit);
          changed = true;
          break;
        }
      }
    }
  }

  /// Looks for a peak that the mixture plainly misses: one that gains even before it is fitted.
  /// Adds it as a component, if BIC clearly prefers that.
  bool add_peak() {
    constexpr double shape = 50, share = 0.1;
    constexpr int places = 12;
    MixtureLikelihood data(condensed(likelihood_, std::min(0.1, width_for(best_.mixture))));
    MixtureFit start{.score = data.evaluate(best_.mixture, false) + clear_gain(1)};
    for (Index exit = 0; exit < likelihood_.exits(); ++exit) {
      if (likelihood_.events[to_size(exit)] < 30) continue;
      Mixture mixture = best_.mixture;
      const double weight = share * mixture.weight_of(exit);
      for (Component& c : mixture.components) c.weight *= c.exit == exit ? 1 - share : 1;
      mixture.components.push_back(
          {.exit = exit, .weight = weight, .shape = shape, .shape_was_chosen = true});
      for (int place = 0; place < places; ++place) {
        mixture.components.back().scale =
            event_quantile(data.likelihood(), exit, (place + 0.5) / places);
        if (const double score = data.evaluate(mixture, false);
            score > start.score && !rests_on_a_tie(mixture.components.back()))
          start = {mixture, score};
      }
    }
    if (start.mixture.components.empty()) return false;
    MixtureFit fit = climb(data, std::move(start.mixture), rough);
    if (fit.score < climb(data, best_.mixture, rough).score + clear_gain(3) ||
        rests_on_a_tie(fit.mixture.components.back()))
      return false;
    best_ = std::move(fit);
    return true;
  }

  [[nodiscard]] MixtureFit walk_ladder(MixtureLikelihood& data, std::size_t c, int direction,
                                       int top) const {
    MixtureFit fit = best_;
    const Component& component = best_.mixture.components[c];
    if (!component.leaves() || likelihood_.events[to_size(component.exit)] < plan_->rare)
      return fit;
    Index rung = 0;
    while (shape_ladder[to_size(rung)] < component.shape) ++rung;
    while ((rung += direction) >= 0 && rung < std::ssize(shape_ladder) &&
           shape_ladder[to_size(rung)] <= top) {
      Mixture mixture = fit.mixture;
      mixture.components[c].shape = shape_ladder[to_size(rung)];
      mixture.components[c].shape_was_chosen = true;
      revive(mixture);
      MixtureFit next = climb(data, std::move(mixture), rough);
      if (next.score < fit.score + 0.2 || rests_on_a_tie(next.mixture.components[c])) break;
      fit = std::move(next);
    }
    return fit;
  }

  /// Whether a sharp component owes its place to one recorded time: it is narrower than the gaps
  /// between times allow, or a single time near its mean has half the events within reach.
  [[nodiscard]] bool rests_on_a_tie(const Component& component) const {
    if (component.shape <= 5 || !likelihood_.has_exact_events(component.exit)) return false;
    const double spread = component.scale / std::sqrt(component.shape);
    double heaviest = 0.0;
    double nearby = 0.0;
    for (const Terms& terms : likelihood_.terms) {
      if (terms.kind != Terms::Kind::event || terms.exit != component.exit) continue;
      for (std::size_t i = 0; i < terms.time.size(); ++i) {
        if (std::abs(terms.time[i] - component.scale) > 2 * spread) continue;
        heaviest = std::max(heaviest, terms.weight[i]);
        nearby += terms.weight[i];
      }
    }
    return spread < likelihood_.resolution / 2 ||
           (nearby > 0 &&
            heaviest >= std::min(nearby, component.weight * likelihood_.observations) / 2);
  }

  Likelihood likelihood_;
  const MixturePlan* plan_;
  Random random_;
  MixtureFit best_;
};

[[nodiscard]] inline MixtureFit search_mixture(const Likelihood& likelihood,
                                               const MixturePlan& plan) {
  require(plan.starts >= 1, "a fit needs at least one start, not ", plan.starts);
  check_shapes(plan.shapes);
  return MixtureSearch(likelihood, plan).run();
}

}  // namespace sojourn::detail
