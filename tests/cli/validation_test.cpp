#include <cmath>
#include <string>
#include <vector>

#include <sojourn/io/columns.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/csv_writer.hpp>

#include "support/catch.hpp"
#include "support/cli.hpp"
#include "support/files.hpp"

namespace {

/// The stays of colon's odd or even subjects, or of all, with that parity as the column "half".
std::string colon_halves(const std::string& only = {}) {
  const sojourn::Csv csv = sojourn::read_csv(in_repository("examples/data/colon.csv"));
  std::vector<std::string> header{"id",   "from",  "to",        "entry",
                                  "exit", "nodes", "treatment", "half"};
  sojourn::CsvWriter written(header);
  header.pop_back();
  for (sojourn::Index row = 0; row < csv.rows(); ++row) {
    const std::string half = csv.cell(row, 0).back() % 2 == 0 ? "even" : "odd";
    std::vector<sojourn::CsvField> cells;
    cells.reserve(header.size() + 1);
    for (const std::string& name : header) cells.emplace_back(csv.cell(row, csv.column(name)));
    cells.emplace_back(half);
    if (only.empty() || only == half) written.add(cells);
  }
  return written.text();
}

ProgramRun relapse_by_three(const std::string& input, std::vector<std::string> options) {
  options.insert(options.begin(), {"passage", input, "--from", "disease_free", "--to", "recurrence",
                                   "--times", "3"});
  return run_sojourn(options);
}

}  // namespace

TEST_CASE("a fold by column is predicted as another cohort is, by a fit or a saved model") {
  const Scratch scratch;
  const std::string all = scratch.write("all.csv", colon_halves());
  const std::string odd = scratch.write("odd.csv", colon_halves("odd"));
  const std::string even = scratch.write("even.csv", colon_halves("even"));
  const auto fitted = relapse_by_three(odd, {"--covariates", "nodes,treatment", "--validate", even,
                                             "--json", "--save", scratch.path("model.json")})
                          .json()["validation"];
  const auto saved = relapse_by_three(scratch.path("model.json"),
                                      {"--validate", even, "--id-column", "id", "--json",
                                       "--scored-risks", scratch.path("other.csv")})
                         .json()["validation"];
  CHECK(saved == fitted);
  CHECK(fitted["auc_lower"][0] > 0.5);
  CHECK(fitted["brier"][0] < fitted["null_brier"][0]);
  CHECK(fitted["calibration"][0]["observed"].size() == 10);

  const auto folded = relapse_by_three(all, {"--covariates", "nodes,treatment", "--folds", "half",
                                             "--scored-risks", scratch.path("folds.csv"), "--json"})
                          .json()["validation"];
  CHECK((folded["folds"] == 2 && folded["subjects"] == 911 && folded["left_out"] == 18));
  const auto total_risk = [&](const std::string& file, const std::string& fold) {
    const sojourn::Csv csv = sojourn::read_csv(scratch.path(file));
    double total = 0.0;
    for (sojourn::Index row = 0; row < csv.rows(); ++row)
      if (csv.cell(row, csv.column("fold")) == fold) total += csv.number(row, csv.column("risk"));
    return total;
  };
  CHECK_THAT(total_risk("folds.csv", "even"), WithinRel(total_risk("other.csv", ""), 1e-5));
  CHECK_THAT(total_risk("other.csv", "") / saved["subjects"].get<double>(),
             WithinRel(saved["predicted"][0].get<double>(), 1e-12));
}

TEST_CASE("validation has a table and figures, and refuses what it cannot do") {
  const Scratch scratch;
  const std::string all = scratch.write("all.csv", colon_halves());
  const ProgramRun run =
      relapse_by_three(all, {"--covariates", "nodes", "--folds", "3", "--risk-groups", "4",
                             "--report", scratch.path("r.html"), "--save", scratch.path("m.json")});
  CHECK_THAT(run.out, mentions("out of 3 folds: 911 subjects"));
  CHECK_THAT(run.err, mentions("18 of 929 subjects are not scored"));
  CHECK_THAT(scratch.read("r.html"), mentions("Observed risk"));

  const auto refused = [](const ProgramRun& failed) {
    return failed.status == 2 ? failed.err : "";
  };
  CHECK_THAT(refused(relapse_by_three(all, {"--folds", "1"})), mentions("at least 2 folds"));
  CHECK_THAT(refused(relapse_by_three(all, {"--folds", "site"})), mentions("'site'"));
  CHECK_THAT(refused(relapse_by_three(all, {"--folds", "exit"})), mentions("stay in one fold"));
  CHECK_THAT(refused(relapse_by_three(all, {"--risk-groups", "4"})), mentions("without --folds"));
  CHECK_THAT(refused(relapse_by_three(all, {"--validate", all})), mentions("fitted to"));
  CHECK_THAT(refused(relapse_by_three(scratch.path("m.json"), {"--folds", "5"})),
             mentions("by --validate"));
  const std::string other = scratch.write(
      "other.csv",
      "id,from,to,entry,exit,nodes\n1,disease_free,relapse,0,1,2\n2,disease_free,,0,4,3\n");
  CHECK_THAT(refused(relapse_by_three(scratch.path("m.json"), {"--validate", other})),
             mentions("other.csv: nobody is in the state 'recurrence'"));
}

TEST_CASE("--by contrasts its groups with a chosen reference, and gives Gray's test") {
  const Scratch scratch;
  const std::string all = scratch.write("all.csv", colon_halves());
  const auto json =
      relapse_by_three(all, {"--by", "treatment", "--reference", "treatment=observation", "--json",
                             "--report", scratch.path("r.html")})
          .json();
  const auto risk = [&](std::size_t group) {
    return json["groups"][group]["cdf"][0].get<double>();
  };
  const auto& combined = json["contrasts"][1];
  CHECK((combined["level"] == "levamisole_5fu" && combined["reference"] == "observation"));
  CHECK_THAT(combined["risk_difference"][0].get<double>(), WithinAbs(risk(1) - risk(2), 1e-12));
  CHECK(combined["upper"][0] < 0);
  CHECK(combined["restricted_time_difference"]["disease_free"]["lower"] > 0);
  CHECK(json["gray"]["df"] == 2);
  CHECK_THAT(scratch.read("r.html"), mentions("Difference in risk"));

  const auto both =
      relapse_by_three(all, {"--by", "half", "--contrast", "treatment", "--json"}).json();
  CHECK((both["contrasts"].size() == 2 && both["group_contrasts"].size() == 1));
  CHECK_THAT(relapse_by_three(all, {"--reference", "treatment=observation"}).err,
             mentions("'treatment' has a reference level, but is not a covariate"));
}
