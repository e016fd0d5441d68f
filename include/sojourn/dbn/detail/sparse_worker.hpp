#pragma once
#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/sparse_products.hpp>
#include <sojourn/dbn/detail/weights.hpp>

namespace sojourn::dbn::detail {

/// Works on the sparse route. States without mass cost next to nothing, so the more that is known
/// of a patient, the less there is to do.
template <Scalar S>
class SparseWorker {
 public:
  SparseWorker(const Network& network, const SparseRoute& route)
      : network_(network), nodes_(network.nodes()), route_(route) {
    products_.reserve(route.stages.size());
    for (std::size_t epoch = 0; epoch < route.stages.size(); ++epoch)
      products_.emplace_back(route, epoch);
  }

  void advance(const Weights& weights, const Belief<S>& before, Belief<S>& after) {
    products(weights).forward(before, after);
    S* const mass = after.mass.data();
    if (weights.any() || !adds_up<S>) {
      weigh(weights, after.support, mass);
      std::erase_if(after.support, [&](std::size_t state) { return is_zero(mass[state]); });
    }
    after.scale = normalise_support(after);
  }

  /// The belief had the masks on one slice been among its weights. It cannot be had without
  /// crossing the slice again if one is on a sensor, and then this returns false.
  bool narrow(const Masks& masks, bool previous, const Belief<S>& whole, Belief<S>& part) const {
    clear(part, route_.size());
    part.support = whole.support;
    for (const Mask& mask : masks) {
      if (mask.on.previous != previous) continue;
      if (!route_.layout.holds(mask.on.node)) return false;
      std::erase_if(part.support, [&](std::size_t state) {
        return mask.allowed[route_.layout.state(route_.keys[state], mask.on.node)] == 0;
      });
    }

    for (const std::size_t state : part.support) part.mass[state] = whole.mass[state];
    part.scale = whole.scale * normalise_support(part);
    return true;
  }

  void revisit(const Weights& /*weights*/, const Belief<S>& /*before*/) {}

  void look_back(const Weights& weights, const Belief<S>& before, const Belief<S>& after,
                 const Numbers<S>& future, const Wanted<S>& wanted) {
    const States states = after.support;
    if (!wanted.marginals.empty() || wanted.counts)
      read_nodes(weights, states, after, future, wanted);
    if (wanted.earlier_future == nullptr && !wanted.counts) return;

    arrival_.resize(route_.size());
    const S inverse = S(1.0) / after.scale;
    for (const std::size_t state : states)
      arrival_[state] = future.empty() ? inverse : future[state] * inverse;
    weigh(weights, states, arrival_.data());
    products(weights).backward(before, arrival_, wanted.earlier_future, wanted.counts);
    clear_listed(arrival_, states);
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
    return products(weights).trace(before, state);
  }

  /// Each arc's expected count goes to the entry of each table that it is made of.
  void add_counts(Counts& counts) {
    if (sensor_counts_.first.empty()) return;
    for (const Index t : epoch_starts(network_))
      products_[epoch_of(network_, t)].for_each_count(
          [&](std::size_t stage, std::size_t from, std::size_t to, double count) {
            count_arc(t, stage, from, to, count, counts[slice_at(t)]);
          });
    for (const Slice slice : both_slices)
      for (std::size_t node = 0; node < counts[slice].size(); ++node)
        as_array(counts[slice][node]) += as_array(sensor_counts_[slice][node]);
  }

 private:
  using States = std::span<const std::uint32_t>;

  struct Sensor {
    const double* table;
    std::size_t start;  ///< Of the slice's period, where `table` points.
    std::span<const double> weights;

    [[nodiscard]] S term(std::size_t row, std::size_t state) const {
      return S(table[row * weights.size() + state]) * S(weights[state]);
    }
  };

  [[nodiscard]] Sensor sensor_of(const Weights& weights, std::size_t node) const {
    const Table& table = network_.table(weights.slice(), node);
    const std::size_t start = table.start(weights.time());
    return {&table.probabilities[start], start, weights.of(node)};
  }

