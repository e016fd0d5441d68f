#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include <sojourn/dbn.hpp>
#include <sojourn/io/network.hpp>

#include "dbn/brute_force.hpp"
#include "leukaemia/calibration.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

using ReferenceCase = nlohmann::json;

Evidence evidence_of(const Network& network, const ReferenceCase& entry) {
  Evidence evidence(network);
  for (const char* kind : {"hard", "soft"}) {
    const ReferenceCase findings = entry.value(kind, ReferenceCase::object());
    for (const auto& node : findings.items()) {
      const ReferenceCase slices =
          network.is_dynamic() ? node.value() : ReferenceCase{{"0", node.value()}};
      for (const auto& found : slices.items())
        if (found.value().is_string())
          evidence.observe(std::stoi(found.key()), node.key(), found.value().get<std::string>());
        else
          evidence.weigh(std::stoi(found.key()), node.key(),
                         found.value().get<std::vector<double>>());
    }
  }
  return evidence;
}

double gap_to(const Marginals& ours, const std::string& node, Index t,
              const ReferenceCase& theirs) {
  if (theirs.is_null()) return 0;
  const auto expected = theirs.get<std::vector<double>>();
  return largest_gap(ours(node).row(t).transpose(),
                     Vector<>::Map(expected.data(), std::ssize(expected)));
}

void check_dynamic_case(const Engine& engine, const ReferenceCase& entry) {
  const Evidence evidence = evidence_of(engine.network(), entry);
  const QueryOptions options{.steps = entry["steps"].get<Index>()};
  for (const std::string kind : {"smoothed", "filtered"}) {
    if (!entry.contains(kind)) continue;
    const Marginals ours =
        kind == "smoothed" ? smooth(engine, evidence, options) : filter(engine, evidence, options);
    CHECK_THAT(ours.log_evidence, WithinAbs(entry["log_evidence"].get<double>(), 1e-9));
    for (const auto& node : entry[kind].items())
      for (std::size_t i = 0; i < entry["slices"].size(); ++i)
        CHECK(gap_to(ours, node.key(), entry["slices"][i].get<Index>(), node.value()[i]) < 1e-9);
  }
}

}  // namespace

TEST_CASE("two-slice networks match pyAgrum, from each format") {
  const ReferenceCase cases = reference("dbn.json")["dynamic"];
  for (const std::string name : {"cll", "hmm", "coupled10", "sparse25"})
    for (const char* format : {".bif", ".bifxml", ".xdsl"}) {
      CAPTURE(name, format);
      const Engine engine(read_network(in_repository("tests/data/networks/" + name + format)));
      CHECK(engine.route() == (name == "cll" || name == "hmm" ? Route::sparse : Route::factored));
      for (const auto& entry : cases[name + ".bifxml"]) check_dynamic_case(engine, entry);
    }
}

TEST_CASE("the leukaemia network built in code matches pyAgrum, on both routes") {
  const ReferenceCase cases = reference("dbn.json")["dynamic"]["cll.bifxml"];
  const Engine sparse(leukaemia::network()),
      factored(leukaemia::network(), {.route = Route::factored});
  CHECK(sparse.joint_states() == 2928);
  CHECK(factored.joint_states() == 110'592);
  for (const auto& entry : cases)
    check_dynamic_case(entry["steps"] == 4 ? factored : sparse, entry);
}

#ifdef SOJOURN_EXTERNAL_DATA
TEST_CASE("public static networks match pyAgrum", "[external]") {
  const ReferenceCase cases = reference("dbn.json")["static"];
  for (const auto& file : cases.items()) {
    CAPTURE(file.key());
    const Engine engine(read_network(SOJOURN_EXTERNAL_DATA "/networks/" + file.key()));
    CHECK(parse_network(to_xmlbif(engine.network()), "saved") == engine.network());
    for (const auto& entry : file.value()) {
      const Marginals ours = smooth(engine, evidence_of(engine.network(), entry));
      CHECK_THAT(ours.log_evidence, WithinAbs(entry["log_evidence"].get<double>(), 1e-9));
      for (const auto& node : entry["marginals"].items())
        CHECK(gap_to(ours, node.key(), 0, node.value()) < 1e-9);
    }
  }
}

TEST_CASE("a dynamic network saved by SMILE matches pyAgrum", "[external]") {
  const ReferenceCase entry = reference("dbn.json")["dynamic"]["tutorial6.xdsl"][0];
  const Engine engine(read_network(SOJOURN_EXTERNAL_DATA "/networks/tutorial6.xdsl"));
  check_dynamic_case(engine, entry);
  CHECK(gap_to(smooth(engine, evidence_of(engine.network(), entry)), "Location", 2,
               entry["timeless"]["Location"]) < 1e-9);
}
#endif
