// The sojourn program: parses the command line, runs one subcommand, and delivers its output.
#include <algorithm>
#include <cerrno>
#include <deque>
#include <filesystem>
#include <iostream>
#include <new>
#include <string>
#include <utility>
#include <vector>

#include <CLI/CLI.hpp>

#include <sojourn/core/parallel.hpp>

#include "command.hpp"
#include "interruptions.hpp"
#include "terminal.hpp"

namespace sojourn::cli {
namespace {

constexpr int failed = 1, bad_input = 2;

struct SharedOptions {
  Context context;
  std::filesystem::path report;
};

void add_shared_options(Command& command, SharedOptions& shared) {
  command.heading = "For every subcommand";
  command.flag("--json", shared.context.json, "Print one JSON object in place of the tables");
  command.output("--report", shared.report, "Write a self-contained HTML report");
  command.option("--seed", shared.context.seed, "Seed of the random numbers");
  command.option("--threads", shared.context.threads, "Threads to use; 0 means one for each core");
}

void declare(CLI::App& app, const Option& option) {
  if (option.value_name.empty()) {
    app.add_flag_callback(
           option.name, [&option] { option.set(""); }, option.help)
        ->option_text(" ")
        ->group(option.heading);
    return;
  }
  const auto set = [&option](const CLI::results_t& words) {
    try {
      for (const auto& word : words) option.set(word);
    } catch (const InputError& error) {
      refuse(option.name, ": ", error.what());
    }
    return true;
  };
  const std::string remark = option.is_required       ? " (required)"
                             : option.initial.empty() ? ""
                                                      : " (default: " + option.initial + ")";
  CLI::Option* declared = app.add_option(option.name, CLI::callback_t(set), option.help + remark);
  declared->required(option.is_required)
      ->group(option.heading)
      ->option_text(option.name[0] == '-' ? option.value_name : " ");
  if (option.value_name.contains(',')) declared->take_all();
}

void declare(CLI::App& app, const Command& command) {
  app.footer(command.footer);
  for (const Option& option : command.options) declare(app, option);
  for (const Option& option : command.options) {
    for (const auto& other : option.needed) app.get_option(option.name)->needs(other);
    for (const auto& other : option.excluded) app.get_option(option.name)->excludes(other);
  }
}

std::vector<std::filesystem::path> given(const std::vector<const std::filesystem::path*>& paths) {
  std::vector<std::filesystem::path> named;
  for (const auto* path : paths)
    if (!path->empty()) named.push_back(*path);
  return named;
}

/// Runs the command. A refusal from the models, which know of no files, gains the input's name.
Output compute(const Command& command, Context context) {
  ProgressBar bar;
  context.progress = [&bar](double share) {
    bar.show(share);
    return true;
  };
  try {
    return command.run(context);
  } catch (const InputError& error) {
    const std::string_view message = error.what();
    const auto inputs = given(command.inputs);
    const auto named = [&](const auto& input) { return message.starts_with(input.string()); };
    if (inputs.empty() || message.starts_with("--") || std::ranges::any_of(inputs, named)) throw;
    refuse(inputs.front().string(), ": ", message);
  }
}

/// Files replace their targets last of all, so that a run that fails or is stopped changes none.
void deliver(const Output& output, const std::vector<std::filesystem::path>& inputs) {
  Interruptions::postpone();
  PendingFiles files(output.files, inputs);
  Interruptions::resume(files.drafts());
  files.write_streams();
  errno = 0;
  const bool printed = !(std::cout << output.text).flush().fail();
  const bool unwanted = errno == EPIPE;  // a reader such as `head` has seen enough
  Interruptions::postpone();
  require<std::runtime_error>(printed || unwanted, "cannot write to standard output");
  std::move(files).commit();
}

void execute(const Command& command, SharedOptions shared) {
  check_outputs(given(command.outputs), given(command.inputs));
  shared.context.threads = thread_count(shared.context.threads);
  shared.context.report = !shared.report.empty();
  Interruptions::catch_signals();
  Output output = compute(command, shared.context);

  if (shared.context.report) output.files.push_back({shared.report, output.report.value().html()});
  if (shared.context.json) {
    output.json["warnings"] = output.warnings;
    output.text = json_text(std::move(output.json));
  }
  for (const auto& warning : output.warnings)
    std::cerr << "warning: " << plot::printable(warning) << '\n';
  deliver(output, given(command.inputs));
}

int run(int argc, char** argv) {
  CLI::App program("Where will this disease go, and how long will it take?", "sojourn");
  program.footer("For research, not for clinical decisions.");
  program.set_version_flag("--version", "sojourn " SOJOURN_VERSION);
  program.require_subcommand(0, 1);
  program.get_formatter()->column_width(30);

  SharedOptions shared;
  std::deque<Command> commands;
  for (const auto make : {passage_command, panel_command, fit_command, chain_command, train_command,
                          network_command, learn_command, states_command}) {
    add_shared_options(commands.emplace_back(make()), shared);
    const Command& command = commands.back();
    CLI::App* const app = program.add_subcommand(command.name, command.summary);
    // Declaring every subcommand's options would take longer than a small job.
    app->preparse_callback([app, &command](std::size_t) { declare(*app, command); });
  }
  try {
    program.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto chosen = program.get_subcommands();
    refuse(error.what(), "; see 'sojourn ", chosen.empty() ? "" : chosen[0]->get_name() + " ",
           "--help'");
  }
  for (const Command& command : commands) {
    if (!program.got_subcommand(command.name)) continue;
    for (const Option& option : command.options)
      if (program.get_subcommand(command.name)->count(option.name) > 0)
        shared.context.typed.push_back(option.name);
    execute(command, shared);
    return 0;
  }
  std::cerr << program.help();
  return bad_input;
}

int fail(std::string_view message, int status) {
  std::cerr << "sojourn: " << plot::printable(message) << '\n';
  return status;
}

}  // namespace
}  // namespace sojourn::cli

int main(int argc, char** argv) {
  using namespace sojourn::cli;
  try {
    return run(argc, argv);
  } catch (const sojourn::InputError& error) {
    return fail(error.what(), bad_input);
  } catch (const std::bad_alloc&) {
    return fail("there is not enough memory for this input", failed);
  } catch (const std::exception& error) {
    return fail(error.what(), failed);
  }
}
