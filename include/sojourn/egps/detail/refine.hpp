#pragma once
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/crossover.hpp>
#include <sojourn/egps/detail/polish.hpp>

namespace sojourn::egps::detail {

[[nodiscard]] inline bool overlaps_any(const Draft& draft, const Drafts& others) {
  return std::ranges::any_of(others, [&](const Draft& other) { return meet(draft, other); });
}

/// Drops each face whose loss neither lowers the score nor lets the draft overlap another.
inline bool drop_idle_faces(const Training& training, Draft& draft, const Drafts& others) {
  const std::size_t before = draft.sides.size();
  for (std::size_t k = before; k-- > 0;) {
    Draft rest = draft.without(k);
    // A very skewed measure can crowd rows into a sliver too thin for the geometry to see.
    const bool implied = rest.among(training.all()) == draft.among(training.all()) &&
                         holds_throughout(draft.sides[k].face, rest.region());
    const double score = training.score(rest);
    if (implied ||
        (score > -infinity && score >= training.score(draft) && !overlaps_any(rest, others)))
      draft = std::move(rest);
  }
  return draft.sides.size() < before;
}

/// A cut must stand out from the rows that it is cut from, or a background that only leans to one
/// type would yield d-states by chance. Rows pure enough to be a d-state need only stay so.
[[nodiscard]] inline Goal cutting_goal(const Training& training, const Drafts& drafts,
                                       Status type) {
  const double purity = training.least_purity(type);
  const double among_free = training.tally(training.free_rows(drafts)).share(type);
  return training.goal(type, std::clamp(among_free, training.overall().share(type), purity),
                       purity);
}

/// Regions of positive score among some of the rows, polished but not sharpened, the best first.
/// Each type has two starts; unless `thorough`, the second is tried only if the first fails.
[[nodiscard]] inline Drafts rough_cuts(const Training& training, const Drafts& drafts,
                                       const RowSet& rows, bool thorough) {
  Drafts found;
  Ranking ranking;
  for (const Status type : {Status::positive, Status::negative}) {
    const Goal goal = training.goal(type).at_least(training.least_rows(rows.size()));
    const Polisher polisher(training, drafts, goal, rows);
    // Not asking for purity at first reaches states that no single half-space exposes.
    for (const bool lenient_start : {true, false}) {
      Draft draft{.type = type};
      if (lenient_start) Polisher(training, drafts, goal.at_any_purity(), rows).polish(draft);
      if (lenient_start && draft.sides.empty() && polisher.score(draft) == -infinity) continue;
      if (!lenient_start || polisher.score(draft) == -infinity) polisher.polish(draft);
      polisher.separate(draft);
      if (polisher.score(draft) <= 0) continue;
      ranking.push_back({-polisher.score(draft), found.size()});
      found.push_back(std::move(draft));
      if (!thorough) break;
    }
  }
  rank(ranking);
  Drafts ordered;
  for (const Index place : places(ranking)) ordered.push_back(std::move(found[to_size(place)]));
  return ordered;
}

/// Parts a sharpened cut from its neighbours. Returns whether it is then a d-state.
[[nodiscard]] inline bool stands(const Training& training, const Drafts& drafts, Draft& draft) {
  Polisher(training, drafts, training.goal(draft.type)).separate(draft);
  return training.score(draft, training.all(), cutting_goal(training, drafts, draft.type)) > 0 &&
         training.is_dedicated(draft) && !overlaps_any(draft, drafts);
}

/// The best d-state within the c-state, if it is cuttable. Finding a region takes dozens of passes
/// over the rows and refitting it only a few, so many rows are first searched by a sample.
[[nodiscard]] inline std::optional<Draft> best_cut(const Training& training, const Drafts& drafts) {
  if (training.design().measures() == 0 || training.free_rows(drafts).size() == 0)
    return std::nullopt;
  std::optional<Draft> best;
  if (const auto& scouts = training.scouts()) {
    if (Drafts found = rough_cuts(training, drafts, *scouts, false); !found.empty()) {
      Draft& draft = found.front();
      // Sharpening ends by polishing, if it gains.
      const Polisher polisher(training, drafts, training.goal(draft.type));
      if (!polisher.sharpen(draft)) {
        polisher.polish(draft);
        polisher.sharpen(draft);
      }
      if (stands(training, drafts, draft)) best = std::move(draft);
    }
  }
  const auto consider = [&](Draft& draft) {
    Polisher(training, drafts, training.goal(draft.type)).sharpen(draft);
    if (stands(training, drafts, draft) && (!best || training.score(draft) > training.score(*best)))
      best = std::move(draft);
  };
  if (!best)
    for (Draft& draft : rough_cuts(training, drafts, training.all(), true)) consider(draft);
  if (!best)
    for (Draft& draft : crossover_starts(training, drafts)) {
      const Polisher polisher(training, drafts, training.goal(draft.type));
      polisher.polish(draft);
      polisher.separate(draft);
      if (polisher.score(draft) > 0) consider(draft);
    }
  if (best) drop_idle_faces(training, *best, drafts);
  return best;
}

/// One state for two of one type that share a face: their union if it is convex, or else a state
/// polished from their other faces that beats them both together.
[[nodiscard]] inline std::optional<Draft> merger(const Training& training, const Draft& a,
                                                 const Draft& b, const Drafts& others) {
  const auto shared = a.type == b.type ? shared_face(a.region(), b.region()) : std::nullopt;
  if (!shared) return std::nullopt;
  if (const auto faces = convex_union(a.region(), b.region())) {
    Draft united{.type = a.type};
    for (const Face& face : *faces) united.sides.push_back(training.side(face));
    if (training.is_dedicated(united) && !overlaps_any(united, others)) return united;
  }

  const Draft first = a.without(shared->first);
  const Draft second = b.without(shared->second);
  Draft both = first;
  for (const Side& side : second.sides) both.sides.push_back(side);
  const Polisher polisher(training, others, training.goal(a.type));
  std::optional<Draft> best;
  double best_score = training.score(a) + training.score(b);
  for (Draft draft : {first, second, both}) {
    for (Side& side : draft.sides) side.held = false;
    polisher.polish(draft);
    polisher.separate(draft);
    polisher.sharpen(draft);
    polisher.separate(draft);
    if (training.score(draft) <= best_score || !training.is_dedicated(draft) ||
        overlaps_any(draft, others))
      continue;
    best_score = training.score(draft);
    best = std::move(draft);
  }
  if (best) drop_idle_faces(training, *best, others);
  return best;
}

/// Merges the first pair that can be, among those whose later state is `first_new` or after.
inline bool merge_once(const Training& training, Drafts& drafts, std::size_t first_new) {
  for (std::size_t later = first_new; later < drafts.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      const Drafts others = without(without(drafts, later), earlier);
      auto merged = merger(training, drafts[earlier], drafts[later], others);
      if (!merged) continue;
      drafts[earlier] = std::move(*merged);
      drafts = without(drafts, later);
      return true;
    }
  }
  return false;
}

