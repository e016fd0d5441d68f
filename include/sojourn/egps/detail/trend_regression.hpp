#pragma once
#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/bend_search.hpp>
#include <sojourn/egps/detail/design.hpp>
#include <sojourn/egps/detail/design_effect.hpp>
#include <sojourn/egps/detail/ridge_logistic.hpp>

namespace sojourn::egps::detail {

/// A ridge regression of the status on all the measures of some rows, with the terms that it
/// plainly lacks. Those escape the ridge, and are of two kinds. A bend serves a measure that is
/// dangerous at both ends. A contrast serves the difference of two nearly equal measures, which a
/// ridge would hide.
class TrendRegression {
 public:
  TrendRegression(const Design& design, std::vector<Index> rows, const Vector<>& status)
      : design_(design),
        rows_(std::move(rows)),
        sample_(select_rows(design.given(), rows_)),
        columns_(design.expected()(this->rows(), every)),
        status_(status(this->rows())),
        model_(columns_, status_) {
    // A close fit hides how alike a subject's rows are, and none at all takes the signal for
    // likeness. So the design effect is found without a fit, and then again from the cautious fit.
    if (sample_.has_repeats()) {
      model_.tune_ridge(design_effect(sample_, columns_, status_.array() - status_.mean()));
      effect_ = design_effect(sample_, columns_, status_.array() - model_.chances());
    }
    model_.tune_ridge(effect_);
    add_lacking_terms();
    free_held_lines();
    if (design.has_gaps()) allow_for_blanks();
  }

  /// On the measures' scales. It has no weight yet.
  [[nodiscard]] Trend trend() const {
    Trend result{.slopes = design_.slopes(weights())};
    result.intercept = model_.intercept() - result.slopes.dot(design_.means());
    for (Index k = 0; const Term& term : terms_)
      if (const double weight = model_.loose_weights()[k++]; term.is_bend()) {
        result.bends.push_back(term.bend);
        result.bends.back().slope = weight / term.bend.width();
      }
    return result;
  }

  /// Of every row of the design.
  [[nodiscard]] Vector<> log_odds() const {
    Vector<> sums = model_.intercept() + (design_.expected() * weights()).array();
    for (Index k = 0; const Term& term : terms_) {
      const double weight = model_.loose_weights()[k++];
      if (term.is_bend()) sums += weight * term.column(whole_measure(term.bend.measure));
    }
    if (design_.has_gaps()) sums.array() *= flattening(indices_below(design_.rows()));
    return sums;
  }

  /// Twice the effective parameters; and for a term that was sought, what it had to gain.
  [[nodiscard]] double cost() const {
    return Costs::weight * (model_.effective_weights() + 1) +
           needed() * static_cast<double>(sought());
  }

 private:
  struct Term {
    Bend bend{};          ///< Its column runs from 0 to 1,
    double if_blank = 0;  ///< and has its mean where the measure is blank.
    Vector<> contrast{};  ///< Weights on the columns of Z; empty for a bend.

    [[nodiscard]] bool is_bend() const { return contrast.size() == 0; }
    [[nodiscard]] Vector<> column(const Vector<>& values) const {
      return values.array().isNaN().select(if_blank, bend.along(values.array()) / bend.width());
    }
  };

  [[nodiscard]] std::span<const Index> rows() const { return rows_; }

  /// The terms but the bent measures' lines.
  [[nodiscard]] Index sought() const { return std::ssize(terms_) - std::ssize(bent_); }

  /// In deviance. A measure's bends are about as many tries as it has segments.
  [[nodiscard]] double needed() const {
    return TrendConstants::lacking + 2 * std::log(10 * std::max<Index>(columns_.cols(), 1));
  }

  /// On its scale, and undefined where it is blank.
  [[nodiscard]] Vector<> whole_measure(Index j) const {
    return design_.given().values().col(j).array().isNaN().select(
        undefined, design_.samples().values().col(j));
  }
  /// In the rows that are fitted.
  [[nodiscard]] Vector<> measure(Index j) const { return whole_measure(j)(rows()); }

  [[nodiscard]] Vector<> weights() const {
    Vector<> all = model_.weights();
    for (Index k = 0; const Term& term : terms_)
      if (const double weight = model_.loose_weights()[k++]; !term.is_bend())
        all += weight * term.contrast;
    return all;
  }

  /// What one of two nearly equal columns leaves of the other, with a variance of 1.
  [[nodiscard]] std::vector<Vector<>> contrasts() const {
    const Matrix<> products = gram(columns_) / static_cast<double>(columns_.rows());
    std::vector<Vector<>> all;
    for (Index a = 0; a < products.cols(); ++a)
      for (Index b = 0; b < a; ++b) {
        const double slope = products(a, b) / products(b, b);
        const double left = products(a, a) - slope * products(a, b);
        if (!(left < TrendConstants::nearly_equal * products(a, a) && left > 1e-10)) continue;
        all.emplace_back(
            (Vector<>::Unit(products.cols(), a) - slope * Vector<>::Unit(products.cols(), b)) /
            std::sqrt(left));
      }
    return all;
  }

