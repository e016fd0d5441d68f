#pragma once
#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/io/detail/hazard_model.hpp>
#include <sojourn/io/json.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/steps.hpp>

// A `PanelModel` as JSON. A place is an index into `coefficients`, or -1 for none.
namespace sojourn::detail {

inline constexpr std::array first_seen_names{"entry", "long-after", "since-zero"};

[[nodiscard]] inline Json panel_model_json(const PanelModel& model) {
  const Labels& names = model.states;
  const PanelClock& clock = model.clock;
  Json json{{"misreadings", Json::array()},
            {"regressors", Json::array()},
            {"clock",
             {{"cuts", clock.cuts},
              {"trend_centre", clock.trend_centre},
              {"trend_scale", clock.trend_scale},
              {"age", clock.age},
              {"age_per_time", clock.age_per_time},
              {"age_is_current", clock.age_is_current},
              {"step", clock.step},
              {"start", clock.start},
              {"follow_up", clock.follow_up},
              {"first_gap", clock.first_gap}}},
            {"first_seen", first_seen_names.at(static_cast<std::size_t>(model.first_seen))},
            {"first_is_true", model.first_is_true},
            {"coefficients", json_array(model.coefficients)},
            {"covariance", json_array(model.covariance)}};
  if (model.doubt.size() > 0) json["doubt"] = json_array(model.doubt);
  for (Index state = 0; const PanelState& stay : model.stays)
    json["states"].push_back({{"name", names[state++]},
                              {"phases", stay.phases},
                              {"ageing", stay.ageing},
                              {"initial", stay.initial},
                              {"exact", stay.exact}});
  for (const PanelMove& move : model.moves)
    json["moves"].push_back(
        {{"from", names[move.from]},
         {"to", names[move.to]},
         {"rates", move.rates},
         {"effects", move.effects},
         {"events", move.events},
         {"profile", {{"lower", move.profile.lower}, {"upper", move.profile.upper}}}});
  for (const auto& [state, recorded, log_odds] : model.misreadings)
    json["misreadings"].push_back(
        {{"state", names[state]}, {"recorded", names[recorded]}, {"log_odds", log_odds}});
  for (const Regressor& regressor : model.regressors)
    json["regressors"].push_back(regressor_json(regressor));
  return json;
}

[[nodiscard]] inline PanelClock read_panel_clock(const JsonNode& node) {
  const Vector<> cuts = node["cuts"].vector();
  return {.cuts = {cuts.begin(), cuts.end()},
          .trend_centre = node["trend_centre"].number(),
          .trend_scale = node["trend_scale"].number(),
          .age = node["age"].integer(),
          .age_per_time = node["age_per_time"].number(),
          .age_is_current = node["age_is_current"].boolean(),
          .step = node["step"].extended_number(),
          .start = node["start"].number(),
          .follow_up = node["follow_up"].number(),
          .first_gap = node.find("first_gap") ? node["first_gap"].number() : 0.0};
}

[[nodiscard]] inline PanelModel read_panel_model(const JsonNode& root) {
  const auto* const first_seen = std::ranges::find(first_seen_names, root["first_seen"].string());
  require(first_seen != first_seen_names.end(), root["first_seen"].place(),
          ": it must be entry, long-after or since-zero");
  PanelModel model{.clock = read_panel_clock(root["clock"]),
                   .first_seen = static_cast<FirstSeen>(first_seen - first_seen_names.begin()),
                   .first_is_true = root["first_is_true"].boolean(),
                   .coefficients = root["coefficients"].vector(),
                   .covariance = root["covariance"].matrix()};
  if (root.find("doubt")) model.doubt = root["doubt"].vector();
  for (const JsonNode& node : root["states"].items()) {
    require(model.states.add(node["name"].string()) == std::ssize(model.stays), node.place(),
            ": the state is listed twice");
    model.stays.push_back({.phases = node["phases"].integer(),
                           .ageing = node["ageing"].integer(),
                           .initial = node["initial"].integer(),
                           .exact = node["exact"].boolean()});
  }
  const auto state = [&](const JsonNode& name) {
    return name.build([&] { return model.states.index(name.string()); });
  };
  for (const JsonNode& node : root["moves"].items()) {
    PanelMove move{.from = state(node["from"]),
                   .to = state(node["to"]),
                   .rates = node["rates"].integer(),
                   .events = node["events"].extended_number(),
                   .profile = {node["profile"]["lower"].extended_number(),
                               node["profile"]["upper"].extended_number()}};
    for (const JsonNode& place : node["effects"].items()) move.effects.push_back(place.integer());
    model.moves.push_back(std::move(move));
  }
  require(!model.moves.empty(), root["moves"].place(), ": the model has no moves");
  for (const JsonNode& node : root["misreadings"].items())
    model.misreadings.push_back(
        {state(node["state"]), state(node["recorded"]), node["log_odds"].integer()});
  for (const JsonNode& node : root["regressors"].items())
    model.regressors.push_back(read_regressor(node, model.regressors));
  root.build([&] { require_valid(model); });
  return model;
}

}  // namespace sojourn::detail
