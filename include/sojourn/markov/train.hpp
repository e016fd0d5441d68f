#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/dense_elimination.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/search.hpp>
#include <sojourn/markov/sites.hpp>

namespace sojourn {

struct TrainOptions {
  std::string primary{};    ///< Where the long run is checked from. Empty for an even start.
  double step_size = 0.28;  ///< A step moves this many times the residual's norm.
  /// On the Euclidean norm of the residual v (A - I). It is lowered to 1% of the target's smallest
  /// share if that is less, so that the rarest site's share and passage time are right too.
  double tolerance = 1e-5;
  Index max_steps = 100'000'000;
  std::uint64_t seed = 1;
};

/// The first step at which the residual's norm was at most `residual`.
struct TracePoint {
  double residual = 0;
  Index step = 0;
};

/// How one search went.
struct TrainingRecord {
  Index steps = 0;
  double residual = 0;  ///< The norm of v (A - I), computed afresh.
  bool converged = false;
  double long_run_error = 0;    ///< The largest gap between the target and the primary's long run.
  bool reaches_target = false;  ///< A small residual alone leaves room for other stationary laws.
  std::vector<TracePoint> trace{};  ///< The start, then four levels for each power of ten.
};

struct TrainedChain : TrainingRecord {
  Chain<> chain;
};

namespace detail {

/// What all the searches from one start to one target share.
class Trainer {
 public:
  Trainer(const Chain<>& start, const Vector<>& target, const TrainOptions& options)
      : states_(start.states()), target_(to_shares(states_, target, "target")), options_(options) {
    require(options.step_size > 0 && options.step_size <= 1,
            "the step size must be above 0 and at most 1, not ", options.step_size);
    require(options.tolerance >= 1e-14 && options.tolerance < 1,
            "the tolerance must be from 1e-14 to 1, not ", options.tolerance);
    require(options.max_steps >= 0, "max_steps must be 0 or more, not ", options.max_steps);
    for (const Index site : positive_states(target_))
      options_.tolerance = std::clamp(target_[site] / 100, 1e-14, options_.tolerance);
    const double tolerance = options_.tolerance;
    if (options.primary.empty())
      from_.setConstant(start.size(), 1 / static_cast<double>(start.size()));
    else
      from_ = point_mass(start, options.primary);

    // A column that is zero in both the start and the target stays zero.
    const Matrix<> dense = start.dense();
    for (Index j = 0; j < start.size(); ++j)
      if (target_[j] > 0 || sum_entries(&dense(0, j), dense.rows()) > 0) columns_.push_back(j);
    start_.resize(start.size(), std::ssize(columns_));
    wanted_.resize(start_.cols());
    for (Index k = 0; k < start_.cols(); ++k) {
      std::copy_n(&dense(0, columns_[to_size(k)]), dense.rows(), &start_(0, k));
      wanted_[k] = target_[columns_[to_size(k)]];
    }

    levels_.push_back(residual_norm(start_, target_, wanted_));
    for (int quarter = 0; levels_.back() > tolerance; --quarter)
      if (const double level = std::pow(10.0, quarter / 4.0); level < levels_.back())
        levels_.push_back(level < 1.01 * tolerance ? tolerance : level);
  }

  /// The norms that a trace records.
  [[nodiscard]] const std::vector<double>& levels() const { return levels_; }

  /// The states whose columns can be nonzero, in order.
  [[nodiscard]] const std::vector<Index>& columns() const { return columns_; }

  /// The record, and the columns of the matrix that can be nonzero.
  [[nodiscard]] std::pair<TrainingRecord, Matrix<>> run(Random random) const {
    ResidualSearch search(start_, target_, wanted_, options_.step_size, random);
    std::vector<TracePoint> trace(levels_.size());
    for (std::size_t k = 0; k < levels_.size(); ++k) {
      if (k > 0) search.descend(levels_[k], options_.max_steps);
      trace[k] = {levels_[k], search.steps()};
    }
    Matrix<>& a = search.matrix();
    double norm = search.converge(options_.tolerance, options_.max_steps);
    if (norm <= options_.tolerance && positive_states(wanted_).size() < columns_.size()) {
      drop_remnants(a);
      norm = search.converge(options_.tolerance, options_.max_steps);
    }
    trace.back().step = search.steps();

    const double error = long_run_error(a);
    return {TrainingRecord{.steps = search.steps(),
                           .residual = norm,
                           .converged = norm <= options_.tolerance,
                           .long_run_error = error,
                           .reaches_target = error <= 100 * options_.tolerance,
                           .trace = std::move(trace)},
            std::move(a)};
  }

  /// A table over the columns that can be nonzero, with the others put back.
  [[nodiscard]] Matrix<> widened(const Matrix<>& table) const {
    Matrix<> full;
    full.setZero(states_.size(), states_.size());
    for (Index k = 0; k < table.cols(); ++k)
      std::copy_n(&table(0, k), table.rows(), &full(0, columns_[to_size(k)]));
    return full;
  }

  [[nodiscard]] Chain<> to_chain(const Matrix<>& a) const { return {states_, widened(a)}; }

 private:
  /// The long run from `from_` is the stationary law of a chain that restarts there very rarely.
  [[nodiscard]] double long_run_error(const Matrix<>& a) const {
    const Index n = a.rows();
    const auto fill = [&](Index i, double* row) {
      if (i == n) {
        std::copy_n(from_.data(), n, row);
        return;
      }
      for (Index k = 0; k < a.cols(); ++k) row[columns_[to_size(k)]] = a(i, k);
      row[n] = 1e-100;
    };
    Vector<> law = DenseElimination<>(n + 1, fill).balance();
    normalise_entries(law.data(), n);
    double error = 0;
    for (Index i = 0; i < n; ++i) error = std::max(std::abs(law[i] - target_[i]), error);
    return error;
  }

  /// Columns outside the target drain slowly. What is left of them would give huge finite passage
  /// times to sites that are never reached, so it is removed from the rows that the target visits.
  void drop_remnants(Matrix<>& a) const {
    Vector<> sums;
    sums.setZero(a.rows());
    for (Index k = 0; k < a.cols(); ++k)
      if (wanted_[k] > 0) add_entries(sums.data(), a.rows(), 1.0, &a(0, k));
    for (Index k = 0; k < a.cols(); ++k)
      for (Index i = 0; i < a.rows(); ++i)
        if (target_[i] > 0)
          a(i, k) = wanted_[k] > 0 && sums[i] > 0 ? a(i, k) / sums[i] : wanted_[k];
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
  const detail::Trainer trainer(start, target, options);
  auto [record, columns] = trainer.run(Random(options.seed));
  return {std::move(record), trainer.to_chain(columns)};
}

}  // namespace sojourn
