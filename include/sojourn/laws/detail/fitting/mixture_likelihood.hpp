#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <Eigen/Core>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/mixture_model.hpp>
#include <sojourn/laws/detail/fitting/mixture_terms.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

namespace sojourn::detail {

/// The derivatives of the log-likelihood: by the logarithms of each component's numbers, and by
/// the effects.
struct MixtureGradient {
  Vector<> weight{};
  Vector<> scale{};
  Vector<> shape{};
  Matrix<> odds{};
  Matrix<> times{};
};

/// The log-likelihood of a mixture: the sum over terms i of w_i log p_i, where p_i is the sum over
/// components c of weight_c p_ic. Component c's share of a term is r_ic = weight_c p_ic / p_i, and
/// the term's scores by its log weight and log scale are r_ic and r_ic p_ic' / p_ic.
///
/// The derivatives are those of the mixture last evaluated, so each thread needs its own object.
class MixtureLikelihood {
 public:
  /// `covariates` has a row for each observation; the likelihood must then have kept its rows.
  explicit MixtureLikelihood(Likelihood likelihood, const Matrix<>& covariates = {})
      : likelihood_(std::move(likelihood)) {
    const auto times_of = [](const std::vector<double>& times) {
      ScaledTimes scaled{Eigen::Map<const Array<>>(times.data(), std::ssize(times))};
      scaled.log = scaled.x.max(1e-300).log();
      return scaled;
    };
    for (const Terms& terms : likelihood_.terms) {
      Block block{terms.kind, terms.exit, terms_, times_of(terms.time), times_of(terms.upper)};
      block.weight = Eigen::Map<const Vector<>>(terms.weight.data(), std::ssize(terms.weight));
      if (covariates.cols() > 0) block.covariates = covariates(terms.rows, Eigen::indexing::all);
      if (terms.kind == Terms::Kind::event)
        log_jacobian_ -= block.weight.dot(block.time.log.matrix());
      terms_ += block.size();
      blocks_.push_back(std::move(block));
    }
  }

  [[nodiscard]] const Likelihood& likelihood() const { return likelihood_; }
  [[nodiscard]] const MixtureGradient& gradient() const { return gradient_; }

  /// The log-likelihood, in the user's unit of time. It leaves no gradient.
  [[nodiscard]] double user_value(const Mixture& mixture) {
    return evaluate(mixture, false) + log_jacobian_ + likelihood_.to_user_unit;
  }

  /// The log-likelihood of the logarithms of the times, which no unit affects.
  double evaluate(const Mixture& mixture, bool with_gradient = true) {
    for (Vector<>* by : {&gradient_.weight, &gradient_.scale, &gradient_.shape})
      by->setZero(mixture.size());
    for (Matrix<>* by : {&gradient_.odds, &gradient_.times})
      by->setZero(mixture.odds.rows(), mixture.odds.cols());
    laws_.clear();
    for (const Component& c : mixture.components) laws_.emplace_back(c.family, c.shape);
    double sum = 0.0;
    for (Block& block : blocks_) {
      sum += evaluate(mixture, block, with_gradient);
      if (with_gradient) add_gradient(mixture, block);
    }
    return sum;
  }

  /// By the m log weights and then the m log scales: the sum of w_i (p_i'' / p_i - s_i s_i'),
  /// where s_i holds the scores, and p_i'' has no entry that joins two components.
  [[nodiscard]] Matrix<> hessian() const {
    const Index m = gradient_.weight.size();
    Matrix<> hessian = Matrix<>::Zero(2 * m, 2 * m);
    hessian.topLeftCorner(m, m).diagonal() = gradient_.weight;
    hessian.topRightCorner(m, m).diagonal() = gradient_.scale;
    hessian.bottomLeftCorner(m, m).diagonal() = gradient_.scale;
    for (const Block& block : blocks_) {
      const std::vector<Index> places = block.places(m);
      hessian(places, places) -= weighted_gram(block.scores, block.weight);
      const Vector<> second = block.second.transpose() * block.weight;
      for (Index j = 0; const Index c : block.members) hessian(m + c, m + c) += second(j++);
    }
    return hessian;
  }

  /// How many of the waits each component is expected to hold, given how they ended.
  [[nodiscard]] Vector<> counts() const {
    Vector<> counts = Vector<>::Zero(gradient_.weight.size());
    for (const Block& block : blocks_)
      for (Index j = 0; const Index c : block.members)
        counts(c) += block.weight.cwiseMax(0.0).dot(block.scores.col(j++));
    return counts;
  }

  /// The w_i.
  [[nodiscard]] Vector<> weights() const {
    Vector<> weights(terms_);
    for (const Block& block : blocks_) block.rows_of(weights) = block.weight;
    return weights;
  }

  /// The log p_i.
  [[nodiscard]] Array<> log_totals() const {
    Array<> totals(terms_);
    for (const Block& block : blocks_) block.rows_of(totals) = block.log_total;
    return totals;
  }

  /// The s_i as rows, in the order of `hessian`.
  [[nodiscard]] Matrix<> scores() const {
    const Index m = gradient_.weight.size();
    Matrix<> scores = Matrix<>::Zero(terms_, 2 * m);
    for (const Block& block : blocks_)
      scores(Eigen::seqN(block.first, block.size()), block.places(m)) = block.scores;
    return scores;
  }

  /// The log p_ic of any component, in the mixture or not, with no covariates.
  [[nodiscard]] Array<> log_terms(const Component& component) const {
    const StandardLaw law(component.family, component.shape);
    Array<> logs = Array<>::Constant(terms_, -infinity);
    for (const Block& block : blocks_)
      if (block.involves(component)) block.rows_of(logs) = block.terms(law, component, {}).value;
    return logs;
  }

