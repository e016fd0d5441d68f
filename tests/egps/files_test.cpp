#include "support/files.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include <sojourn/egps.hpp>
#include <sojourn/io/biomarkers.hpp>
#include <sojourn/io/states_model.hpp>

#include "support/biomarker_tables.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::egps;

namespace {

Biomarkers table_of(const std::string& content, const BiomarkerOptions& options = {}) {
  return read_biomarkers(Csv(content, "t.csv", options.csv()), options);
}

Configuration states_of(const std::string& content) {
  return read_states(ModelFile(content, "m.json", states_format));
}

Configuration states_with(const std::string& content, const char* pointer, const Json& value) {
  Json json = Json::parse(content);
  json[Json::json_pointer(pointer)] = value;
  return states_of(json.dump());
}

}  // namespace

TEST_CASE("text becomes categories, and missing values stay") {
  const std::string content = "site,sex,x,status\nlung,m,1,1\nbone,f,NA,0\nskin,f,3,\n,m,4,0\n";
  const Samples samples = table_of(content).samples;
  CHECK(labels(samples.measures()) == Labels{"site=bone", "site=lung", "site=skin", "sex=m", "x"});
  CHECK(samples.values().row(0) == Matrix<>{{0, 1, 0, 1, 1}});
  CHECK(usable_rows(samples) == std::vector<Index>{0, 1, 3});
  CHECK(omissions(samples).incomplete == 2);
  CHECK(omissions(samples).missing.size() == 2);
  CHECK_THROWS_WITH(read_biomarkers(Csv("site,sex,x\nliver,m,1\n", "new.csv"), samples.measures(),
                                    {.status = ""}),
                    mentions("line 2, column 'site': the states know no category 'liver'"));
}

TEST_CASE("columns that would mislead the learner are refused by name") {
  CHECK_THROWS_WITH(table_of("x,Time,status\n1,2,1\n"), mentions("'Time' may be bookkeeping"));
  CHECK_NOTHROW(table_of("x,Time,status\n1,2,1\n", {.measures = {"x"}}));
  CHECK_NOTHROW(table_of("x,Time,status\n1,2,1\n", {.ignore = {"time"}}));
  CHECK_THROWS_WITH(table_of("x,status\n1,1\n", {.measures = {"status"}}),
                    mentions("another role"));
  CHECK_THROWS_WITH(table_of("x,status\n1,1\n<0.1,0\n3,1\n"), mentions("line 3, column 'x'"));
  CHECK_THROWS_WITH(table_of("who,status\na,1\nb,0\nc,1\n"), mentions("too many for categories"));
  CHECK_THROWS_WITH(table_of("x,status\n1,M\n2,B\n"), mentions("--positive"));
  CHECK(table_of("x,status\n1,M\n2,B\n", {.positive = "m"}).samples.status() ==
        std::vector{Status::positive, Status::negative});
}

TEST_CASE("repeated ids are subjects unless they are ignored") {
  const std::string content = "id,x,status\n1,1,1\n1,2,1\n2,3,0\n";
  CHECK(table_of(content, {.measures = {"x"}}).samples.subjects() == 2);
  const Biomarkers ignored = table_of(content, {.ignore = {"id"}});
  CHECK(ignored.samples.subjects() == 3);
  CHECK_THAT(ignored.warnings.at(0), mentions("not valid"));
}

TEST_CASE("a column that is named as an identifier is never a measure") {
  for (const std::string name : {"id", "patient_id", "PatientID", "Subject", "subject no"}) {
    const Biomarkers table = table_of(name + ",x,status\n1,1,1\n1,2,1\n2,3,0\n3,4,0\n");
    CHECK(table.samples.subjects() == 3);
    CHECK(table.samples.measures().size() == 1);
    CHECK_THROWS_WITH(table_of(name + ",x,status\n1,1,1\n2,3,0\n3,4,0\n"), mentions("bookkeeping"));
  }
  CHECK_THROWS_WITH(table_of("sample_id,x,status\n1,1,1\n2,3,0\n"), mentions("bookkeeping"));
  CHECK(table_of("id,patient,x,status\n1,a,1,1\n2,a,2,1\n3,b,3,0\n4,c,4,0\n", {.ignore = {"id"}})
            .samples.subjects() == 3);
  CHECK(table_of("PID,ID1,lipid,status\n0,1,1,1\n0,2,2,1\n1,3,3,0\n").samples.measures().size() ==
        3);
}

