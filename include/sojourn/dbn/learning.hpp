#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/dbn/detail/expected_counts.hpp>

namespace sojourn::dbn {

struct LearnOptions {
  /// The Dirichlet prior adds `prior + prior_weight * p` to the count of an entry that starts as p.
  double prior = 1;
  double prior_weight = 0;
  std::vector<std::string> fixed{};  ///< Nodes whose tables are kept.
  double tolerance = 1e-8;  ///< EM stops when it gains less than this for each slice of data.
  int max_iterations = 1000;
  std::uint64_t seed = 1;
  int threads = 0;
  Progress progress{};
  EngineOptions engine{};
};

struct Learned {
  Network network;
  double log_likelihood = 0;
  /// Log-likelihood plus log-prior: first, and after each iteration.
  std::vector<double> objective{};
  int iterations = 0;
  bool converged = false;
  Index unseen_rows = 0;  ///< Rows that the data never use, which only the prior has set.
};

namespace detail {

/// The M step, and what it holds fixed.
class Maximiser {
 public:
  Maximiser(const Network& start, const LearnOptions& options)
      : nodes_(start.nodes()),
        prior_(zero_counts(start)),
        fixed_(nodes_.size()),
        tied_(nodes_.size()) {
    require(options.prior >= 0 && options.prior_weight >= 0 &&
                options.prior + options.prior_weight < infinity,
            "the prior and its weight must be finite and 0 or more");
    for (const auto& name : options.fixed) fixed_[nodes_.index(name)] = true;
    for (std::size_t node = 0; node < nodes_.size() && start.is_dynamic(); ++node)
      tied_[node] = start.table(Slice::first, node) == start.table(Slice::later, node);
    for_each_entry(prior_, [&](Slice slice, std::size_t node, std::size_t i) {
      const double p = start.table(slice, node).probabilities[i];
      if (p > 0 && is_free(slice, node))
        prior_[slice][node][i] = options.prior + options.prior_weight * p;
    });
  }

  [[nodiscard]] double log_prior(const Network& network) const {
    return log_score(network, prior_);
  }

  /// The mode of the posterior: each row in proportion to its counts plus the prior's.
  [[nodiscard]] Network maximise(const Network& network, const Counts& counts) const {
    return rewrite(network, [&](Slice slice, std::size_t node, std::size_t i) {
      return pooled(counts, slice, node, i) + prior_[slice][node][i];
    });
  }

  /// EM cannot tell apart states that start alike, so uniform tables start at random.
  [[nodiscard]] Network break_ties(const Network& network, std::uint64_t seed) const {
    Random random(seed);
    bool uniform = false;
    return rewrite(network, [&](Slice slice, std::size_t node, std::size_t i) {
      const auto& p = network.table(slice, node).probabilities;
      if (i == 0) uniform = std::adjacent_find(p.begin(), p.end(), std::not_equal_to()) == p.end();
      return uniform ? 0.5 + random.uniform() : p[i];
    });
  }

  [[nodiscard]] Index unseen_rows(const Counts& counts) const {
    Index unseen = 0;
    double sum = 0;
    for_each_entry(counts, [&](Slice slice, std::size_t node, std::size_t i) {
      if (!is_free(slice, node)) return;
      sum += pooled(counts, slice, node, i);
      if ((i + 1) % nodes_.state_count(node) == 0 && std::exchange(sum, 0) == 0) ++unseen;
    });
    return unseen;
  }

 private:
  /// Of two tied tables, the first stands for both.
  [[nodiscard]] bool is_free(Slice slice, std::size_t node) const {
    return !fixed_[node] && (slice == Slice::first || !tied_[node]);
  }

  [[nodiscard]] double pooled(const Counts& counts, Slice slice, std::size_t node,
                              std::size_t i) const {
    return counts[slice][node][i] + (tied_[node] ? counts.later[node][i] : 0);
  }

  /// Sets each free row in proportion to `weight`, unless that is all zeros.
  template <class Weight>
  [[nodiscard]] Network rewrite(const Network& network, const Weight& weight) const {
    Tables tables = network.tables();
    std::vector<double> row;
    for_each_entry(prior_, [&](Slice slice, std::size_t node, std::size_t i) {
      auto& probabilities = tables[slice][node].probabilities;
      if (slice == Slice::later && tied_[node])
        probabilities[i] = tables.first[node].probabilities[i];
      if (!is_free(slice, node)) return;
      row.push_back(weight(slice, node, i));
      if (row.size() < nodes_.state_count(node)) return;
      const double sum = std::accumulate(row.begin(), row.end(), 0.0);
      for (std::size_t k = 0; k < row.size() && sum > 0; ++k)
        probabilities[i + 1 - row.size() + k] = row[k] / sum;
      row.clear();
    });
    return {nodes_, std::move(tables)};
  }

  const Nodes& nodes_;
  Counts prior_;
  std::vector<bool> fixed_, tied_;
};

}  // namespace detail

/// Learns a network's tables from sequences of any lengths: by counting, or by EM from the tables
/// of `start` if they have gaps. All later slices share their tables, and so does slice 0 where it
/// starts with the same one. Zeros in `start` are structure, and stay zeros.
template <class = WhenCalled>
[[nodiscard]] Learned learn(const Network& start, std::span<const Evidence> sequences,
                            const LearnOptions& options = {}) {
  using namespace detail;
  require(!sequences.empty(), "there are no sequences to learn from");
  require(options.tolerance >= 0 && options.max_iterations > 0,
          "the tolerance must be 0 or more, and the number of iterations positive");
  const Maximiser maximiser(start, options);
  Counts counted = zero_counts(start);
  std::vector<std::size_t> gapped;
  double slices = 0;
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    check_evidence(start, sequences[i]);
    slices += static_cast<double>(sequences[i].last_slice() + 1);
    if (sequences[i].is_complete() && sequences[i].likelihoods().empty())
      naming_record("sequence", i, [&] { count_complete(start, sequences[i], counted); });
    else
      gapped.push_back(i);
  }

  Learned result{.network = gapped.empty() ? start : maximiser.break_ties(start, options.seed)};
  for (;; ++result.iterations) {
    Counts counts = counted;
    result.log_likelihood = log_score(result.network, counted);
    if (!gapped.empty())
      result.log_likelihood += add_expected_counts(Engine(result.network, options.engine),
                                                   sequences, gapped, options.threads, counts);
    const double objective = result.log_likelihood + maximiser.log_prior(result.network);
    result.converged =
        result.iterations > 0 &&
        (gapped.empty() || objective - result.objective.back() <= options.tolerance * slices);
    result.objective.push_back(objective);
    if (result.converged || result.iterations == options.max_iterations) {
      result.unseen_rows = maximiser.unseen_rows(counts);
      return result;
    }
    result.network = maximiser.maximise(result.network, counts);
    report_progress(options.progress, (result.iterations + 1.0) / options.max_iterations);
  }
}

}  // namespace sojourn::dbn
