#pragma once
#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/detail/partial_inverse.hpp>
#include <sojourn/stats/detail/risk_sets.hpp>
#include <sojourn/stats/sample.hpp>
#include <sojourn/stats/significance.hpp>

// Gray's test (Annals of Statistics 16:1141, 1988), with the weight 1.
//
// Group k has n_k at risk, the survival S_k from all exits, and the incidence F_k of the one that
// is tested. Then h_k = n_k / S_k(t-) is its size less its losses to censoring, and h is their sum.
// Of d events at a time, it expects a share in proportion to h_k (1 - F_k(t-)). If the groups have
// one incidence F, that rises by d / h. With e_k the k-th unit vector,
//     D = diag(h_k) - (h_j h_k) / h,    C(t) = the sum after t of D dF / (1 - F(t-)),
// and the observed less the expected events change by
//     D e_k + (1 - (1 - F) / S_k) C e_k    for each rise of F_k by 1,
//     -(1 - F) / S_k C e_k                 for each such rise in the other exits' incidence.
// Their covariance is the sum of those vectors' squares, times the variances of the rises.
namespace sojourn {
namespace detail {

/// The groups at one time at which someone leaves.
struct IncidenceStep {
  explicit IncidenceStep(Index groups)
      : at_risk(Array<>::Zero(groups)),
        events(at_risk),
        others(at_risk),
        incidence(at_risk),
        sizes(at_risk),
        before(Array<>::Ones(groups)),
        after(before) {}

  Array<> at_risk, events, others;
  Array<> incidence;      ///< F_k(t-)
  Array<> sizes;          ///< h_k
  Array<> before, after;  ///< S_k(t-) and S_k(t)
  double pooled = 0.0;    ///< F(t-)

  /// dF
  [[nodiscard]] double rise() const { return events.sum() / sizes.sum(); }

  /// D
  [[nodiscard]] Matrix<> spread() const {
    Matrix<> d = sizes.matrix() * (sizes.matrix().transpose() / -sizes.sum());
    d.diagonal() += sizes.matrix();
    return d;
  }

  /// dF / (1 - F(t-))
  [[nodiscard]] double hazard() const { return pooled < 1 ? rise() / (1 - pooled) : 0.0; }
};

/// Visits each such time in turn. A spell's state is its group, and its move goes one state on for
/// the exit that is tested, or two for another.
inline void for_incidence_steps(const std::vector<Change>& changes, Index groups,
                                const std::function<void(const IncidenceStep&)>& visit) {
  std::vector<RiskSet> sets(to_size(groups));
  for (const Change& change : changes) sets[to_size(change.from)].undo(change);
  IncidenceStep step(groups);
  for (std::size_t i = 0; i < changes.size();) {
    for (Index k = 0; k < groups; ++k) step.at_risk[k] = sets[to_size(k)].weight;
    step.events.setZero();
    step.others.setZero();
    do {
      const Change& change = changes[i++];
      (change.to == change.from + 1 ? step.events : step.others)[change.from] +=
          change.event_weight();
      sets[to_size(change.from)].add(-change.weight, change.is_entry() ? 1 : -1);
    } while (i < changes.size() && !opens_time(changes, i));

    for (Index k = 0; k < groups; ++k) {
      const bool is_there = step.at_risk[k] > 0 && step.before[k] > 0;
      step.sizes[k] = is_there ? step.at_risk[k] / step.before[k] : 0.0;
      if (!is_there) step.events[k] = step.others[k] = 0.0;
    }
    if (step.events.sum() + step.others.sum() == 0) continue;
    const Array<> mass = (step.sizes > 0).select(step.sizes.inverse(), 0.0);
    step.after = (step.before - (step.events + step.others) * mass).max(0.0);
    step.after = (step.after > 1e-12 * step.before).select(step.after, 0.0);
    visit(step);
    step.pooled += step.rise();
    step.incidence += step.events * mass;
    step.before = step.after;
  }
}

/// The share of a count's variance that is left when `count` of `among` leave at once.
[[nodiscard]] inline double tie_factor(double count, double among) {
  return count > 1 ? 1 - (count - 1) / (among - 1) : 1.0;
}

/// `later` is C(t).
inline void add_gray_covariance(Matrix<>& covariance, const IncidenceStep& step,
                                const Matrix<>& spread, const Matrix<>& later) {
  const double events = step.events.sum(), rise = step.rise();
  Vector<> slopes;
  for (Index k = 0; k < step.sizes.size(); ++k) {
    if (step.sizes[k] == 0) continue;
    const double ratio = step.after[k] > 0 ? (1 - step.pooled - rise) / step.after[k] : 0.0;
    const auto add = [&](double variance) {
      covariance.noalias() += variance * slopes * slopes.transpose();
    };
    if (events > 0) {
      slopes = spread.col(k) + (1 - ratio) * later.col(k);
      add(tie_factor(events, step.sizes.sum() * step.before[k]) * rise / step.sizes[k]);
    }
    if (step.others[k] > 0) {
      slopes = ratio * later.col(k);
      add(tie_factor(step.others[k], step.at_risk[k]) * step.others[k] /
          (step.sizes[k] * step.sizes[k]));
    }
  }
}

}  // namespace detail

/// Gray's test that groups 0, 1, .. have one cumulative incidence of `exit`, with which the other
/// exits compete. Weights count as repeated rows, and left truncation is honoured.
[[nodiscard]] inline TestResult gray_test(const Sample& sample, std::span<const Index> groups,
                                          Index exit = 0) {
  constexpr Index most = 50;  // each time costs the cube of their number
  require(std::ssize(groups) == sample.size(), "gray_test: there are ", sample.size(),
          " observations but ", groups.size(), " group numbers");
  require(exit >= 0, "gray_test: the exit is negative");
  Index count = 0;
  const auto spell_at = [&](Index row) {
    const Index group = groups[to_size(row)];
    require(group >= 0, "gray_test: the group of observation ", row + 1, " is negative");
    require<LimitError>(group < most, "gray_test: the limit is ", most, " groups");
    count = std::max(count, group + 1);
    detail::Spell spell = detail::exact_spell(sample, row, "gray_test");
    spell.to = group + spell.to * (sample[row].exit == exit ? 1 : 2);
    spell.from = group;
    return spell;
  };
  const std::vector<detail::Change> changes = detail::changes_in_order(sample.size(), spell_at);

  Vector<> excess = Vector<>::Zero(count);
  Matrix<> later = Matrix<>::Zero(count, count), covariance = later;
  double events = 0.0;
  detail::for_incidence_steps(changes, count, [&](const detail::IncidenceStep& step) {
    const Array<> exposed = step.sizes * (1 - step.incidence);
    excess += (step.events - step.events.sum() / exposed.sum() * exposed).matrix();
    later += step.hazard() * step.spread();
    events += step.events.sum();
  });
  detail::for_incidence_steps(changes, count, [&](const detail::IncidenceStep& step) {
    const Matrix<> spread = step.spread();
    later -= step.hazard() * spread;
    detail::add_gray_covariance(covariance, step, spread, later);
  });
  const auto inverse =
      detail::partial_inverse(covariance, detail::indices_below(count), 1e-11 * events);
  return chi_square_tail(inverse.quadratic_form(excess), static_cast<double>(inverse.rank()));
}

}  // namespace sojourn