TEST_CASE("copied rows are one subject, and rows that are equal by chance are not") {
  Random random(3);
  const auto read = [&](int copied, const auto& cell) {
    std::vector<std::string> rows(200);
    for (std::string& row : rows) {
      const double shared = random.normal();
      for (int j = 0; j < 4; ++j) row += text(cell(shared + random.normal()), ",");
    }
    std::string content = "a,b,c,d,status,fold\n";
    for (int i = 0; i < 200 + copied; ++i)
      content += text(rows[to_size(i % 200)], i % 2, ",", i % 3, "\n");
    return table_of(content, {.folds = "fold"});
  };
  const Biomarkers copies = read(30, [](double x) { return x; });
  CHECK(copies.samples.subjects() == 200);
  CHECK(copies.samples.subject(229) == copies.samples.subject(29));
  CHECK(copies.folds[229] == copies.folds[29]);
  CHECK_THAT(copies.warnings.at(0), mentions("lines 202, 203"));
  CHECK(read(1, [](double x) { return std::round(100 * x); }).samples.subjects() == 200);
  CHECK_FALSE(read(0, [](double x) { return std::round(x); }).samples.has_repeats());
  CHECK_FALSE(read(0, [](double x) { return std::max(x, 1.0); }).samples.has_repeats());
}

TEST_CASE("a column whose runs share their status is no measure, whatever its name") {
  Random random(5);
  std::string clustered = "tube,x,status\n", sorted = clustered;
  for (int subject = 0; subject < 30; ++subject)
    for (Index row = 0, status = random.below(2); row < 3; ++row) {
      clustered += text(subject, ",", random.normal(), ",", status, "\n");
      sorted += text(subject, ",", random.normal(), ",", subject < 15, "\n");
    }
  CHECK_THROWS_WITH(table_of(clustered), mentions("the same 'tube'"));
  CHECK(table_of(clustered, {.subject = "tube"}).samples.subjects() == 30);
  CHECK(table_of(sorted).samples.measures().size() == 2);
}

TEST_CASE("events coded 1 and 2 need their meaning") {
  const std::string content = "x,status,time,event\n1,1,5,2\n2,0,7,1\n3,0,,1\n";
  CHECK_THROWS_WITH(table_of(content, {.time = "time", .event = "event"}), mentions("--censored"));
  const Outcomes outcomes =
      table_of(content,
               {.time = "time", .event = "event", .censored = "1", .exits = {{"2", "death"}}})
          .outcomes;
  CHECK(outcomes.exits == Labels{"death"});
  CHECK(outcomes.follow_up[0].exit == 0);
  CHECK(outcomes.follow_up[1].exit == FollowUp::censored);
  CHECK(std::isnan(outcomes.follow_up[2].time));
  CHECK_THROWS_WITH(table_of("x,status,time,event\n1,1,-5,1\n", {.time = "time", .event = "event"}),
                    mentions("line 2, column 'time': the time is negative"));
}

TEST_CASE("saved states come back exactly") {
  const Samples samples = biomarker_table("gbsg").samples;
  const Configuration learned =
      learn_states(samples, {.certify = Certification::split}).configuration;
  const Configuration again = states_of(states_text(learned));
  CHECK(states_text(again) == states_text(learned));
  CHECK(again[0].faces == learned[0].faces);
  CHECK(risk(again, samples.values()) == risk(learned, samples.values()));
}

