#include <sstream>
#include <string>

#include "support/catch.hpp"
#include "support/cli.hpp"
#include "support/files.hpp"

TEST_CASE("chain gives exact and simulated passages, with infinity where a state may be missed") {
  const auto json = run_sojourn({"chain", in_repository("tests/data/models/chain_v1.json"),
                                 "--from", "well", "--to", "dead", "--walkers", "20000", "--json"})
                        .json();
  CHECK(json["stationary"] == nlohmann::json{{0, 0, 1}});
  CHECK_THAT(json["mean_first_passage"][0][2].get<double>(), WithinRel(20.0, 1e-13));
  CHECK(json["mean_first_passage"][1][0] == "inf");
  CHECK_THAT(json["simulated"]["mean"][1].get<double>(), WithinAbs(8, 0.3));
  CHECK_THAT(json["simulated"]["steps"].get<double>(), WithinRel(400'000.0, 0.03));
  CHECK_THAT(json["passage"]["cdf"][2].get<double>(), WithinRel(1.0 / 32, 1e-13));
}

TEST_CASE("chain estimates from sequences, once a state never left is declared") {
  const Scratch folder;
  const std::string file =
      folder.write("s.csv", "id,step,state\n1,0,well\n1,1,well\n1,2,dead\n2,0,well\n2,1,dead\n");
  const ProgramRun refused = run_sojourn({"chain", "--sequences", file});
  CHECK(refused.status == 2);
  CHECK_THAT(refused.err, mentions("no sequence has a step from 'dead'"));
  const auto json =
      run_sojourn({"chain", "--sequences", file, "--absorbing", "dead", "--json"}).json();
  CHECK(json["counts"] == nlohmann::json{{1, 2}, {0, 0}});
  CHECK(json["lower"][0][1] < json["matrix"][0][1]);
}

TEST_CASE("chain uses the steps across missed visits, and is told what a word means") {
  const Scratch folder;
  const std::string file = folder.write(
      "s.csv",
      "id,step,state\n1,0,well\n1,1,NA\n1,4,\"dead, any cause\"\n2,0,well\n2,1,well\n2,4,lost\n");
  const auto run = [&](const std::string& option) {
    return run_sojourn(
        {"chain", "--sequences", file, "--absorbing", "dead, any cause", "--json", option, "lost"});
  };
  CHECK_THAT(run("--missing").json()["matrix"][0][1].get<double>(), WithinRel(1.0 / 5, 1e-8));
  CHECK_THAT(run("--alive").json()["matrix"][0][1].get<double>(), WithinRel(1.0 / 8, 1e-8));
  CHECK_THAT(run_sojourn({"chain", "--sequences", file}).err, mentions("line 7, column 'state'"));
}

TEST_CASE("chain tells the chance and time of reaching a state that may be missed") {
  const Scratch folder;
  const std::string file = folder.write("m.csv", "ill,dead,cured\n0.5,0.125,0.375\n0,1,0\n0,0,1\n");
  const std::string out = run_sojourn({"chain", file, "--from", "ill"}).out;
  CHECK_THAT(out, mentions("ends in cured"));
  std::istringstream row(out.substr(out.rfind("dead") + 4));
  double chance = 0, steps = 0;
  row >> chance >> steps;
  CHECK(chance == 0.25);
  CHECK(steps == 2);
}

TEST_CASE("chain takes more states than a dense table could hold, except for --json") {
  const Scratch folder;
  std::string rows = "id,step,state\n";
  for (int step = 0; step <= 12'000; ++step)
    rows += "1," + std::to_string(step) + "," + std::to_string(step % 12'000) + "\n";
  const std::string file = folder.write("ring.csv", rows);
  CHECK_THAT(run_sojourn({"chain", "--sequences", file, "--from", "0", "--to", "777", "--report",
                          folder.path("r.html")})
                 .out,
             mentions(" 777 "));
  CHECK_THAT(run_sojourn({"chain", "--sequences", file, "--json"}).err, mentions("limited to"));
}

TEST_CASE("chain rescales rows only on request, and its report keeps names as text") {
  const Scratch folder;
  const std::string file = folder.write("m.csv", "<script>,=1+1\n3,1\n1,1\n");
  CHECK_THAT(run_sojourn({"chain", file}).err, mentions("line 2: row '<script>' sums to 4"));
  const ProgramRun run = run_sojourn({"chain", file, "--rescale", "--from", "<script>", "--to",
                                      "=1+1", "--report", folder.path("r.html")});
  CHECK(run.status == 0);
  CHECK_THAT(folder.read("r.html"), mentions("&lt;script&gt;") && !mentions("<script>"));
}
