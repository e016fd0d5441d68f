#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/group_analysis.hpp>
#include <sojourn/io/flowgraph.hpp>
#include <sojourn/io/histories.hpp>
#include <sojourn/plot/passage_report.hpp>

#include "command.hpp"
#include "history_options.hpp"
#include "passage_json.hpp"

namespace sojourn::cli {
namespace {

struct PassageArguments {
  std::filesystem::path input, save;
  PassageQuestion question;
  AnalysisOptions analysis;
  HistoryArguments reading;
  std::string by;
  NameList to, covariates, patient;
};

std::string passage_title(const PassageQuestion& question) {
  return text("From ", question.from, " to ", plot::any_of(question.to));
}

std::string answer_text(const PassageAnswer& answer, const PassageAnalysis* analysis = nullptr) {
  std::string lines = to_text(analysis != nullptr ? plot::risk_table(answer, &analysis->empirical)
                                                  : plot::risk_table(answer));
  lines += '\n' + to_text(analysis != nullptr ? plot::summary_table(answer, analysis->extrapolated)
                                              : plot::summary_table(answer));
  if (answer.question.occupation)
    lines += '\n' + to_text(plot::occupation_table(answer)) + '\n' +
             to_text(plot::state_use_table(answer));
  return lines;
}

std::string analysis_text(const PassageAnalysis& analysis) {
  const FlowgraphFit& fit = analysis.fit;
  const std::string heading =
      text(passage_title(analysis.answer.question), ": ", fit.subjects,
           " subjects, followed up to ", plot::number(analysis.empirical.end()), ". ",
           plot::patient_sentence(fit, analysis.answer.question.patient));
  std::string lines = plot::printable(trimmed(heading)) + "\n\n" +
                      answer_text(analysis.answer, &analysis) + '\n' +
                      to_text(plot::branch_table(analysis.graph, fit.branches)) + '\n' +
                      to_text(plot::stays_table(fit));
  if (!fit.effects.empty()) lines += '\n' + to_text(plot::effect_table(fit.effects));
  return lines;
}

Output passage_of_model(const Flowgraph<>& graph, PassageArguments arguments,
                        const Context& context) {
  context.refuse_given(arguments.reading.spellings, "on a model file");
  arguments.question.to = arguments.to.among(graph.states());
  const AnalysisOptions& options = arguments.analysis;
  require(options.bootstrap.replicates == 0 && arguments.by.empty() &&
              arguments.covariates.empty() && !options.fit.entry_effect &&
              options.fit.method == FlowgraphMethod::likelihood &&
              options.fit.family == Family::erlang_mixture && options.fit.shapes.empty(),
          "this is a model file, and the options that fit, resample or group need histories");
  PassageQuestion& question = arguments.question;
  if (question.times.empty()) {
    const auto passage = first_passage(graph, question.from, question.to, {question.elapsed});
    question.times = round_times(reach(passage) > 0 ? quantile(given_arrival(passage), 0.95) : 1.0);
  }
  const PassageAnswer answer{question, summarise_passage(graph, question)};
  Output output{.text = plot::printable(passage_title(question)) + "\n\n" + answer_text(answer),
                .json = answer_json(answer)};
  if (context.report) {
    PassageQuestion grid = on_a_grid(question);
    grid.occupation = true;
    plot::add_model_passage(
        output.report.emplace(passage_title(question), arguments.input.filename().string()), graph,
        answer, {grid, summarise_passage(graph, grid)});
  }
  if (!arguments.save.empty()) output.files.push_back({arguments.save, model_text(graph)});
  return output;
}

/// From words such as "age=60". The cohort says which covariates are numbers.
Patient parse_patient(const NameList& words, const Histories& histories) {
  std::vector<std::string> names;
  for (const Covariate& covariate : histories.covariates()) names.push_back(covariate.name);
  const auto fits = [&](const std::string& name, const std::string& value) {
    return histories.covariate(name).levels.find(value) || parse_number(value);
  };
  Patient patient;
  for (const auto& [name, value] : words.assignments(names, fits)) {
    const Covariate& covariate = histories.covariate(name);
    const auto number = parse_number<double>(value);
    require(!patient.contains(covariate.name), "--patient: ", in_quotes(covariate.name),
            " is given twice");
    patient[covariate.name] = value;
    if (number && covariate.levels.size() == 0) patient[covariate.name] = *number;
  }
  return patient;
}

Output passage_of_cohort(const Histories& histories, PassageArguments arguments,
                         const Context& context) {
  arguments.question.to = arguments.to.among(histories.states());
  arguments.question.patient = parse_patient(arguments.patient, histories);
  AnalysisOptions& options = arguments.analysis;
  options.curve = context.report;
  options.fit.seed = options.bootstrap.seed = context.seed;
  options.fit.threads = options.bootstrap.threads = context.threads;
  (options.bootstrap.replicates > 0 ? options.bootstrap.progress : options.fit.progress) =
      context.progress;

  const PassageAnalysis analysis = analyse_passage(histories, arguments.question, options);
  const PassageQuestion& question = analysis.answer.question;
  Output output{.text = analysis_text(analysis),
                .json = analysis_json(analysis),
                .warnings = histories.source().warnings};
  output.warnings.insert(output.warnings.end(), analysis.warnings.begin(), analysis.warnings.end());
  if (context.report)
    plot::add_analysis(
        output.report.emplace(passage_title(question), arguments.input.filename().string()),
        histories, analysis);
  if (!arguments.save.empty()) output.files.push_back({arguments.save, model_text(analysis.graph)});
  if (arguments.by.empty()) return output;

  const GroupComparison groups = compare_groups(histories, arguments.by, question, options);
  output.text += '\n' + plot::printable(plot::log_rank_sentence(groups)) +
                 " Risk by group (* beyond its follow-up):\n\n" +
                 to_text(plot::group_table(groups));
  output.json.update(groups_json(groups));
  output.warnings.insert(output.warnings.end(), groups.warnings.begin(), groups.warnings.end());
  if (output.report) plot::add_groups(*output.report, groups, analysis.curve->question);
  return output;
}

Output run_passage(PassageArguments arguments, const Context& context) {
  std::string content = read_file(arguments.input);
  const std::string source = arguments.input.string();
  if (is_model_text(content))
    return passage_of_model(read_flowgraph(ModelFile(content, source, flowgraph_format)),
                            std::move(arguments), context);

  Csv csv(std::move(content), source, arguments.reading.options.csv());
  arguments.analysis.fit.covariates = arguments.covariates.among(csv.names());
  std::vector<std::string> kept = arguments.analysis.fit.covariates;
  if (!arguments.by.empty() && std::count(kept.begin(), kept.end(), arguments.by) == 0)
    kept.push_back(arguments.by);
  const Histories histories = read_cohort(std::move(csv), arguments.reading, std::move(kept));
  return passage_of_cohort(histories, std::move(arguments), context);
}

}  // namespace

Command passage_command() {
  const auto arguments = std::make_shared<PassageArguments>();
  PassageQuestion& question = arguments->question;
  FlowgraphOptions& fit = arguments->analysis.fit;
  Command command{
      .name = "passage",
      .summary = "The time from one state to another, from a cohort's histories or a flowgraph",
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
  command.option("--horizon", question.horizon,
                 "Of the restricted means; by default the last time");
  command.flag("--occupation", question.occupation,
               "Also give each state's occupation, time and visits");
  command.choice("--method", fit.method,
                 {{"likelihood", FlowgraphMethod::likelihood}, {"rubio", FlowgraphMethod::rubio}},
                 "How to fit; rubio is biased under censoring");
  command.choice("--family", fit.family,
                 {{"erlang-mixture", Family::erlang_mixture},
                  {"gamma", Family::gamma},
                  {"weibull", Family::weibull},
                  {"lognormal", Family::lognormal}},
                 "The branches' laws");
  command.option("--shapes", fit.shapes, "Erlang shapes; by default 1,3,5 or what the data prefer");
  command.option("--bootstrap", arguments->analysis.bootstrap.replicates,
                 "Resamples of the subjects, for limits");
  command.option("--confidence", arguments->analysis.bootstrap.confidence, "Of those limits")
      .needs("--bootstrap");
  command
      .option("--by", arguments->by, "Also fit each group, and compare them by the log-rank test")
      .value("COLUMN");
  command
      .option("--covariates", arguments->covariates,
              "They act on each branch's odds and time scale")
      .value("COLUMN,...");
  command
      .option("--patient", arguments->patient,
              "Whom to answer for; by default the covariates' means")
      .value("COLUMN=VALUE,...")
      .needs("--covariates");
  command.flag("--entry-effect", fit.entry_effect, "Let a stay depend on when it began");
  command
      .option("--entered", question.entered,
              "When the present state was entered; by default the median")
      .needs("--entry-effect");
  command.output("--save", arguments->save, "Save the flowgraph as a model file")
      .excludes("--entry-effect");
  add_history_options(command, arguments->reading);
  return command;
}

}  // namespace sojourn::cli