  /// Each round fits the term whose score test is strongest. A measure that once shows little sign
  /// of a bend is not looked at again.
  void add_lacking_terms() {
    std::map<Index, BendSearch> searches;
    for (Index j = 0; j < sample_.values().cols(); ++j) searches.emplace(j, measure(j));
    const std::vector<Vector<>> pairs = contrasts();
    const double worth_a_fit = needed() / 2;
    while (sought() < TrendConstants::most_terms) {
      const Array<> p = model_.chances(), residuals = status_.array() - p, w = p * (1 - p);
      BendSearch::Offer best;
      Term term;
      for (auto next = searches.begin(); next != searches.end();) {
        const auto& [j, search] = *next;
        const BendSearch::Offer offer = search.best(residuals, w);
        if (offer.chi_square > best.chi_square) {
          best = offer;
          term.bend = search.between(offer.first, offer.last);
          term.bend.measure = j;
        }
        next = offer.chi_square > worth_a_fit ? std::next(next) : searches.erase(next);
      }
      for (const Vector<>& contrast : pairs) {
        const Array<> u = sparse_product(columns_, contrast);
        const double chi_square = std::pow((u * residuals).sum(), 2) /
                                  ((u.square() * w).sum() + TrendConstants::least_ridge);
        if (!(chi_square > best.chi_square)) continue;
        best.chi_square = chi_square;
        term.contrast = contrast;
      }
      if (!(best.chi_square > worth_a_fit) || !add_if_it_gains(term, residuals)) break;
      if (term.is_bend()) searches.at(term.bend.measure).accept(best);
    }
    if (!terms_.empty()) model_.tune_ridge(effect_);
  }

  /// Many idle measures call for a ridge that is too strong for one that plainly matters, such as a
  /// rare mutation. With the gradient g and the information v, a weight w that the ridge holds back
  /// would gain g w in the penalty and g^2 / v in deviance.
  void free_held_lines() {
    while (sought() < TrendConstants::most_terms) {
      const Array<> p = model_.chances();
      const Array<> g = columns_.transpose() * (status_.array() - p).matrix();
      const Array<> v = columns_.cwiseAbs2().transpose() * (p * (1 - p)).matrix();
      const Array<> gains =
          g * model_.weights().array() + g.square() / (v + TrendConstants::least_ridge);
      Index best = 0;
      if (g.size() == 0 || !(gains.maxCoeff(&best) / effect_ > needed())) return;
      model_.add_loose(columns_.col(best));
      terms_.push_back({.contrast = Vector<>::Unit(columns_.cols(), best)});
      model_.tune_ridge(effect_);
    }
  }

  bool add_if_it_gains(Term term, const Array<>& residuals) {
    Vector<> column;
    if (term.is_bend()) {
      const Vector<> values = measure(term.bend.measure);
      term.if_blank = term.column(known_values(values)).mean();
      column = term.column(values);
    } else {
      column = sparse_product(columns_, term.contrast);
    }
    const double effect =
        sample_.has_repeats() ? design_effect(sample_, model_.unexplained(column), residuals) : 1;
    RidgeLogistic with = model_;
    with.add_loose(column);
    // A bend may need a steep line beside it, which the ridge of many idle measures would forbid.
    std::optional<Index> line;
    if (term.is_bend() && !bent_.contains(term.bend.measure))
      line = design_.column_of(term.bend.measure);
    if (line) with.add_loose(columns_.col(*line));
    if (!((model_.criterion() - with.criterion()) / std::max(effect, effect_) >
          needed() + (line ? Costs::weight : 0)))
      return false;
    model_ = std::move(with);
    if (line) bent_.insert(term.bend.measure);
    terms_.push_back(std::move(term));
    if (line) terms_.push_back({.contrast = Vector<>::Unit(columns_.cols(), *line)});
    return true;
  }

  /// A row's risk is the mean over what its blanks might be. That is about the risk at their means,
  /// with its log odds multiplied by this.
  [[nodiscard]] Array<> flattening(std::span<const Index> some) const {
    return design_.variances_of_blanks(some, weights())
        .unaryExpr(&sojourn::detail::logistic_blur)
        .inverse();
  }

  /// Fits again with that in an offset, until it settles. Otherwise the slopes would be too flat.
  void allow_for_blanks() {
    constexpr int most_rounds = 12;
    constexpr double settled = 0.01;  // in a weight
    for (int round = 0; round < most_rounds; ++round) {
      const Vector<> before = weights();
      model_.move_offset(model_.log_odds_without_offset().array() * (flattening(rows()) - 1));
      if ((weights() - before).isZero(settled)) return;
    }
  }

  const Design& design_;
  std::vector<Index> rows_;
  Samples sample_;
  Matrix<> columns_;
  Vector<> status_;
  std::vector<Term> terms_;
  std::set<Index> bent_;  // the measures whose lines escape the ridge too
  RidgeLogistic model_;
  double effect_ = 1.0;
};

}  // namespace sojourn::egps::detail
