// sojourn fit: one law for a sample of waiting times.
#include <algorithm>
#include <cmath>
#include <concepts>
#include <filesystem>
#include <locale>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/single_wait.hpp>
#include <sojourn/io/flowgraph.hpp>
#include <sojourn/io/law.hpp>
#include <sojourn/io/sample.hpp>
#include <sojourn/laws/fit_coxian.hpp>
#include <sojourn/laws/fit_erlang_mixture.hpp>
#include <sojourn/laws/fit_erlang_shapes.hpp>
#include <sojourn/laws/fit_parametric.hpp>
#include <sojourn/plot/fit_report.hpp>
#include <sojourn/stats/time_step.hpp>

#include "command.hpp"

namespace sojourn::cli {
namespace {

constexpr std::string_view mixture_word = "erlang-mixture";
constexpr std::string_view coxian_word = "coxian";

struct FitArguments {
  std::filesystem::path input, save;
  SampleOptions columns;
  NameList ignore;
  std::string family{mixture_word};
  ErlangMixtureOptions mixture;
  std::optional<int> phases, max_phases;
  std::optional<Criterion> criterion;
  std::optional<double> time_step;
  std::vector<double> times;

  [[nodiscard]] bool sets_order() const { return phases || max_phases || criterion; }
};

/// A fit of any family.
struct NamedFit : OrderedFit<AnyLaw<>> {
  std::string name;
  double sum_of_squares = undefined;

