#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sojourn/dbn/inference.hpp>
#include <sojourn/dbn/learning.hpp>
#include <sojourn/dbn/particles.hpp>
#include <sojourn/dbn/time_to_event.hpp>
#include <sojourn/io/evidence.hpp>
#include <sojourn/io/network.hpp>
#include <sojourn/plot/network_report.hpp>

#include "command.hpp"

namespace sojourn::cli {
namespace {

struct NetworkArguments {
  std::filesystem::path network, evidence, sequences, save, dot;
  NetworkFileOptions file;
  EvidenceColumns columns;
  std::optional<Index> steps, particles;
  std::vector<std::string> nodes, given, event;
  double slice_length = 1, prior = 1, gigabytes = 2;
  bool filter = false, path = false;

  [[nodiscard]] dbn::EngineOptions engine() const { return {.memory_limit = gigabytes * 1e9}; }
};

/// NODE=STATE,STATE,NODE=STATE: a word without a node adds a state to the condition before it.
dbn::Event parse_event(const dbn::Nodes& nodes, const std::vector<std::string>& words,
                       const char* option) {
  dbn::Event event;
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    const bool has_node = equals != std::string::npos && nodes.names().find(word.substr(0, equals));
    require(has_node || !event.conditions.empty(), option, ": ", in_quotes(word),
            " is not NODE=STATE; the nodes are ", nodes.names().listed());
    if (has_node) event.conditions.push_back({word.substr(0, equals), {}});
    event.conditions.back().states.push_back(has_node ? word.substr(equals + 1) : word);
  }
  sojourn::detail::at_place([&] { return option; },
                            [&] { return dbn::detail::masks_of(nodes, event); });
  return event;
}

std::string joined_words(const std::vector<std::string>& words) {
  std::string all;
  for (const auto& word : words) all += (all.empty() ? "" : ", ") + plot::printable(word);
  return all;
}

/// One run of the subcommand. Each part adds to the text, the JSON and the report.
class NetworkRun {
 public:
  NetworkRun(const NetworkArguments& arguments, const Context& context)
      : arguments_(arguments),
        context_(context),
        network_(read_network(arguments.network, arguments.file)),
        evidence_(arguments.evidence.empty()
                      ? dbn::Evidence(network_)
                      : read_evidence(arguments.evidence, network_, arguments.columns)),
        steps_(arguments.steps.value_or(
            network_.is_dynamic() && evidence_.last_slice() == 0 ? 10 : evidence_.last_slice())),
        nodes_(arguments.nodes.empty() ? network_.nodes().names().names() : arguments.nodes),
        clock_{arguments.slice_length, arguments.slice_length == 1 ? "Slice" : "Time"} {
    require(clock_.step > 0 && clock_.step < infinity,
            "--slice-length: it must be positive and finite");
    for (const auto& node : nodes_) static_cast<void>(network_.nodes().index(node));
  }

  Output run() && {
    if (context_.report) {
      output_.report.emplace("Bayesian network", arguments_.network.filename().string())
          .heading("Structure");
      plot::add_structure(*output_.report, network_);
    }
    if (!arguments_.sequences.empty()) learn_tables();
    if (context_.report) plot::add_evidence(output_.report->heading("Results"), evidence_);
    try {
      arguments_.particles ? infer_by_sampling() : infer_exactly();
    } catch (const dbn::ImpossibleEvidence& error) {
      refuse(arguments_.evidence.string(), ": ", error.what());
    } catch (const dbn::TooLarge& error) {
      refuse<LimitError>(error.what(), " (--particles N)");
    }
    if (!arguments_.save.empty()) output_.files.push_back({arguments_.save, to_xmlbif(network_)});
    if (!arguments_.dot.empty()) output_.files.push_back({arguments_.dot, to_dot(network_)});
    return std::move(output_);
  }

 private:
  void say(const std::string& sentence) {
    output_.text += sentence + "\n";
    if (context_.report) output_.report->paragraph(sentence);
  }

