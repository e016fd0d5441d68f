#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <vector>

#include <sojourn/core/detail/lanes.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/coxian_fast_phases.hpp>
#include <sojourn/laws/detail/fitting/coxian_form.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

namespace sojourn::detail {

/// A likelihood's terms for Coxian laws, and their gradient. With p[j] the probability of being in
/// phase j at time t if no exit were taken, f, S and F are each a sum of c[j] p[j], where c[j] is
///     for f: w[j] r[j];    for S: w[j] + w[j + 1] + ...;    for F: w[0] + ... + w[j - 1].
/// So a term weight log(c p) has the derivatives weight c / (c p) in p, and weight p / (c p) in c.
class CoxianLikelihood {
 public:
  /// A term may leave out phases so fast or so slow that they change it by about `accuracy`.
  explicit CoxianLikelihood(const Likelihood& likelihood, double accuracy = 1e-16)
      : accuracy_(accuracy) {
    for (const Terms& terms : likelihood.terms) {
      if (terms.kind == Terms::Kind::start) continue;
      has_intervals_ = has_intervals_ || terms.kind == Terms::Kind::interval;
      for (Index first = 0; first < std::ssize(terms.time); first += lane_count)
        blocks_.emplace_back(terms, first);
    }
    // An interval's term is a difference, which needs every digit of p.
    if (!has_intervals_) at_time_ = DelayedSeries(accuracy);
  }

  /// The log-likelihood, or minus infinity if a term is out of range. Any `gradient` receives its
  /// derivatives in the logarithms of the rates and in the weights, taken as free.
  double operator()(const CoxianForm& form, CoxianForm* gradient = nullptr) {
    prepare(form);
    Lanes sum = Lanes::Zero();
    for (const Block& block : blocks_) {
      const bool is_interval = block.kind == Terms::Kind::interval;
      choose_phases(form, block);
      lift_ = (block.time * form.rates[form.order() - 1] - greatest_decay).max(0.0);
      const Lanes term = is_interval ? interval_term(block) : point_term(block);
      if (!(term.minCoeff() > 1e-250 && term.sum() < 1e250)) return -infinity;
      sum += block.weight * (term.log() - lift_);
      if (gradient == nullptr) continue;
      is_interval ? add_interval_gradient(block.weight / term)
                  : add_point_gradient(block.kind, block.weight / term);
    }
    if (gradient != nullptr) collect(form, *gradient);
    return sum.sum();
  }

 private:
  /// The slowest phase's decay is taken out of p beyond exp(-this), so that no outlier underflows.
  static constexpr double greatest_decay = 200;
  /// k phases are long over once their least rate times the time passes the first of these plus k
  /// times the second. Under exp(-80) of the walks are then left in them.
  static constexpr double long_over = 80, long_over_each = 10;

  /// Eight terms of one kind. Lanes past the last term repeat it, with no weight.
  struct Block {
    Block(const Terms& terms, Index first) : kind(terms.kind) {
      for (Index lane = 0; lane < lane_count; ++lane) {
        const std::size_t i = std::min(to_size(first + lane), terms.time.size() - 1);
        time[lane] = terms.time[i];
        upper[lane] = (terms.upper.empty() ? terms.time : terms.upper)[i];
        weight[lane] = i == to_size(first + lane) ? terms.weight[i] : 0.0;
      }
    }

    Terms::Kind kind;
    Lanes time, upper, weight;
  };

  /// The c of f, S or F, and the log-likelihood's derivatives in them.
  struct Coefficients {
    Vector<> values{};
    std::vector<Lanes> gradient{};
  };

  void prepare(const CoxianForm& form) {
    // One more phase, never left, gives a small F without taking S from 1.
    const Index order = form.order();
    const Index phases = order + (has_intervals_ ? 1 : 0);
    rates_.setZero(phases);
    rates_.head(order) = form.rates;
    for (Coefficients* c : {&density_, &survival_, &distribution_}) {
      c->values.setZero(phases);
      c->gradient.assign(to_size(phases), Lanes::Zero());
    }
    density_.values.head(order) = form.weights.cwiseProduct(form.rates);
    double later = 0.0;
    for (Index j = order - 1; j >= 0; --j) survival_.values[j] = later += form.weights[j];
    std::partial_sum(form.weights.begin(), form.weights.begin() + (phases - 1),
                     distribution_.values.begin() + 1);
    rate_gradient_.assign(to_size(phases), Lanes::Zero());
    adjoint_.resize(to_size(phases));
    count_ = 0;
  }

