#pragma once
#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/sorting.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/hazards/detail/episodes.hpp>
#include <sojourn/hazards/model.hpp>

namespace sojourn::detail {

[[nodiscard]] inline Array<> sorted(std::span<const double> values) {
  struct Item {
    double value;
  };
  std::vector<Item> items(values.size());
  std::ranges::transform(values, items.begin(), [](double value) { return Item{value}; });
  Array<> rising(std::ssize(values));
  std::ranges::transform(sorted_by<&Item::value>(std::move(items)), rising.begin(), &Item::value);
  return rising;
}

/// What one move is fitted to. The exposure and the rows must outlive it.
struct MoveData {
  const Exposure* exposure;
  const Matrix<>* rows;  ///< The standardised regressors of each record.
  Index to;

  [[nodiscard]] std::span<const Episode> episodes() const { return exposure->episodes; }
  [[nodiscard]] Index size() const { return std::ssize(episodes()); }

  /// value(episode) for each.
  template <std::invocable<const Episode&> Value>
  [[nodiscard]] Array<> column(const Value& value) const {
    Array<> values(size());
    std::ranges::transform(episodes(), values.begin(), value);
    return values;
  }

  [[nodiscard]] Array<> is_event() const {
    return column([&](const Episode& episode) { return episode.to == to ? 1.0 : 0.0; });
  }

  /// The entries of `values` whose episodes end in this move, sorted.
  [[nodiscard]] Array<> at_events(const Array<>& values) const {
    std::vector<double> kept;
    for (Index i = 0; const Episode& episode : episodes()) {
      if (episode.to == to) kept.push_back(values[i]);
      ++i;
    }
    return sorted(kept);
  }

  [[nodiscard]] Array<> weights() const {
    return column([](const Episode& episode) { return episode.weight; }) *
           exposure->weight_scale([&](Index exit) { return exit == to; });
  }

  [[nodiscard]] Array<> regressor(const MoveHazard& move, Index k) const {
    if (k == HazardTerm::entry)
      return column(
          [&](const Episode& episode) { return move.entry.standardised(episode.entered); });
    return column([&](const Episode& episode) { return (*rows)(episode.record, k); });
  }

  /// Regressor k, as it multiplies another's term.
  [[nodiscard]] Array<> multiplier(const MoveHazard& move, Index k) const {
    return regressor(move, k)
        .max(-HazardTerm::greatest_multiplier)
        .min(HazardTerm::greatest_multiplier);
  }
};

/// The columns [1 | X | Z] of a move's episodes. X holds the linear terms and the bends, in the
/// order of their coefficients, and Z the regressor of each drift.
struct Design {
  Design(const MoveHazard& move, const MoveData& data) {
    for (const HazardTerm& term : move.terms) {
      if (term.kind == HazardTerm::Kind::drift)
        ++drifting;
      else
        fixed += move.size_of(term);
    }
    columns.resize(data.size(), 1 + fixed + drifting);
    columns.col(0).setOnes();
    for (Index next = 1; const HazardTerm& term : move.terms) {
      const Array<> z = data.regressor(move, term.regressor);
      const bool bends = term.kind == HazardTerm::Kind::bend;
      auto own = columns.middleCols(next, bends ? term.bend.size() : 1);
      own = bends ? term.bend.at(z) : Matrix<>(z);
      for (const Index k : term.by) own.array().colwise() *= data.multiplier(move, k);
      next += own.cols();
    }
  }

  Index fixed = 0, drifting = 0;  ///< The numbers of columns in X and in Z.
  Matrix<> columns;
};

}  // namespace sojourn::detail
