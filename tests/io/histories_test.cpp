#include <string>

#include <sojourn/io/histories.hpp>
#include <sojourn/io/sample.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;

namespace {

Histories cohort_from(std::string content, const HistoriesOptions& options = {}) {
  return read_histories(Csv(std::move(content), "h.csv", options.csv()), options);
}

std::string stays_of(const Histories& cohort) {
  std::string all;
  for (const Stay& stay : cohort.stays())
    all += text(cohort.states()[stay.from], ">",
                stay.to == Stay::censored ? "?" : cohort.states()[stay.to], " ", stay.entry, "-",
                stay.exit, "; ");
  return all;
}

/// The days from `entry` to `exit`.
double days_between(const std::string& entry, const std::string& exit,
                    DateOrder order = DateOrder::unstated) {
  const std::string content = "id;from;to;entry;exit\n1;a;b;" + entry + ";" + exit;
  return cohort_from(content, {.unit = TimeUnit::days, .date_order = order}).stays()[0].exit;
}

Sample sample_from(std::string content, const SampleOptions& options = {}) {
  return read_sample(Csv(std::move(content), "s.csv", options.csv()), options);
}

}  // namespace

TEST_CASE("one cohort reads the same in each of its forms") {
  const auto [content, options] = GENERATE(table<std::string, HistoriesOptions>(
      {{"id,from,to,entry,exit\n1,1,2,0,7\n1,2,3,7,21\n2,1,,0,14\n", {}},
       {"ID;From;To;Entry;Exit\n2;1;Censored;0;14,0\n1; 2 ;3;7;21\n1;1;2;0;7\n", {}},
       {",id,from,to,entry,exit\n0,1,1,2.0,0,7\n1,1,2,3.0,7,21\n2,2,1,,0,14\n", {}},
       {"who,a,b,t0,t1\n1,1,2,0,7\n1,2,3,7,21\n2,1,0,0,14\n",
        {.id = "who", .from = "a", .to = "b", .entry = "t0", .exit = "t1", .censored = {{"0"}}}},
       {"id,from,to,trans,Tstart,Tstop,time,status\n1,1,2,1,0,7,7,1\n2,1,2,1,0,14,14,0\n"
        "1,1,3,2,0,7,7,0\n2,1,3,2,0,14,14,0\n1,2,3,3,7,21,14,1\n",
        {}},
       {"id,from,to,entry,exit\n1,1,2,2020-02-25,2020-03-03\n1,2,3,2020-03-03,2020-03-17\n"
        "2,1,NA,2021-12-25,2022-01-08\n",
        {.unit = TimeUnit::days}}}));
  CAPTURE(content);
  const Histories cohort = cohort_from(content, options);
  CHECK(stays_of(cohort) == "1>2 0-7; 2>3 7-21; 1>? 0-14; ");
  CHECK(cohort.covariates().empty());
}

