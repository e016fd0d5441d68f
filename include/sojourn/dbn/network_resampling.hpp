#pragma once
#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/core/parallel.hpp>
#include <sojourn/dbn/inference.hpp>
#include <sojourn/dbn/learn_network.hpp>
#include <sojourn/dbn/outcome_risks.hpp>
#include <sojourn/stats/confidence.hpp>
#include <sojourn/stats/detail/percentile.hpp>

namespace sojourn::dbn {

struct ResamplingOptions {
  Index replicates = 200;
  double confidence = 0.95;
  /// With an outcome: whose risks get limits, and when. No findings stand for the population.
  std::vector<Evidence> patients{};
  std::vector<double> times{};
  std::string target{};  ///< For cases: the node whose distribution gets limits, for each patient.
};

struct ArcStability {
  NamedArc arc{};
  double share = 0;  ///< Of the resamples that have it.
  /// The same for an arc either way round, which the data often cannot tell apart within a slice.
  double joined = 0;
};

/// Percentile limits, laid out as the result of `outcome_risks`; for a target, in one row.
struct RiskLimits {
  Matrix<> lower{}, upper{};
};

struct NetworkResampling {
  Index replicates = 0;
  double confidence = undefined;
  std::vector<ArcStability> arcs{};  ///< All that any resample has, the most stable first.
  std::vector<RiskLimits> risks{};   ///< For each patient.
  std::vector<std::string> warnings{};

  [[nodiscard]] ArcStability stability(const NamedArc& arc) const {
    ArcStability found{.arc = arc};
    for (const ArcStability& known : arcs) {
      if (known.arc == arc) return known;
      if (!arc.previous && known.arc == NamedArc{arc.to, arc.from}) found.joined = known.joined;
    }
    return found;
  }
};

namespace detail {

[[nodiscard]] inline std::vector<ArcStability> arc_shares(
    const std::vector<std::vector<NamedArc>>& resamples) {
  std::map<std::tuple<std::string, std::string, bool>, double> counts;
  for (const auto& arcs : resamples)
    for (const auto& [from, to, previous] : arcs) counts[{from, to, previous}] += 1;
  const auto all = static_cast<double>(resamples.size());
  std::vector<ArcStability> shares;
  for (const auto& [key, count] : counts) {
    const auto& [from, to, previous] = key;
    const auto reversed = previous ? counts.end() : counts.find({to, from, false});
    shares.push_back({.arc = {from, to, previous},
                      .share = count / all,
                      .joined = (count + (reversed == counts.end() ? 0 : reversed->second)) / all});
  }
  std::ranges::stable_sort(shares, {}, [](const ArcStability& arc) { return -arc.joined; });
  return shares;
}

[[nodiscard]] inline RiskLimits risk_limits(const std::vector<Matrix<>>& resamples, double tail) {
  RiskLimits limits{resamples[0], resamples[0]};
  for (Index i = 0; i < limits.lower.size(); ++i) {
    std::vector<double> values;
    values.reserve(resamples.size());
    for (const Matrix<>& risks : resamples) values.push_back(risks(i));
    limits.lower(i) = sojourn::detail::percentile(values, tail);
    limits.upper(i) = sojourn::detail::percentile(values, 1 - tail);
  }
  return limits;
}

/// A case's findings, for a network that has the same `measures` but may have other partial sums.
[[nodiscard]] inline Evidence carried_over(const Evidence& patient, const Network& network,
                                           std::size_t measures) {
  check_horizon(network, patient.last_slice());
  const Nodes& nodes = patient.nodes();
  Evidence same(network);
  for (std::size_t node = 0; node < std::min(measures, nodes.size()); ++node)
    if (const auto state = patient.state(0, node))
      same.observe(0, nodes.name(node), nodes.states(node)[to_index(*state)]);
  for (const auto& [place, likelihood] : patient.likelihoods())
    same.weigh(0, nodes.name(place.second), likelihood);
  return same;
}

}  // namespace detail

/// The bootstrap: subjects or cases are drawn with replacement, and the arcs and tables are learned
/// anew, with the same cuts. The patients' evidence is on the nodes that `learn_network` gives for
/// the same table and options.
[[nodiscard]] inline NetworkResampling resample_network(DataTable table,
                                                        const StructureOptions& options,
                                                        const ResamplingOptions& asked = {}) {
  using namespace detail;
  constexpr Index most_replicates = 100'000;
  constexpr Index paths = 2000;  // their noise widens the limits by about a hundredth
  require(asked.replicates >= 2 && asked.replicates <= most_replicates,
          "the resamples must be from 2 to ", most_replicates, ", not ", asked.replicates);
  const double tail = sojourn::detail::tail_beyond(asked.confidence);
  Study study(std::move(table), options);
  const auto& outcome = study.table().outcome;
  require(asked.target.empty() || !study.is_dynamic(), "a target is for cases, and not for visits");
  require(outcome || (asked.times.empty() && (asked.patients.empty() || !asked.target.empty())),
          "risks need an outcome or a target");
  require<LimitError>(asked.patients.size() * (asked.times.size() + 1) <=
                          most_entries / to_size(asked.replicates) / 4,
                      "there are too many patients and times for ", asked.replicates, " resamples");
  drop_idle_nodes(study);
  const Nodes nodes = study.nodes(study.everyone());
  std::vector<std::vector<NamedArc>> arcs(to_size(asked.replicates));
  std::vector risks(asked.patients.size(), std::vector<Matrix<>>(arcs.size()));
  const auto replicate = [&](Index i) {
    Random random(options.seed, to_size(i) + 1);
    std::vector<Index> drawn(study.subjects());
    for (Index& subject : drawn) subject = random.below(std::ssize(drawn));
    const Network network = StructureLearner(study, nodes, drawn, random, {.threads = 1}).network();
    arcs[to_size(i)] = learned_arcs(network, study.size(), options.target);
    for (std::size_t k = 0; k < risks.size(); ++k)
      risks[k][to_size(i)] = outcome ? outcome_risks(network, asked.patients[k], asked.times,
                                                     {paths, options.seed, to_size(i) + 1})
                                     : posterior(network, carried_over(asked.patients[k], network,
                                                                       study.size()))(asked.target);
  };
  parallel_for(asked.replicates, replicate, {options.threads, options.progress});
  NetworkResampling result{asked.replicates, asked.confidence, arc_shares(arcs)};
  for (const auto& resamples : risks) result.risks.push_back(risk_limits(resamples, tail));
  if (!risks.empty() && static_cast<double>(asked.replicates + 1) * tail < 1 - 1e-9)
    result.warnings.push_back(text(asked.replicates, " resamples are too few for limits at ",
                                   asked.confidence, ", which are too narrow"));
  return result;
}

}  // namespace sojourn::dbn
