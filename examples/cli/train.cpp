// sojourn train: a metastasis network from one cancer's counts.
#include <algorithm>
#include <memory>
#include <string>

#include <sojourn/io/chain.hpp>
#include <sojourn/io/sites.hpp>
#include <sojourn/plot/spread_report.hpp>

#include "command.hpp"
#include "simulated_json.hpp"

namespace sojourn::cli {
namespace {

struct TrainArguments {
  std::filesystem::path input, save;
  std::string primary, destination;
  SitesOptions columns;
  SpreadOptions analysis;
};

Json nearest_json(const NearestChain& nearest) {
  return {{"matrix", json_array(nearest.chain.dense())},
          {"residual", nearest.residual},
          {"converged", nearest.converged}};
}

Json spread_json(const SpreadAnalysis& analysis) {
  const Ensemble& ensemble = analysis.ensemble;
  const Labels& states = ensemble.mean.states();
  Json json{{"states", states.names()},
            {"primary", analysis.problem.primary},
            {"target", json_array(analysis.problem.target)},
            {"mean", json_array(ensemble.mean.dense())},
            {"sd", json_array(ensemble.sd)},
            {"ensemble", ensemble.size},
            {"converged", ensemble.unconverged == 0},
            {"reaches_target", ensemble.strayed == 0},
            {"largest_residual", ensemble.largest_residual},
            {"outside_target", plot::names_of(states, ensemble.outside)},
            {"rank", ensemble.rank()},
            {"self_seeding", plot::names_of(states, self_seeding(ensemble.mean))},
            {"least_squares", nearest_json(analysis.least_squares)},
            {"max_entropy", nearest_json(analysis.max_entropy)}};
  json["singular_values"] = {{"mean", json_array(ensemble.singular_mean)},
                             {"sd", json_array(ensemble.singular_sd)},
                             {"members", ensemble.singular_size}};
  json["convergence"] = {{"residual", json_array(ensemble.levels)},
                         {"steps_mean", json_array(ensemble.steps_mean)},
                         {"steps_sd", json_array(ensemble.steps_sd)}};
  json["passage"] = {{"mean", json_array(analysis.passage.mean.row(analysis.primary))},
                     {"sd", json_array(analysis.passage.sd.row(analysis.primary))}};
  for (const SiteOrder& order : analysis.orders)
    json["sites"].push_back({{"site", states[order.site]},
                             {"direct", order.direct},
                             {"two_step", order.two_step},
                             {"via", states[order.via]},
                             {"order", order.second_order ? 2 : 1}});
  if (analysis.simulated) json["simulated"] = simulated_json(*analysis.simulated);
  if (analysis.resampled)
    json["resampled"] = {{"mean", json_array(analysis.resampled->mean)},
                         {"sd", json_array(analysis.resampled->sd)},
                         {"replicates", analysis.resampled->replicates},
                         {"failed", analysis.resampled->failed}};
  return json;
}

std::string spread_text(const SpreadAnalysis& analysis) {
  constexpr std::size_t most = 40;
  plot::Table table = plot::order_table(analysis);
  table.header.insert(table.header.end(), {"SD of data", "mean steps"});
  if (analysis.simulated) table.header.emplace_back("walkers' mean");
  table.rows.resize(std::min(table.rows.size(), most));
  for (std::size_t k = 0; k < table.rows.size(); ++k) {
    const Index site = analysis.orders[k].site;
    const double sd =
        analysis.resampled ? analysis.resampled->sd(analysis.primary, site) : undefined;
    table.rows[k].emplace_back(plot::fixed(sd, 5));
    table.rows[k].emplace_back(plot::fixed(analysis.passage.mean(analysis.primary, site), 2));
    if (analysis.simulated)
      table.rows[k].emplace_back(plot::fixed(analysis.simulated->mean[site], 2));
  }
  return text("From ", plot::printable(analysis.problem.primary), ", in the mean of ",
              analysis.ensemble.size, " trained chains:\n\n", to_text(table),
              analysis.orders.size() > most ? "... (--json has every site)\n" : "");
}

Output run_train(const TrainArguments& arguments, const Context& context) {
  require(!arguments.columns.generic.empty() ||
              arguments.columns.generic_source != GenericSource::column,
          "--generic: name the column for all primaries together, or give --generic-from all|even");
  if (!context.report) context.refuse_given({"--to"}, "without --report");
  const SiteCounts table = read_sites(arguments.input, arguments.columns);
  const SpreadProblem problem = spread_problem(table, arguments.primary);
  require(arguments.analysis.resamples.value_or(0) == 0 || has_whole_counts(problem),
          "--resamples: ", in_quotes(arguments.columns.target),
          " holds shares, and only whole counts can be resampled");
  const Labels& states = problem.start.states();
  require(arguments.destination.empty() || states.find(arguments.destination),
          "--to: there is no site ", in_quotes(arguments.destination), " among ", states.listed());
  SpreadOptions options = arguments.analysis;
  options.seed = context.seed;
  options.threads = context.threads;
  options.progress = context.progress;
  const SpreadAnalysis analysis = analyse_spread(problem, options);

  Output output{.text = spread_text(analysis), .warnings = spread_warnings(analysis)};
  if (context.json) output.json = spread_json(analysis);
  if (table.summed.size() > 0) {
    output.text +=
        "\nThe generic shares are the sum of " + plot::printable(table.summed.listed()) + ".\n";
    output.json["generic_columns"] = table.summed.names();
  }
  if (context.report)
    plot::add_spread_sections(
        output.report.emplace("The spread from " + problem.primary,
                              arguments.input.filename().string() +
                                  ", numbered as in Newton and others, PLoS ONE 7:e34637 (2012)"),
        analysis, arguments.destination);
  if (!arguments.save.empty())
    output.files.push_back({arguments.save, model_text(analysis.ensemble.mean)});
  return output;
}

}  // namespace

Command train_command() {
  const auto arguments = std::make_shared<TrainArguments>();
  Command command{
      .name = "train",
      .summary = "Train a metastasis network to the sites where a cancer is found",
      .run = [=](const Context& context) { return run_train(*arguments, context); },
      .footer =
          "Example: sojourn train examples/data/lung_autopsy.csv --primary Lung \\\n"
          "           --target lung_count --generic generic_share_estimate --report lung.html"};
  SitesOptions& columns = arguments->columns;
  SpreadOptions& analysis = arguments->analysis;
  command.input("SITES", arguments->input, "A CSV file with a row for each site").required();
  command.option("--primary", arguments->primary, "The primary site; it may be a new name")
      .value("SITE")
      .required();
  command.option("--target", columns.target, "Counts or shares for this primary")
      .value("COLUMN")
      .required();
  command.option("--generic", columns.generic, "Counts or shares for all primaries")
      .value("COLUMN");
  command
      .choice("--generic-from", columns.generic_source,
              {{"all", GenericSource::all_columns}, {"even", GenericSource::even}},
              "With no such column: the sum of all columns, or equal shares")
      .excludes("--generic");
  command.option("--site-column", columns.site, "The names of the sites").value("COLUMN");
  command.option("--ensemble", analysis.ensemble,
                 "Chains to train; by default 1000, and fewer above 1000 sites");
  command.option("--step-size", analysis.training.step_size,
                 "The search's step, over its residual");
  command.option("--tolerance", analysis.training.tolerance, "The residual at which to stop");
  command.option("--max-steps", analysis.training.max_steps, "The most steps of one search");
  command.flag("--every-row", analysis.training.every_row,
               "Also move the rows of sites outside the target, as the paper does");
  command.option(
      "--walkers", analysis.walkers,
      "Walkers on the mean chain; by default 10000, and fewer above 1000 sites; 0 for none");
  command.option("--resamples", analysis.resamples,
                 "Resamples of the counts; by default 1000; 0 for none");
  command.option("--to", arguments->destination, "Where the report's pathways lead").value("SITE");
  command.output("--save", arguments->save, "Save the mean chain, for 'sojourn chain'");
  return command;
}

}  // namespace sojourn::cli
