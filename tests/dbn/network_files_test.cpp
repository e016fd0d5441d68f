#include <string>

#include <sojourn/dbn.hpp>
#include <sojourn/io/evidence.hpp>
#include <sojourn/io/network.hpp>
#include <sojourn/plot/network_report.hpp>

#include "dbn/brute_force.hpp"
#include "dbn/edited_network.hpp"
#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

constexpr const char* bif_file = "tests/fuzz/seeds/lawn.bif";
constexpr const char* xdsl_file = "tests/fuzz/seeds/relapse.xdsl";
constexpr const char* xmlbif_file = "tests/data/models/network_1.bifxml";

Network rain_and_coat() {
  return NetworkBuilder()
      .node("Rain", {"no", "yes"}, uniform(), uniform({previous("Rain")}))
      .node("Coat", {"no", "yes", "NA"}, uniform({"Rain"}))
      .build();
}

Evidence evidence_in(const std::string& content, const EvidenceColumns& columns = {}) {
  return read_evidence(Csv(content, "file", columns.csv(rain_and_coat())), rain_and_coat(),
                       columns);
}

}  // namespace

TEST_CASE("BIF is read with its defaults, whole tables, quotes and comments") {
  const Network lawn =
      NetworkBuilder()
          .node("Rain", {"no", "yes"}, {0.7, 0.3})
          .node("Hose", {"off", "half on", ">=1/2"}, given({"Rain"}, {0.5, 0.3, 0.2, 1, 0, 0}))
          .node("Wet", {"no", "yes"},
                given({"Rain", "Hose"},
                      [](State rain, State hose) {
                        return rain == "no" && hose == "off" ? Row{0.99, 0.01} : Row{0.2, 0.8};
                      }))
          .build();
  CHECK(read_network(in_repository(bif_file)) == lawn);
  CHECK(edited(bif_file, "\n", "\r\n") == lawn);
  CHECK(edited(bif_file, "1/2", "1/2\u00A0") == lawn);  // such a name could not be saved exactly
  CHECK(edited(bif_file, "network", "\uFEFFNETWORK") == lawn);

  CHECK_THROWS_WITH(edited(bif_file, "0.99,", "0.9x,"),
                    mentions("line 4, column 13: '0.9x' is not a number"));
  CHECK_THROWS_WITH(
      edited(bif_file, "0.99,", "0.9,"),
      mentions("line 3, column 13: the row of 'Wet' given Rain = no, Hose = off sums to 0.91"));
  CHECK_NOTHROW(edited(bif_file, "0.99,", "0.9,", {.rescale = true}));
  CHECK_THROWS_WITH(edited(bif_file, "default 0.2 0.8;", ""),
                    mentions("no row given Rain = no, Hose = half on"));
  CHECK_THROWS_WITH(edited(bif_file, "default", "(no, off)"),
                    mentions("two rows given Rain = no, Hose = off"));
  CHECK_THROWS_WITH(edited(bif_file, "(no, off)", "(no, of)"),
                    mentions("'Hose' has no state 'of'"));
  CHECK_THROWS_WITH(edited(bif_file, "[ 2 ]", "[ 3 ]"), mentions("'3' states, but lists 2"));
  CHECK_THROWS_WITH(edited(bif_file, "discrete[3]", "continuous"), mentions("found 'continuous'"));
  CHECK_THROWS_WITH(edited(bif_file, "probability ( Rain )", "//"),
                    mentions("'Rain' has no table"));
  CHECK_THROWS_WITH(edited(bif_file, "half on", "half \xE9"), mentions("not UTF-8"));
  CHECK_THROWS_WITH(edited(bif_file, "0.2 0; }", "0.2"), mentions("the end of the file"));
  CHECK_THROWS_WITH(parse_network("slice,node,state\n", "file"), mentions("as in a BIF file"));
  CHECK_THROWS_WITH(parse_network(" \n", "file"), mentions("empty"));
}

