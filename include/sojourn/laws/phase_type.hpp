#pragma once
#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/core/detail/reachable.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/sparse_elimination.hpp>
#include <sojourn/core/uniformisation.hpp>
#include <sojourn/laws/detail/inversion/tilted_elimination.hpp>
#include <sojourn/laws/erlang_mixture.hpp>
#include <sojourn/laws/law.hpp>

namespace sojourn {

/// The limit on the order of a phase-type law, whose generator is dense.
inline constexpr Index most_phases = 1000;

namespace detail {

inline void require_phases(Index phases) {
  require<LimitError>(phases <= most_phases, "a phase-type law is limited to ", most_phases,
                      " phases, not ", phases);
}

/// -T 1. A row that sums to 0 but for rounding has no exit.
template <RealNumber Real>
[[nodiscard]] Vector<Real> exit_rates_of(const Matrix<Real>& generator) {
  Vector<Real> exits(generator.rows());
  for (Index i = 0; i < generator.rows(); ++i) {
    exits[i] = -generator.row(i).sum();
    if (i >= generator.cols() || !(exits[i] > -2 * Real(epsilon<double>()) * generator(i, i)))
      exits[i] = 0;
  }
  return exits;
}

}  // namespace detail

/// The time until a Markov chain leaves its phases, with survival alpha exp(T t) 1. The chain
/// starts in phase i with chance alpha[i], and T is the generator. 1 - sum(alpha) is an atom at 0.
template <RealNumber Real = double>
class PhaseType {
 public:
  using Rates = Vector<std::type_identity_t<Real>>;
  using Generator = Matrix<std::type_identity_t<Real>>;

  /// Every phase must lead to an exit.
  PhaseType(Rates alpha, const Generator& generator)
      : PhaseType(std::move(alpha), generator, detail::exit_rates_of(generator)) {}

  /// With the exit rates -T 1 given, for when they are too small to survive that sum.
  PhaseType(Rates alpha, Generator generator, Rates exit_rates)
      : alpha_(std::move(alpha)), generator_(std::move(generator)), exits_(std::move(exit_rates)) {
    check_start();
    list_arcs();
  }

  [[nodiscard]] const Vector<Real>& alpha() const { return alpha_; }
  [[nodiscard]] const Matrix<Real>& generator() const { return generator_; }
  [[nodiscard]] const Vector<Real>& exit_rates() const { return exits_; }
  /// alpha, rescaled if it missed 1 by rounding.
  [[nodiscard]] const std::vector<Real>& start() const { return start_; }
  [[nodiscard]] const Real& atom() const { return atom_; }
  [[nodiscard]] Index phases() const { return alpha_.size(); }

  [[nodiscard]] LawValues<Real> at(const Real& t) const { return evaluator()(t); }
  [[nodiscard]] Evaluator<Real> evaluator() const {
    return [chain = chain_from(start_), atom = atom_, exits = exits_](const Real& t) mutable {
      const PhaseOccupancy<Real> now = chain.at(t);
      const Real density = exits.dot(Vector<Real>::Map(now.phases.data(), exits.size()));
      return detail::law_values<Real>(atom + now.absorbed, total(now.phases), density,
                                      now.log_scale);
    };
  }

  [[nodiscard]] Real mean() const { return moment(1); }
  [[nodiscard]] Real variance() const { return moment(2) - mean() * mean(); }

  /// order! alpha (-T)^-order 1.
  [[nodiscard]] Real moment(int order) const { return total(time_in_phases(order)); }

  /// Over the mean, this is the distribution function of the chain started from its time in phases.
  [[nodiscard]] Real restricted_mean(const Real& horizon) const {
    return chain_from(time_in_phases(1)).at(horizon).absorbed;
  }