  template <std::derived_from<FitSummary> Fit>
  NamedFit(std::string family, const Fit& fit)
      : OrderedFit{{fit, fit.law}}, name(std::move(family)) {
    if constexpr (requires { fit.sum_of_squares; }) sum_of_squares = fit.sum_of_squares;
    if constexpr (requires { fit.orders; }) {
      phases = fit.phases;
      orders = fit.orders;
      name += text(" of ", phases, phases == 1 ? " phase" : " phases");
    }
  }
};

std::string law_title(const LawFamily& family) {
  std::string title = text(family.title(), " law");
  title[0] = std::toupper(title[0], std::locale::classic());
  return title;
}

std::vector<std::pair<std::string, std::string>> family_words() {
  std::vector<std::pair<std::string, std::string>> words;
  for (const std::string_view word : {mixture_word, coxian_word}) words.emplace_back(word, word);
  for (const LawFamily& family : law_families())
    std::ranges::replace(words.emplace_back(family.name(), family.name()).first, '_', '-');
  return words;
}

void check_fit_options(const FitArguments& arguments) {
  const bool is_mixture = arguments.family == mixture_word;
  require(is_mixture || arguments.mixture.shapes.empty(),
          "--shapes: only an Erlang mixture has them");
  require(is_mixture || arguments.mixture.method == FitMethod::likelihood,
          "--method: only an Erlang mixture can be fitted by least squares");
  require(is_mixture || arguments.family == coxian_word || !arguments.sets_order(),
          "--phases, --max-phases and --criterion are for Erlang mixtures and Coxian laws");
  const double step = arguments.time_step.value_or(0);
  require(step >= 0, "--time-step: it must be 0 or more, not ", step);
  require(
      step == 0 || arguments.mixture.method == FitMethod::likelihood,
      "--time-step: least squares takes no intervals, and meets the curve at the recorded times");
  for (const double time : arguments.times)
    require(time >= 0, "--times: a time must be 0 or more, not ", time);
}

NamedFit fit_as_asked(const Sample& sample, const FitArguments& arguments, const Context& context) {
  if (const LawFamily* family = find_law_family(arguments.family))
    return {law_title(*family), fit_law(sample, *family)};
  OrderOptions order{.phases = arguments.phases, .progress = context.progress};
  order.criterion = arguments.criterion.value_or(order.criterion);
  order.max_phases = arguments.max_phases;
  if (arguments.family == coxian_word) return {"Coxian law", fit_coxian(sample, order)};

  ErlangMixtureOptions mixture = arguments.mixture;
  mixture.seed = context.seed;
  const bool by_likelihood = mixture.method == FitMethod::likelihood;
  const char* name = by_likelihood ? "Erlang mixture" : "Erlang mixture by least squares";
  if (!arguments.sets_order()) return {name, fit_erlang_mixture(sample, mixture)};

  const auto searched = fit_erlang_shapes(sample, order);
  if (by_likelihood) return {name, searched};
  mixture.shapes = searched.law.shapes();
  ErlangMixtureFit fit = fit_erlang_mixture(sample, mixture);
  fit.parameters = searched.parameters;  // the data chose these shapes too
  return {name, fit};
}

Json fit_json(const NamedFit& fit) {
  Json json{{"law", law_json(fit.law)},
            {"log_likelihood", fit.log_likelihood},
            {"converged", fit.converged},
            {"parameters", fit.parameters},
            {"aic", fit.aic()},
            {"bic", fit.bic()},
            {"gap", fit.gap},
            {"observations", fit.observations},
            {"events", fit.events},
            {"zero_length", fit.zero_length},
            {"time_step", fit.time_step},
            {"follow_up", fit.follow_up},
            {"extrapolated", Json::array()}};
  if (!std::isnan(fit.sum_of_squares)) json["sum_of_squares"] = fit.sum_of_squares;
  if (!fit.orders.empty()) json["phases"] = fit.phases;
  for (const OrderScore& order : fit.orders) {
    json["orders"].push_back({{"phases", order.phases},
                              {"log_likelihood", order.log_likelihood},
                              {"parameters", order.parameters},
                              {"aic", order.aic},
                              {"bic", order.bic}});
  }
  return json;
}

/// Lists a field among those that the data do not identify, and gives the word for a table.
const char* mark_field(Json& json, const std::string& field, bool is_identified) {
  if (is_identified) return "";
  Json& listed = json["extrapolated"];
  if (!std::ranges::contains(listed, Json(field))) listed.push_back(field);
  return "extrapolated";
}

/// Under late entry, it adds what the data do identify: the wait of those who lasted until then.
plot::Table add_fit_summary(const NamedFit& fit, Json& json) {
  plot::Table table{.header = {"summary", "value", ""}};
  const auto add = [&](const std::string& label, const char* field, double value, bool is_known) {
    json[field] = value;
    table.add({label, value, mark_field(json, field, is_known)});
  };
  const double middle = median(fit.law);
  add("median", "median", middle, fit.identifies(0, middle));
  add("mean", "mean", mean(fit.law), fit.identifies_mean);
  add("mean up to " + plot::number(fit.follow_up), "restricted_mean",
      restricted_mean(fit.law, fit.follow_up), fit.identifies(0, fit.follow_up));
  if (const double start = fit.unwatched.to; start > 0) {
    json["watched_from"] = start;
    const double later = start + median(remaining_time(fit.law, start));
    add("median, having lasted to " + plot::number(start), "conditional_median", later,
        fit.identifies(start, later));
  }
  return table;
}

plot::Table add_fitted_values(const NamedFit& fit, const std::vector<double>& times, Json& json) {
  const double start = fit.unwatched.to;
  plot::Table table{.header = {"time", "cdf", "survival", "density", "hazard"}};
  if (start > 0) table.header.push_back("cdf, having lasted to " + plot::number(start));
  table.header.emplace_back();
  const auto remaining = remaining_time(fit.law, start);
  for (std::size_t i = 0; const auto& at : values_over(fit.law, times)) {
    const double time = times[i];
    const bool knows_cdf = fit.identifies(0, time);
    const bool knows_hazard = fit.identifies(time, time);
    std::vector<plot::Cell> row{time};
    json["times"].push_back(time);
    const auto add = [&](const char* field, double value, bool is_known) {
      json[field].push_back(value);
      row.emplace_back(value);
      mark_field(json, field, is_known);
    };
    add("cdf", at.cdf, knows_cdf);
    add("survival", at.pending + never(fit.law), knows_cdf);
    add("density", at.density, knows_cdf);
    add("hazard", at.hazard, knows_hazard);
    if (start > 0)
      add("conditional_cdf", time < start ? undefined : cdf(remaining, time - start),
          fit.identifies(start, std::max(time, start)));
    const char* partly = knows_hazard ? "cdf, survival and density extrapolated" : "extrapolated";
    row.emplace_back(knows_cdf ? "" : partly);
    table.add(std::move(row));
    ++i;
  }
  return table;
}

std::string describe_sample(const NamedFit& fit) {
  std::string words = text(plot::number(fit.observations, 7), " observations, ",
                           plot::number(fit.events, 7), " events");
  if (fit.time_step > 0)
    words += text(". Times are in whole steps, so an event at t fell in (t - ",
                  plot::number(fit.time_step), ", t]");
  return words;
}

Output run_fit(const FitArguments& arguments, const Context& context) {
  check_fit_options(arguments);
  SampleOptions columns = arguments.columns;
  const Csv csv = read_csv(arguments.input, columns.csv());
  columns.ignore = arguments.ignore.among(csv.names());
  Sample sample = read_sample(csv, columns);
  if (arguments.mixture.method == FitMethod::least_squares)
    for (Index row = 0; row < sample.size(); ++row)
      if (sample[row].is_interval())
        refuse(csv.place(row), ": least squares needs exact or censored times, not an interval");
  if (arguments.time_step) sample = with_time_step(sample, *arguments.time_step);
  NamedFit fit = fit_as_asked(sample, arguments, context);
  fit.time_step = arguments.time_step.value_or(fit.time_step);

  Output output{.json = fit_json(fit), .warnings = fit.warnings};
  const std::string counts = describe_sample(fit);
  plot::ScoreTable scores;
  scores.add_fit(fit.name, fit);
  const plot::Table parameters = plot::fitted_parameter_table(fit.law);
  const plot::Table summary = add_fit_summary(fit, output.json);
  const plot::Table values = add_fitted_values(fit, arguments.times, output.json);
  output.text =
      text(counts, ".\n\n", to_text(scores), '\n', to_text(parameters), '\n', to_text(summary));
  if (!values.rows.empty()) output.text += '\n' + to_text(values);
  if (!fit.orders.empty() && !arguments.phases)
    output.text += '\n' + to_text(plot::order_table(fit.orders, fit.phases));

  if (!arguments.save.empty())
    output.files.push_back({arguments.save, model_text(to_flowgraph_fit(fit))});
  if (!context.report) return output;

  plot::Report& report =
      output.report.emplace(fit.name, arguments.input.filename().string() + ": " + counts);
  for (const std::string& warning : output.warnings) report.warning("Note: " + warning + ".");
  report.table(parameters, "Estimated parameters").table(summary, "The fitted waiting time");
  if (!values.rows.empty()) report.table(values, "Fitted values");
  plot::add_goodness_of_fit(report, fit.law, sample);
  if (fit.orders.size() > 1) plot::add_orders(report, fit.orders, fit.phases);
  for (const LawFamily& family : law_families())
    if (family.name() != arguments.family)
      scores.add_fit(law_title(family), fit_law(sample, family));
  report.heading("Other families").table(scores, "Lower is better in the last three columns");
  return output;
}

}  // namespace

Command fit_command() {
  const auto arguments = std::make_shared<FitArguments>();
  Command command{
      .name = "fit",
      .summary = "Fit a law to waiting times",
      .run = [=](const Context& context) { return run_fit(*arguments, context); },
      .footer =
          "SAMPLE has the columns time and event (0 if censored), and optionally weight, entry\n"
          "(left truncation) and upper (the event fell after time, and by upper).\n"
          "Example: sojourn fit waits.csv --family coxian --report fit.html"};
  command.input("SAMPLE", arguments->input, "A CSV file of waiting times").required();
  command.choice("--family", arguments->family, family_words(), "The kind of law");
  command.option("--phases", arguments->phases,
                 "Phases in all; a mixture tries every split into shapes");
  command
      .option("--shapes", arguments->mixture.shapes,
              "A mixture's shapes; by default the data choose them")
      .excludes("--phases");
  command
      .choice("--criterion", arguments->criterion,
              {{"bic", Criterion::bic}, {"aic", Criterion::aic}},
              "Choose the number of phases by this; for a Coxian law the default is bic")
      .excludes("--phases")
      .excludes("--shapes");
  command.option("--max-phases", arguments->max_phases, "The most that the choice may take")
      .excludes("--phases")
      .excludes("--shapes");
  command.choice(
      "--method", arguments->mixture.method,
      {{"likelihood", FitMethod::likelihood}, {"least-squares", FitMethod::least_squares}},
      "For a mixture; least squares is to Kaplan-Meier, as in Rubio and others");
  command.option("--time-step", arguments->time_step,
                 "An event at t fell in (t - X, t]; 0 means exactly at t. By default, whole years "
                 "and other coarse steps are found from the times");
  command.option("--times", arguments->times, "Give the fitted law's values at these times");
  command.output("--save", arguments->save, "Save the fit, as a flowgraph from 'start' to 'event'");
  SampleOptions& columns = arguments->columns;
  for (const auto& [role, name] : {std::pair{"time", &columns.time},
                                   {"event", &columns.event},
                                   {"weight", &columns.weight},
                                   {"entry", &columns.entry},
                                   {"upper", &columns.upper}})
    command.option(text("--", role, "-column"), *name, text("The column to read as ", role))
        .value("COLUMN");
  command.flag("--all-events", columns.all_events, "Nothing is censored: read no event column")
      .excludes("--event-column");
  command.option("--ignore", arguments->ignore, "Columns that are not what their names suggest")
      .value("COLUMN,...");
  command.choice("--unit", columns.unit, time_units(),
                 "The unit to count in from entry, when times are dates");
  command.choice("--date-order", columns.date_order, date_orders(), "How to read 03/04/2021");
  return command;
}

}  // namespace sojourn::cli
