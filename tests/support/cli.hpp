#pragma once
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "support/scratch.hpp"

/// What one run of the program gave.
struct ProgramRun {
  int status = 0;
  std::string out, err;

  [[nodiscard]] nlohmann::json json() const {
    if (status != 0) throw std::runtime_error("the program failed: " + err);
    return nlohmann::json::parse(out);
  }
};

/// Runs the program that the environment variable SOJOURN_PROGRAM names, as CTest sets it.
/// `before` and `after` are for the shell: "ulimit -v 500000;" and ">/dev/full", say.
inline ProgramRun run_sojourn(const std::vector<std::string>& arguments,
                              const std::string& before = {}, const std::string& after = {}) {
  const auto quoted = [](const std::string& word) {
    std::string safe = " '";
    for (const char c : word) safe += c == '\'' ? std::string("'\\''") : std::string(1, c);
    return safe + "'";
  };
  const char* program = std::getenv("SOJOURN_PROGRAM");
  std::string command =
      before + quoted(program != nullptr ? program : SOJOURN_SOURCE_DIR "/build/tests/checked_cli");
  for (const auto& argument : arguments) command += quoted(argument);
  const Scratch scratch;
  command += " >" + quoted(scratch.path("out")) + " 2>" + quoted(scratch.path("err")) + after;
  command += "; echo $? >" + quoted(scratch.path("status"));
  if (std::system(command.c_str()) != 0) throw std::runtime_error("cannot run " + command);
  return {.status = std::stoi(scratch.read("status")),
          .out = scratch.read("out"),
          .err = scratch.read("err")};
}