  SparseProducts<S>& products(const Weights& weights) {
    return products_[epoch_of(network_, weights.time())];
  }

  /// Returns the sum that it divides by.
  static S normalise_support(Belief<S>& belief) {
    if (belief.support.empty()) return S();
    const std::size_t begin = std::size_t{belief.support.front()} / 8 * 8;
    return normalise(&belief.mass[begin], belief.support.back() + 1 - begin);
  }

  /// Leaves in `likelihood_` that of a sensor's evidence in each setting of its group.
  void find_likelihood(const Sensor& sensor, const NodeGroup::Member& member) {
    set_zeros(likelihood_, member.values.size());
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
    std::ranges::fill(wanted.marginals, S());
    if (wanted.counts && sensor_counts_.first.empty()) sensor_counts_ = zero_counts(network_);
    for (const NodeGroup& group : route_.groups[weights.slice()]) {
      add_up(group, states, after.mass, future);
      for (const NodeGroup::Member& member : group.members)
        if (!route_.layout.holds(member.node)) read_sensor(weights, member, wanted);
      if (wanted.marginals.empty()) continue;
      const std::size_t held = group.places.size() / group.size;
      S* const sums = wanted.marginals.data();
      for (std::size_t setting = 0; setting < group.size; ++setting) {
        const S chance = by_setting_[setting];
        if (is_zero(chance)) continue;
        for (const std::size_t place : std::span(group.places).subspan(setting * held, held))
          sums[place] = sums[place] + chance;
      }
    }
  }

  /// Leaves in `by_setting_` the chance of each setting of a group.
  void add_up(const NodeGroup& group, States states, const Numbers<S>& mass,
              const Numbers<S>& future) {
    set_zeros(by_setting_, group.size);
    S* const sums = by_setting_.data();
    const std::uint32_t* const settings = group.settings.data();
    if (future.empty() && !group.runs.empty() && states.size() >= 8 &&
        2 * states.size() > states.back() - states.front()) {
      for (std::size_t i = settings[states.front()]; i <= settings[states.back()]; ++i)
        sums[i] = sum_of(&mass[group.runs[i]], group.runs[i + 1] - group.runs[i]);
      return;
    }
    // Neighbouring states add to the same sum, and would wait for each other: take four far apart.
    const auto add_all = [&](const auto& chance) {
      const auto add = [&](std::size_t i) { sums[settings[i]] = sums[settings[i]] + chance(i); };
      const std::size_t part = states.size() / 4;
      for (std::size_t i = 0; i < part; ++i) {
        add(states[i]);
        add(states[i + part]);
        add(states[i + 2 * part]);
        add(states[i + 3 * part]);
      }
      for (const std::size_t state : states.subspan(4 * part)) add(state);
    };
    if (future.empty())
      add_all([&](std::size_t i) { return mass[i]; });
    else
      add_all([&](std::size_t i) { return mass[i] * future[i]; });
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
                        [sensor.start + member.values[i] * sensor.weights.size() + k] +=
              to_double(chance);
      }
      if (!wanted.marginals.empty()) wanted.marginals[nodes_.offset(member.node) + k] = total;
    }
  }

  void count_arc(Index t, std::size_t stage, std::size_t from, std::size_t to, double count,
                 std::vector<std::vector<double>>& counts) const {
    const std::size_t epoch = epoch_of(network_, t);
    const SparseStages& stages = route_.stages[epoch];
    const Key before = stages[stage]->sources[from].before;
    const Key key = route_.end_of(epoch, stage, to);
    for (const std::size_t node : stages[stage]->nodes) {
      const Table& table = network_.table(slice_at(t), node);
      counts[node][table.start(t) + route_.layout.entry(nodes_, table, node, before, key)] += count;
    }
  }

  const Network& network_;
  const Nodes& nodes_;
  const SparseRoute& route_;
  std::vector<SparseProducts<S>> products_;  // for each epoch

  Numbers<S> arrival_;  // the future times the weights, over the slice's scale; all 0 between calls
  Numbers<S> by_setting_;
  Numbers<S> likelihood_;
  Counts sensor_counts_;
};

}  // namespace sojourn::dbn::detail
