#include <string>

#include <sojourn/io/chain.hpp>
#include <sojourn/io/sequences.hpp>
#include <sojourn/io/sites.hpp>
#include <sojourn/markov/estimate.hpp>

#include "markov/chains.hpp"
#include "support/files.hpp"

using namespace sojourn;

TEST_CASE("a matrix is read with or without row names, and its faults have their line") {
  const Matrix<> truth{{0.25, 0.75}, {1, 0}};
  for (const char* content :
       {"10,2\n0.25,0.75\n1,0\n", "\"\",\"10\",\"2\"\n\"2\",1,0\n\"10\",0.25,0.75\n",
        "from;10;2\r\n10;0,25;0,75\r\n2;1;0\r\n"}) {
    const Chain<> chain = read_chain(Csv(content, "m.csv"));
    CHECK(chain.states() == Labels{"10", "2"});
    CHECK(chain.dense() == truth);
  }
  const auto read = [](const char* content) { return read_chain(Csv(content, "m.csv")); };
  CHECK_THROWS_WITH(read("a,b\n1,0\n0.5,0.499\n"),
                    mentions("m.csv, line 3: row 'b' sums to 0.999"));
  CHECK_THROWS_WITH(read("a,b\n1,NaN\n0,1\n"), mentions("line 2, column 'b'"));
  CHECK_THROWS_WITH(read("a,b\n1.5,-0.5\n0,1\n"), mentions("line 2: row 'a', column 'b'"));
  CHECK_THROWS_WITH(read("a,b\n0.9,0.5\n0.1,0.5\n"), mentions("transpose"));
}

TEST_CASE("a saved chain reads back exactly, and version 1 stays readable") {
  Random random(11);
  const Chain<> chain = random_chain(30, 20, random);
  const Chain<> back = read_chain(ModelFile(model_text(chain), "saved", chain_format));
  CHECK(back.states() == chain.states());
  CHECK(back.dense() == chain.dense());
  CHECK(read_chain(in_repository("tests/data/models/chain_v1.json"))("ill", "dead") == 0.25);

  const auto read = [](const std::string& rows) {
    return read_chain(ModelFile(
        R"({"format": "sojourn.chain", "version": 1, "states": ["a"], "rows": )" + rows + "}", "f",
        chain_format));
  };
  CHECK_THROWS_WITH(read(R"({"a": {"b": 1}})"), mentions("rows.a: there is no state 'b'"));
  CHECK_THROWS_WITH(read(R"({"a": {"a": "1"}})"), mentions("expected a number"));
  CHECK_THROWS_WITH(read(R"({"a": {"a": 1}, "b": {}})"), mentions("2 rows, for 1 states"));
}

TEST_CASE("sequences are sorted, and nothing is counted across a gap") {
  const Csv csv("who,month,stage\nx,12,2\ny,0,1\nx,0,10\nx,6,2\ny,12,10\ny,18,1\n", "s.csv");
  SequencesOptions columns{.id = "who", .step = "month", .state = "stage"};
  const ObservedSequences observed = read_sequences(csv, columns);
  CHECK(observed.sequences.states == Labels{"1", "2", "10"});
  CHECK(observed.spacing == 6);
  CHECK(observed.gaps == 1);
  CHECK(count_transitions(observed.sequences).toDense() ==
        Matrix<>{{0, 0, 0}, {0, 1, 0}, {1, 1, 0}});
  columns.consecutive = true;
  CHECK(count_transitions(read_sequences(csv, columns).sequences).coeff(0, 2) == 1);

  const auto read = [](const std::string& rows) {
    return read_sequences(Csv("id,step,state\n" + rows, "s.csv"));
  };
  CHECK_THROWS_WITH(read("x,1,a\nx,1,b\n"), mentions("already has this step, on line 2"));
  CHECK_THROWS_WITH(read("x,0,a\nx,30,b\nx,95,a\nx,180,b\n"), mentions("the steps are uneven"));
  CHECK_THROWS_WITH(read("x,0,a\nx,1,NA\n"), mentions("line 3, column 'state'"));
}

TEST_CASE("sites are read from a column or from row names, with three kinds of generic shares") {
  const Csv csv(",lung,colon\nbone,3,1\nliver,0,5\n", "t.csv");
  CHECK(read_sites(csv, {.target = "lung", .generic = "colon"}).sites == Labels{"bone", "liver"});
  CHECK(read_sites(csv, {.target = "lung", .generic_source = GenericSource::all_columns}).generic ==
        Vector<>{{4, 5}});
  CHECK(read_sites(csv, {.target = "lung", .generic_source = GenericSource::even}).generic ==
        Vector<>{{1, 0}});

  const auto read = [](const std::string& rows) {
    return read_sites(Csv("organ,n\n" + rows, "t.csv"),
                      {.site = "organ", .target = "n", .generic = "n"});
  };
  CHECK_THROWS_WITH(read("bone,1\nbone,2\n"),
                    mentions("line 3: the site 'bone' is also on line 2"));
  CHECK_THROWS_WITH(read("bone,1\nskin,-2\n"), mentions("line 3, column 'n'"));
}

TEST_CASE("the sum of all columns leaves out one that numbers the rows") {
  const Csv csv("no,site,lung,colon\n1,a,3,1\n2,b,0,5\n3,c,2,2\n4,d,7,0\n", "t.csv");
  CHECK(read_sites(csv, {.target = "lung", .generic_source = GenericSource::all_columns}).generic ==
        Vector<>{{4, 5, 4, 7}});
}
