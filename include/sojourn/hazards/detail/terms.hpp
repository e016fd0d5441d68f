#pragma once
#include <algorithm>
#include <concepts>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/hazards/model.hpp>

// Terms come and go while a hazard is fitted. Each keeps its coefficients.
namespace sojourn::detail {

/// The same move with only some of its terms.
template <std::predicate<const HazardTerm&> Keep>
[[nodiscard]] MoveHazard with_terms(const MoveHazard& move, const Keep& keep) {
  MoveHazard part = move;
  std::erase_if(part.terms, [&](const HazardTerm& term) { return !keep(term); });
  Index next = move.baseline_size();
  for (std::size_t k = 0; k < move.terms.size(); ++k) {
    if (!keep(move.terms[k])) continue;
    const Index size = move.size_of(move.terms[k]);
    part.coefficients.segment(next, size) = move.coefficients.segment(move.offset(k), size);
    next += size;
  }
  part.coefficients.conservativeResize(next);
  return part;
}

[[nodiscard]] inline bool is_in_use(const HazardTerm& term) { return term.prior_sd > 0; }

/// The term's coefficients begin at 0.
inline void add_term(MoveHazard& move, HazardTerm term) {
  constexpr auto drift = HazardTerm::Kind::drift;
  const auto place = term.kind == drift ? move.terms.end()
                                        : std::ranges::find(move.terms, drift, &HazardTerm::kind);
  const Vector<> old = move.coefficients;
  const Index before = move.offset(to_size(place - move.terms.begin())), size = move.size_of(term);
  move.coefficients.setZero(old.size() + size);
  move.coefficients.head(before) = old.head(before);
  move.coefficients.tail(old.size() - before) = old.tail(old.size() - before);
  move.terms.insert(place, std::move(term));
}

}  // namespace sojourn::detail
