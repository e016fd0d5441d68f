#include <algorithm>
#include <cmath>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/learn_network.hpp>
#include <sojourn/dbn/network_resampling.hpp>
#include <sojourn/dbn/network_validation.hpp>
#include <sojourn/dbn/survival_check.hpp>
#include <sojourn/io/data_table.hpp>
#include <sojourn/io/evidence.hpp>
#include <sojourn/io/network.hpp>
#include <sojourn/plot/learned_network_report.hpp>

#include "command.hpp"
#include "learn_arguments.hpp"
#include "learn_output.hpp"
#include "validation_options.hpp"

namespace sojourn::cli {
namespace {

/// One run of the subcommand. Each part adds to the text, the JSON and the report.
class LearnRun {
 public:
  LearnRun(const LearnArguments& arguments, const Context& context)
      : arguments_(arguments),
        context_(context),
        csv_(read_csv(arguments.input, arguments.columns.csv())),
        file_(read_data_table(csv_, LearnNames(arguments, csv_).columns())),
        options_(checked_options()),
        learned_(dbn::learn_network(file_.table, stage(0))) {}

  Output run() && {
    output_.warnings = file_.warnings;
    add_warnings(learned_.warnings);
    add_network();
    const auto& outcome = file_.table.outcome;
    if (outcome || !arguments_.target.empty()) prepare_prognosis();
    if (arguments_.bootstrap != 0) resample();
    if (outcome) add_survival();
    if (outcome && !arguments_.patients.empty()) add_patients(outcome->exits);
    if (!arguments_.target.empty()) add_cases();
    if (context_.given("--folds")) add_folds();
    output_.report_warnings();
    const dbn::Network& network = learned_.network;
    if (!arguments_.save.empty()) output_.files.push_back({arguments_.save, to_xmlbif(network)});
    if (!arguments_.dot.empty()) output_.files.push_back({arguments_.dot, to_dot(network)});
    return std::move(output_);
  }

 private:
  [[nodiscard]] dbn::StructureOptions checked_options() const {
    dbn::StructureOptions options = LearnNames(arguments_, csv_).structure();
    options.seed = context_.seed;
    options.threads = context_.threads;
    if (options.score != dbn::StructureScore::bdeu)
      context_.refuse_given({"--sample-size"}, "without --score bdeu");
    if (!file_.table.has_visits())
      context_.refuse_given({"--slice-length", "--no-usual-levels", "--steady"},
                            "on a table of cases");
    if (file_.table.has_visits()) context_.refuse_given({"--target"}, "on a table of visits");
    if (!file_.table.outcome && arguments_.target.empty())
      context_.refuse_given({"--predict", "--folds"}, "without --event or --target");
    if (!file_.table.outcome && !context_.given("--folds") &&
        (arguments_.target.empty() || arguments_.bootstrap == 0))
      context_.refuse_given({"--confidence"}, "when there are no limits to give");
    if (std::ranges::none_of(file_.table.variables, [&](const dbn::Variable& variable) {
          return variable.is_numeric() && !options.cuts.contains(variable.name);
        }))
      context_.refuse_given({"--bins"}, "when no column of numbers lacks cuts");
    return options;
  }

  /// The options for learning (0), resampling (1) or validation (2), which share the progress by
  /// the number of their fits.
  [[nodiscard]] dbn::StructureOptions stage(std::size_t which) const {
    const double resampled = 1 + static_cast<double>(arguments_.bootstrap);
    const std::vector<double> fits{0, 1, resampled,
                                   resampled + (arguments_.folds.empty() ? 0 : 10)};
    dbn::StructureOptions options = options_;
    if (context_.progress)
      options.progress = [=, progress = context_.progress](double share) {
        return progress(std::lerp(fits[which], fits[which + 1], share) / fits.back());
      };
    return options;
  }

  void add_warnings(const std::vector<std::string>& warnings) {
    output_.warnings.append_range(warnings);
  }

  void show(const std::string& caption, const plot::Table& table) {
    output_.text += "\n" + plot::printable(caption) + ":\n" + to_text(table);
    if (output_.report) output_.report->table(table, caption + ".");
  }

  void add_network() {
    const dbn::Network& network = learned_.network;
    const std::string summary = plot::learning_summary(learned_);
    output_.text = summary + "\n";
    if (context_.report) {
      output_.report.emplace("A learned Bayesian network", arguments_.input.filename().string())
          .paragraph(summary)
          .heading("Structure");
      plot::add_learned_structure(*output_.report, learned_);
    }
    show(network.is_dynamic() ? "The nodes, and their parents after slice 0" : "The nodes",
         plot::learned_node_table(learned_));
    output_.json = learned_json(learned_);
  }

