#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/mixture_dictionary.hpp>
#include <sojourn/laws/detail/fitting/mixture_newton.hpp>
#include <sojourn/laws/detail/fitting/mixture_resolution.hpp>
#include <sojourn/laws/detail/fitting/mixture_tuning.hpp>

namespace sojourn::detail {

/// The search in which the data choose the components. It maximises one criterion, the
/// log-likelihood less a charge for each component, by adding the dictionary's most promising entry
/// or removing the weakest component, and refitting all weights, means and shapes after each move.
class MixtureGrowth {
 public:
  MixtureGrowth(const Likelihood& likelihood, double rare)
      : data_(in_cells(likelihood)),
        resolution_(likelihood, data_.likelihood(), rare),
        dictionary_(data_, resolution_),
        charge_(Tuning::charge(
            std::accumulate(likelihood.events.begin(), likelihood.events.end(), 0.0))) {}

  /// `start` has an exponential law for each exit, whose mean is first put at its median event.
  [[nodiscard]] Mixture from(Mixture start) && {
    for (Component& c : start.components)
      if (c.leaves()) c.scale = event_quantile(event_marks(data_.likelihood(), c.exit), 0.5);
    best_ = refitted(start);
    while (add_one() || remove_one()) {
    }
    return std::move(best_.mixture);
  }

 private:
  using Tuning = MixtureTuning;

  [[nodiscard]] double penalty(const Mixture& mixture) const {
    double sum = 0.0;
    for (const Component& c : mixture.components) sum += 2 * charge_ + resolution_.shape_charge(c);
    return sum;
  }

  /// A mean may drift a little from where its shape was allowed, but not onto a tie.
  [[nodiscard]] bool beats(const MixtureFit& fit, const MixtureFit& rival) const {
    return fit.score - rival.score >
               penalty(fit.mixture) - penalty(rival.mixture) + Tuning::tolerance &&
           std::ranges::all_of(fit.mixture.components, [&](const Component& c) {
             return resolution_.resolves(c, 1.5 * Tuning::tie_share);
           });
  }

  bool accepts(const Mixture& start) {
    MixtureFit fit = refitted(with_nnls_weights(data_, start));
    if (!beats(fit, best_)) return false;
    best_ = std::move(fit);
    return true;
  }

  bool add_one() {
    std::vector<bool> is_open(to_size(data_.likelihood().exits()));
    for (Index exit = 0; exit < data_.likelihood().exits(); ++exit)
      is_open[to_size(exit)] = resolution_.affords(exit, best_.mixture.count_of(exit) + 1);
    data_.evaluate(best_.mixture);
    for (const Component& candidate :
         dictionary_.candidates(data_, is_open, Tuning::least_promise * charge_)) {
      Mixture start = best_.mixture;
      start.components.push_back(candidate);
      if (accepts(start)) return true;
    }
    return false;
  }

  /// In order of Wald's statistic for a weight of 0, which is 1 over the variance of its log.
  bool remove_one() {
    const Mixture mixture = best_.mixture;
    double damping = DampingRule::slight;
    const Vector<> variance = covariance(expected_quadratic(mixture), damping).diagonal();
    std::vector<Index> order;
    for (Index c = 0; c < mixture.size(); ++c)
      if (mixture[c].leaves() && mixture.count_of(mixture[c].exit) > 1 &&
          1 / (2 * variance(c)) < 2 * charge_ + resolution_.shape_charge(mixture[c]))
        order.push_back(c);
    std::ranges::stable_sort(order, [&](Index a, Index b) { return variance(a) > variance(b); });
    order.resize(std::min(order.size(), Tuning::tries));
    return std::ranges::any_of(order, [&](Index c) {
      Mixture start = mixture;
      start.components.erase(start.components.begin() + c);
      return accepts(start);
    });
  }

  /// The maximum over weights, means and whole shapes near `start`. Each damped step in the shapes
  /// is followed by Newton's in the rest, and kept only if the criterion rises.
  [[nodiscard]] MixtureFit refitted(const Mixture& start) {
    MixtureFit fit = damped_newton(data_, start, Tuning::tolerance);
    MixtureQuadratic model = expected_quadratic(fit.mixture);
    for (double damping = DampingRule::first; damping < 1;) {
      const std::optional<Mixture> moved = with_new_shapes(fit.mixture, model, damping);
      if (!moved) break;
      MixtureFit trial = damped_newton(data_, *moved, Tuning::tolerance);
      if (beats(trial, fit)) {
        fit = std::move(trial);
        model = expected_quadratic(fit.mixture);
        damping = std::max(damping / DampingRule::factor, DampingRule::slight);
      } else {
        damping *= DampingRule::factor * DampingRule::factor;
      }
    }
    return fit;
  }

