#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/io/columns.hpp>
#include <sojourn/stats/logistic.hpp>

#include "support/catch.hpp"
#include "support/cli.hpp"
#include "support/files.hpp"

namespace {

ProgramRun learn_from_pbc(const std::vector<std::string>& more) {
  std::vector<std::string> arguments{"learn",     in_repository("examples/data/pbcseq.csv"),
                                     "--subject", "id",
                                     "--visit",   "day",
                                     "--time",    "time",
                                     "--event",   "event",
                                     "--json"};
  arguments.append_range(more);
  return run_sojourn(arguments);
}

/// The out-of-fold risk of death within two years, by a logistic regression on the 13 measures. It
/// is undefined where a measure or the status is missing.
sojourn::Vector<> pbc_logistic_risks(const sojourn::Csv& csv, const sojourn::Vector<>& status) {
  using namespace sojourn;
  Matrix<> measures(csv.rows(), 13);
  for (Index j = 0; j < 13; ++j) measures.col(j) = numbers(csv, j + 2, {.missing = true});
  const Vector<> folds = numbers(csv, csv.column("fold"));
  Vector<> risks = status;
  for (int fold = 1; fold <= 5; ++fold) {
    const RegressionFit fit =
        fit_logistic((folds.array() == fold).select(undefined, status), measures);
    Vector<> slopes(13);
    for (Index j = 0; j < 13; ++j) slopes[j] = fit.coefficients[to_size(j)].estimate;
    for (Index row = 0; row < csv.rows(); ++row)
      if (folds[row] == fold && !std::isnan(status[row]))
        risks[row] = 1 / (1 + std::exp(-fit.intercept.estimate - measures.row(row).dot(slopes)));
  }
  return risks;
}

}  // namespace

TEST_CASE("learn gives pbcseq a network that follows Kaplan-Meier and predicts like a regression") {
  using namespace sojourn;
  const Scratch dir;
  const auto json = learn_from_pbc({"--censored", "0,1", "--exits", "2=death", "--ignore",
                                    "subtype,status", "--times", "730,1826,3652", "--folds", "fold",
                                    "--scored-risks", dir.path("risks.csv")})
                        .json();
  // The limits of R's survfit, with conf.type = "log-log".
  const std::vector<std::pair<double, double>> limits{
      {0.8544, 0.9236}, {0.6572, 0.7592}, {0.4068, 0.5469}};
  for (std::size_t i = 0; i < 3; ++i) {
    CHECK_THAT(json["kaplan_meier"]["lower"][i].get<double>(), WithinAbs(limits[i].first, 1e-4));
    CHECK(json["survival"][i].get<double>() > limits[i].first);
    CHECK(json["survival"][i].get<double>() < limits[i].second);
  }

  const Csv visits = read_csv(in_repository("examples/data/pbcseq.csv"));
  const Csv scored = read_csv(dir.path("risks.csv"));
  const Vector<> status = numbers(visits, visits.column("status"), {.missing = true});
  const Vector<> ours = numbers(scored, scored.column("risk_730"));
  const Vector<> theirs = pbc_logistic_risks(visits, status);
  double excess = 0, count = 0;
  for (Index row = 0; row < visits.rows(); ++row) {
    if (std::isnan(theirs[row])) continue;
    excess += std::pow(ours[row] - status[row], 2) - std::pow(theirs[row] - status[row], 2);
    count += 1;
  }
  CHECK(count == 1680);
  CHECK(excess / count < 0.005);
  CHECK(json["validation"]["auc"][0].get<double>() > 0.85);
}

TEST_CASE("learn shows an interaction, and saves a network that keeps it") {
  const Scratch dir;
  std::string content = "arm,marker,time,event\n";
  for (int i = 0; i < 400; ++i) {  // 1 in 5 die in the first year, or 4 in 5 if just one is 1
    const int arm = i % 2, marker = i / 2 % 2;
    content +=
        sojourn::text(arm, ",", marker, ",1,", (i / 4 % 5 == 0) == (arm == marker) ? 1 : 0, "\n");
  }
  std::vector<std::string> arguments{"learn",
                                     dir.write("trial.csv", content),
                                     "--time",
                                     "time",
                                     "--event",
                                     "event",
                                     "--slice-length",
                                     "1",
                                     "--steady",
                                     "--save",
                                     dir.path("trial.bifxml")};
  CHECK_THAT(run_sojourn(arguments).out, mentions("arm if marker is 1"));
  arguments.emplace_back("--json");
  CHECK(run_sojourn(arguments).json()["interactions"][0]["parents"].size() == 2);
  const auto json = run_sojourn({"network", dir.path("trial.bifxml"), "--steps", "1", "--json",
                                 "--evidence", dir.write("patient.csv", "arm,marker\n1,0\n")})
                        .json();
  CHECK_THAT(json["marginals"]["event"][1][1].get<double>(), WithinAbs(0.8, 0.02));
}