  /// The first of the patients is the whole population.
  void prepare_prognosis() {
    const dbn::Network& network = learned_.network;
    if (file_.table.outcome) {
      times_ = arguments_.times.empty() ? usual_times(network, file_.table) : arguments_.times;
      check_ = check_survival(network, file_.table, times_, arguments_.confidence,
                              {.seed = context_.seed});
      if (const plot::Table odds = plot::outcome_odds_table(learned_); !odds.rows.empty())
        show(text("Odds ratios for an exit by the next slice",
                  learned_.interactions.empty() ? ""
                                                : ", in slice 1 and the other parents' first "
                                                  "states unless a row says otherwise"),
             odds);
    } else {
      target_ = LearnNames(arguments_, csv_).target();
      check_event(network.nodes(), dbn::is(target_.name, target_.value));
    }
    patients_.emplace_back(network);
    if (!arguments_.patients.empty()) read_patients();
    limits_.resize(patients_.size());
  }

  /// Columns that had a role in learning, or were left out, are left out here too.
  void read_patients() {
    const dbn::Network& network = learned_.network;
    EvidenceColumns columns{.rows_are_subjects = true};
    const dbn::DataTable& table = file_.table;
    for (std::size_t row = 0; row < table.time.size(); ++row)
      if ((row == 0 || table.subject[row] != table.subject[row - 1]) && table.time[row] != 0)
        columns.from_first_visit = true;
    const Csv csv = read_csv(arguments_.patients, columns.csv(network));
    const auto adopt = [&](const std::string& name, std::string& role) {
      if (!name.empty() && csv.find(name)) role = name;
    };
    adopt(arguments_.columns.subject, columns.id);
    if (lower_case(arguments_.columns.visit) != columns.slice)
      adopt(arguments_.columns.visit, columns.time);
    if (csv.find(columns.time) && csv.find(columns.time) == csv.find(arguments_.columns.time))
      columns.time.clear();
    for (const std::string& name : csv.names())
      if (const auto own = csv_.find(name);
          own && (csv_.name(*own) == learned_.outcome || csv_.name(*own) == target_.name ||
                  !network.nodes().names().find(csv_.name(*own))))
        columns.ignore.push_back(name);
    Subjects subjects = read_subjects(csv, network, columns);
    add_warnings(subjects.warnings);
    patient_ids_ = std::move(subjects.ids);
    patients_.append_range(subjects.evidence);
  }

  void resample() {
    const dbn::NetworkResampling resampling = dbn::resample_network(
        file_.table, stage(1),
        {arguments_.bootstrap, arguments_.confidence, patients_, times_, target_.name});
    add_warnings(resampling.warnings);
    if (output_.report)
      output_.report->heading("Stability")
          .figure(svg(plot::stability_chart(learned_, resampling)),
                  "How often an arc is learned again when subjects are resampled. Its direction "
                  "within a slice is often arbitrary, and is no evidence of a cause.",
                  "stability");
    show(text("The share of ", resampling.replicates, " resamples that have each arc"),
         plot::stability_table(learned_, resampling));
    output_.json["stability"] = stability_json(learned_, resampling);
    limits_ = resampling.risks;
  }

  void add_survival() {
    if (output_.report) {
      const plot::Values grid = plot::spaced(0, check_.observed.times.back(), 61);
      output_.report->heading("Survival")
          .figure(svg(plot::survival_check_chart(check_survival(learned_.network, file_.table, grid,
                                                                arguments_.confidence,
                                                                {.seed = context_.seed}))),
                  "The whole population in the network, beside Kaplan-Meier's estimate and limits.",
                  "survival");
    }
    show("The whole population, from the first visit",
         plot::survival_check_table(check_, limits_[0]));
    output_.json["times"] = times_;
    output_.json.update(outcome_json(check_.exits, check_.risks, limits_[0]));
    for (Json& json = output_.json["kaplan_meier"]; const double time : times_) {
      const SurvivalEstimate seen = check_.observed_at(time);
      json["survival"].push_back(seen.survival);
      json["lower"].push_back(seen.lower);
      json["upper"].push_back(seen.upper);
      if (std::isnan(seen.survival))
        output_.warnings.push_back(text("the time ", time, " is beyond every subject's follow-up"));
    }
    for (const double time : check_.misfits())
      output_.warnings.push_back(
          text("at ", time, ", the network's survival is outside ",
               "Kaplan-Meier's limits; try another --slice-length, unless it ",
               "is censoring that depends on the measures"));
    const double length = learned_.network.slice_length().value_or(1);
    for (const double time : times_)
      if (time > 0 && time < length / 2)
        output_.warnings.push_back(
            text("the time ", time, " is early in the first slice, of ", length,
                 ", so a risk that comes sooner is spread over it; try --slice-length ", time));
  }

