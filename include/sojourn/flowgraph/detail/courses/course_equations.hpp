#pragma once
#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/flowgraph/detail/courses/cell_flows.hpp>
#include <sojourn/flowgraph/detail/courses/course_cells.hpp>
#include <sojourn/flowgraph/detail/courses/stay_hazards.hpp>
#include <sojourn/flowgraph/detail/renewal/competing_flows.hpp>
#include <sojourn/flowgraph/detail/renewal/later_stays.hpp>
#include <sojourn/prognosis/model.hpp>

// The renewal equations for many patients. The cells end at the last time that is asked, and are
// laid once, for the reference patient. Each patient then has them halved until their own answer
// settles, so that no answer depends on who else is asked about.
namespace sojourn::detail {

/// One question, for the patients in one state.
class CourseEquations {
 public:
  CourseEquations(std::shared_ptr<const StayModel> model, Index from, CourseQuestion question)
      : model_(std::move(model)),
        from_(from),
        question_(std::move(question)),
        is_target_(marked(question_.targets, model_->entries.size())),
        later_(model_->moves, from, is_target_) {
    const DrawnHazards hazards = model_->at({});
    const PatientRow reference{.entered = middle_entry(from),
                               .x = Vector<>::Zero(model_->regressors)};
    lay_cells(hazards, reference);
    if (!question_.rough) return;
    Present present(*this, hazards, reference);
    rough_level_ = settled(present, reference.x, CourseRules::rough_gap).level - 1;
  }

  [[nodiscard]] std::vector<Course> operator()(std::span<const PatientRow> patients,
                                               const Vector<>& draw) const {
    const DrawnHazards hazards = model_->at(draw);
    const auto present_of = [&](Index i) {
      const PatientRow& row = patients[to_size(i)];
      const bool is_known = model_->uses_entered && !std::isnan(row.entered);
      return std::pair(row.elapsed, is_known ? row.entered : -1.0);
    };
    std::vector<Index> order = indices_below(std::ssize(patients));
    std::ranges::sort(order, {}, present_of);

    std::vector<Course> courses(patients.size());
    std::optional<Present> present;
    for (Index last = 0; const Index i : order) {
      const PatientRow& row = patients[to_size(i)];
      const bool is_same = present && present_of(i) == present_of(last);
      if (!is_same) present.emplace(*this, hazards, row);
      courses[to_size(i)] = is_same && row.x == patients[to_size(last)].x ? courses[to_size(last)]
                                                                          : course(*present, row.x);
      last = i;
    }
    return courses;
  }

 private:
  /// The stays of a patient who entered the present state at one time, on one set of cells.
  struct Stays {
    CellStays present;
    std::vector<CellStays> later{};
    std::vector<LaterStays::Timing> timings{};
  };

  /// What the patients with one elapsed time and time of entry share.
  class Present {
   public:
    Present(const CourseEquations& equations, const DrawnHazards& hazards, const PatientRow& row)
        : equations_(&equations),
          hazards_(&hazards),
          elapsed_(row.elapsed),
          entries_(equations.model_->uses_entered && !std::isnan(row.entered)
                       ? std::vector{row.entered}
                       : equations.model_->entries[to_size(equations.from_)]),
          stays_(equations.levels_.size()) {
      if (entries_.size() == 1 || elapsed_ == 0) return;
      const Array<> so_far = elapsed_ * Array<>::LinSpaced(33, 0, 1).cube();
      for (const double entry : entries_)
        past_.emplace_back(hazards, StayCells{equations.from_, so_far, entry},
                           equations.later_.exits(equations.from_));
    }

    /// Each time of entry counts by its chance of having led to a stay as long as the present one.
    void set_patient(const Vector<>& x) {
      x_ = x;
      log_ratios_ = hazards_->log_ratios(x);
      chances_.setZero(std::ssize(entries_));
      for (Index k = 0; CellStays& stay : past_) {
        stay.set_patient(x_, log_ratios_);
        chances_[k++] = stay.integrals(0).sum();
      }
      chances_ = (chances_.minCoeff() - chances_).exp();
      chances_ /= chances_.sum();
    }

