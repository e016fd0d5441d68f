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

TEST_CASE("sequences are sorted, and a step without a row is a missed visit") {
  const Csv csv("who,month,stage\nx,12,2\ny,0,1\nx,0,10\nx,6,2\ny,12,10\ny,18,1\n", "s.csv");
  SequencesOptions columns{.id = "who", .step = "month", .state = "stage"};
  const ObservedSequences observed = read_sequences(csv, columns);
  CHECK(observed.sequences.states == Labels{"1", "2", "10"});
  CHECK(observed.spacing == 6);
  CHECK(observed.gaps == 1);
  CHECK(observed.sequences.paths[1] == std::vector<Index>{0, Sequences::missed, 2, 0});
  CHECK(count_transitions(observed.sequences).toDense() ==
        Matrix<>{{0, 0, 0}, {0, 1, 0}, {1, 1, 0}});
  columns.consecutive = true;
  CHECK(count_transitions(read_sequences(csv, columns).sequences).coeff(0, 2) == 1);
}

namespace {

ObservedSequences read_visits(const std::string& rows, const SequencesOptions& options = {}) {
  return read_sequences(Csv("id,step,state\n" + rows, "s.csv"), options);
}

}  // namespace

TEST_CASE("visits must be whole steps apart, as calendar months are") {
  CHECK(read_visits("x,0,a\nx,31,b\nx,59,a\nx,90,b\nx,181,a\n").sequences.paths[0].size() == 7);
  CHECK(read_visits("x,0,a\nx,2,b\nx,5,a\n", {.step_length = 1}).sequences.paths[0].size() == 6);
  CHECK_THROWS_WITH(read_visits("x,1,a\nx,1,b\n"), mentions("already has this step, on line 2"));
  CHECK_THROWS_WITH(read_visits("x,0,a\nx,30,b\nx,105,a\n"),
                    mentions("line 4") && mentions("continuous time") && !mentions("consecutive"));
  CHECK_THROWS_WITH(read_visits("x,201711,a\nx,201712,b\nx,201801,a\n"), mentions("like dates"));
  CHECK_THROWS_AS(read_visits("x,0,a\nx,1,b\nx,1e12,a\n"), LimitError);

  // Yearly visits are whole days apart too, but a day is not their step.
  std::string yearly = "y,0,a\ny,1,b\n";
  for (int year = 0; year < 20; ++year) yearly += text("x,", 365 * year + year % 7, ",a\n");
  CHECK_THROWS_WITH(read_visits(yearly), mentions("line 3") && mentions("panel data"));
}

TEST_CASE("a missing state is a missed visit, and a word that may mean censoring is asked about") {
  const auto with = [](const std::string& word) { return "x,0,2\nx,1," + word + "\nx,2,1\n"; };
  const std::vector<Index> path{1, Sequences::missed, 0};
  for (const char* code : {"NA", "", ".", "#N/A", "NaN", "Missing"})
    CHECK(read_visits(with(code)).sequences.paths[0] == path);
  for (const char* word :
       {"censored", "Lost to follow-up", "unknown", "None", "alive", "-9", "99", "1|2"}) {
    CHECK_THROWS_WITH(read_visits(with(word)),
                      mentions("line 3") && mentions("may mean censoring"));
    CHECK(read_visits(with(word), {.missing = {word}}).sequences.paths[0] == path);
    CHECK(read_visits(with(word), {.alive = {word}}).sequences.paths[0][1] == Sequences::alive);
    CHECK(read_visits(with(word), {.states = {word}}).sequences.states.size() == 3);
  }
  CHECK(read_visits("x,0,none\nx,1,mild\ny,0,alive\n").sequences.states.size() == 3);
  CHECK_THROWS_WITH(read_visits(with("NA"), {.missing = {"gone"}}), mentions("no state 'gone'"));

  const Sequences unheard_of = read_visits("x,0,a\nx,1,a\nx,2,perdu\nx,3,perdu\n").sequences;
  CHECK_THAT(estimate_warnings(estimate_chain(unheard_of), unheard_of).back(),
             mentions("s.csv, line 4: no sequence leaves 'perdu'"));
  CHECK_THAT(read_sequences(Csv("id,step,state,n\nx,0,a,9\n", "s.csv")).warnings.at(0),
             mentions("does not use 'n'"));
}

TEST_CASE("a row may miss 1 by what printing six digits causes") {
  const auto sixths = [](const std::string& sixth) {
    std::string content = "a,b,c,d,e,f\n";
    for (int cell = 1; cell <= 36; ++cell) content += sixth + (cell % 6 == 0 ? "\n" : ",");
    return read_chain(Csv(content, "m.csv"));
  };
  check_close(sixths("0.166667")("a", "b"), 1.0 / 6);
  CHECK_THROWS_WITH(sixths("0.166668"), mentions("sums to"));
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
  CHECK(read_sites(csv, {.target = "lung", .generic_source = GenericSource::all_columns}).summed ==
        Labels{"lung", "colon"});
}

TEST_CASE("the sum of all columns takes no percentages, and skips no suppressed counts") {
  const auto read = [](const char* content) {
    return read_sites(Csv(content, "t.csv"),
                      {.target = "n", .generic_source = GenericSource::all_columns});
  };
  CHECK_THROWS_WITH(read("site,n,percent\na,1,33.3\nb,2,66.7\n"), mentions("column 'percent'"));
  CHECK_THROWS_WITH(read("site,n,m\na,1,<5\nb,2,<5\nc,2,7\n"), mentions("line 2, column 'm'"));
}
