#pragma once
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/io/json.hpp>
#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/erlang_mixture.hpp>
#include <sojourn/laws/gamma.hpp>
#include <sojourn/laws/lognormal.hpp>
#include <sojourn/laws/phase_type.hpp>
#include <sojourn/laws/weibull.hpp>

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

[[nodiscard]] inline Json law_json(const Gamma<>& law) {
  return {{"family", "gamma"}, {"shape", law.shape()}, {"rate", law.rate()}};
}

[[nodiscard]] inline Json law_json(const Weibull<>& law) {
  return {{"family", "weibull"}, {"shape", law.shape()}, {"scale", law.scale()}};
}

[[nodiscard]] inline Json law_json(const Lognormal<>& law) {
  return {{"family", "lognormal"}, {"mu", law.mu()}, {"sigma", law.sigma()}};
}

/// Refuses a law that is of none of the five families, or that might never end.
template <class = WhenCalled>
[[nodiscard]] Json law_json(const AnyLaw<>& law) {
  require(reach(law) == 1, "only a law that always ends can be saved; this one does with chance ",
          reach(law));
  if (const auto* held = law.target<ErlangMixture<>>()) return law_json(*held);
  if (const auto* held = law.target<PhaseType<>>()) return law_json(*held);
  if (const auto* held = law.target<Gamma<>>()) return law_json(*held);
  if (const auto* held = law.target<Weibull<>>()) return law_json(*held);
  if (const auto* held = law.target<Lognormal<>>()) return law_json(*held);
  refuse("only Erlang mixtures and phase-type, gamma, Weibull and lognormal laws can be saved");
}

namespace detail {

template <class = WhenCalled>
[[nodiscard]] ErlangMixture<> read_erlang_mixture(const JsonNode& node) {
  node.allow_only({"family", "weights", "shapes", "rates"});
  const Vector<> weights = node["weights"].vector();
  std::vector<int> shapes;
  for (const JsonNode& shape : node["shapes"].items()) shapes.push_back(shape.integer());
  const Vector<> rates = node["rates"].vector();
  return {{weights.data(), weights.data() + weights.size()},
          shapes,
          {rates.data(), rates.data() + rates.size()}};
}

template <class = WhenCalled>
[[nodiscard]] PhaseType<> read_phase_type(const JsonNode& node) {
  node.allow_only({"family", "alpha", "generator", "exit_rates"});
  const Vector<> alpha = node["alpha"].vector();
  const Matrix<> generator = node["generator"].matrix();
  if (const auto exits = node.find("exit_rates")) return {alpha, generator, exits->vector()};
  return {alpha, generator};
}

template <Law L>
[[nodiscard]] L read_two_parameters(const JsonNode& node, const char* first, const char* second) {
  node.allow_only({"family", first, second});
  return {node[first].number(), node[second].number()};
}

}  // namespace detail

/// A refusal names the place in the file.
template <class = WhenCalled>
[[nodiscard]] AnyLaw<> read_law(const JsonNode& node) {
  return node.build([&]() -> AnyLaw<> {
    const std::string family = node["family"].string();
    if (family == "erlang_mixture") return detail::read_erlang_mixture(node);
    if (family == "phase_type") return detail::read_phase_type(node);
    if (family == "gamma") return detail::read_two_parameters<Gamma<>>(node, "shape", "rate");
    if (family == "weibull") return detail::read_two_parameters<Weibull<>>(node, "shape", "scale");
    if (family == "lognormal") return detail::read_two_parameters<Lognormal<>>(node, "mu", "sigma");
    refuse("there is no family ", in_quotes(family), "; the choices are 'erlang_mixture', ",
           "'phase_type', 'gamma', 'weibull' and 'lognormal'");
  });
}

}  // namespace sojourn