TEST_CASE("a model file of version 1 is still read") {
  const std::string content = read_file(in_repository("tests/data/models/states_v1.json"));
  const Configuration saved = states_of(content);
  CHECK(states_text(saved) == content);
  CHECK(rules(saved, 0) == std::vector<std::string>{"age + 31.48 [sex=m] >= 86.98"});
  const Vector<> risks = risk(saved, Matrix<>{{1, 70, 2}, {0, 66, 9}});  // as release 0.1 gave them
  CHECK_THAT(risks[0], WithinRel(0.8871039813451486, 1e-14));
  CHECK_THAT(risks[1], WithinRel(0.40554734572234724, 1e-14));

  const auto changed = std::bind_front(states_with, content);
  CHECK_THROWS_WITH(changed("/version", 8), mentions("newer"));
  CHECK_THROWS_WITH(changed("/version", 3), mentions("'range' is missing"));
  CHECK_THROWS_WITH(changed("/version", 2), mentions("'trend' is missing"));
  CHECK_THROWS_WITH(changed("/trend", 1), mentions("version 1 has no trend"));
  CHECK_THROWS_WITH(changed("/states/0/faces/0/normal", Json::array({1})),
                    mentions("1 weights for"));
  CHECK_THROWS_WITH(changed("/states/0/faces/0/spread", 0), mentions("positive spread"));
  CHECK_THROWS_WITH(changed("/states/0/type", "?"), mentions("states[0].type"));
}

TEST_CASE("a model file of version 2 keeps its trend") {
  const std::string content = read_file(in_repository("tests/data/models/states_v2.json"));
  const Configuration saved = states_of(content);
  CHECK(states_text(saved) == content);
  CHECK(trend_formula(saved, 1) == "-0.545 + 0.1596 nodes + (2 more terms)");
  const Vector<> risks = risk(saved, Matrix<>{{50, 8, 10}});  // worked from the file, in Python
  CHECK_THAT(risks[0], WithinRel(0.5804265053969768, 1e-12));

  const auto changed = std::bind_front(states_with, content);
  CHECK_THROWS_WITH(changed("/trend/slopes", Json{1, 2}), mentions("2 slopes for 3 measures"));
  CHECK_THROWS_WITH(changed("/trend/slopes", Json::array()), mentions("no slopes"));
  CHECK_THROWS_WITH(changed("/trend/weight", 1.5), mentions("from 0 to 1"));
}

TEST_CASE("a model file of version 3 keeps its ranges and correlations") {
  const std::string content = read_file(in_repository("tests/data/models/states_v3.json"));
  const Configuration saved = states_of(content);
  CHECK(states_text(saved) == content);
  const Matrix<> rows{{50, 8, 10}, {50, 8, undefined}, {50, 99, 60}};
  CHECK_THAT(risk(saved, rows)[0],
             WithinRel(0.5350025624351755, 1e-12));  // worked from the file, in Python
  // As the release that wrote the file gave them.
  const Matrix<> lacking{{50, 8, undefined}, {undefined, 20, 60}, {50, undefined, 60}};
  CHECK_THAT(risk(saved, lacking)[0], WithinRel(0.49898237362779918, 1e-12));
  CHECK_THAT(risk(saved, lacking)[1], WithinRel(0.77318661802505284, 1e-12));
  CHECK(std::isnan(risk(saved, lacking)[2]));
  CHECK_THAT(membership(saved, lacking)(0, 0), WithinRel(0.016395473549417592, 1e-12));
  CHECK(assign(saved, lacking) == std::vector<Index>{2, unassigned, unassigned});
  CHECK(rules(saved, 1) == std::vector<std::string>{"nodes - 0.007436 pgr <= 2.517", "pgr >= 14.5",
                                                    "age + 0.02338 pgr >= 44.19"});
  CHECK(far_outside(saved, rows).at(0).rows == std::vector<Index>{2});

  const auto changed = std::bind_front(states_with, content);
  CHECK_THROWS_WITH(changed("/version", 2), mentions("version 2 has no correlations"));
  CHECK_THROWS_WITH(changed("/measures/1/range/least", 50), mentions("the mean of 'nodes'"));
  CHECK_THROWS_WITH(changed("/correlations/0/1", 3), mentions("positive definite"));

  std::vector<Measure> more = saved.measures();
  more.push_back({.name = "size"});
  const Configuration wider = states_of(states_text(with_measures(saved, more)));
  CHECK(far_outside(wider, Matrix<>{{50, 8, 60, 1e9}}).empty());
}