  void learn_tables() {
    const Subjects subjects = read_subjects(arguments_.sequences, network_, arguments_.columns);
    const dbn::LearnOptions options{.prior = arguments_.prior,
                                    .seed = context_.seed,
                                    .threads = context_.threads,
                                    .progress = context_.progress,
                                    .engine = arguments_.engine()};
    const dbn::Learned fit = [&] {
      try {
        return learn(network_, subjects.evidence, options);
      } catch (const dbn::ImpossibleEvidence& error) {
        refuse(arguments_.sequences.string(),
               subjects.ids.size() > 0
                   ? ", subject " + in_quotes(subjects.ids[to_index(error.record())])
                   : "",
               ", ", error.what(), "; the zeros of the network are kept as its structure");
      }
    }();
    network_ = fit.network;
    output_.json["learning"] = {{"sequences", subjects.evidence.size()},
                                {"log_likelihood", fit.log_likelihood},
                                {"iterations", fit.iterations},
                                {"converged", fit.converged},
                                {"unseen_rows", fit.unseen_rows}};
    say(text("The tables were learned from ", subjects.evidence.size(),
             " sequences, with the log-likelihood ", plot::number(fit.log_likelihood, 8), "."));
    const auto starts_late = [](const dbn::Evidence& sequence) {
      return std::ranges::all_of(sequence.states(0),
                                 [](auto state) { return state == dbn::Evidence::unknown; });
    };
    if (std::ranges::all_of(subjects.evidence, starts_late))
      output_.warnings.emplace_back(
          "no sequence has a finding in slice 0, from which slices are counted");
    if (!fit.converged)
      output_.warnings.push_back(
          text("EM had not converged after ", fit.iterations, " iterations"));
    if (fit.unseen_rows > 0)
      output_.warnings.push_back(text("the sequences never use ", fit.unseen_rows,
                                      " rows of the tables, which only the prior has set"));
  }

  void infer_exactly() {
    const dbn::Event given = parse_event(network_.nodes(), arguments_.given, "--given");
    const dbn::Event event = parse_event(network_.nodes(), arguments_.event, "--event");
    const dbn::Engine engine(dbn::detail::without_observed_arcs(network_, evidence_),
                             arguments_.engine());
    output_.json["method"] = engine.route() == dbn::Route::sparse ? "sparse" : "factored";
    const dbn::QueryOptions options{.steps = steps_, .given = given, .progress = context_.progress};
    add_marginals((arguments_.filter ? dbn::filter : dbn::smooth)(engine, evidence_, options));
    if (!arguments_.event.empty())
      add_event_time(time_to_event(engine, event, evidence_,
                                   {.step = clock_.step, .progress = context_.progress}));
    if (arguments_.path) add_path(likeliest_path(engine, evidence_, steps_));
  }

  void infer_by_sampling() {
    const dbn::SampledMarginals sampled =
        (arguments_.filter ? dbn::particle_filter : dbn::particle_smooth)(
            network_, evidence_,
            {.steps = steps_,
             .particles = *arguments_.particles,
             .seed = context_.seed,
             .threads = context_.threads,
             .progress = context_.progress});
    const double least = sampled.effective_size.minCoeff();
    output_.json["method"] = "particles";
    output_.json["effective_size"] = json_array(sampled.effective_size);
    say(text("These are estimates from ", *arguments_.particles,
             " particles, whose effective number falls to ", plot::fixed(least, 0), "."));
    if (least < 100)
      output_.warnings.emplace_back(
          "some slices rest on fewer than 100 effective particles; use more, or --filter");
    add_marginals(sampled);
  }

  void add_marginals(const dbn::Marginals& marginals) {
    std::string caption = arguments_.evidence.empty() ? "Each node in the whole population"
                          : arguments_.filter ? "Each node given the evidence up to its slice"
                                              : "Each node given all the evidence";
    if (!arguments_.given.empty()) {
      caption += ", among those with " + joined_words(arguments_.given) + " in its slice";
      output_.json["condition"] = json_array(marginals.condition);
    }
    output_.json["log_evidence"] = marginals.log_evidence;
    if (!arguments_.evidence.empty())
      say("The log of the probability of the evidence is " +
          plot::number(marginals.log_evidence, 8) + ".");
    output_.text += (output_.text.empty() ? "" : "\n") + caption + ":\n" +
                    to_text(plot::marginal_table(marginals, nodes_, clock_));
    if (context_.report) plot::add_marginals(*output_.report, marginals, {nodes_, clock_, caption});
    if (!context_.json) return;
    for (const auto& node : nodes_) {
      output_.json["states"][node] = network_.nodes().states(network_.nodes().index(node)).names();
      output_.json["marginals"][node] = json_array(marginals(node));
    }
  }

  void add_event_time(const dbn::EventTime& time) {
    std::vector<double> curve;
    for (const auto& term : tabulate(time, steps_)) curve.push_back(term.cdf);
    output_.json["event"] = {{"cdf", curve},
                             {"reach", reach(time)},
                             {"median", median(time)},
                             {"mean", time.moments().mean * time.step()}};
    const std::string title = "Time until " + joined_words(arguments_.event);
    output_.text += "\n" + title + ":\n" + to_text(plot::event_time_table(time));
    if (context_.report)
      output_.report->heading(title)
          .table(plot::event_time_table(time), "The law of the time, given all the evidence.")
          .figure(svg(plot::discrete_law_chart(time, steps_, clock_.label)),
                  "The chance that it has happened, given all the evidence.");
  }

