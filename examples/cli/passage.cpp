#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/group_analysis.hpp>
#include <sojourn/flowgraph/prognosis.hpp>
#include <sojourn/flowgraph/rewards.hpp>
#include <sojourn/io/flowgraph.hpp>
#include <sojourn/io/histories.hpp>
#include <sojourn/plot/passage_report.hpp>

#include "command.hpp"
#include "effect_options.hpp"
#include "fitted_rewards.hpp"
#include "history_options.hpp"
#include "passage_json.hpp"
#include "passage_validation.hpp"
#include "prognosis_options.hpp"

namespace sojourn::cli {
namespace {

struct PassageArguments {
  std::filesystem::path input, save;
  PassageQuestion question;
  AnalysisOptions analysis;
  HistoryArguments reading;
  EffectArguments effects;
  PrognosisArguments prognosis;
  ValidationArguments validation;
  RewardArguments rewards;
  NameList to, patient, families;
  std::string by;
  bool compare_families = false;
  std::vector<std::string> fitting;  ///< The spellings of the options that need histories.
};

std::string passage_title(const PassageQuestion& question) {
  return text("From ", question.from, " to ", plot::any_of(question.to));
}

std::string answer_text(const PassageAnswer& answer, const plot::Table& risks,
                        const std::vector<std::string>& extrapolated = {}) {
  std::string lines = to_text(risks) + '\n' + to_text(plot::summary_table(answer, extrapolated));
  if (answer.question.occupation)
    lines += '\n' + to_text(plot::occupation_table(answer)) + '\n' +
             to_text(plot::state_use_table(answer));
  return lines;
}

Output analysis_output(const PassageAnalysis& analysis) {
  const FlowgraphFit& fit = analysis.fit;
  const PassageQuestion& question = analysis.answer.question;
  const std::string heading =
      text(passage_title(question), ": ", fit.subjects, " subjects, followed up to ",
           plot::number(analysis.follow_up), ".", plot::limits_sentence(analysis),
           plot::lattice_sentence(fit), plot::patient_sentence(fit, question));
  std::string lines =
      plot::printable(heading) + "\n\n" +
      answer_text(analysis.answer, plot::risk_table(analysis), analysis.extrapolated) + '\n' +
      to_text(plot::branch_table(analysis.graph, fit)) + '\n' + to_text(plot::stays_table(fit));
  if (!fit.effects.empty())
    lines += '\n' + plot::effect_caption(fit.effects) + "\n\n" +
             to_text(plot::effect_table(fit.effects));
  return {.text = std::move(lines), .json = analysis_json(analysis), .warnings = analysis.warnings};
}

plot::Report& begin_report(Output& output, const PassageArguments& arguments) {
  return output.report.emplace(passage_title(arguments.question),
                               arguments.input.filename().string());
}

Output passage_of_graph(const ModelFile& file, PassageArguments arguments, const Context& context) {
  const Flowgraph<> graph = read_flowgraph(file);
  context.refuse_given({"--patient", "--entered"}, "on a graph that holds no fit");
  if (!arguments.rewards.wanted())
    context.refuse_given({"--confidence"}, "on a graph that holds no fit");
  PassageQuestion& question = arguments.question;
  question.to = arguments.to.among(graph.states());
  if (question.times.empty()) {
    const auto passage = first_passage(graph, question.from, question.to, {question.elapsed});
    question.times = round_times(reach(passage) > 0 ? quantile(given_arrival(passage), 0.95) : 1.0);
  }
  const PassageAnswer answer{question, summarise_passage(graph, question)};
  Output output{.text = plot::printable(passage_title(question)) + "\n\n" +
                        answer_text(answer, plot::risk_table(answer)),
                .json = answer_json(answer)};
  if (context.report) {
    PassageQuestion grid = on_a_grid(question);
    grid.occupation = true;
    plot::add_model_passage(begin_report(output, arguments), graph, answer,
                            {grid, summarise_passage(graph, grid)});
  }
  if (!arguments.save.empty()) output.files.push_back({arguments.save, model_text(graph)});
  add_predictions(output, prognostic_model(graph), question,
                  arguments.analysis.bootstrap.confidence, arguments.prognosis, context);
  add_validation(output, validation_sources(graph, question, arguments.reading), question.times,
                 arguments.analysis.bootstrap.confidence, arguments.validation, context);
  const auto hazards = read_competing_hazards(file);
  add_rewards(output,
              hazards ? reward_model(*hazards, question.from, {question.elapsed})
                      : reward_model(graph, question.from, {question.elapsed}),
              question.horizon, arguments.analysis.bootstrap.confidence, arguments.rewards,
              context);
  return output;
}

Output passage_of_fit(FlowgraphFit fit, PassageArguments arguments, const Context& context) {
  if (!fit.hazards)
    context.refuse_given({"--confidence"},
                         "on saved Erlang mixtures, whose limits need the histories");
  const std::vector<Regressor> regressors =
      fit.hazards ? fit.hazards->regressors : std::vector<Regressor>();
  arguments.question.to = arguments.to.among(fit.graph.states());
  arguments.question.patient =
      parse_patient(arguments.patient, covariates_of(regressors), [&](const std::string& name) {
        return std::ranges::find(regressors, name, &Regressor::covariate)->levels;
      });
  const PassageAnalysis analysis =
      analyse_passage(std::move(fit), arguments.question, arguments.analysis);
  Output output = analysis_output(analysis);
  if (context.report) plot::add_analysis(begin_report(output, arguments), analysis);
  const PassageQuestion& asked = analysis.answer.question;
  add_predictions(output, prognostic_model(analysis.fit), asked, analysis.confidence,
                  arguments.prognosis, context);
  add_fitted_rewards(output, prognostic_model(analysis.fit), {}, arguments.question,
                     analysis.confidence, arguments.prognosis, arguments.rewards, context);
  add_validation(
      output,
      validation_sources(analysis.fit, asked, arguments.reading, analysis.fit.options.weights),
      asked.times, analysis.confidence, arguments.validation, context);
  if (!arguments.save.empty()) output.files.push_back({arguments.save, model_text(analysis.fit)});
  return output;
}

/// From words such as "weibull" and "ill:dead=gompertz".
void parse_families(const NameList& words, const Labels& states, FlowgraphOptions& fit) {
  for (const std::string& word : words.plain()) {
    const std::size_t equals = word.rfind('=');
    const FamilyChoice family = lower_case(word.substr(equals + 1));
    const bool is_new =
        equals == std::string::npos
            ? std::exchange(fit.family, family).name.empty()
            : fit.families
                  .emplace(parse_move(word.substr(0, equals), states, "--family"), family.name)
                  .second;
    require(is_new, "--family: ", in_quotes(word), " contradicts an earlier choice");
  }
}

void add_groups(Output& output, const Histories& histories, const PassageAnalysis& analysis,
                const PassageArguments& arguments, const std::string& reference) {
  const GroupComparison groups = compare_groups(histories, arguments.by, analysis.answer.question,
                                                arguments.analysis, reference);
  output.text += '\n' + plot::printable(plot::log_rank_sentence(groups)) +
                 plot::gray_sentence(groups) + " Risk by group (* beyond its follow-up):\n\n" +
                 to_text(plot::group_table(groups));
  output.json.update(groups_json(groups));
  if (const auto& contrasts = groups.contrasts) {
    output.text += '\n' + plot::printable(plot::group_contrast_sentence(groups)) + "\n\n" +
                   to_text(plot::standardised_risk_table(*contrasts)) + '\n' +
                   to_text(plot::standardised_mean_table(*contrasts));
    const std::string prefix = arguments.prognosis.contrast.empty() ? "" : "group_";
    output.json[prefix + "standardised"] = standardised_json(*contrasts);
    output.json[prefix + "contrasts"] = level_contrasts_json(*contrasts);
  }
  output.warnings.append_range(groups.warnings);
  if (output.report) plot::add_groups(*output.report, groups, analysis.curve->question);
}

void add_families(Output& output, const Histories& histories, const FlowgraphOptions& fit) {
  const std::vector<BranchSummary> rows = compare_families(histories, fit.hazard_options());
  const plot::Table table = plot::family_table(rows);
  output.text += '\n' + to_text(table);
  output.json["families"] = families_json(rows);
  if (output.report)
    output.report->heading("Families of hazards")
        .table(table,
               "Each move in each family. A smooth fit has its effective number of parameters.");
}

void add_prognosis(Output& output, const Histories& histories, const PassageAnalysis& analysis,
                   const PassageArguments& arguments, const Context& context) {
  const PassageQuestion& asked = analysis.answer.question;
  const PrognosticModel model = prognostic_model(analysis.fit);
  add_predictions(output, model, asked, analysis.confidence, arguments.prognosis, context);
  std::vector<PatientRow> cohort;
  if (arguments.prognosis.needs_cohort()) {
    cohort =
        cohort_patients(model, histories, asked.from, {asked.elapsed, analysis.fit.options.weights})
            .rows;
    add_contrasts(output, model, cohort, asked, analysis.confidence, arguments.prognosis, context);
  }
  add_fitted_rewards(output, model, std::move(cohort), arguments.question, analysis.confidence,
                     arguments.prognosis, arguments.rewards, context);
}

Output passage_of_cohort(const Histories& histories, PassageArguments arguments,
                         const Context& context) {
  AnalysisOptions& options = arguments.analysis;
  const Labels covariates(options.fit.covariates);
  arguments.question.to = arguments.to.among(histories.states());
  arguments.question.patient =
      parse_patient(arguments.patient, covariates,
                    [&](const std::string& name) { return histories.covariate(name).levels; });
  options.fit.effects = parse_effects(arguments.effects, covariates, histories.states());
  const auto of_groups = options.fit.effects.coding.reference.extract(arguments.by);
  parse_families(arguments.families, histories.states(), options.fit);
  options.fit.seed = options.bootstrap.seed = context.seed;
  options.fit.threads = options.bootstrap.threads = context.threads;
  (options.bootstrap.replicates > 0 ? options.bootstrap.progress : options.fit.progress) =
      context.progress;

  const PassageAnalysis analysis = analyse_passage(histories, arguments.question, options);
  Output output = analysis_output(analysis);
  const std::vector<std::string>& of_reader = histories.source().warnings;
  output.warnings.insert_range(output.warnings.begin(), of_reader);
  if (context.report) {
    plot::Report& report = begin_report(output, arguments);
    for (const std::string& warning : of_reader) report.warning("Note: " + warning + ".");
    plot::add_analysis(report, histories, analysis);
  }
  if (!arguments.save.empty()) output.files.push_back({arguments.save, model_text(analysis.fit)});
  if (arguments.compare_families) add_families(output, histories, options.fit);
  const PassageQuestion& asked = analysis.answer.question;
  add_prognosis(output, histories, analysis, arguments, context);
  add_validation(output, validation_sources(histories, analysis.fit, asked, arguments.reading),
                 asked.times, analysis.confidence, arguments.validation, context);
  if (!arguments.by.empty())
    add_groups(output, histories, analysis, arguments, of_groups ? of_groups.mapped() : "");
  return output;
}

Output run_passage(PassageArguments arguments, const Context& context) {
  check_reward_options(arguments.rewards, context);
  arguments.rewards.unit_of_dates = arguments.reading.options.unit;
  std::string content = read_file(arguments.input);
  const std::string source = arguments.input.string();
  arguments.analysis.curve = context.report;
  if (is_model_text(content)) {
    if (arguments.validation.cohort.empty())
      context.refuse_given(arguments.reading.spellings, "on a model file");
    context.refuse_given(arguments.fitting,
                         "on a model file: the options that fit, resample or group need histories");
    context.refuse_given({"--contrast", "--standardise"},
                         "on a model file, which does not hold the cohort's patients");
    const ModelFile file(content, source, flowgraph_format);
    return holds_a_fit(file)
               ? passage_of_fit(read_flowgraph_fit(file), std::move(arguments), context)
               : passage_of_graph(file, std::move(arguments), context);
  }

  arguments.validation.require_other_than(arguments.input);
  Csv csv(std::move(content), source, arguments.reading.options.csv());
  FlowgraphOptions& fit = arguments.analysis.fit;
  fit.covariates = arguments.effects.covariates.among(csv.names());
  add_contrasted_covariate(fit.covariates, arguments.prognosis, csv);
  std::vector<std::string> kept = fit.covariates;
  for (const std::string& column : {arguments.by, fit.weights, arguments.validation.fold_column()})
    if (!column.empty() && !std::ranges::contains(kept, column)) kept.push_back(column);
  const Histories histories = read_cohort(std::move(csv), arguments.reading, std::move(kept),
                                          arguments.question.from, arguments.to);
  return passage_of_cohort(histories, std::move(arguments), context);
}

void add_fitting_options(Command& command, PassageArguments& arguments) {
  command.heading = "The fit";
  FlowgraphOptions& fit = arguments.analysis.fit;
  const std::size_t first = command.options.size();
  command.choice("--method", fit.method,
                 {{"likelihood", FlowgraphMethod::likelihood}, {"rubio", FlowgraphMethod::rubio}},
                 "How to fit; rubio is biased under censoring");
  command
      .option("--family", arguments.families,
              "Of the hazards, for all moves or for one: 'smooth' (the default), " +
                  law_family_names() + "; or 'erlang-mixture' for all")
      .value("[FROM:TO=]FAMILY,...");
  command.flag("--compare-families", arguments.compare_families,
               "Also give each move's AIC in every family");
  command.option("--shapes", fit.shapes, "Fit Erlang mixtures of these shapes");
  command.choice(
      "--clock", fit.clock, {{"reset", Clock::reset}, {"forward", Clock::forward}},
      "Whether hazards count time from entering the state, or from the start; by default by AIC");
  command.flag("--entry-effect", fit.entry_effect,
               "Insist that hazards depend on when their state was entered");
  command.flag("--semi-markov", fit.semi_markov, "Forbid that").excludes("--entry-effect");
  add_effect_options(command, arguments.effects);
  command.heading = "The fit";
  std::ranges::find(command.options, "--reference", &Option::name)->needed.clear();  // --by has one
  command.option("--weight-column", fit.weights, "Each row's sampling weight").value("COLUMN");
  command.option("--time-step", fit.time_step,
                 "Times are rounded up to multiples of this; 0 if exact; by default detected");
  command.option("--bootstrap", arguments.analysis.bootstrap.replicates,
                 "Take the limits from so many resamples of the subjects");
  command.option("--by", arguments.by, "Also fit each group, and test and contrast them")
      .value("COLUMN");
  arguments.fitting = options_since(command, first);
}

}  // namespace

Command passage_command() {
  const auto arguments = std::make_shared<PassageArguments>();
  PassageQuestion& question = arguments->question;
  Command command{
      .name = "passage",
      .summary = "The time from one state to another, from a cohort's histories or a saved model",
      .run = [=](const Context& context) { return run_passage(*arguments, context); },
      .footer =
          "Histories have a row for each stay: id,from,to,entry,exit, with 'to' empty if it is "
          "censored.\n"
          "Example: sojourn passage bladder.csv --from disease_free --to death --times 1,2,5"};
  command.input("INPUT", arguments->input, "Histories (CSV), or a model file (JSON)").required();
  command.option("--from", question.from, "The present state").value("STATE").required();
  command.option("--to", arguments->to, "The target; with several, the first one reached")
      .value("STATE,...")
      .required();
  command.option("--times", question.times,
                 "Times from now; by default, round ones within follow-up");
  command.option("--elapsed", question.elapsed, "Time already spent in the present state");
  command.option("--entered", question.entered,
                 "When the present state was entered; by default, as in the cohort");
  command
      .option("--patient", arguments->patient,
              "Whom to answer for; by default the covariates' means")
      .value("COLUMN=VALUE,...");
  command.option("--horizon", question.horizon,
                 "Of the restricted means, by default the last time; and of the rewards, by "
                 "default a lifetime");
  command.flag("--occupation", question.occupation,
               "Also give each state's occupation, time and visits");
  command.option("--confidence", arguments->analysis.bootstrap.confidence, "Of all limits");
  command.output("--save", arguments->save, "Save the whole model");
  add_fitting_options(command, *arguments);
  add_prognosis_options(command, arguments->prognosis);
  add_validation_options(command, arguments->validation);
  add_reward_options(command, arguments->rewards);
  add_history_options(command, arguments->reading);
  return command;
}

}  // namespace sojourn::cli
