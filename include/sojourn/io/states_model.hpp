#pragma once
#include <cmath>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/egps/configuration.hpp>
#include <sojourn/io/detail/biomarker_model.hpp>
#include <sojourn/io/model_file.hpp>

// E-GPS states as a model file. Version 2 adds the trend, version 3 the measures' ranges and
// correlations, version 4 log scales, exact faces and a risk for every row, version 5 the
// effects of blanks, version 6 the trend's bends and a wide table's factors, and version 7 heaps.
// States are written in the earliest version that holds them.
namespace sojourn {

inline constexpr ModelFormat states_format{.name = "sojourn.states", .version = 7};

[[nodiscard]] inline Json tally_json(const egps::Tally& tally) {
  return {{"negatives", tally.negatives}, {"positives", tally.positives}};
}

/// A state as the model file has it.
[[nodiscard]] inline Json state_json(const egps::State& state) {
  Json faces = Json::array();
  for (const egps::Face& face : state.faces) {
    faces.push_back({{"normal", json_array(face.normal)},
                     {"offset", face.offset},
                     {"strict", face.strict},
                     {"spread", face.spread},
                     {"cost", face.cost}});
    if (face.is_exact()) faces.back()["tolerance"] = face.tolerance;
  }
  Json json{{"type", detail::status_words[static_cast<std::size_t>(state.type)]},
            {"faces", std::move(faces)},
            {"training", tally_json(state.training)},
            {"score", state.score},
            {"held_out", tally_json(state.held_out)},
            {"p_value", state.p_value},
            {"certified", state.certified}};
  if (!std::isnan(state.fitted_risk)) json["fitted_risk"] = state.fitted_risk;
  return json;
}

/// The text of a model file, from which `read_states` gives the same states exactly.
[[nodiscard]] inline std::string states_text(const egps::Configuration& configuration) {
  const egps::Population& population = configuration.population();
  const int version = detail::states_version(configuration);
  const Vector<> centres = population.centres();
  Json measures = Json::array();
  for (Index j = 0; const egps::Measure& measure : configuration.measures()) {
    measures.push_back({{"name", measure.name},
                        {"role", detail::role_words[static_cast<std::size_t>(measure.role)]},
                        {"scale", configuration.scales()[j]}});
    if (!population.empty())
      measures.back()["range"] = detail::range_json(population.ranges[to_size(j)]);
    if (!population.empty() && version > 3) measures.back()["centre"] = centres[j];
    if (measure.is_logarithmic())
      measures.back()["log"] = {{"shift", measure.log.shift}, {"floor", measure.log.floor}};
    ++j;
    if (measure.category.empty()) continue;
    measures.back()["category"] = measure.category;
    measures.back()["categories"] = measure.categories;
  }
  Json states = Json::array();
  for (const egps::State& state : configuration.states()) states.push_back(state_json(state));
  Json body{{"measures", std::move(measures)}, {"states", std::move(states)}};
  if (!configuration.trend().empty()) body["trend"] = detail::trend_json(configuration.trend());
  if (!population.empty() && population.correlations.size() > 0)
    body["correlations"] = json_array(population.correlations);
  if (population.loadings.size() > 0) body["loadings"] = json_array(population.loadings);
  for (const auto& [measure, at_top, share] : population.heaps)
    body["heaps"].push_back({{"measure", measure}, {"at_top", at_top}, {"share", share}});
  if (!configuration.blanks().empty()) body["blanks"] = detail::blanks_json(configuration.blanks());
  return model_text({.name = states_format.name, .version = version}, std::move(body));
}

[[nodiscard]] inline egps::Configuration read_states(const ModelFile& file) {
  const JsonNode root = file.root();
  root.allow_only({"format", "version", "measures", "states", "trend", "correlations", "loadings",
                   "heaps", "blanks"});
  require(file.version() > 1 || !root.find("trend"), root.place(), ": version 1 has no trend");
  const bool has_trend = file.version() == 2 || root.find("trend");
  const egps::Trend trend =
      has_trend ? detail::read_trend(root["trend"], file.version()) : egps::Trend{};
  const egps::Population population = detail::read_population(root, file.version());
  const egps::BlankEffects blanks = detail::read_blanks(root, file.version());
  const std::vector<JsonNode> nodes = root["measures"].items();
  std::vector<egps::Measure> measures;
  Vector<> scales(std::ssize(nodes));
  for (const JsonNode& node : nodes) {
    scales[std::ssize(measures)] = node["scale"].number();
    measures.push_back(detail::read_measure(node));
  }
  std::vector<egps::State> states;
  for (const JsonNode& node : root["states"].items()) states.push_back(detail::read_state(node));
  return root.build(
      [&] { return egps::Configuration(measures, states, scales, trend, population, blanks); });
}

[[nodiscard]] inline egps::Configuration read_states(const std::filesystem::path& path) {
  return read_states(read_model_file(path, states_format));
}

}  // namespace sojourn