  void add_patients(const Labels& exits) {
    constexpr Index paths_in_all = 1'000'000, least_paths = 2000;
    const Index count = std::ssize(patients_) - 1;
    const Index paths = std::clamp(paths_in_all / count, least_paths, dbn::RiskOptions().paths);
    std::vector<Matrix<>> risks(to_size(count));
    const auto predict = [&](Index i) {
      try {
        risks[to_size(i)] = outcome_risks(learned_.network, patients_[to_size(i + 1)], times_,
                                          {paths, context_.seed});
      } catch (const InputError& error) {
        refuse(arguments_.patients.string(), ", patient ", in_quotes(id(i)), ": ", error.what());
      }
    };
    parallel_for(count, predict, {.threads = context_.threads});
    plot::Table table{.header = {"Patient", "Time"}};
    table.header.append_range(exits);
    for (Index i = 0; i < count; ++i) {
      const dbn::RiskLimits& limits = limits_[to_size(i + 1)];
      Json& json =
          output_.json["predictions"].emplace_back(outcome_json(exits, risks[to_size(i)], limits));
      json["id"] = id(i);
      for (Index k = 0; k < std::ssize(times_) && i < most_shown; ++k) {
        std::vector<plot::Cell> row{k == 0 ? id(i) : "", plot::number(times_[to_size(k)], 6)};
        for (Index state = 1; state <= exits.size(); ++state)
          row.emplace_back(plot::risk_text(risks[to_size(i)], limits, k, state));
        table.add(std::move(row));
      }
    }
    if (output_.report) output_.report->heading("Patients");
    show("Each patient's risks, from their last visit" + shown_of(count), table);
  }

  /// The chance of the target in the whole population, and then for each patient.
  void add_cases() {
    const dbn::Nodes& nodes = learned_.network.nodes();
    const Index state = to_index(nodes.state_index(nodes.index(target_.name), target_.value));
    const dbn::Engine engine(learned_.network);
    plot::Table table{.header = {"Patient", "Chance"}};
    for (Index i = -1; const dbn::Evidence& patient : patients_) {
      const dbn::RiskLimits& limits = limits_[to_size(i + 1)];
      const Matrix<> chances = smooth(engine, patient)(target_.name);
      Json& json = i < 0 ? output_.json["population"] : output_.json["predictions"].emplace_back();
      json["chance"] = chances(0, state);
      if (i >= 0) json["id"] = id(i);
      if (limits.lower.size() > 0)
        json.update({{"lower", limits.lower(0, state)}, {"upper", limits.upper(0, state)}});
      if (i < most_shown)
        table.add({i < 0 ? "(anyone)" : id(i), plot::risk_text(chances, limits, 0, state)});
      ++i;
    }
    if (output_.report) output_.report->heading("Patients");
    show(target_.name + " = " + target_.value + shown_of(std::ssize(patients_) - 1), table);
  }

  [[nodiscard]] std::string id(Index patient) const {
    return patient_ids_.size() > 0 ? patient_ids_[patient] : text(patient + 1);
  }
  [[nodiscard]] static std::string shown_of(Index patients) {
    return patients > most_shown ? text(" (the first ", most_shown, "; --json has all)") : "";
  }

  [[nodiscard]] Validation validated() const {
    const auto count = parse_number<Index>(arguments_.folds);
    require(count || file_.folds, "--folds needs a number or a column");
    const Folds folds =
        file_.folds ? *file_.folds : random_folds(file_.table, count.value_or(0), context_.seed);
    const ValidationOptions asked{.times = times_,
                                  .confidence = arguments_.confidence,
                                  .curve = context_.report,
                                  .threads = context_.threads,
                                  .progress = stage(2).progress};
    if (const auto& outcome = file_.table.outcome)
      return dbn::cross_validate(file_.table, options_, folds,
                                 arguments_.exits_scored.among(outcome->exits), asked);
    return cross_validate_cases(file_.table, options_, folds, target_.name, target_.value, asked);
  }

  void add_folds() {
    const Validation validation = validated();
    const bool visits = file_.table.has_visits();
    add_warnings(validation.warnings);
    if (output_.report) plot::add_network_validation(*output_.report, validation, visits);
    output_.text += "\n" + plot::printable(plot::fold_caption(validation, visits)) + ":\n" +
                    to_text(plot::fold_score_table(validation, visits));
    Json& json = output_.json["validation"] = validation_json(validation);
    if (visits)
      json["visits"] = std::exchange(json["subjects"], learned_.subjects);
    else
      json.erase("times");
    if (!arguments_.scored_risks.empty())
      output_.files.push_back({arguments_.scored_risks, row_risks_csv(validation, csv_, file_)});
  }

  static constexpr Index most_shown = 20;  // of the patients

  const LearnArguments& arguments_;
  const Context& context_;
  Csv csv_;
  DataFile file_;
  dbn::StructureOptions options_;
  dbn::LearnedNetwork learned_;
  std::vector<double> times_;
  Assignment target_;
  dbn::PopulationSurvival check_;
  std::vector<dbn::Evidence> patients_;
  Labels patient_ids_;
  std::vector<dbn::RiskLimits> limits_;  // for each patient; each is empty without resamples
  Output output_;
};

}  // namespace

Command learn_command() {
  const auto a = std::make_shared<LearnArguments>();
  Command command{
      .name = "learn",
      .summary = "Learn a Bayesian network from a table of cases or visits",
      .run = [=](const Context& context) { return LearnRun(*a, context).run(); },
      .footer =
          "Each column without a role becomes a node. For example:\n"
          "  sojourn learn examples/data/pbcseq.csv --subject id --visit day --time time \\\n"
          "    --event event --exits 1=transplant,2=death --ignore subtype,status,fold"};
  add_learn_columns(command, *a);
  add_learn_options(command, *a);
  return command;
}

}  // namespace sojourn::cli
