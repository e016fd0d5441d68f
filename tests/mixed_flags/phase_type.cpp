#include <sojourn/laws/phase_type.hpp>

#include "mixed_flags/parts.hpp"

/// P(T <= 3) for Erlang(4, 2).
double erlang_probability() {
  using namespace sojourn;
  const Matrix<> generator{{-2, 2, 0, 0}, {0, -2, 2, 0}, {0, 0, -2, 2}, {0, 0, 0, -2}};
  return cdf(PhaseType<>(Vector<>{{1, 0, 0, 0}}, generator), 3.0);
}
