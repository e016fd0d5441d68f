#pragma once
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/hazards/options.hpp>

#include "command.hpp"

// The options that say how covariates act, and whom to answer for.
namespace sojourn::cli {

struct EffectArguments {
  NameList covariates, categories, reference, interactions, moves, shared;
  bool proportional = false;
};

inline void add_effect_options(Command& command, EffectArguments& arguments) {
  command.heading = "Covariates";
  command.option("--covariates", arguments.covariates, "They multiply each move's hazard")
      .value("COLUMN,...");
  const std::size_t first = command.options.size();
  command.flag("--proportional", arguments.proportional,
               "Hold every effect linear, and constant in time");
  command.option("--categories", arguments.categories, "Covariates whose numbers name levels")
      .value("COLUMN,...");
  command.option("--reference", arguments.reference, "The level that the others are compared with")
      .value("COLUMN=LEVEL,...");
  command.option("--interactions", arguments.interactions, "Products of two covariates")
      .value("A:B,...");
  command.option("--acts-on", arguments.moves, "The only moves on which a covariate acts")
      .value("COLUMN=FROM:TO,...");
  command.option("--shared", arguments.shared, "One effect for all moves, or for those named")
      .value("COLUMN[=FROM:TO],...");
  for (std::size_t i = first + 1; i < command.options.size(); ++i)
    command.options[i].needs("--covariates");
}

/// The two names in "A:B". Either may hold a colon too.
[[nodiscard]] inline std::pair<std::string, std::string> parse_pair(const std::string& word,
                                                                    const Labels& names,
                                                                    std::string_view option) {
  for (std::size_t colon = 0; (colon = word.find(':', colon)) != std::string::npos; ++colon)
    if (names.find(word.substr(0, colon)) && names.find(word.substr(colon + 1)))
      return {word.substr(0, colon), word.substr(colon + 1)};
  refuse(option, ": ", in_quotes(word), " is not two of ", names.listed(),
         ", with a colon between");
}

[[nodiscard]] inline Move parse_move(const std::string& word, const Labels& states,
                                     std::string_view option) {
  auto [from, to] = parse_pair(word, states, option);
  return {std::move(from), std::move(to)};
}

[[nodiscard]] inline EffectOptions parse_effects(const EffectArguments& arguments,
                                                 const Labels& covariates, const Labels& states) {
  EffectOptions effects{.proportional = arguments.proportional,
                        .coding = {.categories = arguments.categories.among(covariates)}};
  for (const auto& [name, level] : arguments.reference.assignments(covariates))
    require(effects.coding.reference.emplace(name, level).second, "--reference: ", in_quotes(name),
            " is given twice");
  for (const std::string& word : arguments.interactions.plain())
    effects.coding.interactions.push_back(parse_pair(word, covariates, "--interactions"));
  for (const auto& [name, moves] : arguments.moves.assignments(covariates))
    for (const std::string_view move : split_list(moves))
      effects.moves[name].push_back(parse_move(unquoted(move), states, "--acts-on"));

  std::string covariate;
  for (std::string word : arguments.shared.among(covariates)) {
    if (covariates.find(word)) {
      effects.shared.try_emplace(word);
      continue;
    }
    if (const std::size_t equals = word.find('='); equals != std::string::npos) {
      covariate = word.substr(0, equals);
      word.erase(0, equals + 1);
    }
    require(!covariate.empty(), "--shared: ", in_quotes(word), " is not one of ",
            covariates.listed());
    effects.shared[covariate].push_back(parse_move(word, states, "--shared"));
  }
  return effects;
}

/// From words such as "age=60". `levels_of(name)` is empty for a covariate that holds numbers.
template <std::invocable<const std::string&> LevelsOf>
[[nodiscard]] Patient parse_patient(const NameList& words, const Labels& covariates,
                                    const LevelsOf& levels_of) {
  const auto fits = [&](const std::string& name, const std::string& value) {
    return covariates.find(name) && (levels_of(name).find(value) || parse_number(value));
  };
  Patient patient;
  for (const auto& [name, value] : words.assignments(covariates, fits)) {
    require(covariates.find(name).has_value(), "--patient: there is no covariate ", in_quotes(name),
            covariates.size() > 0 ? "; the choices are " + covariates.listed() : "");
    require(patient.emplace(name, value).second, "--patient: ", in_quotes(name), " is given twice");
    if (const auto number = parse_number<double>(value); number && !levels_of(name).find(value))
      patient[name] = *number;
  }
  return patient;
}

}  // namespace sojourn::cli
