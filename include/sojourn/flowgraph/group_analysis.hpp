#pragma once
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/analysis.hpp>
#include <sojourn/stats/groups.hpp>

namespace sojourn {

struct GroupAnalysis {
  std::string name;
  PassageAnalysis analysis;
};

/// A flowgraph of its own for each risk group.
struct GroupComparison {
  std::string covariate{};
  std::vector<GroupAnalysis> groups{};  ///< Those for which an estimate exists.
  LogRankTest log_rank{};               ///< Over all the groups, with no model.
  std::vector<std::string> warnings{};
};

/// A question with no times is answered at round ones within the whole cohort's follow-up.
[[nodiscard]] inline GroupComparison compare_groups(const Histories& histories,
                                                    std::string_view covariate,
                                                    PassageQuestion question,
                                                    const AnalysisOptions& options = {}) {
  const Grouping grouping = split_by(histories, covariate);
  GroupComparison comparison{
      .covariate = std::string(covariate),
      .log_rank = compare_passage(grouping.groups, question.from, question.to, question.elapsed)};
  require(std::count(options.fit.covariates.begin(), options.fit.covariates.end(), covariate) == 0,
          "'", covariate, "' cannot both make the groups and be a covariate within them");
  if (!options.fit.weights.empty()) {
    comparison.log_rank = {};
    comparison.warnings.emplace_back(
        "the log-rank test does not hold under sampling weights, and is left out");
  }
  if (question.times.empty())
    question.times = round_times(
        empirical_passage(histories, question.from, question.to, question.elapsed).end());
  if (grouping.missing > 0)
    comparison.warnings.push_back(
        text(grouping.missing, " subjects have no '", covariate, "', and are in no group"));
  for (const Group& group : grouping.groups) {
    const std::string place = text(covariate, " = ", group.name, ": ");
    try {
      comparison.groups.push_back(
          {group.name, analyse_passage(group.histories, question, options)});
      for (const std::string& warning : comparison.groups.back().analysis.warnings)
        comparison.warnings.push_back(place + warning);
    } catch (const NoEstimate& error) {
      comparison.warnings.push_back(place + error.what());
    }
  }
  return comparison;
}

}  // namespace sojourn
