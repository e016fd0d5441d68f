#pragma once
#include <Eigen/Core>

#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// Eight numbers, worked on together in vector registers. Unlike a bare Eigen array it evaluates
/// each operation at once, so a formula adds no expression templates to a user's build.
class Pack {
 public:
  static constexpr Index size = 8;

  Pack(double value = 0.0) : lanes_(Lanes::Constant(value)) {}

  double& operator()(Index lane) { return lanes_(lane); }
  double operator()(Index lane) const { return lanes_(lane); }

  friend Pack operator+(const Pack& a, const Pack& b) { return Pack(a.lanes_ + b.lanes_); }
  friend Pack operator-(const Pack& a, const Pack& b) { return Pack(a.lanes_ - b.lanes_); }
  friend Pack operator*(const Pack& a, const Pack& b) { return Pack(a.lanes_ * b.lanes_); }
  friend Pack operator/(const Pack& a, const Pack& b) { return Pack(a.lanes_ / b.lanes_); }
  Pack operator-() const { return 0.0 - *this; }
  Pack& operator+=(const Pack& other) { return *this = *this + other; }
  Pack& operator-=(const Pack& other) { return *this = *this - other; }
  Pack& operator*=(const Pack& other) { return *this = *this * other; }

  [[nodiscard]] Pack max(const Pack& other) const { return Pack(lanes_.max(other.lanes_)); }
  [[nodiscard]] Pack min(const Pack& other) const { return Pack(lanes_.min(other.lanes_)); }
  [[nodiscard]] double least() const { return lanes_.minCoeff(); }
  [[nodiscard]] double greatest() const { return lanes_.maxCoeff(); }
  [[nodiscard]] double sum() const { return lanes_.sum(); }

  /// Eigen's exponential gives subnormal numbers, which are slow, where it should give 0.
  friend Pack bounded_exp(const Pack& x) { return Pack(x.max(-600.0).min(600.0).lanes_.exp()); }

  /// Its logarithm is wrong for them.
  friend Pack bounded_log(const Pack& x) { return Pack(x.max(1e-300).lanes_.log()); }

 private:
  using Lanes = Eigen::Array<double, size, 1>;

  template <class Derived>
  explicit Pack(const Eigen::ArrayBase<Derived>& expression) : lanes_(expression) {}

  Lanes lanes_;
};

}  // namespace sojourn::detail
