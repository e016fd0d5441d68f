#include <cmath>
#include <string>
#include <vector>

#include <boost/math/quadrature/tanh_sinh.hpp>

#include <sojourn/flowgraph/passage.hpp>
#include <sojourn/io/flowgraph.hpp>
#include <sojourn/io/law.hpp>

#include "support/catch.hpp"

using namespace sojourn;

TEST_CASE("a law of every listed family is saved, read back and used as a branch") {
  std::vector<AnyLaw<>> laws{Gompertz(-0.7, 0.4), LogLogistic(0.8, 1), GeneralisedGamma(0, 1, -2)};
  for (const LawFamily& family : law_families())
    laws.push_back(family.law(family.start({.mean = 0.2, .sd = 0.7})));
  for (const AnyLaw<>& law : laws) {
    INFO(law_json(law));
    const std::string saved =
        model_text(Flowgraph({{"a", "b", 1, law}, {"b", "c", 1, Gamma(1, 2)}}));
    const Flowgraph graph = read_flowgraph(ModelFile(saved, "saved.json", flowgraph_format));
    CHECK(family_of(graph.branches()[0].law)->family == family_of(law)->family);
    CHECK(family_of(graph.branches()[0].law)->values == family_of(law)->values);

    const AnyLaw<> passage = first_passage(graph, "a", "c");
    const double convolved = boost::math::quadrature::tanh_sinh<double>().integrate(
        [&](double t) { return cdf(law, t) * 2 * std::exp(-2 * (3 - t)); }, 0.0, 3.0, 1e-12);
    CHECK_THAT(cdf(passage, 3), WithinRel(convolved, 1e-9));
    CHECK_THAT(reach(passage), WithinRel(reach(law), 1e-14));
    CHECK_THAT(mean(passage), WithinRel(mean(law) + 0.5, 1e-12));
    CHECK_THAT(variance(passage), WithinRel(variance(law) + 0.25, 1e-12));
    CHECK_THAT(cdf(passage, quantile(passage, 0.2)), WithinRel(0.2, 1e-9));
  }
}

TEST_CASE("a law whose chance of ending was changed is not saved as its family") {
  CHECK(law_json(Gompertz(-1, 2)) == Json{{"family", "gompertz"}, {"shape", -1}, {"rate", 2}});
  CHECK_THROWS_WITH(law_json(given_arrival(Gompertz(-1, 2))), mentions("can be saved"));
  CHECK_THROWS_WITH(law_json(AnyLaw(Weibull(1, 2)).with_chance(0.5)), mentions("always ends"));
}
