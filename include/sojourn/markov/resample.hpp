#pragma once
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include <boost/random/binomial_distribution.hpp>

#include <sojourn/core/detail/indices.hpp>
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

/// The chain that is nearest to one replicate's start, by its distinct rows.
struct Replicate {
  RowMatrix<double> rows{};
  std::vector<Index> row_of{};  ///< For each state.
  double residual = 0;
};

/// By maximum entropy there are only three: the primary's, that of the target's other sites, and
/// the generic row of those outside the target.
[[nodiscard]] inline Replicate solve_replicate(const Vector<>& target, const Vector<>& generic,
                                               Index primary, const NearestChainOptions& solver) {
  const Index n = target.size();
  if (solver.nearness != Nearness::max_entropy || target.dot(generic) == 0) {
    const Projected found = project(two_row_matrix(target, generic, primary), target, solver);
    return {found.matrix, indices_below(n), found.residual};
  }
  Matrix<> start(2, n);
  start << target.transpose(), (target.array() > 0).select(generic, 0.0).transpose();
  const Vector<> shares{{target[primary], 1 - target[primary]}};
  const Projected found =
      nearest_in_entropy(std::move(start), shares, target, solver.tolerance, solver.max_iterations);
  Replicate replicate{RowMatrix<double>(3, n), {}, found.residual};
  replicate.rows << found.matrix, generic.transpose();
  if (target[primary] == 0) replicate.rows.row(0) = target;
  for (Index i = 0; i < n; ++i) replicate.row_of.push_back(target[i] > 0 ? 1 : 2);
  replicate.row_of[to_size(primary)] = 0;
  return replicate;
}

/// The moments of each state's row over the replicates. States whose rows have been the same in all
/// of them so far share theirs, as do all the sites that are too common ever to be missed.
class RowMoments {
 public:
  explicit RowMoments(Index states) : group_of_(to_size(states)) {}

  void add(const Replicate& replicate) {
    constexpr Index none = -1;
    std::vector<Index> row_of(groups_.size(), none);  // for each group
    std::map<std::pair<std::size_t, Index>, std::size_t> parted;
    for (auto row = replicate.row_of.begin(); std::size_t& group : group_of_) {
      if (row_of[group] == none) row_of[group] = *row;
      if (row_of[group] != *row) {
        const auto [part, is_new] = parted.try_emplace({group, *row}, groups_.size());
        if (is_new) {
          groups_.push_back(groups_[group]);
          row_of.push_back(*row);
        }
        group = part->second;
      }
      ++row;
    }
    for (std::size_t group = 0; group < groups_.size(); ++group)
      groups_[group].add(replicate.rows.row(row_of[group]).transpose());
  }

  [[nodiscard]] const RunningMoments<Vector<>>& operator[](Index state) const {
    return groups_[group_of_[to_size(state)]];
  }

 private:
  std::vector<RunningMoments<Vector<>>> groups_ = std::vector<RunningMoments<Vector<>>>(1);
  std::vector<std::size_t> group_of_;  ///< For each state.
};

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
    return solve_replicate(target, problem.generic, primary, options.solver);
  };
  ResampledEdges result{.estimate = nearest_chain(problem.start, problem.target, options.solver),
                        .replicates = options.replicates};
  RowMoments rows(n);
  const auto merge = [&](const Replicate& found) {
    if (found.residual <= options.solver.tolerance)
      rows.add(found);
    else
      ++result.failed;
  };
  fold_in_order(options.replicates, make, merge, {options.threads, options.progress});
  result.sd = result.mean.setConstant(n, n, undefined);
  for (Index i = 0; i < n && result.failed < result.replicates; ++i) {
    result.mean.row(i) = rows[i].mean();
    result.sd.row(i) = rows[i].sd();
  }
  return result;
}

}  // namespace sojourn
