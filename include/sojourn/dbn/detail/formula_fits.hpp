#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/multinomial.hpp>

// The fits of a table's formula to counts. Each is concave, and takes Newton's method.
namespace sojourn::dbn::detail {

struct FormulaRules {
  /// A prior of 0 is raised to this, which keeps every parameter finite and determined.
  double least_prior = 1e-6;
  /// The precision of the first baseline, as a share of the effects'. It is there only so that a
  /// state that is never seen is unlikely and not impossible.
  double baseline_share = 1e-3;
  /// Newton's method creeps along a bound. So a noisy fit that does not converge in `quick_steps`
  /// starts again with one more event for each cause, which then shrinks by `barrier_ratio`.
  int quick_steps = 15;
  double barrier_ratio = 30;
  double tolerance = 1e-10;
};

/// The rows of a table that have counts, and that its formula governs.
struct CountedRows {
  CountedRows(const Nodes& nodes, std::size_t node, const Table& table, const Formula& formula,
              std::span<const double> all)
      : starts(effect_starts(nodes, table.parents)), periods(to_index(table.periods())) {
    const Index width = to_index(nodes.state_count(node)), rows = std::ssize(all) / width;
    const auto by_row = RowMatrix<>::Map(all.data(), rows, width);
    std::vector<Index> used;
    for (Index r = 0; r < rows; ++r) {
      const auto was = own_previous_state(nodes, node, table, to_size(r));
      if (by_row.row(r).sum() > 0 && (!was || !std::ranges::contains(formula.absorbing, *was)))
        used.push_back(r);
    }
    counts.resize(std::ssize(used), width);
    design.setZero(std::ssize(used), first_product() + std::ssize(formula.products));
    for (Index i = 0; const Index r : used) {
      counts.row(i) = by_row.row(r);
      design(i, r / (rows / periods)) = 1;
      for (std::size_t j = 0;
           const std::size_t state : row_states(nodes, table.parents, to_size(r)))
        design(i, periods + starts[j++] + to_index(state)) = 1;
      ++i;
    }
    for (Index j = first_product(); const ProductTerm& term : formula.products)
      design.col(j++) = product_values(term, starts)(used);
  }

  [[nodiscard]] Index first_product() const { return periods + starts.back(); }

  /// For each row here, the sum of the rows of `terms` that apply. Some may be infinite.
  [[nodiscard]] Matrix<> sums(const Matrix<>& terms) const {
    Matrix<> sum = Matrix<>::Zero(design.rows(), terms.cols());
    for (Index j = 0; j < design.cols(); ++j)
      for (Index i = 0; i < design.rows(); ++i)
        if (design(i, j) != 0) sum.row(i) += design(i, j) * terms.row(j);
    return sum;
  }

