#include <cmath>
#include <iostream>

#include "mixed_flags/parts.hpp"

int main() {
  int wrong = 0;
  const auto check = [&](const char* name, double value, double truth) {
    if (std::abs(value / truth - 1) < 1e-9) return;
    std::cerr << name << " is " << value << ", not " << truth << '\n';
    ++wrong;
  };
  check("the residual", least_squares_residual(), std::sqrt(12 * 1.5));
  check("the probability", erlang_probability(), 1 - std::exp(-6.0) * (1 + 6 + 18 + 36));
  check("the mean number of steps", steps_to_ruin(), 50.0 * 100);
  check("Cox's z", cox_z(), std::log(3.0) / std::sqrt(1.0 / 30 + 1.0 / 10));
  return wrong;
}
