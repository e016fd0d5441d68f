#pragma once
#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/belief.hpp>
#include <sojourn/dbn/detail/sparse_route.hpp>

namespace sojourn::dbn::detail {

/// Zeroes numbers that are 0 already but at the `listed` places, which are in order.
template <Scalar S>
void clear_listed(Numbers<S>& numbers, std::span<const std::uint32_t> listed) {
  if (!listed.empty()) std::fill(&numbers[listed.front()], &numbers[listed.back()] + 1, S());
}

/// Leaves a belief of `size` states with no mass.
template <Scalar S>
void clear(Belief<S>& belief, std::size_t size) {
  belief.mass.resize(size);
  clear_listed(belief.mass, belief.support);
  belief.support.clear();
}

/// Carries numbers through the stages of one epoch, forwards or backwards. Evidence is left
/// to the worker.
template <Scalar S>
class SparseProducts {
  static constexpr std::size_t width = BlockRows::width;

 public:
  SparseProducts(const SparseRoute& route, std::size_t epoch)
      : stages_(route.stages[epoch]), size_(route.size()), between_(stages_.size()) {}

  /// after = before x all the stages.
  void forward(const Belief<S>& before, Belief<S>& after) {
    clear(after, size_);
    if (before.support.empty()) return;
    reach_last_stage(before, true);
    const Belief<S>& from = source(stages_.size() - 1, before);
    const Range range = reached(*stages_.back(), from);
    if (is_dense(*stages_.back(), from, range))
      multiply_by_columns(*stages_.back(), from, range, after);
    else
      stages_.back()->rows.premultiply(from.mass.data(), from.support, after.mass.data());
    find_support(after, range);
  }

  /// earlier = all the stages x `arrival`, in the states of `before`. With `counts`, also adds up
  /// the expected use of each arc i -> j of a stage M, which is forward(i) M(i, j) backward(j).
  void backward(const Belief<S>& before, const Numbers<S>& arrival, Numbers<S>* earlier,
                bool counts) {
    reach_last_stage(before, counts);
    const S* ahead = arrival.data();
    for (std::size_t k = stages_.size(); k-- > 0;) {
      const BlockRows& matrix = stages_[k]->rows;
      const Belief<S>& from = source(k, before);
      if (counts) add_flows(matrix, from, ahead, between_[k].flows);
      if (k > 0) {
        between_[k].future.resize(from.mass.size());
        matrix.postmultiply(ahead, from.support, between_[k].future.data());
        ahead = between_[k].future.data();
      } else if (earlier != nullptr) {
        set_zeros(*earlier, from.mass.size());
        matrix.postmultiply(ahead, from.support, earlier->data());
      }
    }
    for (std::size_t k = 1; k < stages_.size(); ++k)
      clear_listed(between_[k].future, between_[k].belief.support);
  }

  /// The state of `before` from which the likeliest way leads to `state`.
  [[nodiscard]] std::size_t trace(const Belief<S>& before, std::size_t state) const {
    return likeliest_way(before, stages_.size() - 1, state).second;
  }

  /// Calls visit(stage, source, end, expected count) for each arc that `backward` found in use.
  template <class Visit>
  void for_each_count(const Visit& visit) const {
    for (std::size_t k = 0; k < stages_.size(); ++k) {
      const BlockRows& matrix = stages_[k]->rows;
      const Numbers<S>& flows = between_[k].flows;
      for (std::size_t row = 0; row < matrix.rows() && !flows.empty(); ++row)
        for (std::size_t i = matrix.starts[row] * width; i < matrix.starts[row + 1] * width; ++i)
          if (matrix.chances[i] > 0 && !is_zero(flows[i]))
            visit(k, row, matrix.columns[i / width] + i % width,
                  to_double(flows[i] * S(matrix.chances[i])));
    }
  }

 private:
  struct Range {
    std::size_t begin, end;
  };

  /// At the sources of a stage.
  struct Between {
    Belief<S> belief{.mass = {}, .support = {}};
    Numbers<S> future{};  // all 0 between calls
    Numbers<S> flows{};   // each arc's expected count, over its chance
  };

  [[nodiscard]] const Belief<S>& source(std::size_t k, const Belief<S>& before) const {
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): no caller passes a temporary
    return k == 0 ? before : between_[k].belief;
  }

