#pragma once
#include <cstring>

#include <sojourn/core/types.hpp>

// Arithmetic on a vector register of doubles, or on one number of any other type. It serves the
// inner loops, where each Eigen expression would cost every user tens of milliseconds to compile.
namespace sojourn::detail {

template <RealNumber Real>
struct PacketOf {
  using Type = Real;
  static constexpr Index size = 1;
};

#if defined(__GNUC__) && EIGEN_MAX_STATIC_ALIGN_BYTES >= 16
template <>
struct PacketOf<double> {
  using Type [[gnu::vector_size(EIGEN_MAX_STATIC_ALIGN_BYTES)]] = double;
  static constexpr Index size = EIGEN_MAX_STATIC_ALIGN_BYTES / sizeof(double);
};
#endif

/// Has the arithmetic of `Real`, also with a `Real` on one side, and `Packet{}` is 0.
template <RealNumber Real>
using Packet = typename PacketOf<Real>::Type;

template <RealNumber Real>
inline constexpr Index packet_size = PacketOf<Real>::size;

/// The least whole number of packets that holds `count` numbers, in numbers.
template <RealNumber Real>
[[nodiscard]] constexpr Index in_packets(Index count) {
  return (count + packet_size<Real> - 1) / packet_size<Real> * packet_size<Real>;
}

template <RealNumber Real>
[[nodiscard]] Packet<Real> load_packet(const Real* from) {
  if constexpr (packet_size<Real> == 1) {
    return *from;
  } else {
    Packet<Real> packet;
    std::memcpy(&packet, from, sizeof packet);
    return packet;
  }
}

template <RealNumber Real>
void store_packet(Real* to, const Packet<Real>& packet) {
  if constexpr (packet_size<Real> == 1)
    *to = packet;
  else
    std::memcpy(to, &packet, sizeof packet);
}

template <RealNumber Real>
[[nodiscard]] Real packet_entry(const Packet<Real>& packet, [[maybe_unused]] Index i) {
  if constexpr (packet_size<Real> == 1)
    return packet;
  else
    return packet[i];
}

template <RealNumber Real>
[[nodiscard]] Real packet_sum(const Packet<Real>& packet) {
  Real sum = 0;
  for (Index i = 0; i < packet_size<Real>; ++i) sum += packet_entry<Real>(packet, i);
  return sum;
}

template <RealNumber Real>
[[nodiscard]] Packet<Real> packet_max(const Packet<Real>& a, const Packet<Real>& b) {
  return a > b ? a : b;
}

/// to = the sum of weights[k] times row k, for rows of `width` numbers that follow each other. The
/// weights are 0 or more, and those that are 0 cost nothing.
/// Four packets at a time stay in registers.
template <RealNumber Real>
void combine_rows(Real* to, const Real* weights, const Real* rows, Index count, Index width) {
  constexpr Index size = packet_size<Real>;
  Index j = 0;
  for (; j + 4 * size <= width; j += 4 * size) {
    Packet<Real> a{}, b{}, c{}, d{};
    for (Index k = 0; k < count; ++k) {
      if (!(weights[k] > 0)) continue;
      const Real* row = rows + k * width + j;
      a += weights[k] * load_packet(row);
      b += weights[k] * load_packet(row + size);
      c += weights[k] * load_packet(row + 2 * size);
      d += weights[k] * load_packet(row + 3 * size);
    }
    store_packet(to + j, a);
    store_packet(to + j + size, b);
    store_packet(to + j + 2 * size, c);
    store_packet(to + j + 3 * size, d);
  }
  for (; j < width; j += size) {
    Packet<Real> sum{};
    for (Index k = 0; k < count; ++k) sum += weights[k] * load_packet(rows + k * width + j);
    store_packet(to + j, sum);
  }
}

}  // namespace sojourn::detail
