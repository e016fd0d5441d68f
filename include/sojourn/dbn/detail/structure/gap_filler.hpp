#pragma once
#include <algorithm>
#include <array>
#include <functional>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/dbn/detail/structure/family_scores.hpp>
#include <sojourn/dbn/detail/structure/study.hpp>
#include <sojourn/dbn/sampling.hpp>

namespace sojourn::dbn::detail {

/// Slices `first` up to `end` of one subject, in which one node is missing.
struct Gap {
  std::size_t subject = 0, node = 0, first = 0, end = 0;
};

/// In order of subject.
[[nodiscard]] inline std::vector<Gap> find_gaps(const CodedSlices& slices) {
  std::vector<std::size_t> gapped;
  for (std::size_t node = 0; node < slices.states.size(); ++node)
    if (std::ranges::contains(slices.states[node], Variable::missing)) gapped.push_back(node);
  std::vector<Gap> gaps;
  for (std::size_t subject = 0; subject < slices.subjects(); ++subject)
    for (const std::size_t node : gapped) {
      const std::vector<Code>& column = slices.states[node];
      for (std::size_t row = slices.starts[subject]; row < slices.starts[subject + 1]; ++row) {
        if (column[row] != Variable::missing) continue;
        if (row == slices.starts[subject] || column[row - 1] != Variable::missing)
          gaps.push_back({subject, node, row, row});
        ++gaps.back().end;
      }
    }
  return gaps;
}

/// The greatest share of a column that is missing within one state of another. A state in which
/// it is hardly ever seen is passed over, since nothing can be learned of it there.
[[nodiscard]] inline double most_missing(std::span<const Code> column, std::span<const Code> by) {
  constexpr double least_seen = 10;
  std::array<double, Variable::missing + 1> rows{}, seen{};
  for (std::size_t row = 0; row < column.size(); ++row) {
    rows[by[row]] += 1;
    seen[by[row]] += column[row] == Variable::missing ? 0 : 1;
  }
  double most = 0;
  for (std::size_t state = 0; state < Variable::missing; ++state)
    if (seen[state] >= least_seen) most = std::max(most, 1 - seen[state] / rows[state]);
  return most;
}

/// A start for sampling: each gap takes the state before it, or else that after it, or else one
/// that is drawn from the rest of its column.
[[nodiscard]] inline StateColumns roughly_filled(const CodedSlices& slices,
                                                 std::span<const Gap> gaps, Random& random) {
  StateColumns states = slices.states, seen = slices.states;
  for (std::vector<Code>& column : seen) {
    std::erase(column, Variable::missing);
    if (column.empty()) column = {0};
  }
  for (const auto& [subject, node, first, end] : gaps) {
    std::vector<Code>& column = states[node];
    const Code state = first > slices.starts[subject] ? column[first - 1]
                       : end < slices.starts[subject + 1]
                           ? column[end]
                           : seen[node][to_size(random.below(std::ssize(seen[node])))];
    std::fill(&column[first], &column[first] + (end - first), state);
  }
  return states;
}

/// The part of the likelihood that a regression gives, and the network does not.
struct Response {
  ColumnSet nodes{};  ///< On which it depends.
  std::function<double(const StateColumns&, std::size_t subject, std::size_t row)> chance{};
};

/// Gibbs sampling of the gaps, given the rest of each subject's slices and their outcome. Given
/// all other nodes, the states in one gap are a Markov chain. They are drawn together, by filtering
/// forwards and sampling backwards, so a node that seldom changes is no slower to mix.
class GapFiller {
 public:
  GapFiller(const Network& network, const CodedSlices& slices, Response response)
      : nodes_(&network.nodes()), slices_(&slices), response_(std::move(response)) {
    for (const Slice slice : both_slices) {
      uses_[slice].resize(nodes_->size());
      for (std::size_t node = 0; node < network.tables()[slice].size(); ++node)
        add_uses(slice, node, network.table(slice, node));
    }
  }

  void fill(std::span<const Gap> gaps, StateColumns& states, Random& random) const {
    std::vector<double> potentials, filtered;
    for (const Gap& gap : gaps) draw(gap, states, random, potentials, filtered);
  }

 private:
  struct Input {
    std::size_t node, lag, stride;
  };

  /// A table in which a node appears, now or a slice earlier or both.
  struct Use {
    const double* probabilities;
    std::size_t now = 0, before = 0;  // its strides, or 0
    std::vector<Input> others{};
  };

