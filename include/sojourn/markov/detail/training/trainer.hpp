#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/training/search.hpp>
#include <sojourn/markov/long_run.hpp>
#include <sojourn/markov/sites.hpp>
#include <sojourn/markov/training_options.hpp>

namespace sojourn::detail {

struct TrainingRules {
  static constexpr double least_tolerance = 1e-14;  ///< Rounding leaves about this much residual.
  /// The long run may miss the target by this many tolerances, which is under the rarest share.
  static constexpr double long_run_slack = 100;
  /// A chain that mixes slowly needs a smaller residual, so the search goes on by this factor.
  static constexpr double tightening = 100;
  /// With this much in common between all rows, stepping finds the long run sooner than solving.
  static constexpr double quick_overlap = 0.05;
};

struct TrainingRun {
  TrainingRecord record{};
  Matrix<> matrix{};  ///< The columns that can be nonzero.
};

/// What all the searches from one start to one target share.
class Trainer {
 public:
  Trainer(const Chain<>& start, const Vector<>& target, const TrainOptions& options)
      : states_(start.states()), target_(to_shares(states_, target, "target")), options_(options) {
    require(options.step_size > 0 && options.step_size <= 1,
            "the step size must be above 0 and at most 1, not ", options.step_size);
    require(options.tolerance >= TrainingRules::least_tolerance && options.tolerance < 1,
            "the tolerance must be from 1e-14 to 1, not ", options.tolerance);
    require(options.max_steps >= 0, "max_steps must be 0 or more, not ", options.max_steps);
    const StateSet inside = target_.array() > 0;
    const double rarest = inside.select(target_.array(), 1.0).minCoeff();
    const double tolerance = options_.tolerance = std::clamp(
        rarest / TrainingRules::long_run_slack, TrainingRules::least_tolerance, options.tolerance);
    from_ = options.primary.empty()
                ? Vector<>(inside.cast<double>() / static_cast<double>(inside.count()))
                : point_mass(start, options.primary);

    // A column that is zero in both the start and the target stays zero.
    const Matrix<> dense = start.dense();
    columns_ = members(inside || dense.colwise().sum().transpose().array() > 0);
    start_ = dense(Eigen::indexing::all, columns_);
    wanted_ = target_(columns_);

    levels_.push_back((start_.transpose() * target_ - wanted_).norm());
    for (int quarter = 0; levels_.back() > tolerance; --quarter)
      if (const double level = std::pow(10.0, quarter / 4.0); level < levels_.back())
        levels_.push_back(level < 1.01 * tolerance ? tolerance : level);
  }

  /// The norms that a trace records.
  [[nodiscard]] const std::vector<double>& levels() const { return levels_; }

  /// The states whose columns can be nonzero, in order.
  [[nodiscard]] const std::vector<Index>& columns() const { return columns_; }

  /// The runs that draw from the streams `first` .. `end` - 1. Two are quicker together than apart.
  [[nodiscard]] std::vector<TrainingRun> run(std::uint64_t seed, Index first, Index end) const {
    std::vector<TrainingRun> runs(to_size(end - first));
    std::vector<ResidualSearch> searches;
    searches.reserve(runs.size());
    for (Index stream = first; stream < end; ++stream)
      searches.emplace_back(start_, target_, wanted_, options_,
                            Random(seed, static_cast<std::uint64_t>(stream)));
    for (const double level : levels_) {
      if (level < levels_.front()) ResidualSearch::descend(searches, level);
      for (std::size_t k = 0; k < runs.size(); ++k)
        runs[k].record.trace.push_back({level, searches[k].steps()});
    }
    for (std::size_t k = 0; k < runs.size(); ++k) {
      finish(searches[k], runs[k].record);
      runs[k].matrix = std::move(searches[k].matrix());
    }
    return runs;
  }

  /// A table over the columns that can be nonzero, with the others put back.
  [[nodiscard]] Matrix<> widened(const Matrix<>& table) const {
    Matrix<> full = Matrix<>::Zero(states_.size(), states_.size());
    full(Eigen::indexing::all, columns_) = table;
    return full;
  }

  [[nodiscard]] Chain<> to_chain(const Matrix<>& a) const { return {states_, widened(a)}; }

 private:
  /// Goes on until the true residual and the long run are both close enough, and records them.
  void finish(ResidualSearch& search, TrainingRecord& record) const {
    for (double level = options_.tolerance;; level /= TrainingRules::tightening) {
      record.residual = converge(search, level);
      if (level == options_.tolerance) record.trace.back().step = search.steps();
      record.long_run_error = (long_run(search.matrix()) - target_).cwiseAbs().maxCoeff();
      record.reaches_target =
          record.long_run_error <= TrainingRules::long_run_slack * options_.tolerance;
      if (record.reaches_target || record.residual > level ||
          level < TrainingRules::tightening * TrainingRules::least_tolerance)
        break;
    }
    record.steps = search.steps();
    record.converged = record.residual <= options_.tolerance;
    if (!options_.keep_failures) check(record);
  }

  void check(const TrainingRecord& record) const {
    require(record.converged, "training failed: after the limit of ", record.steps,
            " steps the residual is ", record.residual, ", above the tolerance of ",
            options_.tolerance, "; allow more steps");
    require(record.reaches_target,
            "training failed: the target is a stationary law of the trained chain, but its long "
            "run from ",
            options_.primary.empty() ? "the target's sites" : "'" + options_.primary + "'",
            " misses a share by ", record.long_run_error,
            "; the start must let that lead to every site of the target, and to no other");
  }

  /// Brings the true residual down to `level`, and returns its norm.
  double converge(ResidualSearch& search, double level) const {
    const double norm = search.converge(level);
    if (norm > level || (wanted_.array() > 0).all()) return norm;
    drop_remnants(search.matrix());
    return search.converge(level);
  }

  /// If the rows all overlap by e = sum_j min_i A(i, j), there is one stationary law, and x is
  /// within |x A - x| / e of it in the 1-norm (Doeblin).
  [[nodiscard]] Vector<> long_run(const Matrix<>& a) const {
    const double overlap = a.colwise().minCoeff().sum();
    if (overlap < TrainingRules::quick_overlap) return long_run_law(to_chain(a), from_);
    const double close =
        std::max(overlap * options_.tolerance / 1000, TrainingRules::least_tolerance);
    Vector<> law = target_, next;
    // Each step shrinks the change by 1 - e or more, which also bounds their number.
    for (double change = 2; change > close;) {
      next.noalias() = a.transpose() * law;
      change = std::min((next - law(columns_)).lpNorm<1>(), (1 - overlap) * change);
      law(columns_) = next;
    }
    return law;
  }

  /// Columns outside the target drain slowly. What is left of them would give huge finite passage
  /// times to sites that are never reached, so it is removed from the rows that the target visits.
  void drop_remnants(Matrix<>& a) const {
    for (const Index i : members(target_.array() > 0)) {
      const Vector<> kept = (wanted_.array() > 0).select(a.row(i).transpose(), 0.0);
      a.row(i) = kept.sum() > 0 ? Vector<>(kept / kept.sum()) : wanted_;
    }
  }

  const Labels& states_;
  Vector<> target_, from_;
  TrainOptions options_;
  std::vector<Index> columns_;
  Matrix<> start_;
  Vector<> wanted_;
  std::vector<double> levels_;
};

}  // namespace sojourn::detail