  /// The table shows only the changes.
  void add_path(const dbn::Path& path) {
    const bool dynamic = network_.is_dynamic();
    plot::Table table{
        .header = {"Node", dynamic ? "States, each from the slice in brackets" : "State"}};
    for (const auto& node : nodes_) {
      std::vector<std::string> states, changes;
      for (Index t = 0; t <= path.states.last_slice(); ++t) {
        states.emplace_back(path.states(t, node));
        if (changes.size() < 40 && (t == 0 || states.back() != states.end()[-2]))
          changes.push_back(dynamic ? text(states.back(), " (", t, ")") : states.back());
      }
      table.add({node, plot::shortened(joined_words(changes), 100)});
      output_.json["path"][node] = states;
    }
    output_.json["path_log_probability"] = path.log_probability;
    output_.text += "\nThe likeliest path:\n" + to_text(table);
    if (context_.report) output_.report->heading("The likeliest path").table(table);
  }

  const NetworkArguments& arguments_;
  const Context& context_;
  dbn::Network network_;
  dbn::Evidence evidence_;
  Index steps_;
  std::vector<std::string> nodes_;
  plot::SliceClock clock_;
  Output output_;
};

}  // namespace

Command network_command() {
  const auto a = std::make_shared<NetworkArguments>();
  Command command{
      .name = "network",
      .summary = "Prognosis from a static or dynamic Bayesian network",
      .run = [=](const Context& context) { return NetworkRun(*a, context).run(); },
      .footer =
          "Evidence has the columns slice,node,state (and likelihood, for soft evidence), or\n"
          "slice and a column for each node. Sequences to learn from also have id. For example:\n"
          "  sojourn network tests/data/networks/cll.bif --steps 50 --event Survival=no"};
  command.input("NETWORK", a->network, "A BIF, XMLBIF or XDSL file").required();
  command.option("--steps", a->steps,
                 "The last slice; by default the last with evidence, or else 10");
  command.input("--evidence", a->evidence, "What is known of one subject");
  command.option("--nodes", a->nodes, "Report only these nodes").value("NODE,...");
  command.flag("--filter", a->filter, "Use only the evidence up to each slice");
  command.option("--given", a->given, "Report each slice among those in this state")
      .value("NODE=STATE,...");
  command.option("--event", a->event, "Also give the time until a node is in one of these states")
      .value("NODE=STATE,...");
  command.option("--slice-length", a->slice_length, "The time that a slice lasts");
  command.flag("--path", a->path, "Also give the likeliest states of all nodes together");
  command
      .option("--particles", a->particles,
              "Estimate by sampling, for a network too large to be exact")
      .excludes("--given")
      .excludes("--event")
      .excludes("--path");
  command.option("--memory", a->gigabytes, "The most that exact inference may use for a slice")
      .value("GB");
  command.input("--learn", a->sequences, "First learn the tables from these sequences");
  command.option("--prior", a->prior, "The count that the prior adds to each entry")
      .needs("--learn");
  command.output("--save", a->save, "Write the network as XMLBIF");
  command.output("--dot", a->dot, "Write the graph for Graphviz");
  command.flag("--rescale", a->file.rescale, "Rescale rows that miss a sum of 1 by more than 1e-6");
  command.flag("--static", a->file.as_static, "Do not take X0 and Xt for two slices of X");
  command.choice("--xdsl-order", a->file.xdsl_order,
                 {{"auto", XdslOrder::automatic},
                  {"genie", XdslOrder::genie},
                  {"pyagrum", XdslOrder::pyagrum}},
                 "Whose order of parents an XDSL file follows");
  command.option("--id-column", a->columns.id, "The column of subjects").value("COLUMN");
  command.option("--slice-column", a->columns.slice, "The column of slices").value("COLUMN");
  command.option("--node-column", a->columns.node, "The column of nodes").value("COLUMN");
  command.option("--state-column", a->columns.state, "The column of states").value("COLUMN");
  command.option("--likelihood-column", a->columns.likelihood, "The column of likelihoods")
      .value("COLUMN");
  command.option("--ignore", a->columns.ignore, "Columns to leave unread").value("COLUMN,...");
  return command;
}

}  // namespace sojourn::cli
