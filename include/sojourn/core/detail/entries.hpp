#pragma once
#include <concepts>

#include <sojourn/core/detail/packet.hpp>

// Vectorised loops over runs of numbers of any length. They compile in a small part of the time
// that an Eigen expression takes. Their callbacks are given both packets and single numbers.
namespace sojourn::detail {

/// Calls update(to[i], from[i]...) for each i, with the first by reference.
template <RealNumber Real, class Update, std::same_as<Real>... Sources>
inline void update_entries(Real* to, Index count, const Update& update, const Sources*... from) {
  Index i = 0;
  if constexpr (packet_size<Real> > 1)
    for (; i + packet_size<Real> <= count; i += packet_size<Real>) {
      Packet<Real> packet = load_packet(to + i);
      update(packet, load_packet(from + i)...);
      store_packet(to + i, packet);
    }
  for (; i < count; ++i) update(to[i], from[i]...);
}

/// Calls add(sum, from[i]...) for each i, on several partial sums, and returns their total.
template <RealNumber Real, class Add, std::same_as<Real>... Sources>
[[nodiscard]] inline Real accumulate_entries(Index count, Add add, const Sources*... from) {
  constexpr Index size = packet_size<Real>;
  Real sum = 0;
  Index i = 0;
  if constexpr (size > 1)
    if (count >= size) {
      Packet<Real> even{}, odd{};
      for (; i + 2 * size <= count; i += 2 * size) {
        add(even, load_packet(from + i)...);
        add(odd, load_packet(from + i + size)...);
      }
      if (i + size <= count) {
        add(even, load_packet(from + i)...);
        i += size;
      }
      sum = packet_sum<Real>(even + odd);
    }
  for (; i < count; ++i) add(sum, from[i]...);
  return sum;
}

template <RealNumber Real>
[[nodiscard]] Real sum_entries(const Real* from, Index count) {
  return accumulate_entries<Real>(count, [](auto& sum, const auto& x) { sum += x; }, from);
}

template <RealNumber Real>
[[nodiscard]] Real dot_entries(const Real* a, const Real* b, Index count) {
  return accumulate_entries<Real>(
      count, [](auto& sum, const auto& x, const auto& y) { sum += x * y; }, a, b);
}

template <RealNumber Real>
void divide_entries(Real* to, Index count, Real divisor) {
  update_entries(to, count, [divisor](auto& x) { x /= divisor; });
}

/// Divides the entries by their sum, which it returns.
template <RealNumber Real>
Real normalise_entries(Real* to, Index count) {
  Real sum = sum_entries(to, count);
  divide_entries(to, count, sum);
  return sum;
}

/// to += factor from.
template <RealNumber Real>
void add_entries(Real* to, Index count, Real factor, const Real* from) {
  update_entries(to, count, [factor](auto& x, const auto& y) { x += factor * y; }, from);
}

}  // namespace sojourn::detail
