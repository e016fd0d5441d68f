#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/cli.hpp"
#include "support/files.hpp"

namespace {

ProgramRun passage_to_death(const std::string& input, std::vector<std::string> options) {
  options.insert(options.begin(), {"passage", input, "--from", "disease_free", "--to", "death"});
  return run_sojourn(options);
}

std::string cohort_file(const std::string& name) {
  return in_repository("examples/data/" + name).string();
}

bool lists(const nlohmann::json& names, const std::string& name) {
  return std::count(names.begin(), names.end(), name) == 1;
}

}  // namespace

TEST_CASE("passage gives the documented fields, and a saved model gives the same values") {
  const Scratch scratch;
  const std::string model = scratch.path("model.json");
  const auto fitted =
      passage_to_death(cohort_file("bladder.csv"), {"--times", "1,5", "--json", "--save", model})
          .json();
  CHECK(fitted["subjects"] == 118);
  CHECK(fitted["branches"].size() == 3);
  CHECK(fitted["branches"][0]["events"] == 62);
  CHECK(fitted["states"][0]["zero_length"] == 1);
  CHECK((lists(fitted["extrapolated"], "reach") && lists(fitted["extrapolated"], "mean") &&
         !lists(fitted["extrapolated"], "cdf")));
  CHECK_THAT(fitted["cdf"][0].get<double>() + fitted["pending"][0].get<double>(),
             WithinAbs(fitted["reach"].get<double>(), 1e-12));

  const auto saved = passage_to_death(model, {"--times", "1,5", "--json"}).json();
  for (const char* field : {"cdf", "pending", "density", "hazard", "reach", "mean", "lower",
                            "upper", "branches", "extrapolated"})
    CHECK(saved[field] == fitted[field]);
  CHECK(lists(passage_to_death(cohort_file("bladder.csv"), {"--times", "20", "--json"})
                  .json()["extrapolated"],
              "cdf"));
}

TEST_CASE("passage answers a typed model with time elapsed, as on paper") {
  const Scratch scratch;
  const std::string model =
      scratch.write("model.json", R"({"format": "sojourn.flowgraph", "version": 1, "branches": [
    {"from": "disease_free", "to": "death", "probability": 0.4, "law": {"family": "gamma", "shape": 1, "rate": 1}}]})");
  const auto json =
      passage_to_death(model, {"--times", "1", "--elapsed", "2", "--occupation", "--json"}).json();
  const double reach = 0.4 * std::exp(-2) / (0.6 + 0.4 * std::exp(-2));
  CHECK_THAT(json["reach"].get<double>(), WithinRel(reach, 1e-12));
  CHECK_THAT(json["occupation"]["death"][0].get<double>(),
             WithinRel(reach * (1 - std::exp(-1)), 1e-9));
  CHECK(json["median"] == "inf");
  CHECK_THAT(passage_to_death(model, {"--bootstrap", "10"}).err, mentions("need histories"));
}

TEST_CASE("passage resamples and compares groups, the same on any number of threads") {
  const auto on_threads = [](const char* threads) {
    return passage_to_death(cohort_file("colon.csv"), {"--times", "2", "--bootstrap", "40", "--by",
                                                       "treatment", "--json", "--threads", threads})
        .json();
  };
  const auto json = on_threads("1");
  CHECK(json == on_threads("2"));
  CHECK((json["lower"][0] < json["cdf"][0] && json["cdf"][0] < json["upper"][0]));
  CHECK(json["groups"].size() == 3);
  CHECK(json["log_rank"]["df"] == 2);
}

TEST_CASE("passage answers for a patient") {
  const auto risk_with = [](const std::string& nodes) {
    return passage_to_death(cohort_file("colon.csv"),
                            {"--times", "5", "--covariates", "nodes,sex", "--patient",
                             "sex=male,nodes=" + nodes, "--json"})
        .json()["cdf"][0];
  };
  CHECK(risk_with("1") < 0.4);
  CHECK(risk_with("10") > 0.6);
}

