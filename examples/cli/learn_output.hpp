#pragma once
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/learn_network.hpp>
#include <sojourn/dbn/network_resampling.hpp>
#include <sojourn/io/csv_writer.hpp>
#include <sojourn/io/data_table_options.hpp>
#include <sojourn/io/json.hpp>
#include <sojourn/prognosis/validation.hpp>

// What `sojourn learn` writes for programs to read.
namespace sojourn::cli {

inline Json arc_pairs(const std::vector<dbn::NamedArc>& arcs) {
  Json pairs = Json::array();
  for (const dbn::NamedArc& arc : arcs) pairs.push_back(Json::array({arc.parent(), arc.to}));
  return pairs;
}

/// Survival, its complement `cdf`, and each exit's `risks`; with limits, if there are any.
inline Json outcome_json(const Labels& exits, const Matrix<>& risks,
                         const dbn::RiskLimits& limits) {
  const auto column = [](const Matrix<>& all, Index state) { return Vector<>(all.col(state)); };
  const auto rest = [](const Matrix<>& all) { return Vector<>(1 - all.col(0).array()); };
  Json json{{"survival", json_array(column(risks, 0))}, {"cdf", json_array(rest(risks))}};
  const bool has_limits = limits.lower.size() > 0;
  if (has_limits) {
    json["lower"] = json_array(rest(limits.upper));
    json["upper"] = json_array(rest(limits.lower));
  }
  for (Index state = 1; const std::string& exit : exits) {
    Json& own = json["exits"][exit] = {{"cdf", json_array(column(risks, state))}};
    if (has_limits) {
      own["lower"] = json_array(column(limits.lower, state));
      own["upper"] = json_array(column(limits.upper, state));
    }
    ++state;
  }
  return json;
}

inline Json learned_json(const dbn::LearnedNetwork& learned) {
  const dbn::Network& network = learned.network;
  Json json{{"arcs", arc_pairs(learned.arcs())},
            {"score", learned.score},
            {"log_likelihood", learned.log_likelihood},
            {"parameters", learned.parameters},
            {"simulated", learned.simulated},
            {"subjects", learned.subjects},
            {"cuts", Json::object()}};
  for (std::size_t node = 0; node < learned.plain_nodes(); ++node) {
    const std::string& name = network.nodes().name(node);
    json["states"][name] = network.nodes().states(node).names();
    if (network.nodes().is_binned(node)) json["cuts"][name] = network.nodes().bins(node).cuts;
  }
  if (const auto length = network.slice_length())
    json.update({{"first_arcs", arc_pairs(named_arcs(network, dbn::Slice::first))},
                 {"slice_length", *length},
                 {"slices", learned.slices},
                 {"constants", learned.constants},
                 {"usual_levels", learned.usual_levels}});
  if (!learned.period.empty()) json["period"] = learned.period;
  if (!learned.outcome.empty()) json["outcome"] = learned.outcome;
  if (!learned.target.empty()) json["partial_sums"] = learned.partial_sums;
  if (!learned.outcome.empty() || !learned.target.empty()) json["interactions"] = Json::array();
  for (const auto& [parents, with_time] : learned.interactions)
    json["interactions"].push_back({{"parents", parents}, {"with_time", with_time}});
  return json;
}

/// Every arc of the network or of a resample.
inline Json stability_json(const dbn::LearnedNetwork& learned,
                           const dbn::NetworkResampling& resampling) {
  std::vector<dbn::ArcStability> arcs = resampling.arcs;
  for (const dbn::NamedArc& arc : learned.arcs())
    if (const dbn::ArcStability own = resampling.stability(arc); own.share == 0)
      arcs.push_back(own);
  Json json = Json::array();
  for (const auto& [arc, share, joined] : arcs)
    json.push_back({{"from", arc.parent()}, {"to", arc.to}, {"share", share}, {"joined", joined}});
  return json;
}

/// In the order of the input. The status is 0 for censored, 1 for a target and 2 for another exit.
/// A case has no time, and the status 1 or 0.
inline std::string row_risks_csv(const Validation& validation, const Csv& input,
                                 const DataFile& file) {
  const bool visits = file.table.has_visits();
  std::vector<std::string> header{"line", "id", "fold", "time", "status"};
  for (const RiskScores& at : validation.scores)
    header.push_back(validation.scores.size() == 1 ? "risk" : text("risk_", at.time));
  std::vector<std::pair<std::size_t, std::size_t>> order;  // a row of the table, and its place
  order.reserve(validation.subjects.size());
  for (const ScoredSubject& scored : validation.subjects)
    order.emplace_back(parse_number<std::size_t>(scored.id).value_or(0), order.size());
  std::ranges::sort(order, {}, [&](const auto& item) { return file.rows[item.first]; });
  CsvWriter csv(header);
  for (const auto& [row, place] : order) {
    const auto& [id, fold, outcome, risks] = validation.subjects[place];
    const Index subject = visits ? file.table.subject[row] : to_index(row);
    const bool ended = visits ? outcome.event : outcome.exit == 0;
    std::vector<CsvField> fields{
        input.line(file.rows[row]),
        file.subjects.size() > 0 ? file.subjects[subject] : text(subject + 1), fold,
        visits ? outcome.time : undefined, ended ? outcome.exit + 1 : 0};
    fields.append_range(risks);
    csv.add(fields);
  }
  return csv.text();
}

}  // namespace sojourn::cli
