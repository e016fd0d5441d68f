#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/tables.hpp>

// Every form of table adds up a score for each state: one from the baseline, and one from each
// parent. They differ in how scores become probabilities. A logistic table may add products too.
namespace sojourn::dbn::detail {

/// The rows of `effects` that come before those of each parent; and last, all of them.
[[nodiscard]] inline std::vector<Index> effect_starts(const Nodes& nodes,
                                                      const std::vector<Parent>& parents) {
  std::vector<Index> starts{0};
  for (const Parent& parent : parents)
    starts.push_back(starts.back() + to_index(nodes.state_count(parent.node)));
  return starts;
}

/// Rows of a formula that change nothing.
[[nodiscard]] inline Matrix<> no_effects(Form form, Index rows, Index states) {
  Matrix<> effects = Matrix<>::Zero(rows, states);
  if (form != Form::logistic) effects.col(form == Form::noisy_max ? 0 : states - 1).setOnes();
  return effects;
}

/// The columns from the weakest state to the strongest, or back again.
[[nodiscard]] inline Matrix<> by_strength(Form form, Matrix<> rows) {
  if (form == Form::noisy_min) rows.rowwise().reverseInPlace();
  return rows;
}

/// The scores of rows of a formula. Those of a noisy table are h_k = -log P(Y < k | Y <= k), in
/// order of strength: the causes are independent, so these add up.
[[nodiscard]] inline Matrix<> scores_of(Form form, const Matrix<>& rows) {
  if (form == Form::logistic) return rows;
  const Matrix<> p = by_strength(form, rows);
  Matrix<> scores = Matrix<>::Zero(p.rows(), p.cols());
  for (Index r = 0; r < p.rows(); ++r)
    for (Index k = 1; k < p.cols(); ++k)
      if (p(r, k) > 0) scores(r, k) = std::log1p(p(r, k) / p.row(r).head(k).sum());
  return scores;
}

/// The distribution for each row of scores: P(k) is in proportion to exp(s_k), or for a noisy table
/// is (1 - exp(-h_k)) exp(-sum of h_j over j > k). Eigen's exp would not give exact zeros.
[[nodiscard]] inline Matrix<> chances_of(Form form, Matrix<> scores) {
  for (auto row : scores.rowwise()) {
    if (form == Form::logistic) {
      const double largest = row.maxCoeff();
      for (double& score : row) score = std::exp(score - largest);
      row /= row.sum();
      continue;
    }
    double left = 1;
    for (Index k = row.size() - 1; k > 0; --k) {
      const double score = row[k];
      row[k] = score > 0 ? -left * std::expm1(-score) : 0;
      left *= std::exp(-score);
    }
    row[0] = left;
  }
  return by_strength(form, std::move(scores));
}

/// A start for learning. In a noisy table, the leak and each state of a parent but its weakest act
/// one time in ten.
[[nodiscard]] inline Formula formula_to_learn(Form form, const Nodes& nodes, std::size_t node,
                                              const Table& table) {
  const Index width = to_index(nodes.state_count(node));
  const std::vector<Index> starts = effect_starts(nodes, table.parents);
  Formula formula{form, no_effects(form, to_index(table.periods()), width),
                  no_effects(form, starts.back(), width)};
  if (form == Form::logistic || width == 1) return formula;
  Matrix<> cause = Matrix<>::Constant(1, width, 0.1 / static_cast<double>(width - 1));
  cause(0, form == Form::noisy_max ? 0 : width - 1) = 0.9;
  formula.baseline.rowwise() = cause.row(0);
  for (std::size_t i = 0; i < table.parents.size(); ++i)
    formula.effects
        .middleRows(starts[i] + (form == Form::noisy_max ? 1 : 0), starts[i + 1] - starts[i] - 1)
        .rowwise() = cause.row(0);
  return formula;
}

/// Multiplies all the log-odds of one state of a logistic table.
inline void scale_log_odds(Formula& formula, Index state, double factor) {
  formula.baseline.col(state) *= factor;
  formula.effects.col(state) *= factor;
  for (ProductTerm& term : formula.products) term.log_odds[to_size(state)] *= factor;
}

inline void check_products(const std::string& name, const Formula& formula) {
  require(formula.products.empty() || formula.form == Form::logistic, "the formula of '", name,
          "' has product terms, which only a logistic one can have");
  for (const ProductTerm& term : formula.products) {
    require(std::ssize(term.log_odds) == formula.baseline.cols() &&
                std::ssize(term.by_period) == formula.baseline.rows() &&
                std::ssize(term.by_parent) == formula.effects.rows(),
            "a product term of '", name, "' needs ", formula.baseline.cols(), " log-odds, ",
            formula.baseline.rows(), " factors for periods and ", formula.effects.rows(),
            " for its parents' states");
    for (const auto* numbers : {&term.log_odds, &term.by_period, &term.by_parent})
      require(std::ranges::all_of(*numbers, [](double x) { return std::isfinite(x); }),
              "a product term of '", name, "' has a number that is infinite or undefined");
  }
}

/// What multiplies a term's log-odds in each row of the table: its factors' Kronecker product.
[[nodiscard]] inline Vector<> product_values(const ProductTerm& term,
                                             const std::vector<Index>& starts) {
  Vector<> values = Vector<>::Map(term.by_period.data(), std::ssize(term.by_period));
  for (std::size_t i = 0; i + 1 < starts.size(); ++i) {
    const auto factors =
        Vector<>::Map(&term.by_parent[to_size(starts[i])], starts[i + 1] - starts[i]);
    const Matrix<> longer = factors * values.transpose();
    values = longer.reshaped();
  }
  return values;
}

inline void check_formula(const Nodes& nodes, std::size_t node, const Table& table,
                          const Formula& formula) {
  const std::string& name = nodes.name(node);
  const Index width = to_index(nodes.state_count(node));
  const Index rows = effect_starts(nodes, table.parents).back();
  require(formula.baseline.rows() == to_index(table.periods()) && formula.effects.rows() == rows &&
              formula.baseline.cols() == width && formula.effects.cols() == width,
          "the formula of '", name, "' needs ", table.periods(), " rows of baseline and ", rows,
          " of effects, each for ", width, " states");
  check_products(name, formula);
  for (const Matrix<>* numbers : {&formula.baseline, &formula.effects})
    for (const auto row : numbers->rowwise())
      if (formula.form == Form::logistic)
        require((row.array() < infinity).all(), "a log-odds of '", name,
                "' is infinite or undefined; only minus infinity, which is a zero, is allowed");
      else
        require(
            (row.array() >= 0).all() && std::abs(row.sum() - 1) <= rounding_of_row(to_size(width)),
            "a cause or the leak of '", name, "' is not a distribution: it sums to ", row.sum(),
            " and its least number is ", row.minCoeff());
  for (const std::size_t state : formula.absorbing)
    require(state < to_size(width) && own_previous_state(nodes, node, table, 0),
            "an absorbing state of '", name,
            "' must be one of its states, and needs its previous state as a parent");
}

/// Writes out the probabilities of a table that has a formula.
inline void expand_formula(const Nodes& nodes, std::size_t node, Table& table) {
  if (!table.formula) return;
  const Formula& formula = *table.formula;
  check_formula(nodes, node, table, formula);
  table.probabilities.resize(table_size(nodes, node, table.parents, table.periods()));
  const Matrix<> effects = scores_of(formula.form, formula.effects);
  const std::vector<Index> starts = effect_starts(nodes, table.parents);
  Matrix<> scores = scores_of(formula.form, formula.baseline);
  for (std::size_t i = 0; i < table.parents.size(); ++i) {
    const Index count = starts[i + 1] - starts[i];
    Matrix<> longer(scores.rows() * count, scores.cols());
    for (Index r = 0; r < longer.rows(); ++r)
      longer.row(r) = scores.row(r / count) + effects.row(starts[i] + r % count);
    scores = std::move(longer);
  }
  for (const ProductTerm& term : formula.products) {
    const Vector<> values = product_values(term, starts);
    for (Index k = 0; k < scores.cols(); ++k) {
      const Vector<> added = term.log_odds[to_size(k)] * values;
      require(added.allFinite(), "a product term of '", nodes.name(node), "' overflows");
      scores.col(k) += added;
    }
  }
  const Matrix<> chances = chances_of(formula.form, std::move(scores));
  RowMatrix<>::Map(table.probabilities.data(), chances.rows(), chances.cols()) = chances;
  make_absorbing(nodes, node, formula.absorbing, table);
}

}  // namespace sojourn::dbn::detail
