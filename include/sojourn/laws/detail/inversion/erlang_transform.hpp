#pragma once
#include <algorithm>
#include <bit>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/laws/detail/inversion/batch.hpp>
#include <sojourn/laws/transform.hpp>

namespace sojourn::detail {

/// A `Transform` at several points.
template <RealNumber Real>
struct TransformBatch {
  /// rate / (rate + s) and s / (rate + s), at s = x + i y. Scaling keeps the squares in range.
  [[nodiscard]] static TransformBatch exponential(const Real& rate, const Real& x,
                                                  const Batch<Real>& y) {
    const Real pole = rate + x;
    const Batch<Real> scale = y.max(pole).inverse();
    const Batch<Real> across = pole * scale, up = y * scale;
    const Batch<Real> inverse = scale / (across.square() + up.square());
    return {rate * inverse * across, -(rate * inverse * up), inverse * (x * across + y * up)};
  }

  /// 1 - a b = (1 - a) + a (1 - b).
  friend TransformBatch operator*(const TransformBatch& a, const TransformBatch& b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real,
            a.complement + a.real * b.complement + a.imag * b.imag};
  }

  Batch<Real> real, imag;
  Batch<Real> complement;  ///< Its real part; the imaginary part is -imag.
};

/// Adds weight (rate / (rate + s))^shape to the sum at each point of a line right of -rate.
template <RealNumber Real>
void add_erlang_transforms(const Real& weight, unsigned shape, const Real& rate,
                           const BromwichLine<Real>& line, std::vector<Transform<Real>>& sums) {
  constexpr Index size = batch_size<Real>;
  const Batch<Real> counts = Batch<Real>::LinSpaced(0, size - 1);
  for (Index first = 0; first < line.count; first += size) {
    const Batch<Real> y = line.first.imag() + (counts + Real(first)) * line.step;
    const auto phase = TransformBatch<Real>::exponential(rate, line.first.real(), y);
    TransformBatch<Real> power = phase;
    for (unsigned bit = std::bit_floor(shape) / 2; bit > 0; bit /= 2) {
      power = power * power;
      if ((shape & bit) != 0) power = power * phase;
    }
    for (Index i = 0; i < std::min(size, line.count - first); ++i) {
      Transform<Real>& sum = sums[to_size(first + i)];
      sum.value += weight * Complex<Real>(power.real[i], power.imag[i]);
      sum.complement += weight * Complex<Real>(power.complement[i], -power.imag[i]);
    }
  }
}

}  // namespace sojourn::detail
