#pragma once
#include <cmath>

// Long sums that keep their digits, or save their logarithms.
namespace sojourn::detail {

/// A sum that keeps its rounding errors (Knuth's two-sum), so that large terms may be taken back.
struct CompensatedSum {
  double sum = 0.0;
  double lost = 0.0;

  void operator+=(double term) {
    const double next = sum + term;
    const double taken = next - sum;
    lost += (sum - (next - taken)) + (term - taken);
    sum = next;
  }
  [[nodiscard]] double operator-(const CompensatedSum& other) const {
    return (sum - other.sum) + (lost - other.lost);
  }
  explicit operator double() const { return sum + lost; }
};

/// The sum of weight * log(x). Terms of weight 1 are multiplied up, and share one logarithm.
class SumOfLogs {
 public:
  void add(double weight, double x) {
    const double next = product_ * x;
    if (weight != 1) [[unlikely]] {
      sum_ += weight * std::log(x);
    } else if (next > 1e-300 && next < 1e300) {
      product_ = next;
    } else [[unlikely]] {
      sum_ += std::log(product_);
      product_ = x;
    }
  }
  [[nodiscard]] double total() const { return sum_ + std::log(product_); }

 private:
  double sum_ = 0.0;
  double product_ = 1.0;
};

}  // namespace sojourn::detail
