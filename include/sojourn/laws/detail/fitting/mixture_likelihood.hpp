#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/component.hpp>
#include <sojourn/laws/detail/fitting/term_pack.hpp>
#include <sojourn/laws/likelihood.hpp>

namespace sojourn::detail {

/// The wait in one state: components that lead to competing exits, and perhaps one that never
/// leaves. Only the ratios of the weights matter. Covariates x multiply the weights of exit j by
/// exp(x . odds.col(j)) and its scales by exp(x . times.col(j)); the last column is for `never`.
struct Mixture {
  std::vector<Component> components{};
  Matrix<> odds{};
  Matrix<> times{};
  Index reference = 0;  ///< The column of the odds that stays 0.

  [[nodiscard]] Index column(const Component& component) const {
    return component.leaves() ? component.exit : odds.cols() - 1;
  }

  [[nodiscard]] double weight_of(Index exit) const {
    double weight = 0.0;
    for (const Component& c : components) weight += c.exit == exit ? c.weight : 0.0;
    return weight;
  }

  [[nodiscard]] int count_of(Index exit) const {
    int count = 0;
    for (const Component& c : components) count += c.exit == exit ? 1 : 0;
    return count;
  }

  /// How many numbers the data chose, effects apart.
  [[nodiscard]] int parameters() const {
    int count = -1;
    for (const Component& c : components)
      count += 1 + (c.leaves() ? 1 : 0) + (c.has_free_shape() || c.shape_was_chosen ? 1 : 0);
    return count;
  }
};

/// The derivatives of the log-likelihood: by the logarithms of each component's numbers, and by
/// the effects.
struct MixtureGradient {
  std::vector<double> weight{};
  std::vector<double> scale{};
  std::vector<double> shape{};
  Matrix<> odds{};
  Matrix<> times{};
};

/// A likelihood laid out for evaluating mixtures quickly. It holds scratch space, so each thread
/// needs its own.
class MixtureLikelihood {
 public:
  /// `covariates` has a row for each observation; the likelihood must then have kept its rows.
  explicit MixtureLikelihood(Likelihood likelihood, const Matrix<>& covariates = {})
      : likelihood_(std::move(likelihood)), covariate_count_(covariates.cols()) {
    std::size_t count = 0;
    for (const Terms& terms : likelihood_.terms) count += packs_for(terms.time.size());
    blocks_ = std::vector<Block>(count);
    covariates_ = std::vector<Pack>(count * to_size(covariate_count_));
    for (std::size_t b = 0; const Terms& terms : likelihood_.terms)
      for (std::size_t first = 0; first < terms.time.size(); first += Pack::size)
        fill_block(b++, terms, first, covariates);
  }

  [[nodiscard]] const Likelihood& likelihood() const { return likelihood_; }

  /// The gradient at the mixture last evaluated.
  [[nodiscard]] const MixtureGradient& gradient() const { return gradient_; }

  /// The log-likelihood, in the user's unit of time. It leaves no gradient.
  [[nodiscard]] double user_value(const Mixture& mixture) {
    return evaluate(mixture, false) + log_jacobian_ + likelihood_.to_user_unit;
  }

  /// The log-likelihood of the logarithms of the times, which no unit affects.
  double evaluate(const Mixture& mixture, bool with_gradient = true) {
    with_gradient_ = with_gradient;
    prepare(mixture);
    Pack sum = 0.0;
    for (std::size_t b = 0; b < blocks_.size(); ++b) sum += evaluate_block(mixture, b);
    for (std::size_t c = 0; c < parts_.size(); ++c) {
      gradient_.weight[c] = parts_[c].by_weight.sum();
      gradient_.scale[c] = parts_[c].by_scale.sum();
      gradient_.shape[c] = parts_[c].by_shape.sum();
    }
    return sum.sum();
  }

 private:
  /// No formula gives the gamma tail's derivative in its shape,
  /// so shapes take a central difference.
  static constexpr double shape_step = 1e-5;

  struct Block : TermPack {
    Pack log_time;
    Pack log_upper;
  };

  /// A component's constants, its values on the present block, and its running derivatives.
  struct Part {
    LogValue term;
    Pack shape_slope;
    Pack by_weight;
    Pack by_scale;
    Pack by_shape;
    StandardLaw law;
    StandardLaw sharper;
    StandardLaw flatter;
    double shape = 0.0;
    double log_weight = 0.0;
    double log_scale = 0.0;
  };

  void fill_block(std::size_t b, const Terms& terms, std::size_t first,
                  const Matrix<>& covariates) {
    const TermPack pack = pack_of(terms, first);
    blocks_[b] = {pack, bounded_log(pack.time), bounded_log(pack.upper)};
    if (terms.kind == Terms::Kind::event)
      log_jacobian_ -= (pack.weight * blocks_[b].log_time).sum();
    for (Index k = 0; k < covariate_count_; ++k) {
      Pack& values = covariates_[b * to_size(covariate_count_) + to_size(k)];
      for (Index lane = 0; lane < Pack::size; ++lane)
        values(lane) = covariates(terms.rows[term_in_lane(terms, first, lane)], k);
    }
  }

