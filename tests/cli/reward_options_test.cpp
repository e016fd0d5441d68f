#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/cli.hpp"
#include "support/files.hpp"

TEST_CASE("chain takes rates on request, saves them, and recognises them otherwise") {
  const Scratch folder;
  const std::string rates = folder.write("q.csv", "ill,dead\n-0.5,0.5\n0,0\n");
  const ProgramRun mistaken = run_sojourn({"chain", rates});
  CHECK(mistaken.status == 2);
  CHECK_THAT(mistaken.err, mentions("--rates"));
  CHECK(run_sojourn({"chain", rates, "--rates", "--save", folder.path("q.json"), "--report",
                     folder.path("q.html")})
            .status == 0);
  const auto json =
      run_sojourn({"chain", folder.path("q.json"), "--from", "ill", "--to", "dead", "--times", "2",
                   "--walkers", "4000", "--rewards",
                   folder.write("r.csv", "from,to,qaly\nill,,0.6\n"), "--discount", "3%", "--json"})
          .json();
  CHECK_THAT(json["transition_matrices"][0][0][0].get<double>(), WithinRel(std::exp(-1.0), 1e-13));
  CHECK_THAT(json["passage"]["cdf"][0].get<double>(), WithinRel(1 - std::exp(-1.0), 1e-13));
  CHECK_THAT(json["mean_first_passage"][0][1].get<double>(), WithinRel(2.0, 1e-13));
  CHECK_THAT(json["simulated"]["mean"][1].get<double>(), WithinAbs(2, 0.15));
  CHECK_THAT(json["rewards"]["qaly"]["value"].get<double>(),
             WithinRel(0.6 / (0.5 + std::log(1.03)), 1e-13));
  CHECK(json["rewards"].size() == 1);
  CHECK_THAT(run_sojourn({"chain", rates, "--rates", "--from", "ill", "--steps", "3"}).err,
             mentions("--steps has no effect"));
}

TEST_CASE("chain values a cohort that ages, by the month and with the half-cycle correction") {
  const Scratch folder;
  const std::string chain =
      folder.write("c.csv", "age,from,to,probability\n60,ill,dead,0\n61,ill,dead,1\n");
  const auto json = run_sojourn({"chain", chain, "--from", "ill", "--age", "60.5", "--time-unit",
                                 "months", "--half-cycle", "--rewards",
                                 folder.write("r.csv", "from,to,cost\nill,,1200\n"), "--json"})
                        .json();
  CHECK_THAT(json["rewards"]["cost"]["value"].get<double>(), WithinRel(650.0, 1e-13));
  CHECK_THAT(run_sojourn({"chain", chain, "--from", "ill"}).err, mentions("the cohort's age"));
}

TEST_CASE("passage values typed hazards, and compares strategies by their draws") {
  const Scratch folder;
  const std::string rewards = folder.write("r.csv",
                                           "from,to,strategy,qaly,cost\nwell,,,0.9,\nill,,,beta(60 "
                                           "40),\n(start),,drug,,\"gamma(mean=9000, sd=900)\"\n");
  const std::string changes = folder.write(
      "c.csv", "from,to,strategy,scale\nwell,ill,drug,lognormal(median=6 sigma=0.1)\n");
  const auto json =
      run_sojourn({"passage",      in_repository("tests/data/models/flowgraph_hazards_v1.json"),
                   "--from",       "well",
                   "--to",         "dead",
                   "--rewards",    rewards,
                   "--changes",    changes,
                   "--discount",   "0.030454533953516855",
                   "--horizon",    "30",
                   "--draws",      "50",
                   "--thresholds", "0,1e6",
                   "--draws-file", folder.path("d.csv"),
                   "--report",     folder.path("r.html"),
                   "--json"})
          .json();
  CHECK_THAT(json["rewards"]["qaly"]["value"].get<double>(), WithinAbs(5.259117, 1e-6));
  const auto drug = json["cost_effectiveness"]["strategies"][1];
  CHECK_THAT(
      drug["icer"].get<double>(),
      WithinRel(
          9000 / json["strategies"][1]["differences"]["rewards"]["qaly"]["value"].get<double>(),
          1e-12));
  CHECK(drug["acceptability"] == nlohmann::json{0, 1});
  CHECK(std::ranges::count(folder.read("d.csv"), '\n') == 101);
  CHECK_THAT(folder.read("r.html"), mentions("The acceptability curve"));
}

TEST_CASE("passage values a cohort's levels, with each patient's own life table") {
  const Scratch folder;
  const std::string rewards =
      folder.write("r.csv", "from,to,qaly\ndisease_free,,0.85\nrecurrence,,0.6\n");
  const std::string table = folder.write(
      "l.csv", "age,sex,hazard\n0,male,0.01\n80,male,0.2\n0,female,0.005\n80,female,0.15\n");
  const auto json = run_sojourn({"passage",
                                 in_repository("examples/data/colon.csv"),
                                 "--from",
                                 "disease_free",
                                 "--to",
                                 "death",
                                 "--covariates",
                                 "treatment,age,sex",
                                 "--contrast",
                                 "treatment=observation,levamisole_5fu",
                                 "--rewards",
                                 rewards,
                                 "--horizon",
                                 "5",
                                 "--life-table",
                                 table,
                                 "--age",
                                 "age",
                                 "--sex",
                                 "sex",
                                 "--life-table-from",
                                 "5",
                                 "--draws",
                                 "0",
                                 "--json"})
                        .json();
  // The table begins at the horizon, so the life years are those of the contrast.
  const auto gain = json["strategies"][1]["differences"]["life_years"];
  CHECK(json["strategies"][1]["name"] == "levamisole_5fu");
  CHECK_THAT(
      gain["value"].get<double>(),
      WithinAbs(json["contrasts"][0]["restricted_mean_difference"]["value"].get<double>(), 1e-3));
  CHECK(gain["lower"] > 0);
  CHECK(gain["beyond_follow_up"] == 0);
}

TEST_CASE("no option of the rewards is ignored") {
  const Scratch folder;
  const std::vector<std::string> plain{"chain", in_repository("tests/data/models/chain_v1.json"),
                                       "--from", "well"};
  const std::string rewards = folder.write("r.csv", "from,to,cost\nwell,,1\n");
  for (const std::vector<std::string>& more : std::vector<std::vector<std::string>>{
           {"--discount", "0.03"},
           {"--time-unit", "days"},
           {"--rewards", rewards, "--age", "60"},
           {"--rewards", rewards, "--cost", "cost"},
           {"--rewards", rewards, "--draws", "100"},
           {"--rewards", rewards, "--discount", "qaly=0.01,0.03"},
           {"--rewards", rewards, "--discount", "0,03"},
           {"--rewards", rewards, "--hazard-ratio", "well:dead=0.5"}}) {
    std::vector<std::string> words = plain;
    words.append_range(more);
    CAPTURE(more);
    CHECK(run_sojourn(words).status == 2);
  }
}