  std::vector<Index> starts;
  Index periods;
  /// 1 for each baseline and then each effect that applies; and then the value of each product.
  Matrix<> design;
  Matrix<> counts;
};

/// The baselines, above the effects, above the log-odds of the products.
[[nodiscard]] inline Matrix<> stacked(const Formula& formula) {
  Index row = formula.baseline.rows() + formula.effects.rows();
  Matrix<> terms(row + std::ssize(formula.products), formula.baseline.cols());
  terms.topRows(formula.baseline.rows()) = formula.baseline;
  terms.middleRows(formula.baseline.rows(), formula.effects.rows()) = formula.effects;
  for (const ProductTerm& term : formula.products)
    terms.row(row++) = Vector<>::Map(term.log_odds.data(), terms.cols());
  return terms;
}

inline void unstack(const Matrix<>& terms, Formula& formula) {
  Index row = formula.baseline.rows() + formula.effects.rows();
  formula.baseline = terms.topRows(formula.baseline.rows());
  formula.effects = terms.middleRows(formula.baseline.rows(), formula.effects.rows());
  for (ProductTerm& term : formula.products)
    Vector<>::Map(term.log_odds.data(), terms.cols()) = terms.row(row++);
}

struct FormulaFit {
  Formula formula;
  double log_prior = 0, log_prior_before = 0;
  Index parameters = 0;
  bool converged = true;
};

/// The penalty on all the stacked terms. A parent's effects are shrunk to their mean, and each
/// baseline to the one before it, so that a period with no counts carries on the last that has any.
/// A product is shrunk to 0.
[[nodiscard]] inline Matrix<> logistic_penalty(const CountedRows& rows, double prior) {
  Matrix<> penalty = Matrix<>::Zero(rows.design.cols(), rows.design.cols());
  const auto shrink_together = [&](Index first, Index count) {
    penalty.block(first, first, count, count).array() -= prior / static_cast<double>(count);
    penalty.diagonal().segment(first, count).array() += prior;
  };
  penalty(0, 0) = FormulaRules().baseline_share * prior;
  for (Index period = 1; period < rows.periods; ++period) shrink_together(period - 1, 2);
  for (std::size_t i = 0; i + 1 < rows.starts.size(); ++i)
    shrink_together(rows.periods + rows.starts[i], rows.starts[i + 1] - rows.starts[i]);
  penalty.diagonal().tail(penalty.rows() - rows.first_product()).array() += prior;
  return penalty;
}

/// The first state of the node, and that of each parent, is the reference. Zeros stay zeros.
[[nodiscard]] inline FormulaFit fit_logistic_formula(const CountedRows& rows, const Formula& from,
                                                     double prior) {
  Matrix<> terms = stacked(from), zeros = Matrix<>::Zero(terms.rows(), terms.cols());
  for (Index i = 0; i < terms.size(); ++i)
    if (terms(i) == -infinity) std::swap(terms(i), zeros(i));
  terms.colwise() -= Vector<>(terms.col(0));
  std::vector<Index> free;
  free.reserve(to_size(terms.cols()));
  for (Index period = 0; period < rows.periods; ++period) free.push_back(period);
  for (std::size_t i = 0; i + 1 < rows.starts.size(); ++i) {
    const Index first = rows.periods + rows.starts[i], end = rows.periods + rows.starts[i + 1];
    for (Index period = 0; period < rows.periods; ++period) terms.row(period) += terms.row(first);
    for (Index j = end - 1; j >= first; --j) terms.row(j) -= terms.row(first);
    for (Index j = first + 1; j < end; ++j) free.push_back(j);
  }
  for (Index j = rows.first_product(); j < terms.rows(); ++j) free.push_back(j);

  const Index size = std::ssize(free), others = terms.cols() - 1;
  const Multinomial model{.design = rows.design(Eigen::indexing::all, free),
                          .counts = rows.counts,
                          .penalty = logistic_penalty(rows, prior)(free, free),
                          .offset = rows.sums(zeros)};
  Vector<> start(size * others);
  for (Index i = 0; i < start.size(); ++i) start[i] = terms(free[to_size(i % size)], 1 + i / size);
  const Vector<> flat = Vector<>::Zero(start.size());  // where a wild start has no curvature
  const auto value = [&](const Vector<>& x) {
    return model.log_likelihood(x) + model.log_prior(x);
  };
  const auto best = sojourn::detail::newton_maximum(
      model, value(start) > value(flat) ? start : flat, {.tolerance = FormulaRules().tolerance});
  for (Index i = 0; i < start.size(); ++i) terms(free[to_size(i % size)], 1 + i / size) = best.x[i];

  FormulaFit fit{from, model.log_prior(best.x), model.log_prior(start), start.size(),
                 best.converged};
  unstack(terms + zeros, fit.formula);
  return fit;
}

/// Noisy-OR. With a score h_j > 0 for each cause, a group has the event with the chance
/// 1 - exp(-(X h)_i). The prior is more groups, each with one cause alone.
struct NoisyOr {
  Matrix<> design{};
  Vector<> events{}, others{};
  Vector<> prior_events{}, prior_others{};

  /// With u = 1 / (exp(s) - 1), the derivatives of a log(1 - exp(-s)) - b s are a u - b and
  /// -a u (1 + u). They are returned by group, with the second's sign changed.
  struct Groups {
    double value = 0;
    Vector<> slope{}, curvature{};
  };
  [[nodiscard]] static Groups groups(const Vector<>& s, const Vector<>& a, const Vector<>& b) {
    Groups at{.value = -b.dot(s), .slope = -b, .curvature = Vector<>::Zero(s.size())};
    for (Index i = 0; i < s.size(); ++i) {
      if (a[i] == 0) continue;
      const double u = 1 / std::expm1(s[i]);
      at.value += a[i] * std::log(-std::expm1(-s[i]));
      at.slope[i] += a[i] * u;
      at.curvature[i] = a[i] * u * (1 + u);
    }
    return at;
  }

