#pragma once
#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/data.hpp>
#include <sojourn/panel/patients.hpp>
#include <sojourn/panel/steps.hpp>

namespace sojourn::detail {

/// The factors of one subject's likelihood. Rows count from the subject's first.
class SubjectSteps {
 public:
  SubjectSteps(const PanelModel& model, const PanelData& data, const VisitCoder& coder,
               Index subject)
      : model_(&model),
        data_(&data),
        rows_(data.visits->rows(subject)),
        first_(data.visits->first_row(subject)) {
    for (Index k = 0; k < size(); ++k) patients_.push_back(coder(first_ + k));
  }

  [[nodiscard]] Index size() const { return std::ssize(rows_); }
  [[nodiscard]] const VisitRow& row(Index k) const { return rows_[to_size(k)]; }
  [[nodiscard]] std::span<const Index> members(Index k) const {
    return data_->members_at(first_ + k);
  }

  /// What is wrong with the covariates of a row, or nothing.
  [[nodiscard]] const std::string& problem(Index k) const { return patients_[to_size(k)].problem; }

  [[nodiscard]] Vector<> first_weights() const {
    return sojourn::first_weights(*model_, x(0), row(0).time, members(0));
  }

  /// M for the interval that ends in row k, were its record any of `states`.
  [[nodiscard]] Matrix<> step(Index k, std::span<const Index> states) const {
    return step_matrix(*model_, x(k - 1), row(0).time, row(k - 1), row(k), states);
  }
  [[nodiscard]] Matrix<> step(Index k) const { return step(k, members(k)); }

  /// P between two times, with the covariates of row k.
  [[nodiscard]] Matrix<> flow(Index k, double begin, double end) const {
    return transition_matrix(*model_, x(k), row(model_->clock.age_is_current ? k : 0).time, begin,
                             end);
  }

 private:
  [[nodiscard]] const Vector<>& x(Index k) const { return patients_[to_size(k)].x; }

  const PanelModel* model_;
  const PanelData* data_;
  std::span<const VisitRow> rows_;
  Index first_;
  std::vector<PatientRow> patients_;
};

/// Weights over phases, summed within each state and scaled to sum to 1.
[[nodiscard]] inline Vector<> shares_of_states(const PanelModel& model, const Vector<>& weights) {
  Vector<> shares(model.states.size());
  for (Index state = 0; state < shares.size(); ++state)
    shares[state] = weights.segment(model.first_phase(state), model.phases_in(state)).sum();
  return shares / shares.sum();
}

}  // namespace sojourn::detail
