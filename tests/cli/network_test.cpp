#include <cmath>
#include <string>

#include "support/catch.hpp"
#include "support/cli.hpp"
#include "support/files.hpp"

namespace {

std::string relapse_network() { return in_repository("tests/data/models/network_1.bifxml"); }

}  // namespace

TEST_CASE("network gives the leukaemia prognosis that pyAgrum does") {
  const Scratch dir;
  const auto expected = reference("dbn.json")["dynamic"]["cll.bifxml"][1];
  const auto evidence =
      dir.write("patient.csv", "slice,node,state\n0,Sex,male\n0,Age,over65\n0,Stage,rai_0\n");
  const auto json =
      run_sojourn({"network", in_repository("tests/data/networks/cll.bif"), "--steps", "50",
                   "--evidence", evidence, "--event", "Survival=no", "--slice-length", "0.5",
                   "--report", dir.path("report.html"), "--json"})
          .json();
  const double alive = expected["smoothed"]["Survival"][50][1];
  CHECK(json["marginals"].size() == 16);
  CHECK(json["marginals"]["Survival"].size() == 51);
  CHECK_THAT(json["marginals"]["Survival"][50][1].get<double>(), WithinAbs(alive, 1e-9));
  CHECK_THAT(json["event"]["cdf"][50].get<double>(), WithinAbs(1 - alive, 1e-9));
  CHECK_THAT(json["log_evidence"].get<double>(),
             WithinAbs(expected["log_evidence"].get<double>(), 1e-9));
  CHECK_THAT(dir.read("report.html"), mentions("<svg") && mentions("Time until Survival = no"));
}

TEST_CASE("network smooths, filters, conditions, samples and finds the likeliest path") {
  const Scratch dir;
  const auto evidence = dir.write("seen.csv", "visit;Ill\n1;yes\n");
  const auto ask = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"network", relapse_network(), "--evidence", evidence,
                                 "--slice-column", "visit", "--json"});
    return run_sojourn(words).json();
  };
  const auto ill_at_first = [&](const std::vector<std::string>& words) {
    return ask(words)["marginals"]["Ill"][0][1].get<double>();
  };
  CHECK_THAT(ill_at_first({}), WithinRel(0.15 / 0.225, 1e-14));
  CHECK_THAT(ill_at_first({"--filter"}), WithinRel(0.25, 1e-14));
  CHECK_THAT(ill_at_first({"--particles", "20000"}), WithinAbs(0.15 / 0.225, 0.02));
  CHECK(ill_at_first({"--given", "Ill=yes"}) == 1);
  CHECK(ask({"--path"})["path"]["Ill"] == nlohmann::json::array({"yes", "yes"}));
}

TEST_CASE("network learns tables and saves them") {
  const Scratch dir;
  const auto sequences = dir.write("cohort.csv", "id,slice,Ill\na,0,no\na,1,yes\nb,0,no\nb,1,no\n");
  const auto json =
      run_sojourn({"network", relapse_network(), "--learn", sequences, "--no-other-absorbing",
                   "--save", dir.path("learned.bifxml"), "--dot", dir.path("graph.dot"), "--json"})
          .json();
  CHECK(json["learning"]["unseen_rows"] == 1);
  CHECK(json["marginals"] ==
        run_sojourn({"network", dir.path("learned.bifxml"), "--json"}).json()["marginals"]);
  CHECK_THAT(json["marginals"]["Ill"][1][1].get<double>(), WithinAbs(0.5, 0.005));
  CHECK_THAT(dir.read("learned.bifxml"), mentions("0.4 0.6"));
  CHECK_THAT(dir.read("graph.dot"), mentions("p0 -> n0"));
}

