// What all subcommands share.
#include <algorithm>
#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/cli.hpp"

namespace {

void check_refusal(const ProgramRun& run, const std::string& cause) {
  CHECK(run.status == 2);
  CHECK(run.out.empty());
  CHECK_THAT(run.err, mentions(cause));
  CHECK(std::ranges::count(run.err, '\n') == 1);
}

constexpr auto two_state_matrix = "a,b\n0.5,0.5\n0.25,0.75\n";

}  // namespace

TEST_CASE("every subcommand has help, and the shared options") {
  for (const char* name : {"passage", "fit", "chain", "train", "network", "states"}) {
    CHECK_THAT(run_sojourn({"--help"}).out, mentions(name));
    const ProgramRun help = run_sojourn({name, "--help"});
    CHECK(help.status == 0);
    CHECK_THAT(help.out, mentions("--json") && mentions("--report") && mentions("--seed") &&
                             mentions("--threads"));
  }
  CHECK_THAT(run_sojourn({"--version"}).out, mentions("sojourn "));
}

TEST_CASE("bad usage exits with 2 and one message") {
  const Scratch folder;
  const std::string matrix = folder.write("m.csv", two_state_matrix);
  CHECK(run_sojourn({}).status == 2);
  check_refusal(run_sojourn({"guess"}), "guess");
  check_refusal(run_sojourn({"fit"}), "SAMPLE");
  check_refusal(run_sojourn({"chain", matrix, "--colour"}), "--colour");
  check_refusal(run_sojourn({"chain", matrix, "--seed", "-1"}), "--seed");
  check_refusal(run_sojourn({"chain", matrix, "--threads", "-1"}), "threads");
  check_refusal(run_sojourn({"chain", folder.path("absent\n.csv")}), "cannot be read");
}

TEST_CASE("a failed run leaves files as they were, and no output replaces the input") {
  const Scratch folder;
  const std::string matrix = folder.write("m.csv", two_state_matrix),
                    report = folder.write("r.html", "old");
  check_refusal(
      run_sojourn({"chain", folder.write("bad.csv", "a,b\n1,0\n0,x\n"), "--report", report}),
      "bad.csv, line 3, column 'b'");
  check_refusal(run_sojourn({"chain", matrix, "--report", matrix}), "input");
  const ProgramRun no_room = run_sojourn({"chain", matrix, "--report", report}, "ulimit -f 1;");
  check_refusal(no_room, "r.html: cannot be written");
  CHECK(folder.read("r.html") == "old");
  CHECK(folder.read("m.csv") == two_state_matrix);
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 3);

  const ProgramRun run = run_sojourn({"chain", matrix, "--report", report, "--json"});
  CHECK(run.json().at("warnings").empty());
  CHECK(run.err.empty());
  CHECK_THAT(folder.read("r.html"), mentions("</html>"));
}

TEST_CASE("a run that cannot print, or is stopped while saving, changes no file") {
  const Scratch folder;
  const std::string model = folder.write("m.json", R"({"format": "sojourn.flowgraph", "version": 1,
    "branches": [{"from": "a", "to": "b", "probability": 1,
                  "law": {"family": "gamma", "shape": 1, "rate": 1}}]})");
  const std::string keep = folder.write("keep", "old"), pipe = folder.path("pipe");
  const std::vector<std::string> saving{"passage", model, "--from", "a",
                                        "--to",    "b",   "--save", keep};
  CHECK(run_sojourn(saving, "", " >&-").status == 1);

  // The report goes to a pipe that nobody reads, so the run waits there with its draft written.
  std::vector<std::string> waiting = saving;
  waiting.insert(waiting.end(), {"--report", pipe});
  const std::string stop = " & until [ -e '" + folder.path(".sojourn-0.part") +
                           "' ] || [ $((n += 1)) -gt 1200 ]; do sleep 0.05; done; kill $!; wait $!";
  CHECK(run_sojourn(waiting, "mkfifo '" + pipe + "';", stop).status == 128 + SIGTERM);
  CHECK(folder.read("keep") == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 3);
}

TEST_CASE("names match in either Unicode form, and wide ones keep their columns") {
  const Scratch folder;
  const std::string matrix =
      folder.write("m.csv", "\u6B7B\u4EA1,\u00E9t\u00E9s\n0.5,0.5\n0.5,0.5\n");
  const ProgramRun run = run_sojourn({"chain", matrix, "--from", "e\u0301te\u0301s"});
  REQUIRE(run.status == 0);
  const auto rest_of_line = [&](const std::string& start) {
    const std::size_t at = run.out.find('\n' + start) + start.size() + 1;
    return run.out.substr(at, run.out.find('\n', at) - at);
  };
  CHECK(rest_of_line("\u6B7B\u4EA1") == rest_of_line("\u00E9t\u00E9s"));
}

TEST_CASE("input past the size limit is refused before it is read") {
  const Scratch folder;
  const std::string huge = folder.write("huge.csv", "");
  std::filesystem::resize_file(huge, 3'000'000'000);  // sparse, so it takes no room
  check_refusal(run_sojourn({"fit", huge}, "ulimit -t 2;"), "limit");
}
