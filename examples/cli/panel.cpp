#include <algorithm>
#include <cmath>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/io/flowgraph.hpp>
#include <sojourn/io/panel_model.hpp>
#include <sojourn/panel/validation.hpp>
#include <sojourn/plot/panel_report.hpp>

#include "command.hpp"
#include "fitted_rewards.hpp"
#include "panel_checks.hpp"
#include "panel_json.hpp"
#include "panel_options.hpp"
#include "prognosis_options.hpp"
#include "validation_options.hpp"
#include "visit_options.hpp"

namespace sojourn::cli {
namespace {

/// A fit, and what it was made from unless it was saved.
struct FittedVisits {
  PanelFit fit{};
  std::optional<Visits> visits{};
  PanelOptions options{};
  std::optional<ProposedMoves> proposal{};
};

void add_panel_warnings(Output& output, const std::vector<std::string>& warnings,
                        const std::string& prefix = {}) {
  for (const std::string& warning : warnings) {
    if (std::ranges::contains(output.warnings, warning)) continue;
    output.warnings.push_back(prefix + warning);
    if (output.report) output.report->warning(text("Note: ", prefix, warning, "."));
  }
}

/// A slip in a state's name should not cost a fit.
void check_panel_question(const PanelArguments& arguments, const Labels& states) {
  if (arguments.question.from.empty()) return;
  static_cast<void>(states.index(arguments.question.from));
  for (const std::string& target : arguments.to.among(states))
    static_cast<void>(states.index(target));
}

FittedVisits fit_visit_file(std::string content, PanelArguments& arguments,
                            const Context& context) {
  arguments.validation.require_other_than(arguments.input);
  const Csv csv(std::move(content), arguments.input.string(), arguments.reading.options.csv());
  PanelOptions& given = arguments.fit.options;
  given.covariates = arguments.fit.effects.covariates.among(csv.names());
  add_contrasted_covariate(given.covariates, arguments.prognosis, csv);
  Labels columns(given.covariates);
  for (const std::string& column :
       {given.weights, given.time.age, arguments.by, arguments.validation.fold_column()})
    if (!column.empty()) columns.add(column);
  VisitOptions states = stated_states(arguments.reading);
  if (given.unpenalised && !arguments.fit.moves.empty()) {
    states.detect_exact = false;
    if (!context.given("--deaths-until")) states.reporting = Reporting::last_row;
  }

  FittedVisits fitted;
  const Visits& visits =
      fitted.visits.emplace(read_visit_file(csv, arguments.reading, states, columns));
  check_panel_question(arguments, visits.states());
  fitted.options = parse_panel_options(arguments.fit, visits.states(), context);
  if (fitted.options.moves.empty())
    fitted.options.moves = fitted.proposal.emplace(propose_moves(visits, fitted.options)).moves;
  fitted.fit = fit_panel(visits, fitted.options);
  return fitted;
}

FittedVisits open_panel_input(PanelArguments& arguments, const Context& context) {
  std::string content = read_file(arguments.input);
  if (!is_model_text(content)) return fit_visit_file(std::move(content), arguments, context);
  context.refuse_given(arguments.fitting, "on a model file: it needs the visits");
  context.refuse_given({"--contrast", "--standardise"}, "on a model file: it needs the visits");
  if (arguments.checks.visits.empty()) {
    context.refuse_given({"--subject", "--decoded", "--prevalence", "--after"},
                         "on a model file without --visits");
    if (arguments.validation.cohort.empty())
      context.refuse_given(arguments.reading.spellings, "on a model file");
  }
  return {.fit = read_panel_fit(ModelFile(content, arguments.input.string(), panel_format))};
}

void add_observed_pairs(Output& output, const Visits& visits,
                        const std::optional<ProposedMoves>& proposal, bool is_asked) {
  output.json["pairs"] = {{"records", visits.readings().names()},
                          {"counts", json_array(observed_pairs(visits).cast<Index>())}};
  if (proposal || is_asked)
    output.text += "Pairs of successive records:\n\n" + to_text(plot::pair_table(visits)) + '\n';
  if (output.report) plot::add_pairs(*output.report, visits, proposal ? &*proposal : nullptr);
  if (!proposal) return;
  output.text += plot::printable(plot::proposal_sentence(*proposal)) + "\n\n";
  output.json["proposed"] = {{"fewest", moves_json(proposal->fewest)},
                             {"ends", moves_json(proposal->ends)},
                             {"added", moves_json(proposal->added)}};
  add_panel_warnings(output, proposal->warnings);
}

void add_panel_estimates(Output& output, const PanelFit& fit, const Patient& patient,
                         double confidence) {
  const PanelModel& model = fit.model;
  const PanelEstimates estimates{
      move_rates(model, patient, confidence), mean_stays(model, patient, confidence),
      misread_shares(model, confidence), hazard_ratios(model, confidence)};
  output.text +=
      plot::printable(text(plot::fit_sentence(fit), " Limits are at ", plot::percent(confidence, 0),
                           ".", plot::patient_sentence(model.regressors, patient))) +
      "\n\n" + to_text(plot::rate_table(estimates.rates)) + '\n' +
      to_text(plot::mean_stay_table(estimates.stays));
  if (!fit.markov.verdict.empty()) output.text += '\n' + plot::printable(fit.markov.verdict) + '\n';
  if (!estimates.misreadings.empty())
    output.text += '\n' + to_text(plot::misread_table(estimates.misreadings));
  if (!estimates.effects.empty())
    output.text += '\n' + plot::effect_caption(estimates.effects) + "\n\n" +
                   to_text(plot::effect_table(estimates.effects));
  output.json.update(panel_fit_json(fit, estimates));
  output.json["confidence"] = confidence;
  if (output.report) plot::add_panel_fit(*output.report, fit, patient, confidence);
}

/// Returns the question with its times and targets filled in.
PassageQuestion add_panel_passage(Output& output, const FittedVisits& fitted,
                                  const PanelArguments& arguments, const Context& context) {
  PassageQuestion question = arguments.question;
  question.occupation = question.occupation || context.json;
  if (question.horizon == infinity) question.horizon = undefined;
  PanelAnalysis analysis =
      analyse_passage(fitted.fit.model, question, {arguments.confidence, context.report});
  if (arguments.bootstrap != 0)
    bootstrap_limits(analysis, fitted.visits.value(), fitted.options, arguments.bootstrap,
                     context.seed);
  const PassageAnswer& answer = analysis.answer;
  output.text += text(
      '\n', plot::printable(text("From ", question.from, " to ", plot::any_of(answer.question.to))),
      arguments.bootstrap != 0 ? text(", with limits from ", analysis.replicates, " resamples")
                               : "",
      ":\n\n", to_text(plot::risk_table(analysis)), '\n',
      to_text(plot::summary_table(answer, analysis.extrapolated)));
  if (question.occupation)
    output.text += '\n' + to_text(plot::occupation_table(answer)) + '\n' +
                   to_text(plot::state_use_table(answer));
  output.json.update(analysis_json(analysis));
  if (output.report) plot::add_analysis(*output.report, analysis);
  add_panel_warnings(output, analysis.warnings);
  question = answer.question;
  question.occupation = arguments.question.occupation;
  return question;
}

void add_panel_groups(Output& output, const FittedVisits& fitted, const PassageQuestion& question,
                      const PanelArguments& arguments, const Context& context) {
  const std::vector<PanelGroup> groups =
      compare_groups(fitted.visits.value(), arguments.by, fitted.options, question,
                     {arguments.confidence, context.report});
  output.text += text("\nRisk by ", plot::printable(arguments.by), " (* beyond its follow-up):\n\n",
                      to_text(plot::group_table(groups)));
  output.json["by"] = arguments.by;
  if (output.report) plot::add_groups(*output.report, groups, arguments.by);
  for (const auto& [name, fit, analysis] : groups) {
    Json& json = output.json["groups"].emplace_back(analysis_json(analysis));
    json.update(
        {{"name", name}, {"subjects", fit.subjects}, {"log_likelihood", fit.log_likelihood}});
    add_panel_warnings(output, fit.warnings, text(arguments.by, " ", name, ": "));
  }
}

ValidationSources panel_validation_sources(const FittedVisits& fitted,
                                           const PassageQuestion& question,
                                           const VisitArguments& reading) {
  const PanelModel& model = fitted.fit.model;
  ValidationSources sources{
      .model = [&] { return prognostic_model(model); },
      .other =
          [&](const std::filesystem::path& path, const PrognosticModel&) {
            std::string weights = fitted.options.weights;
            const Visits visits =
                read_other_visits(path, model, reading, weights, reading.options.states.reporting);
            ValidationCohort cohort =
                validation_cohort(model, visits, question.from, question.to, weights);
            const std::vector<std::string>& of_reader = visits.source().warnings;
            cohort.warnings.insert_range(cohort.warnings.begin(), of_reader);
            return cohort;
          }};
  if (!fitted.visits) return sources;
  const Visits& visits = *fitted.visits;
  sources.own = [&] {
    return validation_cohort(model, visits, question.from, question.to, fitted.options.weights);
  };
  sources.folds_by = [&](const std::string& column) { return folds_by(visits, column); };
  sources.fit = fit_to_subjects(visits, fitted.options);
  return sources;
}

/// What is asked of any fitted model: patients, contrasts, validation and rewards.
void add_panel_prognosis(Output& output, const FittedVisits& fitted,
                         const PassageQuestion& question, const PanelArguments& arguments,
                         const Context& context) {
  const double confidence = arguments.confidence;
  if (context.given("--folds") || context.given("--validate"))
    require(question.elapsed == 0,
            "--elapsed cannot be scored from visits, which do not say when a state was entered");
  add_validation(output, panel_validation_sources(fitted, question, arguments.reading),
                 question.times, confidence, arguments.validation, context);
  const PrognosisArguments& prognosis = arguments.prognosis;
  if (prognosis.predict.empty() && !prognosis.needs_cohort() && !arguments.rewards.wanted()) return;

  const PrognosticModel model = prognostic_model(fitted.fit);
  add_predictions(output, model, question, confidence, prognosis, context);
  std::vector<PatientRow> cohort;
  if (prognosis.needs_cohort()) {
    cohort = cohort_patients(fitted.fit.model, fitted.visits.value(), question.from,
                             {question.elapsed, fitted.options.weights})
                 .rows;
    add_contrasts(output, model, cohort, question, confidence, prognosis, context);
  }
  add_fitted_rewards(output, model, std::move(cohort), arguments.question, confidence, prognosis,
                     arguments.rewards, context);
}

void add_panel_life_expectancy(Output& output, const PanelModel& model,
                               const PanelArguments& arguments) {
  const double horizon = arguments.question.horizon;
  const std::vector<LifeExpectancy> rows =
      life_expectancy(model, {.ages = arguments.ages,
                              .patient = arguments.question.patient,
                              .horizon = std::isnan(horizon) ? infinity : horizon,
                              .confidence = arguments.confidence});
  output.text += text("\nLife expectancy", horizon < infinity ? text(", up to ", horizon) : "",
                      ":\n\n", to_text(plot::life_expectancy_table(rows)));
  output.json["life_expectancy"] = life_expectancy_json(rows);
  if (output.report) plot::add_life_expectancy(*output.report, model, rows);
}

void add_panel_files(Output& output, const PanelFit& fit, const PanelArguments& arguments) {
  if (!arguments.save.empty()) output.files.push_back({arguments.save, model_text(fit)});
  if (arguments.save_flowgraph.empty()) return;
  output.files.push_back(
      {arguments.save_flowgraph, model_text(to_flowgraph(fit.model, arguments.question.patient))});
  if (!fit.model.clock.is_constant())
    output.warnings.emplace_back(
        "a flowgraph's rates do not change with time or age, so the one saved has the first ones; "
        "--no-trend fits the best that do not change");
}

Output run_panel(PanelArguments arguments, const Context& context) {
  check_reward_options(arguments.rewards, context);
  arguments.rewards.unit_of_dates = arguments.reading.options.unit;
  if (arguments.question.from.empty()) {
    context.refuse_given(arguments.asking, "without --from");
    if (!arguments.life_expectancy)
      context.refuse_given({"--horizon"}, "without --from or --life-expectancy");
  }
  const FittedVisits fitted = open_panel_input(arguments, context);
  const PanelModel& model = fitted.fit.model;
  PassageQuestion& question = arguments.question;
  question.to = arguments.to.among(model.states);
  question.patient = parse_patient(
      arguments.patient, covariates_of(model.regressors), [&](const std::string& name) {
        return std::ranges::find(model.regressors, name, &Regressor::covariate)->levels;
      });

  Output output;
  if (context.report)
    output.report.emplace("States seen at visits", arguments.input.filename().string());
  add_panel_warnings(output, fitted.fit.warnings);
  add_panel_warnings(output, patient_warnings(model, question.patient));
  if (fitted.visits) add_observed_pairs(output, *fitted.visits, fitted.proposal, arguments.pairs);
  add_panel_estimates(output, fitted.fit, question.patient, arguments.confidence);
  if (std::string weights = fitted.options.weights; !arguments.checks.visits.empty()) {
    // Decoding starts from each subject's last row, so it gains none unless the user says so.
    const Reporting reporting = context.given("--deaths-until")
                                    ? arguments.reading.options.states.reporting
                                    : Reporting::last_row;
    const Visits others =
        read_other_visits(arguments.checks.visits, model, arguments.reading, weights, reporting);
    add_panel_warnings(output, others.source().warnings);
    add_panel_checks(output, model, others, weights, arguments.checks, context);
  } else if (fitted.visits) {
    add_panel_checks(output, model, *fitted.visits, weights, arguments.checks, context);
  }
  if (arguments.life_expectancy) add_panel_life_expectancy(output, model, arguments);
  if (!question.from.empty()) {
    const PassageQuestion asked = add_panel_passage(output, fitted, arguments, context);
    if (!arguments.by.empty()) add_panel_groups(output, fitted, asked, arguments, context);
    add_panel_prognosis(output, fitted, asked, arguments, context);
  }
  add_panel_files(output, fitted.fit, arguments);
  return output;
}

}  // namespace

Command panel_command() {
  const auto arguments = std::make_shared<PanelArguments>();
  Command command{
      .name = "panel",
      .summary =
          "The moves between states that are seen only at visits, from visits or a saved model",
      .run = [=](const Context& context) { return run_panel(*arguments, context); },
      .footer =
          "Visits have a row for each: id,time,state. A state may be 'alive', or 'mild|severe'.\n"
          "Example: sojourn panel pbc.csv --exact dead,transplant --from stage2 --to dead"};
  add_panel_options(command, *arguments);
  return command;
}

}  // namespace sojourn::cli
