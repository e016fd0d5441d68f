#include <cmath>
#include <random>
#include <string>
#include <vector>

#include <sojourn/io/sequences.hpp>
#include <sojourn/io/visits.hpp>
#include <sojourn/stats/detail/coded_visits.hpp>
#include <sojourn/stats/visit_pairs.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;

namespace {

Visits visits_from(const std::string& content, const VisitsFileOptions& options = {}) {
  return read_visits(Csv(content, "v.csv", options.csv()), options);
}

/// Each row as time:reading, with ! for a dated entry and !! for a dated move.
std::string spelled_visits(const Visits& visits) {
  std::string all;
  for (Index subject = 0; subject < visits.subjects(); ++subject) {
    all += visits.id(subject) + ":";
    for (const auto& [time, reading, dating] : visits.rows(subject))
      all += text(" ", time, ":", visits.readings()[reading],
                  std::string(static_cast<std::size_t>(dating), '!'));
    all += "; ";
  }
  return all;
}

std::string spelled_arcs(const Visits& visits, const std::vector<Arc>& arcs) {
  std::string all;
  for (const Arc& arc : arcs)
    all += visits.states()[arc.from] + ":" + visits.states()[arc.to] + " ";
  return all;
}

/// 300 subjects, who reach state 2 at rate 0.2. The gaps between visits are drawn by `gap`.
template <class Gap>
std::string two_state_visits(bool dated, Gap gap) {
  std::mt19937_64 random(7);
  const auto uniform = [&] { return static_cast<double>(random() >> 11) / 0x1p53; };
  std::string file = "id,time,state\n";
  for (int id = 0; id < 300; ++id) {
    const double event = -std::log1p(-uniform()) / 0.2;
    double time = 0;
    for (; time < std::min(event, 6.0); time += gap(uniform())) file += text(id, ",", time, ",1\n");
    if (event <= time) file += text(id, ",", dated ? event : time, ",2\n");
  }
  return file;
}

}  // namespace

TEST_CASE("visits are put in order, whatever the order and spelling of their rows") {
  const VisitsFileOptions options{.states = {.exact = {"dead"}}};
  const std::string clean = "2: 0:well 1:ill 2:ill 2.5:dead!; 10: 0:well 3:well; ";
  CHECK(spelled_visits(visits_from(
            "id,time,state\n2,0,well\n2,1,ill\n2,2,ill\n2,2.5,dead\n10,0,well\n10,3,well\n",
            options)) == clean);
  const Visits messy = visits_from(
      "Clinic export\n\nSubject;Years;STATE\n10;3;well\n2;2,5;dead\n2;1;Ill\n2;2;ill\n2;0;well\n"
      "10;0;WELL\n2;2;ill\n2;3;dead\n2;4;\n10;;\n",
      options);
  CHECK(spelled_visits(messy) == clean);
  CHECK(messy.states() == Labels{"well", "ill", "dead"});
  CHECK(messy.place(0) == "v.csv, line 8");
  CHECK(messy.source().warnings.size() == 3);  // two spellings, and one repeated row
}

TEST_CASE("the dates of visits count from each subject's first") {
  const std::string file =
      "id,date,state\na,13/01/2020,x\na,27/01/2020,y\nb,01/03/2021,x\nb,08/03/2021,y\n"
      "b,15/03/2021,x\n";
  CHECK(spelled_visits(visits_from(file, {.unit = TimeUnit::weeks})) ==
        "a: 0:x 2:y; b: 0:x 1:y 2:x; ");
  CHECK_THROWS_WITH(visits_from(file), mentions("--unit"));
}

TEST_CASE("a visit may record a set of states, or none") {
  const Visits visits = visits_from(
      "id,time,state,dose\n1,0,mild,1\n1,1,severe | mild,\n1,2,NA,2\n1,3,,2\n1,4,severe,2\n"
      "1,5,dead,\n2,0,mild,\n2,1,censored,5\n3,0,mild,1\n3,2,alive,1\n3,3,,1\n",
      {.states = {.exact = {"dead"}}});
  CHECK(spelled_visits(visits) ==
        "1: 0:mild 1:severe|mild 2:(blank) 4:severe 5:dead!; 2: 0:mild 1:censored; "
        "3: 0:mild 2:alive; ");
  const auto size_of = [&](const char* word) {
    return visits.members(visits.readings().index(word)).size();
  };
  CHECK(size_of("alive") == 2);
  CHECK(size_of("censored") == 2);
  CHECK(size_of("(blank)") == 3);
  const std::vector<double>& dose = visits.covariate("dose").values;
  CHECK(dose[1] == 1);
  CHECK(std::isnan(dose[5]));  // a later value of a covariate that changes says nothing of it
}

