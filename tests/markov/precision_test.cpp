#include <boost/multiprecision/cpp_bin_float.hpp>
#include <boost/multiprecision/eigen.hpp>

#include <sojourn/markov/all_pairs.hpp>
#include <sojourn/markov/long_run.hpp>
#include <sojourn/markov/passage_law.hpp>

#include "markov/chains.hpp"

using namespace sojourn;

TEMPLATE_TEST_CASE("chains are solved to the precision of their type", "", long double,
                   boost::multiprecision::cpp_bin_float_50) {
  using Real = TestType;
  const auto close = [](const Real& value, const Real& truth) {
    using std::abs;
    return abs(value / truth - 1) < 1000 * std::numeric_limits<Real>::epsilon();
  };
  const Real third = Real(1) / 3;
  const Chain<Real> small = ladder<Real>(2, third, Real(1) / 7);
  CHECK(close(stationary_law(small)[0], Real(3) / 10));
  const PassageMoments<Real> pairs = first_passage_moments(small);
  CHECK(close(pairs.mean(1, 0), 7));
  CHECK(close(pairs.sd(1, 0) * pairs.sd(1, 0), 42));
  CHECK(close(survival(first_passage(small, "0", "1"), 3), Real(8) / 27));
  CHECK(median(first_passage(small, "0", "1")) == 2);
  CHECK(close(mean(first_passage(ladder<Real>(101, third, third), "0", "100")), 15'150));
}

TEST_CASE("probabilities and times may pass the range of long double on the way") {
  // The stationary law falls by a factor of 1,000 at each of 2,000 rungs, in either order.
  check_close(stationary_law(ladder(2000, 0.0005, 0.5))[2], 0.999e-6);
  check_close(stationary_law(ladder(2000, 0.5, 0.0005))[1997], 0.999e-6);
  // Given that it ever climbs 2,000 rungs against such odds, a walk climbs as if they were swapped.
  SparseRows<> matrix = ladder(2002, 0.0005, 0.5).matrix();
  matrix.coeffRef(0, 0) = 1;
  matrix.coeffRef(0, 1) = 0;
  const PassageTimes<> times = passage_times(Chain<>(numbered(2002), matrix), {"2001"});
  CHECK(times.reach[1] == 0);
  check_close(times.mean[1000], 1001 / (0.5 - 0.0005), 1e-10);
}

TEST_CASE("wide numbers keep their digits across the borders of their exponent") {
  using Wide = detail::Wide<double>;
  for (const double a :
       {0.0, 5e-324, 3e-160, -0x1p-256, 0x1.8p-257, 1.5, 0x1p256, -0x1.8p255, 7e299})
    for (const double b : {2e-170, 0x1p-256, -3.0, 0x1.4p255, 1e290}) {
      CHECK(double(Wide(a) + b) == a + b);
      CHECK(double(Wide(a) * b) == a * b);
      CHECK(double(Wide(a) / b) == a / b);
      CHECK((Wide(a) < b) == (a < b));
      check_close(double(sqrt(Wide(a) * a * b * b) / std::abs(b)), std::abs(a), 1e-15);
    }
}
