#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/egps/analysis.hpp>
#include <sojourn/egps/rules.hpp>
#include <sojourn/plot/table.hpp>

// Tables of E-GPS states and their analyses, for a report or a terminal.
namespace sojourn::plot {

namespace detail {

[[nodiscard]] inline std::string p_cell(double p) {
  if (p < 1e-4) return "<0.0001";
  if (p < 1e-3) return fixed(p, 4);
  return fixed(p, p < 0.1 ? 3 : 2);
}

[[nodiscard]] inline std::string with_limits(double value, double lower, double upper) {
  if (std::isnan(lower)) return number(value, 3);
  return fixed(value, 2) + " (" + fixed(lower, 2) + " to " + fixed(upper, 2) + ")";
}

}  // namespace detail

[[nodiscard]] inline Table states_table(const egps::Configuration& configuration) {
  Table table{.header = {"state", "training rows", "type + among them", "score", "p", "certified"}};
  for (Index s = 0; const std::string& name : configuration.names()) {
    const egps::State& state = configuration[s++];
    table.add({name, state.training.rows(), percent(state.training.share(egps::Status::positive))});
    if (!state.is_dedicated()) continue;
    const char* verdict = std::isnan(state.p_value) ? "not tested" : "NO";
    table.rows.back().insert(
        table.rows.back().end(),
        {fixed(state.score, 1), detail::p_cell(state.p_value), state.certified ? "yes" : verdict});
  }
  return table;
}

namespace detail {

/// The conditions of each d-state. A long sum, such as a wide table's signature, is given a name
/// there, and is spelt out once.
struct WrittenRules {
  WrittenRules(const egps::Configuration& configuration, Index most_terms) {
    constexpr std::size_t most_inline = 12;
    for (Index s = 0; s < configuration.d_states(); ++s) {
      of_state.emplace_back();
      for (const egps::Face& face : configuration[s].faces) {
        auto [sum, bound] = rule_sides(configuration, face, most_terms);
        if (!bound.starts_with(" is ") &&
            std::min(measures_of(configuration, face).size(), to_size(most_terms)) > most_inline)
          sum = name(sums.add(sum));
        of_state.back().push_back(printable(sum + bound));
      }
    }
  }

  [[nodiscard]] static std::string name(Index sum) { return text("(sum ", sum + 1, ")"); }

