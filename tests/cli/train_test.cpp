#include <array>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/cli.hpp"
#include "support/files.hpp"

TEST_CASE("train gives the same lung network on one and two threads, and chain reads it") {
  const Scratch folder;
  const auto train = [&](const std::string& threads) {
    return run_sojourn({"train", in_repository("examples/data/lung_autopsy.csv"), "--primary",
                        "Lung", "--target", "lung_count", "--generic", "generic_share_estimate",
                        "--json", "--threads", threads, "--save", folder.path("lung.json")});
  };
  const ProgramRun one = train("1");
  CHECK(one.out == train("2").out);
  CHECK_THAT(one.json()["mean"][22][0].get<double>(), WithinAbs(0.13165, 0.003));
  CHECK(run_sojourn({"chain", folder.path("lung.json"), "--json"}).json()["matrix"] ==
        one.json()["mean"]);
}

TEST_CASE("train fails plainly short of its target, and ignores no option") {
  const Scratch folder;
  const std::string file = folder.write("t.csv", "site,own,all\nbone,0.7,0.2\nliver,0.3,0.8\n");
  for (const auto& [option, value, cause] : {std::array{"--max-steps", "3", "training failed"},
                                             std::array{"--resamples", "50", "holds shares"},
                                             std::array{"--to", "bone", "without --report"}}) {
    const ProgramRun run = run_sojourn(
        {"train", file, "--primary", "bone", "--target", "own", "--generic", "all", option, value});
    CHECK(run.status == 2);
    CHECK_THAT(run.err, mentions(cause));
  }
}

TEST_CASE("train needs only one column, however few its sites, and keeps names as text") {
  const Scratch folder;
  for (const std::string rows : {"<script>,4\n", "<script>,4\nbone,9\nskin,0\n"})
    for (const std::string primary : {"<script>", "breast"}) {
      const std::string file = folder.write("t.csv", "organ,n\n" + rows);
      const ProgramRun run = run_sojourn({"train", file, "--primary", primary, "--target", "n",
                                          "--site-column", "organ", "--generic-from", "even",
                                          "--ensemble", "1", "--report", folder.path("r.html")});
      INFO(run.err);
      CHECK(run.status == 0);
      CHECK_THAT(folder.read("r.html"), mentions("Figure 12") && !mentions("<script>"));
    }
}