  [[nodiscard]] Real sample(Random& random) const {
    // A walk that has cost as much as a quantile would is finished by one, from where it stands.
    Index steps_left = 1000 + phases() * phases() * phases() / 4;
    Real time = 0;
    Index phase = choose(start_, 0, phases(), random.uniform());
    while (phase < phases()) {
      if (steps_left-- == 0) return time + sojourn::quantile(started_in(phase), random.uniform());
      const Real rate = -generator_(phase, phase);
      time += random.exponential() / rate;
      const Index end = first_arc_[to_size(phase + 1)];
      const Index arc = choose(rates_, first_arc_[to_size(phase)], end, rate * random.uniform());
      phase = arc < end ? arcs_[to_size(arc)].to : phases();
    }
    return time;
  }

  /// atom + alpha (sI - T)^-1 exits. In the elimination, each phase leaks its exit rate plus s.
  [[nodiscard]] std::vector<Transform<Real>> laplace_along(const BromwichLine<Real>& line) const {
    const EliminationPlan plan(phases(), arcs_);
    detail::TiltedElimination<Real> system(plan);
    std::copy(rates_.begin(), rates_.end(), system.weights.begin());
    std::vector<Complex<Real>> visits(start_.size());
    return line.map([&](const Complex<Real>& s) {
      for (Index i = 0; i < phases(); ++i) {
        system.leaks[to_size(i)] = s + exits_[i];
        system.diagonal[to_size(i)] = s - generator_(i, i);
      }
      return system.transform(s, [&](const SparseElimination<Complex<Real>>& elimination) {
        std::copy(start_.begin(), start_.end(), visits.begin());
        elimination.solve_left(visits);
        Transform<Real> sum{atom_, Real(0)};
        for (Index i = 0; i < phases(); ++i) {
          sum.value += visits[to_size(i)] * exits_[i];
          sum.complement += visits[to_size(i)] * s;
        }
        sum.complement.imag(-sum.value.imag());  // which, for large s, has not cancelled
        return sum;
      });
    });
  }

  /// No phase-type law is more peaked than the Erlang law of its order.
  [[nodiscard]] Peakedness<Real> peakedness() const {
    const Peakedness<Real> once{Real(phases()), fastest_};
    return cyclic_ ? once.repeated() : once;
  }

  /// The law of T - elapsed given T > elapsed.
  [[nodiscard]] PhaseType after(const Real& elapsed) const {
    const std::vector<Real> present = chain_from(start_).at(elapsed).phases;
    const Real left = total(present);
    require(left > 0, "no stay under this phase-type law lasts for ", elapsed);
    return {Vector<Real>::Map(present.data(), phases()) / left, generator_, exits_};
  }

 private:
  [[nodiscard]] static Real total(const std::vector<Real>& values) {
    return std::accumulate(values.begin(), values.end(), Real(0));
  }

  void check_start() {
    require(phases() > 0, "a phase-type law needs at least one phase");
    detail::require_phases(phases());
    require(
        generator_.rows() == phases() && generator_.cols() == phases() && exits_.size() == phases(),
        "alpha has ", phases(), " entries, but the generator is ", generator_.rows(), " by ",
        generator_.cols());
    for (Index i = 0; i < phases(); ++i)
      require(alpha_[i] >= 0, "entry ", i + 1, " of alpha must be 0 or more, not ", alpha_[i]);
    start_ = std::vector<Real>(alpha_.data(), alpha_.data() + phases());
    const Real sum = total(start_);
    require(sum <= Real(1 + 1.001 * detail::rounded_sum), "alpha must sum to at most 1, not ", sum);
    atom_ = detail::shortfall(sum, phases());
    if (atom_ == 0)
      for (Real& chance : start_) chance /= sum;
  }

  void check_row(Index i) const {
    using std::abs, std::isfinite;
    for (Index j = 0; j < phases(); ++j) {
      const Real& rate = generator_(i, j);
      if (!isfinite(rate) || (i == j) != (rate < 0))
        refuse("row ", i + 1, ", column ", j + 1, " of the generator must be finite and ",
               i == j ? "negative" : "0 or more", ", not ", rate);
    }
    const Real sum = generator_.row(i).sum();
    const Real slack = -Real(detail::rounded_sum) * generator_(i, i);
    require(sum <= slack, "row ", i + 1, " of the generator must sum to 0 or less, not ", sum);
    require(exits_[i] >= 0 && abs(sum + exits_[i]) <= slack, "exit rate ", i + 1, " is ", exits_[i],
            ", but that row of the generator sums to ", sum);
  }

