#pragma once
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/long_run.hpp>
#include <sojourn/markov/sites.hpp>

namespace sojourn {

struct TrainOptions {
  std::string primary{};    ///< Where the long run is checked from. Empty for an even start.
  double step_size = 0.28;  ///< A step moves this many times the residual's norm.
  double tolerance = 1e-5;  ///< On the Euclidean norm of the residual v (A - I).
  Index max_steps = 100'000'000;
  std::uint64_t seed = 1;
};

/// The first step at which the residual's norm was at most `residual`.
struct TracePoint {
  double residual = 0;
  Index step = 0;
};

struct TrainedChain {
  Chain<> chain;
  Index steps = 0;
  double residual = 0;  ///< The norm of v (A - I), computed afresh.
  bool converged = false;
  double long_run_error = 0;    ///< The largest gap between the target and the primary's long run.
  bool reaches_target = false;  ///< A small residual alone leaves room for other stationary laws.
  std::vector<TracePoint> trace{};  ///< The start, then four levels for each power of ten.
};

namespace detail {

/// The places of the largest and smallest of some numbers that change one at a time. It is a
/// tournament on the pairs (x, -x), with each index in the lowest bits of its x, so that one vector
/// maximum at each level finds both winners, without a branch.
class Extremes {
 public:
  explicit Extremes(Index size)
      : leaves_(std::bit_ceil(to_size(size))), tree_(2 * leaves_, Pair::Constant(-infinity)) {}

  [[gnu::always_inline]] void set(Index index, double value) {
    const double key = std::bit_cast<double>(
        (std::bit_cast<std::uint64_t>(value) & ~(leaves_ - 1)) | to_size(index));
    Pair best = key * Pair(1, -1);
    std::size_t node = leaves_ + to_size(index);
    for (Pair* const tree = tree_.data();; best = best.max(tree[node ^ 1]), node /= 2) {
      tree[node] = best;
      if (node == 1) break;
    }
  }

  [[nodiscard]] Index largest() const { return index_in(tree_[1][0]); }
  [[nodiscard]] Index smallest() const { return index_in(tree_[1][1]); }

 private:
  using Pair = Eigen::Array2d;

  [[nodiscard]] Index index_in(double key) const {
    return to_index(std::bit_cast<std::uint64_t>(key) & (leaves_ - 1));
  }

  std::size_t leaves_;
  std::vector<Pair> tree_;
};

/// The randomised search of Newton and others (2012), for one start and target.
class Trainer {
 public:
  Trainer(const Chain<>& start, const Vector<>& target, const TrainOptions& options)
      : states_(start.states()), target_(to_shares(states_, target, "target")), options_(options) {
    require(options.step_size > 0 && options.step_size <= 1,
            "the step size must be above 0 and at most 1, not ", options.step_size);
    require(options.tolerance >= 1e-14 && options.tolerance < 1,
            "the tolerance must be from 1e-14 to 1, not ", options.tolerance);
    require(options.max_steps >= 0, "max_steps must be 0 or more, not ", options.max_steps);
    from_ = options.primary.empty()
                ? Vector<>::Constant(start.size(), 1 / static_cast<double>(start.size()))
                : point_mass(start, options.primary);

    // A column that is zero in both the start and the target stays zero.
    const Matrix<> dense = start.dense();
    columns_ = members(target_.array() > 0 || dense.colwise().sum().transpose().array() > 0);
    start_ = dense(Eigen::indexing::all, columns_);
    wanted_ = target_(columns_);

    levels_.push_back(residual(start_).norm());
    for (int quarter = 0; levels_.back() > options.tolerance; --quarter)
      if (const double level = std::pow(10.0, quarter / 4.0); level < levels_.back())
        levels_.push_back(level < 1.01 * options.tolerance ? options.tolerance : level);
  }

  /// The norms that a trace records.
  [[nodiscard]] const std::vector<double>& levels() const { return levels_; }

