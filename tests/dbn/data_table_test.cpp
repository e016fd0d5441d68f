#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/io/data_table.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

DataFile visits_in(const std::string& content, DataTableOptions options = {}) {
  options.subject = "id";
  options.visit = "day";
  options.event = "dead";
  if (content.contains("until")) options.time = "until";
  return read_data_table(Csv(content, "visits.csv"), options);
}

}  // namespace

TEST_CASE("follow-up reads alike from every usual layout of visits") {
  const std::vector<std::pair<std::string, DataTableOptions>> layouts{
      {"id,day,x,until,dead\na,0,1,30,1\na,10,2,30,1\nb,0,3,25,0\nb,25,4,25,0\n", {}},
      {"id,day,x,until,dead\na,10,2,20,1\nb,25,4,0,0\na,0,1,30,1\nb,0,3,25,0\n", {}},
      {"id,day,x,until,dead\na,0,1,30,yes\na,10,2,,\nb,0,3,25,no\nb,25,4,,\n", {}},
      {"id,day,x,until,dead\na,0,1,10,0\na,10,2,30,1\nb,0,3,25,0\nb,25,4,25,0\n", {}},
      {"id,day,x,dead\na,0,1,0\na,10,2,0\na,30,,1\na,40,,1\nb,0,3,0\nb,25,4,0\n", {}},
      {"id,day,x,until,dead\na,50,1,30,2\na,60,2,30,2\nb,7,3,25,1\nb,32,4,25,1\n",
       {.censored = {"1"}, .time_from = FollowUpOrigin::first_visit}},
      {"id,day,x,until,dead\na,2020-01-01,1,2020-01-31,1\na,2020-01-11,2,2020-01-31,1\n"
       "b,2021-03-01,3,2021-03-26,0\nb,2021-03-26,4,2021-03-26,0\n",
       {.unit = TimeUnit::days}}};
  for (const auto& [content, options] : layouts) {
    INFO(content);
    const dbn::DataTable table = visits_in(content, options).table;
    const dbn::Outcome outcome = table.outcome.value_or(dbn::Outcome());
    REQUIRE(table.subject == std::vector<Index>{0, 0, 1, 1});
    CHECK(table.variables.at(0).numbers == std::vector<double>{1, 2, 3, 4});
    CHECK(table.time[1] - table.time[0] == 10);
    CHECK(outcome.end.at(0) - table.time[0] == 30);
    CHECK(outcome.end.at(1) - table.time[2] == 25);
    CHECK(outcome.exit == std::vector<Index>{0, dbn::Outcome::censored});
  }
}

TEST_CASE("follow-up that is in doubt or contradicts itself is refused") {
  const auto read = [](const std::string& rows) {
    return visits_in("id,day,x,until,dead\n" + rows);
  };
  CHECK_THROWS_WITH(read("a,5,1,30,1\na,9,2,30,1\n"), mentions("--time-from"));
  CHECK_THROWS_WITH(read("a,0,1,30,1\na,40,2,30,1\n"), mentions("line 3"));
  CHECK_THROWS_WITH(read("a,0,1,30,1\na,9,2,35,1\n"), mentions("ends at another time on line 3"));
  CHECK_THROWS_WITH(read("a,0,1,30,1\na,9,2,30,0\n"), mentions("contradicts"));
  CHECK_THROWS_WITH(read("a,0,1,30,1\nb,0,2,30,2\n"), mentions("--censored"));
  CHECK_THROWS_WITH(read("a,0,1,30,lost\nb,0,2,30,0\n"), mentions("may mean censored"));
  CHECK_THROWS_WITH(read("a,0,1,30,1\na,0,2,30,1\n"), mentions("line 2 has the same time"));
  CHECK_THROWS_WITH(read("a,0,1,30,1\nb,0,2,30,\n"), mentions("how the subject's follow-up ended"));
}

TEST_CASE("bookkeeping is told by its name or by its values, and can be kept") {
  const auto with = [](const std::string& name, const std::function<int(int, int)>& value,
                       const DataTableOptions& options = {}) {
    std::string content = "id,day,until,dead,x," + name + "\n";
    for (int id = 0; id < 40; ++id)
      for (int visit = 0; visit < 3 + id % 2; ++visit)
        content += text(id, ",", visit * (10 + id), ",", 200 + id * id % 37, ",", id % 2, ",",
                        (id + visit) % 5, ",", value(id, visit), "\n");
    return visits_in(content, options).table.variables.size();
  };
  const auto plain = [](int id, int visit) { return (id * id + visit) % 3; };
  CHECK(with("grade", plain) == 2);
  CHECK_THROWS_WITH(with("CentreID", plain), mentions("'CentreID' may be bookkeeping"));
  CHECK(with("CentreID", plain, {.keep = {"centreid"}}) == 2);
  CHECK(with("CentreID", plain, {.ignore = {"CentreID"}}) == 1);
  CHECK_THROWS_WITH(with("z", [](int id, int) { return 1000 + id; }), mentions("numbers the rows"));
  CHECK_THROWS_WITH(with("z", [](int, int visit) { return visit + 1; }),
                    mentions("a visit's time"));
  CHECK_THROWS_WITH(with("z", [](int id, int) { return id * id % 37; }), mentions("the follow-up"));
  CHECK_THROWS_WITH(with("z", [](int id, int) { return id % 2; }), mentions("ends in the event"));
  CHECK_THROWS_WITH(with("z", [](int id, int visit) { return visit == 3 && id < 30 ? 1 : 0; }),
                    mentions("never seen again after '1'"));
}