  void add_uses(Slice slice, std::size_t child, const Table& table) {
    std::vector<Input> inputs{{child, 0, 1}};
    for (std::size_t i = table.parents.size(); i-- > 0;)
      inputs.push_back({table.parents[i].node, table.parents[i].previous ? 1U : 0U,
                        inputs.back().stride * nodes_->state_count(inputs.back().node)});
    for (const Input& input : inputs) {
      std::vector<Use>& uses = uses_[slice][input.node];
      if (!uses.empty() && uses.back().probabilities == table.probabilities.data()) continue;
      Use& use = uses.emplace_back(Use{table.probabilities.data()});
      for (const Input& other : inputs)
        if (other.node != input.node)
          use.others.push_back(other);
        else
          (other.lag == 0 ? use.now : use.before) = other.stride;
    }
  }

  /// The states that a node may have in one slice: all of them, or the one that is known.
  struct Choice {
    std::size_t first, count;
  };

  /// Writes the product of the node's tables in one slice, with a row for each choice before it.
  void multiply_tables(const Gap& gap, const StateColumns& states, std::size_t row, Choice before,
                       Choice now, std::span<double> product) const {
    std::ranges::fill(product, 1.0);
    const Slice slice = row == slices_->starts[gap.subject] ? Slice::first : Slice::later;
    for (std::size_t done = 0; const Use& use : uses_[slice][gap.node]) {
      const double* entries = use.probabilities + before.first * use.before + now.first * use.now;
      for (const Input& input : use.others)
        entries += input.stride * states[input.node][row - input.lag];
      for (std::size_t i = 0; i < before.count; ++i)
        for (std::size_t j = 0; j < now.count; ++j)
          product[i * now.count + j] *= entries[i * use.before + j * use.now];
      if (++done % 8 == 0) normalise(product);  // against underflow
    }
  }

  /// It sums in order, so that a seed gives the same bits wherever the numbers lie.
  static void normalise(std::span<double> weights) {
    const double scale = 1 / std::accumulate(weights.begin(), weights.end(), 0.0);
    for (double& weight : weights) weight *= scale;
  }

  void weigh_by_response(const Gap& gap, StateColumns& states, std::size_t row,
                         std::span<double> weights) const {
    if (!std::ranges::binary_search(response_.nodes, gap.node)) return;
    for (Code& state = states[gap.node][row] = 0; double& weight : weights) {
      weight *= response_.chance(states, gap.subject, row);
      ++state;
    }
  }

  void draw(const Gap& gap, StateColumns& states, Random& random, std::vector<double>& potentials,
            std::vector<double>& filtered) const {
    const std::size_t width = nodes_->state_count(gap.node), length = gap.end - gap.first;
    std::vector<Code>& column = states[gap.node];
    const Choice any{0, width};
    potentials.resize((length + 1) * width * width);
    filtered.assign(length * width, 0.0);
    const auto potential = [&](std::size_t k) { return &potentials[k * width * width]; };
    const auto belief = [&](std::size_t k) { return std::span(&filtered[k * width], width); };

    for (std::size_t k = 0; k < length; ++k) {
      const std::size_t row = gap.first + k;
      if (k == 0) {
        const Code known = row > slices_->starts[gap.subject] ? column[row - 1] : Code{0};
        multiply_tables(gap, states, row, {known, 1}, any, belief(0));
      } else {
        multiply_tables(gap, states, row, any, any, {potential(k), width * width});
        for (std::size_t i = 0; i < width * width; ++i)
          belief(k)[i % width] += belief(k - 1)[i / width] * potential(k)[i];
      }
      weigh_by_response(gap, states, row, belief(k));
      normalise(belief(k));
    }
    if (gap.end < slices_->starts[gap.subject + 1]) {
      multiply_tables(gap, states, gap.end, any, {column[gap.end], 1}, {potential(length), width});
      for (std::size_t i = 0; i < width; ++i) belief(length - 1)[i] *= potential(length)[i];
    }
    for (std::size_t k = length; k-- > 0;) {
      const std::span<double> weights = belief(k);
      for (std::size_t i = 0; i < width && k + 1 < length; ++i)
        weights[i] *= potential(k + 1)[i * width + column[gap.first + k + 1]];
      normalise(weights);
      column[gap.first + k] = static_cast<Code>(
          pick(width, [&](std::size_t i) { return weights[i]; }, random.uniform()));
    }
  }

  const Nodes* nodes_;
  const CodedSlices* slices_;
  Response response_;
  BySlice<std::vector<std::vector<Use>>> uses_;  // for each node
};

}  // namespace sojourn::dbn::detail
