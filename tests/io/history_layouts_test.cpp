// Histories without a column `from`: one row for each subject, and survival's counting process.
#include <string>
#include <utility>
#include <vector>

#include <sojourn/io/histories.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

Histories layout_cohort(std::string content, const HistoriesOptions& options = {}) {
  return read_histories(Csv(std::move(content), "h.csv", options.csv()), options);
}

/// Each subject as "well 3 ill 5 ?": its states, and the times at which it left them.
std::string paths_of(const Histories& cohort) {
  std::string all;
  for (Index subject = 0; subject < cohort.subjects(); ++subject) {
    for (const Stay& stay : cohort.stays(subject))
      all += text(cohort.states()[stay.from], " ", stay.exit, " ");
    const Index last = cohort.stays(subject).back().to;
    all += (last == Stay::censored ? "?" : cohort.states()[last]) + "; ";
  }
  return all;
}

HistoriesOptions ill_then_dead() {
  return {.events = {{"ill", "rtime", "recur"}, {"dead", "dtime", "death"}}, .initial = "well"};
}

}  // namespace

TEST_CASE("one row for each subject gives its events in order") {
  const std::string content =
      "rtime,recur,dtime,death,age\n3,1,5,1,61\n4,0,4,0,48\n2,1,2,1,70\n1,0,6,1,55\n2,1,9,0,50\nNA,"
      "0,7,0,44\n";
  HistoriesOptions options = ill_then_dead();
  const Histories cohort = layout_cohort(content, options);
  CHECK(paths_of(cohort) ==
        "well 3 ill 5 dead; well 4 ?; well 2 ill 2 dead; well 6 dead; well 2 ill 9 ?; well 7 ?; ");
  REQUIRE(cohort.covariates().size() == 1);
  CHECK(cohort.covariate("age").values[to_size(cohort.stays(2)[1].record)] == 70);
  CHECK_THAT(cohort.source().warnings.at(0), mentions("line 5: follow-up for 'ill' ends before"));

  options.absorbing = {"ill"};
  CHECK(paths_of(layout_cohort(content, options)) ==
        "well 3 ill; well 4 ?; well 2 ill; well 6 dead; well 2 ill; well 7 ?; ");
}

TEST_CASE("an event may have a code, no status, or a date") {
  const std::string causes = "time,status\n1,0\n2,1\n3,2.0\n";
  CHECK(paths_of(layout_cohort(causes, {.events = {{"graft", "time", "status", "1"},
                                                   {"dead", "time", "status", "2"}}})) ==
        "start 1 ?; start 2 graft; start 3 dead; ");
  HistoriesOptions deaths{.events = {{"dead", "time", "status", "2"}}};
  CHECK_THROWS_WITH(layout_cohort(causes, deaths), mentions("no event has the code '0', '1'"));
  deaths.censored = {{"0", "1"}};
  CHECK(paths_of(layout_cohort(causes, deaths)) == "start 1 ?; start 2 ?; start 3 dead; ");

  const HistoriesOptions dated{.entry = "seen",
                               .unit = TimeUnit::days,
                               .events = {{"a", "ta"}, {"b", "tb"}, {"dead", "last", "died"}}};
  CHECK(paths_of(
            layout_cohort("seen,ta,tb,last,died\n2020-02-27,2020-03-02,2020-02-28,2020-03-05,yes\n"
                          "2021-01-01,,,2021-02-01,no\n",
                          dated)) == "start 1 b 4 a 7 dead; start 31 ?; ");
}

TEST_CASE("a subject's row that contradicts itself is refused") {
  const auto [rows, message] = GENERATE(table<std::string, std::string>(
      {{"1,6,1,5,1\n", "line 2, column 'rtime': 'ill' comes after"},
       {"1,,1,5,1\n", "line 2, column 'rtime': the value is missing"},
       {"1,2,,5,1\n", "line 2, column 'recur': the value is missing"},
       {"1,2,1,5,2\n", "codes 1 and 2"},
       {"1,-2,1,5,1\n", "negative duration"},
       {"1,2,1,5,1\n2,3,0,3,0\n1,2,1,5,1\n", "lines 2 and 4: subject '1' has two rows"}}));
  CHECK_THROWS_WITH(layout_cohort("id,rtime,recur,dtime,death\n" + rows, ill_then_dead()),
                    mentions(message));
}

TEST_CASE("without 'from', a subject is in the state last moved to") {
  const std::string named =
      "id,tstart,tstop,event,dose\n1,5,8,dead,2\n2,0,4,censor,1\n1,0,3,censor,1\n1,3,5,ill,2\n";
  const Histories cohort = layout_cohort(named, {.initial = "well"});
  CHECK(paths_of(cohort) == "well 5 ill 8 dead; well 4 ?; ");
  CHECK(cohort.changes().size() == 1);
  CHECK(paths_of(layout_cohort(named, {.asked_from = "well"})) == paths_of(cohort));
  CHECK_THAT(layout_cohort(named, {.asked_from = "il"}).source().warnings.at(0),
             mentions("'il' is taken for"));
  CHECK_THROWS_WITH(layout_cohort(named, {.asked_from = "ill"}), mentions("--initial"));

  CHECK(paths_of(layout_cohort("start,stop,status,id\n0,2,1,7\n2,3,1,7\n3,9,0,7\n",
                               {.asked_to = "flu"})) == "start 2 flu 3 flu 9 ?; ");
  CHECK(paths_of(
            layout_cohort("id,tstart,tstop,event,istate\n1,0,2,dead,ill\n2,0,3,censor,well\n")) ==
        "ill 2 dead; well 3 ?; ");
  CHECK(paths_of(layout_cohort("time,status\n2,TRUE\n3,FALSE\n")) == "start 2 status; start 3 ?; ");
  CHECK(paths_of(layout_cohort("time,status\n2,2\n3,1\n", {.censored = {{"1"}}})) ==
        "start 2 2; start 3 ?; ");
}

TEST_CASE("rows without 'from' that could be misread are refused") {
  const auto [content, message] = GENERATE(table<std::string, std::string>(
      {{"time,status\n2,2\n3,1\n", "no stay is censored"},
       {"time,status\n2,2\n3,1\n4,0\n", "a move to '0' may mean censored"},
       {"time,status\n2,1\n3,\n", "line 3, column 'status': the value is missing"},
       {"time,status\n2,dead\n3,alive\n", "'alive' may mean censored"},
       {"id,tstart,tstop,event\n1,0,1,none\n1,1,2,dead\n2,0,3,none\n", "'none' may mean censored"},
       {"id,tstart,tstop,event\n1,0,1,rien\n1,1,2,dead\n2,0,3,rien\n", "no stay is censored"},
       {"time,status,event\n2,1,0\n", "either 'event' or 'status'"},
       {"id,time,status\n1,2,0\n1,3,1\n", "overlap"},
       {"pid,tstart,tstop,event\n1,0,2,0\n", "no column 'id'"},
       {"id,tstart,time,event\n1,0,2,0\n", "no column 'exit'"},
       {"id,source,to,entry,exit\n1,a,b,0,2\n", "no column 'from'"}}));
  CHECK_THROWS_WITH(layout_cohort(content), mentions(message));
  CHECK_THROWS_WITH(layout_cohort("id,from,to,entry,exit\n1,a,b,0,1\n", {.initial = "a"}),
                    mentions("a first state cannot be named"));
}
