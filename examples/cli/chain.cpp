// sojourn chain: the exact analysis of a matrix of probabilities or rates, or of an estimate.
#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/io/chain.hpp>
#include <sojourn/io/changing_chain.hpp>
#include <sojourn/io/continuous_chain.hpp>
#include <sojourn/io/sequences.hpp>
#include <sojourn/markov/all_pairs.hpp>
#include <sojourn/markov/estimate.hpp>
#include <sojourn/markov/rewards.hpp>

#include "chain_in_time.hpp"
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
    columns.states.append_range(*declared);
  ObservedSequences observed = read_sequences(csv, columns);
  ChainEstimate estimate = estimate_chain(observed.sequences, options);
  return {std::move(observed), std::move(estimate)};
}

/// The states of --to, once they and --from are known to exist.
std::vector<std::string> checked_chain_targets(const ChainArguments& arguments,
                                               const Labels& states) {
  const auto check_state = [&](const char* option, const std::string& name) {
    require(states.find(name).has_value(), option, ": there is no state ", in_quotes(name),
            " among ", states.listed());
  };
  if (!arguments.from.empty()) check_state("--from", arguments.from);
  std::vector<std::string> to = arguments.to.among(states);
  for (const auto& name : to) check_state("--to", name);
  return to;
}

/// Where the rewards begin: --start, or else --from.
Vector<> chain_start(const ChainArguments& arguments, const Chain<>& chain) {
  if (arguments.start.empty()) return point_mass(chain, arguments.from);
  std::vector<std::pair<std::string, double>> shares;
  for (const auto& [state, share] : arguments.start.assignments(chain.states()))
    parse_value(share, shares.emplace_back(state, 0.0).second);
  return by_state(chain, shares);
}

void add_chain_rewards(Output& output, const RewardModel& model, const ChainArguments& arguments,
                       const Context& context) {
  add_rewards(output, model, arguments.horizon, arguments.level, arguments.rewards, context);
}

/// Only --json holds all pairs whole; for a corner of them, a large chain is not worth the wait.
bool wants_all_pairs(Index states, const ChainArguments& arguments, const Context& context) {
  return context.json ||
         ((context.report || states <= 10 || !arguments.from.empty()) && states <= 2000);
}

Output analyse_steps(ChainOutput parts, const Chain<>& chain, const ChainArguments& arguments,
                     const Context& context) {
  const std::vector<std::string> to = checked_chain_targets(arguments, chain.states());
  parts.add_long_run();
  PassageMoments<> pairs;
  if (wants_all_pairs(chain.size(), arguments, context))
    parts.add_all_pairs(pairs = first_passage_moments(chain));
  if (!arguments.from.empty()) {
    parts.add_evolution(arguments.from,
                        evolution(chain, point_mass(chain, arguments.from), arguments.steps));
    parts.add_start(arguments, pairs);
  }
  if (!arguments.to.empty()) parts.add_passage(arguments, to);
  if (!arguments.save.empty()) parts.output.files.push_back({arguments.save, model_text(chain)});
  return std::move(parts.output);
}

Output run_given_chain(const Chain<>& chain, const ChainArguments& arguments,
                       const Context& context) {
  Output output = analyse_steps({chain, context, arguments.matrix}, chain, arguments, context);
  if (arguments.rewards.wanted())
    add_chain_rewards(output,
                      reward_model(chain, chain_start(arguments, chain), {arguments.half_cycle}),
                      arguments, context);
  return output;
}

Output run_estimated_chain(const ChainArguments& arguments, const Context& context) {
  const auto [observed, estimate] = estimate_from_file(arguments);
  ChainOutput parts(estimate.chain, context, arguments.sequences);
  parts.add_estimate(estimate, observed, arguments);
  Output output = analyse_steps(std::move(parts), estimate.chain, arguments, context);
  if (!arguments.rewards.wanted()) return output;
  ChainRewardOptions options{.half_cycle = arguments.half_cycle, .follow_up = 0};
  for (const auto& path : observed.sequences.paths)
    options.follow_up = std::max(options.follow_up, static_cast<double>(path.size()) - 1);
  if (!arguments.columns.consecutive && observed.spacing != 1 && !context.given("--time-unit"))
    output.warnings.push_back(
        text("the rewards, their discount and the horizon count steps, which are ",
             observed.spacing, " apart; to count years, give a step's length as --time-unit"));
  add_chain_rewards(output, reward_model(estimate, chain_start(arguments, estimate.chain), options),
                    arguments, context);
  return output;
}

Output run_chain_in_time(const ContinuousChain<>& chain, const ChainArguments& arguments,
                         const Context& context) {
  context.refuse_given({"--steps", "--half-cycle"},
                       "in continuous time, which has no steps; see --times");
  const std::vector<std::string> to = checked_chain_targets(arguments, chain.states());
  ChainInTimeOutput parts(chain, context, arguments);
  parts.add_long_run();
  if (wants_all_pairs(chain.size(), arguments, context))
    parts.add_all_pairs(first_passage_moments(chain));
  if (!arguments.times.empty()) parts.add_transition_matrices();
  if (!arguments.from.empty()) {
    parts.add_evolution(arguments.from);
    parts.add_start(arguments);
  }
  if (!to.empty()) parts.add_passage(arguments.from, to);
  if (!arguments.save.empty()) parts.output.files.push_back({arguments.save, model_text(chain)});
  if (arguments.rewards.wanted())
    add_chain_rewards(parts.output,
                      reward_model(chain, chain_start(arguments, chain.uniformised())), arguments,
                      context);
  return std::move(parts.output);
}

