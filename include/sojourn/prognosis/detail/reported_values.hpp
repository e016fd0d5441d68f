#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/hazards/detail/quadrature.hpp>
#include <sojourn/prognosis/courses.hpp>
#include <sojourn/prognosis/detail/limit_scale.hpp>
#include <sojourn/prognosis/model.hpp>

namespace sojourn::detail {

/// Which numbers are reported of a patient, and their places in a row. The risks come first; then
/// each state's occupation, if wanted; and then, if there is a horizon, the restricted means.
struct ValueLayout {
  std::vector<Index> targets{};
  std::vector<double> times{};  ///< In any order.
  Index states = 0;
  bool has_occupation = false;
  double horizon = undefined;

  [[nodiscard]] bool has_means() const { return !std::isnan(horizon); }
  [[nodiscard]] Index count() const { return std::ssize(times); }
  [[nodiscard]] Index occupation(Index state) const { return count() * (1 + state); }
  [[nodiscard]] Index restricted_mean() const { return occupation(has_occupation ? states : 0); }
  [[nodiscard]] Index time_alive() const { return restricted_mean() + 1; }
  [[nodiscard]] Index time_in(Index state) const { return restricted_mean() + 2 + state; }
  [[nodiscard]] Index size() const { return has_means() ? time_in(states) : restricted_mean(); }

  [[nodiscard]] LimitScale scale(Index value) const {
    return {value < restricted_mean() ? 1.0 : horizon, value < count()};
  }
};

/// Finds those numbers. Risks stop at the targets, while states are followed past them.
class ReportedValues {
 public:
  ReportedValues(const PrognosticModel& model, ValueLayout layout,
                 std::span<const PatientRow> patients, bool rough = false)
      : layout_(std::move(layout)), times_(layout_.times) {
    const auto is_target = [&](Index s) { return std::ranges::contains(layout_.targets, s); };
    const auto is_left = [&](Index s) { return std::ranges::contains(model.moves, s, &Arc::from); };
    for (Index state = 0; state < layout_.states; ++state)
      if (!is_target(state) && !is_left(state)) other_ends_.push_back(state);
    if (layout_.has_means()) times_.push_back(layout_.horizon);
    if (layout_.has_means() && std::ranges::any_of(patients, is_target, &PatientRow::from)) {
      const GaussRule& rule =
          returns_.emplace(layout_.horizon * Array<>::LinSpaced(33, 0, 1).cube());
      times_.append_range(rule.times);
    }
    for (const double t : times_) require_time(t);
    std::ranges::sort(times_);

    const CourseParts parts = layout_.has_means()      ? CourseParts::everything
                              : layout_.has_occupation ? CourseParts::occupation
                                                       : CourseParts::risk;
    CourseQuestion question{.times = times_, .parts = parts, .rough = rough};
    if (parts != CourseParts::risk && std::ranges::any_of(layout_.targets, is_left)) {
      everywhere_.emplace(model, question, patients);
      if (!layout_.has_means()) question.parts = CourseParts::risk;
    }
    question.targets = layout_.targets;
    passage_ = Forecast(model, question, patients);
  }

  /// A row for each patient, which is `undefined` for one with a problem. A last column holds the
  /// numerical error.
  [[nodiscard]] Matrix<> operator()(std::span<const PatientRow> patients,
                                    const Vector<>& draw = {}) const {
    const std::vector<Course> passages = passage_(patients, draw);
    const std::vector<Course> wholes =
        everywhere_ ? (*everywhere_)(patients, draw) : std::vector<Course>();
    Matrix<> values = Matrix<>::Constant(std::ssize(patients), layout_.size() + 1, undefined);
    for (std::size_t i = 0; i < patients.size(); ++i)
      if (patients[i].problem.empty())
        values.row(to_index(i)) = gathered(passages[i], everywhere_ ? wholes[i] : passages[i]);
    return values;
  }

 private:
  [[nodiscard]] Index row_of(double t) const {
    return std::ranges::lower_bound(times_, t) - times_.begin();
  }

  [[nodiscard]] Eigen::RowVectorXd gathered(const Course& passage, const Course& whole) const {
    Eigen::RowVectorXd values(layout_.size() + 1);
    values[layout_.size()] = std::max(passage.error, whole.error);
    for (Index i = 0; const double t : layout_.times) {
      const Index row = row_of(t);
      values[i] = passage.risk[row];
      for (Index s = 0; layout_.has_occupation && s < layout_.states; ++s)
        values[layout_.occupation(s) + i] = whole.occupation(row, s);
      ++i;
    }
    if (!layout_.has_means()) return values;
    const Index last = row_of(layout_.horizon);
    double left = layout_.horizon - area_of_risk(passage, last);
    values[layout_.restricted_mean()] = std::max(left, 0.0);
    for (const Index end : other_ends_) left -= passage.time_in_state(last, end);
    values[layout_.time_alive()] = std::max(left, 0.0);
    values.segment(layout_.time_in(0), layout_.states) = whole.time_in_state.row(last);
    return values;
  }

  /// It is the time in the targets, unless the patient starts in one.
  [[nodiscard]] double area_of_risk(const Course& passage, Index last) const {
    if (returns_)
      return returns_
          ->integrate(returns_->times.unaryExpr([&](double t) { return passage.risk[row_of(t)]; }))
          .sum();
    double area = 0.0;
    for (const Index target : layout_.targets) area += passage.time_in_state(last, target);
    return area;
  }

  ValueLayout layout_;
  std::vector<double> times_;  ///< All that are asked of the model, in rising order.
  std::vector<Index> other_ends_;
  std::optional<GaussRule> returns_;
  Forecast passage_;
  std::optional<Forecast> everywhere_;
};

/// From 0 to `end`, and closer where curves bend most.
[[nodiscard]] inline std::vector<double> times_to_draw(double end) {
  constexpr int points = 60;
  std::vector<double> times;
  for (int i = 0; i <= points; ++i) times.push_back(end * std::pow(1.0 * i / points, 1.5));
  return times;
}

/// The delta method's variance of a value is the sum of its squared changes under these draws, over
/// the squared `step`. Beyond the `most` directions they are random sums, which errs in a standard
/// error by 1 / sqrt(2 most).
struct DeltaDraws {
  static constexpr double step = 1e-4;
  static constexpr Index most = 400;

  Index directions = 0;

  [[nodiscard]] Index size() const { return std::min(directions, most); }

  [[nodiscard]] Vector<> operator[](Index k) const {
    if (directions <= most) return step * Vector<>::Unit(directions, k);
    Random random(1, static_cast<std::uint64_t>(k));
    Vector<> draw(directions);
    for (double& value : draw)
      value = (random.uniform() < 0.5 ? -step : step) / std::sqrt(1.0 * most);
    return draw;
  }
};

}  // namespace sojourn::detail
