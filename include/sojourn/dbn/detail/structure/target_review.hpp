#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/dbn/detail/structure/arc_rules.hpp>
#include <sojourn/dbn/detail/structure/target_model.hpp>

namespace sojourn::dbn::detail {

/// A table holds few parents, so the search makes most predictors of a target its children, as if
/// they were independent within each of its states. That understates causes that add up, and
/// overstates signs that go together. So the network's predictions are compared with those of a
/// regression on the causes, beside the signs as children; and then with one on all the nodes.
class TargetReview {
 public:
  TargetReview(const Study& study, const Network& network, const std::vector<ParentRules>& rules,
               const CodedSlices& cases, std::span<const StateColumns> completions,
               std::size_t target)
      : network_(&network),
        rules_(&rules),
        target_(target),
        model_(study, network.nodes(), cases, target,
               among_the_rest(rules[target], downstream([](std::size_t) { return true; }))),
        lines_(model_.lines(completions)) {
    std::erase_if(lines_, [&](const RegressionLine& line) {
      return cases.states[target][line.row] == Variable::missing;
    });
    for (std::size_t node = 0; node < network.nodes().size(); ++node)
      if (std::ranges::contains(table(node).parents, Parent{target})) children_.push_back(node);
  }

  /// The nodes that are to stay below the target, which is to be regressed on the rest. Nothing, if
  /// the network predicts about as well as it is.
  [[nodiscard]] std::optional<std::vector<bool>> better_split() {
    if (lines_.empty()) return {};
    model_.update(lines_, true);
    std::vector<bool> fewest = downstream([](std::size_t) { return true; });
    const double by_all = with_regression(fewest);
    drop_signs();
    const ColumnSet& causes = model_.regression().parents();
    std::vector<bool> signs =
        downstream([&](std::size_t node) { return std::ranges::binary_search(causes, node); });
    const double by_causes = with_regression(signs), by_network = as_it_is();
    if (by_all > std::max(by_causes, by_network) + plain_gain) return fewest;
    if (by_causes > by_network + plain_gain) return signs;
    return {};
  }

 private:
  static constexpr double plain_gain = 2;  ///< In the log-likelihood of the target.

  [[nodiscard]] const Table& table(std::size_t node) const {
    return network_->table(Slice::first, node);
  }
  [[nodiscard]] std::size_t width(std::size_t node) const {
    return network_->nodes().state_count(node);
  }

  /// The target's descendants, once the causes have left them as far as required arcs allow.
  template <std::predicate<std::size_t> IsCause>
  [[nodiscard]] std::vector<bool> downstream(const IsCause& is_cause) const {
    std::vector<bool> below(network_->nodes().size());
    for (const std::size_t node : network_->order(Slice::first))
      for (const Parent& parent : table(node).parents)
        if ((parent.node == target_ || below[parent.node]) &&
            (!is_cause(node) || std::ranges::binary_search((*rules_)[node].required, parent.node)))
          below[node] = true;
    return below;
  }

  /// A node's entry in its table, for a line in which the target has some state.
  [[nodiscard]] double entry(std::size_t node, const RegressionLine& line, Index state) const {
    const auto state_of = [&](std::size_t other) -> std::size_t {
      return other == target_ ? to_size(state) : (*line.states)[other][line.row];
    };
    std::size_t row = 0;
    for (const Parent& parent : table(node).parents)
      row = row * width(parent.node) + state_of(parent.node);
    return table(node).probabilities[row * width(node) + state_of(node)];
  }

  /// The log-likelihood of the target given all else, from its own odds and some children's tables.
  /// Those pay only what chance gives them, half of Akaike's price, since signs are best kept as
  /// children for a case that lacks some.
  template <std::invocable<const RegressionLine&, Index> Odds>
  [[nodiscard]] double log_likelihood(const Odds& odds, const ColumnSet& children) const {
    double sum = 0;
    Array<> joint(width(target_));
    for (const RegressionLine& line : lines_) {
      for (Index state = 0; state < joint.size(); ++state) joint[state] = odds(line, state);
      for (const std::size_t child : children) {
        for (Index state = 0; state < joint.size(); ++state)
          joint[state] *= entry(child, line, state);
        joint /= joint.sum();
      }
      sum += line.weight * std::log(joint[line.state] / joint.sum());
    }
    for (const std::size_t child : children) sum -= freedom_from_target(child) / 2;
    return sum;
  }

  /// The parameters that the target adds to a child's table.
  [[nodiscard]] double freedom_from_target(std::size_t child) const {
    const std::size_t rows = table(child).probabilities.size() / width(child) / width(target_);
    return static_cast<double>(rows * (width(child) - 1) * (width(target_) - 1));
  }

  [[nodiscard]] double as_it_is() const {
    return log_likelihood(
        [&](const RegressionLine& line, Index state) { return entry(target_, line, state); },
        children_);
  }

  /// Akaike's estimate of how well the regression predicts, with the children that stay `below`.
  [[nodiscard]] double with_regression(const std::vector<bool>& below) const {
    ColumnSet children = children_;
    std::erase_if(children, [&](std::size_t child) { return !below[child]; });
    const auto odds = [&](const RegressionLine& line, Index state) {
      return model_.odds(*line.states, line.row, state);
    };
    return log_likelihood(odds, children) - static_cast<double>(model_.regression().parameters());
  }

  /// The log-likelihood that the target adds to a child's other parents, beyond what chance would.
  [[nodiscard]] double worth_as_child(std::size_t child) const {
    const std::size_t cells = table(child).probabilities.size(), states = width(target_);
    std::vector<double> with(cells), without(cells / states);
    for (const RegressionLine& line : lines_) {
      std::size_t row = 0;
      for (const Parent& parent : table(child).parents)
        if (parent.node != target_)
          row = row * width(parent.node) + (*line.states)[parent.node][line.row];
      const Code own = (*line.states)[child][line.row];
      with[(row * states + to_size(line.state)) * width(child) + own] += line.weight;
      without[row * width(child) + own] += line.weight;
    }
    return full_log_likelihood(with, to_index(width(child))) -
           full_log_likelihood(without, to_index(width(child))) - freedom_from_target(child) / 2;
  }

  /// A cause tells more of the target once the other predictors are known, and a sign tells less.
  /// The plainest sign leaves the regression first, since it hides what the causes tell.
  void drop_signs() {
    std::vector<double> as_child(network_->nodes().size(), -infinity);
    for (const std::size_t child : children_) as_child[child] = worth_as_child(child);
    for (;;) {
      const ColumnSet& parents = model_.regression().parents();
      std::vector<double> lead = model_.regression().worth_of_parents();
      for (std::size_t i = 0; i < parents.size(); ++i) lead[i] -= as_child[parents[i]];
      const auto least = std::ranges::min_element(lead);
      if (least == lead.end() || !(*least < 0)) return;
      model_.drop(parents[to_size(least - lead.begin())], lines_);
    }
  }

  const Network* network_;
  const std::vector<ParentRules>* rules_;
  std::size_t target_;
  TargetModel model_;
  TargetModel::Lines lines_;  // in which the target was seen
  ColumnSet children_;
};

}  // namespace sojourn::dbn::detail
