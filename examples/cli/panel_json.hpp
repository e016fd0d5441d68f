#pragma once
#include <string>
#include <vector>

#include <sojourn/io/csv_writer.hpp>
#include <sojourn/io/json.hpp>
#include <sojourn/panel/analysis.hpp>
#include <sojourn/panel/decoding.hpp>
#include <sojourn/panel/estimates.hpp>
#include <sojourn/panel/life_expectancy.hpp>
#include <sojourn/panel/prevalence.hpp>

#include "passage_json.hpp"

// The `--json` output of `sojourn panel`, and its table of decoded visits.
namespace sojourn::cli {

/// `others` with the estimate, under `name`, and its error and limits.
inline Json limited_json(const char* name, const Limited& value, Json others) {
  others.update({{name, value.estimate},
                 {"standard_error", value.standard_error},
                 {"lower", value.lower},
                 {"upper", value.upper}});
  return others;
}

inline Json moves_json(const std::vector<Move>& moves) {
  Json json = Json::array();
  for (const Move& move : moves) json.push_back({{"from", move.from}, {"to", move.to}});
  return json;
}

/// What is said of a fit, for one patient.
struct PanelEstimates {
  std::vector<MoveRate> rates;
  std::vector<MeanStay> stays;
  std::vector<MisreadShare> misreadings;
  std::vector<Effect> effects;
};

inline Json panel_fit_json(const PanelFit& fit, const PanelEstimates& estimates) {
  const PanelModel& model = fit.model;
  Json json{{"subjects", fit.subjects},
            {"intervals", fit.intervals},
            {"log_likelihood", fit.log_likelihood},
            {"parameters", fit.parameters},
            {"aic", fit.aic()},
            {"converged", fit.converged},
            {"follow_up", model.clock.follow_up},
            {"states", model.states.names()},
            {"exact", visit_options(model).exact},
            {"unidentified", moves_json(fit.unidentified)},
            {"effects", effects_json(estimates.effects)},
            {"misreadings", Json::array()}};
  if (const MarkovComparison& markov = fit.markov; !markov.verdict.empty())
    json["markov"] = {{"log_likelihood", markov.log_likelihood},
                      {"evidence", markov.evidence},
                      {"largest_gap", markov.largest_gap},
                      {"mattered", markov.mattered},
                      {"verdict", markov.verdict}};
  for (const MoveRate& move : estimates.rates)
    json["moves"].push_back(limited_json("rate", move.rate,
                                         {{"from", move.from},
                                          {"to", move.to},
                                          {"probability", move.probability},
                                          {"events", move.events},
                                          {"identified", move.identified}}));
  for (const auto& [state, mean, extrapolated] : estimates.stays)
    json["stays"].push_back(limited_json("mean", mean,
                                         {{"state", state},
                                          {"phases", model.phases_in(model.states.index(state))},
                                          {"extrapolated", extrapolated}}));
  for (const auto& [state, recorded, chance] : estimates.misreadings)
    json["misreadings"].push_back(
        limited_json("probability", chance, {{"state", state}, {"recorded", recorded}}));
  return json;
}

inline Json analysis_json(const PanelAnalysis& analysis) {
  Json json = answer_json(analysis.answer);
  json["extrapolated"] = analysis.extrapolated;
  if (analysis.replicates > 0)
    json["bootstrap"] = {{"replicates", analysis.replicates},
                         {"failed", analysis.failed},
                         {"confidence", analysis.confidence}};
  return json;
}

inline Json life_expectancy_json(const std::vector<LifeExpectancy>& rows) {
  Json json = Json::array();
  for (const LifeExpectancy& row : rows) {
    Json item{{"age", row.age}, {"from", row.from}, {"beyond_follow_up", row.beyond_follow_up}};
    for (const MeanStay& part : row.states)
      item["states"][part.state] = limited_json("value", part.mean, Json::object());
    json.push_back(limited_json("value", row.total, item));
  }
  return json;
}

inline Json prevalence_json(const Prevalence& prevalence) {
  Json json{{"subjects", prevalence.subjects}};
  for (const PrevalencePeriod& period : prevalence.periods) {
    json["begin"].push_back(period.begin);
    json["end"].push_back(period.end);
    json["visits"].push_back(period.visits);
    for (const Index s : prevalence.shown) {
      const std::string& state = prevalence.states[s];
      json["observed"][state].push_back(period.observed[s]);
      json["expected"][state].push_back(period.expected[s]);
      json["standard_error"][state].push_back(period.standard_error[s]);
      json["expected_from_start"][state].push_back(period.expected_from_start[s]);
    }
  }
  if (const auto& survival = prevalence.survival) {
    json["survival"] = {{"times", survival->times}, {"expected", survival->expected}};
    for (const double t : survival->times)
      json["survival"]["kaplan_meier"].push_back(survival->observed.at(t).survival);
  }
  return json;
}

inline Json decoded_json(const DecodedVisits& decoded, const Labels& states) {
  Json json{{"id", decoded.id},
            {"times", decoded.times},
            {"records", decoded.records},
            {"probabilities", json_array(decoded.probabilities)},
            {"path_probability", decoded.path_probability},
            {"now", decoded.now},
            {"present", json_array(decoded.present)},
            {"present_if_alive", json_array(decoded.present_if_alive)},
            {"log_likelihood", decoded.log_likelihood}};
  for (const Index state : decoded.path) json["path"].push_back(states[state]);
  return json;
}

/// A row for each visit, and one with no record for each present that is later than the last.
inline std::string decoded_csv(const std::vector<DecodedVisits>& subjects, const Labels& states) {
  std::vector<std::string> header{"id", "time", "record", "path"};
  for (const std::string& state : states) header.push_back("p_" + state);
  CsvWriter csv(header);
  const auto add = [&](std::vector<CsvField> row, const Vector<>& chances) {
    row.append_range(chances);
    csv.add(row);
  };
  for (const DecodedVisits& subject : subjects) {
    for (std::size_t k = 0; k < subject.times.size(); ++k)
      add({subject.id, subject.times[k], subject.records[k], states[subject.path[k]]},
          subject.probabilities.row(to_index(k)));
    if (subject.now > subject.times.back()) add({subject.id, subject.now, "", ""}, subject.present);
  }
  return csv.text();
}

}  // namespace sojourn::cli
