#pragma once
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/egps/detail/refine.hpp>

// A d-state is not rare, so a large sample shows it. Only the exact place of its faces needs every
// row, and that takes a few passes over them, where the search takes hundreds.
namespace sojourn::egps::detail {

/// The rows to search, in order.
[[nodiscard]] inline std::vector<Index> search_sample(const Training& training) {
  const SearchOptions& options = training.options();
  return sampled_rows(training.overall(), training.design().is_wide() ? 0 : options.search_rows,
                      options.seed);
}

/// Turns and moves one face to fit all the rows that the neighbours and the other faces leave.
inline void fit_to_all_rows(const Training& training, const Drafts& neighbours, Draft& draft,
                            std::size_t k) {
  const Goal goal = cutting_goal(training, neighbours, draft.type);
  const RowSet free = training.free_rows(neighbours);
  const Draft rest = draft.without(k);
  Sharpener sharpener(training, rest.among(free), goal, draft.sides[k]);
  Direction direction = direction_of(training.design(), draft.sides[k].face);
  if (direction.columns.size() > 1 && training.options().sharpen)
    sharpener.turn(direction, SharpeningConstants::refitting_width);
  if (auto side = training.place(training.design().normal(direction.columns, direction.weights),
                                 direction.cost, sharpener.rows(), sharpener.search(),
                                 training.score(draft, free, goal) + rest.cost()))
    draft.sides[k] = std::move(*side);
}

/// The states found in a sample, fitted to every row. Those that then fail (1b) are left out.
[[nodiscard]] inline Drafts scaled_up(const Training& training, const Configuration& found) {
  Drafts drafts;
  Polytope earlier_faces;
  for (Draft draft : training.drafts(found)) {
    // A face borrowed from an earlier state is borrowed anew, as that face has moved.
    std::erase_if(draft.sides, [&](const Side& side) {
      return side.face.cost == 0 && std::ranges::any_of(earlier_faces, [&](const Face& face) {
               return face.offset == -side.face.offset && face.normal == -side.face.normal;
             });
    });
    earlier_faces = intersection(earlier_faces, draft.region());
    const Polisher polisher(training, drafts, cutting_goal(training, drafts, draft.type));
    polisher.hold_off(draft);
    for (std::size_t k = 0; k < draft.sides.size(); ++k)
      if (draft.sides[k].face.cost > 0) fit_to_all_rows(training, drafts, draft, k);
    polisher.hold_off(draft);
    if (!training.is_dedicated(draft)) polisher.polish(draft);
    drop_idle_faces(training, draft, drafts);
    if (training.is_dedicated(draft) && !overlaps_any(draft, drafts))
      drafts.push_back(std::move(draft));
  }
  return drafts;
}

}  // namespace sojourn::egps::detail
