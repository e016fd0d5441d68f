#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <functional>
#include <string>
#include <vector>

#include <sojourn/flowgraph/analysis.hpp>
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
  if (const auto* gamma = law.target<Gamma<>>()) return "gamma, shape " + number(gamma->shape(), 3);
  if (const auto* weibull = law.target<Weibull<>>())
    return "Weibull, shape " + number(weibull->shape(), 3);
  if (const auto* lognormal = law.target<Lognormal<>>())
    return "lognormal, sigma " + number(lognormal->sigma(), 3);
  const auto* mixture = law.target<ErlangMixture<>>();
  if (mixture == nullptr)
    return law.phases() > 0 ? text("phase-type, order ", law.phases()) : "other";
  if (mixture->shapes() == std::vector{1}) return "exponential";
  std::vector<int> shapes = mixture->shapes();
  std::sort(shapes.begin(), shapes.end());
  std::string name = "Erlang";
  for (const int shape : shapes) name += text(name.back() == 'g' ? " " : ", ", shape);
  return name;
}

}  // namespace detail

/// The risk and hazard at each time asked; with `empirical`, beside Aalen-Johansen's estimate.
/// A row says so if it is beyond follow-up, or so far in a tail that its digits are few.
[[nodiscard]] inline Table risk_table(const PassageAnswer& answer,
                                      const StepCurve* empirical = nullptr) {
  Table table{.header = {"time", "risk", "hazard"}};
  if (empirical != nullptr) table.header.insert(table.header.end(), {"Aalen-Johansen", "at risk"});
  for (std::size_t i = 0; i < answer.question.times.size(); ++i) {
    const double t = answer.question.times[i];
    const bool beyond = empirical != nullptr && t > empirical->end();
    table.add({t, detail::with_limits(answer, [&](const PassageSummary& s) { return s.cdf[i]; }),
               detail::with_limits(answer, [&](const PassageSummary& s) { return s.hazard[i]; })});
    auto& row = table.rows.back();
    if (empirical != nullptr)
      row.insert(row.end(), {fixed(beyond ? undefined : empirical->at(t), 3),
                             std::lround(empirical->at_risk_at(t))});
    if (beyond || !answer.estimate.accurate[i])
      row.emplace_back(beyond ? "extrapolated" : "approximate");
    table.header.resize(std::max(table.header.size(), row.size()));
  }
  return table;
}

/// The summaries, led by those that follow-up supports.
[[nodiscard]] inline Table summary_table(const PassageAnswer& answer,
                                         const std::vector<std::string>& extrapolated = {}) {
  Table table{.header = {"summary", "value", ""}};
  const auto add = [&](const std::string& label, const char* field,
                       double PassageSummary::* value) {
    if (std::isnan(answer.estimate.*value)) return;
    const bool beyond = std::count(extrapolated.begin(), extrapolated.end(), field) > 0;
    table.add({label, detail::with_limits(answer, value), beyond ? "extrapolated" : ""});
  };
  add("restricted mean time, up to " + number(answer.estimate.horizon), "restricted_mean",
      &PassageSummary::restricted_mean);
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

/// `counts`, in the order of the branches, adds their events.
[[nodiscard]] inline Table branch_table(const Flowgraph<>& graph,
                                        const std::vector<BranchSummary>& counts = {}) {
  Table table{.header = {"from", "to", "probability", "median stay", "law"}};
  if (!counts.empty()) table.header.emplace_back("events");
  for (std::size_t i = 0; const Branch<>& branch : graph.branches()) {
    table.add({branch.from, branch.to, number(branch.probability, 3), number(median(branch.law), 3),
               detail::law_name(branch.law)});
    if (!counts.empty()) table.rows.back().emplace_back(counts[i++].events);
  }
  return table;
}

[[nodiscard]] inline Table stays_table(const FlowgraphFit& fit) {
  Table table{
      .header = {"state", "stays", "censored", "of zero length", "log-likelihood", "parameters"}};
  for (const StateSummary& state : fit.states)
    table.add({state.name, state.stays, state.censored, state.zero_length,
               fixed(state.log_likelihood, 2), state.parameters});
  return table;
}

/// Effects as ratios, with Wald's 95% limits.
[[nodiscard]] inline Table effect_table(const std::vector<Effect>& effects) {
  Table table{.header = {"branch", "covariate", "effect on", "ratio (95% limits)", "p"}};
  for (const Effect& effect : effects) {
    const auto ratio = [&](double z) {
      const double value = std::exp(effect.estimate + (z == 0 ? 0 : z * effect.standard_error));
      return value > 0.01 && value < 100 ? fixed(value, 3) : number(value, 3);
    };
    table.add({effect.to.empty() ? effect.from + ", never left" : arrow(effect.from, effect.to),
               effect.regressor,
               effect.kind == Effect::Kind::odds ? "odds vs " + effect.versus : "time",
               text(ratio(0), " (", ratio(-1.96), " to ", ratio(1.96), ")"), number(effect.p, 2)});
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
          (t > group.analysis.empirical.end() ? "*" : ""));
      ++i;
    }
  }
  return table;
}

[[nodiscard]] inline std::string log_rank_sentence(const GroupComparison& comparison) {
  const LogRankTest& test = comparison.log_rank;
  return text("Log-rank test by ", comparison.covariate, ": chi-square ", number(test.statistic, 3),
              " on ", test.df, test.df == 1 ? " degree" : " degrees",
              " of freedom, p = ", number(test.p, 2), ".");
}

/// Whom a fit with covariates answers for; empty without them.
[[nodiscard]] inline std::string patient_sentence(const FlowgraphFit& fit, const Patient& patient) {
  std::string list;
  Labels seen;
  for (const Regressor& regressor : fit.regressors) {
    if (seen.find(regressor.covariate)) continue;
    seen.add(regressor.covariate);
    const auto given = patient.find(regressor.covariate);
    std::string value =
        regressor.levels.size() > 0 ? "at the cohort's mix" : number(regressor.of(patient));
    if (given == patient.end() && regressor.levels.size() == 0) value += " (the mean)";
    if (given != patient.end() && regressor.levels.size() > 0)
      value = std::get<std::string>(given->second);
    list += text(list.empty() ? "For a patient with " : ", ", regressor.covariate, " ", value);
  }
  return list.empty() ? list : list + ".";
}

}  // namespace sojourn::plot
