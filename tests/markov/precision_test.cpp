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
