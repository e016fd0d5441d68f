#include <string>

#include <sojourn/flowgraph/passage.hpp>
#include <sojourn/io/flowgraph.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"
#include "support/flowgraphs.hpp"
#include "support/scratch.hpp"

using namespace sojourn;

namespace {

Flowgraph<> flowgraph_in(const std::string& content) {
  return read_flowgraph(ModelFile(content, "typed.json", flowgraph_format));
}

/// The version-1 file, with one slip of the pen.
Flowgraph<> mistyped_flowgraph(const std::string& right, const std::string& wrong) {
  std::string content = read_file(in_repository("tests/data/models/flowgraph_v1.json"));
  return flowgraph_in(content.replace(content.find(right), right.size(), wrong));
}

}  // namespace

TEST_CASE("a version-1 flowgraph file with every family is read") {
  const Flowgraph graph = read_flowgraph(in_repository("tests/data/models/flowgraph_v1.json"));
  CHECK(graph.states() == Labels{"well", "ill", "dead"});
  REQUIRE(graph.branches().size() == 5);
  CHECK(graph.branches()[1].law.target<Weibull<>>()->scale() == 5);
  CHECK(graph.branches()[3].law.target<PhaseType<>>()->generator()(1, 0) == 0.5);
  CHECK_THAT(reach(first_passage(graph, "well", "dead")), WithinRel(11.0 / 26, 1e-14));
}

TEST_CASE("a flowgraph is saved and read back to the last bit") {
  Random random(4);
  const auto law = [](Random& r) -> AnyLaw<> {
    const double a = 0.1 + r.exponential(), b = 0.1 + r.exponential();
    const PhaseType stiff(Vector<>{{0.1, 0.7}}, Matrix<>{{-a, a}, {b, -b - 1e-9}},
                          Vector<>{{0, 1e-9}});
    return std::vector<AnyLaw<>>{Gamma(a, b), Weibull(a, b), Lognormal(a, b), made_up::mixture(r),
                                 stiff}[to_size(r.below(5))];
  };
  const Flowgraph graph(made_up::ladder(12, law, random, 0.1).branches(),
                        {"<script>", "=1+1 \"é\""});
  const Scratch folder;
  write_flowgraph(folder.path("model.json"), graph);
  const Flowgraph back = read_flowgraph(folder.path("model.json"));
  CHECK(back.states() == graph.states());
  CHECK(model_text(back) == model_text(graph));
  CHECK(cdf(first_passage(back, "0", "11"), 20) == cdf(first_passage(graph, "0", "11"), 20));

  CHECK_THROWS_WITH(model_text(Flowgraph({{"a", "b", 1, made_up::InverseGaussian()}})),
                    mentions("from 'a' to 'b': only Erlang mixtures"));
}

TEST_CASE("a mistake in a hand-typed flowgraph is named with its place") {
  const auto check = [](const std::string& right, const std::string& wrong,
                        const std::string& message) {
    CHECK_THROWS_WITH(mistyped_flowgraph(right, wrong),
                      mentions("typed.json: ") && mentions(message));
  };
  check("\"gamma\"", "\"gama\"", "branches[0].law: there is no family 'gama'");
  check("\"rate\": 1", "\"scale\": 1", "branches[0].law: 'scale' has no meaning");
  check("\"scale\": 5", "\"scale\": -5", "branches[1].law: a Weibull law's scale must be positive");
  check(", \"sigma\": 0.9", "", "branches[2].law: 'sigma' is missing");
  check("[-3, 1]", "[-3, 4]", "branches[3].law: row 1 of the generator");
  check("[0.5, -1]", "[0.5]", "branches[3].law.generator: row 2");
  check("[1, 3]", "[1, 2.5]", "branches[4].law.shapes[1]: expected a whole number");
  check("[0.7, 0.3]", "[0.7, 0.4]", "branches[4].law: an Erlang mixture's weights must sum to 1");
  check("0.4", "\"0.4\"", "branches[0].probability: expected a number");
  check("0.4", "40", "from 'well' to 'ill' needs a probability from 0 to 1");
  check("0.4", "0.95", "leaving 'well' sum to 1.05");
  check("0.4,", "0.4", "line 6");
  check("\"ill\"", "\"\uFF49ll\"", "Unicode");
  check("\"ill\"", "\"Ill \"", "branches[2].from: 'ill' and 'Ill ' differ only");
  check("\"branches\"", R"("states": ["well", "dead"], "branches")",
        "branches[0].to: there is no state 'ill'");
  check("\"version\": 1", "\"version\": 4", "newer");
}
