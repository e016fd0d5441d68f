#pragma once
#include <algorithm>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/io/json.hpp>
#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/erlang_mixture.hpp>
#include <sojourn/laws/families.hpp>
#include <sojourn/laws/phase_type.hpp>
#include <sojourn/laws/tabulated.hpp>

// A law as a JSON object: its "family", and its parameters by name.
namespace sojourn {

[[nodiscard]] inline Json law_json(const ErlangMixture<>& law) {
  return {{"family", "erlang_mixture"},
          {"weights", law.weights()},
          {"shapes", law.shapes()},
          {"rates", law.rates()}};
}

/// The exit rates are written only if the generator's row sums would not give them back exactly.
[[nodiscard]] inline Json law_json(const PhaseType<>& law) {
  Json json{{"family", "phase_type"},
            {"alpha", json_array(law.alpha())},
            {"generator", json_array(law.generator())}};
  if (law.exit_rates() != detail::exit_rates_of(law.generator()))
    json["exit_rates"] = json_array(law.exit_rates());
  return json;
}

[[nodiscard]] inline Json law_json(const TabulatedLaw& law) {
  return {{"family", "tabulated"},
          {"edges", json_array(law.edges())},
          {"masses", json_array(law.masses())}};
}

/// Refuses a law that no file can hold: one of your own, or one whose chance of ending was changed.
[[nodiscard]] inline Json law_json(const AnyLaw<>& law) {
  if (const auto member = family_of(law)) {
    Json json{{"family", member->family->name()}};
    for (Index j = 0; const FamilyParameter& parameter : member->family->parameters())
      json[std::string(parameter.name)] = member->values[j++];
    return json;
  }
  require(reach(law) == 1, "only a law that always ends can be saved; this one does with chance ",
          reach(law));
  if (const auto* held = law.target<ErlangMixture<>>()) return law_json(*held);
  if (const auto* held = law.target<PhaseType<>>()) return law_json(*held);
  if (const auto* held = law.target<TabulatedLaw>()) return law_json(*held);
  refuse("only Erlang mixtures, phase-type and tabulated laws, and laws of the families ",
         law_family_names(), " can be saved");
}

namespace detail {

[[nodiscard]] inline ErlangMixture<> read_erlang_mixture(const JsonNode& node) {
  node.allow_only({"family", "weights", "shapes", "rates"});
  const Vector<> weights = node["weights"].vector();
  std::vector<int> shapes;
  for (const JsonNode& shape : node["shapes"].items()) shapes.push_back(shape.integer());
  const Vector<> rates = node["rates"].vector();
  return {{weights.data(), weights.data() + weights.size()},
          shapes,
          {rates.data(), rates.data() + rates.size()}};
}

[[nodiscard]] inline PhaseType<> read_phase_type(const JsonNode& node) {
  node.allow_only({"family", "alpha", "generator", "exit_rates"});
  const Vector<> alpha = node["alpha"].vector();
  const Matrix<> generator = node["generator"].matrix();
  if (const auto exits = node.find("exit_rates")) return {alpha, generator, exits->vector()};
  return {alpha, generator};
}

[[nodiscard]] inline AnyLaw<> read_parametric_law(const JsonNode& node, const LawFamily& family) {
  const auto parameters = family.parameters();
  for (const auto& item : node.json().items())
    require(item.key() == "family" ||
                std::ranges::contains(parameters, item.key(), &FamilyParameter::name),
            in_quotes(item.key()), " has no meaning here");
  Vector<> values(family.size());
  for (Index j = 0; const FamilyParameter& parameter : parameters)
    values[j++] = node[std::string(parameter.name)].number();
  return family.with_values(values);
}

}  // namespace detail

/// A refusal names the place in the file.
[[nodiscard]] inline AnyLaw<> read_law(const JsonNode& node) {
  return node.build([&]() -> AnyLaw<> {
    const std::string family = node["family"].string();
    if (family == "erlang_mixture") return detail::read_erlang_mixture(node);
    if (family == "phase_type") return detail::read_phase_type(node);
    if (family == "tabulated") {
      node.allow_only({"family", "edges", "masses"});
      return TabulatedLaw(node["edges"].vector(), node["masses"].vector());
    }
    if (const LawFamily* listed = find_law_family(family))
      return detail::read_parametric_law(node, *listed);
    refuse("there is no family ", in_quotes(family), "; the choices are 'erlang_mixture', ",
           "'phase_type', 'tabulated', ", law_family_names());
  });
}

}  // namespace sojourn
