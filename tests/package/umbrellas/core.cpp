#include <sojourn/core.hpp>

auto use_core(const sojourn::Matrix<>& a, const sojourn::Vector<>& b) {
  return sojourn::nnls(a, b);
}
