#pragma once
#include <array>
#include <cmath>
#include <vector>

#include <sojourn/egps/detail/best_face.hpp>
#include <sojourn/egps/detail/training.hpp>

// Two measures may act only together, as when a treatment helps with a mutation and harms without.
// No first face then gains anything, so the search needs two to start from.
namespace sojourn::egps::detail {

/// The rows on either side of the means of two columns. In quadrant 2 i + j, the first column is
/// above its mean if i is 1, and the second if j is.
struct Crossover {
  std::array<Index, 2> columns{};
  Eigen::Array4d shares = Eigen::Array4d::Zero();  ///< Of '+'.
  double chi_square = 0;                           ///< Of the difference of their differences.
};

[[nodiscard]] inline Crossover plainest_crossover(const Training& training, const RowSet& rows) {
  const Design& design = training.design();
  std::vector<RowSet> high;
  std::vector<Tally> tallies;
  for (const auto z : design.standard().colwise())
    tallies.push_back(training.tally(
        high.emplace_back(rows & RowSet(z.size(), [&](Index i) { return z[i] > 0; }))));
  const Tally all = training.tally(rows);
  const double variance = all.share(Status::positive) * all.share(Status::negative);
  Crossover best;
  for (std::size_t a = 0; a < high.size(); ++a)
    for (std::size_t b = 0; b < a; ++b) {
      const Tally both = training.tally(high[a] & high[b]);
      const auto by_quadrant = [&](Status type) -> Eigen::Array4d {
        const Index ab = both.of(type), first = tallies[a].of(type), second = tallies[b].of(type);
        return Eigen::Array4<Index>(all.of(type) - first - second + ab, second - ab, first - ab, ab)
            .cast<double>();
      };
      const Eigen::Array4d positives = by_quadrant(Status::positive);
      const Eigen::Array4d sizes = positives + by_quadrant(Status::negative);
      if (sizes.minCoeff() == 0) continue;
      const Eigen::Array4d p = positives / sizes;
      const double chi_square =
          std::pow(p[0] - p[1] - p[2] + p[3], 2) / (variance * sizes.inverse().sum());
      if (chi_square > best.chi_square) best = {{to_index(a), to_index(b)}, p, chi_square};
    }
  return best;
}

/// For each type, its best quadrant among the rows that are free, if a crossover pays for two
/// faces.
[[nodiscard]] inline Drafts crossover_starts(const Training& training, const Drafts& drafts) {
  const Design& design = training.design();
  if (design.is_wide() || training.options().most_faces < 2) return {};
  const double cost = face_cost(1, design);
  const Crossover found = plainest_crossover(training, training.free_rows(drafts));
  if (!(found.chi_square > 2 * cost)) return {};
  const auto half = [&](Index column, bool is_high) {
    const Vector<> normal =
        design.normal(std::array{column}, Vector<>::Constant(1, is_high ? -1 : 1));
    return training.side({.normal = normal, .offset = normal.dot(design.means()), .cost = cost});
  };
  Drafts starts;
  for (const Status type : {Status::positive, Status::negative}) {
    Index quadrant = 0;
    (found.shares * (type == Status::positive ? 1 : -1)).maxCoeff(&quadrant);
    starts.push_back(
        {type, {half(found.columns[0], quadrant >= 2), half(found.columns[1], quadrant % 2 == 1)}});
  }
  return starts;
}

}  // namespace sojourn::egps::detail
