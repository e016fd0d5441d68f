#pragma once
#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/markov/binned_counts.hpp>
#include <sojourn/markov/detail/fold.hpp>
#include <sojourn/markov/detail/training/streaming.hpp>
#include <sojourn/markov/spectrum.hpp>
#include <sojourn/markov/train.hpp>

namespace sojourn {

struct NamedEdge {
  std::string from{};
  std::string to{};
};

struct EnsembleOptions {
  Index size = 1000;
  std::uint64_t seed = 1;          ///< It replaces the seed in `training`.
  TrainOptions training{};         ///< For each member.
  std::vector<NamedEdge> edges{};  ///< Edges to keep a histogram of.
  bool singular_values = true;
  bool keep_members = false;  ///< Without it, memory does not grow with `size`.
  int threads = 0;
  Progress progress{};
};

/// Statistics over trained chains. Their spread describes the random search, and grows with its
/// step size; for the uncertainty that comes from the data, see `resample_counts`.
struct Ensemble {
  Chain<> mean;
  Matrix<> sd{};  ///< Undefined for an ensemble of one.
  Index size = 0;
  Index unconverged = 0;  ///< With `keep_failures`: members that ran out of steps,
  Index strayed = 0;      ///< and those whose long run from the primary is not the target.
  double largest_residual = 0;
  std::vector<Index> outside{};  ///< States that the start leads to and the target lacks.
  Vector<> levels{};             ///< Norms of the residual,
  Vector<> steps_mean{};         ///< and the steps taken to get down to each.
  Vector<> steps_sd{};
  Index singular_size = 0;  ///< The members whose singular values are in the next two.
  Vector<> singular_mean{};
  Vector<> singular_sd{};
  std::vector<BinnedCounts> histograms{};  ///< One for each of the options' `edges`.
  std::vector<TrainedChain> members{};

  /// The most nonzero singular values that a member has; 0 if they were not asked for.
  [[nodiscard]] Index rank() const { return (singular_mean.array() > 0).count(); }
};

/// Trains `size` chains from one start, each with its own random stream.
[[nodiscard]] inline Ensemble train_ensemble(const Chain<>& start, const Vector<>& target,
                                             const EnsembleOptions& options = {}) {
  using namespace detail;
  require(options.size > 0, "the size of an ensemble must be positive, not ", options.size);
  require<LimitError>(options.size <= 1'000'000'000, "an ensemble is limited to 10^9 members");
  const Trainer trainer(start, target, options.training);
  const std::vector<Index>& columns = trainer.columns();
  std::vector<std::pair<Index, Index>> edges;  // a row, and a place among the columns or past them
  for (const NamedEdge& edge : options.edges) {
    const auto column = std::ranges::find(columns, start.states().index(edge.to));
    edges.emplace_back(start.states().index(edge.from), column - columns.begin());
  }

  // A decomposition costs n^3 and a search n^2, so a large chain gets a sample of them.
  constexpr Index most_products = 300'000'000, least_sample = 3;
  const Index products = start.size() * std::ssize(columns) * std::ssize(columns);
  const Index sample = std::min(options.size, std::max(most_products / products, least_sample));
  const Index decomposed = options.singular_values ? sample : 0;

  struct Member : TrainingRun {
    Vector<> singular_values;
  };
  const auto make_pair = [&](Index pair) {
    std::vector<Member> members;
    members.reserve(2);
    Index i = 2 * pair;
    for (TrainingRun& run : trainer.run(options.seed, i, std::min(i + 2, options.size))) {
      Vector<> values = i++ < decomposed ? singular_values(run.matrix) : Vector<>();
      members.push_back({std::move(run), std::move(values)});
    }
    return members;
  };

  Ensemble result{.mean = start, .size = options.size, .singular_size = decomposed};
  result.levels = Vector<>::Map(trainer.levels().data(), std::ssize(trainer.levels()));
  RunningMoments<Matrix<>> entries;
  RunningMoments<Vector<>> steps, spectrum;
  std::vector<RunningHistogram> histograms(edges.size());
  Vector<> trace(result.levels.size());
  const auto merge = [&](Member& member) {
    TrainingRecord& trained = member.record;
    for (Index k = 0; k < trace.size(); ++k)
      trace[k] = static_cast<double>(trained.trace[to_size(k)].step);
    steps.add(trace);
    entries.add(member.matrix);
    if (member.singular_values.size() > 0) spectrum.add(member.singular_values);
    for (auto histogram = histograms.begin(); const auto& [row, column] : edges)
      histogram++->add(column < member.matrix.cols() ? member.matrix(row, column) : 0);
    result.unconverged += trained.converged ? 0 : 1;
    result.strayed += trained.reaches_target ? 0 : 1;
    result.largest_residual = std::max(result.largest_residual, trained.residual);
    if (options.keep_members)
      result.members.push_back({std::move(trained), trainer.to_chain(member.matrix)});
  };
  const auto merge_pair = [&](std::vector<Member> pair) { std::ranges::for_each(pair, merge); };
  fold_in_order((options.size + 1) / 2, make_pair, merge_pair, {options.threads, options.progress});

  result.mean = trainer.to_chain(entries.mean());
  result.sd = trainer.widened(entries.sd());
  for (const Index state : columns)
    if (target[state] == 0) result.outside.push_back(state);
  result.steps_mean = steps.mean();
  result.steps_sd = steps.sd();
  result.singular_mean = spectrum.mean();
  result.singular_sd = spectrum.sd();
  for (const auto& histogram : histograms) result.histograms.push_back(histogram.counts());
  return result;
}

}  // namespace sojourn