TEST_CASE("GeNIe's dynamic section is read, and what is unsupported is refused by name") {
  CHECK(read_network(in_repository(xdsl_file)) ==
        NetworkBuilder()
            .constant("Risk", {"low", "high"}, {0.8, 0.2})
            .node("Ill", {"no", "yes"}, given({"Risk"}, {1, 0, 0.5, 0.5}),
                  given({"Risk", previous("Ill")}, {0.9, 0.1, 0.4, 0.6, 0.7, 0.3, 0.2, 0.8}))
            .node("Well", {"no", "yes"}, given({"Ill"}, {0, 1, 1, 0}))
            .build());
  CHECK_THROWS_WITH(edited(xdsl_file, "order=\"1\"", "order=\"2\""),
                    mentions("line 17") && mentions("'Ill' has a table of order '2'"));
  CHECK_THROWS_WITH(edited(xdsl_file, "deterministic", "noisyadder"),
                    mentions("<noisyadder> 'Well' is not supported"));
  CHECK_THROWS_WITH(edited(xdsl_file, "id=\"Risk\"", "id=\"Risk\" dynamic=\"anchor\""),
                    mentions("'Risk' has dynamic='anchor'"));
  CHECK_THROWS_WITH(edited(xdsl_file, "\"Well\" dynamic=\"plate\"", "\"Well\""),
                    mentions("'Well' belongs to no slice"));
  CHECK_THROWS_WITH(edited(xdsl_file, "0.8 0.2", "0,8 0,2"), mentions("'0,8' is not a number"));
  CHECK_THROWS_WITH(edited(xdsl_file, "</nodes>", ""), mentions("the XML is broken"));
}

TEST_CASE("XDSL's parents are in GeNIe's order, unless pyAgrum wrote them") {
  const char* file = "tests/data/networks/cll.xdsl";
  const auto first_parent = [&](const std::string& writer, XdslOrder order = XdslOrder::automatic) {
    const Network network = edited(file, "aGrUM 2.3.2", writer, {.xdsl_order = order});
    return network.nodes().name(
        network.table(Slice::later, network.nodes().index("Infections")).parents[0].node);
  };
  CHECK(first_parent("GeNIe 5.0") == "Survival");  // as listed
  CHECK(first_parent("aGrUM 2.3.2") == "Infections");
  CHECK(first_parent("aGrUM 3.1.1") == "Infections");
  CHECK_THROWS_WITH(first_parent("aGrUM 4.0.0"), mentions("--xdsl-order"));
  CHECK(first_parent("aGrUM 4.0.0", XdslOrder::pyagrum) == "Infections");
}

TEST_CASE("an option that a file's format has no use for is refused") {
  for (const char* file : {bif_file, xmlbif_file})
    CHECK_THROWS_WITH(read_network(in_repository(file), {.xdsl_order = XdslOrder::genie}),
                      mentions("no effect"));
  CHECK_THROWS_WITH(read_network(in_repository(xdsl_file), {.as_static = true}),
                    mentions("not static"));
}

TEST_CASE("a comment ends a word of BIF, but not a property") {
  const Network lawn = read_network(in_repository(bif_file));
  CHECK(edited(bif_file, "{ no, yes }", "{no/* dry, or so */,yes// wet\n}") == lawn);
  CHECK(edited(bif_file, "0.99, 0.01;", "0.99/**/0.01//\n;") == lawn);
  CHECK(edited(bif_file, "variable Rain {", "variable/**/Rain// sky\n{") == lawn);
  CHECK(edited(bif_file, "(no, off)", "(no/* a, b */ off/**/)") == lawn);
  CHECK(edited(bif_file, "position = (1, 2)", "source = http://example.org/*") == lawn);
  CHECK_THROWS_WITH(edited(bif_file, "(no, off)", "(no)"), mentions("1 states for 2 parents"));
  CHECK_THROWS_WITH(edited(bif_file, "(no, off)", "(no, off"), mentions("expected ')'"));
}

TEST_CASE("BIF is read with the names that bnlearn writes") {
  const Network network = parse_network(
      "variable dose(mg) {\n type discrete [ 2 ] { [-1.5_2e+03], _2e+03_Inf] };\n}\n"
      "variable blood group {\n type discrete [ 2 ] { A or B, x;y|z };\n}\n"
      "probability ( dose(mg) ) {\n table 0.25, 0.75;\n}\n"
      "probability ( blood group | dose(mg) ) {\n"
      " (_2e+03_Inf]) 0.1, 0.9;\n ([-1.5_2e+03]) 0.6, 0.4;\n}\n",
      "file");
  CHECK(network ==
        NetworkBuilder()
            .node("dose(mg)", {"[-1.5_2e+03]", "_2e+03_Inf]"}, {0.25, 0.75})
            .node("blood group", {"A or B", "x;y|z"}, given({"dose(mg)"}, {0.6, 0.4, 0.1, 0.9}))
            .build());
}

TEST_CASE("six printed digits, a stray below 0 and the false comments of pyAgrum 2.1 are read") {
  const auto row = [](const std::string& numbers) {
    return parse_network("variable A {type discrete[6]{a b c d e f};} probability (A) {table " +
                             numbers + ";}",
                         "file")
        .table(Slice::first, 0)
        .probabilities;
  };
  CHECK_THAT(row("0.166667 0.166667 0.166667 0.166667 0.166667 0.166667")[0],
             WithinRel(1. / 6, 1e-15));
  CHECK(row("0.5 0.5 0 0 0 -2.22e-16")[5] == 0);
  CHECK_THROWS_WITH(row("0.16667 0.16667 0.16667 0.16667 0.16667 0.16667"), mentions("1.00002"));
  CHECK_THROWS_WITH(row("0.5 0.5 0 0 1e-7 -1e-7"), mentions("not a probability"));
  CHECK(edited(xmlbif_file, "<OUTCOME>no", "<!- OUTCOME are not used (see fast)->\n<OUTCOME>no") ==
        read_network(in_repository(xmlbif_file)));
}

