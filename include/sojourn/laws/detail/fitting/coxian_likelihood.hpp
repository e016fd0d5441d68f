#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/fitting/coxian_phases.hpp>
#include <sojourn/laws/detail/fitting/term_pack.hpp>
#include <sojourn/laws/likelihood.hpp>

namespace sojourn::detail {

/// The canonical form of an acyclic phase-type law (Cumani, 1982): the phases are passed in order,
/// at rates that never rise, and the wait ends after phase j with probability weights[j].
struct CoxianForm {
  Vector<> rates{};
  Vector<> weights{};

  [[nodiscard]] Index order() const { return rates.size(); }
};

/// A likelihood's terms for Coxian laws, and their gradient.
class CoxianLikelihood {
 public:
  explicit CoxianLikelihood(const Likelihood& likelihood) {
    for (const Terms& terms : likelihood.terms) {
      if (terms.kind == Terms::Kind::start) continue;
      has_intervals_ = has_intervals_ || terms.kind == Terms::Kind::interval;
      for (std::size_t first = 0; first < terms.time.size(); first += Pack::size)
        blocks_.push_back(pack_of(terms, first));
    }
  }

  /// The log-likelihood, or minus infinity if a term is out of range. Any `gradient` receives its
  /// derivatives in the logarithms of the rates and in the weights, taken as free.
  double operator()(const CoxianForm& form, CoxianForm* gradient = nullptr) {
    prepare(form);
    Pack sum = 0.0;
    for (const TermPack& block : blocks_) {
      const bool interval = block.kind == Terms::Kind::interval;
      lift_ = (form.rates[form.order() - 1] * block.time - 200).max(0.0);
      const Pack chance = interval ? interval_chance(block) : point_chance(block);
      if (!(chance.least() > 1e-250 && chance.sum() < 1e250)) return -infinity;
      sum += block.weight * (bounded_log(chance) - lift_);
      if (gradient == nullptr) continue;
      interval ? add_interval_slopes(block.weight / chance)
               : add_point_slopes(block.kind, block.weight / chance);
    }
    if (gradient != nullptr) gather(form, *gradient);
    return sum.sum();
  }

 private:
  /// f, S and F are each the sum over phases of a `value` times the occupation.
  struct Readout {
    Vector<> value{};
    std::vector<Pack> slope{};  ///< Of the log-likelihood, in that value.
  };

  void prepare(const CoxianForm& form) {
    // One more phase, never left, gives a small F without taking S from 1.
    const Index order = form.order();
    const Index phases = order + (has_intervals_ ? 1 : 0);
    rates_.setZero(phases);
    rates_.head(order) = form.rates;
    at_time_.set_rates(rates_);
    if (has_intervals_) at_upper_.set_rates(rates_);
    for (Readout* readout : {&density_, &survival_, &distribution_}) {
      readout->value.setZero(phases);
      readout->slope.assign(to_size(phases), 0.0);
    }
    double later = 0.0;
    for (Index j = order - 1; j >= 0; --j) {
      density_.value[j] = form.weights[j] * form.rates[j];
      survival_.value[j] = later += form.weights[j];
    }
    for (Index j = 1; j < phases; ++j)
      distribution_.value[j] = distribution_.value[j - 1] + form.weights[j - 1];
    rate_slopes_.assign(to_size(phases), 0.0);
    adjoint_.resize(to_size(phases));
  }

  static Pack read(const Readout& readout, std::span<const Pack> occupation) {
    Pack sum = 0.0;
    for (Index j = 0; const Pack& chance : occupation) sum += readout.value[j++] * chance;
    return sum;
  }

  Pack point_chance(const TermPack& block) {
    occupation_ = at_time_.occupation(block.time, lift_);
    return read(block.kind == Terms::Kind::event ? density_ : survival_, occupation_);
  }

  void add_point_slopes(Terms::Kind kind, const Pack& scale) {
    Readout& readout = kind == Terms::Kind::event ? density_ : survival_;
    for (std::size_t j = 0; j < adjoint_.size(); ++j) {
      readout.slope[j] += scale * occupation_[j];
      adjoint_[j] = scale * readout.value[to_index(j)];
    }
    at_time_.add_slopes(adjoint_, rate_slopes_);
  }

  /// The difference of F early on and of S later, so that it is never one of two numbers near 1.
  Pack interval_chance(const TermPack& block) {
    occupation_ = at_time_.occupation(block.time, lift_);
    upper_occupation_ = at_upper_.occupation(block.upper, lift_);
    const Pack before = read(distribution_, occupation_);
    for (Index lane = 0; lane < Pack::size; ++lane)
      early_(lane) = before(lane) < 0.5 && lift_(lane) == 0 ? 1 : 0;
    return early_ * (read(distribution_, upper_occupation_) - before) +
           (1 - early_) * (read(survival_, occupation_) - read(survival_, upper_occupation_));
  }

  void add_interval_slopes(const Pack& scale) {
    const Pack early = scale * early_;
    const Pack late = scale - early;
    for (std::size_t j = 0; j < adjoint_.size(); ++j) {
      distribution_.slope[j] += early * (upper_occupation_[j] - occupation_[j]);
      survival_.slope[j] += late * (occupation_[j] - upper_occupation_[j]);
    }
    for (const double sign : {1.0, -1.0}) {
      for (Index j = 0; Pack & adjoint : adjoint_) {
        adjoint = sign * (late * survival_.value[j] - early * distribution_.value[j]);
        ++j;
      }
      (sign > 0 ? at_time_ : at_upper_).add_slopes(adjoint_, rate_slopes_);
    }
  }

  void gather(const CoxianForm& form, CoxianForm& gradient) const {
    gradient.rates.resize(form.order());
    gradient.weights.resize(form.order());
    double of_survival = 0.0;
    for (Index j = 0; j < form.order(); ++j) {
      const double of_density = density_.slope[to_size(j)].sum();
      of_survival += survival_.slope[to_size(j)].sum();
      gradient.rates[j] = rate_slopes_[to_size(j)].sum() + of_density * density_.value[j];
      gradient.weights[j] = of_density * form.rates[j] + of_survival;
    }
    double of_distribution = 0.0;
    for (Index j = form.order(); has_intervals_ && j > 0; --j)
      gradient.weights[j - 1] += of_distribution += distribution_.slope[to_size(j)].sum();
  }

  Pack early_ = 0.0;  ///< 1 where the last intervals were read from F.
  Pack lift_ = 0.0;
  SeriesOfPhases at_time_;
  SeriesOfPhases at_upper_;
  std::vector<TermPack> blocks_;
  bool has_intervals_ = false;
  Vector<> rates_;
  std::span<const Pack> occupation_;
  std::span<const Pack> upper_occupation_;
  Readout density_;
  Readout survival_;
  Readout distribution_;
  std::vector<Pack> rate_slopes_;
  std::vector<Pack> adjoint_;
};

}  // namespace sojourn::detail
