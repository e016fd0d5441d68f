#include <cmath>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/cli.hpp"
#include "support/files.hpp"

namespace {

const std::string prognosis_colon = in_repository("examples/data/colon.csv").string();

ProgramRun prognosis_of_death(const std::string& input, std::vector<std::string> options) {
  options.insert(options.begin(),
                 {"passage", input, "--from", "disease_free", "--to", "death", "--times", "5,2"});
  return run_sojourn(options);
}

}  // namespace

TEST_CASE("--predict answers each row as --patient does, from histories and from a saved model") {
  const Scratch scratch;
  const std::string model = scratch.path("model.json");
  const std::string patients = scratch.write("patients.csv",
                                             "id,treatment,nodes,from,elapsed\n"
                                             "<b>,levamisole,4,disease_free,0\n"
                                             "=2+2,aspirin,4,disease_free,0\n"
                                             "c,observation,1,recurrence,0.5\n");
  const auto fitted =
      prognosis_of_death(prognosis_colon, {"--covariates", "treatment,nodes", "--patient",
                                           "treatment=levamisole,nodes=4", "--predict", patients,
                                           "--patient-limits", "--save", model, "--json"})
          .json();
  const auto& rows = fitted["predictions"];
  REQUIRE(rows.size() == 3);
  for (const char* field : {"cdf", "lower", "upper"})
    CHECK_THAT(rows[0][field][0].get<double>(), WithinAbs(fitted[field][0].get<double>(), 1e-3));
  CHECK((rows[1]["cdf"][0].is_null() && rows[1]["line"] == 3 && rows[1].contains("problem")));
  CHECK(rows[2]["cdf"][1] > rows[0]["cdf"][1]);

  const auto saved =
      prognosis_of_death(model, {"--predict", patients, "--predictions", scratch.path("out.csv"),
                                 "--report", scratch.path("report.html"), "--json"})
          .json();
  CHECK(saved["predictions"][2]["cdf"] == rows[2]["cdf"]);
  CHECK(scratch.read("out.csv").starts_with("id,from,elapsed,risk_5,risk_2,"));
  CHECK(scratch.read("out.csv").contains("\"'=2+2\""));
  CHECK(!scratch.read("report.html").contains("<b>"));

  CHECK(prognosis_of_death(model, {"--contrast", "treatment"}).status == 2);
  CHECK(prognosis_of_death(model, {"--predictions", scratch.path("out.csv")}).status == 2);
  const ProgramRun lacking =
      prognosis_of_death(model, {"--predict", scratch.write("few.csv", "nodes\n3\n")});
  CHECK((lacking.status == 2 && lacking.err.contains("'treatment'")));
}

TEST_CASE("--predict on a model that was typed by hand has its closed form") {
  const Scratch scratch;
  const std::string model =
      scratch.write("model.json", R"({"format": "sojourn.flowgraph", "version": 1, "branches": [
    {"from": "disease_free", "to": "death", "probability": 1, "law": {"family": "weibull", "shape": 2, "scale": 4}}]})");
  const std::string patients = scratch.write("patients.csv", "elapsed\n0\n3\n");
  const auto rows =
      prognosis_of_death(model, {"--predict", patients, "--json"}).json()["predictions"];
  CHECK_THAT(rows[1]["cdf"][1].get<double>(), WithinAbs(-std::expm1(-(25.0 - 9) / 16), 1e-9));
  CHECK(prognosis_of_death(model, {"--predict", patients, "--patient-limits"}).status == 2);
}

TEST_CASE("--contrast finds the colon trial's benefit, and says when it is causal") {
  const std::vector<std::string> options{"--covariates", "obstruct", "--contrast",
                                         "Treatment=observation,levamisole_5fu", "--standardise"};
  const ProgramRun printed = prognosis_of_death(prognosis_colon, options);
  CHECK(printed.out.contains("causal only if the covariates hold all confounding"));

  std::vector<std::string> as_json = options;
  as_json.emplace_back("--json");
  const auto json = prognosis_of_death(prognosis_colon, as_json).json();
  REQUIRE(json["contrasts"].size() == 1);
  const auto& contrast = json["contrasts"][0];
  CHECK(contrast["level"] == "levamisole_5fu");
  // By Kaplan-Meier, five-year survival is 0.526 under observation and 0.634 under the treatment.
  CHECK_THAT(contrast["risk_difference"][0].get<double>(), WithinAbs(-0.108, 0.025));
  CHECK((contrast["lower"][0] < contrast["risk_difference"][0] && contrast["upper"][0] < 0));
  CHECK_THAT(json["cohort"]["cdf"][0].get<double>(),
             WithinAbs(json["aalen_johansen"][0].get<double>(), 0.01));

  const auto of_flag =
      prognosis_of_death(prognosis_colon, {"--contrast", "obstruct", "--json"}).json();
  CHECK((of_flag["contrasts"][0]["level"] == "1" && of_flag["contrasts"][0]["reference"] == "0"));
  CHECK(prognosis_of_death(prognosis_colon, {"--contrast", "age"}).status == 2);
}
