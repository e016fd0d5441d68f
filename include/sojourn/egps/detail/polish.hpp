#pragma once
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/best_face.hpp>
#include <sojourn/egps/detail/sharpen.hpp>

namespace sojourn::egps::detail {

using Searched = std::vector<RowSet>;

/// Whether a search among one set of rows would find what it did among the other.
[[nodiscard]] inline bool are_alike(const RowSet& a, const RowSet& b) {
  return SearchConstants::rows_per_novelty * a.differences(b) <=
         std::max<Index>(0, a.size() - SearchConstants::few_rows);
}

/// Improves drafts, face by face, among the rows that some neighbours leave free.
class Polisher {
 public:
  Polisher(const Training& training, const Drafts& neighbours, const Goal& goal)
      : Polisher(training, neighbours, goal, training.all()) {}
  Polisher(const Training& training, const Drafts& neighbours, const Goal& goal, const RowSet& rows)
      : training_(training),
        neighbours_(neighbours),
        goal_(goal),
        free_(training.free_rows(neighbours) & rows) {
    if (!training.signature()) return;
    const Face low{.normal = training.signature()->normal, .cost = Costs::threshold};
    known_.push_back(low);
    if (goal.type() == Status::positive) known_.back().normal = reversed(low).normal;
  }

  [[nodiscard]] double score(const Draft& draft) const {
    return training_.score(draft, free_, goal_);
  }

  /// Refits or drops each face in turn, then adds the best further one, until a pass gains nothing.
  /// The first cut of a wedge runs across it, and only refitting finds its true faces.
  void polish(Draft& draft) const {
    Searched searched;
    polish(draft, searched);
  }

  /// Turns the faces to fit the rows near them, and polishes again while that gains. Returns
  /// whether it did.
  bool sharpen(Draft& draft) const {
    if (!training_.options().sharpen || training_.options().cuts == Cuts::axis) return false;
    const double at_first = score(draft);
    Searched searched;
    std::vector<Side> settled;  // each face that was turned, with the rows that it was turned among
    for (int pass = 0; pass < SearchConstants::sharpening_passes && score(draft) > -infinity;
         ++pass) {
      const double before = score(draft);
      for (std::size_t k = 0; k < draft.sides.size(); ++k) {
        if (draft.sides[k].held) continue;
        const Draft rest = draft.without(k);
        const RowSet rows = rest.among(free_);
        const auto is_this = [&](const Side& side) {
          return side.face.normal == draft.sides[k].face.normal && are_alike(rows, side.inside);
        };
        if (std::ranges::any_of(settled, is_this)) continue;
        if (auto side = sharpened(training_, rows, goal_, draft.sides[k],
                                  score(draft) + rest.cost() + SearchConstants::least_gain)) {
          draft.sides[k] = std::move(*side);
          settled.push_back({.face = draft.sides[k].face, .inside = rows});
        }
      }
      if (!(score(draft) > before)) break;
      polish(draft, searched);
    }
    return score(draft) > at_first;
  }

  /// Parts the draft from each neighbour that it overlaps by one of that neighbour's faces,
  /// reversed. Returns whether there was any.
  bool hold_off(Draft& draft) const {
    bool changed = false;
    for (const Draft& neighbour : neighbours_) {
      if (!meet(draft, neighbour)) continue;
      // Purity may have to be won back afterwards, so it does not decide between the faces.
      const Goal lenient = goal_.at_any_purity();
      std::optional<Draft> best;
      std::pair<double, double> best_score;
      for (const Side& side : neighbour.sides) {
        Draft parted = draft.with(other_side(training_, side));
        const std::pair parted_score(score(parted), training_.score(parted, free_, lenient));
        if (best && parted_score <= best_score) continue;
        best = std::move(parted);
        best_score = parted_score;
      }
      if (!best) continue;
      draft = std::move(*best);
      changed = true;
    }
    return changed;
  }

  /// Holds off the neighbours and polishes again, until the draft overlaps none.
  void separate(Draft& draft) const {
    for (std::size_t round = 0; round <= neighbours_.size() && hold_off(draft); ++round)
      polish(draft);
  }

 private:
  void polish(Draft& draft, Searched& searched) const {
    for (int pass = 0; pass < SearchConstants::polishing_passes; ++pass) {
      const double before = score(draft);
      for (std::size_t k = 0; k < draft.sides.size();)
        if (draft.sides[k].held || refit(draft, k, searched)) ++k;
      if (std::ranges::count(draft.sides, false, &Side::held) < training_.options().most_faces)
        if (auto side = search(draft, score(draft), known_, searched))
          draft.sides.push_back(std::move(*side));
      if (!(score(draft) > before)) break;
    }
  }

  /// A face that takes `rest` above the score `floor`. Rows searched before have nothing new.
  [[nodiscard]] std::optional<Side> search(const Draft& rest, double floor, const Polytope& known,
                                           Searched& searched) const {
    const RowSet rows = rest.among(free_);
    if (std::ranges::any_of(searched,
                            [&](const RowSet& before) { return are_alike(rows, before); }))
      return std::nullopt;
    searched.push_back(rows);
    return best_face(training_, rows, goal_, floor + rest.cost() + SearchConstants::least_gain,
                     known);
  }

  /// Keeps the best of the face as it is, a new one and none. Returns whether one remains.
  bool refit(Draft& draft, std::size_t k, Searched& searched) const {
    Draft rest = draft.without(k);
    const double with = score(draft);
    const double without = score(rest);
    if (auto side = search(rest, std::max(with, without),
                           intersection(known_, {draft.sides[k].face}), searched)) {
      draft.sides[k] = std::move(*side);
    } else if (without >= with && without > -infinity) {
      draft = std::move(rest);
      return false;
    }
    return true;
  }

  const Training& training_;
  const Drafts& neighbours_;
  Goal goal_;
  RowSet free_;
  Polytope known_;
};

}  // namespace sojourn::egps::detail
