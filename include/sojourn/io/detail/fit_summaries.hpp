#pragma once
#include <cmath>
#include <map>
#include <string>
#include <vector>

#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/io/detail/hazard_model.hpp>
#include <sojourn/io/json.hpp>

// What a cohort's fit was asked for and what it counted, as JSON.
namespace sojourn::detail {

[[nodiscard]] inline Json state_summary_json(const StateSummary& s) {
  return {{"name", s.name},
          {"stays", s.stays},
          {"censored", s.censored},
          {"zero_length", s.zero_length},
          {"incomplete", s.incomplete},
          {"log_likelihood", s.log_likelihood},
          {"parameters", s.parameters},
          {"converged", s.converged},
          {"follow_up", s.follow_up},
          {"first_watched", s.first_watched},
          {"unwatched_from", s.unwatched_from},
          {"unwatched_until", s.unwatched_until},
          {"followed_for", s.followed_for}};
}

[[nodiscard]] inline StateSummary read_state_summary(const JsonNode& node) {
  return {.name = node["name"].string(),
          .stays = node["stays"].integer(),
          .censored = node["censored"].integer(),
          .zero_length = node["zero_length"].integer(),
          .incomplete = node["incomplete"].integer(),
          .log_likelihood = node["log_likelihood"].extended_number(),
          .parameters = node["parameters"].number(),
          .converged = node["converged"].boolean(),
          .follow_up = node["follow_up"].extended_number(),
          .first_watched = node["first_watched"].number(),
          .unwatched_from = node["unwatched_from"].number(),
          .unwatched_until = node["unwatched_until"].number(),
          .followed_for = node["followed_for"].extended_number()};
}

[[nodiscard]] inline Json branch_summary_json(const BranchSummary& b) {
  return {{"from", b.from},
          {"to", b.to},
          {"events", b.events},
          {"sum_of_squares", b.sum_of_squares},
          {"family", b.family},
          {"log_likelihood", b.log_likelihood},
          {"parameters", b.parameters},
          {"clock", clock_name(b.clock)}};
}

[[nodiscard]] inline BranchSummary read_branch_summary(const JsonNode& node) {
  return {node["from"].string(),
          node["to"].string(),
          node["events"].integer(),
          node["sum_of_squares"].extended_number(),
          node["family"].string(),
          node["log_likelihood"].extended_number(),
          node["parameters"].extended_number(),
          read_clock(node["clock"])};
}

using MoveLists = std::map<std::string, std::vector<Move>>;

[[nodiscard]] inline Json move_lists_json(const MoveLists& lists) {
  Json json = Json::object();
  for (const auto& [covariate, moves] : lists) {
    Json& list = json[covariate] = Json::array();
    for (const Move& move : moves) list.push_back({{"from", move.from}, {"to", move.to}});
  }
  return json;
}

[[nodiscard]] inline MoveLists read_move_lists(const JsonNode& node) {
  MoveLists lists;
  for (const auto& item : node.json().items()) {
    std::vector<Move>& moves = lists[item.key()];
    for (const JsonNode& move : node[item.key()].items())
      moves.push_back({move["from"].string(), move["to"].string()});
  }
  return lists;
}

[[nodiscard]] inline Json fit_options_json(const FlowgraphOptions& options) {
  const EffectOptions& effects = options.effects;
  Json json{{"rubio", options.method == FlowgraphMethod::rubio},
            {"family", options.family.name},
            {"shapes", options.shapes},
            {"covariates", options.covariates},
            {"entry_effect", options.entry_effect},
            {"semi_markov", options.semi_markov},
            {"proportional", effects.proportional},
            {"categories", effects.coding.categories},
            {"reference", effects.coding.reference},
            {"interactions", Json::array()},
            {"moves", move_lists_json(effects.moves)},
            {"shared", move_lists_json(effects.shared)},
            {"families", Json::array()},
            {"clock", options.clock ? Json(clock_name(*options.clock)) : Json()},
            {"weights", options.weights},
            {"time_step", options.time_step}};
  for (const auto& [first, second] : effects.coding.interactions)
    json["interactions"].push_back({{"first", first}, {"second", second}});
  for (const auto& [move, family] : options.families)
    json["families"].push_back({{"from", move.from}, {"to", move.to}, {"family", family}});
  return json;
}

[[nodiscard]] inline FlowgraphOptions read_fit_options(const JsonNode& node) {
  FlowgraphOptions options{
      .method = node["rubio"].boolean() ? FlowgraphMethod::rubio : FlowgraphMethod::likelihood,
      .family = node["family"].string(),
      .covariates = node["covariates"].strings(),
      .entry_effect = node["entry_effect"].boolean(),
      .semi_markov = node["semi_markov"].boolean(),
      .effects = {.proportional = node["proportional"].boolean(),
                  .coding = {.categories = node["categories"].strings()},
                  .moves = read_move_lists(node["moves"]),
                  .shared = read_move_lists(node["shared"])},
      .weights = node["weights"].string(),
      .time_step = node["time_step"].extended_number()};
  if (!node["clock"].json().is_null()) options.clock = read_clock(node["clock"]);
  for (const JsonNode& shape : node["shapes"].items()) options.shapes.push_back(shape.integer());
  CodingOptions& coding = options.effects.coding;
  const JsonNode reference = node["reference"];
  for (const auto& item : reference.json().items())
    coding.reference[item.key()] = reference[item.key()].string();
  for (const JsonNode& pair : node["interactions"].items())
    coding.interactions.emplace_back(pair["first"].string(), pair["second"].string());
  for (const JsonNode& item : node["families"].items())
    options.families[{item["from"].string(), item["to"].string()}] = item["family"].string();
  return options;
}

}  // namespace sojourn::detail
