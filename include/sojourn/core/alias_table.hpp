#pragma once
#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

/// Draws an index in proportion to its weight, in constant time (Walker, 1977; Vose, 1991).
class AliasTable {
 public:
  /// One of n equally likely cells. It gives its own index with chance `keep`, and else `alias`.
  struct Cell {
    double keep = 1;
    Index alias = 0;
  };

  /// The weights need not sum to 1. An index of weight 0 is never drawn.
  explicit AliasTable(std::span<const double> weights) : cells_(weights.size()) {
    double total = 0;
    for (const double weight : weights) {
      require(weight >= 0, "a weight to draw from is ", weight, "; it must be 0 or more");
      total += weight;
    }
    require(total > 0 && std::isfinite(total), "the weights to draw from sum to ", total);

    // The heaviest cell gives last, so that what rounding leaves over stays with it.
    const Index heaviest = std::ranges::max_element(weights) - weights.begin();
    std::vector<Index> light, heavy{heaviest};
    for (Index i = 0; i < size(); ++i) {
      cell(i) = {weights[to_size(i)] / total * static_cast<double>(size()), i};
      if (i != heaviest) (cell(i).keep < 1 ? light : heavy).push_back(i);
    }
    while (!light.empty()) {
      const Index giver = heavy.back();
      Cell& filled = cell(light.back());
      light.pop_back();
      filled.alias = giver;
      cell(giver).keep = (cell(giver).keep + filled.keep) - 1;
      if (cell(giver).keep < 1 && giver != heaviest) {
        heavy.pop_back();
        light.push_back(giver);
      }
    }
    for (const Index full : heavy) cell(full).keep = 1;
  }

  [[nodiscard]] Index operator()(Random& random) const {
    const double position = random.uniform() * static_cast<double>(size());
    const auto index = static_cast<Index>(position);
    const Cell& drawn = cells_[to_size(index)];
    return position - static_cast<double>(index) < drawn.keep ? index : drawn.alias;
  }

  [[nodiscard]] Index size() const { return std::ssize(cells_); }
  [[nodiscard]] const std::vector<Cell>& cells() const { return cells_; }

 private:
  Cell& cell(Index index) { return cells_[to_size(index)]; }

  std::vector<Cell> cells_;
};

}  // namespace sojourn
