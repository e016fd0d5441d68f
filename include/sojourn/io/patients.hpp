#pragma once
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/io/csv.hpp>
#include <sojourn/io/csv_writer.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/prognosis/patients.hpp>
#include <sojourn/prognosis/predictions.hpp>

// A file of patients has a row for each, and a column for each of a model's covariates. It may also
// have `id`, `from` (or `state`), `elapsed` and `entered`.
namespace sojourn {

/// What holds for every patient, where the file has no column for it.
struct PatientDefaults {
  std::string from{};
  double elapsed = 0.0;
  double entered = undefined;
  Patient patient{};
};

struct PatientFile {
  std::vector<PatientRow> rows{};  ///< A faulty cell is a `problem` of its row alone.
  std::vector<Index> lines{};      ///< Of each row.
  std::vector<std::string> warnings{};
};

/// The one name that a cell spells, perhaps in another case or as another form of the same number
/// or flag.
[[nodiscard]] inline std::optional<Index> find_spelling(const Labels& names,
                                                        std::string_view cell) {
  if (const auto exact = names.find(cell)) return exact;
  const std::string lower = lower_case(cell);
  const auto number = detail::parse_decimal(cell);
  const auto flag = parse_flag(cell);
  const bool are_flags = flag && names.size() == 2 && parse_flag(names[0]) && parse_flag(names[1]);
  const auto matches = [&](const std::string& name) {
    return lower_case(name) == lower || (number && detail::parse_decimal(name) == number) ||
           (are_flags && parse_flag(name) == flag);
  };
  if (std::ranges::count_if(names, matches) != 1) return {};
  return std::ranges::find_if(names, matches) - names.begin();
}

namespace detail {

class PatientReader {
 public:
  /// Both must outlive this.
  PatientReader(const Csv& csv, const PrognosticModel& model, const PatientDefaults& defaults)
      : csv_(&csv), model_(&model), is_used_(to_size(csv.columns())) {
    Patient constant = defaults.patient;
    for (const std::string& name : covariates_of(model.regressors)) {
      if (constant.contains(name) && !csv.find(name)) continue;
      constant.erase(name);
      const Index column = csv.column(name, "the model needs it of every patient");
      is_used_[to_size(column)] = true;
      covariates_.emplace_back(&regressor_of(model, name), column);
    }
    id_ = take("id");
    from_ = take("from");
    if (!from_) from_ = take("state");
    if (model.uses_elapsed) elapsed_ = take("elapsed");
    if (model.uses_entered) entered_ = take("entered");
    require(from_ || !defaults.from.empty(), csv.place(-1),
            ": there is no column 'from', for each patient's present state");
    blank_ = patient_row(model, defaults.from.empty() ? model.states[0] : defaults.from, constant);
    blank_.elapsed = defaults.elapsed;
    blank_.entered = defaults.entered;
  }

  [[nodiscard]] PatientRow read(Index row) const {
    PatientRow patient = blank_;
    if (id_)
      patient.id = csv_->cell(row, *id_);
    else
      patient.id =
          csv_->has_row_names() ? std::string(csv_->row_name(row)) : std::to_string(row + 1);
    if (from_) read_state(patient, csv_->cell(row, *from_));
    if (elapsed_) patient.elapsed = time_in(patient, row, *elapsed_, patient.problem).value_or(0.0);
    if (entered_)
      patient.entered = time_in(patient, row, *entered_, patient.note).value_or(undefined);
    for (const auto& [regressor, column] : covariates_)
      set_covariate(patient, *model_, regressor->covariate, value_in(row, column, *regressor));
    return patient;
  }

  [[nodiscard]] std::vector<std::string> warnings() const {
    Labels unused;
    for (Index column = 0; column < csv_->columns(); ++column)
      if (!is_used_[to_size(column)]) unused.add(csv_->name(column));
    if (unused.size() == 0) return {};
    return {text(csv_->place(-1), ": the predictions do not use ", unused.listed(),
                 "; they use the model's covariates, 'id', 'from'",
                 model_->uses_elapsed ? ", 'elapsed'" : "",
                 model_->uses_entered ? ", 'entered'" : "", " and nothing else")};
  }

 private:
  /// A column by that name, unless it is a covariate.
  [[nodiscard]] std::optional<Index> take(std::string_view name) {
    const auto column = csv_->find(name);
    if (!column || is_used_[to_size(*column)]) return {};
    is_used_[to_size(*column)] = true;
    return column;
  }

  void read_state(PatientRow& patient, std::string_view cell) const {
    if (const auto state = find_spelling(model_->states, cell))
      patient.from = *state;
    else if (is_missing(cell))
      add_remark(patient.problem, "the present state is missing");
    else
      add_remark(patient.problem, text("the present state is ", in_quotes(cell),
                                       ", but the model has only ", model_->states.listed()));
  }

