#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/cli.hpp"
#include "support/files.hpp"

namespace {

ProgramRun fit_rotterdam(std::vector<std::string> options) {
  options.insert(options.begin(),
                 {"fit", in_repository("tests/data/samples/rotterdam_recurrence.csv").string()});
  return run_sojourn(options);
}

}  // namespace

TEST_CASE("fit gives each family with its log-likelihood") {
  const auto coxian = fit_rotterdam({"--family", "coxian", "--phases", "5", "--json"}).json();
  CHECK(coxian["converged"] == true);
  CHECK(coxian["log_likelihood"] > -5059.83);  // matrixdist's
  CHECK(coxian["law"]["family"] == "phase_type");
  CHECK(coxian["law"]["alpha"].size() == 5);

  const auto searched = fit_rotterdam({"--phases", "6", "--json"}).json();
  const std::vector<int> shapes = searched["law"]["shapes"];
  CHECK(std::accumulate(shapes.begin(), shapes.end(), 0) == 6);
  const auto given = fit_rotterdam({"--shapes", "1,2,3", "--json"}).json();
  CHECK(given["log_likelihood"] <= searched["log_likelihood"].get<double>() + 1e-4);
  const auto squares =
      fit_rotterdam({"--shapes", "1,2,3", "--method", "least-squares", "--json"}).json();
  CHECK(squares["log_likelihood"] < given["log_likelihood"]);
  CHECK(squares["sum_of_squares"] > 0);
  CHECK(fit_rotterdam({"--phases", "6", "--method", "least-squares", "--json"})
            .json()["parameters"] == searched["parameters"]);

  // R: survreg(Surv(time, event) ~ 1, dist = ...)
  CHECK_THAT(
      fit_rotterdam({"--family", "weibull", "--json"}).json()["log_likelihood"].get<double>(),
      WithinAbs(-5194.869624, 1e-5));
  CHECK_THAT(
      fit_rotterdam({"--family", "lognormal", "--json"}).json()["log_likelihood"].get<double>(),
      WithinAbs(-5094.548506, 1e-5));
  CHECK(fit_rotterdam({"--family", "gamma", "--json"}).json()["law"]["family"] == "gamma");
}

TEST_CASE("fit chooses the order by either criterion") {
  for (const std::string criterion : {"bic", "aic"}) {
    const auto fit =
        fit_rotterdam({"--family", "coxian", "--criterion", criterion, "--json"}).json();
    CHECK(fit["phases"] == (criterion == "bic" ? 3 : 4));
    for (const auto& order : fit["orders"]) CHECK(fit[criterion] <= order[criterion]);
  }
}

TEST_CASE("fit reads weights, entries and a user's own column names") {
  const Scratch dir;
  const auto file = dir.write("a.csv", "Days;Dead;N;From\n2,5;1;2;0,5\n4;0;1;0\n7;1;1;3\n");
  const auto fit = run_sojourn({"fit", file, "--time-column", "days", "--event-column", "dead",
                                "--weight-column", "n", "--entry-column", "from", "--family",
                                "coxian", "--times", "4", "--json"})
                       .json();
  // 3 events in 12 days at risk.
  CHECK_THAT(fit["mean"].get<double>(), WithinRel(4.0, 1e-6));
  CHECK_THAT(fit["survival"][0].get<double>(), WithinRel(std::exp(-1.0), 1e-6));
  CHECK_THAT(fit["warnings"].dump(), mentions("extrapolated"));
}

TEST_CASE("fit saves its law as a model file, and writes a report") {
  const Scratch dir;
  const auto fit = fit_rotterdam({"--family", "coxian", "--json", "--save", dir.path("law.json"),
                                  "--report", dir.path("fit.html")})
                       .json();
  const auto model = nlohmann::json::parse(dir.read("law.json"));
  CHECK(model["format"] == "sojourn.flowgraph");
  CHECK(model["branches"][0]["law"] == fit["law"]);
  CHECK_THAT(dir.read("fit.html"), mentions("Kaplan-Meier") && mentions("Number of phases"));
}

TEST_CASE("a saved law still says what follow-up does not identify") {
  const Scratch dir;
  const auto ask = [&](const std::string& times, const std::string& elapsed = "0") {
    return run_sojourn({"passage", dir.path("law.json"), "--from", "start", "--to", "event",
                        "--times", times, "--elapsed", elapsed, "--json"});
  };
  const auto save = [&](const std::string& rows) {
    REQUIRE(run_sojourn({"fit", dir.write("a.csv", "entry,time,event\n" + rows), "--family",
                         "exponential", "--save", dir.path("law.json")})
                .status == 0);
  };
  save("0,1,1\n0,3,1\n0,4,0\n");  // 2 events in 8 years at risk
  CHECK_THAT(ask("2").json()["cdf"][0].get<double>(), WithinRel(-std::expm1(-0.5), 1e-6));
  CHECK_THAT(ask("2").json()["extrapolated"].dump(), !mentions("cdf") && mentions("mean"));
  CHECK_THAT(ask("9").json()["extrapolated"].dump(), mentions("cdf"));

  save("60,61,1\n60,63,1\n60,64,0\n");
  CHECK_THAT(ask("62").err, mentions("nobody was watched"));
  CHECK_THAT(ask("2", "60").json()["cdf"][0].get<double>(), WithinRel(-std::expm1(-0.5), 1e-6));
}