  [[nodiscard]] Quadratic operator()(const Vector<>& h) const {
    const Groups data = groups(design * h, events, others);
    const Groups prior = groups(h, prior_events, prior_others);
    Quadratic at{data.value + prior.value, design.transpose() * data.slope + prior.slope,
                 sojourn::detail::weighted_gram(design, data.curvature)};
    at.information.diagonal() += prior.curvature;
    return at;
  }

  [[nodiscard]] sojourn::detail::NewtonMaximum maximum(Vector<> h) const {
    using sojourn::detail::newton_maximum;
    constexpr FormulaRules rules;
    auto quick = newton_maximum(*this, h, {rules.tolerance, rules.quick_steps});
    if (quick.converged) return quick;
    NoisyOr eased = *this;
    h.setOnes();
    for (double more = 1; more > std::max(prior_events.minCoeff(), rules.tolerance);) {
      eased.prior_events = prior_events.array() + more;
      eased.prior_others = prior_others.array() + more;
      h = newton_maximum(eased, h, {.tolerance = more / rules.barrier_ratio}).x;
      more /= rules.barrier_ratio;
    }
    return newton_maximum(*this, h, {.tolerance = rules.tolerance});
  }
};

/// The likelihood of a noisy table is a product of noisy-ORs: one for Y = k given Y <= k, for each
/// k. Each cause gets `prior` counts that are spread as in `anchor`, whose zeros stay zeros.
[[nodiscard]] inline FormulaFit fit_noisy_formula(const CountedRows& rows, const Formula& from,
                                                  const Formula& anchor, double prior) {
  const Matrix<> counts = by_strength(from.form, rows.counts);
  const Matrix<> expected = scores_of(anchor.form, stacked(anchor));
  Matrix<> scores = scores_of(from.form, stacked(from));
  FormulaFit fit{from};
  for (Index k = 1; k < scores.cols(); ++k) {
    std::vector<Index> free;
    Vector<> is_certain = Vector<>::Zero(scores.rows());
    for (Index j = 0; j < scores.rows(); ++j) {
      is_certain[j] = expected(j, k) == infinity ? 1 : 0;
      if (expected(j, k) > 0 && is_certain[j] == 0) free.push_back(j);
    }
    if (free.empty()) continue;
    const Vector<> certain_causes = rows.design * is_certain;
    const Vector<> is_open = 1 - certain_causes.array().min(1.0);
    const Vector<> weaker = counts.leftCols(k).rowwise().sum();
    Vector<> h(std::ssize(free));
    NoisyOr model{rows.design(Eigen::indexing::all, free), is_open.cwiseProduct(counts.col(k)),
                  is_open.cwiseProduct(weaker), Vector<>(h.size()), Vector<>(h.size())};
    for (Index i = 0; const Index j : free) {
      model.prior_events[i] = -prior * std::expm1(-expected(j, k));
      model.prior_others[i] = prior * std::exp(-expected(j, k));
      h[i++] = scores(j, k);
    }
    const auto best = model.maximum(h);
    for (Index i = 0; const Index j : free) scores(j, k) = best.x[i++];
    fit.log_prior_before += NoisyOr::groups(h, model.prior_events, model.prior_others).value;
    fit.log_prior += NoisyOr::groups(best.x, model.prior_events, model.prior_others).value;
    fit.parameters += h.size();
    fit.converged = fit.converged && best.converged;
  }
  unstack(chances_of(from.form, std::move(scores)), fit.formula);
  return fit;
}

/// The search starts `from` a formula that has the zeros of `anchor`, which is that of `table`.
/// With no counts, the answer is the anchor.
[[nodiscard]] inline FormulaFit fit_formula(const Nodes& nodes, std::size_t node,
                                            const Table& table, const Formula& anchor,
                                            const Formula& from, std::span<const double> counts,
                                            double prior) {
  const CountedRows rows(nodes, node, table, anchor, counts);
  if (rows.counts.rows() == 0 || rows.counts.cols() == 1) return {anchor};
  prior = std::max(prior, FormulaRules().least_prior);
  return anchor.form == Form::logistic ? fit_logistic_formula(rows, from, prior)
                                       : fit_noisy_formula(rows, from, anchor, prior);
}

}  // namespace sojourn::dbn::detail