TEST_CASE("a learned network is saved with its cuts, and answers for a patient's raw values") {
  const Scratch dir;
  const auto patient = dir.write("patient.csv", "bili,albumin,age\n3.2,3.1,58\n");
  const auto json = learn_from_pbc({"--exits",        "1=transplant,2=death",
                                    "--measures",     "bili,albumin,edema,age",
                                    "--cuts",         "bili=1,3,10",
                                    "--slice-length", "365",
                                    "--require",      "bili:albumin",
                                    "--forbid",       "edema:event",
                                    "--times",        "730",
                                    "--predict",      patient,
                                    "--bootstrap",    "5",
                                    "--save",         dir.path("pbc.bifxml"),
                                    "--report",       dir.path("report.html")})
                        .json();
  CHECK(json["cuts"]["bili"] == nlohmann::json{1, 3, 10});
  const std::string arcs = json["arcs"].dump();
  CHECK_THAT(arcs, mentions(R"(["bili","albumin"])") && mentions(R"(["bili[t-1]","event"])") &&
                       !mentions(R"(["edema[t-1]","event"])"));
  const auto& risk = json["predictions"][0]["exits"]["death"];
  CHECK(risk["lower"][0].get<double>() < risk["upper"][0].get<double>());
  CHECK_THAT(dir.read("report.html"), mentions("Kaplan-Meier") && mentions("Stability"));

  const auto exact = run_sojourn({"network", dir.path("pbc.bifxml"), "--evidence", patient,
                                  "--steps", "2", "--json"})
                         .json();
  CHECK_THAT(risk["cdf"][0].get<double>(),
             WithinAbs(exact["marginals"]["event"][2][2].get<double>(), 0.002));
}

TEST_CASE("learn takes each row of a file without ids for a patient") {
  const Scratch dir;
  const auto json = learn_from_pbc({"--measures", "bili", "--times", "730", "--predict",
                                    dir.write("patients.csv", "bili\n0.5\n20\n")})
                        .json();
  REQUIRE(json["predictions"].size() == 2);
  CHECK(json["predictions"][0]["cdf"][0].get<double>() < 0.05);
  CHECK(json["predictions"][1]["cdf"][0].get<double>() > 0.4);
}

TEST_CASE("learn counts a patient's ages from their first, as it does in the table") {
  const Scratch dir;
  std::string rows = "id,age,x,end,dead\n";
  for (int id = 0; id < 300; ++id) {  // a third die in the first year, and nobody later
    const int age = 40 + id % 29;
    rows += sojourn::text(id, ",", age, ",", id % 2, ",", age + (id % 3 == 0 ? 1 : 8), ",",
                          id % 3 == 0 ? 1 : 0, "\n");
  }
  const auto json =
      run_sojourn({"learn", dir.write("ages.csv", rows), "--subject", "id", "--visit", "age",
                   "--time", "end", "--event", "dead", "--time-from", "zero", "--slice-length", "1",
                   "--times", "2", "--predict", dir.write("new.csv", "age,x\n60,1\n"), "--json"})
          .json();
  CHECK_THAT(json["predictions"][0]["cdf"][0].get<double>(), WithinAbs(1.0 / 3, 0.03));
  CHECK_THAT(json["warnings"].dump(), mentions("begin at different times"));
}

TEST_CASE("learn scores a table of cases as the formula does, and predicts a target") {
  const Scratch dir;
  std::string rows = "rain,wet\n";
  for (int i = 0; i < 100; ++i) rows += i < 40 ? "yes,yes\n" : i < 50 ? "no,yes\n" : "no,no\n";
  const auto json =
      run_sojourn({"learn", dir.write("cases.csv", rows), "--forbid", "wet:*", "--json"}).json();
  CHECK(json["arcs"].dump() == R"([["rain","wet"]])");
  const double log_likelihood = 40 * std::log(0.4) + 10 * std::log(0.1) + 50 * std::log(0.5);
  CHECK_THAT(json["score"].get<double>(), WithinRel(log_likelihood - 1.5 * std::log(100), 1e-12));

  const auto asked =
      run_sojourn({"learn", dir.path("cases.csv"), "--target", "rain=yes", "--folds", "5",
                   "--predict", dir.write("new.csv", "wet\nyes\n"), "--bootstrap", "200", "--json"})
          .json();
  const auto& chance = asked["predictions"][0];  // 40 of 50, with the standard error 0.057
  CHECK_THAT(chance["chance"].get<double>(), WithinAbs(0.8, 0.03));
  CHECK_THAT(chance["upper"].get<double>() - chance["lower"].get<double>(), WithinAbs(0.22, 0.04));
  CHECK_THAT(asked["validation"]["brier"][0].get<double>(), WithinAbs(0.5 * 0.8 * 0.2, 0.01));

  for (const char* option : {"--bins", "--slice-length", "--sample-size", "--folds"}) {
    const ProgramRun run = run_sojourn({"learn", dir.path("cases.csv"), option, "3"});
    CHECK(run.status == 2);
    CHECK_THAT(run.err, mentions("has no effect"));
  }
}

TEST_CASE("learn makes no node of bookkeeping unasked") {
  const ProgramRun run = learn_from_pbc({});
  CHECK(run.status == 2);
  CHECK_THAT(run.err, mentions("'subtype', 'status', 'fold' may be bookkeeping"));
}
