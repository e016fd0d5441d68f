#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <Eigen/Core>

#include <sojourn/core/detail/gram.hpp>
#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/mixture_model.hpp>
#include <sojourn/laws/detail/fitting/mixture_terms.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

namespace sojourn::detail {

/// The log-likelihood of a mixture: the sum over terms i of w_i log p_i, where p_i is the sum over
/// components c of weight_c p_ic. Component c's share of a term is r_ic = weight_c p_ic / p_i. The
/// term's scores s_i, by the m log weights and then the m log means, are r_ic and r_ic p_ic' /
/// p_ic.
///
/// The derivatives are those of the mixture last evaluated, so each thread needs its own object.
class MixtureLikelihood {
 public:
  explicit MixtureLikelihood(Likelihood likelihood) : likelihood_(std::move(likelihood)) {
    for (const Terms& terms : likelihood_.terms)
      for (Index first = 0; first < std::ssize(terms.time); first += block_size)
        add_block(terms, first, std::min(block_size, std::ssize(terms.time) - first));
  }

  [[nodiscard]] const Likelihood& likelihood() const { return likelihood_; }

  /// The log-likelihood, in the user's unit of time. It leaves no derivatives.
  [[nodiscard]] double user_value(const Mixture& mixture) {
    return evaluate(mixture, false) + log_jacobian_ + likelihood_.to_user_unit;
  }

  /// The log-likelihood of the logarithms of the times, which no unit affects.
  double evaluate(const Mixture& mixture, bool with_derivatives = true) {
    laws_.clear();
    for (const Component& component : mixture.components) laws_.emplace_back(component.shape);
    double sum = 0.0;
    for (Block& block : blocks_) sum += evaluate(mixture, block, with_derivatives);
    return sum;
  }

  /// The sum of w_i s_i.
  [[nodiscard]] Vector<> gradient() const {
    Vector<> gradient = Vector<>::Zero(2 * components());
    for (const Block& block : blocks_)
      for (Index j = 0; const Index place : block.places)
        gradient(place) += block.weight.dot(block.scores.col(j++));
    return gradient;
  }

  /// The sum of w_i (p_i'' / p_i - s_i s_i'). No entry of p_i'' joins two components, and a
  /// derivative by a log weight changes nothing, so most of its sum is the gradient again.
  [[nodiscard]] Matrix<> hessian(const Vector<>& gradient) const {
    const Index m = components();
    Matrix<> hessian = Matrix<>::Zero(2 * m, 2 * m);
    hessian.topLeftCorner(m, m).diagonal() = gradient.head(m);
    hessian.topRightCorner(m, m).diagonal() = gradient.tail(m);
    hessian.bottomLeftCorner(m, m).diagonal() = gradient.tail(m);
    for (const Block& block : blocks_) {
      hessian(block.places, block.places) -= weighted_gram(block.scores, block.weight);
      for (Index j = 0; j < block.members(); ++j)
        hessian.diagonal()(m + block.member(j)) += block.weight.dot(block.second.col(j));
    }
    return hessian;
  }

  /// How many of the waits each component is expected to hold, given how they ended.
  [[nodiscard]] Vector<> counts() const {
    Vector<> counts = Vector<>::Zero(components());
    for (const Block& block : blocks_)
      for (Index j = 0; j < block.members(); ++j)
        counts(block.member(j)) += block.weight.cwiseMax(0.0).dot(block.scores.col(j));
    return counts;
  }

  /// The w_i.
  [[nodiscard]] Vector<> weights() const {
    Vector<> weights(terms_);
    for (const Block& block : blocks_) weights.segment(block.first, block.size()) = block.weight;
    return weights;
  }

  /// The log p_i.
  [[nodiscard]] Array<> log_totals() const {
    Array<> totals(terms_);
    for (const Block& block : blocks_) totals.segment(block.first, block.size()) = block.log_total;
    return totals;
  }

  /// The s_i, as rows.
  [[nodiscard]] Matrix<> scores() const {
    Matrix<> scores = Matrix<>::Zero(terms_, 2 * components());
    for (const Block& block : blocks_)
      scores(Eigen::seqN(block.first, block.size()), block.places) = block.scores;
    return scores;
  }

