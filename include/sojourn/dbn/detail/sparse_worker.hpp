#pragma once
#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/belief.hpp>
#include <sojourn/dbn/detail/sparse_route.hpp>
#include <sojourn/dbn/evidence.hpp>

namespace sojourn::dbn::detail {

/// Works on the sparse route. States without mass cost next to nothing, so the more that is known
/// of a patient, the less there is to do.
template <Scalar S>
class SparseWorker {
  static constexpr std::size_t width = BlockRows::width;

 public:
  SparseWorker(const Network& network, const SparseRoute& route)
      : network_(network), nodes_(network.nodes()), route_(route) {}

  void advance(const Weights& weights, const Belief<S>& before, Belief<S>& after) {
    const BlockRows& matrix = route_.transitions[weights.slice()];
    after.mass.assign(route_.size(), S());
    S* const mass = after.mass.data();
    const std::uint32_t* const columns = matrix.columns.data();
    const double* const chances = matrix.chances.data();
    for (const std::size_t row : before.support) {
      const S from = before.mass[row];
      for (std::size_t b = matrix.starts[row], end = matrix.starts[row + 1]; b < end; ++b)
        add_scaled<width>(mass + columns[b], chances + b * width, from);
    }
    find_support(after);
    if (weights.any() || !adds_up<S>) {
      weigh(weights, after.support, mass);
      std::erase_if(after.support, [&](std::size_t state) { return is_zero(mass[state]); });
    }
    after.scale = normalise(mass, after.mass.size());
  }

  void revisit(const Weights& /*weights*/, const Belief<S>& /*before*/) {}

  void look_back(const Weights& weights, const Belief<S>& before, const Belief<S>& after,
                 const Numbers<S>& future, const Wanted<S>& wanted) {
    const States states = after.support;
    if (!wanted.marginals.empty() || wanted.counts)
      read_nodes(weights, states, after, future, wanted);
    if (wanted.earlier_future == nullptr && !wanted.counts) return;

    arrival_.assign(route_.size(), S());
    const S inverse = S(1.0) / after.scale;
    for (const std::size_t state : states)
      arrival_[state] = future.empty() ? inverse : future[state] * inverse;
    weigh(weights, states, arrival_.data());
    const BlockRows& matrix = route_.transitions[weights.slice()];
    const States rows = before.support;
    if (wanted.earlier_future != nullptr) {
      wanted.earlier_future->assign(before.mass.size(), S());
      pull(matrix, rows, wanted.earlier_future->data());
    }
    if (!wanted.counts) return;
    Numbers<S>& flows = flows_[weights.slice()];
    flows.resize(matrix.chances.size());
    for (const std::size_t row : rows)
      for (std::size_t b = matrix.starts[row], end = matrix.starts[row + 1]; b < end; ++b)
        add_scaled<width>(&flows[b * width], &arrival_[matrix.columns[b]], before.mass[row]);
  }

  std::size_t trace(const Weights& weights, const Belief<S>& before, std::size_t state,
                    std::span<std::size_t> states) {
    const Key key = route_.keys[state];
    for (std::size_t node = 0; node < states.size(); ++node) {
      states[node] = route_.layout.state(key, node);
      if (route_.layout.holds(node)) continue;
      const std::size_t row =
          route_.layout.row(nodes_, network_.table(weights.slice(), node), 0, key);
      const Sensor sensor = sensor_of(weights, node);
      for (std::size_t k = 1; k < sensor.weights.size(); ++k)
        if (sensor.term(row, states[node]) < sensor.term(row, k)) states[node] = k;
    }
    const BlockRows& matrix = route_.transitions[weights.slice()];
    std::pair<S, std::size_t> best;
    for (const std::size_t row : before.support)
      if (const S term = before.mass[row] * S(matrix(row, state)); best.first < term)
        best = {term, row};
    return best.second;
  }

  /// Each transition's expected count goes to the entry of each table that it is made of.
  void add_counts(Counts& counts) {
    for (const Slice slice : both_slices) {
      const BlockRows& matrix = route_.transitions[slice];
      if (flows_[slice].empty()) continue;
      for (std::size_t row = 0; row < matrix.rows(); ++row)
        for (std::size_t i = matrix.starts[row] * width; i < matrix.starts[row + 1] * width; ++i)
          if (matrix.chances[i] > 0 && !is_zero(flows_[slice][i]))
            count_transition(slice, row, matrix.columns[i / width] + i % width,
                             to_double(flows_[slice][i] * S(matrix.chances[i])), counts[slice]);
      for (std::size_t node = 0; node < nodes_.size(); ++node)
        for (std::size_t i = 0; i < counts[slice][node].size(); ++i)
          counts[slice][node][i] += sensor_counts_[slice][node][i];
    }
  }

 private:
  using States = std::span<const std::uint32_t>;

  struct Sensor {
    const double* table;
    std::span<const double> weights;

    [[nodiscard]] S term(std::size_t row, std::size_t state) const {
      return S(table[row * weights.size() + state]) * S(weights[state]);
    }
  };

  [[nodiscard]] Sensor sensor_of(const Weights& weights, std::size_t node) const {
    return {network_.table(weights.slice(), node).probabilities.data(), weights.of(node)};
  }

  /// Neighbouring states add to the same sums, and would wait for each other. So the list deals the
  /// states out from four parts in turn.
  void find_support(Belief<S>& belief) {
    listed_.resize(route_.size());
    std::uint32_t* end = listed_.data();
    for_each_with_mass(belief.mass, [&](std::size_t i) { *end++ = static_cast<std::uint32_t>(i); });
    belief.support.assign(listed_.data(), end);
    const std::size_t part = belief.support.size() / 4;
    for (std::size_t k = 0; k < 4; ++k)
      for (std::size_t i = 0; i < part; ++i) belief.support[4 * i + k] = listed_[k * part + i];
  }

