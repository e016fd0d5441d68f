#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/hazards/options.hpp>
#include <sojourn/hazards/spline.hpp>
#include <sojourn/laws/families.hpp>
#include <sojourn/stats/regressors.hpp>

// Each move has a cause-specific hazard. At time t, in a state entered at e, for regressors x,
//     log h = log h0(t) + sum over z among x and e of [beta z + s(z) + z d(t)].
// In an interaction, such a term is multiplied by one or two other regressors.
namespace sojourn {

/// log h0(t) = a + b log t + c t + f(log t). It is constant before `earliest` and after `latest`.
struct SmoothBaseline {
  static constexpr Index parametric_size = 3;

  double earliest = 0.0;
  double latest = 0.0;
  /// The columns of b and c are (log t - log_centre) log_factor and (t - centre) factor.
  double log_centre = 0.0, log_factor = 0.0, centre = 0.0, factor = 0.0;
  SplineBasis spline{};

  [[nodiscard]] Index size() const { return parametric_size + spline.size(); }

  /// A row for each time, and a column for each coefficient.
  [[nodiscard]] Matrix<> basis(const Array<>& times) const {
    const Array<> t = times.max(earliest).min(latest), log_t = t.log();
    Matrix<> columns(t.size(), size());
    columns << Vector<>::Ones(t.size()), ((log_t - log_centre) * log_factor).matrix(),
        ((t - centre) * factor).matrix(), spline.at(log_t);
    return columns;
  }

  [[nodiscard]] Array<> log_hazard(const Array<>& times, const Vector<>& theta) const {
    const Array<> t = times.max(earliest).min(latest), log_t = t.log();
    return theta[0] + theta[1] * log_factor * (log_t - log_centre) +
           theta[2] * factor * (t - centre) + spline.sum_at(log_t, theta.tail(spline.size()));
  }
};

/// The time of entering a state as a regressor: log2(1 + e / unit), which is linear at first and
/// logarithmic for late entries. Beyond the entries that were seen it is constant.
struct EntryCoding {
  double unit = 1.0;  ///< The median of the positive entries.
  double least = 0.0, greatest = 0.0;
  double mean = 0.0, scale = 1.0;

  [[nodiscard]] double standardised(double entry) const {
    return (std::log2(1 + std::clamp(entry, least, greatest) / unit) - mean) / scale;
  }
};

/// One part of a regressor's effect on a log hazard.
struct HazardTerm {
  static constexpr Index entry = -1;  ///< Stands for the time of entry among the regressors.

  enum class Kind {
    linear,  ///< beta z
    bend,    ///< s(z), which over the events has no mean and no slope
    drift,   ///< z d(t), where d has no mean over the events
  };

  Kind kind = Kind::linear;
  Index regressor = entry;
  SplineBasis bend{};
  double prior_sd = 0.0;                 ///< Of each coefficient.
  double proportionality_p = undefined;  ///< Of a linear term; see `Effect`.
  /// The covariates' regressors that multiply the term. A drift may have its own, and so be the
  /// drift of a bend.
  std::vector<Index> by{};

  /// A standardised regressor multiplies by no more than this, so that a product's tails are tame.
  static constexpr double greatest_multiplier = 3.0;

  [[nodiscard]] bool is_interaction() const { return !by.empty() && by[0] != regressor; }

  /// Its regressor and those that multiply it, in rising order.
  [[nodiscard]] std::vector<Index> factors() const {
    std::vector<Index> all = by;
    all.push_back(regressor);
    std::ranges::sort(all);
    return all;
  }

  /// What multiplies the term for a patient with the standardised regressors x.
  [[nodiscard]] double multiplier(const Vector<>& x) const {
    double product = 1.0;
    for (const Index k : by) product *= std::clamp(x[k], -greatest_multiplier, greatest_multiplier);
    return product;
  }
};

/// The hazard of one move.
struct MoveHazard {
  Index from = 0, to = 0;
  Clock clock = Clock::reset;
  const LawFamily* family = nullptr;  ///< Null if the baseline is `smooth`.
  double unit = 1.0;                  ///< Time is counted in this, and a hazard is per this.
  SmoothBaseline smooth{};
  double smooth_sd = 0.0;  ///< The prior's, of each coefficient of f.
  EntryCoding entry{};
  SplineBasis drift{};              ///< Of every d, in log t.
  std::vector<HazardTerm> terms{};  ///< The drifts come last.
  Vector<> coefficients{};          ///< The baseline's, and then each term's.

  [[nodiscard]] Index baseline_size() const {
    return family != nullptr ? family->size() : smooth.size();
  }
  [[nodiscard]] Index size_of(const HazardTerm& term) const {
    return term.kind == HazardTerm::Kind::linear ? 1
           : term.kind == HazardTerm::Kind::bend ? term.bend.size()
                                                 : drift.size();
  }

  /// Where the coefficients of terms[k] begin, or with k past the last, how many there are.
  [[nodiscard]] Index offset(std::size_t k) const {
    Index first = baseline_size();
    for (std::size_t earlier = 0; earlier < k; ++earlier) first += size_of(terms[earlier]);
    return first;
  }
  [[nodiscard]] Index size() const { return offset(terms.size()); }

  /// The place of a term, or their number if there is none.
  [[nodiscard]] std::size_t find(HazardTerm::Kind kind, Index regressor,
                                 const std::vector<Index>& by = {}) const {
    const auto matches = [&](const auto& term) {
      return term.kind == kind && term.regressor == regressor && term.by == by;
    };
    return to_size(std::ranges::find_if(terms, matches) - terms.begin());
  }

  [[nodiscard]] bool has(HazardTerm::Kind kind, Index regressor,
                         const std::vector<Index>& by = {}) const {
    return find(kind, regressor, by) < terms.size();
  }

  [[nodiscard]] bool has_entry_term() const {
    return std::ranges::contains(terms, HazardTerm::entry, &HazardTerm::regressor);
  }
};

/// When the stays in one state began.
struct StateRecord {
  /// When subjects first entered it: up to ten times, each of which stands for as many subjects.
  std::vector<double> entries{0.0};
  bool entries_differ = false;  ///< Among all its stays.
};

/// The hazards of all moves, and the covariance of their coefficients.
struct HazardModel {
  Labels states{};
  std::vector<Regressor> regressors{};
  std::vector<MoveHazard> moves{};     ///< In the order of the states that they leave.
  std::vector<StateRecord> records{};  ///< For each state.
  /// The blocks on the diagonal. Each spans the coefficients of one move, or of all.
  std::vector<Matrix<>> covariance{};
  /// Unless the model is a flowgraph, the same moves as fitted without the time of entry.
  std::vector<MoveHazard> semi_markov{};

  /// Whether the move's hazard, at a given duration, depends on when its state was entered.
  [[nodiscard]] bool depends_on_entry(const MoveHazard& move) const {
    const StateRecord& record = records[to_size(move.from)];
    return move.has_entry_term() ||
           (move.clock == Clock::forward && (record.entries_differ || record.entries[0] > 0));
  }

  [[nodiscard]] bool is_flowgraph() const {
    return std::ranges::none_of(moves, [this](const auto& move) { return depends_on_entry(move); });
  }

  /// The covariance of the coefficients of moves[m].
  [[nodiscard]] Matrix<> covariance_of(std::size_t m) const {
    if (covariance.size() == moves.size()) return covariance[m];
    Index first = 0;
    for (std::size_t earlier = 0; earlier < m; ++earlier) first += moves[earlier].size();
    return covariance.at(0).block(first, first, moves[m].size(), moves[m].size());
  }
};

}  // namespace sojourn
