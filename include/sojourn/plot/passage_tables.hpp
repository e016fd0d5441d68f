#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include <sojourn/flowgraph/analysis.hpp>
#include <sojourn/plot/effect_figures.hpp>
#include <sojourn/plot/flowgraph_figures.hpp>
#include <sojourn/plot/table.hpp>

namespace sojourn::plot {
namespace detail {

/// "0.400 (0.310 to 0.495)", for the value that `pick` takes from a summary.
template <std::invocable<const PassageSummary&> Pick>
[[nodiscard]] std::string with_limits(const PassageAnswer& answer, const Pick& pick) {
  const double size = std::invoke(pick, answer.estimate);
  const auto shown = [&](const PassageSummary& summary) {
    const double value = std::invoke(pick, summary);
    return size >= 0.01 && size < 100 && value < 1e4 ? fixed(value, size <= 1 ? 3 : 2)
                                                     : number(value, 3);
  };
  if (!answer.lower || !answer.upper) return shown(answer.estimate);
  return text(shown(answer.estimate), " (", shown(*answer.lower), " to ", shown(*answer.upper),
              ")");
}

[[nodiscard]] inline std::string law_name(const AnyLaw<>& law) {
  if (const auto member = family_of(law)) {
    std::string name(member->family->title());
    for (Index j = 0; const FamilyParameter& parameter : member->family->parameters())
      name += text(", ", parameter.name, " ", number(member->values[j++], 3));
    return name;
  }
  if (law.target<TabulatedLaw>() != nullptr) return "tabulated";
  const auto* mixture = law.target<ErlangMixture<>>();
  if (mixture == nullptr)
    return law.phases() > 0 ? text("phase-type, order ", law.phases()) : "other";
  if (mixture->shapes() == std::vector{1}) return "exponential";
  std::vector<int> shapes = mixture->shapes();
  std::ranges::sort(shapes);
  std::string name = "Erlang";
  for (const int shape : shapes) name += text(name.back() == 'g' ? " " : ", ", shape);
  return name;
}

/// A row says so if it is beyond follow-up, or so far in a tail that its digits are few.
[[nodiscard]] inline Table risks_beside(const PassageAnswer& answer, const StepCurve* empirical,
                                        const std::string& label, double follow_up) {
  Table table{.header = {"time", "risk",
                         answer.estimate.has_other_ends ? "cause-specific hazard" : "hazard"}};
  if (empirical != nullptr) table.header.insert(table.header.end(), {label, "at risk"});
  for (std::size_t i = 0; i < answer.question.times.size(); ++i) {
    const double t = answer.question.times[i];
    table.add(
        {t, with_limits(answer, [&](const PassageSummary& s) { return s.cdf[i]; }),
         with_limits(answer, [&](const PassageSummary& s) { return s.cause_specific_hazard[i]; })});
    auto& row = table.rows.back();
    if (empirical != nullptr)
      row.insert(row.end(), {fixed(t > empirical->end() ? undefined : empirical->at(t), 3),
                             std::lround(empirical->at_risk_at(t))});
    if (t > follow_up || !answer.estimate.accurate[i])
      row.emplace_back(t > follow_up ? "extrapolated" : "approximate");
    table.header.resize(std::max(table.header.size(), row.size()));
  }
  return table;
}

}  // namespace detail

/// The risk and hazard at each time asked; with `empirical`, beside Aalen-Johansen's estimate.
[[nodiscard]] inline Table risk_table(const PassageAnswer& answer,
                                      const StepCurve* empirical = nullptr) {
  return detail::risks_beside(answer, empirical, "Aalen-Johansen",
                              empirical != nullptr ? empirical->end() : infinity);
}

/// The same, which says whose Aalen-Johansen estimate it is.
[[nodiscard]] inline Table risk_table(const PassageAnalysis& analysis) {
  return detail::risks_beside(analysis.answer,
                              analysis.empirical.times.empty() ? nullptr : &analysis.empirical,
                              empirical_label(analysis), analysis.follow_up);
}

/// The summaries, led by those that follow-up supports.
[[nodiscard]] inline Table summary_table(const PassageAnswer& answer,
                                         const std::vector<std::string>& extrapolated = {}) {
  Table table{.header = {"summary", "value", ""}};
  const auto add = [&](const std::string& label, const char* field,
                       double PassageSummary::* value) {
    if (std::isnan(answer.estimate.*value)) return;
    const bool beyond = std::ranges::contains(extrapolated, field);
    table.add({label, detail::with_limits(answer, value), beyond ? "extrapolated" : ""});
  };
  const std::string until = ", up to " + number(answer.estimate.horizon);
  if (answer.estimate.has_other_ends) {
    add("mean time before arriving or any other end" + until, "time_alive",
        &PassageSummary::time_alive);
    add("mean time before arriving, with that after other ends" + until, "restricted_mean",
        &PassageSummary::restricted_mean);
  } else {
    add("restricted mean time" + until, "restricted_mean", &PassageSummary::restricted_mean);
  }
  add("median time", "median", &PassageSummary::median);
  add("chance of ever arriving", "reach", &PassageSummary::reach);
  add("mean time, given arrival", "mean", &PassageSummary::mean_given_arrival);
  add("median time, given arrival", "median_given_arrival", &PassageSummary::median_given_arrival);
  return table;
}

/// Each state's mean time and visits before the horizon.
[[nodiscard]] inline Table state_use_table(const PassageAnswer& answer) {
  const std::string until = " up to " + number(answer.estimate.horizon);
  Table table{.header = {"state", "mean time" + until, "mean visits" + until}};
  for (std::size_t i = 0; i < answer.estimate.states.size(); ++i)
    table.add(
        {answer.estimate.states[i].state,
         detail::with_limits(answer,
                             [&](const PassageSummary& s) { return s.states[i].restricted_time; }),
         detail::with_limits(answer, [&](const PassageSummary& s) { return s.states[i].visits; })});
  return table;
}

/// The chance of being in each state at each time asked.
[[nodiscard]] inline Table occupation_table(const PassageAnswer& answer) {
  Table table{.header = {"time"}};
  for (const StateUse& use : answer.estimate.states) table.header.push_back(use.state);
  for (std::size_t t = 0; t < answer.question.times.size(); ++t) {
    table.add({answer.question.times[t]});
    for (std::size_t i = 0; i < answer.estimate.states.size(); ++i)
      table.rows.back().emplace_back(detail::with_limits(
          answer, [&](const PassageSummary& s) { return s.states[i].occupation[t]; }));
  }
  return table;
}

/// The branches of a graph that is taken as given.
[[nodiscard]] inline Table branch_table(const Flowgraph<>& graph) {
  Table table{.header = {"from", "to", "probability", "median stay", "law"}};
  for (const Branch<>& branch : graph.branches())
    table.add({branch.from, branch.to, number(branch.probability, 3), number(median(branch.law), 3),
               detail::law_name(branch.law)});
  return table;
}

/// The branches of a fit's graph, or a patient's, led by what follow-up identifies. The chance of
/// ever taking one is marked where more than a hundredth of stays lie outside follow-up.
[[nodiscard]] inline Table branch_table(const Flowgraph<>& graph, const FlowgraphFit& fit) {
  Table table{
      .header = {"from", "to", "events", "fitted as", "chance in follow-up", "chance ever"}};
  for (std::size_t i = 0; const Branch<>& branch : graph.branches()) {
    const BranchSummary& seen = fit.branches[i++];
    const StateSummary& state = fit.state(branch.from);
    double covered = 0.0;
    for (const Branch<>& other : graph.branches())
      if (other.from == branch.from)
        covered += other.probability *
                   (cdf(other.law, state.follow_up) - cdf(other.law, state.first_watched));
    const LawFamily* family = find_law_family(seen.family);
    const bool is_tabulated = branch.law.target<TabulatedLaw>() != nullptr;
    table.add({branch.from, branch.to, seen.events,
               !is_tabulated ? detail::law_name(branch.law)
                             : text(family != nullptr ? family->title() : seen.family, " hazard",
                                    seen.clock == Clock::forward ? ", forward clock" : ""),
               fixed(incidence_in_follow_up(graph, branch, state), 3) +
                   (state.first_watched > 0 ? " from " + number(state.first_watched, 3) + " to "
                                            : " by ") +
                   number(state.follow_up, 3),
               fixed(branch.probability, 3)});
    if (covered < 0.99) table.rows.back().emplace_back("extrapolated");
    table.header.resize(std::max(table.header.size(), table.rows.back().size()));
  }
  return table;
}

[[nodiscard]] inline Table stays_table(const FlowgraphFit& fit) {
  Table table{.header = {"state", "stays used", "censored", "of zero length", "log-likelihood",
                         "parameters"}};
  if (fit.has_covariates()) table.header.emplace_back("left out");
  for (const StateSummary& state : fit.states) {
    table.add({state.name, state.stays, state.censored, state.zero_length,
               fixed(state.log_likelihood, 2),
               fixed(state.parameters, state.parameters == std::round(state.parameters) ? 0 : 1)});
    if (fit.has_covariates()) table.rows.back().emplace_back(state.incomplete);
  }
  return table;
}

[[nodiscard]] inline Table semi_markov_table(const std::vector<EntryTimeTest>& tests) {
  Table table{
      .header = {"branch", "log hazard ratio", "standard error", "p", "Holm's p", "assumption"}};
  for (const EntryTimeTest& test : tests)
    table.add({arrow(test.from, test.to), number(test.log_hazard_ratio, 3),
               number(test.standard_error, 2), number(test.p, 2), number(test.adjusted_p, 2),
               test.rejects() ? "rejected" : "not rejected"});
  return table;
}

/// Each group's risk at the times asked, with a star where that is beyond its follow-up.
[[nodiscard]] inline Table group_table(const GroupComparison& comparison) {
  Table table{.header = {"time"}};
  for (const GroupAnalysis& group : comparison.groups) {
    const PassageAnswer& answer = group.analysis.answer;
    table.header.push_back(text(group.name, " (n = ", group.analysis.fit.subjects, ")"));
    for (std::size_t i = 0; const double t : answer.question.times) {
      if (table.rows.size() == i) table.add({t});
      table.rows[i].emplace_back(
          detail::with_limits(answer, [&](const PassageSummary& s) { return s.cdf[i]; }) +
          (t > group.analysis.follow_up ? "*" : ""));
      ++i;
    }
  }
  return table;
}

[[nodiscard]] inline std::string log_rank_sentence(const GroupComparison& comparison) {
  const LogRankTest& test = comparison.log_rank;
  if (std::isnan(test.statistic)) return "There is no log-rank test.";
  return text("Log-rank test by ", comparison.covariate, ": chi-square ", number(test.statistic, 3),
              " on ", test.df, test.df == 1 ? " degree" : " degrees",
              " of freedom, p = ", number(test.p, 2), ".");
}

// Each of these sentences begins with a space, or is empty.

/// Whom a model with covariates answers for. `besides` is anything else that is known of them.
[[nodiscard]] inline std::string patient_sentence(const std::vector<Regressor>& regressors,
                                                  const Patient& patient,
                                                  const std::string& besides = {}) {
  std::string list;
  for (const std::string& name : covariates_of(regressors)) {
    const Regressor& regressor = *std::ranges::find(regressors, name, &Regressor::covariate);
    const auto given = patient.find(name);
    const std::string value = given != patient.end()
                                  ? std::visit([](const auto& v) { return text(v); }, given->second)
                              : regressor.is_numeric() ? number(regressor.mean) + " (the mean)"
                                                       : "at the cohort's mix";
    list += text(list.empty() ? " with " : ", ", name, " ", value);
  }
  if (!besides.empty()) list += text(list.empty() ? " " : ", ", besides);
  return list.empty() ? list : " For a patient" + list + ".";
}

/// Whom a fit with covariates or an entry effect answers for.
[[nodiscard]] inline std::string patient_sentence(const FlowgraphFit& fit,
                                                  const PassageQuestion& question) {
  if (!fit.hazards) return "";
  return patient_sentence(fit.hazards->regressors, question.patient,
                          std::isnan(question.entered) ? ""
                                                       : text("who entered ", question.from, " at ",
                                                              number(question.entered)));
}

[[nodiscard]] inline std::string limits_sentence(const PassageAnalysis& analysis) {
  if (!analysis.answer.lower) return "";
  return text(" Limits are pointwise, at ", percent(analysis.confidence, 0),
              analysis.replicates == 0 ? ""
                                       : text(", from ", analysis.replicates - analysis.failed,
                                              " resamples of the subjects"),
              ".");
}

[[nodiscard]] inline std::string lattice_sentence(const FlowgraphFit& fit) {
  if (fit.time_step == 0) return "";
  return text(" Times are in steps of ", number(fit.time_step, 3),
              ", so each stands for the step before it.");
}

}  // namespace sojourn::plot
