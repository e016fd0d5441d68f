#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <iterator>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/subnetwork.hpp>
#include <sojourn/dbn/inference.hpp>
#include <sojourn/dbn/unroll.hpp>

namespace sojourn::dbn::detail {

/// The nodes that keep their state, so that one copy can serve every slice; but not those that some
/// table reads in both slices, where it would then be a parent twice.
[[nodiscard]] inline std::vector<bool> constant_nodes(const Network& network) {
  const std::vector<Table>& tables = network.tables().later;
  std::vector<bool> constant(network.nodes().size());
  for (std::size_t node = 0; node < tables.size(); ++node)
    constant[node] = tables[node].parents == std::vector<Parent>{{node, true}} &&
                     tables[node] == constant_table(network.nodes(), node);
  for (const Table& table : tables)
    for (const Parent& parent : table.parents)
      if (std::ranges::count(table.parents, parent.node, &Parent::node) > 1)
        constant[parent.node] = false;
  return constant;
}

/// A case as one static network. Elimination may then run along time as well as across it, and
/// never needs a table over all the nodes that a slice hands on.
class UnrolledCase {
 public:
  /// With `in_pieces`, nodes that are too many for one elimination are shared among several.
  UnrolledCase(const Case& whole, Index steps, const EngineOptions& options, bool in_pieces)
      : nodes_(whole.network.nodes()),
        evidence_(whole.evidence),
        steps_(steps),
        last_(std::max(steps, evidence_.last_slice())),
        flat_(unroll_nodes(whole.network, last_, constant_nodes(whole.network))),
        options_(options),
        in_pieces_(in_pieces),
        posterior_(Vector<>::Zero(to_index(flat_.network.nodes().total_states()))) {}

  /// As `smooth` with `hindsight`, and otherwise as `filter`; but only for the nodes `asked`.
  [[nodiscard]] Marginals marginals(const NodeList& asked, const Event& given, bool hindsight,
                                    const Progress& progress) {
    Marginals result{nodes_, Matrix<>::Zero(to_index(nodes_.total_states()), steps_ + 1),
                     Vector<>::Ones(steps_ + 1)};
    const Masks masks = masks_of(nodes_, given);
    // From this slice on, all are given the same findings, and so one elimination serves them.
    const Index alike = masks.empty() ? (hindsight ? 0 : evidence_.last_slice()) : steps_ + 1;
    result.log_evidence =
        naming_slice([&] { return solve(findings(last_), asked, alike, steps_); });
    for (Index t = steps_; t >= 0; --t) {
      if (t < alike) {
        Evidence known = findings(hindsight ? last_ : t);
        const double log_known = hindsight ? result.log_evidence : solve(known, {}, t, t);
        const double log_both = solve_given(std::move(known), masks, asked, t);
        result.condition[t] = masks.empty() ? 1 : std::min(std::exp(log_both - log_known), 1.0);
        if (log_both == -infinity) {
          result.table.col(t).setConstant(undefined);
          continue;
        }
        report_progress(progress, 1 - static_cast<double>(t) / static_cast<double>(alike));
      }
      for (const std::size_t node : asked)
        states_of(nodes_, node, result.table.col(t)) =
            states_of(flat_.network.nodes(), place(t, node), posterior_);
    }
    return result;
  }

  [[nodiscard]] Path path() {
    const Evidence known = findings(last_);
    const Engine engine(without_observed_arcs(flat_.network, known), options_);
    const Path flat = naming_slice([&] { return likeliest_path(engine, known); });
    Path path{Evidence(nodes_), flat.log_probability};
    for (Index t = 0; t <= last_; ++t)
      for (std::size_t node = 0; node < nodes_.size(); ++node)
        path.states.observe(t, node, flat.states.states(0)[place(t, node)]);
    return path;
  }

 private:
  [[nodiscard]] std::size_t place(Index t, std::size_t node) const {
    return flat_.places[to_size(t)][node];
  }

  void weigh(Evidence& known, Index t, std::size_t node, const std::vector<double>& by) const {
    known.weigh(0, known.nodes().name(place(t, node)), by);
  }

  /// The evidence of slices 0 to `last`.
  [[nodiscard]] Evidence findings(Index last) const {
    Evidence known(flat_.network);
    for (Index t = 0; t <= last; ++t)
      for (std::size_t node = 0; node < nodes_.size(); ++node) {
        const auto state = evidence_.state(t, node);
        if (!state) continue;
        if (known.state(0, place(t, node)).value_or(*state) == *state)
          known.observe(0, place(t, node), *state);
        else  // a constant node in two states
          weigh(known, t, node, std::vector<double>(nodes_.state_count(node), 0.0));
      }
    for (const auto& [at, likelihood] : evidence_.likelihoods())
      if (at.first <= last) weigh(known, at.first, at.second, likelihood);
    return known;
  }

