#pragma once
#include <algorithm>
#include <concepts>
#include <cstring>

#include <sojourn/core/detail/packet.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// Eigen's vector functions are called directly: through its arrays they compile far more slowly.
inline auto load_for_eigen(const double* from) {
  using Traits = Eigen::internal::packet_traits<double>;
  if constexpr (Traits::HasLog != 0)
    return Eigen::internal::ploadu<Traits::type>(from);
  else
    return *from;
}

/// Eight doubles as one number, in as many packets as they fill. The count does not depend on the
/// processor, and several packets at once hide each one's latency.
class Pack {
 public:
  static constexpr Index size = 8;

  [[gnu::always_inline]] Pack(double value = 0.0) {
#pragma GCC unroll 8
    for (Index i = 0; i < size; i += step) store_packet(lanes_ + i, value - Part{});
  }

  /// As many of `count` numbers as fit. Any other lanes are 0.
  [[nodiscard]] static Pack load(const double* from, Index count) {
    Pack pack;
    copy(from, count, pack.lanes_);
    return pack;
  }
  void store(double* to, Index count) const { copy(lanes_, count, to); }

  double& operator()(Index lane) { return lanes_[lane]; }
  double operator()(Index lane) const { return lanes_[lane]; }

  friend Pack operator+(const Pack& a, const Pack& b) {
    return zip(a, b, [](Part x, Part y) { return x + y; });
  }
  friend Pack operator-(const Pack& a, const Pack& b) {
    return zip(a, b, [](Part x, Part y) { return x - y; });
  }
  friend Pack operator*(const Pack& a, const Pack& b) {
    return zip(a, b, [](Part x, Part y) { return x * y; });
  }
  friend Pack operator/(const Pack& a, const Pack& b) {
    return zip(a, b, [](Part x, Part y) { return x / y; });
  }
  Pack operator-() const { return 0.0 - *this; }
  Pack& operator+=(const Pack& other) { return *this = *this + other; }
  Pack& operator-=(const Pack& other) { return *this = *this - other; }
  Pack& operator*=(const Pack& other) { return *this = *this * other; }

  /// A lane that is not a number stays so.
  [[nodiscard]] Pack max(const Pack& bound) const {
    return zip(*this, bound, [](Part x, Part y) { return y > x ? y : x; });
  }
  [[nodiscard]] Pack min(const Pack& bound) const {
    return zip(*this, bound, [](Part x, Part y) { return y < x ? y : x; });
  }

  [[nodiscard]] double least() const { return -(-*this).greatest(); }
  [[nodiscard]] double greatest() const {
    const auto of_two = [this](Index i) { return std::max(lanes_[i], lanes_[i + 4]); };
    return std::max(std::max(of_two(0), of_two(2)), std::max(of_two(1), of_two(3)));
  }
  [[nodiscard]] double sum() const {
    return ((lanes_[0] + lanes_[4]) + (lanes_[2] + lanes_[6])) +
           ((lanes_[1] + lanes_[5]) + (lanes_[3] + lanes_[7]));
  }

  /// Eigen's exponential gives subnormal numbers, which are slow, where it should give 0.
  friend Pack bounded_exp(const Pack& x) {
    return x.max(-600.0).min(600.0).through([](auto y) { return Eigen::internal::pexp(y); });
  }

  /// Its logarithm is wrong for them.
  friend Pack bounded_log(const Pack& x) {
    return x.max(1e-300).through([](auto y) { return Eigen::internal::plog(y); });
  }

 private:
  using Part = Packet<double>;
  static constexpr Index step = packet_size<double>;
  static_assert(size % step == 0);

  static void copy(const double* from, Index count, double* to) {
    if (count >= size)
      std::memcpy(to, from, sizeof lanes_);  // a fixed size needs no call
    else
      std::copy_n(from, count, to);
  }

  template <std::invocable<Part, Part> Operation>
  [[gnu::always_inline]] static Pack zip(const Pack& a, const Pack& b, Operation operation) {
    Pack result;
#pragma GCC unroll 8
    for (Index i = 0; i < size; i += step)
      store_packet(result.lanes_ + i,
                   operation(load_packet(a.lanes_ + i), load_packet(b.lanes_ + i)));
    return result;
  }

  template <class Function>
  [[nodiscard]] Pack through(Function function) const {
    Pack result;
    constexpr Index width = sizeof(load_for_eigen(lanes_)) / sizeof(double);
    for (Index i = 0; i < size; i += width)
      Eigen::internal::pstoreu(result.lanes_ + i, function(load_for_eigen(lanes_ + i)));
    return result;
  }

  alignas(Part) double lanes_[size];
};

[[nodiscard]] constexpr std::size_t packs_for(std::size_t count) {
  return (count + Pack::size - 1) / Pack::size;
}

}  // namespace sojourn::detail