TEST_CASE("a name in either of Unicode's forms is one name") {
  for (const auto& [file, name] :
       {std::pair(bif_file, "Rain"), {xdsl_file, "Risk"}, {xmlbif_file, "Ill"}})
    CHECK(edited(file, name, "Re\u0301sultat").nodes().names().find("R\u00E9sultat"));
}

TEST_CASE("no column of evidence is passed over in silence") {
  const Network grades = NetworkBuilder().node("Grade", {"1", "2"}, uniform()).build();
  const Subjects cases = read_subjects(Csv("Grade,weight\n2.0,70\n,80\n", "file"), grades);
  CHECK(cases.evidence[0](0, "Grade") == "2");
  REQUIRE(cases.warnings.size() == 1);
  CHECK_THAT(cases.warnings[0], mentions("column 'weight': the column is not used"));
  CHECK_THROWS_WITH(read_subjects(Csv("Grade,Freq\n1,70\n2,5\n", "file"), grades),
                    mentions("count repeats"));
  CHECK_THROWS_WITH(read_subjects(Csv("Grade\n1\n2\n", "file"), grades, {.id = "who"}),
                    mentions("no column 'who'"));
  CHECK_THROWS_WITH(evidence_in("slice,node,state,prob\n0,Rain,no,0.4\n"), mentions("soft"));
}

TEST_CASE("XMLBIF is read in pyAgrum's naming, and version 1 of a saved network still loads") {
  const Network saved = read_network(in_repository(xmlbif_file));
  CHECK(saved == NetworkBuilder()
                     .node("Ill", {"no", "yes"}, {0.75, 0.25},
                           given({previous("Ill")}, {0.9, 0.1, 0.4, 0.6}))
                     .build());
  CHECK(to_xmlbif(saved) == read_file(in_repository(xmlbif_file)));
  CHECK(edited(xmlbif_file, "0.9 0.1", "0.9 <!-- stays well --> 0.1") == saved);
  CHECK_FALSE(edited(xmlbif_file, "TABLE", "table", {.as_static = true}).is_dynamic());
  CHECK_THROWS_WITH(edited(xmlbif_file, "network 1", "network 5"), mentions("versions 1 to 4"));
  CHECK_THROWS_WITH(edited(xmlbif_file, "nature", "decision"),
                    mentions("'Ill0' has the type 'decision'"));
  CHECK_THROWS_WITH(edited(xmlbif_file, "Illt</NAME>\n    <OUTCOME>no", "Illt</NAME><OUTCOME>No"),
                    mentions("same states"));

  const auto with = [](const std::string& name, const std::string& parents) {
    return parse_network(
        text("variable X0 {type discrete[1]{x};} variable Xt {type discrete[1]{x};} variable ",
             name, " {type discrete[1]{x};} probability (X0) {table 1;} probability (Xt X0 ", name,
             ") {table 1;} probability (", name, parents, ") {table 1;}"),
        "file");
  };
  CHECK(with("Sex", "").table(Slice::later, 1).parents == std::vector<Parent>{{1, true}});
  CHECK_THROWS_WITH(with("Sex", " X0"), mentions("'Sex' belongs to no slice"));
  CHECK_THROWS_WITH(with("Noiset", ""), mentions("there is no 'Noise0'"));
}

TEST_CASE("a saved network reads back exactly") {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Random random(seed);
    const Network network = random_network(random, 5, 6);
    CHECK(parse_network(to_xmlbif(network), "saved") == network);
    CHECK(parse_network(to_xmlbif(unroll(network, 2)), "saved") == unroll(network, 2));
  }
  const Network lookalike =
      NetworkBuilder().node("Cos0", {"a"}, {1}).node("Cost", {"a", "b"}, {1, 5e-324}).build();
  CHECK(parse_network(to_xmlbif(lookalike), "saved") == lookalike);
}

