#pragma once
#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/detail/simplex.hpp>

namespace sojourn::egps {

/// The half-space normal . x <= offset, where x holds each measure in its own units, or its
/// logarithm if the configuration's `Measure::log` says so.
struct Face {
  Vector<> normal{};
  double offset = 0.0;
  bool strict = false;  ///< With < for <=, so that a face and its reverse share no point.
  double spread = 1.0;  ///< The unit of distances from it: the deviation of normal . x, or less.
  double cost = 0.0;    ///< What the freedom to choose it takes from a state's score.
  /// A projection this near the offset equals it, so that round numbers compare as on paper, where
  /// 3 x 0.1 is 0.3. It is positive for a face whose rule gives its numbers in full.
  double tolerance = 0.0;

  [[nodiscard]] bool is_exact() const { return tolerance > 0; }
  [[nodiscard]] bool admits(double projection) const {
    return strict ? projection < offset - tolerance : projection <= offset + tolerance;
  }

  friend bool operator==(const Face& a, const Face& b) {
    return a.normal.size() == b.normal.size() && a.normal == b.normal && a.offset == b.offset &&
           a.strict == b.strict && a.spread == b.spread && a.cost == b.cost &&
           a.tolerance == b.tolerance;
  }
};

/// The intersection of some half-spaces. With none it is the whole domain.
using Polytope = std::vector<Face>;

namespace detail {

/// A copy of a list, less one item.
template <std::copyable Item>
[[nodiscard]] std::vector<Item> without(const std::vector<Item>& list, std::size_t item) {
  std::vector<Item> rest;
  for (std::size_t k = 0; k < list.size(); ++k)
    if (k != item) rest.push_back(list[k]);
  return rest;
}

}  // namespace detail

/// The other side of a face. It costs nothing, as nothing was chosen. Subtracting from 0 makes no
/// -0.
[[nodiscard]] inline Face reversed(const Face& face) {
  return {.normal = Vector<>::Zero(face.normal.size()) - face.normal,
          .offset = 0.0 - face.offset,
          .strict = !face.strict,
          .spread = face.spread,
          .tolerance = face.tolerance};
}

/// normal . x for each row x. A missing value counts only where its weight is not zero.
[[nodiscard]] inline Vector<> projections(const Vector<>& normal, const Matrix<>& rows) {
  require(normal.size() == rows.cols(), "the rows have ", rows.cols(), " measures, and the face ",
          normal.size());
  return detail::sparse_product(rows, normal);
}

[[nodiscard]] inline Polytope intersection(Polytope a, const Polytope& b) {
  for (const Face& face : b) a.push_back(face);
  return a;
}

/// Whether some point lies inside every face by more than 1e-9 of its spread.
[[nodiscard]] inline bool has_interior(const Polytope& region) {
  if (region.empty()) return true;
  Matrix<> normals(std::ssize(region), region.front().normal.size());
  Vector<> offsets(normals.rows());
  for (Index i = 0; const Face& face : region) {
    require(face.normal.size() == normals.cols(), "the faces differ in their number of measures");
    normals.row(i) = face.normal / face.spread;
    offsets[i++] = face.offset / face.spread;
  }
  const double rounding = 1e-14 * std::max(0.0, -offsets.minCoeff());  // grows away from the origin
  return detail::greatest_slack(normals, offsets) > 1e-9 + rounding;
}

[[nodiscard]] inline bool overlap(const Polytope& a, const Polytope& b) {
  return has_interior(intersection(a, b));
}

[[nodiscard]] inline bool holds_throughout(const Face& face, const Polytope& region) {
  return !overlap(region, {reversed(face)});
}

/// The same region, less the faces that the others imply. The later of two equal faces goes.
[[nodiscard]] inline Polytope without_redundant_faces(Polytope region) {
  for (std::size_t i = region.size(); i-- > 0;) {
    Polytope others = detail::without(region, i);
    if (holds_throughout(region[i], others)) region = std::move(others);
  }
  return region;
}

/// The face of `a` and the face of `b` along which two disjoint regions touch, if they touch in
/// more than an edge. Neither may have a redundant face.
[[nodiscard]] inline std::optional<std::pair<std::size_t, std::size_t>> shared_face(
    const Polytope& a, const Polytope& b) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) {
      const bool opposite = !overlap({a[i]}, {b[j]}) && holds_throughout(a[i], {reversed(b[j])});
      if (!opposite) continue;
      // The other faces bound a convex set, which crosses the plane if it lies on both sides.
      const Polytope rest = intersection(detail::without(a, i), detail::without(b, j));
      if (overlap(rest, {a[i]}) && overlap(rest, {b[j]})) return std::pair(i, j);
    }
  }
  return std::nullopt;
}

/// The union of two regions, if it is convex (Bemporad, Fukuda and Torrisi, 2001). The faces of
/// each that hold throughout the other form an envelope, which is the union unless one of its
/// points violates a discarded face of both.
[[nodiscard]] inline std::optional<Polytope> convex_union(const Polytope& a, const Polytope& b) {
  Polytope envelope;
  const auto discarded = [&](const Polytope& own, const Polytope& other) {
    Polytope faces;
    for (const Face& face : own) (holds_throughout(face, other) ? envelope : faces).push_back(face);
    return faces;
  };
  const Polytope of_a = discarded(a, b);
  const Polytope of_b = discarded(b, a);
  for (const Face& first : of_a)
    for (const Face& second : of_b)
      if (overlap(envelope, {reversed(first), reversed(second)})) return std::nullopt;
  return without_redundant_faces(std::move(envelope));
}

/// Whether the regions `covers` together leave nothing of `region` but boundaries.
[[nodiscard]] inline bool is_covered(Polytope region, std::span<const Polytope> covers) {
  if (!has_interior(region)) return true;
  while (!covers.empty() && !overlap(region, covers.front())) covers = covers.subspan(1);
  if (covers.empty()) return false;
  for (const Face& face : covers.front()) {
    if (!is_covered(intersection(region, {reversed(face)}), covers.subspan(1))) return false;
    region.push_back(face);
  }
  return true;
}

}  // namespace sojourn::egps