 private:
  /// The terms of one kind, and what the last evaluation made of them.
  struct Block {
    Terms::Kind kind;
    Index exit;
    Index first;  ///< Its place among all the terms.
    ScaledTimes time;
    ScaledTimes upper;
    Vector<> weight{};
    Matrix<> covariates{};

    std::vector<Index> members{};  ///< The components that it involves, one for each column below.
    Array<> log_total{};
    Matrix<> scores{};  ///< By their log weights, and then by their log scales.
    Matrix<> second{};  ///< r_ic p_ic'' / p_ic

    [[nodiscard]] Index size() const { return weight.size(); }

    template <class Column>
    [[nodiscard]] Eigen::VectorBlock<Column> rows_of(Column& all) const {
      return all.segment(first, size());
    }

    [[nodiscard]] bool involves(const Component& component) const {
      return kind == Terms::Kind::survival || kind == Terms::Kind::start || component.exit == exit;
    }

    /// Of its scores, among those of all m components.
    [[nodiscard]] std::vector<Index> places(Index m) const {
      std::vector<Index> places = members;
      for (const Index c : members) places.push_back(m + c);
      return places;
    }

    /// `effects` are those on the component's log scale, if there are covariates.
    [[nodiscard]] LogTerms terms(const StandardLaw& law, const Component& component,
                                 const Vector<>& effects) const {
      if (!component.leaves() || kind == Terms::Kind::start) {
        const auto zero = Array<>::Zero(size());
        return {zero, zero, zero};
      }
      const auto scaled = [&](const ScaledTimes& t) -> ScaledTimes {
        constexpr double most = 230;  // so that the square of a slope is finite
        if (t.x.size() == 0) return {};
        if (effects.size() == 0)
          return {(t.x * (1 / component.scale)).min(std::exp(most)),
                  t.log - std::log(component.scale)};
        const Array<> log = t.log - std::log(component.scale) - (covariates * effects).array();
        return {log.max(-600.0).min(most).exp(), log};
      };
      return law.terms(kind, scaled(time), scaled(upper));
    }
  };

  [[nodiscard]] static Vector<> time_effects(const Mixture& mixture, const Block& block, Index c) {
    if (block.covariates.size() == 0) return {};
    return mixture.times.col(mixture.column(mixture[c]));
  }

  double evaluate(const Mixture& mixture, Block& block, bool with_scores) const {
    block.members.clear();
    for (Index c = 0; c < mixture.size(); ++c)
      if (block.involves(mixture[c])) block.members.push_back(c);
    const Index count = std::ssize(block.members);
    block.scores.resize(block.size(), 2 * count);
    block.second.resize(block.size(), count);
    const auto share = [&](Index j) { return block.scores.col(j).array(); };

    Array<> largest = Array<>::Constant(block.size(), -infinity);
    for (Index j = 0; const Index c : block.members) {
      const LogTerms p =
          block.terms(laws_[to_size(c)], mixture[c], time_effects(mixture, block, c));
      block.scores.col(j) = p.value + std::log(std::max(mixture[c].weight, 1e-300));
      if (block.covariates.size() > 0)
        block.scores.col(j) += block.covariates * mixture.odds.col(mixture.column(mixture[c]));
      largest = largest.max(share(j));
      block.scores.col(count + j) = p.slope;
      block.second.col(j++) = p.second;
    }
    auto shares = block.scores.leftCols(count).array();
    Array<> total = Array<>::Zero(block.size());
    for (Index j = 0; j < count; ++j) total += shares.col(j) = exp_or_zero(share(j) - largest);
    block.log_total = largest + total.log();
    if (with_scores) {
      total = total.inverse();
      shares.colwise() *= total;
      block.scores.rightCols(count).array() *= shares;
      block.second.array() *= shares;
    }
    return block.weight.dot(block.log_total.matrix());
  }

  void add_gradient(const Mixture& mixture, const Block& block) {
    const Index count = std::ssize(block.members);
    for (Index j = 0; j < count; ++j) {
      const Index c = block.members[to_size(j)];
      const auto by_weight = block.weight.cwiseProduct(block.scores.col(j));
      const auto by_scale = block.weight.cwiseProduct(block.scores.col(count + j));
      gradient_.weight(c) += by_weight.sum();
      gradient_.scale(c) += by_scale.sum();
      if (mixture[c].has_free_shape())
        gradient_.shape(c) += by_weight.dot(shape_slope(mixture, block, c));
      if (block.covariates.size() == 0) continue;
      gradient_.odds.col(mixture.column(mixture[c])) += block.covariates.transpose() * by_weight;
      gradient_.times.col(mixture.column(mixture[c])) += block.covariates.transpose() * by_scale;
    }
  }

  /// d log p_ic / d log shape. No formula gives the gamma tail's, so it is a central difference.
  [[nodiscard]] static Vector<> shape_slope(const Mixture& mixture, const Block& block, Index c) {
    constexpr double step = 1e-5;
    const auto at = [&](double shift) {
      const StandardLaw law(mixture[c].family, mixture[c].shape * std::exp(shift));
      return block.terms(law, mixture[c], time_effects(mixture, block, c)).value;
    };
    return (at(step) - at(-step)) / (2 * step);
  }

  Likelihood likelihood_;
  std::vector<Block> blocks_;
  Index terms_ = 0;
  double log_jacobian_ = 0.0;
  std::vector<StandardLaw> laws_;
  MixtureGradient gradient_;
};

}  // namespace sojourn::detail
