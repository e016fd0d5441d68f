#pragma once
#include <algorithm>
#include <cstdint>
#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include <sojourn/dbn/engine.hpp>

namespace sojourn::dbn::detail {

/// Engines for networks that differ only in their numbers, as those of EM do. The search for the
/// joint states, or for an order of elimination, is made once.
class Recompiler {
 public:
  Recompiler(const Network& first, const EngineOptions& options)
      : first_(first, options), options_(options) {
    const auto* const route = std::get_if<SparseRoute>(&plan_of(first_));
    if (route == nullptr || !first.changes().empty()) return;
    for (const Index t : epoch_starts(first))
      for (std::size_t k = 0; k < route->stages[to_size(t)].size(); ++k) list_entries(*route, t, k);
  }

  [[nodiscard]] Engine operator()(const Network& network) const {
    if (network == first_.network()) return first_;
    if (first_.route() == Route::factored) return with_plan(first_, network, plan_of(first_));
    if (stages_.empty() || !keeps_zeros(network)) return Engine(network, options_);
    SparseRoute route = std::get<SparseRoute>(plan_of(first_));
    for (const StageEntries& entries : stages_) {
      auto& shared = route.stages[to_size(entries.t)][entries.k];
      auto stage = std::make_shared<SparseStage>(*shared);
      if (!fill(entries, network, stage->rows)) return Engine(network, options_);
      stage->columns = BlockColumns(stage->rows);
      shared = std::move(stage);
    }
    return with_plan(first_, network, std::move(route));
  }

 private:
  /// Stage k of slice t, which is 0 or 1.
  struct StageEntries {
    Index t;
    std::size_t k;
    NodeList nodes{};                      // those with a choice; the others give factors of 1
    std::vector<std::uint32_t> places{};   // of each arc, in the matrix
    std::vector<std::uint32_t> entries{};  // arc by arc, in the table of each of the nodes
  };

  void list_entries(const SparseRoute& route, Index t, std::size_t k) {
    constexpr std::size_t width = BlockRows::width;
    const Network& network = first_.network();
    const SparseStage& stage = *route.stages[to_size(t)][k];
    StageEntries listed{t, k, stage.nodes};
    std::erase_if(listed.nodes,
                  [&](std::size_t node) { return branching(network, slice_at(t), node) == 1; });
    const BlockRows& matrix = stage.rows;
    for (std::size_t row = 0; row < matrix.rows(); ++row)
      for (std::size_t i = matrix.starts[row] * width; i < matrix.starts[row + 1] * width; ++i) {
        if (matrix.chances[i] == 0) continue;
        const Key to = route.end_of(to_size(t), k, matrix.columns[i / width] + i % width);
        listed.places.push_back(static_cast<std::uint32_t>(i));
        for (const std::size_t node : listed.nodes)
          listed.entries.push_back(static_cast<std::uint32_t>(
              route.layout.entry(network.nodes(), network.table(slice_at(t), node), node,
                                 stage.sources[row].before, to)));
      }
    stages_.push_back(std::move(listed));
  }

  /// False if the chance of an arc may underflow, or is now 0; a new search copes with either.
  static bool fill(const StageEntries& stage, const Network& network, BlockRows& matrix) {
    std::vector<const double*> tables;
    for (const std::size_t node : stage.nodes)
      tables.push_back(network.table(slice_at(stage.t), node).probabilities.data());
    auto entry = stage.entries.begin();
    for (const std::size_t place : stage.places) {
      double chance = 1;
      for (const double* const table : tables) chance *= table[*entry++];
      if (chance < least_arc_chance) return false;
      matrix.chances[place] = chance;
    }
    return true;
  }

  [[nodiscard]] bool keeps_zeros(const Network& network) const {
    for (const Slice slice : both_slices)
      for (std::size_t node = 0; node < network.tables()[slice].size(); ++node)
        if (!std::ranges::equal(first_.network().table(slice, node).probabilities,
                                network.table(slice, node).probabilities,
                                [](double was, double now) { return was > 0 || now == 0; }))
          return false;
    return true;
  }

  Engine first_;
  EngineOptions options_;
  std::vector<StageEntries> stages_;
};

}  // namespace sojourn::dbn::detail
