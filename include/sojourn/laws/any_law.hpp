#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/laws/detail/law_checks.hpp>
#include <sojourn/laws/detail/law_holder.hpp>
#include <sojourn/laws/erlang_mixture.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/phase_type.hpp>

namespace sojourn {

/// Any law as one type, with the whole vocabulary: a chance of ever ending, times a law that does.
/// Copies are cheap, and safe to share between threads.
template <RealNumber Real = double>
class AnyLaw {
 public:
  /// The law that never ends.
  AnyLaw() : AnyLaw(0, 1, detail::erase_type(ErlangMixture<Real>({Real(1)}, {1}, {Real(1)}))) {}

  /// Refuses a law of your own whose mean or variance contradicts its transform.
  template <class L>
    requires(!std::same_as<L, AnyLaw>) && BranchLaw<L> && std::same_as<RealOf<L>, Real>
  AnyLaw(L law) : reach_(sojourn::reach(law)), never_(sojourn::never(law)) {
    if constexpr (requires { law.reach(); }) {
      static_assert(
          requires { law.given_arrival(); },
          "a law with a member `reach()` needs a member `given_arrival() const` too");
      hold(law.given_arrival());
    } else {
      hold(std::move(law));
    }
  }

  /// Does not compile, and names the member that is missing.
  template <detail::IncompleteLaw L>
  AnyLaw(const L& /*law*/) {
    detail::name_missing_members<L>();
  }

  /// The law that was put in, if it has this type, and otherwise null. It is the law given arrival.
  template <BranchLaw L>
  [[nodiscard]] const L* target() const {
    const auto* holder = dynamic_cast<const detail::LawHolder<L>*>(model_.get());
    return holder != nullptr && reach_ > 0 ? &holder->law() : nullptr;
  }

  [[nodiscard]] const Real& reach() const { return reach_; }
  [[nodiscard]] const Real& never() const { return never_; }
  [[nodiscard]] AnyLaw given_arrival() const {
    require(reach_ > 0, "the target is never reached, so there is no law given arrival");
    return {1, 0, model_};
  }

  /// The law that is this one with the given chance, and otherwise never ends.
  [[nodiscard]] AnyLaw with_chance(const Real& chance) const {
    require(chance >= 0 && chance <= 1, "a probability must be from 0 to 1, not ", chance);
    return {chance * reach_, 1 - chance + chance * never_, model_};
  }

  [[nodiscard]] LawValues<Real> at(const Real& t) const {
    return detail::with_reach(model_->at(t), reach_, never_);
  }
  [[nodiscard]] Evaluator<Real> evaluator(Index calls) const {
    return [given = model_->evaluator(calls), reach = reach_, never = never_](const Real& t) {
      return detail::with_reach(given(t), reach, never);
    };
  }

  [[nodiscard]] Real mean() const { return moment(1); }
  [[nodiscard]] Real variance() const { return reach_ < 1 ? endless() : model_->variance(); }
  [[nodiscard]] Real moment(int order) const {
    return reach_ < 1 ? endless() : model_->moment(order);
  }
  [[nodiscard]] Real restricted_mean(const Real& horizon) const {
    return never_ * horizon + reach_ * model_->restricted_mean(horizon);
  }

  [[nodiscard]] Real sample(Random& random) const {
    return reach_ == 1 || random.uniform() < reach_ ? model_->sample(random) : endless();
  }

  [[nodiscard]] std::vector<Transform<Real>> laplace_along(const BromwichLine<Real>& line) const {
    if (reach_ == 0) return std::vector<Transform<Real>>(to_size(line.count), {Real(0), Real(1)});
    return detail::with_reach(model_->laplace_along(line), reach_, never_);
  }

  [[nodiscard]] Peakedness<Real> peakedness() const { return model_->peakedness(); }

  /// The order of the law given arrival as a phase-type law; 0 if it is not one.
  [[nodiscard]] Index phases() const { return model_->phases(); }
  [[nodiscard]] PhaseType<Real> phase_type() const {
    require(reach_ == 1, "a phase-type law always ends, but this one only does with chance ",
            reach_, "; convert given_arrival(law)");
    return model_->phase_type();
  }

  /// A long wait also makes it likelier that the end will never come.
  [[nodiscard]] AnyLaw after(const Real& elapsed) const {
    if (reach_ == 1) return {1, 0, model_after(elapsed)};
    const Real waiting = at(elapsed).pending;
    if (waiting == 0) return {};
    const Real survival = never_ + waiting;
    return {std::min<Real>(waiting / survival, 1 - detail::epsilon<Real>() / 2), never_ / survival,
            model_after(elapsed)};
  }

 private:
  AnyLaw(Real reach, Real never, typename detail::LawModel<Real>::Pointer model)
      : reach_(std::move(reach)), never_(std::move(never)), model_(std::move(model)) {}

  template <BranchLaw L>
  void hold(L law) {
    if constexpr (HasLaplace<L>) detail::check_moments_against_transform(law);
    model_ = detail::erase_type(std::move(law));
  }

  [[nodiscard]] typename detail::LawModel<Real>::Pointer model_after(const Real& elapsed) const {
    if (auto rest = model_->after(elapsed)) return rest;
    require(phases() > 0, "time already spent cannot be taken off a law that is known only by ",
            "its transform; give the law a member after(elapsed)");
    return detail::erase_type(model_->phase_type().after(elapsed));
  }

  [[nodiscard]] static Real endless() { return detail::endless<Real>(); }

  Real reach_ = 0;
  Real never_ = 1;
  typename detail::LawModel<Real>::Pointer model_;
};

template <BranchLaw L>
AnyLaw(L) -> AnyLaw<RealOf<L>>;

/// For a law that always ends, and is made of Erlang and phase-type laws.
template <RealNumber Real>
[[nodiscard]] PhaseType<Real> to_phase_type(const AnyLaw<Real>& law) {
  return law.phase_type();
}

/// The law of T - elapsed given T > elapsed; with no time elapsed, that of T.
template <BranchLaw L>
[[nodiscard]] AnyLaw<RealOf<L>> remaining_time(const L& law, const RealOf<L>& elapsed) {
  detail::require_elapsed(elapsed);
  const AnyLaw<RealOf<L>>& any = law;
  return elapsed == 0 ? any : any.after(elapsed);
}

namespace detail {

/// Shows no more of a law than its transform and moments.
template <RealNumber Real>
struct TransformOnly {
  [[nodiscard]] Real mean() const { return law.mean(); }
  [[nodiscard]] Real variance() const { return law.variance(); }
  [[nodiscard]] Real moment(int order) const { return law.moment(order); }
  [[nodiscard]] Real sample(Random& random) const { return law.sample(random); }
  [[nodiscard]] Peakedness<Real> peakedness() const { return law.peakedness(); }
  [[nodiscard]] std::vector<Transform<Real>> laplace_along(const BromwichLine<Real>& line) const {
    return law.laplace_along(line);
  }

  AnyLaw<Real> law;
};

}  // namespace detail

/// The same law, with every value found by EULER, and none from a formula or its phase-type form.
template <BranchLaw L>
[[nodiscard]] AnyLaw<RealOf<L>> by_euler(const L& law) {
  using Real = RealOf<L>;
  if (reach(law) == 0) return {};
  return AnyLaw<Real>(detail::TransformOnly<Real>{given_arrival(law)}).with_chance(reach(law));
}

}  // namespace sojourn