TEST_CASE("network asks whether a state absorbs, and sets observed beside fitted shares") {
  const Scratch dir;
  const auto sequences = dir.write(
      "cohort.csv",
      "who,slice,Ill\na,0,no\na,1,yes\nb,0,no\nb,1,no\nb,2,yes\nc,0,no\nc,1,no\nc,2,no\n");
  std::vector<std::string> words{"network", relapse_network(), "--learn",
                                 sequences, "--id-column",     "who"};
  CHECK_THAT(run_sojourn(words).err, mentions("Ill = yes") && mentions("--absorbing"));
  words.insert(words.end(), {"--absorbing", "Ill=yes", "--report", dir.path("report.html")});
  CHECK_THAT(run_sojourn(words).out, mentions("observed") && mentions("0.6667"));
  CHECK_THAT(dir.read("report.html"), mentions("Points are observed shares"));
  words.emplace_back("--json");
  const auto shares = run_sojourn(words).json()["learning"]["shares"]["Ill"];
  CHECK_THAT(shares["observed"][2][0].get<double>(), WithinRel(1. / 3, 1e-14));
  CHECK_THAT(shares["fitted"][2][0].get<double>(), WithinAbs(0.6 * 0.6, 0.005));
}

TEST_CASE("network takes any name in its lists") {
  const Scratch dir;
  const auto file =
      dir.write("odd.bif", R"x(variable "a=1, b" {type discrete[3] {"(1,10]", ">=2", "x, y"};}
      probability ("a=1, b") {table 0.2 0.3 0.5;})x");
  const auto condition = [&](const char* given) {
    return run_sojourn({"network", file, "--nodes", "a=1, b", "--given", given, "--json"})
        .json()["condition"][0]
        .get<double>();
  };
  CHECK_THAT(condition("a=1, b=(1,10]"), WithinRel(0.2, 1e-14));
  CHECK_THAT(condition("a=1, b=x, y,>=2"), WithinRel(0.8, 1e-14));
}

TEST_CASE("network refuses bad input with its place, and large input quickly") {
  const Scratch dir;
  const auto refusal = [](const std::vector<std::string>& words) {
    const ProgramRun run = run_sojourn(words);
    CHECK(run.status == 2);
    return run.err;
  };
  const std::string cll = in_repository("tests/data/networks/cll.xdsl");
  CHECK_THAT(refusal({"network", cll, "--evidence",
                      dir.write("a.csv", "slice,node,state\n2,Death,yes\n5,Death,no\n")}),
             mentions("a.csv: the evidence is impossible at slice 5"));
  CHECK_THAT(
      refusal({"network", cll, "--evidence", dir.write("b.csv", "slice,node,state\n0,Sex,M\n")}),
      mentions("b.csv, line 2, column 'state'"));
  CHECK_THAT(refusal({"network", cll, "--given", "Survival=alive"}),
             mentions("--given: node 'Survival' has no state"));
  CHECK_THAT(refusal({"network", cll, "--id-column", "who"}), mentions("no effect"));
  CHECK_THAT(refusal({"network", cll, "--particles", "9", "--memory", "1"}), mentions("no effect"));
  CHECK_THAT(refusal({"network", cll, "--evidence", dir.path("a.csv"), "--likelihood-column", "x"}),
             mentions("no column 'x'"));
  CHECK_THAT(refusal({"network", cll, "--steps", "2000000000"}), mentions("too many"));
  CHECK_THAT(refusal({"network", cll, "--memory", "0.001"}),
             mentions("entries") && mentions("--particles"));
}

