#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/panel/analysis.hpp>
#include <sojourn/panel/decoding.hpp>
#include <sojourn/panel/estimates.hpp>
#include <sojourn/panel/life_expectancy.hpp>
#include <sojourn/panel/prevalence.hpp>
#include <sojourn/panel/propose_moves.hpp>
#include <sojourn/plot/effect_figures.hpp>
#include <sojourn/plot/passage_tables.hpp>
#include <sojourn/plot/table.hpp>

// A panel model and its checks, as tables and sentences.
namespace sojourn::plot {
namespace detail {

[[nodiscard]] inline std::string limited_text(const Limited& value) {
  return text(number(value.estimate, 3), " (", number(value.lower, 3), " to ",
              number(value.upper, 3), ")");
}

/// As the option --moves takes them, with spaces at which a report can break the line.
[[nodiscard]] inline std::string listed_moves(const std::vector<Move>& moves) {
  std::string list;
  for (const Move& move : moves) sojourn::detail::add_item(list, move.from, ":", move.to);
  return list;
}

}  // namespace detail

/// How often each record was followed by each.
[[nodiscard]] inline Table pair_table(const Visits& visits) {
  const Matrix<> pairs = observed_pairs(visits);
  Table table{.header = {"from \\ to"}};
  table.header.append_range(visits.readings());
  for (Index from = 0; from < pairs.rows(); ++from) {
    if (pairs.row(from).sum() == 0) continue;
    table.add({visits.readings()[from]});
    for (const double count : pairs.row(from)) table.rows.back().emplace_back(std::lround(count));
  }
  return table;
}

[[nodiscard]] inline std::string proposal_sentence(const ProposedMoves& proposal) {
  return text("The fewest moves that explain these pairs are ",
              detail::listed_moves(proposal.fewest), ".",
              proposal.ends.empty()
                  ? ""
                  : " The visits do not rule out " + detail::listed_moves(proposal.ends) + ".",
              proposal.added.empty()
                  ? ""
                  : " The likelihood also asks for " + detail::listed_moves(proposal.added) + ".",
              " They are fitted here; name your own with --moves.");
}

[[nodiscard]] inline std::string fit_sentence(const PanelFit& fit) {
  const PanelModel& model = fit.model;
  std::vector<std::string> exact;
  for (Index state = 0; state < model.states.size(); ++state)
    if (model.stays[to_size(state)].exact) exact.push_back(model.states[state]);
  return text(
      model.phases() > model.states.size() ? "A model with hidden phases" : "A Markov model",
      " of ", fit.intervals, " intervals between the visits of ", fit.subjects,
      " subjects, followed up to ", number(model.clock.follow_up), ".",
      exact.empty() ? ""
      : std::ssize(exact) == model.states.size()
          ? " Every move is dated exactly."
          : " Entry to " + any_of(exact) +
                " is dated exactly, and each subject's follow-up for it ends at their last row.",
      " The log-likelihood is ", fixed(fit.log_likelihood, 2), ", with ", number(fit.parameters, 3),
      " parameters.");
}

[[nodiscard]] inline Table rate_table(const std::vector<MoveRate>& rates) {
  Table table{.header = {"move", "rate", "share of exits", "moves implied"}};
  for (const MoveRate& move : rates) {
    table.add({arrow(move.from, move.to), detail::limited_text(move.rate),
               fixed(move.probability, 3), fixed(move.events, 1)});
    if (!move.identified) table.rows.back().emplace_back("hardly identified");
    table.header.resize(std::max(table.header.size(), table.rows.back().size()));
  }
  return table;
}

[[nodiscard]] inline Table mean_stay_table(const std::vector<MeanStay>& stays) {
  Table table{.header = {"state", "mean stay"}};
  if (std::ranges::any_of(stays, &MeanStay::extrapolated)) table.header.emplace_back();
  for (const auto& [state, mean, extrapolated] : stays) {
    table.add({state, detail::limited_text(mean)});
    if (extrapolated) table.rows.back().emplace_back("extrapolated");
  }
  return table;
}

[[nodiscard]] inline Table misread_table(const std::vector<MisreadShare>& shares) {
  Table table{.header = {"true state", "recorded as", "chance"}};
  for (const auto& [state, recorded, chance] : shares)
    table.add({state, recorded, detail::limited_text(chance)});
  return table;
}

/// The risk and hazard at each time asked.
[[nodiscard]] inline Table risk_table(const PanelAnalysis& analysis) {
  return detail::risks_beside(analysis.answer, nullptr, "", analysis.follow_up);
}

/// Each group's risk at the times asked, with a star where that is beyond its follow-up.
[[nodiscard]] inline Table group_table(const std::vector<PanelGroup>& groups) {
  Table table{.header = {"time"}};
  for (const double t : groups.at(0).analysis.answer.question.times) table.add({t});
  for (const auto& [name, fit, analysis] : groups) {
    table.header.push_back(text(name, " (n = ", fit.subjects, ")"));
    for (std::size_t i = 0; i < table.rows.size(); ++i)
      table.rows[i].emplace_back(
          detail::with_limits(analysis.answer, [&](const PassageSummary& s) { return s.cdf[i]; }) +
          (analysis.answer.question.times[i] > analysis.follow_up ? "*" : ""));
  }
  return table;
}

[[nodiscard]] inline Table life_expectancy_table(const std::vector<LifeExpectancy>& rows) {
  const bool has_ages = !std::isnan(rows.at(0).age);
  Table table{.header = {"on entering", "time left"}};
  if (has_ages) table.header.insert(table.header.begin(), "at");
  for (const MeanStay& part : rows[0].states) table.header.push_back("in " + part.state);
  table.header.emplace_back("extrapolated");
  for (const LifeExpectancy& row : rows) {
    std::vector<Cell> cells{row.from, detail::limited_text(row.total)};
    if (has_ages) cells.insert(cells.begin(), row.age);
    for (const MeanStay& part : row.states) cells.emplace_back(number(part.mean.estimate, 3));
    cells.emplace_back(percent(row.beyond_follow_up, 0));
    table.add(std::move(cells));
  }
  return table;
}

inline constexpr const char* prevalence_caption =
    "The percentage of visits that found each state, and in brackets the model's, given each "
    "subject's earlier records. A star marks a gap of over three standard errors.";

[[nodiscard]] inline Table prevalence_table(const Prevalence& prevalence) {
  constexpr double far = 3.0;
  Table table{.header = {"time since first visit", "visits"}};
  for (const Index state : prevalence.shown) table.header.push_back(prevalence.states[state]);
  for (const PrevalencePeriod& period : prevalence.periods) {
    table.add({text(number(period.begin, 3), " to ", number(period.end, 3)), period.visits});
    for (const Index s : prevalence.shown)
      table.rows.back().emplace_back(text(
          fixed(100 * period.observed[s], 1), " (", fixed(100 * period.expected[s], 1), ")",
          std::abs(period.observed[s] - period.expected[s]) > far * period.standard_error[s] + 1e-9
              ? "*"
              : " "));
  }
  return table;
}

[[nodiscard]] inline std::string decoding_sentence(const DecodedVisits& decoded) {
  return text("Subject ", decoded.id, ": the chance of each true state, given all their visits. ",
              "The likeliest path has a chance of ", percent(decoded.path_probability), ".");
}

/// A row for each visit, and two for the present if that is later than the last.
[[nodiscard]] inline Table decoding_table(const DecodedVisits& decoded, const Labels& states) {
  Table table{.header = {"time", "record", "likeliest path"}};
  table.header.append_range(states);
  const auto add = [&](std::vector<Cell> cells, const Vector<>& chances) {
    for (const double chance : chances) cells.emplace_back(fixed(chance, 3));
    table.add(std::move(cells));
  };
  for (std::size_t k = 0; k < decoded.times.size(); ++k)
    add({decoded.times[k], decoded.records[k], states[decoded.path[k]]},
        decoded.probabilities.row(to_index(k)));
  if (decoded.now == decoded.times.back()) return table;
  add({decoded.now, "now", ""}, decoded.present);
  if (decoded.present_if_alive.allFinite() && !decoded.present_if_alive.isApprox(decoded.present))
    add({decoded.now, "now, if alive", ""}, decoded.present_if_alive);
  return table;
}

}  // namespace sojourn::plot
