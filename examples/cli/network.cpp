#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <sojourn/dbn/absorbing.hpp>
#include <sojourn/dbn/learning.hpp>
#include <sojourn/dbn/particles.hpp>
#include <sojourn/dbn/question.hpp>
#include <sojourn/io/network.hpp>
#include <sojourn/plot/network_report.hpp>

#include "command.hpp"
#include "network_arguments.hpp"

namespace sojourn::cli {
namespace {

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
        files_(arguments, network_, context),
        evidence_(files_.evidence
                      ? read_evidence(*files_.evidence, network_, files_.columns(*files_.evidence))
                      : dbn::Evidence(network_)),
        steps_(arguments.steps.value_or(
            network_.is_dynamic() && evidence_.last_slice() == 0 ? 10 : evidence_.last_slice())),
        nodes_(arguments.nodes.empty() ? network_.nodes().names().names()
                                       : arguments.nodes.among(network_.nodes().names())),
        given_(parse_event(network_.nodes(), arguments.given, "--given")),
        event_(parse_event(network_.nodes(), arguments.event, "--event")),
        absorbing_(parse_event(network_.nodes(), arguments.absorbing, "--absorbing")),
        clock_{arguments.slice_length, arguments.slice_length == 1 ? "Slice" : "Time"} {
    require(clock_.step > 0 && clock_.step < infinity,
            "--slice-length: it must be positive and finite");
    for (const auto& node : Labels(nodes_)) static_cast<void>(network_.nodes().index(node));
    if (!network_.is_dynamic())
      context.refuse_given(
          {"--slice-length", "--filter", "--event", "--absorbing", "--no-other-absorbing"},
          "on a static network");
    if (arguments.particles && !files_.sequences)
      context.refuse_given({"--memory"}, "with --particles");
    if (files_.evidence)
      output_.warnings =
          unread_columns(*files_.evidence, network_, files_.columns(*files_.evidence));
    network_ = with_absorbing(network_, absorbing_);
  }

