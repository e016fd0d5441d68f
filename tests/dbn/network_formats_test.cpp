#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/dbn.hpp>
#include <sojourn/io/evidence.hpp>
#include <sojourn/io/network.hpp>

#include "dbn/brute_force.hpp"
#include "dbn/edited_network.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

constexpr const char* hugin_file = "tests/fuzz/seeds/fever.net";
constexpr const char* noisy_file = "tests/fuzz/seeds/noisy.xdsl";
constexpr const char* version_2_file = "tests/data/models/network_2.bifxml";
constexpr const char* version_3_file = "tests/data/models/network_3.bifxml";
constexpr const char* version_4_file = "tests/data/models/network_4.bifxml";

/// It has all that version 2 of the format adds.
Network binned_and_ageing() {
  const Bins bili{.cuts = {1, 3.5}, .range = {0.3, 3, 28}};
  const auto death = [](double log_odds) {
    return logistic({log_odds}, {{previous("bili"), ">=3.5", {1.5}}});
  };
  const Network network =
      NetworkBuilder()
          .node("bili", bili.names(), {0.5, 0.25, 0.25})
          .binned("bili", bili)
          .node("edema", {"0", "0.5", "1"},
                noisy_max({0.75, 0.25, 0}, {{"bili", ">=3.5", {0.5, 0.25, 0.25}}}))
          .node("drug", {"no", "yes"}, Definition{1, 0}.from(3, {0.5, 0.5}))
          .node("dead", {"no", "yes"}, {1, 0}, death(-3).from(10, death(-2)))
          .build({.slice_length = 0.5});
  return with_absorbing(network, is("dead", "yes"));
}

Subjects patients_in(const std::string& content) {
  const Network network = binned_and_ageing();
  return read_subjects(Csv(content, "file", EvidenceColumns().csv(network)), network);
}

}  // namespace

TEST_CASE("a saved network keeps its cuts, slices, formulas and changes") {
  const Network network = binned_and_ageing();
  CHECK(read_network(in_repository(version_2_file)) == network);
  CHECK(parse_network(to_xmlbif(network), "saved") == network);
  CHECK(parse_network(to_xmlbif(network), "saved", {.rescale = true}) == network);
  CHECK(parse_network(to_xmlbif(unroll(network, 3)), "saved") == unroll(network, 3));
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Random random(seed);
    const Network changing = with_random_changes(random_network(random, 4), random);
    CHECK(parse_network(to_xmlbif(changing), "saved") == changing);
  }
  CHECK_THROWS_WITH(edited(version_2_file, "cuts 1 3.5", "cuts 3.5 1"), mentions("ascend"));
  CHECK_THROWS_WITH(edited(version_2_file, "cuts 1 3.5", "cuts 1"), mentions("needs 2 cuts"));
  CHECK_THROWS_WITH(edited(version_2_file, "0 1.5", "0 1.6"),
                    mentions("not what its formula gives"));
  CHECK_THROWS_WITH(edited(version_2_file, "changes 3", "changes 1"), mentions("from 2 to"));
  CHECK_THROWS_WITH(edited(version_2_file, ".range", ".unit"),
                    mentions("'sojourn.unit' has no meaning"));
}

TEST_CASE("a saved formula keeps its product terms") {
  const Network network = read_network(in_repository(version_3_file));
  const Table& table = network.table(Slice::later, 2);
  for (std::size_t row = 0; row < 24; ++row) {  // by period, own past, arm and grade
    const double late = row < 12 ? 0 : 1, arm = row % 6 < 3 ? 0 : 1;
    const auto grade = static_cast<double>(row % 3);
    const double log_odds = -3 + late + 0.5 * grade + 0.75 * arm * (grade - 1) - 2 * arm * late;
    CHECK_THAT(table.probabilities[2 * row + 1],
               WithinAbs(row % 12 < 6 ? 1 / (1 + std::exp(-log_odds)) : 1, 1e-14));
  }
  CHECK_THAT(to_xmlbif(network), mentions("sojourn.network 3"));
  CHECK_THAT(to_xmlbif(binned_and_ageing()), mentions("sojourn.network 2"));
  CHECK(parse_network(to_xmlbif(network), "saved") == network);

  const auto with_term = [](const std::string& start) {
    return edited(version_3_file, "0 0.75 1 1", start);
  };
  CHECK_THROWS_WITH(with_term("0 0.75 1"), mentions("have 21 numbers, but each needs 11"));
  CHECK_THROWS_WITH(with_term("0 1e300 1e300 1"), mentions("product term of 'dead' overflows"));
  CHECK_THROWS_WITH(with_term("0 x 1 1"), mentions("is not a number"));
  CHECK_THROWS_WITH(edited(version_3_file, "logistic", "noisy_max"), mentions("only a logistic"));
}

