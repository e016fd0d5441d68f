#include <algorithm>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/cli.hpp"
#include "support/files.hpp"

namespace {

ProgramRun run_states_on_gbsg(std::vector<std::string> more) {
  more.insert(more.begin(),
              {"states", in_repository("examples/data/gbsg.csv"), "--status", "status"});
  return run_sojourn(more);
}

/// Type '+' exactly where the first column holds "=1+1".
std::string hostile_biomarkers() {
  std::string content = "<script>,x,status\n";
  for (int i = 0; i < 60; ++i)
    content += (i % 2 == 0 ? "=1+1," : "<b>,") + std::to_string(i) + (i % 2 == 0 ? ",1\n" : ",0\n");
  return content;
}

}  // namespace

TEST_CASE("states prints certified states, the AUC and the analyses") {
  std::vector<std::string> options{"--ignore",  "id",      "--time",  "time", "--event", "event",
                                   "--subtype", "subtype", "--folds", "fold", "--json"};
  const ProgramRun run = run_states_on_gbsg(options);
  const auto json = run.json();
  CHECK(json["states"][0]["kind"] == "d");
  CHECK(json["states"][0]["certified"] == true);
  CHECK_FALSE(json["states"][0]["faces"].empty());
  CHECK(json["states"].back()["kind"] == "c");
  CHECK(json["auc"].get<double>() > 0.718);
  CHECK(json["performance"]["auc_of_states"].get<double>() > 0.718);
  CHECK(json["trend"]["slopes"]["ln(nodes)"].get<double>() > 0);
  CHECK(json["rows"]["without_status"] == 131);
  CHECK(json["analysis"]["survival"]["log_rank"]["p"].get<double>() < 1e-10);
  options.insert(options.end(), {"--threads", "1"});
  CHECK(run_states_on_gbsg(options).out == run.out);
}

TEST_CASE("states can predict by the states alone, and warns of too few permutations") {
  const ProgramRun run = run_states_on_gbsg({"--measures", "nodes,pgr", "--folds", "fold", "--risk",
                                             "states", "--permutations", "9", "--json"});
  const auto json = run.json();
  CHECK(json["auc"] == json["performance"]["auc_of_states"]);
  CHECK_THAT(run.err, mentions("no state can be certified"));
}

TEST_CASE("states stops at bookkeeping that has no role") {
  const ProgramRun run = run_states_on_gbsg({"--ignore", "id,time,subtype,fold"});
  CHECK(run.status == 2);
  CHECK_THAT(run.err, mentions("'event'"));
}

TEST_CASE("states stages repeated visits") {
  const auto json =
      run_sojourn({"states", in_repository("examples/data/pbcseq.csv"), "--status", "status",
                   "--subject", "id", "--visit", "day", "--time", "time", "--event", "event",
                   "--exits", "1=transplant,2=death", "--ignore", "subtype,fold", "--json"})
          .json();
  CHECK(json["certification"] == "split");
  const auto& staging = json["analysis"]["staging"];
  CHECK(std::ranges::count(staging["states"].get<std::vector<std::string>>(), "death") == 1);
  CHECK(staging["matrix"].back().back() == 1.0);
}

TEST_CASE("saved states apply to new rows, and names stay text") {
  const Scratch dir;
  const ProgramRun learned =
      run_sojourn({"states", dir.write("a.csv", hostile_biomarkers()), "--status", "status",
                   "--save", dir.path("m.json"), "--report", dir.path("r.html")});
  CHECK_THAT(learned.out, mentions("D1+: <script> is =1+1"));
  CHECK_THAT(dir.read("r.html"), mentions("&lt;script&gt; is =1+1"));
  CHECK_THAT(dir.read("r.html"), !mentions("<script>"));

  const auto json =
      run_sojourn({"states", dir.write("b.csv", "x,<script>\n1,<b>\n2,=1+1\n3,NA\n"), "--model",
                   dir.path("m.json"), "--predictions", dir.path("p.csv"), "--json"})
          .json();
  CHECK(json["assigned"]["undecided"] == 1);
  CHECK_THAT(dir.read("p.csv"),
             mentions("\n1,D2-,0.0") && mentions("\n2,D1+,0.9") && mentions("\n3,,0.5"));

  const ProgramRun gap =
      run_sojourn({"states", dir.write("c.csv", "x,<script>\n1,<b>\n,\n2,<b>\n"), "--model",
                   dir.path("m.json"), "--predictions", dir.path("p.csv")});
  CHECK_THAT(gap.err, mentions("skips empty rows"));
  CHECK(dir.read("p.csv").ends_with(",4,,,0\n"));
}

