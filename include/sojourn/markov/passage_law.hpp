#pragma once
#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/laws/discrete_law.hpp>
#include <sojourn/markov/chain.hpp>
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
  struct Shared;

 public:
  using value_type = Real;

  /// Prefer `first_passage`. With `delayed`, `start` is the distribution after one step.
  DiscretePhaseType(const Chain<Real>& chain, const Vector<Real>& start,
                    const detail::StateSet& targets, bool delayed, const Real& step)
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
    using std::sqrt;
    const Index n = phases() + 1;
    const PassageTimes<Real> times = shared_->times ? *shared_->times : shared_->solve();
    // The law is a mixture over the starting phases that can arrive.
    std::vector<Index> starts;
    const auto share = [&](Index i) { return Real(shared_->start[i] * times.reach[i] / reach()); };
    Real total = 0, mean = 0, scale = 1, variance = 0;
    for (Index i = 0; i < n; ++i) {
      if (!(share(i) > 0)) continue;
      starts.push_back(i);
      total += share(i);
      mean += share(i) * times.mean[i];
      scale = std::max(scale, times.mean[i]);
    }
    mean /= total;
    if (!(mean < std::numeric_limits<Real>::infinity())) return {mean, mean};
    for (const Index i : starts) {
      const Real within = times.sd[i] / scale, between = (times.mean[i] - mean) / scale;
      variance += share(i) * (within * within + between * between);
    }
    return {mean, scale * sqrt(variance)};
  }

  class Cursor {
   public:
    explicit Cursor(std::shared_ptr<const Shared> law)
        : law_(std::move(law)),
          evolution_(std::make_shared<detail::Evolution<Real>>(law_->matrix)),
          now_(law_->start) {}

    void advance(Index steps) {
      evolution_->advance(now_, steps - 1);
      before_ += std::exchange(now_[law_->phases], Real(0));
      evolution_->advance(now_, 1);
    }

    [[nodiscard]] StepTerm<Real> term() const {
      const Index n = law_->phases;
      const Real pending = law_->times
                               ? detail::dot_entries(now_.data(), law_->times->reach.data(), n)
                               : detail::sum_entries(now_.data(), n);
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
  [[nodiscard]] Cursor cursor() const { return Cursor(shared_); }

 private:
  /// A chain on the phases and two absorbing states: arrived, and lost for good.
  struct Shared {
    Shared(const Chain<Real>& chain, const Vector<Real>& from, const detail::StateSet& targets,
           bool delayed) {
      using namespace detail;
      const Eigen::SparseMatrix<Real> sources = chain.matrix();
      const StateSet possible = spread(Pattern(sources), targets, !targets) && !targets;
      StateSet started = possible;
      for (Index i = 0; i < chain.size(); ++i) started[i] = possible[i] && from[i] > 0;
      const Subchain<Real> part(chain.matrix(),
                                members(spread(Pattern(chain.matrix()), started, possible)));
      phases = part.size() + (delayed ? 1 : 0);
      const auto column = [&](Index state) {
        if (part.place(state) < part.size()) return part.place(state);
        return targets[state] ? phases : phases + 1;
      };

      start.setZero(phases + 2);
      for (Index state = 0; state < chain.size(); ++state) start[column(state)] += from[state];
      std::vector<Eigen::Triplet<Real, Index>> cells;
      for (Index i = 0; i < part.size(); ++i)
        part.for_each_exit(i,
                           [&](Index to, const Real& p) { cells.emplace_back(i, column(to), p); });
      if (delayed) {
        for (Index j = 0; j < start.size(); ++j)
          if (start[j] > 0) cells.emplace_back(phases - 1, j, std::exchange(start[j], Real(0)));
        start[phases - 1] = 1;
      }
      const bool leaks = std::any_of(cells.begin(), cells.end(),
                                     [&](const auto& cell) { return cell.col() > phases; });
      for (const Index end : {phases, phases + 1}) cells.emplace_back(end, end, Real(1));
      matrix.resize(phases + 2, phases + 2);
      matrix.setFromTriplets(cells.begin(), cells.end());

      // Where every phase is certain to arrive, nothing is solved until moments are asked for.
      if (leaks) times = solve();
      reach = times ? dot_entries(start.data(), times->reach.data(), start.size())
                    : sum_entries(start.data(), phases + 1);
      never =
          times ? dot_entries(start.data(), times->never.data(), start.size()) : start[phases + 1];
      const Real total = reach + never;
      reach /= total;
      never /= total;
    }

    [[nodiscard]] PassageTimes<Real> solve() const {
      detail::StateSet arrived = detail::StateSet::Constant(phases + 2, false);
      arrived[phases] = true;
      return detail::passage_times(matrix, arrived);
    }

    Index phases = 0;
    SparseRows<Real> matrix;
    Vector<Real> start;
    std::optional<PassageTimes<Real>> times;
    Real reach = 1, never = 0;
  };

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