  /// The result, and the columns of its matrix that can be nonzero.
  [[nodiscard]] std::pair<TrainedChain, Matrix<>> run(Random random) const {
    Matrix<> a = start_;
    Index steps = 0;
    std::vector<TracePoint> trace;
    for (const double level : levels_) {
      descend(a, level, random, steps);
      if (level == levels_.back() && drop_remnants(a))
        descend(a, options_.tolerance, random, steps);
      trace.push_back({level, steps});
    }
    const double norm = residual(a).norm();
    Chain<> chain = to_chain(a);
    const double error = (long_run_law(chain, from_) - target_).cwiseAbs().maxCoeff();
    return {TrainedChain{.chain = std::move(chain),
                         .steps = steps,
                         .residual = norm,
                         .converged = norm <= options_.tolerance,
                         .long_run_error = error,
                         .reaches_target = error <= 100 * options_.tolerance,
                         .trace = std::move(trace)},
            std::move(a)};
  }

  /// A table over the columns that can be nonzero, with the others put back.
  [[nodiscard]] Matrix<> widened(const Matrix<>& table) const {
    Matrix<> full = Matrix<>::Zero(states_.size(), states_.size());
    for (Index k = 0; k < table.cols(); ++k) full.col(columns_[to_size(k)]) = table.col(k);
    return full;
  }

  [[nodiscard]] Chain<> to_chain(const Matrix<>& a) const { return {states_, widened(a)}; }

 private:
  [[nodiscard]] Vector<> residual(const Matrix<>& a) const {
    return a.transpose().lazyProduct(target_) - wanted_;
  }

  /// Steps until the true residual is down to `level`. A step changes only two of its entries.
  void descend(Matrix<>& a, double level, Random& stream, Index& steps) const {
    Random random = stream;
    Extremes extremes(a.cols());
    const double step_size = options_.step_size;
    for (Vector<> r = residual(a); r.norm() > level && steps < options_.max_steps;
         r = residual(a)) {
      for (Index j = 0; j < r.size(); ++j) extremes.set(j, r[j]);
      double square = r.squaredNorm();
      Index left = options_.max_steps - steps;
      do {
        const Index high = extremes.largest(), low = extremes.smallest();
        const Index row = random.below(a.rows());
        const double delta = std::min(step_size * std::sqrt(square), a(row, high));
        a(row, high) -= delta;
        a(row, low) += delta;
        const double shift = target_[row] * delta;
        square += 2 * shift * (shift + (r[low] - r[high]));
        extremes.set(high, r[high] -= shift);
        extremes.set(low, r[low] += shift);
      } while (--left > 0 && square > level * level);
      steps = options_.max_steps - left;
    }
    stream = random;
  }

  /// Columns outside the target drain slowly. What is left of them would give huge finite passage
  /// times to sites that are never reached, so it is removed from the rows that the target visits.
  bool drop_remnants(Matrix<>& a) const {
    const Array<> inside = (wanted_.array() > 0).cast<double>();
    if (inside.minCoeff() > 0 || residual(a).norm() > options_.tolerance) return false;
    for (const Index i : members(target_.array() > 0)) {
      a.row(i).array() *= inside.transpose();
      if (a.row(i).sum() == 0) a.row(i) = wanted_;
      a.row(i) /= a.row(i).sum();
    }
    return true;
  }

  const Labels& states_;
  Vector<> target_, from_;
  TrainOptions options_;
  std::vector<Index> columns_;
  Matrix<> start_;
  Vector<> wanted_;
  std::vector<double> levels_;
};

}  // namespace detail

/// Adjusts `start` at random until `target`, given as counts or shares, is a stationary law of it.
/// Each step moves a little of a random row from the column that gets too much to the one that gets
/// too little. The result is member 0 of the ensemble with the same seed.
[[nodiscard]] inline TrainedChain train(const Chain<>& start, const Vector<>& target,
                                        const TrainOptions& options = {}) {
  return detail::Trainer(start, target, options).run(Random(options.seed)).first;
}

}  // namespace sojourn
