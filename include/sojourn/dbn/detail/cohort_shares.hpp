#pragma once
#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/state_uses.hpp>
#include <sojourn/dbn/question.hpp>
#include <sojourn/dbn/shares.hpp>

namespace sojourn::dbn::detail {

/// Sets the shares in some sequences beside those of a network.
class CohortShares {
 public:
  CohortShares(const Nodes& nodes, std::span<const Evidence> sequences, Index longest,
               const Event& ends)
      : nodes_(nodes),
        sequences_(sequences),
        ends_(masks_of(nodes, ends)),
        shares_{blank(longest), blank(longest), Matrix<>::Zero(to_index(nodes.size()), longest + 1),
                ends} {}

  [[nodiscard]] Shares compare(const Network& network, const std::vector<StateUse>& uses,
                               const EngineOptions& options) && {
    count_states();
    for (const Mask& end : ends_)
      if (is_timed_exactly(end, uses)) product_limit(end);

    Question whole{.steps = shares_.fitted.steps(), .engine = options};
    whole.engine.memory_limit = std::min(options.memory_limit, 256e6);  // it is only a check
    Question living = whole;
    living.nodes = nodes_.names().names();
    for (const Mask& end : ends_) {
      std::erase(living.nodes, whole.nodes.emplace_back(nodes_.name(end.on.node)));
      for (std::size_t state = 0; state < end.allowed.size(); ++state)
        if (end.allowed[state] == 0) add_state(living.given, nodes_, end.on.node, state);
    }
    for (const Question& question : {whole, living})
      if (!question.nodes.empty()) add_fitted(network, question);
    return std::move(shares_);
  }

 private:
  [[nodiscard]] Marginals blank(Index longest) const {
    return {nodes_, Matrix<>::Constant(to_index(nodes_.total_states()), longest + 1, undefined),
            Vector<>::Ones(longest + 1), undefined};
  }

  /// The first slice with a finding among the states of `end`, or else one past the last slice.
  [[nodiscard]] static Index arrival(const Evidence& sequence, const Mask& end) {
    Index t = 0;
    for (; t <= sequence.last_slice(); ++t)
      if (const auto state = sequence.state(t, end.on.node); state && end.allowed[*state] > 0)
        break;
    return t;
  }

  /// Not so if the state is seen at visits, some of which are missed: then plain shares are right.
  [[nodiscard]] bool is_timed_exactly(const Mask& end, const std::vector<StateUse>& uses) const {
    for (std::size_t state = 0; state < end.allowed.size(); ++state)
      if (const StateUse& use = uses[nodes_.offset(end.on.node) + state];
          end.allowed[state] > 0 && use.repeats > 0 && use.after_gap)
        return false;
    return true;
  }

  /// Plain shares of the findings.
  void count_states() {
    Matrix<>& counts = shares_.observed.table.setZero();
    std::vector<bool> has_end(nodes_.size());
    for (const Mask& end : ends_) has_end[end.on.node] = true;
    for (const Evidence& sequence : sequences_) {
      Index ended = sequence.last_slice() + 1;
      for (const Mask& end : ends_) ended = std::min(ended, arrival(sequence, end));
      for (Index t = 0; t <= sequence.last_slice(); ++t)
        for (std::size_t node = 0; node < nodes_.size(); ++node)
          if (const auto state = sequence.state(t, node); state && (t < ended || has_end[node]))
            ++counts(to_index(nodes_.offset(node) + *state), t);
    }
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      auto own = states_of(nodes_, node, counts);
      shares_.seen.row(to_index(node)) = own.colwise().sum();
      own.array().rowwise() /= shares_.seen.row(to_index(node)).array();
    }
  }

  /// Aalen and Johansen's estimate. With d_k(t) first seen in end k among n(t) who are followed,
  /// F_k(t) = F_k(t - 1) + S(t - 1) d_k(t) / n(t), and the other states share S = 1 - sum of F_k.
  void product_limit(const Mask& end) {
    const std::size_t node = end.on.node;
    auto shares = states_of(nodes_, node, shares_.observed.table);
    Matrix<> arrivals = Matrix<>::Zero(shares.rows(), shares.cols());
    Array<> followed = Array<>::Zero(shares.cols());
    for (const Evidence& sequence : sequences_) {
      const Index ended = arrival(sequence, end);
      followed.head(std::min(ended, sequence.last_slice()) + 1) += 1;
      if (const auto state = sequence.state(ended, node)) ++arrivals(to_index(*state), ended);
    }
    const Array<> is_end = as_array(end.allowed);
    Array<> reached = Array<>::Zero(shares.rows());
    for (Index t = 0; t < shares.cols(); ++t) {
      double& seen = shares_.seen(to_index(node), t);
      seen = std::min(seen, followed[t]);
      if (seen == 0) {
        shares.col(t).setConstant(undefined);
        continue;
      }
      reached += (1 - reached.sum()) * arrivals.col(t).array() / followed[t];
      // Those who are followed with no finding on the node are known only not to have ended.
      Array<> others = (1 - is_end) * shares.col(t).array();
      if (is_end.sum() + 1 == static_cast<double>(is_end.size())) others = 1 - is_end;
      const double waiting = std::max(1 - reached.sum(), 0.0);
      others *= waiting > 0 ? waiting / others.sum() : 0;
      shares.col(t) = (is_end > 0).select(reached, others);
    }
  }

  void add_fitted(const Network& network, const Question& question) {
    try {
      const Answer found = filter(network, Evidence(nodes_), question);
      for (std::size_t i = 0; i < found.nodes.size(); ++i)
        states_of(nodes_, nodes_.index(found.nodes.name(i)), shares_.fitted.table) =
            states_of(found.nodes, i, found.table);
    } catch (const LimitError&) {
      return;  // they stay undefined
    }
  }

  const Nodes& nodes_;
  std::span<const Evidence> sequences_;
  Masks ends_;
  Shares shares_;
};

}  // namespace sojourn::dbn::detail
