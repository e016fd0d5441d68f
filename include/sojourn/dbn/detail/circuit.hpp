#pragma once
#include <algorithm>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/contraction.hpp>
#include <sojourn/dbn/detail/ordering.hpp>

namespace sojourn::dbn::detail {

/// Variable elimination on one slice, as a fixed tree of products of two factors at a time. Run
/// forwards it advances a belief. Its derivatives, found by running it backwards, give everything
/// else (Darwiche, 2003): by the weights, the marginals; by the tables, the expected counts; and by
/// the belief before, the likelihood of the future.
class Circuit {
 public:
  struct Value {
    Scope scope{};
    std::size_t size = 1;
    std::size_t offset = 0;  ///< In the worker's memory, which begins with the weights.
    bool varies = false;     ///< From slice to slice; products of tables alone do not.
  };

  struct Product {
    std::size_t result, large, small;  ///< Indices of values.
  };

  /// Values begin with the weights of each node, the table of each node, and then these two.
  [[nodiscard]] std::size_t one() const { return 2 * nodes_; }
  [[nodiscard]] std::size_t before() const { return 2 * nodes_ + 1; }
  [[nodiscard]] std::size_t after() const { return values.size() - 1; }
  [[nodiscard]] std::size_t table(std::size_t node) const { return nodes_ + node; }

  /// `interface` is the layout of the belief after the slice. Without one, the circuit picks the
  /// layout that suits the belief before it.
  Circuit(const SliceFactors& factors, const Ordering& ordering, std::optional<Scope> interface)
      : nodes_(factors.tables.size()), sizes_(factors.sizes), uses_(sizes_.size()) {
    rank_.assign(sizes_.size(), ordering.variables.size());
    for (std::size_t i = 0; i < ordering.variables.size(); ++i) rank_[ordering.variables[i]] = i;
    add_inputs(factors);
    eliminate(factors, ordering.variables.size());
    lay_out(std::move(interface));
    for (const Product& product : products)
      contractions.emplace_back(values[product.result].scope, values[product.large].scope,
                                values[product.small].scope, sizes_);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (i >= nodes_ && values[i].size >= 8) memory = (memory + 7) / 8 * 8;
      values[i].offset = std::exchange(memory, memory + values[i].size);
    }
  }

  std::vector<Value> values;
  std::vector<Product> products;
  std::vector<Contraction> contractions;  ///< One for each product.
  std::size_t memory = 0;

 private:
  std::size_t add_value(Scope scope, bool varies) {
    std::size_t size = 1;
    for (const std::size_t variable : scope) size *= sizes_[variable];
    values.push_back({.scope = std::move(scope), .size = size, .varies = varies});
    return values.size() - 1;
  }

  void add_inputs(const SliceFactors& factors) {
    for (std::size_t variable = nodes_; variable < 2 * nodes_; ++variable)
      add_value(sizes_[variable] > 1 ? Scope{variable} : Scope{}, true);
    for (const Scope& scope : factors.tables) add_value(scope, false);
    add_value({}, false);
    add_value(factors.before, true);
    for (const Value& value : values)
      for (const std::size_t variable : value.scope) ++uses_[variable];
    for (const std::size_t kept : factors.after) ++uses_[kept];
  }

  /// A variable is summed out in the product of the last two factors that have it.
  std::size_t multiply(std::size_t a, std::size_t b) {
    if (values[a].size < values[b].size) std::swap(a, b);
    Scope scope;
    for (const std::size_t variable : values[a].scope)
      if (!std::ranges::contains(values[b].scope, variable) || --uses_[variable] > 1)
        scope.push_back(variable);
    for (const std::size_t variable : values[b].scope)
      if (!std::ranges::contains(values[a].scope, variable)) scope.push_back(variable);
    const std::size_t result = add_value(std::move(scope), values[a].varies || values[b].varies);
    products.push_back({.result = result, .large = a, .small = b});
    return result;
  }

  /// Bucket elimination: a factor waits for its first variable's turn, or else for the end.
  void eliminate(const SliceFactors& factors, std::size_t turns) {
    std::vector<std::vector<std::size_t>> buckets(turns + 1);
    const auto place = [&](std::size_t value) {
      std::size_t turn = turns;
      for (const std::size_t variable : values[value].scope) turn = std::min(turn, rank_[variable]);
      buckets[turn].push_back(value);
    };
    place(before());
    for (std::size_t node = 0; node < factors.tables.size(); ++node) {
      place(node);
      place(multiply(table(node), one()));  // a copy, whose layout is free
    }
    for (std::size_t turn = 0; turn <= turns; ++turn) {
      std::vector<std::size_t>& bucket = buckets[turn];
      if (bucket.empty()) continue;
      std::ranges::sort(bucket, [&](std::size_t a, std::size_t b) {
        return std::tie(values[a].size, values[a].scope, a) <
               std::tie(values[b].size, values[b].scope, b);
      });
      std::size_t product = bucket.front();
      for (std::size_t i = 1; i < bucket.size(); ++i) product = multiply(product, bucket[i]);
      if (turn < turns) place(product);
    }
  }

  /// Orders each value's variables so that contractions have long runs. A result keeps the run of
  /// its large factor while that is long enough; the rest go last the later they are needed.
  void lay_out(std::optional<Scope> interface) {
    std::vector<const Product*> consumer(values.size());
    for (const Product& product : products)
      consumer[product.large] = consumer[product.small] = &product;
    const auto sort_by_need = [&](std::size_t value) {
      std::vector<std::pair<int, std::size_t>> needs;
      for (const std::size_t variable : values[value].scope)
        needs.emplace_back(products_until_needed(variable, value, consumer), variable);
      std::ranges::sort(needs);
      for (std::size_t i = 0; i < needs.size(); ++i) values[value].scope[i] = needs[i].second;
    };

    sort_by_need(before());
    for (const Product& product : products) {
      sort_by_need(product.result);
      if (!values[product.result].varies) continue;
      const Scope& large = values[product.large].scope;
      auto run = large.end();
      std::size_t length = 1;
      while (run != large.begin() && !std::ranges::contains(values[product.small].scope, run[-1]))
        length *= sizes_[*--run];
      if (length < 8) continue;
      Scope& scope = values[product.result].scope;
      std::erase_if(scope,
                    [&](std::size_t v) { return std::find(run, large.end(), v) != large.end(); });
      scope.insert(scope.end(), run, large.end());
    }
    if (!interface) {
      interface = values[before()].scope;
      for (std::size_t& variable : *interface) variable += nodes_;
    }
    values.back().scope = std::move(*interface);
  }

  [[nodiscard]] int products_until_needed(std::size_t variable, std::size_t value,
                                          const std::vector<const Product*>& consumer) const {
    constexpr int far = 24;
    for (int count = 0; count < far && consumer[value] != nullptr; ++count) {
      const Product& next = *consumer[value];
      if (std::ranges::contains(values[next.large == value ? next.small : next.large].scope,
                                variable))
        return count;
      value = next.result;
    }
    return far;
  }

  std::size_t nodes_;
  std::vector<std::size_t> sizes_;
  std::vector<std::size_t> rank_;  // each variable's turn
  std::vector<std::size_t> uses_;  // the factors that still have each variable, and 1 if it is kept
};

}  // namespace sojourn::dbn::detail
