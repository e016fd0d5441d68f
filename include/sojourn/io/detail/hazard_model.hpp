#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/hazards/model.hpp>
#include <sojourn/io/json.hpp>

// A `HazardModel` as JSON. What is read is checked, so that no file can make a model misbehave.
namespace sojourn::detail {

inline constexpr std::array term_kind_names{"linear", "bend", "drift"};

[[nodiscard]] inline Clock read_clock(const JsonNode& node) {
  require(node.string() == "reset" || node.string() == "forward", node.place(),
          ": the clock must be reset or forward");
  return node.string() == "reset" ? Clock::reset : Clock::forward;
}

[[nodiscard]] inline Json spline_json(const SplineBasis& basis) {
  if (basis.size() == 0) return nullptr;
  return {{"knots", json_array(basis.knots())}, {"combinations", json_array(basis.combinations())}};
}

[[nodiscard]] inline SplineBasis read_spline(const JsonNode& node) {
  if (node.json().is_null()) return {};
  return node.build(
      [&] { return SplineBasis(node["knots"].vector(), node["combinations"].matrix()); });
}

[[nodiscard]] inline double read_positive(const JsonNode& node) {
  require(node.number() > 1e-250 && node.number() < 1e250, node.place(), ": it must be positive");
  return node.number();
}

[[nodiscard]] inline Index read_index(const JsonNode& node, Index least, Index end) {
  require(node.integer() >= least && node.integer() < end, node.place(), ": it is out of range");
  return node.integer();
}

[[nodiscard]] inline Json regressor_json(const Regressor& r) {
  Json json{{"covariate", r.covariate}, {"name", r.name}, {"mean", r.mean}, {"scale", r.scale}};
  if (r.factors) json["factors"] = {r.factors->first, r.factors->second};
  if (r.levels.size() > 0) json.update({{"levels", r.levels.names()}, {"level", r.level}});
  if (r.is_numeric())
    json["range"] = {
        {"least", r.range.least}, {"mean", r.range.mean}, {"greatest", r.range.greatest}};
  return json;
}

[[nodiscard]] inline Regressor read_regressor(const JsonNode& node,
                                              const std::vector<Regressor>& earlier) {
  Regressor r{.covariate = node["covariate"].string(),
              .name = node["name"].string(),
              .mean = node["mean"].number(),
              .scale = read_positive(node["scale"])};
  if (const auto factors = node.find("factors")) {
    const std::vector<JsonNode> two = factors->items();
    require(two.size() == 2, factors->place(), ": a product has two factors");
    r.factors = {read_index(two[0], 0, std::ssize(earlier)),
                 read_index(two[1], 0, std::ssize(earlier))};
  } else if (const auto levels = node.find("levels")) {
    r.levels = levels->build([&] { return Labels(levels->strings()); });
    r.level = read_index(node["level"], 0, r.levels.size());
  } else {
    const JsonNode range = node["range"];
    r.range = {range["least"].extended_number(), range["mean"].number(),
               range["greatest"].extended_number()};
  }
  return r;
}

[[nodiscard]] inline Json move_json(const MoveHazard& move, const Labels& states) {
  const EntryCoding& entry = move.entry;
  Json json{{"from", states[move.from]},
            {"to", states[move.to]},
            {"family", move.family != nullptr ? move.family->name() : smooth_family},
            {"clock", clock_name(move.clock)},
            {"unit", move.unit},
            {"entry",
             {{"unit", entry.unit},
              {"least", entry.least},
              {"greatest", entry.greatest},
              {"mean", entry.mean},
              {"scale", entry.scale}}},
            {"drift", spline_json(move.drift)},
            {"terms", Json::array()},
            {"coefficients", json_array(move.coefficients)}};
  if (const SmoothBaseline& b = move.smooth; move.family == nullptr)
    json["baseline"] = {{"earliest", b.earliest},
                        {"latest", b.latest},
                        {"log_centre", b.log_centre},
                        {"log_factor", b.log_factor},
                        {"centre", b.centre},
                        {"factor", b.factor},
                        {"spline", spline_json(b.spline)},
                        {"prior_sd", move.smooth_sd}};
  for (const HazardTerm& term : move.terms) {
    json["terms"].push_back({{"kind", term_kind_names.at(static_cast<std::size_t>(term.kind))},
                             {"regressor", term.regressor},
                             {"bend", spline_json(term.bend)},
                             {"prior_sd", term.prior_sd},
                             {"proportionality_p", term.proportionality_p}});
    if (!term.by.empty()) json["terms"].back()["by"] = term.by;
  }
  return json;
}

[[nodiscard]] inline HazardTerm read_term(const JsonNode& node, const MoveHazard& move,
                                          Index regressors) {
  using Kind = HazardTerm::Kind;
  const auto* const kind = std::ranges::find(term_kind_names, node["kind"].string());
  require(kind != term_kind_names.end(), node.place(), ": the kind must be linear, bend or drift");
  HazardTerm term{static_cast<Kind>(kind - term_kind_names.begin()),
                  read_index(node["regressor"], HazardTerm::entry, regressors),
                  read_spline(node["bend"]), node["prior_sd"].number(),
                  node["proportionality_p"].extended_number()};
  if (const auto by = node.find("by"))
    for (const JsonNode& item : by->items()) term.by.push_back(read_index(item, 0, regressors));
  require(term.by.size() <= 2, node.place(), ": at most two regressors multiply a term");
  require(
      move.size_of(term) > 0 && !move.has(term.kind, term.regressor, term.by) &&
          (term.kind == Kind::linear || move.has(Kind::linear, term.regressor)) &&
          (term.kind == Kind::drift || move.terms.empty() || move.terms.back().kind != Kind::drift),
      node.place(),
      ": a bend or a drift needs its spline, and must follow its linear term; drifts come last");
  return term;
}

[[nodiscard]] inline MoveHazard read_move(const JsonNode& node, const HazardModel& model) {
  const auto state = [&](const JsonNode& name) {
    return name.build([&] { return model.states.index(name.string()); });
  };
  const JsonNode entry = node["entry"];
  MoveHazard move{
      .from = state(node["from"]),
      .to = state(node["to"]),
      .clock = read_clock(node["clock"]),
      .unit = read_positive(node["unit"]),
      .entry = {read_positive(entry["unit"]), entry["least"].number(), entry["greatest"].number(),
                entry["mean"].number(), read_positive(entry["scale"])},
      .drift = read_spline(node["drift"]),
      .coefficients = node["coefficients"].vector()};
  require(move.entry.least >= 0 && move.entry.least <= move.entry.greatest, entry.place(),
          ": the range is empty");
  if (const std::string family = node["family"].string(); family != smooth_family) {
    move.family = node.build([&] { return &law_family(family); });
  } else {
    const JsonNode b = node["baseline"];
    move.smooth = {read_positive(b["earliest"]), read_positive(b["latest"]),
                   b["log_centre"].number(),     b["log_factor"].number(),
                   b["centre"].number(),         b["factor"].number(),
                   read_spline(b["spline"])};
    move.smooth_sd = b["prior_sd"].number();
  }
  for (const JsonNode& term : node["terms"].items())
    move.terms.push_back(read_term(term, move, std::ssize(model.regressors)));
  require(move.coefficients.size() == move.size(), node.place(), ": there are ",
          move.coefficients.size(), " coefficients, where its terms have ", move.size());
  return move;
}

[[nodiscard]] inline std::vector<MoveHazard> read_moves(const JsonNode& node,
                                                        const HazardModel& model) {
  std::vector<MoveHazard> moves;
  for (const JsonNode& move : node.items()) moves.push_back(read_move(move, model));
  const auto ends = [](const MoveHazard& move) { return std::pair(move.from, move.to); };
  require(std::ranges::adjacent_find(moves, std::greater_equal<>(), ends) == moves.end(),
          node.place(), ": the moves must be in the order of the states");
  return moves;
}

[[nodiscard]] inline Json hazards_json(const HazardModel& model) {
  Json json{{"regressors", Json::array()}, {"semi_markov", Json::array()}};
  for (const Regressor& regressor : model.regressors)
    json["regressors"].push_back(regressor_json(regressor));
  for (const MoveHazard& move : model.moves) json["moves"].push_back(move_json(move, model.states));
  for (const MoveHazard& move : model.semi_markov)
    json["semi_markov"].push_back(move_json(move, model.states));
  for (const StateRecord& r : model.records)
    json["records"].push_back({{"entries", r.entries}, {"entries_differ", r.entries_differ}});
  for (const Matrix<>& block : model.covariance) json["covariance"].push_back(json_array(block));
  return json;
}

[[nodiscard]] inline StateRecord read_record(const JsonNode& node) {
  constexpr Index most_entries = 100;
  const Vector<> entries = node["entries"].vector();
  require(entries.size() > 0 && entries.size() <= most_entries && entries.minCoeff() >= 0,
          node.place(), ": there must be 1 to ", most_entries, " entries, of 0 or more");
  return {{entries.begin(), entries.end()}, node["entries_differ"].boolean()};
}

[[nodiscard]] inline HazardModel read_hazards(const JsonNode& node, Labels states) {
  HazardModel model{.states = std::move(states)};
  for (const JsonNode& item : node["regressors"].items())
    model.regressors.push_back(read_regressor(item, model.regressors));
  for (const JsonNode& item : node["records"].items()) model.records.push_back(read_record(item));
  require(std::ssize(model.records) == model.states.size(), node.place(),
          ": each state needs a record");
  model.moves = read_moves(node["moves"], model);
  model.semi_markov = read_moves(node["semi_markov"], model);
  require(!model.moves.empty() &&
              model.semi_markov.size() == (model.is_flowgraph() ? 0 : model.moves.size()),
          node.place(),
          ": it needs moves, and the same in 'semi_markov' unless they make a flowgraph");

  for (const JsonNode& item : node["covariance"].items()) model.covariance.push_back(item.matrix());
  std::vector<Index> sizes;
  sizes.reserve(model.moves.size());
  for (const MoveHazard& move : model.moves) sizes.push_back(move.size());
  if (model.covariance.size() == 1) sizes = {std::accumulate(sizes.begin(), sizes.end(), Index{0})};
  const auto fits = [](const Matrix<>& block, Index size) {
    return block.rows() == size && block.cols() == size;
  };
  require(std::ranges::equal(model.covariance, sizes, fits), node.place(),
          ": the covariance needs a square block for each move's coefficients, or one for all");
  return model;
}

}  // namespace sojourn::detail