TEST_CASE("a model file of version 4 keeps its log scales, exact faces and fitted risks") {
  const std::string content = read_file(in_repository("tests/data/models/states_v4.json"));
  const Configuration saved = states_of(content);
  CHECK(states_text(saved) == content);
  CHECK(rules(saved, 0) ==
        std::vector<std::string>{"ln(nodes) - 0.4 ln(pgr + 1) - 0.007 age >= 0.79"});
  const Vector<> risks = risk(saved, Matrix<>{{50, 8, 40}, {-3, 0, 60}, {50, undefined, 60}});
  CHECK_THAT(risks[0], WithinRel(0.49428401951296425, 1e-12));  // worked from the file, in Python
  CHECK_THAT(risks[1], WithinRel(0.31480571063456164, 1e-12));
  CHECK_THAT(risks[2], WithinAbs(0.3452, 0.005));

  const auto changed = std::bind_front(states_with, content);
  CHECK_THROWS_WITH(changed("/version", 3), mentions("version 3 has no log scale"));
  CHECK_THROWS_WITH(changed("/measures/0/log/shift", -1), mentions("positive sum"));
  CHECK_THROWS_WITH(changed("/states/0/fitted_risk", 1), mentions("between 0 and 1"));
  CHECK_THROWS_WITH(changed("/states/0/faces/0/tolerance", -1), mentions("tolerance"));
}

TEST_CASE("a model file of version 5 keeps what blanks say") {
  const std::string content = read_file(in_repository("tests/data/models/states_v5.json"));
  const Configuration saved = states_of(content);
  CHECK(states_text(saved) == content);
  const Matrix<> rows{{0.5, -1}, {undefined, 1}};
  const Vector<> risks = risk(saved, rows);
  CHECK_THAT(risks[0], WithinRel(0.3047751038171479, 1e-9));  // worked from the file, in Python
  CHECK_THAT(risks[1], WithinAbs(0.1998, 0.005));

  const auto changed = std::bind_front(states_with, content);
  CHECK_THROWS_WITH(changed("/version", 4), mentions("version 4 has no effects of blanks"));
  CHECK_THROWS_WITH(changed("/blanks/1/measures/0", 2), mentions("numbered from 0 to 1"));
  CHECK_THROWS_WITH(changed("/blanks/1/slopes", Json::array({1})), mentions("a slope for each"));
}

TEST_CASE("a limit of detection, or a word that may mean censored, is refused by its cell") {
  CHECK_THROWS_WITH(table_of("psa,status\n0.4,1\n<0.1,0\n<0.1,0\n<0.1,1\n"),
                    mentions("line 3, column 'psa'"));
  const std::string content = "x,status,time,event\n1,1,5,dead\n2,0,7,censored\n3,0,4,withdrew\n";
  CHECK_THROWS_WITH(table_of(content, {.time = "time", .event = "event"}),
                    mentions("line 4, column 'event': 'withdrew' may mean censored"));
  CHECK(table_of(content, {.time = "time", .event = "event", .exits = {{"withdrew", "left"}}})
            .outcomes.exits == Labels{"dead", "left"});
}

TEST_CASE("a code among a measure's numbers is pointed out") {
  std::string content = "status,age,flag\n";
  for (int i = 0; i < 40; ++i) content += text(i % 2, ",", 40 + i, ",", i == 7 ? 1 : 0, "\n");
  CHECK(table_of(content).warnings.empty());
  const auto warnings = table_of(content + "1,NA,0\n0,-9999,0\n1,-9999,0\n").warnings;
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], mentions("lines 43 and 44, column 'age': -9999 is far outside"));
}

