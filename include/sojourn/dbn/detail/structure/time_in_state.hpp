#pragma once
#include <optional>
#include <span>
#include <vector>

#include <sojourn/dbn/data_table.hpp>
#include <sojourn/dbn/detail/structure/exit_tally.hpp>

// The months after a transplant are dangerous, whenever it was. A chain knows only that there has
// been one.
namespace sojourn::dbn::detail {

/// How long a measure has been in one of its states. Subject i has the slices from starts[i] up to
/// starts[i + 1].
class TimeInState {
 public:
  TimeInState(const Variable& measure, Code state, std::span<const std::size_t> starts)
      : measure_(&measure), state_(state), starts_(starts), ages_(measure.size()) {
    for (std::size_t subject = 0; subject + 1 < starts.size(); ++subject) {
      Index age = from_the_start;
      for (std::size_t row = starts[subject]; row < starts[subject + 1]; ++row) {
        const Code code = measure.codes[row];
        if (code != state && code != Variable::missing)
          age = 0;
        else if (age != from_the_start && (age > 0 || code == state))
          ++age;
        ages_[row] = age;
      }
    }
  }

  /// A node for that time, if exits plainly come at another rate early in a stay than later. It
  /// covers twice that early stretch, and its states run from the longest stay to the shortest.
  [[nodiscard]] std::optional<Variable> variable(const Outcome& outcome) const {
    constexpr Index most_steps = 12;
    const Index covered = 2 * telling_stretch(outcome);
    if (covered == 0) return {};
    const Index stride = (covered - 1) / most_steps + 1, steps = (covered - 1) / stride + 1;
    Variable since{.name = text("since_", measure_->name, "_", measure_->levels[state_]),
                   .levels = {"no", "long"},
                   .ordered = true};
    for (Index step = steps; step-- > 0;) since.levels.add(text(step * stride, " ago"));
    for (std::size_t row = 0; const Index age : ages_) {
      const bool is_long = age == from_the_start || age > steps * stride;
      const Index code = age == 0 ? 0 : is_long ? 1 : steps + 1 - (age - 1) / stride;
      since.codes.push_back(measure_->codes[row++] == Variable::missing ? Variable::missing
                                                                        : static_cast<Code>(code));
    }
    return since;
  }

 private:
  static constexpr Index from_the_start = -1;

  /// In slices; or 0. Stays whose start was not seen take no part. Nor do gaps, in which a stay may
  /// have ended unseen.
  [[nodiscard]] Index telling_stretch(const Outcome& outcome) const {
    const auto log_likelihood = [&](Index stretch) {
      return exit_log_likelihood(starts_, outcome, 2,
                                 [&](std::size_t, std::size_t row) -> std::optional<std::size_t> {
                                   if (ages_[row] <= 0 || measure_->codes[row] == Variable::missing)
                                     return {};
                                   return ages_[row] > stretch ? 1 : 0;
                                 });
    };
    const double at_one_rate = log_likelihood(0);
    double greatest_gain = 6;  // chance gives it one time in 300
    Index best = 0;
    for (const Index stretch : {1, 2, 3, 4, 6, 9, 12, 18, 24}) {
      const double gain = log_likelihood(stretch) - at_one_rate;
      if (!(gain > greatest_gain)) continue;
      greatest_gain = gain;
      best = stretch;
    }
    return best;
  }

  const Variable* measure_;
  Code state_;
  std::span<const std::size_t> starts_;
  std::vector<Index> ages_;  // 1 in a stay's first slice, and 0 outside it
};

}  // namespace sojourn::dbn::detail
