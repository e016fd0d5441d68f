#pragma once
#include <string>
#include <vector>

#include <sojourn/panel/options.hpp>

#include "command.hpp"
#include "effect_options.hpp"

// The options that say which panel model to fit.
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
  command.flag("--trend", fit.time.trend, "Every log rate is linear in time");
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

}  // namespace sojourn::cli