Output run_changing_chain(const Csv& csv, const ChainArguments& arguments, const Context& context) {
  context.refuse_given({"--rates", "--rescale", "--times", "--to", "--walkers", "--save"},
                       "on a chain that changes with the step");
  require(!arguments.from.empty() || arguments.rewards.wanted(),
          "a chain that changes with the step needs --from");
  ChangingChainOptions options;
  if (!is_by_age(csv)) {
    check_reward_options(arguments.rewards, context);
  } else if (context.given("--age")) {
    parse_value(arguments.rewards.age, options.age);
    if (context.given("--time-unit")) options.step_length = arguments.rewards.years();
  }
  const ChangingChain chain = read_changing_chain(csv, options);
  checked_chain_targets(arguments, chain.states());
  ChainOutput parts(chain, context, arguments.matrix);
  if (!arguments.from.empty())
    parts.add_evolution(arguments.from,
                        evolution(chain, point_mass(chain, arguments.from), arguments.steps));
  if (arguments.rewards.wanted())
    add_chain_rewards(
        parts.output,
        reward_model(chain, chain_start(arguments, chain.at(0)), {arguments.half_cycle}), arguments,
        context);
  return std::move(parts.output);
}

Output run_chain(const ChainArguments& arguments, const Context& context) {
  require(!arguments.matrix.empty() || !arguments.sequences.empty(),
          "give a MATRIX, or --sequences FILE; see 'sojourn chain --help'");
  require(!arguments.rewards.wanted() || !arguments.from.empty() || !arguments.start.empty(),
          "--rewards needs --from or --start");
  if (arguments.walk.walkers == 0) context.refuse_given({"--max-steps"}, "with no walkers");
  if (arguments.sequences.empty() && !arguments.rewards.wanted())
    context.refuse_given({"--level"}, "without --sequences or --rewards");
  const std::string source = arguments.matrix.string();
  const std::string content = source.empty() ? "" : read_file(arguments.matrix);
  std::optional<Csv> csv;
  if (!source.empty() && !is_model_text(content)) csv.emplace(content, source);
  if (csv && csv->find("from") && csv->find("to") &&
      (csv->find("step") || csv->find("age") || csv->find("probability")))
    return run_changing_chain(*csv, arguments, context);
  require(!csv || !(csv->find("state") || csv->find("stage")) || csv->rows() <= csv->columns(),
          source,
          ": this is no matrix, but subjects' states. For visits at uneven times use 'sojourn "
          "panel', and for regular steps --sequences");

  check_reward_options(arguments.rewards, context);
  if (csv ? arguments.rates : holds_a_continuous_chain(content))
    return run_chain_in_time(
        csv ? read_continuous_chain(*csv, arguments.rows)
            : read_continuous_chain(ModelFile(content, source, continuous_chain_format),
                                    arguments.rows),
        arguments, context);
  context.refuse_given({"--rates", "--times"}, "on a chain in steps");
  if (source.empty()) return run_estimated_chain(arguments, context);
  return run_given_chain(csv ? read_chain(*csv, arguments.rows)
                             : read_chain(ModelFile(content, source, chain_format), arguments.rows),
                         arguments, context);
}

}  // namespace

Command chain_command() {
  const auto arguments = std::make_shared<ChainArguments>();
  Command command{.name = "chain",
                  .summary = "Analyse a Markov chain, given or estimated from sequences",
                  .run = [=](const Context& context) { return run_chain(*arguments, context); },
                  .footer =
                      "A matrix has a header of state names; row names are optional. A chain that "
                      "changes has the columns step (or age),from,to,probability."};
  const auto of_sequences = [](Option& option) -> Option& { return option.needs("--sequences"); };
  command.input("MATRIX", arguments->matrix, "A transition matrix as CSV, or a saved chain");
  command.flag("--rates", arguments->rates, "The matrix holds rates, of a chain in continuous time")
      .needs("MATRIX");
  command
      .flag("--rescale", arguments->rows.rescale,
            "Divide each row by its sum; of rates, put the diagonal right")
      .needs("MATRIX");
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
  command.option("--level", arguments->level, "Confidence level of the intervals");
  of_sequences(command.flag("--consecutive", arguments->columns.consecutive,
                            "Count each row to the next as one step, however far apart"));
  of_sequences(command.option("--id-column", arguments->columns.id, "Subjects")).value("COLUMN");
  of_sequences(command.option("--step-column", arguments->columns.step, "Steps")).value("COLUMN");
  of_sequences(command.option("--state-column", arguments->columns.state, "States"))
      .value("COLUMN");
  command.option("--from", arguments->from, "Give passage times and evolution from this state");
  command.option("--to", arguments->to, "Give the law of the time to these states").needs("--from");
  command.option("--steps", arguments->steps, "Steps of the evolution and the law").needs("--from");
  command.option("--times", arguments->times,
                 "In continuous time, those of P(t), the evolution and the law");
  command.option("--walkers", arguments->walk.walkers, "Also simulate walks").needs("--from");
  command.option("--max-steps", arguments->walk.max_steps, "Cut a walk short here")
      .needs("--walkers");
  command.output("--save", arguments->save, "Save the chain as a model file");
  add_reward_options(command, arguments->rewards);
  command
      .option("--horizon", arguments->horizon,
              "Of the rewards, in steps or in time; by default a lifetime")
      .needs("--rewards");
  command
      .flag("--half-cycle", arguments->half_cycle,
            "Count a step as the mean of its start and its end")
      .needs("--rewards");
  command
      .option("--start", arguments->start,
              "Begin the rewards from a distribution, and not from --from")
      .value("STATE=SHARE,...")
      .needs("--rewards");
  return command;
}

}  // namespace sojourn::cli
