#pragma once
#include <algorithm>
#include <array>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/egps/configuration.hpp>
#include <sojourn/io/model_file.hpp>

// E-GPS states as a model file. Version 2 adds the trend; states without one are written as
// version 1, which every release reads.
namespace sojourn {

inline constexpr ModelFormat states_format{.name = "sojourn.states", .version = 2};

namespace detail {

/// In the order of `egps::Status` and of `egps::Role`.
inline constexpr std::array<std::string_view, 3> status_words{"-", "+", "confusing"};
inline constexpr std::array<std::string_view, 3> role_words{"geno", "pheno", "enviro"};

template <class Enum>
  requires std::is_enum_v<Enum>
[[nodiscard]] Enum read_word(const JsonNode& node, const std::array<std::string_view, 3>& words) {
  const auto* const found = std::ranges::find(words, node.string());
  require(found != words.end(), node.place(), ": ", in_quotes(node.string()), " is not '", words[0],
          "', '", words[1], "' or '", words[2], "'");
  return static_cast<Enum>(found - words.begin());
}

[[nodiscard]] inline Json tally_json(const egps::Tally& tally) {
  return {{"negatives", tally.negatives}, {"positives", tally.positives}};
}

[[nodiscard]] inline egps::Tally read_tally(const JsonNode& node) {
  node.allow_only({"negatives", "positives"});
  return {.negatives = node["negatives"].integer(), .positives = node["positives"].integer()};
}

[[nodiscard]] inline Json state_json(const egps::State& state) {
  Json faces = Json::array();
  for (const egps::Face& face : state.faces)
    faces.push_back({{"normal", json_array(face.normal)},
                     {"offset", face.offset},
                     {"strict", face.strict},
                     {"spread", face.spread},
                     {"cost", face.cost}});
  return {{"type", status_words[static_cast<std::size_t>(state.type)]},
          {"faces", std::move(faces)},
          {"training", tally_json(state.training)},
          {"score", state.score},
          {"held_out", tally_json(state.held_out)},
          {"p_value", state.p_value},
          {"certified", state.certified}};
}

[[nodiscard]] inline egps::State read_state(const JsonNode& node) {
  node.allow_only({"type", "faces", "training", "score", "held_out", "p_value", "certified"});
  egps::Polytope faces;
  for (const JsonNode& face : node["faces"].items()) {
    face.allow_only({"normal", "offset", "strict", "spread", "cost"});
    faces.push_back({.normal = face["normal"].vector(),
                     .offset = face["offset"].number(),
                     .strict = face["strict"].boolean(),
                     .spread = face["spread"].number(),
                     .cost = face["cost"].number()});
  }
  return {.type = read_word<egps::Status>(node["type"], status_words),
          .faces = std::move(faces),
          .training = read_tally(node["training"]),
          .score = node["score"].extended_number(),
          .held_out = read_tally(node["held_out"]),
          .p_value = node["p_value"].extended_number(),
          .certified = node["certified"].boolean()};
}

[[nodiscard]] inline egps::Measure read_measure(const JsonNode& node) {
  node.allow_only({"name", "role", "scale", "category", "categories"});
  egps::Measure measure{.name = node["name"].string(),
                        .role = read_word<egps::Role>(node["role"], role_words)};
  if (const auto category = node.find("category")) {
    measure.category = category->string();
    measure.categories = node["categories"].strings();
  }
  return measure;
}

[[nodiscard]] inline Json trend_json(const egps::Trend& trend) {
  return {{"slopes", json_array(trend.slopes)},
          {"intercept", trend.intercept},
          {"weight", trend.weight}};
}

[[nodiscard]] inline egps::Trend read_trend(const JsonNode& node) {
  node.allow_only({"slopes", "intercept", "weight"});
  egps::Trend trend{.slopes = node["slopes"].vector(),
                    .intercept = node["intercept"].number(),
                    .weight = node["weight"].number()};
  require(!trend.empty(), node.place(), ": there are no slopes");
  return trend;
}

}  // namespace detail

/// The text of a model file, from which `read_states` gives the same states exactly.
[[nodiscard]] inline std::string states_text(const egps::Configuration& configuration) {
  Json measures = Json::array();
  for (Index j = 0; const egps::Measure& measure : configuration.measures()) {
    measures.push_back({{"name", measure.name},
                        {"role", detail::role_words[static_cast<std::size_t>(measure.role)]},
                        {"scale", configuration.scales()[j++]}});
    if (measure.category.empty()) continue;
    measures.back()["category"] = measure.category;
    measures.back()["categories"] = measure.categories;
  }
  Json states = Json::array();
  for (const egps::State& state : configuration.states())
    states.push_back(detail::state_json(state));
  Json body{{"measures", std::move(measures)}, {"states", std::move(states)}};
  if (configuration.trend().empty())
    return model_text({.name = states_format.name, .version = 1}, std::move(body));
  body["trend"] = detail::trend_json(configuration.trend());
  return model_text(states_format, std::move(body));
}

[[nodiscard]] inline egps::Configuration read_states(const ModelFile& file) {
  const JsonNode root = file.root();
  root.allow_only({"format", "version", "measures", "states", "trend"});
  require(file.version() > 1 || !root.find("trend"), root.place(), ": version 1 has no trend");
  const egps::Trend trend = file.version() > 1 ? detail::read_trend(root["trend"]) : egps::Trend{};
  const std::vector<JsonNode> nodes = root["measures"].items();
  std::vector<egps::Measure> measures;
  Vector<> scales(std::ssize(nodes));
  for (const JsonNode& node : nodes) {
    scales[std::ssize(measures)] = node["scale"].number();
    measures.push_back(detail::read_measure(node));
  }
  std::vector<egps::State> states;
  for (const JsonNode& node : root["states"].items()) states.push_back(detail::read_state(node));
  return root.build([&] { return egps::Configuration(measures, states, scales, trend); });
}

[[nodiscard]] inline egps::Configuration read_states(const std::filesystem::path& path) {
  return read_states(read_model_file(path, states_format));
}

}  // namespace sojourn