TEST_CASE("dates are read in their usual spellings") {
  for (const char* exit : {"2021-03-14",
                           "2021/3/14",
                           "20210314",
                           "14.03.2021",
                           "3/14/2021",
                           "14MAR2021",
                           "14-Mar-2021",
                           "March 14, 2021",
                           "2021-03-14 00:00:00",
                           "2021-03-14T01:30+01:30",
                           "14MAR2021:00:00:00",
                           "14mar2021 00:00:00.000",
                           "3/14/2021 12:00:00 AM",
                           "3/14/2021, 12:00 am",
                           "2021-03-14T01:00:00+0100",
                           "2021-03-13 19:00:00-05",
                           "2021-03-14 00:00:00 UTC",
                           "2021-03-13 24:00",
                           "2021-03-13 11:00:00 PM -01:00",
                           "20210314T000000Z",
                           "20210314000000",
                           "20210314.0",
                           "14 march 2021"})
    CHECK(days_between("2021-01-01", exit) == 72);
  CHECK(days_between("20210101", "20210314") == 72);
  CHECK(days_between("30 Sept 2021", "01OCT2021:06:00:00") == 1.25);
  CHECK(days_between("1/13/2021 12:00 PM", "1/13/2021 6:00:00 PM") == 0.25);
  CHECK(days_between("2021-01-01 0:00:00.25", "2021-01-01 0:00:01") == 0.75 / 86'400);
  CHECK(days_between("2021-01-01", "2021-01-01T18:00:00Z") == 0.75);
  CHECK(days_between("01/02/2021", "01/03/2021", DateOrder::day_first) == 28);
  CHECK(days_between("01/02/2021", "01/03/2021", DateOrder::month_first) == 1);
  CHECK(days_between("01/02/2021", "13/02/2021") == 12);
  const std::string four_years = "id,from,to,entry,exit\n1,a,b,2020-01-01,2024-01-01\n";
  CHECK(cohort_from(four_years, {.unit = TimeUnit::years}).stays()[0].exit == 4);
  CHECK_THROWS_WITH(cohort_from(four_years), mentions("state the unit"));
}

TEST_CASE("doubtful dates are refused") {
  CHECK_THROWS_WITH(days_between("01/02/2021", "01/03/2021"), mentions("state the date order"));
  CHECK_THROWS_WITH(days_between("13/01/2021", "02/13/2021"), mentions("as the others have it"));
  for (const char* exit :
       {"2021-02-30", "14/03/21", "400", "2021.123", "2021314", "2021-03-14 14:30 PM",
        "2021-03-14 25:00", "2021-03-14 10:61", "2021-03-14 10:00 EST", "14MAR21:00:00:00"})
    CHECK_THROWS_WITH(days_between("2021-01-01", exit),
                      mentions("column 'exit'") && mentions("not a date"));
}

TEST_CASE("seconds and offsets are read only where they are written") {
  for (const char* exit :
       {"04MAR2021:0921:09:30:00", "2021-03-14 10:30:", "2021-03-14 10:30:x", "2021-03-14 10:30: 5",
        "20210314T1030+0100", "2021-03-14T8:00-:0", "2021-03-14 10:30-"})
    CHECK_THROWS_WITH(days_between("2021-01-01", exit), mentions("not a date"));
  CHECK(detail::clock_format("0921:09:30:00") == "%H:%M");
  CHECK(detail::clock_format("10:30:") == "%H:%M");
  CHECK(detail::clock_format("8:00-:0-01") == "%H:%M");
  for (const char* exit :
       {"2021-01-01 1:2:3", "2021-01-01 01:2:03", "2021-01-01 1:02:3", "20210101T010203"})
    CHECK(days_between("2021-01-01", exit) == 3723.0 / 86'400);
}

TEST_CASE("dates in code never pass for numbers") {
  const auto with_exits = [](const auto& exit) {
    std::string content = "id,from,to,entry,exit\n";
    for (int k = 1; k <= 9; ++k) content += text(k, ",a,b,", exit(1), ",", exit(k), "\n");
    return content;
  };
  CHECK_THROWS_WITH(cohort_from(with_exits([](int k) { return k < 9 ? 20210100 + k : 20210231; }),
                                {.unit = TimeUnit::days}),
                    mentions("line 10, column 'exit'"));
  CHECK_THROWS_WITH(cohort_from(with_exits([](int k) { return 202100 + k; })), mentions("in code"));
  CHECK_THROWS_WITH(cohort_from(with_exits([](int k) { return text(k, "032021"); })),
                    mentions("in code"));
  CHECK(cohort_from(with_exits([](int k) { return 19'999'999 + 25'117 * k; })).subjects() == 9);
  CHECK_THROWS_WITH(days_between("2021-01-01", "9999-12-31"), mentions("code for no date"));
}

TEST_CASE("histories that are faulty or could be misread are refused") {
  const std::string header = "id,from,to,entry,exit\n";
  const auto [content, message] = GENERATE_COPY(table<std::string, std::string>(
      {{header + "1,a,,0,1\n\n2,a,b,0,-1\n", "h.csv, line 4: subject '2' has a negative duration"},
       {header + "1,a,b,0,1\n2,A,,0,1\n", "letter case"},
       {header + "NA,a,b,0,1\n", "line 2, column 'id'"},
       {header + "1,1,2,0,1\n2,1,0,0,1\n", "line 3: a move to '0' may mean censored"},
       {header + "1,a,b,0,1\n2,a,a,0,1\n", "line 3: a last move from a state to itself"},
       {"id,from,to,entry,exit,status\n1,a,b,0,1,1\n2,a,b,0,1,0\n", "line 3, column 'status'"},
       {"id,from,to,entry,exit,CNSR\n1,a,b,0,1,2\n2,a,b,0,1,1\n", "line 3, column 'CNSR'"},
       {"id,from,to,Tstart,Tstop,status\n1,a,b,0,1,1\n1,a,c,0,1,1\n", "exactly one state"},
       {"id,time,state\n1,0,a\n1,1,b\n", "fit them with 'sojourn panel'"},
       {"id,from,to,begin,end\n1,a,b,0,1\n", "no column 'entry'"}}));
  CHECK_THROWS_WITH(cohort_from(content), mentions(message));
  CHECK(cohort_from(header + "1,1,0,0,1\n", {.censored = {{"-"}}}).states() == Labels{"1", "0"});
}

TEST_CASE("a word that may mean censored is settled by the user, either way") {
  const auto ending_in = [](const std::string& word, const std::string& more = "") {
    return "id,from,to,entry,exit\n1,a,dead,0,1\n2,a," + word + ",0,2\n" + more;
  };
  for (const std::string word : {"none", "Alive", "vivant", "7"}) {
    CHECK_THROWS_WITH(cohort_from(ending_in(word)), mentions(word) && mentions("--absorbing"));
    CHECK_THROWS(cohort_from(ending_in(word), {.absorbing = {"dead"}}));
    CHECK_THROWS(cohort_from(ending_in(word), {.censored = {{"misspelt"}}}));
    CHECK(stays_of(cohort_from(ending_in(word), {.censored = {{word}}})) ==
          "a>dead 0-1; a>? 0-2; ");
    CHECK(cohort_from(ending_in(word), {.absorbing = {"dead", word}}).states().size() == 3);
    CHECK(cohort_from(ending_in(word), {.censored = {{"-"}}}).states().size() == 3);
  }
  for (const char* code : {"\\N", ".a", "#NULL!", "?", "NaT"})
    CHECK(stays_of(cohort_from(ending_in(code))) == "a>dead 0-1; a>? 0-2; ");
  CHECK(cohort_from(ending_in("cured", "3,a,,0,1\n")).states().size() == 3);
  CHECK_THROWS_WITH(cohort_from(ending_in("Lost to follow-up", "3,a,,0,1\n")),
                    mentions("line 3: a move to 'Lost to follow-up' may mean censored"));
  CHECK_THROWS_WITH(cohort_from(ending_in(""), {.absorbing = {"a"}}), mentions("but is left"));
}

TEST_CASE("histories ignore no unit and no column of weights in silence") {
  const std::string content = "id,from,to,entry,exit,Weight\n\n1,a,b,0,41598,2\n2,a,,0,41744,1\n";
  CHECK_THROWS_WITH(cohort_from(content, {.unit = TimeUnit::years}), mentions("plain numbers"));
  CHECK_THROWS(cohort_from(content, {.date_order = DateOrder::day_first}));
  const Histories cohort = cohort_from(content);
  CHECK_THAT(cohort.source().warnings.at(0), mentions("h.csv, line 1, column 'Weight'"));
  CHECK(cohort_from(content, {.covariates = {{"weight"}}}).source().warnings.empty());
  CHECK(cohort.source().places(std::vector<Index>{1, 0}) == "h.csv, lines 3 and 4");
  CHECK(cohort.subset(std::vector<Index>{1}).source().place(0) == "h.csv, line 4");
}

TEST_CASE("a malformed covariate stops only a run that asks for it") {
  const std::string content =
      "id,from,to,entry,exit,Sex,age\n1,a,b,0,1,m,50\n2,a,,0,2,f,old\n3,a,,0,2,,60\n";
  const Histories cohort = cohort_from(content);
  REQUIRE(cohort.covariates().size() == 1);
  CHECK(cohort.covariate("Sex").levels == Labels{"f", "m"});
  CHECK(cohort.covariate("Sex").values[0] == 1);
  CHECK(std::isnan(cohort.covariate("Sex").values[2]));
  CHECK(cohort_from(content, {.covariates = {{"sex"}}}).covariate("sex").levels.size() == 2);
  CHECK_THROWS_WITH(cohort_from(content, {.covariates = {{"age"}}}),
                    mentions("line 3, column 'age'"));
}

TEST_CASE("joined rows keep their covariates, in a subset too") {
  const Histories cohort = cohort_from(
      "id,from,to,entry,exit,dose\n2,b,,14,17,3\n1,a,,5,6,9\n2,a,,10,11,1\n2,a,b,11,14,2\n"
      "2,b,,17,17,8\n2,b,c,17,20,4\n",
      {.late_entry = LateEntry::start});
  const auto changes_of = [](const Histories& histories) {
    std::string all;
    for (const auto& [stay, time, record] : histories.changes())
      all += text(stay, " at ", time, ": ", histories.covariate("dose").values[to_size(record)],
                  ", ", histories.place(record), "; ");
    return all;
  };
  CHECK(changes_of(cohort) == "1 at 1: 2, h.csv, line 5; 2 at 7: 4, h.csv, line 7; ");
  const Histories part = cohort.subset(std::vector<Index>{1, 0});
  CHECK(changes_of(part) == "0 at 1: 2, h.csv, line 5; 1 at 7: 4, h.csv, line 7; ");
  REQUIRE(part.places_in(0).size() == 2);
  CHECK((part.places_in(0)[1].subject == 1 && part.places_in(0)[1].stay == 2));
}

TEST_CASE("a real cohort is read whole") {
  const Histories colon = read_histories(in_repository("examples/data/colon.csv"));
  CHECK(colon.subjects() == 929);
  CHECK(colon.stays().size() == 1397);
  CHECK(colon.covariates().size() == 6);
}

TEST_CASE("a sample has times and events, and may have weights, entries and upper limits") {
  const Sample sample = sample_from(
      "Time,Event,weight,entry,upper\n2,yes,3,1,\n4,TRUE,1,0,5\n6,1,1,0,Inf\n7,no,1,0,NA\n");
  CHECK((sample[0].weight == 3 && sample[0].entry == 1 && !sample[0].is_interval()));
  CHECK(sample[1].is_interval());
  CHECK_FALSE(sample[2].event);
  CHECK_FALSE(sample[3].event);
  CHECK(sample_from("time\n3\n")[0].event);
  CHECK(sample_from("time,age\n3,0\n", {.all_events = true})[0].event);
  CHECK_FALSE(sample_from("days,dead\n3,0\n", {.time = "days", .event = "dead"})[0].event);
}

TEST_CASE("a sample that is faulty or could be misread is refused") {
  CHECK_THROWS_WITH(sample_from("time,event\n1,1\n-2,1\n"),
                    mentions("line 3, column 'time': the time is negative"));
  CHECK_THROWS_WITH(sample_from("time,event\n1,1\n2,2\n"), mentions("codes 1 and 2"));
  CHECK_THROWS_WITH(sample_from("time,status\n1,0\n"), mentions("no column 'event'"));
  CHECK_THROWS_WITH(sample_from("time,upper\n1,\n"), mentions("column 'upper'"));
  CHECK_THROWS_WITH(sample_from("time,event\n1,1\n", {.weight = "time"}), mentions("two roles"));
}

TEST_CASE("a sample's dates become times since its entries") {
  const std::string dated =
      "entry,time,event,upper\n20200225,20200303,1,20200310\n20211225,20220108,0,\n";
  const Sample sample = sample_from(dated, {.unit = TimeUnit::weeks});
  CHECK((sample[0].entry == 0 && sample[0].time == 1 && sample[0].upper == 2));
  CHECK((sample[1].time == 2 && !sample[1].event));
  CHECK_THROWS_WITH(sample_from(dated), mentions("state the unit"));
  CHECK_THROWS_WITH(sample_from("time\n2021-03-04\n", {.unit = TimeUnit::days}),
                    mentions("'entry'"));
  CHECK_THROWS_WITH(sample_from("time\n4\n", {.unit = TimeUnit::days}), mentions("plain numbers"));
}

TEST_CASE("a second Unicode spelling makes no new subject or state") {
  const std::string start = "id,from,to,entry,exit\nZo\u00EB,a,b,0,1\n";
  CHECK(cohort_from(start + "Zoe\u0308,b,,1,2\n").subjects() == 1);
  CHECK_THROWS_WITH(cohort_from(start + "7,a,,0,2\n\uFF17,a,,0,2\n"), mentions("line 4"));
  CHECK(cohort_from(start + "zo\u00EB,a,,0,2\n").subjects() == 2);
  CHECK(cohort_from(start + "2,a,censure\u0301,0,2\n", {.censored = {{"censur\u00E9"}}}).states() ==
        Labels{"a", "b"});
}

TEST_CASE("shuffled rows give subjects in the order of their ids, short or long") {
  const std::string prefix = GENERATE(as<std::string>{}, "", "PT-", std::string(300, 'x'));
  const char* site = GENERATE("\u00E9", "-long-site-");
  const auto id = [&](Index k) { return text(prefix, k % 2 == 0 ? "a" : "b", site, k); };
  std::string content = "id,from,to,entry,exit\n";
  constexpr Index count = 500;
  for (Index i = 0; i < 2 * count; ++i) {
    const Index row = i * 617 % (2 * count), k = row / 2;
    content += row % 2 == 0 ? text(id(k), ",a,b,0,", k, "\n") : text(id(k), ",b,,", k, ",999\n");
  }
  const Histories cohort = cohort_from(content);
  REQUIRE(cohort.subjects() == count);
  for (Index k = 0; k < count; ++k) {
    const std::string& name = cohort.id(k);
    REQUIRE(cohort.stays(k).size() == 2);
    REQUIRE(name == id(static_cast<Index>(cohort.stays(k)[0].exit)));
    if (k > 0)
      REQUIRE(std::pair(cohort.id(k - 1).size(), cohort.id(k - 1)) < std::pair(name.size(), name));
  }
}

TEST_CASE("the long form keeps moves at one instant apart, and names only states that are met") {
  const Histories cohort = cohort_from(
      "id,from,to,Tstart,Tstop,status,age\n2,a,b,0,3,0,70\n1,b,c,0,0,1,60\n1,a,z,0,0,0,60\n"
      "1,b,z,0,0,0,60\n1,a,b,0,0,1,60\n");
  CHECK(stays_of(cohort) == "a>b 0-0; b>c 0-0; a>? 0-3; ");
  CHECK(cohort.states() == Labels{"a", "b", "c"});
  CHECK(cohort.covariate("age").values[to_size(cohort.stays(1)[0].record)] == 70);
}

TEST_CASE("a sample's column that looks like its weights or entries is not ignored") {
  const std::string counted = "time,event,Count\n1,1,30\n2,0,20\n";
  CHECK_THROWS_WITH(sample_from(counted), mentions("line 1: column 'Count' may be the weight"));
  CHECK(sample_from(counted, {.weight = "count"})[0].weight == 30);
  CHECK_THROWS_WITH(sample_from("start,time,event\n1,2,1\n"), mentions("may be the entry"));
  CHECK(sample_from("time,event,weight\n1,1,70\n", {.ignore = {"weight"}})[0].weight == 1);
}
