#pragma once
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/panel/options.hpp>
#include <sojourn/stats/confidence.hpp>
#include <sojourn/stats/regressors.hpp>

// A Markov chain in continuous time over hidden phases. Each state is a series of phases, entered
// at the first. Phase k ages into phase k + 1, and from it move j has the rate
//     exp(a_jk + b_j . z),
// where the columns z are the standardised regressors, then the periods, then the trend.
namespace sojourn {

/// Stands for a coefficient or a regressor that a model lacks.
inline constexpr Index no_place = -1;

/// A field that is said to be a place is one in `PanelModel::coefficients`.
struct PanelState {
  Index phases = 1;
  Index ageing = no_place;  ///< The first place of the phases - 1 log rates of ageing.
  /// The place of its log odds at a first visit. With none, nobody whose state is in doubt has it.
  Index initial = no_place;
  bool exact = false;  ///< Every entry is dated, so none happens unseen between visits.
};

struct PanelMove {
  Index from = 0, to = 0;
  Index rates = 0;               ///< The first place of a_jk, which has one for each phase.
  std::vector<Index> effects{};  ///< The place of b_j for each column, or `no_place`.
  double events = undefined;     ///< How many the visits imply, seen or not.
  /// Only if the data hardly identify the rate: its 95% limits at z = 0, which rest on the Markov
  /// model's profile likelihood. They may be 0 and infinity.
  ConfidenceInterval profile{};
};

struct Misreading {
  Index state = 0, recorded = 0;
  Index log_odds = 0;  ///< Its place. The odds are against a true record.
};

/// How the columns change with time.
struct PanelClock {
  std::vector<double> cuts{};  ///< A column for each, which is 1 from it until the next.
  /// If the scale is not 0, a last column is (time - centre) / scale.
  double trend_centre = 0.0, trend_scale = 0.0;
  Index age = no_place;  ///< The regressor that advances.
  double age_per_time = 1.0;
  bool age_is_current = false;  ///< Each row has the age at its own time, not at the first row's.
  double step = infinity;       ///< Rates that drift are held at their midpoint in such steps.
  double start = 0.0;      ///< The median first visit, at which a prediction starts by default.
  double follow_up = 0.0;  ///< The longest time for which anyone was followed.
  /// Hardly anyone was seen again so soon after their first visit, and no law of the stays is
  /// assumed. Until then, limits allow for another timing of the moves that are not dated.
  double first_gap = 0.0;

  [[nodiscard]] bool has_trend() const { return trend_scale != 0; }
  [[nodiscard]] bool drifts() const { return has_trend() || age != no_place; }
  [[nodiscard]] bool is_constant() const { return cuts.empty() && !drifts(); }
  [[nodiscard]] Index columns() const { return std::ssize(cuts) + (has_trend() ? 1 : 0); }

  /// The times from `begin` to `end`, both included, between which rates are held constant.
  [[nodiscard]] std::vector<double> edges(double begin, double end) const {
    constexpr double most_steps = 10'000;
    constexpr double rounding = 1e-6;  // so that no unit of time gets one step more
    std::vector<double> times{begin};
    const auto reach = [&](double stop) {
      const double from = times.back();
      const auto steps =
          static_cast<int>(std::min(std::ceil((stop - from) / step - rounding), most_steps));
      for (int k = 1; k < steps; ++k) times.push_back(from + (stop - from) * k / steps);
      times.push_back(stop);
    };
    for (const double cut : cuts)
      if (cut > begin && cut < end) reach(cut);
    reach(end);
    return times;
  }
};

struct PanelModel {
  Labels states{};
  std::vector<PanelState> stays{};  ///< For each state.
  std::vector<PanelMove> moves{};
  std::vector<Misreading> misreadings{};
  std::vector<Regressor> regressors{};
  PanelClock clock{};
  FirstSeen first_seen = FirstSeen::on_entry;
  bool first_is_true = true;
  Vector<> coefficients{};
  Matrix<> covariance{};  ///< A coefficient that was held fixed has zeros.
  /// How far the coefficients would move on the other view of how long deaths were reported.
  /// Limits cover both fits. It is empty if there is no such doubt.
  Vector<> doubt{};

