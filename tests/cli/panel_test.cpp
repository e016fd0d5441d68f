#include <cmath>
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>

#include "support/catch.hpp"
#include "support/cli.hpp"
#include "support/files.hpp"

namespace cli_panel_test {

const std::string pbc = in_repository("examples/data/pbc.csv").string();
const std::string pbc_moves =
    "stage1:stage2,stage2:stage1,stage2:stage3,stage3:stage2,stage3:stage4,stage4:stage3,"
    "stage3:transplant,stage4:transplant,stage3:dead,stage4:dead";

ProgramRun run_markov(std::vector<std::string> more) {
  more.insert(more.begin(), {"panel", pbc, "--moves", pbc_moves, "--exact", "dead,transplant",
                             "--stays", "exponential"});
  return run_sojourn(more);
}

TEST_CASE("panel gives msm's likelihood and occupation") {
  const nlohmann::json theirs = reference("panel.json")["models"]["pbc"]["tight"];
  const auto json =
      run_markov({"--unpenalised", "--from", "stage1", "--to", "dead", "--times", "1,5", "--json"})
          .json();
  CHECK_THAT(-2 * json["log_likelihood"].get<double>(), WithinAbs(theirs["minus2loglik"], 0.005));
  for (std::size_t k = 0; k < 2; ++k) {
    const nlohmann::json& row = theirs["probabilities"][k]["matrix"][0];
    CHECK_THAT(json["cdf"][k], WithinAbs(row[5], 1e-4));
    CHECK_THAT(json["occupation"]["stage3"][k], WithinAbs(row[2], 1e-4));
    CHECK(json["lower"][k] < json["cdf"][k]);
    CHECK(json["upper"][k] > json["cdf"][k]);
  }
}

TEST_CASE("panel finds the dated states and proposes moves") {
  const ProgramRun run = run_sojourn({"panel", pbc, "--stays", "exponential"});
  CHECK_THAT(run.out, mentions("Pairs of successive records"));
  CHECK_THAT(run.out, mentions("do not rule out stage1:dead, stage2:dead,"));
  CHECK_THAT(run.out, mentions("also asks for stage2:stage4."));
  CHECK_THAT(run.err, mentions("'dead' is taken as dated exactly"));
}

TEST_CASE("a saved panel model answers, predicts and decodes") {
  const Scratch scratch;
  const std::string model = scratch.path("m.json");
  const std::vector<std::string> question{"--from", "stage3",    "--to",        "dead",  "--times",
                                          "5",      "--patient", "bilirubin=3", "--json"};
  std::vector<std::string> fitting{"--covariates", "bilirubin", "--save",   model,
                                   "--subject",    "2",         "--report", scratch.path("r.html")};
  fitting.append_range(question);
  const auto fitted = run_markov(fitting).json();
  CHECK(fitted["effects"].size() == 10);
  for (const char* part : {"Kaplan-Meier", "Prevalence at visits", "Hazard ratio", "Subject 2"})
    CHECK_THAT(scratch.read("r.html"), mentions(part));

  std::vector<std::string> asking{
      "panel",     model, "--visits",  pbc,
      "--subject", "2",   "--predict", scratch.write("p.csv", "bilirubin\n3\n1\n")};
  asking.append_range(question);
  const auto saved = run_sojourn(asking).json();
  for (const char* field : {"cdf", "upper", "effects", "decoded", "log_likelihood"})
    CHECK(saved[field] == fitted[field]);
  CHECK_THAT(saved["predictions"][0]["cdf"][0], WithinAbs(fitted["cdf"][0], 1e-9));
  CHECK(saved["predictions"][1]["cdf"][0] < fitted["cdf"][0]);
  CHECK_THAT(run_sojourn({"panel", model, "--stays", "smooth"}).err,
             mentions("--stays has no effect"));
}

// It was fitted to simulated visits, with phases, a covariate, an advancing age and a misreading.
TEST_CASE("a panel model saved in version 1 gives the answers that it gave") {
  const auto json =
      run_sojourn({"panel", in_repository("tests/data/models/panel_v1.json").string(), "--from",
                   "well", "--times", "5", "--patient", "arm=b,age=70", "--json"})
          .json();
  CHECK_THAT(json["cdf"][0], WithinAbs(0.3719440469, 1e-8));
  CHECK_THAT(json["upper"][0], WithinAbs(0.535686, 1e-4));
  CHECK_THAT(json["effects"][0]["hazard_ratio"], WithinAbs(0.75403222, 1e-6));
  CHECK_THAT(json["misreadings"][0]["probability"], WithinAbs(0.00963396, 1e-6));
}

// It was fitted to simulated visits every two years, with dropouts, so it has a doubt and a first
// gap.
TEST_CASE("a panel model saved in version 2 gives the answers that it gave") {
  const auto json = run_sojourn({"panel", in_repository("tests/data/models/panel_v2.json").string(),
                                 "--from", "well", "--to", "ill", "--times", "0.5,5", "--json"})
                        .json();
  CHECK_THAT(json["cdf"][1], WithinAbs(0.4796854062, 1e-8));
  CHECK_THAT(json["lower"][1], WithinAbs(0.361535, 1e-4));
  CHECK_THAT(json["upper"][0], WithinAbs(0.111668, 1e-4));
}

TEST_CASE("panel follows survivors to the last date of a register") {
  // All are seen on entry and a year later. Deaths are known until 2012, and entry is from 2000.
  std::string rows = "id,date,state\n";
  double years = 0.0, deaths = 0.0;
  for (int id = 0; id < 200; ++id) {
    const int entry = 2000 + id % 5, death = id % 2 == 0 ? 2006 + id % 7 : 0;
    for (const int year : {entry, entry + 1}) rows += sojourn::text(id, ",", year, "-01-01,well\n");
    if (death > 0) rows += sojourn::text(id, ",", death, "-01-01,dead\n");
    years += (death > 0 ? death : 2012) - entry;
    deaths += death > 0 ? 1 : 0;
  }
  const Scratch scratch;
  const auto json = run_sojourn({"panel", scratch.write("v.csv", rows), "--moves", "well:dead",
                                 "--exact", "dead", "--stays", "exponential", "--unpenalised",
                                 "--unit", "years", "--deaths-until", "end", "--json"})
                        .json();
  CHECK_THAT(json["moves"][0]["rate"], WithinRel(deaths / years, 1e-3));
}

TEST_CASE("panel contrasts, validates and values its fit") {
  const Scratch scratch;
  const std::string rewards =
      scratch.write("r.csv", "from,to,years\nstage1,,1\nstage2,,1\nstage3,,1\nstage4,,1\n");
  const auto valued = run_markov({"--from", "stage1", "--rewards", rewards, "--discount", "0",
                                  "--life-expectancy", "--json"})
                          .json();
  CHECK_THAT(valued["rewards"]["years"]["value"],
             WithinRel(valued["life_expectancy"][0]["value"].get<double>(), 1e-4));

  const auto json = run_markov({"--from", "stage4", "--to", "dead", "--times", "3", "--covariates",
                                "bilirubin", "--contrast", "treated", "--folds", "3", "--json"})
                        .json();
  CHECK(json["validation"]["auc"][0] > 0.7);
  CHECK(json["contrasts"][0]["lower"][0] < 0);  // the trial found no effect
  CHECK(json["contrasts"][0]["upper"][0] > 0);
}

TEST_CASE("panel's discounted rewards are those of the closed form") {
  // With one move at the rate q and a force of discount c, a year is worth 1 / (q + c).
  const Scratch scratch;
  const std::string visits = scratch.write(
      "v.csv", "id,time,state\n1,0,well\n1,2,dead\n2,0,well\n2,3,dead\n3,0,well\n3,5,well\n");
  const std::string rewards =
      scratch.write("r.csv", "from,to,qaly,cost\nwell,,0.8,\nwell,dead,,100\n");
  const auto json =
      run_sojourn({"panel", visits, "--moves", "well:dead", "--exact", "dead", "--unpenalised",
                   "--from", "well", "--rewards", rewards, "--discount", "0.05", "--json"})
          .json()["rewards"];
  const double q = 0.2, years = 1 / (q + std::log(1.05));
  CHECK_THAT(json["qaly"]["value"], WithinRel(0.8 * years, 1e-3));
  CHECK_THAT(json["cost"]["value"], WithinRel(100 * q * years, 1e-3));
  CHECK(json["qaly"]["lower"] < json["qaly"]["value"]);
}

TEST_CASE("panel's groups and bootstrap agree with its fit") {
  const std::vector<std::string> question{"--from",  "stage4", "--to",  "dead",
                                          "--times", "3",      "--json"};
  const auto plain = run_markov(question).json();
  std::vector<std::string> more{"--bootstrap", "40", "--by", "treated"};
  more.append_range(question);
  const auto json = run_markov(more).json();
  CHECK_THAT(json["lower"][0], WithinAbs(plain["lower"][0], 0.04));
  CHECK(json["groups"][0]["subjects"].get<int>() + json["groups"][1]["subjects"].get<int>() == 312);
}

TEST_CASE("panel refuses what it cannot use, and says where") {
  const ProgramRun unexplained = run_sojourn(
      {"panel", pbc, "--moves", "stage1:stage2,stage2:stage3,stage3:stage4,stage4:dead"});
  CHECK(unexplained.status == 2);
  CHECK_THAT(unexplained.err, mentions("pbc.csv, lines "));
  CHECK_THAT(unexplained.err, mentions("no series of the moves explains"));
  CHECK_THAT(run_markov({"--times", "1"}).err, mentions("--times has no effect without --from"));
  CHECK_THAT(run_markov({"--from", "stage2", "--to", "stage4", "--folds", "2"}).err,
             mentions("cannot be scored from visits"));
  CHECK_THAT(run_sojourn({"panel", in_repository("examples/data/bladder.csv").string()}).err,
             mentions("sojourn passage"));
}

TEST_CASE("passage and chain point to panel when they are given visits") {
  const Scratch scratch;
  const std::string visits =
      scratch.write("v.csv", "PTNUM,years,state\n1,0,1\n1,1.5,2\n2,0,1\n2,0.7,1\n");
  CHECK_THAT(run_sojourn({"passage", visits, "--from", "1", "--to", "2"}).err,
             mentions("sojourn panel"));
  CHECK_THAT(run_sojourn({"chain", visits}).err, mentions("sojourn panel"));
  CHECK_THAT(run_sojourn({"chain", "--sequences", pbc}).err, mentions("sojourn panel"));
}

TEST_CASE("panel values rewards by the year when its dates are counted in months") {
  const Scratch scratch;
  std::string content = "id,time,state\n";
  for (int id = 0; id < 40; ++id)
    content += sojourn::text(id, ",2000-01-01,well\n", id, ",", 2001 + id % 5, "-01-01,dead\n");
  const auto cost = [&](const std::string& unit) {
    return run_sojourn({"panel", scratch.write("v.csv", content), "--exact", "dead", "--stays",
                        "exponential", "--unpenalised", "--from", "well", "--unit", unit,
                        "--rewards", scratch.write("r.csv", "from,to,cost\nwell,,1000\n"),
                        "--json"})
        .json()["rewards"]["cost"]["value"]
        .get<double>();
  };
  CHECK_THAT(cost("years"), WithinRel(3000, 0.002));
  CHECK_THAT(cost("months"), WithinRel(3000, 0.002));
}

TEST_CASE("panel refuses an age with no life table, and a covariate that it does not have") {
  CHECK_THAT(run_markov({"--from", "stage1", "--age", "60"}).err, mentions("--age has no effect"));
  CHECK_THAT(run_markov({"--covariates", "bilirubin", "--patient", "BILIRUBIN=3"}).err,
             mentions("there is no covariate 'BILIRUBIN'"));
}

}  // namespace cli_panel_test
