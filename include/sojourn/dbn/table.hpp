#pragma once
#include <algorithm>
#include <array>
#include <compare>
#include <cstddef>
#include <optional>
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

/// How a table with few parameters combines its parents.
enum class Form {
  logistic,   ///< Each adds to the log-odds of the node's states.
  noisy_max,  ///< Each draws a state, and so does the leak; the node takes the last in its list.
  noisy_min,  ///< The same, but it takes the first. This suits states listed from the strongest.
};

/// An interaction in a logistic table. It adds its log-odds, times the factor of the period, times
/// that of each parent's state. The factors of what takes no part in it are all 1.
struct ProductTerm {
  std::vector<double> log_odds{};   ///< For each state of the node.
  std::vector<double> by_period{};  ///< For each row of the formula's baseline.
  std::vector<double> by_parent{};  ///< For each row of its effects.

  friend bool operator==(const ProductTerm&, const ProductTerm&) = default;
};

/// The parameters of such a table. Both matrices have a column for each state of the node. A row
/// holds log-odds, up to a constant, or else the distribution of a draw.
struct Formula {
  Form form = Form::logistic;
  Matrix<> baseline{};                   ///< A row for each period: the intercepts, or the leak.
  Matrix<> effects{};                    ///< A row for each state of one parent after another.
  std::vector<std::size_t> absorbing{};  ///< States that are never left, whatever the effects.
  std::vector<ProductTerm> products{};

  [[nodiscard]] bool differs_only_in_baseline(const Formula& other) const {
    return form == other.form && absorbing == other.absorbing && same(effects, other.effects) &&
           products == other.products;
  }
  friend bool operator==(const Formula& a, const Formula& b) {
    return a.differs_only_in_baseline(b) && same(a.baseline, b.baseline);
  }

 private:
  static bool same(const Matrix<>& a, const Matrix<>& b) {
    return a.rows() == b.rows() && a.cols() == b.cols() && a == b;
  }
};

/// P(node | parents): one row for each setting of the parents, the first of which varies slowest.
/// A table that changes with the slice lists all its rows for one period after another.
struct Table {
  std::vector<Parent> parents{};
  std::vector<double> probabilities{};
  /// The slices, from 2 on, at which a new period starts. The last period lasts for ever.
  std::vector<Index> changes{};
  std::optional<Formula> formula{};  ///< If there is one, a `Network` takes the numbers from it.

  [[nodiscard]] std::size_t periods() const { return changes.size() + 1; }
  [[nodiscard]] std::size_t period_size() const { return probabilities.size() / periods(); }
  [[nodiscard]] std::size_t period(Index t) const {
    return to_size(std::ranges::upper_bound(changes, t) - changes.begin());
  }

  /// Where the probabilities of slice t begin.
  [[nodiscard]] std::size_t start(Index t) const {
    return changes.empty() ? 0 : period(t) * period_size();
  }

  friend bool operator==(const Table&, const Table&) = default;
};

/// For each kind of slice, a table for each node. A static network has none for later slices.
using Tables = BySlice<std::vector<Table>>;

struct NetworkOptions {
  bool rescale = false;  ///< Divide each row by its sum, however far that is from 1.
  std::optional<double> slice_length{};  ///< The time that a slice lasts, in any unit.
  /// A node that ends follow-up when it leaves its first state, so that nothing more is found.
  std::string outcome{};
};

inline constexpr Index latest_change = 1'000'000;  ///< The last slice at which a table may change.

}  // namespace sojourn::dbn
