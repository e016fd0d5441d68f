#include <array>
#include <cmath>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/egps.hpp>
#include <sojourn/io/biomarkers.hpp>
#include <sojourn/io/csv_writer.hpp>
#include <sojourn/io/states_model.hpp>
#include <sojourn/plot/states_report.hpp>

#include "command.hpp"
#include "states_json.hpp"

namespace sojourn::cli {
namespace {

struct StatesArguments {
  std::filesystem::path input, model, save, predictions;
  BiomarkerOptions columns{.status = ""};
  std::vector<std::string> exits, grid;
  egps::LearnOptions learn;
  egps::MembershipOptions membership;
  bool analyse = false;
};

/// The two sides of the last '=' in an option's value.
std::pair<std::string, std::string> sides_of(const std::string& item, const char* option) {
  const std::size_t sign = item.rfind('=');
  require(sign != std::string::npos && sign > 0 && sign + 1 < item.size(), option, ": ",
          in_quotes(item), " needs something on both sides of '='");
  return {item.substr(0, sign), item.substr(sign + 1)};
}

std::vector<egps::GridLines> grid_of(const std::vector<std::string>& items) {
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

/// One run of `states`: a table, its states, and what is to be printed and written of them.
class StatesRun {
 public:
  StatesRun(const StatesArguments& arguments, const Context& context, Biomarkers table)
      : arguments_(arguments), context_(context), table_(std::move(table)) {
    output_.warnings = table_.warnings;
    if (context.report) output_.report.emplace("E-GPS states", arguments.input.filename().string());
  }

  Output learn() {
    egps::LearnOptions options = arguments_.learn;
    options.search.grid = grid_of(arguments_.grid);
    options.search.seed = context_.seed;
    options.threads = context_.threads;
    options.progress = context_.progress;
    const egps::LearnedStates learned = learn_states(samples(), options);
    describe(learned);
    if (learned.certification == egps::Certification::permutation &&
        1 / static_cast<double>(options.permutations + 1) > options.alpha)
      output_.warnings.push_back(text("with ", options.permutations,
                                      " permutations no p can reach ", options.alpha,
                                      ", so no state can be certified"));

    const bool split = learned.certification == egps::Certification::split;
    std::optional<egps::CrossValidation> validation;
    if (!table_.folds.empty() || (wants_analysis() && !split)) {
      const auto folds =
          table_.folds.empty() ? stratified_folds(samples(), 5, context_.seed) : table_.folds;
      validation = cross_validate(samples(), folds, options, arguments_.membership);
      show(validation->mean,
           text("Out of fold, as means over ", validation->folds.size(), " folds"),
           !table_.folds.empty() || asked_for_analysis());
    }
    if (wants_analysis())
      analyse(learned.configuration,
              split ? held_out_states(learned, samples())
                    : out_of_fold_states(learned.configuration, *validation, samples()),
              split ? plot::AnalysedRows::held_out : plot::AnalysedRows::out_of_fold);
    if (!arguments_.save.empty())
      output_.files.push_back({arguments_.save, states_text(learned.configuration)});
    return finish(learned.configuration, table_.folds.empty() ? nullptr : &validation->risks);
  }

  Output apply(const egps::Configuration& configuration) {
    describe(configuration, omissions(samples()));
    if (output_.report) add_states(*output_.report, configuration, samples());
    const std::vector<Index> states = assign(configuration, samples().values());
    plot::Table counts{.header = {"state", "rows of this file"}};
    for (Index s = egps::unassigned; s < configuration.size(); ++s) {
      const std::string name = s < 0 ? "undecided" : configuration.names()[s];
      const Index count = std::ranges::count(states, s);
      if (s >= 0 || count > 0) counts.add({name, count});
      output_.json["assigned"][name] = count;
    }
    output_.text += "\n" + to_text(counts);
    if (output_.report) output_.report->table(counts, "A missing value can leave a row undecided.");

    const bool has_status = !arguments_.columns.status.empty();
    if (has_status)
      show(performance(configuration, samples(), arguments_.membership), "On this file", true);
    if (asked_for_analysis() || (context_.report && has_status))
      analyse(configuration, states, plot::AnalysedRows::given);
    return finish(configuration, nullptr);
  }

 private:
  [[nodiscard]] const egps::Samples& samples() const { return table_.samples; }
  [[nodiscard]] bool wants_analysis() const { return context_.report || asked_for_analysis(); }
  [[nodiscard]] bool asked_for_analysis() const {
    const egps::Outcomes& known = table_.outcomes;
    return arguments_.analyse || !known.follow_up.empty() || !known.subtype.empty() ||
           !known.visit.empty();
  }

  void describe(const egps::Configuration& configuration, const egps::Omissions& omitted) {
    output_.text += to_text(plot::states_table(configuration)) + "\n";
    for (const std::string& line : plot::state_rules(configuration)) output_.text += line + "\n";
    output_.json["states"] = states_json::of(configuration);
    if (!configuration.trend().empty()) {
      if (arguments_.membership.trend)
        output_.text += "\n" + plot::trend_sentence(configuration) + "\n";
      output_.json["trend"] = states_json::trend_of(configuration);
    }
    output_.json["rows"] = states_json::of(omitted, samples().size());
  }

  void describe(const egps::LearnedStates& learned) {
    constexpr std::array methods{"auto", "permutation", "split", "none"};
    constexpr std::array remainders{"noncuttable", "cuttable", "rare"};
    output_.text = plot::rows_sentence(learned.omitted, samples().size()) + "\n\n";
    describe(learned.configuration, learned.omitted);
    output_.text += "\n" + plot::certification_sentence(learned) + "\n";
    output_.json["certification"] = methods[static_cast<std::size_t>(learned.certification)];
    output_.json["remainder"] = remainders[static_cast<std::size_t>(learned.remainder)];
    output_.json["adjoining"] = adjoining(learned.configuration);
    if (output_.report) add_learned_states(*output_.report, learned, samples());
  }

  void print(const std::string& title, const plot::Table& table) {
    output_.text += "\n" + title + ":\n" + to_text(table);
  }

  void show(const egps::Performance& performance, const std::string& title, bool printed) {
    if (output_.report) output_.report->table(plot::performance_table(performance), title + ".");
    if (!printed) return;
    if (std::isnan(performance.auc))
      output_.warnings.emplace_back(
          "there is no AUC, since no fold or file that was scored holds both types");
    print(title, plot::performance_table(performance));
    output_.json["auc"] = performance.auc;
    output_.json["performance"] = states_json::of(performance);
  }

  void analyse(const egps::Configuration& configuration, std::span<const Index> states,
               plot::AnalysedRows rows) {
    constexpr std::array bases{"out_of_fold", "held_out", "given"};
    const egps::Analysis analysis =
        egps::analyse(configuration, states, samples(), table_.outcomes,
                      {.seed = context_.seed, .threads = context_.threads});
    if (output_.report)
      add_analysis(output_.report->heading("Analyses"), configuration, analysis, table_.outcomes,
                   {.rows = rows, .time_label = arguments_.columns.time});
    if (!asked_for_analysis()) return;
    output_.json["analysis"] = states_json::of(analysis, configuration, table_.outcomes);
    output_.json["analysis"]["rows"] = bases[static_cast<std::size_t>(rows)];
    output_.text += "\n" + plot::basis_sentence(rows) + "\n";
    print("Prognosis", plot::prognosis_table(configuration, analysis.prognosis));
    if (analysis.survival)
      print("Survival", plot::survival_table(configuration, *analysis.survival));
    if (!analysis.subtypes.empty())
      print("Subtypes",
            plot::subtype_table(configuration, analysis.subtypes, table_.outcomes.subtypes));
    if (analysis.staging)
      print("Transfers between visits", plot::transfer_table(*analysis.staging));
  }

  Output finish(const egps::Configuration& configuration, const Vector<>* out_of_fold) {
    if (arguments_.predictions.empty()) return std::move(output_);
    const Labels names = configuration.names();
    std::vector<std::string> header{"row", "state", "risk"};
    for (const std::string& name : names) header.push_back("p_" + name);
    if (out_of_fold != nullptr) header.emplace_back("out_of_fold_risk");
    header.emplace_back("line");
    const std::vector<Index>& lines = table_.lines;
    if (lines.back() - lines.front() >= std::ssize(lines))
      output_.warnings.emplace_back(
          "'row' in the predictions skips empty rows; 'line' is the place in the input");
    const Matrix<> weights = membership(configuration, samples().values(), arguments_.membership);
    const Vector<> risks = risk(configuration, samples().values(), arguments_.membership);
    CsvWriter csv(header);
    for (Index i = 0; const Index state : assign(configuration, samples().values())) {
      std::vector<CsvField> row{i + 1, state == egps::unassigned ? "" : names[state], risks[i]};
      for (const double weight : weights.row(i)) row.emplace_back(weight);
      if (out_of_fold != nullptr) row.emplace_back((*out_of_fold)[i]);
      row.emplace_back(lines[to_size(i++)]);
      csv.add(row);
    }
    output_.files.push_back({arguments_.predictions, csv.text()});
    return std::move(output_);
  }

  const StatesArguments& arguments_;
  const Context& context_;
  Biomarkers table_;
  Output output_;
};

Output run_states(const StatesArguments& arguments, const Context& context) {
  BiomarkerOptions columns = arguments.columns;
  for (const std::string& item : arguments.exits) columns.exits.insert(sides_of(item, "--exits"));
  if (arguments.model.empty()) {
    require(!columns.status.empty(), "--status is required, unless --model gives saved states");
    return StatesRun(arguments, context, read_biomarkers(arguments.input, columns)).learn();
  }
  const egps::Configuration saved = read_states(arguments.model);
  columns.measures = {saved.measures().front().name};  // by which the header is found
  Biomarkers table =
      read_biomarkers(read_csv(arguments.input, columns.csv()), saved.measures(), columns);
  return StatesRun(arguments, context, std::move(table)).apply(saved);
}

void add_biomarker_options(Command& command, StatesArguments& arguments) {
  BiomarkerOptions& columns = arguments.columns;
  const auto column = [&](const char* spelling, std::string& target, const char* help) -> Option& {
    return command.option(spelling, target, help).value("COLUMN");
  };
  column("--status", columns.status, "1 for type + (disease, or the bad outcome) and 0 for type -");
  command.option("--positive", columns.positive, "The status of type +, if not 1, TRUE or yes")
      .needs("--status");
  command.option("--measures", columns.measures, "Only these columns are measures")
      .excludes("--ignore")
      .excludes("--model");
  command.option("--ignore", columns.ignore, "Columns that are not measures");
  command.option("--geno", columns.geno, "Which measures are geno").excludes("--model");
  command.option("--enviro", columns.enviro, "Which measures are enviro").excludes("--model");
  column("--time", columns.time, "Follow-up after each sample").needs("--event");
  column("--event", columns.event, "How follow-up ended; 0 is censored").needs("--time");
  command.option("--censored", columns.censored, "The event that means censored").needs("--event");
  command.option("--exits", arguments.exits, "Names of events, as in 1=transplant,2=death")
      .value("CODE=NAME,...")
      .needs("--event");
  column("--subtype", columns.subtype, "A known subtype of each sample");
  column("--subject", columns.subject, "Whose sample it is, if subjects have several");
  column("--visit", columns.visit, "When each sample was taken").needs("--subject");
  column("--folds", columns.folds, "Cross-validate over these folds").excludes("--model");
}

void add_learner_options(Command& command, StatesArguments& arguments) {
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
                 "The richest kind of face");
  command.option("--least-share", learn.search.least_share, "Of the rows, in a d-state");
  command.option("--odds-ratio", learn.search.odds_ratio, "How much purer a d-state must be");
  command.option("--most-states", learn.search.most_states, "Of d-states");
  command.option("--grid", arguments.grid, "Start from thresholds, as in age=50,age=65,nodes=3")
      .value("MEASURE=X,...");
  command.output("--save", arguments.save, "Save the states as a model file");
  for (std::size_t k = first; k < command.options.size(); ++k)
    command.options[k].excludes("--model");
}

}  // namespace

Command states_command() {
  const auto arguments = std::make_shared<StatesArguments>();
  Command command{
      .name = "states",
      .summary = "Learn, certify and analyse E-GPS biomarker states",
      .run = [=](const Context& context) { return run_states(*arguments, context); },
      .footer =
          "Every column without another use is a measure; text is taken as categories.\n"
          "Example: sojourn states gbsg.csv --status status --ignore id --time time "
          "--event event --subtype subtype --folds fold"};
  command.input("DATA", arguments->input, "A CSV file with one row for each sample").required();
  command.input("--model", arguments->model, "Apply saved states, and learn none");
  add_biomarker_options(command, *arguments);
  add_learner_options(command, *arguments);
  command.option("--softness", arguments->membership.softness, "Of membership; 0 is hard");
  command.choice("--risk", arguments->membership.trend, {{"blend", true}, {"states", false}},
                 "From the states and the trend, or from the states alone");
  command.flag("--analyse", arguments->analyse, "Print the analyses, even with no further column");
  command.output("--predictions", arguments->predictions, "Write each row's state and risk as CSV");
  return command;
}

}  // namespace sojourn::cli