TEST_CASE("a trait given on one visit holds for all, and is coded as for histories") {
  const Visits visits = visits_from(
      "id,time,state,arm,w\n1,0,a,,2\n1,1,b,drug,\n1,2,a,,\n2,0,a,placebo,1\n2,1,b,,1\n");
  const auto coded = detail::code_covariates(visits, {"arm"}, {});
  CHECK(coded.regressors.at(0).name == "arm: placebo vs drug");
  CHECK(coded.regressors[0].mean == 0.5);
  CHECK(coded.complete == std::vector{true, true, false, true, false});
  CHECK(visits.weights("w") == Vector<>{{2.0, 1.0}});
  CHECK(spelled_visits(visits.subset(std::vector<Index>{1, 1})) == "2: 0:a 1:b; 2: 0:a 1:b; ");
  CHECK_THROWS_WITH(visits_from("id,time,state,w\n1,0,a,1\n1,1,b,2\n").weights("w"),
                    mentions("lines 2 and 3: subject '1' has two weights"));
}

TEST_CASE("only the first row of a run in an exact state is its entry") {
  CHECK(spelled_visits(visits_from("id,time,state\n1,0,well\n1,1,ill\n1,2,ill\n1,3,dead\n1,3,ill\n",
                                   {.states = {.exact = {"ill", "dead"}}})) ==
        "1: 0:well 1:ill! 2:ill 3:ill 3:dead!; ");
  CHECK(
      spelled_visits(visits_from("id,time,state,obstype\n1,0,1,2\n1,1,2,2\n1,2,1,1\n1,3,3,3\n")) ==
      "1: 0:1 1:2!! 2:1 3:3!; ");
}

TEST_CASE("an event's times tell whether it was dated or found at a visit") {
  for (const bool dated : {false, true}) {
    const auto is_exact = [&](auto gap) {
      return visits_from(two_state_visits(dated, gap)).is_exact(1);
    };
    CHECK(is_exact([](double) { return 1.0; }) == dated);
    CHECK(is_exact([](double u) { return u < 0.7 ? 0.5 : 1.0; }) == dated);
    CHECK(is_exact([](double u) { return 0.5 + u; }) == dated);
    CHECK(is_exact([](double u) { return -std::log1p(-u); }) == dated);
  }
  const Visits stated = visits_from(two_state_visits(true, [](double) { return 1.0; }),
                                    {.states = {.detect_exact = false}});
  CHECK(!stated.is_exact(1));
  CHECK_THAT(stated.source().warnings.at(0), mentions("--exact"));
}

TEST_CASE("rows that record only changes of state are taken as dated moves") {
  std::string file = "id,time,state\n";
  for (int id = 1; id <= 20; ++id)
    file += text(id, ",0,1\n", id, ",", id, ",2\n", id, ",", id + 3, ",", 2 + id % 2, "\n");
  const Visits found = visits_from(file);
  CHECK(spelled_visits(found).starts_with("1: 0:1 1:2! 4:3!; 2: 0:1 2:2! 5:2; "));
  CHECK_THAT(found.source().warnings.at(0), mentions("every move is taken as dated"));
  const Visits stated = visits_from(file, {.states = {.exact = {"3"}}});
  CHECK(!stated.is_exact(1));
  CHECK_THAT(stated.source().warnings.at(0), mentions("name every state in --exact"));
  CHECK(visits_from(file, {.states = {.exact = {"2", "3"}}}).source().warnings.empty());
}

TEST_CASE("deaths that were reported after the visits had stopped are pointed out") {
  std::string file = "id,time,state\n", survivors;
  for (int id = 0; id < 100; ++id) {
    file += text(id, ",0,well\n", id, ",1,well\n", id, ",2,ill\n");
    if (id % 2 == 0)
      file += text(id, ",", 2.1 + id / 20.0, ",dead\n");
    else
      survivors += text(id, ",8,alive\n");
  }
  const VisitsFileOptions options{.states = {.exact = {"dead"}}};
  CHECK_THAT(visits_from(file, options).source().warnings.at(0), mentions("a last row of 'alive'"));
  CHECK(visits_from(file + survivors, options).source().warnings.empty());
}

TEST_CASE("a death is taken as dated where one late visit each cannot tell") {
  std::string file = "id,time,state\n";
  for (int id = 1; id <= 200; ++id) {
    const double visit = id / 20.0, death = 3 + (id * 37 % 200) / 40.0;
    file += text(id, ",0,well\n", id, ",", std::min(visit, death),
                 death < visit ? ",dead\n" : ",well\n");
  }
  CHECK(visits_from(file).is_exact(1));
}

