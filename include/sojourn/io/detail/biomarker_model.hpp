#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/egps/configuration.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/io/json.hpp>

// The parts of a model file of E-GPS states.
namespace sojourn::detail {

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

[[nodiscard]] inline double number_or(const JsonNode& node, const char* key, double absent) {
  const auto found = node.find(key);
  return found ? found->number() : absent;
}

[[nodiscard]] inline egps::Tally read_tally(const JsonNode& node) {
  node.allow_only({"negatives", "positives"});
  return {.negatives = node["negatives"].integer(), .positives = node["positives"].integer()};
}

[[nodiscard]] inline egps::State read_state(const JsonNode& node) {
  node.allow_only(
      {"type", "faces", "training", "score", "held_out", "p_value", "certified", "fitted_risk"});
  egps::Polytope faces;
  for (const JsonNode& face : node["faces"].items()) {
    face.allow_only({"normal", "offset", "strict", "spread", "cost", "tolerance"});
    faces.push_back({.normal = face["normal"].vector(),
                     .offset = face["offset"].number(),
                     .strict = face["strict"].boolean(),
                     .spread = face["spread"].number(),
                     .cost = face["cost"].number(),
                     .tolerance = number_or(face, "tolerance", 0.0)});
  }
  return {.type = read_word<egps::Status>(node["type"], status_words),
          .faces = std::move(faces),
          .training = read_tally(node["training"]),
          .score = node["score"].extended_number(),
          .held_out = read_tally(node["held_out"]),
          .p_value = node["p_value"].extended_number(),
          .certified = node["certified"].boolean(),
          .fitted_risk = number_or(node, "fitted_risk", undefined)};
}

[[nodiscard]] inline egps::Measure read_measure(const JsonNode& node) {
  node.allow_only({"name", "role", "scale", "range", "category", "categories", "log", "centre"});
  egps::Measure measure{.name = node["name"].string(),
                        .role = read_word<egps::Role>(node["role"], role_words)};
  if (const auto category = node.find("category")) {
    measure.category = category->string();
    measure.categories = node["categories"].strings();
  }
  if (const auto log = node.find("log")) {
    log->allow_only({"shift", "floor"});
    measure.log = {.shift = (*log)["shift"].number(), .floor = (*log)["floor"].number()};
    require(measure.is_logarithmic(), log->place(), ": the floor and the shift are both 0");
  }
  return measure;
}

[[nodiscard]] inline Json trend_json(const egps::Trend& trend) {
  Json json{{"slopes", json_array(trend.slopes)},
            {"intercept", trend.intercept},
            {"weight", trend.weight}};
  for (const auto& [measure, from, to, slope] : trend.bends)
    json["bends"].push_back({{"measure", measure}, {"from", from}, {"to", to}, {"slope", slope}});
  return json;
}

[[nodiscard]] inline egps::Trend read_trend(const JsonNode& node, int version) {
  node.allow_only({"slopes", "intercept", "weight", "bends"});
  egps::Trend trend{.slopes = node["slopes"].vector(),
                    .intercept = node["intercept"].number(),
                    .weight = node["weight"].number()};
  require(!trend.empty(), node.place(), ": there are no slopes");
  if (!node.find("bends")) return trend;
  require(version >= 6, node.place(), ": version ", version, " has no bends");
  for (const JsonNode& bend : node["bends"].items()) {
    bend.allow_only({"measure", "from", "to", "slope"});
    trend.bends.push_back({bend["measure"].integer(), bend["from"].number(), bend["to"].number(),
                           bend["slope"].number()});
  }
  return trend;
}

[[nodiscard]] inline Json blanks_json(const egps::BlankEffects& effects) {
  Json json = Json::array();
  for (const auto& [measures, shift, gain, slopes] : effects)
    json.push_back(
        {{"measures", measures}, {"shift", shift}, {"gain", gain}, {"slopes", json_array(slopes)}});
  return json;
}

[[nodiscard]] inline egps::BlankEffects read_blanks(const JsonNode& root, int version) {
  const auto found = root.find("blanks");
  if (!found) return {};
  require(version >= 5, root.place(), ": version ", version, " has no effects of blanks");
  const std::vector<JsonNode> nodes = found->items();
  egps::BlankEffects effects;
  effects.reserve(nodes.size());
  for (const JsonNode& node : nodes) {
    node.allow_only({"measures", "shift", "gain", "slopes"});
    const std::vector<JsonNode> places = node["measures"].items();
    std::vector<Index> measures(places.size());
    std::ranges::transform(places, measures.begin(), [](const JsonNode& j) { return j.integer(); });
    effects.push_back({.measures = std::move(measures),
                       .shift = node["shift"].number(),
                       .gain = node["gain"].number(),
                       .slopes = node["slopes"].vector()});
  }
  return effects;
}

[[nodiscard]] inline Json range_json(const LearnedRange& range) {
  return {{"least", range.least}, {"mean", range.mean}, {"greatest", range.greatest}};
}

/// The earliest version that holds these states.
[[nodiscard]] inline int states_version(const egps::Configuration& configuration) {
  if (!configuration.population().heaps.empty()) return 7;
  if (!configuration.trend().bends.empty() || configuration.population().loadings.size() > 0)
    return 6;
  if (!configuration.blanks().empty()) return 5;
  if (!configuration.population().empty()) return configuration.population().withholds ? 3 : 4;
  const auto needs_latest = [](const egps::State& state) {
    return !std::isnan(state.fitted_risk) ||
           std::ranges::any_of(state.faces, &egps::Face::is_exact);
  };
  if (std::ranges::any_of(configuration.states(), needs_latest) ||
      std::ranges::any_of(configuration.measures(), &egps::Measure::is_logarithmic))
    return 4;
  return configuration.trend().empty() ? 1 : 2;
}

[[nodiscard]] inline egps::Population read_population(const JsonNode& root, int version) {
  egps::Population population{.withholds = version == 3};
  if (const auto heaps = root.find("heaps")) {
    require(version >= 7, root.place(), ": version ", version, " has no heaps");
    for (const JsonNode& heap : heaps->items()) {
      heap.allow_only({"measure", "at_top", "share"});
      population.heaps.push_back(
          {heap["measure"].integer(), heap["at_top"].boolean(), heap["share"].number()});
    }
  }
  if (const auto loadings = root.find("loadings")) {
    require(version >= 6, root.place(), ": version ", version, " has no loadings");
    population.loadings = loadings->matrix();
  }
  const std::vector<JsonNode> measures = root["measures"].items();
  const bool has_ranges =
      version == 3 || (version > 3 && !measures.empty() && measures.front().find("range"));
  if (has_ranges && version > 3) population.means.resize(std::ssize(measures));
  if (const auto correlations = root.find("correlations")) {
    require(version >= 3, root.place(), ": version ", version, " has no correlations");
    population.correlations = correlations->matrix();
  }
  for (const JsonNode& measure : measures) {
    require(version > 3 || (!measure.find("log") && !measure.find("centre")), measure.place(),
            ": version ", version, " has no log scale or centre");
    if (!has_ranges) {
      require(!measure.find("range"), measure.place(),
              version < 3 ? text(": version ", version, " has no range")
                          : ": it has a range, but the first measure has none");
      continue;
    }
    if (version > 3) population.means[std::ssize(population.ranges)] = measure["centre"].number();
    const JsonNode range = measure["range"];
    range.allow_only({"least", "mean", "greatest"});
    population.ranges.push_back({.least = range["least"].extended_number(),
                                 .mean = range["mean"].number(),
                                 .greatest = range["greatest"].extended_number()});
  }
  return population;
}

}  // namespace sojourn::detail