TEST_CASE("a saved network keeps its outcome, which a patient who is seen has not had") {
  const Network network = read_network(in_repository(version_4_file));
  CHECK(network.outcome() == 1U);
  CHECK(parse_network(to_xmlbif(network), "saved") == network);
  CHECK(network.with_tables(network.tables()) == network);
  CHECK_THROWS_WITH(edited(version_4_file, "outcome dead", "outcome gone"), mentions("'gone'"));

  const auto dead = [&](const std::string& findings) {
    const Evidence patient = read_evidence(Csv(findings, "file"), network);
    return Vector<>(smooth(network, patient, {.steps = 4})("dead", "yes"));
  };
  const Vector<> seen = dead("slice,node,state\n3,ill,yes\n");
  CHECK(seen[3] == 0);
  CHECK_THAT(seen[4], WithinAbs(0.25, 1e-12));
  const Vector<> died = dead("slice,node,state\n1,ill,no\n2,dead,yes\n3,ill,yes\n");
  CHECK(died[1] == 0);
  CHECK_THAT(died[2], WithinAbs(1, 1e-12));
}

TEST_CASE("product terms are refitted, and follow their table when it is rearranged") {
  const Network network = read_network(in_repository(version_3_file));
  const Nodes& nodes = network.nodes();
  const Table& table = network.table(Slice::later, 2);
  const auto gives = [&](Table changed, const std::vector<double>& wanted) {
    dbn::detail::expand_formula(nodes, 2, changed);
    return std::ranges::equal(changed.probabilities, wanted,
                              [](double a, double b) { return std::abs(a - b) < 1e-4; });
  };
  Table start = table;
  for (ProductTerm& term : start.formula.value().products) term.log_odds = {0, 0};
  std::vector<double> counts = table.probabilities;
  for (double& count : counts) count *= 1000;
  const FittedTable fit = fit_table(nodes, 2, start, counts, 0);
  CHECK(gives(fit.table, table.probabilities));

  const Table late = dbn::detail::table_in(table, 5);
  CHECK(gives(late, late.probabilities));
  const Table swapped = dbn::detail::with_states_swapped(nodes, network.tables(), 1, 0, 2).later[2];
  CHECK(gives(swapped, swapped.probabilities));

  start.formula.value().products[0].by_parent.pop_back();
  CHECK_THROWS_WITH(fit_table(nodes, 2, start, counts), mentions("7 for its parents' states"));
}

TEST_CASE("a patient's raw values are evidence") {
  const Network network = binned_and_ageing();
  CHECK(network.nodes().states(0).names() == std::vector<std::string>{"<1", "1 to <3.5", ">=3.5"});
  Evidence typed(network);
  typed.measure(0, "bili", 0.99)
      .measure(1, "bili", 1)
      .measure(2, "bili", undefined)
      .measure(3, "bili", 3.5);
  CHECK((typed(0, "bili") == "<1" && typed(1, "bili") == "1 to <3.5" && typed(2, "bili").empty() &&
         typed(3, "bili") == ">=3.5"));
  CHECK_THROWS_WITH(typed.measure(0, "edema", 1), mentions("no cuts"));

  const Evidence visits =
      patients_in("time;Bili;edema\n0;0,4;0,50\n0,9;>=3.5;1,0\n1,6;NA;0\n").evidence[0];
  CHECK((visits(0, "bili") == "<1" && visits(0, "edema") == "0.5" && visits(2, "bili") == ">=3.5" &&
         visits(2, "edema") == "1"));
  CHECK((visits(3, "bili").empty() && visits.last_slice() == 3));
  CHECK(patients_in("slice,node,state\n4,bili,2e0\n4,dead,no\n").evidence[0](4, "bili") ==
        "1 to <3.5");

  const Subjects cohort = patients_in("id,bili\na,2\nb,340\n");
  CHECK(cohort.evidence[1](0, "bili") == ">=3.5");
  REQUIRE(cohort.warnings.size() == 1);
  CHECK_THAT(cohort.warnings[0], mentions("line 3, column 'bili': 340 is far outside"));
  CHECK_THROWS_WITH(patients_in("id,bili\na,2\na,3\n"), mentions("no column 'slice'"));
  CHECK_THROWS_WITH(patients_in("visit,bili\n3,2\n"), mentions("no column 'slice'"));
  CHECK_THROWS_WITH(patients_in("time,bili\n0,<0.3\n"), mentions("line 2") && mentions("a number"));
  CHECK_THROWS_WITH(patients_in("time,bili\n-1,2\n"), mentions("line 2, column 'time'"));
}

