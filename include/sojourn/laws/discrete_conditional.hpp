#pragma once
#include <algorithm>
#include <cmath>
#include <utility>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/arguments.hpp>
#include <sojourn/laws/detail/step_walks.hpp>
#include <sojourn/laws/step_terms.hpp>

// Discrete laws given something: that the end comes, or that it has not yet come.
namespace sojourn {

/// A discrete law given that T is finite.
template <DiscreteLaw L>
class DiscreteGivenArrival {
 public:
  using value_type = StepReal<L>;

  explicit DiscreteGivenArrival(L law) : law_(std::move(law)) {
    require(law_.reach() > 0, "the target is never reached, so there is no law given arrival");
  }

  struct Cursor {
    CursorOf<L> inner;
    value_type reach;

    void advance(Index steps) { inner.advance(steps); }
    [[nodiscard]] StepTerm<value_type> term() const {
      const auto share = [&](const value_type& p) { return std::min<value_type>(1, p / reach); };
      const StepTerm<value_type> term = inner.term();
      return {share(term.mass), share(term.cdf), share(term.pending)};
    }
  };

  [[nodiscard]] Cursor cursor() const { return {law_.cursor(), law_.reach()}; }
  [[nodiscard]] value_type step() const { return law_.step(); }
  [[nodiscard]] value_type lag() const { return detail::lag_of(law_); }
  [[nodiscard]] value_type reach() const { return 1; }
  [[nodiscard]] value_type never() const { return 0; }
  [[nodiscard]] StepMoments<value_type> moments() const { return law_.moments(); }

 private:
  L law_;
};

/// The law of T - elapsed given T > elapsed; with no time elapsed, that of T. Its step 0 is the
/// last at or before `elapsed`.
template <DiscreteLaw L>
class DiscreteRemainder {
 public:
  using value_type = StepReal<L>;

  DiscreteRemainder(L law, const value_type& elapsed) : law_(std::move(law)) {
    detail::require_elapsed(elapsed);
    lag_ = detail::lag_of(law_);
    if (elapsed == 0) return;
    const auto [step, is_exact] = detail::place_of(law_, elapsed);
    skipped_ = step;
    lag_ = is_exact ? value_type(0) : value_type(elapsed + lag_ - value_type(step) * law_.step());
    past_ = present().term();
    survival_ = law_.never() + past_.pending;
    is_conditional_ = true;
    require(survival_ > value_type(1e-290), "no wait under this law lasts for ", elapsed,
            " with a chance that can be computed");
  }

  struct Cursor {
    CursorOf<L> inner;
    StepTerm<value_type> past;
    value_type survival;
    bool is_past;  ///< Whether it stands on a step whose mass is known not to have been taken.

    void advance(Index steps) {
      inner.advance(steps);
      is_past = false;
    }
    [[nodiscard]] StepTerm<value_type> term() const {
      const auto share = [&](const value_type& p) {
        return std::clamp<value_type>(p / survival, 0, 1);
      };
      const StepTerm<value_type> now = inner.term();
      if (is_past) return {.pending = share(now.pending)};
      const value_type ended =
          now.cdf < past.pending ? now.cdf - past.cdf : past.pending - now.pending;
      return {share(now.mass), share(std::max(ended, now.mass)), share(now.pending)};
    }
  };

  [[nodiscard]] Cursor cursor() const { return {present(), past_, survival_, is_conditional_}; }
  [[nodiscard]] value_type step() const { return law_.step(); }
  [[nodiscard]] value_type lag() const { return lag_; }
  [[nodiscard]] value_type reach() const { return past_.pending / survival_; }
  [[nodiscard]] value_type never() const { return law_.never() / survival_; }

  [[nodiscard]] StepMoments<value_type> moments() const {
    using std::sqrt;
    if (!is_conditional_) return law_.moments();
    const value_type mean = detail::step_moment(*this, 1, 0, 1);
    return {mean, sqrt(detail::step_moment(*this, 2, mean, 1))};
  }

 private:
  /// Made afresh, since copies of one cursor may share their work, and so serve one thread.
  [[nodiscard]] CursorOf<L> present() const {
    CursorOf<L> inner = law_.cursor();
    if (skipped_ > 0) inner.advance(skipped_);
    return inner;
  }

  L law_;
  Index skipped_ = 0;
  value_type lag_ = 0;
  StepTerm<value_type> past_{.pending = law_.reach()};  ///< The law's term at the last step passed.
  value_type survival_ = 1;
  bool is_conditional_ = false;
};

template <DiscreteLaw L>
[[nodiscard]] DiscreteGivenArrival<L> given_arrival(L law) {
  return DiscreteGivenArrival<L>(std::move(law));
}

template <DiscreteLaw L>
[[nodiscard]] DiscreteRemainder<L> remaining_time(L law, const StepReal<L>& elapsed) {
  return {std::move(law), elapsed};
}

}  // namespace sojourn
