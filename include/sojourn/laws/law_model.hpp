#pragma once
#include <memory>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/inversion.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/phase_type.hpp>
#include <sojourn/laws/smooth_remainder.hpp>

namespace sojourn::detail {

/// A law that always ends, with its type erased. What the law itself does not state is derived
/// here, from its phase-type form or from its transform.
template <RealNumber Real>
class LawModel {
 public:
  using Pointer = std::shared_ptr<const LawModel>;

  LawModel() = default;
  LawModel(const LawModel&) = delete;
  LawModel& operator=(const LawModel&) = delete;
  virtual ~LawModel() = default;

  [[nodiscard]] virtual Real moment(int order) const = 0;
  [[nodiscard]] virtual Real variance() const = 0;
  [[nodiscard]] virtual Real sample(Random& random) const = 0;
  [[nodiscard]] virtual std::vector<Transform<Real>> laplace_along(
      const BromwichLine<Real>& line) const = 0;
  [[nodiscard]] virtual Peakedness<Real> peakedness() const = 0;

  /// The order of `phase_type()`, or 0 if there is none.
  [[nodiscard]] virtual Index phases() const = 0;
  [[nodiscard]] virtual PhaseType<Real> phase_type() const = 0;

  /// For about this many `calls`.
  [[nodiscard]] virtual Evaluator<Real> evaluator(Index calls) const = 0;
  [[nodiscard]] virtual Real restricted_mean(const Real& horizon) const = 0;
  [[nodiscard]] virtual Pointer after(const Real& elapsed) const = 0;

 protected:
  [[nodiscard]] Inversion<Real> inversion() const {
    return {[this](const BromwichLine<Real>& line) { return laplace_along(line); }, peakedness()};
  }

  /// The exact route, if there is one, where it is quicker than EULER or EULER falls short.
  [[nodiscard]] Evaluator<Real> derived_evaluator(Index calls) const {
    const Index order = phases();
    if (order == 0 || order > 200) return inversion();
    if (order * order * order <= 1500 * calls && order <= 48) return phase_type().evaluator();
    return [this, euler = inversion(), exact = Evaluator<Real>()](const Real& t) mutable {
      if (const LawValues<Real> values = euler(t); values.accurate(Real(1e-8))) return values;
      if (!exact) exact = phase_type().evaluator();
      return exact(t);
    };
  }
};

template <BranchLaw L>
[[nodiscard]] typename LawModel<RealOf<L>>::Pointer erase_type(L law);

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

  [[nodiscard]] Evaluator<Real> evaluator(Index calls) const override {
    if constexpr (Law<L>)
      return sojourn::evaluator(law_, calls);
    else
      return this->derived_evaluator(calls);
  }

  [[nodiscard]] Real restricted_mean(const Real& horizon) const override {
    if constexpr (requires { law_.restricted_mean(horizon); })
      return law_.restricted_mean(horizon);
    else
      return this->inversion().restricted_mean(horizon);
  }

  [[nodiscard]] typename LawModel<Real>::Pointer after(const Real& elapsed) const override {
    if constexpr (requires { law_.after(elapsed); }) {
      return erase_type(law_.after(elapsed));
    } else if constexpr (SmoothLaw<L>) {
      if constexpr (std::same_as<L, Gamma<Real>>)
        if (phases() > 0 && phases() <= 32) return erase_type(to_mixture(law_).after(elapsed));
      return erase_type(SmoothRemainder<L>(law_, elapsed));
    } else {
      require(phases() > 0, "time already spent cannot be taken off a law that is known only by ",
              "its transform; give the law a member after(elapsed)");
      return erase_type(phase_type().after(elapsed));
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
