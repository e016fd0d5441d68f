#pragma once
#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/arithmetic.hpp>
#include <sojourn/dbn/detail/ordering.hpp>

namespace sojourn::dbn::detail {

/// The step between the states of `variable` in a table laid out as `scope`, the last variable
/// varying fastest; 0 if the table does not depend on it.
[[nodiscard]] inline std::size_t stride_of(std::size_t variable, const Scope& scope,
                                           const std::vector<std::size_t>& sizes) {
  std::size_t stride = 1;
  for (auto it = scope.rbegin(); it != scope.rend(); stride *= sizes[*it++])
    if (*it == variable) return stride;
  return 0;
}

/// result = large x small, summed over the variables that the result lacks.
///
/// It is three nested loops. The innermost is a run over the last variables of `large` and of the
/// result, on which `small` does not depend: vector arithmetic. The other two read their offsets
/// from lists, each about as long as the square root of their product.
class Contraction {
 public:
  struct Offsets {
    std::uint32_t result = 0, large = 0, small = 0;
  };

  Contraction(const Scope& result, const Scope& large, const Scope& small,
              const std::vector<std::size_t>& sizes) {
    std::size_t in_run = 0;
    for (auto r = result.rbegin(), l = large.rbegin();
         r != result.rend() && l != large.rend() && *r == *l && !std::ranges::contains(small, *l);
         ++r, ++l, ++in_run)
      run_ *= sizes[*l];
    if (run_ < 4) std::tie(run_, in_run) = std::pair(1, 0);

    // Summed variables loop outermost, so that no addition waits for the one before it.
    Scope looped;
    for (const std::size_t variable : large)
      if (!std::ranges::contains(result, variable)) looped.push_back(variable);
    looped.insert(looped.end(), result.begin(), result.end() - to_index(in_run));
    std::size_t remaining = 1;
    for (const std::size_t variable : looped) remaining *= sizes[variable];
    for (; !looped.empty(); looped.pop_back()) {
      const std::size_t variable = looped.back();
      const bool is_inner = inner_.size() * inner_.size() < remaining || inner_.size() < 16;
      const auto stride = [&](const Scope& scope) {
        return static_cast<std::uint32_t>(stride_of(variable, scope, sizes));
      };
      repeat(is_inner ? inner_ : outer_, sizes[variable],
             {stride(result), stride(large), stride(small)});
    }
  }

  /// result[r] += large[l] small[s], for each triple of entries (r, l, s) that agree.
  template <Scalar S>
  void apply(S* result, const S* large, const S* small) const {
    if (run_ == 1)
      return for_each([=](std::size_t r, std::size_t l, std::size_t s) {
        result[r] = result[r] + large[l] * small[s];
      });
    for_each([=, run = run_](std::size_t r, std::size_t l, std::size_t s) {
      if (!is_zero(small[s])) add_scaled(result + r, large + l, small[s], run);
    });
  }

  /// The adjoint, for any f of the result: df/d large[l] += df/d result[r] small[s].
  template <Scalar S>
  void differentiate_large(const S* by_result, S* by_large, const S* small) const {
    if (run_ == 1)
      return for_each([=](std::size_t r, std::size_t l, std::size_t s) {
        by_large[l] = by_large[l] + by_result[r] * small[s];
      });
    for_each([=, run = run_](std::size_t r, std::size_t l, std::size_t s) {
      if (!is_zero(small[s])) add_scaled(by_large + l, by_result + r, small[s], run);
    });
  }

  /// Likewise df/d small[s] += df/d result[r] large[l].
  template <Scalar S>
  void differentiate_small(const S* by_result, const S* large, S* by_small) const {
    if (run_ == 1)
      return for_each([=](std::size_t r, std::size_t l, std::size_t s) {
        by_small[s] = by_small[s] + by_result[r] * large[l];
      });
    for_each([=, run = run_](std::size_t r, std::size_t l, std::size_t s) {
      by_small[s] = by_small[s] + dot(by_result + r, large + l, run);
    });
  }

  /// The entries of `large` and `small` that make the largest term in one entry of the result.
  template <Scalar S>
  [[nodiscard]] std::pair<std::size_t, std::size_t> largest_term(std::size_t entry, const S* large,
                                                                 const S* small) const {
    std::pair<std::size_t, std::size_t> found;
    S best{};
    for_each([&](std::size_t r, std::size_t l, std::size_t s) {
      const std::size_t along = entry - r;
      if (along >= run_ || !(best < large[l + along] * small[s])) return;
      best = large[l + along] * small[s];
      found = {l + along, s};
    });
    return found;
  }

 private:
  /// Wraps a loop over `count` states around the loops that `list` already stands for.
  static void repeat(std::vector<Offsets>& list, std::size_t count, Offsets stride) {
    const std::size_t length = list.size();
    list.resize(length * count);
    for (std::size_t i = length; i < list.size(); ++i) {
      const Offsets& last = list[i - length];
      list[i] = {last.result + stride.result, last.large + stride.large, last.small + stride.small};
    }
  }

  template <class Visit>
  [[gnu::always_inline]] void for_each(const Visit& visit) const {
    const Offsets* const begin = inner_.data();
    const Offsets* const end = begin + inner_.size();
    for (const Offsets outer : outer_)
      for (const Offsets* inner = begin; inner != end; ++inner)
        visit(std::size_t{outer.result} + inner->result, std::size_t{outer.large} + inner->large,
              std::size_t{outer.small} + inner->small);
  }

  std::size_t run_ = 1;
  std::vector<Offsets> outer_{1};
  std::vector<Offsets> inner_{1};
};

}  // namespace sojourn::dbn::detail