  /// The chance of the likeliest way to an end of stage k, and the state that it starts from.
  [[nodiscard]] std::pair<S, std::size_t> likeliest_way(const Belief<S>& before, std::size_t k,
                                                        std::size_t end) const {
    const BlockColumns& matrix = stages_[k]->columns;
    std::pair<S, std::size_t> best;
    for (std::size_t b = matrix.starts[end / width]; b < matrix.starts[end / width + 1]; ++b) {
      const double chance = matrix.chances[b * width + end % width];
      if (chance == 0) continue;
      const std::size_t row = matrix.rows[b];
      const auto way =
          k == 0 ? std::pair(before.mass[row], row) : likeliest_way(before, k - 1, row);
      if (const S term = way.first * S(chance); best.first < term) best = {term, way.second};
    }
    return best;
  }

  /// The columns, in whole blocks, outside which a product has no mass.
  static Range reached(const SparseStage& stage, const Belief<S>& from) {
    if (from.support.empty()) return {0, 0};
    return {stage.rows.lowest[from.support.front()],
            stage.rows.highest[from.support.back()] + width};
  }

  /// Whether most of the blocks in those columns have mass behind them.
  static bool is_dense(const SparseStage& stage, const Belief<S>& from, Range range) {
    if (!std::same_as<S, double> || from.support.empty()) return false;
    const std::size_t first = from.support.front(), last = from.support.back();
    const std::size_t needed = (stage.rows.starts[last + 1] - stage.rows.starts[first]) *
                               from.support.size() / (last + 1 - first);
    return stage.columns.blocks(range.begin, range.end) < 2 * needed;
  }

  static void multiply_by_columns(const SparseStage& stage, const Belief<S>& from, Range range,
                                  Belief<S>& to) {
    if constexpr (std::same_as<S, double>)
      stage.columns.multiply(from.mass.data(), range.begin, range.end, to.mass.data());
  }

  /// Finds the support before each stage; and the mass there, at least if `with_mass`. After a
  /// dense product the support is a whole range, which seldom changes from slice to slice.
  void reach_last_stage(const Belief<S>& before, bool with_mass) {
    bool only_ranges = false;  // once a product is skipped, the later ones have no mass to go by
    for (std::size_t k = 0; k + 1 < stages_.size(); ++k) {
      const SparseStage& stage = *stages_[k];
      const Belief<S>& from = source(k, before);
      Belief<S>& to = between_[k + 1].belief;
      Range range = reached(stage, from);
      const bool dense = only_ranges || is_dense(stage, from, range);
      only_ranges = dense && !with_mass;
      if (!dense || to.support.empty() || to.support.front() < range.begin ||
          to.support.back() >= range.end)
        clear(to, stage.rows.padded_columns());
      if (!dense) {
        stage.rows.premultiply(from.mass.data(), from.support, to.mass.data());
        find_support(to, range);
        continue;
      }
      range.end = std::min(range.end, stages_[k + 1]->sources.size());
      if (with_mass) {
        multiply_by_columns(stage, from, range, to);
        while (range.begin < range.end && is_zero(to.mass[range.begin])) ++range.begin;
        while (range.begin < range.end && is_zero(to.mass[range.end - 1])) --range.end;
      }
      cover(to.support, range);
    }
  }

  static void cover(std::vector<std::uint32_t>& support, Range range) {
    if (support.size() == range.end - range.begin && !support.empty() &&
        support.front() == range.begin && support.back() + 1 == range.end)
      return;
    support.resize(range.end - range.begin);
    std::ranges::iota(support, static_cast<std::uint32_t>(range.begin));
  }

  static void find_support(Belief<S>& belief, Range range) {
    belief.support.resize(range.end - range.begin);
    belief.support.resize(
        list_with_mass(belief.mass.data(), range.begin, range.end, belief.support.data()));
  }

  static void add_flows(const BlockRows& matrix, const Belief<S>& from, const S* ahead,
                        Numbers<S>& flows) {
    flows.resize(matrix.chances.size());
    for (const std::size_t row : from.support)
      for (std::size_t b = matrix.starts[row], end = matrix.starts[row + 1]; b < end; ++b)
        add_scaled<width>(&flows[b * width], ahead + matrix.columns[b], from.mass[row]);
  }

  const SparseStages& stages_;
  std::size_t size_;
  std::vector<Between> between_;
};

}  // namespace sojourn::dbn::detail
