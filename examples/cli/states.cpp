#include <algorithm>
#include <array>
#include <cmath>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/egps.hpp>
#include <sojourn/io/biomarkers.hpp>
#include <sojourn/io/states_model.hpp>
#include <sojourn/plot/states_report.hpp>

#include "command.hpp"
#include "states_json.hpp"
#include "states_options.hpp"
#include "states_predictions.hpp"

namespace sojourn::cli {
namespace {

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
    check_learning(learned);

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
    if (wants_analysis() && split)
      analyse(learned.configuration, held_out_states(learned, samples()),
              plot::AnalysedRows::held_out);
    else if (wants_analysis())
      analyse(learned.configuration, *validation, plot::AnalysedRows::out_of_fold);
    if (!arguments_.save.empty())
      output_.files.push_back({arguments_.save, states_text(learned.configuration)});
    if (!arguments_.predictions.empty()) name_far_values(learned.configuration);
    return finish(learned.configuration, table_.folds.empty() ? Vector<>() : validation->risks);
  }

  Output apply(const egps::Configuration& configuration) {
    describe(configuration, omissions(samples()));
    name_far_values(configuration);
    if (output_.report) add_states(*output_.report, configuration, samples());
    const std::vector<Index> states = assign(configuration, samples());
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
    if (has_status) {
      const auto scores = performance(configuration, samples(), arguments_.membership);
      show(scores, "On the rows of this file that have a status", true);
      if (scores.auc < 0.5)
        output_.warnings.emplace_back(
            "the risks run against this status; if the states were learned with --positive, give "
            "it again, since a model file does not keep it");
    }
    if (asked_for_analysis() || (context_.report && has_status))
      analyse(configuration, states, plot::AnalysedRows::given);
    else
      warn_of_idle({"--subject"}, "without an analysis");
    return finish(configuration, {});
  }

 private:
  [[nodiscard]] const egps::Samples& samples() const { return table_.samples; }
  [[nodiscard]] bool wants_analysis() const { return context_.report || asked_for_analysis(); }
  [[nodiscard]] bool asked_for_analysis() const {
    const egps::Outcomes& known = table_.outcomes;
    return arguments_.analyse || !known.follow_up.empty() || !known.subtype.empty() ||
           !known.visit.empty();
  }

  /// For options that these data, or the outputs asked for, leave without effect.
  void warn_of_idle(std::initializer_list<const char*> options, std::string_view where) {
    for (const char* option : options)
      if (context_.given(option))
        output_.warnings.push_back(text(option, " has no effect ", where));
  }

  void check_learning(const egps::LearnedStates& learned) {
    const egps::LearnOptions& options = arguments_.learn;
    if (learned.certification != egps::Certification::permutation)
      warn_of_idle({"--permutations"}, "here, as these rows are certified by a split");
    else if (1 / static_cast<double>(options.permutations + 1) > options.alpha)
      output_.warnings.push_back(text("with ", options.permutations,
                                      " permutations no p can reach ", options.alpha,
                                      ", so no state can be certified"));
    if (learned.configuration.d_states() > options.search.most_states)
      warn_of_idle({"--most-states"}, "on the d-states of --grid");
    if (!wants_analysis() && arguments_.save.empty())
      warn_of_idle({"--geno", "--enviro"}, "without --analyse, --report or --save");
    const auto blank = egps::indices_where(samples().size(), [&](Index row) {
      return samples().status(row) != egps::Status::unknown && !samples().is_usable(row);
    });
    if (!blank.empty())
      output_.warnings.push_back(table_.places(blank) +
                                 ": every measure is missing, so no state is learned from the row");
  }