TEST_CASE("XDSL's noisy-MAX is read by strength, with net parameters and the leak last") {
  const auto fever = [](const Network& network, const char* flu, const char* abscess) -> Vector<> {
    return posterior(network,
                     Evidence(network, {{0, "Flu", flu}, {0, "Abscess", abscess}}))("Fever")
        .row(0);
  };
  const auto from_cumulative = [](double not_high, double none) {
    return Eigen::Vector3d(1 - not_high, not_high - none, none);
  };
  const Network network = read_network(in_repository(noisy_file));
  CHECK(largest_gap(fever(network, "no", "none"), Eigen::Vector3d(0.01, 0.04, 0.95)) < 1e-15);
  CHECK(largest_gap(fever(network, "no", "small"), from_cumulative(0.9 * 0.99, 0.6 * 0.95)) <
        1e-15);
  CHECK(largest_gap(fever(network, "yes", "large"),
                    from_cumulative(0.5 * 0.3 * 0.99, 0.2 * 0.1 * 0.95)) < 1e-15);
  CHECK(parse_network(to_xmlbif(network), "saved") == network);
  CHECK(edited(noisy_file, "<strengths>0 1 2 0 1</strengths>", "") ==
        edited(noisy_file, "2 0 1<", "0 1 2<"));
  CHECK_THROWS_WITH(edited(noisy_file, "2 0 1<", "2 0 0<"),
                    mentions("each state of 'Abscess' once"));
  CHECK_THROWS_WITH(edited(noisy_file, " 0.01 0.04 0.95", ""),
                    mentions("line 16") && mentions("has 15 parameters"));
  CHECK_THROWS_WITH(edited(noisy_file, "0.95", "0.9"), mentions("sums to 0.95"));
}

TEST_CASE("Hugin's NET is read with its class, subtypes, comments and attributes") {
  const Network fever =
      NetworkBuilder()
          .node("Age", {"0 - 18", "18 - 65", "old"}, {0.2, 0.6, 0.2})
          .binned("Age", {.cuts = {18, 65}})
          .node("Flu", {"false", "true"}, given({"Age"}, {0.7, 0.3, 0.9, 0.1, 0.9, 0.1}))
          .node("Doses", {"0", "2.5"}, uniform())
          .node("Fever", {"<38", ">=38, or 5% more"},
                given({"Flu", "Doses"}, {0.9, 0.1, 0.95, 0.05, 0.2, 0.8, 0.6, 0.4}))
          .build();
  CHECK(read_network(in_repository(hugin_file)) == fever);
  CHECK(edited(hugin_file, "\n", "\r\n") == fever);
  CHECK(edited(hugin_file, "Age in years", "\xC5lder") == fever);
  CHECK(edited(hugin_file, "(Fever | Flu Doses)", "( Fever|Flu % and\n Doses )") == fever);

  CHECK_THROWS_WITH(edited(hugin_file, "5E-2", "0,05"),
                    mentions("line 38, column 11: '0,05' is not a number"));
  CHECK_THROWS_WITH(edited(hugin_file, "5E-2", "1"),
                    mentions("line 35") && mentions("sums to 1.95"));
  CHECK_NOTHROW(edited(hugin_file, "5E-2", "1", {.rescale = true}));
  CHECK_THROWS_WITH(edited(hugin_file, "node Flu", "decision Flu"),
                    mentions("decision node 'Flu'"));
  CHECK_THROWS_WITH(edited(hugin_file, "discrete", "continuous"),
                    mentions("continuous node 'Age'"));
  CHECK_THROWS_WITH(edited(hugin_file, "\tdata = (0.7", "%"), mentions("expressions alone"));
  CHECK_THROWS_WITH(edited(hugin_file, "Fever | Flu", "Fever Flu |"), mentions("for one node"));
  CHECK_THROWS_WITH(edited(hugin_file, "Flu Doses", "Flu Dose"), mentions("no node 'Dose'"));
  CHECK_THROWS_WITH(edited(hugin_file, "potential (Doses |) { }", ""),
                    mentions("'Doses' has no table"));
  CHECK_THROWS_WITH(edited(hugin_file, "} % class", "%"), mentions("the end of the file"));
  CHECK_THROWS_WITH(edited(hugin_file, "65 infinity", "65"), mentions("lists 3 states"));
}

TEST_CASE("NET is read as bnlearn and pyAgrum write it") {
  CHECK(read_network(in_repository("tests/data/networks/dose_bnlearn.net")) ==
        NetworkBuilder()
            .node("ill", {"no", "yes"},
                  given({"blood group", "dose(mg)"},
                        {0.9, 0.1, 0.7, 0.3, 0.5, 0.5, 0.8, 0.2, 0.6, 0.4, 0.4, 0.6}))
            .node("blood group", {"A or B", "O"}, {0.25, 0.75})
            .node("dose(mg)", {"[0_1]", "_1_5]", "_5_9]"}, {0.5, 0.3, 0.2})
            .build());
  const auto prognosis = [](const char* file) {
    const Network network = read_network(in_repository(file));
    return smooth(network, Evidence(network, {{0, "ObsA", "s1"}, {3, "ObsA", "s4"}}))("Hidden");
  };  // pyAgrum reads BIF in single precision
  CHECK(largest_gap(prognosis("tests/data/networks/hmm_pyagrum.net"),
                    prognosis("tests/data/networks/hmm.bif")) < 1e-6);
  CHECK(
      parse_network(
          "net {name = x;} node b {states = ([0;1.5[ [1.5;3] );} potential (b) {data = (0.5 0.5);}",
          "file")
          .nodes()
          .states(0)[0] == "[0;1.5[");
}
