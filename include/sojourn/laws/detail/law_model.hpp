#pragma once
#include <memory>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/laws/detail/inversion/inversion.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/phase_type.hpp>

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

  [[nodiscard]] virtual LawValues<Real> at(const Real& t) const = 0;
  /// For about this many `calls`.
  [[nodiscard]] virtual Evaluator<Real> evaluator(Index calls) const = 0;
  [[nodiscard]] virtual Real restricted_mean(const Real& horizon) const = 0;

  /// Null unless the law states it or is a `SmoothLaw`.
  [[nodiscard]] virtual Pointer after(const Real& elapsed) const = 0;

 protected:
  [[nodiscard]] Evaluator<Real> one_at_a_time() const {
    return [this](const Real& t) { return at(t); };
  }

  /// EULER, or the exact route where there is one and it is quicker or EULER falls short.
  [[nodiscard]] Evaluator<Real> quickest_route(Index calls) const {
    const Index order = phases();
    if (order > 0 && order <= 64 && order * order <= 60 * calls) return phase_type().evaluator();
    const auto transform = [this](const BromwichLine<Real>& line) { return laplace_along(line); };
    return [this, affordable = order > 0 && order <= 200,
            euler = Inversion<Real>(transform, peakedness()),
            exact = Evaluator<Real>()](const Real& t) mutable {
      LawValues<Real> values = euler(t);
      if (!affordable || values.accurate(Real(1e-8))) return values;
      if (!exact) exact = phase_type().evaluator();
      return exact(t);
    };
  }
};

}  // namespace sojourn::detail
