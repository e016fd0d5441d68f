#pragma once
#include <cmath>

#include <sojourn/dbn/question.hpp>

namespace sojourn::dbn {

/// One subject's prognosis in two networks, such as one with an intervention and one without.
struct Comparison {
  Marginals changed, reference;

  /// The probabilities in the changed network, less those in the reference.
  [[nodiscard]] Marginals difference() const {
    require(changed.nodes == reference.nodes && changed.steps() == reference.steps(),
            "the two prognoses must cover the same nodes and slices");
    return {changed.nodes, changed.table - reference.table, changed.condition, undefined};
  }

  /// Whether the change alters the chance of the evidence. Each prognosis is then for those who
  /// show that evidence in its own network, who are not the same people.
  [[nodiscard]] bool bears_on_evidence() const {
    constexpr double rounding = 1e-9;
    return std::abs(changed.log_evidence - reference.log_evidence) >
           rounding * (1 + std::abs(reference.log_evidence));
  }
};

/// `smooth` in two networks on the same nodes.
[[nodiscard]] inline Comparison compare_prognoses(const Network& changed, const Network& reference,
                                                  const Evidence& evidence,
                                                  const Question& question = {}) {
  return {smooth(changed, evidence, question), smooth(reference, evidence, question)};
}

}  // namespace sojourn::dbn