    [[nodiscard]] Matrix<> flows(std::size_t level) {
      const CourseCells& cells = equations_->levels_[level];
      std::vector<Stays>& stays = stays_[level];
      for (std::size_t k = stays.size(); k < entries_.size(); ++k)
        stays.push_back(equations_->stays_on(cells, *hazards_, entries_[k], elapsed_));
      Matrix<> sum = chances_[0] * equations_->flows(cells, stays[0], x_, log_ratios_);
      for (Index k = 1; k < chances_.size(); ++k)
        sum += chances_[k] * equations_->flows(cells, stays[to_size(k)], x_, log_ratios_);
      return sum;
    }

   private:
    const CourseEquations* equations_;
    const DrawnHazards* hazards_;
    double elapsed_;
    std::vector<double> entries_;
    std::vector<CellStays> past_;            ///< For each entry, if their chances differ.
    std::vector<std::vector<Stays>> stays_;  ///< By level, once needed, and then by entry.
    Vector<> x_, log_ratios_;
    Array<> chances_;
  };

  struct Solution {
    std::size_t level;
    Matrix<> flows;
    double gap;
  };

  [[nodiscard]] static std::vector<bool> marked(const std::vector<Index>& some, std::size_t size) {
    std::vector<bool> marks(size);
    for (const Index i : some) marks[to_size(i)] = true;
    return marks;
  }

  [[nodiscard]] double middle_entry(Index state) const {
    const std::vector<double>& entries = model_->entries[to_size(state)];
    return entries[entries.size() / 2];
  }

  void lay_cells(const DrawnHazards& hazards, const PatientRow& reference) {
    const double horizon = question_.times.back() > 0 ? question_.times.back() : 1.0;
    const Vector<> log_ratios = hazards.log_ratios(reference.x);
    CourseCells widest;
    for (const Index state : later_.states()) {
      const auto stay_on = [&](const Array<>& edges) {
        CellStays stay(hazards, {state, edges, middle_entry(state)}, later_.exits(state));
        stay.set_patient(reference.x, log_ratios);
        return competing_flows(stay.integrals(0));
      };
      widest.durations.push_back(array_of(widest_edges(stay_on, horizon)));
    }

    CourseCells trial = refined(widest, TimeGridRules::joined);
    const auto course_on = [&](const Array<>& edges) {
      trial.time.edges = edges;
      trial.ratios = ratios_in_cells(question_.changes, edges, std::ssize(model_->moves));
      Stays stays = stays_on(trial, hazards, reference.entered, 0.0);
      return flows(trial, stays, reference.x, log_ratios);
    };
    std::vector<double> edges = widest_edges(course_on, horizon);
    for (const double t : times_of_jumps(question_.changes, horizon)) {
      const auto place = std::ranges::lower_bound(edges, t);
      widest.time.jumps.push_back(place - edges.begin());
      if (*place != t) edges.insert(place, t);
    }
    widest.time.edges = array_of(edges);
    add_levels(widest);
  }

  void add_levels(const CourseCells& widest) {
    constexpr std::size_t fewest = 3;  // two extrapolations, to judge each other
    double moves = 0.0;
    for (const Index state : later_.states())
      moves += static_cast<double>(later_.exits(state).size());
    for (Index parts = 1;; parts *= 2) {
      const auto cells = static_cast<double>((widest.time.edges.size() - 1) * parts);
      if (levels_.size() >= fewest &&
          (cells > CourseRules::most_cells || cells * cells * moves > CourseRules::most_work))
        return;
      CourseCells& level = levels_.emplace_back(refined(widest, parts));
      level.ratios =
          ratios_in_cells(question_.changes, level.time.edges, std::ssize(model_->moves));
    }
  }