TEST_CASE("faulty visits are refused with their place") {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"1,0,a\n1,1,b\n1,1,a\n", "lines 3 and 4: subject '1' is both 'b' and 'a' at time 1"},
      {"1,0,a\n1,1,dead\n1,2,a\n", "lines 3 and 4: subject '1' is 'a' at time 2, but was 'dead'"},
      {"1,0,a\n1,1,Dead\n1,2,alive\n", "but was 'Dead'"},
      {"1,0,a\n1,,b\n", "line 3, column 'time': the value is missing"},
      {"1,0,a\n,1,b\n", "line 3, column 'id'"},
      {"1,0,a\n1,1,b\n1,2,a|c\n", "line 4: 'a|c' stands for 'c'"},
      {"1,0,1\n1,1,2\n1,2,99\n", "line 4, column 'state': '99' may mean censoring"},
      {"1,0,a\n1,1,a\n", "two states or more"},
      {"1,0,\n", "no row has a state"}};
  for (const auto& [rows, message] : faults)
    CHECK_THROWS_WITH(visits_from("id,time,state\n" + rows), mentions(message));
  CHECK_THROWS_WITH(visits_from("id,time,state,x\n1,0,a,1\n1,0,a,2\n1,1,b,1\n"),
                    mentions("two values of 'x'"));
  CHECK_THROWS_WITH(visits_from("id,from,to,entry,exit\n1,a,b,0,1\n"), mentions("sojourn passage"));
  CHECK_THROWS_WITH(read_sequences(Csv("id,time,state\n1,0,a\n1,1,b\n", "v.csv")),
                    mentions("sojourn panel"));
  CHECK_THROWS_WITH(read_sequences(Csv("id,step,state\n1,0,a\n1,1,b\n1,2.5,b\n", "v.csv")),
                    mentions("sojourn panel"));
}

TEST_CASE("a pair of visits that the moves cannot explain is refused") {
  const Visits visits = visits_from(
      "id,time,state\n1,0,s1\n1,1,s3\n2,0,s1\n2,1,s2\n2,2,alive\n2,3,s1\n3,0,s2\n3,1,s3\n3,2,"
      "dead\n",
      {.states = {.exact = {"dead"}}});
  const std::vector<Arc> forward{{0, 1}, {1, 2}, {2, 3}}, misread{{1, 0}};
  CHECK_THROWS_WITH(require_explained(visits, forward),
                    mentions("lines 5 and 7: subject '2' is 's2' at time 1 and 's1' at time 3"));
  CHECK_NOTHROW(require_explained(visits, forward, misread));
  CHECK(spelled_arcs(visits, fewest_moves(visits)) == "s1:s2 s2:s1 s2:s3 s3:dead ");
  CHECK(spelled_arcs(visits, fewest_moves(visits, misread)) == "s1:s2 s2:s3 s3:dead ");
}

TEST_CASE("the liver cohort's visits have two dated ends, and moves between neighbours") {
  const Visits visits = read_visits(in_repository("examples/data/pbc.csv"));
  CHECK(visits.subjects() == 312);
  CHECK(visits.rows().size() == 2257);
  CHECK(observed_pairs(visits).sum() == 2257 - 312);
  for (Index state = 0; state < 6; ++state) CHECK(visits.is_exact(state) == (state >= 4));
  CHECK(spelled_arcs(visits, fewest_moves(visits)) ==
        "stage1:stage2 stage2:stage1 stage2:stage3 stage3:stage2 stage3:stage4 stage4:stage3 "
        "stage4:dead stage4:transplant ");
  const Histories lives = visits.follow_up();
  CHECK(std::ranges::count(lives.stays(), lives.states().index("dead"), &Stay::to) == 140);
}

#ifdef SOJOURN_EXTERNAL_DATA
TEST_CASE("of msm's cohorts, death is found to be dated, and a last stage is not", "[external]") {
  const Visits cav = read_visits(SOJOURN_EXTERNAL_DATA "/panel/cav.csv");
  CHECK(cav.states() == Labels{"well", "mild", "severe", "dead"});
  CHECK(cav.is_exact(3));
  std::string numbered_deaths = read_file(SOJOURN_EXTERNAL_DATA "/panel/cav.csv");
  for (std::size_t at = 0; (at = numbered_deaths.find("dead", at)) != std::string::npos;)
    numbered_deaths.replace(at, 4, "s4");
  CHECK(visits_from(numbered_deaths).is_exact(3));
  const Visits psor = read_visits(SOJOURN_EXTERNAL_DATA "/panel/psor.csv");
  CHECK(psor.states() == Labels{"none", "mild", "moderate", "severe"});
  CHECK(!psor.is_exact(3));
}
#endif

TEST_CASE("visits in memory refuse an origin, a subject or a move that is not there") {
  std::vector<Visit> rows{{"1", 0, "well"}, {"1", 1, "ill"}};
  const Visits visits(rows, {{"a", {1, 1}}, {"a", {2, 2}}, {"b", {3, 3}}});
  CHECK(visits.covariate("b").values[0] == 3);
  CHECK_THROWS_WITH(visits.subset(std::vector<Index>{1}), mentions("there is no subject 1"));
  CHECK_THROWS_WITH(direct_ends(visits, std::vector<Arc>{{7, 0}}), mentions("the arc from 7"));
  rows[1].origin = undefined;
  CHECK_THROWS_WITH(Visits(rows), mentions("an origin that is not finite"));
}
