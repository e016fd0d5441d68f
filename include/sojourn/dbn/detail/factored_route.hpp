#pragma once
#include <algorithm>
#include <optional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/belief.hpp>
#include <sojourn/dbn/detail/circuit.hpp>
#include <sojourn/dbn/detail/weights.hpp>

namespace sojourn::dbn::detail {

/// The route that carries a full table over the interface, and takes a slice one factor at a time.
struct FactoredRoute {
  FactoredRoute(const Network& network, const BySlice<Ordering>& orderings) {
    Scope interface;
    if (network.is_dynamic()) {
      circuits.later.emplace(SliceFactors(network, Slice::later), orderings.later, std::nullopt);
      interface = circuits.later->values.back().scope;
    }
    circuits.first.emplace(SliceFactors(network, Slice::first), orderings.first, interface);
  }

  [[nodiscard]] std::size_t size() const { return circuits.first->values.back().size; }

  /// The numbers that a worker holds.
  [[nodiscard]] double entries() const {
    return static_cast<double>(circuits.first->memory +
                               (circuits.later ? circuits.later->memory : 0));
  }

  BySlice<std::optional<Circuit>> circuits;
};

/// The numbers of one circuit.
template <Scalar S>
class Evaluation {
 public:
  Evaluation(const Circuit& circuit, const Network& network, Slice slice)
      : circuit_(circuit),
        network_(network),
        tables_(network.tables()[slice]),
        values_(circuit.memory) {
    *at(values_, circuit.one()) = S(1.0);
    load_tables(slice == Slice::first ? 0 : 1);
  }

  void forward(const Weights& weights, const Numbers<S>& before) {
    if (!network_.changes().empty() &&
        epoch_of(network_, weights.time()) != epoch_of(network_, loaded_))
      load_tables(weights.time());
    convert(weights.values(), values_.data());
    std::copy(before.begin(), before.end(), at(values_, circuit_.before()));
    multiply(true);
  }

  [[nodiscard]] std::span<const S> after() { return all(values_, circuit_.after()); }

  /// The gradient of f = sum over x of after(x) future(x) / scale, which is linear in each input:
  ///   P(node = k | evidence) = weight(k) df/d weight(k);
  ///   the future of the slice before = df/d before;
  ///   the expected count of an entry p of a table = p df/dp.
  void backward(const Numbers<S>& future, S scale, const Wanted<S>& wanted) {
    gradient_.resize(values_.size());
    const std::span<S> seed = all(gradient_, circuit_.after());
    const S inverse = S(1.0) / scale;
    for (std::size_t i = 0; i < seed.size(); ++i)
      seed[i] = future.empty() ? inverse : future[i] * inverse;
    differentiate(true, wanted.counts);
    has_uses_ = has_uses_ || wanted.counts;

    for (std::size_t i = 0; i < wanted.marginals.size(); ++i)
      wanted.marginals[i] = values_[i] * gradient_[i];
    if (wanted.earlier_future == nullptr) return;
    const std::span<S> gradient = all(gradient_, circuit_.before());
    const S* const before = at(values_, circuit_.before());
    wanted.earlier_future->resize(gradient.size());
    for (std::size_t i = 0; i < gradient.size(); ++i)
      (*wanted.earlier_future)[i] = is_zero(before[i]) ? S() : gradient[i];
  }

  void add_counts(std::vector<std::vector<double>>& counts) {
    count_uses();
    for (std::size_t node = 0; node < counts_.size(); ++node)
      as_array(counts[node]) += as_array(counts_[node]);
  }

  std::size_t trace(std::size_t state, std::span<std::size_t> states) {
    std::vector<std::size_t> chosen(circuit_.values.size());
    chosen.back() = state;
    for (std::size_t i = circuit_.products.size(); i-- > 0;) {
      const auto [result, large, small] = circuit_.products[i];
      if (!circuit_.values[result].varies) continue;
      std::tie(chosen[large], chosen[small]) = circuit_.contractions[i].largest_term(
          chosen[result], at(values_, large), at(values_, small));
    }
    std::copy_n(chosen.begin(), states.size(), states.begin());
    return chosen[circuit_.before()];
  }

 private:
  void load_tables(Index t) {
    if constexpr (adds_up<S>) count_uses();
    loaded_ = t;
    for (std::size_t node = 0; node < tables_.size(); ++node) {
      const Table& table = tables_[node];
      convert({&table.probabilities[table.start(t)], table.period_size()},
              at(values_, circuit_.table(node)));
    }
    multiply(false);
  }

