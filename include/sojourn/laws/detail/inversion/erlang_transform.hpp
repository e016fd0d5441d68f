#pragma once
#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include <sojourn/core/detail/packet.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/laws/transform.hpp>

namespace sojourn::detail {

/// A `Transform` at as many points as fill a packet.
template <RealNumber Real>
struct TransformPacket {
  /// rate / (rate + s) and s / (rate + s), at s = x + i y. Scaling keeps the squares in range.
  [[nodiscard]] static TransformPacket exponential(const Real& rate, const Real& x,
                                                   const Packet<Real>& y) {
    const Packet<Real> pole = Packet<Real>{} + (rate + x);
    const Packet<Real> scale = 1 / packet_max<Real>(pole, y);
    const Packet<Real> across = pole * scale, up = y * scale;
    const Packet<Real> inverse = scale / (across * across + up * up);
    return {rate * inverse * across, -rate * inverse * up, inverse * (x * across + y * up)};
  }

  /// 1 - a b = (1 - a) + a (1 - b).
  [[gnu::always_inline]] friend TransformPacket operator*(const TransformPacket& a,
                                                          const TransformPacket& b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real,
            a.complement + a.real * b.complement + a.imag * b.imag};
  }

  Packet<Real> real, imag;
  Packet<Real> complement;  ///< Its real part; the imaginary part is -imag.
};

/// Adds weight (rate / (rate + s))^shape to the sum at each point of a line right of -rate.
template <RealNumber Real>
void add_erlang_transforms(const Real& weight, unsigned shape, const Real& rate,
                           const BromwichLine<Real>& line, std::vector<Transform<Real>>& sums) {
  constexpr Index size = packet_size<Real>;
  std::array<Real, size> counts{};
  for (Index i = 0; i < size; ++i) counts[to_size(i)] = Real(i);
  for (Index first = 0; first < line.count; first += size) {
    const Packet<Real> y =
        line.first.imag() + (load_packet(counts.data()) + Real(first)) * line.step;
    const auto phase = TransformPacket<Real>::exponential(rate, line.first.real(), y);
    TransformPacket<Real> power = phase;
    for (unsigned bit = std::bit_floor(shape) / 2; bit > 0; bit /= 2) {
      power = power * power;
      if ((shape & bit) != 0) power = power * phase;
    }
    power = {weight * power.real, weight * power.imag, weight * power.complement};
    for (Index i = 0; i < std::min(size, line.count - first); ++i) {
      const Real imag = packet_entry<Real>(power.imag, i);
      Transform<Real>& sum = sums[to_size(first + i)];
      sum.value += Complex<Real>(packet_entry<Real>(power.real, i), imag);
      sum.complement += Complex<Real>(packet_entry<Real>(power.complement, i), -imag);
    }
  }
}

}  // namespace sojourn::detail