  void pull(const BlockRows& matrix, States rows, S* out) const {
    const std::uint32_t* const columns = matrix.columns.data();
    const double* const chances = matrix.chances.data();
    for (const std::size_t row : rows) {
      SumOfProducts<S, width> sum;
      for (std::size_t b = matrix.starts[row], end = matrix.starts[row + 1]; b < end; ++b)
        sum.add(arrival_.data() + columns[b], chances + b * width);
      out[row] = sum.total();
    }
  }

  /// Leaves in `likelihood_` that of a sensor's evidence in each setting of its group.
  void find_likelihood(const Sensor& sensor, const NodeGroup::Member& member) {
    likelihood_.assign(member.values.size(), S());
    for (std::size_t k = 0; k < sensor.weights.size(); ++k)
      if (sensor.weights[k] > 0)
        for (std::size_t i = 0; i < likelihood_.size(); ++i)
          likelihood_[i] = likelihood_[i] + sensor.term(member.values[i], k);
  }

  /// Multiplies by the likelihood of the slice's evidence in each joint state.
  void weigh(const Weights& weights, States states, S* mass) {
    for (const NodeGroup& group : route_.groups[weights.slice()]) {
      by_setting_.clear();
      for (const NodeGroup::Member& member : group.members) {
        // A sensor that is not seen sums to 1, but its likeliest state has less.
        const bool held = route_.layout.holds(member.node);
        if (!weights.touched(member.node) && (held || adds_up<S>)) continue;
        by_setting_.resize(group.size, S(1.0));
        if (!held) find_likelihood(sensor_of(weights, member.node), member);
        const auto own = weights.of(member.node);
        for (std::size_t i = 0; i < group.size; ++i)
          by_setting_[i] = by_setting_[i] * (held ? S(own[member.values[i]]) : likelihood_[i]);
      }
      if (by_setting_.empty()) continue;
      for (const std::size_t state : states)
        mass[state] = mass[state] * by_setting_[group.settings[state]];
    }
  }

  void read_nodes(const Weights& weights, States states, const Belief<S>& after,
                  const Numbers<S>& future, const Wanted<S>& wanted) {
    std::fill(wanted.marginals.begin(), wanted.marginals.end(), S());
    if (wanted.counts && sensor_counts_.first.empty()) sensor_counts_ = zero_counts(network_);
    for (const NodeGroup& group : route_.groups[weights.slice()]) {
      add_up(group, states, after.mass, future);
      for (const NodeGroup::Member& member : group.members) {
        if (!route_.layout.holds(member.node)) {
          read_sensor(weights, member, wanted);
        } else if (!wanted.marginals.empty()) {
          S* const own = &wanted.marginals[nodes_.offset(member.node)];
          for (std::size_t i = 0; i < group.size; ++i)
            own[member.values[i]] = own[member.values[i]] + by_setting_[i];
        }
      }
    }
  }

  /// Leaves in `by_setting_` the chance of each setting of a group.
  void add_up(const NodeGroup& group, States states, const Numbers<S>& mass,
              const Numbers<S>& future) {
    by_setting_.assign(group.size, S());
    S* const sums = by_setting_.data();
    const std::uint32_t* const settings = group.settings.data();
    if (future.empty())
      for (const std::size_t i : states) sums[settings[i]] = sums[settings[i]] + mass[i];
    else
      for (const std::size_t i : states)
        sums[settings[i]] = sums[settings[i]] + mass[i] * future[i];
  }

  void read_sensor(const Weights& weights, const NodeGroup::Member& member,
                   const Wanted<S>& wanted) {
    const Sensor sensor = sensor_of(weights, member.node);
    find_likelihood(sensor, member);
    for (std::size_t i = 0; i < likelihood_.size(); ++i)
      if (!is_zero(likelihood_[i])) likelihood_[i] = by_setting_[i] / likelihood_[i];
    for (std::size_t k = 0; k < sensor.weights.size(); ++k) {
      if (sensor.weights[k] == 0) continue;
      S total{};
      for (std::size_t i = 0; i < likelihood_.size(); ++i) {
        const S chance = likelihood_[i] * sensor.term(member.values[i], k);
        total = total + chance;
        if (wanted.counts)
          sensor_counts_[weights.slice()][member.node]
                        [member.values[i] * sensor.weights.size() + k] += to_double(chance);
      }
      if (!wanted.marginals.empty()) wanted.marginals[nodes_.offset(member.node) + k] = total;
    }
  }

  void count_transition(Slice slice, std::size_t from, std::size_t to, double count,
                        std::vector<std::vector<double>>& counts) const {
    const KeyLayout& layout = route_.layout;
    const Key key = route_.keys[to];
    for (std::size_t node = 0; node < nodes_.size(); ++node) {
      if (!layout.holds(node)) continue;
      const std::size_t row =
          layout.row(nodes_, network_.table(slice, node), route_.keys[from], key);
      counts[node][row * nodes_.state_count(node) + layout.state(key, node)] += count;
    }
  }

  const Network& network_;
  const Nodes& nodes_;
  const SparseRoute& route_;
  std::vector<std::uint32_t> listed_;
  Numbers<S> arrival_;  // the future times the weights, over the slice's scale
  std::vector<S> by_setting_;
  std::vector<S> likelihood_;
  BySlice<Numbers<S>> flows_;  // each transition's expected count, over its chance
  Counts sensor_counts_;
};

}  // namespace sojourn::dbn::detail
