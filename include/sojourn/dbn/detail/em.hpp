#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/expected_counts.hpp>
#include <sojourn/dbn/detail/recompiler.hpp>
#include <sojourn/dbn/detail/relabelling.hpp>
#include <sojourn/dbn/detail/subnetwork.hpp>

namespace sojourn::dbn::detail {

/// The constants of the search over EM's starts. Gains and gaps are in log-likelihood for each
/// slice of data, and `least_gap` for all of them.
struct RestartRules {
  double tolerance = 1e-6;   ///< A restart only has to show which maximum it is heading for,
  int max_iterations = 200;  ///< and it goes on to the end if it leads by then.
  double lead = 1e-5;        ///< Less may only be what the first run left for its last iterations.
  double same_maximum = 1e-4;  ///< What a restart may still lack when it stops.
  double least_gap = 0.01;     ///< No data could tell so small a gap.
  /// Where every node is seen in most sequences, local maxima are rare: so many starts at the best
  /// end the search. Otherwise all are tried.
  int enough_alike = 3;
};

/// Expectation-maximisation from several starts. Sequences without gaps are only counted.
class Em {
 public:
  struct Run {
    Network network;
    double log_likelihood = 0;
    std::vector<double> objective{};
    bool converged = false;
    Index unseen_rows = 0;
    int restarts = 0;
  };

  Em(const Network& start, std::span<const Evidence> sequences, const LearnOptions& options)
      : start_(start),
        sequences_(sequences),
        options_(options),
        maximiser_(start, options),
        counted_(zero_counts(start)),
        seen_in_(start.nodes().size()) {
    for (std::size_t i = 0; i < sequences.size(); ++i) {
      slices_ += static_cast<double>(sequences[i].last_slice() + 1);
      for (const std::size_t node : nodes_with_findings(sequences[i])) ++seen_in_[node];
      if (sequences[i].is_complete() && sequences[i].likelihoods().empty())
        naming_record("sequence", i, [&] { count_complete(start, sequences[i], counted_); });
      else
        gapped_.push_back(i);
    }
    if (!gapped_.empty()) engines_.emplace(start, options.engine);
  }

  /// The run from the given tables, unless a restart does clearly better.
  [[nodiscard]] Run best_run() {
    constexpr RestartRules rules;
    Run best{gapped_.empty() ? start_ : maximiser_.without_symmetry(Random(options_.seed))};
    iterate(best, options_.tolerance, options_.max_iterations);
    const bool mostly_seen = 2 * std::ranges::min(seen_in_) > sequences_.size();
    int alike = 1;
    while (!gapped_.empty() && restarts_ < options_.restarts &&
           !(mostly_seen && alike >= rules.enough_alike)) {
      Run run{maximiser_.at_random(Random(options_.seed, to_size(++restarts_)))};
      iterate(run, std::max(options_.tolerance, rules.tolerance),
              std::min(options_.max_iterations, rules.max_iterations));
      const double lead = run.objective.back() - best.objective.back();
      const double same = rules.least_gap + rules.same_maximum * slices_;
      if (lead > -same) alike = lead > same ? 1 : alike + 1;
      if (!(lead > rules.least_gap + rules.lead * slices_)) continue;
      run.network = named_like(start_, run.network, hidden_nodes(), maximiser_);
      run.objective.pop_back();  // it is computed again
      iterate(run, options_.tolerance, options_.max_iterations);
      best = std::move(run);
    }
    best.restarts = restarts_;
    return best;
  }

 private:
  [[nodiscard]] NodeList hidden_nodes() const {
    NodeList hidden;
    for (std::size_t node = 0; node < seen_in_.size(); ++node)
      if (seen_in_[node] == 0) hidden.push_back(node);
    return hidden;
  }