  [[nodiscard]] Stays stays_on(const CourseCells& cells, const DrawnHazards& hazards, double entry,
                               double elapsed) const {
    const Array<>& edges = cells.time.edges;
    Stays stays{{hazards, {from_, edges + elapsed, entry}, later_.exits(from_)}};
    const Array<> clock =
        model_->uses_entered && !later_.states().empty() ? clock_edges(edges) : Array<>();
    const double now = model_->uses_entered ? entry + elapsed : 0.0;
    for (std::size_t s = 0; const Index state : later_.states()) {
      stays.later.emplace_back(
          hazards, StayCells{state, cells.durations[s++], now, middles_of(edges), clock},
          later_.exits(state));
      LaterStays::Timing& timing = stays.timings.emplace_back();
      timing.varies = stays.later.back().varies();
      for (Index c = 1; c < cells.ratios.rows(); ++c)
        if (std::ranges::any_of(later_.exits(state), [&](Index m) {
              return cells.ratios(c, m) != cells.ratios(c - 1, m);
            }))
          timing.jumps.push_back(c);
    }
    return stays;
  }

  [[nodiscard]] Matrix<> flows(const CourseCells& cells, Stays& stays, const Vector<>& x,
                               const Vector<>& log_ratios) const {
    const Array<>& edges = cells.time.edges;
    Matrix<> all = Matrix<>::Zero(edges.size() - 1, std::ssize(model_->moves));
    stays.present.set_patient(x, log_ratios);
    const bool is_changed = cells.ratios.size() > 0;
    Matrix<> present = stays.present.integrals(0);
    for (Index j = 0; const Index m : later_.exits(from_))
      if (is_changed) present.col(j++).array() *= cells.ratios.col(m).array();
    present = competing_flows(std::move(present));
    for (Index j = 0; const Index m : later_.exits(from_)) all.col(m) = present.col(j++);

    for (CellStays& later : stays.later) later.set_patient(x, log_ratios);
    const auto table_of = [&](std::size_t s, Index cell, Index first) {
      const Array<>& durations = stays.later[s].durations();
      Matrix<> integrals = stays.later[s].integrals(cell);
      for (Index j = 0; const Index m : later_.exits(later_.states()[s]))
        if (is_changed) integrals.col(j++) *= cells.ratios(first, m);
      // After a jump, the new hazards must not empty the state at durations that are long past.
      for (Index c = 0; durations[c + 1] <= edges[first] - edges[cell + 1]; ++c)
        integrals.row(c).setZero();
      return IncidenceTable(durations, competing_flows(std::move(integrals)));
    };
    later_.add_flows(all, edges, table_of, stays.timings);
    return all;
  }

  /// Halves the cells until two extrapolations are within `near`, or the work would be too much.
  [[nodiscard]] Solution settled(Present& present, const Vector<>& x, double near) const {
    present.set_patient(x);
    Matrix<> last = present.flows(1);
    Matrix<> coarse = extrapolated_flows(present.flows(0), last);
    for (std::size_t level = 2;; ++level) {
      Matrix<> next = present.flows(level);
      Matrix<> fine = extrapolated_flows(last, next);
      const double gap = gap_in_counts(levels_[level - 1].time, coarse, levels_[level].time, fine);
      if (gap <= near || level + 1 == levels_.size()) return {level, std::move(fine), gap};
      coarse = std::move(fine);
      last = std::move(next);
    }
  }

  [[nodiscard]] Solution rough(Present& present, const Vector<>& x) const {
    present.set_patient(x);
    return {rough_level_,
            extrapolated_flows(present.flows(rough_level_ - 1), present.flows(rough_level_)),
            CourseRules::rough_gap / CourseRules::error_share};
  }

  [[nodiscard]] Course course(Present& present, const Vector<>& x) const {
    const Solution solution =
        question_.rough ? rough(present, x)
                        : settled(present, x, question_.tolerance / CourseRules::error_share);
    Course found = course_from_flows(levels_[solution.level].time, solution.flows, model_->moves,
                                     from_, is_target_, question_);
    found.error = CourseRules::error_share * solution.gap;
    return found;
  }

  std::shared_ptr<const StayModel> model_;
  Index from_;
  CourseQuestion question_;
  std::vector<bool> is_target_;
  LaterStays later_;
  std::vector<CourseCells> levels_;  ///< Each has cells of half the width of the one before.
  std::size_t rough_level_ = 1;
};

}  // namespace sojourn::detail