  Output run() && {
    if (context_.report) {
      output_.report.emplace("Bayesian network", arguments_.network.filename().string())
          .heading("Structure");
      plot::add_structure(*output_.report, network_);
    }
    if (files_.sequences) learn_tables(*files_.sequences);
    if (context_.report) plot::add_evidence(output_.report->heading("Results"), evidence_);
    try {
      arguments_.particles ? infer_by_sampling() : infer_exactly();
    } catch (const dbn::ImpossibleEvidence& error) {
      refuse(arguments_.evidence.string(), ": ", error.what());
    } catch (const dbn::TooLarge& error) {
      refuse<LimitError>(
          error.what(),
          "; ask about fewer --nodes or --steps, or estimate the answer with --particles N");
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

  void learn_tables(const Csv& file) {
    const Subjects subjects = read_subjects(file, network_, files_.columns(file));
    const dbn::Learned fit = learn_from(subjects);
    network_ = fit.network;
    output_.json["learning"] = {{"sequences", subjects.evidence.size()},
                                {"log_likelihood", fit.log_likelihood},
                                {"iterations", fit.iterations},
                                {"restarts", fit.restarts},
                                {"converged", fit.converged},
                                {"unseen_rows", fit.unseen_rows},
                                {"unlearned", fit.unlearned}};
    if (context_.report) output_.report->heading("Learning");
    say(text("The tables were learned from ", subjects.evidence.size(),
             " sequences, with the log-likelihood ", plot::number(fit.log_likelihood, 8), "."));
    add_shares(fit.shares);
    warn_of_learning(subjects, fit);
  }

  [[nodiscard]] dbn::Learned learn_from(const Subjects& subjects) const {
    const std::string file = arguments_.sequences.string();
    try {
      return learn(network_, subjects.evidence,
                   {.prior = arguments_.prior,
                    .seed = context_.seed,
                    .threads = context_.threads,
                    .progress = context_.progress,
                    .engine = arguments_.engine(),
                    .restarts = arguments_.restarts,
                    .absorbing = absorbing_,
                    .no_other_absorbing = arguments_.no_other_absorbing});
    } catch (const dbn::ImpossibleEvidence& error) {
      const Labels& ids = subjects.ids;
      refuse(file, ids.size() > 0 ? ", subject " + in_quotes(ids[to_index(error.record())]) : "",
             ", ", error.what(), "; the zeros of the network are kept as its structure");
    } catch (const NoEstimate& error) {
      refuse(file, ": ", error.what());
    }
  }

  void warn_of_learning(const Subjects& subjects, const dbn::Learned& fit) {
    std::vector<std::string>& warnings = output_.warnings;
    warnings.insert(warnings.end(), subjects.warnings.begin(), subjects.warnings.end());
    if (fit.shares.seen.col(0).isZero())
      warnings.emplace_back("no sequence has a finding in slice 0, from which slices are counted");
    if (!fit.converged)
      warnings.push_back(text("EM had not converged after ", fit.iterations, " iterations"));
    if (fit.unseen_rows > 0)
      warnings.push_back(text("the sequences never use ", fit.unseen_rows,
                              " rows of the tables; each is the pooled row, or else as it was"));
    if (!fit.unlearned.empty())
      warnings.push_back(text("the sequences say nothing of ", Labels(fit.unlearned).listed(),
                              ", whose tables are as they were"));
    if (!fit.never_left.conditions.empty())
      warnings.push_back(text("no sequence leaves ", describe(fit.never_left),
                              ", though the network may; --absorbing rules that out"));
    if (const auto misfit = worst_misfit(fit.shares))
      warnings.push_back(text("the network does not fit the sequences: in slice ", misfit->slice,
                              " the share of ", misfit->node, " = ", misfit->state, " is ",
                              plot::fixed(misfit->observed, 3), ", and is fitted as ",
                              plot::fixed(misfit->fitted, 3)));
  }

  /// For those of the reported nodes that the sequences show; or if there are none, for all such.
  void add_shares(const dbn::Shares& shares) {
    const auto only_seen = [&](std::vector<std::string> names) {
      std::erase_if(names, [&](const std::string& name) {
        return shares.seen.row(to_index(network_.nodes().index(name))).isZero();
      });
      return names;
    };
    std::vector<std::string> nodes = only_seen(nodes_);
    if (nodes.empty()) nodes = only_seen(network_.nodes().names().names());
    output_.text += "\n" + plot::share_caption(shares) + ":\n" +
                    to_text(plot::share_table(shares, nodes, clock_));
    if (context_.report) plot::add_shares(*output_.report, shares, nodes, clock_);
    Json& json = output_.json["learning"];
    json["ends"] = json["shares"] = Json::object();
    for (const auto& [node, states] : shares.ends.conditions) json["ends"][node.name] = states;
    for (const auto& name : nodes) {
      const std::size_t node = network_.nodes().index(name);
      json["shares"][name] = {{"states", network_.nodes().states(node).names()},
                              {"observed", json_array(shares.observed(name))},
                              {"fitted", json_array(shares.fitted(name))},
                              {"seen", json_array(Vector<>(shares.seen.row(to_index(node))))}};
    }
  }

  void infer_exactly() {
    const dbn::EngineOptions engine = arguments_.engine();
    const dbn::Question question{.steps = steps_,
                                 .nodes = nodes_,
                                 .given = given_,
                                 .progress = context_.progress,
                                 .engine = engine};
    const dbn::Answer answer = arguments_.filter ? filter(network_, evidence_, question)
                                                 : smooth(network_, evidence_, question);
    output_.json["method"] = "unrolled";
    if (answer.route)
      output_.json["method"] = answer.route == dbn::Route::sparse ? "sparse" : "factored";
    add_marginals(answer);
    if (!arguments_.event.empty())
      add_event_time(time_to_event(network_, event_, evidence_,
                                   {.step = clock_.step, .progress = context_.progress}, engine));
    if (arguments_.path) add_path(likeliest_path(network_, evidence_, steps_, engine));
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
      caption += ", among those with " + plot::printable(describe(given_)) + " in its slice";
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
    const std::string title = "Time until " + plot::printable(describe(event_));
    output_.text += "\n" + title + (files_.evidence ? ", given all the evidence:\n" : ":\n") +
                    to_text(plot::event_time_table(time));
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
  FindingFiles files_;
  dbn::Evidence evidence_;
  Index steps_;
  std::vector<std::string> nodes_;
  dbn::Event given_, event_, absorbing_;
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
  add_network_options(command, *a);
  return command;
}

}  // namespace sojourn::cli
