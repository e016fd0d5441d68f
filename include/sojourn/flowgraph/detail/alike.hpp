#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <sojourn/flowgraph/passage_question.hpp>
#include <sojourn/stats/histories.hpp>

namespace sojourn::detail {

/// Whether any subject's value changes. To choose subjects by it would be to choose by their
/// future.
[[nodiscard]] inline bool ever_changes(const Histories& histories, const Covariate& covariate) {
  const auto differ = [&](Index a, Index b) {
    return std::abs(covariate.values[to_size(a)] - covariate.values[to_size(b)]) > 0;
  };
  for (Index subject = 0; subject < histories.subjects(); ++subject)
    for (const Stay& stay : histories.stays(subject))
      if (differ(stay.record, histories.stays(subject).front().record)) return true;
  return std::ranges::any_of(histories.changes(), [&](const CovariateChange& change) {
    return differ(change.record, histories.stays()[to_size(change.stay)].record);
  });
}

/// The subjects who have every value that the question gives its patient; none, if they are too few
/// for a curve. Nothing if the question is about the whole cohort.
[[nodiscard]] inline std::optional<std::vector<Index>> subjects_like(
    const Histories& histories, const PassageQuestion& question) {
  constexpr std::size_t fewest = 20;
  if (question.patient.empty() && std::isnan(question.entered)) return {};
  std::vector<Index> alike;
  for (Index subject = 0; subject < histories.subjects(); ++subject) {
    const auto stays = histories.stays(subject);
    const auto first =
        std::ranges::find(stays, histories.states().index(question.from), &Stay::from);
    if (first != stays.end() &&
        (std::isnan(question.entered) || first->began() == question.entered))
      alike.push_back(subject);
  }
  for (const auto& [name, given] : question.patient) {
    const Covariate& covariate = histories.covariate(name);
    if (ever_changes(histories, covariate)) alike.clear();
    const std::string word = std::visit([](const auto& value) { return text(value); }, given);
    std::erase_if(alike, [&](Index subject) {
      const double value = covariate.values[to_size(histories.stays(subject).front().record)];
      if (std::isnan(value)) return true;
      if (covariate.levels.size() > 0) return covariate.levels[static_cast<Index>(value)] != word;
      return std::holds_alternative<double>(given) ? value != std::get<double>(given)
                                                   : text(value) != word;
    });
  }
  if (alike.size() < fewest) alike.clear();
  return alike;
}

}  // namespace sojourn::detail