  /// When times span many decades, most phases are passed at once, long over, or not reached. The
  /// second phase after a slow one is reached with about the square of its rate times the time,
  /// and may be left out if that slow one has a fair share of the exits.
  void choose_phases(const CoxianForm& form, const Block& block) {
    const double earliest = block.time.minCoeff(), latest = block.upper.maxCoeff();
    const auto hides_the_rest = [&](Index j) {
      return std::pow(rates_[j] * latest, 2) < accuracy_ &&
             100 * form.weights[j] > survival_.values[j];
    };
    Index fastest = 0;
    while (fastest + 1 < form.order() && rates_[fastest] * earliest * accuracy_ > 1) ++fastest;
    Index first = fastest;
    for (Index j = fastest + 1; j < form.order() && survival_.values[j] > 0; ++j) {
      const double needed = long_over + long_over_each * static_cast<double>(j - fastest);
      if (rates_[j - 1] > 2 * rates_[j] && (rates_[j - 1] - rates_[j]) * earliest > needed)
        first = j;
    }
    Index slow = first;
    while (slow < form.order() && !hides_the_rest(slow)) ++slow;
    const Index count = std::min(slow + 2, rates_.size()) - first;
    if (fastest == fastest_ && first == first_ && count == count_) return;
    fastest_ = fastest;
    first_ = first;
    count_ = count;
    const auto fast = rates_.segment(fastest, first - fastest), rest = rates_.segment(first, count);
    at_time_.set_rates(fast, rest);
    if (has_intervals_) at_upper_.set_rates(fast, rest);
  }

  [[nodiscard]] Lanes dot(const Coefficients& c, std::span<const Lanes> p) const {
    Lanes sum = Lanes::Zero();
    for (Index j = first_; const Lanes& probability : p) sum += probability * c.values[j++];
    return sum;
  }

  Lanes point_term(const Block& block) {
    p_ = at_time_.occupation(block.time, lift_);
    return dot(block.kind == Terms::Kind::event ? density_ : survival_, p_);
  }

  /// `factor` is the weight over the term.
  void add_point_gradient(Terms::Kind kind, const Lanes& factor) {
    Coefficients& c = kind == Terms::Kind::event ? density_ : survival_;
    for (Index j = 0; j < count_; ++j) {
      c.gradient[to_size(first_ + j)] += factor * p_[to_size(j)];
      adjoint_[to_size(j)] = factor * c.values[first_ + j];
    }
    at_time_.add_gradient(adjoint_.data(), &rate_gradient_[to_size(fastest_)]);
  }

  /// The difference of F early on and of S later, so that it is never one of two numbers near 1.
  Lanes interval_term(const Block& block) {
    p_ = at_time_.occupation(block.time, lift_);
    upper_p_ = at_upper_.occupation(block.upper, lift_);
    const Lanes before = dot(distribution_, p_);
    is_early_ = (before < 0.5 && lift_ == 0).cast<double>();
    return is_early_ * (dot(distribution_, upper_p_) - before) +
           (1 - is_early_) * (dot(survival_, p_) - dot(survival_, upper_p_));
  }

  void add_interval_gradient(const Lanes& factor) {
    const Lanes early = factor * is_early_, late = factor - early;
    for (Index j = 0; j < count_; ++j) {
      const Lanes rise = upper_p_[to_size(j)] - p_[to_size(j)];
      distribution_.gradient[to_size(first_ + j)] += early * rise;
      survival_.gradient[to_size(first_ + j)] -= late * rise;
    }
    for (const double sign : {1.0, -1.0}) {
      for (Index j = 0; j < count_; ++j)
        adjoint_[to_size(j)] =
            sign * (late * survival_.values[first_ + j] - early * distribution_.values[first_ + j]);
      (sign > 0 ? at_time_ : at_upper_)
          .add_gradient(adjoint_.data(), &rate_gradient_[to_size(fastest_)]);
    }
  }

  /// The chain rule from the three c to the weights and the log rates.
  void collect(const CoxianForm& form, CoxianForm& gradient) const {
    gradient.rates.resize(form.order());
    gradient.weights.resize(form.order());
    double of_survival = 0.0;
    for (Index j = 0; j < form.order(); ++j) {
      const double of_density = density_.gradient[to_size(j)].sum();
      of_survival += survival_.gradient[to_size(j)].sum();
      gradient.rates[j] = rate_gradient_[to_size(j)].sum() + of_density * density_.values[j];
      gradient.weights[j] = of_density * form.rates[j] + of_survival;
    }
    double of_distribution = 0.0;
    for (Index j = form.order(); has_intervals_ && j > 0; --j)
      gradient.weights[j - 1] += of_distribution += distribution_.gradient[to_size(j)].sum();
  }

  double accuracy_;
  std::vector<Block> blocks_;
  bool has_intervals_ = false;

  // Of the form in hand.
  Vector<> rates_;
  Coefficients density_;
  Coefficients survival_;
  Coefficients distribution_;
  std::vector<Lanes> rate_gradient_;

  // Of the block in hand, whose p are those of `count_` phases from `first_` on. The phases from
  // `fastest_` up to them are long over.
  Index fastest_ = 0;
  Index first_ = 0;
  Index count_ = 0;
  DelayedSeries at_time_;
  DelayedSeries at_upper_;
  std::span<const Lanes> p_;
  std::span<const Lanes> upper_p_;
  std::vector<Lanes> adjoint_;
  Lanes is_early_ = Lanes::Zero();  ///< 1 where an interval was read from F.
  Lanes lift_ = Lanes::Zero();
};

}  // namespace sojourn::detail