TEST_CASE("predictions name each row's far and missing values") {
  const Scratch dir;
  const auto json =
      run_sojourn({"states",
                   dir.write("a.csv", "age,nodes,pgr\n55,3,80\n660,99999,80\n,3,80\n55,,80\n"),
                   "--model", in_repository("tests/data/models/states_v3.json"), "--predictions",
                   dir.path("p.csv"), "--json"})
          .json();
  CHECK(json["far_outside"][0]["measure"] == "nodes");
  CHECK(json["far_outside"][0]["lines"].size() == 1);
  CHECK(json["far_outside"][0]["lines"][0] == 3);
  CHECK_THAT(dir.read("p.csv"),
             mentions(",2,,,0\n") && mentions(",3,\"nodes; age\",,0\n") && mentions(",4,,age,0.0"));
  CHECK_THAT(json["warnings"].dump(), mentions("line 5: there is no risk"));
}

TEST_CASE("states learns from rows with blanks, and gives each a risk") {
  const Scratch dir;
  const auto json = run_sojourn({"states", in_repository("examples/data/pbcseq.csv"), "--status",
                                 "status", "--measures", "bili,albumin,platelet,ascites",
                                 "--certify", "none", "--save", dir.path("m.json"), "--json"})
                        .json();
  CHECK(json["rows"]["incomplete"].get<int>() > 50);
  CHECK(json["rows"]["usable"] == 1945 - json["rows"]["without_status"].get<int>());
  CHECK(json["logarithms"][0]["term"] == "ln(bili)");

  const ProgramRun applied = run_sojourn(
      {"states", dir.write("a.csv", "bili,albumin,platelet,ascites\n,3,200,0\n0,3,200,0\n"),
       "--model", dir.path("m.json"), "--predictions", dir.path("p.csv")});
  CHECK_THAT(applied.out, mentions("counts as that floor: bili 0.05"));
  CHECK_THAT(applied.err, mentions("line 3: 'bili' is far outside") && !mentions("no risk"));
  CHECK_THAT(dir.read("p.csv"), mentions("\n1,,0.") && mentions(",2,,bili,0."));
}

TEST_CASE("states prints every rule in full, and rich faces only on request") {
  const auto most_terms = [](std::vector<std::string> options) {
    options.insert(options.begin(), {"states", in_repository("examples/data/wdbc.csv"), "--status",
                                     "status", "--ignore", "id,fold", "--certify", "none"});
    const std::string printed = run_sojourn(options).out;
    CHECK_THAT(printed, !mentions("more term"));
    options.emplace_back("--json");
    const auto json = run_sojourn(options).json();
    std::size_t most = 0;
    for (const auto& state : json["states"]) {
      for (const auto& face : state["faces"]) {
        const auto rule = face["rule"].get<std::string>();
        CHECK_THAT(printed, mentions(rule.substr(0, rule.find_first_of("<>") - 1)));
        most = std::max(most, face["weights"].size());
      }
    }
    return most;
  };
  CHECK(most_terms({}) <= 4);
  CHECK(most_terms({"--faces", "rich", "--logs", "none"}) == 30);
}

TEST_CASE("states ignores no option in silence") {
  const auto error_of = [](std::vector<std::string> options) {
    options.insert(options.end(), {"--measures", "nodes", "--certify", "none"});
    return run_states_on_gbsg(options).err;
  };
  CHECK_THAT(error_of({"--permutations", "999"}), mentions("--permutations has no effect"));
  CHECK_THAT(error_of({"--cuts", "axis", "--faces", "rich"}), mentions("--faces has no effect"));
  CHECK_THAT(error_of({"--softness", "0.5", "--geno", "nodes"}),
             mentions("--softness has no effect") && mentions("--geno has no effect"));
  CHECK_THAT(error_of({"--time", "time", "--event", "event", "--exits", "1=a,1=b"}),
             mentions("named twice"));
  CHECK_THAT(run_states_on_gbsg(
                 {"--model", in_repository("tests/data/models/states_v3.json"), "--ignore", "age"})
                 .err,
             mentions("cannot be ignored"));
}

TEST_CASE("states does not take 0 for an event, and its report has its warnings") {
  const Scratch scratch;
  std::string content = "x,status,time,event\n";
  for (int i = 0; i < 60; ++i)
    content += std::to_string(i) + (i < 30 ? ",0,5," : ",1,2,") + "019"[i % 3] + "\n";
  CHECK_THAT(run_sojourn({"states", scratch.write("b.csv", content), "--status", "status", "--time",
                          "time", "--event", "event", "--censored", "9"})
                 .err,
             mentions("'0' may mean censored"));
  run_states_on_gbsg({"--measures", "nodes,age", "--subject", "id", "--visit", "time", "--report",
                      scratch.path("r.html")});
  CHECK_THAT(scratch.read("r.html"), mentions("when no subject has several rows"));
}
