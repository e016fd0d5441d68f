// sojourn fit: one law for a sample of waiting times.
#include <cmath>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/io/flowgraph.hpp>
#include <sojourn/io/law.hpp>
#include <sojourn/io/sample.hpp>
#include <sojourn/laws/fit_coxian.hpp>
#include <sojourn/laws/fit_erlang_mixture.hpp>
#include <sojourn/laws/fit_erlang_shapes.hpp>
#include <sojourn/laws/fit_parametric.hpp>
#include <sojourn/plot/fit_report.hpp>

#include "command.hpp"

namespace sojourn::cli {
namespace {

enum class FitFamily { erlang_mixture, coxian, gamma, weibull, lognormal };

struct FitArguments {
  std::filesystem::path input, save;
  SampleOptions columns;
  FitFamily family = FitFamily::erlang_mixture;
  ErlangMixtureOptions mixture;
  std::optional<int> phases, max_phases;
  std::optional<Criterion> criterion;
  std::vector<double> times;

  [[nodiscard]] bool sets_order() const { return phases || max_phases || criterion; }
};

/// A fit of any family.
struct NamedFit : OrderedFit<AnyLaw<>> {
  std::string name;
  double sum_of_squares = undefined;

  template <class Fit>
  NamedFit(std::string family, const Fit& fit)
      : OrderedFit{{fit.law, fit.log_likelihood, fit.parameters, fit.observations, fit.zero_length,
                    fit.converged, fit.warnings, fit.events, fit.follow_up}},
        name(std::move(family)) {
    if constexpr (requires { fit.sum_of_squares; }) sum_of_squares = fit.sum_of_squares;
    if constexpr (requires { fit.orders; }) {
      phases = fit.phases;
      orders = fit.orders;
      name += text(" of ", phases, phases == 1 ? " phase" : " phases");
    }
  }
};

void check_fit_options(const FitArguments& arguments) {
  const bool is_mixture = arguments.family == FitFamily::erlang_mixture;
  require(is_mixture || arguments.mixture.shapes.empty(),
          "--shapes: only an Erlang mixture has them");
  require(is_mixture || arguments.mixture.method == FitMethod::likelihood,
          "--method: only an Erlang mixture can be fitted by least squares");
  require(is_mixture || arguments.family == FitFamily::coxian || !arguments.sets_order(),
          "--phases, --max-phases and --criterion are for Erlang mixtures and Coxian laws");
  for (const double time : arguments.times)
    require(time >= 0, "--times: a time must be 0 or more, not ", time);
}

NamedFit fit_as_asked(const Sample& sample, const FitArguments& arguments, const Context& context) {
  if (arguments.family == FitFamily::gamma) return {"Gamma law", fit_gamma(sample)};
  if (arguments.family == FitFamily::weibull) return {"Weibull law", fit_weibull(sample)};
  if (arguments.family == FitFamily::lognormal) return {"Lognormal law", fit_lognormal(sample)};
  OrderOptions order{.phases = arguments.phases, .progress = context.progress};
  order.criterion = arguments.criterion.value_or(order.criterion);
  order.max_phases = arguments.max_phases.value_or(order.max_phases);
  if (arguments.family == FitFamily::coxian) return {"Coxian law", fit_coxian(sample, order)};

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
            {"observations", fit.observations},
            {"events", fit.events},
            {"zero_length", fit.zero_length},
            {"follow_up", fit.follow_up},
            {"restricted_mean", restricted_mean(fit.law, fit.follow_up)},
            {"mean", mean(fit.law)},
            {"median", median(fit.law)}};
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

plot::Table add_fitted_values(const AnyLaw<>& law, const std::vector<double>& times, Json& json) {
  plot::Table table{.header = {"time", "cdf", "survival", "density", "hazard"}};
  for (auto time = times.begin(); const auto& at : values_over(law, times)) {
    table.add({*time, at.cdf, at.pending, at.density, at.hazard});
    json["times"].push_back(*time++);
    json["cdf"].push_back(at.cdf);
    json["survival"].push_back(at.pending);
    json["density"].push_back(at.density);
    json["hazard"].push_back(at.hazard);
  }
  return table;
}

Output run_fit(const FitArguments& arguments, const Context& context) {
  check_fit_options(arguments);
  const Sample sample = read_sample(arguments.input, arguments.columns);
  const NamedFit fit = fit_as_asked(sample, arguments, context);

  Output output{.json = fit_json(fit), .warnings = fit.warnings};
  const std::string counts = text(plot::number(fit.observations, 7), " observations, ",
                                  plot::number(fit.events, 7), " events");
  plot::ScoreTable scores;
  scores.add_fit(fit.name, fit);
  const plot::Table parameters = plot::fitted_parameter_table(fit.law);
  const plot::Table summary{
      {"median", "mean", "mean up to " + plot::number(fit.follow_up)},
      {{median(fit.law), mean(fit.law), restricted_mean(fit.law, fit.follow_up)}}};
  const plot::Table values = add_fitted_values(fit.law, arguments.times, output.json);
  output.text =
      text(counts, ".\n\n", to_text(scores), '\n', to_text(parameters), '\n', to_text(summary));
  if (!values.rows.empty()) output.text += '\n' + to_text(values);
  if (!fit.orders.empty() && !arguments.phases)
    output.text += '\n' + to_text(plot::order_table(fit.orders, fit.phases));

  if (!arguments.save.empty())
    output.files.push_back(
        {arguments.save, model_text(Flowgraph<>({{"start", "event", 1.0, fit.law}}))});
  if (!context.report) return output;

  plot::Report& report =
      output.report.emplace(fit.name, arguments.input.filename().string() + ": " + counts);
  for (const std::string& warning : output.warnings) report.warning("Note: " + warning + ".");
  report.table(parameters, "Estimated parameters").table(summary, "The fitted waiting time");
  if (!values.rows.empty()) report.table(values, "Fitted values");
  plot::add_goodness_of_fit(report, fit.law, sample);
  if (fit.orders.size() > 1) plot::add_orders(report, fit.orders, fit.phases);
  if (arguments.family != FitFamily::gamma) scores.add_fit("Gamma law", fit_gamma(sample));
  if (arguments.family != FitFamily::weibull) scores.add_fit("Weibull law", fit_weibull(sample));
  if (arguments.family != FitFamily::lognormal)
    scores.add_fit("Lognormal law", fit_lognormal(sample));
  report.heading("Other families").table(scores, "Lower AIC and BIC are better");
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
  command.choice("--family", arguments->family,
                 {{"erlang-mixture", FitFamily::erlang_mixture},
                  {"coxian", FitFamily::coxian},
                  {"gamma", FitFamily::gamma},
                  {"weibull", FitFamily::weibull},
                  {"lognormal", FitFamily::lognormal}},
                 "The kind of law");
  command.option("--phases", arguments->phases,
                 "Phases in all; a mixture tries every split into shapes");
  command
      .option("--shapes", arguments->mixture.shapes,
              "A mixture's shapes; by default 1,3,5, adapted to the data")
      .excludes("--phases");
  command
      .choice("--criterion", arguments->criterion,
              {{"bic", Criterion::bic}, {"aic", Criterion::aic}},
              "Choose the number of phases by this; for a Coxian law the default is bic")
      .excludes("--phases")
      .excludes("--shapes");
  command
      .option("--max-phases", arguments->max_phases,
              text("The most that the choice tries; by default ", OrderOptions{}.max_phases))
      .excludes("--phases")
      .excludes("--shapes");
  command.choice(
      "--method", arguments->mixture.method,
      {{"likelihood", FitMethod::likelihood}, {"least-squares", FitMethod::least_squares}},
      "For a mixture; least squares is to Kaplan-Meier, as in Rubio and others");
  command.option("--times", arguments->times, "Give the fitted law's values at these times");
  command.output("--save", arguments->save, "Save the law, as a flowgraph from 'start' to 'event'");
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
  return command;
}

}  // namespace sojourn::cli