TEST_CASE("fit marks the times before the first one recorded, and after all but a handful") {
  const Scratch dir;
  const auto fit = [&](const std::string& rows, const std::string& times) {
    return run_sojourn({"fit", dir.write("a.csv", "time,upper,weight\n" + rows), "--family",
                        "weibull", "--times", times, "--json"})
        .json();
  };
  const std::string inspected = "0,3,40\n3,4,20\n4,6,20\n6,inf,20\n";
  CHECK_THAT(fit(inspected, "1")["extrapolated"].dump(), mentions("cdf"));
  CHECK_THAT(fit(inspected, "1")["warnings"].dump(), mentions("before the first time recorded"));
  CHECK_THAT(fit(inspected, "0,3,5")["extrapolated"].dump(), !mentions("cdf"));

  const std::string straggler = "1,2,10\n2,3,10\n3,inf,200\n99,inf,1\n";
  CHECK_THAT(fit(straggler, "50")["extrapolated"].dump(), mentions("cdf"));
  CHECK_THAT(fit(straggler, "50")["warnings"].dump(), mentions("followed beyond 3"));
  CHECK_THAT(fit(straggler, "2.5")["extrapolated"].dump(), !mentions("cdf"));
}

TEST_CASE("fit refuses bad samples and options that do not go together") {
  const Scratch dir;
  const auto refusal = [](const ProgramRun& run) { return run.status == 2 ? run.err : "accepted"; };
  CHECK_THAT(refusal(run_sojourn({"fit", dir.write("a.csv", "time,event\n1,1\n-2,1\n")})),
             mentions("line 3") && mentions("negative"));
  CHECK_THAT(refusal(run_sojourn({"fit", dir.write("b.csv", "time,event\n1,0\n2,0\n")})),
             mentions("b.csv") && mentions("no estimate"));
  CHECK_THAT(refusal(fit_rotterdam({"--family", "coxian", "--shapes", "1,2"})),
             mentions("--shapes"));
  CHECK_THAT(refusal(fit_rotterdam({"--family", "coxian", "--method", "least-squares"})),
             mentions("--method"));
  CHECK_THAT(refusal(fit_rotterdam({"--family", "gamma", "--phases", "2"})), mentions("--phases"));
  CHECK_THAT(refusal(fit_rotterdam({"--phases", "2", "--shapes", "1,1"})), mentions("--phases"));
  CHECK_THAT(refusal(fit_rotterdam({"--phases", "1000"})), mentions("at most 100"));
}

TEST_CASE("fit takes whole years as intervals, unless told otherwise") {
  const Scratch dir;
  // Half of those at risk go each year, so the rate is log 2.
  const auto file = dir.write("a.csv", "time,event,weight\n1,1,400\n2,1,200\n3,1,100\n3,0,100\n");
  const auto with = [&](std::vector<std::string> options) {
    options.insert(options.begin(), {"fit", file, "--times", "1", "--json"});
    return run_sojourn(options).json();
  };
  for (const char* family : {"erlang-mixture", "coxian", "weibull", "log-logistic"}) {
    const auto fit = with({"--family", family});
    CHECK(fit["time_step"] == 1);
    CHECK_THAT(fit["cdf"][0].get<double>(), WithinAbs(0.5, 0.01));
  }
  const auto exact = with({"--family", "exponential", "--time-step", "0"});
  CHECK_THAT(exact["mean"].get<double>(), WithinRel(1400.0 / 700, 1e-6));
  CHECK_THAT(exact["warnings"].dump(), mentions("does not fit") && mentions("a gap of 0.1"));
}

TEST_CASE("fit marks each number that late entry or follow-up does not identify") {
  const Scratch dir;
  const auto marked = [&](const std::string& entry, const std::string& times) {
    const auto file = dir.write("a.csv", "time,event,entry,weight\n" + entry + ".5,1," + entry +
                                             ",30\n" + entry + "2.5,0," + entry + ",1\n");
    return run_sojourn({"fit", file, "--family", "exponential", "--times", times, "--json"}).json();
  };
  using Names = std::vector<std::string>;
  CHECK(marked("0", "1")["extrapolated"].empty());
  CHECK(marked("0", "3")["extrapolated"] == Names{"cdf", "survival", "density", "hazard"});
  const auto late = marked("5", "6");  // 30 events in 62.5 at risk
  CHECK(late["extrapolated"] ==
        Names{"median", "mean", "restricted_mean", "cdf", "survival", "density"});
  CHECK_THAT(late["conditional_cdf"][0].get<double>(), WithinRel(1 - std::exp(-0.48), 1e-6));
  CHECK_THAT(late["conditional_median"].get<double>(), WithinRel(5 + std::log(2) / 0.48, 1e-6));
}
