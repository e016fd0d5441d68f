#pragma once
#include <concepts>
#include <memory>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/detail/inversion/smooth_remainder.hpp>
#include <sojourn/laws/detail/law_model.hpp>
#include <sojourn/laws/law.hpp>

namespace sojourn::detail {

template <BranchLaw L>
[[nodiscard]] typename LawModel<RealOf<L>>::Pointer erase_type(L law);

/// Asks a law for what it states, and `LawModel` for the rest.
template <BranchLaw L>
class LawHolder final : public LawModel<RealOf<L>> {
 public:
  using Real = RealOf<L>;

  explicit LawHolder(L law) : law_(std::move(law)) {}

  [[nodiscard]] const L& law() const { return law_; }

  [[nodiscard]] Real moment(int order) const override { return sojourn::moment(law_, order); }
  [[nodiscard]] Real variance() const override { return law_.variance(); }
  [[nodiscard]] Real sample(Random& random) const override { return law_.sample(random); }
  [[nodiscard]] Peakedness<Real> peakedness() const override { return sojourn::peakedness(law_); }
  [[nodiscard]] std::vector<Transform<Real>> laplace_along(
      const BromwichLine<Real>& line) const override {
    return sojourn::laplace_along(law_, line);
  }

  [[nodiscard]] Index phases() const override {
    if constexpr (has_phases)
      return law_.phases();
    else
      return 0;
  }

  [[nodiscard]] PhaseType<Real> phase_type() const override {
    if constexpr (has_phases)
      if (phases() > 0) return to_phase_type(law_);
    refuse("this law is not phase-type; only Erlang mixtures, gamma laws of whole shape, ",
           "phase-type laws and graphs of those are");
  }

  [[nodiscard]] LawValues<Real> at(const Real& t) const override {
    if constexpr (Law<L>)
      return law_.at(t);
    else
      return evaluator(1)(t);
  }

  [[nodiscard]] Evaluator<Real> evaluator(Index calls) const override {
    if constexpr (requires { law_.evaluator(); })
      return law_.evaluator();
    else
      return Law<L> ? this->one_at_a_time() : this->quickest_route(calls);
  }

  [[nodiscard]] Real restricted_mean(const Real& horizon) const override {
    return area_under_survival(law_, horizon);
  }

  [[nodiscard]] typename LawModel<Real>::Pointer after(const Real& elapsed) const override {
    if constexpr (requires { law_.after(elapsed); }) {
      return erase_type(law_.after(elapsed));
    } else if constexpr (SmoothLaw<L>) {
      if constexpr (std::same_as<L, Gamma<Real>>)
        if (phases() > 0 && phases() <= 32) return erase_type(to_mixture(law_).after(elapsed));
      return erase_type(SmoothRemainder<L>(law_, elapsed));
    } else {
      return nullptr;
    }
  }

 private:
  static constexpr bool has_phases = requires(const L& law) {
    law.phases();
    to_phase_type(law);
  };

  L law_;
};

template <BranchLaw L>
typename LawModel<RealOf<L>>::Pointer erase_type(L law) {
  return std::make_shared<const LawHolder<L>>(std::move(law));
}

}  // namespace sojourn::detail
