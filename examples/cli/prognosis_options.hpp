#pragma once
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/passage_question.hpp>
#include <sojourn/io/patients.hpp>
#include <sojourn/plot/prognosis_report.hpp>
#include <sojourn/prognosis/contrasts.hpp>
#include <sojourn/prognosis/predictions.hpp>

#include "command.hpp"
#include "prognosis_json.hpp"

// The options that ask a fitted model about a file of patients, or about its own cohort. Each
// function here does nothing unless its option was given.
namespace sojourn::cli {

struct PrognosisArguments {
  std::filesystem::path predict, predictions;
  bool limits = false, standardise = false;
  std::string contrast;  ///< COLUMN, or COLUMN=REFERENCE,LEVEL...

  /// Whether the cohort's own patients are needed, which a saved model lacks.
  [[nodiscard]] bool needs_cohort() const { return standardise || !contrast.empty(); }
};

inline void add_prognosis_options(Command& command, PrognosisArguments& arguments) {
  command.heading = "Patients and contrasts";
  command.input("--predict", arguments.predict,
                "Answer for each row: the covariates, and optionally id, from, elapsed, entered");
  command.output("--predictions", arguments.predictions, "Write those answers as CSV")
      .needs("--predict");
  command.flag("--patient-limits", arguments.limits, "Also give each row's limits")
      .needs("--predict");
  command.flag("--standardise", arguments.standardise,
               "Also give the mean of the cohort's own patients' curves");
  command
      .option("--contrast", arguments.contrast,
              "Compare the cohort with everyone given each level of a covariate; the first is the "
              "reference")
      .value("COLUMN[=LEVEL,...]");
}

/// The column that `--contrast` names, as it is spelled among the `names`, and any levels after it.
[[nodiscard]] inline Assignment contrasted_column(const PrognosisArguments& arguments,
                                                  const std::vector<std::string>& names) {
  const std::string& word = arguments.contrast;
  for (std::size_t end = word.size(); end != std::string::npos && end > 0;
       end = word.rfind('=', end - 1))
    if (const auto found = find_spelling(Labels(names), unquoted(word.substr(0, end))))
      return {names[to_size(*found)], word.substr(std::min(end + 1, word.size()))};
  refuse("--contrast: ", in_quotes(word), " does not name one of ", Labels(names).listed());
}

/// What is contrasted is a covariate, whether or not `--covariates` lists it.
inline void add_contrasted_covariate(std::vector<std::string>& covariates,
                                     const PrognosisArguments& arguments, const Csv& csv) {
  if (arguments.contrast.empty()) return;
  Labels columns;
  for (const std::string& name : csv.names()) columns.add(name);
  const std::string column = contrasted_column(arguments, columns.names()).name;
  const auto is_same = [&](const std::string& name) { return csv.find(name) == csv.find(column); };
  if (std::ranges::none_of(covariates, is_same)) covariates.push_back(column);
}

struct ContrastedLevels {
  std::string covariate{};
  std::vector<CovariateValue> levels{};  ///< Empty if none were named.
};

[[nodiscard]] inline ContrastedLevels contrasted_levels(const PrognosisArguments& arguments,
                                                        const PrognosticModel& model) {
  require(!model.regressors.empty(), "--contrast needs a fit with covariates");
  const auto [covariate, list] =
      contrasted_column(arguments, covariates_of(model.regressors).names());
  ContrastedLevels contrasted{covariate};
  if (list.empty()) return contrasted;
  const Labels& known = regressor_of(model, covariate).levels;
  NameList words;
  words.add(list);
  for (const std::string& word : words.among(known)) {
    if (const auto level = find_spelling(known, word))
      contrasted.levels.emplace_back(known[*level]);
    else if (const auto number = parse_number(word))
      contrasted.levels.emplace_back(*number);
    else
      contrasted.levels.emplace_back(word);
  }
  return contrasted;
}

/// One warning for the rows that have a problem, or for those that have a note.
inline void warn_of_patients(Output& output, const std::string& source,
                             const std::vector<PatientRow>& patients,
                             const std::vector<Index>& lines, std::string PatientRow::* remark,
                             std::string_view meaning) {
  std::vector<Index> remarked;
  const PatientRow* first = nullptr;
  for (std::size_t i = 0; i < patients.size(); ++i) {
    if ((patients[i].*remark).empty()) continue;
    if (first == nullptr) first = &patients[i];
    remarked.push_back(lines[i]);
  }
  if (first == nullptr) return;
  const std::size_t count = remarked.size();
  output.warnings.push_back(text(source, ", ", numbered("line", std::move(remarked)), ": ", count,
                                 " of ", patients.size(), " patients ",
                                 count == 1 ? "has " : "have ", meaning, "; for ",
                                 in_quotes(first->id), ", ", first->*remark));
}

inline void add_predictions(Output& output, const PrognosticModel& model,
                            const PassageQuestion& question, double confidence,
                            const PrognosisArguments& arguments, const Context& context) {
  if (arguments.predict.empty()) return;
  if (model.directions == 0)
    context.refuse_given({"--patient-limits"}, "on a model with no covariance");
  PatientFile file =
      read_patients(arguments.predict, model,
                    {question.from, question.elapsed, question.entered, question.patient});
  const PredictionOptions options{question.occupation, arguments.limits, confidence,
                                  context.threads, context.progress};
  const Predictions predictions =
      predict_patients(model, std::move(file.rows), question.to, question.times, options);

  const std::string source = arguments.predict.string();
  output.warnings.append_range(file.warnings);
  warn_of_patients(output, source, predictions.patients, file.lines, &PatientRow::problem,
                   "no answer");
  warn_of_patients(output, source, predictions.patients, file.lines, &PatientRow::note, "a note");
  output.text += '\n' + plot::printable(plot::prediction_caption(predictions)) + "\n\n" +
                 to_text(plot::prediction_table(predictions));
  for (Index state = 0; state < std::ssize(predictions.occupation); ++state)
    output.text += text("\nThe chance of being in ", plot::printable(model.states[state]), ":\n\n",
                        to_text(plot::prediction_table(predictions, plot::listed_patients, state)));
  if (context.json) output.json["predictions"] = predictions_json(predictions, file.lines);
  if (!arguments.predictions.empty())
    output.files.push_back({arguments.predictions, predictions_csv(predictions)});
  if (output.report)
    plot::add_patient_predictions(*output.report, predictions, typical_curves(model, predictions));
}

inline void add_standardised(Output& output, const StandardisedCohort& cohort) {
  output.text += '\n' + plot::printable(plot::standardised_sentence(cohort)) + "\n\n" +
                 to_text(plot::standardised_risk_table(cohort)) + '\n' +
                 to_text(plot::standardised_mean_table(cohort));
  for (const std::string& warning : cohort.warnings)
    if (!std::ranges::contains(output.warnings, warning)) output.warnings.push_back(warning);
  if (output.report) plot::add_standardised(*output.report, cohort);
}

/// `cohort` has a row for each subject. The question's `entered`, if given, holds for all of them.
inline void add_contrasts(Output& output, const PrognosticModel& model,
                          std::vector<PatientRow> cohort, const PassageQuestion& question,
                          double confidence, const PrognosisArguments& arguments,
                          const Context& context) {
  for (PatientRow& row : cohort)
    if (!std::isnan(question.entered)) row.entered = question.entered;
  ContrastOptions options{.horizon = question.horizon,
                          .confidence = confidence,
                          .curve = context.report,
                          .threads = context.threads,
                          .progress = context.progress};
  if (arguments.standardise) {
    const StandardisedCohort mean =
        standardise_cohort(model, cohort, question.to, question.times, options);
    add_standardised(output, mean);
    output.json["cohort"] = standardised_json(mean);
  }
  if (arguments.contrast.empty()) return;
  ContrastedLevels contrasted = contrasted_levels(arguments, model);
  options.levels = std::move(contrasted.levels);
  const StandardisedCohort levels = contrast_levels(model, std::move(cohort), contrasted.covariate,
                                                    question.to, question.times, options);
  add_standardised(output, levels);
  output.json["standardised"] = standardised_json(levels);
  output.json["contrasts"] = level_contrasts_json(levels);
}

}  // namespace sojourn::cli
