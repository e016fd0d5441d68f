#pragma once
#include <algorithm>
#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/evolve.hpp>

namespace sojourn {

/// The matrix of the steps that begin at `first_step` or later, until the next period's.
struct ChainPeriod {
  Index first_step = 0;
  Chain<> chain;
};

/// A chain whose matrix changes with the step, as a cohort's does with its age. Step 0 leads from
/// the start to the time 1, and the last period holds for ever.
class ChangingChain {
 public:
  explicit ChangingChain(std::vector<ChainPeriod> periods) : periods_(std::move(periods)) {
    require(!periods_.empty() && periods_[0].first_step == 0,
            "a changing chain needs a period from step 0");
    for (std::size_t k = 1; k < periods_.size(); ++k) {
      require(periods_[k].first_step > periods_[k - 1].first_step,
              "the periods must be in rising order, but step ", periods_[k].first_step,
              " follows step ", periods_[k - 1].first_step);
      require(periods_[k].chain.states() == states(), "the period from step ",
              periods_[k].first_step, " must have the states ", states().listed(),
              ", in that order");
    }
  }

  [[nodiscard]] const Labels& states() const { return periods_[0].chain.states(); }
  [[nodiscard]] Index size() const { return states().size(); }
  [[nodiscard]] const std::vector<ChainPeriod>& periods() const { return periods_; }

  /// The matrix of one step.
  [[nodiscard]] const Chain<>& at(Index step) const {
    require(step >= 0, "there is no step ", step);
    return (std::ranges::upper_bound(periods_, step, {}, &ChainPeriod::first_step) - 1)->chain;
  }

 private:
  std::vector<ChainPeriod> periods_;
};

/// The distribution that is certain of one state.
[[nodiscard]] inline Vector<> point_mass(const ChangingChain& chain, std::string_view state) {
  return point_mass(chain.at(0), state);
}

/// Row k is the distribution after k steps, for k = 0 .. steps.
[[nodiscard]] inline Matrix<> evolution(const ChangingChain& chain, const Vector<>& start,
                                        Index steps) {
  Matrix<> table = evolution(chain.at(0), start, steps);
  for (Index k = 0; k < steps; ++k) table.row(k + 1) = table.row(k) * chain.at(k).matrix();
  return table;
}

}  // namespace sojourn
