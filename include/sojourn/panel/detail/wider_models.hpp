#pragma once
#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <Eigen/Cholesky>

#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/clock.hpp>
#include <sojourn/panel/detail/cohort.hpp>
#include <sojourn/panel/detail/likelihood.hpp>
#include <sojourn/panel/detail/rules.hpp>
#include <sojourn/panel/detail/search.hpp>
#include <sojourn/panel/model.hpp>

// What a fitted model may lack. Its phases forget the past at each move, but ageing and frailty do
// not, and a trend in time stands in for both. Its effects are linear, but may bend or interact,
// and products of covariates allow for that. A fit is dear, so each is first given a score test.
namespace sojourn::detail {

/// A trend, or the product of two covariates, which may be the same one.
struct Addition {
  std::optional<std::pair<std::string, std::string>> product{};
  double promise = 0.0;  ///< How far it would lower AIC, by the score test.
  double needed = 0.0;   ///< How far it must.

  [[nodiscard]] PanelOptions added_to(PanelOptions options) const {
    if (product) options.effects.coding.interactions.push_back(*product);
    options.time.trend |= !product;
    return options;
  }

  [[nodiscard]] std::string warning(const PanelModel& model) const {
    if (!product)
      return text(
          "the rates change with time, so they have a trend; rates and answers are from time ",
          model.clock.start, " unless another is given (--entered)");
    if (product->first == product->second)
      return text("the effect of '", product->first,
                  "' bends, so it has a second term; ask for patients to see their sum");
    return text("'", product->first, "' and '", product->second,
                "' interact, so their product is added; ",
                "each one's own ratio is that at the other's mean or reference level");
  }
};

/// The fitted model with every addition that it may have, each with coefficients of 0.
class WidestModel {
 public:
  WidestModel(const PanelModel& model, const PanelCohort& cohort, Index free)
      : options_(cohort.options), data_(cohort.data), model_(model), free_(free) {
    if (options_->stays != StayLaw::smooth || !options_->two_phase.empty() || options_->unpenalised)
      return;
    if (!options_->effects.proportional) add_products(model.regressors);
    if (options_->time.seek_trend && model.clock.is_constant()) {
      std::vector<std::string> warnings;
      model_.clock = panel_clock(*data_.visits, {.trend = true}, model_.regressors, warnings);
      for (PanelMove& move : model_.moves)
        move.effects.push_back(cohort.is_origin(move.from) ? no_place : add_coefficient({}));
    }
    const Vector<>& old = model.coefficients;
    model_.coefficients.setZero(old.size() + added_);
    model_.coefficients.head(free) = old.head(free);
    model_.coefficients.tail(old.size() - free) = old.tail(old.size() - free);
    for (PanelState& stay : model_.stays)
      for (Index* place : {&stay.ageing, &stay.initial})
        if (*place >= free) *place += added_;
  }

  /// Of those that promise enough. With g an addition's scores, and S their information given the
  /// fitted coefficients, twice its gain in log-likelihood is about g' S^-1 g.
  [[nodiscard]] std::optional<Addition> best_addition(const PanelSearch& fitted) const {
    if (added_ == 0) return {};
    const PanelValue at = PanelLikelihood(data_, model_, options_->threads)(
        model_.coefficients.head(free_ + added_), PanelOrder::outer_product);
    const Matrix<> crossed = at.products.topRightCorner(free_, added_);
    const Matrix<> of_fitted = at.products.topLeftCorner(free_, free_) + fitted.precision();
    Matrix<> information = at.products.bottomRightCorner(added_, added_) -
                           crossed.transpose() * of_fitted.llt().solve(crossed);
    information.diagonal().array() += 1 / (PanelRules::number_sd * PanelRules::number_sd);

    const double needed =
        PanelRules::least_fall_of_aic + 2 * std::log(static_cast<double>(places_.size()));
    std::optional<Addition> best;
    for (const auto& [product, places] : places_) {
      const Vector<> scores = at.gradient.tail(added_)(places);
      const double promise = scores.dot(Matrix<>(information(places, places)).llt().solve(scores)) -
                             2 * static_cast<double>(places.size());
      if (promise > (best ? best->promise : needed)) best = {product, promise, needed};
    }
    return best;
  }

 private:
  using Product = decltype(Addition::product);

  /// A flag has no square, and a covariate whose moves the user chose has no product. The test does
  /// not advance a product's age between visits, so an age that advances has none either.
  [[nodiscard]] bool may_multiply(const Regressor& a, const Regressor& b) const {
    const EffectOptions& effects = options_->effects;
    for (const Regressor* factor : {&a, &b})
      if (factor->factors || effects.moves.contains(factor->covariate) ||
          effects.shared.contains(factor->covariate) || factor->covariate == options_->time.age)
        return false;
    return (a.covariate != b.covariate || (a.is_numeric() && a.scale != 1)) &&
           std::ranges::none_of(effects.coding.interactions, [&](const auto& pair) {
             return std::minmax(pair.first, pair.second) == std::minmax(a.covariate, b.covariate);
           });
  }

  /// The squares come first, in case there is not room for all.
  void add_products(const std::vector<Regressor>& own) {
    const Index count = std::ssize(own), moves = std::ssize(model_.moves);
    for (Index apart = 0; apart < count; ++apart)
      for (Index j = 0, k = apart; k < count; ++j, ++k) {
        const Regressor &a = own[to_size(j)], &b = own[to_size(k)];
        if (!may_multiply(a, b) || added_ + moves > PanelRules::most_tested_coefficients) continue;
        const Index column = data_.x.cols();
        data_.x.conservativeResize(Eigen::NoChange, column + 1);
        data_.x.col(column) = data_.x.col(j).cwiseProduct(data_.x.col(k));
        if (j == k && a.is_skewed())
          data_.x.col(column) =
              data_.x.col(j).unaryExpr([&](double z) { return a.bend(a.in_own_units(z)); });
        model_.regressors.emplace_back();
        for (PanelMove& move : model_.moves)
          move.effects.insert(move.effects.begin() + column,
                              add_coefficient(std::pair(a.covariate, b.covariate)));
      }
  }

  [[nodiscard]] Index add_coefficient(const Product& product) {
    places_[product].push_back(added_);
    return free_ + added_++;
  }

  const PanelOptions* options_;
  PanelData data_;
  PanelModel model_;
  Index free_, added_ = 0;  ///< The added coefficients follow the fitted ones.
  std::map<Product, std::vector<Index>> places_;  ///< Of each addition's, among those.
};

}  // namespace sojourn::detail