  /// The log p_ic of any component, in the mixture or not.
  [[nodiscard]] Array<> log_terms(const Component& component) const {
    const UnitErlang law(component.shape);
    Array<> logs = Array<>::Constant(terms_, -infinity);
    for (const Block& block : blocks_)
      if (block.involves(component))
        logs.segment(block.first, block.size()) = block.terms(law, component).value;
    return logs;
  }

 private:
  static constexpr Index block_size = 2048;  ///< So that a block's work stays in the cache.

  /// Some terms of one kind, and what the last evaluation made of them.
  struct Block {
    Terms::Kind kind;
    Index exit;
    Index first;  ///< Its place among all the terms.
    ScaledTimes time;
    ScaledTimes upper;
    Vector<> weight{};

    Array<> log_total{};
    Matrix<> scores{};            ///< Only those of the components that it involves, its members.
    std::vector<Index> places{};  ///< Of those columns, among all 2m.
    Matrix<> second{};            ///< r_ic p_ic'' / p_ic, for each member.

    [[nodiscard]] Index size() const { return weight.size(); }
    [[nodiscard]] Index members() const { return second.cols(); }
    [[nodiscard]] Index member(Index j) const { return places[to_size(j)]; }

    [[nodiscard]] bool involves(const Component& component) const {
      return kind == Terms::Kind::survival || kind == Terms::Kind::start || component.exit == exit;
    }

    [[nodiscard]] LogTerms terms(const UnitErlang& law, const Component& component) const {
      if (!component.leaves() || kind == Terms::Kind::start) {
        const auto zero = Array<>::Zero(size());
        return {zero, zero, zero};
      }
      const ScaledTimes scaled = time.over(component.scale);
      if (kind == Terms::Kind::interval) return law.interval(scaled, upper.over(component.scale));
      return kind == Terms::Kind::event ? law.density(scaled) : law.survival(scaled);
    }
  };

  [[nodiscard]] Index components() const { return std::ssize(laws_); }

  void add_block(const Terms& terms, Index first, Index size) {
    const auto part_of = [&](const std::vector<double>& all) {
      return Eigen::Map<const Array<>>(&all[to_size(first)], size);
    };
    const auto times_of = [&](const std::vector<double>& times) {
      if (times.empty()) return ScaledTimes{};
      ScaledTimes scaled{part_of(times)};
      scaled.log = bounded_log(scaled.x);
      return scaled;
    };
    Block block{terms.kind, terms.exit, terms_, times_of(terms.time), times_of(terms.upper)};
    block.weight = part_of(terms.weight);
    if (terms.kind == Terms::Kind::event)
      log_jacobian_ -= block.weight.dot(block.time.log.matrix());
    terms_ += size;
    blocks_.push_back(std::move(block));
  }

  double evaluate(const Mixture& mixture, Block& block, bool with_derivatives) const {
    block.places.clear();
    for (Index c = 0; c < mixture.size(); ++c)
      if (block.involves(mixture[c])) block.places.push_back(c);
    const Index count = std::ssize(block.places);
    block.scores.resize(block.size(), 2 * count);
    block.second.resize(block.size(), count);
    auto shares = block.scores.leftCols(count).array();
    auto slopes = block.scores.rightCols(count).array();

    // log p_i is the largest log(weight_c p_ic), plus the log of the sum of all over that one.
    Array<> largest = Array<>::Constant(block.size(), -infinity);
    for (Index j = 0; j < count; ++j) {
      const Index c = block.member(j);
      block.places.push_back(mixture.size() + c);
      const LogTerms p = block.terms(laws_[to_size(c)], mixture[c]);
      shares.col(j) = p.value + std::log(std::max(mixture[c].weight, 1e-300));
      slopes.col(j) = p.slope;
      block.second.col(j) = p.second;
      largest = largest.max(shares.col(j));
    }
    Array<> total = Array<>::Zero(block.size());
    for (Index j = 0; j < count; ++j) total += shares.col(j) = exp_or_zero(shares.col(j) - largest);
    block.log_total = largest + total.log();
    if (with_derivatives) {
      total = total.inverse();
      shares.colwise() *= total;
      slopes *= shares;
      block.second.array() *= shares;
    } else {
      block.scores = block.second = Matrix<>();  // a large sample's would fill the memory
    }
    return block.weight.dot(block.log_total.matrix());
  }

  Likelihood likelihood_;
  std::vector<Block> blocks_;
  Index terms_ = 0;
  double log_jacobian_ = 0.0;
  std::vector<UnitErlang> laws_;
};

}  // namespace sojourn::detail
