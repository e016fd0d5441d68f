#pragma once
#include <algorithm>
#include <limits>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/laws/discrete_law.hpp>
#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/evolution.hpp>
#include <sojourn/markov/detail/phase_chain.hpp>
#include <sojourn/markov/evolve.hpp>
#include <sojourn/markov/passage_times.hpp>

namespace sojourn {

struct ChainPassageOptions {
  double step = 1;  ///< The length of a step, in the unit that the law's times are to have.
};

/// The time until a chain first enters a set of states: a `DiscreteLaw` with
/// P(K = k) = alpha T^(k - 1) exit. Its phases are the states that lie on some path from the start
/// to a target. Copies share their matrix.
template <RealNumber Real = double>
class DiscretePhaseType {
  using Shared = detail::PhaseChain<Real>;

 public:
  using value_type = Real;

  /// Prefer `first_passage`. With `delayed`, `start` is the distribution after one step.
  DiscretePhaseType(const Chain<Real>& chain, const Vector<Real>& start, const Array<bool>& targets,
                    bool delayed, const Real& step)
      : shared_(std::make_shared<Shared>(chain, start, targets, delayed)), step_(step) {
    require(step > 0 && step < std::numeric_limits<Real>::infinity(),
            "the length of a step must be positive and finite, not ", step);
  }

  [[nodiscard]] Index phases() const { return shared_->phases; }
  [[nodiscard]] Vector<Real> alpha() const { return shared_->start.head(phases()); }
  /// T, the chances of moving between phases.
  [[nodiscard]] SparseRows<Real> matrix() const {
    return shared_->matrix.topLeftCorner(phases(), phases());
  }
  /// The chance of arriving in the next step, from each phase.
  [[nodiscard]] Vector<Real> exit() const {
    return shared_->matrix.block(0, phases(), phases(), 1).toDense();
  }

  [[nodiscard]] Real step() const { return step_; }
  [[nodiscard]] Real reach() const { return shared_->reach; }
  [[nodiscard]] Real never() const { return shared_->never; }

  [[nodiscard]] StepMoments<Real> moments() const {
    const PassageTimes<Real> times = shared_->times ? *shared_->times : shared_->solve();
    // The law is a mixture over the starting phases that can arrive.
    const Array<Real> arrivals = shared_->start.cwiseProduct(times.reach);
    const std::vector<Index> starts = detail::members(arrivals > Real(0));
    if (starts.empty()) return {Real(undefined), Real(undefined)};
    const Array<Real> shares = arrivals(starts) / arrivals.sum();
    const Array<Real> means = times.mean(starts), deviations = times.sd(starts);
    const Real mean = (shares * means).sum();
    if (!(mean < std::numeric_limits<Real>::infinity())) return {mean, mean};
    // Var K = sum of share (sd^2 + (mean_i - mean)^2), which is a squared norm.
    Vector<Real> terms(2 * shares.size());
    terms << shares.sqrt() * deviations, shares.sqrt() * (means - mean);
    const Real largest = std::max(terms.cwiseAbs().maxCoeff(), Real(1));
    return {mean, largest * (terms / largest).norm()};
  }

  class Cursor {
   public:
    explicit Cursor(const DiscretePhaseType& law)
        : law_(law.shared_),
          evolution_(std::make_shared<detail::Evolution<Real>>(law_->matrix)),
          now_(law_->start) {}

    void advance(Index steps) {
      evolution_->advance(now_, steps - 1);
      before_ += std::exchange(now_[law_->phases], Real(0));
      evolution_->advance(now_, 1);
    }

    [[nodiscard]] StepTerm<Real> term() const {
      const Index n = law_->phases;
      const Real pending =
          law_->times ? now_.head(n).dot(law_->times->reach.head(n)) : now_.head(n).sum();
      return {.mass = now_[n],
              .cdf = std::min<Real>(before_ + now_[n], law_->reach),
              .pending = std::min(pending, law_->reach)};
    }

   private:
    std::shared_ptr<const Shared> law_;
    std::shared_ptr<detail::Evolution<Real>> evolution_;  // its powers serve every copy
    Vector<Real> now_;
    Real before_ = 0;
  };
  [[nodiscard]] Cursor cursor() const { return Cursor(*this); }

 private:
  std::shared_ptr<const Shared> shared_;
  Real step_;
};

/// The time until any of `targets` is entered, from a distribution. Mass on a target takes none.
template <RealNumber Real>
[[nodiscard]] DiscretePhaseType<Real> first_passage(const Chain<Real>& chain,
                                                    const std::type_identity_t<Vector<Real>>& start,
                                                    const std::vector<std::string>& targets,
                                                    const ChainPassageOptions& options = {}) {
  require(!targets.empty(), "a passage needs at least one target");
  return {chain, detail::checked_distribution(chain.states(), start),
          detail::named_states(chain.states(), targets), false, Real(options.step)};
}

/// The time from one state to another. From a state to itself, it is the time to return.
template <RealNumber Real>
[[nodiscard]] DiscretePhaseType<Real> first_passage(const Chain<Real>& chain, std::string_view from,
                                                    std::string_view to,
                                                    const ChainPassageOptions& options = {}) {
  const bool returning = from == to;
  const Vector<Real> start = point_mass(chain, from);
  return {chain, returning ? evolve(chain, start, 1) : start,
          detail::named_states(chain.states(), {std::string(to)}), returning, Real(options.step)};
}

}  // namespace sojourn
