#pragma once
#include <concepts>
#include <cstddef>
#include <limits>
#include <type_traits>

#include <Eigen/Core>

namespace sojourn {

/// A floating-point type: built in, or from Boost.Multiprecision. Types for automatic
/// differentiation, which borrow another type's limits, are not: the algorithms skip entries that
/// equal 0, and would lose their derivatives.
template <class T>
concept RealNumber =
    std::numeric_limits<T>::is_specialized && !std::numeric_limits<T>::is_integer &&
    std::same_as<decltype(std::numeric_limits<T>::epsilon()), std::remove_cv_t<T>>;

using Index = Eigen::Index;

template <class Scalar = double>
using Vector = Eigen::Matrix<Scalar, Eigen::Dynamic, 1>;

template <class Scalar = double>
using Matrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic>;

template <class Scalar = double>
using RowMatrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Scalar = double>
using Array = Eigen::Array<Scalar, Eigen::Dynamic, 1>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// Stands for a missing or undefined value.
inline constexpr double undefined = std::numeric_limits<double>::quiet_NaN();

/// Eigen counts with a signed type and the standard containers with an unsigned one.
[[nodiscard]] constexpr std::size_t to_size(Index index) { return static_cast<std::size_t>(index); }
[[nodiscard]] constexpr Index to_index(std::size_t size) { return static_cast<Index>(size); }

}  // namespace sojourn