inline void merge_all(const Training& training, Drafts& drafts, std::size_t first_new = 0) {
  while (merge_once(training, drafts, first_new)) first_new = 0;
}

/// Moves a face outwards to its best threshold, if that raises the score and overlaps nothing.
inline bool move_outwards(const Training& training, Draft& draft, std::size_t k,
                          const Drafts& others) {
  const Face& face = draft.sides[k].face;
  const Draft rest = draft.without(k);
  const std::vector<Index> rows = rest.among(training.free_rows(others)).indices();
  ThresholdSearch search(training.goal(draft.type), training.hits(rows, draft.type));
  auto side = training.place(face.normal, std::max(face.cost, Costs::threshold), rows, search,
                             training.score(draft) + rest.cost() + SearchConstants::least_gain,
                             face.offset);
  if (!side || overlaps_any(rest.with(*side), others)) return false;
  draft.sides[k] = std::move(*side);
  return true;
}

/// Returns whether any state grew.
inline bool grow_all(const Training& training, Drafts& drafts) {
  bool grew = false;
  for (std::size_t s = 0; s < drafts.size(); ++s) {
    const Drafts others = without(drafts, s);
    grew |= drop_idle_faces(training, drafts[s], others);
    bool moved = false;
    for (std::size_t k = 0; k < drafts[s].sides.size(); ++k)
      moved |= move_outwards(training, drafts[s], k, others);
    if (moved) drop_idle_faces(training, drafts[s], others);
    grew |= moved;
  }
  return grew;
}

/// Merges while it can, grows and cuts once; and so on until nothing can be cut.
inline void refine(const Training& training, Drafts& drafts) {
  const Index most = training.options().most_states;
  std::size_t first_new = 0;
  for (Index round = 0; round < SearchConstants::rounds_per_state * most; ++round) {
    merge_all(training, drafts, first_new);
    if (grow_all(training, drafts)) merge_all(training, drafts);
    auto cut = std::ssize(drafts) < most ? best_cut(training, drafts) : std::nullopt;
    if (!cut) return;
    first_new = drafts.size();
    drafts.push_back(std::move(*cut));
  }
}

}  // namespace sojourn::egps::detail
