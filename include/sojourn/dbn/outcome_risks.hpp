#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <sojourn/dbn/detail/structure/cloud.hpp>
#include <sojourn/dbn/evidence.hpp>

namespace sojourn::dbn {

struct RiskOptions {
  /// Simulated courses of the measures. A risk's standard error is at most 0.5 / sqrt(paths), and
  /// usually a third of that.
  Index paths = 50'000;
  std::uint64_t seed = 1;
  std::uint64_t stream = 0;
};

namespace detail {

[[nodiscard]] inline std::size_t checked_outcome(const Network& network) {
  const std::optional<std::size_t> named = network.outcome();
  if (!named) refuse("the network has no outcome; name one in `NetworkOptions::outcome`");
  const std::size_t outcome = *named;
  const std::string& name = network.nodes().name(outcome);
  for (std::size_t node = 0; node < network.nodes().size(); ++node)
    for (const Parent& parent : network.table(Slice::later, node).parents)
      require(node == outcome ? parent.previous : parent.node != outcome, "'", name,
              "' is no outcome: its parents must be in the slice before, and it its only child");
  const Table& first = network.table(Slice::first, outcome);
  require(first.parents.empty() && first.probabilities[0] == 1, "'", name,
          "' is no outcome: it must start in its first state");
  return outcome;
}

/// The evidence, with each constant node's state in every slice if it is in any.
[[nodiscard]] inline Evidence with_constants(const Network& network, Evidence evidence) {
  const Nodes& nodes = network.nodes();
  for (std::size_t node = 0; node < nodes.size(); ++node) {
    const Table& table = network.table(Slice::later, node);
    if (table.parents.size() != 1 || table != constant_table(nodes, node)) continue;
    std::optional<std::size_t> state;
    for (Index t = 0; t <= evidence.last_slice() && !state; ++t) state = evidence.state(t, node);
    for (Index t = 0; t <= evidence.last_slice() && state; ++t) evidence.observe(t, node, *state);
  }
  return evidence;
}

/// The draws at a patient's last slice. Nothing before a complete slice matters.
[[nodiscard]] inline Cloud filtered_cloud(const Network& network, std::size_t outcome,
                                          const Evidence& patient, const RiskOptions& options) {
  Cloud cloud(network, outcome, to_size(options.paths), Random(options.seed, options.stream));
  const Evidence known = with_constants(network, patient);
  Index t = known.last_slice();
  while (t >= 0 && !cloud.is_complete(known.states(t))) --t;
  if (t >= 0) cloud.start_at(t, known.states(t));
  while (++t <= known.last_slice()) {
    if (t > 0) static_cast<void>(cloud.pass());
    if (cloud.advance(known.states(t)) == 0) refuse_impossible(known, t);
  }
  return cloud;
}

}  // namespace detail

/// The chance of each state of the outcome (in columns) at each of the `times` (in rows) after a
/// patient's last slice, at which there is no exit yet. Column 0 is survival, and the others are
/// the risks of the exits. Times are in the unit of the network's slice length, and hazards are
/// constant within a slice. With no findings, this is the whole population from slice 0.
[[nodiscard]] inline Matrix<> outcome_risks(const Network& network, const Evidence& patient,
                                            const std::vector<double>& times,
                                            const RiskOptions& options = {}) {
  constexpr double most_steps = 10'000;
  constexpr Index most_paths = 1'000'000;
  const std::size_t node = detail::checked_outcome(network);
  detail::check_evidence(network, patient);
  require(patient.likelihoods().empty(), "risks are not simulated from soft evidence");
  for (Index t = 0; t <= patient.last_slice(); ++t)
    require(patient.state(t, node).value_or(0) == 0, "the patient has already had the outcome");
  require(options.paths > 0 && options.paths <= most_paths, "the paths must be from 1 to ",
          most_paths);
  const double length = network.slice_length().value_or(1);
  double steps = 0;
  for (const double time : times) {
    require(time >= 0 && time / length <= most_steps, "a time must be from 0 to ", most_steps,
            " slices, not ", time);
    steps = std::max(steps, std::ceil(time / length));
  }

  detail::Cloud cloud = detail::filtered_cloud(network, node, patient, options);
  cloud.keep_ancestors();
  Matrix<> risks = Matrix<>::Zero(std::ssize(times), to_index(network.nodes().state_count(node)));
  double survival = 1;
  for (Index step = 0; step < static_cast<Index>(steps) && survival > 0; ++step) {
    if (step > 0) cloud.advance({});
    const Vector<> shares =
        (Array<>::Map(times.data(), risks.rows()) / length - static_cast<double>(step))
            .max(0.0)
            .min(1.0);
    Vector<> leaving(shares.size());
    for (Index i = 0; i < shares.size(); ++i)
      leaving[i] = shares[i] > 0 && shares[i] < 1 ? 1 - cloud.lasting(shares[i]) : 0;
    const Vector<> chances = cloud.pass();
    const double any = chances.tail(chances.size() - 1).sum();
    for (Index i = 0; i < shares.size() && any > 0; ++i)
      risks.row(i) += survival * (shares[i] == 1 ? 1 : leaving[i] / any) * chances.transpose();
    survival *= chances[0];
  }
  risks.col(0).setZero();
  risks.col(0) = (1 - risks.rowwise().sum().array()).max(0.0).eval();
  return risks;
}

}  // namespace sojourn::dbn
