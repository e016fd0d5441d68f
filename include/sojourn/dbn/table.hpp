#pragma once
#include <array>
#include <compare>
#include <cstddef>
#include <vector>

#include <sojourn/dbn/nodes.hpp>

namespace sojourn::dbn {

/// A network has one set of tables for slice 0, and one for all the slices after it.
enum class Slice { first, later };

[[nodiscard]] constexpr Slice slice_at(Index t) { return t == 0 ? Slice::first : Slice::later; }

/// One value for each kind of slice.
template <class T>
struct BySlice {
  T first{};
  T later{};

  [[nodiscard]] T& operator[](Slice slice) { return slice == Slice::first ? first : later; }
  [[nodiscard]] const T& operator[](Slice slice) const {
    return slice == Slice::first ? first : later;
  }
  friend bool operator==(const BySlice&, const BySlice&) = default;
};

inline constexpr std::array both_slices{Slice::first, Slice::later};

struct Parent {
  std::size_t node = 0;
  bool previous = false;  ///< In the slice before, and not in the child's own.

  friend auto operator<=>(const Parent&, const Parent&) = default;
};

/// P(node | parents): one row for each setting of the parents, the first of which varies slowest.
struct Table {
  std::vector<Parent> parents{};
  std::vector<double> probabilities{};

  friend bool operator==(const Table&, const Table&) = default;
};

/// For each kind of slice, a table for each node. A static network has none for later slices.
using Tables = BySlice<std::vector<Table>>;

struct NetworkOptions {
  bool rescale = false;  ///< Divide each row by its sum, however far that is from 1.
};

}  // namespace sojourn::dbn
