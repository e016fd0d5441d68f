#pragma once
#include <cstdint>

#include <boost/random/binomial_distribution.hpp>

#include <sojourn/markov/detail/fold.hpp>
#include <sojourn/markov/detail/training/streaming.hpp>
#include <sojourn/markov/nearest.hpp>
#include <sojourn/markov/sites.hpp>

namespace sojourn {

struct ResampleOptions {
  Index replicates = 1000;
  NearestChainOptions solver{};
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
};

/// The uncertainty of each edge that comes from having counted only so many metastases.
struct ResampledEdges {
  NearestChain estimate;  ///< From the counts as they are.
  Matrix<> mean{};        ///< Over the replicates that converged,
  Matrix<> sd{};          ///< and undefined if there are too few.
  Index replicates = 0;
  Index failed = 0;
};

/// Whether the target is a table of counts, and so can be resampled.
[[nodiscard]] inline bool has_whole_counts(const SpreadProblem& problem) {
  const Array<> counts = problem.counts;
  return (counts == counts.round()).all() && counts.sum() > 1 && counts.sum() < 1e15;
}

namespace detail {

/// A multinomial draw of as many items as `counts` holds, in its proportions.
[[nodiscard]] inline Vector<> redrawn(Vector<> counts, Random& random) {
  double rest = counts.sum();
  auto left = static_cast<Index>(rest);
  for (const Index site : positive_states(counts)) {
    const double share = counts[site] / rest;
    rest -= counts[site];
    const Index drawn = boost::random::binomial_distribution<Index>(left, share)(random);
    counts[site] = static_cast<double>(drawn);
    left -= drawn;
  }
  return counts;
}

}  // namespace detail

/// A multinomial bootstrap of the target's counts, with the generic shares held fixed. Each
/// replicate is solved without randomness, so that none of the spread comes from the search.
[[nodiscard]] inline ResampledEdges resample_counts(const SpreadProblem& problem,
                                                    const ResampleOptions& options = {}) {
  using namespace detail;
  require(has_whole_counts(problem), "resampling needs the target as whole counts, not as shares");
  require(options.replicates > 1, "resampling needs 2 or more replicates, not ",
          options.replicates);
  const Index n = problem.start.size(), primary = problem.start.states().index(problem.primary);

  const auto make = [&](Index i) {
    Random random(options.seed, static_cast<std::uint64_t>(i));
    Vector<> target = redrawn(problem.counts, random);
    target /= target.sum();
    return project(two_row_matrix(target, problem.generic, primary), target, options.solver);
  };
  ResampledEdges result{.estimate = nearest_chain(problem.start, problem.target, options.solver),
                        .replicates = options.replicates};
  RunningMoments<Matrix<>> moments;
  const auto merge = [&](const Projected& found) {
    if (found.residual <= options.solver.tolerance) {
      moments.add(found.matrix);
    } else {
      ++result.failed;
    }
  };
  fold_in_order(options.replicates, make, merge, {options.threads, options.progress});
  if (result.failed == result.replicates) moments.add(result.mean.setConstant(n, n, undefined));
  result.mean = moments.mean();
  result.sd = moments.sd();
  return result;
}

}  // namespace sojourn