  /// The gradient by the constant values has added up over the slices since the tables were loaded,
  /// so one pass serves them all.
  void count_uses() {
    if (!std::exchange(has_uses_, false)) return;
    differentiate(false, true);
    counts_.resize(tables_.size());
    for (std::size_t node = 0; node < tables_.size(); ++node) {
      const S* const table = at(values_, circuit_.table(node));
      const S* const gradient = at(gradient_, circuit_.table(node));
      counts_[node].resize(tables_[node].probabilities.size());
      double* const counts = &counts_[node][tables_[node].start(loaded_)];
      for (std::size_t i = 0, size = tables_[node].period_size(); i < size; ++i)
        if (!is_zero(table[i])) counts[i] += to_double(table[i] * gradient[i]);
    }
    set_zeros(gradient_, values_.size());
  }

  static void convert(std::span<const double> from, S* to) {
    for (const double value : from) *to++ = S(value);
  }
  S* at(Numbers<S>& memory, std::size_t value) const {
    return memory.data() + circuit_.values[value].offset;
  }
  std::span<S> all(Numbers<S>& memory, std::size_t value) const {
    return {at(memory, value), circuit_.values[value].size};
  }
  S* cleared(Numbers<S>& memory, std::size_t value) const {
    std::fill_n(at(memory, value), circuit_.values[value].size, S());
    return at(memory, value);
  }

  /// Computes the products that vary, or those that do not.
  void multiply(bool varying) {
    for (std::size_t i = 0; i < circuit_.products.size(); ++i) {
      const auto [result, large, small] = circuit_.products[i];
      if (circuit_.values[result].varies != varying) continue;
      circuit_.contractions[i].apply(cleared(values_, result), at(values_, large),
                                     at(values_, small));
    }
  }

  void differentiate(bool varying, bool by_constants) {
    const auto gradient = [&](std::size_t value) -> S* {
      if (circuit_.values[value].varies) return cleared(gradient_, value);
      return by_constants ? at(gradient_, value) : nullptr;
    };
    for (std::size_t i = circuit_.products.size(); i-- > 0;) {
      const auto [result, large, small] = circuit_.products[i];
      if (circuit_.values[result].varies != varying) continue;
      const Contraction& contraction = circuit_.contractions[i];
      if (S* const by_large = gradient(large))
        contraction.differentiate_large(at(gradient_, result), by_large, at(values_, small));
      if (S* const by_small = gradient(small))
        contraction.differentiate_small(at(gradient_, result), at(values_, large), by_small);
    }
  }

  const Circuit& circuit_;
  const Network& network_;
  const std::vector<Table>& tables_;
  Numbers<S> values_;
  Numbers<S> gradient_;
  Index loaded_ = 0;       // a slice whose tables are among the values
  bool has_uses_ = false;  // of those tables, which are not yet counted
  std::vector<std::vector<double>> counts_;
};

template <Scalar S>
class FactoredWorker {
 public:
  FactoredWorker(const Network& network, const FactoredRoute& route) {
    for (const Slice slice : both_slices)
      if (route.circuits[slice]) slices_[slice].emplace(*route.circuits[slice], network, slice);
  }

  void advance(const Weights& weights, const Belief<S>& before, Belief<S>& after) {
    revisit(weights, before);
    const std::span<const S> mass = slices_[weights.slice()]->after();
    after.mass.assign_range(mass);
    after.scale = normalise(after.mass.data(), mass.size());
  }

  void revisit(const Weights& weights, const Belief<S>& before) {
    slices_[weights.slice()]->forward(weights, before.mass);
  }

  void look_back(const Weights& weights, const Belief<S>& /*before*/, const Belief<S>& after,
                 const Numbers<S>& future, const Wanted<S>& wanted) {
    slices_[weights.slice()]->backward(future, after.scale, wanted);
  }

  std::size_t trace(const Weights& weights, const Belief<S>& /*before*/, std::size_t state,
                    std::span<std::size_t> states) {
    return slices_[weights.slice()]->trace(state, states);
  }

  void add_counts(Counts& counts) {
    for (const Slice slice : both_slices)
      if (slices_[slice]) slices_[slice]->add_counts(counts[slice]);
  }

 private:
  BySlice<std::optional<Evaluation<S>>> slices_;
};

}  // namespace sojourn::dbn::detail