TEST_CASE("names stay text in XML, DOT and reports") {
  const std::string name = R"(<script>&lt;"\N)";
  const Network network =
      NetworkBuilder().constant(name, {"=1+1", "</svg>]]>", "é  ü"}, uniform()).build();
  CHECK(parse_network(to_xmlbif(network), "saved") == network);
  CHECK_THAT(to_dot(network),
             mentions(R"(n0 [label="<script>&amp;lt;\"\\N"];)") && mentions("p0 -> n0"));
  plot::Report report("Names");
  plot::add_structure(report, network);
  plot::add_evidence(report, Evidence(network, {{0, name, "</svg>]]>"}}));
  plot::add_marginals(report, predict(Engine(network), 2));
  CHECK_THAT(report.html(),
             !mentions("<script>") && !mentions("]]>") && mentions("&lt;script&gt;"));
}

TEST_CASE("a small file cannot ask for much memory or stack") {
  std::string variables, parents, nested;
  for (int i = 0; i < 26; ++i) {
    variables += text("variable V", i, " { type discrete [2] {a b}; }\n");
    parents += text(" V", i);
  }
  CHECK_THROWS_AS(
      parse_network(variables + "probability (" + parents + ") { default 0.5 0.5; }", "file"),
      LimitError);
  for (const char* tag : {"<a>", "</a>"})
    for (int i = 0; i < 200'000; ++i) nested += tag;
  CHECK_NOTHROW(edited(xdsl_file, "</smile>", "<extensions>" + nested + "</extensions></smile>"));
  CHECK_THROWS_AS(evidence_in("slice,node,state\n1e15,Rain,no\n"), LimitError);
}

TEST_CASE("evidence is read in the long form and the wide") {
  for (const char* content : {"slice,node,state\n2,Coat,NA\n0,Rain,yes\n1,Rain,NA\n",
                              "Visits\n\nState;NODE;Slice\nYES;rain;0\nNA;Coat;2,0\n",
                              "id,slice,Rain,Coat\n7,0,yes,\n7,2,NA,NA\n"}) {
    const Evidence evidence = evidence_in(content);
    CHECK(evidence(0, "Rain") == "yes");
    CHECK(evidence(2, "Coat") == "NA");  // a state of that name is not a gap
    CHECK(evidence(1, "Rain").empty());
    CHECK(evidence.last_slice() == 2);
  }
  const Evidence soft =
      evidence_in("t,node,state,likelihood,note\n1,Rain,yes,0.8,x\n1,Rain,no,0.2,\n0,Rain,no,,\n",
                  {.slice = "t", .ignore = {"note"}});
  CHECK(soft.likelihoods().at({1, 0}) == std::vector{0.25, 1.0});
  CHECK(soft(0, "Rain") == "no");

  CHECK_THROWS_WITH(evidence_in("slice,node,state\n0,Rain,wet\n"),
                    mentions("line 2, column 'state': node 'Rain' has no state 'wet'"));
  CHECK_THROWS_WITH(evidence_in("slice,node,state\n0,Snow,no\n"),
                    mentions("line 2, column 'node': there is no node 'Snow'"));
  CHECK_THROWS_WITH(evidence_in("slice,node,state\n0.5,Rain,no\n"), mentions("column 'slice'"));
  CHECK_THROWS_WITH(evidence_in("slice,node,state\n0,Rain,no\n0,Rain,yes\n"),
                    mentions("line 3") && mentions("both 'no' and 'yes'"));
  CHECK_THROWS_WITH(evidence_in("slice,node,state,likelihood\n0,Rain,no,1\n"),
                    mentions("has none for 'yes'"));
  CHECK_THROWS_WITH(evidence_in("slice,Coat,Rian\n0,no,no\n"),
                    mentions("column 'Rian': this is not a node"));
  CHECK(evidence_in("slice,Rain,Remarks\n0,no,by phone\n")(0, "Rain") == "no");
  CHECK_THROWS_WITH(evidence_in("who,slice,Rain\na,0,no\na,1,no\nb,2,no\n"),
                    mentions("column 'who': this may tell subjects apart"));
  CHECK_THROWS_WITH(evidence_in("id,slice,Rain\na,0,no\nb,1,no\n"),
                    mentions("one subject, but there are 2"));
}

TEST_CASE("sequences are read by subject, and a static network's cases by row") {
  const Subjects subjects =
      read_subjects(Csv("id,slice,Rain\nb,1,no\na,0,yes\nb,0,yes\n", "file"), rain_and_coat());
  CHECK(subjects.ids == Labels{"b", "a"});
  CHECK(subjects.evidence[0](1, "Rain") == "no");
  CHECK(subjects.evidence[1].last_slice() == 0);
  CHECK(read_subjects(Csv("Rain,Wet\nno,no\nyes,\n", "file"), read_network(in_repository(bif_file)))
            .evidence.size() == 2);
}

TEST_CASE("a column of evidence that is not read is named") {
  const auto warnings =
      evidence_warnings(Csv("slice,Rain,Wind\n0,yes,17\n", "file"), rain_and_coat());
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], mentions("Wind"));
}
