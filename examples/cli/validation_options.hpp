#pragma once
#include <filesystem>
#include <functional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include <sojourn/io/csv_writer.hpp>
#include <sojourn/io/json.hpp>
#include <sojourn/plot/validation_report.hpp>
#include <sojourn/prognosis/validation.hpp>

#include "command.hpp"

// The options that validate a fitted model, and their output.
namespace sojourn::cli {

struct ValidationArguments {
  std::string folds;  ///< Their number, or their column.
  std::filesystem::path cohort, risks;
  Index groups = 0;

  /// Empty unless `--folds` names a column.
  [[nodiscard]] std::string fold_column() const {
    return parse_number<Index>(folds) ? std::string() : folds;
  }

  /// A model looks better than it is on the subjects that it learned from.
  void require_other_than(const std::filesystem::path& fitted) const {
    std::error_code missing;
    require(!std::filesystem::equivalent(cohort, fitted, missing),
            "--validate names the file that the model is fitted to; use --folds for that");
  }
};

/// What a subcommand knows of its model and its data. A saved model has only the first two.
struct ValidationSources {
  std::function<PrognosticModel()> model{};
  std::function<ValidationCohort(const std::filesystem::path&, const PrognosticModel&)> other{};
  std::function<ValidationCohort()> own{};
  std::function<Folds(const std::string& column)> folds_by{};
  FitToSubjects fit{};
};

inline void add_validation_options(Command& command, ValidationArguments& arguments) {
  command.heading = "Validation";
  command
      .option("--folds", arguments.folds,
              "Validate out of fold: in so many random folds, or in those that a column names")
      .value("N|COLUMN");
  command
      .input("--validate", arguments.cohort,
             "Validate on another cohort, which is read with the same options")
      .excludes("--folds");
  command.option("--risk-groups", arguments.groups, "Of the calibration; by default up to 10")
      .initial.clear();
  command.output("--scored-risks", arguments.risks,
                 "Save each validated subject's fold, outcome and risks as CSV");
}

/// Adds `name` and its limits, each over the items.
template <class Item>
void add_scored_json(Json& json, const std::string& name, const std::vector<Item>& items,
                     Scored Item::* member) {
  for (const auto& [suffix, part] : {std::pair("", &Scored::value),
                                     {"_lower", &Scored::lower},
                                     {"_upper", &Scored::upper},
                                     {"_standard_error", &Scored::standard_error}}) {
    Json& values = json[name + suffix] = Json::array();
    for (const Item& item : items) values.push_back((item.*member).*part);
  }
}

inline Json calibration_json(const RiskScores& scores) {
  Json json{{"time", scores.time}};
  for (const char* name : {"subjects", "least", "greatest", "predicted"})
    json[name] = Json::array();
  for (const RiskGroup& group : scores.calibration) {
    json["subjects"].push_back(group.subjects);
    json["least"].push_back(group.least);
    json["greatest"].push_back(group.greatest);
    json["predicted"].push_back(group.predicted);
  }
  add_scored_json(json, "observed", scores.calibration, &RiskGroup::observed);
  return json;
}

inline Json validation_json(const Validation& validation) {
  Json json{{"folds", validation.folds},
            {"subjects", validation.subjects.size()},
            {"left_out", validation.left_out}};
  for (const RiskScores& at : validation.scores) {
    json["times"].push_back(at.time);
    json["cases"].push_back(at.cases);
    json["controls"].push_back(at.controls);
    json["predicted"].push_back(at.predicted);
    json["calibration"].push_back(calibration_json(at));
  }
  for (const auto& [name, member] : {std::pair("brier", &RiskScores::brier),
                                     {"null_brier", &RiskScores::null_brier},
                                     {"skill", &RiskScores::skill},
                                     {"auc", &RiskScores::auc},
                                     {"observed", &RiskScores::observed}})
    add_scored_json(json, name, validation.scores, member);
  return json;
}

/// The status is 0 for censored, 1 for a target, and 2 for another end.
inline std::string scored_risks_csv(const Validation& validation) {
  std::vector<std::string> header{"id", "fold", "time", "status"};
  for (const RiskScores& at : validation.scores)
    header.push_back(validation.scores.size() == 1 ? "risk" : text("risk_", at.time));
  CsvWriter csv(header);
  for (const auto& [id, fold, outcome, risks] : validation.subjects) {
    std::vector<CsvField> row{id, fold, outcome.is_interval() ? outcome.upper : outcome.time,
                              outcome.event ? outcome.exit + 1 : 0};
    row.append_range(risks);
    csv.add(row);
  }
  return csv.text();
}

inline Validation validation_asked(const ValidationSources& sources,
                                   const ValidationOptions& options,
                                   const ValidationArguments& arguments, const Context& context) {
  if (!arguments.cohort.empty()) {
    const PrognosticModel model = sources.model();
    return validate(model, sources.other(arguments.cohort, model), options);
  }
  require(static_cast<bool>(sources.fit),
          "--folds needs the data to fit; a saved model can be scored on a cohort by --validate");
  require(!arguments.folds.empty(), "--folds needs a number or a column");
  const ValidationCohort cohort = sources.own();
  const auto count = parse_number<Index>(arguments.folds);
  return cross_validate(
      sources.fit, cohort,
      count ? random_folds(cohort, *count, context.seed) : sources.folds_by(arguments.folds),
      options);
}

/// Does nothing unless `--folds` or `--validate` was given.
inline void add_validation(Output& output, const ValidationSources& sources,
                           const std::vector<double>& times, double confidence,
                           const ValidationArguments& arguments, const Context& context) {
  if (!context.given("--folds") && arguments.cohort.empty())
    return context.refuse_given({"--risk-groups", "--scored-risks"},
                                "without --folds or --validate");
  require(arguments.groups > 0 || !context.given("--risk-groups"),
          "--risk-groups must be 1 or more");
  const Validation validation = validation_asked(sources,
                                                 {.times = times,
                                                  .groups = arguments.groups,
                                                  .confidence = confidence,
                                                  .curve = output.report.has_value(),
                                                  .threads = context.threads,
                                                  .progress = context.progress},
                                                 arguments, context);
  output.text += '\n' + plot::printable(plot::validation_sentence(validation)) + "\n\n" +
                 to_text(plot::score_table(validation));
  if (const plot::Table groups = plot::calibration_table(validation); !groups.rows.empty())
    output.text += '\n' + to_text(groups);
  output.json["validation"] = validation_json(validation);
  for (const std::string& warning : validation.warnings)
    output.warnings.push_back("validation: " + warning);
  if (output.report) plot::add_validation(*output.report, validation);
  if (!arguments.risks.empty())
    output.files.push_back({arguments.risks, scored_risks_csv(validation)});
}

}  // namespace sojourn::cli