  [[nodiscard]] Index columns() const { return std::ssize(regressors) + clock.columns(); }
  [[nodiscard]] Index phases_in(Index state) const { return stays[to_size(state)].phases; }

  /// Phases are numbered state by state. Past the last state, this is how many there are.
  [[nodiscard]] Index first_phase(Index state) const {
    Index first = 0;
    for (Index earlier = 0; earlier < state; ++earlier) first += phases_in(earlier);
    return first;
  }
  [[nodiscard]] Index phases() const { return first_phase(states.size()); }

  [[nodiscard]] std::vector<Index> state_of_phases() const {
    std::vector<Index> owners;
    for (Index state = 0; state < states.size(); ++state)
      owners.insert(owners.end(), to_size(phases_in(state)), state);
    return owners;
  }

  [[nodiscard]] bool is_absorbing(Index state) const {
    return !std::ranges::contains(moves, state, &PanelMove::from);
  }

  /// z at `time`, for standardised regressors `x` that were measured at the time `since`.
  [[nodiscard]] Vector<> columns_at(const Vector<>& x, double since, double time) const {
    require(x.size() == std::ssize(regressors), "the model has ", regressors.size(),
            " regressors, not ", x.size());
    Vector<> z = Vector<>::Zero(columns());
    z.head(x.size()) = x;
    if (clock.age != no_place) advance_age(z, (time - since) * clock.age_per_time);
    const Index period = std::ranges::upper_bound(clock.cuts, time) - clock.cuts.begin();
    if (period > 0) z[x.size() + period - 1] = 1;
    if (clock.has_trend()) z[z.size() - 1] = (time - clock.trend_centre) / clock.trend_scale;
    return z;
  }

  /// The rate of a move from each phase of its state.
  [[nodiscard]] Vector<> rates_of(const PanelMove& move, const Vector<>& z) const {
    double effect = 0.0;
    for (Index c = 0; const Index place : move.effects) {
      if (place != no_place) effect += coefficients[place] * z[c];
      ++c;
    }
    return (coefficients.segment(move.rates, phases_in(move.from)).array() + effect).exp();
  }

  /// Q, over all the phases.
  [[nodiscard]] Matrix<> generator(const Vector<>& z) const {
    Matrix<> q = Matrix<>::Zero(phases(), phases());
    for (Index first = 0; const PanelState& stay : stays) {
      for (Index k = 0; k + 1 < stay.phases; ++k)
        q(first + k, first + k + 1) = std::exp(coefficients[stay.ageing + k]);
      first += stay.phases;
    }
    for (const PanelMove& move : moves)
      q.col(first_phase(move.to)).segment(first_phase(move.from), phases_in(move.from)) =
          rates_of(move, z);
    for (Index i = 0; i < q.rows(); ++i) q(i, i) = -q.row(i).sum();
    return q;
  }

  /// P(record | true state), with a row for each true state.
  [[nodiscard]] Matrix<> record_probabilities() const {
    Matrix<> e = Matrix<>::Identity(states.size(), states.size());
    for (const Misreading& misreading : misreadings)
      e(misreading.state, misreading.recorded) = std::exp(coefficients[misreading.log_odds]);
    for (Index i = 0; i < e.rows(); ++i) e.row(i) /= e.row(i).sum();
    return e;
  }

  /// The share of each state at a first visit.
  [[nodiscard]] Vector<> initial_shares() const {
    Vector<> shares = Vector<>::Zero(states.size());
    for (Index state = 0; state < states.size(); ++state)
      if (const Index place = stays[to_size(state)].initial; place != no_place)
        shares[state] = std::exp(coefficients[place]);
    return shares / std::max(shares.sum(), 1e-300);
  }

 private:
  /// Age also advances in each product of which it is a factor.
  void advance_age(Vector<>& z, double gain) const {
    z[clock.age] += gain / regressors[to_size(clock.age)].scale;
    const auto value_of = [&](Index k) { return regressors[to_size(k)].in_own_units(z[k]); };
    for (Index k = 0; const Regressor& regressor : regressors) {
      if (const auto& pair = regressor.factors;
          pair && (pair->first == clock.age || pair->second == clock.age))
        z[k] = (product_of(regressors, *pair, value_of) - regressor.mean) / regressor.scale;
      ++k;
    }
  }
};

}  // namespace sojourn