TEST_CASE("network sets nodes, in some slices or by a rule, and compares the prognoses") {
  const Scratch dir;
  const auto ask = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"network", relapse_network(), "--steps", "4", "--json"});
    return run_sojourn(words).json();
  };
  const auto ill = [](const nlohmann::json& marginals, std::size_t slice) {
    return marginals["Ill"][slice][1].get<double>();
  };
  CHECK(ill(ask({"--do", "Ill=yes"})["marginals"], 0) == 1);

  const auto once = ask({"--do", "Ill=no", "--do-slices", "1,4-", "--event", "Ill=yes", "--report",
                         dir.path("report.html")});
  CHECK_THAT(ill(once["marginals"], 3), WithinRel(0.9 * 0.1 + 0.1 * 0.6, 1e-14));
  CHECK(ill(once["marginals"], 4) == 0);
  CHECK_THAT(ill(once["comparison"]["marginals"], 1), WithinRel(0.225, 1e-14));
  CHECK_THAT(ill(once["comparison"]["difference"], 1), WithinRel(-0.225, 1e-14));
  CHECK_THAT(once["event"]["reach"].get<double>(), WithinRel(1 - 0.75 * 0.81, 1e-14));
  CHECK_THAT(once["comparison"]["risk_difference"][1].get<double>(), WithinRel(-0.075, 1e-13));
  CHECK_THAT(dir.read("report.html"),
             mentions("Dashed: Without it") && mentions("slices 1, 4-end"));

  CHECK_THAT(ill(ask({"--do", "Ill=no", "--do-if-previous", "Ill=yes"})["marginals"], 1),
             WithinRel(0.075, 1e-14));
  const auto in_turns = ask({"--do", "Ill=yes", "--do-if-previous", "Ill=no", "--do-else", "Ill=no",
                             "--versus", "Ill=yes"});
  CHECK((ill(in_turns["marginals"], 3) == 1 && ill(in_turns["comparison"]["difference"], 4) == -1));

  const auto seen = dir.write("seen.csv", "slice,Ill\n1,yes\n");
  const auto refusal = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"network", relapse_network(), "--do", "Ill=no"});
    return run_sojourn(words).err;
  };
  CHECK_THAT(refusal({"--evidence", seen}), mentions("impossible") && mentions("--do-slices"));
  CHECK_THAT(refusal({"--evidence", seen, "--do-slices", "0"}), mentions("bears on the evidence"));
  CHECK_THAT(refusal({"--do-slices", "2..3"}), mentions("'2..3' is not a slice"));
  CHECK_THAT(refusal({"--do-else", "Ill=yes"}), mentions("no effect"));
  CHECK_THAT(refusal({"--do", "Ill=yes"}),
             mentions("--do: an intervention sets 'Ill' to one state"));
}

TEST_CASE("network takes raw values, and the saved length of a slice") {
  const Scratch dir;
  const auto patient = dir.write("patient.csv", "years,bili\n0,4.2\n0.5,0.7\n");
  const auto json =
      run_sojourn({"network", in_repository("tests/data/models/network_2.bifxml"), "--evidence",
                   patient, "--time-column", "years", "--event", "dead=yes", "--json"})
          .json();
  const double first = 1 / (1 + std::exp(1.5));
  CHECK_THAT(json["event"]["cdf"][1].get<double>(), WithinRel(first, 1e-14));
  CHECK(json["event"]["median"] ==
        4);  // 0.779 live past slice 2, and then 0.919 of them each slice
}

TEST_CASE("network values rewards, with and without an intervention") {
  const Scratch dir;
  const auto rewards =
      dir.write("rewards.csv", "from,to,qaly,cost\nno,,1,0\nyes,,0.5,0\nno,yes,0,1000\n");
  const auto json =
      run_sojourn({"network", relapse_network(), "--rewards", rewards, "--horizon", "2", "--do",
                   "Ill=no", "--do-slices", "1-", "--report", dir.path("report.html"), "--json"})
          .json();
  CHECK_THAT(json["rewards"]["qaly"]["value"].get<double>(), WithinRel(0.875 + 1, 1e-13));
  const auto reference = json["strategies"][0]["rewards"];
  CHECK_THAT(reference["qaly"]["value"].get<double>(), WithinRel(0.875 + 0.8875, 1e-13));
  CHECK_THAT(reference["cost"]["value"].get<double>(), WithinRel(100 * (0.75 + 0.775), 1e-13));
  CHECK_THAT(
      run_sojourn({"network", in_repository("tests/data/networks/cll.bif"), "--rewards", rewards})
          .err,
      mentions("--reward-nodes"));
}
