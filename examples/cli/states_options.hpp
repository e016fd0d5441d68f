#pragma once
#include <algorithm>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/egps/certification.hpp>
#include <sojourn/io/biomarker_options.hpp>

#include "command.hpp"

// The options of `sojourn states`.
namespace sojourn::cli {

struct StatesArguments {
  std::filesystem::path input, model, save, predictions;
  BiomarkerOptions columns{.status = ""};
  NameList measures, ignore, geno, enviro;
  std::vector<std::string> exits, grid;
  egps::LearnOptions learn;
  egps::MembershipOptions membership;
  bool analyse = false;
};

/// The two sides of the last '=' in an option's value.
inline std::pair<std::string, std::string> sides_of(const std::string& item, const char* option) {
  const std::size_t sign = item.rfind('=');
  require(sign != std::string::npos && sign > 0 && sign + 1 < item.size(), option, ": ",
          in_quotes(item), " needs something on both sides of '='");
  return {item.substr(0, sign), item.substr(sign + 1)};
}

inline std::vector<egps::GridLines> grid_of(const std::vector<std::string>& items) {
  std::vector<egps::GridLines> grid;
  for (const std::string& item : items) {
    const auto [measure, written] = sides_of(item, "--grid");
    const auto threshold = parse_number(written);
    require(threshold.has_value(), "--grid: ", in_quotes(written), " is not a number");
    const auto known = std::ranges::find(grid, measure, &egps::GridLines::measure);
    (known == grid.end() ? grid.emplace_back(egps::GridLines{.measure = measure}) : *known)
        .thresholds.push_back(*threshold);
  }
  return grid;
}

inline void add_biomarker_options(Command& command, StatesArguments& arguments) {
  BiomarkerOptions& columns = arguments.columns;
  const auto column = [&](const char* spelling, std::string& target, const char* help) -> Option& {
    return command.option(spelling, target, help).value("COLUMN");
  };
  column("--status", columns.status, "1 for type + (disease, or the bad outcome) and 0 for type -");
  command.option("--positive", columns.positive, "The status of type +, if not 1, TRUE or yes")
      .needs("--status");
  command.option("--measures", arguments.measures, "Only these columns are measures")
      .excludes("--ignore")
      .excludes("--model");
  command.option("--ignore", arguments.ignore, "Columns that are not measures");
  command.option("--geno", arguments.geno, "Which measures are geno").excludes("--model");
  command.option("--enviro", arguments.enviro, "Which measures are enviro").excludes("--model");
  column("--time", columns.time, "Follow-up after each sample").needs("--event");
  column("--event", columns.event, "How follow-up ended; 0 is censored").needs("--time");
  command.option("--censored", columns.censored, "The event that means censored").needs("--event");
  command.option("--exits", arguments.exits, "Names of events, as in 1=transplant,2=death")
      .value("CODE=NAME,...")
      .needs("--event");
  column("--subtype", columns.subtype, "A known subtype of each sample");
  column("--subject", columns.subject, "Whose sample it is, if subjects have several");
  column("--visit", columns.visit, "When each sample was taken");
  column("--folds", columns.folds, "Cross-validate over these folds").excludes("--model");
}

inline void add_learner_options(Command& command, StatesArguments& arguments) {
  command.heading = "The learner";
  using egps::Certification;
  using egps::Cuts;
  egps::LearnOptions& learn = arguments.learn;
  const std::size_t first = command.options.size();
  command.choice("--certify", learn.certify,
                 {{"auto", Certification::automatic},
                  {"permutation", Certification::permutation},
                  {"split", Certification::split},
                  {"none", Certification::none}},
                 "How states are tested");
  command.option("--permutations", learn.permutations, "Shuffles of the status");
  command.choice("--cuts", learn.search.cuts,
                 {{"axis", Cuts::axis}, {"fisher", Cuts::fisher}, {"svm", Cuts::svm}},
                 "How the direction of a face is fitted");
  command.choice("--faces", learn.search.faces,
                 {{"readable", egps::Faces::readable}, {"rich", egps::Faces::rich}},
                 "A face has at most four terms, or may weigh every measure");
  command.choice("--logs", learn.search.logarithms, {{"auto", true}, {"none", false}},
                 "Whether a skewed measure may be taken on a log scale");
  command.option("--least-share", learn.search.least_share, "Of the rows, in a d-state");
  command.option("--odds-ratio", learn.search.odds_ratio, "How much purer a d-state must be");
  command.option("--most-states", learn.search.most_states, "Of d-states");
  command.option("--grid", arguments.grid, "Start from thresholds, as in age=50,age=65,nodes=3")
      .value("MEASURE=X,...");
  command.output("--save", arguments.save, "Save the states as a model file");
  for (std::size_t k = first; k < command.options.size(); ++k)
    command.options[k].excludes("--model");
}

}  // namespace sojourn::cli
