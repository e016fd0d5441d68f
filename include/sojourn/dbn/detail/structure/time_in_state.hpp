#pragma once
#include <optional>
#include <span>
#include <vector>

#include <sojourn/dbn/data_table.hpp>
#include <sojourn/dbn/detail/structure/counting.hpp>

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

  /// In slices; or 0. Stays whose start was not seen take no part.
  [[nodiscard]] Index telling_stretch(const Outcome& outcome) const {
    double greatest_gain = 6;  // in the log-likelihood; chance gives it one time in 300
    Index best = 0;
    for (const Index stretch : {1, 2, 3, 4, 6, 9, 12, 18, 24}) {
      std::vector<double> apart(4),
          together(2);  // early and late; by an exit before the next slice
      for (std::size_t subject = 0; subject + 1 < starts_.size(); ++subject)
        for (std::size_t row = starts_[subject]; row < starts_[subject + 1]; ++row) {
          if (ages_[row] <= 0) continue;
          const std::size_t exits =
              row + 1 == starts_[subject + 1] && outcome.exit[subject] != Outcome::censored ? 1 : 0;
          ++apart[(ages_[row] > stretch ? 2 : 0) + exits];
          ++together[exits];
        }
      const double gain = full_log_likelihood(apart, 2) - full_log_likelihood(together, 2);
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