  void list_arcs() {
    std::vector<Index> exiting;
    for (Index i = 0; i < phases(); ++i) {
      check_row(i);
      fastest_ = std::max<Real>(fastest_, -generator_(i, i));
      if (exits_[i] > 0) exiting.push_back(i);
      for (Index j = 0; j < phases(); ++j) {
        if (i == j || generator_(i, j) == 0) continue;
        arcs_.push_back({i, j});
        rates_.push_back(generator_(i, j));
      }
      first_arc_.push_back(std::ssize(arcs_));
    }
    const auto ends = detail::reachable(phases(), arcs_, exiting, detail::Direction::backward);
    const auto stuck = std::ranges::find(ends, false);
    require(stuck == ends.end(), "phase ", stuck - ends.begin() + 1,
            " never leads to an exit: no row of the generator that it reaches sums below 0");
    cyclic_ = detail::has_cycle(phases(), arcs_);
  }

  [[nodiscard]] Uniformisation<Real> chain_from(const std::vector<Real>& start) const {
    return {start, generator_, exits_};
  }

  /// order! alpha (-T)^-order.
  [[nodiscard]] std::vector<Real> time_in_phases(int order) const {
    const EliminationPlan plan(phases(), arcs_);
    SparseElimination<Real> elimination(plan);
    elimination.factor(rates_, std::span(exits_.data(), to_size(phases())));
    std::vector<Real> time = start_;
    for (int k = 1; k <= order; ++k) {
      elimination.solve_left(time);
      for (Real& entry : time) entry *= k;
    }
    return time;
  }

  /// The entry from `first` on at which the weights add up past `level`; `end` if they do not.
  [[nodiscard]] static Index choose(const std::vector<Real>& weights, Index first, Index end,
                                    Real level) {
    while (first < end && (level -= weights[to_size(first)]) >= 0) ++first;
    return first;
  }

  [[nodiscard]] PhaseType started_in(Index phase) const {
    return {Vector<Real>::Unit(phases(), phase), generator_, exits_};
  }

  Vector<Real> alpha_;
  Matrix<Real> generator_;
  Vector<Real> exits_;
  std::vector<Real> start_;
  Real atom_ = 0;
  std::vector<Arc> arcs_;  ///< The generator's positive entries, with `rates_`.
  std::vector<Real> rates_;
  std::vector<Index> first_arc_{0};  ///< Of each phase, and then their number.
  Real fastest_ = 0;
  bool cyclic_ = false;
};

template <class Alpha, class Generator>
PhaseType(const Eigen::MatrixBase<Alpha>&, const Eigen::MatrixBase<Generator>&)
    -> PhaseType<typename Alpha::Scalar>;

template <RealNumber Real>
[[nodiscard]] PhaseType<Real> to_phase_type(const PhaseType<Real>& law) {
  return law;
}

/// Each component enters a chain of phases as many from its end as its shape.
template <RealNumber Real>
[[nodiscard]] PhaseType<Real> to_phase_type(const ErlangMixture<Real>& mixture) {
  const std::vector<Index> ends = mixture.chain_ends();
  detail::require_phases(ends.back());
  Vector<Real> alpha = Vector<Real>::Zero(ends.back());
  Matrix<Real> generator = Matrix<Real>::Zero(ends.back(), ends.back());
  for (std::size_t c = 0; c < ends.size(); ++c) {
    const auto& [weight, law] = mixture.components()[c];
    alpha[ends[c] - law.phases()] += weight;
    for (Index i = ends[c] - law.phases(); i < ends[c]; ++i) {
      generator(i, i) = -law.rate();
      if (i + 1 < ends[c]) generator(i, i + 1) = law.rate();
    }
  }
  return {std::move(alpha), generator};
}

/// For a whole shape.
template <RealNumber Real>
[[nodiscard]] PhaseType<Real> to_phase_type(const Gamma<Real>& law) {
  return to_phase_type(to_mixture(law));
}

}  // namespace sojourn