  /// Nothing if the cell is no number beyond doubt, such as "1,234" in a file of decimal points.
  [[nodiscard]] std::optional<double> number_in(Index row, Index column) const {
    if (!parse_decimal(csv_->cell(row, column))) return {};
    try {
      return csv_->number(row, column, {.infinite = true});
    } catch (const InputError&) {
      return {};
    }
  }

  /// That the time is missing is said among the remarks `if_missing`.
  [[nodiscard]] std::optional<double> time_in(PatientRow& patient, Index row, Index column,
                                              std::string& if_missing) const {
    const std::string_view cell = csv_->cell(row, column);
    const auto time = number_in(row, column);
    if (is_missing(cell))
      add_remark(if_missing, in_quotes(csv_->name(column)) + " is missing");
    else if (!time)
      add_remark(patient.problem, text(in_quotes(csv_->name(column)), " is ", in_quotes(cell),
                                       ", which is not a number"));
    return time;
  }

  [[nodiscard]] CovariateValue value_in(Index row, Index column, const Regressor& regressor) const {
    const std::string_view cell = csv_->cell(row, column);
    if (is_missing(cell)) return undefined;
    if (!regressor.is_numeric()) {
      if (const auto level = find_spelling(regressor.levels, cell)) return regressor.levels[*level];
    } else if (const auto number = number_in(row, column)) {
      return *number;
    } else if (const auto flag = parse_flag(cell);
               flag && regressor.range.least == 0 && regressor.range.greatest == 1) {
      return *flag ? 1.0 : 0.0;
    }
    return shortened(cell, 60);
  }

  const Csv* csv_;
  const PrognosticModel* model_;
  std::vector<bool> is_used_;
  std::vector<std::pair<const Regressor*, Index>> covariates_;  ///< Each with its column.
  std::optional<Index> id_, from_, elapsed_, entered_;
  PatientRow blank_;
};

}  // namespace detail

/// A file that lacks one of the model's covariates is refused, unless the `defaults` give it.
[[nodiscard]] inline PatientFile read_patients(const Csv& csv, const PrognosticModel& model,
                                               const PatientDefaults& defaults = {}) {
  const detail::PatientReader reader(csv, model, defaults);
  PatientFile file{.warnings = reader.warnings()};
  file.rows.reserve(to_size(csv.rows()));
  for (Index row = 0; row < csv.rows(); ++row) {
    file.rows.push_back(reader.read(row));
    file.lines.push_back(to_index(csv.line(row)));
  }
  return file;
}

[[nodiscard]] inline PatientFile read_patients(const std::filesystem::path& path,
                                               const PrognosticModel& model,
                                               const PatientDefaults& defaults = {}) {
  std::vector<std::string> expected = covariates_of(model.regressors).names();
  expected.insert(expected.end(), {"id", "from", "state", "elapsed", "entered"});
  return read_patients(read_csv(path, {std::move(expected)}), model, defaults);
}

/// A row for each patient. The risk by time 5 is under `risk_5`, with any limits under
/// `risk_5_lower` and `risk_5_upper`; the chance of being in the state "ill" is under `in_ill_5`.
[[nodiscard]] inline std::string predictions_csv(const Predictions& predictions) {
  std::vector<std::string> header{"id", "from", "elapsed"};
  std::vector<const double*> columns;
  const auto add = [&](const std::string& name, const PatientChances& chances) {
    for (Index i = 0; const double t : predictions.times) {
      for (const auto& [suffix, values] : {std::pair("", &chances.value),
                                           {"_lower", &chances.lower},
                                           {"_upper", &chances.upper}}) {
        if (values->size() == 0) continue;
        header.push_back(text(name, "_", t, suffix));
        columns.push_back(values->col(i).data());
      }
      ++i;
    }
  };
  add("risk", predictions.risk);
  for (Index state = 0; const PatientChances& chances : predictions.occupation)
    add("in_" + predictions.states[state++], chances);
  header.insert(header.end(), {"extrapolated_after", "problem", "note"});

  CsvWriter csv(header);
  for (Index i = 0; const PatientRow& patient : predictions.patients) {
    const bool is_answered = patient.problem.empty();
    std::vector<CsvField> row{patient.id, is_answered ? predictions.states[patient.from] : "",
                              is_answered ? patient.elapsed : undefined};
    for (const double* column : columns) row.emplace_back(column[i]);
    row.insert(row.end(), {predictions.follow_up[i++], patient.problem, patient.note});
    csv.add(row);
  }
  return csv.text();
}

}  // namespace sojourn
