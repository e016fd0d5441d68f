#pragma once
#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include <sojourn/flowgraph/passage_question.hpp>
#include <sojourn/panel/options.hpp>

#include "command.hpp"
#include "effect_options.hpp"
#include "fitted_rewards.hpp"
#include "panel_checks.hpp"
#include "prognosis_options.hpp"
#include "validation_options.hpp"
#include "visit_options.hpp"

// The options of `sojourn panel`: which model to fit, and what to ask of it.
namespace sojourn::cli {

struct PanelFitArguments {
  PanelOptions options;
  EffectArguments effects;
  NameList moves, misread, two_phase, first_shares;
  bool first_misread = false;
};

inline void add_panel_fit_options(Command& command, PanelFitArguments& arguments) {
  command.heading = "The fit";
  PanelOptions& fit = arguments.options;
  command.option("--moves", arguments.moves, "The direct moves; by default they are proposed")
      .value("FROM:TO,...");
  command.option("--misread", arguments.misread, "A true state, and one that it may be recorded as")
      .value("TRUE:SEEN,...");
  command.choice("--stays", fit.stays,
                 {{"smooth", StayLaw::smooth}, {"exponential", StayLaw::exponential}},
                 "Whether the chance of leaving a state may depend on the time in it");
  command.flag("--unpenalised", fit.unpenalised,
               "Use no prior on rates and effects; with --moves, only --exact states are dated");
  command.option("--two-phase", arguments.two_phase, "States with two phases, as msm fits them")
      .value("STATE,...");
  command.choice("--first-seen", fit.first_seen,
                 {{"entry", FirstSeen::on_entry},
                  {"long-after", FirstSeen::long_after},
                  {"since-zero", FirstSeen::since_zero}},
                 "A first visit is on entering its state, at any moment of the stay, or late in a "
                 "stay that began at time 0");
  command
      .choice("--late-entry", fit.first_seen,
              {{"truncated", FirstSeen::since_zero}, {"start", FirstSeen::on_entry}},
              "The same as --first-seen since-zero, or entry")
      .excludes("--first-seen")
      .initial.clear();
  command.flag("--first-misread", arguments.first_misread, "A first record may be misread too")
      .needs("--misread");
  command
      .option("--first-shares", arguments.first_shares,
              "The true states at first visits that leave a doubt; by default estimated")
      .value("STATE=SHARE,...");
  add_effect_options(command, arguments.effects);
  command.heading = "The fit";
  command.option("--cuts", fit.time.cuts, "Times at which every rate may change");
  command.flag("--trend", fit.time.trend,
               "Every log rate is linear in time; by default only if the visits plainly show it");
  command.flag("--no-trend", fit.time.seek_trend, "Forbid that", false).excludes("--trend");
  command
      .option("--age-column", fit.time.age,
              "A covariate that advances with time, between visits too")
      .value("COLUMN");
  command
      .option("--age-per-time", fit.time.age_per_time,
              "How far it advances in a unit of time; by default the rows tell, or 1")
      .needs("--age-column");
  command.option("--weight-column", fit.weights, "Each subject's sampling weight").value("COLUMN");
}

[[nodiscard]] inline std::vector<Move> parse_moves(const NameList& words, const Labels& states,
                                                   std::string_view option) {
  Labels pairs;
  for (const std::string& from : states)
    for (const std::string& to : states) pairs.add(text(from, ":", to));
  std::vector<Move> moves;
  for (const std::string& word : words.among(pairs))
    moves.push_back(parse_move(word, states, option));
  return moves;
}

/// Completes the options, whose covariates are already named, once the states are known.
[[nodiscard]] inline PanelOptions parse_panel_options(const PanelFitArguments& arguments,
                                                      const Labels& states,
                                                      const Context& context) {
  PanelOptions fit = arguments.options;
  fit.moves = parse_moves(arguments.moves, states, "--moves");
  fit.misread = parse_moves(arguments.misread, states, "--misread");
  fit.two_phase = arguments.two_phase.among(states);
  fit.first_is_true = !arguments.first_misread;
  for (const auto& [state, share] : arguments.first_shares.assignments(states)) {
    const auto number = parse_number(share);
    require(number && fit.initial.emplace(state, *number).second,
            "--first-shares: ", in_quotes(state), " needs one number");
  }
  Labels covariates(fit.covariates);
  if (!fit.time.age.empty()) covariates.add(fit.time.age);
  fit.effects = parse_effects(arguments.effects, covariates, states);
  fit.threads = context.threads;
  fit.progress = context.progress;
  return fit;
}

struct PanelArguments {
  std::filesystem::path input, save, save_flowgraph;
  VisitArguments reading;
  PanelFitArguments fit;
  PassageQuestion question;
  NameList to, patient;
  double confidence = 0.95;
  Index bootstrap = 0;
  std::string by;
  bool pairs = false, life_expectancy = false;
  std::vector<double> ages;
  PanelCheckArguments checks;
  PrognosisArguments prognosis;
  ValidationArguments validation;
  RewardArguments rewards;
  std::vector<std::string> fitting;  ///< The options that need visits.
  std::vector<std::string> asking;   ///< Those that need --from.
};

inline void add_panel_question_options(Command& command, PanelArguments& arguments) {
  PassageQuestion& question = arguments.question;
  command.option("--from", question.from, "The present state").value("STATE");
  const std::size_t first = command.options.size();
  command
      .option("--to", arguments.to,
              "The target, or the first reached of several; by default those that cannot be left")
      .value("STATE,...");
  command.option("--times", question.times,
                 "Times from now; by default, round ones within follow-up");
  command.option("--elapsed", question.elapsed, "Time already spent in the present state");
  command.option("--entered", question.entered, "When it was entered, on the clock of the visits");
  command.flag("--occupation", question.occupation,
               "Also give each state's occupation, time and visits");
  command.option("--bootstrap", arguments.bootstrap,
                 "Take the passage's limits from so many resamples of the subjects");
  command.option("--by", arguments.by, "Also fit each group").value("COLUMN");
  add_prognosis_options(command, arguments.prognosis);
  add_validation_options(command, arguments.validation);
  add_reward_options(command, arguments.rewards);
  arguments.asking = options_since(command, first);
}

inline void add_panel_options(Command& command, PanelArguments& arguments) {
  command.input("VISITS", arguments.input, "Visits (CSV), or a model file (JSON)").required();
  add_visit_state_options(command, arguments.reading);
  add_panel_fit_options(command, arguments.fit);
  command.flag("--pairs", arguments.pairs, "Show the table of pairs even with --moves");
  arguments.fitting = options_since(command, 1);
  arguments.fitting.insert(arguments.fitting.end(), {"--bootstrap", "--by"});

  command.heading = "The question";
  command
      .option("--patient", arguments.patient,
              "Whom to answer for; by default the covariates' means")
      .value("COLUMN=VALUE,...");
  command.option("--confidence", arguments.confidence, "Of all limits");
  command.option("--horizon", arguments.question.horizon,
                 "Of restricted means, life expectancy and rewards");
  add_panel_question_options(command, arguments);
  command.heading = "The question";
  command.flag("--life-expectancy", arguments.life_expectancy,
               "Give the mean time left after entering each state, and where it is spent");
  command.option("--ages", arguments.ages, "At which to give it, if rates change with age or time")
      .needs("--life-expectancy");
  add_panel_check_options(command, arguments.checks);
  command.heading = "Saving";
  command.output("--save", arguments.save, "Save the whole model");
  command.output("--save-flowgraph", arguments.save_flowgraph,
                 "Save the patient's flowgraph, which 'sojourn passage' reads");
  add_visit_file_options(command, arguments.reading);
}

}  // namespace sojourn::cli