  void prepare(const Mixture& mixture) {
    const std::size_t count = mixture.components.size();
    if (parts_.size() != count) parts_ = std::vector<Part>(count);
    for (auto* slopes : {&gradient_.weight, &gradient_.scale, &gradient_.shape})
      slopes->resize(count);
    for (Matrix<>* slopes : {&gradient_.odds, &gradient_.times}) {
      slopes->resize(mixture.odds.rows(), mixture.odds.cols());
      std::fill_n(slopes->data(), slopes->size(), 0.0);
    }
    for (std::size_t c = 0; c < count; ++c) {
      const Component& component = mixture.components[c];
      Part& part = parts_[c];
      if (component.has_free_shape()) {
        part.sharper = {component.family, component.shape * std::exp(shape_step)};
        part.flatter = {component.family, component.shape * std::exp(-shape_step)};
      }
      if (component.has_free_shape() || component.shape != part.shape)
        part.law = {component.family, component.shape};
      part.shape = component.has_free_shape() ? 0.0 : component.shape;
      part.log_weight = std::log(std::max(component.weight, 1e-300));
      part.log_scale = std::log(component.scale);
      part.shape_slope = part.by_weight = part.by_scale = part.by_shape = 0.0;
    }
  }

  /// Adds the block's derivatives to the running ones, and returns its weighted terms.
  Pack evaluate_block(const Mixture& mixture, std::size_t b) {
    const Block& block = blocks_[b];
    const Pack* covariates = covariates_.data() + b * to_size(covariate_count_);
    const bool any_exit = block.kind == Terms::Kind::survival || block.kind == Terms::Kind::start;
    active_.clear();
    Pack largest = -infinity;
    for (std::size_t c = 0; c < parts_.size(); ++c) {
      if (!any_exit && mixture.components[c].exit != block.exit) continue;
      active_.push_back(c);
      evaluate_part(mixture, c, block, covariates);
      largest = largest.max(parts_[c].term.value);
    }
    Pack total = 0.0;
    for (const std::size_t c : active_)
      total += parts_[c].term.value = bounded_exp(parts_[c].term.value - largest);

    if (with_gradient_) add_slopes(mixture, block.weight / total, covariates);
    return block.weight * (largest + bounded_log(total));
  }

  void add_slopes(const Mixture& mixture, const Pack& weight_over_total, const Pack* covariates) {
    for (const std::size_t c : active_) {
      Part& part = parts_[c];
      const Pack share = part.term.value * weight_over_total;
      const Pack by_scale = share * part.term.slope;
      part.by_weight += share;
      part.by_scale += by_scale;
      part.by_shape += share * part.shape_slope;
      for (Index k = 0; k < covariate_count_; ++k) {
        const Index column = mixture.column(mixture.components[c]);
        gradient_.odds(k, column) += (share * covariates[k]).sum();
        gradient_.times(k, column) += (by_scale * covariates[k]).sum();
      }
    }
  }

  void evaluate_part(const Mixture& mixture, std::size_t c, const Block& block,
                     const Pack* covariates) {
    const Component& component = mixture.components[c];
    Part& part = parts_[c];
    Pack log_weight = part.log_weight;
    Pack log_scale = part.log_scale;
    for (Index k = 0; k < covariate_count_; ++k) {
      log_weight += mixture.odds(k, mixture.column(component)) * covariates[k];
      log_scale += mixture.times(k, mixture.column(component)) * covariates[k];
    }
    if (!component.leaves() || block.kind == Terms::Kind::start) {
      part.term = {log_weight, 0.0};
      part.shape_slope = 0.0;
      return;
    }
    Pack rate = 1 / component.scale;
    if (covariate_count_ > 0) rate = bounded_exp(-log_scale);
    const ScaledTimes time{block.time * rate, block.log_time - log_scale};
    const ScaledTimes upper{block.upper * rate, block.log_upper - log_scale};
    part.term = part.law.term(block.kind, time, upper);
    part.term.value += log_weight;
    if (with_gradient_ && component.has_free_shape())
      part.shape_slope = (part.sharper.term(block.kind, time, upper).value -
                          part.flatter.term(block.kind, time, upper).value) /
                         (2 * shape_step);
  }

  Likelihood likelihood_;
  Index covariate_count_;
  std::vector<Block> blocks_;
  std::vector<Pack> covariates_;
  double log_jacobian_ = 0.0;
  std::vector<Part> parts_;
  std::vector<std::size_t> active_;
  bool with_gradient_ = true;
  MixtureGradient gradient_;
};

}  // namespace sojourn::detail
