#pragma once
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/queries.hpp>
#include <sojourn/dbn/question.hpp>
#include <sojourn/markov/changing_chain.hpp>

// A few nodes of a network are not a Markov chain. But the chain whose step t has the matrix
// P(state at t + 1 | state at t, evidence) has their occupation and their flows in every slice, and
// rewards depend on nothing else.
namespace sojourn::dbn::detail {

struct FlowRules {
  std::size_t most_settings = 64;  ///< Each pair of them costs a pass over the slices.
  Index first_steps = 64;          ///< A lifetime starts with so many, which then double
  double settled = 1e-12;          ///< until the matrix moves less mass than this,
  Index most_steps = 1 << 17;      ///< or is given up.
};

/// The settings of some nodes as states, named like "II/yes". All in which a patient is dead are
/// one state, called "dead".
class StateFlows {
 public:
  StateFlows(const Network& network, const Evidence& evidence,
             const std::vector<std::string>& names, const Event& death,
             const EngineOptions& options)
      : names_(names),
        part_(needed_part(network, evidence, death)),
        engine_(part_.network, options) {
    const Nodes& nodes = engine_.nodes();
    std::vector<Parent> asked;
    double settings = 1;
    for (const std::string& name : names_) {
      asked.push_back({.node = nodes.index(name)});
      settings *= static_cast<double>(nodes.state_count(asked.back().node));
    }
    require<LimitError>(settings <= static_cast<double>(FlowRules().most_settings),
                        "the nodes of the rewards are limited to ", FlowRules().most_settings,
                        " settings, and have ", settings);
    const Masks dead = masks_of(nodes, death);
    for (std::size_t row = 0; row < static_cast<std::size_t>(settings); ++row) {
      const std::vector<std::size_t> setting = row_states(nodes, asked, row);
      const auto holds = [&](const Mask& mask) {
        return mask.allowed[setting[to_size(names_.index(nodes.name(mask.on.node)))]] > 0;
      };
      std::string name;
      for (std::size_t i = 0; i < names.size(); ++i)
        name += (i == 0 ? "" : "/") + nodes.states(asked[i].node)[to_index(setting[i])];
      codes_.push_back(!dead.empty() && std::ranges::all_of(dead, holds) ? -1 : states_.add(name));
    }
    if (dead.empty()) return;
    require(!states_.find("dead"), "a state of the living is called 'dead'");
    std::ranges::replace(codes_, -1, states_.add("dead"));
  }

  /// The chain and its start, for so many steps or else for ever.
  [[nodiscard]] std::pair<ChangingChain, Vector<>> chain(double steps,
                                                         const Progress& progress) const {
    constexpr FlowRules rules;
    const Index irregular = std::max(part_.evidence.last_slice(), part_.network.last_change());
    for (Index count = std::max(rules.first_steps, 2 * irregular + 2);; count *= 2) {
      const bool is_enough = static_cast<double>(count) >= steps;
      const std::vector<Matrix<>> all = flows(
          is_enough ? std::max<Index>(static_cast<Index>(std::ceil(steps)), 1) : count, progress);
      std::vector<ChainPeriod> periods = conditionals(all);
      if (is_enough || has_settled(all, periods))
        return {ChangingChain(std::move(periods)), all.front().rowwise().sum()};
      require<LimitError>(count < rules.most_steps, "the network has not settled after ", count,
                          " slices; give the rewards a nearer horizon");
    }
  }

 private:
  /// It adds the nodes of `death` to the names.
  [[nodiscard]] Case needed_part(const Network& network, const Evidence& evidence,
                                 const Event& death) {
    require(network.is_dynamic(), "the network is static, so it has no rewards over time");
    require(names_.size() > 0, "the rewards need a node, whose states earn them");
    require(!looks_back(masks_of(network.nodes(), death)), "death must be told by one slice");
    check_evidence(network, evidence);
    for (const Condition& on : death.conditions) names_.add(on.node.name);
    const NodeList asked = node_indices(network.nodes(), names_.names());
    const Network pruned = without_idle_futures(network, evidence, asked);
    return part_of(pruned, evidence, needed_nodes(pruned, evidence, asked));
  }

  /// Entry t is P(state i at t, state j at t + 1 | all the evidence).
  [[nodiscard]] std::vector<Matrix<>> flows(Index steps, const Progress& progress) const {
    std::vector<NodeName> both;
    for (const std::string& name : names_) both.push_back(previous(name));
    both.append_range(names_);
    const Joint pairs =
        joint(engine_, both, part_.evidence, {.steps = steps, .progress = progress});
    std::vector<Matrix<>> all(to_size(steps), Matrix<>::Zero(states_.size(), states_.size()));
    for (Index column = 0; const Index from : codes_)
      for (const Index to : codes_) {
        for (Index t = 0; t < steps; ++t) all[to_size(t)](from, to) += pairs.table(t + 1, column);
        ++column;
      }
    return all;
  }

  /// A state that nobody is in keeps the row that it last had.
  [[nodiscard]] std::vector<ChainPeriod> conditionals(const std::vector<Matrix<>>& all) const {
    constexpr double least_mass = 1e-200;
    std::vector<ChainPeriod> periods;
    Matrix<> matrix = Matrix<>::Identity(states_.size(), states_.size());
    for (const Matrix<>& flow : all) {
      for (Index i = 0; i < flow.rows(); ++i)
        if (const double mass = flow.row(i).sum(); mass > least_mass)
          matrix.row(i) = flow.row(i) / mass;
      periods.push_back({std::ssize(periods), Chain<>(states_, matrix)});
    }
    return periods;
  }

  /// Whether the last matrix would have served half way, and one step after that too.
  [[nodiscard]] static bool has_settled(const std::vector<Matrix<>>& all,
                                        const std::vector<ChainPeriod>& periods) {
    const Matrix<> last = periods.back().chain.dense();
    double moved = 0;
    for (const std::size_t t : {all.size() / 2, all.size() / 2 + 1})
      for (Index i = 0; i < last.rows(); ++i)
        moved += (all[t].row(i) - all[t].row(i).sum() * last.row(i)).cwiseAbs().sum();
    return moved < FlowRules().settled;
  }

  Labels names_;
  Case part_;
  Engine engine_;
  Labels states_;
  std::vector<Index> codes_;  // the state of each setting
};

}  // namespace sojourn::dbn::detail