  /// The quadratic with the log shapes as m more variables, and the sum of w_i s_i s_i' as its
  /// information. A shape's score is the difference between its two whole neighbours.
  [[nodiscard]] MixtureQuadratic expected_quadratic(const Mixture& mixture) {
    const Index m = mixture.size();
    data_.evaluate(mixture);
    const Vector<> w = data_.weights();
    const Array<> log_totals = data_.log_totals();
    Matrix<> scores(w.size(), 3 * m);
    scores << data_.scores(), Matrix<>::Zero(w.size(), m);
    for (Index c = 0; c < m; ++c) {
      if (!mixture[c].leaves() || !resolution_.affords(mixture[c].exit, 1)) continue;
      const auto share_at = [&](double shape) -> Array<> {
        const Array<> log_ratio = data_.log_terms(mixture[c].with_shape(shape)) - log_totals;
        return exp_or_zero((log_ratio + std::log(mixture[c].weight + 1e-300)).min(3.0));
      };
      const double above = mixture[c].shape + 1;
      const double below = std::max(mixture[c].shape - 1, 1.0);
      scores.col(2 * m + c) = (share_at(above) - share_at(below)) / std::log(above / below);
    }
    return constrained(data_, mixture, scores.transpose() * w, weighted_gram(scores, w));
  }

  /// The inverse of the damped information. Late entry can leave that indefinite, and the damping
  /// is then raised.
  [[nodiscard]] static Matrix<> covariance(const MixtureQuadratic& model, double& damping) {
    Eigen::LLT<Matrix<>> factors = model.damped(damping);
    while (factors.info() != Eigen::Success && damping < DampingRule::most)
      factors = model.damped(damping *= DampingRule::factor);
    return factors.solve(Matrix<>::Identity(model.gradient.size(), model.gradient.size()));
  }

  /// Newton's step d = V g with the shapes rounded one at a time, the lowest first. Moving d_i by e
  /// costs e^2 / 2 V_ii, and the other variables follow by V_i e / V_ii, as in a regression.
  /// Gives nothing if no shape would change, or too little would be gained.
  [[nodiscard]] std::optional<Mixture> with_new_shapes(Mixture mixture,
                                                       const MixtureQuadratic& model,
                                                       double& damping) const {
    const Index m = mixture.size();
    Matrix<> v = covariance(model, damping);
    Vector<> step = v * model.gradient;
    if (!step.allFinite()) return std::nullopt;
    double promised = model.gradient.dot(step) / 2 + penalty(mixture);
    std::vector<Index> order = indices_below(m);
    std::ranges::stable_sort(order, {}, [&](Index c) { return mixture[c].shape; });
    bool has_changed = false;
    for (const Index c : order) {
      const Index i = 2 * m + c;
      const double shape = whole_shape(mixture[c], step(i), v(i, i));
      const double miss = std::log(shape / mixture[c].shape) - step(i);
      const Vector<> with_i = v.col(i);
      promised -= miss * miss / (2 * with_i(i));
      step += with_i * (miss / with_i(i));
      v.noalias() -= with_i * (with_i.transpose() / with_i(i));
      has_changed = has_changed || shape != mixture[c].shape;
      mixture[c] = mixture[c].with_shape(shape);
    }
    promised -= penalty(mixture);
    if (!has_changed || !(promised > 10 * Tuning::tolerance)) return std::nullopt;
    return stepped(std::move(mixture), step.cwiseMax(-1.0).cwiseMin(1.0), data_.likelihood());
  }

  /// The allowed shape that loses least of the criterion, if the log shape would best move by
  /// `step`. No move is trusted beyond the dictionary's own spacing.
  [[nodiscard]] double whole_shape(const Component& component, double step, double variance) const {
    const double now = component.shape;
    if (!component.leaves() || !resolution_.affords(component.exit, 1)) return now;
    const double most = std::log(Tuning::shape_ratio);
    const double wanted = now * std::exp(std::clamp(step, -most, most));
    const auto loss = [&](double shape) {
      return std::pow(std::log(shape / now) - step, 2) / (2 * variance) +
             resolution_.shape_charge(component.with_shape(shape));
    };
    double best = now;
    for (const double near :
         {std::floor(wanted), std::ceil(wanted), std::round(std::sqrt(now * wanted))}) {
      const double shape = std::clamp<double>(near, 1, greatest_fitted_shape);
      if (loss(shape) < loss(best) &&
          (shape < now || resolution_.resolves(component.with_shape(shape))))
        best = shape;
    }
    return best;
  }

  MixtureLikelihood data_;
  Resolution resolution_;
  ErlangDictionary dictionary_;
  double charge_;
  MixtureFit best_;
};

}  // namespace sojourn::detail