  /// Does `work`. If the evidence proves impossible, bisection finds the first slice where it is.
  template <std::invocable Work>
  std::invoke_result_t<Work> naming_slice(const Work& work) {
    try {
      return work();
    } catch (const ImpossibleEvidence&) {
      Index possible = -1, impossible = evidence_.last_slice();
      while (impossible - possible > 1) {
        const Index t = (possible + impossible) / 2;
        (solve_given(findings(t), {}, {}, t) == -infinity ? impossible : possible) = t;
      }
      refuse_impossible(evidence_, impossible);
    }
  }

  /// `solve` for slice t, given also an event there. It is minus infinity if that is impossible.
  double solve_given(Evidence known, const Masks& event, const NodeList& asked, Index t) {
    if (t == 0 && looks_back(event)) return -infinity;
    for (const Mask& mask : event)
      weigh(known, mask.on.previous ? t - 1 : t, mask.on.node, mask.allowed);
    try {
      return solve(known, asked, t, t);
    } catch (const ImpossibleEvidence&) {
      return -infinity;
    }
  }

  /// Leaves in `posterior_` that of the nodes `asked` in slices `first` to `last`, and returns the
  /// log of the probability of what is `known`.
  double solve(const Evidence& known, const NodeList& asked, Index first, Index last) {
    NodeList targets;
    for (Index t = first; t <= last; ++t)
      for (const std::size_t node : asked) targets.push_back(place(t, node));
    const Case cut{without_observed_arcs(flat_.network, known), known};
    if (in_pieces_ && !targets.empty()) eliminate(cut, {targets.back()});  // to fail early
    return eliminate(cut, targets) + known.log_scale();
  }

  double eliminate(const Case& cut, const NodeList& targets) {
    const NodeList needed = needed_nodes(cut.network, cut.evidence, targets);
    if (needed.empty()) return 0;
    try {
      const Case part = part_of(cut.network, cut.evidence, needed);
      const Marginals found = smooth(Engine(part.network, options_), part.evidence);
      for (std::size_t i = 0; i < needed.size(); ++i)
        states_of(cut.network.nodes(), needed[i], posterior_) =
            states_of(found.nodes, i, found.table.col(0));
      return found.log_evidence;
    } catch (const TooLarge&) {
      if (!in_pieces_ || targets.size() < 2) throw;
    }
    const auto middle = targets.begin() + std::ssize(targets) / 2;
    eliminate(cut, {middle, targets.end()});
    return eliminate(cut, {targets.begin(), middle});
  }

  const Nodes& nodes_;
  const Evidence& evidence_;
  Index steps_, last_;
  Unrolled flat_;
  EngineOptions options_;
  bool in_pieces_;
  Vector<> posterior_;  // over the states of all the unrolled nodes
};

enum class Way { stepped, unrolled, in_pieces };

/// The ways of exact inference, from the cheapest up. The memory that a way needs measures its
/// time.
struct Attempt {
  Way way;
  double most_bytes;
};

inline constexpr std::array attempts{
    Attempt{Way::stepped, 64e6},    // some milliseconds for each slice
    Attempt{Way::unrolled, 256e6},  // as much as a few such slices, for all of them
    Attempt{Way::stepped, infinity}, Attempt{Way::in_pieces, 16e6},  // pieces are many
    Attempt{Way::in_pieces, infinity}};

/// Past this, the search for an order of elimination takes seconds.
inline constexpr std::size_t most_unrolled_nodes = 100'000;

/// The first `answer(way, options)` for slices 0 to `last` that is not `TooLarge`.
template <std::invocable<Way, const EngineOptions&> Answer>
auto by_cheapest_way(const Network& network, Index last, const EngineOptions& options,
                     const Answer& answer) {
  const std::size_t slices = to_size(last) + 1;
  const bool is_short = slices * network.nodes().size() <= most_unrolled_nodes &&
                        slices <= most_entries / unrolled_width(network);
  std::string reason;
  for (const auto& [way, most_bytes] : attempts) {
    if (way != Way::stepped && !is_short) continue;
    try {
      return answer(way, EngineOptions{options.route, std::min(options.memory_limit, most_bytes)});
    } catch (const TooLarge& error) {
      if (way == Way::stepped) reason = error.what();
    }
  }
  throw TooLarge(reason);
}

}  // namespace sojourn::dbn::detail