TEST_CASE("passage gives hazard ratios as the options code them, and a saved model keeps them") {
  const Scratch scratch;
  const std::string model = scratch.path("model.json");
  const auto fitted =
      passage_to_death(cohort_file("colon.csv"),
                       {"--covariates", "treatment,extent,sex", "--proportional", "--semi-markov",
                        "--reference", "treatment=observation", "--categories", "extent",
                        "--acts-on", "extent=disease_free:recurrence", "--shared", "sex",
                        "--patient", "extent=3,treatment=observation", "--save", model, "--json"})
          .json();
  std::vector<nlohmann::json> of_sex;
  for (const auto& effect : fitted["effects"]) {
    const std::string name = effect["covariate"];
    if (name.starts_with("sex")) of_sex.push_back(effect["hazard_ratio"]);
    if (name.starts_with("extent")) CHECK(effect["to"] == "recurrence");
    // The trial found that the combined treatment lowers the rate of recurrence by 40%.
    if (name == "treatment: levamisole_5fu vs observation" && effect["to"] == "recurrence")
      CHECK_THAT(effect["hazard_ratio"].get<double>(), WithinAbs(0.6, 0.02));
  }
  CHECK((of_sex.size() == 3 && of_sex[0] == of_sex[2]));
  CHECK(fitted["alike"] == 249);
  const auto saved =
      passage_to_death(model, {"--patient", "extent=3,treatment=observation", "--json"}).json();
  CHECK((saved["cdf"] == fitted["cdf"] && saved["upper"] == fitted["upper"] &&
         saved["effects"] == fitted["effects"]));
  CHECK_THAT(passage_to_death(model, {"--patient", "extent=7"}).err, mentions("no extent '7'"));
  CHECK_THAT(passage_to_death(model, {"--proportional", "--covariates", "sex"}).err,
             mentions("need histories"));
}

TEST_CASE("passage fits a family to each move, and compares the families") {
  const auto json = passage_to_death(cohort_file("bladder.csv"),
                                     {"--family", "log-logistic,recurrence:death=Gompertz",
                                      "--compare-families", "--json"})
                        .json();
  CHECK((json["branches"][0]["family"] == "log_logistic" &&
         json["branches"][2]["family"] == "gompertz"));
  CHECK(json["families"].size() == 24);
  CHECK_THAT(passage_to_death(cohort_file("bladder.csv"), {"--family", "normal"}).err,
             mentions("'smooth', 'exponential'"));
  CHECK_THAT(passage_to_death(cohort_file("colon.csv"),
                              {"--family", "erlang-mixture", "--covariates", "age"})
                 .err,
             mentions("take no covariates"));
}

TEST_CASE("with a competing death, passage shows the hazard among the living and their time") {
  const auto to_pcm = [](const std::vector<std::string>& more) {
    std::vector<std::string> words{
        "passage", cohort_file("mgus2.csv"), "--from", "mgus", "--to", "pcm", "--times", "10"};
    words.append_range(more);
    return run_sojourn(words);
  };
  const auto json = to_pcm({"--json", "--occupation"}).json();
  // There were 115 progressions in 10,789 years at risk, at a nearly steady rate.
  CHECK_THAT(json["cause_specific_hazard"][0].get<double>(), WithinAbs(115 / 10789.0, 0.003));
  CHECK_THAT(json["time_alive"].get<double>(),
             WithinRel(json["restricted_time"]["mgus"].get<double>(), 1e-4));
  CHECK_THAT(to_pcm({}).out, mentions("cause-specific hazard") && mentions("chance in follow-up"));
}

TEST_CASE("a whole fit in version 2 of the model file answers as when it was saved") {
  const auto json = passage_to_death(in_repository("tests/data/models/flowgraph_v2.json").string(),
                                     {"--times", "3", "--patient", "nodes=6", "--json"})
                        .json();
  CHECK_THAT(json["cdf"][0].get<double>(), WithinAbs(0.439652, 1e-5));
  CHECK_THAT(json["upper"][0].get<double>(), WithinAbs(0.4844, 1e-3));
}

TEST_CASE("a fit with interactions in version 3 of the model file answers as when it was saved") {
  const auto json =
      run_sojourn({"passage", in_repository("tests/data/models/flowgraph_v3.json").string(),
                   "--from", "well", "--to", "dead", "--times", "3", "--patient", "arm=1,z=1.5",
                   "--json"})
          .json();
  CHECK_THAT(json["cdf"][0].get<double>(), WithinAbs(0.085994, 1e-5));
  CHECK_THAT(json["upper"][0].get<double>(), WithinAbs(0.1046, 1e-3));
}

TEST_CASE("a passage report keeps names as text, and a failed run leaves it alone") {
  const Scratch scratch;
  const std::string report = scratch.path("report.html");
  const std::string input = scratch.write(
      "odd.csv",
      "id,from,to,entry,exit\n1,<script>,=1+1,0,1\n2,<script>,=1+1,0,2\n3,<script>,,0,3\n");
  REQUIRE(run_sojourn({"passage", input, "--from", "<script>", "--to", "=1+1", "--report", report})
              .status == 0);
  const std::string html = scratch.read("report.html");
  CHECK_THAT(html, mentions("&lt;script&gt;") && mentions("semi-Markov") &&
                       mentions("Beyond follow-up") && !mentions("<script>"));

  const std::string bad = scratch.write(
      "bad.csv", "id,from,to,entry,exit\n1,disease_free,death,0,1\n2,disease_free,death,0,-2\n");
  const ProgramRun failed = passage_to_death(bad, {"--report", report});
  CHECK(failed.status == 2);
  CHECK_THAT(failed.err, mentions("bad.csv, line 3") && mentions("negative"));
  CHECK(scratch.read("report.html") == html);
}
