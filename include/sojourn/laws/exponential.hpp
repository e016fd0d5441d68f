#pragma once
#include <array>
#include <cmath>
#include <string_view>
#include <type_traits>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/gamma.hpp>
#include <sojourn/laws/law.hpp>
#include <sojourn/laws/law_family.hpp>

namespace sojourn {

/// The law of constant hazard, with survival exp(-rate t): the gamma law of shape 1.
template <RealNumber Real = double>
class Exponential : public Gamma<Real> {
 public:
  explicit Exponential(const std::type_identity_t<Real>& rate) : Gamma<Real>(1, checked(rate)) {}

  /// It has no memory.
  [[nodiscard]] Exponential after(const Real& /*elapsed*/) const { return *this; }

 private:
  [[nodiscard]] static Real checked(const Real& rate) {
    detail::require_positive(rate, "an exponential law's rate");
    return rate;
  }
};

template <class Rate>
  requires std::is_arithmetic_v<Rate> || RealNumber<Rate>
Exponential(Rate) -> Exponential<detail::Promoted<Rate>>;

/// theta = (log rate).
struct ExponentialFamily {
  using Law = Exponential<>;
  static constexpr std::string_view name = "exponential", title = "exponential";
  static constexpr std::array parameters{FamilyParameter{"rate"}};

  [[nodiscard]] static Vector<> values(const Law& law) { return Vector<>::Constant(1, law.rate()); }
  [[nodiscard]] static Law law(const Vector<>& theta, double unit) {
    return Law(std::exp(theta[0]) / unit);
  }
  [[nodiscard]] static Vector<> start(const LogMoments& data) {
    return Vector<>::Constant(1, -data.log_weibull_scale());
  }
  [[nodiscard]] static std::vector<NestedFamily> nested() { return {}; }

  [[nodiscard]] static Hazards hazards(const Vector<>& theta, const HazardTimes& times) {
    Hazards at(times.size(), 1);
    at.log_hazard.setConstant(theta[0]);
    at.cumulative = std::exp(theta[0]) * times.values();
    at.log_hazard_gradient.setOnes();
    at.cumulative_gradient = at.cumulative;
    return at;
  }
};

}  // namespace sojourn
