#pragma once
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/flowgraph/analysis.hpp>
#include <sojourn/flowgraph/group_analysis.hpp>
#include <sojourn/io/json.hpp>
#include <sojourn/io/law.hpp>

// The `--json` output of `sojourn passage`.
namespace sojourn::cli {

inline Json summary_json(const PassageSummary& summary) {
  Json json{{"cdf", summary.cdf},
            {"pending", summary.pending},
            {"density", summary.density},
            {"hazard", summary.hazard},
            {"cause_specific_hazard", summary.cause_specific_hazard},
            {"time_alive", summary.time_alive},
            {"restricted_mean", summary.restricted_mean},
            {"median", summary.median},
            {"reach", summary.reach},
            {"mean", summary.mean_given_arrival},
            {"median_given_arrival", summary.median_given_arrival}};
  for (const StateUse& use : summary.states) {
    json["occupation"][use.state] = use.occupation;
    json["restricted_time"][use.state] = use.restricted_time;
    json["visits"][use.state] = use.visits;
  }
  return json;
}

inline Json answer_json(const PassageAnswer& answer) {
  Json json = summary_json(answer.estimate);
  json.update({{"from", answer.question.from},
               {"to", answer.question.to},
               {"elapsed", answer.question.elapsed},
               {"times", answer.question.times},
               {"horizon", answer.estimate.horizon},
               {"cdf_error", answer.estimate.cdf_error},
               {"accurate", answer.estimate.accurate}});
  if (answer.lower && answer.upper)
    json.update(
        {{"lower", answer.lower->cdf},
         {"upper", answer.upper->cdf},
         {"limits",
          {{"lower", summary_json(*answer.lower)}, {"upper", summary_json(*answer.upper)}}}});
  return json;
}

inline Json effects_json(const std::vector<Effect>& effects) {
  Json json = Json::array();
  for (const Effect& effect : effects)
    json.push_back({{"from", effect.from},
                    {"to", effect.to},
                    {"covariate", effect.regressor},
                    {"hazard_ratio", effect.hazard_ratio},
                    {"lower", effect.lower},
                    {"upper", effect.upper},
                    {"estimate", effect.estimate},
                    {"standard_error", effect.standard_error},
                    {"p", effect.p},
                    {"bends", effect.bends},
                    {"drifts", effect.drifts},
                    {"interacts", effect.interacts},
                    {"proportionality_p", effect.proportionality_p}});
  return json;
}

inline Json families_json(const std::vector<BranchSummary>& rows) {
  Json json = Json::array();
  for (const BranchSummary& row : rows)
    json.push_back({{"from", row.from},
                    {"to", row.to},
                    {"family", row.family},
                    {"log_likelihood", row.log_likelihood},
                    {"parameters", row.parameters},
                    {"aic", row.aic()}});
  return json;
}

/// The branches are those of the patient asked about.
inline Json fit_json(const FlowgraphFit& fit, const Flowgraph<>& graph) {
  Json json{{"subjects", fit.subjects},
            {"log_likelihood", fit.log_likelihood},
            {"parameters", fit.parameters},
            {"converged", fit.converged},
            {"time_step", fit.time_step},
            {"is_flowgraph", fit.is_flowgraph()},
            {"effects", effects_json(fit.effects)}};

  for (std::size_t i = 0; const Branch<>& branch : graph.branches()) {
    const BranchSummary& seen = fit.branches[i++];
    json["branches"].push_back(
        {{"from", branch.from},
         {"to", branch.to},
         {"events", seen.events},
         {"probability", branch.probability},
         {"incidence", incidence_in_follow_up(graph, branch, fit.state(branch.from))},
         {"family", seen.family}});
    if (branch.law.target<TabulatedLaw>() == nullptr)
      json["branches"].back()["law"] = law_json(branch.law);
    if (fit.hazards)
      json["branches"].back().update({{"log_likelihood", seen.log_likelihood},
                                      {"parameters", seen.parameters},
                                      {"aic", seen.aic()},
                                      {"clock", clock_name(seen.clock)}});
    if (fit.options.method == FlowgraphMethod::rubio)
      json["branches"].back()["sum_of_squares"] = seen.sum_of_squares;
  }
  for (const StateSummary& state : fit.states)
    json["states"].push_back({{"name", state.name},
                              {"stays", state.stays},
                              {"censored", state.censored},
                              {"zero_length", state.zero_length},
                              {"incomplete", state.incomplete},
                              {"follow_up", state.follow_up},
                              {"log_likelihood", state.log_likelihood}});
  return json;
}

inline Json analysis_json(const PassageAnalysis& analysis) {
  Json json = answer_json(analysis.answer);
  json.update(fit_json(analysis.fit, analysis.graph));
  json.update({{"extrapolated", analysis.extrapolated},
               {"follow_up", analysis.follow_up},
               {"confidence", analysis.confidence},
               {"semi_markov", Json::array()}});
  if (analysis.alike) json["alike"] = *analysis.alike;
  for (const double t : analysis.answer.question.times) {
    if (analysis.empirical.times.empty()) break;
    json["aalen_johansen"].push_back(t > analysis.empirical.end() ? undefined
                                                                  : analysis.empirical.at(t));
    json["at_risk"].push_back(std::lround(analysis.empirical.at_risk_at(t)));
  }
  for (const EntryTimeTest& test : analysis.semi_markov)
    json["semi_markov"].push_back({{"from", test.from},
                                   {"to", test.to},
                                   {"log_hazard_ratio", test.log_hazard_ratio},
                                   {"standard_error", test.standard_error},
                                   {"p", test.p},
                                   {"adjusted_p", test.adjusted_p}});
  if (analysis.replicates > 0)
    json["bootstrap"] = {{"replicates", analysis.replicates},
                         {"failed", analysis.failed},
                         {"confidence", analysis.confidence}};
  return json;
}

inline Json groups_json(const GroupComparison& comparison) {
  const LogRankTest& test = comparison.log_rank;
  Json json{{"by", comparison.covariate},
            {"groups", Json::array()},
            {"log_rank", {{"chi_square", test.statistic}, {"df", test.df}, {"p", test.p}}}};
  if (const auto& gray = comparison.gray)
    json["gray"] = {{"chi_square", gray->statistic}, {"df", gray->df}, {"p", gray->p}};
  for (const auto& [name, analysis] : comparison.groups) {
    json["groups"].push_back(analysis_json(analysis));
    json["groups"].back()["name"] = name;
  }
  return json;
}

}  // namespace sojourn::cli