  std::vector<std::vector<std::string>> of_state;
  Labels sums;
};

}  // namespace detail

/// The text of each state, such as "D1+: nodes >= 3.5", with a further line for each further
/// condition; and then that of each sum of over 12 terms that they name.
[[nodiscard]] inline std::vector<std::string> state_rules(const egps::Configuration& configuration,
                                                          Index most_terms = egps::most_measures) {
  if (configuration.d_states() == 0) return {"C: every sample; no d-state was found"};
  const detail::WrittenRules written(configuration, most_terms);
  const Labels names = configuration.names();
  std::vector<std::string> lines;
  for (Index s = 0; const std::vector<std::string>& conditions : written.of_state) {
    std::string line;
    for (const std::string& rule : conditions) line += (line.empty() ? "" : "\n and ") + rule;
    lines.push_back(names[s++] + ": " + (line.empty() ? "every sample" : line));
  }
  lines.emplace_back("C: every other sample");
  for (Index k = 0; const std::string& sum : written.sums)
    lines.push_back(detail::WrittenRules::name(k++) + " = " + printable(sum));
  return lines;
}

/// The same, with a row for each condition.
[[nodiscard]] inline Table rules_table(const egps::Configuration& configuration,
                                       Index most_terms = egps::most_measures) {
  Table table{.header = {"state", "condition"}};
  const detail::WrittenRules written(configuration, most_terms);
  const Labels names = configuration.names();
  for (Index s = 0; s < configuration.d_states(); ++s) {
    for (bool first = true; std::string rule : written.of_state[to_size(s)]) {
      for (const auto& [typed, set] : {std::pair(" <= ", " \u2264 "), {" >= ", " \u2265 "}})
        if (const std::size_t at = rule.rfind(typed); at != std::string::npos)
          rule.replace(at, 4, set);
      table.add({std::exchange(first, false) ? names[s] : "", rule});
    }
  }
  for (Index k = 0; const std::string& sum : written.sums)
    table.add({detail::WrittenRules::name(k++), sum});
  return table;
}

/// How the risk is made up; empty without a trend. A trend of more terms is only described.
[[nodiscard]] inline std::string trend_sentence(const egps::Configuration& configuration,
                                                Index most_terms = 64) {
  const egps::Trend& trend = configuration.trend();
  if (trend.empty()) return "";
  const Index terms = (trend.slopes.array() != 0).count();
  return text("The default risk averages that of the states (weight ", fixed(1 - trend.weight, 2),
              ") and that of an uncertified trend, ",
              terms > most_terms
                  ? text("a logistic regression on ", terms, " measures")
                  : "whose log odds of type + are " + printable(trend_formula(configuration)),
              ".",
              trend.bends.empty() || terms > most_terms
                  ? ""
                  : " clamp(x, a, b) is x, held between a and b.");
}

/// Which blanks enter the risk; empty if none does. Their odds ratios are at the overall risk.
[[nodiscard]] inline std::string blanks_sentence(const egps::Configuration& configuration) {
  constexpr Index most = 10;
  if (configuration.blanks().empty()) return "";
  const double share = configuration.training().share(egps::Status::positive);
  Labels names;
  Vector<> sums = Vector<>::Zero(configuration.scales().size());  // for each of the names
  for (const egps::BlankTerm& term : configuration.blanks())
    for (const Index j : term.measures)
      sums[names.add(configuration.measures()[to_size(j)].name)] +=
          (term.shift + term.gain * std::log(share / (1 - share))) /
          static_cast<double>(term.measures.size());
  std::string ratios;
  for (const Index k :
       egps::detail::largest_entries(sums.head(names.size()), std::min(most, names.size())))
    sojourn::detail::add_item(ratios, number(std::exp(sums[k]), 2), " for ", printable(names[k]));
  if (names.size() > most) ratios += text(", and less for ", names.size() - most, " more");
  return "Blanks go with the status, so the default risk is then fitted again with them. A blank "
         "multiplies the odds of type + by about " +
         ratios +
         ". That holds for new patients only if they are measured on the same grounds, so ignore "
         "a column that is filled in after the outcome.";
}

/// What the logarithms in the rules and the trend make of a low value; empty if there are none.
[[nodiscard]] inline std::string logarithm_sentence(const egps::Configuration& configuration) {
  Vector<> weights = Vector<>::Zero(configuration.scales().size());
  if (!configuration.trend().empty()) weights = configuration.trend().slopes.cwiseAbs();
  for (const egps::State& state : configuration.states())
    for (const egps::Face& face : state.faces) weights += face.normal.cwiseAbs();
  std::string floors;
  for (Index j = 0; const egps::Measure& measure : configuration.measures())
    if (weights[j++] > 0 && measure.is_logarithmic())
      sojourn::detail::add_item(floors, printable(measure.name), " ", measure.log.floor);
  if (floors.empty()) return "";
  return "ln is the natural logarithm. In it, a value below its measure's floor counts as that "
         "floor: " +
         floors + ".";
}

[[nodiscard]] inline Table performance_table(const egps::Performance& performance) {
  return {
      .header = {"AUC", "AUC, states alone", "accuracy", "Brier score", "rows in d-states",
                 "purity there", "states"},
      .rows = {{fixed(performance.auc, 3), fixed(performance.auc_of_states, 3),
                percent(performance.accuracy), fixed(performance.brier, 3),
                percent(performance.coverage), percent(performance.purity), performance.states}}};
}

[[nodiscard]] inline Table prognosis_table(const egps::Configuration& configuration,
                                           std::span<const egps::Prognosis> results) {
  Table table{.header = {"state", "rows", "share of + (95% limits)", "binomial p",
                         "goodness-of-fit p", "odds ratio", "chi-square p", "Fisher p"}};
  for (Index s = 0; const std::string& name : configuration.names()) {
    const egps::Prognosis& result = results[to_size(s)];
    table.add({name, result.tally.rows(),
               detail::with_limits(result.share, result.interval.lower, result.interval.upper)});
    if (configuration[s++].is_dedicated())
      table.rows.back().insert(
          table.rows.back().end(),
          {detail::p_cell(result.binomial.p), detail::p_cell(result.goodness_of_fit.p),
           number(result.fisher.statistic, 3), detail::p_cell(result.chi_square.p),
           detail::p_cell(result.fisher.p)});
  }
  return table;
}

[[nodiscard]] inline Table survival_table(const egps::Configuration& configuration,
                                          const egps::SurvivalAnalysis& survival) {
  Table table{.header = {"state", "rows", "events", "median", "log-rank p against the rest",
                         "hazard ratio (95% limits)"}};
  for (Index s = 0; const std::string& name : configuration.names()) {
    const egps::StateSurvival& state = survival.states[to_size(s)];
    const std::string ratio =
        detail::with_limits(std::exp(state.log_hazard_ratio.estimate), std::exp(state.limits.lower),
                            std::exp(state.limits.upper));
    const bool is_reference = s++ == survival.reference;
    if (state.rows == 0) continue;
    table.add({name, state.rows, state.events,
               std::isinf(state.curve.median()) ? "not reached" : number(state.curve.median()),
               detail::p_cell(state.against_rest.p), is_reference ? "1 (reference)" : ratio});
  }
  return table;
}

[[nodiscard]] inline Table subtype_table(const egps::Configuration& configuration,
                                         std::span<const egps::SubtypeInState> strata,
                                         const Labels& subtypes) {
  const Labels names = configuration.names();
  Table table{.header = {"state", "subtype", "rows", "fold enrichment", "adjusted p",
                         "phi with type +", "Fisher p"}};
  for (const egps::SubtypeInState& stratum : strata)
    if (stratum.rows > 0)
      table.add({names[stratum.state], subtypes[stratum.subtype], stratum.rows,
                 fixed(stratum.enrichment.fold, 2), detail::p_cell(stratum.adjusted_p),
                 fixed(stratum.phi, 2), detail::p_cell(stratum.link_to_status.p)});
  return table;
}

/// A star marks a comparison of measures that the faces use.
[[nodiscard]] inline Table contrast_table(const egps::Configuration& configuration,
                                          std::span<const egps::Contrast> contrasts) {
  Table table{.header = {"groups", "most different", "difference", "Welch", "Hotelling", "boundary",
                         "model", "property"}};
  for (const egps::Contrast& contrast : contrasts) {
    const egps::MeasureContrast& most = *std::ranges::min_element(
        contrast.measures, {}, [](const auto& m) { return std::fmin(m.welch.log_p, 1.0); });
    table.add({contrast.first + " vs " + contrast.second + (contrast.by_construction ? " *" : ""),
               configuration.measures()[to_size(most.measure)].label() +
                   (most.by_construction ? " *" : ""),
               number(most.difference, 3)});
    for (const egps::AdjustedTest* test : {&most.welch, &contrast.hotelling, &contrast.boundary,
                                           &contrast.model, &contrast.property})
      table.rows.back().emplace_back(detail::p_cell(test->adjusted_p));
  }
  return table;
}

[[nodiscard]] inline Table role_regression_table(const egps::Configuration& configuration,
                                                 std::span<const egps::RoleRegression> results) {
  const Labels names = configuration.names();
  Table table{.header = {"state", "regression", "measures", "rows", "df", "score p", "Wald p"}};
  for (const egps::RoleRegression& result : results) {
    for (const auto* fit : {&result.logistic, &result.cox}) {
      for (std::size_t k = 0; fit->has_value() && k < result.roles.size(); ++k) {
        const BlockTests& tests = (*fit)->blocks[k];
        table.add({names[result.state], fit == &result.cox ? "Cox" : "logistic",
                   result.roles[k] == egps::Role::geno ? "geno" : "enviro", (*fit)->rows,
                   tests.score.df, detail::p_cell(tests.score.p), detail::p_cell(tests.wald.p)});
      }
    }
  }
  return table;
}

/// Counts of the steps seen, each with its estimated probability.
[[nodiscard]] inline Table transfer_table(const egps::Staging& staging) {
  Table table{.header = {"from"}};
  for (const std::string& name : staging.sequences.states) table.header.push_back("to " + name);
  for (Index i = 0; i < std::ssize(staging.stages); ++i) {
    table.add({staging.sequences.states[i]});
    for (Index j = 0; j < staging.counts.cols(); ++j)
      table.rows.back().emplace_back(fixed(staging.counts(i, j), 0) + " (" +
                                     percent(staging.probability(i, j)) + ")");
  }
  return table;
}

}  // namespace sojourn::plot
