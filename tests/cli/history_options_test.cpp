#include "cli/history_options.hpp"

#include <string>

#include "support/catch.hpp"

TEST_CASE("the options for histories take any name of a state or a column") {
  using namespace sojourn;
  cli::HistoryArguments arguments;
  arguments.wide.add(R"("ill, badly"=t (days):s,"dead, any cause"="t:2":cause:2)");
  arguments.absorbing.add("ill, badly");
  const Csv csv("t (days),s,t:2,cause\n1,1,2,2\n3,0,3,2\n4,0,4,1\n", "w.csv");
  const Histories cohort = cli::read_cohort(csv, arguments, {}, "well");
  CHECK(cohort.states() == Labels{"well", "dead, any cause", "ill, badly"});
  CHECK(cohort.stays().size() == 3);
}
