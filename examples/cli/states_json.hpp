#pragma once
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/egps.hpp>
#include <sojourn/io/states_model.hpp>

// What `sojourn states --json` prints.
namespace sojourn::cli::states_json {

inline Json of(const TestResult& test) {
  return {{"statistic", test.statistic}, {"df", test.df}, {"p", test.p}, {"log_p", test.log_p}};
}

inline Json of(const egps::AdjustedTest& test) {
  Json json = of(static_cast<const TestResult&>(test));
  json["adjusted_p"] = test.adjusted_p;
  return json;
}

inline Json of(const egps::Performance& performance) {
  return {{"auc", performance.auc},
          {"accuracy", performance.accuracy},
          {"brier", performance.brier},
          {"coverage", performance.coverage},
          {"purity", performance.purity},
          {"states", performance.states},
          {"auc_of_states", performance.auc_of_states}};
}

inline Json of(const egps::Omissions& omitted, Index rows) {
  Json missing = Json::object();
  for (const auto& [name, count] : omitted.missing) missing[name] = count;
  return {{"total", rows},
          {"usable", rows - omitted.rows()},
          {"without_status", omitted.without_status},
          {"without_measures", omitted.without_measures},
          {"incomplete", omitted.incomplete},
          {"with_strays", omitted.with_strays},
          {"missing", std::move(missing)}};
}

inline Json of(std::span<const egps::FarValues> found, const egps::Configuration& configuration,
               std::span<const Index> lines) {
  Json list = Json::array();
  for (const auto& [measure, range, rows] : found) {
    Json& json =
        list.emplace_back(Json{{"measure", configuration.measures()[to_size(measure)].label()},
                               {"least", range.least},
                               {"greatest", range.greatest}});
    for (const Index row : rows) json["lines"].push_back(lines[to_size(row)]);
  }
  return list;
}

/// The key of a measure's weight: its label, or "ln(bili)" if the weight is on its logarithm.
inline std::string term_of(const egps::Measure& measure) {
  return measure.is_logarithmic() ? term_name(measure) : measure.label();
}

/// As the rule has them, so a face in one measure is in that measure's own units.
inline void add_weights(Json& json, const egps::Configuration& configuration,
                        const egps::Face& face) {
  const std::vector<Index> used = measures_of(configuration, face);
  for (const Index j : used) {
    const egps::Measure& measure = configuration.measures()[to_size(j)];
    json["weights"][used.size() == 1 ? measure.label() : term_of(measure)] = face.normal[j];
    if (used.size() == 1 && measure.is_logarithmic())
      json["offset"] = face.normal[j] * threshold_of(configuration, face) + 0.0;
  }
}

inline Json logarithms_of(const egps::Configuration& configuration) {
  Json list = Json::array();
  for (const egps::Measure& measure : configuration.measures())
    if (measure.is_logarithmic())
      list.push_back({{"measure", measure.name},
                      {"term", term_of(measure)},
                      {"shift", measure.log.shift},
                      {"floor", measure.log.floor}});
  return list;
}

/// The model file's states, with names, rules and weights by measure.
inline Json of(const egps::Configuration& configuration) {
  Json states = Json::array();
  const Vector<> risks = state_risks(configuration);
  for (Index s = 0; const std::string& name : configuration.names()) {
    const egps::State& state = configuration[s];
    Json& json = states.emplace_back(state_json(state));
    json["name"] = name;
    json["kind"] = state.is_dedicated() ? "d" : "c";
    json["risk"] = risks[s++];
    for (std::size_t k = 0; const egps::Face& face : state.faces) {
      Json& written = json["faces"][k++];
      written.erase("normal");
      written["rule"] = rule(configuration, face);
      add_weights(written, configuration, face);
    }
  }
  return states;
}

inline Json slopes_of(const egps::Configuration& configuration, const Vector<>& slopes) {
  Json json = Json::object();
  for (Index j = 0; const egps::Measure& measure : configuration.measures())
    if (const double slope = slopes[j++]; slope != 0) json[term_of(measure)] = slope;
  return json;
}

inline Json trend_of(const egps::Configuration& configuration) {
  const egps::Trend& trend = configuration.trend();
  Json bends = Json::array();
  for (const auto& [measure, from, to, slope] : trend.bends)
    bends.push_back({{"measure", term_of(configuration.measures()[to_size(measure)])},
                     {"from", from},
                     {"to", to},
                     {"slope", slope}});
  return {{"intercept", trend.intercept},
          {"weight", trend.weight},
          {"slopes", slopes_of(configuration, trend.slopes)},
          {"bends", std::move(bends)}};
}

inline Json blanks_of(const egps::Configuration& configuration) {
  Json json = Json::array();
  for (const auto& [measures, shift, gain, slopes] : configuration.blanks()) {
    Json& term = json.emplace_back(Json{{"measures", Json::array()},
                                        {"shift", shift},
                                        {"gain", gain},
                                        {"slopes", slopes_of(configuration, slopes)}});
    for (const Index j : measures)
      term["measures"].push_back(configuration.measures()[to_size(j)].label());
  }
  return json;
}

inline Json of(const egps::Prognosis& result) {
  return {{"counts", tally_json(result.tally)},  {"share", result.share},
          {"lower", result.interval.lower},      {"upper", result.interval.upper},
          {"binomial", of(result.binomial)},     {"goodness_of_fit", of(result.goodness_of_fit)},
          {"chi_square", of(result.chi_square)}, {"fisher", of(result.fisher)}};
}

inline Json of(const egps::SurvivalAnalysis& survival, const Labels& names) {
  Json json{{"log_rank", of(survival.log_rank)},
            {"reference", names[survival.reference]},
            {"without_record", survival.without_record}};
  for (Index s = 0; const egps::StateSurvival& state : survival.states)
    json["states"][names[s++]] = {{"rows", state.rows},
                                  {"events", state.events},
                                  {"median", state.rows > 0 ? state.curve.median() : undefined},
                                  {"against_rest", of(state.against_rest)},
                                  {"log_hazard_ratio", state.log_hazard_ratio.estimate},
                                  {"standard_error", state.log_hazard_ratio.standard_error},
                                  {"lower", state.limits.lower},
                                  {"upper", state.limits.upper}};
  return json;
}

inline Json of(std::span<const egps::Contrast> contrasts,
               const egps::Configuration& configuration) {
  Json list = Json::array();
  for (const egps::Contrast& contrast : contrasts) {
    Json& json = list.emplace_back(Json{{"first", contrast.first},
                                        {"second", contrast.second},
                                        {"by_construction", contrast.by_construction},
                                        {"hotelling", of(contrast.hotelling)},
                                        {"boundary", of(contrast.boundary)},
                                        {"model", of(contrast.model)},
                                        {"property", of(contrast.property)}});
    for (const egps::MeasureContrast& measure : contrast.measures) {
      Json& welch = json["welch"][configuration.measures()[to_size(measure.measure)].label()];
      welch = of(measure.welch);
      welch["difference"] = measure.difference;
      welch["by_construction"] = measure.by_construction;
    }
  }
  return list;
}

inline Json of(const egps::RoleRegression& result) {
  Json json = Json::object();
  for (const auto* fit : {&result.logistic, &result.cox})
    for (std::size_t k = 0; fit->has_value() && k < result.roles.size(); ++k)
      json[fit == &result.cox ? "cox" : "logistic"]
          [result.roles[k] == egps::Role::geno ? "geno" : "enviro"] = {
              {"score", of((*fit)->blocks[k].score)}, {"wald", of((*fit)->blocks[k].wald)}};
  return json;
}

inline Json of(const egps::Staging& staging) {
  return {{"states", staging.sequences.states.names()},
          {"counts", json_array(staging.counts)},
          {"matrix", json_array(staging.probabilities)},
          {"moves_up", staging.moves_up},
          {"moves_down", staging.moves_down},
          {"skipped_visits", staging.skipped_visits}};
}

inline Json of(const egps::Analysis& analysis, const egps::Configuration& configuration,
               const egps::Outcomes& outcomes) {
  const Labels names = configuration.names();
  Json json{{"between_states", of(analysis.between_states, configuration)},
            {"within_states", of(analysis.within_states, configuration)}};
  for (Index s = 0; const egps::Prognosis& result : analysis.prognosis)
    json["prognosis"][names[s++]] = of(result);
  if (analysis.survival) json["survival"] = of(*analysis.survival, names);
  for (const egps::SubtypeInState& stratum : analysis.subtypes)
    json["subtypes"][names[stratum.state]][outcomes.subtypes[stratum.subtype]] = {
        {"rows", stratum.rows},
        {"fold", stratum.enrichment.fold},
        {"p", stratum.enrichment.enriched.p},
        {"adjusted_p", stratum.adjusted_p},
        {"phi", stratum.phi},
        {"fisher", of(stratum.link_to_status)}};
  for (const egps::RoleRegression& result : analysis.regressions)
    json["regressions"][names[result.state]] = of(result);
  if (analysis.staging) json["staging"] = of(*analysis.staging);
  return json;
}

}  // namespace sojourn::cli::states_json
