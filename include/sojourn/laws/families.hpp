#pragma once
#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/exponential.hpp>
#include <sojourn/laws/gamma.hpp>
#include <sojourn/laws/generalised_gamma.hpp>
#include <sojourn/laws/gompertz.hpp>
#include <sojourn/laws/law_family.hpp>
#include <sojourn/laws/log_logistic.hpp>
#include <sojourn/laws/lognormal.hpp>
#include <sojourn/laws/weibull.hpp>

namespace sojourn {

/// A `FamilyDescription` as a value, for a family that is chosen at run time.
class LawFamily {
 public:
  template <FamilyDescription F>
  LawFamily(F /*description*/)
      : name_(F::name),
        title_(F::title),
        parameters_(F::parameters),
        nested_(F::nested()),
        start_(F::start),
        hazards_(F::hazards),
        law_([](const Vector<>& theta, double unit) -> AnyLaw<> { return F::law(theta, unit); }),
        with_values_([](const Vector<>& values) -> AnyLaw<> { return construct<F>(values); }),
        values_of_(read_values<F>) {}

  [[nodiscard]] std::string_view name() const { return name_; }    ///< Such as "log_logistic".
  [[nodiscard]] std::string_view title() const { return title_; }  ///< Such as "log-logistic".
  [[nodiscard]] std::span<const FamilyParameter> parameters() const { return parameters_; }
  [[nodiscard]] Index size() const { return std::ssize(parameters_); }
  [[nodiscard]] const std::vector<NestedFamily>& nested() const { return nested_; }

  /// The theta of a law with about these moments.
  [[nodiscard]] Vector<> start(const LogMoments& data) const { return start_(data); }

  [[nodiscard]] Hazards hazards(const Vector<>& theta, const HazardTimes& times) const {
    return hazards_(checked(theta), times);
  }

  /// The law of T, when theta describes T / unit.
  [[nodiscard]] AnyLaw<> law(const Vector<>& theta, double unit = 1.0) const {
    return law_(checked(theta), unit);
  }

  /// The law with these values of `parameters()`.
  [[nodiscard]] AnyLaw<> with_values(const Vector<>& values) const {
    return with_values_(checked(values));
  }

  /// The values of `parameters()`, if the law is of this family.
  [[nodiscard]] std::optional<Vector<>> values_of(const AnyLaw<>& law) const {
    return values_of_(law);
  }

 private:
  [[nodiscard]] Vector<> checked(Vector<> values) const {
    require(values.size() == size(), "the ", title_, " family has ", size(), " parameters, not ",
            values.size());
    return values;
  }

  template <FamilyDescription F>
  [[nodiscard]] static typename F::Law construct(const Vector<>& values) {
    return [&]<Index... i>(std::integer_sequence<Index, i...>) {
      return typename F::Law(values[i]...);
    }(std::make_integer_sequence<Index, std::ssize(F::parameters)>());
  }

  /// A law whose chance of ending has been changed has left its family.
  template <FamilyDescription F>
  [[nodiscard]] static std::optional<Vector<>> read_values(const AnyLaw<>& law) {
    const auto* held = law.target<typename F::Law>();
    if (held == nullptr || reach(construct<F>(F::values(*held))) != reach(law)) return {};
    return F::values(*held);
  }

  std::string_view name_;
  std::string_view title_;
  std::span<const FamilyParameter> parameters_;
  std::vector<NestedFamily> nested_;
  Vector<> (*start_)(const LogMoments&);
  Hazards (*hazards_)(const Vector<>&, const HazardTimes&);
  AnyLaw<> (*law_)(const Vector<>&, double);
  AnyLaw<> (*with_values_)(const Vector<>&);
  std::optional<Vector<>> (*values_of_)(const AnyLaw<>&);
};

/// The parametric families that fits, files, figures and the command line know.
[[nodiscard]] inline const std::vector<LawFamily>& law_families() {
  static const std::vector<LawFamily> families{
      ExponentialFamily(),       //
      GammaFamily(),             //
      WeibullFamily(),           //
      LognormalFamily(),         //
      LogLogisticFamily(),       //
      GompertzFamily(),          //
      GeneralisedGammaFamily(),  //
  };
  return families;
}

/// Null if no family has this name, in which a hyphen may stand for an underscore.
[[nodiscard]] inline const LawFamily* find_law_family(std::string_view name) {
  std::string key(name);
  std::ranges::replace(key, '-', '_');
  const auto found = std::ranges::find(law_families(), key, &LawFamily::name);
  return found == law_families().end() ? nullptr : &*found;
}

/// Their names, each in quotes, as a message lists them.
[[nodiscard]] inline std::string law_family_names() {
  std::string names;
  for (const LawFamily& family : law_families())
    names += text(names.empty() ? "'" : ", '", family.name(), "'");
  return names;
}

[[nodiscard]] inline const LawFamily& law_family(std::string_view name) {
  const LawFamily* family = find_law_family(name);
  if (family == nullptr)
    refuse("there is no parametric family '", name, "'; the choices are ", law_family_names());
  return *family;
}

/// A law as one of the list's.
struct FamilyMember {
  const LawFamily* family;
  Vector<> values;  ///< Of the family's `parameters()`.
};

/// Nothing for a mixture, a phase-type law or any other that is not in the list.
[[nodiscard]] inline std::optional<FamilyMember> family_of(const AnyLaw<>& law) {
  for (const LawFamily& family : law_families())
    if (auto values = family.values_of(law)) return FamilyMember{&family, *std::move(values)};
  return {};
}

}  // namespace sojourn