TEST_CASE("follow-up over several rows is read alike in each usual layout") {
  const BiomarkerOptions undated{.time = "time", .event = "event", .subject = "id"};
  BiomarkerOptions dated = undated;
  dated.visit = "v";
  // One subject is seen at 0, 2 and 3 and dies at 7. Another is seen at 0 and 4, and censored at 5.
  const auto table = [](const std::vector<std::string>& ends, const BiomarkerOptions& options) {
    std::string content = "id,v,x,status,time,event\n";
    for (std::size_t row = 0;
         const char* start : {"a,0,1,1,", "a,2,2,1,", "a,3,3,1,", "b,0,4,0,", "b,4,5,0,"})
      content += start + ends[row++] + "\n";
    return table_of(content, options);
  };
  for (const std::vector<std::string>& ends :
       std::vector<std::vector<std::string>>{{"7,1", "5,1", "4,1", "5,0", "1,0"},
                                             {"7,0", "5,0", "4,1", "5,0", "1,0"},
                                             {"7,", "5,", "4,1", "5,", "1,0"},
                                             {"2,0", "3,0", "7,1", "4,0", "5,0"},
                                             {"2,0", "1,0", "4,1", "4,0", "1,0"}}) {
    const std::vector<FollowUp> records = table(ends, dated).outcomes.follow_up;
    for (std::size_t row = 0; const double left : {7, 5, 4, 5, 1}) {
      CHECK(records[row].time == left);
      CHECK(records[row].exit == (row < 3 ? 0 : FollowUp::censored));
      ++row;
    }
  }
  const Biomarkers to_a_horizon = table({"3,0", "3,0", "2,1", "3,0", "1,0"}, dated);
  CHECK(to_a_horizon.outcomes.follow_up[0].exit == FollowUp::censored);
  CHECK_THAT(to_a_horizon.warnings.back(), mentions("follow-up stops at 3"));
  const Biomarkers with_a_gap = table({"1,0", "1,0", "4,1", "4,0", "1,0"}, dated);
  CHECK(with_a_gap.outcomes.follow_up[0].time == 7);
  const Biomarkers recurring = table({"2,0", "3,1", "7,1", "4,0", "4,0"}, dated);
  CHECK(recurring.outcomes.follow_up[0].time == 3);
  CHECK(recurring.outcomes.follow_up[3].time == 4);
  CHECK_THROWS_WITH(table({"2,0", "3,0", "7,1", "4,0", "5,0"}, undated), mentions("give --visit"));
  CHECK_THROWS_WITH(table({",", ",", "7,1", ",", "5,0"}, dated), mentions("on their first row"));
  CHECK_THROWS_WITH(table({"24,0", "36,0", "84,1", "48,0", "60,0"}, dated), mentions("time rises"));
  CHECK_THAT(table({"1,1", "5,0", "4,0", "5,0", "1,0"}, dated).warnings.back(),
             mentions("does not end as on the row before"));
}

TEST_CASE("a model file of version 6 keeps the trend's bends") {
  const std::string content = read_file(in_repository("tests/data/models/states_v6.json"));
  const Configuration saved = states_of(content);
  CHECK(states_text(saved) == content);
  const double weight = saved.trend().weight, of_states = (1 - weight) * 158 / 1500;
  const Vector<> risks = risk(saved, Matrix<>{{130, 60}, {139, 70}});
  CHECK_THAT(risks[0], WithinRel(of_states + weight * 0.4600742683209004, 1e-9));  // in Python
  CHECK_THAT(risks[1], WithinRel(of_states + weight * 0.05992785310574016, 1e-9));
  CHECK_THAT(trend_formula(saved),
             mentions("-87.519 - 0.41878 sodium") && mentions("+ 0.64665 clamp(sodium, 142, 154)"));

  const auto changed = std::bind_front(states_with, content);
  CHECK_THROWS_WITH(changed("/version", 5), mentions("version 5 has no bends"));
  CHECK_THROWS_WITH(changed("/trend/bends/0/measure", 2), mentions("one of the measures"));
  CHECK_THROWS_WITH(changed("/trend/bends/0/to", 100), mentions("below"));
}

TEST_CASE("a model file of version 7 keeps a heap") {
  const std::string content = read_file(in_repository("tests/data/models/states_v7.json"));
  const Configuration saved = states_of(content);
  CHECK(states_text(saved) == content);
  const Matrix<> chances = membership(saved, Matrix<>{{undefined, 60}}, {.softness = 0});
  CHECK_THAT(chances(0, 1), WithinAbs(0.82, 1.0 / 64));  // the share at the top of the scale

  const auto changed = std::bind_front(states_with, content);
  CHECK_THROWS_WITH(changed("/version", 6), mentions("version 6 has no heaps"));
  CHECK_THROWS_WITH(changed("/heaps/0/measure", 2), mentions("each heap"));
  CHECK_THROWS_WITH(changed("/heaps/0/share", 1), mentions("between 0 and 1"));
}