  void name_far_values(const egps::Configuration& configuration) {
    if (configuration.population().empty()) {
      output_.warnings.emplace_back(
          "the model file is of an earlier version, and does not say what values the states were "
          "learned from; learn them again to have units checked, and missing values allowed for");
      return;
    }
    for (std::string& warning : range_warnings(configuration, table_))
      output_.warnings.push_back(std::move(warning));
    output_.json["far_outside"] =
        states_json::of(far_outside(configuration, samples()), configuration, table_.lines);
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
    if (!configuration.blanks().empty()) {
      if (arguments_.membership.trend)
        output_.text += "\n" + plot::blanks_sentence(configuration) + "\n";
      output_.json["blanks"] = states_json::blanks_of(configuration);
    }
    if (const std::string floors = plot::logarithm_sentence(configuration); !floors.empty())
      output_.text += "\n" + floors + "\n";
    output_.json["logarithms"] = states_json::logarithms_of(configuration);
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
    has_scored_ = true;
    if (output_.report) output_.report->table(plot::performance_table(performance), title + ".");
    if (!printed) return;
    if (std::isnan(performance.auc))
      output_.warnings.emplace_back(
          "there is no AUC, since no fold or file that was scored holds both types");
    print(title, plot::performance_table(performance));
    output_.json["auc"] = performance.auc;
    output_.json["performance"] = states_json::of(performance);
  }

  /// `basis` is each row's state, or a cross-validation.
  void analyse(const egps::Configuration& configuration, const auto& basis,
               plot::AnalysedRows rows) {
    constexpr std::array bases{"out_of_fold", "held_out", "given"};
    const egps::Analysis analysis =
        egps::analyse(configuration, basis, samples(), table_.outcomes,
                      {.seed = context_.seed, .threads = context_.threads});
    for (const std::string& warning : analysis.warnings) output_.warnings.push_back(warning);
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
      print("Transfers seen between visits, and their estimated probabilities",
            plot::transfer_table(*analysis.staging));
  }

  Output finish(const egps::Configuration& configuration, const Vector<>& out_of_fold) {
    if (!samples().has_repeats()) warn_of_idle({"--visit"}, "when no subject has several rows");
    if (!arguments_.predictions.empty())
      output_.files.push_back(
          {arguments_.predictions,
           states_predictions::csv_text(configuration, table_, arguments_.membership, out_of_fold,
                                        output_.warnings)});
    else if (!has_scored_)
      warn_of_idle({"--softness", "--risk"},
                   "when no risk is written or scored; a model file does not keep it");
    output_.report_warnings();
    return std::move(output_);
  }

  const StatesArguments& arguments_;
  const Context& context_;
  Biomarkers table_;
  Output output_;
  bool has_scored_ = false;
};

Output run_states(const StatesArguments& arguments, const Context& context) {
  validate(arguments.membership);
  if (arguments.learn.certify == egps::Certification::split ||
      arguments.learn.certify == egps::Certification::none)
    context.refuse_given({"--permutations"}, "unless states are certified by permutation");
  if (arguments.learn.search.cuts == egps::Cuts::axis)
    context.refuse_given({"--faces"}, "when every face is along an axis");
  BiomarkerOptions columns = arguments.columns;
  for (const std::string& item : arguments.exits)
    require(columns.exits.insert(sides_of(item, "--exits")).second, "--exits: the code of ",
            in_quotes(item), " is named twice");
  std::optional<egps::Configuration> saved;
  if (!arguments.model.empty()) {
    saved = read_states(arguments.model);
    columns.measures = {saved->measures().front().name};  // by which the header is found
  }
  require(saved || !columns.status.empty(),
          "--status is required, unless --model gives saved states");

  const auto read_table = [&] {
    const Csv csv = read_csv(arguments.input, columns.csv());
    columns.measures = arguments.measures.among(csv.names());
    columns.ignore = arguments.ignore.among(csv.names());
    columns.geno = arguments.geno.among(csv.names());
    columns.enviro = arguments.enviro.among(csv.names());
    return saved ? read_biomarkers(csv, saved->measures(), columns) : read_biomarkers(csv, columns);
  };
  StatesRun run(arguments, context, read_table());
  return saved ? run.apply(*saved) : run.learn();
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
  command.heading = "Risks and analyses";
  command.option("--softness", arguments->membership.softness, "Of membership; 0 is hard");
  command.choice("--risk", arguments->membership.trend, {{"blend", true}, {"states", false}},
                 "From the states and the trend, or from the states alone");
  command.flag("--analyse", arguments->analyse, "Print the analyses, even with no further column");
  command.output("--predictions", arguments->predictions, "Write each row's state and risk as CSV");
  return command;
}

}  // namespace sojourn::cli
