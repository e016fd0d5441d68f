#pragma once
#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/io/life_table.hpp>
#include <sojourn/io/rewards.hpp>
#include <sojourn/plot/reward_report.hpp>
#include <sojourn/prognosis/rewards.hpp>

#include "command.hpp"
#include "effect_options.hpp"
#include "reward_json.hpp"

// The options for rewards, which `passage`, `panel`, `chain` and `network` share.
namespace sojourn::cli {

struct RewardArguments {
  std::filesystem::path rewards, changes, life_table, draws_file;
  NameList discount, ratios, dead, strategies, costs;
  std::string time_unit, age, sex, effect;
  double life_table_from = 0.0;
  std::optional<Index> draws;
  std::vector<double> thresholds;
  TimeUnit unit_of_dates =
      TimeUnit::unstated;  ///< If times were read from dates, their unit is known.

  [[nodiscard]] bool wanted() const { return !rewards.empty(); }

  /// The model's unit of time in years, or `undefined`.
  [[nodiscard]] double years() const {
    const auto words = time_units();
    const auto word = std::ranges::find_if(words, [&](const auto& own) {
      return own.first == lower_case(time_unit) || own.first == lower_case(time_unit) + "s";
    });
    require(time_unit.empty() || unit_of_dates == TimeUnit::unstated ||
                (word != words.end() && word->second == unit_of_dates),
            "--time-unit contradicts --unit");
    if (time_unit.empty() || word != words.end())
      return seconds_in(time_unit.empty() ? unit_of_dates : word->second) /
             seconds_in(TimeUnit::years);
    const double number = parse_number(time_unit).value_or(0);
    require(number > 0 && number <= 10, "--time-unit: ", in_quotes(time_unit),
            " is not hours, days, weeks, months, years, or the length of a unit in years, such as "
            "0.25");
    return number;
  }
};

/// The subcommand has its own --horizon.
inline void add_reward_options(Command& command, RewardArguments& arguments) {
  command.heading = "Rewards";
  command.input("--rewards", arguments.rewards,
                "Value the time in states and the moves: from,to and a column for each reward");
  const std::size_t first = command.options.size();
  command
      .option("--discount", arguments.discount,
              "The rate, such as 0.03, for all rewards or for one")
      .value("[REWARD=]RATE,...");
  command.input(
      "--changes", arguments.changes,
      "Hazard ratios or other numbers for some moves, which may be uncertain or by strategy");
  command
      .option("--hazard-ratio", arguments.ratios,
              "An outside hazard ratio on a move, in the rewards")
      .value("FROM:TO=RATIO[@UNTIL],...");
  command.input("--life-table", arguments.life_table,
                "Background mortality in the rewards: age, sex, and hazard or qx");
  command
      .option("--dead", arguments.dead,
              "The states of death; the life table's deaths go to the first")
      .value("STATE,...");
  command.option("--strategies", arguments.strategies,
                 "The strategies to compare, with the reference first");
  command
      .option("--cost", arguments.costs,
              "The rewards that add up to the cost; by default those so named")
      .value("REWARD,...");
  command.option("--effect", arguments.effect, "The reward that the cost is set against")
      .value("REWARD");
  command.option("--thresholds", arguments.thresholds, "What a unit of effect may be worth");
  command.option("--draws", arguments.draws,
                 "Of the sensitivity analysis; by default 1000, if there is cause");
  command.output("--draws-file", arguments.draws_file, "Write the draws as CSV");
  for (std::size_t i = first; i < command.options.size(); ++i)
    command.options[i].needs("--rewards");
  command
      .option("--time-unit", arguments.time_unit,
              "The model's unit; the discount and the rewards for time are then per year")
      .value("days|weeks|months|years|X");
  command
      .option("--age", arguments.age,
              "For the life table: the present age in years, or its covariate")
      .value("X|COLUMN");
  command.option("--sex", arguments.sex, "For the life table: one of its sexes, or the covariate")
      .value("SEX|COLUMN")
      .needs("--life-table");
  command
      .option("--life-table-from", arguments.life_table_from,
              "Add the life table only from this time on")
      .needs("--life-table");
}

/// From words such as "0.03", "3%" and "qaly=0.015".
inline void parse_discounts(const NameList& words, const Labels& rewards, RewardOptions& options) {
  bool has_usual = false;
  for (const std::string& word : words.plain()) {
    const std::size_t equals = word.rfind('=');
    const std::string name = equals == std::string::npos ? "" : unquoted(word.substr(0, equals));
    const std::string_view written = trimmed(std::string_view(word).substr(equals + 1));
    const bool is_percent = written.ends_with('%');
    const auto number = parse_number(written.substr(0, written.size() - (is_percent ? 1 : 0)));
    if (!number) refuse("--discount: ", in_quotes(word), " is not a rate");
    const double rate = *number / (is_percent ? 100 : 1);
    const bool is_new = name.empty() ? !std::exchange(has_usual, true)
                                     : options.discounts.emplace(name, rate).second;
    require(is_new, "--discount: ", in_quotes(word),
            " contradicts an earlier rate; a decimal mark is a point");
    if (name.empty()) options.discount = rate;
  }
  if (has_usual || options.discounts.empty()) return;
  for (const std::string& name : rewards)
    require(options.discounts.contains(name), "--discount: '", name,
            "' has no rate; give it one, or give one for all others");
}

/// From words such as "ill:dead=0.7@5".
inline void parse_hazard_ratios(const NameList& words, const Labels& states,
                                std::vector<ModelChange>& changes) {
  for (const std::string& word : words.plain()) {
    const std::size_t equals = word.rfind(
        '=', word.ends_with(')') || word.find(")@") < word.size() ? word.rfind('(') : word.size());
    require(equals != std::string::npos, "--hazard-ratio: ", in_quotes(word),
            " is not FROM:TO=RATIO or FROM:TO=RATIO@UNTIL");
    auto [from, to] = parse_pair(word.substr(0, equals), states, "--hazard-ratio");
    const std::size_t at = std::min(word.find('@', equals), word.size());
    ModelChange change{.from = std::move(from), .to = std::move(to), .place = "--hazard-ratio"};
    try {
      change.value = parse_uncertain(word.substr(equals + 1, at - equals - 1));
      if (at < word.size()) parse_value(word.substr(at + 1), change.until);
    } catch (const InputError& error) {
      refuse("--hazard-ratio: ", error.what());
    }
    changes.push_back(std::move(change));
  }
}

[[nodiscard]] inline Mortality read_mortality(const RewardArguments& arguments) {
  require(!arguments.age.empty(), "--life-table needs --age");
  Mortality mortality{.table = read_life_table(arguments.life_table),
                      .age = parse_number(arguments.age).value_or(undefined),
                      .begins = arguments.life_table_from};
  if (std::isnan(mortality.age)) mortality.age_covariate = arguments.age;
  mortality.sex = arguments.sex;
  return mortality;
}

[[nodiscard]] inline RewardOptions reward_options(const RewardArguments& arguments,
                                                  const RewardModel& model,
                                                  const std::vector<Reward>& rewards,
                                                  const Context& context) {
  RewardOptions options{.time_unit = arguments.years(),
                        .dead = arguments.dead.among(model.states),
                        .draws = arguments.draws,
                        .seed = context.seed,
                        .threads = context.threads,
                        .progress = context.progress};
  Labels names, strategies;
  for (const Reward& reward : rewards) {
    names.add(reward.name);
    strategies.add(reward.strategy);
  }
  parse_discounts(arguments.discount, names, options);
  if (!arguments.changes.empty()) options.changes = read_changes(arguments.changes);
  parse_hazard_ratios(arguments.ratios, model.states, options.changes);
  options.strategies = arguments.strategies.among(strategies);
  if (arguments.life_table.empty()) return options;
  Mortality& mortality = options.mortality.emplace(read_mortality(arguments));
  if (model.covariates.find(mortality.sex)) std::swap(mortality.sex, mortality.sex_covariate);
  return options;
}

inline void add_comparison(Output& output, const Valuation& valuation,
                           const RewardArguments& arguments, const Context& context) {
  output.text += "\nDifferences from " + plot::printable(valuation.strategies[0].name) + ":\n" +
                 to_text(plot::reward_difference_table(valuation));
  const CostEffectivenessOptions options{arguments.costs.among(valuation.names), arguments.effect,
                                         arguments.thresholds};
  const bool is_asked =
      context.given("--cost") || context.given("--effect") || context.given("--thresholds");
  if (!is_asked && !choose_cost_and_effect(valuation)) {
    output.text += "\nFor cost-effectiveness, name the rewards with --cost and --effect.\n";
    return;
  }
  const CostEffectiveness comparison = cost_effectiveness(valuation, options);
  output.text += '\n' + plot::printable(plot::cost_effectiveness_sentence(comparison)) + "\n\n" +
                 to_text(plot::cost_effectiveness_table(comparison)) + '\n' +
                 plot::printable(plot::acceptability_sentence(comparison)) + ":\n" +
                 to_text(plot::acceptability_table(comparison));
  output.json["cost_effectiveness"] = cost_effectiveness_json(comparison);
  if (output.report) plot::add_cost_effectiveness(*output.report, comparison);
}

/// Call it before any long work.
inline void check_reward_options(const RewardArguments& arguments, const Context& context) {
  if (!arguments.wanted()) context.refuse_given({"--time-unit"}, "without --rewards");
  if (arguments.life_table.empty()) context.refuse_given({"--age"}, "without --life-table");
}

/// Values one model, or each of several `strategies` if there are any. A `horizon` that is
/// undefined is a lifetime, and `whom` is a sentence on whose the rewards are.
inline void add_rewards(Output& output, const RewardModel& model, double horizon, double confidence,
                        const RewardArguments& arguments, const Context& context,
                        const std::vector<Strategy>& strategies = {},
                        const std::string& whom = {}) {
  if (!arguments.wanted()) return;
  const std::vector<Reward> rewards = read_rewards(arguments.rewards);
  RewardOptions options = reward_options(arguments, model, rewards, context);
  options.horizon = std::isnan(horizon) ? infinity : horizon;
  options.confidence = confidence;
  if (!arguments.draws_file.empty() && !options.draws) options.draws = RewardOptions::usual_draws;
  require(arguments.draws_file.empty() || options.draws != 0,
          "--draws-file has no effect with no draws");
  const Valuation valuation = strategies.empty() ? value_rewards(model, rewards, options)
                                                 : value_rewards(strategies, rewards, options);

  output.text += '\n' + plot::printable(plot::valuation_sentence(valuation)) +
                 (whom.empty() ? "" : " ") + whom + "\n\n" + to_text(plot::reward_table(valuation));
  output.json.update(valuation_json(valuation));
  output.warnings.append_range(valuation.warnings);
  if (output.report) plot::add_valuation(*output.report, valuation);
  if (output.report && !whom.empty()) output.report->note(whom);
  if (!arguments.draws_file.empty())
    output.files.push_back({arguments.draws_file, draws_csv(valuation)});
  if (valuation.strategies.size() > 1)
    add_comparison(output, valuation, arguments, context);
  else
    context.refuse_given({"--cost", "--effect", "--thresholds"}, "with one strategy");
}

}  // namespace sojourn::cli