  /// The pooled rows move with the counts, and so the objective may fall a little. A run has
  /// converged once neither it nor the log-likelihood changes.
  void iterate(Run& run, double tolerance, int max_iterations) const {
    for (bool stepped = false;; stepped = true) {
      Counts counts = counted_;
      double log_likelihood = log_score(run.network, counted_);
      if (engines_)
        log_likelihood += add_expected_counts((*engines_)(run.network), sequences_, gapped_,
                                              options_.threads, counts);
      Maximiser::Step step = maximiser_.step(run.network, counts);
      const double objective = log_likelihood + step.log_prior;
      run.converged =
          stepped && (gapped_.empty() || std::max(std::abs(objective - run.objective.back()),
                                                  std::abs(log_likelihood - run.log_likelihood)) <=
                                             tolerance * slices_);
      run.log_likelihood = log_likelihood;
      run.unseen_rows = step.unseen_rows;
      run.objective.push_back(objective);
      if (run.converged || std::ssize(run.objective) > max_iterations) {
        run.converged = run.converged && step.converged;
        return;
      }
      run.network = std::move(step.next);
      const double share = static_cast<double>(run.objective.size()) / options_.max_iterations;
      report_progress(options_.progress, (restarts_ + share) / (options_.restarts + 1.0));
    }
  }

  const Network& start_;
  std::span<const Evidence> sequences_;
  const LearnOptions& options_;
  Maximiser maximiser_;
  Counts counted_;
  std::vector<std::size_t> gapped_;
  std::optional<Recompiler> engines_;  // if any sequence has gaps
  std::vector<std::size_t> seen_in_;   // for each node, the sequences with a finding on it
  double slices_ = 0;
  int restarts_ = 0;
};

/// The nodes whose tables the sequences bear on: those with findings, and their ancestors.
[[nodiscard]] inline NodeList informed_nodes(const Network& network,
                                             std::span<const Evidence> sequences) {
  std::set<std::size_t> seen;
  for (const Evidence& sequence : sequences)
    for (const std::size_t node : nodes_with_findings(sequence)) seen.insert(node);
  return needed_nodes(network, Evidence(network.nodes()), {seen.begin(), seen.end()});
}

/// The best run on the `kept` nodes alone.
[[nodiscard]] inline Em::Run learn_part(const Network& start, const NodeList& kept,
                                        std::span<const Evidence> sequences, LearnOptions options) {
  const Network part = subnetwork(start, kept);
  std::vector<Evidence> findings;
  findings.reserve(sequences.size());
  for (const Evidence& sequence : sequences)
    findings.push_back(findings_on(sequence, kept, part.nodes()));
  std::erase_if(options.fixed,
                [&](const std::string& name) { return !part.nodes().names().find(name); });
  return Em(part, findings, options).best_run();
}

/// Learns each independent part of the `informed` nodes on its own, since their log-likelihoods
/// add up. The other nodes keep their tables.
[[nodiscard]] inline Em::Run learn_by_parts(const Network& start, const NodeList& informed,
                                            std::span<const Evidence> sequences,
                                            const LearnOptions& options) {
  const auto parts = independent_parts(start, informed);
  if (parts.front().size() == start.nodes().size()) return Em(start, sequences, options).best_run();
  Em::Run all{.network = start, .converged = true};
  for (const Evidence& sequence : sequences) all.log_likelihood += sequence.log_scale();
  all.objective = {all.log_likelihood};
  Tables tables = start.tables();
  for (const NodeList& part : parts) {
    Em::Run run = learn_part(start, part, sequences, options);
    for (const Slice slice : both_slices)
      for (std::size_t i = 0; i < run.network.tables()[slice].size(); ++i) {
        tables[slice][part[i]] = run.network.table(slice, i);
        tables[slice][part[i]].parents = start.table(slice, part[i]).parents;
      }
    const std::size_t length = std::max(all.objective.size(), run.objective.size());
    for (auto* trace : {&all.objective, &run.objective}) trace->resize(length, trace->back());
    as_array(all.objective) += as_array(run.objective);
    all.log_likelihood += run.log_likelihood;
    all.converged = all.converged && run.converged;
    all.unseen_rows += run.unseen_rows;
    all.restarts = std::max(all.restarts, run.restarts);
  }
  all.network = start.with_tables(std::move(tables));
  return all;
}

}  // namespace sojourn::dbn::detail
