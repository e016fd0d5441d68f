#include <cmath>

#include <sojourn/core/uniformisation.hpp>

#include "support/catch.hpp"

using namespace sojourn;

TEST_CASE("uniformisation follows a fast phase and then a slow one, at times in any order") {
  const double fast = 1e8, slow = 1e-8;
  Uniformisation<> chain({1, 0}, Matrix<>{{-fast, fast}, {0, -slow}}, Vector<>{{0, slow}});
  for (const double t : {3e9, 1e-9, 0.0, 1.0, 2e-7, 1e8}) {
    const PhaseOccupancy<> now = chain.at(t);
    const Vector<> phases = Vector<>::Map(now.phases.data(), 2) * std::exp(now.log_scale);
    const double second =
        std::exp(-slow * t) * -std::expm1((slow - fast) * t) * fast / (fast - slow);
    CHECK_THAT(phases[0], WithinRel(std::exp(-fast * t), 1e-13));
    CHECK_THAT(phases[1], WithinRel(second, 1e-13));
    CHECK_THAT(phases.sum() + now.absorbed, WithinAbs(1, 1e-14));
  }
  CHECK_THAT(chain.at(1e-20).absorbed, WithinRel(0.5e-40, 1e-11));
  const PhaseOccupancy<> late = chain.at(1e13);
  CHECK_THAT(late.log_scale + std::log(late.phases[1]), WithinRel(-1e5, 1e-13));
  CHECK_THROWS_AS(chain.at(-1), InputError);
}
