// sojourn chain: the exact analysis of a transition matrix, given or estimated from sequences.
#include <memory>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/io/chain.hpp>
#include <sojourn/io/sequences.hpp>
#include <sojourn/markov/all_pairs.hpp>
#include <sojourn/markov/estimate.hpp>

#include "chain_output.hpp"
#include "command.hpp"

namespace sojourn::cli {
namespace {

std::pair<ObservedSequences, ChainEstimate> estimate_from_file(const ChainArguments& arguments) {
  SequencesOptions columns = arguments.columns;
  const Csv csv = read_csv(arguments.sequences, columns.csv());
  Labels words;
  const Index column = csv.column(columns.state, "name the column of states");
  for (Index row = 0; row < csv.rows(); ++row) words.add(csv.cell(row, column));

  const EstimateChainOptions options{.absorbing = arguments.absorbing.among(words),
                                     .undated = arguments.undated.among(words)};
  columns.missing = arguments.missing.among(words);
  columns.alive = arguments.alive.among(words);
  columns.states = arguments.states.among(words);
  for (const auto* declared : {&options.absorbing, &options.undated})
    columns.states.insert(columns.states.end(), declared->begin(), declared->end());
  ObservedSequences observed = read_sequences(csv, columns);
  ChainEstimate estimate = estimate_chain(observed.sequences, options);
  return {std::move(observed), std::move(estimate)};
}

Output run_chain(const ChainArguments& arguments, const Context& context) {
  require(!arguments.matrix.empty() || !arguments.sequences.empty(),
          "give a MATRIX, or --sequences FILE; see 'sojourn chain --help'");
  if (arguments.walk.walkers == 0) context.refuse_given({"--max-steps"}, "with no walkers");
  std::optional<ObservedSequences> observed;
  std::optional<ChainEstimate> estimate;
  if (arguments.matrix.empty()) std::tie(observed, estimate) = estimate_from_file(arguments);
  const Chain<> chain = estimate ? estimate->chain : read_chain(arguments.matrix, arguments.rows);
  const auto check_state = [&](const char* option, const std::string& name) {
    require(chain.states().find(name).has_value(), option, ": there is no state ", in_quotes(name),
            " among ", chain.states().listed());
  };
  if (!arguments.from.empty()) check_state("--from", arguments.from);
  const std::vector<std::string> to = arguments.to.among(chain.states());
  for (const auto& name : to) check_state("--to", name);

  ChainOutput parts(chain, context, estimate ? arguments.sequences : arguments.matrix);
  if (estimate) parts.add_estimate(*estimate, *observed, arguments);
  parts.add_long_run();
  // Only --json holds all pairs whole; for a corner of them, a large chain is not worth the wait.
  const bool wants_pairs = context.report || chain.size() <= 10 || !arguments.from.empty();
  PassageMoments<> pairs;
  if (context.json || (wants_pairs && chain.size() <= 2000)) {
    pairs = first_passage_moments(chain);
    parts.add_all_pairs(pairs);
  }
  if (!arguments.from.empty()) {
    parts.add_evolution(arguments);
    parts.add_start(arguments, pairs);
  }
  if (!arguments.to.empty()) parts.add_passage(arguments, to);
  if (!arguments.save.empty()) parts.output.files.push_back({arguments.save, model_text(chain)});
  return std::move(parts.output);
}

}  // namespace

Command chain_command() {
  const auto arguments = std::make_shared<ChainArguments>();
  Command command{.name = "chain",
                  .summary = "Analyse a Markov chain, given or estimated from sequences",
                  .run = [=](const Context& context) { return run_chain(*arguments, context); },
                  .footer = "A matrix has a header of state names; row names are optional."};
  const auto of_sequences = [](Option& option) -> Option& { return option.needs("--sequences"); };
  command.input("MATRIX", arguments->matrix, "A transition matrix as CSV, or a saved chain");
  command.flag("--rescale", arguments->rows.rescale, "Divide each row by its sum").needs("MATRIX");
  command.input("--sequences", arguments->sequences, "Estimate from a CSV file of id,step,state")
      .excludes("MATRIX");
  of_sequences(command.option("--absorbing", arguments->absorbing,
                              "States never left, and recorded on their own step, as death is"));
  of_sequences(command.option("--undated", arguments->undated,
                              "States never left, but only found at a visit"));
  of_sequences(command.option("--missing", arguments->missing,
                              "Words for a missed visit, besides NA and its like"));
  of_sequences(
      command.option("--alive", arguments->alive, "Words for being alive, in a state not known"))
      .needs("--absorbing");
  of_sequences(command.option("--states", arguments->states,
                              "Words that are states, though they look like codes"));
  of_sequences(command.option("--step-length", arguments->columns.step_length,
                              "The length of a step, if not the least time between visits"))
      .excludes("--consecutive");
  of_sequences(command.option("--level", arguments->level, "Confidence level of the intervals"));
  of_sequences(command.flag("--consecutive", arguments->columns.consecutive,
                            "Count each row to the next as one step, however far apart"));
  of_sequences(command.option("--id-column", arguments->columns.id, "Subjects")).value("COLUMN");
  of_sequences(command.option("--step-column", arguments->columns.step, "Steps")).value("COLUMN");
  of_sequences(command.option("--state-column", arguments->columns.state, "States"))
      .value("COLUMN");
  command.option("--from", arguments->from, "Give passage times and evolution from this state");
  command.option("--to", arguments->to, "Give the law of the time to these states").needs("--from");
  command.option("--steps", arguments->steps, "Steps of the evolution and the law").needs("--from");
  command.option("--walkers", arguments->walk.walkers, "Also simulate walks").needs("--from");
  command.option("--max-steps", arguments->walk.max_steps, "Cut a walk short here")
      .needs("--walkers");
  command.output("--save", arguments->save, "Save the chain as a model file");
  return command;
}

}  // namespace sojourn::cli
