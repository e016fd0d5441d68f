#pragma once
#include <utility>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/erlang_mixture.hpp>
#include <sojourn/laws/phase_type.hpp>

namespace sojourn::detail {

/// The canonical form of an acyclic phase-type law (Cumani, 1982): the phases are passed in order,
/// at rates that never rise, and the wait ends after phase j with probability weights[j].
struct CoxianForm {
  Vector<> rates{};
  Vector<> weights{};

  [[nodiscard]] Index order() const { return rates.size(); }
};

/// The same law with one more phase. An exponential wait of rate r is one of any faster rate m,
/// followed with probability 1 - r / m by another of rate r.
[[nodiscard]] inline CoxianForm with_phase(const CoxianForm& form, double rate) {
  const Index order = form.order(), faster = (form.rates.array() > rate).count();
  const Vector<> ending_now = (form.rates / rate).cwiseMin(1.0).cwiseProduct(form.weights);
  CoxianForm longer{Vector<>(order + 1), Vector<>(order + 1)};
  longer.rates << form.rates.head(faster), rate, form.rates.tail(order - faster);
  longer.weights << ending_now, 0.0;
  longer.weights.tail(order) += form.weights - ending_now;
  return longer;
}

/// The same law as a mixture. Each component is given the phases of all the others.
[[nodiscard]] inline CoxianForm coxian_form(const ErlangMixture<>& mixture) {
  const auto& components = mixture.components();
  CoxianForm sum;
  for (const auto& own : components) {
    const Index shape = own.law.phases();
    CoxianForm form{Vector<>::Constant(shape, own.law.rate()),
                    own.weight * Vector<>::Unit(shape, shape - 1)};
    for (const auto& other : components)
      for (Index j = 0; &other != &own && j < other.law.phases(); ++j)
        form = with_phase(form, other.law.rate());
    if (sum.order() > 0) form.weights += sum.weights;
    sum = std::move(form);
  }
  return sum;
}

/// The form as a law in the user's unit of time.
[[nodiscard]] inline PhaseType<> coxian_law(const CoxianForm& form, double unit) {
  const Index order = form.order();
  const Vector<> rates = form.rates / unit;
  Matrix<> generator = (-rates).asDiagonal();
  Vector<> exit_rates = rates;
  double onward = 0.0;  // the probability of going past phase j
  for (Index j = order - 1; j >= 0; onward += form.weights[j--]) {
    if (onward == 0) continue;
    generator(j, j + 1) = rates[j] * (onward / (onward + form.weights[j]));
    exit_rates[j] = rates[j] * (form.weights[j] / (onward + form.weights[j]));
  }
  return {Vector<>::Unit(order, 0), std::move(generator), std::move(exit_rates)};
}

}  // namespace sojourn::detail