TEST_CASE("columns that were filled in with hindsight are refused") {
  std::string content = "time,dead,cause,relapse,x\n";
  for (int id = 0; id < 90; ++id) {
    const int end = 100 + 7 * id;
    const bool dies = id % 3 == 0;
    content += text(end, ",", dies ? 1 : 0, ",", dies ? text("c", id % 2) : "", ",",
                    id % 2 == 0 ? end : id * id % 97, ",", id % 5, "\n");
  }
  const auto ignoring = [csv = Csv(content, "t.csv")](const std::vector<std::string>& columns) {
    return read_data_table(csv, {.time = "time", .event = "dead", .ignore = columns});
  };
  CHECK_THROWS_WITH(ignoring({"relapse"}), mentions("only for those who have the event"));
  CHECK_THROWS_WITH(ignoring({"cause"}), mentions("often equals the follow-up"));
  CHECK(ignoring({"cause", "relapse"}).table.variables.size() == 1);
}

TEST_CASE("the time of another event is refused, though it is blank for those who have none") {
  std::string content = "time,dead,relapse,age\n";
  for (int id = 0; id < 200; ++id) {
    const int end = 10 + 7 * id;
    content += text(end, ",", id % 3 == 0 ? 1 : 0, ",",
                    id % 2 == 0 ? text(end * (id % 7 + 1) / 8) : "", ",", 30 + id * id % 53, "\n");
  }
  const Csv csv(content, "t.csv");
  CHECK_THROWS_WITH(read_data_table(csv, {.time = "time", .event = "dead"}),
                    mentions("'relapse'") && mentions("hardly ever exceeds"));
  CHECK_NOTHROW(read_data_table(csv, {.time = "time", .event = "dead", .ignore = {"relapse"}}));
}

TEST_CASE("a category that only the row of an exit has is no state") {
  const DataFile file = visits_in("id,day,stage,dead\na,0,well,0\na,5,gone,1\nb,0,ill,0\n");
  CHECK(file.table.variables.at(0).levels == Labels{"ill", "well"});
  CHECK(file.table.variables.at(0).codes == std::vector<std::uint8_t>{1, 0});
}

TEST_CASE("rows are intervals only if most end where the next begins") {
  const auto are_intervals = [](const std::string& rows) {
    return visits_in("id,day,x,until,dead\n" + rows + "b,0,1,9,0\n").table.intervals;
  };
  CHECK(are_intervals("a,0,1,10,0\na,10,2,30,1\n"));
  CHECK(are_intervals("a,0,1,10,0\na,11,2,30,1\n"));
  CHECK(are_intervals("a,0,1,10,0\na,10,2,20,0\na,20,2,21,0\na,40,2,50,1\n"));
  CHECK(!are_intervals("a,0,1,1,0\na,10,2,11,1\n"));
  CHECK(!are_intervals("a,0,1,30,1\na,10,2,30,1\n"));
  CHECK(!are_intervals("a,0,1,30,1\n"));
}

TEST_CASE("rows that are written only at a change hold until the next") {
  for (const bool are_routine : {false, true}) {
    std::string content = "id,day,ill,until,dead\n";
    for (int id = 0; id < 60; ++id)
      content += text(id, ",0,0,200,", id % 2, "\n", id, ",", 10 + id, ",",
                      are_routine && id % 3 == 0 ? 0 : 1, ",200,", id % 2, "\n");
    CHECK(visits_in(content, {.keep = {"ill"}}).table.intervals == !are_routine);
  }
}

TEST_CASE("a table's categories do not depend on the order of its rows") {
  const Csv csv("pain,smokes,site,dose\nsevere,yes,3,<0.1\nnone,no,11,2.5\nmild,NA,3,3\n", "t.csv");
  const auto variables = read_data_table(csv, {.ignore = {"dose"},
                                               .categories = {"site"},
                                               .order = {{"pain", {"none", "Mild", "severe"}}}})
                             .table.variables;
  CHECK(variables[0].levels == Labels{"none", "mild", "severe"});
  CHECK(variables[0].codes == std::vector<std::uint8_t>{2, 0, 1});
  CHECK(variables[1].levels == Labels{"no", "yes"});
  CHECK(variables[1].codes == std::vector<std::uint8_t>{1, 0, dbn::Variable::missing});
  CHECK(variables[2].levels == Labels{"3", "11"});
  CHECK_THROWS_WITH(read_data_table(csv), mentions("line 2, column 'dose'"));
}

TEST_CASE("long codes stay apart, and categories in memory may be blank") {
  const Csv csv("code\n12345678901\n12345678902\n12345678901.0\n", "codes.csv");
  CHECK(sojourn::detail::sorted_categories(csv, 0, 20).codes == std::vector<Index>{0, 1, 0});
  const auto variable = dbn::Variable::of_categories("x", {"b", "", "a", "b"});
  CHECK(variable.levels == Labels{"b", "a"});
  CHECK(variable.codes == std::vector<std::uint8_t>{0, dbn::Variable::missing, 1, 0});
}
