#pragma once
#include <cstring>

#include <sojourn/core/types.hpp>

// The base of the few kernels that beat Eigen: a vector register of doubles, or else one number.
//
// Files built with different vector flags may be linked together, and the linker keeps one copy of
// each name. So whatever depends on the width stands in the inline namespace SOJOURN_SIMD, no
// register crosses its border, and no data outside it are laid out or padded by the width.

#if !defined(__GNUC__) || !defined(EIGEN_VECTORIZE)
#define SOJOURN_SIMD simd_1
#define SOJOURN_SIMD_DOUBLES 1
#elif defined(EIGEN_VECTORIZE_AVX512)
#define SOJOURN_SIMD simd_8
#define SOJOURN_SIMD_DOUBLES 8
#elif defined(EIGEN_VECTORIZE_AVX)
#define SOJOURN_SIMD simd_4
#define SOJOURN_SIMD_DOUBLES 4
#else
#define SOJOURN_SIMD simd_2
#define SOJOURN_SIMD_DOUBLES 2
#endif

namespace sojourn::detail {
inline namespace SOJOURN_SIMD {

template <RealNumber Real>
inline constexpr int simd_width = 1;
template <>
inline constexpr int simd_width<double> = SOJOURN_SIMD_DOUBLES;

template <RealNumber Real, int Width>
struct SimdOf {
#if SOJOURN_SIMD_DOUBLES > 1
  using Type [[gnu::vector_size(Width * sizeof(Real))]] = Real;
#endif
};
template <RealNumber Real>
struct SimdOf<Real, 1> {
  using Type = Real;
};

/// Has the arithmetic of `Real`, also with a `Real` on one side. `Simd<Real>{}` is 0.
template <RealNumber Real, int Width = simd_width<Real>>
using Simd = typename SimdOf<Real, Width>::Type;

template <RealNumber Real, int Width = simd_width<Real>>
[[nodiscard]] Simd<Real, Width> simd_load(const Real* from) {
  if constexpr (Width == 1) {
    return *from;
  } else {
    Simd<Real, Width> numbers;
    std::memcpy(&numbers, from, sizeof numbers);
    return numbers;
  }
}

template <RealNumber Real, int Width = simd_width<Real>>
void simd_store(Real* to, const Simd<Real, Width>& numbers) {
  if constexpr (Width == 1)
    *to = numbers;
  else
    std::memcpy(to, &numbers, sizeof numbers);
}

template <RealNumber Real, int Width = simd_width<Real>>
[[nodiscard]] Real simd_sum(const Simd<Real, Width>& numbers) {
  if constexpr (Width == 1) {
    return numbers;
  } else {
    Real sum = 0;
    for (int i = 0; i < Width; ++i) sum += numbers[i];
    return sum;
  }
}

}  // namespace SOJOURN_SIMD
}  // namespace sojourn::detail
