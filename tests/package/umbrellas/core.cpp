#include <sojourn/core.hpp>

auto use_core(const sojourn::Matrix<>& a, const sojourn::Vector<>& b) {
  return sojourn::nnls(a, b);
}

int main() {
  return use_core(sojourn::Matrix<>::Ones(2, 1), sojourn::Vector<>::Ones(2)).converged ? 0 : 1;
}
