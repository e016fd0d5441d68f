#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/subject_steps.hpp>

namespace sojourn::detail {

/// One visit's record, and its chances. Each vector is over the states that it could name.
struct ExpectedRecord {
  double time, weight;  ///< The time is since the subject's first row.
  Vector<> observed, expected, variance, from_start;
};

struct ExpectedCourse {
  static constexpr Index steps = 40;  ///< Of time, over the longest follow-up.

  bool is_checked = false;
  std::vector<ExpectedRecord> records{};
  /// In each step: the time at risk, and the integral over it of the hazard of a final state.
  Vector<> exposure = Vector<>::Zero(steps), hazard = exposure;
};

/// Follows a subject with two laws over the phases: one that learns from each record, and a blind
/// one that knows only the first, and that the subject is in no final state.
class RecordForecaster {
 public:
  RecordForecaster(const PanelModel& model, const Visits& visits, double step)
      : model_(&model),
        data_(visits, model.states),
        coder_(model, visits.covariates()),
        all_(indices_below(model.states.size())),
        read_as_(model.record_probabilities()),
        step_(step) {
    std::vector<Index> living, undated;
    for (const Index state : all_) {
      if (!visits.is_final(state)) living.push_back(state);
      if (!visits.is_final(state) || !visits.is_exact(state)) undated.push_back(state);
    }
    checks_survival_ = living.size() < all_.size() && undated.size() == living.size();
    living_ = record_weights(model, living, Dating::entry);
    undated_ = record_weights(model, undated, Dating::entry);
  }

  [[nodiscard]] bool checks_survival() const { return checks_survival_; }
  [[nodiscard]] double step() const { return step_; }

  [[nodiscard]] ExpectedCourse follow(Index subject, double weight) const {
    const SubjectSteps steps(*model_, data_, coder_, subject);
    ExpectedCourse course;
    Vector<> learned = steps.first_weights(), blind = learned;
    for (Index k = 1; k < steps.size(); ++k) {
      blind = blind.cwiseProduct(living_);
      if (!steps.problem(k - 1).empty() || !(learned.sum() > 0) || !(blind.sum() > 0)) return {};
      learned /= learned.sum();
      advance(course, blind, steps, k);
      if (steps.row(k).dating != Dating::visit) {
        learned = steps.step(k).transpose() * learned;
        continue;
      }
      learned = steps.step(k, all_).transpose() * learned;
      if (!(learned.sum() > 0)) return {};
      add_record(course, steps.members(k), steps.row(k).time - steps.row(0).time, weight, learned,
                 blind);
      learned = learned.cwiseProduct(record_weights(*model_, steps.members(k)));
    }
    course.is_checked = true;
    return course;
  }

 private:
  /// Takes the blind law to row k, given that no final state has been dated on the way.
  void advance(ExpectedCourse& course, Vector<>& blind, const SubjectSteps& steps, Index k) const {
    const double start = steps.row(0).time, end = steps.row(k).time - start;
    double time = steps.row(k - 1).time - start;
    blind /= blind.sum();
    for (Index cell = std::min(static_cast<Index>(time / step_), ExpectedCourse::steps - 1);
         time < end; ++cell) {
      const bool is_last = !checks_survival_ || cell + 1 == ExpectedCourse::steps;
      const double stop =
          is_last ? end : std::clamp(static_cast<double>(cell + 1) * step_, time, end);
      blind = (steps.flow(k - 1, start + time, start + stop).transpose() * blind)
                  .cwiseProduct(undated_);
      const double kept = std::max(blind.sum(), 1e-300);
      blind /= kept;
      course.exposure[cell] += stop - time;
      course.hazard[cell] -= std::log(kept);
      time = stop;
    }
  }

  /// A set's record is shared among its states as the model would share it. One that rules nothing
  /// out, such as "alive", is no evidence.
  void add_record(ExpectedCourse& course, std::span<const Index> members, double time,
                  double weight, const Vector<>& learned, const Vector<>& blind) const {
    const Vector<> truth = shares_of_states(*model_, learned);
    Vector<> observed = Vector<>::Zero(truth.size());
    for (const Index state : members) observed[state] = members.size() == 1 ? 1.0 : truth[state];
    if (!(observed.sum() > 0) || (members.size() > 1 && observed.sum() > 1 - 1e-12)) return;
    if (members.size() > 1) observed = read_as_.transpose() * observed / observed.sum();
    const Vector<> expected = read_as_.transpose() * truth;
    course.records.push_back({time, weight, observed, expected,
                              (expected - expected.cwiseAbs2()).cwiseMax(0.0),
                              read_as_.transpose() * shares_of_states(*model_, blind)});
  }

  const PanelModel* model_;
  PanelData data_;
  VisitCoder coder_;
  std::vector<Index> all_;
  Matrix<> read_as_;
  Vector<> living_, undated_;  // 1 for the phases of such states
  double step_;
  bool checks_survival_ = false;
};

}  // namespace sojourn::detail
